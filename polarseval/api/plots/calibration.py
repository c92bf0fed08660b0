"""Charts of how true the probabilities are."""

from typing import Unpack

from polarseval import charts
from polarseval.api.plots.base import PlotBase, given
from polarseval.charts import Chart
from polarseval.inputs.columns import FrameT
from polarseval.inputs.options import Binning, Column, CurveOptions, Scores
from polarseval.queries.keywords import public


@public
class CalibrationPlots(PlotBase[FrameT]):
    def calibration(
        self,
        label: Column = "label",
        score: Scores = "score",
        *,
        bins: int | None = None,
        binning: Binning = "uniform",
        **options: Unpack[CurveOptions],
    ) -> Chart:
        """Draw the reliability diagram, zoomed to where the scores are.

        Parameters
        ----------
        bins
            The number of bins, by default 10.
        binning
            "uniform" bins are of equal width and "quantile" bins of equal size. "isotonic" finds its own.

        Returns
        -------
        Chart
            An Altair chart.

        Examples
        --------
        >>> import polars as pl
        >>> import polarseval
        >>> df = pl.DataFrame({"label": [1, 0, 1, 0], "score": [0.9, 0.6, 0.4, 0.2]})
        >>> chart = df.eval.plot.calibration(bins=2)
        >>> chart.description
        'Reliability diagram. Dot size: rows in the bin, 2.'
        """
        table = self._run("calibration", label=label, score=score, binning=binning, **given(bins=bins), **options)
        return charts.calibration(table)
