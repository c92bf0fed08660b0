"""Metrics along time, and along the size of the training set."""

from typing import Unpack

import polars as pl

from polarseval.charts import marks, style, text
from polarseval.charts.figure import CURVE, METRIC, Chart, Figure, Look
from polarseval.charts.frames import extent, finite, require_columns
from polarseval.charts.names import metric_title
from polarseval.charts.style import number

MOST_DOTS = 60
# The columns of `monitor` that are drawn, the colour of each alarm, and the pixels that an episode's name needs.
WATCHED = ("reference", "status", "pattern", "since", "pooled_status")
SHADES = {"worse": "#CC3311", "better": "#228833", "shifted": style.GREY}
LABEL_ROOM = 55
# How a tick reads, by the largest unit that starts there.
DAYS = {"year": "%Y", "quarter": "%b %Y", "month": "%b %Y", "week": "%-d %b", "date": "%-d %b"}
TIMES = {"hours": "%H:%M", "minutes": "%H:%M"}


def over_time(frame: pl.DataFrame, *, time: str = "Period", **look: Unpack[Look]) -> Chart:
    """Draw metrics by period, with a panel for each metric.

    Parameters
    ----------
    frame
        The columns `[model], metric, period, value, [lower, upper]`. `period` is a Date, Datetime or number. Rows of a
        null model, such as the prevalence, are grey. In the result of `monitor`, the reference is dashed, episodes and
        unlabelled periods are shaded, and a period that fails its own test is ringed.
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
    watched = all(name in frame for name in WATCHED)
    leading = frame.columns[: frame.columns.index("period") * watched]
    by = [name for name in leading if name not in ("model", "metric")]
    own = ["period", "value", *_present(frame, *marks.BAND), *WATCHED * watched]
    keys = [frame[name] for name in _present(frame, "model")] + [frame["metric"].alias(METRIC)]
    long = pl.DataFrame([*keys, *(frame[name] for name in (*by, *own))])
    # A row of panels for each metric.
    long = long[long.select(pl.arg_sort_by(pl.int_range(pl.len()).min().over(METRIC), maintain_order=True)).to_series()]
    groups = pl.DataFrame([frame[name] for name in by]).n_unique() if by and frame.height else 1
    across = groups if groups <= 3 else None
    figure = Figure(long, own, look, size=(420, 120 if groups == 1 else 170), across=across, null_model="observed")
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
    placed = finite(figure.rows.with_columns(x=period, y="value", name=_names(figure.rows["period"])), "x")
    placed = placed.sort("x", maintain_order=True)
    rows = finite(placed, "y")
    y = number("y", None, tickCount=4)
    tips = {"name": "Period", "y": "Value"} | {end: end.capitalize() for end in _present(rows, *marks.BAND)}
    if watched:
        _mark_episodes(figure, placed, x)
        level = finite(placed.with_columns(y="reference"), "y")
        figure.draw(level.unique([*CURVE, "y"], maintain_order=True), {"type": "rule", **style.REFERENCE}, y=y)
        figure.notes += ["Dashed: the reference."] * (level.height > 0)
    marks.lines(figure, rows, x, y, tips)
    if rows["x"].n_unique() <= MOST_DOTS:
        marks.dots(figure, rows, x, y, tips, size=18)
    if watched:
        _ring_alarms(figure, rows, x, y, tips)
    figure.note_empty(rows, "it is undefined in every period")
    return figure.finish("Metrics over time", free=["y"])


def _names(periods: pl.Series) -> pl.Series:
    if periods.dtype != pl.Datetime:
        return periods.cast(pl.String)
    midnights = (periods.dt.time().cast(pl.Int64) == 0).all()
    return periods.dt.to_string("%F" if midnights else "%F %T")


def _mark_episodes(figure: Figure, rows: pl.DataFrame, x: style.Channel) -> None:
    """Shade each run of periods that are of one episode or unlabelled, and name it if there is room."""
    half = rows.select(pl.col("x").unique().sort().diff().min().fill_null(0) / 2).item()
    rows = rows.with_columns(text=pl.coalesce("pattern", pl.when(status="unlabelled").then("status")))
    runs = rows.group_by(*CURVE, pl.struct("text", "since").rle_id().over(CURVE).alias("run"), maintain_order=True).agg(
        pl.col("text", "pooled_status").first(), x=pl.min("x") - half, end=pl.max("x") + half
    )
    # All the models lack the same labels. An episode has its model's colour, or if there is only one, its status's.
    several = rows["series"].n_unique() > 1
    runs = runs.drop_nulls("text").with_columns(own=(pl.col("text") != "unlabelled") & several)
    runs = runs.filter(pl.col("own") | pl.struct("panel", "x", "own").is_first_distinct())
    shade, span = {"type": "rect", "opacity": 0.14}, {"x": x, "x2": {"field": "end"}}
    if (coloured := runs.filter("own")).height:
        figure.draw(coloured, shade | {"opacity": 0.1}, **span | figure.hue())
    for status, colour in SHADES.items():
        if (shaded := runs.filter(~pl.col("own"), pl.col("pooled_status").fill_null("shifted") == status)).height:
            figure.draw(shaded, shade | {"color": colour}, **span)
    runs = runs.with_columns(x=(pl.col("x") + pl.col("end")) / 2).sort("x", maintain_order=True)
    gap = pl.col("x").diff().over("panel") * figure.width / rows.select(pl.max("x") - pl.min("x")).item()
    named = runs.filter(gap.fill_null(LABEL_ROOM) >= LABEL_ROOM).with_columns(y=-6)
    for (own,), each in named.group_by("own", maintain_order=True):
        place = {"x": x, "y": style.PIXELS, "text": style.nominal("text")} | (figure.hue() if own else {})
        figure.draw(each, {"type": "text", "fontSize": 11, "fontStyle": "italic"}, **place)


def _ring_alarms(figure: Figure, rows: pl.DataFrame, x: style.Channel, y: style.Channel, tips: marks.Tips) -> None:
    hints = [*marks.hints(figure, tips), style.nominal("status", title="Status")]
    for status, colour in SHADES.items():
        if (ringed := rows.filter(status=status)).height:
            ring = {"type": "point", "size": 60, "color": colour, "strokeWidth": 1.3}
            figure.draw(ringed, ring, x=x, y=y, tooltip=hints)
    if rows["status"].is_in([*SHADES]).any():
        figure.notes.append("Ringed: a period that differs from it.")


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
