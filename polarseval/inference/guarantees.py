"""Which thresholds surely keep their limits on new rows, whichever of them is then chosen.

Each threshold gets an exact test of each limit. Testing many is paid for as in "Learn then test" (Angelopoulos et al.,
2021): thresholds are tested in an order that the labels do not set, and a failure ends the run.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from polarseval.counts.confusion import Outcomes
from polarseval.counts.count import Reading
from polarseval.decisions.choice import Floor
from polarseval.decisions.points import Points
from polarseval.errors import OPTION, EvalError
from polarseval.inference.bands import POSITIVE, Rates
from polarseval.inference.odds import Odds
from polarseval.inputs.costs import OUTCOMES
from polarseval.inputs.options import Settings, is_number, unused
from polarseval.metrics.declare import Metric
from polarseval.numeric.groups import Runs
from polarseval.numeric.traced import Array


def require_guarantee(guarantee: float | None, floors: Sequence[Floor]) -> None:
    if guarantee is None:
        return
    if not (is_number(guarantee) and 0.5 <= guarantee < 1):
        raise EvalError(f"{OPTION:guarantee=}{guarantee!r} is out of range. Give a level from 0.5 to under 1, as 0.95.")
    if not floors:
        raise unused("guarantee", f"the limits in {OPTION:at_least} and {OPTION:at_most}")
    for metric in (metric for metric, _, _ in floors if metric.trials is None):
        raise EvalError(
            f"{OPTION:guarantee} is for limits on shares of rows, such as precision, recall, fpr or selection_rate, "
            f"and {metric.name} is none. Limit those, or leave the guarantee out."
        )


def as_for_intervals(settings: Settings, guarantee: float | None) -> Settings:
    """A guarantee reads what an interval does: the clusters, and where rows are merged their squared weights."""
    return replace(settings, ci=settings.ci or guarantee)


def guaranteed(points: Points, floors: Sequence[Floor], level: float) -> Array:
    """The points at which all the limits hold, with so much confidence. The limits share the risk equally."""
    sure, alpha = np.ones(points.runs.length, bool), (1 - level) / len(floors)
    for metric, sign, limit in floors:
        # A cap on a share is a floor under the rest.
        (good, bad), floor = _cells(metric)[::sign], limit if sign > 0 else 1 - limit
        if floor <= 0:
            continue
        p_value = _chance_of_passing(Rates(points).odds(good, bad), floor, _unseen_rows(points, bad))
        if points.origin and {*bad} <= {"tp", "fp"}:
            p_value[points.runs.starts] = 0  # flagging nobody raises no alarm on new rows either
        # Where a share only rises or only falls with the threshold, a wrong pass anywhere is one at the very edge of
        # the limit. So there is just one error to make.
        sure &= p_value <= alpha if _is_one_way(good, bad) else _in_order(points, good, bad, p_value, floor, alpha)
    return sure


def _cells(metric: Metric) -> tuple[list[str], list[str]]:
    """The cells of the confusion matrix that are a share's hits, and its misses."""
    assert metric.trials is not None
    one_row = Outcomes(*np.eye(4))
    tried, value = metric.trials(one_row) > 0, metric.compute(one_row)
    names = np.array([*OUTCOMES])
    return names[tried & (value == 1)].tolist(), names[tried & (value == 0)].tolist()


def _unseen_rows(points: Points, cells: list[str]) -> Any:
    """How many typical rows of these cells the sample may lack: 1, as in the binomial test, or more with weights.

    A sum of uneven weights is skewed, and mostly comes out low. Its limit must move out by its third cumulant over its
    variance. For lognormal weights, that is a typical row times Kish's design effect.
    """
    sweep = points.sweep
    if not sweep.ranked.sample.weighted:
        return 1.0
    rows, mass, squares = (sweep.runs.sum(sweep.count.moment(power).reshape(2, -1)) for power in range(3))
    effects = np.fmax(rows * squares / mass**2, 1)
    return points.runs.spread(effects[[int(name in POSITIVE) for name in cells]].max(axis=0))


def _chance_of_passing(odds: Odds, floor: float, unseen: Any) -> Array:
    """The p-value of the share being under the floor: the level at which its exact lower limit is the floor."""
    from scipy.special import betainc, ndtri, stdtr

    # The allowance for skew corrects a large sample. It means nothing where it exceeds the standard deviation.
    unseen = np.clip(np.sqrt(odds.misses.events), 1, unseen)
    hits, more = odds.hits, odds.misses.plus(unseen)
    passes = hits.mass * (1 - floor) > odds.misses.mass * floor
    ratio = (floor / (1 - floor) if floor < 1 else np.inf) * more.size / hits.size
    p_value = np.ones(len(passes))
    p_value[passes] = betainc(hits.events[passes], more.events[passes], (ratio / (1 + ratio))[passes])
    return p_value if odds.dof is np.inf else np.nan_to_num(stdtr(odds.dof, ndtri(p_value)), nan=1)


def _is_one_way(good: list[str], bad: list[str]) -> bool:
    """Whether a share is that of the flagged rows, or of the others, among rows that no threshold changes."""
    return {*good, *bad} in ({"tp", "fn"}, {"fp", "tn"}) or {*good} in ({"tp", "fp"}, {"fn", "tn"})


def _in_order(points: Points, good: list[str], bad: list[str], p_value: Array, floor: float, alpha: float) -> Array:
    """The points that pass, for a share such as precision, which may cross its limit any number of times.

    A single run from the highest score would fail at once, for lack of rows. So a run starts wherever the number of
    rows doubles, each with an equal part of `alpha`. A run that reaches the next hands its part on (Wiens, 2003).
    """
    runs, steps = points.runs, points.sweep.steps(Reading.of_power(0))
    rows = points.outcomes_of(steps.tp, steps.fp)
    downward = bool({*good, *bad} & {"tp", "fp"})
    # The first run starts where rows without a single miss would just pass.
    fewest = np.log(alpha) / np.log(min(floor, 1 - 1e-16))
    stage = np.floor(np.log2((rows.predicted if downward else rows.fn + rows.tn) / fewest))
    hits, misses = (np.sum([getattr(points.outcomes, name) for name in side], axis=0) for side in (good, bad))
    # No run is wasted where even the most hits that any threshold has would be too few.
    tested = (stage >= 0) & (runs.spread(runs.max(hits)) >= floor * (hits + misses))
    at = np.flatnonzero(tested)[:: 1 if downward else -1]
    sure = np.zeros(runs.length, bool)
    if not len(at):
        return sure
    group, stage, p_value = runs.ids[at], stage[at].astype(np.intp), p_value[at]
    first = np.flatnonzero(np.r_[True, (group[1:] != group[:-1]) | (stage[1:] != stage[:-1])])
    stages = Runs(np.r_[first[1:], len(at)])
    part = alpha / np.bincount(group[first])[group[first]]
    worst, follows, level = stages.max(p_value), np.r_[False, np.diff(group[first]) == 0], part
    for _ in range(int(stage.max())):
        level = part + np.roll(level * (worst <= level), 1) * follows
    sure[at] = stages.running((p_value > stages.spread(level)).astype(np.intp)) == 0
    return sure
