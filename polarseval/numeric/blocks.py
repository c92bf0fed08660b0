"""Work on long arrays a cache-sized block at a time, on as many threads as polars uses."""

import os
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import accumulate, pairwise
from typing import TypeVar

import numpy as np
import polars as pl

from polarseval.numeric.traced import Array

S = TypeVar("S")
T = TypeVar("T")
# Values for any block of rows.
RowValues = Callable[[slice], Array]

BLOCK = 1 << 17
# Asked once, because within a step of a streaming plan polars answers 1.
THREADS = pl.thread_pool_size()
# Chunks that average fewer rows than this are quicker joined whole than block by block.
SHORT_CHUNK = 1 << 12


def threads_for(length: int) -> int:
    return max(min(THREADS, length // (2 * BLOCK)), 1)


def slices(start: int, stop: int, block: int) -> list[slice]:
    return [slice(at, min(at + block, stop)) for at in range(start, stop, block)]


def map_threads(work: Callable[[S], T], parts: Sequence[S], length: int) -> list[T]:
    """`work` on each part of a job on `length` rows, in order."""
    threads = min(threads_for(length), len(parts))
    if threads <= 1:
        return [work(part) for part in parts]

    def share(thread: int) -> list[T]:
        with np.errstate(all="ignore"):
            return [work(part) for part in parts[thread * len(parts) // threads : (thread + 1) * len(parts) // threads]]

    others = _pool(os.getpid()).map(share, range(1, threads))
    return share(0) + [result for results in others for result in results]


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """Starting a thread takes as long as a pass over a million rows, so each process keeps its own.

    A pool starts threads only as they are needed. Its limit is high because its work may itself wait for more work.
    """
    return ThreadPoolExecutor(64 * THREADS, "polarseval")


def map_blocks(work: Callable[[slice], T], rows: int | pl.Series, block: int = BLOCK) -> list[T]:
    """`work` on one or more consecutive slices of so many rows, or of a column's rows without crossing long chunks."""
    length = rows if isinstance(rows, int) else len(rows)
    if length <= block:
        return [work(slice(0, length))]
    lengths = [length] if isinstance(rows, int) or rows.n_chunks() > 2 * length // BLOCK else rows.chunk_lengths()
    chunks = pairwise([0, *accumulate(lengths)])
    return map_threads(work, [part for start, stop in chunks for part in slices(start, stop, block)], length)


def fill(values: RowValues, rows: int | pl.Series, block: int = BLOCK, dtype: type = float) -> Array:
    """The values of all the rows."""
    whole: Array = np.empty(rows if isinstance(rows, int) else len(rows), dtype)
    map_blocks(lambda part: whole.__setitem__(part, values(part)), rows, block)
    return whole


class Reader:
    """Blocks of a column without nulls as arrays. Only a block that spans two chunks is copied."""

    def __init__(self, series: pl.Series) -> None:
        chunks = series.get_chunks() if 1 < series.n_chunks() <= len(series) // SHORT_CHUNK else [series]
        self.chunks = [chunk.to_numpy() for chunk in chunks]
        self.starts = [0, *accumulate(map(len, self.chunks))]
        self.dtype = self.chunks[0].dtype

    def __getitem__(self, rows: slice) -> Array:
        if len(self.chunks) == 1:
            return self.chunks[0][rows]
        first, last = bisect_right(self.starts, rows.start) - 1, bisect_left(self.starts, rows.stop)
        pairs = zip(self.chunks[first:last], self.starts[first:last], strict=False)
        parts = [chunk[max(rows.start - start, 0) : rows.stop - start] for chunk, start in pairs]
        return parts[0] if len(parts) == 1 else np.concatenate([self.chunks[0][:0], *parts])


def as_floats(values: Array) -> Array:
    # numpy converts bytes several times faster than it does Booleans.
    return (values.view(np.uint8) if values.dtype == bool else values).astype(float, copy=False)


def to_array(series: pl.Series) -> Array:
    """The values of a column in numpy, by quicker routes than polars' own for bits and for chunks."""
    if len(series) <= SHORT_CHUNK or series.has_nulls():
        return series.to_numpy()
    if series.dtype == pl.Boolean:
        one, zero = (pl.Series([value], dtype=pl.UInt8) for value in (1, 0))
        return to_array(one.zip_with(series, zero)).view(bool)
    if series.n_chunks() == 1:
        return series.to_numpy()
    reader = Reader(series)
    return fill(reader.__getitem__, series, dtype=reader.dtype.type)
