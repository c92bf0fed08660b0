"""What is known of a metric's uncertainty: the rows that it rests on, how they move it, and how an unseen one could."""

from dataclasses import replace
from functools import partial

import numpy as np

from polarseval.caching import cached_property
from polarseval.counts.count import Count, Members, Reading, Statistic
from polarseval.counts.ranking.steps import Steps
from polarseval.inference.bootstrap import STEPS
from polarseval.inference.influence import Influence, effective_size
from polarseval.inference.odds import ROUNDING, Odds, design_effect, shares
from polarseval.inputs.sample import Sample
from polarseval.metrics.declare import Metric, Reads
from polarseval.metrics.request import Request
from polarseval.metrics.statistic import Measure
from polarseval.numeric.traced import Array, plain

# A range without an end is given one this many standard errors away, where it no longer bends the interval.
FAR = 1e4


class Uncertainty:
    """Of a metric in each group. Each part is worked out on first use."""

    def __init__(self, measure: Measure) -> None:
        self.measure, self.metric, self.sample = measure, measure.metric, measure.counts.sample
        self.value = measure.value()
        self.is_proportion = self.metric.trials is not None and measure.request.average is None
        self._named = [name for name in (measure.target, self.sample.classes.rules.positive) if name is not None]
        several = len(self.sample.classes.values) > 2 or self.sample.task.multilabel
        self.spans_classes = several and bool(measure.request.average or not self._named)

    @cached_property
    def _bases(self) -> list[Statistic]:
        """A metric rests on the least of these sums: its trials, each of two classes, or all the rows."""
        if self.is_proportion:
            return [self.measure.statistic(formula=self.metric.trials)]
        if self.metric.is_row_mean or self.spans_classes:
            return [_mass_of(self.sample, None)]
        hits = self.sample.hits(next(iter(self._named or self.sample.classes.values), None))
        return [_mass_of(self.sample, hits), _mass_of(self.sample, ~hits)]

    @property
    def mass(self) -> Array:
        """The weight of the rows that the metric rests on."""
        return np.asarray(np.min([each(Reading()) for each in self._bases], axis=0))

    @cached_property
    def row_events(self) -> Array:
        """How many equal rows they are worth."""
        return np.asarray(np.min([effective_size(each) for each in self._bases], axis=0))

    @cached_property
    def events(self) -> Array:
        """The same, or with clusters how many equal clusters."""
        clustered = self.sample if self.sample.clusters else None
        return np.asarray(np.min([effective_size(each, clustered) for each in self._bases], axis=0))

    @cached_property
    def exact(self) -> Influence:
        return Influence(self.measure.statistic(), self.sample)

    @cached_property
    def coarse(self) -> Influence:
        """On a sweep of a few thousand steps, which has the exact one's variance and is far quicker to trace."""
        return Influence(self.measure.statistic(STEPS), self.sample) if self.metric.reads is Reads.STEPS else self.exact

    @cached_property
    def influence(self) -> Influence:
        """The same, but a metric of one point of a curve needs the slope there, so its curve is smoothed."""
        if not self.metric.pointwise:
            return self.coarse
        # As for a histogram, the best number of steps grows with the cube root of the rows.
        return Influence(self.measure.statistic(1 + 4 * np.rint(np.cbrt(self.row_events)).astype(int)), self.sample)

    @cached_property
    def effect(self) -> Array:
        """By what factor the clusters multiply the variance."""
        between, within = self.influence.between_clusters[0], self.influence.squares.sum(axis=0)
        return design_effect(between, within, self.row_events, self.events)

    @cached_property
    def _slopes(self) -> Array | None:
        """How far an unseen row could move the metric up and down, where the counts have a bin for any row."""
        return None if self.metric.reads is Reads.STEPS else self.influence.reach

    @cached_property
    def _stake(self) -> Array:
        """How far it could either way, whatever those slopes say. Where nothing else tells, it is one of the rows."""
        metric, average, rows = self.metric, self.measure.request.average, np.maximum(self.row_events, 1)
        if metric.reads is not Reads.STEPS or average == "samples":
            return np.asarray(metric.unseen(self.value, rows) if metric.unseen else (self._slopes is None) / rows)
        if metric.pointwise:
            found = [self.influence.reach, self.coarse.reach]
        else:
            measure = replace(self.measure, request=Request(metric, "macro" if "ovo" in str(average) else average))
            found = [Influence(measure.statistic(STEPS, partial(_by_class_size, metric)), self.sample).reach]
        least = metric.unseen(self.value, rows) if metric.unseen else 0 * rows
        return np.asarray(np.fmax.reduce([least, *(each.max(axis=0) for each in found if each is not None)]))

    @property
    def reach(self) -> Array:
        """How far one unseen row could move the metric."""
        return self._stake if self._slopes is None else np.fmax(self._slopes.max(axis=0), self._stake)

    @cached_property
    def ends(self) -> tuple[Array, Array]:
        """The metric's range, made finite."""
        (low, high), far = self.metric.range, FAR * (np.sqrt(self.influence.squares.sum(axis=0)) + self.reach)
        return np.where(low > -np.inf, low, self.value - far), np.where(high < np.inf, high, self.value + far)

    @cached_property
    def odds(self) -> Odds:
        return self.odds_within(*self.ends)

    def odds_within(self, low: Array, high: Array) -> Odds:
        """The hits and misses as shares of this range. Each array of two holds that of the hits, then of the misses."""
        span, squares, one = high - low, self.influence.squares, 1 / np.maximum(self.row_events, 1)
        # A row that adds x to the hits raises the metric by x times the misses, and the other way round.
        own = shares((self.influence.value - low) / span)
        moves = np.where(own[::-1] > 0, span * own[::-1], np.nan)
        # Without slopes to tell, any metric can still get a row at the bottom of its range.
        bottom = np.stack([0 * one, one * (self.metric.range[0] > -np.inf)])
        rows = np.fmax(bottom if self._slopes is None else self._slopes / moves, self._stake / span)
        # At an end of the range, the counts may have no bin that leads away from it.
        rows = np.where((rows > ROUNDING * one / span) | own.all(axis=0), rows, one / span)
        # There the larger side moves nothing, so it is given the variance that it has in a proportion.
        larger, binomial = np.isnan(moves), np.minimum(one, rows[::-1]) * own
        if not self.metric.settles_at_its_ends:
            # So is that of a gap or a point anywhere, and the smaller side gets all the rest.
            larger = np.stack([own[0] >= own[1], own[0] < own[1]])
            squares = (squares.sum(axis=0) - np.nansum(binomial * moves**2 * larger, axis=0)).clip(0)
        odds = Odds.of(shares((self.value - low) / span), np.where(larger, binomial, squares / moves**2), rows)
        return odds if self.sample.clusters is None else odds.clustered(self.effect, self.row_events, self.events)

    @cached_property
    def noise(self) -> Array | float:
        """How far chance alone may have lifted the value."""
        noise = self.metric.noise
        return 0.0 if noise is None else self.measure.statistic(formula=noise)(self.measure.counts.reading)

    @cached_property
    def headroom(self) -> Array | float:
        """How far the lack of rows in a class or bin may have lowered it."""
        if self.metric.ceiling is None or self.is_proportion or self.measure.request.average == "samples":
            return 0.0
        return self.measure.statistic(formula=self.metric.ceiling)(self.measure.counts.reading) - self.value


def _by_class_size(metric: Metric, steps: Steps) -> Array:
    """A formula whose slope is how much of a ranking metric rests on each row: its range over the size of a class."""
    positives, negatives = steps.runs.sum(steps.pos), steps.runs.sum(steps.neg)
    # A negative below a share s of the positives costs average precision ln(1 / s) of one: 2, weighted by that cost.
    stake = (positives + 2 * negatives) / plain(positives) if metric.mixes_classes else np.log(positives * negatives)
    return stake * (metric.range[1] - metric.range[0])


def _mass_of(sample: Sample, among: Array | None) -> Statistic:
    def quick(_: int) -> Array:
        return np.array([sample.height if among is None else np.count_nonzero(among)], float)

    simple = sample.mass is None and sample.groups.size == 1
    rows = Count(sample, lambda: Members(sample.groups, among), quick if simple else None)
    return lambda read: read[rows]
