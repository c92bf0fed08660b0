"""Dropping the points of a line that no pixel would show."""

from collections.abc import Sequence

import numpy as np

from polarseval.numeric.traced import Array

# For `max_points=`: neighbours are then at most 1/1,900 of either rate apart, a sixth of a pixel.
MAX_POINTS = 12_000
TOLERANCE = 0.3  # pixels


def visible(x: Array, ys: Sequence[Array], starts: Array) -> Array:
    """The positions of the points to keep, by Douglas and Peucker's method, on all lines at once.

    Coordinates are in pixels. `ys` are lines over the same `x`, and `starts` marks the first point of each curve.
    """
    keep = starts | np.roll(starts, -1)
    # One point for each visit to a tiny cell is enough, which bounds the work on a curve of millions.
    cells = np.floor(np.stack([x, *ys]) * (8 / TOLERANCE))
    open_ = np.flatnonzero(keep | (cells != np.roll(cells, 1, axis=1)).any(axis=0))
    while len(open_):
        ends = keep[open_]
        heads, piece = np.flatnonzero(ends), ends.cumsum() - 1
        first, last = open_[heads[piece]], open_[heads[np.minimum(piece + 1, len(heads) - 1)]]
        away = np.max([_distance(x, y, open_, first, last) for y in ys], axis=0)
        furthest = np.maximum.reduceat(away, heads)[piece]
        unsettled = furthest > TOLERANCE
        # Among near ties take the most central, or a regular staircase would be split one step at a time.
        central = np.where(unsettled & (away >= 0.9 * furthest), np.minimum(open_ - first, last - open_), 0)
        keep[open_[(central > 0) & (central == np.maximum.reduceat(central, heads)[piece])]] = True
        open_ = open_[unsettled | np.roll(unsettled, 1) & ends]
    return np.flatnonzero(keep)


def _distance(x: Array, y: Array, at: Array, first: Array, last: Array) -> Array:
    """From each point to the segment between two others."""
    dx, dy, px, py = x[last] - x[first], y[last] - y[first], x[at] - x[first], y[at] - y[first]
    along = np.clip((px * dx + py * dy) / np.maximum(dx * dx + dy * dy, 1e-30), 0, 1)
    distance: Array = np.hypot(px - along * dx, py - along * dy)
    return distance
