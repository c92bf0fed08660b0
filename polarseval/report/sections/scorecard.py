"""The models side by side, against each other and against guessing."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import polars as pl

from polarseval import charts
from polarseval.inputs.task import Model
from polarseval.metrics.agreement import kappa_strength
from polarseval.report import words
from polarseval.report.baseline import baseline
from polarseval.report.contest import BASELINE, MARGIN, against_baseline, compared, contest, with_standing
from polarseval.report.context import ReportContext
from polarseval.report.evaluation import reads_decisions, sign
from polarseval.report.evidence import error
from polarseval.report.model import Block, Cell, Finding, Picture, Table, Text
from polarseval.report.tables import Row, estimate, table
from polarseval.report.verdict import comparisons_table

# What guessing gets.
_CHANCE = {"auc": 0.5, "auc_macro": 0.5, "kappa": 0.0}
# More models than this get a leaderboard.
FEW = 3


def scorecard(context: ReportContext) -> Iterator[Block | Finding]:
    if len(context.models) > FEW:
        yield from _leaderboard(context)
    metrics = _side_by_side(context)
    yield metrics
    yield from map(Text, context.left_out)
    if contest(context).leads.height:
        yield from _comparisons(context)
    if context.one_class:
        absent = "negative" if context.binary and context.prevalence else "positive"
        evidence = f"none is {absent}" if context.binary else "one class only"
        claim = "The labels leave nothing to tell apart, so most metrics are undefined"
        yield Finding("chance", "warning", claim, evidence, "table-classes", size=1, section="data")
    else:
        yield from _against_chance(context, metrics)


def _leaderboard(context: ReportContext) -> Iterator[Block]:
    own: dict[str, Any] = {"metric": context.metric, "ci": context.level}
    held_out = context.is_held_out(context.metric)
    if held_out:
        found = context.ask_held_out("leaderboard", context.ranked, **own)
    else:
        found = context.ask("leaderboard", *context.ranked, **own)
    title = words.metric_title(context.metric) + ", held out" * held_out

    def ranks(row: Row) -> str:
        return " to ".join(dict.fromkeys(words.count(row[end]) for end in ("best_rank", "worst_rank")))

    note = f"The ranks that the models could truly hold, all together with {100 * context.level:g}% confidence."
    yield table("leaderboard", "Leaderboard", found, {"Model": "model", title: estimate(), "Could rank": ranks}, note)
    yield Picture("leaderboard", title, partial(charts.leaderboard, found, metric=context.metric))


def _side_by_side(context: ReportContext) -> Table:
    trivial, frame = baseline(context), context.scorecard
    # Many models may not all fit the page, so then the best go first.
    models = context.ranked if len(context.models) > FEW else context.models

    def row(metric: str) -> list[Cell]:
        cells, leader = [], _clear_leader(context, metric)
        for model in models:
            each = context.result(model, metric)
            cell = estimate()(each)._replace(strong=model is leader)
            if metric == "kappa" and each["value"] is not None:
                strength = pl.select(kappa_strength(each["value"])).item()
                cell = cell._replace(detail=f"{cell.detail}, {strength}".lstrip(", "))
            cells.append(cell)
        title = Cell(words.metric_title(metric), "lower is better" * (sign(metric) < 0))
        return [title, *cells, *([Cell(words.number(trivial.values[metric]))] if trivial else [])]

    note = f"Each value has its {100 * context.level:g}% confidence interval."
    note += " Bold marks a lead over all the others that is established." * (len(context.models) > 1)
    if context.tuned:
        note += " Each model is at its own best threshold, which these rows chose; Decision has held-out figures."
    if trivial:
        note += f" The baseline is {trivial.rule(context, '')}"
        note += ", with the same probabilities for every row" * context.scored
        cheapest = f"; for the cost it is the cheapest constant, {trivial.rule(context, 'cost')}"
        note += cheapest * ("cost" in context.metrics) + "."
        frame = frame.with_columns(baseline=pl.col("metric").replace_strict(trivial.values, return_dtype=pl.Float64))
    header = ["Metric", *(model.name for model in models), *["Baseline"] * bool(trivial)]
    rows, records = [row(metric) for metric in context.metrics], [{"metric": name} for name in context.metrics]
    return Table("scorecard", "Metrics", frame, header, rows, note, records=records)


def _clear_leader(context: ReportContext, metric: str) -> Model | None:
    """The model that a paired test puts ahead of each other one, if any."""
    if len(context.models) == 1:
        return None
    if metric == context.metric:
        return context.best if len(context.entrants) > 1 and contest(context).leads["established"].all() else None
    results = context.scorecard.filter(metric=metric).with_row_index().drop_nulls("value")
    if results.height < len(context.models):
        return None
    first, *others = results.sort("value", descending=sign(metric) > 0, maintain_order=True).to_dicts()
    for other in others:
        # Intervals that are apart need no test. One that picks its leader needs no correction if it must beat them all.
        near, far = (first["lower"], other["upper"]) if sign(metric) > 0 else (other["lower"], first["upper"])
        if near is None or far is None or near <= far:
            pair = context.comparison([context.models[each["index"]] for each in (first, other)], metric)
            if not (pair["p_value"] < 1 - context.level).any():
                return None
    return context.models[int(first["index"])]


def _comparisons(context: ReportContext) -> Iterator[Block | Finding]:
    found, several = contest(context), len(context.entrants) > 1
    leads = [found.leads]
    # Costs and the ranking are both of interest, whichever of them the verdict is about.
    for metric in (name for name in (context.followed, "cost") if name in context.metrics and name != context.metric):
        if several:
            pairs = compared(context, metric)
            leads.append(with_standing(pairs, metric, context.level, 0.0, context.size, context.values(metric)))
    if several and context.metric in ("accuracy", "cost") and not context.task.multilabel:
        leads.append(against_baseline(context))
    note = "The models are tested on the same rows, which can tell them apart even where their own intervals overlap."
    note += f" A lead in {words.metric_name(context.metric)} matters if it is over the margin of "
    note += f"{words.number(found.margin)}."
    note += " Only the p-values allow for the number of pairs." * (len(context.models) > 2)
    note = note * several
    if any(context.is_held_out(each["metric"][0]) for each in leads if each.height):
        note += " Decisions are held out: each half of the rows is judged at the threshold that the other half chose."
        note += " The p-value is the larger of that test's and one that allows for lucky thresholds." * several
    if (trivial := baseline(context)) and BASELINE in leads[-1]["model_b"] and reads_decisions(leads[-1]["metric"][0]):
        note += f" The baseline is {trivial.rule(context, leads[-1]['metric'][0])}."
    threshold = context.threshold_of(context.best)
    if threshold is not None and reads_decisions(context.metric):
        note += f" On all the rows, {context.best.name} is at {words.at_threshold(threshold)}."
    shown = comparisons_table("comparisons", pl.concat(leads, how="diagonal_relaxed"), note.strip())
    yield shown
    for row in shown.records:
        lead, metric = sign(row["metric"]) * (row["difference"] or 0), row["metric"]
        evidence = words.difference(row, context.level)
        about = {
            "target": shown.target(metric=metric, model_b=row["model_b"]),
            "model": row["model_a"],
            "metric": metric,
        }
        if row["model_b"] == BASELINE:
            if metric == context.metric and metric in ("accuracy", "cost") and row["standing"] != "behind":
                does = "has a worse" if row["established"] else "is not shown to have a better"
                claim = f"{row['model_a']} {does} {metric} than the trivial baseline"
                yield Finding("majority", "warning", claim, evidence, size=0.9, **about)
        elif row["established"] and lead < -MARGIN * error(metric, row["rival_value"]):
            claim = f"{row['model_a']} has a worse {words.metric_name(metric)} than {row['model_b']}"
            yield Finding("cost" if metric == "cost" else "comparison", "neutral", claim, evidence, size=0.5, **about)


def _against_chance(context: ReportContext, metrics: Table) -> Iterator[Finding]:
    """By AUC, or without scores by kappa, which shows a skill that accuracy can hide behind a common class."""
    metric = next((name for name in _CHANCE if name in context.metrics), "")
    for model in context.ranked if metric else ():
        row, chance, verb = context.result(model, metric), _CHANCE[metric], "predict" if metric == "kappa" else "rank"
        if row["lower"] is None:
            continue
        # Only scores can point the wrong way.
        if verb == "rank" and row["upper"] < chance and context.excludes(model, metric, chance):
            claim, remedy = f"{model.name} ranks worse than chance", "Its scores may be those of the other class."
        elif model is context.best and row["lower"] <= chance:
            claim, remedy = f"{model.name} is not shown to {verb} better than chance", ""
        else:
            continue
        evidence = words.measured(metric, row, context.level)
        yield Finding(
            "chance", "warning", claim, evidence, metrics.target(metric=metric), model.name, metric, remedy, 1
        )
