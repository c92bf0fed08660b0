"""How numbers, intervals and names read in every format. The numbers read as they do in charts."""

from collections.abc import Callable, Iterable, Mapping
from datetime import date
from typing import Any

from polarseval.charts.names import metric_name as metric_name
from polarseval.charts.names import metric_title as metric_title
from polarseval.charts.numbers import UNDEFINED as UNDEFINED
from polarseval.charts.numbers import count as count
from polarseval.charts.numbers import number as number
from polarseval.charts.numbers import p_equals as p_equals
from polarseval.charts.numbers import p_value as p_value
from polarseval.charts.numbers import percent as percent
from polarseval.charts.numbers import threshold as threshold
from polarseval.charts.text import heading as heading

UNNAMED = "the model"


def sentence(text: str) -> str:
    """A model's own name keeps its spelling at the start of a sentence."""
    return heading(text) if text.startswith(UNNAMED) else text


def at_threshold(value: float) -> str:
    return "a threshold that flags no row" if value == float("inf") else f"threshold {threshold(value)}"


def signed(value: float | None) -> str:
    return f"+{number(value)}" if value is not None and value > 0 else number(value)


def moment(value: date | float) -> str:
    """A point in time: a date, with its time of day if it has one, or a number."""
    return str(value).partition(".")[0].removesuffix(" 00:00:00") if isinstance(value, date) else f"{value:.12g}"


def interval(lower: float | None, upper: float | None, form: Callable[[float], str] = number) -> str:
    return "" if lower is None or upper is None else f"{form(lower)} to {form(upper)}"


def with_interval(
    text: str, row: Mapping[str, Any], level: float, prefix: str = "", form: Callable[[float], str] = number
) -> str:
    """As in "AUC 0.812, 95% CI 0.790 to 0.833". The limits are in `<prefix>lower` and `<prefix>upper`."""
    limits = interval(row[f"{prefix}lower"], row[f"{prefix}upper"], form)
    return f"{text}, {100 * level:g}% CI {limits}" if limits else text


def measured(metric: str, row: Mapping[str, Any], level: float) -> str:
    """The same, of a row with a `value`."""
    return with_interval(f"{metric_name(metric)} {number(row['value'])}", row, level)


def difference(row: Mapping[str, Any], level: float) -> str:
    """The same, of a row of `compare`."""
    return with_interval(f"{metric_name(row['metric'])} {signed(row['difference'])}", row, level)


def finds(model: str, recall: float, precision: float, sought: str = "the positives", made: str = "its alerts") -> str:
    return f"{model} finds {percent(recall)} of {sought}, and {percent(precision)} of {made} are right"


def name(value: object) -> str:
    """A class or a segment."""
    return "(missing)" if value is None else str(value) if str(value).strip() else f'"{value}"'


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most - 1]}\N{HORIZONTAL ELLIPSIS}"


def distinct(titles: Mapping[str, str]) -> dict[str, str]:
    """The same titles, with spaces after any that an earlier one has taken."""
    found: dict[str, str] = {}
    for key, title in titles.items():
        while title in found.values():
            title += " "
        found[key] = title
    return found


def series(items: Iterable[str], most: int = 4) -> str:
    """As in "a, b and c"."""
    every = list(items)
    *first, last = every if len(every) <= most else [*every[: most - 1], f"{len(every) - most + 1:,} more"]
    return f"{', '.join(first)} and {last}" if first else last


def plural(many: float, noun: str) -> str:
    return f"{count(many)} {noun}{'' if many == 1 else 'es' if noun.endswith('s') else 's'}"
