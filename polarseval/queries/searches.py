"""The query of a method that searches each group's rows for rules."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import polars as pl

from polarseval.counts.model import ModelCounts
from polarseval.diagnosis.part import Part
from polarseval.engine.pipeline import run
from polarseval.engine.query import Query
from polarseval.engine.result import Lookup, ResultRows, Schema
from polarseval.errors import OPTION, EvalError
from polarseval.inputs.columns import FrameT
from polarseval.inputs.sample import Sample
from polarseval.inputs.task import Task
from polarseval.metrics.request import Request
from polarseval.metrics.statistic import Measure
from polarseval.numeric.groups import Groups
from polarseval.progress import track

MAX_SEARCHES = 1000
# From one group's rows and its segment columns by title, the result's rows. A column that a row lacks is null.
Search = Callable[[Part, list[tuple[str, pl.Series]]], Iterable[dict[str, Any]]]

_WEIGHT = "weight:exact"


def run_searches(task: Task, rows: FrameT, asked: Request, schema: Schema, search: Search) -> FrameT:
    if "weight" in task.titles:
        # A tally must not merge rows of different weights, since the halves may part them.
        rows = rows.with_columns(pl.col("weight").alias(_WEIGHT))
        task.titles[_WEIGHT], task.dtypes[_WEIGHT] = task.titles["weight"], task.dtypes["weight"]
        task.nullable = [*task.nullable, _WEIGHT]

    def of_group(sample: Sample, inside: Any) -> Iterable[dict[str, Any]]:
        columns = [(task.titles[name], sample.rows[name].filter(inside)) for name in task.segments]
        return search(Part(sample, inside), columns)

    def compute(sample: Sample) -> Iterable[ResultRows]:
        if (searches := sample.groups.size * len(task.models)) > MAX_SEARCHES:
            raise EvalError(
                f"Each group and model takes a search, and there are {searches:,}; "
                f"the limit is {MAX_SEARCHES:,}. Pass the columns of {OPTION:by} as features."
            )
        if not sample.height:
            return
        for model in task.models:
            # What is refused does not depend on how the rows are dealt.
            Measure(ModelCounts(sample, model), asked).statistic()
        groups = sample.groups
        each = track(range(groups.size), "Searching the groups")
        found = [(group, row) for group in each for row in of_group(sample, groups.ids == group)]
        listed = {name: [row.get(name) for _, row in found] for name in schema}
        words = {name for name, dtype in schema.items() if dtype == pl.String}
        yield ResultRows(
            Groups.of(np.array([group for group, _ in found], np.intp), groups.size),
            {
                name: Lookup(listed[name], np.arange(len(found))) if name in words else np.array(listed[name], float)
                for name in schema
            },
        )

    return run(Query(task, schema, compute, [asked], ["seed"]), rows)
