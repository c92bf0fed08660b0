"""The sums behind the calibration slope and intercept."""

from collections.abc import Iterator
from functools import cache, partial
from itertools import islice

import numpy as np

from polarseval.caching import cached_property
from polarseval.counts.count import Count, Members, Statistic
from polarseval.counts.losses import BinaryForecast, one_event
from polarseval.counts.odds import log_odds
from polarseval.inputs.sample import Sample
from polarseval.numeric.blocks import BLOCK, as_floats, map_blocks
from polarseval.numeric.groups import Groups, Runs
from polarseval.numeric.newton import Derivatives, maximise
from polarseval.numeric.traced import Array

FIRST_ROWS = 1 << 16
# A score so many times as large as the usual ones is a stray, such as a mask or a code for "none".
STRAY = 1e6


class LogitFit:
    """The logistic regression, in each group, of the outcome on the logit of its predicted probability.

    Finite values given as `logit` take the place of that logit.
    """

    def __init__(self, sample: Sample, forecast: BinaryForecast, logit: Array | None = None) -> None:
        self.sample = sample
        self._event = partial(one_event, sample, lambda: forecast)
        self._runs = Runs(np.arange(1, sample.groups.size + 1))
        self.hits = forecast.hits
        self.positives, self.negatives = self.hits, ~self.hits
        if logit is None:
            tiny = np.finfo(float).eps
            logit = log_odds(np.clip(forecast.probability, tiny, 1 - tiny))
            # The logit of a probability of 0 or 1 is only where it was clipped, so such rows alone give no fit.
            unsure = (forecast.probability > 0) & (forecast.probability < 1)
            self.positives, self.negatives = self.hits & unsure, ~self.hits & unsure
        self.logit = logit
        # The terms take several arrays, which should all stay in the cache.
        self._block = BLOCK // 4 if sample.groups.size == 1 else sample.groups.block

    def line(self) -> Array:
        """The intercept and the slope (groups, 2). They are NaN where there is no fit."""
        return self._solve(2, self._overlap())[0]

    @cached_property
    def slope(self) -> Statistic:
        start, (g0, g1, h00, h01, h11) = self._fit(2, self._overlap())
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

    def _overlap(self) -> Array:
        """Unless the classes overlap, the slope grows without bound."""

        def among(rows: slice) -> Array:
            low, high = (
                [self._lowest(sign * self.logit[rows], each[rows]) for each in (self.positives, self.negatives)]
                for sign in (1, -1)
            )
            return np.asarray((low[0] < -high[1]) & (low[1] < -high[0]))

        # The first rows mostly show it already.
        return np.array([True]) if self.sample.groups.size == 1 and among(slice(FIRST_ROWS)) else among(slice(None))

    def _lowest(self, x: Array, among: Array) -> Array:
        groups = self.sample.groups
        x = np.where(among, x, np.inf)
        if groups.size == 1:
            return np.array([x.min(initial=np.inf)])
        lowest = np.full(groups.size, np.inf)
        np.minimum.at(lowest, groups.ids, x)
        return lowest

    def _sums(self, beta: Array, step: int = 1, first: int | None = None) -> Array:
        """The (`first` few) terms added up in each group. With one group, a step takes only every so many rows."""
        groups, mass = self.sample.groups, self.sample.mass
        logit, hits = self.logit[::step], self.hits[::step]

        def block(rows: slice) -> list[Array]:
            part, terms = groups.part(rows), islice(_terms(logit, hits, groups, beta, rows), first)
            return [part.sum(term if mass is None else term * mass[::step][rows]) for term in terms]

        return np.asarray(np.sum(map_blocks(block, len(hits), self._block), axis=0))

    def _solve(self, terms: int, exists: Array) -> tuple[Array, Array]:
        """The coefficients with NaN where there is no fit, and as the search left them."""
        groups = self.sample.groups
        scale = np.where(exists, 1 / groups.total(self.sample.mass), 0)

        def derivatives(beta: Array, step: int = 1) -> Derivatives:
            total = (self._sums(beta, step) * scale * step).T
            information = total[:, [2, 3, 3, 4] if terms == 2 else [1]].reshape(-1, terms, terms)
            return Derivatives(total[:, -1], total[:, :terms], information)

        # Extreme scores would leave the likelihood so flat at a slope of 1 that Newton's steps go astray.
        largest = max(self.logit.max(initial=10), -self.logit.min(initial=0))
        if largest > STRAY:
            # From the slope that suits a stray such as -1e30, the steps would be too short to tell from the end.
            size = np.abs(self.logit)
            largest = size.max(initial=10, where=size <= STRAY * np.median(size[size > 0]))
        start = np.tile([0.0, 10 / largest][:terms], (groups.size, 1))
        if groups.size == 1 and (step := self.sample.height // FIRST_ROWS) > 2:
            # Starting from the fit of a few rows saves most of the steps on all of them, if those few have a fit.
            first = maximise(partial(derivatives, step=step), start)
            start = first.coefficients if first.derivatives.information[0, 0, 0] > 10 / FIRST_ROWS else start
        beta, _, converged = maximise(derivatives, start)
        return np.where((exists & converged)[:, None], beta, np.nan), beta

    def _fit(self, terms: int, exists: Array) -> tuple[Array, list[Count]]:
        """The last coefficient, and the counts for one more Newton step, through which intervals see the rows."""
        sample, groups = self.sample, self.sample.groups
        found, beta = self._solve(terms, exists)
        size, logit, hits, block = 3 * terms - 1, self.logit, self.hits, self._block

        @cache
        def each() -> Array:
            whole = np.empty((size, sample.height))

            def keep(rows: slice) -> None:
                for row, term in zip(whole, _terms(logit, hits, groups, beta, rows), strict=False):
                    row[rows] = term

            map_blocks(keep, sample.height, block)
            return whole

        # Weights and intervals need each row's terms, and then their sums cost little more.
        totals = None if sample.weighted or sample.settings.ci else self._sums(beta, first=size)

        def count(i: int) -> Count:
            return Count(sample, lambda: Members(groups, each()[i]), None if totals is None else lambda _: totals[i])

        return found[:, -1], [count(i) for i in range(size)]


def _terms(logit: Array, hits: Array, groups: Groups, beta: Array, rows: slice) -> Iterator[Array]:
    """Each row's gradient and information, and last its log-likelihood. One array is reused for the products."""
    x, y = logit[rows], as_floats(hits[rows])
    own = beta if len(beta) == 1 else beta[groups.ids[rows]]
    against = x * -own[:, 1] if beta.shape[1] == 2 else -x
    against -= own[:, 0]
    fitted = np.exp(against.clip(-700, 700, out=against))
    fitted += 1
    np.reciprocal(fitted, out=fitted)
    yield (term := y - fitted)
    if beta.shape[1] == 2:
        yield np.multiply(term, x, out=term)
    yield np.multiply(np.subtract(1, fitted, out=term), fitted, out=term)
    for _ in range(2 * beta.shape[1] - 2):
        yield np.multiply(term, x, out=term)
    against *= np.subtract(1, y, out=term)
    yield np.add(np.log(fitted, out=fitted), against, out=term)
