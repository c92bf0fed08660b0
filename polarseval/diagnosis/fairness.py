"""The largest gap and the smallest ratio of a rate between groups, with intervals that allow for choosing the pair."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from polarseval.diagnosis.elsewhere import Partition
from polarseval.inference.intervals import Estimate
from polarseval.inference.proportions import newcombe
from polarseval.numeric.groups import Groups
from polarseval.numeric.traced import Array

CRITERIA = {
    "demographic_parity": ["selection_rate"],
    "equal_opportunity": ["recall"],
    "false_positive_rate": ["fpr"],
    "equalized_odds": ["recall", "fpr"],
    "predictive_parity": ["precision"],
}
RATES = ("selection_rate", "recall", "fpr", "precision")
MAX_GROUPS = 200
MAX_PAIRS = 10_000_000


class Disparity(NamedTuple):
    value: Array
    lower: Array
    upper: Array
    highest: Array  # the segments that give the value, or -1
    lowest: Array


def _limits(rates: list[Estimate], split: Partition, level: float) -> tuple[Array, Array, Array]:
    """Each rate (groups, rates, segments) with its Wilson limits, at Bonferroni's level for all the pairs."""

    def grid(values: Sequence[Array]) -> Array:
        cells = np.full((split.groups.size, len(rates), split.size), np.nan)
        cells[split.groups.ids, :, split.segment] = np.transpose(values)
        return cells

    rate = grid([each.value for each in rates])
    # Only the groups of people that a by= group has, and that define the rate, make pairs there.
    known = np.isfinite(rate).sum(axis=2)
    each_level = split.groups.spread(1 - (1 - level) / np.maximum((known * (known - 1) // 2).sum(axis=1), 1))
    low, high = map(grid, zip(*(each.odds.limits(each_level, "wilson") for each in rates), strict=True))
    return rate, low, high


def pairwise(estimate: Estimate, split: Partition, level: float) -> tuple[Groups, Disparity, tuple[Array, Array]]:
    """For each pair of segments: its group, the higher rate less the lower with Newcombe's interval, and both rates."""
    rate, low, high = (each[:, 0] for each in _limits([estimate], split, level))
    higher, lower = rate[:, :, None], rate[:, None, :]
    group, a, b = np.nonzero((higher > lower) | ((higher == lower) & ~np.tri(split.size, dtype=bool)))
    value, least, most = newcombe(*((rate[group, side], low[group, side], high[group, side]) for side in (a, b)))
    return Groups.of(group, len(rate)), Disparity(value, least, most, a, b), (rate[group, a], rate[group, b])


def disparities(rates: list[Estimate], split: Partition, level: float) -> tuple[Disparity, Disparity]:
    """Highest less lowest, and lowest over highest, for the rate that differs most."""
    rate, low, high = _limits(rates, split, level)
    a, b = np.s_[..., :, None], np.s_[..., None, :]
    gaps = newcombe(*((rate[side], low[side], high[side]) for side in (a, b)))
    ratio, down, up = rate[b] / rate[a], np.log(rate / low), np.log(high / rate)
    zero = (rate[a] == 0) | (rate[b] == 0)
    smallest = np.where(zero, low[b] / high[a], ratio / np.exp(np.hypot(down[b], up[a])))
    largest = np.where(zero, high[b] / low[a], ratio * np.exp(np.hypot(up[b], down[a])))

    def extreme(values: tuple[Array, ...], sign: int) -> Disparity:
        others = ~np.eye(split.size, dtype=bool)
        flat = [np.where(others, sign * x, np.nan).reshape(len(x), len(rates) * split.size**2) for x in values]
        # A criterion is undefined unless each of its rates is defined in two groups.
        defined = (np.isfinite(rate).sum(axis=2) > 1).all(axis=1)
        value, lower, upper = (np.where(defined, (sign * np.fmax.reduce(x, axis=1)).clip(0, 1), np.nan) for x in flat)
        at = np.nan_to_num(flat[0], nan=-np.inf).argmax(axis=1)
        ends = (np.where(np.isnan(value), -1, x % split.size) for x in (at // split.size, at))
        return Disparity(value, *(np.where(np.isnan(value), np.nan, x) for x in (lower, upper)), *ends)

    return extreme(gaps, 1), extreme((ratio, smallest, largest), -1)
