"""Running a query: at once on a DataFrame, and as a plan on a LazyFrame."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Generic

import numpy as np
import polars as pl

from polarseval.counts.losses import Losses
from polarseval.counts.model import ModelCounts
from polarseval.engine.native import NativeTally, kinds_of
from polarseval.engine.result import ResultRows, Schema, assemble
from polarseval.engine.streaming import can_stream, exact_values, streamed_tally
from polarseval.engine.tally import shrink, shrunk
from polarseval.errors import EvalError
from polarseval.inputs.columns import FrameT
from polarseval.inputs.sample import Sample
from polarseval.inputs.task import Model, Needs, Task
from polarseval.metrics.declare import Reads
from polarseval.metrics.request import Request

__all__ = ["Base", "FrameT", "finish", "run", "run_models"]


class Base(Generic[FrameT]):
    def __init__(self, frame: FrameT) -> None:
        if not isinstance(frame, pl.DataFrame | pl.LazyFrame):
            raise EvalError(
                f"Expected a polars DataFrame or LazyFrame, not a {type(frame).__name__}. "
                "Convert it with pl.DataFrame(data)."
            )
        self._frame: FrameT = frame


def finish(rows: FrameT, compute: Callable[[pl.DataFrame], pl.DataFrame], schema: Schema) -> FrameT:
    """`compute(rows)`, now or when the plan is collected."""

    def quietly(frame: pl.DataFrame) -> pl.DataFrame:
        # 0 / 0 is how an undefined metric arises.
        with np.errstate(all="ignore"):
            return compute(frame)

    if isinstance(rows, pl.DataFrame):
        return quietly(rows)
    return rows.map_batches(
        quietly, schema=dict(schema), predicate_pushdown=False, projection_pushdown=False, slice_pushdown=False
    )


def run(
    task: Task,
    rows: FrameT,
    schema: Schema,
    compute: Callable[[Sample], Iterable[ResultRows]],
    unbounded: Sequence[str] = (),
    losses: Losses | None = None,
) -> FrameT:
    """The result of a task: its `by` columns, then `schema`. `unbounded` columns may hold infinities."""
    keys = {task.titles[name]: task.dtypes[name] for name in task.by}
    for name in keys.keys() & schema.keys():
        raise EvalError(f"The by column {name!r} has the name of a result column. Rename it with .alias().")
    read: Callable[[pl.DataFrame], pl.DataFrame] = partial(shrunk, task, losses=losses)
    if isinstance(rows, pl.LazyFrame) and task.needs == Needs.DECISIONS and not task.multilabel and reads_files(rows):
        rows, read = _tallied(task, rows)

    def result(frame: pl.DataFrame) -> pl.DataFrame:
        sample = Sample(task, read(frame))
        named = dict(zip(keys, sample.keys, strict=True))
        try:
            return assemble(list(compute(sample)) if sample.groups.size else [], schema, named, unbounded)
        finally:
            sample.release()

    return finish(rows, result, keys | dict(schema))


def _tallied(task: Task, rows: pl.LazyFrame) -> tuple[pl.LazyFrame, Callable[[pl.DataFrame], pl.DataFrame]]:
    """A plan that streams the rows of a task of decisions, and how to read its result as a tally."""
    plain = len(task.titles) == 2 and not task.raters
    if plain and (kinds := kinds_of(task, needs_positive=False)):
        tally = NativeTally(task, {name: pl.col(name) for name in task.titles}, kinds, {})
        return rows.select(each.alias(name) for name, each in tally.aggregates.items()), tally.read
    return shrink(task, rows), lambda tally: tally


def run_models(
    task: Task,
    rows: FrameT,
    schema: Schema,
    compute: Callable[[ModelCounts], Iterable[ResultRows]],
    unbounded: Sequence[str] = (),
    streams: Sequence[Request] | None = None,
) -> FrameT:
    """The same for each model in turn, with a `model` column if there are several.

    `streams` lists the metrics of a query that needs no more of the scores than `streaming` keeps.
    """
    schema = {"model": pl.String(), **schema} if task.several else schema

    def pieces(models: Sequence[Model], streamed: pl.LazyFrame | None, sample: Sample) -> Iterable[ResultRows]:
        for model in models:
            # Intervals that span several columns of scores follow each row through every sort.
            counts = ModelCounts(sample, model, traceable=bool(task.settings.ci and model.classes))
            if streamed is not None and streams:
                counts.exact = exact_values(counts, streamed, streams)
            yield from (piece.tagged(model=model.name) for piece in compute(counts))
            # The next model then reuses this one's memory.
            sample.release()

    if isinstance(rows, pl.LazyFrame) and streams is not None and reads_files(rows) and can_stream(task, streams):
        tallies = [
            (streamed_tally(task, rows, model, streams), partial(pieces, [model], rows)) for model in task.models
        ]
        return pl.concat([run(task, tally, schema, each, unbounded) for tally, each in tallies], parallel=False)
    metrics = [request.metric for request in streams or ()]
    summed = task.needs == Needs.VALUES and not task.settings.ci and all(m.reads is Reads.FORECAST for m in metrics)
    losses = {metric.name: metric.bound(task.settings) for metric in metrics} if summed else None
    return run(task, rows, schema, partial(pieces, task.models, None), unbounded, losses)


def reads_files(rows: pl.LazyFrame) -> bool:
    """Whether the rows may be more than memory holds. Those already in memory are handed over without a copy."""
    return " SCAN " in rows.explain(optimized=False)
