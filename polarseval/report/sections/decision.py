"""Which threshold to use, and what it is worth."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import polars as pl

from polarseval import charts
from polarseval.errors import OPTION
from polarseval.inputs.task import Model
from polarseval.inputs.threshold import DEFAULT, reaches
from polarseval.queries import Queries
from polarseval.report import words
from polarseval.report.context import ReportContext
from polarseval.report.evaluation import sign
from polarseval.report.evidence import at_stake, excess, search_alpha
from polarseval.report.model import Block, Cell, Finding, Picture, Table, Text, Tone
from polarseval.report.sections.class_decisions import class_thresholds, least_expected_cost
from polarseval.report.sections.limits import in_words, limits
from polarseval.report.sections.ranking import MOST_CURVES, SIZE
from polarseval.report.slider import slider, slider_stops
from polarseval.report.sweeps import as_rows
from polarseval.report.tables import EFFECTS, Row, Shown, estimate, table, threshold_cell

# Up to here the slider's stops are the very scores, and curves through them are drawn as steps.
FEW_SCORES = 60
RATIOS = (1, 2, 5, 10, 20, 50)
RATES = ("precision", "recall", "specificity")


def decision(context: ReportContext) -> Iterator[Block | Finding]:
    if not context.scored:
        return
    if context.one_class:
        yield Text("Choosing a threshold needs rows of two classes.")
    elif context.binary:
        yield from _one_threshold(context)
    else:
        yield from least_expected_cost(context)
        yield class_thresholds(context)


def _one_threshold(context: ReportContext) -> Iterator[Block | Finding]:
    criterion, limited = context.criterion, bool(context.questions.limits)
    aim = "the least cost" if criterion == "cost" else f"the best {words.metric_name(criterion)}"
    advice = f" Give {OPTION:costs} to weigh a miss against a false alarm." * (criterion == "youden")
    yield Text(f"The recommended threshold is the one with {aim}{f', given {in_words(context)}' * limited}.{advice}")
    shown = _recommendations(context)
    yield shown
    yield from _findings(context, shown)
    if limited:
        yield from limits(context, shown)
    yield from _curves(context)
    yield _cost_ratios(context)
    if context.settings.costs is None:
        yield from _decision_curve(context)


def _curves(context: ReportContext) -> Iterator[Block]:
    """The rates and the criterion against the threshold, as charts and as the slider."""
    best, criterion, chosen = context.best, context.criterion, dict(context.choices["model", "threshold"].rows())
    metrics, tables = list(dict.fromkeys([*RATES, criterion])), {}
    for model in context.models:
        at = slider_stops(context.sweep(model), [chosen[model.name], _present(context, model)])
        tables[model.name] = context.ask("thresholds", model, metrics=metrics, at=at)
    marked = {"threshold": [chosen[best.name], context.threshold_of(best)], "name": ["recommended", "in use"]}
    marks = pl.DataFrame(marked, strict=False).drop_nulls().unique("threshold", keep="first", maintain_order=True)
    curves, against = tables[best.name], f"{context.of(best)} against the threshold"
    draw = partial(charts.thresholds, point=marks, steps=curves.height <= FEW_SCORES, width=350, height=230)
    yield Picture("thresholds", f"Rates{against}", partial(draw, curves.select("threshold", *RATES)))
    values = context.drawn(curves.select("model", "threshold", criterion))
    yield Picture("criterion", words.metric_title(criterion) + against, partial(draw, values, **context.look([best])))
    yield slider(context, tables, chosen, metrics)


def _decision_curve(context: ReportContext) -> Iterator[Block]:
    if models := [model for model in context.leaders(MOST_CURVES) if context.has_probabilities(model)]:
        rows = pl.concat(as_rows(context.sweep(model)).with_columns(model=pl.lit(model.name)) for model in models)
        curves = context.drawn(Queries(rows).decision_curve(weight="weight", by="model"))
        chart = partial(charts.decision_curve, curves, **context.look(models) | SIZE)
        caption = "Net benefit: the rows rightly flagged, less the false alarms at the price that a threshold implies."
        yield Picture("decision_curve", "Decision curve", chart, caption)


def _present(context: ReportContext, model: Model) -> float | None:
    """The threshold that the recommended one would replace."""
    return DEFAULT if context.tuned else context.threshold_of(model)


def _change(context: ReportContext, model: Model) -> pl.DataFrame:
    """The held-out decisions against the present ones."""
    now = context.prediction(model)
    if context.tuned:
        (score,) = model.scores
        now = context.answer(reaches(pl.col(score), context.task.dtypes[score], DEFAULT))
    both = [context.prediction(model, held_out=True).alias("tuned"), now.alias("now")]
    own: dict[str, Any] = {"score": None, "threshold": None, "metric": context.criterion, "ci": context.level}
    found = context.query("compare", context.held_out(), "label", both, **own)
    return found.select(change="difference", **{f"change_{x}": x for x in ("lower", "upper", "p_value")})


def _recommendations(context: ReportContext) -> Table:
    judged = context.held_out_results(context.criterion)
    found = context.choices.hstack(judged.select(held_out="value", held_out_lower="lower", held_out_upper="upper"))
    columns: dict[str, Shown] = {"Model": "model", "Threshold": threshold_cell}
    columns[f"{words.metric_title(context.criterion)}, held out"] = estimate("held_out", "held_out_")
    note = "Held out: each half of the rows is judged at the threshold that the other half chose."
    # A tuned threshold is set against the default, where that means something and has no limits to break.
    default_fits = all(map(context.has_probabilities, context.models)) and not context.questions.limits
    if default_fits if context.tuned else not context.threshold_fault:
        found = found.hstack(pl.concat(_change(context, model) for model in context.models))
        columns[f"Change from {DEFAULT if context.tuned else 'now'}"] = estimate("change", "change_", words.signed)
        note += f" A change is called established only at the {100 * search_alpha(context.level):g}% level."
        if (now := _present(context, context.best)) is not None and not context.tuned:
            note += f" Now {context.best.name} is at {words.at_threshold(now)}."
    note += f" The threshold has {in_words(context)}." * bool(context.questions.limits)
    ranked = found[[context.models.index(model) for model in context.ranked]]
    return table("recommended", "Recommended threshold", found, columns | EFFECTS, note, shown=ranked)


def _findings(context: ReportContext, shown: Table) -> Iterator[Finding]:
    criterion, row, best = context.criterion, shown.records[0], context.best.name
    if row["threshold"] is None or row["held_out"] is None:
        return
    name, at, now = words.metric_name(criterion), words.at_threshold(row["threshold"]), _present(context, context.best)
    about: dict[str, Any] = {"target": shown.anchor(0), "model": best, "metric": criterion}
    p_value, wanted = row.get("change_p_value"), criterion != "youden" or context.metric == "youden"
    if wanted and p_value is not None and p_value < search_alpha(context.level) and sign(criterion) * row["change"] > 0:
        does = "costs less" if criterion == "cost" else f"has a better {name}"
        before = "its present decisions" if now is None else "the default " * context.tuned + words.threshold(now)
        evidence = words.with_interval(f"held-out {name} {words.signed(row['change'])}", row, context.level, "change_")
        size = at_stake(excess(criterion, row["held_out"] - row["change"], row["held_out"]))
        # Where the verdict is already at the better threshold, there is nothing to warn of.
        tone: Tone = "neutral" if context.tuned else "warning"
        yield Finding("threshold", tone, f"{best} {does} at {at} than at {before}", evidence, size=size, **about)
    elif context.threshold_fault:
        value = f"held-out {name} {words.number(row['held_out'])}"
        evidence = words.with_interval(value, row, context.level, "held_out_")
        yield Finding("operating_point", "neutral", f"{best} does best at {at}", evidence, size=0.2, **about)


def _cost_ratios(context: ReportContext) -> Block:
    ratios, given = set(map(float, RATIOS)), None
    costs = None if context.task.cost_columns else context.prices
    if costs and costs["fn"] > costs["tp"] and costs["fp"] > costs["tn"]:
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
