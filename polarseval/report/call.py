"""A call's arguments as code that a reader can run."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from polarseval.inputs.threshold import read_thresholds


def as_code(value: Any) -> str:
    """An argument as code. polars cannot print an expression as code, so one that computes is left to the reader."""
    if isinstance(value, pl.Expr):
        # The user's number format would otherwise show in the text.
        with pl.Config(restore_defaults=True):
            text = str(value)
        return f"pl.col({value.meta.output_name()!r})" if value.meta.is_column() else f"YOUR_EXPRESSION({text!r})"
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{key!r}: {as_code(item)}" for key, item in value.items()) + "}"
    if isinstance(value, tuple):
        return "(" + "".join(f"{as_code(each)}, " for each in value) + ")"
    if isinstance(value, list | pl.Series):
        return "[" + ", ".join(map(as_code, value)) + "]"
    if isinstance(value, pl.DataFrame):
        return as_code(read_thresholds(value))
    return repr(value)
