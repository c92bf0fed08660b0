"""How decisions and errors differ between groups of people."""

from collections.abc import Iterator

import polars as pl

from polarseval.report import words
from polarseval.report.evidence import search_alpha
from polarseval.report.model import Block, Cell, Finding, Text
from polarseval.report.study import Study
from polarseval.report.tables import Row, Shown, estimate, table

RATES = ("prevalence", "selection_rate", "recall", "fpr", "precision")
# Each criterion's name, and the rate behind it.
CRITERIA = {
    "demographic_parity": ("Demographic parity", "selection rate"),
    "equal_opportunity": ("Equal opportunity", "recall"),
    "false_positive_rate": ("Equal false alarms", "false positive rate"),
    "equalized_odds": ("Equalised odds", "the worse of those two"),
    "predictive_parity": ("Predictive parity", "precision"),
}
TOLD = ("false_positive_rate", "equal_opportunity", "demographic_parity", "predictive_parity")
LEAST_GAP = 0.01


def fairness(study: Study) -> Iterator[Block | Finding]:
    for group in study.keys["group"]:
        if study.threshold_fault:
            yield Text("Fairness is judged on decisions, and these scores have no default threshold. Give threshold=.")
            return
        column = pl.col(group).alias(study.title(group))
        gaps = study.each("fairness", keys=[group], group=column, ci=study.level) if study.binary else None
        yield _rates(study, group)
        if gaps is None:
            yield Text("The gaps between groups are defined for one class against the rest. Name it with positive=.")
        else:
            yield _gaps(study, gaps)
            yield from _findings(study, group, gaps.filter(model=study.best.name))


def _rates(study: Study, group: str) -> Block:
    metrics = RATES if study.binary else study.metrics[:4]
    found = study.each("metrics", keys=[group], by=pl.col(group).alias("group"), metrics=metrics, ci=study.level)
    best = found.filter(model=study.best.name)

    def column(metric: str) -> Shown:
        return lambda row: estimate()(best.filter(metric=metric).row(row["index"], named=True))

    columns: dict[str, Shown] = {"Group": "group"}
    columns |= {words.heading(words.metric_name(metric)): column(metric) for metric in metrics}
    shown = best.filter(metric=metrics[0]).with_row_index()
    return table("groups", f"Rates{study.of(study.best)} by {study.title(group)}", found, columns, shown=shown)


def _gaps(study: Study, gaps: pl.DataFrame) -> Block:
    rows = {row["metric"]: row for row in gaps.filter(model=study.best.name).to_dicts()}

    def gap(row: Row) -> Row:
        return rows[f"{row['criterion']}_difference"]

    def end(which: str) -> Shown:
        return lambda row: words.UNDEFINED if gap(row)["value"] is None else words.name(gap(row)[which])

    return table(
        "fairness",
        f"Largest gaps{study.of(study.best)}",
        gaps,
        {
            "Criterion": lambda row: Cell(*CRITERIA[row["criterion"]]),
            "Highest": end("highest"),
            "Lowest": end("lowest"),
            "Difference": lambda row: estimate()(gap(row)),
            "Ratio": lambda row: estimate()(rows[f"{row['criterion']}_ratio"]),
        },
        "The intervals allow for picking the two groups furthest apart. Where groups differ in prevalence, "
        "an imperfect model cannot meet all the criteria at once.",
        labels=3,
        shown=pl.DataFrame({"criterion": list(CRITERIA)}),
    )


def _findings(study: Study, group: str, gaps: pl.DataFrame) -> Iterator[Finding]:
    level = 1 - search_alpha(study.level) / len(TOLD)
    strict = study.ask("fairness", study.best, keys=[group], group=group, ci=level)
    established = strict.filter(pl.col("lower") > 0, pl.col("value") >= LEAST_GAP)["metric"]
    for criterion in TOLD:
        if (metric := f"{criterion}_difference") in established:
            row, (_, rate) = gaps.filter(metric=metric).row(0, named=True), CRITERIA[criterion]
            claim = (
                f"The {rate} of {study.best.name} is higher where {study.title(group)} is "
                f"{words.name(row['highest'])} than where it is {words.name(row['lowest'])}"
            )
            evidence = words.with_interval(f"gap {words.number(row['value'])}", row, study.level)
            yield Finding("fairness", "warning", claim, evidence, "fairness")
            return
