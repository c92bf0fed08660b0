"""The rows behind a report, under internal column names: in memory, or beyond it as the engine's tallies."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from threading import RLock
from weakref import proxy

import numpy as np
import polars as pl

from polarseval.caching import Memo
from polarseval.diagnosis.segments import Segments
from polarseval.engine.snapshot import Batches
from polarseval.engine.tally import pre_aggregate
from polarseval.errors import EvalError
from polarseval.inference.paired import holm, t_test
from polarseval.inputs.checks import check_rows
from polarseval.inputs.columns import Frame
from polarseval.inputs.sample import Sample
from polarseval.inputs.tally import Tally
from polarseval.inputs.task import Model, Needs, Task

MOST_VALUES = 200_000
MOST_WEIGHTS = 100
MOST_MODELS = 3
# Sorts are kept for the whole report up to so many rows of all the models, and so many scores. That is about 1 GB.
KEPT_ROWS, KEPT_SCORES = 4_000_000, 60_000_000
LEAST_SEGMENT = 30
# A tally of two models has a cell for each pair of scores, so it gives only the width of their difference's interval.
PAIRED_TOLERANCE = 0.05


class Rows:
    """Checked rows. `sample` knows their classes, and `given` is their number before any was dropped.

    The rows must be a snapshot, which every query may read again.
    """

    def __init__(self, task: Task, rows: Frame) -> None:
        self.task = task
        self.frame: Frame
        if isinstance(rows, pl.LazyFrame) and _can_tally(task, rows):
            checked = _of_decisions(task)
            tally = pre_aggregate(checked, Batches(rows))
            self.sample = Sample(checked, tally)
            self.frame = rows.map_batches(
                lambda batch: check_rows(checked, Tally(batch)).tally.rows, projection_pushdown=False, streamable=True
            )
        else:
            tally = Tally(rows.lazy().collect())
            self.sample = Sample(task, tally)
            self.frame = self.sample.rows
        self.beyond_memory, self.given = isinstance(self.frame, pl.LazyFrame), float(tally.times().sum())
        self.size = float(self.sample.groups.total(self.sample.moment(0))[0]) if self.sample.height else 0.0
        self._tallies: dict[Hashable, pl.DataFrame] = {}
        self._kept = Memo()
        self._lock = RLock()  # sections are computed side by side

    def of(self, models: Sequence[Model], keys: Sequence[str] = (), thresholds: Sequence[float] = ()) -> pl.DataFrame:
        """The rows, or a tally of these models and other columns that has exact counts at these thresholds."""
        if isinstance(self.frame, pl.DataFrame):
            return self.frame
        from polarseval.engine.coarsening import TOLERANCE, coarse_tally

        purpose = tuple(model.name for model in models), tuple(keys), tuple(thresholds)
        with self._lock:
            if purpose not in self._tallies:
                task, tolerance = self.task.only(models, keys), TOLERANCE if len(models) == 1 else PAIRED_TOLERANCE
                weights = {"exact weight": "weight"} if self.sample.weighted else {}
                batches = Batches(self.frame.select(*task.titles, **weights))
                scores = [name for model in models for name in model.scores]
                tally = coarse_tally(task, batches, scores, tolerance, thresholds, [*weights])
                self._tallies[purpose] = tally.rows.with_columns(count=tally.times().cast(pl.Int64))
            return self._tallies[purpose]

    def kept_for(self, rows: pl.DataFrame) -> Memo | None:
        """Where queries of these rows, if they are all the rows, share their sorts."""
        models, whole = self.task.models, not self.beyond_memory and rows.height == self.sample.height
        scores = rows.height * sum(len(model.scores) for model in models)
        fits = rows.height * len(models) <= KEPT_ROWS and scores <= KEPT_SCORES
        # A proxy, since what is kept refers to a query's settings, and those to this.
        return proxy(self._kept) if whole and fits else None

    def derive(self, name: str, column: pl.Expr) -> None:
        with self._lock:
            self.frame = self.frame.with_columns(column.alias(name))

    def divide(self, name: str) -> None:
        """Add the names of a column's segments as `part(name)`, so that every query sees the same ones."""
        if not self.beyond_memory:
            return self.derive(part(name), pl.lit(_segment_names(self.sample, name)))
        column, dtype = pl.col(name), self.task.dtypes[name]
        if self.frame.lazy().select(column.to_physical().approx_n_unique()).collect().item() > MOST_VALUES:
            if not (dtype.is_numeric() or dtype == pl.Datetime):
                raise EvalError(
                    f"Column {self.task.titles[name]!r} has over {MOST_VALUES:,} distinct values, too many to "
                    "segment rows beyond memory by. Group its values, or leave it out."
                )
            self.derive(name, column.cast(pl.Float64).round_sig_figs(4) if dtype.is_numeric() else column.dt.date())
        task = _of_decisions(self.task, name)
        values = Sample(task, pre_aggregate(task, Batches(self.frame)))
        pairs = pl.DataFrame({"value": values.rows[name], "segment": _segment_names(values, name)}).unique("value")
        return self.derive(part(name), column.replace_strict(pairs["value"], pairs["segment"]))


def part(name: str) -> str:
    return f"{name}:part"


def centred(comparisons: pl.DataFrame, values: Mapping[str, float | None], level: float) -> pl.DataFrame:
    """Comparisons from a coarse tally of several models, moved to the differences between their own, finer tallies."""
    a, b = (comparisons[side].replace_strict(values, return_dtype=pl.Float64) for side in ("model_a", "model_b"))
    shift = a - b - comparisons["difference"]
    if not shift.abs().gt(1e-12).any():
        return comparisons
    statistic = ((a - b) * comparisons["statistic"] / comparisons["difference"]).fill_nan(None)
    p_value = t_test(statistic.to_numpy(), np.ones(1), np.full(1, np.inf), level)[3]
    tests = {"p_value": p_value, "p_adjusted": holm(p_value[:, None])[:, 0]}
    moved = pl.col("difference", "lower", "upper") + shift
    return comparisons.with_columns(
        moved, *(pl.Series(*each, nan_to_null=True) for each in tests.items()), statistic=statistic
    )


def row_count(rows: pl.DataFrame) -> pl.Expr:
    """How many rows these stand for."""
    return (pl.col("count").sum() if "count" in rows else pl.len()).cast(pl.Int64)


def _can_tally(task: Task, rows: pl.LazyFrame) -> bool:
    """A tally keeps each distinct cluster, weight, cost and set of scores, and so could be as large as the rows."""
    many_scores = len(task.models) > MOST_MODELS or any(model.classes for model in task.models)
    if task.multilabel or "cluster" in task.titles or task.cost_columns or many_scores:
        return False
    weights = pl.col("weight").cast(pl.Float64).approx_n_unique()
    return "weight" not in task.titles or rows.select(weights).collect().item() <= MOST_WEIGHTS


def _of_decisions(task: Task, *segments: str) -> Task:
    return replace(task.only(task.models, segments), needs=Needs.DECISIONS)


def _segment_names(sample: Sample, name: str) -> pl.Series:
    found = Segments(sample, {name: [sample.rows[name]]}, LEAST_SEGMENT)
    named = pl.Series(found.names, dtype=pl.String)
    return named.cast(pl.Enum(named.drop_nulls().unique(maintain_order=True))).gather(found.splits[0].codes)
