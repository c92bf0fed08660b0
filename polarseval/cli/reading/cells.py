"""The text of all the files together, typed by what each column is used for."""

import polars as pl

from polarseval.caching import cached_property
from polarseval.cli.reading.classes import as_classes
from polarseval.cli.reading.dates import ORDERS, as_dates
from polarseval.cli.reading.grid import Part
from polarseval.cli.reading.numbers import as_numbers, is_code, is_missing
from polarseval.cli.reading.wishes import Role, Spelling, Wanted
from polarseval.cli.terminal import say
from polarseval.errors import EvalError, listing

EPOCH_SERIAL = 25_569  # 1 January 1970


class Cells:
    def __init__(self, parts: dict[str, Part], wanted: Wanted, spelling: Spelling) -> None:
        self.parts, self.wanted, self.spelling = parts, wanted, spelling
        frame = pl.concat([part.frame for part in parts.values()], how="vertical_relaxed")
        # Quoted names serve the messages, and a Series named ^a$ would take its own name for a pattern.
        self.names = {repr(name): name for name in frame.columns}
        frame.columns = list(self.names)
        text = pl.col(pl.String)
        self.frame = frame.with_columns(pl.when(~text.is_in(["", *spelling.na])).then(text))

    def typed(self) -> pl.DataFrame:
        typed = self.frame.with_columns(
            *as_classes(self._of(Role.CLASS), self.wanted),
            *map(self._numbers, self._of(Role.NUMBER)),
            *map(self.times, self._of(Role.TIME)),
            *map(self._groups, self._of(Role.GROUP)),
        )
        return typed.rename(self.names)

    def times(self, text: pl.Series) -> pl.Series:
        """Dates, or plain numbers such as years and weeks."""
        values = text.unique().drop_nulls()
        values = values.filter(~is_missing(values))
        orders = [order for order in ORDERS if order == self.spelling.date_order] or ORDERS
        readings = {order: as_dates(values, order) for order in orders}
        whole = {order: dates for order, dates in readings.items() if not dates.has_nulls()}
        if not whole:
            if not as_numbers(values, ".").fill_null(as_numbers(values, ",")).has_nulls():
                return self._serials(self._numbers(text))
            odd = values.filter(min(readings.values(), key=pl.Series.null_count).is_null())
            raise self._refusal(
                text,
                text.is_in(odd.implode()),
                "which is not a date. Write 2024-01-31, or see --date-order.",
            )
        (order, dates), *others = whole.items()
        for other, rival in others:
            if (differ := dates != rival).any():
                raise self._refusal(
                    text,
                    text.is_in(values.filter(differ).implode()),
                    f"where day and month are ambiguous. Pass --date-order {order} or --date-order {other}.",
                )
        return text.replace_strict(values, dates, default=None, return_dtype=dates.dtype)

    def _serials(self, numbers: pl.Series) -> pl.Series:
        """Spreadsheets count days from the end of 1899, but nothing marks a number as such a count."""
        if self.spelling.date_order == "serial":
            return (
                (((numbers - EPOCH_SERIAL) * 86_400).round() * 1000)
                .cast(pl.Int64, strict=False)
                .cast(pl.Datetime("ms"))
            )
        if numbers.is_between(EPOCH_SERIAL, 3 * EPOCH_SERIAL).all():
            say(f"Note: {numbers.name} is read as numbers. For spreadsheet dates, pass --date-order serial.")
        return numbers

    def _of(self, role: Role) -> list[pl.Series]:
        return [
            each for each in self.frame.select(pl.col(pl.String)) if self.wanted.roles[self.names[each.name]] is role
        ]

    def _numbers(self, text: pl.Series) -> pl.Series:
        numbers = self._read(text)
        if (unread := numbers.is_null() & text.is_not_null()).any():
            odd = text.filter(unread).unique()
            if len(odd := odd.filter(~is_missing(odd))):
                remedy = "Correct it, or name it with --na if it means missing."
                raise self._refusal(text, text.is_in(odd.implode()), f"which is not a number. {remedy}")
        return _whole(text, numbers)

    def _read(self, text: pl.Series) -> pl.Series:
        """Null for what is no number."""
        if self.spelling.decimal:
            return as_numbers(text, self.spelling.decimal)
        # The first cells usually settle it, which spares reading the column both ways.
        first = _marks(text.head(1000)) if self._commas_likely else {"."}
        if len(first) == 1 and (self._commas_likely or not text.str.contains(",", literal=True).any()):
            numbers = as_numbers(text, first.pop())
            if is_missing(text.filter(numbers.is_null())).all():
                return numbers
        point, comma = as_numbers(text, "."), as_numbers(text, ",")
        if (differ := (point != comma).fill_null(False)).any():
            marks = _marks(text) or self._marks
            if marks == {","}:
                return comma
            if marks != {"."} and (self._commas_likely or text.filter(differ).str.contains(",").any()):
                raise self._refusal(
                    text, differ, "which is ambiguous. Name the decimal mark: --decimal . or --decimal ,"
                )
        return point.fill_null(comma)

    @cached_property
    def _commas_likely(self) -> bool:
        semicolons = any(part.semicolons for part in self.parts.values())
        return semicolons or any(each.str.contains(",", literal=True).any() for each in self._of(Role.NUMBER))

    @cached_property
    def _marks(self) -> set[str]:
        return {mark for each in self._of(Role.NUMBER) for mark in _marks(each)}

    def _groups(self, text: pl.Series) -> pl.Series:
        """Numbers, which reports bin, unless that would lose a spelling such as 007 or merge 1.1 with 1.10."""
        values = text.unique().drop_nulls()
        values = values.filter(~is_missing(values))
        numbers = as_numbers(values, ".").fill_null(as_numbers(values, ","))
        distinct = values.str.replace(r"[.,]0$", "").n_unique()
        if len(values) and not (numbers.has_nulls() or is_code(values).any()) and numbers.n_unique() == distinct:
            numbers = self._read(text).fill_nan(None)
            return numbers.cast(pl.Int64) if ((numbers % 1 == 0) & (numbers.abs() < 2**53)).all() else numbers
        values = values.str.normalize().unique().sort()
        if len(twins := values.filter(values.str.normalize("NFKC").str.to_lowercase().is_duplicated())):
            say(f"Note: {listing(twins)} in column {text.name} are different groups.")
        return text.str.normalize()

    def _refusal(self, text: pl.Series, faulty: pl.Series, fault: str) -> EvalError:
        at = int(faulty.arg_true()[0])
        cell = text[at][:60]
        for name, part in self.parts.items():
            if at < len(part.rows):
                return EvalError(f"{name!r}: Row {part.rows[at]:,} of column {text.name} holds {cell!r}, {fault}")
            at -= len(part.rows)
        raise AssertionError


def _marks(text: pl.Series) -> set[str]:
    """The decimal marks that some cell cannot be read without."""
    point, comma = as_numbers(text, ".").is_null(), as_numbers(text, ",").is_null()
    return {mark for mark, only in ((".", comma & ~point), (",", point & ~comma)) if only.any()}


def _whole(text: pl.Series, numbers: pl.Series) -> pl.Series:
    """Integers too long for a float keep every digit."""
    if (numbers.abs() > 2**53).any():
        integers = text.cast(pl.Int64, strict=False)
        if integers.null_count() == numbers.null_count():
            return integers
    return numbers
