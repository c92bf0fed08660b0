"""Curves of one rate against another."""

from typing import Unpack

import numpy as np
import polars as pl
from scipy.special import ndtri

from polarseval.charts import marks, style
from polarseval.charts.figure import CURVE, Chart, Figure, Look
from polarseval.charts.frames import extent, finite, with_xy
from polarseval.charts.style import UNIT, Channel, number

DET_TICKS = (0.0001, 0.001, 0.01, 0.05, 0.2, 0.5, 0.8, 0.95, 0.99)
# Lift among the first few rows is noise, and would set the scale.
LIFT_FROM = 0.01


def roc(
    frame: pl.DataFrame, *, point: pl.DataFrame | None = None, area: pl.DataFrame | None = None, **look: Unpack[Look]
) -> Chart:
    """Draw ROC curves, with their bands if they have any.

    Parameters
    ----------
    frame
        The result of `roc`.
    point
        The operating points to mark: a result of `best_threshold` or `thresholds(at=...)`.
    area
        A result with the column `auc`, to print in a curve's own legend entry or panel title.
    **look
        `title`, `width`, `height` and `models`, as in `Look`.

    Returns
    -------
    Chart
        An Altair chart.

    Examples
    --------
    >>> import polars as pl
    >>> import polarseval
    >>> df = pl.DataFrame({"label": [1, 0, 1, 0], "score": [0.9, 0.6, 0.4, 0.2]})
    >>> chart = polarseval.charts.roc(df.eval.roc(), area=df.eval.auc())
    >>> chart.description
    'ROC curve. AUC 0.750.'
    """
    figure = Figure(frame, ["threshold", "fpr", "tpr"], look, merit=_area("fpr", "tpr"))
    figure.annotate(area, "auc", "AUC")
    x, y = number("x", "False positive rate", UNIT), number("y", "True positive rate", UNIT)
    marks.guide(figure, x, y, UNIT, UNIT)
    _curve(figure, with_xy(figure.rows, "fpr", "tpr"), x, y, _marked(figure, point, "fpr", "tpr"))
    return figure.finish("ROC curve")


def pr(
    frame: pl.DataFrame, *, point: pl.DataFrame | None = None, area: pl.DataFrame | None = None, **look: Unpack[Look]
) -> Chart:
    """Draw precision against recall, as the steps whose area is the average precision.

    The dashed line is the prevalence.

    Parameters
    ----------
    frame
        The result of `pr`.
    point
        The operating points to mark: a result of `best_threshold` or `thresholds(at=...)`.
    area
        A result with the column `average_precision`, to print in a curve's own legend entry or panel title.
    **look
        `title`, `width`, `height` and `models`, as in `Look`.

    Returns
    -------
    Chart
        An Altair chart.

    Examples
    --------
    >>> import polars as pl
    >>> import polarseval
    >>> df = pl.DataFrame({"label": [1, 0, 1, 0], "score": [0.9, 0.6, 0.4, 0.2]})
    >>> chart = polarseval.charts.pr(df.eval.pr(), point=df.eval.best_threshold())
    >>> chart.description
    'Precision-recall curve. Dot: threshold 0.9.'
    """
    figure = Figure(frame, ["threshold", "recall", "precision"], look, merit=_area("recall", "precision"))
    figure.annotate(area, "average_precision", "AP")
    x, y = number("x", "Recall", UNIT), number("y", "Precision", UNIT)
    rows = with_xy(figure.rows, "recall", "precision")
    chance = rows.group_by(CURVE, maintain_order=True).last().filter(pl.col("x") == 1)
    chance = chance.filter(pl.col("y").round(9).n_unique().over("panel") == 1).unique("panel", maintain_order=True)
    figure.draw(chance, {"type": "rule", **style.REFERENCE}, y=y)
    _curve(figure, marks.stepped(rows, 0.0), x, y, _marked(figure, point, "recall", "precision"))
    return figure.finish("Precision-recall curve")


