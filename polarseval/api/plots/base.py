"""Running the query behind a chart."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from polarseval.charts.figure import require_panels
from polarseval.engine.pipeline import Base, FrameT
from polarseval.inputs.columns import ColumnFinder, Named
from polarseval.queries import Queries


class PlotBase(Base[FrameT]):
    def _run(self, method: str, *columns: Any, **options: Any) -> pl.DataFrame:
        self._require_few_groups(options)
        result: pl.DataFrame = getattr(Queries(self._frame), method)(*columns, **options).lazy().collect()
        return result

    def _groups(self, options: Mapping[str, Any]) -> list[Named]:
        return [] if options.get("by") is None else ColumnFinder(self._frame).many(options["by"], "by")

    def _require_few_groups(self, options: Mapping[str, Any]) -> None:
        """Refuse before the curves of a hundred thousand groups are computed."""
        if groups := self._groups(options):
            keys = self._frame.lazy().select(**{str(i): column.expr for i, column in enumerate(groups)})
            require_panels(keys.unique().select(pl.len()).collect().item(), [column.title for column in groups])
