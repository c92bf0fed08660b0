"""A sweep as ranking formulas see it: whole, or a block at a time."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from polarseval.caching import cached_property
from polarseval.numeric.groups import Runs, differences
from polarseval.numeric.traced import Array, plain


@dataclass
class Steps:
    """Positives and negatives at each step. A formula reduces them once, by `mean` or `max`.

    Steps without a positive may be left out, though they still count in `fp`.
    """

    pos: Array
    neg: Array
    runs: Runs
    mean_weight: Array
    squares: Callable[[], "Steps"] | None = None  # all the steps, with squared weights

    def reaching(self, tp: Array, fp: Array) -> Self:
        """With these running counts, where the steps alone do not give them."""
        self.tp, self.fp = tp, fp
        return self

    @cached_property
    def tp(self) -> Array:
        return self.runs.running(self.pos)

    @cached_property
    def fp(self) -> Array:
        return self.runs.running(self.neg)

    @cached_property
    def positives(self) -> Array:
        return self.runs.spread(self.runs.last(self.tp))

    @cached_property
    def negatives(self) -> Array:
        return self.runs.spread(self.runs.last(self.fp))

    @cached_property
    def tpr(self) -> Array:
        return self.tp / self.positives

    @cached_property
    def fpr(self) -> Array:
        return self.fp / self.negatives

    @cached_property
    def row(self) -> Array:
        """The mass of an average row: ranks are counted in these, so that the scale of the weights does not matter."""
        return self.runs.spread(self.mean_weight)

    @cached_property
    def _positives(self) -> Array:
        return self.runs.sum(self.pos)

    @property
    def class_sizes(self) -> Array:
        """The effective number of negatives and of positives (2, groups)."""
        assert self.squares
        squares = self.squares()
        mass = np.stack([self.runs.sum(self.neg), self.runs.sum(self.pos)])
        return mass if squares is self else mass**2 / np.stack([self.runs.sum(squares.neg), self.runs.sum(squares.pos)])

    def mean(self, term: Array) -> Array:
        """The mean of a term over the positives."""
        return self.runs.sum(term * self.pos) / self._positives

    def max(self, term: Array) -> Array:
        return self.runs.max(term)


class Block(Steps):
    """Some of the steps of one group, given its totals. Reducing them leaves their `share` of the result.

    With the `shares` of all the blocks, the totals alone stand for the steps, and reducing gives the result.
    """

    def __init__(self, whole: Steps, part: Steps, shares: Array | None = None) -> None:
        super().__init__(part.pos, part.neg, part.runs, whole.mean_weight)
        self.reaching(part.tp, part.fp)
        self.positives, self.negatives = whole.pos, whole.neg
        self.shares = shares
        self.share: Array = None

    def mean(self, term: Array) -> Array:
        return self._reduced(Runs.sum, term * self.pos) / self.positives

    def max(self, term: Array) -> Array:
        return self._reduced(Runs.max, term)

    def _reduced(self, reduce: Callable[[Runs, Array], Array], term: Array) -> Array:
        if self.share is not None:
            raise TypeError("A ranking formula must call mean or max just once.")
        self.share = reduce(self.runs, term)
        return self.share if self.shares is None else reduce(Runs.single(len(plain(self.shares))), self.shares)


Formula = Callable[[Steps], Array]


def share_of(formula: Formula, whole: Steps, part: Steps) -> Array:
    """What a block of steps adds to a formula, as an array of one. `whole` is a single step of all the rows."""
    formula(block := Block(whole, part))
    return block.share


def from_shares(formula: Formula, whole: Steps, shares: Array) -> Array:
    return formula(Block(whole, whole, shares))


def step_sums(hits: Array, mass: Array | None, cuts: Array) -> tuple[Array, Array]:
    """The negatives and the positives of each step, from sorted rows and the last row of each."""
    if mass is None:
        pos = differences(hits.cumsum(dtype=np.int32).take(cuts)).astype(np.intp)
        return differences(cuts + 1) - pos, pos
    starts = np.zeros(len(hits), np.intp)
    starts[cuts[:-1] + 1] = 2
    neg, pos = np.bincount(starts.cumsum() + hits, mass, 2 * len(cuts)).reshape(-1, 2).T
    return neg, pos
