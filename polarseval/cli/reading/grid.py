"""A grid of text cells, from a delimited file or a sheet, as the wanted columns."""

from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from polarseval.cli.reading.wishes import Wanted
from polarseval.errors import EvalError

_TOTAL = r"(?i)^((grand |sub)?totals?|sum|summe|gesamt|suma|razem|average|mean)\s*:?$"


class Part(NamedTuple):
    """One file's columns before they are typed, and the number of each row in the file."""

    frame: pl.DataFrame
    rows: pl.Series
    semicolons: bool = False


def from_grid(cells: pl.LazyFrame, header: Sequence[str], first_row: int, wanted: Wanted) -> Part:
    """`cells` are the rows below the header. Blank rows and repeats of the header are left out."""
    positions = wanted.positions(header)
    width = max(i for i, title in enumerate(header) if title) + 1
    text = [pl.col(name).str.strip_chars() for name in cells.collect_schema()]
    filled = [(cell != "").fill_null(False) for cell in text]
    repeated = pl.all_horizontal(text[i].str.strip_prefix("\ufeff").eq_missing(header[i]) for i in positions.values())
    found = (
        cells.select(
            *(text[i].alias(f"at {i}") for i in dict.fromkeys(positions.values())),
            keep=pl.any_horizontal(filled) & ~repeated,
            beyond=pl.any_horizontal(False, *filled[max(width, len(header)) :]),
            total=pl.any_horizontal(cell.str.contains(_TOTAL).fill_null(False) for cell in text[:1]),
        )
        .with_row_index("row", first_row)
        .filter("keep")
        .collect()
    )
    if found["beyond"].any():
        raise too_wide(found["row"].filter(found["beyond"])[0], len(header))
    if found["total"].sum() == 1 and found["total"][-1]:
        raise EvalError(f"Row {found['row'][-1]:,} holds totals, not a prediction. Delete it.")
    return Part(pl.DataFrame({name: found[f"at {i}"] for name, i in positions.items()}), found["row"])


def too_wide(row: int, width: int) -> EvalError:
    return EvalError(
        f"Row {row:,} has more cells than the header's {width}, so its columns cannot be told apart. "
        "Name every column, and quote cells that hold the separator."
    )
