"""Columns with several classes a row: lists of classes, or a flag for each class in a list or a Struct."""

from collections.abc import Mapping, Sequence
from typing import Any, cast

import numpy as np
import polars as pl

from polarseval.errors import OPTION, EvalError, listing
from polarseval.inputs.classes import ClassRules
from polarseval.numeric.traced import Array

Entries = tuple[Array, pl.Series]  # the row and the class of each


def class_dtypes(
    dtypes: Mapping[str, pl.DataType], titles: Mapping[str, str], classes: Sequence[Any] | None
) -> dict[str, pl.DataType]:
    """The dtype of the classes in each column, by title. Those of a Struct of flags are its fields."""
    label = dtypes["label"]
    found: dict[str, pl.DataType] = {}
    for name, dtype in dtypes.items():
        title = titles[name]
        if dtype.is_nested() != label.is_nested() or (dtype == pl.Struct) != (label == pl.Struct):
            raise EvalError(
                f"Column {titles['label']!r} holds {label} but {title!r} holds {dtype}. Give both as single classes, "
                f"as Lists of classes or as Structs of Booleans; pass class scores as {OPTION:score}."
            )
        if isinstance(dtype, pl.Struct) and isinstance(label, pl.Struct):
            fields = pl.Schema(dtype.to_schema())
            if fields.keys() != label.to_schema().keys() or not all(map(_could_flag, fields.values())):
                raise EvalError(
                    f"Column {title!r} must have the Boolean fields {listing(label.to_schema())}, or the same of 0 "
                    "and 1. Cast it."
                )
            dtype = pl.Enum(list(label.to_schema()))
        elif isinstance(dtype, pl.List | pl.Array):
            inner = cast(pl.DataType, dtype.inner)
            dtype = _dtype_if_flags(inner, classes) or inner
        found[title if title not in found else f"{title} (prediction)"] = dtype
    return found


def _could_flag(dtype: pl.DataType) -> bool:
    return dtype.is_numeric() or dtype == pl.Boolean


def _dtype_if_flags(inner: pl.DataType, classes: Any) -> pl.DataType | None:
    """The dtype of the listed classes, if lists of this dtype cannot name them and so can only flag them."""
    if classes is None or not _could_flag(inner):
        return None
    try:
        ClassRules.of({"": inner}, classes, None)
        named = inner != pl.Boolean or pl.Series([*classes], strict=False).dtype in (pl.Boolean, pl.String)
    except EvalError:
        named = False
    # Whatever else is wrong with the list of classes, `ClassRules` will say.
    return None if named or not hasattr(classes, "__iter__") else pl.Series([*classes], strict=False).dtype


def explode(columns: Mapping[str, pl.Series], titles: Mapping[str, str], rules: ClassRules) -> dict[str, Entries]:
    """The entries of the label, which comes first, and of each prediction."""
    found: dict[str, Entries] = {}
    label_flags: bool | None = None
    for name, column in columns.items():
        if isinstance(column.dtype, pl.Struct):
            fields = column.struct.fields
            flags = [_as_flags(each, titles[name]) for each in column.struct.unnest()]
            rows, places = np.column_stack(flags).nonzero()
            found[name] = rows, pl.Series(fields, dtype=pl.Enum(fields)).gather(places)
            continue
        lists = column.arr.to_list() if column.dtype == pl.Array else column
        lengths, values = lists.list.len().to_numpy().astype(np.intp), lists.explode(empty_as_null=False)
        flagged = _holds_flags(lists, lengths, values, rules)
        # The label's form settles it, unless that is lists and these differ by order alone, as one-hot rows would.
        if flagged is None and (label_flags or lists.n_unique() == 1):
            flagged = label_flags
        if flagged is None:
            raise EvalError(
                f"Each row of {titles[name]!r} could list the classes {listing(rules.declared)}, or hold a flag for "
                f"each. For flags, give {OPTION:classes} names that are not numbers; else cast the lists to text."
            )
        label_flags = flagged if label_flags is None else label_flags
        if flagged:
            found[name] = _flagged(lengths, values, titles[name], rules)
        else:
            _refuse_unnamed_flags(lengths, values, titles[name], 2 if name == "label" and not rules.closed else 3)
            found[name] = np.repeat(np.arange(len(lists)), lengths), values
    return found


def _holds_flags(lists: pl.Series, lengths: Array, values: pl.Series, rules: ClassRules) -> bool | None:
    """Whether the lists hold a flag for each class, and not the row's classes. None if they could be either."""
    size = len(rules.declared)
    if not (rules.closed and len(lists) and _could_flag(values.dtype)):
        return False
    if _dtype_if_flags(values.dtype, rules.declared) is not None:
        return True
    full, binary = bool((lengths == size).all()), _are_binary(values)
    if not (full or (binary and lengths.max() >= size > 2)):
        return False
    # A list of classes has no reason to name one twice.
    if (binary and size > 2) or (lists.list.n_unique() < lists.list.len()).any():
        return True
    if not binary or rules.declared == [1]:  # for a lone class 1, a list of it and a flag for it are the same
        return binary
    return None if set(values.unique()) <= set(rules.declared) else True


def _are_binary(values: pl.Series) -> bool:
    return _could_flag(values.dtype) and (values.dtype == pl.Boolean or ((values == 0) | (values == 1)).all())


def _as_flags(values: pl.Series, title: str) -> Array:
    if not _are_binary(values):
        odd = values.filter((values != 0) & (values != 1)).unique().sort()
        raise EvalError(
            f"Column {title!r} has a number for each class, so each must be 0 or 1, but it holds {listing(odd, 3)}. "
            f"Pass scores as {OPTION:score}. If it lists each row's classes, spell them as {OPTION:classes} does, "
            "and each once."
        )
    return values.cast(pl.Boolean).to_numpy()


def _flagged(lengths: Array, values: pl.Series, title: str, rules: ClassRules) -> Entries:
    size, flags = len(rules.declared), _as_flags(values, title)
    if len(odd := np.unique(lengths[lengths != size])):
        raise EvalError(
            f"Column {title!r} has lists of {listing(odd.tolist())} flags of 0 or 1, but {OPTION:classes} names "
            f"{size}. Give one flag for each class."
        )
    rows, places = np.divmod(flags.nonzero()[0], size)
    return rows, pl.Series(rules.declared, dtype=rules.dtype).gather(places)


def _refuse_unnamed_flags(lengths: Array, values: pl.Series, title: str, fewest: int) -> None:
    """Read as lists of classes, the rows of scikit-learn's indicator matrix would nearly all match."""
    if len(lengths) and lengths.max() == lengths.min() >= fewest and _are_binary(values):
        raise EvalError(
            f"Column {title!r} holds {lengths[0]} flags of 0 or 1 in each row. "
            f"Name the class of each of its positions in {OPTION:classes}, or make it a Struct."
        )
