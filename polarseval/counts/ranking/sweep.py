"""The sweep: positives and negatives at each score, highest first. Every curve and ranking metric reads it."""

from collections.abc import Callable

import numpy as np
import polars as pl

from polarseval.caching import cached_property
from polarseval.counts.count import Count, Members, Reading, unseen_weight
from polarseval.counts.ranking.ordering import order
from polarseval.counts.ranking.steps import Steps, step_sums
from polarseval.inputs.sample import Sample
from polarseval.numeric.blocks import fill, map_blocks
from polarseval.numeric.groups import Groups, Runs, differences
from polarseval.numeric.traced import Array, take


class Ranked:
    """One score against one class, sorted once for all the sweeps that are cut from it.

    `rows` maps entries to the sample's rows where several columns are stacked.
    """

    def __init__(
        self, sample: Sample, scores: pl.Series, hits: Array, rows: Array | None = None, traceable: bool = False
    ) -> None:
        self.sample = sample
        self.rows = rows
        self.hits = hits
        self.groups = sample.groups if rows is None else Groups.of(sample.groups.ids[rows], sample.groups.size)
        self.scores = scores
        self.ordering = order(scores, hits, self.groups, with_rows=traceable or sample.mass is not None)
        self.stops = self.ordering.stops
        self._sorted: dict[int, Array | None] = {}

    @cached_property
    def origins(self) -> Array:
        """The entry at each sorted position."""
        known = self.ordering.origins
        found = order(self.scores, self.hits, self.groups, with_rows=True).origins if known is None else known
        assert found is not None
        return np.arange(len(self.hits))[found] if isinstance(found, slice) else found

    def moment(self, power: int) -> Array | None:
        """Of each entry, unsorted."""
        moment = self.sample.moment(power)
        return moment if moment is None or self.rows is None else moment[self.rows]

    def sorted_moment(self, power: int) -> Array | None:
        if power not in self._sorted:
            moment = self.moment(power)
            self._sorted[power] = None if moment is None else self.ordering.arrange(moment)
        return self._sorted[power]

    def full(self) -> "Sweep":
        """A step for each distinct score."""
        return Sweep(self, self.ordering.ends.nonzero()[0])

    def corners(self) -> "Sweep":
        """The same with stretches of negatives joined, which changes no ranking metric."""
        hits, ends = self.ordering[:2]
        untied = ends.all()
        holds_positive = hits if untied else differences(hits.cumsum(dtype=np.int32)[ends]) > 0
        keep = holds_positive.copy()
        keep[:-1] |= holds_positive[1:]
        if not untied:
            keep, kept = ends.copy(), keep
            keep[ends] = kept
        keep[self.stops[: len(keep)] - 1] = True
        return Sweep(self, keep.nonzero()[0])


