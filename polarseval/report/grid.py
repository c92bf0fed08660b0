"""Evenly spaced round numbers."""

import math


def round_step(least: float) -> float:
    """The smallest of 1, 2 or 5 times a power of ten that is at least this."""
    power = 10.0 ** math.floor(math.log10(least))
    return next(factor * power for factor in (1, 2, 5, 10) if factor * power >= least)


def round_grid(low: float, high: float, most: int) -> list[float]:
    """Round numbers that cover a range in about `most` steps or fewer."""
    if not 1e-300 < high - low < math.inf:
        return [low, high]
    step = round_step((high - low) / most)
    return [float(f"{i * step:.15g}") for i in range(math.floor(low / step), math.ceil(high / step) + 1)]
