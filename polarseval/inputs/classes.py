"""Which classes there are, in which order, and which of them is positive."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, cast

import numpy as np
import polars as pl

from polarseval.caching import cached_property
from polarseval.errors import OPTION, EvalError, listing
from polarseval.numeric.codes import is_text

MAX_CLASSES = 200_000


@lru_cache(1 << 16)
def _holds(dtype: pl.DataType, whole: int) -> bool:
    """Asking polars is slow, and each query of a report asks about every class."""
    return whole in (0, 1) or (dtype != pl.Boolean and pl.Series([whole]).cast(dtype, strict=False).item() is not None)


def _kind(dtype: pl.DataType) -> str:
    if dtype.is_numeric() or dtype == pl.Boolean:
        return "numbers"
    return "text" if is_text(dtype) else str(dtype)


@dataclass
class ClassRules:
    """What the dtypes and arguments say of the classes before any row is read."""

    dtype: pl.DataType  # of class columns in results
    declared: list[Any]  # from classes= or the Enums, in order
    closed: bool  # classes= was given
    positive: Any = None
    of_label: Sequence[Any] = ()  # the declared classes, less any that only a prediction's Enum has
    unknown_is_wrong: bool = False

    @classmethod
    def of(cls, dtypes: Mapping[str, pl.DataType], classes: Sequence[Any] | None, positive: Any) -> "ClassRules":
        """`dtypes` are those of the label and the predictions, by column name."""
        dtypes = {title: dtype for title, dtype in dtypes.items() if dtype != pl.Null} or {"": pl.Boolean()}
        (first, dtype), *others = dtypes.items()
        if dtype.is_nested() or dtype == pl.Object:
            raise EvalError(f"Column {first!r} holds {dtype}, which cannot be a class. Cast it to text or integers.")
        for title, other in others:
            if _kind(other) != _kind(dtype):
                raise EvalError(
                    f"Column {first!r} holds {_kind(dtype)} but {title!r} holds {_kind(other)}, so their classes can "
                    f"never match. Give them the same type, or pass scores as {OPTION:score}."
                )
        if isinstance(dtype, pl.Categorical) or any(other != dtype for _, other in others):
            wide = any(each in (pl.UInt64, pl.Int128, pl.UInt128) for each in dtypes.values())
            dtype = pl.String() if _kind(dtype) == "text" else pl.Int128() if wide else pl.Int64()
        categories = [name for each in dtypes.values() if isinstance(each, pl.Enum) for name in each.categories]
        rules = cls(dtype, list(dict.fromkeys(categories)), closed=classes is not None)
        if classes is not None:
            rules.declared = rules.convert_all(classes, f"{OPTION:classes}")
        own = dtypes[first]
        rules.of_label = own.categories.to_list() if isinstance(own, pl.Enum) and not rules.closed else rules.declared
        if positive is not None:
            rules.positive = rules.convert(positive, f"{OPTION:positive}")
            if rules.declared and rules.positive not in rules.declared and (rules.closed or dtype == pl.Enum):
                raise _not_a_class(positive, rules.declared)
        return rules

    @property
    def ordered(self) -> bool:
        return bool(self.declared)

    def possible(self, needs_positive: bool) -> list[Any]:
        """The only classes that the rows can hold without a refusal. Empty if any might do."""
        if self.closed or self.dtype == pl.Enum:
            return self.declared
        if self.dtype == pl.Boolean:
            return [False, True]
        if needs_positive and self.positive is None and _kind(self.dtype) == "numbers":
            return [0, 1] if self.dtype.is_unsigned_integer() else [self.convert(value, "") for value in (-1, 0, 1)]
        return []

    def convert(self, value: Any, role: str) -> Any:
        """A class named in an argument, as the column would hold it. Struct fields and shells spell all as text."""
        value = value.item() if isinstance(value, np.generic) else value
        kind = _kind(self.dtype)
        if kind == "numbers":
            with suppress(TypeError, ValueError, OverflowError):
                number = {"true": 1, "false": 0}.get(value.lower(), value) if isinstance(value, str) else value
                whole = int(float(number)) if isinstance(number, str) and "." in number else int(number)
                if float(number) == float(whole) and _holds(self.dtype, whole):
                    return cast(Any, self.dtype.to_python())(whole)
        elif kind == "text":
            if isinstance(value, str):
                return value
        elif value is not None:
            with suppress(TypeError, ValueError, OverflowError, pl.exceptions.PolarsError):
                typed = pl.Series([value], dtype=self.dtype)
                if typed.dtype == self.dtype and typed.item() == value:
                    return typed.item()
        raise EvalError(f"{value!r} in {role} cannot be a class: the labels are {self.dtype}. Spell it as they do.")

    def convert_all(self, values: Any, role: str) -> list[Any]:
        if isinstance(values, str | set | frozenset) or not hasattr(values, "__iter__"):
            raise EvalError(f"{role} takes a list of classes in order, not {values!r}.")
        converted = [self.convert(value, role) for value in values]
        if len(set(converted)) < len(converted) or not converted:
            raise EvalError(f"{role} must name each class once, but has {listing(converted) or 'none'}.")
        if isinstance(self.dtype, pl.Enum) and not set(converted) <= set(self.dtype.categories):
            self.dtype = pl.String()
        return converted

    def arrange(self, values: set[Any]) -> list[Any]:
        """The declared classes, then any others sorted."""
        return self.declared + sorted(values.difference(self.declared))


class Classes:
    """The classes of a whole frame."""

    def __init__(self, rules: ClassRules, found: Sequence[tuple[str, set[Any]]], scored: Sequence[Any]) -> None:
        """`found` lists the values of the label, then of each prediction. `scored` have columns of scores."""
        self.rules = rules
        self.title, self.in_label = found[0]
        self.seen = self.in_label.union(*(values for _, values in found))
        declared = {*rules.of_label, *scored}
        known = declared if rules.closed else declared | self.in_label | self._implied()
        # Predictions that are none of the classes: failed or free-text answers, say.
        self.unknown = self.seen - known - self.in_label
        self.two_sided = len(known) == 2
        wrong = self.unknown if rules.unknown_is_wrong else set()
        for title, values in found if rules.closed else ():
            if outside := values - known - wrong:
                remedy = f", pass {OPTION:unknown=wrong} to count them as errors" * outside.isdisjoint(self.in_label)
                raise EvalError(
                    f"Column {title!r} holds {listing(sorted(outside))}, not among {OPTION:classes=}"
                    f"{rules.declared[:20]}. Add to the list{remedy}, or filter those rows out."
                )
        if _kind(rules.dtype) == "text":
            suspects = wrong if rules.closed else self.seen.union(scored)
            _refuse_near_twins(suspects, known if wrong else suspects, [title for title, _ in found])
        for title, values in found[1:]:
            self._refuse_other_names(title, values, declared)
        self.values = rules.arrange(self.seen.union(scored))
        if rules.unknown_is_wrong:
            self.values = [value for value in self.values if value in known]
        if rules.positive is not None and rules.positive not in self.seen | declared and len(self.seen) > 1:
            raise _not_a_class(rules.positive, sorted(self.seen))

    def _implied(self) -> set[Any]:
        """Classes that need not occur in the label: the positive one, and both of a default pair."""
        pair = self._default_pair(self.seen) or self._default_pair(self.in_label) or ()
        return {self.rules.positive, *pair} - {None}

    def _refuse_other_names(self, title: str, values: set[Any], declared: set[Any]) -> None:
        """Refuse predictions that seem to spell the classes in another way than the label does."""
        all_may_fail = declared and self.rules.unknown_is_wrong
        if (
            min(len(values), len(self.in_label)) > 1
            and values.isdisjoint(self.in_label | declared)
            and not all_may_fail
        ):
            raise EvalError(
                f"Columns {self.title!r} ({listing(sorted(self.in_label))}) and {title!r} "
                f"({listing(sorted(values))}) have no class in common. Map one onto the other, or if both are right "
                f"list all the classes in {OPTION:classes}."
            )
        if not self.rules.closed and [self.in_label, values] in ([{-1, 1}, {0, 1}], [{0, 1}, {-1, 1}]):
            raise EvalError(
                f"Of the columns {self.title!r} and {title!r}, one has 0 for a negative and the other -1. "
                f"Map one onto the other, or list all three classes in {OPTION:classes}."
            )

    @cached_property
    def position(self) -> dict[Any, int]:
        """Of each value in class order. Unknown answers that count as wrong share the place after the classes."""
        return dict.fromkeys(self.unknown, len(self.values)) | {value: i for i, value in enumerate(self.values)}

    @property
    def answers(self) -> list[Any]:
        """The classes, and None for the unknown answers if there are any that count as wrong."""
        return [*self.values, None] if self.unknown and self.rules.unknown_is_wrong else self.values

    @property
    def has_positive(self) -> bool:
        return self.rules.positive is not None or not self.seen or self._default_pair(self.values) is not None

    @cached_property
    def positive(self) -> Any:
        if self.rules.positive is not None:
            return self.rules.positive
        if pair := self._default_pair(self.values):
            return pair[1]
        if not self.seen:
            return None
        averages = OPTION.either(
            'average="macro", "micro" or "weighted" in a method for one metric (for auc also "ovo" or "ovo_weighted"), '
            'and elsewhere a name such as "f1_macro"',
            "--metric f1_macro, say",
        )
        choice = f", or average over the classes: {averages}" if len(self.values) > 2 else ""
        raise EvalError(
            f"Column {self.title!r} has the classes {listing(self.values)}, "
            f"and none is positive by default. Choose one with {OPTION:positive}{choice}."
        )

    @property
    def unflagged(self) -> Any:
        """The prediction for a row that is not flagged. Of several other classes, the first stands in."""
        return next((name for name in (*self.pair, *self.values) if name not in (self.positive, None)), None)

    @cached_property
    def pair(self) -> list[Any]:
        """The positive class and the other, in class order. None stands for "the rest"."""
        values = {self.positive, *self.values}
        if len(values) == 1 and (pair := self._default_pair(self.values)):
            values.update(pair)
        return self.rules.arrange(values) if len(values) == 2 and None not in values else [self.positive, None]

    def _default_pair(self, values: Collection[Any]) -> list[Any] | None:
        if _kind(self.rules.dtype) == "numbers":
            for negative in (0, -1):
                if len(values) <= 2 and set(values) <= {negative, 1}:
                    return [self.rules.convert(value, "") for value in (negative, 1)]
        return None


def _not_a_class(positive: Any, classes: Sequence[Any]) -> EvalError:
    return EvalError(f"{OPTION:positive=}{positive!r} is none of the classes {listing(classes)}. Choose one of them.")


def _refuse_near_twins(suspects: set[str], classes: set[str], titles: Sequence[str]) -> None:
    """Refuse suspects that are spelt nearly as one of the classes is."""
    spellings = defaultdict(set)
    for value in suspects | classes:
        spellings[value.strip().casefold()].add(value)
    groups = (group for group in spellings.values() if len(group) > 1 and group & suspects and group & classes)
    if twins := sorted(value for group in groups for value in group):
        raise EvalError(
            f"The classes {listing(twins)} in {listing(titles)} differ only by letter case or outer spaces. Clean them "
            f"{OPTION.either('with .str.strip_chars().str.to_lowercase()', 'in the file')}, or list them in "
            f"{OPTION:classes} if they are distinct."
        )


def class_values(values: pl.Series, title: str, rules: ClassRules) -> list[Any]:
    """A column's distinct values as classes."""
    if values.dtype.is_float() or values.dtype.is_decimal():
        numbers = values.cast(pl.Float64)
        if len(odd := numbers.filter((numbers != numbers.floor()) | (numbers.abs() > 2**53))):
            raise EvalError(
                f"Column {title!r} holds fractional values such as {listing(odd.sort().head(3))}, which are not "
                f"classes. If it is a model's score, pass it as {OPTION:score}."
            )
    if len(values) > MAX_CLASSES:
        raise EvalError(
            f"Column {title!r} has {len(values):,} distinct values; the limit is {MAX_CLASSES:,} classes. "
            "Is it an ID or a score? Pass the column of classes."
        )
    return (values if values.dtype == rules.dtype else values.cast(rules.dtype)).to_list()
