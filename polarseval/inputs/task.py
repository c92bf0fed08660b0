"""One description of what a call evaluates, settled from its arguments and the schema alone."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Flag, auto
from typing import Any, cast

import polars as pl

from polarseval.errors import OPTION, EvalError, listing
from polarseval.inputs.classes import ClassRules
from polarseval.inputs.columns import (
    ColumnFinder,
    Frame,
    FrameT,
    Named,
    is_several,
    refuse_objects,
    require_distinct,
    select,
)
from polarseval.inputs.costs import split_costs
from polarseval.inputs.multilabel import class_dtypes
from polarseval.inputs.options import Column, Columns, Costs, Settings, unused
from polarseval.inputs.threshold import DEFAULT, every_threshold, one_each, reaches


class Needs(Flag):
    """What a call reads of each model."""

    DECISIONS = auto()  # predicted classes, given or taken from scores
    ORDER = auto()  # scores, to sort by
    VALUES = auto()  # scores, to do arithmetic on
    SCORES = ORDER | VALUES


@dataclass
class Model:
    """One model's columns, by their internal names."""

    name: str
    decision: str  # the column of predictions, which is derived unless `predicts`
    predicts: bool = False
    scores: list[str] = field(default_factory=list)
    classes: list[Any] | None = None  # of class scores, one for each column, in class order
    length: str | None = None  # of List scores, to check against the classes

    def score_of(self, name: Any) -> str:
        """The column of a class's scores."""
        return self.scores[self.classes.index(name) if self.classes and name is not None else 0]


@dataclass
class Task:
    settings: Settings
    needs: Needs
    rules: ClassRules
    models: list[Model]
    several: bool
    multilabel: bool
    by: list[str]
    segments: list[str]
    titles: dict[str, str]  # the user's name for each internal column
    dtypes: dict[str, pl.DataType]
    nullable: list[str]  # columns in which null is a value like any other
    thresholds: dict[str, float] = field(default_factory=dict)  # by score column
    costs: Costs | None = None  # with internal names for their columns, so that a query of the task's rows takes them
    mean_costs: bool = False  # whether rows that differ in cost may be merged into one with their mean

    @property
    def decided(self) -> list[Model]:
        """The models whose predictions are taken from their scores."""
        return [model for model in self.models if not model.predicts] if Needs.DECISIONS in self.needs else []

    @property
    def cost_columns(self) -> list[str]:
        return [*dict.fromkeys(cost for cost in (self.costs or {}).values() if isinstance(cost, str))]

    @property
    def count_dtype(self) -> pl.DataType:
        return pl.Float64() if "weight" in self.titles else pl.Int64()

    def threshold_of(self, model: Model) -> float | dict[Any, float]:
        """A model's threshold, or its threshold for each class if those differ."""
        found = [self.thresholds[name] for name in model.scores] or [DEFAULT]
        return found[0] if len(set(found)) == 1 else dict(zip(model.classes or (), found, strict=True))

    def decision(self, model: Model) -> pl.Expr:
        """Whether the score reaches the threshold, or for class scores the position of the highest."""
        if model.classes is None:
            return self.reaches(model.scores[0])
        scores = pl.col(model.scores)
        alike = len({self.dtypes[name] for name in model.scores}) == 1
        return pl.concat_arr(scores if alike else scores.cast(pl.Float64)).arr.arg_max()

    def reaches(self, name: str, column: pl.Expr | None = None) -> pl.Expr:
        return reaches(pl.col(name) if column is None else column, self.dtypes[name], self.thresholds[name])

    def share_classes(self) -> None:
        """Count unknown answers as wrong, so that no model's strays are classes in its own means alone.

        With `weighting`, numbers are grades on a scale, and one that the label lacks still has its place there.
        """
        self.rules.unknown_is_wrong |= not (self.settings.weighting and self.rules.dtype.is_numeric())

    def only(self, models: Sequence[Model], segments: Sequence[str] = ()) -> "Task":
        """The same task for some of its models and segments."""
        others = (model for model in self.models if model not in models)
        unread = {name for model in others for name in (model.decision, model.length, *model.scores)}
        titles = {name: title for name, title in self.titles.items() if name not in {*unread, *self.segments}}
        titles |= {name: self.titles.get(name, name) for name in segments}
        return replace(self, models=[*models], segments=[*segments], titles=titles, nullable=[*self.by, *segments])

    def from_logits(self, rows: FrameT) -> FrameT:
        """With `logits=True`, the rows with probabilities in place of their scores."""
        for model in self.models if self.settings.logits else ():
            scores = pl.col(model.scores).cast(pl.Float64)
            if model.classes is None or self.multilabel:
                rows = rows.with_columns(((-scores).exp() + 1) ** -1)
                continue
            # Less the highest, so that nothing overflows. An infinite highest logit takes all the probability.
            top, total = pl.col("top"), pl.col("total")
            rows = rows.with_columns(top=pl.max_horizontal(scores))
            rows = rows.with_columns(
                pl.when(scores.ne_missing(top) | top.is_nan().fill_null(True)).then((scores - top).exp()).otherwise(1.0)
            )
            rows = rows.with_columns(total=pl.sum_horizontal(scores)).with_columns(scores / total).drop("top", "total")
        return rows


