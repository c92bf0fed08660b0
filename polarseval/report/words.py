"""The one formatter: how numbers, intervals and names read in every format."""

import math
from collections.abc import Iterable, Mapping
from datetime import date
from decimal import ROUND_FLOOR, Context
from typing import Any

import numpy as np

from polarseval.metrics.request import request

UNDEFINED = "n/a"
_NAMES = {
    "auc": "AUC",
    "brier": "Brier score",
    "cost": "cost per row",
    "f1_macro_harmonic": "harmonic macro F1",
    "fbeta": "F-beta",
    "fnr": "false negative rate",
    "fpr": "false positive rate",
    "observed_expected": "observed / expected",
    "partial_auc": "partial AUC",
    "hamming_loss": "Hamming loss",
    "youden": "Youden's J",
    **{name: name.upper() for name in ("ece", "eer", "f1", "ks", "mcc", "mce", "ndcg", "npv")},
}


def number(value: float | None) -> str:
    """Three decimals, and more where that would pass a value off as 0 or 1."""
    if value is None or not math.isfinite(value):
        return UNDEFINED if value is None or math.isnan(value) else str(value)
    size = abs(value)
    if 0 < size < 1e-6 or size >= 1e12:
        return f"{value:.2e}"
    if 0 < size < 0.001 or 0.9995 <= size < 1 - 1e-9:
        return f"{value:.{1 - math.floor(math.log10(min(size, 1 - size)))}f}"
    return f"{value + 0.0:,.{3 if size < 10 else 2 if size < 100 else 1 if size < 1000 else 0}f}"


def signed(value: float | None) -> str:
    return f"+{number(value)}" if value is not None and value > 0 else number(value)


def count(value: float | None) -> str:
    """A number of rows, or a sum of weights."""
    return f"{value:,.0f}" if value is not None and value == round(value) and value < 1e15 else number(value)


def percent(share: float | None) -> str:
    if share is None:
        return UNDEFINED
    return f"{number(100 * share)}%" if 0 < min(share, 1 - share) < 0.001 else f"{share:.1%}"


def threshold(value: float | None) -> str:
    """Four significant digits, counted from the nearer of 0 and 1. Rounded down, so that its own score is flagged."""
    if value is None or not math.isfinite(value):
        return number(value)
    digits = 4 - math.ceil(math.log10(1 - value)) if 0.9 < value < 1 else min(len(f"{abs(value):.0f}") + 3, 15)
    # A Float32 score is compared in Float32, where 0.699999988 is 0.7.
    with np.errstate(over="ignore"):
        spelt = str(np.float32(value)) if float(np.float32(value)) == value and abs(value) < 1e6 else str(value)
    return f"{float(Context(digits, ROUND_FLOOR).create_decimal(spelt)):.{digits}g}"


def moment(value: date | float) -> str:
    """A point in time: a date, with its time of day if it has one, or a number."""
    return str(value).partition(".")[0].removesuffix(" 00:00:00") if isinstance(value, date) else f"{value:.12g}"


def p_value(p: float | None) -> str:
    return UNDEFINED if p is None else "< 0.001" if p < 0.001 else f"{p:.3f}"


def p_equals(p: float | None) -> str:
    return "" if p is None else f"p {p_value(p)}" if p < 0.001 else f"p = {p_value(p)}"


def interval(lower: float | None, upper: float | None) -> str:
    return "" if lower is None or upper is None else f"{number(lower)} to {number(upper)}"


def with_interval(text: str, row: Mapping[str, Any], level: float) -> str:
    """As in "AUC 0.812, 95% CI 0.790 to 0.833"."""
    limits = interval(row["lower"], row["upper"])
    return f"{text}, {100 * level:g}% CI {limits}" if limits else text


def metric_name(name: str) -> str:
    """A metric as it reads within a sentence."""
    metric, average = request(name)
    plain = _NAMES.get(metric.name, metric.name.replace("_", " "))
    return f"{average.replace('ovo', 'one-vs-one').replace('_', ' ')} {plain}" if average else plain


def heading(text: str) -> str:
    return text[:1].upper() + text[1:]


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
