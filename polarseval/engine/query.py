"""What a method asks the engine for."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from polarseval.counts.model import ModelCounts
from polarseval.engine.result import ResultRows, Schema
from polarseval.inputs.sample import Sample
from polarseval.inputs.task import Task
from polarseval.metrics.request import Request
from polarseval.progress import track


@dataclass
class Query:
    task: Task
    columns: Schema  # of the result, after the `by` columns
    compute: Callable[[Sample], Iterable[ResultRows]]
    metrics: Sequence[Request] = ()  # those that it computes
    uses: Collection[str] = ()  # options that it uses, besides those of its task and metrics
    coarse: bool = False  # whether, but for the metrics' values, nearly equal scores may be merged
    unbounded: Sequence[str] = ()  # result columns that may hold infinities

    @classmethod
    def per_model(
        cls, task: Task, columns: Schema, compute: Callable[[ModelCounts], Iterable[ResultRows]], **facts: Any
    ) -> "Query":
        """The same rows for each model in turn, with a `model` column if there are several."""

        def each_model(sample: Sample) -> Iterable[ResultRows]:
            models = [sample.tally.model] if sample.tally.model else task.models
            for model in track(models, "Evaluating the models") if len(models) > 1 else models:
                # Intervals that span several columns of scores follow each row through every sort.
                traceable = bool(task.settings.ci and model.classes)
                yield from [rows.tagged(model=model.name) for rows in compute(ModelCounts.of(sample, model, traceable))]

        return cls(task, {"model": pl.String(), **columns} if task.several else columns, each_model, **facts)