def det(frame: pl.DataFrame, *, point: pl.DataFrame | None = None, **look: Unpack[Look]) -> Chart:
    """Draw misses against false alarms, on normal-deviate axes.

    Rates of 0 and 1 lie infinitely far out, and are left off.

    Parameters
    ----------
    frame
        The result of `det`.
    point
        The operating points to mark: a result of `best_threshold` or `thresholds(at=...)`.
    **look
        `title`, `width`, `height` and `models`, as in `Look`.

    Returns
    -------
    Chart
        An Altair chart.

    Examples
    --------
    >>> import polars as pl
    >>> import polarseval
    >>> df = pl.DataFrame({"label": [1, 0, 1, 0], "score": [0.9, 0.6, 0.4, 0.2]})
    >>> chart = polarseval.charts.det(df.eval.det())
    >>> chart.description
    'Detection error trade-off.'
    """
    figure = Figure(frame, ["threshold", "fpr", "fnr"], look, merit=-_area("fpr", "fnr"))

    def deviates(rows: pl.DataFrame) -> pl.DataFrame:
        return rows.with_columns(x=ndtri(rows["fpr"].to_numpy()), y=ndtri(rows["fnr"].to_numpy()))

    rows, low, high = finite(deviates(figure.rows), "x", "y"), float(ndtri(0.002)), float(ndtri(0.97))
    # Far enough to show where the two errors are equal, which for a good model is deep in the tail.
    balanced = rows.group_by(CURVE).agg(x=pl.max_horizontal("x", "y").min() - 0.7)
    domain = extent(balanced, "x", including=[low, high])[0], high
    ticks = [tick for tick in ndtri(DET_TICKS).tolist() if domain[0] <= tick <= high]
    percent = "format(cumulativeNormal(datum.value), '.2~%')"
    axis: Channel = {"values": ticks, "tickCount": len(ticks), "labelExpr": percent}
    x, y = number("x", "False positive rate", domain, **axis), number("y", "False negative rate", domain, **axis)
    marks.guide(figure, x, y, domain, domain)
    tips = {"threshold": "Threshold", "fpr": "False positive rate", "fnr": "False negative rate"}
    marks.lines(figure, rows, x, y, tips, clip=True)
    figure.note_undefined(rows, "no threshold makes both kinds of error")
    if point is not None:
        _mark(figure, marks.on_axes(figure, deviates(marks.operating(figure, point)), domain, "x", "y"), x, y)
    return figure.finish("Detection error trade-off")


def gains(frame: pl.DataFrame, *, point: pl.DataFrame | None = None, **look: Unpack[Look]) -> Chart:
    """Draw the share of positives found against the share of rows flagged.

    Parameters
    ----------
    frame
        The result of `gains`.
    point
        The operating points to mark: a result of `best_threshold` or `thresholds(at=...)`.
    **look
        `title`, `width`, `height` and `models`, as in `Look`.

    Returns
    -------
    Chart
        An Altair chart.

    Examples
    --------
    >>> import polars as pl
    >>> import polarseval
    >>> df = pl.DataFrame({"label": [1, 0, 1, 0], "score": [0.9, 0.6, 0.4, 0.2]})
    >>> chart = polarseval.charts.gains(df.eval.gains())
    >>> chart.description
    'Cumulative gains.'
    """
    figure = Figure(frame, ["threshold", "selection_rate", "gain"], look, merit=_area("selection_rate", "gain"))
    x = number("x", "Share of rows flagged", UNIT, format=".0%")
    y = number("y", "Share of positives found", UNIT, format=".0%")
    rows = with_xy(figure.rows, "selection_rate", "gain")
    origin = rows.unique(CURVE, keep="first", maintain_order=True).with_columns(x=0.0, y=0.0, threshold=np.inf)
    marks.guide(figure, x, y, UNIT, UNIT)
    _curve(figure, pl.concat([origin, rows]), x, y, _marked(figure, point, "selection_rate", "gain"))
    return figure.finish("Cumulative gains")


