"""How decisions and errors differ between groups of people."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from polarseval.errors import OPTION
from polarseval.numeric.codes import nan_as_null
from polarseval.report import words
from polarseval.report.contest import searched
from polarseval.report.context import ReportContext
from polarseval.report.evidence import search_alpha
from polarseval.report.model import Block, Cell, Finding, Text
from polarseval.report.rows import row_count
from polarseval.report.tables import Row, Shown, estimate, looked_up, table

RATES = ("prevalence", "selection_rate", "recall", "fpr", "precision")
# Each criterion's name, and the rate behind it.
CRITERIA = {
    "demographic_parity": ("Demographic parity", "selection rate"),
    "equal_opportunity": ("Equal opportunity", "recall"),
    "false_positive_rate": ("Equal false alarms", "false positive rate"),
    "equalized_odds": ("Equalised odds", "the worse of those two"),
    "predictive_parity": ("Predictive parity", "precision"),
}
TOLD = ("fpr", "recall", "selection_rate", "precision")
LEAST_GAP = 0.01
MOST_PAIRS = 8
VAGUE = 0.3


def fairness(context: ReportContext) -> Iterator[Block | Finding]:
    for group in context.keys["group"]:
        if context.threshold_fault:
            yield Text(
                f"Fairness is judged on decisions, and these scores have no default threshold. Give {OPTION:threshold}."
            )
            return
        own: dict[str, Any] = {"keys": [group], "group": pl.col(group).alias(context.title(group)), "missing": "drop"}
        gaps = context.each("fairness", ci=context.level, **own) if context.binary else None
        if nan_as_null(context.rows_of(context.best, keys=[group])[group]).has_nulls():
            yield Text(f"Rows with no {context.title(group)} are left out of the gaps between groups.")
        yield _rates(context, group)
        if gaps is None:
            yield Text(
                f"The gaps between groups are defined for one class against the rest. Name it with {OPTION:positive}."
            )
        else:
            yield _gaps(context, gaps)
            yield from _pairs(context, group, own)


def _group(context: ReportContext, name: str) -> str:
    """A bare number would read as a result."""
    (column,) = context.keys["group"]
    return f"{context.title(column)} {name}" if context.task.dtypes[column].is_numeric() else words.name(name)


def _rates(context: ReportContext, group: str) -> Block:
    metrics = RATES if context.binary else context.metrics[:4]
    found = context.each("metrics", keys=[group], by=pl.col(group).alias("group"), metrics=metrics, ci=context.level)
    best = found.filter(model=context.best.name)
    columns: dict[str, Shown] = {"Group": "group", "Rows": "count"}
    for metric in metrics:
        # Matched by position, since a group may be NaN.
        columns[words.metric_title(metric)] = looked_up(best.filter(metric=metric).with_row_index(), "index")
    rows = context.rows_of(context.best, keys=[group])
    sizes = rows.group_by(group=group).agg(count=row_count(rows))
    shown = best.filter(metric=metrics[0]).with_row_index()
    shown = shown.join(sizes, on="group", nulls_equal=True, maintain_order="left")
    widest = best.group_by("group").agg(vague=(pl.col("upper") - pl.col("lower")).fill_null(1).max() > VAGUE)
    shown = shown.join(widest, on="group", nulls_equal=True, maintain_order="left")
    note = f"Grey groups are too small to judge: a rate's interval is over {VAGUE:g} wide." * bool(shown["vague"].any())
    title = f"Rates{context.of(context.best)} by {context.title(group)}"
    return table("groups", title, found, columns, note, shown=shown, muted=lambda row: row["vague"])


def _gaps(context: ReportContext, gaps: pl.DataFrame) -> Block:
    rows = {row["metric"]: row for row in gaps.filter(model=context.best.name).to_dicts()}

    def between(row: Row) -> str:
        return "" if row["value"] is None else " over ".join(_group(context, row[x]) for x in ("highest", "lowest"))

    def ratio(row: Row) -> Cell:
        found = rows[f"{row['criterion']}_ratio"]
        cell, other = estimate()(found), between(found) != between(row)
        return cell._replace(detail=f"{cell.detail}, {between(found)}") if other else cell

    shown = pl.from_dicts(
        [rows[f"{name}_difference"] | {"criterion": name} for name in CRITERIA], gaps.schema | {"criterion": pl.String}
    )
    columns: dict[str, Shown] = {
        "Criterion": lambda row: Cell(*CRITERIA[row["criterion"]]),
        "Furthest apart": between,
        "Some gap is": lambda row: Cell("established", strong=True) if row["lower"] else "not established",
        "Difference": estimate(),
        "Lowest ratio": ratio,
    }
    note = (
        "The groups furthest apart are often the smallest, so each interval, and whether it is established, is for the "
        "largest true gap between whichever groups. A ratio of two other groups names them. Where groups differ in "
        "prevalence, an imperfect model cannot meet all the criteria at once."
    )
    return table("fairness", f"Largest gaps{context.of(context.best)}", gaps, columns, note, labels=3, shown=shown)


def _pairs(context: ReportContext, group: str, own: dict[str, Any]) -> Iterator[Block | Finding]:
    """The surest gap of the first rate that has one. The largest would often be that of a tiny group."""
    models = searched(context)
    level = 1 - search_alpha(context.level) / len(TOLD) / len(models)
    usual, strict = (context.each("fairness", models, pairs=True, ci=ci, **own) for ci in (context.level, level))
    found = usual.with_columns(sure=strict["lower"] / strict["value"]).filter(pl.col("lower") > 0)
    found = found.with_columns(told=(pl.col("sure") > 0) & (pl.col("value") >= LEAST_GAP))
    places = pl.col("model").cast(pl.Enum([model.name for model in models])), pl.col("metric").cast(pl.Enum(TOLD))
    found = found.sort(~pl.col("told"), *places, -pl.col("sure"), maintain_order=True)
    if found.is_empty():
        return
    columns: dict[str, Shown] = {
        **({"Model": "model"} if len(models) > 1 else {}),
        "Rate": lambda row: words.metric_title(row["metric"]),
        "Higher": lambda row: Cell(_group(context, row["highest"]), words.number(row["highest_rate"])),
        "Lower": lambda row: Cell(_group(context, row["lowest"]), words.number(row["lowest_rate"])),
        "Gap": estimate(),
    }
    # The surest pair of each rate, so that many groups do not crowd the later rates out.
    surest = found.filter(pl.int_range(pl.len()).over("model", "metric") < MOST_PAIRS // len(TOLD))
    note = "The surest pairs for each rate. A rate's intervals hold for all its pairs at once."
    shown = table(
        "gaps", "Established gaps", found.drop("sure", "told"), columns, note, labels=len(columns) - 1, shown=surest
    )
    yield shown
    for row in found.filter("told").unique("model", keep="first", maintain_order=True).to_dicts():
        claim = (
            f"The {words.metric_name(row['metric'])} of {row['model']} is higher where {context.title(group)} is "
            f"{words.name(row['highest'])} than where it is {words.name(row['lowest'])}"
        )
        rates = f"{words.number(row['highest_rate'])} against {words.number(row['lowest_rate'])}"
        evidence = words.with_interval(f"{rates}: gap {words.number(row['value'])}", row, context.level)
        target = shown.target(model=row["model"], metric=row["metric"])
        yield Finding("fairness", "warning", claim, evidence, target, row["model"], row["metric"], size=row["value"])
