"""Spreadsheets, through python-calamine."""

import io
from typing import Any

import polars as pl
from python_calamine import CalamineError, CalamineWorkbook, CellError

from polarseval.cli.reading.read_options import HEADER_ROWS, ReadOptions
from polarseval.cli.reading.text_table import TextTable, from_grid
from polarseval.errors import EvalError, listing, unknown


def read(data: bytes, options: ReadOptions) -> TextTable:
    merges = b"opendocument" not in data[:100]  # the library knows none in ODS
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        if options.sheet and options.sheet not in book.sheet_names:
            raise unknown("sheet", options.sheet, book.sheet_names)
        names = [options.sheet] if options.sheet else book.sheet_names
        sheets = {name: book.get_sheet_by_name(name, load_merged_cells=merges) for name in names}
    except CalamineError as error:
        raise EvalError(f"The file is not a workbook that can be read ({error}). Save it again as .xlsx.") from error
    tops = {name: [[*map(_text, row)] for row in each.to_python(False, HEADER_ROWS)] for name, each in sheets.items()}
    if not (marks := {name: max(map(options.matches, top)) for name, top in tops.items() if any(map(any, top))}):
        raise EvalError("The file is empty.")
    best, *rivals = (name for name, mark in marks.items() if mark == max(marks.values()))
    if rivals and marks[best]:
        raise EvalError(f"The sheets {listing([best, *rivals])} all have these columns. Choose one with --sheet.")
    at = options.header_row(tops[best])
    rows: list[list[Any]] = sheets[best].to_python(skip_empty_area=False, preserve_errors=True)
    # A cell merged down several rows holds for each of them.
    for (top, left), (bottom, _) in sheets[best].merged_cell_ranges if merges else ():
        for row in rows[top + 1 : bottom + 1] if top > at else ():
            row[left : left + 1] = rows[top][left : left + 1]
    cells = pl.LazyFrame({str(i): [*map(_text, column)] for i, column in enumerate(zip(*rows, strict=True))})
    return from_grid(cells.slice(at + 1), tops[best][at], at + 1, options)


def _text(cell: object) -> str:
    """A cell at full precision, and an error as the sheet shows it. A sheet stores whole numbers as floats."""
    text = cell.value if isinstance(cell, CellError) else str(cell).strip()
    return text.removesuffix(".0") if isinstance(cell, float) else text
