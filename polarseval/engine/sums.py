"""The counts of an expression as native polars sums, which stream, and slide over rolling windows.

This works where the rows can only be of a few kinds: the cells of a small confusion matrix, or for a loss the classes.
polars counts each kind in each group. It also keeps a group's first odd row, so that the usual checks can refuse it.
"""

from collections.abc import Mapping
from functools import reduce
from itertools import product
from math import prod
from operator import add, and_, or_
from typing import Any, cast

import numpy as np
import polars as pl

from polarseval.caching import cached_property
from polarseval.counts.losses import BinaryForecast, Forecast, SplitForecast
from polarseval.inputs.tally import Tally
from polarseval.inputs.task import Needs, Task
from polarseval.metrics.declare import Reads
from polarseval.metrics.request import Request
from polarseval.numeric.symbolic import Symbolic
from polarseval.numeric.traced import Array

# Past this, a sum for each kind of row takes longer than gathering the rows.
MOST_KINDS = 16


def kinds_of(task: Task, asked: Request) -> dict[str, pl.Series]:
    """The values that the label and the decision can take, if the dtypes and arguments limit them to a few."""
    model, reads, settings = task.models[0], asked.metric.reads, task.settings
    if reads is not Reads.FORECAST and reads.needs != Needs.DECISIONS:
        return {}
    # polars' sliding sums keep a residue of the weights that have left the window, which can swamp light rows.
    weighted = {"weight", "count"} & task.titles.keys()
    if weighted or task.cost_columns or task.multilabel:
        return {}
    if (task.decided and model.classes) or settings.logits or settings.unknown:
        return {}
    possible = model.classes or task.rules.possible(
        (reads is Reads.ONE_CLASS and not asked.average) or not model.predicts
    )
    classes = pl.Series(possible, dtype=task.rules.dtype)
    kinds = {}
    for name in ("label", model.decision) if model.predicts else ("label",):
        held = classes.cast(task.dtypes[name], strict=False)
        kinds[name] = held.filter(held.cast(classes.dtype, strict=False) == classes)
    if task.decided:
        kinds[model.decision] = pl.Series([False, True])
    return kinds if 0 < prod(map(len, kinds.values())) <= MOST_KINDS else {}


