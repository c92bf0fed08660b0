"""Which threshold to use, and what it is worth."""

from collections.abc import Iterator
from functools import partial

import polars as pl

from polarseval import charts
from polarseval.decisions.expressions import decide
from polarseval.metrics.request import request
from polarseval.queries import Queries
from polarseval.report import words
from polarseval.report.context import ReportContext, sign
from polarseval.report.evidence import search_alpha
from polarseval.report.holdout import held_out
from polarseval.report.model import Block, Cell, Finding, Picture, Text
from polarseval.report.slider import slider, stops
from polarseval.report.sweeps import as_rows
from polarseval.report.tables import MOST_ROWS, Row, Shown, estimate, per_thousand, table, threshold_cell

RATIOS = (1, 2, 5, 10, 20, 50)
RATES = ("precision", "recall", "specificity")
# The columns that say what a threshold does, in every table of thresholds.
EFFECTS: dict[str, Shown] = {
    "Precision": "precision",
    "Recall": "recall",
    "Alerts per 1,000": lambda row: per_thousand(row, "tp", "fp"),
    "Misses per 1,000": lambda row: per_thousand(row, "fn"),
}


def decision(context: ReportContext) -> Iterator[Block | Finding]:
    if not context.scored:
        return
    if context.one_class:
        yield Text("Choosing a threshold needs rows of two classes.")
    elif context.binary:
        yield from _one_threshold(context)
    else:
        yield from _least_expected_cost(context)
        yield _class_thresholds(context)


def _criterion(context: ReportContext) -> str:
    own = request(context.metric).fits_a_threshold
    return "cost" if context.settings.costs is not None else context.metric if own else "youden"


def _one_threshold(context: ReportContext) -> Iterator[Block | Finding]:
    criterion, rows, tables = _criterion(context), [], {}
    metrics = list(dict.fromkeys([*RATES, criterion]))
    for model in context.models:
        row = context.ask("best_threshold", model, criterion=criterion, ci=context.level).row(0, named=True)
        candidates = context.sweep(model)["threshold"]
        rows.append(row | held_out(context, model, criterion, candidates))
        at = stops(candidates, [row["threshold"], context.threshold])
        tables[model.name] = context.ask("thresholds", model, metrics=metrics, at=at)
    best, name = rows[context.models.index(context.best)], words.metric_name(criterion)
    aim = "the least cost" if criterion == "cost" else f"the best {name}"
    advice = " Give costs= to weigh a miss against a false alarm." * (criterion == "youden")
    yield Text(f"The recommended threshold is the one with {aim}.{advice}")
    yield _recommendations(context, pl.from_dicts(rows), criterion)
    saving = list(_saving(context, best, criterion)) if criterion != "youden" or context.metric == "youden" else []
    yield from saving
    if not saving and (context.threshold_fault or criterion == "cost"):
        yield from _recommendation(context, best, criterion)
    if context.threshold_fault and None not in (best["recall"], best["precision"]):
        # With no threshold in use, the errors section has no decisions to describe.
        finds = words.finds(context.best.name, best["recall"], best["precision"])
        claim = f"At threshold {words.threshold(best['threshold'])}, {finds}"
        evidence = "on the rows that chose this threshold, so expect less on new ones"
        yield Finding("operating_point", "neutral", claim, evidence)

    marked = {"threshold": [best["threshold"], context.threshold], "name": ["recommended", "in use"]}
    marks = pl.DataFrame(marked, strict=False).drop_nulls()
    draw = partial(charts.thresholds, point=marks, steps=False, width=370, height=230)
    found, against = tables[context.best.name], f"{context.of(context.best)} against the threshold"
    yield Picture("thresholds", f"Rates{against}", partial(draw, found.select("threshold", *RATES)))
    values = context.drawn(found.select("model", "threshold", criterion))
    yield Picture("criterion", words.heading(name) + against, partial(draw, values, **context.look([context.best])))
    yield slider(context, tables, {row["model"]: row["threshold"] for row in rows}, metrics)
    yield _cost_ratios(context)


def _recommendations(context: ReportContext, found: pl.DataFrame, criterion: str) -> Block:
    name = words.metric_title(criterion)
    columns: dict[str, Shown] = {"Model": "model", "Threshold": threshold_cell}
    if "held_out" in found:
        columns[f"{name}, held out"] = estimate("held_out", "held_out_")
    if "change" in found:
        columns["Change from now"] = estimate("change", "change_", words.signed)
    note = "Held out: each half of the rows is judged at the threshold that the other half chose."
    if "change" in found:
        note += f" A change is called established only at the {100 * search_alpha(context.level):g}% level."
    return table("recommended", "Recommended threshold", found, columns | EFFECTS, note * ("held_out" in found))


