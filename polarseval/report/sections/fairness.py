"""How decisions and errors differ between groups of people."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from polarseval.inference.proportions import newcombe
from polarseval.numeric.codes import nan_as_null
from polarseval.report import words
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


def fairness(context: ReportContext) -> Iterator[Block | Finding]:
    for group in context.keys["group"]:
        if context.threshold_fault:
            yield Text("Fairness is judged on decisions, and these scores have no default threshold. Give threshold=.")
            return
        column = pl.col(group).alias(context.title(group))
        own: dict[str, Any] = {"keys": [group], "group": column, "missing": "drop", "ci": context.level}
        gaps = context.each("fairness", **own) if context.binary else None
        if nan_as_null(context.rows_of(context.best, keys=[group])[group]).has_nulls():
            yield Text(f"Rows with no {context.title(group)} are left out of the gaps between groups.")
        yield _rates(context, group)
        if gaps is None:
            yield Text("The gaps between groups are defined for one class against the rest. Name it with positive=.")
        else:
            yield _gaps(context, gaps)
            yield from _findings(context, group)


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
    return table("groups", f"Rates{context.of(context.best)} by {context.title(group)}", found, columns, shown=shown)


def _gaps(context: ReportContext, gaps: pl.DataFrame) -> Block:
    rows = {row["metric"]: row for row in gaps.filter(model=context.best.name).to_dicts()}

    def gap(row: Row) -> Row:
        return rows[f"{row['criterion']}_difference"]

    def end(which: str) -> Shown:
        return lambda row: words.UNDEFINED if gap(row)["value"] is None else words.name(gap(row)[which])

    return table(
        "fairness",
        f"Largest gaps{context.of(context.best)}",
        gaps,
        {
            "Criterion": lambda row: Cell(*CRITERIA[row["criterion"]]),
            "Highest": end("highest"),
            "Lowest": end("lowest"),
            "Difference": lambda row: estimate()(gap(row)),
            "Ratio": lambda row: estimate()(rows[f"{row['criterion']}_ratio"]),
        },
        "The groups furthest apart are often the smallest, so each interval is for the largest true gap, between "
        "whichever groups. Where groups differ in prevalence, an imperfect model cannot meet all the criteria at once.",
        labels=3,
        shown=pl.DataFrame({"criterion": list(CRITERIA)}),
    )


def _findings(context: ReportContext, group: str) -> Iterator[Finding]:
    """The surest gap of the first rate that has one. The largest would often be that of a tiny group."""
    for metric in TOLD:
        strict = _pairs(context, group, metric, search_alpha(context.level) / len(TOLD))
        established = strict.filter(pl.col("lower") > 0, pl.col("gap") >= LEAST_GAP)
        if established.height:
            surest = established.sort(pl.col("lower") / pl.col("gap"), maintain_order=True)["pair"][-1]
            row = _pairs(context, group, metric, 1 - context.level).row(surest, named=True)
            claim = (
                f"The {words.metric_name(metric)} of {context.best.name} is higher where {context.title(group)} is "
                f"{words.name(row['group'])} than where it is {words.name(row['group_right'])}"
            )
            rates = f"{words.number(row['value'])} against {words.number(row['value_right'])}"
            evidence = words.with_interval(f"{rates}: gap {words.number(row['gap'])}", row, context.level)
            if established.height > 1:
                evidence += f"; the surest of {established.height:,} gaps between groups"
            yield Finding("fairness", "warning", claim, evidence)
            return


def _pairs(context: ReportContext, group: str, metric: str, alpha: float) -> pl.DataFrame:
    """Each group's rate less each other's, with Newcombe's intervals, which all hold but for a chance of `alpha`."""
    by, size = pl.col(group).alias("group"), context.rows_of(context.best, keys=[group])[group].drop_nulls().n_unique()
    level = 1 - alpha / max(size * (size - 1) // 2, 1)
    rates = context.ask("metrics", context.best, keys=[group], by=by, metrics=metric, ci=level)
    rates = rates.select("group", "value", "lower", "upper").filter(nan_as_null(rates["group"]).is_not_null())
    sides = (tuple(pl.col(name + side) for name in ("value", "lower", "upper")) for side in ("", "_right"))
    gap, lower, upper = newcombe(*sides)
    pairs = rates.join(rates, how="cross", maintain_order="left_right")
    return pairs.with_columns(gap=gap, lower=lower, upper=upper).with_row_index("pair")
