"""Charts of scores."""

from collections.abc import Mapping, Sequence
from typing import Any, Unpack

import numpy as np
import polars as pl

from polarseval import charts
from polarseval.api.plots.base import PlotBase
from polarseval.charts import Chart
from polarseval.charts.histogram import BINS
from polarseval.engine.pipeline import FrameT
from polarseval.inputs.options import (
    Binning,
    Column,
    CurveOptions,
    RowOptions,
    Scores,
    Settings,
    ThresholdOptions,
)
from polarseval.queries.curves import DEFAULT_METRICS

# The default thresholds of a decision curve: closest together at the ends, where rare events are decided.
RISKS = (np.sin(np.linspace(0, np.pi / 2, 2000, endpoint=False)) ** 2).tolist()


class CurvePlots(PlotBase[FrameT]):
    def roc(
        self,
        label: Column = "label",
        score: Scores = "score",
        *,
        threshold: float | None = None,
        max_points: int | None = None,
        **options: Unpack[CurveOptions],
    ) -> Chart:
        """The ROC curve with its AUC, and with `ci` its band.

        >>> df.eval.plot.roc().description
        'ROC curve. AUC 0.867.'
        """
        curve = self._curve("roc", label, score, max_points, **options)
        area = self._area("auc", curve, label, score, options)
        return charts.roc(curve, area=area, point=self._point(label, score, threshold, options))

    def pr(
        self,
        label: Column = "label",
        score: Scores = "score",
        *,
        threshold: float | None = None,
        max_points: int | None = None,
        **options: Unpack[CurveOptions],
    ) -> Chart:
        """The precision-recall curve with its average precision, and with `ci` its band.

        >>> df.eval.plot.pr().description
        'Precision-recall curve. AP 0.806.'
        """
        curve = self._curve("pr", label, score, max_points, **options)
        area = self._area("average_precision", curve, label, score, options)
        return charts.pr(curve, area=area, point=self._point(label, score, threshold, options))

    def det(
        self,
        label: Column = "label",
        score: Scores = "score",
        *,
        threshold: float | None = None,
        max_points: int | None = None,
        **options: Unpack[RowOptions],
    ) -> Chart:
        """Misses against false alarms, on normal-deviate axes.

        >>> df.eval.plot.det().description
        'Detection error trade-off.'
        """
        curve = self._curve("det", label, score, max_points, **options)
        return charts.det(curve, point=self._point(label, score, threshold, options))

    def gains(
        self,
        label: Column = "label",
        score: Scores = "score",
        *,
        threshold: float | None = None,
        max_points: int | None = None,
        bins: int | None = None,
        **options: Unpack[RowOptions],
    ) -> Chart:
        """The share of positives found against the share of rows flagged.

        >>> df.eval.plot.gains().description
        'Cumulative gains.'
        """
        curve = self._curve("gains", label, score, max_points, bins=bins, **options)
        return charts.gains(curve, point=self._point(label, score, threshold, options))

    def lift(
        self,
        label: Column = "label",
        score: Scores = "score",
        *,
        threshold: float | None = None,
        max_points: int | None = None,
        bins: int | None = None,
        **options: Unpack[RowOptions],
    ) -> Chart:
        """The lift of `gains`, from 1% of the rows flagged.

        >>> df.eval.plot.lift().description
        'Lift.'
        """
        curve = self._curve("gains", label, score, max_points, bins=bins, **options)
        return charts.lift(curve, point=self._point(label, score, threshold, options))

    def cost_curve(
        self,
        label: Column = "label",
        score: Scores = "score",
        *,
        threshold: float | None = None,
        max_points: int | None = None,
        **options: Unpack[RowOptions],
    ) -> Chart:
        """The lowest expected cost for every mix of costs and prevalence.

        >>> df.eval.plot.cost_curve().description
        'Cost curve.'
        """
        curve = self._curve("cost_curve", label, score, max_points, **options)
        return charts.cost_curve(curve, point=self._point(label, score, threshold, options))

    def decision_curve(
        self,
        label: Column = "label",
        score: Scores = "score",
        *,
        threshold: float | None = None,
        max_points: int | None = None,
        at: Sequence[float] | None = None,
        **options: Unpack[RowOptions],
    ) -> Chart:
        """Net benefit, beside treating all and treating none.

        >>> df.eval.plot.decision_curve().description
        'Decision curve.'
        """
        at = RISKS if at is None and max_points is None else at
        curve = self._curve("decision_curve", label, score, max_points, at=at, **options)
        return charts.decision_curve(curve, point=self._point(label, score, threshold, options))

    def thresholds(
        self,
        label: Column = "label",
        score: Scores = "score",
        *,
        threshold: float | None = None,
        max_points: int | None = None,
        metrics: str | Sequence[str] = DEFAULT_METRICS,
        at: Sequence[float] | None = None,
        **options: Unpack[ThresholdOptions],
    ) -> Chart:
        """Label metrics against the threshold.

        >>> df.eval.plot.thresholds(metrics="f1", threshold=0.4).description
        'Metrics against the threshold. Dotted line: threshold 0.4.'
        """
        curve = self._curve("thresholds", label, score, max_points, metrics=metrics, at=at, **options)
        return charts.thresholds(curve, steps=at is None, point=self._point(label, score, threshold, options))

    def calibration(
        self,
        label: Column = "label",
        score: Scores = "score",
        *,
        bins: int = 10,
        binning: Binning = "uniform",
        **options: Unpack[CurveOptions],
    ) -> Chart:
        """The reliability diagram, zoomed to where the scores are.

        >>> df.eval.plot.calibration(bins=2).description
        'Reliability diagram. Dot size: rows in the bin, 3 to 5.'
        """
        return charts.calibration(self._run("calibration", label, score, bins=bins, binning=binning, **options))

    def scores(
        self,
        label: Column = "label",
        score: Scores = "score",
        *,
        threshold: float | None = None,
        bins: int = BINS,
        **options: Unpack[RowOptions],
    ) -> Chart:
        """Histograms of the scores of positives and of negatives, each summing to 100%.

        >>> df.eval.plot.scores().description
        'Distribution of the scores in each class.'
        """
        self._require_few_groups(options)
        counts = charts.score_bins(self._frame, label, score, bins=bins, **options)
        return charts.scores(counts, point=self._point(label, score, threshold, options))

    def _curve(self, method: str, label: Column, score: Scores, most: int | None, **options: Any) -> pl.DataFrame:
        return self._run(method, label, score, max_points=charts.MAX_POINTS if most is None else most, **options)

    def _point(
        self, label: Column, score: Scores, threshold: float | None, options: Mapping[str, Any]
    ) -> pl.DataFrame | None:
        if threshold is None:
            return None
        Settings.parse({}, RowOptions, threshold=threshold)
        return self._run("thresholds", label, score, metrics=[], at=[threshold], **_rows(options))

    def _area(
        self, metric: str, curve: pl.DataFrame, label: Column, score: Scores, options: Mapping[str, Any]
    ) -> pl.DataFrame:
        """Measured on all the rows, since the curve is thinned."""
        keys = curve.columns[len(self._groups(options)) :]
        if "class" in keys and options.get("positive") is None:
            return self._run("per_class", label, score=score, **_rows(options))
        return self._run(metric, label, score, **_rows(options))


def _rows(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options that say how to read the rows."""
    return {name: value for name, value in options.items() if name in RowOptions.__optional_keys__}
