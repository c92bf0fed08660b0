"""The uncertainty of a chosen threshold: which others could be the best on new rows, and how well this one will do."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from polarseval.counts.confusion import Outcomes
from polarseval.counts.count import Reading, Statistic
from polarseval.counts.model import ModelCounts
from polarseval.decisions.choice import Goal
from polarseval.decisions.points import Points
from polarseval.decisions.shapes import Curve
from polarseval.inference.bootstrap import STEPS
from polarseval.inference.intervals import Estimate
from polarseval.inference.odds import ROUNDING, degrees
from polarseval.inference.proportions import level_of_the_best, normal_quantile, t_quantile
from polarseval.metrics.declare import Metric
from polarseval.metrics.request import Request
from polarseval.metrics.statistic import Measure, bound
from polarseval.numeric.traced import Array


@dataclass
class _AtThreshold(Measure):
    """A label metric where each group has a threshold of its own: one of these points."""

    points: Points = field(kw_only=True)
    chosen: Array = field(kw_only=True)

    def statistic(self, most_steps: Any = None, formula: Any = None) -> Statistic:
        formula, sweep = formula or bound(self.metric, self.counts), self.points.sweep
        flagged = sweep.thresholds >= sweep.runs.spread(self.points.threshold[self.chosen])

        def at(read: Reading) -> Array:
            steps = read.view(sweep.steps)
            cells = (sweep.runs.sum(rows * side) for side in (flagged, ~flagged) for rows in (steps.pos, steps.neg))
            return formula(Outcomes(*cells))  # type: ignore[no-any-return]

        return at


def choice_limits(
    counts: ModelCounts, goal: Goal, metrics: list[Metric], points: Points, chosen: Array, level: float
) -> Curve:
    """Limits for the best threshold, and for the criterion at the chosen one. `metrics` are it and the floors'."""
    full, origins = points.sweep, np.arange(1, points.runs.size + 1)
    kept = np.union1d(full.landmarks(STEPS), (chosen - origins).clip(0))
    coarse = Points.every(full.only(kept), origin=True)
    at = kept.searchsorted(chosen - origins, "right") - 1 + origins
    own, *floors = (Estimate(_AtThreshold(counts, Request(each), points=coarse, chosen=at)) for each in metrics)

    # The chosen threshold is the luckiest of many, so the limit on the side of worse results is set further out.
    plain, wide = own.interval(level), own.interval(level_of_the_best(level))
    lower, upper = (wide.lower, plain.upper) if goal.sign > 0 else (plain.lower, wide.upper)

    margins = [np.maximum(x.value - x.interval(level).lower, x.interval(level).upper - x.value) for x in floors]
    margins = [coarse.runs.spread(np.nan_to_num(margin)) for margin in margins]
    possible, sure = (
        replace(
            goal, floors=[(f, sign, x + way * sign * m) for (f, sign, x), m in zip(goal.floors, margins, strict=True)]
        )
        for way in (-1, 1)
    )
    rival, exists = sure.best(coarse, coarse.outcomes)
    beaten = coarse.runs.spread(exists) & _beaten(goal, coarse, rival, own, level)
    could = ~np.isnan(possible.merit(coarse, coarse.outcomes)) & ~beaten
    could[at] = True
    runs, places = coarse.runs, np.where(could, np.arange(len(could)), np.nan)
    first, last = runs.first(could), runs.max(places).astype(np.intp)
    # A point stands for the thresholds between its neighbours, but for the score of the one above.
    above = np.where(
        first > runs.starts + 1,
        kept[(first - 1 - origins).clip(0)] + origins + 1,
        points.runs.starts + first - runs.starts,
    )
    return {
        "lower": coarse.threshold[np.minimum(last + 1, runs.stops - 1)],
        "upper": points.threshold[above],
        "value_lower": lower,
        "value_upper": upper,
    }


def _beaten(goal: Goal, points: Points, rival: Array, own: Estimate, level: float) -> Array:
    """Where the rival does clearly better, by a score test on the rows between the two thresholds."""
    runs, here = points.runs, points.outcomes.map(np.asarray)
    there = here.map(lambda cells: runs.spread(cells[rival]))
    middle = Outcomes(*((getattr(here, name) + getattr(there, name)) / 2 for name in ("tp", "fp", "fn", "tn")))
    negative, positive = runs.spread(points.sweep.typical)
    # What flagging one more positive, and one more negative, does to the criterion.
    nudge, base = 1e-3, goal.formula(middle)
    found = goal.formula(replace(middle, tp=middle.tp + nudge * positive, fn=middle.fn - nudge * positive)) - base
    alarm = goal.formula(replace(middle, fp=middle.fp + nudge * negative, tn=middle.tn - nudge * negative)) - base
    rows = np.nan_to_num(np.abs(here.tp - there.tp) / positive) + np.nan_to_num(np.abs(here.fp - there.fp) / negative)
    reach: Array | float = normal_quantile(level)
    if own.sample.clusters is not None:
        reach = runs.spread(t_quantile(level, degrees(own.events)) * np.sqrt(np.maximum(own.effect, 1)))
    best = goal.formula(there)
    error = np.sqrt(np.abs(found * alarm) * rows) / nudge
    return np.asarray(goal.sign * (best - goal.formula(here)) > reach * error + ROUNDING * np.abs(best))
