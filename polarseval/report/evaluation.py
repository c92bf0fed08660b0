"""Asking queries of a report's rows."""

import inspect
from collections.abc import Iterable, Sequence
from typing import Any

import polars as pl

from polarseval.caching import Memo
from polarseval.decisions.expressions import decide
from polarseval.engine.snapshot import snapshot
from polarseval.errors import EvalError
from polarseval.inference.intervals import LEVEL
from polarseval.inputs.columns import ColumnFinder, Frame
from polarseval.inputs.options import Column, Columns, Settings
from polarseval.inputs.task import Model, Needs, default_needs, describe
from polarseval.metrics.request import request
from polarseval.queries import SharedQueries
from polarseval.report.calendar import Calendar
from polarseval.report.questions import Questions
from polarseval.report.rows import Rows
from polarseval.report.words import UNNAMED


class Evaluation:
    """The rows and the models of a report, and how to put a query to them with the user's options."""

    def __init__(
        self, frame: Frame, label: Column, prediction: Columns | None, questions: Questions, settings: Settings
    ) -> None:
        self.settings, self.questions = settings, questions
        self.level = settings.ci or LEVEL
        self.tuned = False  # whether the report chose the thresholds
        self._read(frame, label, prediction)
        task, classes = self.task, self.sample.classes
        self.unknown = sorted(classes.unknown) if task.rules.unknown_is_wrong else []
        self.models = task.models
        # A lone model with no column of its own, or with one named after a class, reads better without that name.
        if not task.several and self.models[0].name in ("model 1", *map(str, classes.values)):
            self.models[0].name = UNNAMED
        self.scored = bool(self.models[0].scores)
        self.binary = not task.multilabel and (
            classes.has_positive or any(model.scores and not model.classes for model in self.models)
        )
        self.positive = classes.positive if self.binary else task.rules.positive

    def _read(self, frame: Frame, label: Column, prediction: Columns | None) -> None:
        found = self.questions.columns(ColumnFinder(frame))
        columns = {(role, column.title): column for role, each in found for column in each}
        aliased = [column.expr.alias(str(i)) for i, column in enumerate(columns.values())]
        needs = default_needs(frame, prediction, self.settings)
        self.task, plan = describe(frame.lazy(), label, prediction, self.settings, needs, aliased)
        names = dict(zip(columns, self.task.segments, strict=True))
        self.task.titles |= {name: title for (_, title), name in names.items()}
        roles = ("segments", "time", "group", "examples")
        self.keys = {role: [name for (own, _), name in names.items() if own == role] for role in roles}
        self.crossings = [[names[role, x.title] for x in each] for role, each in found if role == "segments"]
        self.task.share_classes()
        rows = snapshot(plan)
        self.calendar = Calendar(self.task, rows, *self.keys["time"]) if self.keys["time"] else None
        self.rows = Rows(self.task, self.calendar.labelled(rows) if self.calendar else rows)
        self.sample = self.rows.sample
        if not self.sample.height:
            raise EvalError("There are no rows to report on. Check the filters, and whether all rows were dropped.")

    def title(self, column: str) -> str:
        return self.task.titles[column]

    @property
    def names(self) -> list[str]:
        return [model.name for model in self.models]

    def rows_of(self, *models: Model, keys: Sequence[str] = ()) -> pl.DataFrame:
        """Rows or a tally with these models' columns and the `keys`."""
        return self.rows.of(models, keys)

    def query(
        self, method: str, rows: pl.DataFrame, /, *columns: Any, kept: Memo | None = None, **own: Any
    ) -> pl.DataFrame:
        """A method of some rows, with those of the user's options that it takes."""
        given = vars(self.settings) | {"positive": self.positive, "ci": None, "costs": self.task.costs}
        given |= {role: role if role in rows else None for role in ("weight", "count", "cluster")}
        # Logits were turned into probabilities when the rows were read, so only logits=False is passed on.
        given |= {"logits": self.settings.logits and None, "unknown": "wrong" if self.unknown else None}
        if not own.get("ci"):
            given["cluster"] = None
        query = getattr(SharedQueries(rows).keeping(kept), method)
        taken = inspect.signature(query).parameters.keys() & given.keys() - {"bins", "binning"}
        found: pl.DataFrame = query(*columns, **{name: given[name] for name in taken} | own)
        return found

    def ask(
        self, method: str, *models: Model, keys: Sequence[str] = (), rows: pl.DataFrame | None = None, **own: Any
    ) -> pl.DataFrame:
        """A query about some models, by default on their `rows_of`. `keys` are the other columns that it reads."""
        takes = inspect.signature(getattr(SharedQueries, method)).parameters
        columns: dict[str, Any] = {"score": [self.score(model) for model in models] if self.scored else None}
        if models[0].predicts and "prediction" in takes:
            columns["prediction"] = [pl.col(model.decision).alias(model.name) for model in models]
        if "threshold" in takes and (self.settings.threshold is not None or self.tuned):
            columns["threshold"] = {model.name: self.task.threshold_of(model) for model in models}
        whole = self.rows.of(models, keys, own.get("at", ())) if rows is None else rows
        found = self.query(
            method, whole, pl.col("label").alias(self.title("label")), kept=self.rows.kept_for(whole), **columns | own
        )
        return found.drop("class") if self.binary and method != "per_class" and "class" in found else found

    def each(self, method: str, models: Sequence[Model] | None = None, **own: Any) -> pl.DataFrame:
        return pl.concat([self.ask(method, model, **own) for model in models or self.models], how="diagonal")

    def of_classes(self, method: str, model: Model, classes: Iterable[Any], **own: Any) -> pl.DataFrame:
        """A query about each of some classes, which reads the scores of no other."""
        scores = {name: model.score_of(name) for name in classes}
        rows = self.rows_of(model)
        dtype = self.task.rules.dtype
        if len(scores) in (0, len(model.scores)) or self.task.multilabel or self.positive is not None:
            found = self.ask(method, model, **own)
            return found.filter(pl.col("class").is_in(pl.Series([*scores], dtype=dtype).implode()))
        own |= {"logits": None, "kept": self.rows.kept_for(rows)}
        parts: list[pl.DataFrame] = []
        for name, column in scores.items():
            found = self.query(method, rows, "label", score=[pl.col(column).alias(model.name)], positive=name, **own)
            parts.append(found.insert_column(1, pl.lit(name, dtype).alias("class")))
        return pl.concat(parts)

    def score(self, model: Model) -> pl.Expr:
        if model.classes is None:
            return pl.col(model.scores[0]).alias(model.name)
        fields = zip(model.scores, model.classes, strict=True)
        return pl.struct(pl.col(column).alias(str(name)) for column, name in fields).alias(model.name)

    def is_positive(self, column: str) -> pl.Expr:
        dtype = self.task.rules.dtype
        return pl.col(column).cast(dtype) == pl.lit(self.positive, dtype)

    @property
    def negative(self) -> Any:
        """In a binary task, the other class. None stands for the rest, where one class is set against several."""
        return next(name for name in self.sample.classes.pair if name != self.positive)

    def prediction(self, model: Model, held_out: bool = False) -> pl.Expr:
        """The predicted class, under the model's name."""
        if held_out or model.predicts:
            return pl.col(model.decision + "_held_out" * held_out).alias(model.name)
        return (self.highest(model) if model.classes else self.answer(self.task.decision(model))).alias(model.name)

    def answer(self, flagged: pl.Expr) -> pl.Expr:
        """In a binary task, the predicted class of a row that is flagged or not."""
        classes = pl.Series([self.sample.classes.unflagged, self.positive], dtype=self.task.rules.dtype)
        return pl.lit(classes).gather(flagged.cast(pl.UInt32))

    def highest(self, model: Model) -> pl.Expr:
        """The class of the highest score."""
        return pl.lit(pl.Series(model.classes, dtype=self.task.rules.dtype)).gather(self.task.decision(model))

    def cheapest_class(self, model: Model) -> pl.Expr:
        scores = dict(zip(model.classes or (), model.scores, strict=True))
        return decide(scores, costs=self.task.costs, positive=self.task.rules.positive).cast(self.task.rules.dtype)

    def has_probabilities(self, model: Model) -> bool:
        return self.scored and not self.sample.probability_fault(model)

    @property
    def size(self) -> int:
        return int(self.rows.size)


def sign(metric: str) -> int:
    """1 if more of the metric is better, else -1."""
    return request(metric).metric.sign


def reads_decisions(metric: str) -> bool:
    return request(metric).metric.reads.needs == Needs.DECISIONS
