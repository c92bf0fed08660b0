"""Where a model fails: each value of a column against the rest of the rows."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl

from polarseval.counts.count import Count, Reading
from polarseval.counts.model import ModelCounts
from polarseval.errors import EvalError
from polarseval.inference.intervals import LEVEL, Estimate
from polarseval.inference.paired import holm
from polarseval.inputs.sample import Sample
from polarseval.metrics.declare import Reads
from polarseval.metrics.statistic import Measure
from polarseval.numeric.blocks import slices
from polarseval.numeric.codes import encode, nan_as_null
from polarseval.numeric.groups import Groups, compact
from polarseval.numeric.traced import Array

# A column of numbers or dates with more distinct values than this is cut into bins of equal size.
MOST_VALUES = 12
BINS = 5
MAX_SEGMENTS = 5000
POOLED = "(rare values)"
FEWEST_EVENTS = 10
# Past this many segments times steps, the rest of the rows is read off a sweep joined into fewer steps.
EXACT_CELLS = 1 << 23
FEWEST_STEPS = 4096
BATCH_CELLS = 1 << 19
MAX_CELLS = 4_000_000_000


def _divide(sample: Sample, column: pl.Series, min_count: int) -> tuple[list[str | None], Array]:
    """The names of a column's segments, and each row's. Null is a segment."""
    values, codes = encode(nan_as_null(column))
    rows = Groups.of(codes, len(values)).total(sample.moment(0))
    known = len(values) - values.null_count()
    if (column.dtype.is_numeric() or column.dtype.is_temporal()) and known > MOST_VALUES:
        below = rows[:known].cumsum() - rows[:known] / 2
        place = np.unique(
            np.append(below * BINS // rows[:known].sum(), [BINS] * (len(values) - known)), return_inverse=True
        )[1]
        last = np.flatnonzero(np.diff(place, append=-1))
        ends = spell(values.gather(np.concatenate([[0], last[:-1] + 1, last])))
        return [
            a if a == b else f"{a} to {b}" for a, b in zip(ends[: len(last)], ends[len(last) :], strict=True)
        ], place[codes]
    kept = (rows >= min_count) & (rows > np.sort(rows)[-MAX_SEGMENTS] if len(rows) > MAX_SEGMENTS else True)
    if (~kept).sum() <= 1:
        return spell(values), codes
    return [*spell(values.filter(kept)), POOLED], np.where(kept, kept.cumsum() - 1, kept.sum())[codes]


def spell(values: pl.Series) -> list[str | None]:
    items = values.to_list()
    if not values.dtype.is_float():
        return [None if x is None else str(x) for x in items]
    spellings = ([None if x is None else f"{x:.{digits}g}" for x in items] for digits in range(4, 18))
    return next(names for names in spellings if len(set(names)) == len(set(items)))


class Partition:
    """The rows of each group, split by segment. Only the (group, segment) parts that have rows exist."""

    def __init__(self, sample: Sample, codes: Array, size: int) -> None:
        self.codes, self.size = codes, max(size, 1)
        used, ids = compact(sample.groups.ids * self.size + codes, sample.groups.size * self.size)
        self.groups = Groups.of(used // self.size, sample.groups.size)
        self.segment = used % self.size
        self.sample = sample.regrouped(Groups.of(ids, len(used)))

    def estimate(self, measure: Measure) -> Estimate:
        return Estimate(replace(measure, counts=ModelCounts(self.sample, measure.counts.model)))


class Segments:
    """The segments of several columns, numbered through."""

    def __init__(self, sample: Sample, columns: Mapping[str, pl.Series], min_count: int) -> None:
        self.titles: list[str] = []
        self.names: list[str | None] = []
        self.splits: list[Partition] = []
        places = []
        for title, column in columns.items():
            names, codes = _divide(sample, column, min_count)
            self.splits.append(Partition(sample, codes, len(names)))
            places.append(len(self.names) + self.splits[-1].segment)
            self.titles += [title] * len(names)
            self.names += names
        self.place = np.concatenate(places)
        self.group = np.concatenate([split.groups.ids for split in self.splits])

    def table(self, measure: Measure) -> tuple[Groups, Array, dict[str, Array]]:
        """The group, the segment's number and the result columns, worst first."""
        whole, groups = Estimate(measure), measure.counts.sample.groups.size
        found = [_columns(whole, split) for split in self.splits]
        columns = {name: np.concatenate([each[name] for each in found]) for name in found[0]}
        p_values = np.full((len(self.names), groups), np.nan)
        p_values[self.place, self.group] = columns.pop("p_value")
        columns["p_adjusted"] = holm(p_values)[self.place, self.group]
        order = np.lexsort((columns["value"] * measure.metric.sign, self.group))
        return Groups.of(self.group[order], groups), self.place[order], {name: x[order] for name, x in columns.items()}


