"""What was evaluated."""

from collections.abc import Iterator

import polars as pl

from polarseval.report import words
from polarseval.report.model import Block, Cell, Facts, Text
from polarseval.report.study import Study
from polarseval.report.tables import MOST_ROWS, Shown, counted, table


def data(study: Study) -> Iterator[Block]:
    yield Facts(dict(_facts(study)))
    if study.rows.many and study.scored:
        yield Text(_coarsening(study))
    columns: dict[str, Shown] = {"Class": "class", "Rows": "count"}
    if study.sample.weighted:
        columns["Weight"] = counted("weight")
    columns["Share"] = lambda row: words.percent(row["share"])
    sizes = study.class_sizes if study.sample.weighted else study.class_sizes.drop("weight")
    note = "A row may have several classes." * study.task.multilabel
    if sizes.height > MOST_ROWS:
        largest = sizes.sort("share", descending=True, maintain_order=True)
        yield table("classes", "Classes, largest first", sizes, columns, note, shown=largest)
    else:
        yield table("classes", "Classes", sizes, columns, note)


def _facts(study: Study) -> Iterator[tuple[str, Cell]]:
    dropped = study.rows.given - study.size
    reason = "a missing value" * (study.settings.missing == "drop"), "zero weight" * study.sample.weighted
    yield (
        "Rows",
        Cell(
            words.count(study.size),
            f"{words.count(dropped)} dropped for {' or '.join(filter(None, reason))}" * (dropped > 0),
        ),
    )
    yield "Label", Cell(study.title("label"), words.plural(study.class_sizes.height, "class"))
    if study.binary:
        share = study.class_sizes.filter(study.is_positive("class"))["share"].sum()
        yield (
            "Positive class",
            Cell(
                words.name(study.positive),
                f"{words.percent(float(share))} of the {'weight' if study.sample.weighted else 'rows'}",
            ),
        )
    if study.threshold is not None:
        yield "Threshold", Cell(words.threshold(study.threshold), "the default" * (study.settings.threshold is None))
    elif not study.threshold_fault:
        yield "Decisions", Cell("as given" if study.best.predicts else "highest score")
    if costs := study.prices:
        yield "Costs", Cell(f"{costs['fn']:,g} : {costs['fp']:,g}", "a miss : a false alarm")
    if study.sample.weighted:
        yield "Weights", Cell(study.title("weight"))
    if study.sample.clusters is not None:
        yield "Clusters", Cell(words.count(study.sample.clusters.size), f"by {study.title('cluster')}")
    if study.span:
        first, last = (words.moment(each) for each in study.span)
        yield "Period", Cell(first, f"to {last}")


def _coarsening(study: Study) -> str:
    def worst_error(rough: bool) -> str:
        # Only pairs that now share a score can have lost their order, and those are the ROC curve's slanted steps.
        curves = (
            study.each("roc", rough=rough).group_by("model").agg(tied=pl.col("fpr").diff().dot(pl.col("tpr").diff()))
        )
        return words.number(curves.select(pl.col("tied").max() / 2).item())

    if not study.rows.streamed:
        parts = {
            "held-out results": True,
            "the reliability diagram": not all(map(study.sample.probability_fault, study.models)),
            "segments": study.keys["segments"],
            "periods": study.keys["time"],
        }
        keyed = parts["segments"] or parts["periods"]
        return (
            f"With this many rows, {words.series(name for name, shown in parts.items() if shown)} use scores coarsened "
            f"into bands. That moves a model's AUC over all rows by at most {worst_error(True)}"
            f"{', but can move it further among rows with a narrow range of scores' * bool(keyed)}. All else is exact."
        )
    return (
        "The rows were too many to hold, so they were counted as they streamed past, with coarsened scores. Counts at "
        f"the threshold in use are exact, and a model's AUC is off by at most {worst_error(False)}. Paired "
        "differences, held-out results, the reliability diagram, segments and periods use wider bands, which can move "
        f"it by {worst_error(True)}, or further where a segment has a narrow range of scores or a column hundreds of "
        "values."
    )
