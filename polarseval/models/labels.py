"""The checked labels and weights that a model is trained on."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from polarseval.errors import EvalError
from polarseval.inputs.checks import missing_rows, missing_values, usable_amounts
from polarseval.inputs.classes import Classes, ClassRules, class_values
from polarseval.inputs.options import is_number
from polarseval.inputs.tally import Tally
from polarseval.numeric.blocks import to_array
from polarseval.numeric.codes import encode, nan_as_null
from polarseval.numeric.traced import Array

MAX_CLASSES = 1000


class Labels(NamedTuple):
    """The classes that occur, in class order, and each row's position among them."""

    values: pl.Series
    codes: Array
    classes: Classes

    @classmethod
    def of(cls, column: pl.Series, positive: Any = None, listed: Sequence[Any] | None = None) -> "Labels":
        rules = ClassRules.of({column.name: column.dtype}, listed, positive)
        require_complete(column)
        if column.is_empty():
            raise EvalError("There are no rows to train on, or all weights are zero. Check the filters and weights.")
        values, codes = encode(column.alias("label"))
        found = class_values(values, column.name, rules)
        if len(found) > MAX_CLASSES:
            raise EvalError(
                f"Column {column.name!r} has {len(found):,} classes; the limit here is {MAX_CLASSES:,}. Is it an ID?"
            )
        classes = Classes(rules, [(column.name, set(found))], ())
        order = np.argsort([classes.position[name] for name in found])
        return cls(values[order].cast(rules.dtype), np.argsort(order)[codes], classes)

    def require_several(self) -> None:
        if len(self.values) < 2:
            raise EvalError(
                f"Column {self.classes.title!r} holds the one class {self.values[0]!r}, so there is nothing to learn. "
                "Give rows of two or more classes."
            )


def without_nan(column: pl.Series) -> pl.Series:
    """Under no name, since polars reads one such as "^a$" as a pattern."""
    return nan_as_null(column.alias(""))


def require_complete(column: pl.Series) -> None:
    if (gaps := missing_rows(column.alias(""))) is not None:
        raise missing_values(column.name, int(gaps.sum()))


def require_level(ci: float) -> None:
    if not (is_number(ci) and 0 < ci < 1):
        raise EvalError(f"ci={ci!r} is out of range. Give a level between 0 and 1, such as 0.95.")


def checked_weights(column: pl.Series) -> Array:
    if not (column.dtype.is_numeric() or column.dtype == pl.Boolean):
        raise EvalError(f"The weight column {column.name!r} holds {column.dtype}, not numbers. Cast it to Float64.")
    require_complete(column)
    weights = column.alias("weight").cast(pl.Float64)
    usable_amounts(Tally(weights.to_frame()), "weight", column.name)
    return to_array(weights)
