"""Which threshold to use, and what it is worth."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import polars as pl

from polarseval import charts
from polarseval.errors import OPTION
from polarseval.inputs.task import Model
from polarseval.inputs.threshold import DEFAULT
from polarseval.queries import Queries
from polarseval.report import words
from polarseval.report.contest import searched
from polarseval.report.context import ReportContext
from polarseval.report.evaluation import sign
from polarseval.report.evidence import at_stake, excess, search_alpha
from polarseval.report.model import Block, Cell, Finding, Picture, Table, Text
from polarseval.report.sections.ranking import MOST_CURVES, SIZE
from polarseval.report.slider import slider, slider_stops
from polarseval.report.sweeps import as_rows
from polarseval.report.tables import MOST_ROWS, Row, Shown, estimate, per_thousand, table, threshold_cell

# Up to here the slider's stops are the very scores, and curves through them are drawn as steps.
FEW_SCORES = 60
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


def _one_threshold(context: ReportContext) -> Iterator[Block | Finding]:
    criterion, choices = context.criterion, context.choices
    metrics, name = list(dict.fromkeys([*RATES, criterion])), words.metric_name(criterion)
    aim = "the least cost" if criterion == "cost" else f"the best {name}"
    advice = f" Give {OPTION:costs} to weigh a miss against a false alarm." * (criterion == "youden")
    yield Text(f"The recommended threshold is the one with {aim}{_limits(context)}.{advice}")
    held_out = context.held_out_results(criterion).select(
        held_out="value", held_out_lower="lower", held_out_upper="upper"
    )
    found = choices.hstack(held_out)
    # A tuned threshold is set against the default, where that means something and has no limits to break.
    default_fits = all(map(context.has_probabilities, context.models)) and not context.questions.limits
    if default_fits if context.tuned else not context.threshold_fault:
        found = found.hstack(pl.concat(_change(context, model) for model in context.models))
    shown = _recommendations(context, found)
    yield shown
    yield from _findings(context, shown)
    if context.questions.limits and not (context.tuned or context.threshold_fault):
        yield from _broken_limits(context)

    chosen = dict(choices.select("model", "threshold").rows())
    tables = {}
    for model in context.models:
        at = slider_stops(context.sweep(model), [chosen[model.name], _present(context, model)])
        tables[model.name] = context.ask("thresholds", model, metrics=metrics, at=at)
    best = context.best
    marked = {
        "threshold": [chosen[best.name], None if context.tuned else context.threshold_of(best)],
        "name": ["recommended", "in use"],
    }
    draw = partial(
        charts.thresholds,
        point=pl.DataFrame(marked, strict=False).drop_nulls().unique("threshold", keep="first", maintain_order=True),
        steps=tables[best.name].height <= FEW_SCORES,
        width=350,
        height=230,
    )
    curves, against = tables[best.name], f"{context.of(best)} against the threshold"
    yield Picture("thresholds", f"Rates{against}", partial(draw, curves.select("threshold", *RATES)))
    values = context.drawn(curves.select("model", "threshold", criterion))
    yield Picture("criterion", words.heading(name) + against, partial(draw, values, **context.look([best])))
    yield slider(context, tables, chosen, metrics)
    yield _cost_ratios(context)
    if context.settings.costs is None:
        yield from _decision_curve(context)


def _limits(context: ReportContext) -> str:
    limits = context.questions.limits.items()
    said = [_limit(name, side, x) for side, given in limits for name, x in given.items()]
    return f", given {words.series(said)}" if said else ""


def _present(context: ReportContext, model: Model) -> float | None:
    """The threshold that the recommended one would replace."""
    return DEFAULT if context.tuned else context.threshold_of(model)


def _change(context: ReportContext, model: Model) -> pl.DataFrame:
    """The held-out decisions against the present ones."""
    now = context.prediction(model)
    if context.tuned:
        answers = pl.Series([context.unflagged, context.positive], dtype=context.task.rules.dtype)
        now = pl.lit(answers).gather((pl.col(model.scores[0]) >= DEFAULT).cast(pl.UInt32))
    both = [context.prediction(model, held_out=True).alias("tuned"), now.alias("now")]
    own: dict[str, Any] = {"score": None, "threshold": None, "metric": context.criterion, "ci": context.level}
    found: pl.DataFrame = context.query("compare", context.held_out(), "label", both, **own)
    return found.select(change="difference", **{f"change_{x}": x for x in ("lower", "upper", "p_value")})


def _recommendations(context: ReportContext, found: pl.DataFrame) -> Table:
    columns: dict[str, Shown] = {"Model": "model", "Threshold": threshold_cell}
    columns[f"{words.metric_title(context.criterion)}, held out"] = estimate("held_out", "held_out_")
    note = "Held out: each half of the rows is judged at the threshold that the other half chose."
    if "change" in found:
        columns["Change from now" if not context.tuned else f"Change from {DEFAULT}"] = estimate(
            "change", "change_", words.signed
        )
        note += f" A change is called established only at the {100 * search_alpha(context.level):g}% level."
        if (now := _present(context, context.best)) is not None and not context.tuned:
            note += f" Now {context.best.name} is at {words.at_threshold(now)}."
    note += f" The threshold has {_limits(context).removeprefix(', given ')}." * bool(context.questions.limits)
    ranked = found[[context.models.index(model) for model in context.ranked]]
    return table("recommended", "Recommended threshold", found, columns | EFFECTS, note, shown=ranked)


def _findings(context: ReportContext, shown: Table) -> Iterator[Finding]:
    criterion, row, best = context.criterion, shown.records[0], context.best.name
    for i, each in enumerate(shown.records):
        if each["threshold"] is None and context.questions.limits:
            claim, evidence = (
                f"No threshold of {each['model']} keeps to the limits",
                _limits(context).removeprefix(", given "),
            )
            yield Finding(
                "limit", "warning", claim, evidence, shown.anchor(i), each["model"], remedy="Loosen them.", size=1
            )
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
        yield Finding(
            "threshold",
            "neutral" if context.tuned else "warning",
            f"{best} {does} at {at} than at {before}",
            evidence,
            size=size,
            **about,
        )
    elif context.threshold_fault:
        evidence = words.with_interval(
            f"held-out {name} {words.number(row['held_out'])}", row, context.level, "held_out_"
        )
        yield Finding("operating_point", "neutral", f"{best} does best at {at}", evidence, size=0.2, **about)


def _broken_limits(context: ReportContext) -> Iterator[Block | Finding]:
    """The decisions in use were not chosen here, so they need not keep to the limits."""
    limits = [(name, side, float(x)) for side, given in context.questions.limits.items() for name, x in given.items()]
    found = context.each("metrics", searched(context), metrics=context.questions.limited, ci=context.level)
    found = found.join(
        pl.DataFrame(limits, ["metric", "side", "limit"], orient="row"), on="metric", maintain_order="left"
    )
    columns: dict[str, Shown] = {
        "Model": "model",
        "Limit": lambda row: _limit(row["metric"], row["side"], row["limit"]),
    }
    shown = table("limits", "The present decisions against the limits", found, columns | {"Now": estimate()}, labels=2)
    yield shown
    for i, row in enumerate(shown.records):
        way = 1 if row["side"] == "at_least" else -1
        if row["value"] is not None and way * (row["value"] - row["limit"]) < 0:
            claim = f"The present decisions of {row['model']} break the limit of {shown.rows[i][1].text}"
            evidence, remedy = words.measured(row["metric"], row, context.level), "Use the recommended threshold."
            yield Finding("limit", "warning", claim, evidence, shown.anchor(i), row["model"], row["metric"], remedy, 2)


def _limit(metric: str, side: str, limit: float) -> str:
    return f"{words.metric_name(metric)} {side.replace('_', ' ')} {limit:g}"


def _decision_curve(context: ReportContext) -> Iterator[Block]:
    models = [model for model in context.leaders(MOST_CURVES) if context.has_probabilities(model)]
    if models:
        rows = pl.concat(as_rows(context.sweep(model)).with_columns(model=pl.lit(model.name)) for model in models)
        curves = context.drawn(Queries(rows).decision_curve(weight="weight", by="model"))
        caption = "Net benefit: the rows rightly flagged, less the false alarms at the price that a threshold implies."
        yield Picture(
            "decision_curve",
            "Decision curve",
            partial(charts.decision_curve, curves, **context.look(models) | SIZE),
            caption,
        )


def _cost_ratios(context: ReportContext) -> Block:
    ratios, given = set(map(float, RATIOS)), None
    if (
        (costs := context.prices)
        and not context.task.cost_columns
        and costs["fn"] > costs["tp"]
        and costs["fp"] > costs["tn"]
    ):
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
    best, in_use = context.best, context.decided_by == "least expected cost"
    if context.settings.costs is None or not best.classes or not context.has_probabilities(best):
        return
    other = "the highest score" if in_use else "its present decisions"
    rules = [
        context.cheapest_class(best).alias("least expected cost"),
        (context.highest(best) if in_use else context.prediction(best)).alias(other),
    ]
    found = context.query("compare", context.rows_of(best), "label", rules, metric="cost", score=None, ci=context.level)
    columns: dict[str, Shown] = {
        "Rule": "model_a",
        "In place of": "model_b",
        "Cost per row": estimate("difference", form=words.signed),
    }
    shown = table(
        "cheapest_class", f"Predicting the class of least expected cost{context.of(best)}", found, columns, labels=2
    )
    yield shown
    row = shown.records[0]
    if row["difference"] < 0 and row["p_value"] is not None and row["p_value"] < search_alpha(context.level):
        claim = f"{best.name} costs less if it predicts the class of least expected cost"
        evidence = words.with_interval(f"cost per row {words.signed(row['difference'])}", row, context.level)
        remedy, size = (
            "That class is\npolarseval.decide(score, costs=costs)",
            at_stake(row["difference"] / (context.result(best, "cost")["value"] or 1)),
        )
        yield Finding(
            "threshold",
            "neutral" if in_use else "warning",
            claim,
            evidence,
            shown.anchor(0),
            best.name,
            "cost",
            remedy,
            size,
        )


def _class_thresholds(context: ReportContext) -> Block:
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
