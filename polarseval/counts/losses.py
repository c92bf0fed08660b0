"""Sums of per-row losses."""

from collections.abc import Callable
from functools import reduce
from operator import add

import numpy as np
import polars as pl

from polarseval.counts.count import Count, Members, Statistic, unseen_weight
from polarseval.inputs.checks import FLOATS
from polarseval.inputs.sample import Sample
from polarseval.numeric.blocks import BLOCK, Reader, RowValues, as_floats, fill, map_blocks
from polarseval.numeric.groups import Groups
from polarseval.numeric.traced import Array


class BinaryForecast:
    """A block of rows with the probability of one class."""

    columns = 1

    def __init__(self, hits: Array, probability: Array) -> None:
        self.hits = hits
        self.probability = probability

    @property
    def truth(self) -> Array:
        """The probability given to what happened."""
        truth = self._less(~self.hits)
        return np.abs(truth, out=truth)

    @property
    def squared_error(self) -> Array:
        error = self._less(self.hits)
        return np.square(error, out=error)

    def _less(self, flags: Array) -> Array:
        if isinstance(flags, np.ndarray) and len(flags) > 1:
            return np.subtract(self.probability, numbers := as_floats(flags), out=numbers)
        return self.probability - flags


class ClassForecast:
    """A block of rows with a score (classes, rows) for each class. `label` is the position of the true one."""

    def __init__(self, label: Array, scores: Array) -> None:
        self.scores = scores
        self.columns = len(scores)
        self.truth = scores[label, np.arange(len(label))]
        self._label = label

    @property
    def squared_error(self) -> Array:
        errors = self.scores.copy()
        errors[self._label, np.arange(len(self._label))] -= 1
        return np.asarray(np.einsum("kn,kn->n", errors, errors))


class SplitForecast:
    """Class probabilities as one forecast a class, for columns that cannot be stacked."""

    def __init__(self, parts: list[BinaryForecast]) -> None:
        self.columns = len(parts)
        self.truth: Array = reduce(add, (np.where(part.hits, part.probability, 0.0) for part in parts))
        self.squared_error: Array = reduce(add, (part.squared_error for part in parts))


Forecast = BinaryForecast | ClassForecast | SplitForecast


def floats(column: pl.Series) -> RowValues:
    reader = Reader(column if column.dtype in FLOATS else column.cast(pl.Float64))
    return lambda rows: as_floats(reader[rows])


def one_event(sample: Sample, forecast: Callable[[], BinaryForecast]) -> Array:
    """What an unseen positive, and an unseen false alarm, add to each group's observed less expected (2, groups)."""
    groups = sample.groups
    if not sample.weighted:
        return np.ones(groups.size) * [[1], [-1]]
    rows, mass, squares = forecast(), np.asarray(sample.moment(1)), np.asarray(sample.moment(2))
    # A negative looks like a positive where its probability reaches their mean.
    usual = groups.sum(rows.probability * rows.hits * mass) / groups.sum(rows.hits * mass)
    kind = 2 * rows.hits.view(np.uint8) + (rows.probability >= groups.spread(usual) - 1e-12)
    kinds = Groups.of(kind if groups.size == 1 else 4 * groups.ids + kind, 4 * groups.size)
    # The positives, the negatives, and the negatives that look like positives.
    top, bottom = ([[0, 0, 1, 1], [1, 1, 0, 0], [0, 1, 0, 0]] @ kinds.sum(x).reshape(-1, 4).T for x in (squares, mass))
    own, others, alike = top / bottom
    return np.stack([unseen_weight(own, others, alike), -np.fmax(own, others * usual)])


def mean_of(sample: Sample, values: RowValues, block: int = BLOCK) -> Statistic:
    """The mean in each group of a value for each row, which is worked out a block at a time."""
    groups, chunks = sample.groups, sample.rows.get_column("label")

    def grand_total(power: int) -> Array:
        mass = sample.moment(power)
        sums = map_blocks(
            lambda rows: (values(rows) if mass is None else values(rows) * mass[rows]).sum(), chunks, block
        )
        return np.array([np.sum(sums)], float)

    # Without groups or intervals, the values need never be kept.
    shortcut = grand_total if groups.size == 1 and not sample.settings.ci else None
    top = Count(sample, lambda: Members(groups, fill(values, chunks, block)), shortcut)
    bottom = Count(sample, lambda: Members(groups))
    return lambda read: read[top] / read[bottom]
