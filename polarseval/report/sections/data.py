"""What was evaluated."""

from collections.abc import Iterator

import polars as pl

from polarseval.inputs.options import is_number
from polarseval.report import words
from polarseval.report.context import ReportContext
from polarseval.report.evidence import LEAST_SHARE, at_stake
from polarseval.report.model import Block, Cell, Facts, Finding, Text
from polarseval.report.rows import row_count
from polarseval.report.tables import MOST_ROWS, Shown, counted, table, threshold_cell

# An answer that only one row has may be free text about a person, so it is not quoted.
FEWEST_ANSWERS = 2
MOST_ANSWERS = 5
ANSWER_LENGTH = 60


def data(context: ReportContext) -> Iterator[Block | Finding]:
    yield _facts(context)
    if context.rows.beyond_memory and context.scored:
        yield Text(
            "The rows were too many to hold, so nearly equal scores were merged. Counts at the thresholds shown are "
            "exact, and no AUC or average precision, of a segment or of all the rows, is off by more than 0.0005."
        )
    columns: dict[str, Shown] = {"Class": "class", "Rows": "count"}
    if context.sample.weighted:
        columns["Weight"] = counted("weight")
    columns["Share"] = lambda row: words.percent(row["share"])
    sizes = context.class_sizes.select("class", "count", *["weight"] * context.sample.weighted, "share")
    note = "A row may have several classes." * context.task.multilabel
    if sizes.height > MOST_ROWS:
        largest = sizes.sort("share", descending=True, maintain_order=True)
        yield table("classes", "Classes, largest first", sizes, columns, note, shown=largest)
    else:
        yield table("classes", "Classes", sizes, columns, note)
    if context.unknown:
        yield from _unknown_answers(context)


def _unknown_answers(context: ReportContext) -> Iterator[Block | Finding]:
    rows, strays = [], pl.Series(context.unknown, dtype=context.task.rules.dtype)
    for model in context.ranked:
        answers = context.rows_of(model).with_columns(answer=pl.col(model.decision).cast(strays.dtype))
        found = (
            answers.filter(pl.col("answer").is_in(strays.implode())).group_by("answer").agg(count=row_count(answers))
        )
        found = found.sort("count", "answer", descending=[True, False])
        commonest = found.filter(pl.col("count") >= FEWEST_ANSWERS).head(MOST_ANSWERS)["answer"]
        quoted = ", ".join(f'"{words.shortened(str(answer), ANSWER_LENGTH)}"' for answer in commonest)
        if total := int(found["count"].sum()):
            rows.append({"model": model.name, "count": total, "share": total / context.size, "commonest": quoted})
    columns: dict[str, Shown] = {"Model": "model", "Commonest": lambda row: row["commonest"] or "none recurs"}
    columns |= {"Rows": "count", "Share": lambda row: words.percent(row["share"])}
    note = "An unknown answer is an error on its row, and a prediction of no class. Only those that recur are quoted."
    shown = table("unknown", "Answers that are none of the classes", pl.from_dicts(rows), columns, note, labels=2)
    yield shown
    for row in shown.records:
        claim = (
            f"{row['model']} gives an answer that is none of the classes in {words.percent(row['share'])} of the rows"
        )
        evidence = words.plural(row["count"], "row") + f", most often {row['commonest']}" * bool(row["commonest"])
        remedy = "They count as errors; map any that are other spellings of a class."
        yield Finding(
            "unknown",
            "warning",
            claim,
            evidence,
            shown.target(model=row["model"]),
            row["model"],
            "unknown_rate",
            remedy,
            at_stake(1 / LEAST_SHARE, row["share"]),
        )


def _facts(context: ReportContext) -> Facts:
    settings, sample, dropped = context.settings, context.sample, context.rows.given - context.size
    late = context.calendar.unlabelled if context.calendar else pl.DataFrame()
    dropped += int(late["count"].sum()) if late.height else 0
    reasons = ["a missing value"] * (settings.missing == "drop") + ["zero weight"] * sample.weighted
    reasons += ["a period that lacks labels"] * (late.height > 0)
    lost = f"{words.count(dropped)} dropped for {' or '.join(reasons)}" * (dropped > 0)
    facts = {
        "Rows": Cell(words.count(context.size), lost),
        "Label": Cell(context.title("label"), words.plural(context.class_sizes.height, "class")),
    }
    if context.binary:
        share = f"{words.percent(context.prevalence)} of the {'weight' if sample.weighted else 'rows'}"
        facts["Positive class"] = Cell(words.name(context.positive), share)
    if (threshold := context.threshold_of(context.best)) is not None:
        differs = any(context.threshold_of(model) != threshold for model in context.models)
        how = "chosen here" if context.tuned else "the default" * (settings.threshold is None)
        whose = f"of {context.best.name}" * differs
        facts["Threshold"] = Cell(threshold_cell({"threshold": threshold}).text, ", ".join(filter(None, [whose, how])))
    elif not context.threshold_fault:
        facts["Decisions"] = Cell(context.decided_by)
    if costs := context.prices:
        said = (f"{costs[x]:,g}" if is_number(costs[x]) else context.title(costs[x]) for x in ("fn", "fp"))
        facts["Costs"] = Cell(" : ".join(said), "a miss : a false alarm")
    if sample.weighted:
        facts["Weights"] = Cell(context.title("weight"))
    if sample.clusters is not None:
        facts["Clusters"] = Cell(words.count(sample.clusters.size), f"by {context.title('cluster')}")
    if context.calendar and context.calendar.span:
        first, last = map(words.moment, context.calendar.span)
        facts["Period"] = Cell(first, f"to {last}")
    return Facts(facts)
