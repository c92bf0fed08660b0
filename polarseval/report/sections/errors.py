"""Which classes are taken for which."""

from collections.abc import Iterator
from functools import partial

import polars as pl

from polarseval import charts
from polarseval.inputs.task import Model
from polarseval.report import words
from polarseval.report.evidence import is_material, search_alpha
from polarseval.report.model import Block, Figure, Finding, Text
from polarseval.report.study import Study
from polarseval.report.tables import MOST_ROWS, Shown, counted, estimate, table

# The cells that all matrices together may have. The best model's is always drawn.
MOST_CELLS = 400
MOST_MATRICES = 4
MOST_CLASSES = 1000
COMMONEST = 8
# Past this many classes, a cell has room for its count but not its share.
ROOMY = 8


def errors(study: Study) -> Iterator[Block | Finding]:
    if study.threshold_fault:
        yield Text(f"{study.threshold_fault}, so there is no default threshold to count errors at. Give threshold=.")
        return
    classes = 2 if study.binary else study.class_sizes.height
    if not study.task.multilabel and classes <= MOST_CLASSES:
        yield from _confusion(study, study.leaders(min(max(MOST_CELLS // classes**2, 1), MOST_MATRICES)))
    yield from _per_class(study)
    if study.one_class:
        return
    yield from _operating_point(study)
    if study.task.multilabel:
        row = study.result(study.best, "subset_accuracy")
        claim = f"{study.best.name} gets the whole set of classes right in {words.percent(row['value'])} of the rows"
        evidence = words.with_interval(f"subset accuracy {words.number(row['value'])}", row, study.level)
        yield Finding("operating_point", "neutral", claim, evidence, "errors")
    elif not study.binary:
        yield from _weakest_class(study)


def _confusion(study: Study, models: list[Model]) -> Iterator[Block]:
    if 1 < len(models) < len(study.models):
        yield Text(f"The best {len(models)} of {len(study.models):,} models are drawn.")
    cells = study.each("confusion", models, normalize="label")
    for i, model in enumerate(models):
        yield Figure(
            f"confusion_{i + 1}" if i else "confusion",
            f"Confusion matrix{study.of(model)}",
            partial(
                charts.confusion,
                cells.filter(model=model.name).drop("model", *["share"] * (study.class_sizes.height > ROOMY)),
            ),
        )
    wrong = cells.filter(
        pl.col("label").ne_missing(pl.col("prediction")) & (pl.col("count") > 0), model=study.best.name
    )
    if not study.binary and wrong.height:
        yield table(
            "confusions",
            f"Commonest confusions{study.of(study.best)}",
            wrong.sort("count", descending=True, maintain_order=True).head(COMMONEST),
            {
                "True class": "label",
                "Taken for": "prediction",
                "Weight" if study.sample.weighted else "Rows": counted("count"),
                "Share of the class": lambda row: words.percent(row["share"]),
            },
            labels=2,
        )


def _per_class(study: Study) -> Iterator[Block]:
    frame = shown = study.per_class
    title, columns = "Each class against the rest", dict[str, Shown]()
    if frame.height > MOST_ROWS:
        shown = frame.filter(model=study.best.name)
        if shown.height > MOST_ROWS:
            shown, title = shown.sort("f1", nulls_last=True, maintain_order=True), f"{title}, lowest F1 first"
        title += f": {study.best.name}" * (len(study.models) > 1)
    elif len(study.models) > 1:
        columns["Model"] = "model"
    columns |= {"Class": "class", "Support": counted("support")}
    labels = len(columns) - 1
    for metric in ("precision", "recall", "f1", "auc", "average_precision"):
        if metric in frame:
            columns[words.metric_title(metric)] = estimate(metric, f"{metric}_")
    yield table("per_class", title, frame, columns, labels=labels, shown=shown)


def _operating_point(study: Study) -> Iterator[Finding]:
    average = "" if study.binary or study.positive is not None else "_macro"
    recall, precision = (study.result(study.best, metric + average) for metric in ("recall", "precision"))
    if precision["lower"] is not None and recall["lower"] is not None:
        where = "" if study.threshold is None else f"At threshold {words.threshold(study.threshold)}, "
        where, nouns = ("In the average class, ", ("the rows", "its predictions")) if average else (where, ())
        claim = where + words.finds(study.best.name, recall["value"], precision["value"], *nouns)
        limits = (f"{words.percent(row['lower'])} to {words.percent(row['upper'])}" for row in (recall, precision))
        yield Finding(
            "operating_point", "neutral", claim, f"{100 * study.level:g}% CIs {' and '.join(limits)}", "errors"
        )


def _weakest_class(study: Study) -> Iterator[Finding]:
    # Accuracy among the rows of one class is its recall.
    found = study.ask(
        "segments", study.best, segments=pl.col("label").cast(pl.String), metric="accuracy", min_count=0, ci=study.level
    )
    weak = found.filter("reliable", pl.col("difference") < 0, pl.col("p_adjusted") < search_alpha(study.level))
    for row in weak.head(1).to_dicts():
        if is_material(row["difference"], row["value"]):
            evidence = words.with_interval(f"recall {words.number(row['value'])}", row, study.level)
            evidence += f", against {words.number(row['value'] - row['difference'])} for the other classes"
            claim = f"{study.best.name} is weakest on the class {words.name(row['segment'])}"
            yield Finding("class", "warning", claim, evidence, "errors")
