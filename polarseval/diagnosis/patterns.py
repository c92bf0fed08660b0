"""The shape of a change over time: stretches of periods that stand out, and a steady slope.

The search takes the stretch or slope that explains most. If a stretch passes its test, it is set aside and the search
starts again. The periods that are left agree with each other. All arrays are (groups, periods).
"""

from typing import NamedTuple

import numpy as np

from polarseval.diagnosis.tracks import Track
from polarseval.numeric.blocks import BLOCK, slices
from polarseval.numeric.traced import Array

# Each kind of candidate gets a share of the error rate, which its members divide (Bonferroni). They add up to 1.
PERIODS, SPLITS, STRETCHES, LATE_SLOPES, WHOLE_SLOPE, ALL_THE_REST = 0.5, 0.2, 0.1, 0.1, 0.05, 0.05
# A change is lasting from so many periods on, and a slope needs so many.
LASTING, SLOPING = 3, 5
MOST_STRETCHES = 64


class Slope(NamedTuple):
    """It is tested as its `late` periods against the `early` ones."""

    periods: Array
    early: Array
    late: Array
    share: Array  # of the error rate, in each group


class Shape(NamedTuple):
    stretch: Array  # the number of each period's stretch, from 1; 0 for the periods that are left
    shares: Array  # the share of the error rate of each stretch, (groups, stretches)
    slope: Slope  # of the periods that are left; it has none where they are level


def pool(sums: Array, periods: Array) -> Array:
    """The sums of these periods together."""
    return np.asarray((sums * periods).sum(axis=-1, keepdims=True))


def search(track: Track, time: Array, alpha: float) -> Shape:
    from scipy.special import chdtrc

    sums, (values, precision) = track.sums, track.standardised()
    left = sums[0] > 0
    count = np.maximum(left.sum(axis=1, keepdims=True), 1)
    stretch, shares = np.zeros(left.shape, np.intp), list[Array]()

    def passes(own: Array, other: Array, share: Array) -> Array:
        return np.asarray(track.test(pool(sums, own), pool(sums, other))[1] < alpha * share)

    while True:
        weight = precision * left
        centred = _centred(values, weight)
        chosen, gain, share = _best_stretch(centred, weight, count, left.shape[1])
        slope, slope_gain, residuals = _best_slope(centred, weight, time, count)
        # A candidate from a larger family must explain more.
        sloping = slope_gain + 2 * np.log(slope.share) > gain + 2 * np.log(share)
        sloping &= passes(slope.late, slope.early, slope.share)
        if sloping.any():
            # No real slope is quite straight, so a short stretch must also stand out from the scatter around it.
            short, gain, short_share = _best_stretch(residuals, weight, count, LASTING - 1)
            rest = (weight * residuals**2).sum(axis=(0, 2))[:, None] - gain
            scatter = np.fmax(rest / len(values) / (left.sum(axis=1, keepdims=True) - 3), 1)
            short &= chdtrc(len(values), gain / scatter) < alpha * short_share
            chosen, share = np.where(sloping, short, chosen), np.where(sloping, short_share, share)
        chosen &= passes(chosen, left & ~chosen, share)
        if not chosen.any() or len(shares) == MOST_STRETCHES:
            found = Slope(slope.periods & sloping, slope.early & sloping, slope.late & sloping, slope.share)
            return Shape(stretch, np.hstack([np.empty((len(left), 0)), *shares]), found)
        shares.append(share)
        # A run may be too long to be taken at once. So a stretch joins one beside it from which it does not differ.
        beside = np.maximum(stretch[:, 1:] * chosen[:, :-1], stretch[:, :-1] * chosen[:, 1:]).max(axis=1, keepdims=True)
        joins = (beside > 0) & ~passes(chosen, stretch == beside, share)
        stretch = np.where(chosen, np.where(joins, beside, len(shares)), stretch)
        left = left & ~chosen


def _centred(values: Array, weight: Array) -> Array:
    return np.asarray(np.nan_to_num(values - pool(values, weight) / weight.sum(axis=1, keepdims=True)))


