"""Numbers as people write them."""

from collections.abc import Sequence

import polars as pl

# The usual ways to write that there is no value.
MISSING = r"(?i)^(na|n/a|<na>|n\.a\.|nan|nat|null|none|\\n|\?|\.|-|–|—)$"  # noqa: RUF001
# More than a thousand with one decimal mark, and less with the other.
AMBIGUOUS = r"^[+\-\u2212]?[1-9]\d{0,2}[.,]\d{3}\s*%?$"
# What only looks like a number: 007, 1E5, or an ID with more digits than a float holds.
_CODE = r"^[+-]?(0\d|\d+[eE]\d|\d{16})"


def as_numbers(text: pl.Series, marks: str) -> pl.Series:
    """Each cell read with the first of these decimal marks that fits it, and null if none does."""
    plain = text if marks[0] == "." else text.str.replace_many([".", ","], ["?", "."])
    numbers = plain.cast(pl.Float64, strict=False)
    for mark in marks:
        if len(rest := (numbers.is_null() & text.is_not_null()).arg_true()):
            numbers.scatter(rest, _decorated(text.gather(rest), mark))
    return numbers


def plain_numbers(text: pl.Series) -> pl.Series | None:
    """The cells as numbers, if each is one and none is a code."""
    numbers = as_numbers(text, ".,")
    return None if numbers.has_nulls() or text.str.contains(_CODE).any() else integers_if_whole(numbers)


def integers_if_whole(numbers: pl.Series) -> pl.Series:
    return numbers.cast(pl.Int64) if ((numbers % 1 == 0) & (numbers.abs() < 2**53)).all() else numbers


def decimal_marks(columns: Sequence[pl.Series]) -> list[str]:
    """The decimal marks that some cell leaves no doubt about: its last mark, unless it has that one twice."""
    clear = [text.filter(~text.str.contains(AMBIGUOUS)) for text in columns]
    shapes = {".": r"^[^.]*\.\d[^.,]*$|\d,\d+,\d", ",": r"^[^,]*,\d[^.,]*$|\d\.\d+\.\d"}
    return [mark for mark, shape in shapes.items() if any(text.str.contains(shape).any() for text in clear)]


def _decorated(text: pl.Series, mark: str) -> pl.Series:
    """The slow reading, for percentages, thousands and typographic signs."""
    other = "," if mark == "." else "."
    # An exponent, since 7% must be the very float that 0.07 is, which 7 / 100 need not be.
    text = text.str.normalize("NFKC").str.replace("\u2212", "-", literal=True).str.replace(r"\s*%$", "e-2")
    thousands = f"[{other} '\u2019]"
    grouped = text.str.contains(rf"^[+-]?[1-9]\d{{0,2}}({thousands}\d{{3}})+([{mark}]\d*)?(e-2)?$")
    text = text.str.replace_all(thousands, "").zip_with(grouped, text)
    return text.str.replace_many([other, mark], ["?", "."]).cast(pl.Float64, strict=False)
