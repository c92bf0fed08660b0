"""Confusion cells. Only those that occur are kept, so 20,000 classes need no grid."""

from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl

from polarseval.caching import cached_property
from polarseval.counts.confusion import Matrix, Outcomes
from polarseval.counts.count import Count, Members, Reading
from polarseval.errors import EvalError
from polarseval.inputs.sample import Sample
from polarseval.inputs.task import Model
from polarseval.numeric.blocks import BLOCK, fill, map_blocks
from polarseval.numeric.groups import Groups, Runs, compact
from polarseval.numeric.traced import Array, plain


class Cells:
    """The (group, label, prediction) cells of one model, in order: those occupied, or all four of two classes."""

    def __init__(self, sample: Sample, model: Model) -> None:
        self.sample = sample
        thresholded = not model.predicts and model.classes is None
        self.classes = sample.classes.pair if thresholded else sample.classes.values
        size = max(len(self.classes), 1)

        def sides() -> tuple[Array, Array]:
            """The position of each row's label and prediction."""
            if thresholded:
                flags = sample.hits(sample.classes.positive), sample.decision(model)
                return flags if self.classes.index(sample.classes.positive) else (~flags[0], ~flags[1])
            if model.predicts:
                return sample.class_codes("label"), sample.class_codes(model.decision)
            positions = np.array([sample.classes.position[name] for name in model.classes or ()])
            return sample.class_codes("label"), positions.take(sample.decision(model))

        label, prediction = sides()
        groups, grid = sample.groups, sample.groups.size * size**2
        probed = bool(sample.settings.ci and size > 2 and sample.height)

        def cells(rows: slice) -> Array:
            cell = np.multiply(label[rows], size, dtype=np.intp) + prediction[rows]
            return cell if groups.size == 1 else np.add(cell, groups.ids[rows] * size**2, out=cell)

        def index() -> tuple[Array, Array]:
            every = fill(cells, sample.height, dtype=np.intp)
            return (np.arange(grid), every) if size == 2 else compact(every, grid)

        if sample.mass is None and (grid <= max(BLOCK, sample.height) // 8 or size == 2):
            # Plain rows are counted in one pass, and which row went where is left until an interval asks.
            if grid == 4 and size == 2:
                sums = two_by_two(label, prediction)
            else:
                block = max(BLOCK, 2 * grid)
                sums = sum(map_blocks(lambda rows: np.bincount(cells(rows), minlength=grid), sample.height, block))
            used = np.arange(grid) if size == 2 else sums.nonzero()[0]
            kept = _with_likely_cells(used, sums[used], size) if probed else used
            self.count = self._count(lambda: _among(kept, used, index()[1]), len(kept), lambda _: sums[kept] * 1.0)
        else:
            used, places = index()
            kept = _with_likely_cells(used, np.bincount(places, sample.mass), size) if probed else used
            self.count = self._count(lambda: _among(kept, used, places), len(kept), None)
        self.label, self.prediction = kept // size % size, kept % size
        self.groups = Runs.of(kept // size**2, sample.groups.size)

    def _count(self, index: Callable[[], Array], size: int, moments: Callable[[int], Array] | None) -> Count:
        return Count(
            self.sample, lambda: Members(Groups.of(index(), size)), moments, lambda: self.groups, unseen=self._unseen
        )

    def _unseen(self) -> tuple[Runs, Array]:
        """A row weighs as its true class's do, since classes are often sampled at different rates."""
        by_label = self._slots[2]
        weight = by_label.spread(self.count.typical(by_label.sum))
        return self.groups, np.where(weight > 0, weight, self.groups.spread(self.count.typical(self.groups.sum)))

    def outcomes(self, read: Reading, positive: Any = None) -> Outcomes:
        """One class, by default the positive one, against the rest."""
        positive = self.sample.classes.positive if positive is None else positive
        at = self.classes.index(positive) if positive in self.classes else -1
        actual, flagged = self.label == at, self.prediction == at
        outcomes = (actual & flagged, flagged & ~actual, actual & ~flagged, ~(actual | flagged))
        return Outcomes(*(self.groups.sum(read[self.count] * cells) for cells in outcomes))

    def matrix(self, read: Reading) -> Matrix:
        mass = read[self.count]
        runs, by_label, by_prediction = self._slots[1:]
        wrong = self.label != self.prediction

        def margins(mass: Array) -> tuple[Outcomes, Array]:
            tp, fn, fp = by_label.sum(mass * ~wrong), by_label.sum(mass * wrong), by_prediction.sum(mass * wrong)
            total = self.groups.sum(mass)
            return Outcomes(tp, fp, fn, runs.spread(total) - (tp + fn + fp)), total

        classes, total = margins(mass)
        if self.sample.weighted:
            # Subtracting sums of weights leaves rounding dust where there is nothing; counting cells does not.
            classes.tn = np.where(margins((plain(mass) > 0) * 1.0)[0].tn > 0, classes.tn, 0.0)
        return Matrix(classes, runs, total, self, mass)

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


def _with_likely_cells(used: Array, mass: Array, size: int) -> Array:
    """Add the cells, empty or not, that show an interval how far one more row could move a metric.

    They are each class's own cell, and its confusions both ways with its group's commonest class.
    """
    slots, at = np.unique(np.append(used // size, used // size**2 * size + used % size), return_inverse=True)
    group, own = np.divmod(slots, size)
    support = np.bincount(at[: len(used)], mass, len(slots))
    runs = Runs.of(group, group[-1] + 1)
    common = own[runs.first(support >= runs.spread(runs.max(support)) * (1 - 1e-9))][group]
    cells = [
        (group * size + label) * size + prediction for label, prediction in ((own, own), (own, common), (common, own))
    ]
    return np.union1d(used, np.concatenate(cells))


def _among(kept: Array, used: Array, places: Array) -> Array:
    """Positions among the used cells, as positions among the kept ones."""
    return places if len(kept) == len(used) else kept.searchsorted(used)[places]


def two_by_two(actual: Any, flagged: Any) -> Array:
    """Three sums settle the table. The flags are arrays, or Series, which hold them as bits."""
    count = pl.Series.sum if isinstance(actual, pl.Series) else np.count_nonzero
    both, support, predicted = (int(count(flags)) for flags in (actual & flagged, actual, flagged))
    return np.array([len(actual) - support - predicted + both, predicted - both, support - both, both], float)
