"""`metrics`, and the methods for one metric."""

from collections.abc import Iterable, Sequence
from typing import Any, Unpack

import polars as pl

from polarseval.counts.model import ModelCounts
from polarseval.engine.pipeline import run
from polarseval.engine.query import Query
from polarseval.engine.result import ResultRows, each_group
from polarseval.errors import EvalError
from polarseval.inference.intervals import Estimate, suits
from polarseval.inputs.columns import FrameT
from polarseval.inputs.long import LongMetricOptions, is_long
from polarseval.inputs.options import (
    Average,
    Column,
    Columns,
    LabelOptions,
    ScoreOptions,
    Scores,
    Settings,
    Weighting,
)
from polarseval.inputs.task import default_needs, describe
from polarseval.metrics.request import default_requests, needs_of, request, requests, usual_requests, warn_of
from polarseval.metrics.statistic import Measure
from polarseval.queries.base import Base, long_format
from polarseval.queries.keywords import public
from polarseval.queries.wide import by_model, shortened

INTERVAL = {"lower": pl.Float64(), "upper": pl.Float64(), "method": pl.String()}


def measured(measure: Measure, name: str, chosen: bool = True) -> dict[str, Any]:
    """A metric under this name, with its interval if one is asked for.

    A metric that the user has not `chosen` gets the default interval where the method asked for does not suit it.
    """
    settings = measure.counts.sample.settings
    if settings.ci is None:
        return {name: measure.value()}
    estimate = Estimate(measure)
    method = settings.ci_method if chosen or suits(settings.ci_method, measure.request) else "auto"
    return {name: estimate.value, **estimate.interval(settings.ci, method)._asdict()}


