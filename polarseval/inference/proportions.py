"""Intervals for a proportion of `size` trials, which need not be whole."""

from statistics import NormalDist
from typing import Any

import numpy as np

from polarseval.numeric.traced import Array


def normal_quantile(level: float) -> float:
    return NormalDist().inv_cdf((1 + level) / 2)


def t_quantile(level: float | Array, dof: float | Array) -> Any:
    if isinstance(level, float) and dof is np.inf:
        # SciPy takes longer to import than most intervals do to make.
        return normal_quantile(level)
    from scipy.special import stdtrit

    return stdtrit(dof, (1 + level) / 2)


def level_of_the_best(level: float) -> float:
    """The level at each threshold that holds at all of them at once (Dvoretzky, Kiefer and Wolfowitz, 1956)."""
    return 2 * NormalDist().cdf(np.sqrt(-2 * np.log((1 - level) / 2))) - 1


def wilson(rate: Array, size: Array, level: float) -> tuple[Array, Array]:
    pull = normal_quantile(level) ** 2 / size
    half = np.sqrt(pull * (rate * (1 - rate) + pull / 4))
    lower, upper = ((rate + pull / 2 + sign * half) / (1 + pull) for sign in (-1, 1))
    return np.minimum(lower.clip(0, 1), rate), np.maximum(upper.clip(0, 1), rate)


def wilson_odds(hits: Array, misses: Array, z: Array | float) -> Array:
    """Wilson's lower limit as odds, in a form that keeps its digits where either count is tiny beside the other."""
    size = hits + misses
    pull = z * z / 2 + z * np.sqrt(hits * misses / size + z * z / 4)
    return np.asarray(hits**2 * (size + z * z) / (size * (hits + pull) * (misses + pull)))


def newcombe(first: tuple[Any, ...], second: tuple[Any, ...]) -> tuple[Any, Any, Any]:
    """One rate less another, with its limits, from each rate and its own limits: arrays, or polars expressions."""
    (a, a_low, a_high), (b, b_low, b_high) = first, second
    down, up = ((a - a_low) ** 2 + (b_high - b) ** 2) ** 0.5, ((a_high - a) ** 2 + (b - b_low) ** 2) ** 0.5
    return a - b, a - b - down, a - b + up
