"""The rows behind a chart. A second run of a plan may keep other rows, so all of a chart's queries share one run."""

from collections.abc import Collection, Mapping
from typing import Any

import polars as pl

from polarseval.engine.snapshot import snapshot
from polarseval.inputs.columns import ColumnFinder, Frame, Named, is_several, select
from polarseval.inputs.costs import split_costs
from polarseval.queries import Queries

# The arguments that name columns.
COLUMNS = (
    "label",
    "prediction",
    "score",
    "segments",
    "features",
    "time",
    "reference",
    "after",
    "by",
    "weight",
    "count",
    "cluster",
)
# What a query reads when it is given no score.
DEFAULT_COLUMNS = ("prediction", "score")


def query(frame: Any, method: str, arguments: Mapping[str, Any]) -> pl.LazyFrame:
    """The plan of `frame.eval.<method>(**arguments)`."""
    plan: pl.LazyFrame = getattr(Queries(frame), method)(**arguments).lazy()
    return plan


class Source:
    """Computes the columns that the arguments name, once, and points the arguments at those."""

    def __init__(self, frame: Frame, arguments: Mapping[str, Any]) -> None:
        self._finder = finder = ColumnFinder(frame)
        defaults = DEFAULT_COLUMNS if arguments.get("score") is None else ()
        self._columns = {name: finder.one(name, name) for name in defaults if name in finder.names}
        self._arguments = {name: self._keep(x, name) if name in COLUMNS else x for name, x in arguments.items()}
        if arguments.get("costs") is not None:
            costs, amounts = split_costs(arguments["costs"])
            kept = self._keep(amounts, "costs")
            self._arguments["costs"] = {key: kept.get(cost, cost) for key, cost in (costs or {}).items()}
        self._rows = snapshot(select(frame.lazy(), self._columns))
        by = self._arguments.get("by")
        self.groups: list[Named] = [] if by is None else ColumnFinder(self._rows).many(by, "by")

    def ask(self, method: str, without: Collection[str] = (), **more: Any) -> pl.DataFrame:
        """The result of a query, less the arguments that it has no use for."""
        used = {name: value for name, value in self._arguments.items() if name not in without}
        return query(self._rows, method, used | more).collect()

    def count_groups(self) -> int:
        keys = self._rows.lazy().select(**{str(i): column.expr for i, column in enumerate(self.groups)})
        return int(keys.unique().select(pl.len()).collect().item())

    def _keep(self, given: Any, role: str) -> Any:
        """An argument of the same shape and titles, which reads the kept columns."""
        if isinstance(given, Mapping):
            return {name: self._keep(each, role) for name, each in given.items()}
        if isinstance(given, list | tuple):
            return type(given)(self._keep(each, role) for each in given)
        if given is None:
            return None
        kept = [pl.col(self._name(column)).alias(column.title) for column in self._finder.many(given, role)]
        return kept if is_several(given) else kept[0]

    def _name(self, column: Named) -> str:
        """A column that is named twice is kept once, so that a query can tell that it is the same."""
        for name, kept in self._columns.items():
            if kept.title == column.title and kept.expr.meta.eq(column.expr):
                return name
        self._columns[name := str(len(self._columns))] = column
        return name
