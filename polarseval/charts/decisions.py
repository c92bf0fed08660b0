"""Charts for choosing a threshold."""

from typing import Any, Unpack

import polars as pl

from polarseval.charts import marks, style, text
from polarseval.charts.figure import CURVE, METRIC, Chart, Figure, Look
from polarseval.charts.frames import LARGEST, extent, finite, require_columns, rounded_out, with_xy
from polarseval.charts.names import metric_title
from polarseval.charts.style import UNIT, number
from polarseval.counts.confusion import Outcomes
from polarseval.errors import EvalError
from polarseval.inputs.costs import OUTCOMES
from polarseval.inputs.options import is_number
from polarseval.metrics.label import precision, recall, selection_rate

SIZE = (340, 240)
# With so few thresholds, a dot shows which side of a step holds at the threshold itself.
MOST_DOTS = 25
# None of these is a model's colour. Each metric has dashes of its own too.
METRIC_COLOURS = ("#8B62D9", "#A6761D", "#D6336C", "#607D8B")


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
    hinted = _rates(frame, names)
    long = pl.concat(
        frame.select(*keys, pl.lit(name).alias(METRIC), "threshold", pl.col(name).cast(float).alias(":value"), **hinted)
        for name in names
    )
    rates = "cost" not in names and bool(long[":value"].drop_nans().is_between(*UNIT).all())
    long = long.drop(METRIC) if len(names) == 1 else long
    hues, merit = ("model", *[METRIC] * rates, "class"), pl.col(":value").mean() * (-1 if names == ["cost"] else 1)
    figure = Figure(long, ["threshold", ":value"], look, size=SIZE, hues=hues, merit=merit)
    if len(names) > 1 and [*figure.series] == text.labels(map(metric_title, names)):
        for i, own in enumerate(figure.series.values()):
            own |= {"color": METRIC_COLOURS[i % 4], "strokeDash": style.DASHES[(i + i // 4) % 4]}
    rows = finite(figure.rows.with_columns(x="threshold", y=":value"), "x", "y")
    rows = rows.sort("x", descending=True, maintain_order=True)
    x = number("x", "Threshold", rounded_out(*extent(rows, "x")))
    y = number("y", metric_title(names[0]) if len(names) == 1 else "Value", UNIT if rates else None)
    tips = {"threshold": "Threshold", "y": metric_title(names[0]) if len(names) == 1 else "Value"}
    tips |= {name: metric_title(name) for name in hinted}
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


def _rates(frame: pl.DataFrame, drawn: list[str]) -> dict[str, Any]:
    """The rates for a tooltip, where the frame has the counts. A sole metric is there already."""
    cells: Any = [pl.col(name).cast(pl.Float64) for name in OUTCOMES]  # the formulas take expressions too
    rates = (precision, recall, selection_rate) if {*OUTCOMES} <= {*frame.columns} else ()
    return {rate.__name__: rate(Outcomes(*cells)) for rate in rates if drawn != [rate.__name__]}


def risk_coverage(
    frame: pl.DataFrame, *, point: pl.DataFrame | None = None, max_risk: float | None = None, **look: Unpack[Look]
) -> Chart:
    """Draw the error rate of the answers against the share of rows answered, from 1% of them.

    Parameters
    ----------
    frame
        The result of `risk_coverage`.
    point
        The points to mark: a result of `abstention`.
    max_risk
        A risk to draw as a line.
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
    >>> chart = polarseval.charts.risk_coverage(df.eval.risk_coverage())
    >>> chart.description
    'Risk against coverage.'
    """
    if max_risk is not None and not (is_number(max_risk) and 0 <= max_risk <= 1):
        raise EvalError(f"max_risk={max_risk!r} is out of range. Give a share from 0 to 1.")
    columns, limit = ["threshold", "coverage", "risk"], [] if max_risk is None else [float(max_risk)]
    figure = Figure(frame, columns, look, size=SIZE)
    # The risk among the first few rows is noise, and would set the scale.
    rows = with_xy(figure.rows, "coverage", "risk").filter(pl.col("x") >= 0.01).sort("x", maintain_order=True)
    marked = rows.clear() if point is None else with_xy(figure.place(point, columns), "coverage", "risk")
    top = min(1.0, 1.15 * extent(rows, "y", including=[0, 0.001, *limit, *marked["y"]])[1])
    x = number("x", "Coverage: share of rows answered", UNIT, format=".0%")
    y = number("y", "Risk: share of answers wrong", (0, top), format="~%")
    if limit:
        marks.guide(figure, x, y, UNIT, limit * 2)
        figure.notes.append(f"Dashed line: a risk of {100 * limit[0]:.4g}%.")
    tips = {"threshold": "Least confidence", "x": "Coverage", "y": "Risk"}
    marks.lines(figure, rows, x, y, tips, clip=True)
    figure.note_undefined(rows, "no row is answered at these thresholds")
    if point is not None:
        marks.dots(figure, marked, x, y, tips, size=80)
        marks.note_thresholds(figure, marked["threshold"], "Dot")
        figure.notes += ["Where there is no dot, no threshold qualifies."] * point["threshold"].has_nulls()
    return figure.finish("Risk against coverage")


def decision_curve(frame: pl.DataFrame, *, point: pl.DataFrame | None = None, **look: Unpack[Look]) -> Chart:
    """Draw net benefit, with any band, beside treating all and none, up to where no model has any benefit left.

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
    band = [name for name in marks.BAND if name in rows]
    parts = [*(each.select(*CURVE, "x", "y") for each in references), rows.select(*CURVE, "x", "y", *band)]
    # Net benefit falls without bound, and browsers do not dash a line that is very long.
    drawn = pl.concat(parts, how="diagonal").with_columns(pl.col("y", *band).clip(-30 * top))
    tips = {"x": "Threshold", "y": "Net benefit"} | {name: f"{name.title()} limit" for name in band}
    marks.lines(figure, drawn, x, y, tips, clip=True)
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
