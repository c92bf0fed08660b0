"""Models in order: the leaderboard and the critical-difference diagram."""

from typing import Unpack

import numpy as np
import polars as pl

from polarseval.charts import marks, numbers, style, text
from polarseval.charts.figure import Chart, Figure, Look
from polarseval.charts.forest import forest, named
from polarseval.charts.frames import extent, require_columns
from polarseval.charts.names import metric_title

BAR_GAP = 7


def leaderboard(frame: pl.DataFrame, *, metric: str | None = None, **look: Unpack[Look]) -> Chart:
    """Draw the models best first, with their intervals and the ranks that each could hold.

    Those that cannot be the best are grey. Past 30 models, the best are shown.

    Parameters
    ----------
    frame
        The result of `leaderboard`.
    metric
        The metric's name, for the axis.
    **look
        `title`, `width` and `height`, as in `Look`.

    Returns
    -------
    Chart
        An Altair chart.

    Examples
    --------
    >>> import polars as pl
    >>> import polarseval
    >>> df = pl.DataFrame({"label": [1, 0, 1, 0], "old": [0.6, 0.7, 0.4, 0.2], "new": [0.9, 0.6, 0.4, 0.2]})
    >>> chart = polarseval.charts.leaderboard(df.eval.leaderboard(score=["old", "new"]), metric="auc")
    >>> chart.description
    'Leaderboard. The ranges of ranks hold for all models together.'
    """
    figure = Figure(frame, ["model", "value", "rank", "best_rank", "worst_rank"], look, size=(260, 0), hues=())
    rows = figure.keep_worst(figure.rows, "model", pl.col("rank"), "best of {:,} models")
    best, worst = pl.col("best_rank"), pl.col("worst_rank")
    ranks = pl.when(best == worst).then(pl.format("rank {}", best)).otherwise(pl.format("rank {} to {}", best, worst))
    rows = rows.with_columns(remark=ranks, faint=(best > 1).fill_null(False))
    figure.name_series([""], colours=["black"])
    x = style.number("value", metric_title(metric or "value"), extent(rows, "value", *marks.BAND, pad=0.04))
    forest(figure, named(rows, "model"), x)
    figure.notes.append("The ranges of ranks hold for all models together.")
    if rows["faint"].any():
        figure.notes.append("Grey: another model is better.")
    return figure.finish("Leaderboard")


def rank_models(frame: pl.DataFrame, **look: Unpack[Look]) -> Chart:
    """Draw the models' mean ranks, best first. A bar joins those within the critical difference of each other.

    Parameters
    ----------
    frame
        The result of `rank_models`.
    **look
        `title`, `width` and `height`, as in `Look`.

    Returns
    -------
    Chart
        An Altair chart.

    Examples
    --------
    >>> import polars as pl
    >>> import polarseval
    >>> runs = pl.DataFrame({"model": [*"aabb"], "dataset": [1, 2, 1, 2], "auc": [0.8, 0.7, 0.9, 0.8]})
    >>> chart = polarseval.charts.rank_models(runs.eval.rank_models("auc"))
    >>> chart.description
    "Critical-difference diagram. Bars join models within the critical difference, 1.39. Friedman's ..."
    """
    require_columns(frame, ["model", "mean_rank", "critical_difference", "p_value"])
    own = frame.select("mean_rank", "critical_difference", "p_value", "model")
    figure = Figure(own, ["mean_rank"], look, size=(320, 0), hues=())
    rows = figure.rows.drop_nulls("mean_rank").sort("mean_rank", maintain_order=True)
    names, ranks = text.labels(rows["model"]), rows["mean_rank"].to_numpy()
    critical, p_value = rows.select("critical_difference", "p_value").row(0) if rows.height else (None, None)
    # From each model to the last one within reach, unless an earlier bar already covers them.
    reach = ranks.searchsorted(ranks + (np.inf if critical is None else critical), "right") - 1
    starts = np.flatnonzero((reach > np.arange(len(ranks))) & (np.diff(reach, prepend=-1) > 0))
    bars = pl.DataFrame({"x": ranks[starts], "x2": ranks[reach[starts]], "y": 10 + BAR_GAP * np.arange(len(starts))})

    top, step = 10 + BAR_GAP * len(starts), text.height(names) * style.LINE_HEIGHT + 9
    figure.height = look.get("height", top + step * max(len(names), 1))
    most = max(len(names), 2)
    ticks: style.Channel = {"orient": "top", "tickMinStep": 1, "tickCount": min(most, 10)}
    x = style.number("x", "Mean rank (1 is best)", (0.85, most + 0.15), **ticks)
    y = style.category("name", names)
    y["scale"] |= {"range": [top, figure.height]}
    rows = rows.with_columns(x="mean_rank", name=pl.Series(names, dtype=pl.String))
    thin = {"type": "rule", "color": style.GREY}
    figure.draw(rows, thin, x=x, y=y, x2={"value": 0})
    figure.draw(rows, thin, x=x, y=y, y2={"value": 0})
    dot = {"type": "circle", "size": 50, "opacity": 1, "color": "black"}
    figure.draw(rows, dot, x=x, y=y, tooltip=style.tooltip({"name": "Name", "x": "Mean rank"}))
    rank = style.quantitative("x", format=".2f")
    figure.draw(rows, {"type": "text", "align": "left", "dx": 7, "fontSize": 11}, x=x, y=y, text=rank)
    bar = {"type": "rule", "strokeWidth": 4, "strokeCap": "round", "color": style.COLOURS[0]}
    figure.draw(bars, bar, x=x, x2={"field": "x2"}, y=style.PIXELS)
    if critical is not None:
        figure.notes.append(f"Bars join models within the critical difference, {critical:.2f}.")
    if p_value is not None:
        figure.notes.append(f"Friedman's test: {numbers.p_equals(p_value)}.")
    figure.note_undefined(rows, "no run has every model")
    return figure.finish("Critical-difference diagram")
