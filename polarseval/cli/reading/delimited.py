"""CSV and its kin. CleverCSV finds the dialect; polars reads the file, after `csv` has tidied one that needs it."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

import polars as pl
from clevercsv import Detector

from polarseval.cli.reading.grid import Part, from_grid, too_wide
from polarseval.cli.reading.wishes import HEADER_ROWS, Wanted
from polarseval.errors import EvalError

SEPARATORS = ",;\t| "
SAMPLE_BYTES = 1 << 20
DIALECT_LINES = 40
LONGEST_CELL = 2**31 - 1


def read_delimited(data: bytes, wanted: Wanted, separator: str | None) -> Part:
    """`data` is UTF-8."""
    csv.field_size_limit(LONGEST_CELL)
    sample = data[:SAMPLE_BYTES].decode(errors="ignore")
    dialect = _dialect(sample, wanted, separator)
    reader = csv.reader(io.StringIO(sample, newline=""), **dialect)
    top = [([cell.strip() for cell in row], reader.line_num) for row in islice(reader, HEADER_ROWS)]
    at = wanted.header_row([row for row, _ in top])
    header, lines = top[at]
    wanted.positions(header)
    _refuse_cut_off(data, len(header), dialect)

    def parse(body: bytes, separator: str, skip: int) -> Part:
        # One column to spare shows a row that is too wide.
        schema = {str(i): pl.String for i in range(len(header) + 1)}
        cells = pl.scan_csv(
            body, has_header=False, separator=separator, skip_lines=skip, schema=schema, missing_columns="insert"
        )
        return from_grid(cells, header, at + 2, wanted)._replace(semicolons=dialect["delimiter"] == ";")

    if _is_plain(data, dialect):
        with suppress(pl.exceptions.ComputeError, pl.exceptions.SchemaError):
            return parse(data, dialect["delimiter"], lines)
    tidy = io.StringIO()
    csv.writer(tidy, quoting=csv.QUOTE_ALL).writerows(_rows(data.decode(), lines, at + 2, len(header), dialect))
    return parse(tidy.getvalue().encode(), ",", 0)


def _dialect(sample: str, wanted: Wanted, separator: str | None) -> dict[str, Any]:
    separator = "\t" if separator in ("tab", "\\t") else separator
    if separator is not None and (len(separator) != 1 or separator in '"\r\n'):
        raise EvalError(f"--separator {separator!r} is not understood. Give one character, or 'tab'.")
    # From the header on, with only its own separators on offer: titles and decimal commas would mislead.
    lines = sample.splitlines()[: HEADER_ROWS + DIALECT_LINES]
    start = max(range(len(lines)), key=lambda i: wanted.mentions(lines[i]))
    offered = separator or [each for each in SEPARATORS[:-1] if each in lines[start]] or SEPARATORS
    found = Detector().detect("\n".join(lines[start : start + DIALECT_LINES]), delimiters=offered, method="consistency")
    delimiter = separator or (found and found.delimiter) or offered[0]
    # An apostrophe or a backslash is ordinary text unless the header is quoted with the one, or the other is proved.
    single = found and found.quotechar == "'" and "'" in lines[start]
    escaped = found and found.escapechar == "\\"
    return {
        "delimiter": delimiter,
        "quotechar": "'" if single else '"',
        "escapechar": "\\" if escaped else None,
        "skipinitialspace": True,
    }


def _is_plain(data: bytes, dialect: dict[str, Any]) -> bool:
    """Whether polars splits the file as `csv` would, or else raises."""
    separator = dialect["delimiter"].encode()
    if dialect["quotechar"] != '"' or dialect["escapechar"] or separator == b" " or len(separator) > 1:
        return False
    lone_return = b"\r" in data and data.count(b"\r") != data.count(b"\r\n")
    return not lone_return and not (b'"' in data and (separator + b" " in data and re.search(rb'[,;\t|] +"', data)))


def _rows(text: str, skip: int, first_row: int, width: int, dialect: dict[str, Any]) -> Iterator[list[str]]:
    # Strict, so that an open quote cannot swallow rows; spaces after a closing one do no such harm.
    text = (
        re.sub(rf'" +(?={re.escape(dialect["delimiter"])}|[\r\n]|$)', '"', text)
        if dialect["delimiter"] != " "
        else text
    )
    number = first_row - 1
    try:
        lines = islice(io.StringIO(text, newline=""), skip, None)
        for number, row in enumerate(csv.reader(lines, strict=True, **dialect), first_row):
            if "".join(row[width:]).strip():
                raise too_wide(number, width)
            yield row[:width]
    except csv.Error as error:
        raise EvalError(
            f"Row {number + 1:,} has a quote that is not closed properly ({error}). Correct it, or if the file is cut "
            "off, export it again."
        ) from error


def _refuse_cut_off(data: bytes, width: int, dialect: dict[str, Any]) -> None:
    """A short last row with no line end is what an interrupted copy leaves."""
    last = re.split(rb"[\r\n]", data[-SAMPLE_BYTES:])[-1].decode(errors="ignore")
    if (
        dialect["quotechar"] not in last
        and any(map(str.isalnum, last))
        and last.count(dialect["delimiter"]) < width - 1
    ):
        raise EvalError(
            "The file ends in the middle of a row, so it may be cut off. Export it again, or delete that row."
        )
