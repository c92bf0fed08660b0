"""Confusion counts as label formulas see them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from polarseval.caching import cached_property
from polarseval.inputs.costs import Prices
from polarseval.numeric.groups import Runs
from polarseval.numeric.traced import Array

if TYPE_CHECKING:
    from polarseval.counts.cells import Cells


@dataclass
class Outcomes:
    """The four counts of one class against the rest. It is also a two-class `Matrix`."""

    tp: Array
    fp: Array
    fn: Array
    tn: Array

    @cached_property
    def support(self) -> Array:
        return self.tp + self.fn

    @cached_property
    def predicted(self) -> Array:
        return self.tp + self.fp

    @cached_property
    def negatives(self) -> Array:
        return self.fp + self.tn

    @cached_property
    def total(self) -> Array:
        return self.support + self.negatives

    def map(self, change: Callable[[Array], Array]) -> "Outcomes":
        return Outcomes(change(self.tp), change(self.fp), change(self.fn), change(self.tn))

    def sum(self, term: Callable[["Outcomes"], Array]) -> Array:
        return 1.0 * term(self) + term(Outcomes(self.tn, self.fn, self.fp, self.tp))

    def charge(self, prices: Prices) -> Array:
        price = prices.outcomes
        return self.tp * price["tp"] + self.fp * price["fp"] + self.fn * price["fn"] + self.tn * price["tn"]

    def disagreement(self, weighting: str | None) -> tuple[Array, Array]:
        return _plain_disagreement(self)


@dataclass
class Margins:
    """Each class against the rest, for the classes of each group, in class order."""

    classes: Outcomes
    runs: Runs  # the group of each entry of `classes`
    total: Array

    def sum(self, term: Callable[[Outcomes], Array]) -> Array:
        """Add a term up over the classes."""
        return self.runs.sum(term(self.classes))


@dataclass
class Matrix(Margins):
    """A confusion matrix: its margins, and its cells for the formulas that look beyond them."""

    cells: "Cells"
    mass: Array

    def charge(self, prices: Prices) -> Array:
        cells = self.cells
        return cells.groups.sum(self.mass * prices.of(cells.classes, cells.label, cells.prediction))

    def disagreement(self, weighting: str | None) -> tuple[Array, Array]:
        """The summed distance between label and prediction: as observed, and as expected of independent ones."""
        if weighting is None:
            return _plain_disagreement(self)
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


def _plain_disagreement(table: Outcomes | Matrix) -> tuple[Array, Array]:
    return table.sum(lambda c: c.fn), table.sum(lambda c: c.support * (c.fn + c.tn)) / table.total
