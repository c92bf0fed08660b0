"""The smooth calibration curve at some probabilities, with its pointwise band."""

import numpy as np

from polarseval.counts.spline import Spline, combine, products, sigmoid
from polarseval.decisions.shapes import Curve
from polarseval.inference.odds import degrees
from polarseval.inference.proportions import t_quantile
from polarseval.numeric.groups import Groups, Runs, compact
from polarseval.numeric.traced import Array


def smooth_curve(spline: Spline, probability: Array, runs: Runs, level: float | None) -> Curve:
    """The band is normal in the log odds.

    Its variance is the larger of what the curve implies and what the residuals show. The first misses weights that
    differ within a class, and the second is too small where there are few events.
    """
    terms = spline.terms_at(probability, runs)
    logit = combine(terms, spline.coefficients, runs)
    if level is None:
        return {"observed": sigmoid(logit)}
    sweep = spline.sweep
    dof: Array | float = np.inf
    squares = sweep.rows.steps(sweep.count.moment(2))
    negative, positive = (outcome - spline.fitted for outcome in spline.outcomes)
    spreads = [spline.expected_spread, spline.products(squares.neg * negative**2 + squares.pos * positive**2)]
    if sweep.ranked.sample.clusters is not None:
        between, clusters = _between_clusters(spline, np.append(negative, positive))
        between *= (clusters / degrees(clusters))[:, None, None]
        # The clusters multiply what the curve implies as they do, on the whole, what the residuals show.
        effect = np.divide(*((spline.response * each).sum(axis=(1, 2)) for each in (between, spreads[1])))
        spreads = [spreads[0] * np.fmax(effect, 1)[:, None, None], between]
        dof = runs.spread(degrees(clusters))
    variance = np.max([spline.variance(each, terms, runs) for each in spreads], axis=0)
    half = t_quantile(level, dof) * np.sqrt(variance)
    return {"observed": sigmoid(logit), "lower": sigmoid(logit - half), "upper": sigmoid(logit + half)}


def _between_clusters(spline: Spline, residuals: Array) -> tuple[Array, Array]:
    """The covariance of the clusters' residuals times the terms, and how many equal clusters there are in a group."""
    sweep, sample = spline.sweep, spline.sweep.ranked.sample
    groups, clusters = sample.groups, sample.clusters
    assert clusters is not None
    used, unit = compact(groups.ids * clusters.size + clusters.ids, groups.size * clusters.size)
    units, owners = Groups.of(unit, len(used)), Groups.of(used // max(clusters.size, 1), groups.size)
    each = residuals[sweep.count.members.bins.ids] * (1 if sample.mass is None else sample.mass)
    sums, sizes = units.sum(spline.terms[:, sweep.rows.index] * each), units.total(sample.mass)
    return products(sums, np.ones(len(used)), owners), owners.sum(sizes) ** 2 / owners.sum(sizes**2)