class NativeSums:
    """`columns` are the task's, by internal name."""

    def __init__(self, task: Task, columns: Mapping[str, pl.Expr], asked: Request) -> None:
        self.task, self.model = task, task.models[0]
        self.columns = columns
        self.scores = {name: columns[name].cast(pl.Float64) for name in self.model.scores}
        self.kinds = kinds_of(task, asked)
        self.loss = asked.metric.bound(task.settings) if asked.metric.reads is Reads.FORECAST else None

    @cached_property
    def aggregates(self) -> dict[str, pl.Expr]:
        gaps = {name: self._is_missing(name) for name in self.columns}
        complete = ~reduce(or_, gaps.values())
        dropping = self.task.settings.missing == "drop"
        # A row that will be refused may spoil the sums, so only dropped rows are kept out of them.
        kept = [complete] if dropping else []
        flags = [[self._is(name, value) for value in values] for name, values in self.kinds.items()]
        found = {f"kind:{i}": reduce(and_, [*kind, *kept]).sum() for i, kind in enumerate(product(*flags))}
        if self.loss:
            loss = self.loss(self._forecast()).expr
            found["loss"] = (pl.when(complete).then(loss) if dropping else loss).sum()
        if not dropping:
            found |= {f"missing:{name}": gap.sum() for name, gap in gaps.items()}
        rows = pl.struct(column.alias(name) for name, column in self.columns.items())
        found["suspect"] = rows.filter(self._is_refused(complete)).first()
        if self.model.classes:
            found["furthest from 1"] = rows.max_by(
                pl.when(complete).then((reduce(add, self.scores.values()) - 1).abs())
            )
        return found

    def read(self, found: pl.DataFrame) -> tuple[Tally, Array | None]:
        """From each group's `aggregates`: their tally, with the position of each as `group`, and their mean losses."""
        shape = [len(values) for values in self.kinds.values()]
        counts = np.stack([found[f"kind:{i}"].to_numpy() for i in range(prod(shape))]).astype(float)
        kind, group = counts.nonzero()
        places = zip(self.kinds.items(), np.unravel_index(kind, shape), strict=True)
        columns: dict[str, Any] = {name: values.gather(at) for (name, values), at in places}
        rows = pl.DataFrame(columns | {"group": group, "times": counts[kind, group]}).with_columns(**self._harmless)
        if odd := self._odd_rows(found):
            rows = pl.concat([rows, *odd], how="diagonal_relaxed")
        losses = found["loss"].to_numpy() / counts.sum(axis=0) if self.loss else None
        return Tally(rows, {0: rows["times"].to_numpy()}), losses

    @cached_property
    def _harmless(self) -> dict[str, pl.Expr]:
        """Scores that pass every check."""
        numbers = {name: int(i == 0) for i, name in enumerate(self.scores)}
        numbers |= {self.model.length: len(self.scores)} if self.model.length else {}
        return {name: pl.lit(value, pl.Int64) for name, value in numbers.items()}

    def _odd_rows(self, found: pl.DataFrame) -> list[pl.DataFrame]:
        """Rows for the checks to judge: one that stands for all the gaps in a column, and those that were kept."""
        odd = []
        for name in self.columns:
            if f"missing:{name}" in found.columns and (number := found[f"missing:{name}"].cast(pl.Float64).sum()):
                row = self._harmless | {key: pl.lit(values.head(1)) for key, values in self.kinds.items()}
                row |= {name: pl.lit(None), "times": pl.lit(float(number)), "group": pl.lit(0)}
                odd.append(pl.select(value.alias(key) for key, value in row.items()))
        for name in ("suspect", "furthest from 1"):
            if name in found.columns and found[name].count():
                rows = found[name].struct.unnest().with_row_index("group").filter(found[name].is_not_null())
                more: dict[str, Any] = {model.decision: False for model in self.task.decided}
                odd.append(rows.with_columns(**more, times=1.0))
        return odd

    def _is(self, name: str, value: Any) -> pl.Expr:
        if name not in self.columns:
            flagged = self.task.reaches(self.model.scores[0], self.columns[self.model.scores[0]])
            return flagged if value else ~flagged
        return self.columns[name] == pl.lit(value, self.task.dtypes[name])

    def _is_missing(self, name: str) -> pl.Expr:
        column = self.columns[name]
        return column.is_nan().fill_null(True) if self.task.dtypes[name].is_float() else column.is_null()

    def _is_refused(self, complete: pl.Expr) -> pl.Expr:
        """Whether a row has an impossible class, an impossible probability or the wrong number of scores."""
        named = (name for name in self.kinds if name in self.columns)
        sound = [pl.any_horizontal(self._is(name, value) for value in self.kinds[name]) for name in named]
        if self.loss or self.task.settings.threshold is None:
            sound += [score.is_between(0, 1) for score in self.scores.values()]
        refused = complete & ~reduce(and_, sound)
        # A short list has gaps too, but is not to be dropped for them.
        return refused | (self.columns[self.model.length] != len(self.scores)) if self.model.length else refused

    def _forecast(self) -> Forecast:
        model, positive = self.model, self.task.rules.positive

        def of(value: Any, score: str) -> BinaryForecast:
            hits = self._is("label", value) if value in self.kinds["label"].to_list() else pl.lit(False)
            return BinaryForecast(cast(Array, Symbolic(hits)), cast(Array, Symbolic(self.scores[score])))

        if model.classes and positive is None:
            return SplitForecast(list(map(of, model.classes, model.scores)))
        return of(1 if positive is None else positive, model.score_of(positive))
