"""Choosing a threshold."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from polarseval.counts.confusion import Outcomes
from polarseval.counts.model import ModelCounts
from polarseval.decisions.points import Points
from polarseval.errors import OPTION, EvalError
from polarseval.inputs.options import is_number
from polarseval.metrics.declare import Metric, Reads
from polarseval.metrics.label import fnr, fpr
from polarseval.metrics.request import request
from polarseval.metrics.statistic import bound
from polarseval.numeric.traced import Array

Formula = Callable[[Outcomes], Array]
# A limit: the metric, 1 if it must be at least the number or -1 if at most, and the number.
Floor = tuple[Metric, int, float]

# A choice that is held out or guaranteed is among at most so many thresholds, which are 0.04% apart in either rate.
CANDIDATES = 16_384
# Values this close, relative to their size, differ by rounding alone.
ROUNDING = 1e-13


def closest(c: Outcomes) -> Array:
    return (fpr(c) ** 2 + fnr(c) ** 2) ** 0.5


CLOSEST = Metric(
    closest,
    Reads.ONE_CLASS,
    "distance to the corner of ROC space",
    "Perkins and Schisterman (2006)",
    "distance to the corner",
    (0.0, 2**0.5),
    "lower",
)


def threshold_metric(name: str) -> Metric:
    """A metric that a threshold on one score determines."""
    found = request(name)
    if not found.fits_a_threshold:
        raise EvalError(f"{name} does not belong to one threshold. Name a label metric with no average, such as f1.")
    return found.metric


def _floors(given: Mapping[str, float] | None, option: str, sign: int) -> list[Floor]:
    if given is not None and not (isinstance(given, Mapping) and all(map(is_number, given.values()))):
        raise EvalError(f'{option}={given!r} is not understood. Give a number for each metric: {{"precision": 0.9}}.')
    floors = [(_moving(threshold_metric(name)), sign, limit) for name, limit in (given or {}).items()]
    for metric, _, limit in floors:
        low, high = metric.range
        if limit < low if sign > 0 else limit > high:
            raise EvalError(
                f"{OPTION:{option}} limits {metric.name} to {limit}, which rules nothing out, since it runs from "
                f"{low:g} to {high:g}. Write a share such as 5% as 0.05."
            )
    return floors


def _moving(metric: Metric) -> Metric:
    if metric.name in ("prevalence", "unknown_rate"):
        raise EvalError(f"{metric.name} is the same at every threshold, so it cannot choose one. Name another metric.")
    return metric


@dataclass
class Goal:
    """A formula to maximise (`sign` 1) or minimise (-1). Each floor is a formula, its sign and its limit."""

    formula: Formula
    sign: int
    floors: list[tuple[Formula, int, float | Array]]

    def merit(self, points: Points, pair: Outcomes) -> Array:
        """Higher is better. NaN where the threshold does not qualify."""
        merit = self.sign * self.formula(pair)
        allowed = np.isfinite(merit)
        for formula, sign, limit in self.floors:
            allowed &= sign * (formula(pair) - limit) >= -ROUNDING * np.abs(limit)
        # With no positives to find, any threshold that flags a row is as bad as another.
        allowed &= (pair.support > 0) | (pair.predicted == 0)
        if points.origin:
            # Where a score is infinite, no threshold flags nobody.
            starts = points.runs.starts
            allowed[..., starts] &= points.threshold[starts + 1] < np.inf
        return np.where(allowed, merit, np.nan)

    def best(self, points: Points, pair: Outcomes, among: Array | None = None) -> tuple[Array, Array]:
        """The best point of each group, the highest threshold winning a tie, and whether any qualifies."""
        merit = self.merit(points, pair)
        merit = merit if among is None else np.where(among, merit, np.nan)
        top = points.runs.max(merit)
        return points.runs.first(merit >= points.runs.spread(top - ROUNDING * np.abs(top))), ~np.isnan(top)


@dataclass
class Aim:
    """What a call asks of a threshold: its criterion and its limits."""

    criterion: Metric
    floors: list[Floor]

    @classmethod
    def of(cls, criterion: str, at_least: Mapping[str, float] | None, at_most: Mapping[str, float] | None) -> "Aim":
        floors = _floors(at_least, "at_least", 1) + _floors(at_most, "at_most", -1)
        return cls(CLOSEST if criterion == "closest" else _moving(threshold_metric(criterion)), floors)

    @property
    def metrics(self) -> list[Metric]:
        return [self.criterion, *(metric for metric, _, _ in self.floors)]

    def goal(self, counts: ModelCounts) -> Goal:
        floors = [(bound(metric, counts), sign, limit) for metric, sign, limit in self.floors]
        return Goal(bound(self.criterion, counts), self.criterion.sign, [*floors])
