"""Work on long arrays a cache-sized block at a time, on as many threads as polars uses."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import accumulate
from typing import TypeVar

import numpy as np
import polars as pl

from polarseval.numeric.traced import Array

T = TypeVar("T")
# Values for any block of rows.
RowValues = Callable[[slice], Array]

BLOCK = 1 << 17


def threads_for(length: int) -> int:
    return max(min(pl.thread_pool_size(), length // (2 * BLOCK)), 1)


def map_blocks(work: Callable[[slice], T], length: int, block: int = BLOCK) -> list[T]:
    """`work` on consecutive slices of range(length), in order. There is always at least one."""
    if length <= block:
        return [work(slice(0, length))]
    blocks = [slice(start, min(start + block, length)) for start in range(0, length, block)]
    threads = min(threads_for(length), len(blocks))

    def share(thread: int) -> list[T]:
        with np.errstate(all="ignore"):
            return [
                work(rows) for rows in blocks[thread * len(blocks) // threads : (thread + 1) * len(blocks) // threads]
            ]

    if threads <= 1:
        return [work(rows) for rows in blocks]
    with ThreadPoolExecutor(threads - 1) as pool:
        others = pool.map(share, range(1, threads))
        return share(0) + [result for results in others for result in results]


def fill(values: RowValues, length: int, block: int = BLOCK, dtype: type = float) -> Array:
    """The values of all the rows."""
    whole: Array = np.empty(length, dtype)
    map_blocks(lambda rows: whole.__setitem__(rows, values(rows)), length, block)
    return whole


class Reader:
    """Blocks of a column without nulls as arrays. Only a block that spans two chunks is copied."""

    def __init__(self, series: pl.Series) -> None:
        chunks = [series] if series.n_chunks() == 1 else series.get_chunks()
        self.chunks = [chunk.to_numpy() for chunk in chunks]
        self.starts = [0, *accumulate(map(len, self.chunks))]

    def __getitem__(self, rows: slice) -> Array:
        if len(self.chunks) == 1:
            return self.chunks[0][rows]
        first, last = bisect_right(self.starts, rows.start) - 1, bisect_left(self.starts, rows.stop)
        pairs = zip(self.chunks[first:last], self.starts[first:last], strict=False)
        parts = [chunk[max(rows.start - start, 0) : rows.stop - start] for chunk, start in pairs]
        return parts[0] if len(parts) == 1 else np.concatenate([self.chunks[0][:0], *parts])
