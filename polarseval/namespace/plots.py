"""The methods of `df.eval.plot`: a query, then its chart."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, Unpack

import numpy as np
import polars as pl

from polarseval import charts
from polarseval.charts import Chart
from polarseval.charts.figure import require_panels
from polarseval.inputs.columns import ColumnFinder, Named
from polarseval.inputs.options import (
    Binning,
    Column,
    Columns,
    ConfusionOptions,
    CurveOptions,
    LabelOptions,
    MetricOptions,
    Missing,
    RowOptions,
    Scores,
    Settings,
    ThresholdOptions,
)
from polarseval.namespace.experiments import ExperimentMethods
from polarseval.queries import Queries
from polarseval.queries.comparisons import LEVEL, describe_comparison
from polarseval.queries.curves import DEFAULT_METRICS
from polarseval.queries.plan import Base, FrameT

if TYPE_CHECKING:
    from polarseval.experiments.dataset import LearningOptions

# The default thresholds of a decision curve: closest together at the ends, where rare events are decided.
RISKS = (np.sin(np.linspace(0, np.pi / 2, 2000, endpoint=False)) ** 2).tolist()


class Plot(Base[FrameT]):
    """Altair charts. Each takes the arguments of the method of its name, and computes at once.

    Several models are colours and `by` makes panels. On a curve, `threshold=` marks that operating point.
    """

    def confusion(
        self,
        label: Column = "label",
        prediction: Columns | None = None,
        *,
        normalize: Literal["label", "prediction", "all"] | None = None,
        **options: Unpack[ConfusionOptions],
    ) -> Chart:
        """The confusion matrix, shaded by each cell's share of its row, or by the share that `normalize` asks for.

        >>> df.eval.plot.confusion().description
        'Confusion matrix.'
        """
        Settings.parse(options, ConfusionOptions)  # wide= is not among them
        cells = self._run("confusion", label, prediction, normalize=normalize, **options)
        return charts.confusion(cells, normalize=normalize or "label")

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
        bins: int = 30,
        **options: Unpack[RowOptions],
    ) -> Chart:
        """Histograms of the scores of positives and of negatives, each summing to 100%.

        >>> df.eval.plot.scores().description
        'Distribution of the scores in each class.'
        """
        self._require_few_groups(options)
        counts = charts.score_bins(self._frame, label, score, bins=bins, **options)
        return charts.scores(counts, point=self._point(label, score, threshold, options))

    def metrics(
        self,
        label: Column = "label",
        prediction: Columns | None = None,
        *,
        metrics: str | Sequence[str] | None = None,
        **options: Unpack[MetricOptions],
    ) -> Chart:
        """Models side by side on each metric, with `ci` their intervals.

        >>> df.eval.plot.metrics(ci=0.95).description
        'Metrics.'
        """
        return charts.metrics(self._run("metrics", label, prediction, metrics=metrics, **options))

    def per_class(
        self, label: Column = "label", prediction: Columns | None = None, **options: Unpack[LabelOptions]
    ) -> Chart:
        """Precision, recall, F1 and any AUC of each class.

        >>> df.eval.plot.per_class().description
        'Metrics of each class.'
        """
        return charts.per_class(self._run("per_class", label, prediction, **options))

    def compare(
        self,
        label: Column = "label",
        prediction: Columns | None = None,
        *,
        metric: str | None = None,
        test: Literal["auto", "delong", "mcnemar", "wald", "bootstrap"] = "auto",
        baseline: str | None = None,
        **options: Unpack[MetricOptions],
    ) -> Chart:
        """Each difference between models, with its interval and corrected p-value.

        >>> df.eval.plot.compare(score=["score", "other"]).description
        'Differences between models.'
        """
        return charts.compare(
            self._run("compare", label, prediction, metric=metric, test=test, baseline=baseline, **options)
        )

    def segments(
        self,
        label: Column = "label",
        prediction: Columns | None = None,
        *,
        segments: Columns,
        metric: str | None = None,
        min_count: int = 30,
        **options: Unpack[MetricOptions],
    ) -> Chart:
        """A forest plot of the segments, worst first, beside the value on all rows.

        >>> df.eval.plot.segments(segments="region").description
        'Segments, worst first. Dashed: all rows. Grey: too few events to judge.'
        """
        metric = describe_comparison(self._frame, label, prediction, metric, options)[0].name
        found = self._run(
            "segments", label, prediction, segments=segments, metric=metric, min_count=min_count, **options
        )
        overall = self._run("metrics", label, prediction, metrics=metric, **{**options, "ci": None, "cluster": None})
        return charts.segments(found, metric=metric, overall=overall)

    def rank_models(
        self,
        value: Column,
        *,
        model: Column = "model",
        run: Columns = "dataset",
        higher_is_better: bool = True,
        ci: float = LEVEL,
        missing: Missing = "error",
    ) -> Chart:
        """The critical-difference diagram.

        >>> folds.eval.plot.rank_models("auc", run="fold").description
        "Critical-difference diagram. Bars join models within the critical difference, 0.98. ..."
        """
        options = {"model": model, "run": run, "higher_is_better": higher_is_better, "ci": ci, "missing": missing}
        return charts.rank_models(self._run("rank_models", value, **options))

    def learning_curve(
        self,
        models: Any,
        label: Column = "label",
        features: Columns | None = None,
        *,
        plan: Any = None,
        sizes: Sequence[float] = (0.1, 0.25, 0.5, 1.0),
        metric: str = "accuracy",
        group: Column | None = None,
        jobs: int = 1,
        **options: "Unpack[LearningOptions]",
    ) -> Chart:
        """Test and training results against the number of training rows.

        >>> df.eval.plot.learning_curve(polarseval.OneR(1), "label", "score", plan=polarseval.KFold(2)).description
        'Learning curve. Solid: test. Dashed: training.'
        """
        curve = ExperimentMethods(self._frame).learning_curve(
            models, label, features, plan=plan, sizes=sizes, metric=metric, group=group, jobs=jobs, **options
        )
        return charts.learning_curve(curve, metric=metric)

    def decision_regions(
        self,
        model: Any,
        label: Column = "label",
        features: Columns | None = None,
        *,
        resolution: int = 200,
        probability: bool = False,
    ) -> Chart:
        """What a fitted model predicts over the plane of two features, with its boundary and the rows.

        `probability` fades the regions where the model is unsure. Other features are held at a typical value.

        >>> model = polarseval.LogisticRegression(l2=1).fit(df.select("score", "other"), df["label"])
        >>> df.eval.plot.decision_regions(model, probability=True).description
        'Decision regions.'
        """
        from polarseval.experiments import decision_grid

        found = decision_grid(self._frame, model, label, features, resolution=resolution, probability=probability)
        return charts.decision_regions(found.grid, found.points, x=found.x, y=found.y)

    def _run(self, method: str, *columns: Any, **options: Any) -> pl.DataFrame:
        self._require_few_groups(options)
        result: pl.DataFrame = getattr(Queries(self._frame), method)(*columns, **options).lazy().collect()
        return result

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

    def _groups(self, options: Mapping[str, Any]) -> list[Named]:
        return [] if options.get("by") is None else ColumnFinder(self._frame).many(options["by"], "by")

    def _require_few_groups(self, options: Mapping[str, Any]) -> None:
        """Refuse before the curves of a hundred thousand groups are computed."""
        if groups := self._groups(options):
            keys = self._frame.lazy().select(**{str(i): column.expr for i, column in enumerate(groups)})
            require_panels(keys.unique().select(pl.len()).collect().item(), [column.title for column in groups])


def _rows(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options that say how to read the rows."""
    return {name: value for name, value in options.items() if name in RowOptions.__optional_keys__}
