"""Predicted probabilities and outcomes, summed within bins."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
import polars as pl

from polarseval.counts.count import Count, Members, Reading
from polarseval.counts.losses import BinaryForecast, floats
from polarseval.counts.sweep import Sweep
from polarseval.inputs.sample import Sample
from polarseval.numeric.blocks import map_blocks
from polarseval.numeric.groups import Groups, Runs, compact
from polarseval.numeric.traced import Array


@dataclass
class BinSums:
    """Bins as calibration formulas see them. Each sum is made on first use."""

    bins: "Bins"
    read: Reading

    @property
    def mass(self) -> Array:
        return self.read[self.bins.mass]

    @property
    def observed(self) -> Array:
        """The mass of the positives."""
        return self.read[self.bins.observed]

    @property
    def expected(self) -> Array:
        """The sum of the probabilities."""
        return self.read[self.bins.expected]

    @property
    def squared_error(self) -> Array:
        return self.read[self.bins.squared_error]

    @property
    def squared_weights(self) -> Array:
        return self.bins.mass.moment(2)

    @property
    def total(self) -> Array:
        return self.sum(self.mass)

    def sum(self, term: Array) -> Array:
        return self.bins.runs.sum(term)

    def max(self, term: Array) -> Array:
        return self.bins.runs.max(term)


class Bins:
    """The occupied bins of probability in each group, lowest first."""

    def __init__(
        self,
        sample: Sample,
        runs: Runs,
        index: Callable[[], Groups],
        forecast: Callable[[], BinaryForecast],
        edges: Callable[[], tuple[Array, Array]],
        shortcut: Callable[[Callable[[BinaryForecast], Array | None]], Array] | None = None,
    ) -> None:
        self.runs = runs
        self.edges = edges
        self.index = cache(index)
        rows = cache(forecast)

        def count(factor: Callable[[BinaryForecast], Array | None]) -> Count:
            quick = None if shortcut is None or sample.weighted else lambda _: shortcut(factor)
            return Count(sample, lambda: Members(self.index(), factor(rows())), quick)

        self.mass = count(lambda f: None)
        self.observed = count(lambda f: f.hits * 1.0)
        self.expected = count(lambda f: f.probability)
        self.squared_error = count(lambda f: f.squared_error / 2)

    def sums(self, read: Reading) -> BinSums:
        return BinSums(self, read)


def uniform_bins(sample: Sample, scores: pl.Series, hits: pl.Series, bins: int) -> Bins:
    """Bins of equal width. Each holds its upper edge, as in scikit-learn, and the first also holds 0."""
    probability = floats(scores, slice(0, len(scores)))
    edges = np.arange(bins + 1) / bins
    # A Float32 0.3 is on the edge 0.3, though as a Float64 it lies above.
    exact = pl.Series(edges).cast(scores.dtype).cast(pl.Float64).to_numpy() if scores.dtype.is_float() else edges
    place = np.empty(len(scores), np.intp)

    def locate(rows: slice) -> None:
        nearest = (probability[rows] * bins + 0.5).astype(np.intp)
        np.maximum(nearest - (probability[rows] <= exact[nearest]), 0, out=place[rows])

    map_blocks(locate, len(scores))
    groups = sample.groups
    used, index = compact(place if groups.size == 1 else groups.ids * bins + place, groups.size * bins)
    return Bins(
        sample,
        Runs.of(used // bins, groups.size),
        lambda: Groups.of(index, len(used)),
        lambda: BinaryForecast(hits.to_numpy(), probability),
        lambda: (edges[used % bins], edges[used % bins + 1]),
    )


def quantile_cuts(sweep: Sweep, bins: int) -> Array:
    """The steps that end bins of equal mass. Equal scores stay together."""
    steps = sweep.own
    total = steps.positives + steps.negatives
    place = np.maximum(np.ceil((total - steps.tp - steps.fp) * bins / (total - steps.row) - 1e-9) - 1, 0)
    ends = np.diff(np.minimum(np.nan_to_num(place), bins - 1), append=-1) != 0
    ends[sweep.runs.stops[: sweep.size] - 1] = True
    return ends.nonzero()[0]


def hull_cuts(sweep: Sweep) -> Array:
    """The steps that end the blocks of the isotonic fit, which are also the corners of the ROC curve's convex hull."""
    from scipy.optimize import isotonic_regression

    if not sweep.size:
        return sweep.cuts
    steps = sweep.own
    mass = (steps.pos + steps.neg).astype(float)
    # Each group lies wholly below the one before, so that one fit serves all and never pools two.
    rate = steps.pos / mass - (2 * sweep.runs.ids if sweep.runs.size > 1 else 0)
    fit = isotonic_regression(rate, weights=mass, increasing=False)
    ends = fit.blocks[1:] - 1
    # Rounding can leave neighbours of equal rate apart.
    return ends[np.diff(fit.x[ends], append=-np.inf) < -1e-14 * (1 + np.abs(fit.x[ends]))]


def swept_bins(full: Sweep, coarse: Sweep, forecast: Callable[[], BinaryForecast]) -> Bins:
    """The steps of a coarse sweep as bins."""
    runs = coarse.runs
    flip = runs.spread(runs.starts + runs.stops - 1) - np.arange(coarse.size)
    within = Runs(full.cuts.searchsorted(coarse.cuts) + 1)

    def add_up(factor: Callable[[BinaryForecast], Array | None]) -> Array:
        total = np.zeros(coarse.size)
        for hit, mass in ((False, full.own.neg), (True, full.own.pos)):
            times = factor(BinaryForecast(np.array([hit]), full.thresholds))
            total += within.sum(mass if times is None else mass * times)
        return total[flip]

    return Bins(
        full.ranked.sample,
        runs,
        lambda: Groups.of(flip[coarse.index], coarse.size),
        forecast,
        lambda: (full.thresholds[within.stops - 1][flip], full.thresholds[within.starts][flip]),
        add_up if full.size else None,
    )
