"""A metric in each period, as sums that add up over periods, so that any periods can be tested against any others."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from polarseval.caching import cached_property
from polarseval.counts.model import ModelCounts
from polarseval.diagnosis.elsewhere import Partition
from polarseval.diagnosis.segments import merit
from polarseval.inference.intervals import LEVEL, Estimate, suits
from polarseval.inference.odds import ROUNDING, Odds, Side, chance_of_trailing, degrees, shares
from polarseval.inputs.sample import Sample
from polarseval.inputs.task import Model
from polarseval.metrics.declare import Metric
from polarseval.metrics.statistic import Measure
from polarseval.numeric.traced import Array


class Grid(Partition):
    """One model's rows in a table of (groups, periods), or of (groups, pools of periods)."""

    def __init__(self, sample: Sample, model: Model, codes: Array, size: int) -> None:
        super().__init__(sample, codes, size)
        self.whole = sample
        self.counts = ModelCounts(self.sample, model)

    def table(self, values: Array | float, fill: float = np.nan) -> Array:
        """A value for each part that has rows, in its place."""
        table = np.full((*np.shape(values)[:-1], self.groups.size, self.size), fill)
        table[..., self.groups.ids, self.segment] = values
        return table

    def parts(self, table: Array) -> Array:
        return np.asarray(table[self.groups.ids, self.segment])


class Track(ABC):
    """`sums` is (sums, groups, periods), and 0 where a period is unfit for a test. The first sum is the mass."""

    grid: Grid

    @cached_property
    def sums(self) -> Array:
        raise NotImplementedError

    @abstractmethod
    def over(self, grid: Grid) -> "Track":
        """The same metric in another division of the rows."""

    @abstractmethod
    def standardised(self) -> tuple[Array, Array]:
        """Values (values, groups, periods) whose variance is about the inverse of a precision (groups, periods)."""

    @abstractmethod
    def test(self, own: Array, other: Array) -> tuple[Array, Array]:
        """Of two sets of sums: the sign of the first less the second, and the two-sided p-value."""

    @abstractmethod
    def estimates(self, reference: Array) -> tuple[Array, Array, Array]:
        """The value and its limits, given the sums of the reference."""

    def first_value(self) -> Array:
        """The value (groups, 1) of the first pool, which is the reference."""
        return np.zeros((self.grid.groups.size, 1))

    def merit(self, own: Array, other: Array) -> Array:
        """1 where the first sums are the better, -1 where they are the worse, and 0 if the metric has no better."""
        return np.zeros(np.broadcast_shapes(own[0].shape, other[0].shape))


class _Sums(NamedTuple):
    """Means are weighted by the mass, and their variances by its square."""

    mass: Array
    value: Array
    noise: Array
    slack: Array
    hits_variance: Array
    misses_variance: Array
    hits_row: Array
    misses_row: Array
    rows: Array
    events: Array


