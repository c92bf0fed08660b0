"""Predicted probabilities and outcomes, summed within bins."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
import polars as pl

from polarseval.counts.count import Count, Members, Reading
from polarseval.counts.losses import BinaryForecast, one_event
from polarseval.counts.ranking.sweep import Sweep
from polarseval.errors import OPTION, EvalError
from polarseval.inputs.sample import Sample
from polarseval.inputs.threshold import cut
from polarseval.numeric.blocks import BLOCK, fill, map_blocks
from polarseval.numeric.codes import extremes
from polarseval.numeric.groups import Groups, Runs, compact
from polarseval.numeric.traced import Array, Floats

LANES = 4
# What a row adds to each sum, for each unit of its mass.
FACTORS: dict[str, Callable[[BinaryForecast], Array | None]] = {
    "mass": lambda f: None,
    "observed": lambda f: f.hits * 1.0,
    "expected": lambda f: f.probability,
    "squared_error": lambda f: f.squared_error,
}


@dataclass
class BinSums:
    """Bins as calibration formulas see them. Each sum is made on first use."""

    bins: "Bins"
    read: Reading

    @property
    def mass(self) -> Floats:
        return self.read[self.bins.mass]

    @property
    def observed(self) -> Floats:
        """The mass of the positives."""
        return self.read[self.bins.observed]

    @property
    def expected(self) -> Floats:
        """The sum of the probabilities."""
        return self.read[self.bins.expected]

    @property
    def squared_error(self) -> Floats:
        return self.read[self.bins.squared_error]

    @property
    def squared_weights(self) -> Floats:
        return self.bins.mass.moment(2)

    @property
    def lacks_a_bin(self) -> Array:
        settings = self.bins.mass.sample.settings
        asked = len(settings.bins) - 1 if isinstance(settings.bins, tuple) else settings.bins
        return self.bins.runs.lengths < asked * (settings.binning == "uniform")

    @property
    def total(self) -> Floats:
        return self.sum(self.mass)

    def sum(self, term: Floats) -> Floats:
        return self.bins.runs.sum(term)

    def max(self, term: Floats) -> Floats:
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
        shortcuts: Mapping[str, Callable[[], Array]],
    ) -> None:
        """`shortcuts` give sums of unweighted rows without asking for each row's bin."""
        self.runs = runs
        self.edges = edges
        self.index = index = cache(index)
        rows = cache(forecast)

        def count(name: str) -> Count:
            quick = (lambda _: shortcuts[name]()) if name in shortcuts and not sample.weighted else None
            return Count(sample, lambda: Members(index(), FACTORS[name](rows())), quick)

        self.mass, self.observed, self.expected, self.squared_error = map(count, FACTORS)
        self.observed.unseen = lambda _: (runs, runs.spread(one_event(sample, rows)))

    def sums(self, read: Reading) -> BinSums:
        return BinSums(self, read)


def uniform_bins(
    sample: Sample, forecast: Callable[..., BinaryForecast], scores: pl.Series, asked: int | tuple[float, ...]
) -> Bins:
    """Bins of equal width, or between given edges.

    Each holds its upper edge, as in scikit-learn, and the first also holds its lower one.
    """
    edges = np.array(asked) if isinstance(asked, tuple) else np.arange(asked + 1) / asked
    upper = np.append(-1, cut(edges[1:], scores.dtype))
    groups, bins = sample.groups, len(edges) - 1
    if isinstance(asked, tuple) and len(scores):
        low, high = extremes(scores.cast(pl.Float64))
        if low < cut(edges[0], scores.dtype) or high > upper[-1]:
            raise EvalError(
                f"The probabilities run from {low:g} to {high:g}, but the edges in {OPTION:bins} only from "
                f"{edges[0]:g} to {edges[-1]:g}. Begin them with 0 and end them with 1."
            )

    def locate(probability: Array) -> Array:
        if isinstance(asked, tuple):
            return upper[1:].searchsorted(probability)
        place: Array = (probability * bins + 0.5).astype(np.intp)
        place -= probability <= upper.take(place)
        return place

    def place_of(rows: slice) -> Array:
        place = locate(forecast(rows).probability)
        return place if groups.size == 1 else groups.ids[rows] * bins + place

    def index() -> tuple[Array, Array]:
        return compact(fill(place_of, scores, dtype=np.intp), groups.size * bins)

    def add_up(rows: slice) -> list[Array]:
        block = forecast(rows)
        cell = locate(block.probability)
        # Neighbouring rows add to different lanes, or with sorted scores each sum would wait for the last.
        cell *= 2 * LANES
        cell += block.hits.view(np.uint8) + _lanes()[: len(cell)]
        expected = np.zeros(bins * LANES * 2)
        np.add.at(expected, cell, block.probability)
        neg, pos = np.bincount(cell, minlength=len(expected)).reshape(bins, LANES, 2).sum(axis=1).T
        return [neg + pos, pos, expected.reshape(bins, -1).sum(axis=1)]

    # Without groups or weights, one pass gives the sums, and the rows' bins need not be kept.
    quick = groups.size == 1 and sample.mass is None and bins < 1000
    if quick:
        sums = np.sum(map_blocks(add_up, scores, 2 * BLOCK), axis=0)
        used = sums[0].nonzero()[0]
    else:
        used, places = index()
    return Bins(
        sample,
        Runs.of(used // bins, groups.size),
        lambda: Groups.of(index()[1] if quick else places, len(used)),
        forecast,
        lambda: (edges[used % bins], edges[used % bins + 1]),
        {name: partial(sums[i].take, used) for i, name in enumerate(("mass", "observed", "expected"))} if quick else {},
    )


@cache
def _lanes() -> Array:
    return np.resize(np.arange(0, 2 * LANES, 2, dtype=np.uint8), 2 * BLOCK)


def quantile_cuts(sweep: Sweep, bins: int) -> Array:
    """The steps that end bins of equal mass. Equal scores stay together."""
    steps = sweep.own
    total = steps.positives + steps.negatives
    sample = sweep.ranked.sample
    average_row = total / sweep.runs.spread(sample.groups.total(sample.moment(0)))
    place = np.maximum(np.ceil((total - steps.tp - steps.fp) * bins / (total - average_row) - 1e-9) - 1, 0)
    ends: Array = np.diff(np.minimum(np.nan_to_num(place), bins - 1), append=-1) != 0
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
    ends: Array = fit.blocks[1:] - 1
    # Rounding can leave neighbours of equal rate apart.
    return ends.compress(np.diff(fit.x[ends], append=-np.inf) < -1e-14 * (1 + np.abs(fit.x[ends])))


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
        lambda: Groups.of(flip[coarse.rows.index], coarse.size),
        forecast,
        lambda: (full.thresholds[within.stops - 1][flip], full.thresholds[within.starts][flip]),
        {name: partial(add_up, factor) for name, factor in FACTORS.items() if full.size},
    )
