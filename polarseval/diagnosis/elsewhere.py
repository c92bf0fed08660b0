"""A part of the rows against the other parts: the difference in a metric, and its test."""

from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from polarseval.counts.count import Count, Reading
from polarseval.counts.model import ModelCounts
from polarseval.errors import EvalError
from polarseval.inference.influence import equal_weights
from polarseval.inference.intervals import Estimate
from polarseval.inference.odds import ROUNDING, Odds, Side, chance_of_trailing, degrees, shares
from polarseval.inputs.sample import Sample
from polarseval.metrics.declare import Reads
from polarseval.metrics.statistic import Measure
from polarseval.numeric.blocks import slices
from polarseval.numeric.groups import Groups, Runs, compact
from polarseval.numeric.traced import Array

BATCH_CELLS = 1 << 19
MAX_CELLS = 4_000_000_000
# A count of events gets a whole unseen row, as in exact tests: a search of many segments looks far into its tail.
WHOLE_ROW = 1.0


class Partition:
    """The rows of each group, split by segment. Only the (group, segment) parts that have rows exist."""

    def __init__(self, sample: Sample, codes: Array, size: int) -> None:
        self.codes, self.size = codes, max(size, 1)
        used, ids = compact(sample.groups.ids * self.size + codes, sample.groups.size * self.size)
        self.groups = Runs.of(used // self.size, sample.groups.size)
        self.segment = used % self.size
        # Which parts are the second of just two.
        self.second = (self.groups.lengths[self.groups.ids] == 2) & (np.diff(self.groups.ids, prepend=-1) == 0)
        self.sample = sample.regrouped(Groups.of(ids, len(used)))

    def estimate(self, measure: Measure) -> Estimate:
        return Estimate(replace(measure, counts=ModelCounts(self.sample, measure.counts.model)))


def against_elsewhere(whole: Measure, parts: Estimate, split: Partition) -> tuple[Array, Array]:
    """Each part's difference from its yardstick, and the two-sided p-value.

    The yardstick is the metric's target if it has one. For a label metric it is the other rows together. For the rest
    it is the mean of the other parts' own values, since pooling unlike rows makes them easier to rank.
    """
    metric, groups, zeros = parts.metric, split.groups, np.zeros((2, len(parts.value)))
    if metric.target is not None:
        low, high = parts.ends
        target = Odds.of(shares((metric.target - low) / (high - low)), zeros, zeros)
        return parts.value - metric.target, _p_value(parts.value - metric.target, parts.odds, target, WHOLE_ROW)

    together = Estimate(whole)
    low, high = map(groups.spread, together.ends)
    seen, scale = parts.odds_within(low, high), groups.spread(together.row_events) / parts.row_events
    # The usual row is no guide where weights differ, rows are all of one size, or rare ones are far larger.
    unequal = groups.spread(~equal_weights(together.sample))
    worst = unequal | bool(metric.counts_rows or metric.unseen or metric.mixes_classes)
    sides = zip(seen.sides, together.odds.sides, strict=True)
    hits, misses = (_like(side, groups.spread(usual.size) * scale, worst) for side, usual in sides)
    weight = np.where(np.isfinite(parts.value + hits.variance + misses.variance), parts.mass, 0.0)

    def others(x: Array | float, power: int = 1) -> Array:
        """The weighted mean over the other parts, or with a power of 2 the variance of that mean."""
        sums = _without_own(groups, np.where(weight > 0, x * weight**power, 0.0))
        return np.asarray(sums / _without_own(groups, weight) ** power)

    # For a proportion or a mean over rows, the mean of the other parts is the other rows together.
    pooled = metric.reads in (Reads.ONE_CLASS, Reads.MATRIX) and not (parts.is_proportion or metric.is_row_mean)
    difference = parts.value - (_rest(whole, split) if pooled else others(parts.value))
    # Of a metric that noise lifts, only the gap beyond the higher side's noise is evidence.
    gap = difference - difference.clip(-others(parts.noise), parts.noise)
    variances, rows = ([others(getattr(x, name), 2) for x in (hits, misses)] for name in ("variance", "row"))
    dof = seen.dof if parts.sample.clusters is None else degrees(_without_own(groups, parts.events))
    elsewhere = Odds.of(shares((parts.value - gap - low) / (high - low)), variances, rows, dof)
    own = Odds(hits, misses, seen.dof)
    p_value = _p_value(gap, own, elsewhere, WHOLE_ROW if parts.is_proportion else 0.5)
    uneven = metric.unseen or metric.mixes_classes or parts.spans_classes or parts.sample.clusters is not None
    if parts.is_proportion or uneven:
        return difference, p_value
    # Where all rows are alike, an unseen one is as likely to speak for the gap as against it. Half a row on every side
    # gives the mid-p test, which uses its whole level.
    own, elsewhere = (Odds(each.hits.plus(0.5), each.misses.plus(0.5), each.dof) for each in (own, elsewhere))
    return difference, np.where(unequal, p_value, _p_value(gap, own, elsewhere, 0))


def _p_value(gap: Array, own: Odds, other: Odds, unseen: float) -> Array:
    tail = np.where(gap < 0, chance_of_trailing(own, other, unseen), chance_of_trailing(other, own, unseen))
    return np.where(np.abs(gap) <= ROUNDING, 1.0, np.minimum(2 * tail, 1))


def _like(side: Side, usual: Array, worst: Array) -> Side:
    """A part's hits or misses if the parts are alike: the whole then shows what size of row they are made of.

    That is a surer variance than a small part's own. It also sizes the unseen row, unless the `worst` is to be kept.
    """
    size = np.maximum(usual, np.where(side.mass > 0, side.size, 0.0))
    return Side(side.mass, side.mass * size, np.maximum(size, side.row * worst))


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
