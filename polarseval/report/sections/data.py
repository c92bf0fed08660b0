"""What was evaluated."""

from collections.abc import Iterator

from polarseval.report import words
from polarseval.report.context import ReportContext
from polarseval.report.model import Block, Cell, Facts, Text
from polarseval.report.tables import MOST_ROWS, Shown, counted, table


def data(context: ReportContext) -> Iterator[Block]:
    yield Facts(dict(_facts(context)))
    if context.rows.beyond_memory and context.scored:
        yield Text(
            "The rows were too many to hold, so nearly equal scores were merged. Counts at the thresholds shown are "
            "exact, and no AUC or average precision, of a segment or of all the rows, is off by more than 0.0005."
        )
    columns: dict[str, Shown] = {"Class": "class", "Rows": "count"}
    if context.sample.weighted:
        columns["Weight"] = counted("weight")
    columns["Share"] = lambda row: words.percent(row["share"])
    sizes = context.class_sizes if context.sample.weighted else context.class_sizes.drop("weight")
    note = "A row may have several classes." * context.task.multilabel
    if sizes.height > MOST_ROWS:
        largest = sizes.sort("share", descending=True, maintain_order=True)
        yield table("classes", "Classes, largest first", sizes, columns, note, shown=largest)
    else:
        yield table("classes", "Classes", sizes, columns, note)


def _facts(context: ReportContext) -> Iterator[tuple[str, Cell]]:
    dropped = context.rows.given - context.size
    reason = "a missing value" * (context.settings.missing == "drop"), "zero weight" * context.sample.weighted
    yield (
        "Rows",
        Cell(
            words.count(context.size),
            f"{words.count(dropped)} dropped for {' or '.join(filter(None, reason))}" * (dropped > 0),
        ),
    )
    yield "Label", Cell(context.title("label"), words.plural(context.class_sizes.height, "class"))
    if context.binary:
        share = context.class_sizes.filter(context.is_positive("class"))["share"].sum()
        yield (
            "Positive class",
            Cell(
                words.name(context.positive),
                f"{words.percent(float(share))} of the {'weight' if context.sample.weighted else 'rows'}",
            ),
        )
    if context.threshold is not None:
        yield (
            "Threshold",
            Cell(words.threshold(context.threshold), "the default" * (context.settings.threshold is None)),
        )
    elif not context.threshold_fault:
        yield "Decisions", Cell("as given" if context.best.predicts else "highest score")
    if costs := context.prices:
        yield "Costs", Cell(f"{costs['fn']:,g} : {costs['fp']:,g}", "a miss : a false alarm")
    if context.sample.weighted:
        yield "Weights", Cell(context.title("weight"))
    if context.sample.clusters is not None:
        yield "Clusters", Cell(words.count(context.sample.clusters.size), f"by {context.title('cluster')}")
    if context.span:
        first, last = (words.moment(each) for each in context.span)
        yield "Period", Cell(first, f"to {last}")
