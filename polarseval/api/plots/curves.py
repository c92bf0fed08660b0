"""Charts of scores."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Unpack

import numpy as np
import polars as pl

from polarseval import charts
from polarseval.api.plots.base import INTERVALS, PlotBase, given
from polarseval.api.plots.sizing import SizedCurveOptions, SizeOptions
from polarseval.charts import Chart
from polarseval.charts.decisions import risk_coverage
from polarseval.charts.histogram import BINS, count_in_bins
from polarseval.inputs.columns import FrameT
from polarseval.inputs.options import Column, CurveOptions, RowOptions, Scores, ThresholdOptions, unused
from polarseval.inputs.task import Needs, describe, each_threshold
from polarseval.inputs.threshold import Thresholds
from polarseval.queries.keywords import public
from polarseval.queries.thresholds import DEFAULT_METRICS

# The default thresholds of a decision curve: closest together at the ends, where rare events are decided.
RISKS = (np.sin(np.linspace(0, np.pi / 2, 2000, endpoint=False)) ** 2).tolist()
THINNED: Mapping[str, Any] = {"max_points": charts.MAX_POINTS}
AREAS = {"roc": "auc", "pr": "average_precision"}


class SizedRowOptions(RowOptions, SizeOptions, total=False): ...


class LineOptions(SizedRowOptions, total=False):
    """For every line over the thresholds: one threshold to mark, and how far to thin the line."""

    threshold: Thresholds | pl.DataFrame | None
    max_points: int | None


class BandedLineOptions(LineOptions, CurveOptions, total=False): ...


class MetricLineOptions(LineOptions, ThresholdOptions, total=False): ...


@public
class CurvePlots(PlotBase[FrameT]):
    def roc(self, label: Column = "label", score: Scores = "score", **options: Unpack[BandedLineOptions]) -> Chart:
        """Draw the ROC curve with its AUC, and with `ci` its band.

        Parameters
        ----------
        threshold
            A threshold to mark: a number, one for each model or class, or the result of `best_threshold`.
        max_points
            The most points of each curve. By default there are as many as the picture can show.

        Returns
        -------
        Chart
            An Altair chart.

        Examples
        --------
        >>> import polars as pl
        >>> import polarseval
        >>> df = pl.DataFrame({"label": [1, 0, 1, 0], "score": [0.9, 0.6, 0.4, 0.2]})
        >>> chart = df.eval.plot.roc(threshold=0.5)
        >>> chart.description
        'ROC curve. AUC 0.750. Dot: threshold 0.5.'
        """
        return self._rates(charts.roc, "roc", label=label, score=score, **options)

    def pr(self, label: Column = "label", score: Scores = "score", **options: Unpack[BandedLineOptions]) -> Chart:
        """Draw the precision-recall curve with its average precision, and with `ci` its band.

        Parameters
        ----------
        threshold
            A threshold to mark: a number, one for each model or class, or the result of `best_threshold`.
        max_points
            The most points of each curve. By default there are as many as the picture can show.

        Returns
        -------
        Chart
            An Altair chart.

        Examples
        --------
        >>> import polars as pl
        >>> import polarseval
        >>> df = pl.DataFrame({"label": [1, 0, 1, 0], "score": [0.9, 0.6, 0.4, 0.2]})
        >>> chart = df.eval.plot.pr()
        >>> chart.description
        'Precision-recall curve. AP 0.833.'
        """
        return self._rates(charts.pr, "pr", label=label, score=score, **options)

    def det(self, label: Column = "label", score: Scores = "score", **options: Unpack[LineOptions]) -> Chart:
        """Draw misses against false alarms, on normal-deviate axes.

        Parameters
        ----------
        threshold
            A threshold to mark: a number, one for each model or class, or the result of `best_threshold`.
        max_points
            The most points of each curve. By default there are as many as the picture can show.

        Returns
        -------
        Chart
            An Altair chart.

        Examples
        --------
        >>> import polars as pl
        >>> import polarseval
        >>> df = pl.DataFrame({"label": [1, 0, 1, 0], "score": [0.9, 0.6, 0.4, 0.2]})
        >>> chart = df.eval.plot.det()
        >>> chart.description
        'Detection error trade-off.'
        """
        return self._rates(charts.det, "det", label=label, score=score, **options)

    def gains(
        self,
        label: Column = "label",
        score: Scores = "score",
        *,
        bins: int | None = None,
        **options: Unpack[LineOptions],
    ) -> Chart:
        """Draw the share of positives found against the share of rows flagged.

        Parameters
        ----------
        threshold
            A threshold to mark: a number, one for each model or class, or the result of `best_threshold`.
        max_points
            The most points of each curve. By default there are as many as the picture can show.
        bins
            Draw this many equal bands of the rows in place of the whole curve: 10 for deciles.

        Returns
        -------
        Chart
            An Altair chart.

        Examples
        --------
        >>> import polars as pl
        >>> import polarseval
        >>> df = pl.DataFrame({"label": [1, 0, 1, 0], "score": [0.9, 0.6, 0.4, 0.2]})
        >>> chart = df.eval.plot.gains()
        >>> chart.description
        'Cumulative gains.'
        """
        return self._rates(charts.gains, "gains", label=label, score=score, bins=bins, **options)

    def lift(
        self,
        label: Column = "label",
        score: Scores = "score",
        *,
        bins: int | None = None,
        **options: Unpack[LineOptions],
    ) -> Chart:
        """Draw how many times richer in positives the flagged rows are than all rows, from 1% flagged.

        Parameters
        ----------
        threshold
            A threshold to mark: a number, one for each model or class, or the result of `best_threshold`.
        max_points
            The most points of each curve. By default there are as many as the picture can show.
        bins
            Draw this many equal bands of the rows in place of the whole curve: 10 for deciles.

        Returns
        -------
        Chart
            An Altair chart.

        Examples
        --------
        >>> import polars as pl
        >>> import polarseval
        >>> df = pl.DataFrame({"label": [1, 0, 1, 0], "score": [0.9, 0.6, 0.4, 0.2]})
        >>> chart = df.eval.plot.lift()
        >>> chart.description
        'Lift.'
        """
        return self._rates(charts.lift, "gains", label=label, score=score, bins=bins, **options)

    def cost_curve(self, label: Column = "label", score: Scores = "score", **options: Unpack[LineOptions]) -> Chart:
        """Draw the lowest expected cost for every mix of costs and prevalence.

        Parameters
        ----------
        threshold
            A threshold whose cost to draw, as a line.
        max_points
            The most points of each curve. By default there are as many as the picture can show.

        Returns
        -------
        Chart
            An Altair chart.

        Examples
        --------
        >>> import polars as pl
        >>> import polarseval
        >>> df = pl.DataFrame({"label": [1, 0, 1, 0], "score": [0.9, 0.6, 0.4, 0.2]})
        >>> chart = df.eval.plot.cost_curve()
        >>> chart.description
        'Cost curve.'
        """
        return self._rates(charts.cost_curve, "cost_curve", label=label, score=score, **options)

    def decision_curve(
        self,
        label: Column = "label",
        score: Scores = "score",
        *,
        at: Sequence[float] | None = None,
        **options: Unpack[BandedLineOptions],
    ) -> Chart:
        """Draw net benefit, and with `ci` its band, beside treating all and treating none.

        Parameters
        ----------
        threshold
            A threshold to mark: a number, one for each model or class, or the result of `best_threshold`.
        max_points
            The most points of each curve. By default there are as many as the picture can show.
        at
            The thresholds to draw, in place of the whole curve.

        Returns
        -------
        Chart
            An Altair chart.

        Examples
        --------
        >>> import polars as pl
        >>> import polarseval
        >>> df = pl.DataFrame({"label": [1, 0, 1, 0], "score": [0.9, 0.6, 0.4, 0.2]})
        >>> chart = df.eval.plot.decision_curve()
        >>> chart.description
        'Decision curve.'
        """
        point = self._mark(options.pop("threshold", None), label, score, options)
        points = given(max_points=options.pop("max_points", None), at=at) or {"at": RISKS}
        curve = self._run("decision_curve", label=label, score=score, **points, **options)
        return charts.decision_curve(curve, point=point)

    def thresholds(
        self,
        label: Column = "label",
        score: Scores = "score",
        *,
        metrics: str | Sequence[str] = DEFAULT_METRICS,
        at: Sequence[float] | None = None,
        **options: Unpack[MetricLineOptions],
    ) -> Chart:
        """Draw label metrics against the threshold.

        Parameters
        ----------
        threshold
            A threshold to mark: a number, one for each model or class, or the result of `best_threshold`.
        max_points
            The most points of each curve. By default there are as many as the picture can show.
        metrics
            The names of the label metrics to draw.
        at
            The thresholds to draw, in place of the whole curve.

        Returns
        -------
        Chart
            An Altair chart.

        Examples
        --------
        >>> import polars as pl
        >>> import polarseval
        >>> df = pl.DataFrame({"label": [1, 0, 1, 0], "score": [0.9, 0.6, 0.4, 0.2]})
        >>> chart = df.eval.plot.thresholds(metrics="f1", threshold=0.4)
        >>> chart.description
        'Metrics against the threshold. Dotted line: threshold 0.4.'
        """
        point = self._mark(options.pop("threshold", None), label, score, options)
        points = given(max_points=options.pop("max_points", None), at=at) or THINNED
        curve = self._run("thresholds", label=label, score=score, metrics=metrics, **points, **options)
        return charts.thresholds(curve, steps=at is None, point=point)

    def risk_coverage(
        self,
        label: Column = "label",
        score: Scores = "score",
        *,
        max_risk: float | None = None,
        guarantee: float | None = 0.95,
        at: Sequence[float] | None = None,
        max_points: int | None = None,
        **options: Unpack[SizedCurveOptions],
    ) -> Chart:
        """Draw the error rate of the answers against the share of rows answered, surest rows first.

        Parameters
        ----------
        max_risk, guarantee
            Mark the point that `abstention` chooses with these.

        Returns
        -------
        Chart
            An Altair chart.

        Examples
        --------
        >>> df.eval.plot.risk_coverage(max_risk=0.15, guarantee=None).description
        'Risk against coverage. Dashed line: a risk of 15%. Dot: threshold 0.7.'
        """
        if max_risk is None and guarantee != 0.95:
            raise unused("guarantee", "the point that max_risk= marks")
        points: Mapping[str, Any] = given(max_points=max_points, at=at) or THINNED
        # The band and the guarantee each have a use for clusters, and either may be absent.
        sure: bool = max_risk is not None and guarantee is not None
        spare: list[str] = ["cluster"] * (sure and options.get("ci") is None)
        source = self._source("risk_coverage", {"label": label, "score": score, **points, **options}, spare)
        point = None
        if max_risk is not None:
            without = {*points, "ci", *["cluster"] * (not sure)}
            point = source.ask("abstention", without, max_risk=max_risk, guarantee=guarantee)
        return risk_coverage(source.ask("risk_coverage", spare), point=point, max_risk=max_risk)

    def scores(
        self,
        label: Column = "label",
        score: Scores = "score",
        *,
        threshold: Thresholds | pl.DataFrame | None = None,
        bins: int = BINS,
        **options: Unpack[SizedRowOptions],
    ) -> Chart:
        """Draw histograms of the scores of positives and of negatives, each summing to 100%.

        Parameters
        ----------
        threshold
            A threshold to mark: a number, one for each model or class, or the result of `best_threshold`.
        bins
            The number of bins. Scores that are a few whole numbers get a bin each instead.

        Returns
        -------
        Chart
            An Altair chart.

        Examples
        --------
        >>> import polars as pl
        >>> import polarseval
        >>> df = pl.DataFrame({"label": [1, 0, 1, 0], "score": [0.9, 0.6, 0.4, 0.2]})
        >>> chart = df.eval.plot.scores()
        >>> chart.description
        'Distribution of the scores in each class.'
        """
        source = self._source("thresholds", {"label": label, "score": score, "metrics": [], **options})
        return charts.scores(count_in_bins(source, bins), point=self._mark(threshold, label, score, options))

    def _rates(self, draw: Callable[..., Chart], method: str, **arguments: Any) -> Chart:
        """A curve of one rate against another. It is thinned, so its area and its mark are queries of their own."""
        point = self._mark(arguments.pop("threshold", None), arguments["label"], arguments["score"], arguments)
        chosen = {name: arguments.pop(name, None) for name in ("max_points", "bins")}
        points: Mapping[str, Any] = given(**chosen) or THINNED
        source = self._source(method, {**arguments, **points})
        curve, spare, extras = source.ask(method), {*points, *INTERVALS}, {}
        if method in AREAS:
            by_class = "class" in curve.columns[len(source.groups) :] and arguments.get("positive") is None
            extras["area"] = source.ask("per_class" if by_class else AREAS[method], spare)
        if point is not None:
            every = source.ask("thresholds", spare, metrics=[], at=point["threshold"].unique().sort().to_list())
            extras["point"] = every.join(point, point.columns, "semi", nulls_equal=True, maintain_order="left")
        return draw(curve, **extras)

    def _mark(self, threshold: Any, label: Column, score: Scores, options: Mapping[str, Any]) -> pl.DataFrame | None:
        """The threshold to mark, with the columns `model` and `class` if each has its own."""
        if threshold is None:
            return None
        reading = {name: options.get(name) for name in ("classes", "positive")}
        settings = self._settings(reading, score=score, threshold=threshold)
        own: Any = settings.threshold
        if not isinstance(own, Mapping):
            return pl.DataFrame({"threshold": [float(own)]})
        task, _ = describe(self._frame.lazy(), label, None, replace(settings, threshold=None), Needs.ORDER)
        rows = [(model.name, name, float(x)) for model, name, x in each_threshold(task, own, task.rules.positive)]
        schema = {"model": pl.String(), "class": task.rules.dtype, "threshold": pl.Float64()}
        keys = ["model"] * task.several + ["class"] * any(model.classes for model in task.models)
        return pl.DataFrame(rows, schema, orient="row").select(*keys, "threshold")
