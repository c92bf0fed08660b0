"""Which rows a model gets wrong, as steps of a polars plan.

polars first keeps the rows that may be wrong, with one row of every other kind and any that the checks could refuse.
Only those reach the usual checks and counts. So the refusals are the usual ones, and the plan still runs once.
"""

from functools import partial
from typing import cast

import numpy as np
import polars as pl

from polarseval.counts.cells import Cells
from polarseval.counts.model import ModelCounts
from polarseval.inference.paired import right_rows
from polarseval.inputs.sample import Sample
from polarseval.inputs.task import Model, Task
from polarseval.numeric.traced import Array


def judged(task: Task, rows: pl.LazyFrame) -> pl.LazyFrame:
    """Some rows, among them all that any model gets wrong, with `wrong:i, predicted:i, confidence:i` for model i."""
    odd = pl.any_horizontal(_odd(task, name) for name in task.titles if name not in task.by)
    kinds = [pl.col("label"), odd]
    for model in task.models:
        kinds.append(pl.col(model.decision) if model.predicts else task.decision(model))
        if model.scores:
            scores = pl.col(model.scores).cast(pl.Float64)
            kinds += [pl.all_horizontal(scores.is_between(0, 1)), pl.all_horizontal(scores >= 0.5)]
    first = pl.struct(kind.alias(str(i)) for i, kind in enumerate(kinds)).is_first_distinct()
    rows = rows.filter(pl.any_horizontal(odd, first, *(_may_be_wrong(task, model) for model in task.models)))
    fields = {"wrong": pl.Boolean(), "predicted": task.rules.dtype, "confidence": pl.Float64()}
    dtype = pl.Struct({f"{name}:{i}": kind for i in range(len(task.models)) for name, kind in fields.items()})
    verdicts = pl.struct(*task.titles).map_batches(partial(_judge, task), dtype)
    return rows.with_columns(verdicts=verdicts).unnest("verdicts")


def _odd(task: Task, name: str) -> pl.Expr:
    """Whether a value may be refused, or its row left out."""
    column, lengths = pl.col(name), {model.length: len(model.scores) for model in task.models}
    if name in ("weight", "count"):
        amount = column.cast(pl.Float64)
        usable = (amount > 0) & amount.is_finite() & (amount == amount.floor() if name == "count" else True)
        return ~usable.fill_null(False)
    if name in lengths:
        return column.ne_missing(lengths[name])
    return column.is_nan().fill_null(True) if task.dtypes[name].is_float() else column.is_null()


def _may_be_wrong(task: Task, model: Model) -> pl.Expr:
    dtype = task.rules.dtype
    label = pl.col("label").cast(dtype, strict=False)
    if model.predicts:
        return label != pl.col(model.decision).cast(dtype, strict=False)
    if model.classes:
        return label != task.decision(model).replace_strict(
            range(len(model.classes)), pl.Series(model.classes, dtype=dtype)
        )
    if task.rules.positive is not None:
        return (label == pl.lit(pl.Series([task.rules.positive], dtype=dtype)).first()) != task.decision(model)
    # Without a name, the positive class is 1 or True, and any other labels are refused.
    numbers = dtype.is_numeric() or dtype == pl.Boolean
    return (label.cast(pl.Float64) == 1) != task.decision(model) if numbers else pl.lit(False)


def _judge(task: Task, packed: pl.Series) -> pl.Series:
    sample, columns = Sample(task, packed.struct.unnest().with_row_index("at")), {}
    for i, model in enumerate(task.models):
        counts = ModelCounts(sample, model)
        cells = cast(Cells, counts.cells)
        chosen = cells.prediction[cells.count.members.bins.ids]
        if model.predicts:
            predicted = sample.rows[model.decision].cast(task.rules.dtype)
        else:
            predicted = pl.Series(cells.classes, dtype=task.rules.dtype).gather(chosen)
        columns[f"wrong:{i}"] = pl.Series(~right_rows(counts))
        columns[f"predicted:{i}"] = predicted
        columns[f"confidence:{i}"] = _confidence(counts, chosen)
    # Rows that the checks left out get nulls.
    places = np.full(len(packed), np.nan)
    places[sample.rows["at"].to_numpy()] = np.arange(sample.height)
    return pl.DataFrame(columns).to_struct().gather(pl.Series(places, nan_to_null=True).cast(pl.get_index_type()))


def _confidence(counts: ModelCounts, chosen: Array) -> pl.Series:
    """The score of the predicted class. For one score that is no probability, how far it lies beyond the threshold."""
    sample, model, classes = counts.sample, counts.model, counts.cells.classes
    if not model.scores or not sample.height:
        return pl.repeat(None, sample.height, dtype=pl.Float64, eager=True)
    if model.classes:
        columns = {name: i for i, name in enumerate(model.classes)}
        places = pl.Series([columns.get(name) for name in classes], dtype=pl.Int64).gather(chosen)
        return sample.rows.select(pl.concat_arr(pl.col(model.scores).cast(pl.Float64))).to_series().arr.get(places)
    sample.refuse_confidence(model)
    score = sample.numbers(model.scores[0])
    flagged = np.array([name == sample.classes.positive for name in classes])[chosen]
    if not sample.range_fault(model):
        return pl.Series(np.where(flagged, score, 1 - score))
    beyond = score - (0.0 if model.predicts else sample.task.thresholds[model.scores[0]])
    return pl.Series(np.where(flagged, beyond, -beyond), nan_to_null=True)
