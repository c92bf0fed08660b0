"""Tell a file's format from its content, and hand it to that format's reader."""

import io
import json
import re
from pathlib import Path

import chardet
import polars as pl

from polarseval.cli.reading import arff, delimited, sources, weka, workbook
from polarseval.cli.reading.read_options import ReadOptions
from polarseval.cli.reading.text_table import TextTable
from polarseval.cli.terminal import say
from polarseval.errors import EvalError


def read_file(path: Path, options: ReadOptions) -> pl.LazyFrame | TextTable:
    """A scan where the format has types of its own, else text."""
    start, content = sources.load(path)
    if start.startswith((b"PAR1", b"ARROW1")):
        scan = pl.scan_parquet if start.startswith(b"PAR1") else pl.scan_ipc
        return _select(scan(content, glob=False, hive_partitioning=isinstance(content, Path)), options)
    content = content.read_bytes() if isinstance(content, Path) else content
    if start.startswith(b"\xff\xff\xff\xff"):
        return _select(pl.read_ipc_stream(content).lazy(), options)
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return workbook.read(content, options)
    text = _decode(content, options.encoding, path)
    del content  # a large file should not be held twice
    if not text or text.isspace():
        raise EvalError("The file is empty.")
    if re.match(r"(?i)(?:\s*+%.*+)*+\s*@relation\b", text):
        return arff.read(text, options)
    if re.match(r'(?:\s*+(?:#|//|```).*+)*+\s*(\[\s*)?\{\s*"', text):  # also after a comment, to say what is wrong
        return _json(text, options)
    return delimited.read(weka.as_csv(text, options), options)


def _select(frame: pl.LazyFrame, options: ReadOptions) -> pl.LazyFrame:
    return frame.select(pl.nth(at).alias(name) for name, at in options.positions([*frame.collect_schema()]).items())


def _decode(data: bytes, encoding: str | None, path: Path) -> str:
    """The text, with every line end made a line feed, and without the NUL that pads fixed-width exports."""
    era = chardet.EncodingEra.MODERN_WEB
    if not (name := encoding or chardet.detect(data, encoding_era=era, max_bytes=len(data) + 1)["encoding"]):
        raise EvalError("The file is not text, Parquet, Arrow or a workbook. If it is text, name its --encoding.")
    if not (encoding or name.lower().startswith(("utf", "ascii"))):
        say(f"Note: {path} is read as {name}. If names look wrong, pass --encoding.")
    try:
        return io.TextIOWrapper(io.BytesIO(data), name).read().removeprefix("\ufeff").replace("\0", "")
    except (LookupError, UnicodeError) as error:
        raise EvalError(f"The file cannot be read as {name} ({error}). Name its --encoding.") from error


def _json(text: str, options: ReadOptions) -> TextTable:
    """Not through polars, which refuses Python's NaN, and any field that changes its shape, even an unused one."""
    try:
        rows = json.loads(text if re.match(r"\s*\[", text) else "[" + re.sub(r"\}(?=\s*\n\s*\{)", "},", text) + "]")
        header = list({key: None for row in rows for key in dict.keys(row)})
        keys = list({header[at] for at in options.positions(header).values()})
        frame = pl.from_dicts(rows, keys, strict=False, infer_schema_length=None)
    except (json.JSONDecodeError, RecursionError, TypeError, UnicodeError, pl.exceptions.PolarsError) as error:
        raise EvalError(f"The file is cut off, or is not JSON with one object a row ({error!s:.80}).") from error
    if frame.height == 1 and all(dtype.is_nested() for dtype in frame.dtypes):
        raise EvalError("The file is one object of whole columns. Write an object for each row (orient='records').")
    text_cells = (~pl.selectors.nested()).cast(pl.String).str.strip_chars()
    return TextTable(_select(frame.lazy(), options).with_columns(text_cells).collect(), range(1, len(rows) + 1))