def _recommendation(context: ReportContext, row: Row, criterion: str) -> Iterator[Finding]:
    if row.get("held_out") is None or row["threshold"] == float("inf"):
        return
    name = words.metric_name(criterion)
    claim = f"The recommended threshold for {context.best.name} is {words.threshold(row['threshold'])}"
    claim += ", though a gain from moving to it is not established" * (row.get("change_p_value") is not None)
    evidence = words.with_interval(f"held-out {name} {words.number(row['held_out'])}", row, context.level, "held_out_")
    yield Finding("operating_point", "neutral", claim, evidence)


def _saving(context: ReportContext, row: Row, criterion: str) -> Iterator[Finding]:
    p_value = row.get("change_p_value")
    if p_value is None or p_value >= search_alpha(context.level) or sign(criterion) * row["change"] <= 0:
        return
    name, best = words.metric_name(criterion), context.best.name
    now = "its present decisions" if context.threshold is None else words.threshold(context.threshold)
    does = "costs less" if criterion == "cost" else f"has a better {name}"
    claim = f"{best} {does} at threshold {words.threshold(row['threshold'])} than at {now}"
    if row["threshold"] == float("inf"):
        claim = f"Flagging nobody {does} than {best} at {now}"
    evidence = words.with_interval(f"held-out {name} {words.signed(row['change'])}", row, context.level, "change_")
    yield Finding("threshold", "warning", claim, evidence)


def _cost_ratios(context: ReportContext) -> Block:
    ratios, given = set(map(float, RATIOS)), None
    if (costs := context.prices) and costs["fn"] > costs["tp"] and costs["fp"] > costs["tn"]:
        ratios.add(given := (costs["fn"] - costs["tp"]) / (costs["fp"] - costs["tn"]))
    # A threshold of least cost is a corner of the cost curve, so a table of the corners stands in for the rows.
    corners = context.ask("cost_curve", context.best)["threshold"].unique().sort(descending=True).to_list()
    rows = as_rows(context.ask("thresholds", context.best, metrics=(), at=[*corners, float("-inf")]))
    found = pl.concat(
        Queries(rows)
        .best_threshold(weight="weight", criterion="cost", costs={"fn": ratio, "fp": 1})
        .select(pl.lit(ratio).alias("cost_ratio"), pl.all())
        for ratio in sorted(ratios)
    )

    def price(row: Row) -> Cell:
        return Cell(words.plural(row["cost_ratio"], "false alarm"), strong=row["cost_ratio"] == given)

    title = f"How the threshold{context.of(context.best)} moves with the costs"
    return table("cost_ratios", title, found, {"A miss costs": price, "Threshold": threshold_cell, **EFFECTS})


def _least_expected_cost(context: ReportContext) -> Iterator[Block | Finding]:
    """With several classes, the costs choose a class in place of a threshold."""
    best, costs = context.best, context.settings.costs
    if costs is None or context.task.multilabel or not best.classes or context.sample.probability_fault(best):
        return
    rule = decide(dict(zip(best.classes, best.scores, strict=True)), costs=costs)
    rules = [rule.cast(context.task.rules.dtype).alias("rule"), context.decision(best).alias("now")]
    found = context.query("compare", context.rows_of(best), "label", rules, metric="cost", score=None, ci=context.level)
    row = found.row(0, named=True)
    evidence = words.with_interval(f"cost per row {words.signed(row['difference'])}", row, context.level)
    if row["difference"] < 0 and row["p_value"] is not None and row["p_value"] < search_alpha(context.level):
        claim = f"{best.name} costs less if it predicts the class of least expected cost"
        yield Finding("threshold", "warning", claim, evidence)
    yield Text(f"polarseval.decide predicts the class of least expected cost. Its effect on {best.name}: {evidence}.")


def _class_thresholds(context: ReportContext) -> Block:
    found = context.ask("best_threshold", context.best, criterion="f1", costs=None)
    shown = found.sort("value", nulls_last=True, maintain_order=True) if found.height > MOST_ROWS else found
    columns: dict[str, Shown] = {"Class": "class", "Threshold": threshold_cell, "F1": "value", **EFFECTS}
    note = (
        "For flagging one class against the rest. These rows chose the thresholds, so expect a little less on new ones."
    )
    title = f"The threshold{context.of(context.best)} with the best F1 for each class"
    return table("recommended", title, found, columns, note, shown=shown)
