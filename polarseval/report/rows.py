"""The rows behind a report, under internal column names: held in memory, or tallied as they stream past."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from threading import RLock
from typing import Any

import polars as pl

from polarseval.diagnosis.segments import Segments
from polarseval.engine.remote import tally
from polarseval.engine.tally import shrink
from polarseval.errors import EvalError
from polarseval.inputs.columns import Frame
from polarseval.inputs.sample import Sample
from polarseval.inputs.task import Model, Needs, Task
from polarseval.report.sweeps import BANDS, Bands

# A lazy frame with more rows than this is not held in memory.
MOST_ROWS = 10_000_000
# Past this many rows, segments and periods are searched on bands of the scores.
MOST_SEARCHED = 2_000_000
DIGITS = 5
BATCH = 5_000_000
MOST_CELLS = 2_000_000
MOST_VALUES = 200_000
MOST_WEIGHTS = 100
LEAST_SEGMENT = 30


class Held:
    """Checked rows in memory. `sample` knows their classes, and `given` is their number before any was dropped."""

    streamed = False

    def __init__(self, task: Task, rows: pl.DataFrame) -> None:
        sample = Sample(task, rows)
        self._start(task, sample, sample.rows, rows.height > MOST_SEARCHED and _can_tally(task, rows))
        self.given = float(rows["count"].cast(pl.Float64).fill_nan(None).sum() if "count" in rows else rows.height)

    def _start(self, task: Task, sample: Sample, frame: Frame, many: bool) -> None:
        self.task, self.sample, self.frame, self.many = task, sample, frame, many
        self._tallies: dict[tuple[str, ...], pl.DataFrame] = {}
        self._lock = RLock()  # sections are computed side by side

    def derive(self, name: str, column: pl.Expr) -> None:
        with self._lock:
            self.frame = self.frame.with_columns(column.alias(name))

    def divide(self, name: str) -> None:
        """Replace a column by the names of its segments, so that every query sees the same ones."""
        self.derive(name, pl.lit(_segment_names(self.sample, name)))

    def of(self, model: Model) -> pl.DataFrame:
        """Rows that have at least the label and this model's columns."""
        return self.frame.lazy().collect()

    def banded(self, models: Sequence[Model], keys: Sequence[str], bands: Mapping[str, Bands]) -> pl.DataFrame:
        """A tally of these models and other columns, with each score that has `bands` replaced by its band's mean."""
        purpose = ("banded", *(model.name for model in models), *keys)
        with self._lock:
            for score, each in bands.items():
                if f"band:{score}" not in self.frame.collect_schema():
                    self.derive(f"band:{score}", each.numbers(score))
            if purpose not in self._tallies:
                counted = self._merging(models, keys, bands, 1)
                self._tallies[purpose] = counted.with_columns(x.scores(counted[score]) for score, x in bands.items())
            return self._tallies[purpose]

    def _merging(
        self, models: Sequence[Model], keys: Sequence[str], bands: Mapping[str, Bands], width: int
    ) -> pl.DataFrame:
        """With neighbouring bands merged, if the tally would otherwise be too large."""
        merged = {score: each.merged(pl.col(f"band:{score}"), width) for score, each in bands.items()}
        try:
            return self._tally(self.frame.lazy().with_columns(**merged), models, keys)
        except EvalError:
            if not bands or BANDS // width < 50:
                raise
            return self._merging(models, keys, bands, 4 * width)

    def _tally(self, rows: pl.LazyFrame, models: Sequence[Model], keys: Sequence[str], **own: Any) -> pl.DataFrame:
        """A batch at a time, since polars' streaming `group_by` holds on to the rows where there are many groups."""
        predictions = [model.decision for model in models if model.predicts]
        scores = [name for model in models for name in model.scores]
        amounts: dict[str, str] = {role: role for role in ("weight", "count") if role in self.task.titles}
        own |= {"prediction": predictions or None, "score": scores or None, "by": list(keys) or None, **amounts}
        again: dict[str, Any] = own | {"count": "count"}
        # Rows that fit in memory leave room for their tally.
        limit, total = MOST_CELLS if self.streamed else self.sample.height, list[pl.DataFrame]()
        for batch in rows.select("label", *predictions, *scores, *keys, *amounts).collect_batches(chunk_size=BATCH):
            parts = pl.concat([*total, tally(batch, limit=max(batch.height, 1), **own)])
            total = [tally(parts, limit=limit, **again)]
        return total[0]


