"""Where a model fails: each value of a column against the others."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from polarseval.diagnosis.binning import divide
from polarseval.diagnosis.elsewhere import Partition, against_elsewhere
from polarseval.errors import EvalError
from polarseval.inference.influence import equal_weights
from polarseval.inference.intervals import LEVEL
from polarseval.inference.paired import holm
from polarseval.inputs.sample import Sample
from polarseval.metrics.declare import Metric
from polarseval.metrics.request import Request
from polarseval.metrics.statistic import Measure
from polarseval.numeric.codes import group_rows
from polarseval.numeric.groups import Groups
from polarseval.numeric.traced import Array

# A column of numbers or dates with more distinct values than this is cut into bins of equal size.
MOST_VALUES = 12
BINS = 5
CROSS = " \N{MULTIPLICATION SIGN} "
POOLED = "(rare values)"
FEWEST_EVENTS = 10


def _divide(sample: Sample, column: pl.Series, min_count: int) -> tuple[list[str | None], Array]:
    """The names of a column's segments, and each row's. Null is a segment."""
    binned = divide(column, sample.moment(0), BINS, MOST_VALUES, min_count)
    ends, size = spell(pl.concat([binned.lows, binned.highs])), len(binned.lows)
    names = [a if a == b else f"{a} to {b}" for a, b in zip(ends[:size], ends[size:], strict=True)]
    return names + [POOLED] * binned.pooled, binned.codes.astype(np.intp)


def _cross(sample: Sample, columns: Sequence[pl.Series], min_count: int) -> tuple[list[str | None], Array]:
    """The same for each combination of several columns' segments that occurs."""
    if len(columns) == 1:
        return _divide(sample, columns[0], min_count)
    names, codes = zip(*(_divide(sample, column, 0) for column in columns), strict=True)
    keys, cells = group_rows([*map(pl.Series, codes)])
    binned = divide(pl.Series(cells.ids), sample.moment(0), BINS, cells.size, min_count)
    parts = [[own[code] for code in key.gather(binned.lows)] for own, key in zip(names, keys, strict=True)]
    crossed = [CROSS.join("(missing)" if x is None else x for x in cell) for cell in zip(*parts, strict=True)]
    return [*crossed, *[POOLED] * binned.pooled], binned.codes.astype(np.intp)


def spell(values: pl.Series) -> list[str | None]:
    items = values.to_list()
    if not values.dtype.is_float():
        return [None if x is None else str(x) for x in items]
    spellings = ([None if x is None else f"{x:.{digits}g}" for x in items] for digits in range(4, 18))
    return next(names for names in spellings if len(set(names)) == len(set(items)))


class Segments:
    """The segments of several columns or crossings of columns, numbered through."""

    def __init__(self, sample: Sample, columns: Mapping[str, Sequence[pl.Series]], min_count: int) -> None:
        self.titles: list[str] = []
        self.names: list[str | None] = []
        self.splits: list[Partition] = []
        places = []
        for title, crossed in columns.items():
            names, codes = _cross(sample, crossed, min_count)
            self.splits.append(Partition(sample, codes, len(names)))
            places.append(len(self.names) + self.splits[-1].segment)
            self.titles += [title] * len(names)
            self.names += names
        self.place = np.concatenate(places)
        self.group = np.concatenate([split.groups.ids for split in self.splits])

    def table(self, measure: Measure) -> tuple[Groups, Array, dict[str, Array]]:
        """The group, the segment's number and the result columns, worst first."""
        require_comparable(measure.request)
        groups = measure.counts.sample.groups.size
        found = [judge(measure, split) for split in self.splits]
        columns = {name: np.concatenate([each[name] for each in found]) for name in found[0]}
        p_values = np.full((len(self.names), groups), np.nan)
        # Two segments that are each other's yardstick make one test.
        second = np.concatenate([split.second for split in self.splits]) & (measure.metric.target is None)
        firsts, test = np.flatnonzero(~second), (~second).cumsum() - 1
        cells = self.place[firsts], self.group[firsts]
        p_values[cells] = np.maximum.reduceat(columns.pop("p_value"), firsts)
        columns["p_adjusted"] = holm(p_values)[cells][test]
        order = np.lexsort((merit(measure.metric, columns["value"]), self.group))
        return Groups.of(self.group[order], groups), self.place[order], {name: x[order] for name, x in columns.items()}


def require_comparable(asked: Request) -> None:
    if asked.metric.depends_on_size:
        raise EvalError(
            f"{asked.name} changes with the number of rows that compete for the top places, so segments "
            "of different sizes cannot be compared. Use average_precision, or metrics with by= and ci=."
        )


def sizes(sample: Sample) -> dict[str, Array]:
    """How many rows each group has, and how many of them are positive."""
    rows, positives = sample.moment(0), np.full(sample.groups.size, np.nan)
    if sample.classes.has_positive:
        hits = sample.hits(sample.classes.positive)
        positives = sample.groups.sum(hits if rows is None else hits * rows)
    return {"count": sample.groups.total(rows), "positives": positives}


def judge(measure: Measure, split: Partition) -> dict[str, Array]:
    """Each part's value, and its test against the others."""
    sample, parts = split.sample, split.estimate(measure)
    lower, upper, _ = parts.interval(sample.settings.ci or LEVEL, sample.settings.ci_method)
    difference, p_value = against_elsewhere(measure, parts, split)
    classes = len(sample.classes.values) if parts.spans_classes and not measure.metric.is_row_mean else 1
    reliable = (parts.events >= FEWEST_EVENTS * classes - 1e-9) & np.isfinite(parts.value)
    # A few rows do not show how heavy the others are, and a mean over classes of a few rows each is biased.
    fair = split.groups.spread(equal_weights(measure.counts.sample)) & (
        classes == 1 or measure.request.average == "micro"
    )
    return {
        **sizes(sample),
        "value": parts.value,
        "lower": lower,
        "upper": upper,
        "difference": difference,
        "p_value": np.where(reliable | fair, p_value, np.nan),
        "reliable": reliable,
    }


def merit(metric: Metric, value: Array) -> Array:
    """Lowest for the worst. A ratio of half its target is as far off as one of twice."""
    if metric.target is None:
        return value * metric.sign
    return -np.abs(np.log(value / metric.target) if metric.range[0] == 0 else value - metric.target)
