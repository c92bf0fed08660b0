"""Conditions on binned columns, as SQL that selects exactly the rows of their bins, and in plain words."""

from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from polarseval.diagnosis.binning import divide, is_ordered, roundest
from polarseval.errors import EvalError
from polarseval.inputs.columns import ColumnFinder, Frame, require_distinct
from polarseval.inputs.sample import Sample
from polarseval.numeric.blocks import map_threads
from polarseval.numeric.codes import is_text
from polarseval.numeric.traced import Array

MAX_FEATURES = 1000
FEWEST_BINS, MOST_BINS = 12, 100
# Text that fewer rows share than this, such as an ID, gets no rule.
FEWEST_ROWS = 10
# A rule with more than this share of its rows in earlier ones repeats them.
MOST_SHARED = 0.5
# A cut may move by this share of a bin to reach a rounder number.
SLACK = 0.4
UNITS = {"ms": "milliseconds", "us": "microseconds", "ns": "nanoseconds"}


def feature_names(frame: Frame, features: Any) -> list[str]:
    """The columns that rules may name. A computed one is refused, since its rule would not run on the frame."""
    given = features if isinstance(features, list | tuple) else [features]
    found = ColumnFinder(frame).many(features, "features")
    if any(isinstance(each, pl.Expr) and not each.meta.is_column_selection() for each in given):
        raise EvalError("A rule can name only columns of the frame. Add computed features with .with_columns() first.")
    if not 0 < len(found) <= MAX_FEATURES:
        raise EvalError(f"There are {len(found):,} features. Name from 1 to {MAX_FEATURES:,} columns.")
    require_distinct([each.title for each in found], "features")
    for each in found:
        if not (is_ordered(each.dtype) or is_text(each.dtype) or each.dtype in (pl.Boolean, pl.Null)):
            raise EvalError(
                f"The feature {each.title!r} holds {each.dtype}, which no rule can describe. Leave it out, or turn it "
                "into text, numbers, dates or Booleans."
            )
        if not pl.sql_expr(_quoted(each.title)).meta.is_column():
            raise EvalError(f"SQL reads the name {each.title!r} as a pattern, so no rule can name it. Rename it.")
    return [each.title for each in found]


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


class Feature:
    """A column in bins (see `Binned`). Numbers and dates get up to `bins`; text under `min_count` rows is pooled."""

    def __init__(self, title: str, column: pl.Series, times: Array | None, bins: int, min_count: int) -> None:
        self.title, self.ordered = title, is_ordered(column.dtype)
        self.term = _quoted(title)
        column = column.alias("x")
        kind, self.unit = _readable(column, bins)
        if kind:
            self.term = f"CAST({self.term} AS {kind})"
            column = column.to_frame().select(pl.sql_expr(f"CAST(x AS {kind})")).to_series()
        self.has_nan = column.dtype.is_float() and bool(column.is_nan().any())
        self.bins = divide(column, times, bins, bins, 0 if self.ordered else min_count, SLACK)
        self.codes, self.size = self.bins.codes, self.bins.size

    def spell(self, bins: Sequence[int]) -> tuple[str, str]:
        """The SQL and the words for some bins in order: adjacent ones if the feature is ordered, never the pooled."""
        known, parts = [code for code in bins if code < self.bins.known], []
        if known:
            parts.append(self._range(known[0], known[-1]) if self.ordered else self._among(known))
        if len(known) < len(bins):
            parts.append((f"{self.term} IS NULL" + f" OR {self.term} = {_NAN}" * self.has_nan, "missing"))
        sql, words = " OR ".join(sql for sql, _ in parts), parts[0][1] + " (or missing)" * (len(parts) - 1)
        either = len(known) < len(bins) and (known or self.has_nan)
        return f"({sql})" if either else sql, f"{self.title} is {words}"

    def _among(self, codes: Sequence[int]) -> tuple[str, str]:
        sql, words = zip(*(_literal(self.bins.lows.slice(code, 1)) for code in codes), strict=True)
        if len(codes) == 1:
            return f"{self.term} = {sql[0]}", words[0] + self.unit
        listed = ", ".join(f'"{each}"' if "," in each else each for each in words)
        return f"{self.term} IN ({', '.join(sql)})", f"one of {listed}"

    def _range(self, first: int, last: int) -> tuple[str, str]:
        if self.bins.lows.slice(first, 1).equals(self.bins.highs.slice(last, 1)):
            return self._among([first])
        tests, words = [], []
        amounts = self.bins.lows.dtype.is_numeric() or self.bins.lows.dtype == pl.Duration
        above, below = ("over", "at most") if amounts else ("after", "no later than")
        for code, sign, word in ((first - 1, ">", above), (last, "<=", below)):
            if 0 <= code < self.bins.known - 1:
                sql, text = _literal(self._cut_after(code))
                tests.append(f"{self.term} {sign} {sql}")
                words.append(f"{word} {text}{self.unit}")
        tests = tests or [f"{self.term} IS NOT NULL"]
        # In polars NaN is above every number.
        tests += [f"{self.term} <> {_NAN}"] * (self.has_nan and last == self.bins.known - 1)
        return " AND ".join(tests), " and ".join(words) or "present"

    def _cut_after(self, code: int) -> pl.Series:
        """A value that parts a bin from the next: the roundest, if one does so in the column's own dtype."""
        high, following = self.bins.highs.slice(code, 1), self.bins.lows.slice(code + 1, 1)
        if not high.dtype.is_numeric():
            return high
        low, limit = (each.cast(pl.Float64).to_numpy() for each in (high, following))
        cut = pl.Series(roundest(low, low * 0.001 + limit * 0.999)).cast(high.dtype, strict=False)
        return cut if ((high <= cut) & (cut < following)).item() else high


