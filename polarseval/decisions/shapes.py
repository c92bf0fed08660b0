"""The columns of each curve, from its points."""

import numpy as np

from polarseval.counts.ranking.sweep import Sweep
from polarseval.decisions.points import Points
from polarseval.metrics.label import fnr, fpr, precision, prevalence, recall, selection_rate
from polarseval.numeric.traced import Array

Curve = dict[str, Array]


def roc(points: Points) -> Curve:
    return {"threshold": points.threshold, "fpr": fpr(points.outcomes), "tpr": recall(points.outcomes)}


def pr(points: Points) -> Curve:
    return {"threshold": points.threshold, "recall": recall(points.outcomes), "precision": precision(points.outcomes)}


def det(points: Points) -> Curve:
    return {"threshold": points.threshold, "fpr": fpr(points.outcomes), "fnr": fnr(points.outcomes)}


def gains(points: Points) -> Curve:
    selected, gain = selection_rate(points.outcomes), recall(points.outcomes)
    return {"threshold": points.threshold, "selection_rate": selected, "gain": gain, "lift": gain / selected}


def gain_bands(points: Points) -> Curve:
    """The gains, with the rows that each threshold flags beyond those of the one before."""

    def added(running: Array) -> Array:
        own = np.diff(running, prepend=0)
        own[points.runs.starts[: len(own)]] = running[points.runs.starts[: len(own)]]
        return own * points.sweep.ranked.sample.unit

    count, positives = added(points.outcomes.predicted), added(points.outcomes.tp)
    return gains(points) | {"count": count, "positives": positives, "positive_rate": (positives / count).clip(0, 1)}


def risk_coverage(points: Points) -> Curve:
    """Of a sweep over confidence, in which the right answers are the positives."""
    c = points.outcomes
    return {"threshold": points.threshold, "coverage": selection_rate(c), "risk": c.fp / c.predicted}


def decision_curve(points: Points) -> Curve:
    """Vickers and Elkin (2006): true positives less false ones at the threshold's odds, for each row."""
    c, threshold = points.outcomes, points.threshold
    odds, share = threshold / (1 - threshold), prevalence(c)
    return {
        "threshold": threshold,
        "net_benefit": (c.tp - c.fp * odds) / c.total,
        "treat_all": share - (1 - share) * odds,
        "treat_none": np.zeros(len(threshold)),
    }


def hull_points(hull: Sweep, most: int | None) -> Points:
    """The origin and the corners of the ROC convex hull, the last twice: a cost curve ends on it too."""
    steps = np.arange(hull.size) if most is None else hull.landmarks(most - 2)
    return Points.of_steps(hull, np.sort(np.concatenate([steps, hull.runs.stops[: hull.size] - 1])), hull.size > 0)


def cost_curve(points: Points) -> Curve:
    """Drummond and Holte (2006): the corners of the lowest cost line. Each threshold is best from its corner on."""
    alarms, found = fpr(points.outcomes), recall(points.outcomes)
    right, up = np.diff(alarms, prepend=0), np.diff(found, prepend=0)
    share = right / (right + up)
    if points.origin:
        share[points.runs.starts], share[points.runs.stops - 1] = 0, 1
    cost = (1 - found) * share + alarms * (1 - share)
    return {"threshold": points.threshold, "probability_cost": share, "normalized_cost": cost}
