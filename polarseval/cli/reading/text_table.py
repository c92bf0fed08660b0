"""One file's wanted columns before they are typed, and how they are taken from a grid of cells."""

from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from polarseval.cli.reading.numbers import MISSING, as_numbers
from polarseval.cli.reading.read_options import ReadOptions
from polarseval.errors import EvalError

_TOTAL = r"(?i)^((grand |sub)?totals?|sum|summe|gesamt|suma|razem|average|mean)\s*:?$"


class TextTable(NamedTuple):
    frame: pl.DataFrame
    rows: pl.Series | range  # the number of each row in the file, for messages
    semicolons: bool = False  # a sign of a country where 1.234 is more than a thousand


def from_grid(cells: pl.LazyFrame, header: Sequence[str], above: int, options: ReadOptions) -> TextTable:
    """`cells` lie below the header, which is row `above`. Blank rows and repeats of the header are left out."""
    positions = options.positions(header)
    text = [pl.col(name).str.strip_chars().fill_null("") for name in cells.collect_schema()]
    repeated = pl.all_horizontal(text[i].str.strip_prefix("\ufeff") == header[i] for i in positions.values())
    keep = pl.any_horizontal(cell != "" for cell in text) & ~repeated
    found = cells.select(*(text[i] for i in {*positions.values()}), keep=keep, total=text[0].str.contains(_TOTAL))
    kept = found.with_row_index("row", above + 1).slice(options.skip_rows or 0).filter("keep").collect()
    if kept["total"].sum() == 1 and kept["total"][-1]:
        raise EvalError(f"Row {kept['row'][-1]:,} holds totals, not a prediction. Delete it.")
    measured = [kept[str(i)] for name, i in positions.items() if options.roles[name] in ("class", "number")]
    for count in (2, 1) if measured and options.skip_rows is None else ():
        if _describe_columns(measured, count, options.na):
            row = kept["row"].head(count)[-1]
            remedy = f"Pass --skip-rows {row - above} if it belongs to the header, or else --skip-rows 0."
            raise EvalError(f"Row {row:,} is unlike the rows below it, as a row of units or types is. {remedy}")
    return TextTable(pl.DataFrame({name: kept[str(i)] for name, i in positions.items()}), kept["row"])


def _describe_columns(columns: Sequence[pl.Series], count: int, na: Sequence[str]) -> bool:
    """Whether the first `count` rows hold only words that never come again, though the values below them recur."""
    top, below = pl.concat(each.head(count) for each in columns), [each[count:] for each in columns]
    words = top.filter(~top.is_in(["", "#N/A", *na]) & ~top.str.contains(MISSING))
    if as_numbers(words, ".,").count() or not len(words) or any(word in each for word in words for each in below):
        return False
    # Where other classes occur just once too, a lone one proves nothing. Orange's name for a type needs no proof.
    return "discrete" in words or any(each.n_unique() > 1 and not each.is_unique().any() for each in below)
