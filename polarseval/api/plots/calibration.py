"""Charts of how true the probabilities are."""

from typing import Unpack

import polars as pl

from polarseval import charts
from polarseval.api.plots.base import PlotBase, given
from polarseval.api.plots.sizing import SizedCurveOptions, SizeOptions
from polarseval.charts import Chart
from polarseval.charts.reliability import before_and_after
from polarseval.charts.source import query
from polarseval.errors import EvalError
from polarseval.inputs.columns import FrameT
from polarseval.inputs.options import Binning, BinSpec, Column, Score, Scores
from polarseval.queries.keywords import public
from polarseval.queries.recalibration import CalibrateOptions, Choice, Recalibration


class SizedCalibrateOptions(CalibrateOptions, SizeOptions, total=False): ...


@public
class CalibrationPlots(PlotBase[FrameT]):
    def calibration(
        self,
        label: Column = "label",
        score: Scores = "score",
        *,
        bins: BinSpec | None = None,
        binning: Binning = "uniform",
        top_label: bool = False,
        **options: Unpack[SizedCurveOptions],
    ) -> Chart:
        """Draw the reliability diagram, zoomed to where the scores are.

        Parameters
        ----------
        bins
            The number of bins, by default 10, or a list of their edges.
        binning
            "uniform" bins are of equal width and "quantile" bins of equal size. "isotonic" finds its own, and
            "smooth" draws one curve through all the rows.
        top_label
            With class scores, draw the highest score of a row against whether that class is the true one.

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
        own = given(bins=bins, binning=binning, top_label=top_label)
        table = self._run("calibration", label=label, score=score, **own, **options)
        return charts.calibration(table, smooth=binning == "smooth", top_label=top_label)

    def calibrate(
        self,
        label: Column = "label",
        score: Score = "score",
        method: Choice = "auto",
        *,
        bins: BinSpec | None = None,
        binning: Binning | None = None,
        ci: float | None = None,
        **options: Unpack[SizedCalibrateOptions],
    ) -> Chart:
        """Draw the reliability diagram before and after calibration, on rows that did not fit the calibrator.

        Parameters
        ----------
        method
            "logistic", "isotonic", "temperature" or "auto", as in `calibrate`.
        bins
            The number of bins, or a list of their edges.
        binning
            "smooth", "uniform", "quantile" or "isotonic". By default "smooth", or with `bins` "uniform".
        seed
            The seed that deals the rows into quarters for holding out.

        Returns
        -------
        Chart
            An Altair chart. Raw margins have no curve before, and class scores have those of their top label.

        Examples
        --------
        >>> import polars as pl
        >>> import polarseval
        >>> df = pl.DataFrame({"label": [0, 1, 0, 1], "score": [0.5, 0.5, 0.9, 0.9], "rows": [900, 100, 500, 500]})
        >>> df.eval.plot.calibrate(count="rows").description
        'Reliability diagram. Logistic calibration, on rows that did not fit it. ...'
        """
        binning = binning or ("smooth" if bins is None else "uniform")
        self._settings({}, ci=ci, binning=binning, **given(bins=bins))  # refuses bad values before any row is read
        found = Recalibration(self._frame, label, self._settings(options, score=score), method)
        top_label = bool(found.model.classes)
        by = [pl.col(name).alias(found.task.titles[name]) for name in found.task.by]
        own = given(bins=bins, binning=binning, ci=ci, top_label=top_label, by=by or None)
        own |= {"cluster": "cluster"} if ci and "cluster" in found.task.titles else {}
        before, after = found.held_out("none"), found.held_out(found.method)
        if after is None:
            raise EvalError(f"There is no {found.method} fit once some of the rows are held out. Give more rows.")
        tables = [
            query(each[0], "calibration", each[1] | own).with_columns(model=pl.lit(name))
            for name, each in {"Before": before, "After": None if found.method == "none" else after}.items()
            if each
        ]
        return before_and_after(pl.concat(tables).collect(), found.method, binning == "smooth", top_label)
