"""The checked rows of an experiment, and their splits."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

import numpy as np
import polars as pl

from polarseval.caching import cached_property
from polarseval.decisions.expressions import cost_weights
from polarseval.errors import EvalError, listing
from polarseval.experiments.plans import MAX_SPLITS, ROLES, KFold, Plan, Split, Units
from polarseval.inputs.checks import missing_rows
from polarseval.inputs.columns import ColumnFinder, Frame, Named, require_distinct, select
from polarseval.inputs.costs import require_numbers
from polarseval.inputs.options import Column, Columns, Settings
from polarseval.models.labels import Labels, checked_weights, require_complete
from polarseval.numeric.codes import encode
from polarseval.numeric.traced import Array

# Splits times rows: each is a prediction to keep.
MAX_PLACES = 250_000_000


class Dataset:
    """`features=None` is every column that has no other role. `rows` are the positions in the user's frame."""

    def __init__(
        self, frame: Frame, label: Column, features: Columns | None, plan: Any, group: Column | None, settings: Settings
    ) -> None:
        require_numbers(settings.costs, "An experiment")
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
            table = table.filter(True, *(~gaps for gaps in map(missing_rows, table) if gaps is not None))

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
        # What every query of the predictions is told.
        self.options: dict[str, Any] = {"classes": self.settings.classes, "positive": settings.positive}
        self.options["weight"] = None if self.weights is None else "weight"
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

    def random(self, split: Split) -> np.random.Generator:
        """Random numbers that depend only on the plan's seed and the split."""
        return np.random.default_rng([getattr(self.plan, "seed", 0), split.repeat, split.fold])

    def require_trainable(self) -> None:
        self.labels.require_several()
        if (dtype := self.label.dtype).is_temporal() or dtype == pl.Binary:
            raise EvalError(f"Column {self.titles['label']!r} holds {dtype}. Cast the classes to text or integers.")
        if not self.features.width:
            raise EvalError("There are no features. Name one or more columns besides the label.")

    def parts(self, splits: Sequence[Split], role: str) -> pl.DataFrame:
        """The training or the test parts: `repeat, fold, row, label`, and any `group` and `weight`."""
        parts = [getattr(split, role) for split in splits]
        keys = np.array([(split.repeat, split.fold) for split in splits], np.int32).repeat(list(map(len, parts)), 0)
        rows = np.concatenate(parts)
        given = {"row": self.rows, "label": self.label, "group": self.group, "weight": self.weights}
        columns = {name: column[rows] for name, column in given.items() if column is not None}
        return pl.DataFrame({"repeat": keys[:, 0], "fold": keys[:, 1], **columns})

    def table(self) -> pl.DataFrame:
        parts = (self.parts(self.splits, role).select("repeat", "fold", "row", role=pl.lit(role)) for role in ROLES)
        return pl.concat(parts).sort("repeat", "fold", maintain_order=True)

    def _own_splits(self) -> list[Split]:
        units = Units.of(self.labels.codes, self.groups)
        self._require_room(self.plan.count(units))
        return list(self.plan.splits(units))

    def _foreign_splits(self) -> list[Split]:
        rows = self.features if self.features.width else self.rows.to_frame()
        units = np.arange(len(rows)) if self.groups is None else self.groups
        try:
            # One more than there is room for is enough to refuse.
            room = min(MAX_SPLITS, MAX_PLACES // len(rows)) + 1
            splits = list(islice(self.plan.split(rows, self.label.to_numpy(), self.groups), room))
        except ValueError as error:
            raise EvalError(f"{self.plan!r} cannot split these rows (name any groups with group=): {error}") from error
        self._require_room(len(splits))
        if not splits or any(not len(a) or not len(b) or np.isin(units[b], units[a]).any() for a, b in splits):
            raise EvalError(
                f"{self.plan!r} gives no splits, an empty part, or {'rows' if self.groups is None else 'groups'} in "
                "both training and test. Use another splitter."
            )
        folds = len(splits) // getattr(self.plan, "n_repeats", 1)
        return [Split(i // folds + 1, i % folds + 1, *map(np.asarray, parts)) for i, parts in enumerate(splits)]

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
