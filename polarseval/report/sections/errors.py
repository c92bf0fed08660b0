"""Which classes are taken for which."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import polars as pl

from polarseval import charts
from polarseval.errors import OPTION
from polarseval.inputs.task import Model
from polarseval.report import words
from polarseval.report.context import ReportContext
from polarseval.report.evidence import LEAST_SHARE, at_stake, excess, search_alpha
from polarseval.report.model import Block, Finding, Picture, Text
from polarseval.report.tables import MOST_ROWS, Row, Shown, counted, estimate, table, threshold_cell

# The cells that all matrices together may have. The best model's is always drawn.
MOST_CELLS = 400
MOST_MATRICES = 4
MOST_CLASSES = 1000
COMMONEST = 8
EXAMPLES = 10
# Past this many classes, a cell has room for its count but not its share.
ROOMY = 8


def errors(context: ReportContext) -> Iterator[Block | Finding]:
    if context.threshold_fault:
        remedy = f"Give {OPTION:threshold}, or {OPTION:costs} to choose one."
        yield Text(f"{context.threshold_fault}, so there is no default threshold to count errors at. {remedy}")
        return
    if not context.one_class:
        yield from _operating_point(context)
    classes = 2 if context.binary else context.class_sizes.height
    if not context.task.multilabel and classes <= MOST_CLASSES:
        yield from _confusion(context, context.leaders(min(max(MOST_CELLS // classes**2, 1), MOST_MATRICES)))
    yield from _per_class(context)
    if not (context.one_class or context.binary or context.task.multilabel):
        yield from _weakest_class(context)
    if context.keys["examples"]:
        yield _examples(context)


def _confusion(context: ReportContext, models: list[Model]) -> Iterator[Block]:
    if 1 < len(models) < len(context.models):
        yield Text(f"The best {len(models)} of {len(context.models):,} models are drawn.")
    cells = context.each("confusion", models, normalize="label")
    for i, model in enumerate(models):
        matrix = cells.filter(model=model.name).drop("model", *["share"] * (context.class_sizes.height > ROOMY))
        name = f"confusion_{i + 1}" if i else "confusion"
        yield Picture(name, f"Confusion matrix{context.of(model)}", partial(charts.confusion, matrix))
    wrong = cells.filter(pl.col("label").ne_missing(pl.col("prediction")), pl.col("count") > 0, model=context.best.name)
    if not context.binary and wrong.height:
        columns: dict[str, Shown] = {
            "True class": "label",
            "Taken for": lambda row: "(unknown)" if row["prediction"] is None else words.name(row["prediction"]),
            "Weight" if context.sample.weighted else "Rows": counted("count"),
            "Share of the class": lambda row: words.percent(row["share"]),
        }
        commonest = wrong.sort("count", descending=True, maintain_order=True).head(COMMONEST)
        yield table("confusions", f"Commonest confusions{context.of(context.best)}", commonest, columns, labels=2)


def _per_class(context: ReportContext) -> Iterator[Block]:
    frame = shown = context.per_class
    title, columns = "Each class against the rest", dict[str, Shown]()
    if frame.height > MOST_ROWS:
        shown = frame.filter(model=context.best.name)
        if shown.height > MOST_ROWS:
            shown, title = shown.sort("f1", nulls_last=True, maintain_order=True), f"{title}, lowest F1 first"
        title += f": {context.best.name}" * (len(context.models) > 1)
    elif len(context.models) > 1:
        columns["Model"] = "model"
    columns |= {"Class": "class", "Support": counted("support")}
    labels = len(columns) - 1
    for metric in ("precision", "recall", "f1", "auc", "average_precision"):
        if metric in frame:
            columns[words.metric_title(metric)] = estimate(metric, f"{metric}_")
    yield table("per_class", title, frame, columns, labels=labels, shown=shown)


def _operating_point(context: ReportContext) -> Iterator[Block | Finding]:
    """What the decisions find, and which rows the leader gets right that the runner-up does not."""
    average = "" if context.binary or context.positive is not None else "_macro"
    rows: list[dict[str, Any]] = []
    for model in context.ranked:
        rows.append({"model": model.name, "threshold": context.threshold_of(model)})
        for metric in ("recall", "precision"):
            found = context.result(model, metric + average)
            rows[-1] |= {metric: found["value"], **{f"{metric}_{end}": found[end] for end in ("lower", "upper")}}
    best, frame = rows[0], pl.from_dicts(rows, infer_schema_length=None)
    columns: dict[str, Shown] = {
        "Model": "model",
        **({"Threshold": threshold_cell} if frame["threshold"].count() else {}),
    }
    nouns = ("the rows", "its predictions") if average else ("the positives", "its alerts")
    columns[f"Share of {nouns[0]} found"] = estimate("recall", "recall_", words.percent)
    columns[f"Share of {nouns[1]} right"] = estimate("precision", "precision_", words.percent)
    shown = table("decisions", "What the decisions do" + ", in the average class" * bool(average), frame, columns)
    yield shown
    if best["precision_lower"] is not None and best["recall_lower"] is not None:
        where = "" if best["threshold"] is None else f"At {words.at_threshold(best['threshold'])}, "
        claim = ("In the average class, " if average else where) + words.finds(
            context.best.name, best["recall"], best["precision"], *nouns
        )
        limits = (
            words.interval(best[f"{x}_lower"], best[f"{x}_upper"], words.percent) for x in ("recall", "precision")
        )
        evidence = f"{100 * context.level:g}% CIs {' and '.join(limits)}"
        by_default = (
            context.binary
            and best["threshold"] is not None
            and context.settings.threshold is None
            and not context.tuned
        )
        remedy = f"That is only the default threshold; {OPTION:costs} chooses one." * by_default
        yield Finding(
            "operating_point", "neutral", claim, evidence, shown.anchor(0), context.best.name, remedy=remedy, size=0.2
        )
    if len(context.models) > 1:
        metric = "subset_accuracy" if context.task.multilabel else "accuracy"
        changes = context.comparison(context.ranked[:2], metric).select("model_a", "model_b", "fixed", "broken")
        columns = {"Model": "model_a", "In place of": "model_b", "Rows fixed": "fixed", "Rows broken": "broken"}
        note = "A fixed row is one that only the first model gets right, and a broken row one that only it gets wrong."
        yield table("changes", "What a switch changes", changes, columns, note, labels=2)


def _weakest_class(context: ReportContext) -> Iterator[Block | Finding]:
    # Accuracy among the rows of one class is its recall.
    classes, best = pl.col("label").cast(pl.String), context.best.name
    found = context.ask("segments", context.best, segments=classes, metric="accuracy", min_count=0, ci=context.level)
    weak = found.filter("reliable", pl.col("difference") < 0, pl.col("p_adjusted") < search_alpha(context.level))
    weak = weak.with_columns(elsewhere=pl.col("value") - pl.col("difference"))
    if weak.is_empty():
        return
    columns: dict[str, Shown] = {"Class": "segment", "Recall": estimate(), "Other classes": "elsewhere"}
    shown = table("weak_classes", f"Classes that {best} finds less often than the rest", weak, columns)
    yield shown
    row = shown.records[0]
    if (more := excess("recall", row["value"], row["elsewhere"])) >= LEAST_SHARE:
        evidence = words.measured("recall", row, context.level)
        evidence += f", against {words.number(row['elsewhere'])} for the other classes"
        claim = f"{best} is weakest on the class {words.name(row['segment'])}"
        size = at_stake(more, row["count"] / context.size)
        yield Finding("class", "warning", claim, evidence, shown.anchor(0), best, "recall", size=size)


def _examples(context: ReportContext) -> Block:
    found = context.ask("errors", context.best, keys=context.keys["examples"], top=EXAMPLES)
    titles = {name: context.title(name) for name in (*context.keys["examples"], "label")}
    own = {"predicted": "Predicted", **({"confidence": "Confidence"} if found["confidence"].count() else {})}
    headings = words.distinct(titles | own)
    frame = found.select(pl.col(name).alias(heading) for name, heading in headings.items())

    def cell(heading: str) -> Shown:
        return heading if frame[heading].dtype.is_numeric() else partial(_shortened, heading)

    title = f"{'The surest errors' if 'confidence' in own else 'Some errors'}{context.of(context.best)}"
    return table("examples", title, frame, {x: cell(x) for x in frame.columns}, labels=len(titles) + 1)


def _shortened(column: str, row: Row) -> str:
    return words.shortened(words.name(row[column]), 200)
