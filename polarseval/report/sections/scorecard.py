"""The models side by side, against each other and against guessing."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from polarseval.inference.paired import holm
from polarseval.inputs.costs import Prices
from polarseval.inputs.task import Needs
from polarseval.metrics.agreement import kappa_strength
from polarseval.metrics.request import request
from polarseval.report import words
from polarseval.report.context import ReportContext, sign
from polarseval.report.evidence import is_material
from polarseval.report.model import Block, Cell, Finding, Table, Text
from polarseval.report.tables import Row, Shown, estimate, table

_VERBS = {"ranking": "ranks better than", "probability": "gives better probabilities than"}
# What guessing gets.
_CHANCE = {"auc": 0.5, "auc_macro": 0.5, "kappa": 0.0}


def scorecard(context: ReportContext) -> Iterator[Block | Finding]:
    majority = None if context.task.multilabel else _majority(context)
    yield _side_by_side(context, majority)
    yield from map(Text, context.left_out)
    if len(context.models) > 1:
        yield from _comparisons(context)
    if context.one_class:
        absent = "negative" if majority == context.positive else "positive"
        evidence = f"{words.plural(context.size, 'row')}, none {absent}" if context.binary else "one class only"
        claim = "The labels leave nothing to tell apart, so most metrics are undefined"
        yield Finding("chance", "warning", claim, evidence, "data")
        return
    yield from _against_chance(context)
    if "accuracy" in context.metrics and not context.task.multilabel:
        yield _against_majority(context, majority)


def _majority(context: ReportContext) -> Any:
    """The commonest class. None stands for the rest, where one class is set against several."""
    if context.binary:
        return context.positive if context.prevalence > 0.5 else context.negative
    return context.class_sizes.sort("weight", descending=True, maintain_order=True)["class"][0]


def _always(context: ReportContext, majority: Any) -> str:
    if isinstance(majority, str | None):
        return "the rest" if majority is None else words.name(majority)
    return f"{context.title('label')} = {majority}"


def _baseline(context: ReportContext, majority: Any) -> dict[str, float | None]:
    """The metrics of always predicting the commonest class, with the classes' shares as probabilities."""
    sizes = context.class_sizes
    if majority is None:
        majority = sizes.filter(~context.is_positive("class"))["class"].first()
    if context.task.multilabel or majority is None:
        return {}
    columns: dict[str, Any] = {"prediction": pl.lit(majority, sizes["class"].dtype)}
    if context.scored and context.binary:
        columns["score"] = pl.col("share").filter(context.is_positive("class")).sum().clip(0, 1)
    elif context.scored:
        columns["score"] = {name: pl.lit(share) for name, share in sizes.select("class", "share").rows()}
    own = {"weight": "weight", "count": None, "threshold": None, "metrics": context.metrics}
    found = dict(context.query("metrics", sizes, "class", **own, **columns).rows())
    if (costs := context.prices) and "cost" in found:
        # Where misses are dear, the trivial rule to beat is to flag everyone.
        share = context.prevalence
        found["cost"] = min(share * costs[a] + (1 - share) * costs[b] for a, b in (("tp", "fp"), ("fn", "tn")))
    elif "cost" in found and not context.binary:
        found["cost"] = _cheapest_class(context)[1]
    return found


def _cheapest_class(context: ReportContext) -> tuple[Any, float]:
    """The class that costs least to predict for every row, and that cost."""
    shares = dict(context.class_sizes.select("class", "share").rows())
    costs = {name: 1 - share for name, share in shares.items()}
    for (label, prediction), cost in Prices(context.settings.costs, context.sample.classes).cells.items():
        if prediction in costs:
            costs[prediction] += shares.get(label, 0) * (cost - (label != prediction))
    return min(costs.items(), key=lambda each: each[1])


