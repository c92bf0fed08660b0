"""How much each row is to blame for a metric, in a form that the search can add up quickly.

Rows are sorted into a few dozen kinds. One count of (bin, kind) pairs then tells how bad every bin of a column is.
This only guides the search: what it finds is measured and tested with the metric itself.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from polarseval.inference.intervals import Estimate
from polarseval.inputs.sample import Sample
from polarseval.numeric.traced import Array

STEPS = 32


class Blame(NamedTuple):
    """`sums` turns counts (bins, kinds) into each bin's loss, its variance, and the weight of its rows."""

    kinds: Array
    size: int
    times: Array | None  # what each row adds to a count
    sums: Callable[[Array], Array]
    paired: bool = False  # whether a loss under 0 is a lead over a baseline


def blame(found: Estimate, direction: int, baseline: Estimate | None = None) -> Blame:
    """For moving the metric up (a `direction` of 1) or down (-1), or for moving it so from a baseline's."""
    effect = 1.0 if found.sample.clusters is None else max(float(np.nan_to_num(found.effect[0])), 1.0)
    if baseline is None and found.measure.request.name in ("auc", "gini"):
        return _of_ranking(found, effect)
    loss = np.nan_to_num(found.influence.rows)
    involved = involved_rows(loss)
    if baseline is not None:
        other = np.nan_to_num(baseline.influence.rows)
        involved |= involved_rows(other)
        mass = found.sample.groups.sum(involved if found.sample.mass is None else involved * found.sample.mass)
        loss = loss - other + involved * np.nan_to_num((found.value - baseline.value) / mass)
    return of_rows(found.sample, loss * direction, involved, effect)._replace(paired=baseline is not None)


def involved_rows(influence: Array) -> Array:
    """The rows that move the metric at all: for recall, the positives."""
    size = np.abs(influence)
    return np.asarray(size > 1e-9 * size.max(initial=0))


def of_rows(sample: Sample, loss: Array, involved: Array, effect: float) -> Blame:
    """From each row's loss for a unit of weight. `effect` is the factor by which clusters multiply a variance."""
    times, mass = sample.moment(0), sample.mass
    weight = involved * (1.0 if mass is None else mass if times is None else mass / times)
    loss = loss * weight
    # The root spreads the kinds over small losses too, where a few are very large.
    scaled = np.nan_to_num(np.copysign(np.sqrt(np.abs(loss) / np.abs(loss).max()), loss))
    kinds = (np.rint(scaled * (STEPS - 1) + STEPS) * involved).astype(np.intp)
    rows, losses, squares, weights, weight_squares = (
        np.bincount(kinds, x if times is None else times * (1 if x is None else x), 2 * STEPS)
        for x in (None, loss, loss**2, weight, weight**2)
    )
    # A bin's own variance is too small where it has no error, and the usual one where it has many, so take their mean.
    variances = (squares + weight_squares * squares.sum() / weight_squares.sum()) / 2 * effect
    means = np.nan_to_num(np.stack([losses, variances, weights]) / rows)
    return Blame(kinds.astype(np.uint8), 2 * STEPS, times, lambda counts: means @ counts.T)


def _of_ranking(found: Estimate, effect: float) -> Blame:
    """A bin's loss is its own AUC's, so a bin whose scores are all high or all low is not to blame for that."""
    sweep = found.measure.counts.target().sweep(np.array([STEPS]))
    kinds, mass = sweep.count.members.bins.ids, found.sample.mass
    if mass is not None:
        # Each class in units of the equal rows that it is worth.
        totals, squares = (sweep.count.moment(power).reshape(2, -1).sum(axis=1) for power in (1, 2))
        mass = mass * np.repeat(totals / squares, sweep.size)[kinds]
    usual = 1 - float(found.value[0] if found.metric.name == "auc" else (found.value[0] + 1) / 2)

    def sums(counts: Array) -> Array:
        negatives, positives = counts[:, : sweep.size], counts[:, sweep.size :]
        misordered = (positives * (negatives.cumsum(axis=1) - negatives / 2)).sum(axis=1)
        rows = np.maximum(counts.sum(axis=1), 1e-9)
        # Bins are weighted as in van Elteren's test. The variance is near AUC (1 - AUC) / 3 for a weight of 1.
        loss, weight = misordered / rows, negatives.sum(axis=1) * positives.sum(axis=1) / rows
        return np.stack([loss, (loss + usual * weight) / 2 * max(1 - usual, 0.5) / 3 * effect, weight])

    return Blame(kinds.astype(np.uint8), 2 * sweep.size, mass, sums)
