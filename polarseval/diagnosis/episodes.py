"""One metric over time: its reference, the test of each period, and its outages, steps and trends.

An episode is a set of periods that differ from the reference in one way. Arrays are (groups, periods) or
(groups, episodes). Episode 0 is the reference, and the last is that of the periods that belong to no other.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from polarseval.diagnosis.patterns import ALL_THE_REST, LASTING, PERIODS, SPLITS, Shape, pool, search
from polarseval.diagnosis.tracks import Grid, Track
from polarseval.numeric.groups import Groups
from polarseval.numeric.traced import Array

# Columns of words hold positions in these lists, where -1 is null. The first three statuses follow the merit.
STATUSES = ("worse", "shifted", "better", "ok", "unlabelled", None)
PATTERNS = ("outage", "step", "trend", None)
OK, UNLABELLED = STATUSES.index("ok"), STATUSES.index("unlabelled")
OUTAGE, STEP, TREND = range(3)


class Reference(NamedTuple):
    """The reference that the user chose: its sums in each period, and the periods that hold nothing else."""

    sums: Array
    periods: Array


def follow(
    track: Track, time: Array, chosen: Reference | None, pooled: Callable[[Array], Grid], alpha: float, metrics: int
) -> dict[str, Array]:
    """The result columns. `pooled` divides the rows by the episode of their period."""
    sums, known = track.sums, track.sums[0] > 0
    count = np.maximum(known.sum(axis=1, keepdims=True), 1)
    shape = search(track, time, alpha / metrics)
    reference = chosen or _agreeing(track, shape)
    usual = pool(reference.sums, np.ones(1))
    # The episodes to test: each stretch, the slope, and the periods that are left if they are not the reference.
    sloping, slope = shape.slope.periods.any(axis=1, keepdims=True), shape.shares.shape[1] + 1
    rest_share = np.where(shape.stretch.any(axis=1, keepdims=True), SPLITS / count, ALL_THE_REST)
    shares = np.hstack(
        [np.ones_like(rest_share), shape.shares, shape.slope.share, rest_share, np.ones_like(rest_share)]
    )
    none = slope + 2
    episode = np.where(shape.stretch > 0, shape.stretch, np.where(sloping, none, slope + 1))
    episode = np.where(shape.slope.late, slope, np.where(known, episode, none))
    episode = np.where(reference.periods, 0, episode)

    together = _by_episode(sums, episode, none + 1)
    own_sign, own_p = track.test(sums, usual - reference.sums)
    sign, p_value = track.test(together, usual)
    own_p, p_value = own_p * metrics * count / PERIODS, p_value * metrics / shares
    p_value[:, [0, none]] = np.nan

    # Every alarm must hold on the pooled rows too. Those know of clusters that span periods, and are free of the bias
    # that some metrics have in small periods.
    alarm = (p_value < alpha).any() or (own_p < alpha).any()
    rows = track.over(pooled(np.where(episode == 0, 0, episode if alarm else 1)))
    pooled_estimates = [np.full(p_value.shape, np.nan)] * 3
    if alarm:
        first, width = rows.sums[..., :1], ((0, 0), (0, none + 1 - rows.grid.size))
        pooled_estimates = [np.pad(x, width) for x in rows.estimates(first)]
        own_p = _confirmed(own_p, own_sign, *track.test(sums, first), metrics * count / PERIODS, alpha)
        again = (np.pad(x, width) for x in track.test(rows.sums, first))
        p_value = _confirmed(p_value, sign, next(again), next(again), metrics / shares, alpha)

    value, lower, upper = estimates = track.estimates(usual)
    status = np.where(own_p < alpha, np.nan_to_num(track.merit(sums, usual - reference.sums)) + 1, OK)
    columns = {"value": value, "lower": lower, "upper": upper, "reference": rows.first_value() + 0 * count}
    columns |= {"p_adjusted": np.minimum(own_p, 1), "status": np.where(np.isfinite(value), status, -1)}

    episode = np.where(shape.slope.periods, slope, episode)
    member = np.take_along_axis(p_value < alpha, episode, 1) & known
    # A period that fails its own test outside any episode is an outage by itself.
    alone = (own_p < alpha) & ~member
    facts = (*pooled_estimates, p_value, np.nan_to_num(track.merit(together, usual)) + 1)
    names = ("pooled", "pooled_lower", "pooled_upper", "pooled_p", "pooled_status")
    for name, fact, own in zip(names, facts, (*estimates, own_p, status), strict=True):
        null = -1 if name == "pooled_status" else np.nan
        columns[name] = np.where(member, np.take_along_axis(fact, episode, 1), np.where(alone, own, null))
    trend = member & (episode == slope)
    columns |= _patterns(episode, member, trend, alone, known)
    return columns | {"slope": np.where(trend, _slope(value, time, sums[0] * trend), np.nan)}


def _agreeing(track: Track, shape: Shape) -> Reference:
    """The default reference: the periods that the search left, or those before a step or at the start of a slope."""
    sums, known = track.sums, track.sums[0] > 0
    left = known & (shape.stretch == 0)
    oldest = np.take_along_axis(shape.stretch, known.argmax(axis=1, keepdims=True), 1)
    opening = known & (shape.stretch == oldest)
    length, count = opening.sum(axis=1, keepdims=True), known.sum(axis=1, keepdims=True)
    # A short bad launch is a fault, not the level that later periods should keep. A good start is, however short.
    lasting = (3 * length >= count) & (length >= np.minimum(LASTING, count / 2))
    periods = np.where((track.merit(pool(sums, opening), pool(sums, left)) > 0) | lasting, opening, left)
    periods = np.where(shape.slope.periods.any(axis=1, keepdims=True), shape.slope.early, periods)
    return Reference(sums * periods, periods)


def _by_episode(sums: Array, episode: Array, size: int) -> Array:
    cells = Groups.of((np.arange(len(episode))[:, None] * size + episode).ravel(), len(episode) * size)
    return cells.sum(sums.reshape(len(sums), -1)).reshape(len(sums), -1, size)


def _confirmed(p_value: Array, sign: Array, second_sign: Array, second: Array, factor: Array, alpha: float) -> Array:
    """An alarm's p-value is the larger of its two tests'."""
    return np.where(p_value < alpha, np.maximum(p_value, np.where(sign == second_sign, second * factor, 1)), p_value)


def _patterns(episode: Array, member: Array, trend: Array, alone: Array, known: Array) -> dict[str, Array]:
    """Each period's pattern, and the first period of its episode."""
    size = episode.shape[1]
    places, cells = np.arange(size), np.arange(len(episode))[:, None] * (episode.max() + 1) + episode
    first = np.full(cells.max() + 1, size)
    np.minimum.at(first, cells, np.where(member, places, size))
    since = np.where(member, first[cells], np.where(alone, places, -1))
    # A step lasts: no later period goes back to the reference, or to an earlier episode.
    later = np.minimum.accumulate(np.where(known, np.where(trend, -1, since), size)[:, ::-1], axis=1)[:, ::-1]
    lasts = (np.take_along_axis(later, since, 1) >= since) & (np.bincount(cells.ravel())[cells] >= LASTING)
    pattern = np.select([trend, member & lasts, member | alone], [TREND, STEP, OUTAGE], -1)
    return {"pattern": pattern, "since": since}


def _slope(value: Array, time: Array, weight: Array) -> Array:
    """Of the weighted least-squares line."""
    centred = time - pool(time, weight) / weight.sum(axis=1, keepdims=True)
    return np.asarray(pool(np.nan_to_num(value), weight * centred) / pool(centred**2, weight))
