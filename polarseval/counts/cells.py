"""Confusion cells. Only those that occur are kept, so 20,000 classes need no grid."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from polarseval.counts.count import Count, Members, Reading
from polarseval.counts.tables import Pair, Table
from polarseval.errors import EvalError
from polarseval.inputs.sample import Sample
from polarseval.inputs.task import Model
from polarseval.numeric.groups import Groups, Runs, compact
from polarseval.numeric.traced import Array, plain


class Cells:
    """The (group, label, prediction) cells of one model, in order: those occupied, or all four of two classes."""

    def __init__(self, sample: Sample, model: Model) -> None:
        self.sample = sample
        decision = sample.decision(model)
        thresholded = not model.predicts and model.classes is None
        self.classes = sample.classes.pair if thresholded else sample.classes.values
        size = max(len(self.classes), 1)

        def row_cells() -> Array:
            if thresholded:
                positive = self.classes.index(sample.classes.positive)
                label, prediction = (
                    flags.to_numpy() == positive for flags in (sample.hits(sample.classes.positive), decision)
                )
            elif model.predicts:
                label, prediction = sample.label_codes, sample.codes(decision)
            else:
                positions = np.array([sample.classes.position[name] for name in model.classes or ()])
                label, prediction = sample.label_codes, positions[decision.to_numpy()]
            cell = label * size + prediction
            return cell if sample.groups.size == 1 else cell + sample.groups.ids * size**2

        if size == 2 and sample.groups.size == 1 and sample.mass is None and model.classes is None:
            # Three sums of bits settle a two-by-two table.
            second = sample.classes.positive if thresholded else self.classes[1]
            sums = two_by_two(sample.hits(second), decision if thresholded else sample.holds(model.decision, second))
            sums = sums if second == self.classes[1] else sums[::-1]
            used = np.arange(4)
            self.count = self._count(row_cells, 4, lambda _: sums)
        else:
            grid = sample.groups.size * size**2
            used, index = (np.arange(grid), row_cells()) if size == 2 else compact(row_cells(), grid)
            self.count = self._count(lambda: index, len(used), None)
        self.label, self.prediction = used // size % size, used % size
        self.groups = Runs.of(used // size**2, sample.groups.size)

    def _count(self, index: Callable[[], Array], size: int, moments: Callable[[int], Array] | None) -> Count:
        return Count(self.sample, lambda: Members(Groups.of(index(), size)), moments, owners=lambda: self.groups)

    def pair(self, read: Reading, positive: Any = None) -> Pair:
        """One class, by default the positive one, against the rest."""
        positive = self.sample.classes.positive if positive is None else positive
        at = self.classes.index(positive) if positive in self.classes else -1
        actual, flagged = self.label == at, self.prediction == at
        outcomes = (actual & flagged, flagged & ~actual, actual & ~flagged, ~(actual | flagged))
        return Pair(*(self.groups.sum(read[self.count] * cells) for cells in outcomes))

    def table(self, read: Reading) -> Table:
        mass = read[self.count]
        runs, by_label, by_prediction = self._slots[1:]
        wrong = self.label != self.prediction

        def margins(mass: Array) -> tuple[Pair, Array]:
            tp, fn, fp = by_label.sum(mass * ~wrong), by_label.sum(mass * wrong), by_prediction.sum(mass * wrong)
            total = self.groups.sum(mass)
            return Pair(tp, fp, fn, runs.spread(total) - (tp + fn + fp)), total

        classes, total = margins(mass)
        if self.sample.weighted:
            # Subtracting sums of weights leaves rounding dust where there is nothing; counting cells does not.
            classes.tn = np.where(margins((plain(mass) > 0) * 1.0)[0].tn > 0, classes.tn, 0.0)
        return Table(classes, runs, total, self, mass)

    @property
    def slots(self) -> Array:
        """group * classes + class, for each entry of a table."""
        return self._slots[0]

    @cached_property
    def _slots(self) -> tuple[Array, Runs, Groups, Groups]:
        size, offset = max(len(self.classes), 1), self.groups.ids * len(self.classes)
        used, index = compact(np.concatenate([offset + self.label, offset + self.prediction]), self.groups.size * size)
        by_label, by_prediction = (Groups.of(half, len(used)) for half in index.reshape(2, -1))
        return used, Runs.of(used // size, self.groups.size), by_label, by_prediction

    @cached_property
    def places(self) -> Array:
        """Where each class lies on an ordinal scale."""
        rules = self.sample.task.rules
        if rules.ordered or None in self.classes or not self.classes:
            return np.arange(max(len(self.classes), 1), dtype=float)
        if not (rules.dtype.is_numeric() or rules.dtype == pl.Boolean):
            raise EvalError(
                f"weighting= needs ordered classes, but {self.sample.classes.title!r} holds {rules.dtype}. "
                "List them in order in classes=, or cast the column to an Enum."
            )
        return np.array([value - self.classes[0] for value in self.classes], float)


def two_by_two(actual: pl.Series, flagged: pl.Series) -> Array:
    both, support, predicted = (int(flags.sum()) for flags in (actual & flagged, actual, flagged))
    return np.array([len(actual) - support - predicted + both, predicted - both, support - both, both], float)
