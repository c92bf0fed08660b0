"""A report's periods, and those whose labels have not all arrived."""

from datetime import date
from functools import partial
from typing import Any

import polars as pl

from polarseval.diagnosis.periods import default_every, truncated
from polarseval.inputs.columns import Frame
from polarseval.inputs.task import Task
from polarseval.queries import Queries

# Periods have this many times the rows that `monitor` would settle for, so that a chart of them is not all noise.
ROOMIER = 4


class Calendar:
    """Of rows that have not been checked yet. `every` is None unless they have two different times."""

    def __init__(self, task: Task, rows: Frame, column: str) -> None:
        times, dtype = pl.col(column), task.dtypes[column]
        if dtype.is_numeric():
            times = times.cast(pl.Int64) if dtype.is_integer() else times.cast(pl.Float64)
            times = pl.when(times.is_finite()).then(times)
        elif dtype == pl.Datetime:
            times = times.dt.replace_time_zone(None)  # on its own clock
        size = pl.col("count").sum() if "count" in task.titles else pl.len()
        ends = rows.lazy().select(first=times.min(), last=times.max(), size=size, gaps=pl.col("label").is_null().any())
        first, last, total, gaps = ends.collect().row(0)
        self.span: tuple[Any, ...] = () if first is None else (first, last)
        self.every = None if first == last else default_every(first, last, max(total // ROOMIER, 1))
        self.period = times
        self.unlabelled = pl.DataFrame()
        if self.every is None:
            return
        self.period = times.map_batches(partial(truncated, every=self.every), pl.self_dtype(), is_elementwise=True)
        if isinstance(first, date) and self.every[-1] not in "smh":
            self.period = self.period.cast(pl.Date)
        if gaps and task.settings.missing == "drop" and not task.multilabel:
            labels = rows.lazy().group_by(period=self.period, label=pl.when(pl.col("label").is_not_null()).then(True))
            found = Queries(labels.agg(count=size).collect()).monitor(
                score=pl.lit(0.5), time="period", every=self.every, metrics="labelled", count="count", missing="drop"
            )
            self.unlabelled = found.filter(status="unlabelled").select("period", "count", labelled="value")

    def labelled(self, rows: Frame) -> Frame:
        """Less the periods that lack labels. Theirs are seldom a fair sample: positives tend to be known first."""
        if self.unlabelled.is_empty():
            return rows
        return rows.filter(~self.period.is_in(self.unlabelled["period"].implode()).fill_null(False))
