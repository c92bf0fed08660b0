"""The methods of `df.eval.plot`: a query, then its chart."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal, Unpack

from polarseval import charts
from polarseval.api.experiments import ExperimentMethods
from polarseval.api.plots.curves import CurvePlots
from polarseval.charts import Chart
from polarseval.engine.pipeline import FrameT
from polarseval.inference.intervals import LEVEL
from polarseval.inputs.options import (
    Column,
    Columns,
    ConfusionOptions,
    LabelOptions,
    MetricOptions,
    Missing,
    Settings,
)
from polarseval.queries.comparisons import describe_comparison

if TYPE_CHECKING:
    from polarseval.experiments.dataset import LearningOptions


class Plot(CurvePlots[FrameT]):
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
