"""A part of the rows against the other parts: the difference in a metric, and its test."""

from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from polarseval.counts.count import Count, Reading
from polarseval.counts.model import ModelCounts
from polarseval.errors import EvalError
from polarseval.inference.intervals import Estimate
from polarseval.inference.odds import ROUNDING, Odds, chance_of_trailing, degrees, shares
from polarseval.inputs.sample import Sample
from polarseval.metrics.declare import Reads
from polarseval.metrics.statistic import Measure
from polarseval.numeric.blocks import slices
from polarseval.numeric.groups import Groups, Runs, compact
from polarseval.numeric.traced import Array

BATCH_CELLS = 1 << 19
MAX_CELLS = 4_000_000_000


class Partition:
    """The rows of each group, split by segment. Only the (group, segment) parts that have rows exist."""

    def __init__(self, sample: Sample, codes: Array, size: int) -> None:
        self.codes, self.size = codes, max(size, 1)
        used, ids = compact(sample.groups.ids * self.size + codes, sample.groups.size * self.size)
        self.groups = Runs.of(used // self.size, sample.groups.size)
        self.segment = used % self.size
        self.sample = sample.regrouped(Groups.of(ids, len(used)))

    def estimate(self, measure: Measure) -> Estimate:
        return Estimate(replace(measure, counts=ModelCounts(self.sample, measure.counts.model)))


def against_elsewhere(whole: Measure, parts: Estimate, split: Partition) -> tuple[Array, Array]:
    """Each part's difference from its yardstick, and the two-sided p-value.

    The yardstick is the metric's target if it has one. For a label metric it is the other rows together. For the rest
    it is the mean of the other parts' own values, since pooling unlike rows makes them easier to rank.
    """
    metric, groups = parts.metric, split.groups
    low, high = (sign * groups.spread(groups.max(sign * end)) for sign, end in zip((-1, 1), parts.ends, strict=True))
    own = parts.odds_within(low, high)
    weight = np.where(np.isfinite(parts.value + own.hits.variance + own.misses.variance), parts.mass, 0.0)

    def others(x: Array | float, power: int = 1) -> Array:
        """The weighted mean over the other parts, or with a power of 2 the variance of that mean."""
        sums = _without_own(groups, np.where(weight > 0, x * weight**power, 0.0))
        return np.divide(sums, _without_own(groups, weight) ** power)

    if metric.target is not None:
        yardstick, noise = np.full(len(weight), metric.target), np.zeros(len(weight))
        variances = rows = [np.zeros(len(weight))] * 2
    else:
        pooled = metric.reads in (Reads.ONE_CLASS, Reads.MATRIX) and not (parts.is_proportion or metric.is_row_mean)
        yardstick, noise = _rest(whole, split) if pooled else others(parts.value), others(parts.noise)
        variances, rows = (
            [others(getattr(x, name), 2) for x in (own.hits, own.misses)] for name in ("variance", "row")
        )
    difference = parts.value - yardstick
    # Of a metric that noise lifts, only the gap beyond the higher side's noise is evidence.
    gap = np.maximum(np.abs(difference) - np.where(difference > 0, parts.noise, noise), 0)
    masses = shares((parts.value - np.sign(difference) * gap - low) / (high - low))
    exact = own.dof is None or metric.target is not None
    other = Odds.of(masses, variances, rows, None if exact else degrees(_without_own(groups, parts.events)))
    tail = np.where(difference < 0, chance_of_trailing(own, other), chance_of_trailing(other, own))
    return difference, np.where(gap <= ROUNDING, 1.0, np.minimum(2 * tail, 1))


def _without_own(groups: Runs, x: Array) -> Array:
    """The sum over the other parts of each part's group."""
    rest = groups.spread(groups.sum(x)) - x
    return np.where(np.abs(rest) > ROUNDING * np.abs(x), rest, 0.0)


def _rest(whole: Measure, split: Partition) -> Array:
    """The metric without each segment: the whole's counts less the segment's."""
    from scipy.sparse import csr_array

    statistic, sample, read = whole.statistic(), whole.counts.sample, Reading()
    statistic(read)
    bins = sum(len(sums) for sums in read.counts.values())
    if bins * split.size > MAX_CELLS:
        raise EvalError(
            f"{split.size:,} segments are too many for {whole.request.name} on these rows. "
            "Raise min_count=, or use by=."
        )

    @cache
    def by_segment(count: Count) -> tuple[Any, Array]:
        """The sums of each segment, and of all."""
        members = count.members
        codes = split.codes if members.rows is None else split.codes[members.rows]
        masses = members.masses(sample.mass)
        entries = np.ones(len(codes)) if masses is None else masses * 1.0
        sums = csr_array((entries, (codes, members.bins.ids)), shape=(split.size, members.bins.size))
        return sums, sums.sum(axis=0)

    def without(segments: slice) -> Array:
        return statistic(Reading(lambda count: by_segment(count)[1] - by_segment(count)[0][segments].toarray()))

    batches = slices(0, split.size, max(BATCH_CELLS // max(bins, 1), 1))
    values: Array = np.concatenate([without(segments) for segments in batches])[split.segment, split.groups.ids]
    return values
