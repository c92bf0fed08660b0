"""Dots with their intervals, a row for each thing measured."""

import math
from typing import Unpack

import polars as pl

from polarseval.charts import marks, numbers, style, text
from polarseval.charts.figure import CURVE, METRIC, Chart, Figure, Look
from polarseval.charts.forest import forest, named
from polarseval.charts.frames import MOST_CLASSES, extent, finite, require_columns
from polarseval.charts.names import metric_name, metric_title
from polarseval.charts.style import number

SIZE = (260, 0)
SIGNIFICANT = 0.05
PER_CLASS = ("precision", "recall", "f1", "auc")


def metrics(frame: pl.DataFrame, **look: Unpack[Look]) -> Chart:
    """Draw metrics with their intervals. If some are far larger than rates, each has its own axis.

    Parameters
    ----------
    frame
        The result of `metrics` or `fairness`.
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
    >>> chart = polarseval.charts.metrics(df.eval.metrics(ci=0.95))
    >>> chart.description
    'Metrics.'
    """
    require_columns(frame, ["metric", "value"])
    apart = bool((frame["value"].abs() > 2).any()) and frame["metric"].n_unique() > 1
    if apart:
        frame = frame.select(pl.col("metric").alias(METRIC), pl.all())
    figure = Figure(frame, ["metric", "value"], look, size=SIZE, across=1 if apart else None)
    rows = named(figure.rows, "metric", metric_title)
    if apart:
        forest(figure, rows.with_columns(name=pl.lit("")), number("value", None))
    else:
        ends = style.UNIT if (rows["value"] > 0.5).any() else [0]
        forest(figure, rows, number("value", "Value", extent(rows, "value", *marks.BAND, including=ends)))
    return figure.finish("Metrics", free=["x"] * apart)


def per_class(frame: pl.DataFrame, **look: Unpack[Look]) -> Chart:
    """Draw the precision, recall, F1 and any AUC of each class. Past 30 classes, those of lowest F1 are shown.

    Parameters
    ----------
    frame
        The result of `per_class`.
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
    >>> df = pl.DataFrame({"label": ["cat", "cat", "dog"], "prediction": ["cat", "dog", "dog"]})
    >>> chart = polarseval.charts.per_class(df.eval.per_class())
    >>> chart.description
    'Metrics of each class.'
    """
    require_columns(frame, ["class", "f1"])
    start = frame.columns.index("class")
    if frame["class"].n_unique() > MOST_CLASSES:
        frame = frame.sort(pl.col("f1").min().over("class"), nulls_last=True, maintain_order=True)
    names = [name for name in PER_CLASS if name in frame.columns[start:]]
    long = pl.concat(
        frame.select(
            *map(pl.nth, range(start)),
            pl.lit(name).alias(METRIC),
            "class",
            "f1",
            pl.col(name).alias(":value"),
            *(pl.col(f"{name}_{end}").alias(f":{end}") for end in marks.BAND if f"{name}_{end}" in frame),
        )
        for name in names
    )
    figure = Figure(long, ["class", ":value"], {"width": 130, **look}, hues=["model"], across=len(names))
    rows = figure.keep_worst(figure.rows, "class", pl.col("f1"), "classes of lowest F1, of {:,}")
    rows = named(rows.rename(lambda name: name.removeprefix(":")), "class")
    x = number("value", None, (-0.04, 1.04), values=[0, 0.5, 1], format=".2~f", labelFlush=False)
    forest(figure, rows, x, printed=False, title="Class")
    return figure.finish("Metrics of each class")


