"""Files to one lazy frame of the wanted columns."""

import re
import zlib
from collections.abc import Collection, Sequence
from datetime import date, datetime
from pathlib import Path

import polars as pl

from polarseval.cli.reading import formats, sources
from polarseval.cli.reading.read_options import ReadOptions
from polarseval.cli.reading.sources import FILE
from polarseval.cli.reading.text_columns import TextColumns
from polarseval.cli.reading.text_table import TextTable
from polarseval.errors import EvalError, listing

_NARROW = re.compile("Float16|Float32")  # also within a list or struct


def read(paths: Collection[Path], options: ReadOptions, names: Sequence[str] = ()) -> pl.LazyFrame:
    """Parquet and Arrow files stay scans. The other formats are read now, and typed together.

    With `names`, one for each path, the column `FILE` says where each row came from.
    """
    found = dict(_read_one(path, options) for path in paths)
    origins = dict(zip(found, names or found, strict=True))
    origin = pl.Enum(list(dict.fromkeys(origins.values())))
    tables = {name: each for name, each in found.items() if isinstance(each, TextTable)}
    scans = {name: _with_dates(each, name, options) for name, each in found.items() if isinstance(each, pl.LazyFrame)}
    frames = scans | {name: table.frame.lazy() for name, table in tables.items()}
    if len(columns := {tuple(frame.collect_schema()): name for name, frame in frames.items()}) > 1:
        raise EvalError(f"{listing(columns.values())} differ in their columns. Pass --score or --prediction.")
    if all(frame.head(1).collect().is_empty() for frame in frames.values()):
        raise EvalError(f"There is a header but no rows in {listing(frames)}.")
    parts = [scan.with_columns(pl.lit(origins[name], origin).alias(FILE)) for name, scan in scans.items()]
    if any(len(each.rows) for each in tables.values()):
        # An id that a text file spells 7 is the 7 of a Parquet file.
        spelled = [pl.nth(i) for i, name in enumerate(next(iter(columns))) if options.roles[name] == "text"]
        parts = [part.with_columns(each.cast(pl.String) for each in spelled) for part in parts]
        files = [pl.repeat(origins[name], len(each.rows), dtype=origin, eager=True) for name, each in tables.items()]
        parts.append(TextColumns(tables, options).typed().with_columns(pl.concat(files).alias(FILE)).lazy())
    merged = pl.concat(parts, how="vertical_relaxed").collect_schema()
    rows = pl.concat([_aligned(part, merged, options.na) for part in parts], how="vertical_relaxed")
    return rows if names else rows.drop(FILE)


def _read_one(path: Path, options: ReadOptions) -> tuple[str, pl.LazyFrame | TextTable]:
    name = "standard input" if path == sources.STANDARD_INPUT else str(path)
    try:
        return name, formats.read_file(path, options)
    except EvalError as error:
        raise EvalError(f"{name!r}: {error}") from error
    except (pl.exceptions.PolarsError, OSError, EOFError, zlib.error) as error:
        damaged = f"It is damaged or cut off ({str(error).splitlines()[0][:200]}). Export it again"
        raise EvalError(f"{name!r}: {getattr(error, 'strerror', None) or damaged}.") from error


def _with_dates(scan: pl.LazyFrame, file: str, options: ReadOptions) -> pl.LazyFrame:
    """The scan with dates that are stored as text parsed. Only their distinct values are read for that."""
    for at, (name, dtype) in enumerate(scan.collect_schema().items()):
        if options.roles[name] == "time" and dtype.to_python() is str:
            text = pl.nth(at).cast(pl.String)
            values, rows = scan.select(text).with_row_index(name + " row", 1).group_by(pl.nth(1)).min().collect()
            dates = TextColumns({file: TextTable(values.to_frame(), rows)}, options).typed().to_series()
            scan = scan.with_columns(text.replace_strict(values, dates, return_dtype=dates.dtype))
    return scan


def _aligned(frame: pl.LazyFrame, merged: pl.Schema, na: Sequence[str]) -> pl.LazyFrame:
    """The frame with --na applied, and ready to take the types that all files share without a change of meaning."""
    for at, (name, dtype) in enumerate(frame.collect_schema().items()):
        column, text, kind, shared = pl.nth(at), pl.nth(at).cast(pl.String), dtype.to_python(), merged[name]
        if na and name != FILE and (dtype.is_numeric() or kind in (str, date, datetime)):
            # -999 names -999.0 too, in the column's own precision, and a date names its midnight.
            marks = pl.Series(na).cast(dtype if dtype.is_float() else pl.Float64, strict=False).cast(pl.Float64)
            spelled = text.str.replace(r" 00:00:00\.0+(\+.*)?$", "") if dtype.is_temporal() else text
            marked = column.cast(pl.Float64).is_in(marks.implode()) if dtype.is_numeric() else spelled.is_in(na)
            frame = frame.with_columns(pl.when(~marked).then(column))
        if dtype == pl.Float32 and shared == pl.Float64:
            # By its digits, since a plain cast makes 0.7 into 0.69999999, which misses a threshold of 0.7.
            frame = frame.with_columns(text.cast(pl.Float64))
        # Other narrow floats have no such cure. Nor would numbers match if they became text: 1.0 is not "1".
        elif dtype != shared and (_NARROW.search(str(dtype)) or (kind in (bool, int, float) and shared == pl.String)):
            raise EvalError(f"Column {name!r} holds {dtype} in some files and {shared} in others. Store it alike.")
    return frame
