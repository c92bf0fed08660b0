"""Large-sample variance of any statistic, from its influence function: how far each row moves it."""

import numpy as np

from polarseval.caching import cached_property
from polarseval.counts.count import Count, Reading, Statistic
from polarseval.inputs.sample import Sample
from polarseval.numeric.blocks import RowValues, fill, map_blocks
from polarseval.numeric.groups import Groups, compact
from polarseval.numeric.traced import Array, gradients, leaf, plain


class Influence:
    """How a statistic moves with each sum that it reads, and so with each row."""

    def __init__(self, statistic: Statistic, sample: Sample) -> None:
        self.sample = sample
        read = Reading(lambda count: leaf(count.total))
        result = statistic(read)
        self.value = plain(result)
        found = [] if self.value is result else gradients(result, list(read.counts.values()))
        self._slopes = dict(zip(read.counts, found, strict=False))

    @cached_property
    def gradients(self) -> dict[Count, Array]:
        if self.sample.clusters is not None:
            return self._slopes
        return {count: count.inflate(x) if count.inflate else x for count, x in self._slopes.items()}

    @cached_property
    def reach(self) -> Array | None:
        """The furthest that one more row could move the statistic (up and down, groups), where the counts can tell."""
        moves = []
        for count, slope in self._slopes.items():
            if count.unseen is not None and len(slope):
                runs, weight = count.unseen(count)
                each = slope.reshape(-1, runs.length) * weight
                moves += [[runs.max(sign * row) for sign in (1, -1)] for row in each]
        return np.fmax.reduce(moves).clip(0) if moves else None

    @cached_property
    def squares(self) -> Array:
        """The variance if rows are independent, as (from the rows that raise it and those that lower it, groups)."""
        if len(self.gradients) == 1:
            ((count, slope),) = self.gradients.items()
            if count.owners is not None:
                return _squares(slope.__getitem__, count.moment(2), count.owners())
        return _squares(self._by_block(), self.sample.moment(2), self.sample.groups)

    @cached_property
    def between_clusters(self) -> tuple[Array, Array]:
        """The sum of the squared influences of the clusters in each group, and their number."""
        return cluster_squares(self.rows, self.sample)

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
            for whole in scattered:
                total += whole[rows]
            for slope, ids, factor in direct:
                each = slope if ids is None else slope.take(ids[rows], mode="wrap")
                total += each if factor is None else each * factor[rows]
            return total

        return block


def row_squares(influence: Array, sample: Sample) -> Array:
    """The sum of the squared influences of the rows in each group."""
    return np.asarray(_squares(influence.__getitem__, sample.moment(2), sample.groups).sum(axis=0))


def cluster_squares(influence: Array, sample: Sample) -> tuple[Array, Array]:
    """The same of the clusters, and their number."""
    groups, mass, clusters = sample.groups, sample.mass, sample.clusters
    assert clusters is not None
    used, unit = compact(groups.ids * clusters.size + clusters.ids, groups.size * clusters.size)
    sums = Groups.of(unit, len(used)).sum(influence if mass is None else influence * mass)
    owners = Groups.of(used // max(clusters.size, 1), groups.size)
    return owners.sum(sums**2), owners.total(None)


def effective_size(total: Statistic, clustered: Sample | None = None) -> Array:
    """How many equal, independent rows, or clusters of a sample, a sum of weights is worth (Kish, 1965)."""
    squares = Influence(total, clustered).between_clusters[0] if clustered else total(Reading.of_power(2))
    return np.where(squares > 0, total(Reading()) ** 2 / squares, 0.0)


def equal_weights(sample: Sample) -> Array:
    """Whether all the rows of a group weigh the same."""
    rows, mass, squares = (sample.groups.total(sample.moment(power)) for power in range(3))
    return np.asarray(mass**2 >= rows * squares * (1 - 1e-9))


def _squares(influence: RowValues, moment: Array | None, groups: Groups) -> Array:
    def sums(rows: slice) -> list[Array]:
        x, part = influence(rows), groups.part(rows)
        weighted = x if moment is None else x * moment[rows]
        sides = np.maximum(x, 0), np.minimum(x, 0)
        return [
            np.einsum("i,i", side, weighted)[None] if part.size == 1 else part.sum(side * weighted) for side in sides
        ]

    return np.asarray(np.sum(map_blocks(sums, groups.length, groups.block), axis=0))
