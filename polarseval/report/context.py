"""One evaluation, settled once, of which every section asks its questions."""

import inspect
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from polarseval import charts
from polarseval.caching import cached_property
from polarseval.charts.figure import MAX_SERIES
from polarseval.errors import OPTION, EvalError
from polarseval.inference.intervals import LEVEL
from polarseval.inference.paired import t_test
from polarseval.inputs.columns import ColumnFinder, Frame, Named, require_distinct
from polarseval.inputs.costs import Prices
from polarseval.inputs.options import Column, Columns, Settings
from polarseval.inputs.task import Model, default_needs, describe
from polarseval.metrics.request import default_requests, options_used, request
from polarseval.queries import SharedQueries
from polarseval.report import words
from polarseval.report.evidence import search_alpha
from polarseval.report.rows import Rows

UNNAMED = "the model"


class ReportContext:
    def __init__(
        self,
        frame: Frame,
        label: Column,
        prediction: Columns | None,
        keys: Mapping[str, Columns | None],
        metric: str | None,
        settings: Settings,
    ) -> None:
        """`keys` are the columns given as `segments`, `time` and `group`."""
        self.settings = settings
        self.level = settings.ci or LEVEL
        found = _key_columns(ColumnFinder(frame), keys)
        needs = default_needs(frame, prediction, self.settings)
        aliased = [column.expr.alias(str(i)) for i, (_, column) in enumerate(found)]
        self.task, rows = describe(frame.lazy(), label, prediction, self.settings, needs, aliased)
        self.keys: dict[str, list[str]] = {role: [] for role in keys}
        for name, (role, column) in zip(self.task.segments, found, strict=True):
            self.keys[role].append(name)
            self.task.titles[name] = column.title
        self.task.share_classes()
        self.rows = Rows(self.task, rows)
        self.sample = self.rows.sample
        self.unknown = sorted(self.sample.classes.unknown) if self.task.rules.unknown_is_wrong else []
        if not self.sample.height:
            raise EvalError("There are no rows to report on. Check the filters, and whether all rows were dropped.")
        self.models = self.task.models
        # A lone model with no column of its own, or with one named after a class, reads better without that name.
        if not self.task.several and self.models[0].name in ("model 1", *map(str, self.sample.classes.values)):
            self.models = [replace(self.models[0], name=UNNAMED)]
        self.scored = bool(self.models[0].scores)
        classes = self.sample.classes
        self.binary = not self.task.multilabel and (
            classes.has_positive or any(model.scores and not model.classes for model in self.models)
        )
        self.positive = classes.positive if self.binary else self.task.rules.positive
        if settings.costs is not None and self.task.multilabel:
            raise EvalError(
                f"{OPTION:costs} price one decision a row, but these rows have several classes. Leave it out."
            )
        self.prices = Prices(settings.costs, classes).outcomes if self.binary and settings.costs is not None else None
        self.threshold_fault = next(filter(None, map(self.sample.threshold_fault, self.models)), None)
        self.metrics, self.left_out = self._metrics(metric)
        self.metric = self.metrics[0]
        # The seed deals the rows into the halves on which a threshold is judged.
        held_out = ["seed"] * (self.scored and self.binary)
        used = options_used(self.task, [*map(request, self.metrics)])
        replace(settings, ci=self.level).refuse_unused({*used, *held_out, "cluster", "costs"})

    def _metrics(self, primary: str | None) -> tuple[list[str], list[str]]:
        """The scorecard's metrics, the primary one first, and why any of the usual ones are left out."""
        view = self.sample.regrouped(self.sample.groups)
        view.task = self.task  # beyond memory, the sample's own task has only the decisions
        if self.unknown:
            view.task = replace(self.task, settings=replace(self.settings, unknown="wrong"))
        requests, left_out = default_requests(view)
        usual = [each.name for each in requests]
        costed = ["cost"] * (self.settings.costs is not None)
        if primary is None:
            primary = next(x for x in ("auc", "auc_macro", *costed, "accuracy", "f1_micro") if x in usual)
        require_ranking(primary)
        return list(dict.fromkeys([primary, *(name for name in costed if name in usual), *usual])), left_out

    @property
    def threshold(self) -> float | None:
        """The threshold that makes the decisions, if one does."""
        model = self.models[0]
        if model.predicts or self.threshold_fault or (model.classes and not self.task.multilabel):
            return None
        return self.task.threshold

    @cached_property
    def class_sizes(self) -> pl.DataFrame:
        """`class, count, weight, share` in class order."""
        sample = self.sample
        rows, codes = sample.members("label") if self.task.multilabel else (slice(None), sample.label_codes)
        count, weight = (
            np.bincount(codes, None if x is None else x[rows], len(sample.classes.values))
            for x in (sample.moment(0), sample.mass)
        )
        classes = pl.Series("class", sample.classes.values, self.task.rules.dtype)
        sizes = pl.DataFrame({"class": classes, "count": count.astype(int), "weight": weight * sample.unit})
        return sizes.with_columns(share=weight / sample.groups.total(sample.mass))

    @cached_property
    def size(self) -> int:
        return int(self.sample.groups.total(self.sample.moment(0))[0])

    @property
    def prevalence(self) -> float:
        """In a binary task, the positive class's share of the weight."""
        return float(self.class_sizes.filter(self.is_positive("class"))["share"].sum())

    @property
    def negative(self) -> Any:
        """In a binary task, the other class. None stands for the rest, where one class is set against several."""
        return next(name for name in self.sample.classes.pair if name != self.positive)

    @cached_property
    def one_class(self) -> bool:
        """Whether the labels leave nothing to tell apart."""
        present = self.class_sizes.filter(pl.col("count") > 0)["class"].to_list()
        return not self.task.multilabel and (len(present) < 2 or (self.binary and self.positive not in present))

    @cached_property
    def scorecard(self) -> pl.DataFrame:
        return self.each("metrics", metrics=self.metrics, ci=self.level)

    def result(self, model: Model, metric: str) -> dict[str, Any]:
        return self.scorecard.filter(model=model.name, metric=metric).row(0, named=True)

    def evidence(self, result: Mapping[str, Any]) -> str:
        """A row of `metrics` in words, as in "AUC 0.812, 95% CI 0.790 to 0.833"."""
        said = f"{words.metric_name(result['metric'])} {words.number(result['value'])}"
        return words.with_interval(said, result, self.level)

    def excludes(self, model: Model, metric: str, value: float) -> bool:
        """Whether a metric differs from a value, at the level that a search among all the models calls for."""
        level = 1 - search_alpha(self.level) / len(self.models)
        lower, upper = self.ask("metrics", model, metrics=metric, ci=level).select("lower", "upper").row(0)
        return lower is not None and not lower <= value <= upper

    @cached_property
    def per_class(self) -> pl.DataFrame:
        # Where no threshold is known any will do, since only the ranking columns are then read.
        return self.each("per_class", ci=self.level, threshold=0 if self.threshold_fault else self.settings.threshold)

    @cached_property
    def span(self) -> tuple[Any, ...]:
        """The first and the last time, if any row has one."""
        times = [self.time(name) for name in self.keys["time"]]
        ends = self.rows.frame.lazy().select(first=times[0].min(), last=times[0].max()).collect() if times else None
        return () if ends is None or ends["first"][0] is None else ends.row(0)

    def time(self, name: str) -> pl.Expr:
        """A time column on its own clock, with null where a number is not finite."""
        column, dtype = pl.col(name), self.task.dtypes[name]
        if dtype.is_numeric():
            return pl.when(column.cast(pl.Float64).is_finite()).then(column.cast(pl.Float64))
        return column.dt.replace_time_zone(None) if dtype == pl.Datetime else column

    @cached_property
    def ranked(self) -> list[Model]:
        """The models by the primary metric, best first."""
        values = self.scorecard.filter(metric=self.metric)["value"] * -sign(self.metric)
        return [self.models[i] for i in np.argsort(values.fill_null(np.inf).to_numpy(), kind="stable")]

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

    def sweep(self, model: Model) -> pl.DataFrame:
        """The counts at enough of a model's thresholds to draw any curve by."""
        return self.ask("thresholds", model, metrics=(), max_points=charts.MAX_POINTS)

    def of(self, model: Model) -> str:
        """For a title, where there is more than one model that it could be about."""
        return f" of {model.name}" if len(self.models) > 1 else ""

    @property
    def names(self) -> list[str]:
        return [model.name for model in self.models]

    def title(self, column: str) -> str:
        return self.task.titles[column]

    def rows_of(self, *models: Model, keys: Sequence[str] = ()) -> pl.DataFrame:
        """Rows or a tally with these models' columns and the `keys`."""
        return self.rows.of(models, keys)

    def query(self, method: str, rows: pl.DataFrame, *columns: Any, **own: Any) -> pl.DataFrame:
        """A method of some rows, with those of the user's options that it takes."""
        given = vars(self.settings) | {"positive": self.positive, "ci": None}
        given |= {role: role if role in rows else None for role in ("weight", "count", "cluster")}
        # Logits were turned into probabilities when the rows were read, so only logits=False is passed on.
        given |= {"logits": self.settings.logits and None, "unknown": "wrong" if self.unknown else None}
        if not own.get("ci"):
            given["cluster"] = None
        query = getattr(SharedQueries(rows), method)
        taken = inspect.signature(query).parameters.keys() & given.keys() - {"bins", "binning"}
        found: pl.DataFrame = query(*columns, **{name: given[name] for name in taken} | own)
        return found

    def ask(
        self, method: str, *models: Model, keys: Sequence[str] = (), where: pl.Expr | None = None, **own: Any
    ) -> pl.DataFrame:
        """A query about one model, or with `compare` two. `keys` are the other columns that it reads."""
        columns: dict[str, Any] = {"score": [self.score(model) for model in models] if self.scored else None}
        if models[0].predicts and "prediction" in inspect.signature(getattr(SharedQueries, method)).parameters:
            columns["prediction"] = [pl.col(model.decision).alias(model.name) for model in models]
        rows = self.rows.of(models, keys, own.get("at", ()))
        found = self.query(method, rows if where is None else rows.filter(where), "label", **columns | own)
        if len(models) > 1 and self.rows.beyond_memory:
            a, b = (self.ask("metrics", x, keys=keys, metrics=own["metric"], by=own.get("by"))["value"] for x in models)
            found = _centred(found, a - b, self.level)
        return found.drop("class") if self.binary and method != "per_class" and "class" in found else found

    def each(self, method: str, models: Sequence[Model] | None = None, **own: Any) -> pl.DataFrame:
        return pl.concat([self.ask(method, model, **own) for model in models or self.models], how="diagonal")

    def score(self, model: Model) -> pl.Expr:
        if model.classes is None:
            return pl.col(model.scores[0]).alias(model.name)
        fields = zip(model.scores, model.classes, strict=True)
        return pl.struct(pl.col(column).alias(str(name)) for column, name in fields).alias(model.name)

    def is_positive(self, column: str) -> pl.Expr:
        dtype = self.task.rules.dtype
        return pl.col(column).cast(dtype) == pl.lit(self.positive, dtype)

    def decision(self, model: Model) -> pl.Expr:
        """The predicted class, or in a binary task whether it is the positive one."""
        if model.predicts:
            if not self.binary:
                return pl.col(model.decision)
            unknown = pl.Series(self.unknown, dtype=self.task.rules.dtype)
            wrong = pl.col(model.decision).cast(unknown.dtype).is_in(unknown.implode()) & ~self.is_positive("label")
            return self.is_positive(model.decision) | wrong
        if model.classes is None:
            return self.task.decision(model)
        if self.binary:
            return self.task.decision(model) == model.classes.index(self.positive)
        return pl.lit(pl.Series(model.classes, dtype=self.task.rules.dtype)).gather(self.task.decision(model))


