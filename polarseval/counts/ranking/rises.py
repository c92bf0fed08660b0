"""Ranking metrics of the data itself, from the steps of the sweep that hold a positive. The others add nothing."""

from collections.abc import Sequence

import numpy as np

from polarseval.counts.ranking.ordering import Ordering, whole_runs
from polarseval.counts.ranking.steps import Formula, Steps, in_blocks, step_sums
from polarseval.numeric.blocks import as_floats, map_threads
from polarseval.numeric.groups import Runs
from polarseval.numeric.traced import Array


def evaluate(formulas: Sequence[Formula], ordering: Ordering, mass: Array | None, row: float) -> list[Array]:
    """Each formula's value for each group, from one pass over the sorted rows and their `mass`.

    The steps are made and dropped a block at a time: whole groups, or a stretch of the only one.
    """
    hits, ends, stops = ordering[:3]
    blocks = whole_runs(ends, stops if len(stops) > 1 else None)

    def steps(rows: slice, groups: slice) -> Steps:
        runs = Runs(np.minimum(stops[groups], rows.stop) - rows.start)
        return _rises(hits[rows], ends[rows], None if mass is None else mass[rows], runs, row)

    def of_groups(rows: slice) -> list[Array]:
        part = steps(rows, slice(*stops.searchsorted([rows.start, rows.stop], "right")))
        return [formula(part) for formula in formulas]

    if len(blocks) == 1:
        return of_groups(blocks[0])
    if len(stops) > 1:
        return [np.concatenate(values) for values in zip(*map_threads(of_groups, blocks, len(hits)), strict=True)]

    def totals(rows: slice) -> tuple[float, float]:
        if mass is None:
            return (positives := int(np.count_nonzero(hits[rows]))), rows.stop - rows.start - positives
        pos = mass[rows] * hits[rows]
        return pos.sum(), np.subtract(mass[rows], pos, out=pos).sum()

    sums = np.array(map_threads(totals, blocks, len(hits)), float)
    return in_blocks(formulas, sums, lambda i: steps(blocks[i], slice(1)), row, len(hits))


def _rises(hits: Array, ends: Array, mass: Array | None, groups: Runs, row: float) -> Steps:
    """The last step of each group stays too, so that it gives the totals."""
    neg: Array | None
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
    return Steps(as_floats(pos), as_floats(neg), runs, row).reaching(as_floats(tp), as_floats(fp))