def compare(frame: pl.DataFrame, **look: Unpack[Look]) -> Chart:
    """Draw each difference between models with its interval and corrected p-value.

    Parameters
    ----------
    frame
        The result of `compare` or `compare_runs`.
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
    >>> chart = polarseval.charts.compare(df.eval.compare(score=["old", "new"]))
    >>> chart.description
    'Differences between models.'
    """
    figure = Figure(frame, ["model_a", "model_b", "difference"], look, size=SIZE, hues=())
    rows = figure.rows.rename({"difference": "value"})
    measured = rows["metric"].unique(maintain_order=True).to_list() if "metric" in rows else []
    rows = rows.with_columns(pair=pl.struct("model_a", "model_b", *["metric"] * (len(measured) > 1)))
    if "p_adjusted" in rows:
        rows = rows.with_columns(remark=_p_values(rows["p_adjusted"]))
    rows = figure.keep_worst(rows, "pair", -pl.col("value").abs(), "largest differences, of {:,}")
    title = f"Difference in {metric_name(measured[0])}" if len(measured) == 1 else "Difference"
    x = number("value", title, extent(rows, "value", *marks.BAND, including=[0], pad=0.06))
    figure.name_series([""], colours=["black"])
    figure.draw(figure.everywhere(value=[0]), {"type": "rule", **style.REFERENCE}, x=x)
    forest(figure, named(rows, "pair", _pair), x)
    return figure.finish("Differences between models")


def segments(
    frame: pl.DataFrame,
    *,
    metric: str | None = None,
    overall: pl.DataFrame | None = None,
    sort: bool = True,
    **look: Unpack[Look],
) -> Chart:
    """Draw the segments, worst first, with a p-value where one differs from the rest.

    Segments with too few events are greyed, and are the first to go past 30.

    Parameters
    ----------
    frame
        The result of `segments`. A further Boolean column `reversed` flags reversals.
    metric
        The metric's name, for the axis.
    overall
        The result of `metrics` for that metric on all rows, to draw as a dashed line.
    sort
        Sort the segments by the worst of the models' values. `False` keeps the order of the rows.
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
    >>> df = pl.DataFrame({"label": [1, 0, 1, 0], "prediction": [1, 0, 0, 0], "region": ["N", "N", "S", "S"]})
    >>> chart = polarseval.charts.segments(df.eval.segments(segments="region", min_count=1), metric="accuracy")
    >>> chart.description
    'Segments, worst first. Grey: too few events to judge.'
    """
    figure = Figure(frame, ["column", "segment", "value", "p_adjusted", "reliable"], look, size=SIZE)
    # The result is sorted worst first, which tells whether low or high values are the bad ones.
    ends = figure.rows.drop_nulls("value").group_by(CURVE).agg(rise=pl.col("value").last() - pl.col("value").first())
    merit = pl.col("value") * (-1 if ends["rise"].sum() < 0 else 1)
    rows = figure.rows.with_columns(which=pl.struct("column", "segment"), merit=merit)
    place = pl.col("merit").rank("min").fill_null(pl.len()) + ~pl.col("reliable") * pl.len()
    rows = figure.keep_worst(rows, "which", place, "worst segments (reliable ones first), of {:,}")
    if sort:
        rows = rows.sort(pl.col("merit").min().over("which"), nulls_last=True, maintain_order=True)
    rows = named(rows, "which", lambda each: f"{text.spell(each['column'])} = {text.spell(each['segment'])}")
    differs = pl.when(pl.col("reliable") & (pl.col("p_adjusted") < SIGNIFICANT)).then(_p_values(rows["p_adjusted"]))
    flags = [pl.when("reversed").then(pl.lit("reversed"))] if "reversed" in rows else []
    remark = pl.concat_str(differs, *flags, separator=", ", ignore_nulls=True)
    rows = rows.with_columns(remark=remark, faint=~pl.col("reliable"))
    whole = rows.clear() if overall is None else finite(figure.place(overall, ["value"]), "value")
    domain = extent(rows, "value", *marks.BAND, including=whole["value"].to_list(), pad=0.04)
    x = number("value", metric_title(metric or "value"), domain)
    if whole.height:
        figure.draw(whole, {"type": "rule", "strokeDash": [4, 4], "opacity": 0.7}, x=x, **figure.hue())
        figure.notes.append("Dashed: all rows.")
    if rows["faint"].any():
        figure.notes.append("Grey: too few events to judge.")
    forest(figure, rows, x)
    return figure.finish("Segments, worst first")


