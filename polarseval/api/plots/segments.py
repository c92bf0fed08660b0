"""Charts of where a model fails."""

from typing import Any, Unpack

from polarseval import charts
from polarseval.api.plots.base import INTERVALS, PlotBase
from polarseval.api.plots.sizing import SizedMetricOptions
from polarseval.charts import Chart
from polarseval.charts.source import query
from polarseval.inputs.columns import FrameT
from polarseval.inputs.options import (
    Column,
    Columns,
)
from polarseval.queries.comparisons import describe_comparison
from polarseval.queries.keywords import public
from polarseval.queries.segments import Splits
from polarseval.queries.weak_spots import describe_search


@public
class SegmentPlots(PlotBase[FrameT]):
    def segments(
        self,
        label: Column = "label",
        prediction: Columns | None = None,
        *,
        segments: Splits,
        metric: str | None = None,
        min_count: int = 30,
        **options: Unpack[SizedMetricOptions],
    ) -> Chart:
        """Draw a forest plot of the segments, worst first, beside the value on all rows.

        Parameters
        ----------
        segments
            The columns whose values divide the rows. A tuple of columns is their crossing.
        metric
            The metric's name. The default is AUC for scores, and else accuracy.
        min_count
            Values with fewer rows than this are pooled.

        Returns
        -------
        Chart
            An Altair chart.

        Examples
        --------
        >>> import polars as pl
        >>> import polarseval
        >>> df = pl.DataFrame({"label": [1, 0, 1, 0], "prediction": [1, 0, 0, 0], "region": ["N", "N", "S", "S"]})
        >>> chart = df.eval.plot.segments(segments="region", min_count=1)
        >>> chart.description
        'Segments, worst first. Dashed: all rows. Grey: too few events to judge.'
        """
        metric = describe_comparison(self._frame, label, prediction, metric, self._settings(options))[0].name
        own: dict[str, Any] = {"segments": segments, "metric": metric, "min_count": min_count}
        source = self._source("segments", {"label": label, "prediction": prediction, **own, **options})
        overall = source.ask("metrics", {*own, *INTERVALS}, metrics=metric)
        return charts.segments(source.ask("segments"), metric=metric, overall=overall)

    def weak_spots(
        self,
        label: Column = "label",
        prediction: Columns | None = None,
        *,
        features: Columns,
        metric: str | None = None,
        depth: int = 3,
        top: int = 10,
        baseline: str | None = None,
        **options: Unpack[SizedMetricOptions],
    ) -> Chart:
        """Draw the confirmed weak spots, worst first, each beside the value elsewhere or the baseline's.

        Parameters
        ----------
        features, metric, depth, top, baseline, ci, seed
            As in `weak_spots`.

        Returns
        -------
        Chart
            An Altair chart.

        Examples
        --------
        >>> import polars as pl
        >>> import polarseval
        >>> df = pl.DataFrame({"label": [1, 0] * 200, "prediction": [1, 0] * 100 + [0] * 200, "age": range(400)})
        >>> df.eval.plot.weak_spots(features="age").description
        'Weak spots, worst first.'
        """
        metric = describe_search(self._frame, label, prediction, metric, self._settings(options), ())[0].name
        own: dict[str, Any] = {"features": features, "metric": metric, "depth": depth, "top": top, "baseline": baseline}
        # Not through a Source, whose columns have other names than the rules need. No other query reads the plan.
        found = query(self._frame, "weak_spots", {"label": label, "prediction": prediction, **own, **options})
        return charts.weak_spots(found.collect(), metric=metric)
