"""The population stability index (PSI): how far the scores' distribution has moved from that of the reference."""

import numpy as np
import polars as pl

from polarseval.caching import cached_property
from polarseval.counts.ranking.ordering import order
from polarseval.diagnosis.tracks import Grid, Track
from polarseval.inference.intervals import LEVEL
from polarseval.inference.proportions import normal_quantile
from polarseval.inputs.sample import Sample
from polarseval.numeric.blocks import to_array
from polarseval.numeric.groups import Groups, compact
from polarseval.numeric.traced import Array

BINS = 10


def tenths(sample: Sample, scores: pl.Series, among: Array | None) -> Array:
    """The tenth, of the scores of these rows of its group, in which each row lies. Equal scores stay together."""
    groups, values, at = sample.groups, to_array(scores.cast(pl.Float64)), slice(None) if among is None else among
    own, mass = values[at], None if sample.mass is None else sample.mass[at]
    members = Groups(1, len(own)) if groups.size == 1 else Groups.of(groups.ids[at], groups.size)
    ordering = order(pl.Series(own), np.zeros(len(own), bool), members, with_rows=mass is not None)
    running = np.arange(len(own) + 1.0) if mass is None else np.append(0, ordering.arrange(mass).cumsum())
    total = np.diff(running[ordering.stops], prepend=0)
    wanted = running[ordering.stops] - total * (np.arange(1, BINS)[:, None] / BINS + 1e-9)
    halves = np.zeros(sample.height, np.uint8)
    for edge in ordering.scores()[running.searchsorted(wanted) - 1]:
        # A score that spans several edges gets a bin to itself.
        halves += values < groups.spread(edge)
        halves += values <= groups.spread(edge)
    return halves // 2


class StabilityTrack(Track):
    """The sums are the mass, the mass in each bin, and the variance of that."""

    def __init__(self, grid: Grid, bins: Array) -> None:
        self.grid, self._bins = grid, bins

    def over(self, grid: Grid) -> Track:
        return StabilityTrack(grid, self._bins)

    @cached_property
    def sums(self) -> Array:
        sample = self.grid.sample
        parts, squares = sample.groups, sample.moment(2)
        if sample.clusters is not None:
            # No cluster varies more than one whose rows are all in the same bin.
            used, ids = compact(
                parts.ids * sample.clusters.size + sample.clusters.ids, parts.size * sample.clusters.size
            )
            squares = Groups.of(ids, len(used)).total(sample.mass)[ids] * (1 if sample.mass is None else sample.mass)
        cells = Groups.of(parts.ids * BINS + self._bins, parts.size * BINS)
        mass, variance = (cells.total(x).reshape(-1, BINS).T for x in (sample.mass, squares))
        return self.grid.table(np.vstack([mass.sum(axis=0), mass, variance]), 0.0)

    def standardised(self) -> tuple[Array, Array]:
        mass, (bins, variance) = self.sums[0], _halves(self.sums)
        usual = variance.sum(axis=2, keepdims=True) / variance.sum(axis=(0, 2))[:, None]
        return np.nan_to_num(bins / mass / np.sqrt(usual)), np.nan_to_num(mass**2 / variance.sum(axis=0))

    def test(self, own: Array, other: Array) -> tuple[Array, Array]:
        from scipy.special import chdtrc

        p_value = chdtrc(*chi_squared(own, other))
        return np.ones(p_value.shape), np.where((own[0] > 0) & (other[0] > 0), p_value, np.nan)

    def estimates(self, reference: Array) -> tuple[Array, Array, Array]:
        from scipy.special import chdtri

        sides, level = (self.sums, reference), self.grid.sample.settings.ci or LEVEL
        together = self.sums + reference
        used, rows = _halves(together)[0] > 0, [np.nan_to_num(_row_share(x, together)) for x in sides]
        # An empty bin would make the index infinite, so it gets half a row.
        p, q = (
            np.where(_halves(x)[0] > 0, _halves(x)[0] / x[0], _halves(x)[1].sum(axis=0) / x[0] ** 2 / 2) for x in sides
        )
        logs = np.where(used, np.log(p / q), 0.0)
        value = np.where((self.sums[0] > 0) & (reference[0] > 0), ((p - q) * logs).sum(axis=0), np.nan)
        # The root of the index is nearly a distance. Chance moves it by one normal error, and adds those of all bins.
        least = (used * (p * rows[0] + q * rows[1])).sum(axis=0)
        slopes = used * (logs + 1 - q / p), used * (1 - p / q - logs)
        variance = sum(
            (share * row * slope**2).sum(axis=0) for share, row, slope in zip((p, q), rows, slopes, strict=True)
        )
        error = normal_quantile(level) * np.sqrt(np.fmax(least, variance / (4 * value + least)))
        luck = least * chdtri(np.maximum(used.sum(axis=0) - 1, 1), (1 - level) / 2)
        return value, (np.sqrt((value - luck).clip(0)) - error).clip(0) ** 2, (np.sqrt(value) + error) ** 2


def chi_squared(own: Array, other: Array) -> tuple[Array, Array]:
    """The degrees of freedom and statistic of Pearson's test of equal shares, with the variance that weights give.

    Each side has its mass, then the mass in each bin, then the variance of that.
    """
    p, q, both = (_halves(x)[0] / x[0] for x in (own, other, own + other))
    # Pearson's variance alone makes too much of a few rows that fall in one bin.
    variance = np.maximum(both, (p + q) / 2) * sum(_row_share(x, own + other) for x in (own, other))
    precision = np.where(both > 0, 1 / variance, 0.0)
    # The shares add up to 1, so take out the part of the gaps that only rescales them.
    scaling = (precision * (p - q) * both).sum(axis=0) ** 2 / (precision * both**2).sum(axis=0)
    return np.maximum((both > 0).sum(axis=0) - 1, 1), ((precision * (p - q) ** 2).sum(axis=0) - scaling).clip(0)


def _halves(sums: Array) -> tuple[Array, Array]:
    bins = len(sums) // 2
    return sums[1 : bins + 1], sums[bins + 1 :]


def _row_share(sums: Array, together: Array) -> Array:
    """What a row in each bin adds to its share: as this side's own rows there show, or else as both sides' do."""
    (mass, variance), (all_mass, all_variance) = _halves(sums), _halves(together)
    relative = all_variance / all_mass / (all_variance.sum(axis=0) / together[0])
    return np.asarray(np.fmax(variance / mass, relative * variance.sum(axis=0) / sums[0]) / sums[0])