def _best_stretch(values: Array, weight: Array, count: Array, longest: int) -> tuple[Array, Array, Array]:
    """The run of at most half the periods that differs most from the others, its chi-squared and its share."""
    left, size = weight > 0, weight.shape[1]
    # Close the gaps that periods set aside have left.
    packed = np.argsort(~left, axis=1, kind="stable")
    number, places = left.sum(axis=1, keepdims=True), np.arange(size + 1)
    terms = np.take_along_axis(np.concatenate([weight[None], weight * values]), packed[None], axis=2)
    running = np.concatenate([np.zeros((*terms.shape[:2], 1)), terms.cumsum(axis=2)], axis=2)
    # Every short length, and long ones a twentieth apart.
    lengths = np.unique(np.rint(1.05 ** np.arange(170))).astype(int)
    runs = STRETCHES / count / lengths.searchsorted(count / 2, "right").clip(1)
    lengths, groups = lengths[lengths <= min(size / 2, longest)], np.arange(len(left))[:, None]

    def best_of(start: Array, stop: Array, share: Array) -> Array:
        start, stop, share = np.broadcast_arrays(start, stop, share)
        within = running[:, groups, stop.clip(0, size)] - running[:, groups, start]
        gain = (within[1:] ** 2).sum(axis=0) * (1 / within[0] + 1 / (running[0, :, -1:] - within[0]))
        fits = (start < stop) & (stop <= number) & (stop - start <= np.minimum(number / 2, longest)) & np.isfinite(gain)
        return _highest(np.stack([np.where(fits, gain + 2 * np.log(share), -np.inf), gain, share, start, stop]))

    found = [best_of(0 * places, places, SPLITS / count), best_of(places, number, SPLITS / count)]
    for batch in slices(0, len(lengths), max(BLOCK // terms.size, 1)) if len(lengths) else ():
        start, length = (x.ravel() for x in np.meshgrid(places, lengths[batch]))
        found.append(best_of(start, start + length, np.where(length == 1, PERIODS / count, runs)))
    _, gain, share, start, stop = _highest(np.concatenate(found, axis=2))
    rank = left.cumsum(axis=1) - 1
    return left & (start <= rank) & (rank < stop), gain, share


def _highest(candidates: Array) -> Array:
    """Of (facts, groups, candidates), the one whose first fact is highest. Rounded, so row order settles no tie."""
    return np.take_along_axis(candidates, candidates[:1].astype(np.float32).argmax(axis=2, keepdims=True), 2)


def _best_slope(values: Array, weight: Array, time: Array, count: Array) -> tuple[Slope, Array, Array]:
    """The best line that is level up to some period and slopes from there; its chi-squared; and the residuals."""

    def onward(x: Array) -> Array:
        return x[..., ::-1].cumsum(axis=-1)[..., ::-1]

    left = weight > 0
    total, first, second = (onward(weight * time**power) for power in range(3))
    spread = second - 2 * time * first + time**2 * total - (first - time * total) ** 2 / total[:, :1]
    products = onward(weight * values * time) - time * onward(weight * values)
    gain = np.where(left & (onward(left) >= SLOPING) & (spread > 0), (products**2).sum(axis=0) / spread, -np.inf)
    share = np.where(left.cumsum(axis=1) == 1, WHOLE_SLOPE, LATE_SLOPES / count)
    at = (gain + 2 * np.log(share)).astype(np.float32).argmax(axis=1, keepdims=True)
    rate = np.take_along_axis(np.nan_to_num(products / spread), at[None], axis=2)
    start, oldest = time[at], time[left.argmax(axis=1, keepdims=True)]
    newest = (time * left).max(axis=1, keepdims=True)
    # The outer thirds keep 89% of a line's evidence, and unlike a line they can be measured on their rows.
    early = left & (time <= np.maximum(start, oldest + (newest - oldest) / 3))
    late = left & (time >= newest - (newest - start) / 3)
    slope = Slope(left & (time >= start), early, late, np.take_along_axis(share, at, 1))
    return slope, np.take_along_axis(gain, at, 1), values - rate * _centred((time - start).clip(0), weight)