@public
class MetricQueries(Base[FrameT]):
    def metrics(
        self,
        label: Column = "label",
        prediction: Columns | None = None,
        *,
        metrics: str | Sequence[str] | None = None,
        wide: bool = False,
        **options: Unpack[LongMetricOptions],
    ) -> FrameT:
        """Several metrics from one pass over the rows.

        Parameters
        ----------
        metrics
            Names from `polarseval.catalog()`, with any average as a suffix: "f1_macro", "auc_ovo". The default is a
            short list. An `EvalWarning` says if the inputs cannot support some of it.
        wide
            Put the models side by side, in a column each. `ci` then adds `<model>_lower, <model>_upper`. The
            default list is cut to the ten rows that polars shows, first by balanced accuracy and kappa.

        Returns
        -------
        DataFrame or LazyFrame
            `metric, value`. `ci` adds `lower, upper, method`.

        Examples
        --------
        >>> df.eval.metrics(score="score", metrics=["accuracy", "auc"]).rows()
        [('accuracy', 0.75), ('auc', 0.866...)]
        >>> df.eval.metrics(score=["score", "other"], wide=True).columns
        ['metric', 'score', 'other']
        """
        if wide and is_long(options) and isinstance(self._frame, pl.LazyFrame):
            raise EvalError(
                "wide=True names a column after each model, but in long format only the rows name the models. "
                "Collect the LazyFrame first, or leave out wide=."
            )
        return self._metrics(label, prediction, metrics=metrics, wide=wide, **options)

    @long_format
    def _metrics(
        self,
        label: Column,
        prediction: Columns | None,
        *,
        metrics: str | Sequence[str] | None,
        wide: bool,
        **options: Unpack[LongMetricOptions],
    ) -> FrameT:
        settings = self._settings(options)
        asked = None if metrics is None else requests(metrics)
        needs = needs_of(asked) if asked else default_needs(self._frame, prediction, settings)
        task, rows = describe(self._frame, label, prediction, settings, needs)

        def compute(counts: ModelCounts) -> Iterable[ResultRows]:
            listed, notes = (asked, []) if asked else default_requests(counts.sample)
            listed = shortened(listed, settings) if wide and not asked else listed
            warn_of(notes if counts.model is task.models[0] else ())
            for each in listed:
                found = measured(Measure(counts, each, beside=listed), "value", chosen=bool(asked))
                yield each_group(counts.sample.groups.size, {"metric": each.name, **found})

        columns = {"metric": pl.String(), "value": pl.Float64(), **(INTERVAL if settings.ci else {})}
        query = Query.per_model(task, columns, compute, metrics=asked or usual_requests(task), coarse=True)
        return by_model(query, rows) if wide else run(query, rows)

    def _single(
        self, name: str, label: Column, prediction: Columns | None, settings: Settings, average: str = "binary"
    ) -> FrameT:
        asked = request(name, average)
        task, rows = describe(self._frame, label, prediction, settings, asked.metric.reads.needs)

        def compute(counts: ModelCounts) -> Iterable[ResultRows]:
            return [each_group(counts.sample.groups.size, measured(Measure(counts, asked), name))]

        columns = {name: pl.Float64(), **(INTERVAL if settings.ci else {})}
        return run(Query.per_model(task, columns, compute, metrics=[asked], coarse=True), rows)

    def accuracy(
        self, label: Column = "label", prediction: Columns | None = None, **options: Unpack[LabelOptions]
    ) -> FrameT:
        """The share of predictions that is right.

        Returns
        -------
        DataFrame or LazyFrame
            The column `accuracy`. `ci` adds `lower, upper, method`.

        Examples
        --------
        >>> df.eval.accuracy().item()
        0.75
        """
        return self._single("accuracy", label, prediction, self._settings(options))

    def precision(
        self,
        label: Column = "label",
        prediction: Columns | None = None,
        *,
        average: Average = "binary",
        **options: Unpack[LabelOptions],
    ) -> FrameT:
        """Of the rows flagged, the share that is positive. Null if none is flagged.

        Returns
        -------
        DataFrame or LazyFrame
            The column `precision`. `ci` adds `lower, upper, method`.

        Examples
        --------
        >>> df.eval.precision().item()
        0.666...
        """
        return self._single("precision", label, prediction, self._settings(options), average)

    def recall(
        self,
        label: Column = "label",
        prediction: Columns | None = None,
        *,
        average: Average = "binary",
        **options: Unpack[LabelOptions],
    ) -> FrameT:
        """Of the positives, the share that is found (sensitivity).

        Returns
        -------
        DataFrame or LazyFrame
            The column `recall`. `ci` adds `lower, upper, method`.

        Examples
        --------
        >>> df.eval.recall().item()
        0.666...
        """
        return self._single("recall", label, prediction, self._settings(options), average)

    def specificity(
        self,
        label: Column = "label",
        prediction: Columns | None = None,
        *,
        average: Average = "binary",
        **options: Unpack[LabelOptions],
    ) -> FrameT:
        """Of the negatives, the share that is left alone.

        Returns
        -------
        DataFrame or LazyFrame
            The column `specificity`. `ci` adds `lower, upper, method`.

        Examples
        --------
        >>> df.eval.specificity().item()
        0.8
        """
        return self._single("specificity", label, prediction, self._settings(options), average)

    def f1(
        self,
        label: Column = "label",
        prediction: Columns | None = None,
        *,
        average: Average = "binary",
        **options: Unpack[LabelOptions],
    ) -> FrameT:
        """The harmonic mean of precision and recall: 2 TP / (2 TP + FP + FN).

        Returns
        -------
        DataFrame or LazyFrame
            The column `f1`. `ci` adds `lower, upper, method`.

        Examples
        --------
        >>> df.eval.f1().item()
        0.666...
        """
        return self._single("f1", label, prediction, self._settings(options), average)

    def kappa(
        self,
        label: Column = "label",
        prediction: Columns | None = None,
        *,
        weighting: Weighting | None = None,
        **options: Unpack[LabelOptions],
    ) -> FrameT:
        """Cohen's kappa: agreement beyond chance, from -1 to 1.

        Returns
        -------
        DataFrame or LazyFrame
            The column `kappa`. `ci` adds `lower, upper, method`.

        Examples
        --------
        >>> df.eval.kappa().item()
        0.466...
        """
        return self._single("kappa", label, prediction, self._settings(options, weighting=weighting))

    def mcc(
        self, label: Column = "label", prediction: Columns | None = None, **options: Unpack[LabelOptions]
    ) -> FrameT:
        """Matthews' correlation of label and prediction, from -1 to 1, for any number of classes.

        Returns
        -------
        DataFrame or LazyFrame
            The column `mcc`. `ci` adds `lower, upper, method`.

        Examples
        --------
        >>> df.eval.mcc().item()
        0.466...
        """
        return self._single("mcc", label, prediction, self._settings(options))

    def auc(
        self,
        label: Column = "label",
        score: Scores = "score",
        *,
        average: Average = "binary",
        **options: Unpack[ScoreOptions],
    ) -> FrameT:
        """The area under the ROC curve: the chance that a positive outscores a negative, ties counting half.

        Returns
        -------
        DataFrame or LazyFrame
            The column `auc`. `ci` adds `lower, upper, method`.

        Examples
        --------
        >>> df.eval.auc().item()
        0.866...
        """
        return self._single("auc", label, None, self._settings(options, score=score), average)

    def average_precision(
        self,
        label: Column = "label",
        score: Scores = "score",
        *,
        average: Average = "binary",
        **options: Unpack[ScoreOptions],
    ) -> FrameT:
        """The area under the precision-recall curve, as a sum of steps.

        Returns
        -------
        DataFrame or LazyFrame
            The column `average_precision`. `ci` adds `lower, upper, method`.

        Examples
        --------
        >>> df.eval.average_precision().item()
        0.805...
        """
        return self._single("average_precision", label, None, self._settings(options, score=score), average)

    def log_loss(self, label: Column = "label", score: Scores = "score", **options: Unpack[ScoreOptions]) -> FrameT:
        """The mean of -ln(probability of the true class), clipped at Float64's epsilon.

        Returns
        -------
        DataFrame or LazyFrame
            The column `log_loss`. `ci` adds `lower, upper, method`.

        Examples
        --------
        >>> df.eval.log_loss().item()
        0.465...
        """
        return self._single("log_loss", label, None, self._settings(options, score=score))

    def brier(self, label: Column = "label", score: Scores = "score", **options: Unpack[ScoreOptions]) -> FrameT:
        """The mean squared error of the probabilities. Past two classes, summed over them.

        Returns
        -------
        DataFrame or LazyFrame
            The column `brier`. `ci` adds `lower, upper, method`.

        Examples
        --------
        >>> df.eval.brier().item()
        0.1...
        """
        return self._single("brier", label, None, self._settings(options, score=score))
