"""Work on long arrays a cache-sized block at a time, on as many threads as polars uses."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np
import polars as pl

from polarseval.numeric.traced import Array

T = TypeVar("T")
# Values for any block of rows.
RowValues = Callable[[slice], Array]

BLOCK = 1 << 16


def map_blocks(work: Callable[[slice], T], length: int, block: int = BLOCK) -> list[T]:
    """`work` on consecutive slices of range(length), in order. There is always at least one."""
    if length <= block:
        return [work(slice(0, length))]
    blocks = [slice(start, min(start + block, length)) for start in range(0, length, block)]
    threads = min(pl.thread_pool_size(), len(blocks) // 4)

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


def fill(values: RowValues, length: int, block: int = BLOCK) -> Array:
    """The values of all the rows."""
    whole = np.empty(length)
    map_blocks(lambda rows: whole.__setitem__(rows, values(rows)), length, block)
    return whole
