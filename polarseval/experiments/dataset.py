"""The checked rows of an experiment, and their splits."""

from collections.abc import Iterator, Sequence
from typing import Any, TypedDict

import numpy as np
import polars as pl

from polarseval.caching import cached_property
from polarseval.decisions.expressions import cost_weights
from polarseval.errors import EvalError, listing
from polarseval.experiments.plans import MAX_SPLITS, KFold, Plan, Split, Units
from polarseval.inputs.columns import ColumnFinder, Frame, Named, require_distinct, select
from polarseval.inputs.options import Column, Columns, Costs, FormulaOptions, Missing, Settings
from polarseval.models.labels import Labels, checked_weights, require_complete, without_nan
from polarseval.numeric.codes import encode
from polarseval.numeric.traced import Array

# Splits times rows: each is a prediction to keep.
MAX_PLACES = 250_000_000


class ExperimentOptions(TypedDict, total=False):
    costs: Costs | None
    weight: Column | None
    missing: Missing
    classes: Sequence[Any] | None
    positive: Any


class LearningOptions(ExperimentOptions, FormulaOptions, total=False): ...


class Dataset:
    """`features=None` is every column that has no other role. `rows` are the positions in the user's frame."""

    def __init__(
        self, frame: Frame, label: Column, features: Columns | None, plan: Any, group: Column | None, settings: Settings
    ) -> None:
        self.settings = settings
        self.plan: Any = KFold() if plan is None else plan
        if not isinstance(self.plan, Plan) and (isinstance(plan, type | str) or not hasattr(plan, "split")):
            raise EvalError(f"plan={plan!r} is not a plan. Give one such as KFold(10), or a scikit-learn splitter.")
        if isinstance(self.plan, Plan) and self.plan.group is not None:
            if group is not None:
                raise EvalError("Both the plan and group= name a group. Leave one out.")
            group = self.plan.group
        finder = ColumnFinder(frame)
        given = {"label": label, "group": group, "weight": settings.weight}
        roles = {role: finder.one(column, role) for role, column in given.items() if column is not None}
        self.titles = {role: column.title for role, column in roles.items()}
        used = _features(finder, features, roles)
        columns = roles | {f"feature:{i}": column for i, column in enumerate(used)}
        table = select(frame.lazy(), columns).with_row_index("row").collect()
        height = table.height
        if settings.missing == "drop":
            table = table.filter(pl.lit(without_nan(column).is_not_null()) for column in table)

        def titled(name: str) -> pl.Series:
            return table[name].alias(columns[name].title)

        self.weights = None
        if "weight" in roles:
            weights = checked_weights(titled("weight"))
            table, self.weights = table.filter(weights > 0), weights[weights > 0]
        self.dropped = height - table.height
        self.rows = table["row"].cast(pl.Int64)
        self.features = pl.DataFrame([titled(name) for name in columns if name not in roles])
        self.labels = Labels.of(titled("label"), settings.positive, settings.classes)
        self.label = self.labels.values.gather(self.labels.codes)
        self.group = titled("group") if "group" in roles else None
        self.groups = None
        if self.group is not None:
            require_complete(self.group)
            self.groups = encode(self.group)[1]
        self.splits = self._own_splits() if isinstance(self.plan, Plan) else self._foreign_splits()

    @cached_property
    def cost_weights(self) -> Array | None:
        """Each depends on the row's own class alone, so no test row informs a training part."""
        settings = self.settings
        if settings.costs is None:
            return None
        weights = cost_weights("label", costs=settings.costs, classes=settings.classes, positive=settings.positive)
        return self.label.to_frame().select(weights).to_series().to_numpy()

    @cached_property
    def test_share(self) -> float:
        tested = sum(len(split.test) for split in self.splits)
        return tested / (tested + sum(np.count_nonzero(np.bincount(split.train)) for split in self.splits))

    def require_trainable(self) -> None:
        self.labels.require_several()
        if (dtype := self.label.dtype).is_temporal() or dtype == pl.Binary:
            raise EvalError(
                f"Column {self.labels.classes.title!r} holds {dtype}. Cast the classes to text or integers."
            )
        if not self.features.width:
            raise EvalError("There are no features. Name one or more columns besides the label.")

    def table(self) -> pl.DataFrame:
        """`repeat, fold, row, role`."""
        parts = [
            pl.DataFrame({"row": self.rows.gather(rows)}).select(
                repeat=pl.lit(split.repeat, pl.Int32), fold=pl.lit(split.fold, pl.Int32), row="row", role=pl.lit(role)
            )
            for split in self.splits
            for role, rows in (("train", split.train), ("test", split.test))
        ]
        return pl.concat(parts)

    def _own_splits(self) -> list[Split]:
        units = Units.of(self.labels.codes, self.groups)
        self._require_room(self.plan.count(units))
        return list(self.plan.splits(units))

    def _foreign_splits(self) -> list[Split]:
        splits = []
        for i, (train, test) in enumerate(self._foreign_parts()):
            self._require_room(i + 1)
            units = np.arange(len(self.rows)) if self.groups is None else self.groups
            if not len(train) or not len(test) or np.isin(units[test], units[train], kind="table").any():
                raise EvalError(
                    f"Split {i + 1} of {self.plan!r} has an empty part, or "
                    f"{'rows' if self.groups is None else 'groups'} in both training and test. Use another splitter."
                )
            splits.append((np.asarray(train), np.asarray(test)))
        if not splits:
            raise EvalError(f"{self.plan!r} gives no splits. Use another plan.")
        folds = len(splits) // getattr(self.plan, "n_repeats", 1)
        return [Split(i // folds + 1, i % folds + 1, *parts) for i, parts in enumerate(splits)]

    def _foreign_parts(self) -> Iterator[tuple[Array, Array]]:
        rows = self.features if self.features.width else self.rows.to_frame()
        try:
            yield from self.plan.split(rows, self.label.to_numpy(), self.groups)
        except ValueError as error:
            raise EvalError(f"{self.plan!r} cannot split these rows (name any groups with group=): {error}") from error

    def _require_room(self, splits: int) -> None:
        if splits > MAX_SPLITS or splits * len(self.rows) > MAX_PLACES:
            raise EvalError(
                f"{splits:,} splits of {len(self.rows):,} rows are past the limit of {MAX_SPLITS:,} splits and "
                f"{MAX_PLACES:,} rows over all splits. Use fewer folds or repeats, or a sample of the rows."
            )


def _features(finder: ColumnFinder, features: Columns | None, roles: dict[str, Named]) -> list[Named]:
    def sources(column: Named) -> list[str]:
        return [column.title] if isinstance(column.source, int) else column.source.meta.root_names()

    if features is None or (isinstance(features, pl.Expr) and pl.selectors.is_selector(features)):
        taken = {name for column in roles.values() for name in sources(column)}
        found = finder.many(finder.names if features is None else features, "features")
        return [column for column in found if column.title not in taken]
    found = finder.many(features, "features")
    require_distinct([column.title for column in found], "features")
    label = set(sources(roles["label"]))
    if leaks := [column.title for column in found if len(label) == 1 and label.intersection(sources(column))]:
        raise EvalError(f"The features {listing(leaks)} hold the label, which gives the answer away. Leave them out.")
    return found
