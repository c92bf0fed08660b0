"""The uncertainty of a chosen threshold: which others could be the best on new rows, and how well this one will do."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from polarseval.counts.charges import mean_charge_at, swept_variance
from polarseval.counts.confusion import Outcomes
from polarseval.counts.count import Reading, Statistic
from polarseval.counts.model import ModelCounts, Target
from polarseval.decisions.choice import CANDIDATES, Aim, Goal
from polarseval.decisions.picking import require_float_thresholds
from polarseval.decisions.points import Points
from polarseval.decisions.shapes import Curve
from polarseval.inference.bootstrap import STEPS
from polarseval.inference.guarantees import guaranteed
from polarseval.inference.intervals import Estimate
from polarseval.inference.odds import ROUNDING
from polarseval.inference.proportions import level_of_the_best, t_quantile
from polarseval.metrics.request import Request
from polarseval.metrics.statistic import Measure, bound
from polarseval.numeric.groups import distinct
from polarseval.numeric.traced import Array


@dataclass
class _AtThreshold(Measure):
    """A label metric where each group has a threshold of its own: one of these points."""

    points: Points = field(kw_only=True)
    chosen: Array = field(kw_only=True)

    def statistic(self, most_steps: Any = None, formula: Callable[..., Array] | None = None) -> Statistic:
        compute, sweep = formula or bound(self.metric, self.counts), self.points.sweep
        flagged = sweep.thresholds >= sweep.runs.spread(self.points.threshold[self.chosen])
        if formula is None and self.reads_amounts:
            return mean_charge_at(sweep, flagged)

        def at(read: Reading) -> Array:
            steps = read.view(sweep.steps)
            cells = (sweep.runs.sum(rows * side) for side in (flagged, ~flagged) for rows in (steps.pos, steps.neg))
            return compute(Outcomes(*cells))

        return at


def choose(
    counts: ModelCounts, target: Target, aim: Aim, guarantee: float | None, thinned: bool = False
) -> tuple[Points, Array, Array]:
    """The candidates, the best of each group, and whether any qualifies."""
    require_float_thresholds(target)
    sweep = target.full
    points = Points.every(sweep.only(sweep.landmarks(CANDIDATES)) if thinned or guarantee else sweep, origin=True)
    sure = guaranteed(points, aim.floors, guarantee) if guarantee else None
    return points, *aim.goal(counts).best(points, points.outcomes, sure)


def choice_limits(counts: ModelCounts, aim: Aim, points: Points, chosen: Array, level: float) -> Curve:
    """Limits for the best threshold, and for the criterion and each limited metric at the chosen one."""
    goal, metrics = aim.goal(counts), aim.metrics
    full, origins = points.sweep, np.arange(1, points.runs.size + 1)
    kept = distinct(full.landmarks(STEPS), (chosen - origins).clip(0))
    coarse = Points.every(full.only(kept), origin=True)
    at = kept.searchsorted(chosen - origins, "right") - 1 + origins
    own, *floors = (Estimate(_AtThreshold(counts, Request(each), points=coarse, chosen=at)) for each in metrics)

    # The chosen threshold is the luckiest of many, so the limit on the side of worse results is set further out.
    plain, wide = own.interval(level), own.interval(level_of_the_best(level))
    lower, upper = (wide.lower, plain.upper) if goal.sign > 0 else (plain.lower, wide.upper)

    # A floor may be met wherever it is missed by less than its interval, and is sure where it is passed by more.
    runs, reached = coarse.runs, [np.array(each.interval(level)[:2]) for each in floors]
    ends = [np.abs(both - each.value) for both, each in zip(reached, floors, strict=True)]
    margins = [(*floor, runs.spread(np.nan_to_num(x.max(axis=0)))) for floor, x in zip(goal.floors, ends, strict=True)]
    possible, sure = (replace(goal, floors=[(f, s, x + way * s * m) for f, s, x, m in margins]) for way in (-1, 1))
    rival, exists = sure.best(coarse, coarse.outcomes)
    could = ~np.isnan(possible.merit(coarse, coarse.outcomes))
    could &= ~(runs.spread(exists) & _beaten(goal, coarse, rival, own, level))
    could[at] = True
    first, last = runs.first(could), runs.max(np.where(could, np.arange(len(could)), 0))
    # A point stands for all the thresholds between its neighbours. The highest is the score just under the one above.
    top = points.runs.starts + first - runs.starts
    above = np.where(first > runs.starts + 1, kept[(first - 1 - origins).clip(0)] + origins + 1, top)
    # If flagging every row could be best, so could a threshold under all these scores: down to 0 for probabilities.
    bounded = (coarse.threshold[runs.stops - 1] >= 0) & (coarse.threshold[runs.starts + 1] <= 1)
    below = coarse.threshold[np.minimum(last + 1, runs.stops - 1)]
    found = {"": (np.where(last + 1 < runs.stops, below, np.where(bounded, 0, -np.inf)), points.threshold[above])}
    found |= {"value_": (lower, upper)} | {f"{x.name}_": (a, b) for x, (a, b) in zip(metrics[1:], reached, strict=True)}
    return {name + end: x for name, both in found.items() for end, x in zip(("lower", "upper"), both, strict=True)}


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
    if own.sample.weighted:
        # Where rows were sampled by their score, those between the thresholds may be far heavier than is typical.
        steps = points.sweep.steps(Reading.of_power(2))
        sides = zip((steps.tp, steps.fp), (positive, negative), strict=True)
        scaled = (np.nan_to_num(points.pick(running) / typical**2) for running, typical in sides)
        rows = np.maximum(rows, sum(np.abs(x - runs.spread(x[rival])) for x in scaled))
    effect = 1 if own.sample.clusters is None else np.maximum(own.effect, 1)
    reach = runs.spread(t_quantile(level, own.odds.dof) * np.sqrt(effect) * np.ones(runs.size))
    best = goal.formula(there)
    error = np.sqrt(np.abs(found * alarm) * rows) / nudge
    if own.measure.reads_amounts:
        # Each row between the two thresholds moves the cost by an amount of its own.
        squares = points.pick(swept_variance(points.sweep))
        error = np.sqrt(np.abs(squares - runs.spread(squares[rival]))) / here.total
    return np.asarray(goal.sign * (best - goal.formula(here)) > reach * error + ROUNDING * np.abs(best))
