"""Dealing rows into two parts at random, so that what one part chooses the other can judge."""

import numpy as np
import polars as pl

from polarseval.numeric.blocks import to_array
from polarseval.numeric.traced import Array


def deal(
    rows: pl.DataFrame, count: Array | None, seed: int, share: float = 0.5, others: pl.DataFrame | None = None
) -> Array:
    """Of the `count` rows that each row stands for, how many fall in the first part.

    `rows` has every column that tells rows apart, but not the count. Equal rows are dealt together, so neither their
    order nor a prior tally changes what each part holds. With a column "cluster", a cluster's rows stay in one part.
    The columns of `others` only settle which of several equal rows take the places in the first part.
    """
    if not rows.height:
        return np.zeros(0)
    clustered, count = "cluster" in rows.columns, None if count is None or (count == 1).all() else count
    keys = to_array((rows.select("cluster") if clustered else rows).hash_rows())
    # The data joins the seed, or a kind of row would be as lucky in every data set.
    random = np.random.default_rng([seed, int((keys if count is None else keys * count.astype(np.uint64)).sum())])
    salt = int(random.integers(2**63))

    def tosses(keys: Array) -> Array:
        """A row that has no equal needs no place in an order: its own hash decides."""
        return np.asarray(to_array(pl.Series(keys).hash(salt)) < np.uint64(share * 2.0**63) * 2, float)

    if count is None and not clustered and np.diff(np.sort(keys)).all():
        return tosses(keys)
    order = keys.argsort()
    keys = keys[order]
    is_start = np.r_[True, keys[1:] != keys[:-1]]
    if others is not None and others.width and not (clustered or is_start.all()):
        bits = len(keys).bit_length()
        kinds = is_start.cumsum().astype(np.uint64) << 64 - bits
        order = order[(kinds | (to_array(others.hash_rows())[order] ^ keys) >> bits).argsort()]
    times, starts = np.ones(len(keys)) if count is None else count[order], np.flatnonzero(is_start)
    totals = np.add.reduceat(times, starts)
    if clustered:
        dealt, present = np.zeros(len(starts)), totals > 0
        places = random.permutation(int(present.sum()))
        dealt[present] = totals[present] * (places < share * len(places))
    else:
        dealt, several = totals * tosses(keys[starts]), totals > 1
        dealt[several] = random.binomial(totals[several].astype(np.int64), share)
    # Within a run of equal rows, the first ones take the places.
    before = times.cumsum() - times
    left = np.repeat(dealt + before[starts], np.diff(starts, append=len(keys))) - before
    first = np.empty(len(keys))
    first[order] = left.clip(0, times)
    return first
