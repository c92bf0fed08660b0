"""How numbers, intervals and names read in every format. The numbers read as they do in charts."""

from collections.abc import Iterable, Mapping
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


def signed(value: float | None) -> str:
    return f"+{number(value)}" if value is not None and value > 0 else number(value)


def moment(value: date | float) -> str:
    """A point in time: a date, with its time of day if it has one, or a number."""
    return str(value).partition(".")[0].removesuffix(" 00:00:00") if isinstance(value, date) else f"{value:.12g}"


def interval(lower: float | None, upper: float | None) -> str:
    return "" if lower is None or upper is None else f"{number(lower)} to {number(upper)}"


def with_interval(text: str, row: Mapping[str, Any], level: float, prefix: str = "") -> str:
    """As in "AUC 0.812, 95% CI 0.790 to 0.833". The limits are in `<prefix>lower` and `<prefix>upper`."""
    limits = interval(row[f"{prefix}lower"], row[f"{prefix}upper"])
    return f"{text}, {100 * level:g}% CI {limits}" if limits else text


def finds(model: str, recall: float, precision: float, sought: str = "the positives", made: str = "its alerts") -> str:
    return f"{model} finds {percent(recall)} of {sought}, and {percent(precision)} of {made} are right"


def name(value: object) -> str:
    """A class or a segment."""
    return "(missing)" if value is None else str(value) if str(value).strip() else f'"{value}"'


def series(items: Iterable[str], most: int = 4) -> str:
    """As in "a, b and c"."""
    every = list(items)
    *first, last = every if len(every) <= most else [*every[: most - 1], f"{len(every) - most + 1:,} more"]
    return f"{', '.join(first)} and {last}" if first else last


def plural(many: float, noun: str) -> str:
    return f"{count(many)} {noun}{'' if many == 1 else 'es' if noun.endswith('s') else 's'}"
