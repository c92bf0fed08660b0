"""A confidence interval for any metric."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from polarseval.caching import cached_property
from polarseval.counts.confusion import Outcomes
from polarseval.counts.count import Count, Members, Reading
from polarseval.errors import EvalError
from polarseval.inference import bootstrap
from polarseval.inference.influence import Influence, Spread, effective_size
from polarseval.inference.proportions import clopper_pearson, design_size, normal_quantile, t_quantile, wilson
from polarseval.inputs.costs import OUTCOMES
from polarseval.inputs.sample import Sample
from polarseval.metrics.declare import Reads
from polarseval.metrics.request import Request
from polarseval.metrics.statistic import Measure, bound
from polarseval.numeric.traced import Array

LEVEL = 0.95
# A variance below this, relative to the squared value, is rounding.
NEGLIGIBLE = 1e-26
# Chosen by simulation: see benchmarks/coverage.py.
UNSEEN_ROW = 0.2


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

    @property
    def _scale(self) -> float:
        """What rounding is relative to when the value itself is near 0."""
        return float(np.isfinite(self.metric.range).all())

    @cached_property
    def influence(self) -> Influence:
        return Influence(self.measure.statistic(self.smoothing), self.sample)

    @cached_property
    def spread(self) -> Spread:
        found = self.influence.spread
        found.variance = np.where(
            found.variance < NEGLIGIBLE * np.maximum(self.value**2, self._scale), 0.0, found.variance
        )
        return found

    @property
    def smoothing(self) -> Array | None:
        """How many steps to join each group's sweep into, so that its curves have a slope at each point."""
        if not self.metric.pointwise:
            return None
        return 2 + 4 * 2 ** np.rint(np.log2(np.maximum(self.events, 1)) / 3).astype(int)

    @cached_property
    def events(self) -> Array:
        """The effective number of observations that the metric rests on: its trials, or the rows of the rarer class."""
        return self._events(self.sample)

    @cached_property
    def row_events(self) -> Array:
        """The same, were the rows independent."""
        return self.events if self.sample.clusters is None else self._events(self.sample.unclustered())

    def _events(self, sample: Sample) -> Array:
        measure, classes = self.measure, sample.classes
        if self.is_proportion:
            return effective_size(measure.statistic(formula=self.metric.trials), sample)
        if self.metric.reads in (Reads.FORECAST, Reads.CLASS_RANKS) or sample.task.multilabel:
            return _effective_rows(sample, None)
        named = [name for name in (measure.target, classes.rules.positive) if name is not None]
        if len(classes.values) > 2 and (measure.request.average or not named):
            return _effective_rows(sample, None) / len(classes.values)
        hits = sample.hits(next(iter(named or classes.values), None))
        return np.minimum(_effective_rows(sample, hits), _effective_rows(sample, ~hits))

    @cached_property
    def trials(self) -> Array:
        """Of a proportion: the number of equal, independent trials that it is worth."""
        if self.sample.clusters is None and not self.sample.weighted:
            return np.where(self.events > 0, self.events, np.nan)
        return design_size(self.value, self.spread.variance, self.events)

    def interval(self, level: float, method: str = "auto") -> Interval:
        if not suits(method, self.measure.request):
            meant = "auc and gini" if method == "delong" else "proportions"
            raise EvalError(
                f'ci_method="{method}" is for {meant}, not {self.measure.request.name}. Use "auto" or "bootstrap".'
            )
        if method == "auto":
            method = "wilson" if self.is_proportion else "delta"
        if method in ("wilson", "exact"):
            lower, upper = (wilson if method == "wilson" else clopper_pearson)(self.value, self.trials, level)
        elif method == "bootstrap":
            lower, upper = self._bootstrap(level)
        elif method == "delta":
            lower, upper = self._delta(level)
            for value in self._with_a_fuller_cell(level):
                lower, upper = np.where(value < lower, value, lower), np.where(value > upper, value, upper)
        else:
            half = normal_quantile(level) * np.sqrt(self.spread.variance)
            lower, upper = self.value - half, self.value + half
        lower, upper = lower.clip(*self.metric.range), upper.clip(*self.metric.range)
        # No data can show that there is no uncertainty.
        known = np.isfinite(self.value) & (upper - lower > 1e-13 * np.maximum(np.abs(self.value), self._scale))
        lower, upper = np.minimum(lower, self.value), np.maximum(upper, self.value)
        return Interval(np.where(known, lower, np.nan), np.where(known, upper, np.nan), method)

    def _bootstrap(self, level: float) -> tuple[Array, Array]:
        coarse, values = bootstrap.replicates(self.measure.statistic(bootstrap.STEPS), self.sample)
        lower, upper = bootstrap.percentiles(values + (self.value - coarse), level)
        return np.where(upper > lower, lower - self._noise(), upper), upper

    def _delta(self, level: float) -> tuple[Array, Array]:
        """From the influence function, with Student's t, on a scale that keeps within the metric's range."""
        low, high = self.metric.range
        value, variance, dof = self.value, self.spread.variance, self.spread.dof
        if not np.isfinite(high - low):
            half = t_quantile(level, dof) * np.sqrt(variance)
            if np.isfinite(low):
                return value * np.exp(-half / value), value * np.exp(half / value)
            return value - half, value + half
        # A few events easily miss the rare rows that move a metric most, so allow for part of one such row.
        unseen = np.where(variance > 0, UNSEEN_ROW, 1) * (min(high - low, 1) / self.events) ** 2
        unseen *= np.where(variance > 0, self.spread.units / self.sample.groups.total(self.sample.moment(0)), 1)
        half = t_quantile(level, np.where(variance > 0, dof, self.events - 1)) * np.sqrt(variance + unseen)
        rate = ((value - low) / (high - low)).clip(0, 1)
        size = rate * (1 - rate) * (normal_quantile(level) * (high - low) / half) ** 2
        lower, upper = wilson(rate, np.where((rate * (1 - rate) < 1e-13) & (half > 0), self.events, size), level)
        return low + lower * (high - low) - self._noise(), low + upper * (high - low)

    def _with_a_fuller_cell(self, level: float) -> list[Array]:
        """The metric with each of four cells in turn at its upper score limit. An empty one shows no variance."""
        cells, squares = (self.measure.outcomes(read) for read in (Reading(), Reading.of_power(2)))
        if cells is None:
            return []
        formula, z = bound(self.metric, self.measure.counts), normal_quantile(level)

        # Where no cluster differs from another, a whole cluster may be what was missed.
        clustered = self.sample.clusters is not None
        unit = np.where(self.spread.variance > 0, 1, self.row_events / self.events) if clustered else 1

        def fuller(name: str) -> Outcomes:
            mass = getattr(cells, name)
            row = unit * np.where(mass > 0, getattr(squares, name) / mass, self.sample.mean_weight)
            return replace(cells, **{name: mass + row * z * (z / 2 + np.sqrt(mass / row + z**2 / 4))})

        return [formula(fuller(name)) for name in OUTCOMES]

    def _noise(self) -> Array | float:
        noise = self.metric.noise
        return 0.0 if noise is None else self.measure.statistic(formula=noise)(self.measure.counts.reading)


def _effective_rows(sample: Sample, among: Array | None) -> Array:
    if sample.mass is None and sample.clusters is None and sample.groups.size == 1:
        return np.array([sample.height if among is None else np.count_nonzero(among)], float)
    rows = Count(sample, lambda: Members(sample.groups, among))
    return effective_size(lambda read: read[rows], sample)
