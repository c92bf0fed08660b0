"""The counts of a task as native polars aggregations, which stream, and slide over rolling windows.

There is a sum for each kind of row: each cell of the confusion matrix, or each class. Read back, the sums are a tally
like those of `shrink`. The row most likely to be refused joins it, so the checks need no native twin.
"""

from collections.abc import Callable, Mapping
from functools import cached_property, reduce
from itertools import product
from math import prod
from operator import add, and_, mul, or_
from typing import Any, cast

import numpy as np
import polars as pl

from polarseval.counts.losses import BinaryForecast, Forecast, SplitForecast
from polarseval.inputs.task import Task
from polarseval.numeric.symbolic import Symbolic
from polarseval.numeric.traced import Array

# Past this, a sum for each kind of row takes longer than gathering the rows.
MOST_KINDS = 16
AMOUNTS = ("count", "weight")


def kinds_of(task: Task, needs_positive: bool) -> dict[str, pl.Series] | None:
    """The values that the label and the decision can take, if the dtypes and arguments limit them to a few."""
    model = task.models[0]
    if task.multilabel or (task.decided and model.classes):
        return None
    classes = pl.Series(
        model.classes or task.rules.possible(needs_positive or not model.predicts), dtype=task.rules.dtype
    )
    kinds = {}
    for name in ["label"] + [model.decision] * model.predicts:
        held = classes.cast(task.dtypes[name], strict=False)
        kinds[name] = held.filter(held.cast(classes.dtype, strict=False) == classes)
    if task.decided:
        kinds[model.decision] = pl.Series([False, True])
    return kinds if 0 < prod(map(len, kinds.values())) <= MOST_KINDS else None


