"""What all the methods of `df.eval` share."""

import inspect
from collections.abc import Callable, Mapping
from functools import wraps
from os import PathLike
from typing import Any, Generic, TypeVar, cast, overload

import polars as pl

from polarseval.caching import Memo
from polarseval.engine.pipeline import finish
from polarseval.errors import EvalError
from polarseval.inference.intervals import LEVEL
from polarseval.inputs.columns import FrameT
from polarseval.inputs.long import LongFormat, as_columns, is_long
from polarseval.inputs.options import Settings

Method = TypeVar("Method", bound=Callable[..., Any])


class Base(Generic[FrameT]):
    _shares_options = False
    _kept: Memo | None = None

    @overload
    def __init__(self, frame: FrameT) -> None: ...
    @overload
    def __init__(self: "Base[pl.DataFrame]", frame: object) -> None: ...
    def __init__(self, frame: Any) -> None:
        self._frame: FrameT = _as_frame(frame)

    def _settings(self, options: Mapping[str, Any], **own: Any) -> Settings:
        return Settings.of(**{**options, **own}, shared=self._shares_options, kept=self._kept)

    def _with_level(self, options: Mapping[str, Any]) -> Settings:
        return self._settings(options, ci=LEVEL if options.get("ci") is None else options["ci"])


def _as_frame(data: Any) -> Any:
    if isinstance(data, pl.DataFrame | pl.LazyFrame):
        return data
    remedy = "Give a polars or pandas frame, an Arrow table or a dict of columns"
    if data is None or isinstance(data, str | PathLike):
        raise EvalError(f"Expected a table, not {data!r}. {remedy}; read a file with pl.read_csv or pl.scan_parquet.")
    try:
        return pl.DataFrame(data)
    except (TypeError, ValueError, pl.exceptions.PolarsError) as error:
        reason = str(error).partition("\n")[0]
        raise EvalError(f"polars cannot make a frame of this {type(data).__name__} ({reason}). {remedy}.") from error


def long_format(method: Method) -> Method:
    """Let a method take `model=` and `id=`. The method itself sees only a frame with a column for each model."""
    signature = inspect.signature(method)

    @wraps(method)
    def call(self: Base[Any], *positional: Any, **keywords: Any) -> Any:
        def ask(frame: Any, arguments: dict[str, Any]) -> Any:
            return method(type(self)(frame), **arguments)

        if not is_long(keywords):
            return method(self, *positional, **as_columns(self._frame, keywords)[1])
        given = signature.bind(self, *positional, **keywords)
        given.apply_defaults()
        arguments = {name: value for name, value in given.arguments.items() if name not in ("self", "options")}
        arguments |= keywords
        if isinstance(self._frame, pl.DataFrame) or signature.return_annotation is not FrameT:
            return ask(*as_columns(self._frame, arguments))
        # Only the rows name the models, but a result has the same columns whatever their names. So a plan for two
        # stand-ins checks the arguments now, and the call itself is made when the rows are there.
        long = LongFormat(self._frame, arguments)
        empty, unnamed = long.outline()
        schema = ask(empty.lazy(), unnamed).collect_schema()
        return finish(long.rows.lazy(), lambda rows: ask(*long.widen(rows)), schema)

    return cast(Method, call)
