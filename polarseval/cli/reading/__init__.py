"""Files to one lazy frame of the wanted columns."""

import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import polars as pl

from polarseval.cli.reading.cells import Cells
from polarseval.cli.reading.formats import read_source
from polarseval.cli.reading.grid import Part
from polarseval.cli.reading.sources import Source
from polarseval.cli.reading.wishes import Role, Spelling, Wanted
from polarseval.errors import EvalError, listing


def read(sources: Sequence[Source], wanted: Wanted, spelling: Spelling) -> pl.LazyFrame:
    """Parquet and Arrow files stay scans. The other formats are read now, and typed together."""
    parts, scans, columns = {}, [], {}
    for source in sources:
        with _named(source):
            found = read_source(source, wanted, spelling)
            if isinstance(found, Part):
                parts[source.name] = found
                columns[tuple(found.frame.columns)] = source.name
            else:
                scans.append(_prepared(found, source, wanted, spelling))
                columns[tuple(found.collect_schema())] = source.name
    if len(columns) > 1:
        raise EvalError(f"{listing(columns.values())} differ in their columns. Pass --score or --prediction.")
    typed = [Cells(parts, wanted, spelling).typed().lazy()] if any(len(part.rows) for part in parts.values()) else []
    if not typed and all(scan.head(1).collect().is_empty() for scan in scans):
        raise EvalError(f"There is a header but no rows in {listing(source.name for source in sources)}.")
    return _together([*scans, *typed])


def _together(frames: list[pl.LazyFrame]) -> pl.LazyFrame:
    if len(frames) == 1:
        return frames[0]
    rows = pl.concat(frames, how="vertical_relaxed")
    merged = rows.collect_schema()
    # Numbers that became text would not match: 1.0 is not "1".
    for frame in frames:
        for name, dtype in frame.collect_schema().items():
            if (dtype.is_numeric() or dtype == pl.Boolean) and merged[name] == pl.String:
                raise EvalError(f"Column {name!r} holds {dtype} in some files and text in others. Store it alike.")
    return rows


def _prepared(scan: pl.LazyFrame, source: Source, wanted: Wanted, spelling: Spelling) -> pl.LazyFrame:
    """A scan with --na applied, and with dates that are stored as text parsed from their distinct values."""
    for at, (name, dtype) in enumerate(scan.collect_schema().items()):
        if dtype not in (pl.String, pl.Categorical, pl.Enum):
            continue
        column = pl.nth(at)
        if spelling.na:
            scan = scan.with_columns(pl.when(~column.cast(pl.String).is_in(spelling.na)).then(column))
        if wanted.roles[name] is Role.TIME:
            text = column.cast(pl.String)
            values = scan.select(text).with_row_index(name + " row", 1).group_by(pl.nth(1)).min().collect()
            cells = Cells({source.name: Part(values[:, :1], values.to_series(1))}, wanted, spelling)
            dates = cells.times(cells.frame.to_series())
            scan = scan.with_columns(text.replace_strict(values.to_series(), dates, return_dtype=dates.dtype))
    return scan


@contextmanager
def _named(source: Source) -> Iterator[None]:
    """Say which file is at fault."""
    try:
        yield
    except EvalError as error:
        raise EvalError(f"{source.name!r}: {str(error).removeprefix(f'{source.name!r}: ')}") from error
    except (pl.exceptions.PolarsError, OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None)
        fault = cause or f"It is damaged or cut off ({str(error).splitlines()[0][:200]}). Export it again"
        raise EvalError(f"{source.name!r}: {fault}.") from error
