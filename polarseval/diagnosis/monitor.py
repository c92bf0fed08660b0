"""Each metric of a model by period, on the rows that it can use."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from polarseval.caching import cached_property
from polarseval.counts.model import ModelCounts
from polarseval.diagnosis.episodes import OK, UNLABELLED, Reference, follow
from polarseval.diagnosis.periods import elapsed
from polarseval.diagnosis.stability import StabilityTrack, tenths
from polarseval.diagnosis.tracks import Grid, MetricTrack, Track
from polarseval.diagnosis.unlabelled import (
    LABELLED,
    MEAN_SCORE,
    PSI,
    Completeness,
    flagged,
    mean_measure,
    watched_scores,
)
from polarseval.inference.intervals import LEVEL
from polarseval.inputs.checks import missing_rows
from polarseval.inputs.sample import Sample
from polarseval.inputs.task import Model
from polarseval.metrics.request import Request
from polarseval.metrics.statistic import Measure
from polarseval.numeric.blocks import to_array
from polarseval.numeric.groups import Groups
from polarseval.numeric.traced import Array

WORDS = ("status", "pattern", "since", "pooled_status")
ESTIMATES = ("value", "lower", "upper")
NUMBERS = (*ESTIMATES, "reference", "p_adjusted", "pooled", "pooled_lower", "pooled_upper", "pooled_p", "slope")


class _Rows:
    """One model's rows by period, and whether each belongs to the reference that the user chose."""

    def __init__(self, grid: Grid, reference: Array | None) -> None:
        self.grid, self.reference = grid, reference
        self._last: tuple[bytes, Grid] | None = None

    def _divided(self, codes: Array, size: int) -> Grid:
        return Grid(self.grid.whole, self.grid.counts.model, codes, size)

    def pooled(self, episode: Array) -> Grid:
        """The rows by the episode of their period. Metrics with the same episodes share their counts."""
        if self._last is None or self._last[0] != episode.tobytes():
            codes = self.grid.parts(episode)[self.grid.sample.groups.ids]
            codes = codes if self.reference is None else np.where(self.reference, 0, codes)
            self._last = episode.tobytes(), self._divided(codes, episode.max() + 1)
        return self._last[1]

    @cached_property
    def _share(self) -> Array:
        """Of each period's rows, the share in the reference."""
        parts = self.grid.sample.groups
        return self.grid.table(parts.total(self.reference) / parts.lengths, 0.0)

    @cached_property
    def _cut(self) -> Grid:
        """The reference's rows by period, then all the others."""
        assert self.reference is not None
        return self._divided(np.where(self.reference, self.grid.codes, self.grid.size), self.grid.size + 1)

    def chosen(self, track: Track) -> Reference | None:
        if self.reference is None:
            return None
        cuts_a_period = (self._share % 1).any()
        return Reference(
            track.over(self._cut).sums[..., :-1] if cuts_a_period else track.sums * self._share, self._share == 1
        )


class Monitor:
    """`starts` names the periods, and `codes` gives each row's."""

    def __init__(self, sample: Sample, model: Model, starts: pl.Series, codes: Array, reference: Array | None) -> None:
        self._time = elapsed(starts)
        self._counts = ModelCounts(sample, model)
        self._all = _Rows(Grid(sample, model, codes, len(starts)), reference)
        gaps = missing_rows(sample.rows["label"])
        self._labels = Completeness(self._all.grid, np.ones(sample.height, bool) if gaps is None else ~to_array(gaps))

    @cached_property
    def _labelled(self) -> _Rows | None:
        """The rows with a label, in the periods that have enough of them."""
        grid, reference, sample = self._all.grid, self._all.reference, self._counts.sample
        if self._labels.known.all():
            return self._all
        keep = self._labels.known & ~grid.parts(self._labels.unlabelled)[grid.sample.groups.ids]
        if not keep.any():
            return None
        kept = Sample(replace(sample.task, by=[]), sample.tally.filter(pl.Series(keep)))
        kept.classes, kept.groups = sample.classes, Groups.of(sample.groups.ids[keep], sample.groups.size)
        return _Rows(
            Grid(kept, grid.counts.model, grid.codes[keep], grid.size), None if reference is None else reference[keep]
        )

    def table(self, requests: Sequence[Request]) -> tuple[Groups, dict[str, Array]]:
        """The group of each result row, and the columns, by period and then by metric."""
        grid, size = self._all.grid, len(requests)
        found = [self._columns(each, requests) for each in requests]
        blank = dict.fromkeys(NUMBERS, np.nan) | dict.fromkeys(WORDS, -1)
        shape = grid.groups.size, grid.size
        columns = {
            name: np.column_stack([grid.parts(np.broadcast_to(each.get(name, null), shape)) for each in found]).ravel()
            for name, null in blank.items()
        }
        columns |= {name: columns[name].astype(np.intp) for name in WORDS}
        columns["count"] = grid.sample.groups.total(grid.sample.moment(0)).repeat(size)
        columns |= {"period": grid.segment.repeat(size), "metric": np.tile(np.arange(size), len(grid.segment))}
        return Groups.of(grid.groups.ids.repeat(size), grid.groups.size), columns

    def _columns(self, request: Request, requests: Sequence[Request]) -> dict[str, Array]:
        sample, unlabelled = self._counts.sample, self._labels.unlabelled
        if request is LABELLED:
            # Late labels are no fault of the model, so this is never tested.
            share = MetricTrack(self._all.grid, mean_measure(request, self._labels.known))
            estimates = dict(zip(ESTIMATES, share.estimates(np.empty(0)), strict=True))
            return estimates | {"status": np.where(unlabelled, UNLABELLED, OK)}
        rows, track = self._all, self._without_labels(request)
        needs_labels = track is None
        if track is None:
            if self._labelled is None:
                return {"status": np.array(UNLABELLED)}
            rows = self._labelled
            measure = partial(Measure, request=request, beside=requests)
            track = MetricTrack(rows.grid, measure, partial(self._labels.slack, rows.grid))
        alpha, tested = 1 - (sample.settings.ci or LEVEL), sum(each is not LABELLED for each in requests)
        found = follow(track, self._time, rows.chosen(track), rows.pooled, alpha, tested)
        return found | {"status": np.where(unlabelled & needs_labels, UNLABELLED, found["status"])}

    def _without_labels(self, request: Request) -> Track | None:
        counts, grid = self._counts, self._all.grid
        if request is PSI:
            return StabilityTrack(grid, tenths(counts.sample, watched_scores(counts), self._all.reference))
        if request is MEAN_SCORE:
            return MetricTrack(grid, mean_measure(request, to_array(watched_scores(counts).cast(pl.Float64))))
        if request.name == "selection_rate" and not counts.sample.task.multilabel:
            return MetricTrack(grid, mean_measure(request, flagged(counts)))
        return None