class Sweep:
    """Counts between cuts. A cut is the sorted position of the last row of a step."""

    def __init__(self, ranked: Ranked, cuts: Array) -> None:
        self.ranked = ranked
        self.cuts = cuts
        self.size = len(cuts)
        self.runs = Runs(cuts.searchsorted(ranked.stops))
        self.rows = rows = _StepRows(ranked, cuts, self.runs)
        owners = rows.owners if ranked.rows is None else None
        # The negatives of each step, then the positives.
        self.count = Count(ranked.sample, rows.members, rows.sums, owners, rows.inflate, rows.unseen)

    @property
    def typical(self) -> Array:
        """The typical weight of a negative and of a positive (2, groups)."""
        return self.rows.typical

    def steps(self, read: Reading) -> Steps:
        return self.rows.steps(read[self.count])

    @cached_property
    def own(self) -> Steps:
        """The steps of the data itself."""
        return self.steps(Reading())

    @cached_property
    def running(self) -> tuple[Array, Array]:
        """The true and the false positives down to each step."""
        if self.ranked.sample.mass is None and self.runs.size == 1:
            tp = self.ranked.ordering.hits.cumsum(dtype=np.int32)
            tp = tp if self.size == len(tp) else tp.take(self.cuts)
            return tp, self.cuts + 1 - tp
        return self.own.tp, self.own.fp

    @cached_property
    def thresholds(self) -> Array:
        scores = self.ranked.ordering.scores()
        return scores if self.size == len(scores) else scores[self.cuts]

    def only(self, steps: Array) -> "Sweep":
        """A coarser sweep that ends its steps where these do. They must include the last of each group."""
        return self if len(steps) == self.size else Sweep(self.ranked, self.cuts[steps])

    def landmarks(self, most: int) -> Array:
        """At most this many steps a group, 4 or more, that keep the shape of its curves.

        They stand on both sides of evenly spaced levels of each rate. The spacing is on the arcsine scale, which
        resolves the tails, where precision and rare errors are decided.
        """
        runs = self.runs
        crowded = runs.lengths > most
        if not crowded.any():
            return np.arange(self.size)
        keep = ~np.broadcast_to(runs.spread(crowded), self.size)
        keep[runs.starts] = keep[runs.stops - 1] = True
        levels = np.sin(np.linspace(0, np.pi / 2, (most - 2) // 4 + 2)[1:-1]) ** 2
        for counts in self.running:
            at = self.reaching(counts, levels, crowded.nonzero()[0])
            keep[at] = keep[np.maximum(at - 1, 0)] = True
        return keep.nonzero()[0]

    def even_steps(self, most: Array) -> Array:
        """About so many steps in each group, evenly spaced in the two rates together, on the same arcsine scale."""
        tp, fp = (counts / self.runs.spread(self.runs.last(counts)) for counts in self.running)
        share = np.nan_to_num(tp + fp).clip(0, 2) / 2
        part = np.floor(np.arcsin(np.sqrt(share.round(12))) * 2 / np.pi * self.runs.spread(most) + 1e-9)
        ends = np.diff(part, append=-1) != 0
        ends[self.runs.stops[: self.size] - 1] = True
        return np.flatnonzero(ends)

    def reaching(self, running: Array, shares: Array, groups: Array) -> Array:
        """The first step (groups, shares) at which a running count reaches each share of its total."""
        totals = self.runs.last(running)
        shares = shares * (1 - 1e-12)
        if self.runs.size == 1:
            wanted = shares * totals
            return running.searchsorted(wanted if running.dtype.kind == "f" else np.ceil(wanted).astype(running.dtype))[
                None
            ]
        reached = np.nan_to_num(running / self.runs.spread(totals), nan=1) + 2 * self.runs.ids
        return np.asarray(reached.searchsorted(2 * groups[:, None] + shares))


class _StepRows:
    """Which rows fall in which step of a sweep."""

    def __init__(self, ranked: Ranked, cuts: Array, runs: Runs) -> None:
        self.ranked, self.cuts, self.runs, self.size = ranked, cuts, runs, len(cuts)
        self._sums: dict[int, Array] = {}

    def sums(self, power: int) -> Array:
        if power not in self._sums:
            hits, mass = self.ranked.ordering.hits, self.ranked.sorted_moment(power)
            sums = np.empty((2, self.size), float)

            def add_up(steps: slice, rows: slice, cuts: Array) -> None:
                sums[0, steps], sums[1, steps] = step_sums(hits[rows], None if mass is None else mass[rows], cuts)

            self._by_blocks(add_up)
            self._sums[power] = sums.ravel()
        return self._sums[power]

    def steps(self, sums: Array) -> Steps:
        sample = self.ranked.sample
        squares = (lambda: self.steps(self.sums(2))) if sample.weighted else None
        return Steps(
            take(sums, slice(self.size, None)), take(sums, slice(self.size)), self.runs, 1 / sample.unit, squares
        )

    @cached_property
    def _bins(self) -> Array:
        """The bin of each entry, in as few bytes as hold it: that makes the scattered writes much faster."""
        origins, hits = self.ranked.origins, self.ranked.ordering.hits.view(np.uint8)
        bins: Array = np.empty(len(origins), np.uint16 if 2 * self.size < 2**16 else np.uint32)

        def scatter(steps: slice, rows: slice, cuts: Array) -> None:
            numbers = np.repeat(np.arange(steps.start, steps.stop, dtype=bins.dtype), differences(cuts + 1))
            numbers += hits[rows] * bins.dtype.type(self.size)
            places = origins[rows]
            map_blocks(lambda part: bins.put(places[part], numbers[part], "wrap"), len(places))

        self._by_blocks(scatter)
        return bins

    @cached_property
    def index(self) -> Array:
        """The step of each entry."""
        bins, hits = self._bins, self.ranked.hits.view(np.uint8)
        return fill(lambda rows: bins[rows] - hits[rows] * bins.dtype.type(self.size), len(bins), dtype=np.intp)

    def members(self) -> Members:
        return Members(Groups.of(self._bins, 2 * self.size), rows=self.ranked.rows)

    def owners(self) -> Groups:
        size = self.runs.size
        return Groups(1, 2 * self.size) if size == 1 else Groups.of(np.tile(self.runs.ids, 2), size)

    @cached_property
    def typical(self) -> Array:
        """The weight of a further negative and of a further positive (2, groups)."""
        if not self.ranked.sample.weighted:
            return np.ones((2, self.runs.size))
        steps = self.steps(self.sums(1))
        # A row looks like the other class by the share of that class that it is not ranked apart from.
        likeness = np.stack([1 - steps.tpr + steps.pos / steps.positives, steps.fpr]).round(12)
        own, alike = (
            self.runs.sum(self.sums(2).reshape(2, -1) * share) / self.runs.sum(self.sums(1).reshape(2, -1) * share)
            for share in (1, likeness)
        )
        return unseen_weight(own, own[::-1], alike[::-1])

    def unseen(self, _: Count) -> tuple[Runs, Array]:
        return self.runs, self.runs.spread(self.typical)

    def inflate(self, slope: Array) -> Array:
        """DeLong's n / (n - 1) for each class, under the root. A class of one row has no variance."""
        return (slope.reshape(2, -1) * self.runs.spread(self._inflation)).ravel()

    @cached_property
    def _inflation(self) -> Array:
        sizes = self.steps(self.sums(1)).class_sizes
        return np.where(sizes > 1 + 1e-9, np.sqrt(sizes / (sizes - 1)), np.nan)

    def _by_blocks(self, work: Callable[[slice, slice, Array], None]) -> None:
        """`work` on some steps, their sorted rows, and their cuts among those rows."""

        def block(steps: slice) -> None:
            first = self.cuts[steps.start - 1] + 1 if steps.start else 0
            work(steps, slice(first, self.cuts[steps.stop - 1] + 1), self.cuts[steps] - first)

        if self.size:
            map_blocks(block, self.size)
