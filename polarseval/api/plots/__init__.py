"""The methods of `df.eval.plot`: a query, then its chart."""

from collections.abc import Sequence
from typing import Any, Literal, Unpack

from polarseval import charts
from polarseval.api.experiments import ExperimentMethods
from polarseval.api.plots.base import given
from polarseval.api.plots.calibration import CalibrationPlots
from polarseval.api.plots.curves import CurvePlots
from polarseval.api.plots.monitoring import MonitoringPlots
from polarseval.api.plots.segments import SegmentPlots
from polarseval.api.plots.sizing import SizeOptions, sized
from polarseval.charts import Chart
from polarseval.charts.ranks import leaderboard
from polarseval.inference.intervals import LEVEL
from polarseval.inputs.columns import FrameT
from polarseval.inputs.long import LongMetricOptions
from polarseval.inputs.options import (
    Column,
    Columns,
    ConfusionOptions,
    LabelOptions,
    LearningOptions,
    Missing,
)
from polarseval.queries.base import long_format
from polarseval.queries.comparisons import describe_comparison
from polarseval.queries.keywords import public


class SizedConfusionOptions(ConfusionOptions, SizeOptions, total=False): ...


class SizedLongMetricOptions(LongMetricOptions, SizeOptions, total=False): ...


class SizedLabelOptions(LabelOptions, SizeOptions, total=False): ...


class SizedLearningOptions(LearningOptions, SizeOptions, total=False): ...