def _side_by_side(context: ReportContext, majority: Any) -> Table:
    baseline, frame = _baseline(context, majority), context.scorecard
    # Many models may not all fit the page, so then the best go first.
    models = context.ranked if len(context.models) > 4 else context.models

    def row(metric: str) -> list[Cell]:
        results = [context.result(model, metric) for model in models]
        values = {sign(metric) * each["value"] for each in results if each["value"] is not None}
        cells = []
        for each in results:
            cell = estimate()(each)
            if metric == "kappa" and each["value"] is not None:
                strength = pl.select(kappa_strength(each["value"])).item()
                cell = cell._replace(detail=f"{cell.detail}, {strength}".lstrip(", "))
            leads = len(values) > 1 and each["value"] == sign(metric) * max(values)
            cells.append(cell._replace(strong=leads))
        title = Cell(words.metric_title(metric), "lower is better" * (sign(metric) < 0))
        return [title, *cells, *([Cell(words.number(baseline[metric]))] if baseline else [])]

    note = f"Each value has its {100 * context.level:g}% confidence interval."
    note += " The best in each row is bold, whether or not its lead is established." * (len(context.models) > 1)
    if baseline:
        note += f" The baseline always predicts {_always(context, majority)}"
        note += ", and gives every row the same probabilities." if context.scored else "."
        if "cost" in baseline and context.prices:
            note += " Its cost is that of flagging all rows or none, whichever is less."
        elif "cost" in baseline and not context.binary:
            cheapest = _always(context, _cheapest_class(context)[0])
            note += f" Its cost is that of the cheapest constant prediction, {cheapest}."
        frame = frame.with_columns(baseline=pl.col("metric").replace_strict(baseline, return_dtype=pl.Float64))
    header = ["Metric", *(model.name for model in models), *["Baseline"] * bool(baseline)]
    return Table("scorecard", "Metrics", frame, header, [row(metric) for metric in context.metrics], note)


