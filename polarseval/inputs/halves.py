"""Dealing rows into two parts at random, so that what one part chooses the other can judge."""

import numpy as np
import polars as pl

from polarseval.numeric.blocks import to_array
from polarseval.numeric.traced import Array


def deal(rows: pl.DataFrame, count: Array | None, seed: int, share: float = 0.5) -> Array:
    """Of the `count` rows that each row stands for, how many fall in the first part.

    `rows` has every column that tells rows apart, but not the count. Equal rows are dealt together, so neither their
    order nor a prior tally changes what each part holds. With a column "cluster", a cluster's rows stay in one part.
    """
    count = np.ones(rows.height) if count is None else count
    if not rows.height:
        return count
    clustered = "cluster" in rows.columns
    keys = to_array((rows.select("cluster") if clustered else rows).hash_rows())
    order = keys.argsort()
    keys, times = keys[order], count[order]
    starts = np.flatnonzero(np.r_[True, keys[1:] != keys[:-1]])
    totals = np.add.reduceat(times, starts)
    # The data joins the seed, or a kind of row would be as lucky in every data set.
    random = np.random.default_rng([seed, int((keys[starts] * totals.astype(np.uint64)).sum())])
    dealt, present = np.zeros(len(starts)), totals > 0
    if clustered:
        places = random.permutation(int(present.sum()))
        dealt[present] = totals[present] * (places < share * len(places))
    else:
        dealt[present] = random.binomial(totals[present].astype(np.int64), share)
    # Within a run of equal rows, the first ones take the places.
    before = times.cumsum() - times
    left = np.repeat(dealt + before[starts], np.diff(starts, append=len(keys))) - before
    first = np.empty(len(keys))
    first[order] = left.clip(0, times)
    return first
