"""Running the queries behind a chart."""

from collections.abc import Collection, Mapping
from typing import Any

import polars as pl

from polarseval.charts.figure import require_panels
from polarseval.charts.source import Source, query
from polarseval.inputs.columns import FrameT
from polarseval.inputs.options import IntervalOptions
from polarseval.queries.base import Base

# Only a chart's main query takes these: its areas and marks have no intervals.
INTERVALS = IntervalOptions.__optional_keys__


class PlotBase(Base[FrameT]):
    def _run(self, method: str, **arguments: Any) -> pl.DataFrame:
        """The result of a chart's only query. Without groups to count, nothing else reads the plan."""
        if arguments.get("by") is None:
            return query(self._frame, method, arguments).collect()
        return self._source(method, arguments).ask(method)

    def _source(self, method: str, arguments: Mapping[str, Any], spare: Collection[str] = ()) -> Source:
        """The rows for several queries, of which `method` is the main one. Only the others use those in `spare`."""
        own = {name: value for name, value in arguments.items() if name not in spare}
        query(self._frame.lazy(), method, own)  # refuses bad arguments before any row is read
        source = Source(self._frame, arguments)
        if source.groups:
            # Refuse before the curves of a hundred thousand groups are computed.
            require_panels(source.count_groups(), [column.title for column in source.groups])
        return source


def given(**options: Any) -> dict[str, Any]:
    """Those that the user gave, since a query refuses an option that it would not use."""
    return {name: value for name, value in options.items() if value is not None}
