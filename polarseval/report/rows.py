"""The rows behind a report, under internal column names: held in memory, or tallied as they stream past."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from polarseval.counts.shrink import shrink
from polarseval.counts.tally import tally
from polarseval.errors import EvalError
from polarseval.inference.segments import divide
from polarseval.inputs.columns import Frame
from polarseval.inputs.sample import Sample
from polarseval.inputs.task import Model, Needs, Task

# A lazy frame with more rows than this is not held in memory.
MOST_ROWS = 20_000_000
MOST_CELLS = 2_000_000
MOST_WEIGHTS = 100
MOST_VALUES = 1_000_000
LEAST_SEGMENT = 30


class Held:
    """Checked rows in memory. `sample` knows their classes, and `given` is how many there were before any was dropped."""

    tallied = False

    def __init__(self, task: Task, rows: pl.DataFrame) -> None:
        self.task = task
        self.sample = Sample(task, rows)
        self.given = rows["count"].cast(pl.Float64).fill_nan(None).sum() if "count" in task.titles else rows.height
        self.frame: Frame = self.sample.rows
        self.counted = "count" in task.titles

    def derive(self, name: str, column: pl.Expr) -> None:
        self.frame = self.frame.with_columns(column.alias(name))

    def divide(self, name: str) -> None:
        """Replace a column by the names of its segments, so that every query sees the same ones."""
        self.derive(name, pl.lit(_segment_names(self.sample, name)))

    def of(self, models: Sequence[Model], keys: Sequence[str] = ()) -> pl.DataFrame:
        """Rows that have at least the columns of these models, and these others."""
        return self.frame.lazy().collect()


class Streamed(Held):
    """The same for rows beyond memory. Each purpose gets a small tally of its own, with coarsened scores."""

    tallied = True

    def __init__(self, task: Task, rows: pl.LazyFrame) -> None:
        self.task, self.counted = task, True
        overview = self._shrunk(rows)
        self.sample = Sample(self._task_with(), overview)
        self.given = overview["moment:0"].fill_nan(None).sum()
        used = [name for name in task.titles if name not in task.segments]
        if task.settings.missing == "drop":
            rows = rows.drop_nulls(used).drop_nans([name for name in used if task.dtypes[name].is_float()])
        self.frame = rows.filter(pl.col(name) != 0 for name in ("weight", "count") if name in used)
        self._tallies: dict[tuple[str, ...], pl.DataFrame] = {}

    def divide(self, name: str) -> None:
        column, dtype = pl.col(name), self.task.dtypes[name]
        if self.frame.lazy().select(column.approx_n_unique()).collect().item() > MOST_VALUES:
            if not (dtype.is_numeric() or dtype == pl.Datetime):
                raise EvalError(
                    f"Column {self.task.titles[name]!r} has over {MOST_VALUES:,} distinct values, too many to "
                    "segment rows beyond memory by. Group its values, or leave it out."
                )
            self.derive(name, column.cast(pl.Float64).round_sig_figs(4) if dtype.is_numeric() else column.dt.date())
        values = Sample(self._task_with(name), self._shrunk(self.frame.lazy(), name))
        pairs = pl.DataFrame({"value": values.rows[name], "segment": _segment_names(values, name)}).unique("value")
        self.derive(name, column.replace_strict(pairs["value"], pairs["segment"]))

    def of(self, models: Sequence[Model], keys: Sequence[str] = ()) -> pl.DataFrame:
        scores = [name for model in models for name in model.scores]
        predictions = [model.decision for model in models if model.predicts]
        purpose = (*scores, *predictions, *keys)
        if purpose not in self._tallies:
            columns: dict[str, Any] = {role: role for role in ("weight", "count") if role in self.task.titles}
            columns |= {"prediction": predictions or None, "score": scores or None, "by": list(keys) or None}
            digits = 2 if len(models) > 1 else 3 if keys else 4
            self._tallies[purpose] = self._tally(columns, digits)
        return self._tallies[purpose]

    def _tally(self, columns: dict[str, Any], digits: int) -> pl.DataFrame:
        """With as many of these digits as leave the tally small."""
        try:
            return tally(self.frame, digits=digits, threshold=self.task.settings.threshold, limit=MOST_CELLS, **columns)
        except EvalError:
            if digits == 1:
                raise
            return self._tally(columns, digits - 1)

    def _task_with(self, *keys: str) -> Task:
        """The task of counting decisions, with no segments but these."""
        titles = {
            name: title for name, title in self.task.titles.items() if name in keys or name not in self.task.segments
        }
        return replace(self.task, needs=Needs.DECISIONS, segments=list(keys), titles=titles)

    def _shrunk(self, rows: pl.LazyFrame, *keys: str) -> pl.DataFrame:
        return shrink(self._task_with(*keys), rows).collect()


def read(task: Task, rows: Frame) -> Held:
    """Read the rows once, unless they prove to be too many. Only single scores and predictions can be tallied."""
    if isinstance(rows, pl.DataFrame):
        return Held(task, rows)
    if task.multilabel or "cluster" in task.titles or any(model.classes for model in task.models):
        return Held(task, rows.collect())
    first = rows.head(MOST_ROWS + 1).collect()
    if first.height <= MOST_ROWS:
        return Held(task, first.rechunk())
    # A tally keeps each distinct weight.
    weights = first["weight"].approx_n_unique() if "weight" in task.titles else 1
    del first
    return Streamed(task, rows) if isinstance(weights, int) and weights <= MOST_WEIGHTS else Held(task, rows.collect())


def _segment_names(sample: Sample, name: str) -> pl.Series:
    names, codes = divide(sample, sample.rows[name], LEAST_SEGMENT)
    named = pl.Series(names, dtype=pl.String)
    return named.cast(pl.Enum(named.drop_nulls().unique(maintain_order=True))).gather(codes)
