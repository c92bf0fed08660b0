"""The arguments that only a report has."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl

from polarseval.decisions.choice import Aim
from polarseval.errors import OPTION, EvalError
from polarseval.inputs.columns import ColumnFinder, Named, require_distinct
from polarseval.inputs.options import Column, Columns, is_number
from polarseval.metrics.request import request


@dataclass(frozen=True)
class Questions:
    segments: Any = None
    time: Column | None = None
    group: Column | None = None
    examples: Columns | None = None
    metric: str | None = None
    margin: float | None = None
    at_least: Mapping[str, float] | None = None
    at_most: Mapping[str, float] | None = None
    title: str | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.title, str | None):
            raise EvalError(f"{OPTION:title=}{self.title!r} is not text. Give a string.")
        if self.margin is not None and not (is_number(self.margin) and 0 <= self.margin < math.inf):
            raise EvalError(f"{OPTION:margin=}{self.margin!r} is out of range. Give 0 or more, in the metric's units.")
        if self.metric is not None:
            require_ranking(self.metric)
        Aim.of("youden", self.at_least, self.at_most)

    @property
    def limits(self) -> dict[str, Any]:
        return {name: given for name in ("at_least", "at_most") if (given := getattr(self, name))}

    @property
    def limited(self) -> list[str]:
        """The metrics that the limits name."""
        return [name for given in self.limits.values() for name in given]

    def columns(self, finder: ColumnFinder) -> list[tuple[str, list[Named]]]:
        """The role of each key, and its column. A crossing of segments has several."""
        found: list[tuple[str, list[Named]]] = []
        for each in self.segments if isinstance(self.segments, list) else [self.segments] * (self.segments is not None):
            columns = finder.many(each, "segments")
            found += [("segments", columns)] if isinstance(each, tuple) else [("segments", [x]) for x in columns]
        require_distinct([", ".join(column.title for column in columns) for _, columns in found], "segments")
        found += [(role, [finder.one(x, role)]) for role in ("time", "group") if (x := getattr(self, role)) is not None]
        found += [("examples", [x]) for x in ([] if self.examples is None else finder.many(self.examples, "examples"))]
        for role, column in ((role, column) for role, columns in found for column in columns):
            dtype = column.dtype
            if role == "time" and not (dtype.is_numeric() or dtype in (pl.Date, pl.Datetime)):
                raise EvalError(
                    f"The time column {column.title!r} holds {dtype}, not dates or numbers. Parse it as dates."
                )
            if (dtype.is_nested() and role != "examples") or dtype == pl.Object:
                raise EvalError(f"Column {column.title!r} in {role} holds {dtype}. Give a column of single values.")
        return [each for each in found if each[1]]


def require_ranking(metric: str) -> None:
    if request(metric).metric.better is None:
        raise EvalError(f"{OPTION:metric=}{metric!r} cannot rank models: it is best at neither end. Choose another.")
