"""CSV and its kin. The header settles the dialect, and polars reads the rows, after `csv` has tidied untidy ones."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice, product
from typing import Any

import polars as pl

from polarseval.cli.reading.read_options import HEADER_ROWS, ReadOptions
from polarseval.cli.reading.text_table import TextTable, from_grid
from polarseval.errors import EvalError


def read(text: str, options: ReadOptions) -> TextTable:
    csv.field_size_limit(2**31 - 1)
    dialect, header, above, end = _find_header(text, options)
    options.positions(header)  # a wrong name is reported before any fault in the rows
    separator, body = dialect["delimiter"], text[end:]
    if not _is_tidy(body, len(header), dialect):
        csv.writer(tidy := io.StringIO(), quoting=csv.QUOTE_ALL).writerows(_rows(body, header, above, dialect))
        separator, body = ",", tidy.getvalue()
    schema = {str(i): pl.String for i in range(len(header))}
    cells = pl.scan_csv(body.encode(), has_header=False, separator=separator, schema=schema, raise_if_empty=False)
    return from_grid(cells, header, above, options)._replace(semicolons=dialect["delimiter"] == ";")


def _find_header(text: str, options: ReadOptions) -> tuple[dict[str, Any], list[str], int, int]:
    """The dialect that shows most of the wanted names, the header, its row number, and where in the text it ends."""
    given = "\t" if options.separator in ("tab", "\\t") else options.separator
    if given is not None and (len(given) != 1 or given in "\"'\\\r\n"):
        raise EvalError(f"--separator {given!r} is not understood. Give one character, or 'tab'.")
    found = []
    for quote, separator in product("\"'", given or "\t;,| "):
        dialect: dict[str, Any] = dict(delimiter=separator, quotechar=quote, escapechar=options.escape)  # noqa: C408
        rows = csv.reader(sample := io.StringIO(text[: 1 << 20]), skipinitialspace=True, **dialect)
        top, ends = zip(*(([*map(str.strip, row)], sample.tell()) for row in islice(rows, HEADER_ROWS)), strict=True)
        at = options.header_row(top)
        found.append((dialect, top[at], at + 1, ends[at]))
    # If none shows any name, the fullest header makes the best message, unless it is merely the words of a title.
    found = [each for each in found if given or each[0]["delimiter"] != " " or options.matches(each[1])]
    return found[options.header_row([each[1] for each in found])]


def _is_tidy(text: str, width: int, dialect: dict[str, Any]) -> bool:
    """Whether the rows are standard CSV of full width. polars would fill up a short row without a word."""
    mark = re.escape(dialect["delimiter"])
    cell = rf'(?:(?:"[^"]*+")++|[^"{mark}\n]*+)'
    standard = dialect["delimiter"] in "\t;,|" and dialect["quotechar"] == '"' and not dialect["escapechar"]
    return standard and bool(re.fullmatch(rf"(?:(?:(?:{cell}{mark}){{{width - 1}}}{cell})?(?:\n|\Z))*+", text))


def _rows(text: str, header: list[str], number: int, dialect: dict[str, Any]) -> Iterator[list[str]]:
    """The rows at the header's width. A row that lacks a cell is refused, since nothing says which one it lacks."""
    width, named = len(header), max(i for i, title in enumerate(header, 1) if title)
    # Strict, so that an open quote cannot swallow rows. Spaces after a closing quote do no such harm.
    text = re.sub(rf"""(?m)(?<! ) ++$|(?<=["']) +(?={re.escape(dialect["delimiter"])})""", "", text)
    try:
        for row in csv.reader(io.StringIO(text), strict=True, skipinitialspace=True, **dialect):
            number += 1
            if len(row) < named and "".join(row).strip():
                remedy = "Write its empty cells too, or delete it. If the file is cut off, export it again."
                raise EvalError(f"Row {number:,} has only {len(row)} of the header's {named} cells. {remedy}")
            if "".join(row[width:]).strip():
                remedy = "Name every column, and quote cells that hold the separator."
                raise EvalError(f"Row {number:,} has more cells than the header's {width}. {remedy}")
            yield (row + [""] * width)[:width]
    except csv.Error as error:
        remedy = 'Correct it, pass --escape if cells hold \\", or if the file is cut off, export it again.'
        raise EvalError(f"Row {number + 1:,} has a quote that is not closed properly. {remedy}") from error
