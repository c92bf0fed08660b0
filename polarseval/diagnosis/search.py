"""A beam search for the rules whose rows are most to blame.

A rule's evidence is z² / 2 of its rows' excess loss, which is near a log likelihood ratio. Each condition has a price:
the log of the number of conditions that it was chosen from. So a condition that only fits noise does not pay.
"""

from collections.abc import Iterator, Mapping
from functools import cache
from math import comb, log
from typing import NamedTuple

import numpy as np

from polarseval.diagnosis.blame import Blame
from polarseval.diagnosis.rules import Condition, Feature
from polarseval.numeric.blocks import BLOCK, map_threads, slices
from polarseval.numeric.traced import Array

# How many rules of each depth are extended.
BEAM = 8
# The most values that one condition lists.
MOST_LISTED = 8

Rule = tuple[Condition, ...]


class Step(NamedTuple):
    """A rule, with what its last condition adds."""

    rule: Rule
    score: float  # the evidence less the prices
    gain: float  # the evidence that the last condition adds
    prices: tuple[float, ...]


def search(codes: Mapping[Feature, Array], blame: Blame, depth: int) -> Iterator[Rule]:
    """The best rule, then the best among the rows that it leaves, and so on while one pays for its conditions."""
    left = np.ones(len(blame.kinds), bool)
    # Other rows will judge it anyway, so the first rule may fall short of its price by a third.
    leniency = 0.0 if blame.paired else 1 / 3
    while (best := _Search(codes, blame, left).best(depth)).score > -leniency * sum(best.prices):
        leniency = 0.0
        yield best.rule
        left = left & ~np.logical_and.reduce([_widened(each).holds(codes[each.feature]) for each in best.rule])


def _widened(condition: Condition) -> Condition:
    """With the bins next to a range. A fault's edge may lie within one, and that sliver is no fault of its own."""
    feature, bins = condition.feature, condition.feature.bins
    if not feature.ordered or bins.lows.equals(bins.highs):
        return condition
    near = {code + step for code in condition.bins if code < bins.known for step in (-1, 1)}
    return Condition(feature, tuple(sorted({*condition.bins, *near.intersection(range(bins.known))})))


