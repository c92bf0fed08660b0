"""One evaluation, settled once, of which every section asks its questions."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from functools import wraps
from threading import Lock
from typing import Any, TypeVar, cast

import numpy as np
import polars as pl

from polarseval import charts
from polarseval.charts.figure import MAX_SERIES
from polarseval.errors import OPTION, EvalError
from polarseval.inputs.columns import Frame
from polarseval.inputs.costs import Prices
from polarseval.inputs.options import Column, Columns, Settings, unused
from polarseval.inputs.task import Model
from polarseval.metrics.request import default_requests, options_used, request
from polarseval.report.evaluation import Evaluation, reads_decisions, sign
from polarseval.report.evidence import search_alpha
from polarseval.report.questions import Questions
from polarseval.report.rows import centred
from polarseval.report.tables import MOST_ROWS

ONE_SIDED = ("recall", "fnr", "specificity", "fpr", "precision", "npv", "lr_positive", "lr_negative")

C = TypeVar("C", bound=Callable[..., Any])


def once(make: C) -> C:
    """For a function of the context, so that sections on several threads share one result for the same arguments."""

    @wraps(make)
    def shared(context: "ReportContext", *arguments: Any) -> Any:
        key = make, *(each.name if isinstance(each, Model) else each for each in arguments)
        lock, made = context.made.setdefault(key, (Lock(), []))
        with lock:
            if not made:
                made.append(make(context, *arguments))
        return made[0]

    return cast(C, shared)


class ReportContext(Evaluation):
    """Adds which decisions and metrics the report is about, and the results that several sections share."""

    def __init__(
        self, frame: Frame, label: Column, prediction: Columns | None, questions: Questions, settings: Settings
    ) -> None:
        super().__init__(frame, label, prediction, questions, settings)
        self.made: dict[Hashable, tuple[Lock, list[Any]]] = {}
        task, classes = self.task, self.sample.classes
        self._refuse_misfits()
        names: Any = {name: name for name in task.cost_columns}
        self.prices = Prices(task.costs, classes, names).outcomes if self.binary and task.costs is not None else None
        self._decide()
        self.threshold_fault = (
            None if self.tuned else next(filter(None, map(self.sample.threshold_fault, self.models)), None)
        )
        self._choose_metrics()
        used = options_used(task, [*map(request, [*self.metrics, *questions.limited])])
        # The seed deals the rows into the halves on which a threshold or a weak spot is judged.
        deals = ["seed"] * (self.scored or bool(self.crossings))
        replace(settings, ci=self.level).refuse_unused({*used, *deals, "cluster", "costs"})

    def _refuse_misfits(self) -> None:
        if self.settings.costs is not None and self.task.multilabel:
            raise EvalError(
                f"{OPTION:costs} price one decision a row, but these rows have several classes. Leave it out."
            )
        if self.keys["examples"] and self.task.multilabel:
            raise unused("examples", "rows of one class each")
        for option in () if self.binary and self.scored else self.questions.limits:
            raise unused(option, "choosing a threshold, which needs scores for one class against the rest")
        if self.questions.margin is not None and len(self.models) == 1:
            raise unused("margin", "comparing two or more models")

    def _decide(self) -> None:
        """Where the user gave costs or limits but no decisions, each model makes its best ones."""
        model, asked = self.models[0], self.questions
        free = self.scored and not model.predicts and self.settings.threshold is None and not self.one_class
        self.tuned = (
            free and self.binary and not model.classes and (self.settings.costs is not None or bool(asked.limits))
        )
        self.decided_by = "as given" if model.predicts else "highest score"
        if self.tuned:
            # A model with no threshold within the limits flags nobody.
            chosen = self.choices["threshold"].fill_null(np.inf)
            self.task.thresholds |= {x.scores[0]: at for x, at in zip(self.models, chosen, strict=True)}
        elif (
            free
            and model.classes
            and self.settings.costs is not None
            and not any(map(self.sample.probability_fault, self.models))
        ):
            self.decided_by = "least expected cost"
            for model in self.models:
                self.rows.derive(model.decision, self.cheapest_class(model))
                model.predicts = True

    def _choose_metrics(self) -> None:
        """`metric` is the verdict's, `followed` that of segments and time, and `metrics` are the scorecard's."""
        view = self.sample.regrouped(self.sample.groups)
        view.settings = replace(
            self.settings,
            unknown="wrong" if self.unknown else None,
            threshold=0 if self.tuned else self.settings.threshold,
        )
        # Beyond memory, the sample's own task has only the decisions.
        view.task = replace(self.task, settings=view.settings)
        requests, self.left_out = default_requests(view)
        usual, asked = [each.name for each in requests], self.questions
        self.followed = asked.metric or next(
            x for x in ("auc", "auc_macro", "cost", "accuracy", "f1_micro") if x in usual
        )
        self.metric = asked.metric or (self.criterion if self.tuned else "cost" if "cost" in usual else self.followed)
        extra = [name for name in asked.limited if request(name).metric.better and not self.threshold_fault]
        self.metrics = list(dict.fromkeys([self.metric, self.followed, *["cost"] * ("cost" in usual), *usual, *extra]))

    @property
    def criterion(self) -> str:
        """What a recommended threshold is best at."""
        asked = self.questions
        # Without limits, these would be best by flagging all the rows or none.
        usable = bool(asked.limits) or (self.settings.costs is None and asked.metric not in ONE_SIDED)
        if asked.metric is not None and request(asked.metric).fits_a_threshold and usable:
            return asked.metric
        if self.settings.costs is not None:
            return "cost"
        return "youden" if not asked.limits else "precision" if {"recall", "fnr"} & {*asked.limited} else "recall"

    @property
    @once
    def choices(self) -> pl.DataFrame:
        """Each model's recommended threshold."""
        return self.each("best_threshold", criterion=self.criterion, ci=self.level, **self.questions.limits)

    @once
    def held_out(self, guarantee: float | None = None) -> pl.DataFrame:
        """The rows, with each model's decisions at the threshold that the other half of them chose."""
        own: dict[str, Any] = {"criterion": self.criterion, "guarantee": guarantee, **self.questions.limits}
        rows = self.rows_of(*self.models)
        scores = [self.score(model).alias(model.decision) for model in self.models]
        found = self.query(
            "held_out", rows, "label", score=scores, cluster="cluster" if "cluster" in rows else None, **own
        )
        nobody = pl.lit(self.sample.classes.unflagged, self.task.rules.dtype)
        return found.with_columns(pl.col(f"{model.decision}_held_out").fill_null(nobody) for model in self.models)

    def comparison(self, models: Sequence[Model], metric: str) -> pl.DataFrame:
        """The result of `compare`."""
        found = self.ask("compare", *models, metric=metric, ci=self.level)
        coarse = self.rows.beyond_memory and not reads_decisions(metric)
        return centred(found, self.values(metric), self.level) if coarse else found

    def ask_held_out(self, method: str, models: Sequence[Model], **own: Any) -> pl.DataFrame:
        decisions = [self.prediction(model, held_out=True) for model in models]
        return self.query(method, self.held_out(), "label", decisions, score=None, threshold=None, **own)

    def threshold_of(self, model: Model) -> float | None:
        """The threshold that makes a model's decisions, if a single one does."""
        if model.predicts or self.threshold_fault or (model.classes and not self.task.multilabel):
            return None
        return None if isinstance(found := self.task.threshold_of(model), dict) else found

    @property
    @once
    def class_sizes(self) -> pl.DataFrame:
        """`class, count, weight, share` in class order, and the mean of each column of costs."""
        sample = self.sample
        rows, codes = sample.members("label") if self.task.multilabel else (slice(None), sample.label_codes)

        def sums(values: Any) -> Any:
            return np.bincount(codes, None if values is None else values[rows], len(sample.classes.values))

        count, weight, mass = sums(sample.moment(0)), sums(sample.mass), 1 if sample.mass is None else sample.mass
        classes = pl.Series("class", sample.classes.values, self.task.rules.dtype)
        sizes = pl.DataFrame({"class": classes, "count": count.astype(int), "weight": weight * sample.unit})
        costs = {
            name: sums(sample.numbers(name) * mass) / np.where(weight, weight, 1) for name in self.task.cost_columns
        }
        return sizes.with_columns(share=weight / sample.groups.total(sample.mass), **costs)

    @property
    def prevalence(self) -> float:
        """In a binary task, the positive class's share of the weight."""
        return float(self.class_sizes.filter(self.is_positive("class"))["share"].sum())

    @property
    def one_class(self) -> bool:
        """Whether the labels leave nothing to tell apart."""
        present = self.class_sizes.filter(pl.col("count") > 0)["class"].to_list()
        return not self.task.multilabel and (len(present) < 2 or (self.binary and self.positive not in present))

    @property
    @once
    def scorecard(self) -> pl.DataFrame:
        return self.each("metrics", metrics=self.metrics, ci=self.level)

    def result(self, model: Model, metric: str) -> dict[str, Any]:
        return self.scorecard.filter(model=model.name, metric=metric).row(0, named=True)

    @once
    def held_out_results(self, metric: str) -> pl.DataFrame:
        return self.ask_held_out("metrics", self.models, metrics=metric, ci=self.level)

    def is_held_out(self, metric: str) -> bool:
        """Whether a metric depends on thresholds that the report chose, and so is judged on held-out rows."""
        return self.tuned and reads_decisions(metric)

    def values(self, metric: str) -> dict[str, float | None]:
        """Each model's value."""
        found = self.held_out_results(metric) if self.is_held_out(metric) else self.scorecard
        return dict(found.filter(metric=metric).select("model", "value").rows())

    def excludes(self, model: Model, metric: str, value: float) -> bool:
        """Whether a metric differs from a value, at the level that a search among all the models calls for."""
        level = 1 - search_alpha(self.level) / len(self.models)
        lower, upper = self.ask("metrics", model, metrics=metric, ci=level).select("lower", "upper").row(0)
        return lower is not None and not lower <= value <= upper

    @property
    @once
    def per_class(self) -> pl.DataFrame:
        # Where no threshold is known any will do, since only the ranking columns are then read.
        own: dict[str, Any] = {"threshold": 0} if self.threshold_fault else {}
        if self.class_sizes.height <= MOST_ROWS or not self.scored or self.task.multilabel:
            return self.each("per_class", ci=self.level, **own)
        # An interval of each of very many classes' AUC would take long, and few of them are shown.
        rates = (
            self.ask("per_class", x, prediction=[self.prediction(x)], score=None, ci=self.level) for x in self.models
        )
        areas = self.each("per_class").select("model", "class", "auc", "average_precision")
        return pl.concat(rates).join(areas, on=["model", "class"], how="left", maintain_order="left")

    @property
    @once
    def ranked(self) -> list[Model]:
        """The models by the verdict's metric, best first."""
        values, better = self.values(self.metric), sign(self.metric)
        ordered = sorted(self.models, key=lambda x: np.inf if (value := values[x.name]) is None else -better * value)
        return sorted(ordered, key=lambda model: model.name in self.unusable)

    @property
    def unusable(self) -> list[str]:
        """The models that have no threshold within the limits."""
        limited = self.tuned and self.questions.limits
        return self.choices.filter(pl.col("threshold").is_null())["model"].to_list() if limited else []

    @property
    def entrants(self) -> list[Model]:
        """The models that the verdict is about, best first: the usable ones, or else just the first."""
        return [model for model in self.ranked if model.name not in self.unusable] or self.ranked[:1]

    @property
    def best(self) -> Model:
        return self.ranked[0]

    def leaders(self, most: int) -> list[Model]:
        """The best few models, in the order given."""
        return [model for model in self.models if model in self.ranked[:most]]

    def look(self, drawn: Sequence[Model]) -> charts.Look:
        """Keeps each model's colour from chart to chart, while there are colours enough."""
        return {"models": self.names if len(self.models) <= MAX_SERIES else [model.name for model in drawn]}

    def drawn(self, result: pl.DataFrame) -> pl.DataFrame:
        """A result for a chart: a lone model needs no legend."""
        return result if len(self.models) > 1 else result.drop("model")

    @once
    def sweep(self, model: Model) -> pl.DataFrame:
        """The counts at enough of a model's thresholds to draw any curve by."""
        return self.ask("thresholds", model, metrics=(), max_points=charts.MAX_POINTS)

    def of(self, model: Model) -> str:
        """For a title, where there is more than one model that it could be about."""
        return f" of {model.name}" if len(self.models) > 1 else ""
