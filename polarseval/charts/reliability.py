"""Reliability diagrams."""

from typing import Unpack

import polars as pl

from polarseval.charts import marks, numbers, style
from polarseval.charts.figure import CURVE, Chart, Figure, Look
from polarseval.charts.frames import extent, with_xy
from polarseval.charts.style import Channel, number


def calibration(frame: pl.DataFrame, *, smooth: bool = False, top_label: bool = False, **look: Unpack[Look]) -> Chart:
    """Draw a reliability diagram, zoomed to where the scores are. A dot's area grows with its bin's rows.

    Parameters
    ----------
    frame
        The result of `calibration`.
    smooth
        Draw a line over its band, for a result of `binning="smooth"`.
    top_label
        Title the axes for a result of `top_label=True`.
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
    >>> chart = polarseval.charts.calibration(df.eval.calibration(bins=2))
    >>> chart.description
    'Reliability diagram. Dot size: rows in the bin, 2.'
    """
    return _diagram(frame, smooth, top_label, look)


def before_and_after(frame: pl.DataFrame, method: str, smooth: bool, top_label: bool) -> Chart:
    """The same for held-out rows, whose models are "Before" and "After"."""
    note = f"{method.capitalize()} calibration, on rows that did not fit it."
    note = "No method of calibration helps on held-out rows." if method == "none" else note
    return _diagram(frame, smooth, top_label, {"models": ["Before", "After"]}, note)


def _diagram(frame: pl.DataFrame, smooth: bool, top_label: bool, look: Look, *notes: str) -> Chart:
    gap = ((pl.col("observed") - pl.col("mean_score")).abs() * pl.col("count")).sum() / pl.col("count").sum()
    figure = Figure(frame, ["score_from", "count", "mean_score", "observed"], look, merit=-gap)
    figure.notes += notes
    rows = with_xy(figure.rows, "mean_score", "observed")
    low, high = extent(rows, "x", "y", pad=0.08)
    domain = (low if low > high - low else 0.0, min(high, 1.0) if high < 0.8 or low > 0.5 else 1.0)
    stated = "probability of the top class" if top_label else "predicted probability"
    x = number("x", stated.capitalize() if smooth else f"Mean {stated}", domain)
    y = number("y", "Observed accuracy" if top_label else "Observed share of positives", domain)
    marks.guide(figure, x, y, domain, domain)
    (_curves if smooth else _bins)(figure, rows, x, y)
    figure.note_undefined(rows, "there are no scores")
    return figure.finish("Reliability diagram")


def _curves(figure: Figure, rows: pl.DataFrame, x: Channel, y: Channel) -> None:
    marks.lines(figure, rows, x, y, {"x": "Score", "y": "Observed"}, clip=True)
    # A smooth line looks as sure where there are few rows as where there are many.
    share = pl.col("count").cum_sum().over(CURVE) / pl.col("count").sum().over(CURVE)
    tenth = (share * 10 + 1e-9).floor().clip(upper_bound=9)
    marked = rows.with_columns(tenth=tenth).filter(pl.col("tenth") > 0).unique([*CURVE, "tenth"], keep="first")
    marks.dots(figure, marked.sort(*CURVE, "x"), x, y, {"x": "Score", "y": "Observed"}, size=16)
    figure.notes.append("Smooth curve, with a dot after each tenth of the rows.")


def _bins(figure: Figure, rows: pl.DataFrame, x: Channel, y: Channel) -> None:
    if "lower" in rows:
        whisker = {"type": "rule", "opacity": 0.55, "strokeWidth": 1.2, "clip": True}
        figure.draw(rows, whisker, x=x, y=y | {"field": "lower"}, y2={"field": "upper"}, **figure.hue())
    tips = {"x": "Mean score", "y": "Observed", "count": "Rows"}
    marks.lines(figure, rows.drop(marks.BAND, strict=False), x, y, tips)
    scale = {"domain": [0, extent(rows, "count", including=[0])[1]], "range": [12, min(figure.width / 4, 70)]}
    size = style.quantitative("count", scale=scale, legend=None)
    if rows.height:
        fewest, most = (numbers.count(each) for each in rows["count"].sort().gather([0, -1]))
        figure.notes.append(f"Dot size: rows in the bin, {fewest}{f' to {most}' * (most != fewest)}.")
    dot = {"type": "circle", "opacity": 0.9}
    figure.draw(rows, dot, x=x, y=y, size=size, tooltip=marks.hints(figure, tips), **figure.hue())
