"""A confidence interval for any metric."""

from typing import NamedTuple

import numpy as np

from polarseval.errors import EvalError
from polarseval.inference import bootstrap
from polarseval.inference.odds import ROUNDING, shares
from polarseval.inference.proportions import normal_quantile
from polarseval.inference.uncertainty import Uncertainty
from polarseval.metrics.request import Request
from polarseval.numeric.traced import Array

LEVEL = 0.95


class Interval(NamedTuple):
    lower: Array
    upper: Array
    method: str


def suits(method: str, request: Request) -> bool:
    if method in ("wilson", "exact"):
        return request.metric.trials is not None and request.average is None
    return method != "delong" or request.metric.name in ("auc", "gini")


class Estimate(Uncertainty):
    """A metric in each group, with its intervals."""

    def interval(self, level: float, method: str = "auto") -> Interval:
        if not suits(method, self.measure.request):
            meant = "auc and gini" if method == "delong" else "proportions"
            raise EvalError(
                f'ci_method="{method}" is for {meant}, not {self.measure.request.name}. Use "auto" or "bootstrap".'
            )
        if method == "auto":
            method = "wilson" if self.is_proportion else "gamma"
        if method in ("wald", "delong"):
            half = normal_quantile(level) * np.sqrt(self._plain_variance())
            lower, upper = self.value - half, self.value + half
        else:
            lower, upper = self._bootstrap(level) if method == "bootstrap" else self.odds.limits(level, method)
            low, high = self.ends
            lower, upper = low + lower * (high - low) - self.noise, low + upper * (high - low) + self.headroom
        lower, upper = lower.clip(*self.metric.range), upper.clip(*self.metric.range)
        # No data can show that there is no uncertainty.
        scale = np.maximum(np.abs(self.value), np.isfinite(self.metric.range).all())
        known = np.isfinite(self.value) & (upper - lower > ROUNDING * scale)
        lower, upper = np.minimum(lower, self.value), np.maximum(upper, self.value)
        return Interval(np.where(known, lower, np.nan), np.where(known, upper, np.nan), method)

    def _plain_variance(self) -> Array:
        if self.sample.clusters is None:
            return np.asarray(self.exact.squares.sum(axis=0))
        squares, clusters = self.exact.between_clusters
        return np.where(clusters > 1, squares * clusters / (clusters - 1), np.nan)

    def _bootstrap(self, level: float) -> tuple[Array, Array]:
        """Resamples hold only rows that were seen, so for each limit a draw of half an unseen row joins them."""
        coarse, values = bootstrap.replicates(self.measure.statistic(bootstrap.STEPS), self.sample)
        low, high = self.ends
        hits, misses = shares(((values + (self.value - coarse) - low) / (high - low)).clip(0, 1))
        unseen = np.random.default_rng(self.sample.settings.seed + 1).gamma(0.5, size=(len(hits), 1))
        lower = bootstrap.percentiles(hits / (1 + unseen * self.odds.misses.row), level)[0]
        return lower, 1 - bootstrap.percentiles(misses / (1 + unseen * self.odds.hits.row), level)[0]
