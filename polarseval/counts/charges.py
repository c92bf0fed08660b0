"""Sums of costs that differ from row to row, which the confusion counts alone cannot give."""

import numpy as np

from polarseval.counts.cells import Cells
from polarseval.counts.count import Count, Members, Statistic
from polarseval.counts.ranking.sweep import Sweep
from polarseval.inputs.costs import Prices
from polarseval.numeric.groups import Groups, Runs
from polarseval.numeric.traced import Array


def mean_charge(cells: Cells, sides: tuple[Array, Array] | None = None) -> Statistic:
    """The mean cost of a row. For costs by outcome, `sides` says whether each cell is positive, and is flagged."""
    sample, counted = cells.sample, cells.count
    bins = counted.members.bins

    def price(prices: Prices, at: Array | slice = slice(None)) -> Array:
        if sides is None:
            return prices.of(cells.classes, cells.label[at], cells.prediction[at])
        return prices.of_outcome(sides[0][at], sides[1][at])

    def unseen(count: Count) -> tuple[Runs, Array]:
        """One more row could fall in any cell, with amounts as extreme as any row of its class has."""
        assert counted.unseen is not None
        runs, weight = counted.unseen(counted)
        mean = runs.spread(runs.sum(count.total) / runs.sum(counted.total))
        ends = (price(sample.prices.with_amounts(amounts)) for amounts in _extremes(cells))
        return runs, np.stack([(each - mean) * weight for each in ends])

    each_row = price(sample.prices, bins.ids)
    top = Count(sample, lambda: Members(bins, each_row), unseen=unseen)
    bottom = Count(sample, lambda: Members(sample.groups))
    return lambda read: cells.groups.sum(read[top]) / read[bottom]


def _extremes(cells: Cells) -> list[dict[str, Array]]:
    """For each cell, the highest and the lowest of each amount among its group's rows of the same true class."""
    sample = cells.sample
    kinds, kind_of_cell = np.unique(cells.groups.ids * len(cells.classes) + cells.label, return_inverse=True)
    rows = Groups.of(kind_of_cell[cells.count.members.bins.ids], len(kinds))
    share: Array | float = 1.0
    if sample.weighted:
        # The unseen row is given a typical weight. Large amounts are often sampled in full, and so weigh less.
        mass, squares = np.asarray(sample.moment(1)), np.asarray(sample.moment(2))
        share = np.minimum(squares / mass / rows.spread(rows.sum(squares) / rows.sum(mass)), 1)

    def extreme(pick: np.ufunc, amounts: Array) -> Array:
        own, anywhere = np.full(rows.size, np.nan), np.full(sample.groups.size, np.nan)
        pick.at(own, rows.ids, amounts * share)
        # A class with no rows in the group borrows the amounts of the others.
        pick.at(anywhere, cells.groups.ids, own := own[kind_of_cell])
        return np.where(np.isnan(own), anywhere[cells.groups.ids], own)

    return [{name: extreme(pick, x) for name, x in sample.prices.amounts.items()} for pick in (np.fmax, np.fmin)]


def mean_charge_at(sweep: Sweep, flagged: Array) -> Statistic:
    """The mean cost of a row where these steps are flagged."""
    sample = sweep.ranked.sample
    cells = Cells(sample, sample.task.models[0], (sweep.ranked.hits, flagged[sweep.rows.index]))
    return mean_charge(cells, (cells.label == 1, cells.prediction == 1))


def swept_charges(sweep: Sweep) -> tuple[Array, Array]:
    """The summed cost if each step is the last to be flagged, and in each group if nobody is."""
    runs = sweep.runs
    flagged, spared = (_by_step(sweep, each, 1) for each in _both_ways(sweep))
    # Added up from the far end, since the total less a running sum would lose the small amounts beside a large one.
    below = Runs(runs.lengths[::-1].cumsum()).running(spared[::-1])[::-1]
    below = np.append(below[1:], 0.0)[: sweep.size]
    below[runs.stops[: sweep.size] - 1] = 0
    return runs.running(flagged) + below, runs.sum(spared)


def swept_variance(sweep: Sweep) -> Array:
    """A running sum whose rise between two steps is the variance of their difference in cost, if that is truly 0.

    Flagging saves on some rows and loses on others. The few rows between two steps may lack the large amounts, so
    each saving is taken to be offset by losses of the size that is typical of the whole group, and the other way round.
    """
    runs, (flagged, spared) = sweep.runs, _both_ways(sweep)
    sides = [np.maximum(change, 0) for change in (spared - flagged, flagged - spared)]
    sums, squares = ([_by_step(sweep, side**power, power) for side in sides] for power in (1, 2))
    sizes = [runs.spread(np.nan_to_num(runs.sum(a) / runs.sum(b))) for a, b in zip(squares, sums, strict=True)]
    return runs.running(sums[0] * sizes[1] + sums[1] * sizes[0])


def _both_ways(sweep: Sweep) -> list[Array]:
    """What each row costs if it is flagged, and if it is not."""
    return [sweep.ranked.sample.prices.of_outcome(sweep.ranked.hits, flagged) for flagged in (True, False)]


def _by_step(sweep: Sweep, values: Array, power: int) -> Array:
    moment = sweep.ranked.moment(power)
    return np.bincount(sweep.rows.index, values if moment is None else values * moment, sweep.size) * 1.0