def _comparisons(context: ReportContext) -> Iterator[Block | Finding]:
    best, *others = context.ranked
    metrics = [name for name in context.metrics if name in (context.metric, "cost")]
    found = pl.concat(
        context.ask("compare", best, other, metric=metric, ci=context.level) for metric in metrics for other in others
    )
    # The leader was picked by its results, so the correction covers every pair that could have been shown.
    p_values = np.ones(len(metrics) * len(context.models) * len(others) // 2)
    p_values[: found.height] = found["p_value"].to_numpy()
    found = found.with_columns(p_adjusted=pl.Series(holm(p_values[:, None])[: found.height, 0], nan_to_null=True))
    found = found.with_columns(established=(pl.col("p_adjusted") < 1 - context.level).fill_null(False))
    for metric in metrics:
        yield _verdict(context, metric, found.filter(metric=metric).to_dicts())
    yield table(
        "comparisons",
        "Paired differences",
        found,
        comparison_columns(context.level),
        "The models are tested on the same rows, which can tell them apart even where their own intervals overlap."
        + " Only the p-values allow for making several comparisons, so an interval can miss 0 without a verdict."
        * (len(p_values) > 1),
        labels=3,
    )


def winner(row: Row, level: float) -> str | None:
    """The better model in a row of comparisons, if that is established."""
    if row["p_adjusted"] is None or row["p_adjusted"] >= 1 - level:
        return None
    return str(row["model_a" if sign(row["metric"]) * row["difference"] > 0 else "model_b"])


def comparison_columns(level: float) -> dict[str, Shown]:
    return {
        "Models": lambda row: f"{row['model_a']} minus {row['model_b']}",
        "Metric": lambda row: words.metric_title(row["metric"]),
        "Better": lambda row: Cell(winner(row, level) or "not established", strong=winner(row, level) is not None),
        "Difference": estimate("difference", form=words.signed),
        "Corrected p": lambda row: words.p_value(row["p_adjusted"]),
    }


def _verdict(context: ReportContext, metric: str, rows: list[dict[str, Any]]) -> Finding:
    """What the leader's comparisons on one metric come to."""
    kind = "comparison" if metric == context.metric else "cost"
    best, name = context.best.name, words.metric_name(metric)
    rows.sort(key=lambda row: sign(metric) * (row["difference"] or 0))
    won = [row for row in rows if row["established"] and sign(metric) * row["difference"] > 0]
    lost = [row for row in rows if row["established"] and row not in won]
    level = [row["model_b"] for row in rows if not row["established"]]
    nearest = (lost or won or rows)[0]
    against = f" against {nearest['model_b']}" * (len(rows) > 1)
    evidence = words.with_interval(f"{name} {words.signed(nearest['difference'])}{against}", nearest, context.level)
    verb = {"cost": "costs less than", "accuracy": "is more accurate than"}.get(metric)
    verb = verb or _VERBS.get(request(metric).metric.reads.family, f"has a better {name} than")
    where = f" at threshold {words.threshold(context.threshold)}" if _is_thresholded(context, metric) else ""
    if lost:
        claim = f"{best} costs more than {words.series(row['model_b'] for row in lost)}{where}"
        return Finding(kind, "warning", claim, evidence)
    if won:
        beaten = "all the others" if len(won) == len(rows) > 2 else words.series(row["model_b"] for row in won)
        claim = f"{best} {verb} {beaten}{where}"
        claim += f"; a difference from {words.series(level)} is not established" if level else ""
        return Finding(kind, "good", claim, evidence)
    subject = f"A difference in {'cost' if metric == 'cost' else name} between {best} and {words.series(level)}"
    evidence += f", corrected {words.p_equals(nearest['p_adjusted'])}" * (nearest["p_adjusted"] is not None)
    return Finding(kind, "neutral", f"{subject}{where} is not established", evidence)


def _is_thresholded(context: ReportContext, metric: str) -> bool:
    return context.threshold is not None and request(metric).metric.reads.needs == Needs.DECISIONS


def _against_chance(context: ReportContext) -> Iterator[Finding]:
    """By AUC, or without scores by kappa, which shows a skill that accuracy can hide behind a common class."""
    metric = next((name for name in _CHANCE if name in context.metrics), None)
    if metric is None:
        return
    chance, verb = _CHANCE[metric], "predict" if metric == "kappa" else "rank"
    for model in context.ranked:
        row = context.result(model, metric)
        if row["lower"] is None:
            continue
        evidence = context.evidence(row)
        # Only scores can point the wrong way.
        if verb == "rank" and row["upper"] < chance and context.excludes(model, metric, chance):
            claim = f"{model.name} ranks worse than chance: its scores may point the wrong way"
            yield Finding("chance", "warning", claim, evidence)
        elif model is context.best and row["lower"] > chance and context.excludes(model, metric, chance):
            yield Finding("chance", "good", f"{model.name} {verb}s better than chance", evidence)
        elif model is context.best:
            claim = f"{model.name} is not shown to {verb} better than chance"
            yield Finding("chance", "warning", claim, evidence)


def _against_majority(context: ReportContext, majority: Any) -> Finding:
    best, dtype = context.best, context.task.rules.dtype
    label = context.is_positive("label") if context.binary else pl.col("label")
    constant = pl.lit(majority == context.positive) if context.binary else pl.lit(majority, dtype)
    predictions = [context.decision(best).alias("model"), constant.alias("constant")]
    # The labels and decisions are made here, so the user's options for reading them do not apply.
    own: dict[str, Any] = dict.fromkeys(["score", "threshold", "positive", "costs"])
    own |= {"classes": None if context.binary else context.sample.classes.values, "ci": context.level}
    found = context.query("compare", context.rows_of(best), label, predictions, metric="accuracy", **own)
    row, accuracy = found.row(0, named=True), words.number(context.result(best, "accuracy")["value"])
    evidence = words.with_interval(f"difference {words.signed(row['difference'])}", row, context.level)
    subject, always = f"{best.name}, with accuracy {accuracy},", f"always predicting {_always(context, majority)}"
    # A p-value is undefined where the difference is the same in every row, which leaves no doubt.
    p_value, ahead = row["p_value"] or 0, row["difference"] > 0
    if ahead and p_value * len(context.models) < 1 - context.level:
        return Finding("majority", "good", f"{subject} beats {always}", evidence)
    verb = "is not shown to be better" if ahead and is_material(row["upper"] or 1, 1) else "is no better"
    return Finding("majority", "warning", f"{subject} {verb} than {always}", evidence)
