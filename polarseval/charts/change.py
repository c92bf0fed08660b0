"""A change in a metric, split into its parts."""

from typing import Any, Unpack

import polars as pl

from polarseval.charts import marks, style, text
from polarseval.charts.figure import Chart, Figure, Look
from polarseval.charts.forest import forest, named
from polarseval.charts.frames import extent
from polarseval.charts.names import metric_name

TITLES = {"total": "Total change", "mix": "Mix of rows", "within": "Within like rows"}
# A feature stands under the mix, and a segment under the change within.
ORDER = ("total", "mix", "feature", "within", "segment")


def explain_change(frame: pl.DataFrame, *, metric: str | None = None, **look: Unpack[Look]) -> Chart:
    """Draw a change with its interval, then the mix with its features, then the change within with its segments.

    Parameters
    ----------
    frame
        The result of `explain_change`.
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
    >>> from polarseval.charts.change import explain_change
    >>> df = pl.DataFrame({"label": [1, 0] * 200, "prediction": [1, 0] * 100 + [0] * 200, "day": range(400)})
    >>> found = df.with_columns(shop=pl.col("day") % 3).eval.explain_change(after=pl.col("day") >= 200, features="shop")
    >>> explain_change(found, metric="accuracy").description
    'The parts of a change. Grey: not established.'
    """
    columns = ["part", "difference", "status", "feature", "description"]
    figure = Figure(frame, columns, look, size=(260, 0), across=1)
    rows = figure.rows.drop_nulls("difference").rename({"difference": "value"})
    rows = rows.sort(pl.col("part").cast(pl.Enum(ORDER)), maintain_order=True)
    about = pl.when(part="feature").then("feature").otherwise("description")
    rows = rows.with_columns(line=pl.struct("part", about=about), faint=pl.col("status").fill_null("ok") == "ok")
    title = f"Change in {metric_name(metric)}" if metric else "Change"
    x = style.number("value", title, extent(rows, "value", *marks.BAND, including=[0], pad=0.06))
    figure.draw(figure.everywhere(value=[0]), {"type": "rule", **style.REFERENCE}, x=x)
    figure.notes += ["Grey: not established."] * rows["faint"].any()
    forest(figure, named(rows, "line", _name), x)
    return figure.finish("The parts of a change")


def _name(line: dict[str, Any]) -> str:
    word = "by" if line["part"] == "feature" else "where"
    return TITLES.get(line["part"]) or f"\N{HORIZONTAL ELLIPSIS} {word} {text.spell(line['about'])}"
