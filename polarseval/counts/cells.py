"""Confusion cells. Only those that occur are kept, so 20,000 classes need no grid."""

from dataclasses import dataclass
from functools import partial, reduce
from operator import add
from typing import Any

import numpy as np
import polars as pl

from polarseval.caching import cached_property
from polarseval.counts.confusion import Margins, Outcomes, plain_disagreement
from polarseval.counts.count import Count, Members, Reading, unseen_weight
from polarseval.errors import OPTION, EvalError, listing
from polarseval.inputs.costs import Prices
from polarseval.inputs.sample import Sample
from polarseval.inputs.task import Model
from polarseval.numeric.blocks import BLOCK, fill, map_blocks
from polarseval.numeric.groups import Groups, Runs, compact, distinct
from polarseval.numeric.traced import Array, plain


class Cells:
    """The (group, label, prediction) cells of one model, in order: those occupied, or all four of two classes.

    `given` says whether each row is positive and whether it is flagged, in place of the label and the model.
    `highest` is the position of each row's highest class score, if that is known already.
    """

    def __init__(
        self, sample: Sample, model: Model, given: tuple[Array, Array] | None = None, highest: Array | None = None
    ) -> None:
        self.sample = sample
        thresholded = not model.predicts and model.classes is None
        self.classes: list[Any] = (
            [False, True] if given else sample.classes.pair if thresholded else sample.classes.answers
        )
        self.has_rest = thresholded and None in self.classes
        self.has_unknown = not thresholded and None in self.classes
        self.title = sample.task.titles.get(model.decision, model.name)
        size = max(len(self.classes), 1)
        two = size == 2 and not self.has_unknown

        def positions() -> tuple[Array, Array]:
            """The position of each row's label and prediction."""
            if thresholded:
                flags = sample.hits(sample.classes.positive), sample.decision(model)
                return flags if self.classes.index(sample.classes.positive) else (~flags[0], ~flags[1])
            if model.predicts:
                return sample.class_codes("label"), sample.class_codes(model.decision)
            positions = np.array([sample.classes.position[name] for name in model.classes or ()])
            return sample.class_codes("label"), positions.take(sample.decision(model) if highest is None else highest)

        label, prediction = given or positions()
        groups, grid = sample.groups, sample.groups.size * size**2
        probed = bool(sample.settings.ci and size > 2 and sample.height)

        def cells(rows: slice) -> Array:
            cell = np.multiply(label[rows], size, dtype=np.intp) + prediction[rows]
            return cell if groups.size == 1 else np.add(cell, groups.ids[rows] * size**2, out=cell)

        def index() -> tuple[Array, Array]:
            every = fill(cells, sample.height, dtype=np.intp)
            return (np.arange(grid), every) if two else compact(every, grid)

        def add_up(mass: Array | None) -> Array:
            def block(rows: slice) -> Array:
                return np.bincount(cells(rows), None if mass is None else mass[rows], grid)

            if mass is None and grid == 4 and two:
                return two_by_two(label, prediction)
            return reduce(add, map_blocks(block, sample.height, max(BLOCK, 2 * grid)))

        if two or (sample.mass is None and grid <= max(BLOCK, sample.height) // 8):
            # The rows are counted in one pass, and which row went where is left until an interval asks.
            sums = add_up(sample.mass)
            used = np.arange(grid) if two else sums.nonzero()[0]
            kept, cell_of_row = _with_likely_cells(used, sums[used], size) if probed else used, None
        else:
            used, cell_of_row = index()
            kept = _with_likely_cells(used, np.bincount(cell_of_row, sample.mass), size) if probed else used
        self.label, self.prediction = kept // size % size, kept % size
        self.groups = owners = Runs.of(kept // size**2, sample.groups.size)

        def members() -> Members:
            found = index()[1] if cell_of_row is None else cell_of_row
            return Members(Groups.of(_among(kept, used, found), len(kept)))

        def moments(power: int) -> Array:
            return (sums if power == 1 else add_up(sample.moment(power)))[kept] * 1.0

        shortcut = moments if cell_of_row is None else None
        self.count = Count(sample, members, shortcut, lambda: owners, unseen=partial(_unseen, owners, size, kept))

    @cached_property
    def unknown(self) -> Array:
        """Whether each cell's prediction is none of the classes."""
        classes = self.sample.classes
        return np.isin(self.prediction, [classes.position[name] for name in classes.unknown])

    @property
    def against_rest(self) -> bool:
        """Whether a given positive class stands against several others."""
        classes = self.sample.classes
        return classes.rules.positive is not None and len(self.classes) > 2 and len(classes.values) > 2

    def sides(self, name: Any = None) -> tuple[Array, Array]:
        """Whether each cell's label, and its prediction, is a class: by default the positive one."""
        classes = self.sample.classes
        if name is None and classes.two_sided and classes.unknown and not self.has_unknown and self.unknown.any():
            raise EvalError(
                f"Column {self.title!r} holds {listing(sorted(classes.unknown))}, which {classes.title!r} never does, "
                f"and which would count as a correct negative. Pass {OPTION:unknown=wrong} to count such answers "
                f"as errors, or list all the classes in {OPTION:classes}."
            )
        target = classes.positive if name is None else name
        at = self.classes.index(target) if target in self.classes else -1
        return self.label == at, self.prediction == at

    def outcomes(self, read: Reading, name: Any = None) -> Outcomes:
        """One class, by default the positive one, against the rest."""
        actual, flagged = self.sides(name)
        outcomes = (actual & flagged, flagged & ~actual, actual & ~flagged, ~(actual | flagged))
        tp, fp, fn, tn = (self.groups.sum(read[self.count] * cells) for cells in outcomes)
        unanswered = self.groups.sum(read[self.count] * (self.unknown & ~actual)) if self.has_unknown else None
        return Outcomes(tp, fp, fn, tn, unanswered=unanswered)

    def matrix(self, read: Reading) -> "Matrix":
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
        if self.has_unknown:
            classes.is_class = self.slots % len(self.classes) < len(self.classes) - 1
            unknown = mass * self.unknown
            classes.unanswered = (runs.spread(self.groups.sum(unknown)) - by_label.sum(unknown)) * classes.is_class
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
        if self.has_unknown:
            raise EvalError(
                f"{OPTION:weighting} needs a place for each prediction, but {self.title!r} has the unknown answers "
                f"{listing(sorted(self.sample.classes.unknown))}. List them in {OPTION:classes}, or filter them out."
            )
        if rules.ordered or self.has_rest or not self.classes:
            return np.arange(max(len(self.classes), 1), dtype=float)
        if not (rules.dtype.is_numeric() or rules.dtype == pl.Boolean):
            raise EvalError(
                f"{OPTION:weighting} needs ordered classes, but {self.sample.classes.title!r} holds {rules.dtype}. "
                f"List them in order in {OPTION:classes}{OPTION.either(', or cast the column to an Enum', '')}."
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
    return distinct(used, *cells)


def _among(kept: Array, used: Array, places: Array) -> Array:
    """Positions among the used cells, as positions among the kept ones."""
    return places if len(kept) == len(used) else kept.searchsorted(used)[places]


def _unseen(groups: Runs, size: int, cells: Array, count: Count) -> tuple[Runs, Array]:
    """The weight of a further row in each cell, which is that of a further row of its true class."""
    if not count.sample.weighted:
        return groups, np.ones(1)
    label, prediction = cells // size, cells // size**2 * size + cells % size
    slots, index = np.unique(np.append(label, prediction), return_inverse=True)
    by_label, by_prediction = (Groups.of(half, len(slots)) for half in index.reshape(2, -1))
    others = count.typical(lambda sums: groups.sum(sums)[slots // size] - by_label.sum(sums))
    alike = count.typical(lambda sums: by_prediction.sum(sums * (label != prediction)))
    return groups, by_label.spread(unseen_weight(count.typical(by_label.sum), others, alike))


@dataclass
class Matrix(Margins):
    """A confusion matrix: its margins, and its cells for the formulas that look beyond them."""

    cells: Cells
    mass: Array

    @property
    def unknown(self) -> Array:
        return self.cells.groups.sum(self.mass * self.cells.unknown)

    def charge(self, prices: Prices) -> Array:
        cells = self.cells
        return cells.groups.sum(self.mass * prices.of(cells.classes, cells.label, cells.prediction))

    def disagreement(self, weighting: str | None) -> tuple[Array, Array]:
        """The summed distance between label and prediction: as observed, and as expected of independent ones."""
        if weighting is None:
            return plain_disagreement(self)
        cells, runs, c = self.cells, self.runs, self.classes
        distance = np.abs(cells.places[cells.label] - cells.places[cells.prediction])
        place = cells.places[cells.slots % len(cells.places)]
        if weighting == "linear":
            gap = np.diff(place, append=0) * (np.diff(runs.ids, append=-1) == 0)
            labels, predictions, total = runs.running(c.support), runs.running(c.predicted), runs.spread(self.total)
            apart = labels * (total - predictions) + predictions * (total - labels)
            return cells.groups.sum(self.mass * distance), runs.sum(apart * gap) / self.total
        place = place - place[runs.starts[runs.ids]]
        first, second = (runs.sum(mass * place) for mass in (c.support, c.predicted))
        expected = runs.sum((c.support + c.predicted) * place**2) - 2 * first * second / self.total
        return cells.groups.sum(self.mass * distance**2), expected


def two_by_two(actual: Array, flagged: Array) -> Array:
    """The four cells of two classes, from three counts."""

    def count(rows: slice) -> list[int]:
        return [int(np.count_nonzero(flags)) for flags in (actual[rows] & flagged[rows], actual[rows], flagged[rows])]

    both, support, predicted = np.sum(map_blocks(count, len(actual), 4 * BLOCK), axis=0)
    return np.array([len(actual) - support - predicted + both, predicted - both, support - both, both], float)
