"""A sweep as ranking formulas see it: whole, or a block at a time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from polarseval.numeric.blocks import BLOCK, map_blocks
from polarseval.numeric.groups import Runs
from polarseval.numeric.traced import Array


@dataclass
class Steps:
    """Positives and negatives at each step. A formula reduces them once, by `mean` or `max`."""

    pos: Array
    neg: Array
    runs: Runs
    mean_weight: Array
    squares: Callable[[], "Steps"]  # the same with squared weights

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
        mass, square = (np.stack([each.runs.sum(each.neg), each.runs.sum(each.pos)]) for each in (self, self.squares()))
        return mass**2 / square

    def mean(self, term: Array) -> Array:
        """The mean of a term over the positives."""
        return self.runs.sum(term * self.pos) / self._positives

    def max(self, term: Array) -> Array:
        return self.runs.max(term)


class Block(Steps):
    """Some of the steps of one group, given its totals. Reducing them leaves their `share` of the result.

    With the `shares` of all the blocks, the totals alone stand for the steps, and reducing gives the result.
    """

    def __init__(
        self,
        whole: Steps,
        pos: Array,
        neg: Array,
        before: Sequence[float] | Array = (0, 0),
        shares: Array | None = None,
    ) -> None:
        super().__init__(pos, neg, Runs(np.array([len(pos)])), whole.mean_weight, whole.squares)
        self.positives, self.negatives = whole.pos, whole.neg
        self.before = before
        self.shares = shares
        self.share = 0.0

    @cached_property
    def tp(self) -> Array:
        return self.pos.cumsum() + self.before[0]

    @cached_property
    def fp(self) -> Array:
        return self.neg.cumsum() + self.before[1]

    def mean(self, term: Array) -> Array:
        self.share = float((term * self.pos).sum())
        return (self.share if self.shares is None else self.shares.sum()) / self.positives

    def max(self, term: Array) -> Array:
        self.share = float(term.max())
        return np.array([self.share if self.shares is None else self.shares.max()])


def share_of(
    formula: Callable[[Steps], Array], whole: Steps, pos: Array, neg: Array, before: Sequence[float] | Array
) -> float:
    """What a block of steps adds to a formula. `whole` is a single step of all the rows."""
    formula(block := Block(whole, pos, neg, before))
    return block.share


def from_shares(formula: Callable[[Steps], Array], whole: Steps, shares: Array) -> Array:
    return formula(Block(whole, whole.pos, whole.neg, shares=shares))


def by_blocks(formula: Callable[[Steps], Array], steps: Steps) -> Array:
    """The formula of one group's steps, with every intermediate array in the cache."""
    sums = np.array(map_blocks(lambda block: (steps.pos[block].sum(), steps.neg[block].sum()), len(steps.pos)))
    reached = sums.cumsum(axis=0)
    whole = Steps(reached[-1:, 0] * 1.0, reached[-1:, 1] * 1.0, Runs(np.array([1])), steps.mean_weight, steps.squares)
    before = np.vstack([np.zeros_like(reached[0]), reached])

    def share(block: slice) -> float:
        return share_of(formula, whole, steps.pos[block], steps.neg[block], before[block.start // BLOCK])

    return from_shares(formula, whole, np.array(map_blocks(share, len(steps.pos))))