def _columns(whole: Estimate, split: Partition) -> dict[str, Array]:
    sample, parts = split.sample, split.estimate(whole.measure)
    lower, upper, _ = parts.interval(sample.settings.ci or LEVEL, sample.settings.ci_method)
    difference, p_value = _against_rest(whole, parts, split)
    rows, positives = sample.moment(0), np.full(sample.groups.size, np.nan)
    if sample.classes.has_positive:
        hits = sample.hits(sample.classes.positive)
        positives = sample.groups.sum(hits if rows is None else hits * rows)
    return {
        "count": sample.groups.total(rows),
        "positives": positives,
        "value": parts.value,
        "lower": lower,
        "upper": upper,
        "difference": difference,
        "p_value": p_value,
        "reliable": (parts.events >= FEWEST_EVENTS - 1e-9) & np.isfinite(parts.value),
    }


def _against_rest(whole: Estimate, parts: Estimate, split: Partition) -> tuple[Array, Array]:
    """Each part's difference from the rest of its group, and the p-value."""
    from scipy.special import betainc, stdtr

    groups = split.groups
    rest = _rest(whole, split)
    difference = parts.value - rest
    # A small segment's own variance is easily too low, so it gets at least that of so many typical rows.
    events = parts.row_events
    variance = np.fmax(parts.spread.variance, groups.spread(whole.spread.variance * whole.row_events) / events)
    scaled = np.nan_to_num(variance * events**2, posinf=0)
    variance = (
        variance + (groups.spread(groups.sum(scaled)) - scaled) / (groups.spread(groups.sum(events)) - events) ** 2
    )
    if parts.is_proportion:
        # The exact binomial tail, since a correction for many segments looks far beyond where the normal one holds.
        pooled = groups.spread(whole.value)
        size = 1 / (1 / parts.trials + 1 / (groups.spread(groups.sum(np.nan_to_num(parts.trials))) - parts.trials))
        hits = size * (pooled + difference).clip(0, 1)
        misses = size - hits
        tail = np.where(difference > 0, betainc(hits, misses + 1, pooled), betainc(misses, hits + 1, 1 - pooled))
    else:
        tail = stdtr(parts.events - 1, -np.abs(difference) / np.sqrt(variance))
    return difference, np.where(difference == 0, 1.0, np.where(variance > 0, np.minimum(2 * tail, 1), np.nan))


def _rest(whole: Estimate, split: Partition) -> Array:
    """The metric without each segment: the whole's counts less the segment's."""
    from scipy.sparse import csr_array

    measure, sample = whole.measure, whole.sample
    reads = measure.metric.reads
    if reads in (Reads.FIT, Reads.BLOCKS) or (reads is Reads.BINS and sample.settings.binning != "uniform"):
        raise EvalError(
            f"{measure.request.name} is fitted to its rows, so segments cannot compare it. Use by= with ci=, or ece."
        )
    statistic = measure.statistic(max(EXACT_CELLS // split.size // sample.groups.size, FEWEST_STEPS))

    read = Reading()
    correction = whole.value - statistic(read)
    bins = sum(len(sums) for sums in read.counts.values())
    if bins * split.size > MAX_CELLS:
        raise EvalError(
            f"{split.size:,} segments are too many for {measure.request.name} on these rows. "
            "Raise min_count=, or use by=."
        )

    @cache
    def by_segment(count: Count) -> tuple[Callable[[slice], Array], Array]:
        """The sums of some segments, and of all."""
        members, shape = count.members, (split.size, count.members.bins.size)
        codes = split.codes if members.rows is None else split.codes[members.rows]
        masses = members.masses(sample.mass)
        entries = np.ones(len(codes)) if masses is None else masses * 1.0
        if shape[0] * shape[1] <= 2 * EXACT_CELLS:
            dense = Groups.of(codes * shape[1] + members.bins.ids, shape[0] * shape[1]).sum(entries).reshape(shape)
            return dense.__getitem__, dense.sum(axis=0)
        sparse = csr_array((entries, (codes, members.bins.ids)), shape=shape)
        return lambda segments: sparse[segments].toarray(), sparse.sum(axis=0)

    def without(segments: slice) -> Array:
        values = statistic(Reading(lambda count: by_segment(count)[1] - by_segment(count)[0](segments)))
        return np.broadcast_to(values, (segments.stop - segments.start, sample.groups.size))

    batch = max(BATCH_CELLS // max(bins, 1), 1)
    values = np.concatenate([without(segments) for segments in slices(0, split.size, batch)])
    return (values + correction)[split.segment, split.groups.ids]
