"""Weak spots beside the rows that they are set against."""

from typing import Unpack

import polars as pl

from polarseval.charts import marks, style, text
from polarseval.charts.figure import CURVE, Chart, Figure, Look
from polarseval.charts.forest import forest
from polarseval.charts.frames import extent
from polarseval.charts.names import metric_title


def weak_spots(frame: pl.DataFrame, *, metric: str | None = None, **look: Unpack[Look]) -> Chart:
    """Draw each weak spot with its interval and its number of rows, beside the value elsewhere or the baseline's.

    Parameters
    ----------
    frame
        The result of `weak_spots`.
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
    >>> df = pl.DataFrame({"label": [1, 0] * 200, "prediction": [1, 0] * 100 + [0] * 200, "age": range(400)})
    >>> chart = polarseval.charts.weak_spots(df.eval.weak_spots(features="age"), metric="balanced_accuracy")
    >>> chart.description
    'Weak spots, worst first.'
    """
    figure = Figure(frame, ["rule", "count", "value", "elsewhere", "description"], look, size=(260, 0), across=1)
    rows = figure.keep_worst(figure.rows, "rule", pl.int_range(pl.len()).over(CURVE), "worst spots of {:,}")
    rules = rows.unique("rule", maintain_order=True)
    names = pl.Series(text.wrapped(map(text.spell, rules["description"]), 34), dtype=pl.String)
    rows = rows.with_columns(
        name=pl.col("rule").replace(rules["rule"], names),
        remark=pl.Series([f"{count:,} rows" for count in rows["count"]], dtype=pl.String),
    )
    yardstick, title = ("baseline", "Baseline") if "baseline" in rows else ("elsewhere", "Elsewhere")
    x = style.number("value", metric_title(metric or "value"), extent(rows, "value", yardstick, *marks.BAND, pad=0.04))
    if rows.is_empty():
        figure.notes.append("No weak spot was confirmed.")
        figure.height = figure.look.get("height", 40)
        figure.draw(rows, {"type": "point"}, x=x)
        return figure.finish("Weak spots")
    if "" in figure.series:
        figure.name_series(["In the spot"])
        rows = rows.with_columns(series=pl.lit("In the spot"))
    models, parts = [*figure.series], [rows]
    for name in models:
        # Each model is followed by its yardstick, in grey and with the same shape.
        look_of_model = figure.series[name] = figure.series.pop(name)
        series = figure.add_reference(f"{title} ({name})" if models[1:] else title)
        figure.series[[*figure.series][-1]]["shape"] = look_of_model["shape"]
        parts.append(rows.filter(series=name).select("panel", "name", series, value=yardstick))
    forest(figure, pl.concat(parts, how="diagonal"), x)
    return figure.finish("Weak spots, worst first")
