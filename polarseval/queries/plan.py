"""Running a query: at once on a DataFrame, and as a plan on a LazyFrame."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Generic, TypeVar

import numpy as np
import polars as pl

from polarseval.counts.model import ModelCounts
from polarseval.counts.shrink import shrink, shrunk
from polarseval.errors import EvalError
from polarseval.inputs.columns import Frame
from polarseval.inputs.sample import Sample
from polarseval.inputs.task import Needs, Task
from polarseval.queries.result import Piece, Schema, assemble

FrameT = TypeVar("FrameT", pl.DataFrame, pl.LazyFrame)


class Base(Generic[FrameT]):
    def __init__(self, frame: FrameT) -> None:
        if not isinstance(frame, pl.DataFrame | pl.LazyFrame):
            raise EvalError(
                f"Expected a polars DataFrame or LazyFrame, not a {type(frame).__name__}. Convert it with pl.DataFrame(data)."
            )
        self._frame: FrameT = frame


def finish(rows: Frame, compute: Callable[[pl.DataFrame], pl.DataFrame], schema: Schema) -> Any:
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
    task: Task, rows: Frame, schema: Schema, compute: Callable[[Sample], Iterable[Piece]], unbounded: Sequence[str] = ()
) -> Any:
    """The result of a task: its `by` columns, then `schema`."""
    keys = {task.titles[name]: task.dtypes[name] for name in task.by}
    for name in keys.keys() & schema.keys():
        raise EvalError(
            f"The by column {name!r} has the name of a result column. Rename it: by=pl.col({name!r}).alias(...)."
        )
    streamed = (
        isinstance(rows, pl.LazyFrame) and task.needs == Needs.DECISIONS and not task.multilabel and reads_files(rows)
    )

    def result(frame: pl.DataFrame) -> pl.DataFrame:
        sample = Sample(task, frame if streamed else shrunk(task, frame))
        named = [key.alias(name) for key, name in zip(sample.keys, keys, strict=True)]
        try:
            return assemble(list(compute(sample)) if sample.groups.size else [], schema, named, unbounded)
        finally:
            sample.release()

    return finish(shrink(task, rows.lazy()) if streamed else rows, result, keys | dict(schema))


def run_models(
    task: Task,
    rows: Frame,
    schema: Schema,
    compute: Callable[[ModelCounts], Iterable[Piece]],
    unbounded: Sequence[str] = (),
) -> Any:
    """The same for each model in turn, with a `model` column if there are several."""

    def pieces(sample: Sample) -> Iterable[Piece]:
        for model in task.models:
            # Intervals that span several columns of scores follow each row through every sort.
            counts = ModelCounts(sample, model, traceable=bool(task.settings.ci and model.classes))
            yield from (piece.tagged(model=model.name) for piece in compute(counts))

    return run(task, rows, {"model": pl.String(), **schema} if task.several else schema, pieces, unbounded)


def reads_files(rows: pl.LazyFrame) -> bool:
    """Whether the rows may be more than memory holds. Those already in memory are handed over without a copy."""
    return " SCAN " in rows.explain(optimized=False)
