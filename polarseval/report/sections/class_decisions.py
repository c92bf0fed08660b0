"""The Decision section for several classes: the class of least expected cost, and a threshold for each class."""

from collections.abc import Iterator

import polars as pl

from polarseval.report import words
from polarseval.report.context import ReportContext
from polarseval.report.evidence import at_stake, search_alpha
from polarseval.report.model import Block, Finding, Tone
from polarseval.report.tables import EFFECTS, MOST_ROWS, Shown, estimate, table, threshold_cell


def least_expected_cost(context: ReportContext) -> Iterator[Block | Finding]:
    best, in_use = context.best, context.decided_by == "least expected cost"
    if context.settings.costs is None or not best.classes or not context.has_probabilities(best):
        return
    other = context.highest(best).alias("highest score") if in_use else context.prediction(best).alias("as given")
    rules = [context.cheapest_class(best).alias("least expected cost"), other]
    found = context.query("compare", context.rows_of(best), "label", rules, metric="cost", score=None, ci=context.level)
    columns: dict[str, Shown] = {"Rule": "model_a", "In place of": "model_b"}
    columns["Cost per row"] = estimate("difference", form=words.signed)
    title = f"Predicting the class of least expected cost{context.of(best)}"
    shown = table("cheapest_class", title, found, columns, labels=2)
    yield shown
    row = shown.records[0]
    if row["difference"] < 0 and row["p_value"] is not None and row["p_value"] < search_alpha(context.level):
        claim = f"{best.name} costs less if it predicts the class of least expected cost"
        evidence = words.with_interval(f"cost per row {words.signed(row['difference'])}", row, context.level)
        remedy = "That class is\npolarseval.decide(score, costs=costs)"
        size = at_stake(row["difference"] / (context.result(best, "cost")["value"] or 1))
        tone: Tone = "neutral" if in_use else "warning"
        yield Finding("threshold", tone, claim, evidence, shown.anchor(0), best.name, "cost", remedy, size)


def class_thresholds(context: ReportContext) -> Block:
    classes = context.per_class.filter(pl.col("class").is_in(context.best.classes or []), model=context.best.name)
    weakest = classes.filter(pl.col("f1").fill_null(0).rank("ordinal") <= MOST_ROWS)["class"]
    found = context.of_classes("best_threshold", context.best, weakest, criterion="f1", costs=None)
    columns: dict[str, Shown] = {"Class": "class", "Threshold": threshold_cell, "F1": "value", **EFFECTS}
    note = (
        "For flagging one class against the rest. These rows chose the thresholds, so expect a little less on new ones."
    )
    note += f" These are the {MOST_ROWS} classes of lowest F1, of {classes.height:,}." * (classes.height > MOST_ROWS)
    title = f"The threshold{context.of(context.best)} with the best F1 for each class"
    return table("recommended", title, found, columns, note)