def odds_ratios(frame: pl.DataFrame, *, intercept: str | None = "intercept", **look: Unpack[Look]) -> Chart:
    """Draw a regression's odds ratios on a log axis.

    Past 30 terms, those whose intervals lie furthest from 1 are shown.

    Parameters
    ----------
    frame
        A regression's `coefficients()`, or the columns `[class], term, odds_ratio, [lower, upper]`.
    intercept
        The term to leave out.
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
    >>> model = polarseval.LogisticRegression().fit(df.select("score"), df["label"])
    >>> chart = polarseval.charts.odds_ratios(model.coefficients())
    >>> chart.description
    'Odds ratios.'
    """
    figure = Figure(frame, ["term", "odds_ratio"], look, size=SIZE)
    rows = figure.rows.rename({"odds_ratio": "value"}).filter(pl.col("term").ne_missing(intercept))
    ends = [pl.col(end).fill_null(pl.col("value")) if end in rows else pl.col("value") for end in marks.BAND]
    rows = figure.keep_worst(rows, "term", -pl.max_horizontal(ends[0].log(), -ends[1].log()), "clearest terms, of {:,}")
    drawn = pl.col(name for name in ("value", *marks.BAND) if name in rows)
    low, high = extent(rows.select(drawn.log()), "value", *marks.BAND, including=[0], pad=0.05)
    domain = math.exp(max(low, -700)), math.exp(min(high, 700))
    x = number("value", "Odds ratio", domain, log=True)
    figure.draw(figure.everywhere(value=[1]), {"type": "rule", **style.REFERENCE}, x=x)
    forest(figure, named(rows, "term"), x)
    return figure.finish("Odds ratios")


def folds(frame: pl.DataFrame, *, metric: str = "value", **look: Unpack[Look]) -> Chart:
    """Draw each fold's result, training beside test, with their means.

    Parameters
    ----------
    frame
        The columns `model, [train], test`, with a row for each fold.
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
    >>> results = pl.DataFrame({"model": "svm", "test": [0.81, 0.79, 0.84]})
    >>> chart = polarseval.charts.folds(results, metric="auc")
    >>> chart.description
    'Results of each fold. Solid: test. Bar: mean.'
    """
    require_columns(frame, ["model", "test"])
    parts = {name: title for name, title in (("train", "training"), ("test", "test")) if name in frame}
    long = pl.concat(
        frame.select("model", part=pl.lit(title), value=pl.col(name).cast(pl.Float64)) for name, title in parts.items()
    )
    figure = Figure(long, ["part", "value"], look, size=(300, 0))
    rows = finite(figure.rows, "value").with_columns(name="series")
    names = list(figure.series)
    figure.height = look.get("height", max(len(names), 1) * max(44, text.height(names) * style.LINE_HEIGHT + 8))
    x, y = number("value", metric_title(metric), extent(rows, "value", pad=0.06)), style.category("name", names)
    tips = marks.hints(figure, {"value": "Value"})
    for title in parts.values():
        part = rows.filter(part=title)
        shift = 0 if rows["part"].n_unique() < 2 else 8 if title == "test" else -8
        dot = {"type": "point", "filled": title == "test", "size": 36, "opacity": 0.65, "strokeWidth": 1.2}
        # Leave-one-out has a fold for each row, but only a few distinct results.
        distinct = part.unique(["name", "value"], maintain_order=True)
        figure.draw(distinct, dot | {"yOffset": shift}, x=x, y=y, tooltip=tips, **figure.hue(legend=False))
        means = part.group_by("name", maintain_order=True).agg(pl.col("value").mean())
        bar = {"type": "tick", "color": "black", "size": 14, "thickness": 2, "opacity": 1, "yOffset": shift}
        figure.draw(means, bar, x=x, y=y)
    figure.notes.append("Hollow: training. " * (rows["part"].n_unique() > 1) + "Solid: test. Bar: mean.")
    return figure.finish("Results of each fold")


def _pair(each: dict[str, str]) -> str:
    metric = f"{metric_title(each['metric'])}: " if "metric" in each else ""
    return f"{metric}{text.spell(each['model_a'])} \N{MINUS SIGN} {text.spell(each['model_b'])}"


def _p_values(values: pl.Series) -> pl.Series:
    return pl.Series([None if p is None else numbers.p_equals(p) for p in values], dtype=pl.String)
