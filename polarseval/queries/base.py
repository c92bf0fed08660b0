"""What all the methods of `df.eval` share."""

from collections.abc import Mapping
from typing import Any, Generic

import polars as pl

from polarseval.errors import EvalError
from polarseval.inference.intervals import LEVEL
from polarseval.inputs.columns import FrameT
from polarseval.inputs.options import Settings


class Base(Generic[FrameT]):
    _shares_options = False

    def __init__(self, frame: FrameT) -> None:
        if not isinstance(frame, pl.DataFrame | pl.LazyFrame):
            raise EvalError(
                f"Expected a polars DataFrame or LazyFrame, not a {type(frame).__name__}. "
                "Convert it with pl.DataFrame(data)."
            )
        self._frame: FrameT = frame

    def _settings(self, options: Mapping[str, Any], **own: Any) -> Settings:
        return Settings.of(**{**options, **own}, shared=self._shares_options)

    def _with_level(self, options: Mapping[str, Any]) -> Settings:
        return self._settings(options, ci=LEVEL if options.get("ci") is None else options["ci"])
