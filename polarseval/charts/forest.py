"""The layers of a forest plot. Rows have `name, value`, and may have `lower, upper`, a `remark` and `faint`."""

from collections.abc import Callable
from typing import Any

import polars as pl

from polarseval.charts import marks, numbers, style, text
from polarseval.charts.figure import Figure
from polarseval.charts.frames import finite
from polarseval.charts.sizes import PHONE
from polarseval.charts.style import Channel


def forest(figure: Figure, rows: pl.DataFrame, x: Channel, printed: bool = True, title: str | None = None) -> None:
    """A line for each name with a dot for each series, and if `printed` their values beside the plot."""
    names = rows["name"].unique(maintain_order=True).to_list()
    series, lines = len(figure.series), max(len(names), 1)
    if printed:
        parts = [pl.Series([numbers.number(value) for value in rows["value"]], dtype=pl.String)]
        parts += [rows["remark"]] if "remark" in rows else []
        rows = rows.with_columns(text=pl.concat_str(parts, separator="\N{EM SPACE}", ignore_nulls=True))
    label, dots = text.height(names) * style.LINE_HEIGHT, series * (12 if printed else 8)
    # On a phone each name stands over its dots, and not beside them.
    above = label if figure.narrow and printed else 0
    step = max(label, above + dots) + 10
    figure.height = figure.look.get("height", step * lines)
    axis: Channel = {"grid": series > 1 or above > 0, "tickBand": "extent", "gridOpacity": 0.6}
    if above:
        figure.width = PHONE - round(max(map(text.span, rows["text"]), default=0) * style.LETTER * 0.9) + 20
        axis |= {"labelAlign": "left", "labelBaseline": "top", "labelPadding": -4, "labelFontWeight": "bold"}
        axis["labelOffset"] = 4 - figure.height / lines / 2
    position = {"x": x, "y": style.category("name", names, title, **axis)}
    if series > 1 or above:
        scale = {"domain": list(figure.series), "range": [above + 5, figure.height / lines - 5]}
        # Without a sort of its own, Vega-Lite would paste the names into code.
        position["yOffset"] = style.nominal("series", scale=scale, sort="ascending")
    if "faint" in rows and rows["faint"].any():
        _dots(figure, rows.filter("faint"), position | {"color": {"value": style.GREY}}, 0.55)
    _dots(figure, rows.filter(~pl.col("faint")) if "faint" in rows else rows, position | figure.hue(), 1)
    if printed:
        beside: Any = position | {"x": {"value": figure.width + 8}, "text": style.nominal("text")}
        figure.draw(rows, {"type": "text", "align": "left", "fontSize": 11}, **beside)
    figure.note_empty(rows, "there is nothing to estimate")


def named(rows: pl.DataFrame, column: str, spell: Callable[[Any], str] = text.spell) -> pl.DataFrame:
    """With the `name` of each row, spelt from its value in this column."""
    values = rows[column].unique(maintain_order=True)
    names = pl.Series("name", text.wrapped(map(spell, values)), pl.String)
    return rows.join(pl.DataFrame([values, names]), on=column, nulls_equal=True, maintain_order="left")


def _dots(figure: Figure, rows: pl.DataFrame, channels: dict[str, Any], opacity: float) -> None:
    rows, x = finite(rows, "value"), channels["x"]
    if "lower" in rows:
        bounded = rows.filter(pl.any_horizontal(pl.col(marks.BAND).is_not_null()))
        if domain := x["scale"].get("domain"):
            # A one-sided or unbounded interval runs to the edge.
            ends = zip(marks.BAND, domain, strict=True)
            bounded = bounded.with_columns(pl.col(end).fill_null(edge).clip(*domain) for end, edge in ends)
        whisker: Any = channels | {"x": x | {"field": "lower"}, "x2": {"field": "upper"}}
        figure.draw(finite(bounded, *marks.BAND), {"type": "rule", "strokeWidth": 1.5, "opacity": opacity}, **whisker)
    tips = marks.hints(figure, {name: name.capitalize() for name in ("name", "value", *marks.BAND) if name in rows})
    dot = {"type": "point", "filled": True, "size": 48, "opacity": opacity}
    figure.draw(rows, dot, tooltip=tips, **figure.hue("shape") | channels)
