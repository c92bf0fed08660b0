"""The one way from rows to numbers. Every method, expression, chart and report goes through `run`."""

from collections.abc import Callable
from functools import reduce

import numpy as np
import polars as pl

from polarseval.engine.query import Query
from polarseval.engine.result import Schema, assemble
from polarseval.engine.routes import choose_route, takes_batches, tallies
from polarseval.engine.snapshot import Source, run_once
from polarseval.errors import OPTION, EvalError
from polarseval.inputs.columns import FrameT
from polarseval.inputs.sample import Sample
from polarseval.inputs.tally import Tally
from polarseval.inputs.task import Task
from polarseval.metrics.request import options_used
from polarseval.progress import clock


def run(query: Query, rows: FrameT, summed: Tally | None = None) -> FrameT:
    """The result of a query on its task's rows: at once for a DataFrame, and for a LazyFrame when it is collected.

    An expression that took the route of native sums has left no rows, only their tally, and passes that as `summed`.
    """
    # 1. Check the arguments.
    task: Task = query.task
    task.settings.refuse_unused({*options_used(task, query.metrics), *query.uses})
    keys = {task.titles[name]: task.dtypes[name] for name in task.by}
    for name in keys.keys() & query.columns.keys():
        remedy = OPTION.either("with .alias()", "in the file")
        raise EvalError(f"The by column {name!r} has the name of a result column. Rename it {remedy}.")

    def evaluate(source: Source) -> pl.DataFrame:
        frames = []
        # 0 / 0 is how an undefined metric arises.
        with np.errstate(all="ignore"), clock("Evaluating"):
            # 2. Choose a route, which leaves the rows as they are or merges them.
            for tally in [summed] if summed else tallies(choose_route(query, source), query, source):
                # 3. Check the rows, and find their classes and groups.
                sample = Sample(task, tally)
                # 4. Count, and apply the formulas to the counts.
                results = list(query.compute(sample)) if sample.groups.size else []
                # 5. Assemble the frame.
                frames.append(
                    assemble(results, query.columns, dict(zip(keys, sample.keys, strict=True)), query.unbounded)
                )
        return reduce(pl.DataFrame.vstack, frames)

    if isinstance(rows, pl.DataFrame):
        return evaluate(rows)
    if takes_batches(query):
        # This step runs the plan itself, since polars would gather all the rows before handing any over.
        return finish(_TRIGGER, lambda _, plan=rows: evaluate(run_once(plan)), keys | dict(query.columns))
    return finish(rows, evaluate, keys | dict(query.columns))


def finish(rows: FrameT, compute: Callable[..., pl.DataFrame], schema: Schema) -> FrameT:
    """`compute(rows)`, now or when the plan is collected."""
    quietly = np.errstate(all="ignore")(compute)
    if isinstance(rows, pl.DataFrame):
        return quietly(rows)
    return rows.map_batches(
        quietly, schema=dict(schema), predicate_pushdown=False, projection_pushdown=False, slice_pushdown=False
    )


# A row for the step that runs a plan to be called on.
_TRIGGER = pl.LazyFrame({"run once": [True]})