def lift(frame: pl.DataFrame, *, point: pl.DataFrame | None = None, **look: Unpack[Look]) -> Chart:
    """Draw how many times richer in positives the flagged rows are than all rows, from 1% flagged.

    Parameters
    ----------
    frame
        The result of `gains`.
    point
        The operating points to mark: a result of `best_threshold` or `thresholds(at=...)`.
    **look
        `title`, `width`, `height` and `models`, as in `Look`.

    Returns
    -------
    Chart
        An Altair chart.

    Examples
    --------
    >>> import polars as pl
    >>> import polarseval
    >>> df = pl.DataFrame({"label": [1, 0, 1, 0], "score": [0.9, 0.6, 0.4, 0.2]})
    >>> chart = polarseval.charts.lift(df.eval.gains())
    >>> chart.description
    'Lift.'
    """
    figure = Figure(frame, ["threshold", "selection_rate", "lift"], look, merit=_area("selection_rate", "lift"))
    rows = with_xy(figure.rows, "selection_rate", "lift").filter(pl.col("x") >= LIFT_FROM)
    marked = _marked(figure, point, "selection_rate", "lift")
    shown = rows if marked is None else pl.concat([rows, marked], how="diagonal")
    x = number("x", "Share of rows flagged", UNIT, format=".0%")
    y = number("y", "Lift", (0, extent(shown, "y", including=[0, 1], pad=0.05)[1]))
    marks.guide(figure, x, y, UNIT, [1, 1])
    _curve(figure, rows, x, y, marked)
    return figure.finish("Lift")


def cost_curve(frame: pl.DataFrame, *, point: pl.DataFrame | None = None, **look: Unpack[Look]) -> Chart:
    """Draw the lowest expected cost, under the dashed cost of flagging all or none.

    Parameters
    ----------
    frame
        The result of `cost_curve`.
    point
        The operating points to mark: a result of `best_threshold` or `thresholds(at=...)`. Each is a line here.
    **look
        `title`, `width`, `height` and `models`, as in `Look`.

    Returns
    -------
    Chart
        An Altair chart.

    Examples
    --------
    >>> import polars as pl
    >>> import polarseval
    >>> df = pl.DataFrame({"label": [1, 0, 1, 0], "score": [0.9, 0.6, 0.4, 0.2]})
    >>> chart = polarseval.charts.cost_curve(df.eval.cost_curve())
    >>> chart.description
    'Cost curve.'
    """
    columns = ["threshold", "probability_cost", "normalized_cost"]
    figure = Figure(frame, columns, look, size=(340, 240), merit=-_area(*columns[1:]))
    x = number("x", "Probability cost of the positive class", UNIT)
    y = number("y", "Normalised expected cost", (0, 0.5))
    marks.guide(figure, x, y, [0, 0.5, 1], [0, 0.5, 0])
    _curve(figure, with_xy(figure.rows, *columns[1:]), x, y, None)
    if point is not None:
        rows = finite(marks.operating(figure, point), "fpr", "fnr").with_columns(x=0, x2=1, y="fpr")
        rule = {"type": "rule", "strokeDash": [2, 2], "clip": True}
        figure.draw(rows, rule, x=x, y=y, x2={"field": "x2"}, y2={"field": "fnr"}, **figure.hue())
        marks.note_thresholds(figure, rows["threshold"], "Dotted line")
    return figure.finish("Cost curve")


def _area(x: str, y: str) -> pl.Expr:
    return (pl.col(x).diff().fill_null(pl.col(x)) * pl.col(y)).sum() / pl.col(x).max()


def _marked(figure: Figure, point: pl.DataFrame | None, x: str, y: str) -> pl.DataFrame | None:
    return None if point is None else with_xy(marks.operating(figure, point), x, y)


def _curve(figure: Figure, rows: pl.DataFrame, x: Channel, y: Channel, marked: pl.DataFrame | None) -> None:
    tips = {"threshold": "Threshold", "x": x["axis"]["title"][0], "y": y["axis"]["title"][0]}
    marks.lines(figure, rows, x, y, tips)
    figure.note_undefined(rows, "it needs both classes")
    if marked is not None:
        _mark(figure, marked, x, y)


def _mark(figure: Figure, rows: pl.DataFrame, x: Channel, y: Channel) -> None:
    marks.dots(figure, rows, x, y, {"threshold": "Threshold"}, size=80)
    marks.note_thresholds(figure, rows["threshold"], "Dot")
