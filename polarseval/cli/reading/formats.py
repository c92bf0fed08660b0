"""Each format through its library's reader. The readers load on first use."""

import codecs
import io
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import polars as pl

from polarseval.cli.reading.grid import Part, from_grid
from polarseval.cli.reading.sources import Source
from polarseval.cli.reading.wishes import HEADER_ROWS, Spelling, Wanted
from polarseval.cli.terminal import say
from polarseval.errors import EvalError, listing, unknown

_ARFF = re.compile(rb"(?i)(?:\s*+%[^\r\n]*+)*+\s*@relation\b")
_JSON = re.compile(rb'\s*(\[\s*)?\{\s*"')


def read_source(source: Source, wanted: Wanted, spelling: Spelling) -> pl.LazyFrame | Part:
    """A scan where the format has types of its own, else text."""
    if source.kind in ("Parquet", "Arrow", "Arrow stream"):
        return _select(_scan(source), wanted)
    if source.kind == "a workbook":
        return _workbook(source.take(), wanted, spelling.sheet)
    data = _utf8(source, spelling.encoding)
    if not data or data.isspace():
        raise EvalError("The file is empty.")
    if _ARFF.match(data):
        return _records(_arff(data.decode()), wanted)
    if start := _JSON.match(data):
        return _records(_json(data, lines=not start[1]), wanted)
    from polarseval.cli.reading.delimited import read_delimited

    return read_delimited(data, wanted, spelling.separator)


def _scan(source: Source) -> pl.LazyFrame:
    if source.kind == "Arrow stream":
        return pl.read_ipc_stream(source.content).lazy()
    scan = pl.scan_parquet if source.kind == "Parquet" else pl.scan_ipc
    return scan(source.content, glob=False, hive_partitioning=isinstance(source.content, Path))


def _select(frame: pl.LazyFrame, wanted: Wanted) -> pl.LazyFrame:
    positions = wanted.positions(frame.collect_schema().names())
    return frame.select(pl.nth(at).alias(name) for name, at in positions.items())


def _records(frame: pl.DataFrame, wanted: Wanted) -> Part:
    cells = (~pl.selectors.nested()).cast(pl.String).str.strip_chars()
    frame = _select(frame.lazy(), wanted).with_columns(cells).collect()
    return Part(frame, pl.int_range(1, frame.height + 1, dtype=pl.UInt32, eager=True))


def _utf8(source: Source, encoding: str | None) -> bytes:
    import chardet

    data = source.take()
    era = chardet.EncodingEra.MODERN_WEB
    name = encoding or chardet.detect(data, encoding_era=era, max_bytes=len(data) + 1)["encoding"]
    if name is None:
        raise EvalError("The file is not text, Parquet, Arrow or a workbook. If it is text, name its --encoding.")
    try:
        codec = codecs.lookup(name).name
        data = data if encoding is None and codec in ("ascii", "utf-8") else data.decode(name).encode()
    except (LookupError, UnicodeError) as error:
        raise EvalError(f"The file cannot be read as {name} ({error}). Name its --encoding.") from error
    if encoding is None and not codec.startswith(("utf", "ascii")):
        say(f"Note: {source.name} is read as {name}. If names look wrong, pass --encoding.")
    # Fixed-width exports pad cells with NUL.
    return data.removeprefix(codecs.BOM_UTF8).replace(b"\0", b"")


def _json(data: bytes, lines: bool) -> pl.DataFrame:
    # Python writes these bare, which JSON forbids.
    if b"NaN" in data or b"Infinity" in data:
        data = re.sub(rb'("(?:[^"\\]|\\.)*")|(NaN|-?Infinity)', lambda found: found[1] or b'"%b"' % found[2], data)
    try:
        return (pl.read_ndjson if lines else pl.read_json)(data.replace(b"\r", b"\n"), infer_schema_length=None)
    except pl.exceptions.PolarsError as error:
        raise EvalError(f"The file is cut off, or is not JSON with one object a row ({error}).") from error


def _arff(text: str) -> pl.DataFrame:
    import arff  # type: ignore[import-untyped]

    # The reader knows no dates. As strings they are typed with the other cells.
    text = re.sub(r"""(?im)^(\s*@attribute\s+(?:'[^']*'|"[^"]*"|\S+)\s+)date\b.*$""", r"\1string", text)
    try:
        found = arff.loads(re.sub(r"\r\n?", "\n", text))
    except (arff.ArffException, ValueError) as error:
        raise EvalError(f"The file is not valid ARFF: {error}") from error
    schema = {
        name: pl.Float64 if kind in ("NUMERIC", "REAL", "INTEGER") else pl.String for name, kind in found["attributes"]
    }
    return pl.DataFrame(found["data"], schema, orient="row")


def _workbook(data: bytes, wanted: Wanted, name: str | None) -> Part:
    from python_calamine import CalamineError, CalamineWorkbook

    merges = b"opendocument" not in data[:100]  # the reader knows none in ODS
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        if name is not None and name not in book.sheet_names:
            raise unknown("sheet", name, book.sheet_names)
        sheets = {
            each: book.get_sheet_by_name(each, load_merged_cells=merges)
            for each in ([name] if name else book.sheet_names)
        }
    except CalamineError as error:
        raise EvalError(f"The file is not a workbook that can be read ({error}). Save it again as .xlsx.") from error
    tops = {
        title: [list(map(_text, row)) for row in sheet.to_python(skip_empty_area=False, nrows=HEADER_ROWS)]
        for title, sheet in sheets.items()
    }
    marks = {title: max(map(wanted.matches, top)) for title, top in tops.items() if any(map(any, top))}
    if not marks:
        raise EvalError("The file is empty.")
    best = [title for title, mark in marks.items() if mark == max(marks.values())]
    if len(best) > 1 and marks[best[0]]:
        raise EvalError(f"The sheets {listing(best)} all have these columns. Choose one with --sheet.")
    sheet, top = sheets[best[0]], tops[best[0]]
    at = wanted.header_row(top)
    rows = _unmerged(sheet.to_python(skip_empty_area=False), (merges and sheet.merged_cell_ranges) or (), at + 1)
    columns = zip(*rows[at + 1 :], strict=True) if rows[at + 1 :] else [()] * len(top[at])
    cells = pl.LazyFrame([pl.Series(str(i), list(map(_text, each)), pl.String) for i, each in enumerate(columns)])
    return from_grid(cells, top[at], at + 2, wanted)


def _unmerged(rows: list[list[Any]], ranges: Sequence[Any], start: int) -> list[list[Any]]:
    """A cell merged down several rows holds for each of them."""
    for (top, left), (bottom, _) in ranges:
        if top >= start:
            for row in rows[top + 1 : bottom + 1]:
                row[left : left + 1] = rows[top][left : left + 1]
    return rows


def _text(cell: Any) -> str:
    """A cell at full precision. A sheet stores whole numbers as floats."""
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell).strip()
