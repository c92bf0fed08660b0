"""Log odds, and what the fits on them do about rows that are certain."""

import numpy as np

from polarseval.inputs.sample import Sample
from polarseval.numeric.groups import Runs
from polarseval.numeric.traced import Array


def log_odds(probability: Array) -> Array:
    return np.asarray(np.log(probability / (1 - probability)))


def finite_limits(logit: Array, runs: Runs) -> tuple[Array, Array]:
    """The log odds that stand in for infinite ones in each group: half the lowest finite odds, and twice the highest.

    A forest's 0 is only a little below its 0.01. Far out, one such row that is wrong would decide a whole fit.
    """
    finite = np.where(np.isfinite(logit), logit, np.nan)
    return -np.nan_to_num(runs.max(-finite)) - np.log(2), np.nan_to_num(runs.max(finite)) + np.log(2)


def mean_weights(sample: Sample, hits: Array) -> Array:
    """What a negative and a positive row weigh on average (2, groups). A class without rows takes the other's."""
    if not sample.weighted:
        return np.ones((2, sample.groups.size))
    mass, rows = (
        np.stack([sample.groups.sum(own if each is None else own * each) for own in (~hits, hits)])
        for each in (sample.mass, sample.moment(0))
    )
    return np.where(rows > 0, mass / rows, (mass / rows)[::-1])