class Streamed(Held):
    """The same for rows beyond memory. Each purpose gets a small tally of its own, with coarsened scores."""

    streamed = True

    def __init__(self, task: Task, rows: pl.LazyFrame) -> None:
        overview = shrink(_counting(task), rows).collect()
        sample = Sample(_counting(task), overview)
        self.given = float(overview["moment:0"].fill_nan(None).sum())
        used = list(sample.task.titles)
        if task.settings.missing == "drop":
            rows = rows.drop_nulls(used).drop_nans([name for name in used if task.dtypes[name].is_float()])
        for name in {"weight", "count"}.intersection(used):
            rows = rows.filter(pl.col(name) != 0)
        self._start(task, sample, rows, many=True)

    def divide(self, name: str) -> None:
        column, dtype = pl.col(name), self.task.dtypes[name]
        if self.frame.lazy().select(column.to_physical().approx_n_unique()).collect().item() > MOST_VALUES:
            if not (dtype.is_numeric() or dtype == pl.Datetime):
                raise EvalError(
                    f"Column {self.task.titles[name]!r} has over {MOST_VALUES:,} distinct values, too many to "
                    "segment rows beyond memory by. Group its values, or leave it out."
                )
            self.derive(name, column.cast(pl.Float64).round_sig_figs(4) if dtype.is_numeric() else column.dt.date())
        task = _counting(self.task, name)
        # Only each value's number of rows matters, so any one of its rows can stand for the others.
        sums = pl.col("rows", "moment:0").sum(), pl.exclude("rows", "moment:0").first()
        batches = self.frame.lazy().select(list(task.titles)).collect_batches(chunk_size=BATCH)
        values = Sample(task, pl.concat(shrink(task, x.lazy()).group_by(name).agg(sums).collect() for x in batches))
        pairs = pl.DataFrame({"value": values.rows[name], "segment": _segment_names(values, name)}).unique("value")
        self.derive(name, column.replace_strict(pairs["value"], pairs["segment"]))

    def of(self, model: Model) -> pl.DataFrame:
        with self._lock:
            if (model.name,) not in self._tallies:
                self._tallies[model.name,] = self._rounding(model, DIGITS)
            return self._tallies[model.name,]

    def _rounding(self, model: Model, digits: int) -> pl.DataFrame:
        """With as many of these digits as leave the tally small."""
        try:
            return self._tally(self.frame.lazy(), [model], (), digits=digits, threshold=self.task.settings.threshold)
        except EvalError:
            if digits == 1 or not model.scores:
                raise
            return self._rounding(model, digits - 1)


def read(task: Task, rows: Frame) -> Held:
    """Read the rows once, unless they prove to be too many."""
    if isinstance(rows, pl.DataFrame):
        return Held(task, rows)
    first = rows.head(MOST_ROWS + 1).collect()
    if first.height <= MOST_ROWS:
        return Held(task, first)
    can_tally = _can_tally(task, first)
    del first
    return Streamed(task, rows) if can_tally else Held(task, rows.collect())


def row_count(rows: pl.DataFrame) -> pl.Expr:
    """How many rows these stand for."""
    return (pl.col("count").sum() if "count" in rows else pl.len()).cast(pl.Int64)


def _can_tally(task: Task, rows: pl.DataFrame) -> bool:
    """A tally keeps each distinct cluster, weight and set of class scores, and so would be as large as the rows."""
    if task.multilabel or "cluster" in task.titles or any(model.classes for model in task.models):
        return False
    return "weight" not in task.titles or rows["weight"].n_unique() <= MOST_WEIGHTS


def _counting(task: Task, *keys: str) -> Task:
    """The task of counting decisions, with no segments but these."""
    titles = {name: title for name, title in task.titles.items() if name in keys or name not in task.segments}
    return replace(task, needs=Needs.DECISIONS, segments=list(keys), titles=titles)


def _segment_names(sample: Sample, name: str) -> pl.Series:
    found = Segments(sample, {name: sample.rows[name]}, LEAST_SEGMENT)
    named = pl.Series(found.names, dtype=pl.String)
    return named.cast(pl.Enum(named.drop_nulls().unique(maintain_order=True))).gather(found.splits[0].codes)
