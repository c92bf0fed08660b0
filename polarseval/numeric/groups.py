"""Sums within groups along the last axis of an array. Earlier axes hold replicates."""

import numpy as np

from polarseval.caching import cached_property
from polarseval.numeric.blocks import BLOCK, map_blocks
from polarseval.numeric.traced import Array, Floats, linear, plain, take


class Groups:
    """The group, from 0 to `size` - 1, of each of `length` entries. One group needs no ids."""

    def __init__(self, size: int, length: int, ids: Array | None = None) -> None:
        self.size = size
        self.length = length
        if ids is not None:
            self.ids = ids

    @classmethod
    def of(cls, ids: Array, size: int) -> "Groups":
        return cls(size, len(ids), ids)

    @cached_property
    def ids(self) -> Array:
        return np.zeros(self.length, np.intp)

    def sum(self, x: Array) -> Floats:
        return linear(x, self._sum, lambda gradient: np.broadcast_to(self._spread(gradient), self.length))

    def spread(self, x: Array) -> Array:
        """Each group's value at each of its entries, or what broadcasts to that."""
        return x if self.size == 1 else linear(x, self._spread, self._sum)

    def part(self, entries: slice) -> "Groups":
        return Groups(1, entries.stop - entries.start) if self.size == 1 else Groups.of(self.ids[entries], self.size)

    @property
    def block(self) -> int:
        """How many entries to sum at a time, so that the partial sums stay small beside them."""
        return max(BLOCK, 8 * self.size)

    def total(self, x: Array | None) -> Array:
        """Like `sum`, where None stands for all ones."""
        return self.lengths.astype(float) if x is None else self.sum(x)

    @cached_property
    def lengths(self) -> Array:
        return np.array([self.length]) if self.size == 1 else np.bincount(self.ids, minlength=self.size)

    def _sum(self, x: Array) -> Array:
        if self.size == 1:
            return np.asarray(x.sum(axis=-1, keepdims=True, dtype=float))
        if x.ndim == 1:
            return np.bincount(self.ids, x, self.size).astype(float, copy=False)
        ids = np.arange(len(x))[:, None] * self.size + self.ids
        return np.bincount(ids.ravel(), x.ravel(), len(x) * self.size).reshape(len(x), self.size)

    def _spread(self, x: Array) -> Array:
        return x if self.size == 1 else x[..., self.ids]


class Runs(Groups):
    """Groups whose entries stand together, in order. Only a sole group may be empty."""

    def __init__(self, stops: Array) -> None:
        super().__init__(len(stops), int(stops[-1]) if len(stops) else 0)
        self.stops = stops
        self.lengths = differences(stops)
        self.starts = stops - self.lengths

    @classmethod
    def of(cls, ids: Array, size: int) -> "Runs":
        return cls(np.bincount(ids, minlength=size).cumsum())

    @classmethod
    def single(cls, length: int) -> "Runs":
        return cls(np.array([length]))

    @cached_property
    def ids(self) -> Array:
        return np.repeat(np.arange(self.size), self.lengths)

    def running(self, x: Array) -> Array:
        """Cumulative sums that start again in each group."""

        def transpose(gradient: Array) -> Array:
            return np.asarray(self._spread(self._sum(gradient)) - self._running(gradient) + gradient)

        return linear(x, self._running, transpose)

    def last(self, x: Array) -> Floats:
        return take(x, self.stops - 1) if self.length else self.sum(x)

    def max(self, x: Array) -> Array:
        """The largest entry of each group, passing over NaN."""
        if not self.length:
            return self.sum(x) * np.nan
        if plain(x) is x:
            return np.fmax.reduceat(x, self.starts, axis=-1)
        return take(x, self.first(plain(x) == self.spread(self.max(plain(x)))))

    def first(self, flags: Array) -> Array:
        """The position of each group's first flagged entry, or of its last entry if none is flagged."""
        positions = np.where(flags, np.arange(self.length), self.length)
        return np.asarray(np.minimum(np.minimum.reduceat(positions, self.starts, axis=-1), self.stops - 1))

    def _running(self, x: Array) -> Array:
        if self.size <= 1:
            return x.cumsum(axis=-1)
        if x.dtype.kind != "f":
            return self._restarted(x)
        # On a common scale, so that a heavy group does not swamp the digits of a light one. Powers of two are exact.
        scale = self._spread(np.ldexp(1.0, np.frexp(self._sum(np.abs(x)))[1]))
        return self._restarted(x / scale) * scale

    def _restarted(self, x: Array) -> Array:
        sums = x.cumsum(axis=-1)
        before = sums[..., self.starts - 1]
        before[..., 0] = 0
        sums -= self._spread(before)
        return sums

    def _sum(self, x: Array) -> Array:
        return super()._sum(x) if self.size <= 1 else np.add.reduceat(x, self.starts, axis=-1, dtype=float)

    def _spread(self, x: Array) -> Array:
        return x if self.size == 1 else np.repeat(x, self.lengths, axis=-1)


def differences(cumulative: Array, out: Array | None = None) -> Array:
    """The inverse of `cumsum`."""
    out = np.empty_like(cumulative) if out is None else out
    out[:1] = cumulative[:1]
    np.subtract(cumulative[1:], cumulative[:-1], out=out[1:])
    return out


def distinct(*arrays: Array) -> Array:
    """The values that occur, in order. `np.unique` hashes whole numbers, which takes many times as long as a sort."""
    ordered = np.sort(np.concatenate([each.ravel() for each in arrays]))
    is_new = np.ones(len(ordered), bool)
    np.not_equal(ordered[1:], ordered[:-1], out=is_new[1:])
    return ordered[is_new]


def compact(ids: Array, size: int) -> tuple[Array, Array]:
    """The ids below `size` that occur, in order, and the position among them of each entry's id."""
    if size > 8 * len(ids) + 1024:
        return np.unique(ids, return_inverse=True)
    occurs = np.zeros(size, bool)
    # Where the first entries show every id, the others need no look.
    occurs[ids[: 20 * size + 1000]] = True
    if not occurs.all():
        map_blocks(lambda rows: occurs.__setitem__(ids[rows], True), len(ids))
    used = occurs.nonzero()[0]
    return used, ids if len(used) == size else (occurs.cumsum() - 1)[ids]
