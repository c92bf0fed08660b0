"""The picture of a report's verdict."""

from typing import Unpack

import polars as pl

from polarseval.charts import marks, style
from polarseval.charts.figure import Chart, Figure, Look
from polarseval.charts.forest import forest, named
from polarseval.charts.frames import extent


def leads(frame: pl.DataFrame, axis: str, margin: float, percent: bool, **look: Unpack[Look]) -> Chart:
    """Each `rival` with the `value, lower, upper` of the lead over it, beside the band of leads too small to matter."""
    figure = Figure(frame, ["rival", "value"], look, size=(260, 0), hues=())
    domain = extent(figure.rows, "value", *marks.BAND, including=[-margin, margin], pad=0.08)
    x = style.number("value", axis, domain, format="~%" if percent else "~g")
    figure.name_series([""], colours=["black"])
    if margin * figure.width > domain[1] - domain[0]:
        band = {"type": "rect", "color": style.GREY, "opacity": 0.25}
        figure.draw(figure.everywhere(value=[-margin], end=[margin]), band, x=x, x2={"field": "end"})
        figure.notes.append("Shaded: leads too small to matter.")
    figure.draw(figure.everywhere(value=[0]), {"type": "rule", **style.REFERENCE}, x=x)
    forest(figure, named(figure.rows, "rival"), x, printed=False)
    return figure.finish(axis)
