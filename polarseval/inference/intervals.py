"""A confidence interval for any metric."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from polarseval.counts.count import Count, Members, Reading
from polarseval.errors import EvalError
from polarseval.inference import bootstrap
from polarseval.inference.influence import Spread, effective_size, spread
from polarseval.inference.proportions import clopper_pearson, design_size, normal_quantile, t_quantile, wilson
from polarseval.metrics.declare import Reads
from polarseval.metrics.statistic import Measure
from polarseval.numeric.traced import Array

# A variance below this, relative to the squared value, is rounding.
NEGLIGIBLE = 1e-26


class Interval(NamedTuple):
    lower: Array
    upper: Array
    method: str


class Estimate:
    """A metric in each group, with what is known of its uncertainty."""

    def __init__(self, measure: Measure) -> None:
        self.measure = measure
        self.metric = measure.metric
        self.sample = measure.counts.sample
        self.value = measure.value()
        self.is_proportion = self.metric.trials is not None and measure.request.average is None

    @cached_property
    def spread(self) -> Spread:
        found = spread(self.measure.statistic(smoothing_steps(self.measure)), self.sample)
        found.variance = np.where(found.variance < NEGLIGIBLE * self.value**2, 0.0, found.variance)
        return found

    @cached_property
    def events(self) -> Array:
        """The effective number of observations that the metric rests on: trials, or rows of the rarer class."""
        sample, measure = self.sample, self.measure
        if self.is_proportion:
            return effective_size(measure.statistic(formula=self.metric.trials), sample)
        rows = Count(sample, lambda: Members(sample.groups))
        size = effective_size(lambda read: read[rows], sample)
        if self.metric.reads in (Reads.FORECAST, Reads.CLASS_RANKS, Reads.SET) or sample.task.multilabel:
            return size
        classes = sample.classes
        if measure.target is None and (len(classes.values) > 2 and classes.rules.positive is None):
            return size / len(classes.values)
        name = next(
            (each for each in (measure.target, classes.rules.positive, *classes.values) if each is not None), None
        )
        hits = sample.hits(name).to_numpy()
        parts = [Count(sample, lambda flags=flags: Members(sample.groups, flags)) for flags in (hits, ~hits)]
        return np.fmin(*(effective_size(lambda read, part=part: read[part], sample) for part in parts))

    @cached_property
    def trials(self) -> Array:
        """Of a proportion: the number of equal, independent trials that it is worth."""
        if self.sample.clusters is None and not self.sample.weighted:
            return self.events
        return design_size(self.value, self.spread.variance, self.events)

    def interval(self, level: float, method: str = "auto") -> Interval:
        name = self.measure.request.name
        if method in ("wilson", "exact") and not self.is_proportion:
            raise EvalError(
                f'ci_method="{method}" is for proportions, and {name} is not one. Use "auto" or "bootstrap".'
            )
        if method == "delong" and self.metric.name not in ("auc", "gini"):
            raise EvalError(f'ci_method="delong" is for auc and gini, not {name}. Use "auto" or "bootstrap".')
        if method == "auto":
            method = "wilson" if self.is_proportion else "delta"
        if method in ("wilson", "exact"):
            lower, upper = (wilson if method == "wilson" else clopper_pearson)(self.value, self.trials, level)
        elif method == "bootstrap":
            lower, upper = self._bootstrap(level)
        elif method == "delta":
            lower, upper = self._delta(level)
        else:
            half = normal_quantile(level) * np.sqrt(self.spread.variance)
            lower, upper = self.value - half, self.value + half
        lower, upper = lower.clip(*self.metric.range), upper.clip(*self.metric.range)
        # No data can show that there is no uncertainty.
        known = np.isfinite(self.value) & (upper - lower > 1e-13 * np.abs(self.value))
        return Interval(np.where(known, lower, np.nan), np.where(known, upper, np.nan), method)

    def _bootstrap(self, level: float) -> tuple[Array, Array]:
        coarse, values = bootstrap.replicates(self.measure.statistic(bootstrap.STEPS), self.sample)
        lower, upper = bootstrap.percentiles(values + (self.value - coarse), level)
        return np.minimum(lower - self._noise(), self.value), np.maximum(upper, self.value)

    def _delta(self, level: float) -> tuple[Array, Array]:
        half = t_quantile(level, self.spread.dof) * np.sqrt(self.spread.variance)
        return self.value - half, self.value + half

    def _noise(self) -> Array | float:
        noise = self.metric.noise
        if noise is None:
            return 0.0
        squares = Reading(lambda count: count.moment(2))
        return self.measure.statistic(formula=lambda bins: noise(bins, bins.bins.sums(squares)))(
            self.measure.counts.reading
        )


def smoothing_steps(measure: Measure) -> int | None:
    """How many steps to join a sweep into, so that a curve has a slope at each point. None leaves it exact."""
    sample = measure.counts.sample
    if not measure.metric.pointwise:
        return None
    rows = sample.groups.total(sample.moment(0))
    return 6 + 4 * int(np.median(rows) ** (1 / 3) * 1.5) if len(rows) else None