def describe(
    frame: FrameT, label: Column, prediction: Columns | None, settings: Settings, needs: Needs, segments: Any = ()
) -> tuple[Task, FrameT]:
    """The task, and the frame of just its columns under internal names."""
    task, columns = settle(ColumnFinder(frame), label, prediction, settings, needs, segments)
    return task, task.from_logits(select(frame, columns))


def settle(
    finder: ColumnFinder, label: Any, prediction: Any, settings: Settings, needs: Needs, segments: Any = ()
) -> tuple[Task, dict[str, Named]]:
    """The task, and its columns by internal name."""
    prediction, score = _sources(finder, prediction, settings, needs)
    columns = {"label": finder.one(label, "label")}
    predictions = [] if prediction is None else finder.many(prediction, "prediction")
    scores = [] if score is None else _score_arguments(finder, score)
    if (predictions and scores and len(predictions) != len(scores)) or not (predictions or scores):
        raise EvalError(
            f"There are {len(predictions)} prediction and {len(scores)} score columns. "
            "Give one or more of either, or both in lists of equal length: one pair a model."
        )
    columns |= {f"decision:{i}": column for i, column in enumerate(predictions)}
    dtypes = {name: column.dtype for name, column in columns.items()}
    titles = {name: column.title for name, column in columns.items()}
    multilabel = dtypes["label"].is_nested()
    rules = ClassRules.of(class_dtypes(dtypes, titles, settings.classes), settings.classes, settings.positive)
    rules.unknown_is_wrong = settings.unknown == "wrong"

    models = []
    for i in range(len(scores or predictions)):
        source = (scores or predictions)[i]
        model = Model(
            source.title if isinstance(source, Named) else f"model {i + 1}", f"decision:{i}", bool(predictions)
        )
        if scores:
            columns |= score_columns(scores[i], model, rules, f"score:{i}")
        if multilabel and scores and model.classes is None:
            raise EvalError(f"{titles['label']!r} holds several classes a row, so it {needs_class_scores()}.")
        models.append(model)
    require_distinct([model.name for model in models], "the models")

    keys: dict[str, dict[str, Named]] = {}
    for role, given in (("by", settings.by), ("segments", segments)):
        found = [] if given is None else finder.many(given, role)
        require_distinct([column.title for column in found], role)
        keys[role] = {f"{role}:{i}": column for i, column in enumerate(found)}
        columns |= keys[role]
    for role in ("weight", "count", "cluster"):
        if (given := getattr(settings, role)) is not None:
            found_one = finder.one(given, role)
            columns[role] = found_one if role == "cluster" else numeric(found_one, role)
    costs, amounts = split_costs(settings.costs)
    columns |= {name: numeric(finder.one(each, "costs"), "cost").cast(pl.Float64()) for name, each in amounts.items()}

    refuse_objects(columns.values())
    titles = {name: column.title for name, column in columns.items()}
    dtypes = {name: column.dtype for name, column in columns.items()}
    if settings.logits:
        if not all(0 <= each <= 1 or each == math.inf for each in every_threshold(settings.threshold or 0)):
            raise EvalError(f"With {OPTION:logits=True}, {OPTION:threshold} is a probability. Give one within [0, 1].")
        dtypes |= {name: pl.Float64() for model in models for name in model.scores}
    several, by, parts = is_several(prediction) or is_several(score), [*keys["by"]], [*keys["segments"]]
    task = Task(settings, needs, rules, models, several, multilabel, by, parts, titles, dtypes, by + parts)
    task.thresholds, task.costs = _thresholds(task), costs
    return task, columns


def _thresholds(task: Task) -> dict[str, float]:
    """The threshold of each score column."""
    given, scores = task.settings.threshold, [name for model in task.models for name in model.scores]
    if not isinstance(given, Mapping):
        return dict.fromkeys(scores, DEFAULT if given is None else given)
    if not task.decided or (not task.multilabel and any(model.classes for model in task.models)):
        # No threshold decides anything here, so the call will refuse the option.
        return dict.fromkeys(scores, DEFAULT)
    return {model.score_of(name): value for model, name, value in each_threshold(task, given)}


