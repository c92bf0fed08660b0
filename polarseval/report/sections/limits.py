"""The part of the Decision section that is about `at_least` and `at_most`."""

from collections.abc import Iterator

import polars as pl

from polarseval.report import words
from polarseval.report.contest import searched
from polarseval.report.context import ReportContext
from polarseval.report.model import Block, Finding, Table
from polarseval.report.tables import Row, Shown, estimate, table


def in_words(context: ReportContext) -> str:
    """As in "recall at least 0.8"."""
    said = [_spelt(row) for row in _listed(context).to_dicts()]
    return words.series(said) if said else ""


def limits(context: ReportContext, recommended: Table) -> Iterator[Block | Finding]:
    for i, row in enumerate(recommended.records):
        if row["threshold"] is None:
            claim, target = f"No threshold of {row['model']} keeps to the limits", recommended.anchor(i)
            yield Finding("limit", "warning", claim, in_words(context), target, row["model"], size=1)
    if context.tuned or context.threshold_fault:
        return
    # The decisions in use were not chosen here, so they may break a limit.
    found = context.each("metrics", searched(context), metrics=context.questions.limited, ci=context.level)
    found = found.join(_listed(context), on="metric", maintain_order="left")
    columns: dict[str, Shown] = {"Model": "model", "Limit": _spelt, "Now": estimate()}
    shown = table("limits", "The present decisions against the limits", found, columns, labels=2)
    yield shown
    for i, row in enumerate(shown.records):
        way = 1 if row["side"] == "at_least" else -1
        if row["value"] is not None and way * (row["value"] - row["limit"]) < 0:
            claim = f"The present decisions of {row['model']} break the limit of {_spelt(row)}"
            evidence, remedy = words.measured(row["metric"], row, context.level), "Use the recommended threshold."
            yield Finding("limit", "warning", claim, evidence, shown.anchor(i), row["model"], row["metric"], remedy, 2)


def _listed(context: ReportContext) -> pl.DataFrame:
    rows = [(name, side, float(x)) for side, given in context.questions.limits.items() for name, x in given.items()]
    return pl.DataFrame(rows, ["metric", "side", "limit"], orient="row")


def _spelt(row: Row) -> str:
    return f"{words.metric_name(row['metric'])} {row['side'].replace('_', ' ')} {row['limit']:g}"
