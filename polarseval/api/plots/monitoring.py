"""Charts of what changed over time."""

from collections.abc import Sequence
from typing import Any, Unpack

import polars as pl

from polarseval.api.plots.base import PlotBase
from polarseval.api.plots.sizing import SizedMetricOptions, SizeOptions
from polarseval.charts import Chart, over_time
from polarseval.charts.change import explain_change
from polarseval.charts.source import query
from polarseval.diagnosis.periods import Every
from polarseval.inputs.columns import ColumnFinder, FrameT
from polarseval.inputs.options import Column, Columns
from polarseval.queries.comparisons import describe_comparison
from polarseval.queries.keywords import public
from polarseval.queries.monitoring import ChangeOptions


class SizedChangeOptions(ChangeOptions, SizeOptions, total=False): ...


@public
class MonitoringPlots(PlotBase[FrameT]):
    """Charts of what changed over time."""

    def monitor(
        self,
        label: Column = "label",
        prediction: Columns | None = None,
        *,
        time: Column,
        every: Every | None = None,
        reference: Column | None = None,
        metrics: str | Sequence[str] | None = None,
        **options: Unpack[SizedMetricOptions],
    ) -> Chart:
        """Draw each metric by period beside its reference, with outages, steps and trends marked.

        Parameters
        ----------
        time, every, reference, metrics
            As in `monitor`.

        Returns
        -------
        Chart
            An Altair chart.

        Examples
        --------
        >>> df.with_row_index("day").eval.plot.monitor(time="day", every=4, metrics="accuracy").description
        'Metrics over time. Dashed: the reference.'
        """
        own: dict[str, Any] = {"time": time, "every": every, "reference": reference, "metrics": metrics}
        found = query(self._frame, "monitor", {"label": label, "prediction": prediction, **own, **options}).collect()
        if metrics is None:
            # Where every row has its label, that needs no panel.
            found = found.filter((pl.col("metric") != "labelled") | (pl.col("value") < 1).any().over("metric"))
        return over_time(found, time=ColumnFinder(self._frame).one(time, "time").title)

    def explain_change(
        self,
        label: Column = "label",
        prediction: Columns | None = None,
        *,
        after: Column,
        features: Columns,
        metric: str | None = None,
        **options: Unpack[SizedChangeOptions],
    ) -> Chart:
        """Draw a change in a metric beside its parts: the mix of rows, and the change within rows that are alike.

        Parameters
        ----------
        after, features, seed
            As in `explain_change`.

        Returns
        -------
        Chart
            An Altair chart.

        Examples
        --------
        >>> df.eval.plot.explain_change(after=pl.col("other") > 0.37, features="region").description
        'The parts of a change. Grey: not established.'
        """
        metric = describe_comparison(self._frame, label, prediction, metric, self._settings(options))[0].name
        own: dict[str, Any] = {"after": after, "features": features, "metric": metric}
        found = query(self._frame, "explain_change", {"label": label, "prediction": prediction, **own, **options})
        return explain_change(found.collect(), metric=metric)
