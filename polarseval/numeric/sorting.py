"""Sorting 64-bit keys as fast as this processor allows."""

from functools import cache
from timeit import repeat

import numpy as np
import polars as pl

from polarseval.numeric.blocks import THREADS, map_blocks, threads_for, to_array
from polarseval.numeric.traced import Array

PROBE = 16_384


def sort_in_place(keys: Array) -> None:
    if _is_rising(keys):
        return
    if _is_rising(keys[::-1]):
        keys[:] = keys[::-1]
    elif len(keys) < PROBE or numpy_is_faster():
        _sort_halves(keys, threads_for(len(keys)))
    else:
        keys[:] = to_array(pl.LazyFrame({"key": keys}).sort("key").collect().to_series())


@cache
def numpy_is_faster() -> bool:
    """numpy's vectorised sort is several times faster than polars' on most processors, but far slower on some (Zen 4).

    Its partitioning is serial, so with many threads polars wins anyway. Both give the same order.
    """
    keys = np.random.default_rng(0).integers(0, 2**63, PROBE, np.uint64)
    ours, theirs = (
        min(repeat(sort, number=1, repeat=3)) for sort in (lambda: np.sort(keys), lambda: pl.Series(keys).sort())
    )
    return ours < theirs and THREADS <= 8


def _is_rising(keys: Array) -> bool:
    return all((part[:-1] <= part[1:]).all() for part in (keys[:100], keys))


def _sort_halves(keys: Array, threads: int) -> None:
    """Split around the median, and sort each half on its own threads."""
    if threads < 2:
        keys.sort()
    else:
        keys.partition(half := (len(keys) + 1) // 2)
        map_blocks(lambda rows: _sort_halves(keys[rows], threads // 2), len(keys), half)