def features_of(sample: Sample, columns: Sequence[tuple[str, pl.Series]], bins: float) -> list[Feature]:
    """The columns that can tell rows apart, each in about so many bins."""
    times, size = sample.moment(0), int(np.clip(bins, FEWEST_BINS, MOST_BINS))
    found = map_threads(lambda each: Feature(*each, times, size, FEWEST_ROWS), columns, sample.height * len(columns))
    return [feature for feature in found if feature.size > 1]


class Condition(NamedTuple):
    """That a feature lies in one of some bins."""

    feature: Feature
    bins: tuple[int, ...]

    def holds(self, codes: Array) -> Array:
        """For some of the feature's codes."""
        if self.bins[-1] - self.bins[0] == len(self.bins) - 1:
            return np.asarray((codes >= self.bins[0]) & (codes <= self.bins[-1]))
        return np.isin(codes, self.bins, kind="table")


def select(rule: Iterable[Condition]) -> Array:
    """Whether each row meets all of one or more conditions."""
    return np.asarray(np.logical_and.reduce([each.holds(each.feature.codes) for each in rule]))


def spell(rule: Iterable[Condition]) -> tuple[str, str]:
    """The SQL predicate, and the same in words."""
    sql, words = zip(*(each.feature.spell(each.bins) for each in rule), strict=True)
    return " AND ".join(sql), " and ".join(words)


def named(rule: Sequence[Condition], features: list[Feature]) -> dict[str, str]:
    """A result's `rule` and `description`, with the conditions in the order of the features."""
    sql, words = spell(sorted(rule, key=lambda each: features.index(each.feature))) if rule else ("TRUE", "all rows")
    return {"rule": sql, "description": words}


_NAN = "CAST('NaN' AS DOUBLE)"


def _readable(column: pl.Series, bins: int) -> tuple[str, str]:
    """The SQL type to cast a column to, if any, and the unit that its values then need in words.

    SQL has no literal for a zone, a nanosecond or a negative duration. Over a long time, whole days read better too.
    """
    if isinstance(dtype := column.dtype, pl.Duration) and (column.to_physical() < 0).any():
        return "BIGINT", f" {UNITS[dtype.time_unit]}"
    if not isinstance(dtype, pl.Datetime):
        return "", ""
    if column.dt.date().n_unique() > bins:
        return "DATE", ""
    return "TIMESTAMP" * bool(dtype.time_zone or dtype.time_unit == "ns"), " UTC" * bool(dtype.time_zone)


def _literal(value: pl.Series) -> tuple[str, str]:
    """One value, as SQL and in words."""
    dtype = value.dtype
    if dtype.is_float():
        # numpy gives the shortest digits that come back as the same number of this width.
        text = str(value.to_numpy()[0]).removesuffix(".0")
        plain = len(text) < 16 or "e" in text
        return f"CAST('{text}' AS DOUBLE)" if "inf" in text else text if plain else f"{text}e0", text
    if dtype.is_numeric():
        return (text := f"{Decimal(value.item()):f}"), text
    if isinstance(dtype, pl.Duration):
        ticks, text = value.to_physical().item(), value.dt.to_string("polars").item()
        return f"INTERVAL '{ticks} {UNITS[dtype.time_unit]}'", text
    if dtype.is_temporal():
        kinds = {pl.Date: ("DATE", "%F"), pl.Time: ("TIME", "%T%.f"), pl.Datetime: ("TIMESTAMP", "%F %T%.f")}
        kind, form = next(found for base, found in kinds.items() if dtype == base)
        return f"{kind} '{(text := value.dt.to_string(form).item())}'", text
    text = str(value.item())
    return text.upper() if dtype == pl.Boolean else "'" + text.replace("'", "''") + "'", text or "empty"
