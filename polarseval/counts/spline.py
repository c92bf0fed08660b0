"""The smooth calibration curve: a logistic regression of the outcome on a natural cubic spline of the log odds."""

from collections.abc import Callable

import numpy as np

from polarseval.caching import cached_property
from polarseval.counts.count import Reading, Statistic
from polarseval.counts.odds import finite_limits, log_odds, mean_weights
from polarseval.counts.ranking.sweep import Sweep
from polarseval.numeric.blocks import BLOCK, fill, map_blocks
from polarseval.numeric.groups import Groups
from polarseval.numeric.newton import Derivatives, inverse, maximise
from polarseval.numeric.traced import Array

# The quantiles at which the knots stand, from the highest score down. The two classes count equally in them, or with
# rare positives all the knots would lie where there are none.
KNOTS = np.array([0.95, 0.65, 0.35, 0.05])
TERMS = len(KNOTS)


class Spline:
    """The curve of each group, fitted to the steps of a sweep that has one for each distinct probability."""

    def __init__(self, sweep: Sweep) -> None:
        self.sweep, self.runs = sweep, sweep.runs
        runs, steps, ranked = sweep.runs, sweep.own, sweep.ranked
        self.mass = steps.pos + steps.neg
        logit = log_odds(sweep.thresholds)
        self._limits = finite_limits(logit, runs)
        balanced = np.nan_to_num(steps.tpr) + np.nan_to_num(steps.fpr)
        at = sweep.reaching(balanced, KNOTS, np.arange(runs.size))
        self._knots = logit[at].T.clip(*self._limits) if sweep.size else np.zeros((TERMS, 1))
        self.terms = self.terms_at(sweep.thresholds, runs)
        # Half a row of each class counts for the other, as in Platt's method, so that there is always a fit.
        half = mean_weights(ranked.sample, ranked.hits).min(axis=0) / 2
        low, high = (half / (runs.sum(each) + 2 * half) for each in (steps.neg, steps.pos))
        self.outcomes = runs.spread(low), 1 - runs.spread(high)  # of a negative and of a positive
        self._events = steps.neg * self.outcomes[0] + steps.pos * self.outcomes[1]
        self.total = runs.sum(self.mass)
        self.moved = 2 * half / self.total  # the share of the rows that count for the other class
        start = np.zeros((runs.size, TERMS))
        start[:, 0] = np.nan_to_num(log_odds(runs.sum(self._events) / self.total))
        beta, last, converged = maximise(self._derivatives, start, 1e-15)
        self.coefficients = np.where(converged[:, None], beta, np.nan)
        # How the coefficients move with a residual of unit mass, for each unit of its terms.
        self.response = inverse(last.information) / self.total[:, None, None]
        self.fitted = sigmoid(combine(self.terms, self.coefficients, runs))

    def terms_at(self, probability: Array, groups: Groups) -> Array:
        """The terms (terms, points) at these probabilities. They are straight beyond the outer knots."""
        terms = np.ones((TERMS, len(probability)))

        def block(rows: slice) -> None:
            spread = groups.part(rows).spread
            x, knots = log_odds(probability[rows]).clip(*map(spread, self._limits)), spread(self._knots)
            width, within = knots[-1] - knots[:-1], (np.minimum(x, knots[-1]) - knots[:-1]).clip(0)
            cubes = within * within * within / np.where(width > 0, width, 1) + 3 * width * (x - knots[-1]).clip(0)
            terms[1, rows], terms[2:, rows] = x - knots[1], cubes[:-1] - cubes[-1]

        map_blocks(block, len(probability), BLOCK // 4)
        return terms

    def products(self, weight: Array) -> Array:
        """Of the terms at the steps, a block at a time."""
        return self._add_up(lambda rows, part: products(self.terms[:, rows], weight[rows], part))

    def variance(self, spread: Array, terms: Array, groups: Groups) -> Array:
        """Of the curve's log odds at some points, given the covariance of the residuals times the terms."""
        covariance = self.response @ spread @ self.response

        def block(rows: slice) -> Array:
            x, part = terms[:, rows], groups.part(rows)
            return np.asarray(sum(x[i] * combine(x, covariance[:, i], part) for i in range(TERMS))).clip(0)

        return fill(block, terms.shape[1], BLOCK // 4)

    @cached_property
    def expected_spread(self) -> Array:
        """That covariance, if the curve is true and rows weigh what their class typically does."""
        negative, positive = self.runs.spread(self.sweep.typical)
        fitted = self.fitted
        return self.products(self.mass * fitted * (1 - fitted) * (positive * (1 - fitted) + negative * fitted))

    @cached_property
    def gap(self) -> Statistic:
        """The mean distance of the probabilities from the curve.

        Each row also counts for how it moves the curve. That adds up to 0 in the data, but lets intervals see the fit.
        """
        runs, sweep, fitted = self.runs, self.sweep, self.fitted
        gap = fitted - sweep.thresholds
        pull = runs.sum(self.terms * (np.sign(gap) * self.mass * fitted * (1 - fitted))).T
        lever = combine(self.terms, (self.response @ pull[..., None])[..., 0], runs)
        negative, positive = (np.abs(gap) + lever * (outcome - fitted) for outcome in self.outcomes)

        def mean(read: Reading) -> Array:
            steps = read.view(sweep.steps)
            return runs.sum(steps.neg * negative + steps.pos * positive) / runs.sum(steps.neg + steps.pos)

        return mean

    @cached_property
    def mean_error(self) -> Array:
        """The curve's standard error, averaged over the rows."""
        error = self.fitted * (1 - self.fitted) * np.sqrt(self.variance(self.expected_spread, self.terms, self.runs))
        return self.runs.sum(self.mass * error) / self.total

    def _derivatives(self, beta: Array) -> Derivatives:
        def block(rows: slice, part: Groups) -> Array:
            x, mass, events = self.terms[:, rows], self.mass[rows], self._events[rows]
            logit = combine(x, beta, part).clip(-700, 700)
            fitted = sigmoid(logit)
            likelihood = part.sum(mass * np.log(fitted) - logit * (mass - events))
            information = products(x, mass * fitted * (1 - fitted), part).reshape(part.size, -1)
            return np.column_stack([likelihood, part.sum(x * (events - mass * fitted)).T, information])

        sums = np.nan_to_num(self._add_up(block) / self.total[:, None])
        return Derivatives(sums[:, 0], sums[:, 1 : 1 + TERMS], sums[:, 1 + TERMS :].reshape(-1, TERMS, TERMS))

    def _add_up(self, block: Callable[[slice, Groups], Array]) -> Array:
        size = max(BLOCK // 4, 8 * self.runs.size)
        return np.asarray(np.sum(map_blocks(lambda rows: block(rows, self.runs.part(rows)), self.runs.length, size), 0))


def combine(terms: Array, coefficients: Array, groups: Groups) -> Array:
    """At each point, the terms times the coefficients (groups, terms) of its group."""
    if groups.size == 1:
        return np.asarray(coefficients[0] @ terms)
    return np.asarray(np.einsum("tn,tn->n", terms, groups.spread(coefficients.T)))


def sigmoid(logit: Array) -> Array:
    return np.asarray(1 / (1 + np.exp(-logit)))


def products(terms: Array, weight: Array, groups: Groups) -> Array:
    """The sums (groups, terms, terms) of a weight times each pair of terms."""
    if groups.size == 1:
        return np.asarray((terms * weight) @ terms.T)[None]
    return np.stack([groups.sum(terms * (each * weight)).T for each in terms], axis=1)
