"""Large-sample variance of any statistic, from its influence function."""

from dataclasses import dataclass

import numpy as np

from polarseval.counts.count import Count, Reading, Statistic
from polarseval.inputs.sample import Sample
from polarseval.numeric.blocks import map_blocks
from polarseval.numeric.groups import Groups, compact
from polarseval.numeric.traced import Array, gradients, leaf, plain


@dataclass
class Spread:
    """Sums in each group of the second, third and fourth powers of the independent units' influences."""

    variance: Array
    third: Array
    fourth: Array
    units: Array

    @property
    def dof(self) -> Array:
        """Satterthwaite's degrees of freedom: few where a few units make up the variance."""
        unevenness = self.fourth / self.variance**2 - 1 / self.units
        return np.fmin(2 / np.maximum(unevenness, 0), self.units - 1)

    @property
    def skewness(self) -> Array:
        return self.third / self.variance**1.5


def slopes(statistic: Statistic) -> dict[Count, Array]:
    """How the statistic moves with each sum that it reads."""
    read = Reading(lambda count: leaf(count.total))
    result = statistic(read)
    if plain(result) is result:
        return {}
    return dict(zip(read.counts, gradients(result, list(read.counts.values())), strict=True))


def spread(statistic: Statistic, sample: Sample) -> Spread:
    found = slopes(statistic)
    if sample.clusters is not None:
        return _between_clusters(_row_influence(found, sample), sample, sample.clusters)
    found = {count: slope if count.inflation is None else slope * count.inflation() for count, slope in found.items()}
    units = sample.groups.total(sample.moment(0))
    if len(found) == 1 and (count := next(iter(found))).owners is not None:
        return Spread(*_power_sums(found[count], [count.moment(k) for k in (2, 3, 4)], count.owners()), units)
    influence = _row_influence(found, sample)
    return Spread(*_power_sums(influence, [sample.moment(k) for k in (2, 3, 4)], sample.groups), units)


def effective_size(total: Statistic, sample: Sample) -> Array:
    """How many equal, independent units a sum of weights is worth (Kish, 1965)."""
    if sample.clusters is None:
        squares = total(Reading.of_power(2))
    else:
        sums, owners = _cluster_sums(_row_influence(slopes(total), sample), sample, sample.clusters)
        squares = owners.sum(sums**2)
    return np.where(squares > 0, total(Reading()) ** 2 / squares, 0.0)


def _row_influence(found: dict[Count, Array], sample: Sample) -> Array:
    """The slope in each row's mass."""
    influence = np.zeros(sample.height)
    for count, slope in found.items():
        bins, factor, rows = count.members
        each = bins.spread(slope) if factor is None else bins.spread(slope) * factor
        influence += each if rows is None else np.bincount(rows, np.broadcast_to(each, len(rows)), sample.height)
    return influence


def _power_sums(influence: Array, moments: list[Array | None], groups: Groups) -> tuple[Array, Array, Array]:
    def sums(rows: slice) -> list[Array]:
        x = influence[rows]
        square = x * x
        powers = zip((square, square * x, square * square), moments, strict=True)
        return [groups.part(rows).sum(power if moment is None else power * moment[rows]) for power, moment in powers]

    second, third, fourth = np.sum(map_blocks(sums, len(influence), groups.block), axis=0)
    return second, third, fourth


def _cluster_sums(influence: Array, sample: Sample, clusters: Groups) -> tuple[Array, Groups]:
    """The influence of each cluster within each group, and that group."""
    groups, mass = sample.groups, sample.mass
    used, unit = compact(groups.ids * clusters.size + clusters.ids, groups.size * clusters.size)
    sums = Groups.of(unit, len(used)).sum(influence if mass is None else influence * mass)
    return sums, Groups.of(used // max(clusters.size, 1), groups.size)


def _between_clusters(influence: Array, sample: Sample, clusters: Groups) -> Spread:
    sums, owners = _cluster_sums(influence, sample, clusters)
    units = owners.total(None)
    correction = np.where(units > 1, np.sqrt(units / (units - 1)), np.nan)
    return Spread(*_power_sums(sums * owners.spread(correction), [None] * 3, owners), units)