class MetricTrack(Track):
    """Periods are pooled as the mean of their own values, since rows of unlike periods together are easier to rank.

    `slack` gives how far missing labels may have moved each part's value. What two sides share of it excuses no gap.
    """

    def __init__(
        self,
        grid: Grid,
        measure: Callable[[ModelCounts], Measure],
        slack: Callable[[Estimate], Array | float] = lambda _: 0.0,
        ends: tuple[Array, Array] | None = None,
    ) -> None:
        self.grid, self._measure, self._slack, self._given_ends = grid, measure, slack, ends
        self.estimate = Estimate(measure(grid.counts))

    def over(self, grid: Grid) -> Track:
        return MetricTrack(grid, self._measure, ends=self._ends)

    @cached_property
    def _ends(self) -> tuple[Array, Array]:
        """One range (groups, 1) for all of a group's periods."""
        if self._given_ends:
            return self._given_ends
        low, high = (self.grid.table(np.where(np.isfinite(x), x, np.nan)) for x in self.estimate.ends)
        return np.fmin.reduce(low, axis=1, keepdims=True), np.fmax.reduce(high, axis=1, keepdims=True)

    @cached_property
    def sums(self) -> Array:
        found = self.estimate
        hits, misses = found.odds_within(*(x[self.grid.groups.ids, 0] for x in self._ends)).sides
        mass = found.mass
        means = (x * mass for x in (found.value, found.noise, self._slack(found)))
        variances = (x * mass**2 for x in (hits.variance, misses.variance, hits.row, misses.row))
        events = found.row_events if found.sample.clusters is None else found.events
        sums = np.stack([mass, *means, *variances, found.row_events, events])
        return self.grid.table(np.where(np.isfinite(sums).all(axis=0), sums, 0.0), 0.0)

    def standardised(self) -> tuple[Array, Array]:
        sums, (low, high) = _Sums(*self.sums), self._ends
        hits, misses = self._odds(sums).sides
        variance = (high - low) ** 2 * (misses.mass**2 * hits.variance + hits.mass**2 * misses.variance)
        # A small period's own variance is unsure, and moves with its value. So take that of one row from them all.
        unit = np.nansum(variance * sums.rows**2, axis=1, keepdims=True) / sums.rows.sum(axis=1, keepdims=True)
        # Where no period varies within itself, they may still differ from one another.
        unit = np.fmax(unit, ROUNDING * np.nanmax(self.sums[1] ** 2 / sums.mass**2, initial=ROUNDING))
        return np.nan_to_num(sums.value / sums.mass / np.sqrt(unit))[None], sums.rows

    def test(self, own: Array, other: Array) -> tuple[Array, Array]:
        a, b, both = _Sums(*own), _Sums(*other), _Sums(*(own + other))
        gap, slack = a.value / a.mass - b.value / b.mass, np.abs(a.slack / a.mass - b.slack / b.mass)
        # Only the gap beyond the higher side's noise, and beyond the slack, is evidence.
        excused = gap.clip(-b.noise / b.mass - slack, a.noise / a.mass + slack)
        first, second = self._odds(a, both, -excused), self._odds(b, both)
        unseen = 1.0 if self.estimate.is_proportion else 0.5
        tail = np.where(gap < 0, chance_of_trailing(first, second, unseen), chance_of_trailing(second, first, unseen))
        p_value = np.where(np.abs(gap - excused) <= ROUNDING * np.abs(a.value / a.mass), 1.0, np.minimum(2 * tail, 1))
        return np.sign(gap), np.where((a.mass > 0) & (b.mass > 0), p_value, np.nan)

    def _odds(self, sums: _Sums, together: _Sums | None = None, shift: Array | float = 0.0) -> Odds:
        (low, high), square = self._ends, sums.mass**2
        odds = Odds.of(
            shares((sums.value / sums.mass + shift - low) / (high - low)),
            (sums.hits_variance / square, sums.misses_variance / square),
            (sums.hits_row / square, sums.misses_row / square),
            np.inf if self.grid.sample.clusters is None else degrees(sums.events),
        )
        if together is None:
            return odds
        # If the two sides are alike, their rows are of one size, which both together show better than a small one.
        sides = []
        for side, usual in zip(odds.sides, self._odds(together).sides, strict=True):
            size = np.maximum(usual.size * together.rows / sums.rows, np.where(side.mass > 0, side.size, 0.0))
            sides.append(Side(side.mass, side.mass * size, np.maximum(size, side.row)))
        return Odds(sides[0], sides[1], odds.dof)

    def estimates(self, reference: Array) -> tuple[Array, Array, Array]:
        found, settings = self.estimate, self.grid.sample.settings
        method = settings.ci_method if suits(settings.ci_method, found.measure.request) else "auto"
        lower, upper, _ = found.interval(settings.ci or LEVEL, method)
        return self.grid.table(found.value), self.grid.table(lower), self.grid.table(upper)

    def first_value(self) -> Array:
        return self.grid.table(self.estimate.value)[:, :1]

    def merit(self, own: Array, other: Array) -> Array:
        return verdict(self.estimate.metric, own[1] / own[0], other[1] / other[0])


def verdict(metric: Metric, value: Array, other: Array) -> Array:
    """1 where a value is better than the other, -1 where it is worse, and 0 if the metric has no better."""
    has_better = metric.better is not None or metric.target is not None
    return np.asarray(np.sign(merit(metric, value) - merit(metric, other)) * has_better)
