"""Charts of scores."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Unpack

import numpy as np
import polars as pl

from polarseval import charts
from polarseval.api.plots.base import INTERVALS, PlotBase, given
from polarseval.charts import Chart
from polarseval.charts.histogram import BINS, count_in_bins
from polarseval.errors import EvalError
from polarseval.inputs.columns import FrameT
from polarseval.inputs.options import Column, CurveOptions, RowOptions, Scores, ThresholdOptions, is_number
from polarseval.queries.keywords import public
from polarseval.queries.thresholds import DEFAULT_METRICS

# The default thresholds of a decision curve: closest together at the ends, where rare events are decided.
RISKS = (np.sin(np.linspace(0, np.pi / 2, 2000, endpoint=False)) ** 2).tolist()
THINNED: Mapping[str, Any] = {"max_points": charts.MAX_POINTS}
AREAS = {"roc": "auc", "pr": "average_precision"}


class LineOptions(RowOptions, total=False):
    """For every line over the thresholds: one threshold to mark, and how far to thin the line."""

    threshold: float | None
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
            A threshold to mark.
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
            A threshold to mark.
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
            A threshold to mark.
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
            A threshold to mark.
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
            A threshold to mark.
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
        **options: Unpack[LineOptions],
    ) -> Chart:
        """Draw net benefit, beside treating all and treating none.

        Parameters
        ----------
        threshold
            A threshold to mark.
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
        point = _mark(options.pop("threshold", None))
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
            A threshold to mark.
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
        point = _mark(options.pop("threshold", None))
        points = given(max_points=options.pop("max_points", None), at=at) or THINNED
        curve = self._run("thresholds", label=label, score=score, metrics=metrics, **points, **options)
        return charts.thresholds(curve, steps=at is None, point=point)

    def scores(
        self,
        label: Column = "label",
        score: Scores = "score",
        *,
        threshold: float | None = None,
        bins: int = BINS,
        **options: Unpack[RowOptions],
    ) -> Chart:
        """Draw histograms of the scores of positives and of negatives, each summing to 100%.

        Parameters
        ----------
        threshold
            A threshold to mark.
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
        return charts.scores(count_in_bins(source, bins), point=_mark(threshold))

    def _rates(self, draw: Callable[..., Chart], method: str, **arguments: Any) -> Chart:
        """A curve of one rate against another. It is thinned, so its area and its mark are queries of their own."""
        point = _mark(arguments.pop("threshold", None))
        chosen = {name: arguments.pop(name, None) for name in ("max_points", "bins")}
        points: Mapping[str, Any] = given(**chosen) or THINNED
        source = self._source(method, {**arguments, **points})
        curve, unused, extras = source.ask(method), {*points, *INTERVALS}, {}
        if method in AREAS:
            by_class = "class" in curve.columns[len(source.groups) :] and arguments.get("positive") is None
            extras["area"] = source.ask("per_class" if by_class else AREAS[method], unused)
        if point is not None:
            extras["point"] = source.ask("thresholds", unused, metrics=[], at=point["threshold"].to_list())
        return draw(curve, **extras)


def _mark(threshold: float | None) -> pl.DataFrame | None:
    """The same threshold for every model and group."""
    if threshold is not None and not is_number(threshold):
        raise EvalError(f"threshold={threshold!r} is out of range. Give a number.")
    return None if threshold is None else pl.DataFrame({"threshold": [float(threshold)]})