@sized
@public
class Plot(CurvePlots[FrameT], CalibrationPlots[FrameT], SegmentPlots[FrameT], MonitoringPlots[FrameT]):
    """Altair charts. Each takes the arguments of the method of its name, and computes at once.

    Several models are colours and `by` makes panels. On a curve, `threshold=` marks that operating point.
    """

    def confusion(
        self,
        label: Column = "label",
        prediction: Columns | None = None,
        *,
        normalize: Literal["label", "prediction", "all"] | None = None,
        **options: Unpack[SizedConfusionOptions],
    ) -> Chart:
        """Draw the confusion matrix, shaded by each cell's share of its row.

        Parameters
        ----------
        normalize
            Print each cell's share of its "label", of its "prediction" or of "all" rows, and shade by that.

        Returns
        -------
        Chart
            An Altair chart.

        Examples
        --------
        >>> import polars as pl
        >>> import polarseval
        >>> df = pl.DataFrame({"label": ["cat", "cat", "dog"], "prediction": ["cat", "dog", "dog"]})
        >>> chart = df.eval.plot.confusion()
        >>> chart.description
        'Confusion matrix.'
        """
        cells = self._run("confusion", label=label, prediction=prediction, normalize=normalize, **options)
        return charts.confusion(cells, normalize=normalize or "label")

    @long_format
    def metrics(
        self,
        label: Column = "label",
        prediction: Columns | None = None,
        *,
        metrics: str | Sequence[str] | None = None,
        **options: Unpack[SizedLongMetricOptions],
    ) -> Chart:
        """Draw models side by side on each metric, and with `ci` their intervals.

        Parameters
        ----------
        metrics
            The names of the metrics. The default is a short set that suits the inputs.

        Returns
        -------
        Chart
            An Altair chart.

        Examples
        --------
        >>> import polars as pl
        >>> import polarseval
        >>> df = pl.DataFrame({"label": [1, 0, 1, 0], "score": [0.9, 0.6, 0.4, 0.2]})
        >>> chart = df.eval.plot.metrics(metrics=["auc", "recall"], ci=0.95)
        >>> chart.description
        'Metrics.'
        """
        return charts.metrics(self._run("metrics", label=label, prediction=prediction, metrics=metrics, **options))

    def per_class(
        self, label: Column = "label", prediction: Columns | None = None, **options: Unpack[SizedLabelOptions]
    ) -> Chart:
        """Draw the precision, recall, F1 and any AUC of each class.

        Returns
        -------
        Chart
            An Altair chart.

        Examples
        --------
        >>> import polars as pl
        >>> import polarseval
        >>> df = pl.DataFrame({"label": ["cat", "cat", "dog"], "prediction": ["cat", "dog", "dog"]})
        >>> chart = df.eval.plot.per_class()
        >>> chart.description
        'Metrics of each class.'
        """
        return charts.per_class(self._run("per_class", label=label, prediction=prediction, **options))

    @long_format
    def compare(
        self,
        label: Column = "label",
        prediction: Columns | None = None,
        *,
        metric: str | Sequence[str] | None = None,
        test: Literal["auto", "delong", "mcnemar", "wald", "bootstrap"] = "auto",
        baseline: str | None = None,
        **options: Unpack[SizedLongMetricOptions],
    ) -> Chart:
        """Draw each difference between models, with its interval and corrected p-value.

        Parameters
        ----------
        metric
            The metric's name, or a list of names. The default is AUC for scores, and else accuracy.
        test
            The paired test, as in `df.eval.compare`.
        baseline
            The model to set each of the others against. By default all pairs are drawn.

        Returns
        -------
        Chart
            An Altair chart.

        Examples
        --------
        >>> import polars as pl
        >>> import polarseval
        >>> df = pl.DataFrame({"label": [1, 0, 1, 0], "old": [0.6, 0.7, 0.4, 0.2], "new": [0.9, 0.6, 0.4, 0.2]})
        >>> chart = df.eval.plot.compare(score=["old", "new"])
        >>> chart.description
        'Differences between models.'
        """
        own = {"metric": metric, "test": test, "baseline": baseline}
        return charts.compare(self._run("compare", label=label, prediction=prediction, **own, **options))

    @long_format
    def leaderboard(
        self,
        label: Column = "label",
        prediction: Columns | None = None,
        *,
        metric: str | None = None,
        **options: Unpack[SizedLongMetricOptions],
    ) -> Chart:
        """Draw the models best first, with their intervals and the ranks that each could hold.

        Returns
        -------
        Chart
            An Altair chart.

        Examples
        --------
        >>> df.eval.plot.leaderboard(score=["score", "other"]).description
        'Leaderboard. The ranges of ranks hold for all models together.'
        """
        metric = describe_comparison(self._frame, label, prediction, metric, self._settings(options))[0].name
        ranked = self._run("leaderboard", label=label, prediction=prediction, metric=metric, **options)
        return leaderboard(ranked, metric=metric)

    def rank_models(
        self,
        value: Column,
        *,
        model: Column = "model",
        run: Columns = "dataset",
        higher_is_better: bool = True,
        ci: float = LEVEL,
        missing: Missing = "error",
        **_: Unpack[SizeOptions],
    ) -> Chart:
        """Draw the critical-difference diagram of models' results on several data sets.

        Parameters
        ----------
        value
            The column of results.
        model
            The column that names the model.
        run
            The columns that name the data set.
        higher_is_better
            Whether the highest result ranks first.
        ci
            The confidence level of the critical difference.

        Returns
        -------
        Chart
            An Altair chart.

        Examples
        --------
        >>> import polars as pl
        >>> import polarseval
        >>> runs = pl.DataFrame({"model": [*"aabb"], "dataset": [1, 2, 1, 2], "auc": [0.8, 0.7, 0.9, 0.8]})
        >>> chart = runs.eval.plot.rank_models("auc")
        >>> chart.description
        "Critical-difference diagram. Bars join models within the critical difference, 1.39. Friedman's ..."
        """
        options = {"model": model, "run": run, "higher_is_better": higher_is_better, "ci": ci, "missing": missing}
        return charts.rank_models(self._run("rank_models", value=value, **options))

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
        **options: Unpack[SizedLearningOptions],
    ) -> Chart:
        """Draw test and training results against the number of training rows.

        Parameters
        ----------
        models
            A model, or a `{name: model}` dict.
        features
            The columns to learn from. The default is all the others.
        plan
            How to split the rows. The default is ten stratified folds.
        sizes
            The shares of each training part to fit on.
        metric
            The metric's name.
        group
            A column whose rows stay on one side of every split.
        jobs
            How many models to fit at a time.

        Returns
        -------
        Chart
            An Altair chart.

        Examples
        --------
        >>> import polars as pl
        >>> import polarseval
        >>> df = pl.DataFrame({"a": [1, 2, 3, 4], "b": [2, 1, 4, 3], "label": [0, 0, 1, 1]})
        >>> chart = df.eval.plot.learning_curve(polarseval.OneR(1), plan=polarseval.KFold(2), sizes=[1.0])
        >>> chart.description
        'Learning curve. Solid: test. Dashed: training.'
        """
        curve = ExperimentMethods(self._frame).learning_curve(
            models, label, features, plan=plan, sizes=sizes, metric=metric, group=group, jobs=jobs, **given(**options)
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
        **_: Unpack[SizeOptions],
    ) -> Chart:
        """Draw what a fitted model predicts over the plane of two features, with its boundary and the rows.

        Parameters
        ----------
        model
            A fitted model with a `predict` method.
        features
            The two axes. The default is the model's own features; any others are held at a typical value.
        resolution
            The number of predictions along each axis.
        probability
            Fade the regions where the model is unsure.

        Returns
        -------
        Chart
            An Altair chart.

        Examples
        --------
        >>> import polars as pl
        >>> import polarseval
        >>> df = pl.DataFrame({"a": [1, 2, 3, 4], "b": [2, 1, 4, 3], "label": [0, 0, 1, 1]})
        >>> model = polarseval.LogisticRegression(l2=1).fit(df.select("a", "b"), df["label"])
        >>> chart = df.eval.plot.decision_regions(model, probability=True)
        >>> chart.description
        'Decision regions.'
        """
        from polarseval.experiments import decision_grid

        found = decision_grid(self._frame, model, label, features, resolution=resolution, probability=probability)
        return charts.decision_regions(found.grid, found.points, x=found.x, y=found.y)
