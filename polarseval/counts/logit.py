"""The sums behind the calibration slope and intercept."""

from functools import cache, partial

import numpy as np

from polarseval.caching import cached_property
from polarseval.counts.count import Count, Members, Statistic
from polarseval.counts.losses import BinaryForecast, one_event
from polarseval.inputs.sample import Sample
from polarseval.numeric.blocks import map_blocks
from polarseval.numeric.groups import Groups, Runs
from polarseval.numeric.newton import Derivatives, maximise
from polarseval.numeric.traced import Array


class LogitFit:
    """The logistic regression, in each group, of the outcome on the logit of its predicted probability."""

    def __init__(self, sample: Sample, forecast: BinaryForecast) -> None:
        self.sample = sample
        self._event = partial(one_event, sample, lambda: forecast)
        self._runs = Runs(np.arange(1, sample.groups.size + 1))
        self.hits = forecast.hits
        tiny = np.finfo(float).eps
        probability = np.clip(forecast.probability, tiny, 1 - tiny)
        self.logit = np.log(probability / (1 - probability))
        # The logit of a probability of 0 or 1 is only where it was clipped, so such rows alone give no fit.
        unsure = (forecast.probability > 0) & (forecast.probability < 1)
        self.positives, self.negatives = self.hits & unsure, ~self.hits & unsure

    @cached_property
    def slope(self) -> Statistic:
        # Unless the classes overlap, the slope grows without bound.
        overlap = (self._lowest(self.logit, self.positives) < -self._lowest(-self.logit, self.negatives)) & (
            self._lowest(self.logit, self.negatives) < -self._lowest(-self.logit, self.positives)
        )
        start, (g0, g1, h00, h01, h11) = self._fit(2, overlap)
        logit, runs, event, groups, mass = self.logit, self._runs, self._event, self.sample.groups, self.sample.mass

        def unseen(_: Count) -> tuple[Runs, Array]:
            """A surprising row can lie as far from the middle of the fit as rows typically do."""
            squares = (logit - groups.spread(h01.total / h00.total)) ** 2
            return runs, event() * np.sqrt(groups.sum(squares if mass is None else squares * mass) / groups.total(mass))

        g1.unseen = unseen
        return lambda r: start + (r[h00] * r[g1] - r[h01] * r[g0]) / (r[h00] * r[h11] - r[h01] ** 2)

    @cached_property
    def intercept(self) -> Statistic:
        """With the slope held at 1."""
        both = np.isfinite(self._lowest(self.logit, self.positives) + self._lowest(self.logit, self.negatives))
        start, (g0, h00) = self._fit(1, both)
        runs, event = self._runs, self._event
        g0.unseen = lambda _: (runs, event())
        return lambda r: start + r[g0] / r[h00]

    def _lowest(self, x: Array, among: Array) -> Array:
        groups = self.sample.groups
        x = np.where(among, x, np.inf)
        if groups.size == 1:
            return np.array([x.min(initial=np.inf)])
        lowest = np.full(groups.size, np.inf)
        np.minimum.at(lowest, groups.ids, x)
        return lowest

    def _fit(self, terms: int, exists: Array) -> tuple[Array, list[Count]]:
        """The last coefficient, and the counts for one more Newton step, through which intervals see the rows."""
        sample, groups, mass = self.sample, self.sample.groups, self.sample.mass
        row_terms = partial(_terms, self.logit, self.hits, groups)
        scale = np.where(exists, 1 / groups.total(mass), 0)

        def sums(beta: Array) -> Array:
            def block(rows: slice) -> list[Array]:
                part = groups.part(rows)
                return [part.sum(term if mass is None else term * mass[rows]) for term in row_terms(beta, rows)]

            return np.asarray(np.sum(map_blocks(block, sample.height, groups.block), axis=0))

        def derivatives(beta: Array) -> Derivatives:
            total = (sums(beta) * scale).T
            information = total[:, [3, 4, 4, 5] if terms == 2 else [2]].reshape(-1, terms, terms)
            return Derivatives(total[:, 0], total[:, 1 : 1 + terms], information)

        # Extreme scores would leave the likelihood so flat at a slope of 1 that Newton's steps go astray.
        slope = 10 / np.abs(self.logit).max(initial=10)
        beta, _, converged = maximise(derivatives, np.tile([0.0, slope][:terms], (groups.size, 1)))
        totals = sums(beta)
        each = cache(lambda: row_terms(beta, slice(0, sample.height)))

        def count(i: int) -> Count:
            return Count(sample, lambda: Members(groups, each()[i]), None if sample.weighted else lambda _: totals[i])

        return np.where(exists & converged, beta[:, -1], np.nan), [count(i) for i in range(1, len(totals))]


def _terms(logit: Array, hits: Array, groups: Groups, beta: Array, rows: slice) -> list[Array]:
    """Each row's log-likelihood, gradient and information."""
    x, y = logit[rows], hits[rows]
    own = beta if len(beta) == 1 else beta[groups.ids[rows]]
    eta = np.clip(own[:, 0] + (x * own[:, 1] if beta.shape[1] == 2 else x), -700, 700)
    fitted = 1 / (1 + np.exp(-eta))
    residual, spread = y - fitted, fitted * (1 - fitted)
    terms = [residual, residual * x, spread, spread * x, spread * x * x] if beta.shape[1] == 2 else [residual, spread]
    return [np.log(fitted) - eta * ~y, *terms]
