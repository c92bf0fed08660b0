"""Counts laid out in full, zeros too, for tables that show every class or cell."""

from dataclasses import replace
from math import prod

import numpy as np
import polars as pl

from polarseval.counts.cells import Cells, Matrix
from polarseval.counts.confusion import Outcomes
from polarseval.counts.count import Reading
from polarseval.counts.model import ModelCounts
from polarseval.counts.sets import Sets
from polarseval.errors import EvalError
from polarseval.inputs.sample import Sample
from polarseval.inputs.tally import POWERS, Tally
from polarseval.inputs.task import Needs, describe
from polarseval.numeric.traced import Array

MAX_CELLS = 25_000_000


def require_room(sample: Sample, cells: int, table: str) -> None:
    """Refuse a table of this many rows for each group and model if it would be too long."""
    if (rows := cells * sample.groups.size * len(sample.task.models)) > MAX_CELLS:
        raise EvalError(
            f"{table} of {len(sample.classes.values):,} classes in {sample.groups.size:,} group(s) would have {rows:,} "
            f"rows; the limit is {MAX_CELLS:,}. Is {sample.classes.title!r} or the prediction an ID? If not, use "
            "metrics, or per_class with fewer groups."
        )


def confusion_grid(cells: Cells) -> tuple[list[object], list[object], Array]:
    """The labels, the predictions, and the mass (groups, label, prediction)."""
    sample = cells.sample
    labels = answers = cells.classes
    label, prediction = cells.label, cells.prediction
    if cells.against_rest:
        actual, flagged = cells.sides()
        # An unknown answer is an error on its row, so it must not pass for the rest.
        flagged |= cells.unknown & ~actual & cells.has_unknown
        label, prediction = (~actual).astype(np.intp), (~flagged).astype(np.intp)
        labels = answers = [sample.task.rules.positive, None]
    elif sample.task.rules.unknown_is_wrong:
        labels, answers = sample.classes.values, [*sample.classes.values, None]
    shape = sample.groups.size, len(labels), len(answers)
    require_room(sample, len(labels) * len(answers), "A confusion matrix")
    grid = np.bincount((cells.groups.ids * shape[1] + label) * shape[2] + prediction, cells.count.total, prod(shape))
    return labels, answers, grid.reshape(shape) * sample.unit


def class_grid(cells: Cells | Sets, read: Reading) -> Outcomes:
    """Each class of each group against the rest."""
    table, size = cells.matrix(read), len(cells.classes)

    def laid_out(counts: Array, absent: Array) -> Array:
        grid = np.repeat(absent, size)
        grid[cells.slots[: len(grid)]] = counts[: len(grid)]
        return grid

    c, nothing = table.classes, np.zeros(len(table.total))
    tp, fp, fn = (laid_out(each, nothing) for each in (c.tp, c.fp, c.fn))
    grid = Outcomes(tp, fp, fn, laid_out(c.tn, table.total))
    if isinstance(table, Matrix) and c.unanswered is not None:
        grid.unanswered = laid_out(c.unanswered, table.unknown)
    return grid


def against_rest(cells: Cells | Sets) -> ModelCounts:
    """The same as a two-class tally with a group for each (group, class), on which any interval works."""
    weighted = cells.sample.weighted
    moments = {}
    for power in POWERS if weighted else (0,):
        c = class_grid(cells, Reading.of_power(power))
        moments[power] = np.stack([c.tn, c.fp, c.fn, c.tp], axis=1).ravel()
    cell = np.arange(len(moments[0]))
    frame = pl.DataFrame(
        {"part": cell // 4, "label": cell // 2 % 2, "prediction": cell % 2, "count": moments[0].round()}
    )
    settings = replace(
        cells.sample.settings,
        by="part",
        count="count",
        weight=pl.lit(1) if weighted else None,
        classes=[0, 1],
        positive=None,
        score=None,
        threshold=None,
        costs=None,
        logits=None,
    )
    task, rows = describe(frame, "label", "prediction", settings, Needs.DECISIONS)
    sample = Sample(task, Tally(rows, moments))
    return ModelCounts(sample, task.models[0])
