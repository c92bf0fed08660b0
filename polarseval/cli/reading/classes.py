"""Labels and predictions from text. No class is merged with another or taken for a missing value."""

from collections.abc import Sequence

import polars as pl

from polarseval.cli.reading import lists, numbers
from polarseval.cli.terminal import say
from polarseval.errors import EvalError, listing

# What programs write for a gap. None and - are more often classes.
_GAP = r"^(NA|N/A|n/a|<NA>|NaN|nan|NULL|null|\\N|\?)$"

# [0 1 1] and [1 1 0], taken for lists of classes, would be the same answer.
_FLAGS = r"^.\s*(([01]\.?0?|True|False)[,\s]*){2,}.$"


def as_classes(columns: Sequence[pl.Series], listed: Sequence[str], positive: str | None) -> list[pl.Series]:
    """Lists, Booleans or numbers where every column is, else text in all."""
    named = [*listed, *filter(None, [positive])]
    spellings = [column.unique().drop_nulls().sort() for column in columns]
    known = [each.filter(~each.str.contains(numbers.MISSING) | each.is_in(named)) for each in spellings]
    values = [each for each in (_plain(each, bool(listed)) for each in known) if each is not None and len(each)]
    if all(lists.are_lists(each) and not each.is_in(named).any() for each in known):
        values = lists.as_lists(known)
        if known and all(each.str.contains(_FLAGS).all() for each in known):
            raise EvalError(f"Column {known[0].name} holds flags such as {known[0][0]!r}. List the classes themselves.")
    elif any(len(each) > 3 and "none" in each.str.to_lowercase() for each in spellings):
        values = []  # among three or more numbers, None is likelier to be a grade than a gap
    if len(values) == len(columns):
        places = (each.cast(pl.Enum(old), strict=False).to_physical() for each, old in zip(columns, known, strict=True))
        return [new.gather(at) for new, at in zip(values, places, strict=True)]
    for each in spellings:
        _question_gaps(each, named, spellings)
        if len(odd := each.filter(each.str.contains(r"""^\[['"]""") & ~each.is_in(named))):
            raise EvalError(f"Column {each.name} holds lists such as {odd[0]!r}. Write every label and prediction so.")
        # 01 in one column and 1 in another may be two classes, or one that a spreadsheet has rewritten.
        if not listed and (twins := _only_in(spellings[0], each) & _only_in(each, spellings[0])):
            fault = f"{spellings[0].name} and {each.name} write {listing(sorted(twins))} with different leading zeros"
            raise EvalError(f"Columns {fault}. Spell them alike, or list every class with --class if they differ.")
    return [column.str.normalize() for column in columns]


def _plain(text: pl.Series, listed: bool) -> pl.Series | None:
    if text.str.to_lowercase().is_in(["true", "false"]).all():
        return text.str.to_lowercase() == "true"
    found = numbers.plain_numbers(text)
    # Fractions are refused as scores in the wrong place, unless they are listed as classes.
    return None if found is None or (listed and found.dtype.is_float()) else found


def _only_in(text: pl.Series, other: pl.Series) -> set[int]:
    """The integers that `text` spells in a way that `other` does not."""
    return set(text.filter(~text.is_in(other.implode())).cast(pl.Int64, strict=False).drop_nulls())


def _question_gaps(text: pl.Series, named: Sequence[str], spellings: Sequence[pl.Series]) -> None:
    """NA is a class where every column of several has it. Otherwise nothing in the file says what it is."""
    for gap in text.filter(text.str.contains(_GAP) & ~text.is_in(named)):
        if len(text) == 3 and not (len(spellings) > 1 and all(gap in each for each in spellings)):
            fault = f"Column {text.name} holds {listing(text)}, where {gap!r} may be a class or a missing value."
            raise EvalError(f"{fault} Pass --na {gap!r} if it is missing, or list every class with --class.")
        say(f"Note: {gap!r} in column {text.name} is read as a class. If it means missing, pass --na {gap!r}.")
