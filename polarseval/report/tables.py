"""A result frame as a table to read."""

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import polars as pl

from polarseval.inputs.costs import OUTCOMES
from polarseval.report import words
from polarseval.report.model import Cell, Table

Row: TypeAlias = Mapping[str, Any]
Shown: TypeAlias = str | Callable[[Row], str | Cell]

# A table that is too long to show whole shows fewer rows still, since nobody reads on.
MOST_ROWS = 30
EXCERPT = 15


def table(
    name: str,
    title: str,
    frame: pl.DataFrame,
    columns: Mapping[str, Shown],
    note: str = "",
    *,
    labels: int = 1,
    shown: pl.DataFrame | None = None,
    muted: Callable[[Row], bool] = lambda row: False,
) -> Table:
    """`columns` maps each heading to a column or to a function of the row, and the first `labels` of them are words.

    The table keeps all of `frame`, and shows the first rows of it, or of `shown`.
    """
    shown = frame if shown is None else shown
    rows = shown.head(MOST_ROWS if shown.height <= MOST_ROWS else EXCERPT).to_dicts()
    if shown.height > len(rows):
        note = f"The first {len(rows)} of {shown.height:,} rows; the JSON report has all. {note}".strip()
    cells = [[_cell(row, column, i < labels) for i, column in enumerate(columns.values())] for row in rows]
    grey = [i for i, row in enumerate(rows) if muted(row)]
    return Table(name, title, frame, list(columns), cells, note, labels, grey, rows)


def estimate(
    column: str = "value", prefix: str = "", form: Callable[[Any], str] = words.number
) -> Callable[[Row], Cell]:
    """A value with its interval, which is in the columns `<prefix>lower` and `<prefix>upper`."""
    ends = words.number if form is words.signed else form
    return lambda row: Cell(
        form(row[column]), words.interval(row.get(f"{prefix}lower"), row.get(f"{prefix}upper"), ends)
    )


def looked_up(results: pl.DataFrame, key: str) -> Shown:
    """A column of estimates from other `results`, matched to the table's rows by `key`."""
    rows = results.rows_by_key(key, named=True, unique=True)
    return lambda row: estimate()(rows.get(row[key], {"value": None}))


def counted(column: str) -> Callable[[Row], str]:
    return lambda row: words.count(row[column])


def _cell(row: Row, column: Shown, is_label: bool) -> Cell:
    if not isinstance(column, str):
        made = column(row)
        return made if isinstance(made, Cell) else Cell(made)
    value = row[column]
    if is_label or not isinstance(value, int | float | None):
        return Cell(words.name(value))
    return Cell(words.count(value) if isinstance(value, int) else words.number(value))


def per_thousand(row: Row, *cells: str) -> str:
    if row["tp"] is None:
        return words.UNDEFINED
    rate = 1000 * sum(row[cell] for cell in cells) / sum(row[cell] for cell in OUTCOMES)
    return words.number(rate) if 0 < rate < 1 else f"{rate:,.1f}"


def threshold_cell(row: Row) -> Cell:
    limits = "" if row.get("lower") is None else f"{words.threshold(row['lower'])} to {words.threshold(row['upper'])}"
    return Cell("flag none" if row["threshold"] == float("inf") else words.threshold(row["threshold"]), limits)


# The columns that say what a threshold does, in every table of thresholds.
EFFECTS: dict[str, Shown] = {
    "Precision": "precision",
    "Recall": "recall",
    "Alerts per 1,000": lambda row: per_thousand(row, "tp", "fp"),
    "Misses per 1,000": lambda row: per_thousand(row, "fn"),
}
