"""What was evaluated."""

from collections.abc import Iterator

from polarseval.report import words
from polarseval.report.context import ReportContext
from polarseval.report.model import Block, Cell, Facts, Text
from polarseval.report.tables import MOST_ROWS, Shown, counted, table


def data(context: ReportContext) -> Iterator[Block]:
    yield _facts(context)
    if context.rows.beyond_memory and context.scored:
        yield Text(
            "The rows were too many to hold, so nearly equal scores were merged. Counts at the thresholds shown are "
            "exact, and no AUC or average precision, of a segment or of all the rows, is off by more than 0.0005."
        )
    if context.unknown:
        # The answers themselves may be free text about a person, so they stay out of the report.
        yield Text(
            f"The predictions hold {words.plural(len(context.unknown), 'value')} outside the classes. Such an unknown "
            "answer counts as an error on its row, and as a prediction of no class."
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


def _facts(context: ReportContext) -> Facts:
    settings, sample, dropped = context.settings, context.sample, context.rows.given - context.size
    reasons = ["a missing value"] * (settings.missing == "drop") + ["zero weight"] * sample.weighted
    lost = f"{words.count(dropped)} dropped for {' or '.join(reasons)}" * (dropped > 0)
    facts = {
        "Rows": Cell(words.count(context.size), lost),
        "Label": Cell(context.title("label"), words.plural(context.class_sizes.height, "class")),
    }
    if context.binary:
        share = f"{words.percent(context.prevalence)} of the {'weight' if sample.weighted else 'rows'}"
        facts["Positive class"] = Cell(words.name(context.positive), share)
    if context.threshold is not None:
        facts["Threshold"] = Cell(words.threshold(context.threshold), "the default" * (settings.threshold is None))
    elif not context.threshold_fault:
        facts["Decisions"] = Cell("as given" if context.best.predicts else "highest score")
    if costs := context.prices:
        facts["Costs"] = Cell(f"{costs['fn']:,g} : {costs['fp']:,g}", "a miss : a false alarm")
    if sample.weighted:
        facts["Weights"] = Cell(context.title("weight"))
    if sample.clusters is not None:
        facts["Clusters"] = Cell(words.count(sample.clusters.size), f"by {context.title('cluster')}")
    if context.span:
        first, last = map(words.moment, context.span)
        facts["Period"] = Cell(first, f"to {last}")
    return Facts(facts)
