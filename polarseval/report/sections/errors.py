"""Which classes are taken for which."""

from collections.abc import Iterator
from functools import partial

import polars as pl

from polarseval import charts
from polarseval.inputs.task import Model
from polarseval.report import words
from polarseval.report.context import ReportContext
from polarseval.report.evidence import is_material, search_alpha
from polarseval.report.model import Block, Finding, Picture, Text
from polarseval.report.tables import MOST_ROWS, Shown, counted, estimate, table

# The cells that all matrices together may have. The best model's is always drawn.
MOST_CELLS = 400
MOST_MATRICES = 4
MOST_CLASSES = 1000
COMMONEST = 8
# Past this many classes, a cell has room for its count but not its share.
ROOMY = 8


def errors(context: ReportContext) -> Iterator[Block | Finding]:
    if context.threshold_fault:
        yield Text(f"{context.threshold_fault}, so there is no default threshold to count errors at. Give threshold=.")
        return
    classes = 2 if context.binary else context.class_sizes.height
    if not context.task.multilabel and classes <= MOST_CLASSES:
        yield from _confusion(context, context.leaders(min(max(MOST_CELLS // classes**2, 1), MOST_MATRICES)))
    yield from _per_class(context)
    if context.one_class:
        return
    yield from _operating_point(context)
    if context.task.multilabel:
        row = context.result(context.best, "subset_accuracy")
        claim = f"{context.best.name} gets the whole set of classes right in {words.percent(row['value'])} of the rows"
        yield Finding("operating_point", "neutral", claim, context.evidence(row))
    elif not context.binary:
        yield from _weakest_class(context)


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


def _operating_point(context: ReportContext) -> Iterator[Finding]:
    average = "" if context.binary or context.positive is not None else "_macro"
    recall, precision = (context.result(context.best, metric + average) for metric in ("recall", "precision"))
    if precision["lower"] is not None and recall["lower"] is not None:
        where = "" if context.threshold is None else f"At threshold {words.threshold(context.threshold)}, "
        where, nouns = ("In the average class, ", ("the rows", "its predictions")) if average else (where, ())
        claim = where + words.finds(context.best.name, recall["value"], precision["value"], *nouns)
        limits = (f"{words.percent(row['lower'])} to {words.percent(row['upper'])}" for row in (recall, precision))
        yield Finding("operating_point", "neutral", claim, f"{100 * context.level:g}% CIs {' and '.join(limits)}")


def _weakest_class(context: ReportContext) -> Iterator[Finding]:
    # Accuracy among the rows of one class is its recall.
    classes = pl.col("label").cast(pl.String)
    found = context.ask("segments", context.best, segments=classes, metric="accuracy", min_count=0, ci=context.level)
    weak = found.filter("reliable", pl.col("difference") < 0, pl.col("p_adjusted") < search_alpha(context.level))
    for row in weak.head(1).to_dicts():
        if is_material(row["difference"], row["value"]):
            evidence = words.with_interval(f"recall {words.number(row['value'])}", row, context.level)
            evidence += f", against {words.number(row['value'] - row['difference'])} for the other classes"
            claim = f"{context.best.name} is weakest on the class {words.name(row['segment'])}"
            yield Finding("class", "warning", claim, evidence)