def _centred(comparison: pl.DataFrame, difference: pl.Series, level: float) -> pl.DataFrame:
    """A comparison from a coarse tally of two models, moved to the difference between their own, finer tallies."""
    shift = difference - comparison["difference"]
    statistic = difference * comparison["statistic"] / comparison["difference"]
    if not shift.abs().gt(1e-12).any():
        return comparison
    p_value = pl.Series(t_test(statistic.to_numpy(), np.ones(1), np.full(1, np.inf), level)[3], nan_to_null=True)
    moved = pl.col("difference", "lower", "upper") + shift
    return comparison.with_columns(moved, statistic=statistic.fill_nan(None), p_value=p_value, p_adjusted=p_value)


def sign(metric: str) -> int:
    """1 if more of the metric is better, else -1."""
    return request(metric).metric.sign


def require_ranking(metric: str) -> None:
    if request(metric).metric.better is None:
        raise EvalError(f"{OPTION:metric=}{metric!r} cannot rank models: it is best at neither end. Choose another.")


def _key_columns(finder: ColumnFinder, keys: Mapping[str, Columns | None]) -> list[tuple[str, Named]]:
    found = []
    for role, given in keys.items():
        if given is not None:
            columns = finder.many(given, role) if role == "segments" else [finder.one(given, role)]
            require_distinct([column.title for column in columns], role)
            found += [(role, column) for column in columns]
    for role, column in found:
        dtype = column.dtype
        if role == "time" and not (dtype.is_numeric() or dtype in (pl.Date, pl.Datetime)):
            raise EvalError(f"The time column {column.title!r} holds {dtype}, not dates or numbers. Parse it as dates.")
        if dtype.is_nested() or dtype == pl.Object:
            raise EvalError(f"Column {column.title!r} in {role} holds {dtype}. Give a column of single values.")
    return found
