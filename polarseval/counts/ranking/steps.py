"""A sweep as ranking formulas see it: whole, or a block at a time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from polarseval.caching import cached_property
from polarseval.numeric.blocks import map_threads
from polarseval.numeric.groups import Runs, differences
from polarseval.numeric.traced import Array, Floats


@dataclass
class Steps:
    """Positives and negatives at each step. A formula reduces them once, by `mean` or `max`.

    Steps without a positive may be left out, though they still count in `fp`.
    """

    pos: Floats
    neg: Floats
    runs: Runs
    row: float = 1.0  # the mass that a weight of 1 has; ranks are counted in these
    squares: Callable[[], "Steps"] | None = None  # all the steps with squared weights, if there are weights

    def reaching(self, tp: Floats, fp: Floats) -> Self:
        """With these running counts, where the steps alone do not give them."""
        self.tp, self.fp = tp, fp
        return self

    @cached_property
    def tp(self) -> Floats:
        return self.runs.running(self.pos)

    @cached_property
    def fp(self) -> Floats:
        return self.runs.running(self.neg)

    @cached_property
    def positives(self) -> Floats:
        return self.runs.spread(self.runs.last(self.tp))

    @cached_property
    def negatives(self) -> Floats:
        return self.runs.spread(self.runs.last(self.fp))

    @cached_property
    def tpr(self) -> Floats:
        return self.tp / self.positives

    @cached_property
    def fpr(self) -> Floats:
        return self.fp / self.negatives

    @cached_property
    def _positives(self) -> Floats:
        return self.runs.sum(self.pos)

    @property
    def class_sizes(self) -> Floats:
        """The effective number of negatives and of positives (2, groups)."""
        mass = np.stack([self.runs.sum(self.neg), self.runs.sum(self.pos)])
        if self.squares is None:
            return mass
        squares = self.squares()
        return mass**2 / np.stack([self.runs.sum(squares.neg), self.runs.sum(squares.pos)])

    def mean(self, term: Floats) -> Floats:
        """The mean of a term over the positives."""
        return self.runs.sum(term * self.pos) / self._positives

    def max(self, term: Floats) -> Floats:
        return self.runs.max(term)


Formula = Callable[[Steps], Floats]


def in_blocks(
    formulas: Sequence[Formula], totals: Floats, block: Callable[[int], Steps], row: float, length: int = 0
) -> list[Floats]:
    """Formulas on the sweep of one group, whose steps are made and dropped a block at a time.

    `totals` has the positives and the negatives of each block. `length` rows in memory are shared among threads.
    """
    before = np.concatenate([np.zeros((1, 2)), totals]).cumsum(axis=0)
    whole = Steps(before[-1:, 0], before[-1:, 1], Runs.single(1), row)

    def shares(i: int) -> list[Floats]:
        steps = block(i)
        steps.tp += before[i, 0]
        steps.fp += before[i, 1]
        return [_Block(whole, steps).share_of(formula) for formula in formulas]

    found = np.array(map_threads(shares, range(len(totals)), length))[..., 0].T
    return [formula(_Block(whole, whole, each)) for formula, each in zip(formulas, found, strict=True)]


class _Block(Steps):
    """Some of the steps of one group, given its totals. A formula's `mean` or `max` leaves their share of the result.

    Given the `shares` of all the blocks, `mean` or `max` combines them, so that the formula gives its result.
    """

    def __init__(self, whole: Steps, part: Steps, shares: Floats | None = None) -> None:
        super().__init__(part.pos, part.neg, part.runs, whole.row)
        self.reaching(part.tp, part.fp)
        self.positives, self.negatives = whole.pos, whole.neg
        self.shares = shares
        self.found: list[Floats] = []

    def share_of(self, formula: Formula) -> Floats:
        formula(self)
        if len(self.found) != 1:
            raise TypeError("A ranking formula must call mean or max just once, since it runs on blocks of steps.")
        return self.found[0]

    def mean(self, term: Floats) -> Floats:
        return self._reduced(Runs.sum, term * self.pos) / self.positives

    def max(self, term: Floats) -> Floats:
        return self._reduced(Runs.max, term)

    def _reduced(self, reduce: Callable[[Runs, Floats], Floats], term: Floats) -> Floats:
        self.found.append(reduce(self.runs, term))
        return self.found[-1] if self.shares is None else reduce(Runs.single(len(self.shares)), self.shares)


def step_sums(hits: Array, mass: Array | None, cuts: Array) -> tuple[Array, Array]:
    """The negatives and the positives of each step, from sorted rows and the last row of each."""
    if mass is None:
        pos = differences(hits.cumsum(dtype=np.int32).take(cuts)).astype(np.intp)
        return differences(cuts + 1) - pos, pos
    starts = np.zeros(len(hits), np.intp)
    starts[cuts[:-1] + 1] = 2
    neg, pos = np.bincount(starts.cumsum() + hits, mass, 2 * len(cuts)).reshape(-1, 2).T
    return neg, pos
