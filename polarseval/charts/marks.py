"""The layers that line charts share. Rows have `panel, series, x, y`, and for a band `lower, upper`."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from polarseval.charts import numbers, style, text
from polarseval.charts.figure import CURVE, Figure
from polarseval.charts.frames import finite, require_columns
from polarseval.charts.style import Channel
from polarseval.charts.thinning import visible
from polarseval.counts.confusion import Outcomes
from polarseval.inputs.costs import OUTCOMES
from polarseval.metrics.label import fnr, fpr, precision, recall, selection_rate

Tips = dict[str, str]  # the title of each field in a tooltip

BAND = ("lower", "upper")
RATES = {"recall": "Recall", "precision": "Precision", "fpr": "False positive rate", "selection_rate": "Share flagged"}
CELLS = ("threshold", *OUTCOMES)


def stepped(rows: pl.DataFrame, start: float | None = None) -> pl.DataFrame:
    """With the corners that make each y hold from the previous x, and the first from `start`.

    A corner is no result of its own, so each row keeps its `own_x` for the tooltip.
    """
    rows = rows.with_row_index("at").with_columns(own_x="x")
    corners = rows.with_columns(pl.col("x").shift(fill_value=start).over(CURVE)).drop_nulls("x")
    return pl.concat([corners, rows]).sort("at", maintain_order=True).drop("at")


def lines(figure: Figure, rows: pl.DataFrame, x: Channel, y: Channel, tips: Tips, clip: bool = False) -> None:
    """A thinned line for each series, through its rows in their order, over its band."""
    rows = _thinned(figure, finite(rows, "x", "y"), x, y)
    if "own_x" in rows:
        tips = {"own_x" if field == "x" else field: title for field, title in tips.items()}
    if "lower" in rows:
        band = {"type": "area", "opacity": 0.16, "order": False, "clip": clip}
        figure.draw(rows, band, x=x, y=y | {"field": "lower"}, y2={"field": "upper"}, **figure.hue())
    line = {"type": "line", "strokeWidth": 1.8, "strokeJoin": "round", "order": False, "clip": clip}
    figure.draw(rows, line, x=x, y=y, tooltip=hints(figure, tips), **figure.hue("strokeDash"))
    # A line that goes nowhere would not show.
    alone = rows.filter(pl.struct("x", "y").n_unique().over(CURVE) == 1)
    if alone.height:
        dots(figure, alone, x, y, tips)


def dots(figure: Figure, rows: pl.DataFrame, x: Channel, y: Channel, tips: Tips, size: int = 28) -> None:
    mark = {"type": "circle", "size": size, "opacity": 1}
    if all(name in rows for name in RATES):  # an operating point
        tips = tips | RATES
    figure.draw(finite(rows, "x", "y"), mark, x=x, y=y, tooltip=hints(figure, tips), **figure.hue())


def guide(figure: Figure, x: Channel, y: Channel, xs: Sequence[float], ys: Sequence[float]) -> None:
    """A dashed reference line through the same points in each panel."""
    figure.draw(figure.everywhere(x=xs, y=ys), {"type": "line", "order": False, **style.REFERENCE}, x=x, y=y)


def hints(figure: Figure, tips: Tips) -> list[Channel]:
    named = [style.nominal("series", title="Series")] if any(figure.series) else []
    return named + style.tooltip(tips)


def operating(figure: Figure, point: pl.DataFrame) -> pl.DataFrame:
    """The rates at each operating point. That of given predictions has no threshold."""
    require_columns(point, [*OUTCOMES])
    if "threshold" not in point:
        point = point.with_columns(threshold=pl.lit(None, pl.Float64))
    cells: Any = (pl.col(name).cast(pl.Float64) for name in OUTCOMES)  # the formulas take expressions too
    pair = Outcomes(*cells)
    found, selected = recall(pair), selection_rate(pair)
    rates = {"fpr": fpr(pair), "fnr": fnr(pair), "precision": precision(pair), "selection_rate": selected}
    return figure.place(point, CELLS).with_columns(**rates, tpr=found, recall=found, gain=found, lift=found / selected)


def mark_thresholds(figure: Figure, point: pl.DataFrame | None, x: Channel) -> None:
    """An upright line at each operating point, with its `name` if it has one."""
    if point is None:
        return
    named = "name" in point and point.columns.index("name") >= len(figure.keys)
    rows = figure.place(point, ["threshold", *["name"] * named]).rename({"threshold": "x"})
    rows = on_axes(figure, finite(rows, "x"), x["scale"]["domain"], "x")
    # A line that holds for every series of its panel takes no colour.
    shared = rows.select((pl.len().over("panel", "x") >= pl.col("series").n_unique().over("panel")).all()).item()
    dotted = {"type": "rule", "strokeDash": [2, 2], "strokeWidth": 1.2}
    drawn, hue = (rows.unique(["panel", "x"], maintain_order=True), {}) if shared else (rows, figure.hue())
    figure.draw(drawn, dotted, x=x, **hue)
    if not named:
        note_thresholds(figure, rows["x"], "Dotted line")
        return
    rows = rows.unique(["panel", "x", "name"], maintain_order=True)
    words = [f"{text.spell(name)} {numbers.threshold(at)}" for name, at in rows.select("name", "x").rows()]
    # Above the plot and one over another, so that they cover neither data nor each other.
    level = pl.int_range(pl.len()).over("panel")
    rows = rows.with_columns(text=pl.Series(words, dtype=pl.String), y=-8 - 12 * level)
    figure.draw(rows, {"type": "text", "fontSize": 11}, x=x, y=style.PIXELS, text=style.nominal("text"))


def on_axes(figure: Figure, marked: pl.DataFrame, domain: style.Domain, *columns: str) -> pl.DataFrame:
    """The operating points that the axes reach, with a note if they miss one."""
    inside = marked.filter(pl.all_horizontal(pl.col(columns).is_between(*domain)))
    if inside.height < marked.height:
        figure.notes.append("A marked threshold lies outside the plot.")
    return inside


def note_thresholds(figure: Figure, thresholds: pl.Series, mark: str) -> None:
    if thresholds.has_nulls():
        figure.notes.append(f"{mark}: the predictions.")
    elif thresholds.n_unique() == 1:
        figure.notes.append(f"{mark}: threshold {numbers.threshold(thresholds[0])}.")
    elif len(thresholds):
        figure.notes.append(f"{mark}s: the chosen thresholds.")


def _thinned(figure: Figure, rows: pl.DataFrame, x: Channel, y: Channel) -> pl.DataFrame:
    if rows.is_empty():
        return rows
    rows = rows.with_row_index("at").sort(pl.col("at").min().over(CURVE), maintain_order=True)

    def pixels(name: str, channel: Channel, length: int) -> pl.Expr:
        value, domain = pl.col(name).cast(pl.Float64), channel["scale"].get("domain")
        if channel["scale"].get("type") == "log":
            value, domain = value.log(), None
        low, high = domain or (value.min().over(CURVE), value.max().over(CURVE))
        return ((value - low) / (high - low) * length).fill_nan(0).fill_null(0).clip(-1e6, 1e6)

    heights = [pixels(name, y, figure.height) for name in ("y", *BAND) if name in rows]
    across, *up = (column.to_numpy() for column in rows.select(pixels("x", x, figure.width), *heights))
    starts = rows.select(pl.col("at") == pl.col("at").min().over(CURVE)).to_series().to_numpy()
    return rows[visible(across, up, starts)]
