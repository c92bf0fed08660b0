"""The text of all the files together, typed by what each column is used for."""

from itertools import islice

import polars as pl

from polarseval.cli.reading import classes, dates, lists, numbers
from polarseval.cli.reading.read_options import ReadOptions, Role
from polarseval.cli.reading.text_table import TextTable
from polarseval.cli.terminal import say
from polarseval.errors import EvalError, listing

EPOCH_SERIAL = 25_569  # 1 January 1970, as a spreadsheet counts days
# #REF!, #DIV/0! and #NAME?, also in other languages, and LibreOffice's Err:502.
_SPREADSHEET_ERROR = r"^(#[¡¿]?[\p{Lu}/0]{3,}[!?]|Err:\d{3})$"
_OR_NA = "Correct it, or name it with --na if it means missing."


class TextColumns:
    def __init__(self, tables: dict[str, TextTable], options: ReadOptions) -> None:
        self.tables, self.options = tables, options
        frame = pl.concat([table.frame for table in tables.values()], how="vertical_relaxed")
        # Quoted names serve the messages, and a Series named ^a$ would take its own name for a pattern.
        self.names = {repr(name): name for name in frame.columns}
        frame.columns = list(self.names)
        text = pl.col(pl.String)
        self.frame = frame.with_columns(pl.when(~text.is_in(["", "#N/A", "#NV", *options.na])).then(text))

    def typed(self) -> pl.DataFrame:
        for text in self.frame.select(pl.col(pl.String)):
            self._refuse(text, text.str.contains(_SPREADSHEET_ERROR), f"which is a spreadsheet's error. {_OR_NA}")
        return self.frame.with_columns(
            *classes.as_classes(self._of("class"), self.options.classes, self.options.positive),
            *map(self._numbers, self._of("number", "confidence")),
            *map(self._times, self._of("time")),
            *map(self._groups, self._of("group")),
        ).rename(self.names)

    def _of(self, *roles: Role) -> list[pl.Series]:
        return [s for s in self.frame if s.dtype == pl.String and self.options.roles[self.names[s.name]] in roles]

    def _numbers(self, text: pl.Series) -> pl.Series:
        if lists.are_lists(text):
            return lists.as_lists([text])[0]
        found = numbers.as_numbers(text, self.options.decimal or self._decimal_marks(text))
        fault = f"which is not a number. {_OR_NA} For a row of units, see --skip-rows."
        self._refuse(text, found.is_null() & ~text.str.contains(numbers.MISSING), fault)
        # Integers too long for a float keep every digit.
        long = (found.abs() > 2**53).any() and text.cast(pl.Int64, strict=False).null_count() == found.null_count()
        return text.cast(pl.Int64, strict=False) if long else found

    def _decimal_marks(self, text: pl.Series) -> str:
        """Both marks, since each file may have its own. The first decides 1,234, so some number must vouch for it."""
        columns = [text, *(each for each in self._of("number", "confidence") if not lists.are_lists(each))]
        if any(table.semicolons for table in self.tables.values()) or any(s.str.contains(",").any() for s in columns):
            if len(marks := numbers.decimal_marks([text]) or numbers.decimal_marks(columns)) == 1:
                return ".," if marks == ["."] else ",."
            remedy = "Name the decimal mark: --decimal . or --decimal ,"
            self._refuse(text, text.str.contains(numbers.AMBIGUOUS), f"which is ambiguous. {remedy}")
        return ".,"

    def _times(self, text: pl.Series) -> pl.Series:
        """Dates, or plain numbers such as years and weeks."""
        values, given = _distinct(text), self.options.date_order
        readings = {order: dates.as_dates(values, order) for order in dates.ORDERS if given in (order, None, "serial")}
        order, best = min(readings.items(), key=lambda reading: reading[1].null_count())
        if best.has_nulls() and not numbers.as_numbers(values, ".,").has_nulls():
            found = self._numbers(text)
            if given is None and found.is_between(EPOCH_SERIAL, 3 * EPOCH_SERIAL).all():
                say(f"Note: {text.name} is read as numbers. For spreadsheet dates, pass --date-order serial.")
            seconds = ((found - EPOCH_SERIAL) * 86_400).round().cast(pl.Int64, strict=False)
            return pl.from_epoch(seconds) if given == "serial" else found
        odd = values.filter(best.is_null()).implode()
        self._refuse(text, text.is_in(odd), "which is not a date. Write 2024-01-31, or see --date-order.")
        for other, rival in readings.items():
            if not rival.has_nulls() and len(differ := values.filter(best != rival)):
                remedy = f"Pass --date-order {order} or --date-order {other}."
                self._refuse(text, text.is_in(differ.implode()), f"where day and month are ambiguous. {remedy}")
        return text.replace_strict(values, best, default=None, return_dtype=best.dtype)

    def _groups(self, text: pl.Series) -> pl.Series:
        """Numbers, which reports bin, unless that would lose a spelling such as 007 or merge 1.1 with 1.10."""
        found = numbers.plain_numbers(values := _distinct(text))
        if found is not None and 0 < found.n_unique() == values.str.replace(r"[.,]0$", "").n_unique():
            return numbers.integers_if_whole(self._numbers(text).fill_nan(None))
        values = values.str.normalize().unique().sort()
        if len(twins := values.filter(values.str.normalize("NFKC").str.to_lowercase().is_duplicated())):
            say(f"Note: {listing(twins)} in column {text.name} are different groups.")
        return text.str.normalize()

    def _refuse(self, text: pl.Series, faulty: pl.Series, fault: str) -> None:
        """Name the file, row and content of the first faulty cell, if there is one."""
        if (at := faulty.index_of(True)) is not None:
            places = ((file, row) for file, table in self.tables.items() for row in table.rows)
            file, row = next(islice(places, at, None))
            raise EvalError(f"{file!r}: Row {row:,} of column {text.name} holds {text[at][:60]!r}, {fault}")


def _distinct(text: pl.Series) -> pl.Series:
    return (values := text.unique().drop_nulls()).filter(~values.str.contains(numbers.MISSING))
