"""Arrays to a result frame, with null for whatever is undefined."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from polarseval.numeric.groups import Groups
from polarseval.numeric.traced import Array

Schema = Mapping[str, Any]

# Scores may be infinite. Anywhere else, an infinity is a division by zero.
SCORE_COLUMNS = ("threshold", "score_from", "score_to")
# Below this a list is quicker than a gather.
FEW_ROWS = 500


class Lookup(NamedTuple):
    """A column of classes or names, by position in a list."""

    values: Sequence[Any]
    codes: Array


class ResultRows(NamedTuple):
    """Some rows of a result, with the group of each. A column is an array, a Lookup, or one value for all."""

    groups: Groups
    columns: dict[str, Any]

    def tagged(self, **constants: Any) -> "ResultRows":
        return ResultRows(self.groups, constants | self.columns)


def floats(*names: str) -> dict[str, Any]:
    return dict.fromkeys(names, pl.Float64())


def texts(*names: str) -> dict[str, Any]:
    return dict.fromkeys(names, pl.String())


def each_group(size: int, columns: dict[str, Any]) -> ResultRows:
    return ResultRows(Groups.of(np.arange(size), size), columns)


def assemble(
    pieces: Sequence[ResultRows],
    schema: Schema,
    keys: Mapping[str, pl.Series] | None = None,
    unbounded: Sequence[str] = (),
) -> pl.DataFrame:
    """The pieces' rows by group, and within a group in the order given."""
    columns = [
        _column(name, dtype, pieces, name in SCORE_COLUMNS or name in unbounded) for name, dtype in schema.items()
    ]
    if not keys:
        return pl.DataFrame(columns)
    ids = _joined([piece.groups.ids for piece in pieces], np.intp)
    frame = pl.DataFrame([key.gather(ids).alias(name) for name, key in keys.items()] + columns)
    return frame if len(pieces) == 1 else frame[np.argsort(ids, kind="stable")]


def _joined(arrays: list[Array], dtype: Any) -> Array:
    return arrays[0].astype(dtype, copy=False) if len(arrays) == 1 else np.concatenate([np.empty(0, dtype), *arrays])


def _column(name: str, dtype: Any, pieces: Sequence[ResultRows], unbounded: bool) -> pl.Series:
    parts = [(piece.columns[name], piece.groups.length) for piece in pieces]
    if all(isinstance(part, np.ndarray | np.floating) for part, _ in parts) and (
        dtype.is_numeric() or dtype == pl.Boolean
    ):
        values = _joined(
            [part if part.size == length and part.ndim else np.full(length, part) for part, length in parts], float
        )
        if np.isfinite(values.sum()):
            if dtype == pl.Float64:
                return pl.Series(name, values)
            return pl.Series(name, values.astype(bool if dtype == pl.Boolean else np.int64), dtype)
        values = values if unbounded else np.where(np.isinf(values), np.nan, values)
        return pl.Series(name, values, nan_to_null=True).cast(dtype)
    if all(length == 1 and not isinstance(part, Lookup) for part, length in parts):
        return pl.Series(name, [part for part, _ in parts], dtype)
    listed: list[Any] = []
    codes = []
    for part, length in parts:
        coded = part if isinstance(part, Lookup) else Lookup([part], np.zeros(length, np.intp))
        codes.append(coded.codes % max(len(coded.values), 1) + len(listed))
        listed += coded.values
    at = _joined(codes, np.intp)
    if len(at) < FEW_ROWS:
        return pl.Series(name, [listed[i] for i in at.tolist()], dtype)
    return pl.Series(name, listed, dtype).gather(at)
