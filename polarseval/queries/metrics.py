"""`metrics`, and the methods for one metric."""

from collections.abc import Iterable, Sequence
from typing import Any, Unpack

import polars as pl

from polarseval.counts.model import ModelCounts
from polarseval.engine.pipeline import Base, FrameT, run_models
from polarseval.engine.result import ResultRows, each_group
from polarseval.inference.intervals import Estimate, suits
from polarseval.inputs.options import (
    Average,
    Column,
    Columns,
    LabelOptions,
    MetricOptions,
    ScoreOptions,
    Scores,
    Settings,
    Weighting,
)
from polarseval.inputs.task import default_needs, describe
from polarseval.metrics.request import SCORE_DEFAULTS, default_requests, needs_of, request, requests
from polarseval.metrics.statistic import Measure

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


class MetricQueries(Base[FrameT]):
    def metrics(
        self,
        label: Column = "label",
        prediction: Columns | None = None,
        *,
        metrics: str | Sequence[str] | None = None,
        **options: Unpack[MetricOptions],
    ) -> FrameT:
        """Several metrics from one pass over the rows: `metric, value`.

        `metrics` names them (see `polarseval.catalog()`), with any average as a suffix: `f1_macro`, `auc_ovo`. The
        default is a short list, less what the inputs cannot support.

        >>> df.eval.metrics(score="score", metrics=["accuracy", "auc"]).rows()
        [('accuracy', 0.75), ('auc', 0.866...)]
        """
        settings = Settings.parse(options, MetricOptions)
        asked = None if metrics is None else requests(metrics)
        needs = needs_of(asked) if asked else default_needs(self._frame, prediction, settings)
        task, rows = describe(self._frame, label, prediction, settings, needs)

        def compute(counts: ModelCounts) -> Iterable[ResultRows]:
            listed = asked or default_requests(counts.sample)
            counts.wanted = [each.metric.name for each in listed]
            for each in listed:
                yield each_group(
                    counts.sample.groups.size,
                    {"metric": each.name, **measured(Measure(counts, each), "value", chosen=bool(asked))},
                )

        schema = {"metric": pl.String(), "value": pl.Float64(), **(INTERVAL if settings.ci else {})}
        return run_models(task, rows, schema, compute, streams=asked or requests(SCORE_DEFAULTS))

    def _single(
        self, name: str, label: Column, prediction: Columns | None, settings: Settings, average: str = "binary"
    ) -> FrameT:
        asked = request(name, average)
        task, rows = describe(self._frame, label, prediction, settings, asked.metric.reads.needs)
        schema = {name: pl.Float64(), **(INTERVAL if settings.ci else {})}
        return run_models(
            task,
            rows,
            schema,
            streams=[asked],
            compute=lambda counts: [each_group(counts.sample.groups.size, measured(Measure(counts, asked), name))],
        )

    def accuracy(
        self, label: Column = "label", prediction: Columns | None = None, **options: Unpack[LabelOptions]
    ) -> FrameT:
        """The share of predictions that is right.

        >>> df.eval.accuracy().item()
        0.75
        """
        return self._single("accuracy", label, prediction, Settings.parse(options, LabelOptions))

    def precision(
        self,
        label: Column = "label",
        prediction: Columns | None = None,
        *,
        average: Average = "binary",
        **options: Unpack[LabelOptions],
    ) -> FrameT:
        """Of the rows flagged, the share that is positive. Null if none is flagged.

        >>> df.eval.precision().item()
        0.666...
        """
        return self._single("precision", label, prediction, Settings.parse(options, LabelOptions), average)

    def recall(
        self,
        label: Column = "label",
        prediction: Columns | None = None,
        *,
        average: Average = "binary",
        **options: Unpack[LabelOptions],
    ) -> FrameT:
        """Of the positives, the share that is found (sensitivity).

        >>> df.eval.recall().item()
        0.666...
        """
        return self._single("recall", label, prediction, Settings.parse(options, LabelOptions), average)

    def specificity(
        self,
        label: Column = "label",
        prediction: Columns | None = None,
        *,
        average: Average = "binary",
        **options: Unpack[LabelOptions],
    ) -> FrameT:
        """Of the negatives, the share that is left alone.

        >>> df.eval.specificity().item()
        0.8
        """
        return self._single("specificity", label, prediction, Settings.parse(options, LabelOptions), average)

    def f1(
        self,
        label: Column = "label",
        prediction: Columns | None = None,
        *,
        average: Average = "binary",
        **options: Unpack[LabelOptions],
    ) -> FrameT:
        """The harmonic mean of precision and recall: 2 TP / (2 TP + FP + FN).

        >>> df.eval.f1().item()
        0.666...
        """
        return self._single("f1", label, prediction, Settings.parse(options, LabelOptions), average)

    def kappa(
        self,
        label: Column = "label",
        prediction: Columns | None = None,
        *,
        weighting: Weighting | None = None,
        **options: Unpack[LabelOptions],
    ) -> FrameT:
        """Cohen's kappa: agreement beyond chance, from -1 to 1.

        `weighting` makes near misses count less: by position in `classes` or the Enum, else by value.

        >>> df.eval.kappa().item()
        0.466...
        """
        return self._single("kappa", label, prediction, Settings.parse(options, LabelOptions, weighting=weighting))

    def mcc(
        self, label: Column = "label", prediction: Columns | None = None, **options: Unpack[LabelOptions]
    ) -> FrameT:
        """Matthews' correlation of label and prediction, from -1 to 1, for any number of classes.

        >>> df.eval.mcc().item()
        0.466...
        """
        return self._single("mcc", label, prediction, Settings.parse(options, LabelOptions))

    def auc(
        self,
        label: Column = "label",
        score: Scores = "score",
        *,
        average: Average = "binary",
        **options: Unpack[ScoreOptions],
    ) -> FrameT:
        """The area under the ROC curve: the chance that a positive outscores a negative, ties counting half.

        Class scores take an `average`: one against the rest, or "ovo" for Hand and Till's mean over pairs.

        >>> df.eval.auc().item()
        0.866...
        """
        return self._single("auc", label, None, Settings.parse(options, ScoreOptions, score=score), average)

    def average_precision(
        self,
        label: Column = "label",
        score: Scores = "score",
        *,
        average: Average = "binary",
        **options: Unpack[ScoreOptions],
    ) -> FrameT:
        """The area under the precision-recall curve, as a sum of steps.

        >>> df.eval.average_precision().item()
        0.805...
        """
        return self._single(
            "average_precision", label, None, Settings.parse(options, ScoreOptions, score=score), average
        )

    def log_loss(self, label: Column = "label", score: Scores = "score", **options: Unpack[ScoreOptions]) -> FrameT:
        """The mean of -ln(probability of the true class), clipped at Float64's epsilon.

        >>> df.eval.log_loss().item()
        0.465...
        """
        return self._single("log_loss", label, None, Settings.parse(options, ScoreOptions, score=score))

    def brier(self, label: Column = "label", score: Scores = "score", **options: Unpack[ScoreOptions]) -> FrameT:
        """The mean squared error of the probabilities. Past two classes, summed over them.

        >>> df.eval.brier().item()
        0.1...
        """
        return self._single("brier", label, None, Settings.parse(options, ScoreOptions, score=score))
