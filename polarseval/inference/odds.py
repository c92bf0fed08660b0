"""Any metric as the odds of hits against misses. Every default interval, and the test of a segment, is made from these.

A metric's distance from the bottom of its range is its hits, and its distance from the top its misses. For a
proportion they are counts of rows. For any other metric they still behave like weighted counts: sums of many positive
parts. Such a sum is close to a gamma distribution with its mean and variance (Fay and Feuer, 1997), which is as skewed
as a count of few events should be. A sample shows no variance for a kind of row that it lacks, so each limit also
allows for an unseen row on its own side.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from polarseval.inference.proportions import t_quantile, wilson_odds
from polarseval.numeric.traced import Array

# A relative difference below this is rounding.
ROUNDING = 1e-13
Pair = Iterable[Array]


class Side(NamedTuple):
    """The hits or the misses: their sum, its variance, and what one unseen row could add to it."""

    mass: Array
    variance: Array
    row: Array

    @classmethod
    def of(cls, mass: Array, variance: Array, row: Array) -> Self:
        """An unseen row can be at least as large as the seen ones typically are."""
        seen = np.where(mass > 0, np.minimum(variance / mass, 2 * mass), 0.0)
        return cls(mass, seen * mass, np.fmax(row, seen))

    def plus(self, rows: float) -> "Side":
        """With so many unseen rows added."""
        return Side(self.mass + rows * self.row, self.variance + rows * self.row**2, self.row)

    @property
    def size(self) -> Array:
        """What a seen row typically adds, or else an unseen one."""
        return np.where(self.mass > 0, self.variance / self.mass, self.row)

    @property
    def events(self) -> Array:
        """How many equal, independent rows the sum is worth."""
        return np.where(self.mass > 0, self.mass**2 / self.variance, 0.0)


@dataclass
class Odds:
    """`dof` is the degrees of freedom of a variance that was estimated from clusters."""

    hits: Side
    misses: Side
    dof: Array | float = np.inf

    @classmethod
    def of(cls, masses: Pair, variances: Pair, rows: Pair, dof: Array | float = np.inf) -> Self:
        """Each pair is of the hits and of the misses."""
        hits, misses = map(Side.of, masses, variances, rows)
        return cls(hits, misses, dof)

    @property
    def sides(self) -> tuple[Side, Side]:
        return self.hits, self.misses

    def clustered(self, effect: Array, rows: Array, clusters: Array) -> "Odds":
        """For so many rows in so many clusters, which multiply the variance by `effect`."""
        # Errors may come a whole cluster at a time. After k independent ones, the next is the largest with chance
        # 1 / (k + 1), so that is the share of a whole cluster that an unseen one gets.
        seen = np.minimum(self.hits.events, self.misses.events) / effect
        unseen = np.maximum(effect, rows / clusters / (seen + 1))
        hits, misses = (Side(x.mass, x.variance * effect, x.row * unseen) for x in self.sides)
        return Odds(hits, misses, degrees(clusters))

    def limits(self, level: float | Array, method: str) -> tuple[Array, Array]:
        """The limits of hits / (hits + misses), by "gamma", "wilson" or "exact"."""
        z = t_quantile(level, self.dof)
        return _lower(self.hits, self.misses, z, method), 1 - _lower(self.misses, self.hits, z, method)


def shares(rate: Array) -> Array:
    """The hits and the misses, of a place from 0 to 1 in the range."""
    both = np.stack([rate, 1 - rate])
    return np.where(both < ROUNDING, 0.0, both)


def degrees(units: Array) -> Array:
    """The degrees of freedom of a variance. A single row or cluster shows none."""
    return np.where(units > 1 + 1e-9, units - 1, np.nan)


def design_effect(between: Array, within: Array, rows: Array, clusters: Array) -> Array:
    """The variance from clusters over that from rows. Where they show none, a cluster's rows may all be copies."""
    effect = between / within * clusters / degrees(clusters)
    return np.where((effect > 1e-9) & (within > ROUNDING**2), effect, rows / clusters)


def _lower(hits: Side, misses: Side, z: Array | float, method: str) -> Array:
    # For equal rows, half an unseen row gives nearly the mid-p limit, and a whole one Clopper and Pearson's. Wilson's
    # has an allowance of its own, so there the row only brings its size.
    unseen = 0.5 if method == "gamma" else 1.0
    more = misses.plus(unseen)
    a, b = hits.events, more.events
    if method == "gamma":
        factor = _gamma_ratio(1 / (9 * a), 1 / (9 * b), z)
        # An unseen row that is far larger than the seen ones skews the sum more than its mean and variance tell.
        # This is the term of Cornish and Fisher's expansion for that excess. It is 0 where all rows are equal.
        third = np.nan_to_num(misses.variance**2 / misses.mass) + unseen * misses.row**3
        factor /= 1 + (z * z - 1) / 3 * np.nan_to_num(third / more.variance - more.variance / more.mass) / more.mass
    elif method == "wilson":
        factor = wilson_odds(a, np.maximum(b - unseen, 0), z) * b / a
    else:
        from scipy.special import betaincinv, ndtr

        share = betaincinv(a, b, ndtr(-z))
        factor = share / (1 - share) * b / a
    return np.where(a == 0, 0.0 * z, hits.mass * factor / (hits.mass * factor + more.mass))


def _gamma_ratio(top: Array, bottom: Array, z: Array | float) -> Array:
    """The lower quantile of a ratio of two gammas of mean 1, from the variances of their cube roots.

    Those roots are close to normal (Paulson, 1942), and the exact quantile would be far slower.
    """
    a, b = 1 - top, 1 - bottom
    root = (a * a - z * z * top) / (a * b + z * np.sqrt(a * a * bottom + (b * b - z * z * bottom) * top))
    return np.where(a <= z * np.sqrt(top), 0.0, root**3)


def chance_of_trailing(first: Odds, second: Odds, unseen: float) -> Array:
    """The one-sided p-value of the first's odds being lower than the second's, with so many unseen rows against."""
    from scipy.special import stdtr

    raising, lowering = (first.hits.plus(unseen), second.misses.plus(unseen)), (first.misses, second.hits)
    root = np.cbrt(lowering[0].mass * lowering[1].mass / (raising[0].mass * raising[1].mass))
    top, bottom = (sum(1 / (9 * np.where(x.mass > 0, x.events, np.inf)) for x in pair) for pair in (raising, lowering))
    dof = np.minimum(first.dof, second.dof)
    return np.asarray(stdtr(dof, (1 - top - root * (1 - bottom)) / np.sqrt(top + root**2 * bottom)))
