"""The gradient of a ranking formula on a long sweep, traced a block at a time so that it stays in the cache."""

from itertools import pairwise

import numpy as np

from polarseval.counts.ranking.steps import Formula, Steps, from_shares, share_of
from polarseval.numeric.blocks import BLOCK, map_threads, slices
from polarseval.numeric.groups import Runs
from polarseval.numeric.traced import Array, Traced, gradients, leaf, plain

STEPS = BLOCK // 2


def traced(formula: Formula, sums: Traced, runs: Runs, mean_weight: Array) -> Array:
    """The formula of a sweep's negatives and positives, as one operation that knows its gradient."""
    counts = sums.value.reshape(2, -1)
    slope = np.empty(counts.shape)
    value = (_of_groups if runs.size > 1 else _of_shares)(formula, counts, runs, mean_weight, slope)
    return Traced(value, [(sums, lambda gradient: (slope * runs.spread(gradient)).ravel())])


def _of_groups(formula: Formula, counts: Array, runs: Runs, mean_weight: Array, slope: Array) -> Array:
    def trace(groups: slice) -> Array:
        steps = slice(runs.starts[groups.start], runs.stops[groups.stop - 1])
        neg, pos = map(leaf, counts[:, steps])
        value = formula(Steps(pos, neg, Runs(runs.stops[groups] - steps.start), mean_weight[groups]))
        slope[0, steps], slope[1, steps] = gradients(value, [neg, pos])
        return plain(value)

    firsts = sorted({0, *runs.stops.searchsorted(range(0, runs.length, STEPS)).tolist(), runs.size})
    return np.concatenate(map_threads(trace, [slice(*pair) for pair in pairwise(firsts)], runs.length))


def _of_shares(formula: Formula, counts: Array, runs: Runs, mean_weight: Array, slope: Array) -> Array:
    """A step moves its own block's share, the counts before each later block, and the totals."""
    blocks = slices(0, runs.length, STEPS)
    reached = np.array([[0.0, 0.0], *map_threads(lambda steps: counts[:, steps].sum(axis=1), blocks, runs.length)])
    reached = reached.cumsum(axis=0)[..., None]

    def totals() -> Steps:
        return Steps(leaf(reached[-1, 1]), leaf(reached[-1, 0]), Runs.single(1), mean_weight)

    def trace(i: int) -> Array:
        whole, before = totals(), list(map(leaf, reached[i]))
        neg, pos = map(leaf, counts[:, blocks[i]])
        part = Steps(pos, neg, Runs.single(len(plain(pos))), mean_weight)
        share = share_of(formula, whole, part.reaching(part.tp + before[1], part.fp + before[0]))
        slope[0, blocks[i]], slope[1, blocks[i]], *rest = gradients(share, [neg, pos, *before, whole.neg, whole.pos])
        return np.concatenate([plain(share), *rest])

    found = np.array(map_threads(trace, range(len(blocks)), runs.length))
    whole, shares = totals(), leaf(found[:, 0])
    value = from_shares(formula, whole, shares)
    by_share, *by_totals = gradients(value, [shares, whole.neg, whole.pos])
    by_before, through_shares = (found[:, 1:].T * by_share).reshape(2, 2, -1)
    later = by_before[:, ::-1].cumsum(axis=1)[:, ::-1] - by_before
    shift = later + through_shares.sum(axis=1, keepdims=True) + by_totals

    def complete(i: int) -> None:
        slope[:, blocks[i]] *= by_share[i]
        slope[:, blocks[i]] += shift[:, i, None]

    map_threads(complete, range(len(blocks)), runs.length)
    return plain(value)
