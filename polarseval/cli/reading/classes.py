"""Labels and predictions from text. No class is merged with another or taken for a missing value."""

from collections.abc import Sequence

import polars as pl

from polarseval.cli.reading.numbers import as_numbers, is_code, is_missing
from polarseval.cli.reading.wishes import Wanted
from polarseval.cli.terminal import say
from polarseval.errors import EvalError, listing

_TRUTH = {"true": True, "false": False}
# What programs write for a gap. None and - are more often classes.
_GAP = r"^(NA|N/A|n/a|#N/A|<NA>|NaN|nan|NULL|null|\\N|\?)$"


def as_classes(columns: Sequence[pl.Series], wanted: Wanted) -> list[pl.Series]:
    """Booleans or numbers where every column is, else text in all."""
    named = [*wanted.classes, *filter(None, [wanted.positive])]
    spellings = [column.unique().drop_nulls().sort() for column in columns]
    known = [each.filter(~is_missing(each) | each.is_in(named)) for each in spellings]
    values = [each for each in (_plain(each, bool(wanted.classes)) for each in known) if each is not None]
    if len(values) == len(columns) and all(map(len, known)) and not any(map(_is_none, spellings)):
        return [
            column.replace_strict(old, new, default=None, return_dtype=new.dtype)
            for column, old, new in zip(columns, known, values, strict=True)
        ]
    if not wanted.classes:
        _refuse_lost_zeros(spellings)
    for each in spellings:
        _question_gaps(each, named, spellings)
    return [column.str.normalize() for column in columns]


def _plain(text: pl.Series, listed: bool) -> pl.Series | None:
    if text.str.to_lowercase().is_in(list(_TRUTH)).all():
        return text.str.to_lowercase() == "true"
    numbers = as_numbers(text, ".").fill_null(as_numbers(text, ","))
    if numbers.has_nulls() or is_code(text).any():
        return None
    if ((numbers % 1 == 0) & (numbers.abs() < 2**53)).all():
        return numbers.cast(pl.Int64)
    # Fractions are refused as scores in the wrong place, unless they are listed as classes.
    return None if listed else numbers


def _is_none(text: pl.Series) -> bool:
    """Whether None stands among three or more grades, where it is likelier to be one of them than a gap."""
    return len(text) > 3 and (text.str.to_lowercase() == "none").any()


def _refuse_lost_zeros(spellings: Sequence[pl.Series]) -> None:
    """01 in one column and 1 in another may be two classes, or one that a spreadsheet has rewritten."""
    label, *predictions = spellings
    for prediction in predictions:
        ours, theirs = (
            label.filter(~label.is_in(prediction.implode())),
            prediction.filter(~prediction.is_in(label.implode())),
        )
        numbers = ours.cast(pl.Int64, strict=False)
        if len(twins := ours.filter(numbers.is_in(theirs.cast(pl.Int64, strict=False).implode()))):
            raise EvalError(
                f"Column {label.name} has {listing(twins)}, which {prediction.name} writes with other leading "
                "zeros. Spell them alike, or list every class with --class if they are distinct."
            )


def _question_gaps(text: pl.Series, named: Sequence[str], spellings: Sequence[pl.Series]) -> None:
    """NA is a class where every column of several has it. Otherwise nothing in the file says what it is."""
    for gap in text.filter(text.str.contains(_GAP) & ~text.is_in(named)):
        if len(text) == 3 and not (len(spellings) > 1 and all(gap in each for each in spellings)):
            raise EvalError(
                f"Column {text.name} holds {listing(text)}, where {gap!r} may be a class or a missing value. "
                f"Pass --na {gap!r} if it is missing, or list every class with --class."
            )
        say(f"Note: {gap!r} in column {text.name} is read as a class. If it means missing, pass --na {gap!r}.")
