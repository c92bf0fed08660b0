"""Confusion counts as label formulas see them."""

from collections.abc import Callable
from dataclasses import dataclass

from polarseval.caching import cached_property
from polarseval.inputs.costs import Prices
from polarseval.numeric.groups import Runs
from polarseval.numeric.traced import Array, Floats


@dataclass
class Outcomes:
    """The four counts of one class against the rest. It is also a two-class `Matrix`."""

    tp: Floats
    fp: Floats
    fn: Floats
    tn: Floats
    is_class: Array | bool = True  # false for the entry of the unknown answers, which no mean over classes includes
    unanswered: Floats | None = None  # the part of `tn` whose prediction is an unknown answer that counts as wrong
    charged: Floats | None = None  # the summed cost, where costs differ from row to row

    @property
    def strict(self) -> "Outcomes":
        """With those rows as errors. They were not flagged, so precision and the selection rate do not use this."""
        moved = self.unanswered
        return self if moved is None else Outcomes(self.tp, self.fp + moved, self.fn, self.tn - moved)

    @cached_property
    def support(self) -> Floats:
        return self.tp + self.fn

    @cached_property
    def predicted(self) -> Floats:
        return self.tp + self.fp

    @cached_property
    def negatives(self) -> Floats:
        return self.fp + self.tn

    @cached_property
    def total(self) -> Floats:
        return self.support + self.negatives

    @property
    def unknown(self) -> Floats:
        return 0 * self.total

    def map(self, change: Callable[[Floats], Floats]) -> "Outcomes":
        charged = None if self.charged is None else change(self.charged)
        return Outcomes(change(self.tp), change(self.fp), change(self.fn), change(self.tn), charged=charged)

    def sum(self, term: Callable[["Outcomes"], Array]) -> Floats:
        return 1.0 * term(self) + term(Outcomes(self.tn, self.fn, self.fp, self.tp))

    def charge(self, prices: Prices) -> Floats:
        if prices.amounts:
            # The four counts alone do not tell what their rows cost.
            return self.total * float("nan") if self.charged is None else self.charged
        price: dict[str, float] = prices.outcomes
        return self.tp * price["tp"] + self.fp * price["fp"] + self.fn * price["fn"] + self.tn * price["tn"]

    def disagreement(self, weighting: str | None) -> tuple[Floats, Floats]:
        return plain_disagreement(self)


@dataclass
class Margins:
    """Each class against the rest, for the classes of each group, in class order."""

    classes: Outcomes
    runs: Runs  # the group of each entry of `classes`
    total: Floats

    def sum(self, term: Callable[[Outcomes], Array]) -> Floats:
        """Add a term up over the classes."""
        return self.runs.sum(term(self.classes))


def plain_disagreement(table: Outcomes | Margins) -> tuple[Floats, Floats]:
    return table.sum(lambda c: c.fn), table.sum(lambda c: c.support * (c.fn + c.tn)) / table.total
