"""Which rows a model gets wrong, as steps of a polars plan.

Each batch of rows is first thinned to those that may be wrong, with one row of every other kind and any that the checks
could refuse. Only those reach the usual checks and counts. So the refusals are the usual ones, and the plan runs once.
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


def judged(task: Task, rows: pl.LazyFrame, top: int | None) -> pl.LazyFrame:
    """Some rows, with `wrong:i, predicted:i, confidence:i` for model i.

    Among them are all of each model's errors, or at least the `top` surest of each group.
    """
    # Which other rows are kept depends on where the batches end, but no result does.
    kept = pl.struct(*task.titles).map_batches(partial(_worth_keeping, task, top), pl.Boolean, is_elementwise=True)
    rows = rows.with_columns(kept=kept).filter("kept")
    # Copy the text, or each row that is kept would hold on to that of its whole batch. In a select,
    # since polars would put off a with_columns until the rows have been gathered for the next step.
    rows = rows.select(pl.exclude(pl.String), pl.col(pl.String) + "")
    fields = {"wrong": pl.Boolean(), "predicted": task.rules.dtype, "confidence": pl.Float64()}
    dtype = pl.Struct({f"{name}:{i}": kind for i in range(len(task.models)) for name, kind in fields.items()})
    verdicts = pl.struct(*task.titles).map_batches(partial(_judge, task), dtype)
    return rows.with_columns(verdicts=verdicts).unnest("verdicts")


def _worth_keeping(task: Task, top: int | None, packed: pl.Series) -> pl.Series:
    """For one batch. A kind of row is a value of the label, of a decision, or of a test of the scores' range."""
    rows = packed.struct.unnest().with_row_index("at")
    keep = rows.select(pl.any_horizontal(_odd(task, name) for name in task.titles if name not in task.by)).to_series()
    rows = rows.filter(~keep)
    kinds, places = [pl.col("label")], []
    for model in task.models:
        decision = pl.col(model.decision) if model.predicts else task.decision(model)
        kinds.append(decision)
        if model.scores:
            scores = pl.col(model.scores).cast(pl.Float64)
            kinds += [pl.all_horizontal(scores.is_between(0, 1)), pl.all_horizontal(scores >= 0.5)]
            if model.predicts and not model.classes and rows.select(kinds[-1].all()).item():
                # It takes all the rows to tell whether such a score is only the confidence in the prediction.
                places.append(rows["at"])
        suspects = rows.filter(_may_be_wrong(task, model))
        places.append(suspects["at"] if top is None else _surest(task, model, suspects, decision, top))
    for kind in rows.select(kind.alias(str(i)) for i, kind in enumerate(kinds)) if rows.height else ():
        firsts = pl.Series([kind.arg_min(), kind.arg_max()]) if kind.dtype == pl.Boolean else kind.arg_unique()
        places.append(rows["at"].gather(firsts))
    flags = keep.to_numpy(writable=True)
    flags[pl.concat(places).to_numpy()] = True
    return pl.Series(flags)


def _surest(task: Task, model: Model, rows: pl.DataFrame, decision: pl.Expr, top: int) -> pl.Series:
    """The places of the `top` surest rows of each group, label and decision, which are all right or all wrong."""
    if not model.scores:
        orders = [-pl.col("at").cast(pl.Int64)]
    elif model.classes:
        orders = [_class_score(task, model)]
    else:
        # Which end is the sure one depends on the positive class, which only all the rows settle.
        orders = [score := pl.col(model.scores[0]).cast(pl.Float64), 1 - score]
    found = []
    for order in orders:
        cells = rows.select("at", *task.by, "label", decision=decision, order=order.fill_null(-np.inf))
        cell, order = [*task.by, "label", "decision"], pl.col("order")
        # The first filter is quick, and leaves only ties for the second, which sorts.
        cells = cells.filter(order >= order.top_k(min(top, rows.height)).min().over(cell))
        found.append(cells.filter(order.rank("ordinal", descending=True).over(cell) <= top)["at"])
    return pl.concat(found)


def _class_score(task: Task, model: Model) -> pl.Expr:
    """The score of the predicted class."""
    scores = pl.col(model.scores).cast(pl.Float64)
    if not model.predicts:
        return pl.max_horizontal(scores)
    names, dtype = model.classes or (), task.rules.dtype
    predicted = pl.col(model.decision).cast(dtype, strict=False)
    place = predicted.replace_strict(pl.Series(names, dtype=dtype), range(len(names)), default=None)
    return pl.concat_arr(scores).arr.get(place, null_on_oob=True)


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
        return sample.rows.select(_class_score(sample.task, model)).to_series()
    sample.refuse_confidence(model)
    score = sample.numbers(model.scores[0])
    flagged = np.array([name == sample.classes.positive for name in classes])[chosen]
    if not sample.range_fault(model):
        return pl.Series(np.where(flagged, score, 1 - score))
    beyond = score - (0.0 if model.predicts else sample.task.thresholds[model.scores[0]])
    return pl.Series(np.where(flagged, beyond, -beyond), nan_to_null=True)
