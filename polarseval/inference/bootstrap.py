"""The bootstrap, on counts rather than rows.

Each independent unit is drawn a Poisson number of times. Metrics do not depend on the total, so this is the ordinary
bootstrap, and a bin of n equal rows needs one draw where the rows would need n. Units are numbered by their values,
so a seed gives the same draws whatever the row order.
"""

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

import numpy as np

from polarseval.counts.count import Count, Reading, Statistic
from polarseval.errors import EvalError
from polarseval.inputs.sample import Sample
from polarseval.numeric.traced import Array
from polarseval.progress import track

# Sweeps are joined into at most this many steps first. What that does to a spread is far below the resampling noise.
STEPS = 2048
BATCH_CELLS = 1 << 18
MAX_REPLICATES = 50_000_000
MAX_DRAWS = 20_000_000_000


def replicates(statistic: Statistic, sample: Sample) -> tuple[Array, Array]:
    """The statistic of the data, and (resamples, groups) of the resamples."""
    if sample.settings.resamples * sample.groups.size > MAX_REPLICATES:
        raise EvalError(
            f"{sample.settings.resamples:,} resamples of {sample.groups.size:,} groups are past the limit of "
            f'{MAX_REPLICATES:,}. Use ci_method="auto", or fewer resamples.'
        )
    own = Reading()
    value = statistic(own)
    if not own.counts or not sample.height:
        return value, np.full((1, value.shape[-1]), np.nan)
    return value, np.concatenate([statistic(read) for read in _resamples(list(own.counts), sample)])


def percentiles(values: Array, level: float) -> tuple[Array, Array]:
    """The central interval of each column's defined values. NaN where over a tenth are undefined."""
    ordered = np.sort(values, axis=0)
    defined = (~np.isnan(values)).sum(axis=0)
    tail = np.floor((defined + 1) * (1 - level) / 2 - 1 + 1e-9).clip(0).astype(np.intp)
    columns = np.arange(values.shape[1])
    enough = defined >= 0.9 * len(values)
    return np.where(enough, ordered[tail, columns], np.nan), np.where(
        enough, ordered[defined - 1 - tail, columns], np.nan
    )


def _resamples(counts: list[Count], sample: Sample) -> Iterator[Reading]:
    sizes, sums = _units(counts, sample)
    resamples = sample.settings.resamples
    if resamples * len(sizes) > MAX_DRAWS:
        raise EvalError(
            f"Resampling {len(sizes):,} distinct rows {resamples:,} times is past the limit of {MAX_DRAWS:,} draws. "
            'Use "auto", which needs no resampling, or fewer resamples.'
        )
    generator = np.random.default_rng(sample.settings.seed)
    batch = max(BATCH_CELLS // len(sizes), 1)
    starts = range(0, resamples, batch)
    for start in track(starts, "Resampling") if len(starts) > 1 else starts:
        times = generator.poisson(sizes, (min(batch, resamples - start), len(sizes))) / np.maximum(sizes, 1)
        yield Reading(lambda count, times=times: sums(count, times))  # type: ignore[misc]


def _units(counts: list[Count], sample: Sample) -> tuple[Array, Callable[[Count, Array], Array]]:
    """The effective number of rows in each unit, and a count's sums given how many times over each unit is drawn."""
    if sample.clusters is None and len(counts) == 1 and counts[0].owners is not None:
        return _sizes(counts[0].total, counts[0].moment(2)), lambda count, times: times * count.total

    from scipy.sparse import csr_array

    units = sample.clusters or sample.twins

    @cache
    def contributions(count: Count) -> Any:
        members = count.members
        masses = members.masses(sample.mass)
        unit = units.ids if members.rows is None else units.ids[members.rows]
        entries = np.ones(len(unit)) if masses is None else masses * 1.0
        return csr_array((entries, (members.bins.ids, unit)), shape=(members.bins.size, units.size))

    sizes = np.ones(units.size) if sample.clusters else _sizes(units.total(sample.mass), units.total(sample.moment(2)))
    return sizes, lambda count, times: (contributions(count) @ times.T).T


def _sizes(mass: Array, squares: Array) -> Array:
    # Rounded, so that the order of summation cannot change a draw.
    return np.nan_to_num(mass * (mass / squares)).astype(np.float32).astype(float)