def each_threshold(task: Task, given: Mapping[Any, Any], only: Any = None) -> Iterator[tuple[Model, Any, float]]:
    """Each model, class and threshold. The class is None for a single score. `only` is the one class that needs one."""
    names = [model.name for model in task.models]
    classes = {name for model in task.models for name in model.classes or ()}
    if classes and not any(isinstance(each, Mapping) for each in given.values()):
        if given.keys() == classes == set(names):
            raise EvalError(f"{listing(names)} in {OPTION:threshold} names both models and classes. Rename the models.")
        if given.keys() == classes or given.keys().isdisjoint(names):
            given = dict.fromkeys(names, given)
    for model, own in zip(task.models, one_each(given, names, "model", task.settings.shared), strict=True):
        if isinstance(own, Mapping):
            if not model.classes:
                raise EvalError(f"{model.name!r} is a single score, so {OPTION:threshold} takes one number for it.")
            own = dict(zip(task.rules.convert_all(own, f"{OPTION:threshold}"), own.values(), strict=True))
        wanted = [None] if not model.classes else model.classes if only is None else [only]
        for name, value in zip(wanted, one_each(own, wanted, "class", spare=only is not None), strict=True):
            yield model, name, value


def default_needs(frame: Frame, prediction: Columns | None, settings: Settings) -> Needs:
    """All that the arguments supply. With no predictions or scores named, a column `score` counts."""
    scored = settings.score is not None or (prediction is None and "score" in ColumnFinder(frame).names)
    return Needs.DECISIONS | Needs.SCORES if scored else Needs.DECISIONS


def _sources(finder: ColumnFinder, prediction: Any, settings: Settings, needs: Needs) -> tuple[Any, Any]:
    """The prediction and score arguments with defaults filled in, and None for one that is not needed."""
    score, wants_scores = settings.score, bool(needs & Needs.SCORES)
    if Needs.DECISIONS not in needs:
        if prediction is not None and score is None:
            given = listing(column.title for column in finder.many(prediction, "prediction"))
            raise EvalError(
                f"The metric needs scores, but {given} came as the prediction. Pass scores as {OPTION:score}."
            )
        if prediction is not None and not settings.shared:
            raise unused("prediction")
        prediction = None
    elif prediction is None and score is None and settings.threshold is None:
        prediction = "prediction" if "prediction" in finder.names or "score" not in finder.names else None
    if prediction is not None and not wants_scores:
        return prediction, None
    return prediction, "score" if score is None else score


def _score_arguments(finder: ColumnFinder, score: Any) -> list[Named | dict[Any, Named]]:
    if isinstance(score, Mapping):
        return [{name: finder.one(column, "score") for name, column in score.items()}]
    if isinstance(score, list | tuple):
        return [found for each in score for found in _score_arguments(finder, each)]
    return [*finder.many(score, "score")]


def score_columns(source: Named | dict[Any, Named], model: Model, rules: ClassRules, prefix: str) -> dict[str, Named]:
    """Fill in the model's scores, and give their columns: one, or one for each class."""
    extra = {}
    if isinstance(source, Named):
        dtype, title = source.dtype, source.title
        if isinstance(dtype, pl.Struct):
            source = source.fields()
        elif isinstance(dtype, pl.Array | pl.List):
            if not rules.closed or (isinstance(dtype, pl.Array) and dtype.size != len(rules.declared)):
                raise EvalError(
                    f"Column {title!r} holds {dtype}. Name the class of each of its positions in {OPTION:classes}."
                )
            items = source.expr.arr if isinstance(dtype, pl.Array) else source.expr.list
            if isinstance(dtype, pl.List):
                model.length = f"{prefix}:length"
                extra[model.length] = Named(title, items.len().cast(pl.Int64), pl.Int64())
            inner, places = cast(pl.DataType, dtype.inner), enumerate(rules.declared)
            source = {name: Named(f"{title}[{i}]", items.get(i, null_on_oob=True), inner) for i, name in places}
        else:
            model.scores = [prefix]
            return {prefix: numeric(source, "score")}
    named = dict(zip(rules.convert_all(source, "the class scores"), source.values(), strict=True))
    if rules.closed and (outside := [name for name in named if name not in rules.declared]):
        raise EvalError(f"There are scores for {listing(outside)}, which {OPTION:classes} lacks. Add them to it.")
    if rules.positive is not None and rules.positive not in named:
        raise EvalError(f"{OPTION:positive=}{rules.positive!r} is none of the scored classes {listing(named)}.")
    model.classes = [name for name in rules.arrange(set(named)) if name in named]
    model.scores = [f"{prefix}:{i}" for i in range(len(named))]
    pairs = zip(model.scores, model.classes, strict=True)
    return {column: numeric(named[name], "score") for column, name in pairs} | extra


def needs_class_scores() -> str:
    remedy = OPTION.either("score= as a {class: column} dict", "--class-score CLASS=COLUMN for each")
    return f"needs a score for each class: pass {remedy}"


def numeric(column: Named, role: str) -> Named:
    dtype = column.dtype
    if dtype in (pl.Boolean, pl.Null):
        return column.cast(pl.UInt8())
    if dtype == pl.Unknown:  # polars 2.0 leaves the dtype of some arithmetic on literals open
        return column.cast(pl.Float64())
    if not dtype.is_numeric():
        remedy = f", or pass it as {OPTION:prediction} if it holds classes" if role == "score" else ""
        raise EvalError(f"The {role} column {column.title!r} holds {dtype}, not numbers. Make it numeric{remedy}.")
    return column
