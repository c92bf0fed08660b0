"""The table and the findings of weak spots, with which the Segments section opens."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from polarseval.report import words
from polarseval.report.context import ReportContext
from polarseval.report.model import Block, Cell, Finding
from polarseval.report.tables import Row, Shown, estimate, table

# How many weak spots of one model are told.
MOST_TOLD = 3


def weak_spots(context: ReportContext, rows: list[dict[str, Any]]) -> Iterator[Block | Finding]:
    """`rows` are those of `spots.told`."""
    rows.sort(key=lambda row: (row["model"] != context.best.name, _is_mix(row), -row["size"]))
    columns: dict[str, Shown] = {"Model": "model"} if len(context.models) > 1 else {}
    columns["Where"] = "where"
    columns["Weak in"] = lambda row: Cell(words.heading(_measure(row)), "by the mix of classes" * _is_mix(row))
    labels = len(columns)
    columns |= {"Rows": "count", "There": estimate(), "Elsewhere": "elsewhere"}
    note = "Crossings and cut points were found on one half of the rows, and are confirmed on the other."
    full = pl.from_dicts(rows, infer_schema_length=None)
    shown = table(
        "weak_spots", "Weak spots", full.drop("size"), columns, note, labels=labels, shown=full, muted=_is_mix
    )
    yield shown
    said: list[tuple[str, str]] = []
    for i, row in enumerate(shown.records):
        said.append((row["model"], row["kind"]))
        # One base rate, of the leader, is enough to make the point.
        most = int(row["model"] == context.best.name) if _is_mix(row) else MOST_TOLD
        if said.count(said[-1]) <= most:
            yield _finding(context, row, shown.anchor(i))


def _finding(context: ReportContext, row: Row, target: str) -> Finding:
    model, metric = row["model"], row["metric"]
    evidence = words.with_interval(f"{_measure(row)} {words.number(row['value'])}", row, context.level)
    evidence += f", against {words.number(row['elsewhere'])} elsewhere"
    if _is_mix(row):
        claim = f"The {_measure(row)} of {model} is worse where {row['where']}"
        claim += ", but only because the classes are mixed differently there"
        return Finding("base_rate", "neutral", claim, evidence, target, model, metric, size=row["size"])
    claim = f"{model} {_fault(row)} where {row['where']}"
    remedy = "Give these rows a calibration of their own." * (metric == "observed_expected")
    return Finding("segment", "warning", claim, evidence, target, model, metric, remedy, row["size"])


def _is_mix(row: Row) -> bool:
    return bool(row["kind"] == "base_rate")


def _measure(row: Row) -> str:
    return words.metric_name(row["metric"]) + ("" if row["class"] is None else f" for {words.name(row['class'])}")


def _fault(row: Row) -> str:
    if row["metric"] == "observed_expected":
        return "under-predicts" if row["value"] > 1 else "over-predicts"
    if row["metric"] == "recall":
        return "misses more " + ("positives" if row["class"] is None else f"of the class {words.name(row['class'])}")
    faults = {"auc": "ranks worse", "auc_macro": "ranks worse", "specificity": "raises more false alarms"}
    return faults.get(row["metric"], "does worse")