class NativeTally:
    """`columns` are the task's, by internal name. `loss` is a formula to average over the rows."""

    def __init__(
        self,
        task: Task,
        columns: Mapping[str, pl.Expr],
        kinds: Mapping[str, pl.Series],
        loss: Callable[[Forecast], Array] | None,
    ) -> None:
        self.task, self.model = task, task.models[0]
        self.columns = columns
        self.numbers = {name: column.cast(pl.Float64) for name, column in columns.items()}
        self.amounts = [role for role in AMOUNTS if role in columns]
        self.kinds = kinds
        self.loss = loss

    @cached_property
    def aggregates(self) -> dict[str, pl.Expr]:
        gaps = {name: self._is_missing(name) for name in self.columns}
        present = [(self.numbers[role] != 0).fill_null(True) for role in self.amounts]
        complete = [~gap for gap in gaps.values()]
        dropping = self.task.settings.missing == "drop"
        # A row that is refused may spoil any sum but those of the amounts, which are checked too.
        counted = [*map(self._is_sound, self.amounts), *complete * dropping]
        found = {}
        flags = [[self._is(name, value) for value in values] for name, values in self.kinds.items()]
        for i, kind in enumerate(product(*flags)):
            found[f"moment:0:{i}"] = self._sum([*kind, *counted], ["count"])
            if "weight" in self.amounts:
                found[f"moment:1:{i}"] = self._sum([*kind, *counted], self.amounts)
        if self.loss:
            found["loss"] = self._sum(counted, self.amounts, self._losses(self.loss))
        for name, gap in () if dropping else gaps.items():
            found[f"missing:{name}"] = self._sum([gap, *present], [] if name == "count" else ["count"])
        rows = pl.struct(column.alias(name) for name, column in self.columns.items())
        # Amounts and lengths are checked even in a row that is dropped for a gap elsewhere.
        early = [~self._is_sound(name) & ~gaps[name] for name in (*self.amounts, self.model.length) if name]
        late = reduce(and_, complete, ~reduce(and_, map(self._is_sound, self.columns)))
        found["suspect"] = rows.filter(reduce(or_, early, late), *present).first()
        if self.model.classes:
            error = (reduce(add, (self.numbers[name] for name in self.model.scores)) - 1).abs()
            found["least summing"] = rows.max_by(pl.when(*present, *complete).then(error))
        return found

    def read(self, found: pl.DataFrame) -> pl.DataFrame:
        """The tally of groups whose `aggregates` these are. `group` is the position of each."""
        shape = [len(values) for values in self.kinds.values()]
        count, mass = (
            np.stack([found[f"moment:{power}:{i}"].to_numpy() for i in range(prod(shape))])
            for power in (0, int("weight" in self.amounts))
        )
        kind, group = count.nonzero()
        places = zip(self.kinds.items(), np.unravel_index(kind, shape), strict=True)
        rows: dict[str, Any] = {name: values.gather(at) for (name, values), at in places}
        rows |= {"group": group, "moment:0": count[kind, group] * 1.0, "moment:1": mass[kind, group] * 1.0}
        tally = pl.DataFrame(rows).with_columns(**self._harmless)
        if "weight" in self.amounts:
            tally = tally.with_columns(weight=pl.col("moment:1") / pl.col("moment:0"))
        if witnesses := self._witnesses(found):
            tally = pl.concat([tally, *witnesses], how="diagonal_relaxed")
        if self.loss:
            # Every row has its group's mean, so that a witness that passes the checks changes nothing.
            tally = tally.with_columns(
                loss=pl.Series(found["loss"].to_numpy() / mass.sum(axis=0)).gather(tally["group"])
            )
        return tally

    @cached_property
    def _harmless(self) -> dict[str, pl.Expr]:
        """Numbers that pass every check."""
        numbers = {name: int(i == 0) for i, name in enumerate(self.model.scores)} | dict.fromkeys(self.amounts, 1)
        numbers |= {self.model.length: len(self.model.scores)} if self.model.length else {}
        return {name: pl.lit(value, pl.Int64) for name, value in numbers.items()}

    def _witnesses(self, found: pl.DataFrame) -> list[pl.DataFrame]:
        """Rows for the checks to refuse: one for all the gaps in a column, and the suspects."""
        ones = {"moment:0": pl.lit(1.0), "moment:1": pl.lit(1.0)}
        plain = self._harmless | {name: pl.lit(values.head(1)) for name, values in self.kinds.items()} | ones
        witnesses = []
        for name in self.columns:
            if f"missing:{name}" in found.columns and (number := found[f"missing:{name}"].cast(pl.Float64).sum()):
                gap = {name: pl.lit(None), "moment:0": pl.lit(float(number)), "group": pl.lit(0)}
                witnesses.append(pl.select(value.alias(key) for key, value in (plain | gap).items()))
        for name in found.schema.keys() & {"suspect", "least summing"}:
            if found[name].count():
                rows = found[name].struct.unnest().with_row_index("group").filter(found[name].is_not_null())
                witnesses.append(rows.with_columns(**{m.decision: False for m in self.task.decided}, **ones))
        return witnesses

    def _is(self, name: str, value: Any) -> pl.Expr:
        if name not in self.columns:
            flagged = self.task.reaches(self.model.scores[0], self.columns.__getitem__)
            return flagged if value else ~flagged
        return self.columns[name] == pl.lit(value, self.task.dtypes[name])

    def _is_missing(self, name: str) -> pl.Expr:
        column = self.columns[name]
        return column.is_nan().fill_null(True) if self.task.dtypes[name].is_float() else column.is_null()

    def _is_sound(self, name: str) -> pl.Expr:
        """False where a value is sure to be refused, or is an amount of 0."""
        number = self.numbers[name]
        if name in self.kinds:
            return pl.any_horizontal(self._is(name, value) for value in self.kinds[name])
        if name in self.amounts:
            within = number.is_between(0, np.inf, "none")
            return within if name == "weight" else within & (number == number.floor())
        if name == self.model.length:
            return number == len(self.model.scores)
        return number.is_between(0, 1) if self.loss or self.task.settings.threshold is None else pl.lit(True)

    def _sum(self, conditions: list[pl.Expr], roles: list[str], *factors: pl.Expr) -> pl.Expr:
        terms = [*factors, *(self.numbers[role] for role in roles if role in self.amounts)]
        if not terms:
            return reduce(and_, conditions).sum()
        term = reduce(mul, terms)
        return (pl.when(conditions).then(term) if conditions else term).sum()

    def _losses(self, loss: Callable[[Forecast], Array]) -> pl.Expr:
        model, positive = self.model, self.task.rules.positive

        def of(value: Any, score: str) -> BinaryForecast:
            hits = self._is("label", value) if value in self.kinds["label"].to_list() else pl.lit(False)
            return BinaryForecast(Symbolic(hits), Symbolic(self.numbers[score]))

        if model.classes and positive is None:
            forecast: Forecast = SplitForecast(list(map(of, model.classes, model.scores)))
        else:
            forecast = of(1 if positive is None else positive, model.score_of(positive))
        return cast(Symbolic, loss(forecast)).expr
