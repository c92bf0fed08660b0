"""Reliability diagrams."""

from typing import Unpack

import polars as pl

from polarseval.charts import marks, numbers, style
from polarseval.charts.figure import Chart, Figure, Look
from polarseval.charts.frames import extent, with_xy
from polarseval.charts.style import number


def calibration(frame: pl.DataFrame, **look: Unpack[Look]) -> Chart:
    """Draw a reliability diagram, zoomed to where the scores are. A dot's area grows with its bin's rows.

    Parameters
    ----------
    frame
        The result of `calibration`.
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
    gap = ((pl.col("observed") - pl.col("mean_score")).abs() * pl.col("count")).sum() / pl.col("count").sum()
    figure = Figure(frame, ["score_from", "count", "mean_score", "observed"], look, merit=-gap)
    rows = with_xy(figure.rows, "mean_score", "observed")
    low, high = extent(rows, "x", "y", pad=0.08)
    domain = (low if low > high - low else 0.0, min(high, 1.0) if high < 0.8 or low > 0.5 else 1.0)
    x, y = number("x", "Mean predicted probability", domain), number("y", "Observed share of positives", domain)
    marks.guide(figure, x, y, domain, domain)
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
    figure.note_undefined(rows, "there are no scores")
    return figure.finish("Reliability diagram")
