"""Large-sample variance of any statistic, from its influence function."""

from dataclasses import dataclass

import numpy as np

from polarseval.caching import cached_property
from polarseval.counts.count import Reading, Statistic
from polarseval.inputs.sample import Sample
from polarseval.numeric.blocks import RowValues, fill, map_blocks
from polarseval.numeric.groups import Groups, compact
from polarseval.numeric.traced import Array, gradients, leaf, plain


@dataclass
class Spread:
    """Sums in each group of the second and fourth powers of the independent units' influences."""

    variance: Array
    fourth: Array
    units: Array

    @property
    def dof(self) -> Array:
        """Satterthwaite's degrees of freedom: few where a few units make up the variance."""
        unevenness = self.fourth / self.variance**2 - 1 / self.units
        return np.fmin(2 / np.maximum(unevenness, 0), self.units - 1)


class Influence:
    """How a statistic moves with each sum that it reads, and so with each row."""

    def __init__(self, statistic: Statistic, sample: Sample) -> None:
        self.sample = sample
        read = Reading(lambda count: leaf(count.total))
        result = statistic(read)
        found = [] if plain(result) is result else gradients(result, list(read.counts.values()))
        self.gradients = dict(zip(read.counts, found, strict=False))
        if sample.clusters is None:
            self.gradients |= {count: count.inflate(slope) for count, slope in self.gradients.items() if count.inflate}

    @cached_property
    def spread(self) -> Spread:
        sample = self.sample
        if sample.clusters is None and len(self.gradients) == 1:
            ((count, slope),) = self.gradients.items()
            if count.owners is not None:
                sums = _power_sums(slope.__getitem__, [count.moment(k) for k in (2, 4)], count.owners())
                return Spread(*sums, sample.groups.total(sample.moment(0)))
        return spread_of_rows(self._by_block(), sample)

    @cached_property
    def rows(self) -> Array:
        return fill(self._by_block(), self.sample.height)

    def _by_block(self) -> RowValues:
        height = self.sample.height
        direct, scattered = [], []
        for count, slope in self.gradients.items():
            bins, factor, rows = count.members
            if rows is None:
                direct.append((slope, None if bins.size == 1 else bins.ids, factor))
            else:
                each = np.broadcast_to(bins.spread(slope) * (1 if factor is None else factor), len(rows))
                scattered.append(np.bincount(rows, each, height))

        def block(rows: slice) -> Array:
            total = np.zeros(rows.stop - rows.start)
            for slope, ids, factor in direct:
                each = slope if ids is None else slope.take(ids[rows])
                total += each if factor is None else each * factor[rows]
            return sum((whole[rows] for whole in scattered), total)

        return block


def spread_of_rows(influence: RowValues, sample: Sample) -> Spread:
    if sample.clusters is None:
        sums = _power_sums(influence, [sample.moment(k) for k in (2, 4)], sample.groups)
        return Spread(*sums, sample.groups.total(sample.moment(0)))
    totals, owners = _cluster_sums(fill(influence, sample.height), sample, sample.clusters)
    units = owners.total(None)
    totals = totals * owners.spread(np.where(units > 1, np.sqrt(units / (units - 1)), np.nan))
    return Spread(*_power_sums(totals.__getitem__, [None] * 2, owners), units)


def effective_size(total: Statistic, sample: Sample) -> Array:
    """How many equal, independent units a sum of weights is worth (Kish, 1965)."""
    if sample.clusters is None:
        squares = total(Reading.of_power(2))
    else:
        sums, owners = _cluster_sums(Influence(total, sample).rows, sample, sample.clusters)
        squares = owners.sum(sums**2)
    return np.where(squares > 0, total(Reading()) ** 2 / squares, 0.0)


def _power_sums(influence: RowValues, moments: list[Array | None], groups: Groups) -> tuple[Array, Array]:
    def sums(rows: slice) -> list[Array]:
        x, part = influence(rows), groups.part(rows)
        square = x * x
        powers = zip((square, square * square), moments, strict=True)
        return [part.sum(power if moment is None else power * moment[rows]) for power, moment in powers]

    second, fourth = np.sum(map_blocks(sums, groups.length, groups.block), axis=0)
    return second, fourth


def _cluster_sums(influence: Array, sample: Sample, clusters: Groups) -> tuple[Array, Groups]:
    """The influence of each cluster within each group, and that group."""
    groups, mass = sample.groups, sample.mass
    used, unit = compact(groups.ids * clusters.size + clusters.ids, groups.size * clusters.size)
    sums = Groups.of(unit, len(used)).sum(influence if mass is None else influence * mass)
    return sums, Groups.of(used // max(clusters.size, 1), groups.size)
