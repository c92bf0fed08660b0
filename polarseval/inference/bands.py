"""Pointwise bands for curves, and the uncertainty of a chosen threshold."""

import numpy as np
import polars as pl

from polarseval.counts.bins import Bins
from polarseval.counts.count import Reading
from polarseval.decisions.choice import Goal
from polarseval.decisions.points import Points
from polarseval.decisions.shapes import Curve
from polarseval.inference import bootstrap
from polarseval.inference.influence import Influence, effective_size
from polarseval.inference.proportions import design_size, wilson
from polarseval.metrics.label import fpr, precision, recall
from polarseval.numeric.groups import Runs
from polarseval.numeric.traced import Array


def roc_band(points: Points, level: float) -> Curve:
    """The true positive rate at each point's false positive rate, allowing for the uncertainty of both."""
    squares, pair = _Squares(points), points.outcomes
    found, alarms = recall(pair), fpr(pair)
    found_limits = wilson(found, squares.size(found, pair.support, "tp", "fn"), level)
    alarm_limits = wilson(alarms, squares.size(alarms, pair.negatives, "fp", "tn"), level)
    if not points.sweep.size:
        return _band(found, found)
    curve = Points.every(points.sweep.ranked.corners, origin=True)
    # Each group's curve is laid beyond the one before, so that one interpolation serves all.
    across, up = np.nan_to_num(fpr(curve.outcomes)) + 2 * curve.runs.ids, recall(curve.outcomes)
    down, rise = (
        np.hypot(limit - found, np.interp(moved + 2 * points.runs.ids, across, up) - found)
        for limit, moved in zip(found_limits, (np.maximum(alarm_limits[0] - 1e-9, -1e-9), alarm_limits[1]), strict=True)
    )
    return _band(np.where(alarm_limits[0] <= 0, 0.0 * found, (found - down).clip(0, 1)), (found + rise).clip(0, 1))


def pr_band(points: Points, level: float) -> Curve:
    """The precision at each threshold."""
    rate = precision(points.outcomes)
    return _band(*wilson(rate, _Squares(points).size(rate, points.outcomes.predicted, "tp", "fp"), level))


def calibration_band(bins: Bins, level: float) -> Curve:
    """The observed rate in each bin."""
    sample, rate = bins.mass.sample, bins.observed.total / bins.mass.total
    if sample.clusters is None and not sample.weighted:
        return _band(*wilson(rate, bins.mass.total, level))
    sample = sample.regrouped(bins.index())
    variance = Influence(lambda read: read[bins.observed] / read[bins.mass], sample).spread.variance
    return _band(
        *wilson(rate, design_size(rate, variance, effective_size(lambda read: read[bins.mass], sample)), level)
    )


def _band(lower: Array, upper: Array) -> Curve:
    return {"lower": lower, "upper": upper}


class _Squares:
    """Sums, over the independent units, of products of two confusion counts at each point."""

    def __init__(self, points: Points) -> None:
        self.points = points
        self.sweep = points.sweep
        self.sample = points.sweep.ranked.sample

    def size(self, rate: Array, total: Array, hits: str, misses: str) -> Array:
        """The effective number of trials behind hits / (hits + misses)."""
        if self.sample.clusters is not None:
            first, both, second = self._of_clusters(hits, misses)
        elif self.sample.weighted:
            steps = self.sweep.steps(Reading.of_power(2))
            squares = self.points.outcomes_of(steps.tp, steps.fp)
            first, both, second = getattr(squares, hits), 0.0, getattr(squares, misses)
        else:
            return total
        variance = (first * (1 - rate) ** 2 - 2 * both * rate * (1 - rate) + second * rate**2) / total**2
        return design_size(rate, variance, total**2 / (first + 2 * both + second))

    def _of_clusters(self, hits: str, misses: str) -> list[Array]:
        """Going down the scores, each row changes only its own cluster's counts: add those changes up."""
        ranked, points, clusters = self.sweep.ranked, self.points, self.sample.clusters
        assert clusters is not None
        mass = ranked.moment(1)
        rows = pl.DataFrame(
            {
                "hit": ranked.ordering.hits,
                "cluster": clusters.ids[ranked.origins],
                "group": ranked.groups.ids[ranked.origins],
            }
        )
        rows = rows.with_columns(mass=1.0 if mass is None else pl.Series(mass[ranked.origins]))

        def count(name: str) -> tuple[Array, Array, Array]:
            """A cluster's count after each of its rows, before it, and whether the row is its first."""
            own = pl.col("mass") * (pl.col("hit") == (name in ("tp", "fn")))
            after = own.cum_sum() if name in ("tp", "fp") else own.sum() - own.cum_sum()
            before = after - own if name in ("tp", "fp") else after + own
            columns = rows.select(
                a=after.over("group", "cluster"),
                b=before.over("group", "cluster"),
                c=pl.struct("group", "cluster").is_first_distinct(),
            )
            return columns["a"].to_numpy(), columns["b"].to_numpy(), columns["c"].to_numpy()

        places = Runs(ranked.stops)

        def products(x: tuple[Array, ...], y: tuple[Array, ...]) -> Array:
            change = places.running(x[0] * y[0] - x[1] * y[1])[self.sweep.cuts]
            return points.pick(change) + points.runs.spread(places.sum(x[1] * y[1] * x[2]))

        first, second = count(hits), count(misses)
        return [products(first, first), products(first, second), products(second, second)]


def choice_limits(goal: Goal, points: Points, chosen: Array, level: float, bounds: tuple[float, float]) -> Curve:
    """Bootstrap intervals for the best threshold, and for the criterion at the chosen one on new data."""
    full = points.sweep
    own_step = (chosen - np.arange(1, full.runs.size + 1)).clip(0)
    coarse = Points.every(full.only(np.union1d(full.landmarks(bootstrap.STEPS), own_step)), origin=True)
    sweep, value = coarse.sweep, goal.formula(points.outcomes)[chosen]
    in_data = goal.formula(coarse.outcomes)

    def choice(read: Reading) -> Array:
        steps = read.view(sweep.steps)
        pair = coarse.outcomes_of(steps.tp, steps.fp)
        pair = pair.map(np.atleast_2d)
        best, found = goal.best(coarse, pair)
        optimism = np.take_along_axis(goal.formula(pair), best, -1) - in_data[best]
        return np.concatenate([np.where(found, x, np.nan) for x in (coarse.threshold[best], value - optimism)], axis=-1)

    _, values = bootstrap.replicates(choice, full.ranked.sample)
    columns = {}
    for prefix, own, half in zip(
        ("", "value_"), (points.threshold[chosen], value), np.split(values, 2, axis=1), strict=True
    ):
        lower, upper = bootstrap.percentiles(half.clip(*bounds) if prefix else half, level)
        for name, limit in _band(np.minimum(lower, own), np.maximum(upper, own)).items():
            columns[prefix + name] = np.where(upper > lower, limit, np.nan)
    return columns
