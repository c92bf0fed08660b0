"""How numbers are printed, in charts and reports alike."""

import math
from decimal import ROUND_FLOOR, Context

import numpy as np

UNDEFINED = "n/a"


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
        narrow = np.float32(value)
    spelt = np.format_float_scientific(narrow if float(narrow) == value and abs(value) < 1e6 else value)
    return f"{float(Context(digits, ROUND_FLOOR).create_decimal(spelt)):.{digits}g}"


def p_value(p: float | None) -> str:
    return UNDEFINED if p is None else "< 0.001" if p < 0.001 else f"{p:.3f}"


def p_equals(p: float | None) -> str:
    return f"p {p_value(p)}" if p is not None and p < 0.001 else f"p = {p_value(p)}"
