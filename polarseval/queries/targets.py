"""What the tables over a score share: one table for the positive class, or one for each class."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import polars as pl

from polarseval.counts.model import ModelCounts, Target
from polarseval.decisions import shapes
from polarseval.decisions.picking import Pick
from polarseval.decisions.points import Points
from polarseval.engine.pipeline import run
from polarseval.engine.query import Query
from polarseval.engine.result import ResultRows
from polarseval.inputs.columns import FrameT
from polarseval.inputs.costs import OUTCOMES
from polarseval.inputs.options import (
    Column,
    Settings,
)
from polarseval.inputs.task import Needs, describe
from polarseval.progress import track
from polarseval.queries.base import Base

BAND = ("lower", "upper")


class TargetBase(Base[FrameT]):
    def _curve(
        self,
        label: Column,
        settings: Settings,
        columns: Sequence[str],
        shape: Callable[[Points], shapes.Curve],
        pick: Pick,
        band: Callable[[Points, float], shapes.Curve] | None = None,
        purpose: str | None = None,
    ) -> FrameT:
        def compute(counts: ModelCounts, target: Target) -> ResultRows:
            if purpose:
                counts.require_probabilities(purpose)
            points = pick(target)
            return ResultRows(points.runs, shape(points) | (band(points, settings.ci) if band and settings.ci else {}))

        names = ["threshold", *columns, *(BAND if settings.ci else ())]
        return self._each_target(label, settings, names, compute, coarse=pick.thins)

    def _each_target(
        self,
        label: Column,
        settings: Settings,
        names: Sequence[str],
        compute: Callable[[ModelCounts, Target], ResultRows],
        needs: Needs = Needs.ORDER,
        **facts: Any,
    ) -> FrameT:
        """A table for the positive class, or with class scores for each class. `facts` are the query's."""
        task, rows = describe(self._frame, label, None, settings, needs)
        dtypes = dict.fromkeys((*OUTCOMES, "count"), task.count_dtype) | {"method": pl.String()}
        columns = {"class": task.rules.dtype} if any(model.classes for model in task.models) else {}
        columns |= {name: dtypes.get(name, pl.Float64()) for name in names}

        def tables(counts: ModelCounts) -> Iterable[ResultRows]:
            every = counts.model.classes if task.rules.positive is None else None
            for name in track(every, "Going through the classes") if every else [counts.sample.classes.positive]:
                yield compute(counts, counts.target(name)).tagged(**{"class": name})

        return run(Query.per_model(task, columns, tables, **facts), rows)
