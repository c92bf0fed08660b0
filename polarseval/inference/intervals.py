"""A confidence interval for any metric."""

from typing import NamedTuple

import numpy as np

from polarseval.caching import cached_property
from polarseval.counts.count import Count, Members, Reading, Statistic
from polarseval.errors import EvalError
from polarseval.inference import bootstrap
from polarseval.inference.influence import Influence, effective_size
from polarseval.inference.odds import ROUNDING, Odds, design_effect, shares
from polarseval.inference.proportions import normal_quantile
from polarseval.inputs.sample import Sample
from polarseval.metrics.declare import Reads
from polarseval.metrics.request import Request
from polarseval.metrics.statistic import Measure
from polarseval.numeric.traced import Array

LEVEL = 0.95
# A range without an end is given one this many standard errors away, where it no longer bends the interval.
FAR = 1e4


class Interval(NamedTuple):
    lower: Array
    upper: Array
    method: str


def suits(method: str, request: Request) -> bool:
    if method in ("wilson", "exact"):
        return request.metric.trials is not None and request.average is None
    return method != "delong" or request.metric.name in ("auc", "gini")


class Estimate:
    """A metric in each group, with what is known of its uncertainty."""

    def __init__(self, measure: Measure) -> None:
        self.measure = measure
        self.metric = measure.metric
        self.sample = measure.counts.sample
        self.value = measure.value()
        self.is_proportion = suits("wilson", measure.request)
        classes = self.sample.classes
        self._named = [name for name in (measure.target, classes.rules.positive) if name is not None]
        several = len(classes.values) > 2 or self.sample.task.multilabel
        self.spans_classes = several and bool(measure.request.average or not self._named)

    @cached_property
    def influence(self) -> Influence:
        """Of the exact sweep, unless the metric hangs on one point of it."""
        return Influence(self.measure.statistic(self._smoothing), self.sample)

    @property
    def _smoothing(self) -> Array | None:
        """How many steps to join each group's sweep into, so that its curves have a slope at each point."""
        if not self.metric.pointwise:
            return None
        return np.asarray(2 + 4 * 2 ** np.rint(np.log2(np.maximum(self.row_events, 1)) / 3), int)

    @cached_property
    def events(self) -> Array:
        """The effective number of rows, or of clusters, that the metric rests on."""
        if self.sample.clusters is None:
            return self.row_events
        return np.asarray(np.min([effective_size(each, self.sample) for each in self._bases], axis=0))

    @cached_property
    def row_events(self) -> Array:
        """The same, were the rows independent."""
        return np.asarray(np.min([effective_size(each) for each in self._bases], axis=0))

    @property
    def mass(self) -> Array:
        """The weight of the rows that the metric rests on."""
        return np.asarray(np.min([each(Reading()) for each in self._bases], axis=0))

    @cached_property
    def _bases(self) -> list[Statistic]:
        """A metric rests on the least of these sums: its trials, each of two classes, or all the rows."""
        sample = self.sample
        if self.is_proportion:
            return [self.measure.statistic(formula=self.metric.trials)]
        if self.metric.is_row_mean or self.spans_classes:
            return [_mass_of(sample, None)]
        hits = sample.hits(next(iter(self._named or sample.classes.values), None))
        return [_mass_of(sample, hits), _mass_of(sample, ~hits)]

    @cached_property
    def _rough(self) -> Influence:
        """The influence on a sweep of few steps, which has the same variance and is far quicker to trace."""
        if self.metric.pointwise or self.metric.reads is not Reads.STEPS:
            return self.influence
        return Influence(self.measure.statistic(bootstrap.STEPS), self.sample)

    @cached_property
    def _guess(self) -> Array:
        """The reach of an unseen row where the counts cannot tell it: that of a loss or an error of 1."""
        return min(np.ptp(self.metric.range), 1) / np.maximum(self.row_events, 1)

    @property
    def reach(self) -> Array:
        """How far one unseen row could move the metric, either way."""
        return self._guess if self._rough.reach is None else self._rough.reach.max(axis=0)

    @cached_property
    def ends(self) -> tuple[Array, Array]:
        """The metric's range, made finite."""
        (low, high), far = self.metric.range, FAR * (np.sqrt(self._rough.squares.sum(axis=0)) + self.reach)
        return np.where(low > -np.inf, low, self.value - far), np.where(high < np.inf, high, self.value + far)

    @cached_property
    def odds(self) -> Odds:
        return self.odds_within(*self.ends)

    def odds_within(self, low: Array, high: Array) -> Odds:
        """As shares of this range. A row that adds x to the hits raises the share by x times the misses, and back."""
        rough, span = self._rough, high - low
        others = shares((rough.value - low) / span)[::-1]
        moves, guess = np.where(others > 0, span * others, np.nan), self._guess / span
        rows = np.stack([guess, guess]) if rough.reach is None else rough.reach / moves
        variances = rough.squares / moves**2
        rows = np.where((rows > ROUNDING * guess) | (others > 0).all(axis=0), rows, guess)
        # With no misses the hits move nothing, so their number gives their variance. Likewise with no hits.
        variances = np.where(others > 0, variances, np.minimum(1 / self.row_events, rows[::-1]))
        odds = Odds.of(shares((self.value - low) / span), variances, rows)
        return odds if self.sample.clusters is None else odds.clustered(self.effect, self.row_events, self.events)

    @cached_property
    def effect(self) -> Array:
        """By what factor the clusters multiply the variance."""
        rough = self._rough
        return design_effect(rough.between_clusters[0], rough.squares.sum(axis=0), self.row_events, self.events)

    def interval(self, level: float, method: str = "auto") -> Interval:
        if not suits(method, self.measure.request):
            meant = "auc and gini" if method == "delong" else "proportions"
            raise EvalError(
                f'ci_method="{method}" is for {meant}, not {self.measure.request.name}. Use "auto" or "bootstrap".'
            )
        if method == "auto":
            method = "wilson" if self.is_proportion else "gamma"
        if method in ("wald", "delong"):
            half = normal_quantile(level) * np.sqrt(self._plain_variance())
            lower, upper = self.value - half, self.value + half
        else:
            lower, upper = self._bootstrap(level) if method == "bootstrap" else self.odds.limits(level, method)
            low, high = self.ends
            lower, upper = low + lower * (high - low) - self.noise, low + upper * (high - low)
        lower, upper = lower.clip(*self.metric.range), upper.clip(*self.metric.range)
        # No data can show that there is no uncertainty.
        scale = np.maximum(np.abs(self.value), np.isfinite(self.metric.range).all())
        known = np.isfinite(self.value) & (upper - lower > ROUNDING * scale)
        lower, upper = np.minimum(lower, self.value), np.maximum(upper, self.value)
        return Interval(np.where(known, lower, np.nan), np.where(known, upper, np.nan), method)

    def _plain_variance(self) -> Array:
        if self.sample.clusters is None:
            return np.asarray(self.influence.squares.sum(axis=0))
        squares, clusters = self.influence.between_clusters
        return np.where(clusters > 1, squares * clusters / (clusters - 1), np.nan)

    def _bootstrap(self, level: float) -> tuple[Array, Array]:
        """Resamples hold only rows that were seen, so each limit's get a draw of half an unseen row too."""
        coarse, values = bootstrap.replicates(self.measure.statistic(bootstrap.STEPS), self.sample)
        low, high = self.ends
        hits, misses = shares(((values + (self.value - coarse) - low) / (high - low)).clip(0, 1))
        unseen = np.random.default_rng(self.sample.settings.seed + 1).gamma(0.5, size=(len(hits), 1))
        lower = bootstrap.percentiles(hits / (1 + unseen * self.odds.misses.row), level)[0]
        return lower, 1 - bootstrap.percentiles(misses / (1 + unseen * self.odds.hits.row), level)[0]

    @cached_property
    def noise(self) -> Array | float:
        """How far chance alone may have lifted the value."""
        noise = self.metric.noise
        return 0.0 if noise is None else self.measure.statistic(formula=noise)(self.measure.counts.reading)


def _mass_of(sample: Sample, among: Array | None) -> Statistic:
    def quick(_: int) -> Array:
        return np.array([sample.height if among is None else np.count_nonzero(among)], float)

    plain = sample.mass is None and sample.groups.size == 1
    rows = Count(sample, lambda: Members(sample.groups, among), quick if plain else None)
    return lambda read: read[rows]
