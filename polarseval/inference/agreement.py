"""The interval of a coefficient of agreement. The raters are fixed, and the items are a random sample."""

from collections.abc import Callable

import numpy as np

from polarseval.counts.count import Count, Members
from polarseval.inference.influence import Influence, effective_size
from polarseval.inference.odds import Odds, degrees, design_effect, shares
from polarseval.inputs.sample import Sample
from polarseval.metrics.agreement import Ratings
from polarseval.numeric.groups import Groups
from polarseval.numeric.traced import Array


def limits(formula: Callable[[Array], Array], ratings: Ratings, sample: Sample, level: float) -> tuple[Array, Array]:
    """The gamma interval within the range from -1 to 1. `formula` takes the items' masses."""
    items = Count(sample, lambda: Members(Groups.of(np.arange(sample.height), sample.height)))
    counted = Count(sample, lambda: Members(sample.groups, ratings.counted))
    influence = Influence(lambda read: formula(read[items]), sample)
    value, size = influence.value, effective_size(lambda read: read[counted])
    # One more item moves the coefficient by its disagreement over that of all the items by chance.
    reach = 1 / (size * ratings.differ_by_chance(items.total))
    own = shares((value.clip(-1, 1) + 1) / 2)
    moves = np.where(own[::-1] > 0, 2 * own[::-1], np.nan)
    # At an end of the range the larger side moves nothing, so it is given the variance that it has in a proportion.
    variances = np.where(np.isnan(moves), own / size, influence.squares / moves**2)
    odds = Odds.of(own, variances, [reach / 2] * 2, degrees(size))
    if sample.clusters is not None:
        clusters = effective_size(lambda read: read[counted], sample)
        effect = design_effect(influence.between_clusters[0], influence.squares.sum(axis=0), size, clusters)
        odds = odds.clustered(effect, size, clusters)
    lower, upper = odds.limits(level, "gamma")
    known = np.where(np.isfinite(odds.dof), value, np.nan)
    return np.minimum(2 * lower - 1, known), np.maximum(2 * upper - 1, known)