class _Search:
    def __init__(self, codes: Mapping[Feature, Array], blame: Blame, left: Array) -> None:
        self.codes, self.blame = codes, blame
        self._rows: dict[Rule, Array] = {(): np.flatnonzero(left)}
        self._sums: dict[tuple[Rule, Feature], Array] = {}

    def best(self, depth: int) -> Step:
        root = Step((), 0.0, 0.0, ())
        beam, found = [root], []
        for level in range(depth):
            steps = [step for parent in beam for step in self._extend(parent)]
            # A fault may show little until its last condition, so a step need only pay half its price.
            steps = [step for step in steps if not level or step.gain > step.prices[-1] / 2]
            distinct: dict[frozenset[Feature], Step] = {}
            for step in sorted(steps, key=lambda step: -step.score):
                distinct.setdefault(frozenset(each.feature for each in step.rule), step)
            beam = [*distinct.values()][:BEAM]
            found += beam
        best = max(found, key=lambda step: step.score, default=root)
        # The early conditions were chosen without the later ones. So choose each again, or drop it, given the others.
        for _ in range(2 * len(best.rule) * (len(best.rule) > 1)):
            others = Step(best.rule[1:], best.score, 0.0, best.prices[1:])
            step = max(self._extend(others), key=lambda step: step.gain - step.prices[-1])
            best = step if step.gain > step.prices[-1] or not others.rule else others
        return best

    def _extend(self, parent: Step) -> list[Step]:
        """The best further condition on each other feature."""
        used = {each.feature for each in parent.rule}
        features, steps = [feature for feature in self.codes if feature not in used], []
        self._count(parent.rule, features)
        for feature in features:
            sums = self._excess(parent.rule, feature)
            bins, evidence, price = (_best_range if feature.ordered else _best_values)(feature, sums)
            prices = (*parent.prices, 1 + log(len(self.codes)) + price)
            gain = evidence - float(_evidence(sums.sum(axis=1)))
            steps.append(Step((*parent.rule, Condition(feature, bins)), round(evidence - sum(prices), 6), gain, prices))
        return steps

    def _excess(self, rule: Rule, feature: Feature) -> Array:
        """The sums in each of a feature's bins among a rule's rows, with the loss as an excess over the usual one.

        The bins are set against each other and share the rule's excess. For a mean that is only a subtraction. For AUC
        it also cancels what every bin loses by being narrower than the rule.
        """
        self._count(rule, [feature])
        loss, variance, weight = self._sums[rule, feature]
        own = _mean(loss, weight)
        shared = min(own, 0.0) * self.blame.paired
        if rule:
            shared = _mean(*self._excess(rule[:-1], rule[-1].feature)[::2, list(rule[-1].bins)])
        return np.stack([loss + weight * (shared - own), variance, weight])

    def _count(self, rule: Rule, features: list[Feature]) -> None:
        if not (features := [feature for feature in features if (rule, feature) not in self._sums]):
            return
        blame, rows = self.blame, self._members(rule)
        whole = len(rows) == len(blame.kinds)
        kinds, times = blame.kinds[rows], None if blame.times is None else blame.times[rows]

        def count(feature: Feature) -> Array:
            codes, cells = self.codes[feature], feature.size * blame.size
            counts, cell = np.zeros(cells), np.min_scalar_type(max(cells, 256))
            for part in slices(0, len(rows), max(BLOCK // 2, cells)):
                ids = (codes[part] if whole else codes.take(rows[part])).astype(cell) * blame.size + kinds[part]
                counts += np.bincount(ids, None if times is None else times[part], cells)
            return blame.sums(counts.reshape(feature.size, -1))

        found = map_threads(count, features, len(rows) * len(features))
        self._sums |= {(rule, feature): sums for feature, sums in zip(features, found, strict=True)}

    def _members(self, rule: Rule) -> Array:
        if rule not in self._rows:
            rows = self._members(rule[:-1])
            self._rows[rule] = rows.compress(rule[-1].holds(self.codes[rule[-1].feature].take(rows)))
        return self._rows[rule]


def _mean(loss: Array, weight: Array) -> float:
    return float(loss.sum() / total) if (total := weight.sum()) > 0 else 0.0


def _evidence(sums: Array) -> Array:
    """Rounded, so that the order of a sum does not decide a tie."""
    return np.where(sums[1] > 0, np.maximum(sums[0], 0) ** 2 / (2 * sums[1]), 0.0).round(6)


def _best_values(feature: Feature, sums: Array) -> tuple[tuple[int, ...], float, float]:
    """The bins, evidence and price of the best list of values. It is a list of the worst ones."""
    size = len(feature.bins.lows)
    order = np.argsort(-_evidence(sums[:, :size]), kind="stable")[:MOST_LISTED]
    evidence = _evidence(sums[:, order].cumsum(axis=1))
    # Every value beyond the first has a price, however few there are to choose from.
    prices = [log(size) + log(comb(size - 1, more)) / 2 + more for more in range(len(order))]
    at = int((evidence - prices).argmax())
    return tuple(sorted(order[: at + 1].tolist())), float(evidence[at]), prices[at]


def _best_range(feature: Feature, sums: Array) -> tuple[tuple[int, ...], float, float]:
    known = feature.bins.known
    starts, stops, missing, prices = _ranges(known, feature.size > known)
    below = np.concatenate([np.zeros((2, 1)), sums[:2].cumsum(axis=1)], axis=1)
    inside = below.take(stops, axis=1) - below.take(starts, axis=1)
    evidence = _evidence(inside + missing * sums[:2, -1:] if feature.size > known else inside)
    at = int((evidence - prices).argmax())
    return (*range(starts[at], stops[at]), *[known] * int(missing[at])), float(evidence[at]), float(prices[at])


@cache
def _ranges(known: int, has_missing: bool) -> tuple[Array, Array, Array, Array]:
    """Every range of so many bins: its start, its stop, whether it takes in the missing values, and its price."""
    starts, stops = np.triu_indices(known + 1, 1)
    # Neighbouring cuts select nearly the same rows, so a cut is priced as a choice among the root of their number.
    prices = ((starts > 0) * 1.0 + (stops < known)) * (log(2) + log(max(known - 1, 1)) / 2)
    if not has_missing:
        return starts, stops, np.zeros(len(starts)), prices
    starts, stops, missing = (
        np.r_[starts, 0, starts],
        np.r_[stops, 0, stops],
        np.arange(2 * len(stops) + 1) >= len(stops),
    )
    return starts, stops, missing, np.r_[prices, 0, prices + 1]
