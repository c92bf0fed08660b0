"""Numbers as people write them."""

import polars as pl

_MISSING = r"(?i)^(na|n/a|#n/a|#nv|<na>|n\.a\.|nan|null|none|\\n|\?|\.|-|–|—)$"  # noqa: RUF001


def is_missing(text: pl.Series) -> pl.Series:
    """The usual ways to write that there is no value."""
    return text.str.contains(_MISSING)


def is_code(text: pl.Series) -> pl.Series:
    """What only looks like a number: 007, 1E5, or an ID with more digits than a float holds."""
    return text.str.contains(r"^[+-]?(0\d|\d+[eE]\d|\d{16})")


def as_numbers(text: pl.Series, mark: str) -> pl.Series:
    """The cells read with this decimal mark, and null where they cannot be."""
    plain = text if mark == "." else text.str.replace_many([".", ","], ["?", "."])
    numbers = plain.cast(pl.Float64, strict=False)
    rest = (numbers.is_null() & text.is_not_null()).arg_true()
    return numbers.scatter(rest, _decorated(text.gather(rest), mark)) if len(rest) else numbers


def _decorated(text: pl.Series, mark: str) -> pl.Series:
    """The slow reading, for percentages, thousands and typographic signs."""
    other = "," if mark == "." else "."
    # An exponent, since 7% must be the very float that 0.07 is, which 7 / 100 need not be.
    cell = pl.first().str.normalize("NFKC").str.replace("\u2212", "-", literal=True).str.replace(r"\s*%$", "e-2")
    thousands = f"[{other} '\u2019]"
    grouped = pl.first().str.contains(rf"^[+-]?[1-9]\d{{0,2}}({thousands}\d{{3}})+([{mark}]\d*)?(e-2)?$")
    return (
        text.to_frame()
        .lazy()
        .select(cell)
        .select(pl.when(grouped).then(pl.first().str.replace_all(thousands, "")).otherwise(pl.first()))
        .select(pl.first().str.replace_many([other, mark], ["?", "."]).cast(pl.Float64, strict=False))
        .collect()
        .to_series()
    )
