"""Weights that give the earlier rows the shares that the features have in the later ones (raking)."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from itertools import combinations

import numpy as np

from polarseval.diagnosis.rules import Feature
from polarseval.diagnosis.stability import chi_squared
from polarseval.inputs.sample import Sample
from polarseval.inputs.tally import POWERS, Tally
from polarseval.numeric.groups import compact
from polarseval.numeric.traced import Array

# A value with fewer earlier rows than this says too little of how the model did on it, so it counts as new.
FEWEST_ROWS = 5
# A column whose two sides have less than this share of their rows in common, such as the date, only names the side.
LEAST_OVERLAP = 0.1
# So many features are balanced whether or not their shares clearly moved, given so many rows for each of their values.
USUAL_FEATURES, ROWS_IN_CELL = 6, 20
MOST_TERMS = 20
# The chance that a search among unchanged columns picks one. That would only cost some precision.
MOVED = 0.01
CROSSED_BINS = 5
SWEEPS, TOLERANCE = 50, 1e-7


class Term:
    """A feature, or a crossing of two, whose values are to have equal shares on both sides."""

    def __init__(self, codes: Array, size: int, after: Array) -> None:
        self.codes, self.size, self._after = codes, size, after

    def sums(self, x: Array) -> Array:
        """(before and after, values)"""
        return np.bincount(self.codes * np.intp(2) + self._after, x, 2 * self.size).reshape(-1, 2).T

    def shares(self, mass: Array) -> Array:
        sums = self.sums(mass)
        return np.asarray(sums / sums.sum(axis=1, keepdims=True))

    def shift(self, mass: Array, squares: Array) -> tuple[float, float]:
        """The p-value of equal shares, and a measure of their gap that still orders those of 0."""
        from scipy.special import chdtrc

        sides = (np.r_[own.sum(), own, square] for own, square in zip(self.sums(mass), self.sums(squares), strict=True))
        dof, statistic = chi_squared(*sides)
        # Rounded, so that the order of the rows cannot settle a tie.
        return float(np.float32(chdtrc(dof, statistic))), float(np.float32((dof - statistic) / np.sqrt(dof)))


class Balance:
    """`ratio` multiplies the weights. It is 0 for rows with no counterpart, and 1 for the other later rows.

    Both sides then have the same mass. Without terms, that is all that it does.
    """

    def __init__(self, sample: Sample, after: Array, terms: Sequence[Term] = ()) -> None:
        self.sample, self.after, self.terms = sample, after, terms
        self.rows, self.mass, self.squares = (_moment(sample, power) for power in POWERS)
        self.matched, before = np.ones(sample.height, bool), None
        # Leaving out the rows of one value may leave another with too few.
        while before != (before := np.count_nonzero(self.matched)):
            for term in terms:
                earlier, later = term.sums(self.rows * self.matched)
                self.matched &= ((earlier >= FEWEST_ROWS) & (later > 0))[term.codes]
        later = self.mass * (self.matched & after)
        self.coverage = later.sum() / self.mass[after].sum()
        self._earlier = at = np.flatnonzero(self.matched & ~after)
        self._codes = [term.codes[at].astype(np.intp) for term in terms]
        targets, weights = [term.sums(later)[1] for term in terms], self.mass[at] * (later.sum() / self.mass[at].sum())
        for _ in range(SWEEPS):
            gaps = [0.0]
            for codes, target in zip(self._codes, targets, strict=True):
                factor = np.where(target > 0, target / np.bincount(codes, weights, len(target)), 1.0)
                weights *= factor[codes]
                gaps.append(np.abs(factor - 1).max())
            if max(gaps) < TOLERANCE:
                break
        self.ratio = self.matched * 1.0
        self.ratio[at] = weights / self.mass[at]

    def explained(self, values: Array) -> tuple[Array, Array]:
        """For matched rows, the fit of the earlier ones' values to the terms; and those rows' residuals.

        A row pulls the fit toward itself, the more so the heavier it is among its value's rows. The residuals are
        enlarged by as much.
        """
        at = self._earlier
        weights, rest = (self.mass * self.ratio)[at], values[at]
        totals = [np.bincount(codes, weights, term.size) for codes, term in zip(self._codes, self.terms, strict=True)]
        effects, scale = [np.zeros(term.size) for term in self.terms], np.abs(rest).max(initial=0)
        for _ in range(SWEEPS):
            gaps = [0.0]
            for codes, total, effect in zip(self._codes, totals, effects, strict=True):
                step = np.nan_to_num(np.bincount(codes, weights * rest, len(total)) / total)
                effect += step
                rest -= step[codes]
                gaps.append(np.abs(step).max())
            if max(gaps) <= TOLERANCE * scale:
                break
        fit, residuals, pull = np.zeros(len(values)), np.zeros(len(values)), np.zeros(len(at))
        one = (self.squares / self.mass * self.ratio)[at]
        for term, codes, total, effect in zip(self.terms, self._codes, totals, effects, strict=True):
            fit += effect[term.codes]
            pull += one / total[codes]
        residuals[at] = rest / np.sqrt(1 - np.minimum(pull, 0.75))
        return fit * self.matched, residuals


def choose(sample: Sample, after: Array, features: Sequence[Feature]) -> tuple[Balance, list[Feature], list[Feature]]:
    """The balance of all the features; those whose shares clearly moved; and those that cannot be balanced."""
    balance = Balance(sample, after)
    terms = {each: Term(each.codes, each.size, after) for each in features}
    apart = [each for each in features if terms[each].shares(balance.mass).min(axis=0).sum() < LEAST_OVERLAP]
    shifts = {each: terms[each].shift(balance.mass, balance.squares) for each in features if each not in apart}
    usable = sorted(shifts, key=shifts.__getitem__)
    moved = [each for each in usable if shifts[each][0] * len(usable) < MOVED]

    # Where no move shows, balancing is a precaution, which must not cost many rows.
    smaller = min(balance.rows[side].sum() for side in (after, ~after))
    affordable = np.cumsum([each.size for each in usable]) <= smaller / ROWS_IN_CELL
    first = [each for i, each in enumerate(usable[:USUAL_FEATURES]) if not i or affordable[i] or each in moved]
    chosen = [each for each in first if each in moved or Balance(sample, after, [terms[each]]).coverage > 1 - MOVED]
    balance = Balance(sample, after, [terms[each] for each in chosen])
    if balance.coverage < LEAST_OVERLAP:
        chosen, balance = [], Balance(sample, after)

    # Then whatever still differs: another feature, or a crossing whose columns kept their shares.
    others = [terms[each] for each in usable if each not in chosen]
    others += [_crossing(*pair, after) for pair in combinations(first, 2)]
    while others and len(balance.terms) < MOST_TERMS:
        weights = balance.mass * balance.ratio, balance.squares * balance.ratio**2
        found = {term: term.shift(*weights) for term in others}
        others = sorted((term for term in others if found[term][0] * len(found) < MOVED), key=found.__getitem__)
        if others and (wider := Balance(sample, after, [*balance.terms, others.pop(0)])).coverage >= LEAST_OVERLAP:
            balance = wider
    return balance, moved, apart


def _crossing(first: Feature, second: Feature, after: Array) -> Term:
    a, b = (
        np.where(bins < each.bins.known, bins * CROSSED_BINS // each.bins.known, bins)[each.codes]
        if each.ordered and each.bins.known > CROSSED_BINS
        else bins[each.codes]
        for each, bins in ((first, np.arange(first.size)), (second, np.arange(second.size)))
    )
    used, codes = compact(a * second.size + b, first.size * second.size)
    return Term(codes.astype(np.min_scalar_type(len(used))), len(used), after)


def _moment(sample: Sample, power: int) -> Array:
    moment = sample.moment(power)
    return np.ones(sample.height) if moment is None else moment


def reweighted(sample: Sample, ratio: Array) -> Sample:
    """The same rows with their weights multiplied. A ratio of 0 is taken as 1: put those rows in a group apart."""
    other, ratio = copy(sample), np.where(ratio > 0, ratio, 1.0)
    other.task = replace(sample.task, titles={"weight": "weight"} | sample.task.titles)
    other.tally = Tally(sample.rows, {power: _moment(sample, power) * ratio**power for power in POWERS}, sample.unit)
    other._moments = {}
    return other
