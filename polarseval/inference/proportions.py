"""Intervals for a proportion of `size` trials, which need not be whole."""

from statistics import NormalDist

import numpy as np

from polarseval.numeric.traced import Array


def normal_quantile(level: float) -> float:
    return NormalDist().inv_cdf((1 + level) / 2)


def t_quantile(level: float, dof: Array) -> Array:
    from scipy.special import stdtrit

    return np.asarray(stdtrit(dof, (1 + level) / 2))


def wilson(rate: Array, size: Array, level: float) -> tuple[Array, Array]:
    pull = normal_quantile(level) ** 2 / size
    half = np.sqrt(pull * (rate * (1 - rate) + pull / 4))
    lower, upper = ((rate + pull / 2 + sign * half) / (1 + pull) for sign in (-1, 1))
    return np.minimum(lower.clip(0, 1), rate), np.maximum(upper.clip(0, 1), rate)


def newcombe(first: tuple[Array, ...], second: tuple[Array, ...]) -> tuple[Array, Array, Array]:
    """One rate less another, with its limits, from each rate and its own limits."""
    (a, a_low, a_high), (b, b_low, b_high) = first, second
    down, up = ((a - a_low) ** 2 + (b_high - b) ** 2) ** 0.5, ((a_high - a) ** 2 + (b - b_low) ** 2) ** 0.5
    return a - b, a - b - down, a - b + up


def clopper_pearson(rate: Array, size: Array, level: float) -> tuple[Array, Array]:
    from scipy.special import betaincinv

    hits, misses, tail = rate * size, (1 - rate) * size, (1 - level) / 2
    lower, upper = betaincinv(hits, misses + 1, tail), betaincinv(hits + 1, misses, 1 - tail)
    return np.where(hits == 0, 0.0, lower), np.where(misses == 0, 1.0, upper)


def design_size(rate: Array, variance: Array, kish: Array) -> Array:
    """The number of equal, independent trials that would give this variance. At a rate of 0 or 1, Kish's."""
    size = rate * (1 - rate) / variance
    # A few hits, or misses, say little about how their weights and clusters vary, so Kish's size may lower the size.
    doubt = 1 / (1 + size * np.minimum(rate, 1 - rate) / 10)
    blended = size * (kish / size).clip(0.7, 1) ** doubt
    return np.where((variance > 0) & (size > 0), blended, np.where(np.isnan(variance), np.nan, kish))
