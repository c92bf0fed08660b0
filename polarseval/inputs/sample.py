"""The checked rows of a task, with their classes, groups and weights."""

from copy import copy
from typing import Any

import numpy as np
import polars as pl

from polarseval.caching import cached_property
from polarseval.errors import OPTION, EvalError, listing
from polarseval.inputs.checks import check_rows, out_of_range, unsummed, weight_unit
from polarseval.inputs.classes import Classes, class_values
from polarseval.inputs.costs import Prices
from polarseval.inputs.multilabel import explode
from polarseval.inputs.tally import Tally
from polarseval.inputs.task import Model, Needs, Task
from polarseval.numeric.blocks import to_array
from polarseval.numeric.codes import encode, encode_bytes, encode_range, group_rows, nan_as_null
from polarseval.numeric.groups import Groups
from polarseval.numeric.traced import Array


class Sample:
    """Rows in memory that have passed every check. A row may stand for many: see `moment`."""

    def __init__(self, task: Task, rows: pl.DataFrame | Tally) -> None:
        self.task = task
        self.settings = task.settings
        self.tally, self._probabilities, self._flags = check_rows(
            task, rows if isinstance(rows, Tally) else Tally(rows)
        )
        self.rows = self.tally.rows
        self.height = self.rows.height
        self.keys: list[pl.Series] = []
        self.groups = Groups(1, self.height)
        if task.by:
            self.keys, self.groups = group_rows([self.rows[name] for name in task.by])
        self._found: dict[str, list[Any]] = {}
        self._encoded: dict[str, tuple[pl.Series, Array] | None] = {}
        self.classes = self._settle_classes()
        self._moments: dict[int, Array | None] = {}
        self._hits: dict[Any, Array] = {}
        self._faults: dict[str, str | None] = {}

    def regrouped(self, groups: Groups) -> "Sample":
        """The same rows in other groups: segments, say, or bins."""
        other = copy(self)
        other.groups = groups
        return other

    def unweighted(self, groups: Groups) -> "Sample":
        """For counting something other than the rows, such as (row, class) pairs: each entry counts once."""
        other = self.regrouped(groups)
        other._moments, other.unit = dict.fromkeys(range(5)), 1.0
        return other

    @property
    def weighted(self) -> bool:
        return "weight" in self.task.titles

    @property
    def mass(self) -> Array | None:
        return self.moment(1)

    def moment(self, power: int) -> Array | None:
        """For each row, the sum of weight**power over the rows it stands for. None means all ones."""
        power = power if self.weighted else 0
        if power not in self._moments:
            self._moments[power] = self._moment(power)
        return self._moments[power]

    def _moment(self, power: int) -> Array | None:
        if self.tally.sums:
            return self.tally.sums[power]
        # Rows with a count of 0 have been left out, so where the largest is 1 they are plain rows.
        count = self.numbers("count") if "count" in self.task.titles and self.rows["count"].max() != 1 else None
        if power == 0:
            return count
        weight = self.numbers("weight") if self.unit == 1 else self.numbers("weight") / self.unit
        weight = weight if power == 1 else weight**power
        return weight if count is None else weight * count

    @cached_property
    def unit(self) -> float:
        """What a mass of 1 is in the user's weights. Extreme weights are rescaled so that products stay in range."""
        return self.tally.unit if self.tally.sums else weight_unit(self.rows)

    def numbers(self, name: str) -> Array:
        return to_array(self.rows.get_column(name).cast(pl.Float64))

    @cached_property
    def prices(self) -> Prices:
        return Prices(self.task.costs, self.classes, {name: self.numbers(name) for name in self.task.cost_columns})

    @cached_property
    def clusters(self) -> Groups | None:
        return group_rows([self.rows["cluster"]])[1] if "cluster" in self.task.titles else None

    @cached_property
    def twins(self) -> Groups:
        """Rows that no metric of the task can tell apart, numbered without regard to row order."""
        columns = [
            pl.Series(self.groups.ids),
            self.rows["label"],
            *(self.rows[name] for name in self.task.cost_columns),
        ]
        for model in self.task.models:
            if self.task.needs & Needs.SCORES or (self.task.multilabel and not model.predicts):
                columns += [self.rows[name] for name in model.scores]
            if Needs.DECISIONS in self.task.needs and (model.predicts or not self.task.multilabel):
                columns.append(self.rows[model.decision] if model.predicts else pl.Series(self.decision(model)))
        return group_rows(columns)[1]

    def codes(self, column: pl.Series) -> Array:
        """The position in class order of each value."""
        return self._placed(*encode(column))

    def _placed(self, values: pl.Series, codes: Array) -> Array:
        positions = [self.classes.position[value] for value in class_values(values, "", self.task.rules)]
        return codes if positions == list(range(len(positions))) else np.array(positions, np.intp).take(codes)

    def class_codes(self, name: str) -> Array:
        """The same for the label or a prediction. Cast them before arithmetic: they may be bytes."""
        return self._placed(*(self._encoded[name] or encode(self.rows.get_column(name))))

    def ratings(self, name: str) -> Array:
        """The same for a rater's column, with -1 where there is no rating."""
        column = nan_as_null(self.rows[name])
        codes = np.full(self.height, -1)
        codes[column.is_not_null().to_numpy()] = self.codes(column.drop_nulls())
        return codes

    @cached_property
    def label_codes(self) -> Array:
        return self.class_codes("label").astype(np.intp, copy=False)

    def hits(self, value: Any) -> Array:
        """Whether each row's label is, or for multilabel rows includes, this class."""
        if value not in self._hits:
            self._hits[value] = self._find_hits(value)
        return self._hits[value]

    def _find_hits(self, value: Any) -> Array:
        if self.task.multilabel:
            rows, codes = self.members("label")
            return np.bincount(rows[codes == self.classes.position.get(value, -1)], minlength=self.height) > 0
        found = self._found["label"]
        if value not in found:
            return np.zeros(self.height, bool)
        if coded := self._encoded["label"]:
            code, codes = found.index(value), coded[1]
            return codes.view(bool) if (code, len(found), codes.itemsize) == (1, 2, 1) else codes == code
        label = self.rows.get_column("label")
        # polars reads bare bytes as a list of numbers, and compares no bare value with named categories.
        typed = isinstance(value, bytes) or isinstance(label.dtype, pl.Categorical)
        return to_array(label == (pl.Series([value], dtype=label.dtype) if typed else value))

    def members(self, name: str) -> tuple[Array, Array]:
        """The (row, class position) pairs of a multilabel column."""
        return self._members[name]

    @cached_property
    def _members(self) -> dict[str, tuple[Array, Array]]:
        return {name: (rows, self.codes(values)) for name, (rows, values) in self._exploded.items()}

    @cached_property
    def _exploded(self) -> dict[str, tuple[Array, pl.Series]]:
        return explode({name: self.rows[name] for name in self._class_columns}, self.task.titles, self.task.rules)

    @property
    def _class_columns(self) -> list[str]:
        return ["label", *(model.decision for model in self.task.models if model.predicts)]

    def decision(self, model: Model) -> Array:
        """What a model's scores predict: whether each reaches the threshold, or the position of the highest."""
        if model.decision in self.rows.columns:
            return to_array(self.rows.get_column(model.decision))
        if model.scores[0] in self._flags:
            return self._flags[model.scores[0]]
        return to_array(self.rows.select(self.task.decision(model)).to_series())

    def range_fault(self, model: Model) -> str | None:
        """How a model's scores leave [0, 1], if they do."""
        # Each of many classes asks.
        if (passed := f"range of {model.decision}") in self._faults:
            return None
        for name in model.scores:
            if name not in self._probabilities and (value := out_of_range(self.rows[name])) is not None:
                return f"The score column {self.task.titles[name]!r} has values outside [0, 1], such as {value:g}"
            self._probabilities.add(name)
        self._faults[passed] = None
        return None

    def probability_fault(self, model: Model) -> str | None:
        """Why a model's scores are not probabilities, if they are not."""
        if model.decision not in self._faults:
            fault = self.range_fault(model)
            if not fault and model.classes and not self.task.multilabel:
                total = unsummed([self.rows[name] for name in model.scores])
                titles = listing(self.task.titles[name] for name in model.scores)
                fault = None if total is None else f"The class scores {titles} sum to {total:g} in a row, not to 1"
            self._faults[model.decision] = fault
        return self._faults[model.decision]

    def threshold_fault(self, model: Model) -> str | None:
        """Why the default threshold cannot turn a model's scores into predictions, if it cannot."""
        thresholded = not model.predicts and (model.classes is None or self.task.multilabel)
        return self.range_fault(model) if thresholded and self.settings.threshold is None else None

    def ranking_fault(self, model: Model) -> str | None:
        """Why a model's class scores cannot be ranked across rows, if they cannot."""
        unsettled = model.classes and not self.task.multilabel and self.settings.logits is None
        if unsettled and (fault := self.range_fault(model)):
            return (
                f"{fault}, and logits rank differently across rows than their probabilities do. "
                f"Pass {OPTION:logits=True} to take their softmax, or {OPTION:logits=False} to rank them as they are"
            )
        return None

    def refuse_confidence(self, model: Model) -> None:
        """Refuse a score that says how sure each prediction is, and so is as high for negatives as for positives."""
        name, classes = model.scores[0], self.classes
        if not (model.predicts and classes.has_positive and classes.positive in self._found[model.decision]):
            return
        if self.rows[name].head(1000).cast(pl.Float64).lt(0.5).any() or self.range_fault(model):
            return
        scores, flagged = self.numbers(name), self.class_codes(model.decision) == classes.position[classes.positive]
        times = self.moment(0)
        typical = np.average(scores[flagged], weights=None if times is None else times[flagged])
        if scores.min() >= 0.5 and scores[~flagged].max(initial=0) > max(typical - 1e-9, 0.5):
            raise EvalError(
                f"The score {self.task.titles[name]!r} is never under 0.5, and is as high where the prediction is "
                "negative: it looks like the confidence in each prediction. A score must rise with the chance of the "
                "positive class, so use 1 - confidence where the prediction is negative."
            )

    def _settle_classes(self) -> Classes:
        task = self.task
        for name in self._class_columns:
            column = self._exploded[name][1] if task.multilabel else self.rows.get_column(name)
            column = column.drop_nulls().drop_nans() if name in task.nullable else column
            self._encoded[name] = coded = encode_bytes(column) or encode_range(column)
            self._found[name] = class_values(coded[0] if coded else column.unique(), task.titles[name], task.rules)
        found = [(task.titles[name], set(values)) for name, values in self._found.items()]
        classes = Classes(task.rules, found, [name for model in task.models for name in model.classes or ()])
        for model in task.models:
            if model.classes and (unscored := classes.in_label.difference(model.classes)):
                raise EvalError(
                    f"Column {task.titles['label']!r} holds {listing(sorted(unscored))}, with no column among the "
                    f"class scores ({listing(model.classes)}). Add a column for each, or filter those rows out."
                )
        return classes
