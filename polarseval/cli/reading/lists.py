"""Lists in cells, as Python, pandas, numpy and JSON print them: ['a', 'b'], ['a' 'b'], [0.1 0.9]."""

from collections.abc import Sequence

import polars as pl

_ITEM = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[-+]?\d+\.?\d*(?:[eE][-+]?\d+)?|True|False"""
_ITEMS = rf"\s*(?:(?:{_ITEM}|np\.\w+\((?:{_ITEM})\))[,\s]*)*"
_LIST = rf"^(?:[\[({{]{_ITEMS}[\])}}]|set\(\))$"
# (0, 5] and [0, 5) name intervals, and (1) is no tuple.
_NO_LIST = r"^\(.*\]$|^\[.*\)$|^\([^,]+\)$"


def are_lists(text: pl.Series) -> bool:
    first = text.drop_nulls().head(1)  # settles most columns at once
    return bool(first.str.contains(_LIST).any() and (text.str.contains(_LIST) & ~text.str.contains(_NO_LIST)).all())


def as_lists(columns: Sequence[pl.Series]) -> list[pl.Series]:
    """Lists of text if any item is quoted, else of numbers."""
    item = pl.element().replace({"True": "1", "False": "0"}).cast(pl.Float64)
    if any(text.str.contains("['\"]").any() for text in columns):
        item = pl.element().str.replace("(?s)^['\"](.*).$", "$1")
    return [text.str.replace_all(r"np\.\w+\(", "(").str.extract_all(_ITEM).list.eval(item) for text in columns]
