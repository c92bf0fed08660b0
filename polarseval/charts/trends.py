"""Metrics along time, and along the size of the training set."""

from typing import Unpack

import polars as pl

from polarseval.charts import marks, text
from polarseval.charts.figure import METRIC, Chart, Figure, Look
from polarseval.charts.frames import extent, finite, require_columns
from polarseval.charts.names import metric_title
from polarseval.charts.style import number

MOST_DOTS = 60
# How a tick reads, by the largest unit that starts there.
DAYS = {"year": "%Y", "quarter": "%b %Y", "month": "%b %Y", "week": "%-d %b", "date": "%-d %b"}
TIMES = {"hours": "%H:%M", "minutes": "%H:%M"}


def over_time(frame: pl.DataFrame, *, time: str = "Period", **look: Unpack[Look]) -> Chart:
    """Draw metrics by period, with a panel for each metric.

    Parameters
    ----------
    frame
        The columns `[model], metric, period, value, [lower, upper]`. `period` is a Date, Datetime or number. Rows of a
        null model, such as the prevalence, are grey.
    time
        The title of the time axis.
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
    >>> results = pl.DataFrame({"metric": "auc", "period": [1, 2, 3], "value": [0.84, 0.83, 0.76]})
    >>> chart = polarseval.charts.over_time(results, time="Week")
    >>> chart.description
    'Metrics over time.'
    """
    require_columns(frame, ["metric", "period", "value"])
    metric = pl.col("metric").alias(METRIC)
    long = frame.select(*_present(frame, "model"), metric, "period", "value", *_present(frame, *marks.BAND))
    figure = Figure(long, ["period", "value"], look, size=(420, 120), across=1, null_model="observed")
    dtype, period = frame.schema["period"], pl.col("period")
    x = number("x", text.spell(time))
    if dtype in (pl.Date, pl.Datetime):
        # The wall-clock time on a UTC scale, so that the viewer's time zone moves nothing.
        period = period.cast(pl.Datetime("ms")) if dtype == pl.Date else period.dt.replace_time_zone(None)
        period = period.dt.epoch("ms")
        x |= {"type": "temporal", "scale": {"type": "utc"}}
        x["axis"] |= {"format": DAYS | TIMES}
    else:
        x["axis"] |= {"format": "~r"} | ({"tickMinStep": 1} if dtype.is_integer() else {})
    rows = finite(figure.rows.with_columns(x=period, y="value"), "x", "y").sort("x", maintain_order=True)
    y, tips = number("y", None, tickCount=4), {"y": "Value"}
    marks.lines(figure, rows, x, y, tips)
    if rows["x"].n_unique() <= MOST_DOTS:
        marks.dots(figure, rows, x, y, tips, size=18)
    figure.note_empty(rows, "it is undefined in every period")
    return figure.finish("Metrics over time", free=["y"])


def learning_curve(frame: pl.DataFrame, *, metric: str = "value", **look: Unpack[Look]) -> Chart:
    """Draw test (solid) and training (dashed) results against the number of training rows.

    Parameters
    ----------
    frame
        The columns `[model], rows, test, [train], [lower, upper]`, with a row for each size. The band is that of
        `test`.
    metric
        The metric's name, for the axis.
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
    >>> results = pl.DataFrame({"rows": [10, 100], "test": [0.7, 0.8]})
    >>> chart = polarseval.charts.learning_curve(results, metric="accuracy")
    >>> chart.description
    'Learning curve.'
    """
    require_columns(frame, ["rows", "test"])
    own = frame.select(*_present(frame, "model"), "rows", "test", *_present(frame, "train", *marks.BAND))
    figure = Figure(own, ["rows", "test"], look, size=(340, 240))
    rows = figure.rows.with_columns(x="rows", y="test").sort("x", maintain_order=True)
    x = number("x", "Training rows", (0, 1.04 * extent(rows, "x", including=[0])[1]))
    y = number("y", metric_title(metric), extent(rows, "test", "train", *marks.BAND, pad=0.05))
    tips = {"x": "Training rows", "y": "Value"}
    if "train" in rows:
        training = finite(rows.with_columns(y="train"), "y")
        figure.draw(training, {"type": "line", "strokeDash": [4, 3], "strokeWidth": 1.2}, x=x, y=y, **figure.hue())
        figure.notes.append("Solid: test. Dashed: training.")
    marks.lines(figure, rows, x, y, tips)
    marks.dots(figure, rows, x, y, tips)
    figure.note_undefined(finite(rows, "y"), "it is undefined at every size")
    return figure.finish("Learning curve")


def _present(frame: pl.DataFrame, *names: str) -> list[str]:
    return [name for name in names if name in frame]
