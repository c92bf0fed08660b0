"""Charts for choosing a threshold."""

from typing import Unpack

import polars as pl

from polarseval.charts import marks
from polarseval.charts.figure import CURVE, METRIC, Chart, Figure, Look
from polarseval.charts.frames import LARGEST, extent, finite, require_columns, rounded_out
from polarseval.charts.names import metric_title
from polarseval.charts.style import UNIT, number
from polarseval.errors import EvalError
from polarseval.inputs.options import is_number

SIZE = (340, 240)
# With so few thresholds, a dot shows which side of a step holds at the threshold itself.
MOST_DOTS = 25


def thresholds(
    frame: pl.DataFrame, *, point: pl.DataFrame | None = None, steps: bool = True, **look: Unpack[Look]
) -> Chart:
    """Draw each metric against the threshold.

    Parameters
    ----------
    frame
        The result of `thresholds`.
    point
        The thresholds to mark: any result with a `threshold` column. A column `name` labels them.
    steps
        Hold a metric still between one score and the next. Pass `False` if the rows are a grid given as `at=`.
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
    >>> chart = polarseval.charts.thresholds(df.eval.thresholds())
    >>> chart.description
    'Metrics against the threshold.'
    """
    require_columns(frame, ["threshold"])
    start = frame.columns.index("threshold")
    names = [name for name in frame.columns[start:] if name not in marks.CELLS]
    if not names:
        raise EvalError("There is no metric to draw against the threshold. Name one in metrics=.")
    keys = [pl.nth(i) for i in range(start)]
    long = pl.concat(
        frame.select(*keys, pl.lit(name).alias(METRIC), "threshold", pl.col(name).cast(pl.Float64).alias(":value"))
        for name in names
    )
    rates = "cost" not in names and bool(long[":value"].drop_nans().is_between(*UNIT).all())
    long = long.drop(METRIC) if len(names) == 1 else long
    hues, merit = ("model", *[METRIC] * rates, "class"), pl.col(":value").mean() * (-1 if names == ["cost"] else 1)
    figure = Figure(long, ["threshold", ":value"], look, size=SIZE, hues=hues, merit=merit)
    rows = finite(figure.rows.rename({"threshold": "x", ":value": "y"}), "x", "y")
    rows = rows.sort("x", descending=True, maintain_order=True)
    x = number("x", "Threshold", rounded_out(*extent(rows, "x")))
    y = number("y", metric_title(names[0]) if len(names) == 1 else "Value", UNIT if rates else None)
    tips = {"x": "Threshold", "y": "Value"}
    if rows["x"].n_unique() <= MOST_DOTS:
        marks.dots(figure, rows, x, y, tips, size=20)
    if steps:
        # A value holds from its threshold down to the next lower one. `stepped` extends each value back to the row
        # before, so it needs the thresholds rising.
        rows = marks.stepped(rows.reverse()).reverse()
    marks.lines(figure, rows, x, y, tips)
    marks.mark_thresholds(figure, point, x)
    figure.note_undefined(rows, "it is undefined at every finite threshold")
    return figure.finish("Metrics against the threshold", free=[] if rates or len(names) == 1 else ["y"])


def decision_curve(frame: pl.DataFrame, *, point: pl.DataFrame | None = None, **look: Unpack[Look]) -> Chart:
    """Draw net benefit beside treating all and none, up to where no model has any benefit left.

    Parameters
    ----------
    frame
        The result of `decision_curve`.
    point
        The thresholds to mark: any result with a `threshold` column. A column `name` labels them.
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
    >>> chart = polarseval.charts.decision_curve(df.eval.decision_curve())
    >>> chart.description
    'Decision curve.'
    """
    merit = pl.col("net_benefit").clip(0).mean() / pl.col("treat_all").max()
    figure = Figure(frame, ["threshold", "net_benefit", "treat_all"], look, size=SIZE, merit=merit)
    rows = finite(figure.rows.with_columns(x="threshold", y="net_benefit"), "x", "y").sort("x", maintain_order=True)
    top = extent(rows.select(pl.col("y", "treat_all").clip(0)), "y", "treat_all", including=[0])[1]
    useful = rows.filter(pl.col("y") > 0.02 * top)
    end = min(1.0, 1.2 * extent(useful, "x", including=[0])[1]) if useful.height else 1.0
    x, y = number("x", "Threshold probability", (0, end)), number("y", "Net benefit", (-0.15 * top, 1.05 * top))
    figure.note_undefined(rows, "it is undefined at these thresholds")
    if "" in figure.series:
        figure.name_series(["model"])
        rows = rows.with_columns(series=pl.lit("model"))
    # Treating all is the same for every model, but not for every class.
    alike = pl.col("treat_all").round(9).n_unique().over("panel", "x") == 1
    references = [figure.everywhere(x=[0.0, end], y=[0.0, 0.0]).with_columns(figure.add_reference("treat none", 2))]
    if rows.select(alike.all()).item():
        everyone = rows.unique(["panel", "x"], maintain_order=True)
        references.append(everyone.with_columns(figure.add_reference("treat all"), y="treat_all"))
    drawn = pl.concat(each.select(*CURVE, "x", "y") for each in (*references, rows))
    # Net benefit falls without bound, and browsers do not dash a line that is very long.
    drawn = drawn.with_columns(pl.col("y").clip(-30 * top))
    marks.lines(figure, drawn, x, y, {"x": "Threshold", "y": "Net benefit"}, clip=True)
    marks.mark_thresholds(figure, point, x)
    return figure.finish("Decision curve")


def threshold_by_cost(frame: pl.DataFrame, *, ratio: float | None = None, **look: Unpack[Look]) -> Chart:
    """Draw the recommended threshold against the cost of a miss over that of a false alarm.

    An infinite threshold (flag nobody) is left off, with a note.

    Parameters
    ----------
    frame
        The columns `[model], ratio, threshold, [lower, upper]`.
    ratio
        A ratio to mark.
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
    >>> best = pl.DataFrame({"ratio": [1, 2, 4], "threshold": [0.5, 0.33, 0.2]})
    >>> chart = polarseval.charts.threshold_by_cost(best, ratio=2)
    >>> chart.description
    'Recommended threshold against the cost ratio. Dotted line: the given ratio, 2.'
    """
    if ratio is not None and not (is_number(ratio) and 0 < ratio < LARGEST):
        raise EvalError(f"ratio={ratio!r} is out of range. Give a positive number.")
    figure = Figure(frame, ["ratio", "threshold"], look, size=SIZE)
    every = figure.rows.with_columns(x="ratio", y="threshold").filter(pl.col("x") > 0).sort("x", maintain_order=True)
    rows = finite(every, "x", "y")
    ratios = finite(every, "x")["x"].to_list() + ([float(ratio)] if ratio else [])
    domain = min(ratios, default=1) / 1.15, max(ratios, default=1) * 1.15
    x = number("x", "Cost of a miss over cost of a false alarm", domain, log=True)
    y, tips = number("y", "Recommended threshold"), {"x": "Cost ratio", "y": "Threshold"}
    if ratio:
        figure.draw(figure.everywhere(x=[ratio]), {"type": "rule", "strokeDash": [2, 2]}, x=x)
        figure.notes.append(f"Dotted line: the given ratio, {ratio:.4g}.")
    marks.lines(figure, rows, x, y, tips)
    marks.dots(figure, rows, x, y, tips)
    if rows.height < every.height:
        figure.notes.append("Where there is no dot, flagging nobody is best.")
    return figure.finish("Recommended threshold against the cost ratio")
