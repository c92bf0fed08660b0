"""The confusion matrix."""

from typing import Any, Unpack

import polars as pl

from polarseval.charts import numbers, style, text
from polarseval.charts.figure import Chart, Figure, Look
from polarseval.charts.frames import MOST_CLASSES, worst
from polarseval.errors import EvalError, require_choice

# From clear to solid, so that the scale reads the same way on a dark page.
SHADES = ["rgba(8, 94, 160, 0.04)", "rgba(8, 94, 160, 1)"]
SHARES = {"label": "Share of the true class", "prediction": "Share of the predicted class", "all": "Share of all rows"}
RANKS = ("Itself", "Most often", "Second", "Third", "Less often")
REST, UNKNOWN = "(the rest)", "(unknown)"


def confusion(frame: pl.DataFrame, *, normalize: str = "label", **look: Unpack[Look]) -> Chart:
    """Draw the confusion matrix, with a panel for each model.

    Past 30 classes, those of lowest recall are shown, each with the three classes that it is most often taken for.

    Parameters
    ----------
    frame
        The result of `confusion`. Cells are shaded by their share of the row, or by a column `share`, which is then
        printed too. A null class is "the rest".
    normalize
        How the column `share` was made: "label", "prediction" or "all".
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
    >>> df = pl.DataFrame({"label": ["cat", "cat", "dog"], "prediction": ["cat", "dog", "dog"]})
    >>> chart = polarseval.charts.confusion(df.eval.confusion())
    >>> chart.description
    'Confusion matrix.'
    """
    require_choice("normalize", normalize, list(SHARES))
    figure = Figure(frame, ["label", "prediction", "count"], look, hues=())
    rows, count = figure.rows, pl.col("count").cast(pl.Float64)
    normalized = "share" in rows
    if normalize != "label" and not normalized:
        raise EvalError(f"normalize={normalize!r} needs the column 'share'. Pass it to df.eval.confusion too.")
    rows = rows.with_columns(count, share="share" if normalized else count / count.sum().over("panel", "label"))
    classes = pl.concat([rows["label"], rows["prediction"]]).unique(maintain_order=True)
    # A null label is the rest. A null that is only ever predicted is an unknown answer.
    names = text.labels(classes, REST if rows["label"].has_nulls() else UNKNOWN)
    actual = [
        name for name, null in zip(names, classes.is_null(), strict=True) if not null or rows["label"].has_nulls()
    ]
    spelt = pl.col("label", "prediction").replace_strict(classes, names, return_dtype=pl.String)
    rows = rows.with_columns(spelt, pl.col("share").fill_nan(None), named=pl.lit(""))
    ranked, place, title = len(classes) > MOST_CLASSES, "prediction", "Predicted class"
    if ranked:
        figure.notes.append(f"The {MOST_CLASSES} classes of lowest recall, of {len(actual):,}.")
        rows, actual = _commonest_mistakes(rows, normalize != "prediction", "\n" if figure.narrow else " as ")
        names, place, title = list(RANKS), "rank", "What the class is taken for"
    cells = rows.select("count", "share", "named").rows()
    printed = [_printed(count, part if normalized else None) + named for count, part, named in cells]
    rows = rows.with_columns(text=pl.Series(printed, dtype=pl.String))

    font = 13 if len(names) <= 4 else 11 if len(names) <= 12 else 10
    level = _fit(figure, names, actual, printed, font)
    turned: Any = {"labelAngle": 0, "labelOffset": 0} if level else {"labelAngle": -90, "labelBaseline": "middle"}
    x = style.category(place, names, title, **turned, **{"orient": "top"} if ranked else {})
    y = style.category("label", actual, "True class")
    bar = {"format": ".0%", "gradientLength": 150, "gradientThickness": 8}
    top = rows.select(pl.col("share").max()).item() if normalize == "all" else 1
    scale = {"domain": [0, top or 1], "range": SHADES, "interpolate": "rgb"}
    colour = style.quantitative("share", scale=scale, legend=style.legend([""], SHARES[normalize], figure.width) | bar)
    tips = [style.nominal("label", title="True"), style.nominal("prediction", title="Predicted")]
    tips += style.tooltip({"count": "Count", "share": "Share"})
    # Most cells of a large matrix are empty, and are left blank.
    shown = rows.filter(pl.col("count") > 0) if len(names) > 12 else rows
    figure.draw(shown.drop_nulls("share"), {"type": "rect"}, x=x, y=y, color=colour, tooltip=tips)
    dark = pl.col("share").fill_null(0) > 0.62 * (top or 1)
    words = {"type": "text", "fontSize": font, "lineBreak": "\n", "dy": (1 - text.height(printed)) * font / 2}
    for part, ink in ((shown.filter(~dark), "black"), (shown.filter(dark), "white")):
        figure.draw(part, words | {"color": ink}, x=x, y=y, text=style.nominal("text"))
    figure.note_empty(rows, "there are no rows")
    return figure.finish("Confusion matrix")


def _fit(figure: Figure, names: list[str], rows: list[str], printed: list[str], font: int) -> bool:
    """Size the cells to hold their numbers and labels. Gives whether the columns' labels fit without turning."""
    columns, longest = max(len(names), 1), max(map(text.span, names), default=0) * style.LETTER + 6
    roomy = min(260 / max(columns, len(rows)), 90) * (1 if figure.across == 1 else 0.75)
    wide = max(roomy, max(map(text.span, printed), default=1) * font * 0.58 + 6, 20)
    level = longest <= max(wide, (260 if figure.narrow else 330) / columns / figure.across)
    wide = max(wide, longest if level else text.height(names) * style.LINE_HEIGHT + 4)
    high = max(roomy, text.height(rows) * style.LINE_HEIGHT + 4, text.height(printed) * (font + 2) + 6, 20)
    figure.width = figure.look.get("width", round(wide * columns))
    figure.height = figure.look.get("height", round(high * max(len(rows), 1)))
    figure.across = max(1, min(figure.across, 900 // figure.width))
    return level


def _commonest_mistakes(rows: pl.DataFrame, additive: bool, link: str) -> tuple[pl.DataFrame, list[str]]:
    """The rows of the classes of lowest recall, and those classes. A cell's column is its `rank` within its row.

    A column for each class would hide most errors, since no 30 classes are what all the weak ones are taken for.
    """
    right, count = pl.col("label") == pl.col("prediction"), pl.col("count")
    recall = rows.group_by("panel", "label", maintain_order=True).agg(merit=count.filter(right).sum() / count.sum())
    kept = worst(recall, "label")["label"]
    rows = rows.filter(pl.col("label").is_in(kept.implode()), right | (count > 0))
    place = pl.when(~right).then(count).rank("ordinal", descending=True).over("panel", "label").fill_null(0)
    rank = place.clip(0, len(RANKS) - 1).replace_strict(dict(enumerate(RANKS)), return_dtype=pl.String)
    pooled = rows.group_by("panel", "label", rank.alias("rank"), maintain_order=True).agg(
        count.sum(),
        share=pl.when(additive | (pl.len() == 1)).then(pl.col("share").sum()),
        prediction=pl.when(pl.len() == 1)
        .then(pl.col("prediction").first())
        .otherwise(pl.format("{} others", pl.len())),
    )
    named = pl.when(pl.col("rank") != RANKS[0]).then(link + pl.col("prediction")).otherwise(pl.lit(""))
    return pooled.with_columns(named=named), kept.to_list()


def _printed(count: float, share: float | None) -> str:
    return numbers.count(count) if share is None else f"{numbers.percent(share)}\n{numbers.count(count)}"
