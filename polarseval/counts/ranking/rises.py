"""Ranking metrics of the data itself, from the steps of the sweep that hold a positive. The others add nothing."""

from collections.abc import Sequence

import numpy as np

from polarseval.counts.ranking.ordering import Ordering, whole_runs
from polarseval.counts.ranking.steps import Formula, Steps, from_shares, share_of, step_sums
from polarseval.numeric.blocks import as_floats, map_threads
from polarseval.numeric.groups import Runs
from polarseval.numeric.traced import Array


def evaluate(formulas: Sequence[Formula], ordering: Ordering, mass: Array | None, mean_weight: Array) -> list[Array]:
    """Each formula's value for each group, from one pass over the sorted rows and their `mass`.

    The steps are made and dropped a block at a time: whole groups, or a stretch of the only one.
    """
    hits, ends, stops = ordering[:3]
    blocks = whole_runs(ends, stops if len(stops) > 1 else None)

    def steps(rows: slice, groups: slice) -> Steps:
        runs = Runs(np.minimum(stops[groups], rows.stop) - rows.start)
        return _rises(hits[rows], ends[rows], None if mass is None else mass[rows], runs, mean_weight[groups])

    def of_groups(rows: slice) -> list[Array]:
        part = steps(rows, slice(*stops.searchsorted([rows.start, rows.stop], "right")))
        return [formula(part) for formula in formulas]

    if len(stops) > 1 or len(blocks) == 1:
        return [np.concatenate(values) for values in zip(*map_threads(of_groups, blocks, len(hits)), strict=True)]

    def totals(rows: slice) -> tuple[Array, Array]:
        if mass is None:
            return (positives := np.count_nonzero(hits[rows])), rows.stop - rows.start - positives
        pos = mass[rows] * hits[rows]
        return pos.sum(), np.subtract(mass[rows], pos, out=pos).sum()

    reached = np.array([(0.0, 0.0), *map_threads(totals, blocks, len(hits))]).cumsum(axis=0)
    whole = Steps(reached[-1:, 0], reached[-1:, 1], Runs.single(1), mean_weight)

    def shares(i: int) -> list[Array]:
        part = steps(blocks[i], slice(1))
        part.tp += reached[i, 0]
        part.fp += reached[i, 1]
        return [share_of(formula, whole, part) for formula in formulas]

    found = np.array(map_threads(shares, range(len(blocks)), len(hits)))[..., 0].T
    return [from_shares(formula, whole, each) for formula, each in zip(formulas, found, strict=True)]


def _rises(hits: Array, ends: Array, mass: Array | None, groups: Runs, mean_weight: Array) -> Steps:
    """The last step of each group stays too, so that it gives the totals."""
    cuts = None if ends.all() else ends.nonzero()[0]
    if cuts is not None:
        groups = Runs(cuts.searchsorted(groups.stops))
        neg, pos = step_sums(hits, mass, cuts)
    else:
        pos = hits if mass is None else mass * hits
        neg = None if mass is None else mass - pos
    keep = pos.astype(bool)
    keep[groups.stops - 1] = True
    at = keep.nonzero()[0]
    runs, pos = Runs(at.searchsorted(groups.stops)), pos.take(at)
    if neg is None:
        # Each step is one row, so its place says how many negatives there have been.
        tp = runs.running(pos.view(np.uint8).astype(np.intp))
        at -= runs.spread(groups.starts - 1)
        at -= tp
        fp, neg = at, ~pos
    else:
        tp, fp, neg = runs.running(pos), groups.running(neg).take(at), neg.take(at)
    pos, neg, tp, fp = map(as_floats, (pos, neg, tp, fp))
    return Steps(pos, neg, runs, mean_weight).reaching(tp, fp)
