"""How the scores of positives and of negatives are distributed."""

from typing import Unpack

import numpy as np
import polars as pl

from polarseval.charts import marks, style
from polarseval.charts.figure import CURVE, Chart, Figure, Look
from polarseval.charts.frames import extent, finite, rounded_out
from polarseval.charts.source import Source
from polarseval.errors import EvalError, listing, require_whole
from polarseval.inputs.columns import Frame
from polarseval.inputs.options import Column, RowOptions, Scores
from polarseval.queries.keywords import public

COLUMNS = ("score_from", "score_to", "positives", "negatives")
# A divisor of 100, so that scores rounded to two decimals fill the bins evenly.
BINS = 25
MAX_BINS = 500
# The share of each class, at either end, that may fall outside the axis so that a few outliers do not squash the rest.
TAIL = 0.03
COLOURS = ("#AA4499", "#7f93a3")


@public
def score_bins(
    frame: Frame, label: Column = "label", score: Scores = "score", *, bins: int = BINS, **options: Unpack[RowOptions]
) -> pl.DataFrame:
    """Count the positives and negatives in bins of the score, for `scores` to draw.

    All models and groups share the bins, which hold their lower edge. If outliers are left off the even scale, the
    outer bin that holds them reaches to infinity.

    Parameters
    ----------
    frame
        The rows, as a DataFrame or LazyFrame.
    bins
        The number of bins. Scores that are a few whole numbers get a bin each instead.

    Returns
    -------
    DataFrame
        The columns `score_from, score_to, positives, negatives`.

    Examples
    --------
    >>> import polars as pl
    >>> import polarseval
    >>> df = pl.DataFrame({"label": [1, 0, 1, 0], "score": [0.9, 0.6, 0.4, 0.2]})
    >>> polarseval.charts.score_bins(df, bins=2).select("positives", "negatives").rows()
    [(1, 1), (1, 1)]
    """
    return count_in_bins(Source(frame, {"label": label, "score": score, **options}), bins)


def count_in_bins(source: Source, bins: int) -> pl.DataFrame:
    """An outline of the scores places the edges, and the rows that reach each edge give the counts."""
    require_whole("bins", bins, 2, MAX_BINS)
    sweep = source.ask("thresholds", metrics=[], max_points=400)
    keys = sweep.columns[: sweep.columns.index("threshold")]
    if taken := [name for name in keys if name in COLUMNS]:
        raise EvalError(f"The by column {listing(taken)} has the name of a result column. Rename it with .alias().")
    edges = _edges(sweep, bins)
    edges[0] = -np.inf if (sweep["threshold"] < edges[0]).any() else edges[0]
    edges[-1] = np.inf if (sweep["threshold"] > edges[-1]).any() else edges[-1]
    table = source.ask("thresholds", metrics=[], at=[-np.inf, *edges[1:-1]])
    # Each curve is a block of rows, from the lowest edge up.
    last = pl.int_range(pl.len()) % (len(edges) - 1) == len(edges) - 2

    def within(name: str) -> pl.Expr:
        return pl.col(name) - pl.when(last).then(0).otherwise(pl.col(name).shift(-1))

    return table.select(
        *map(pl.nth, range(len(keys))),
        score_from=pl.Series(np.resize(edges[:-1], table.height)),
        score_to=pl.Series(np.resize(edges[1:], table.height)),
        positives=within("tp"),
        negatives=within("fp"),
    )


def scores(frame: pl.DataFrame, *, point: pl.DataFrame | None = None, **look: Unpack[Look]) -> Chart:
    """Draw histograms of the scores. Each class sums to 100%, so that a rare one shows.

    Parameters
    ----------
    frame
        The result of `score_bins`.
    point
        The thresholds to mark: any result with a `threshold` column. A column `name` labels them.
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
    >>> df = pl.DataFrame({"label": [1, 0, 1, 0], "score": [0.9, 0.6, 0.4, 0.2]})
    >>> chart = polarseval.charts.scores(polarseval.charts.score_bins(df))
    >>> chart.description
    'Distribution of the scores in each class.'
    """
    positives, negatives = (pl.col(name) / pl.col(name).sum() for name in ("positives", "negatives"))
    figure = Figure(frame, COLUMNS, look, size=(340, 220), hues=(), merit=(positives - negatives).abs().sum())
    figure.name_series(["positives", "negatives"], colours=COLOURS)
    bins, (start, stop) = figure.rows, map(pl.col, COLUMNS[:2])
    if bins.select((stop - start).is_infinite().any()).item():
        figure.notes.append("The outer bins also hold the scores beyond the axis.")
        width = pl.when((stop - start).is_finite()).then(stop - start).max().fill_null(1)
        bins = bins.with_columns(
            score_from=pl.when(start.is_finite()).then(start).otherwise(stop - width),
            score_to=pl.when(stop.is_finite()).then(stop).otherwise(start + width),
        )
    shares = pl.concat(
        bins.with_columns(series=pl.lit(name), y=share.over("panel"))
        for name, share in (("negatives", negatives), ("positives", positives))
    )
    shares = finite(shares, "y").with_row_index("bin")
    rows = pl.concat(shares.with_columns(x=edge) for edge in COLUMNS[:2]).sort("bin", maintain_order=True)
    x = style.number("x", "Score", extent(rows, "x"))
    y = style.number("y", "Share of the class", (0, 1.05 * extent(rows, "y", including=[0])[1]), format="~%")
    area = {"type": "area", "opacity": 0.28, "order": False}
    figure.draw(rows, area, x=x, y=y | {"stack": None}, **figure.hue())
    marks.lines(figure, rows.select(*CURVE, "x", "y"), x, y, {"x": "Score", "y": "Share"})
    marks.mark_thresholds(figure, point, x)
    figure.note_empty(rows, "there are no scores")
    return figure.finish("Distribution of the scores in each class")


def _edges(sweep: pl.DataFrame, bins: int) -> list[float]:
    """Evenly spaced edges over the bulk of the finite scores. A few whole numbers get a bin each."""
    sweep = finite(sweep.select(marks.CELLS), "threshold")
    low, high = extent(sweep, "threshold")
    found, alarms = pl.col("tp") / (pl.col("tp") + pl.col("fn")), pl.col("fp") / (pl.col("fp") + pl.col("tn"))
    top = sweep.filter(pl.max_horizontal(found.fill_nan(0), alarms.fill_nan(0)) > TAIL)["threshold"].to_numpy()
    short = pl.min_horizontal(found.fill_nan(1), alarms.fill_nan(1)) < 1 - TAIL
    bottom = sweep.filter(short | short.shift(fill_value=True))["threshold"].to_numpy()
    if len(top) and len(bottom) and 0 < top.max() - bottom.min() < (high - low) / 2:
        room = (top.max() - bottom.min()) / 4
        low, high = max(low, bottom.min() - room), min(high, top.max() + room)
    if high - low <= 2 * bins and max(-low, high) < 2**50 and sweep.height and (sweep["threshold"] % 1 == 0).all():
        return [*map(float, np.arange(np.floor(low) - 0.5, np.ceil(high) + 1))]
    low, high = rounded_out(low, high)
    share = np.arange(bins + 1) / bins
    return [*map(float, low * (1 - share) + high * share)]
