"""Pointwise bands for curves. Each point has the interval that its rate has as a metric."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from polarseval.counts.bins import Bins
from polarseval.counts.count import Reading
from polarseval.decisions.points import Points
from polarseval.decisions.shapes import Curve
from polarseval.inference.influence import Influence, effective_size
from polarseval.inference.odds import Odds, design_effect
from polarseval.inference.proportions import wilson
from polarseval.inputs.costs import OUTCOMES
from polarseval.metrics.label import fpr, recall
from polarseval.numeric.groups import Runs
from polarseval.numeric.traced import Array

POSITIVE, FLAGGED = ("tp", "fn"), ("tp", "fp")


def roc_band(points: Points, level: float) -> Curve:
    """The true positive rate at each point's false positive rate, allowing for the uncertainty of both."""
    found = recall(points.outcomes)
    if not points.sweep.size:
        return _band(found, found)
    rates = Rates(points)
    found_limits, alarm_limits = rates.limits("tp", "fn", level), rates.limits("fp", "tn", level)
    curve = Points.every(points.sweep.ranked.corners(), origin=True)
    # Each group's curve is laid beyond the one before, so that one interpolation serves all.
    across, up = np.nan_to_num(fpr(curve.outcomes)) + 2 * curve.runs.ids, recall(curve.outcomes)
    down, rise = (
        np.hypot(limit - found, np.interp(moved + 2 * points.runs.ids, across, up) - found)
        for limit, moved in zip(found_limits, (np.maximum(alarm_limits[0] - 1e-9, -1e-9), alarm_limits[1]), strict=True)
    )
    return _band(np.where(alarm_limits[0] <= 0, 0.0 * found, (found - down).clip(0, 1)), (found + rise).clip(0, 1))


def pr_band(points: Points, level: float) -> Curve:
    """The precision at each threshold."""
    return _band(*Rates(points).limits("tp", "fp", level))


def risk_band(points: Points, level: float) -> Curve:
    """The share of wrong answers at each confidence."""
    return _band(*Rates(points).limits("fp", "tp", level))


def benefit_band(points: Points, level: float) -> Curve:
    """The net benefit at each threshold: the share of true positives, less a multiple of that of false ones.

    The limits of the two shares are joined as Newcombe joins those of a paired difference.
    """
    c, price, rates = points.outcomes, points.threshold / (1 - points.threshold), Rates(points)
    if not points.sweep.size:
        return _band(c.tp * np.nan, c.tp * np.nan)
    shares = [rates.odds(cells, [x for x in OUTCOMES if x not in cells]) for cells in (["tp"], ["fp"], FLAGGED)]
    # Their correlation shows in the variance of their sum. The common factor 1 / total⁴ is left out.
    first, second, both = (x.hits.variance * x.misses.mass**2 + x.misses.variance * x.hits.mass**2 for x in shares)
    link = np.where(first * second > 0, (both - first - second) / (2 * np.sqrt(first * second)), 0).clip(-1, 1)
    found, alarms = c.tp / c.total, c.fp / c.total
    gain = np.abs(np.array(shares[0].limits(level, "wilson")) - found)
    loss = np.abs(np.array(shares[1].limits(level, "wilson")) - alarms)[::-1] * price
    down, up = np.sqrt((gain**2 + loss**2 - 2 * link * gain * loss).clip(0))
    return _band(found - price * alarms - down, found - price * alarms + up)


def calibration_band(bins: Bins, level: float) -> Curve:
    """The observed rate in each bin."""
    sample, total = bins.mass.sample, bins.mass.total
    if sample.clusters is None and not sample.weighted:
        return _band(*wilson(bins.observed.total / total, total, level))
    # (positives and negatives, bins), of the weights and of their squares
    mass, squares = (
        np.stack([hits := bins.observed.moment(k), np.where((rows := bins.mass.moment(k)) > hits, rows - hits, 0.0)])
        for k in (1, 2)
    )
    typical = bins.runs.spread(bins.runs.sum(squares) / bins.runs.sum(mass))
    odds = Odds.of(mass, squares, np.where(typical > 0, typical, typical[::-1]))
    if sample.clusters is not None:
        sample = sample.regrouped(bins.index())
        rate = Influence(lambda read: read[bins.observed] / read[bins.mass], sample)
        sizes = [effective_size(lambda read: read[bins.mass], units) for units in (None, sample)]
        odds = odds.clustered(design_effect(rate.between_clusters[0], rate.squares.sum(axis=0), *sizes), *sizes)
    return _band(*odds.limits(level, "wilson"))


def _band(lower: Array, upper: Array) -> Curve:
    return {"lower": lower, "upper": upper}


class Rates:
    """Shares of some confusion counts, at each point."""

    def __init__(self, points: Points) -> None:
        self.points = points
        self.sweep = points.sweep
        self.sample = points.sweep.ranked.sample

    def limits(self, hits: str, misses: str, level: float) -> tuple[Array, Array]:
        a, b = (getattr(self.points.outcomes, name) for name in (hits, misses))
        if not self.sweep.size or (self.sample.clusters is None and not self.sample.weighted):
            return wilson(a / (a + b), a + b, level)
        lower, upper = self.odds([hits], [misses]).limits(level, "wilson")
        return np.where(a + b > 0, lower, np.nan), np.where(a + b > 0, upper, np.nan)

    def odds(self, hits: Sequence[str], misses: Sequence[str]) -> Odds:
        """Of the rows in some cells against those in others."""
        points, sides, steps = self.points, (hits, misses), self.sweep.steps(Reading.of_power(2))
        (a, b), squares = (
            [np.sum([getattr(cells, name) for name in side], axis=0) for side in sides]
            for cells in (points.outcomes, points.outcomes_of(steps.tp, steps.fp))
        )
        typical = points.runs.spread(self.sweep.typical)
        rows = (typical[[int(name in POSITIVE) for name in side]].max(axis=0) for side in sides)
        odds = Odds.of((a, b), squares, rows)
        if self.sample.clusters is not None:
            first, both, second = self._of_clusters(hits, misses)
            between, within = first * b * b - 2 * both * a * b + second * a * a, squares[0] * b * b + squares[1] * a * a
            sizes = (a + b) ** 2 / sum(squares), (a + b) ** 2 / (first + 2 * both + second)
            odds = odds.clustered(design_effect(between / (a + b) ** 4, within / (a + b) ** 4, *sizes), *sizes)
        return odds

    def _of_clusters(self, hits: Sequence[str], misses: Sequence[str]) -> list[Array]:
        """The sums over the clusters of hits², hits times misses and misses².

        Going down the scores, each row changes only its own cluster's counts: add those changes up.
        """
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

        def count(names: Sequence[str]) -> tuple[Array, Array, Array]:
            """A cluster's count after each of its rows, before it, and whether the row is its first."""
            own = {name: pl.col("mass") * (pl.col("hit") == (name in POSITIVE)) for name in names}
            change = pl.sum_horizontal(x if name in FLAGGED else -x for name, x in own.items())
            after = change.cum_sum() + sum(x.sum() for name, x in own.items() if name not in FLAGGED)
            before = after - change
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
