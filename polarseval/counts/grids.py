"""Counts laid out in full, zeros too, for tables that show every class or cell."""

from dataclasses import replace

import numpy as np
import polars as pl

from polarseval.counts.cells import Cells
from polarseval.counts.confusion import Outcomes
from polarseval.counts.count import Reading
from polarseval.counts.model import ModelCounts
from polarseval.counts.sets import Sets
from polarseval.errors import EvalError
from polarseval.inputs.sample import POWERS, Sample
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


def confusion_grid(cells: Cells) -> tuple[list[object], Array]:
    """The classes, and the mass (groups, label, prediction). A given positive class stands against the rest."""
    sample = cells.sample
    classes, label, prediction = cells.classes, cells.label, cells.prediction
    if (positive := sample.task.rules.positive) is not None and len(classes) > 2:
        rest = np.array([name != positive for name in classes], np.intp)
        classes, label, prediction = [positive, None], rest[label], rest[prediction]
    size = len(classes)
    require_room(sample, size**2, "A confusion matrix")
    grid = np.bincount(
        (cells.groups.ids * size + label) * size + prediction, cells.count.total, sample.groups.size * size**2
    )
    return classes, grid.reshape(sample.groups.size, size, size) * sample.unit


def class_grid(cells: Cells | Sets, read: Reading) -> Outcomes:
    """Each class of each group against the rest."""
    table, size = cells.matrix(read), len(cells.classes)

    def laid_out(counts: Array, absent: Array) -> Array:
        grid = np.repeat(absent, size)
        grid[cells.slots[: len(grid)]] = counts[: len(grid)]
        return grid

    c, nothing = table.classes, np.zeros(len(table.total))
    return Outcomes(
        laid_out(c.tp, nothing), laid_out(c.fp, nothing), laid_out(c.fn, nothing), laid_out(c.tn, table.total)
    )


def against_rest(cells: Cells | Sets) -> ModelCounts:
    """The same as a two-class tally with a group for each (group, class), on which any interval works."""
    weighted = cells.sample.weighted
    moments = {}
    for power in POWERS if weighted else (0,):
        c = class_grid(cells, Reading.of_power(power))
        moments[f"moment:{power}"] = np.stack([c.tn, c.fp, c.fn, c.tp], axis=1).ravel()
    cell = np.arange(len(moments["moment:0"]))
    frame = pl.DataFrame(
        {"part": cell // 4, "label": cell // 2 % 2, "prediction": cell % 2, "count": moments["moment:0"].round()}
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
    )
    task, rows = describe(frame, "label", "prediction", settings, Needs.DECISIONS)
    sample = Sample(task, rows.lazy().collect().with_columns(**moments))
    sample.dependents = cells.sample.dependents
    return ModelCounts(sample, task.models[0])
