"""Rows without a label: what can be measured on them, and which periods have too many."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from polarseval.counts.count import Count, Members, Statistic
from polarseval.counts.losses import mean_of
from polarseval.counts.model import ModelCounts
from polarseval.diagnosis.tracks import Grid
from polarseval.errors import OPTION, EvalError
from polarseval.inference.intervals import Estimate
from polarseval.inputs.task import Needs
from polarseval.metrics.declare import UNBOUNDED, Metric, Reads
from polarseval.metrics.request import Request
from polarseval.metrics.statistic import Measure
from polarseval.numeric.blocks import to_array
from polarseval.numeric.groups import Groups, compact
from polarseval.numeric.traced import Array

# A period is unlabelled below this share of the labels that the most complete periods have.
COMPLETE = 0.9
# The level at which a period is known to lack labels that others have.
SURE = 0.999


def _declared(name: str, title: str, **facts: Any) -> Request:
    def compute() -> None: ...

    compute.__name__ = name
    return Request(Metric(compute, Reads.FORECAST, "", "", title, better=None, **facts))


PSI = _declared("psi", "PSI", range=UNBOUNDED)
MEAN_SCORE = _declared("mean_score", "mean score")
LABELLED = _declared("labelled", "share labelled", trials=len)
# What `monitor` knows besides the catalogue, and what each reads of a model.
EXTRAS = {each.name: each for each in (PSI, MEAN_SCORE, LABELLED)}
EXTRA_NEEDS = {"psi": Needs.ORDER, "mean_score": Needs.VALUES, "labelled": Needs(0)}


@dataclass
class RowMean(Measure):
    """The mean of a value that each row has, with or without a label. It gets a metric's intervals."""

    values: Any = None

    def statistic(
        self, most_steps: Array | int | None = None, formula: Callable[..., Array] | None = None
    ) -> Statistic:
        sample = self.counts.sample
        if formula is None:
            return self.counts.once(("mean", self.request.name), lambda: mean_of(sample, self.values.__getitem__))
        # The only other formula is that of a proportion's trials, which are all the rows.
        rows = Count(sample, lambda: Members(sample.groups))
        return lambda read: read[rows]


def mean_measure(request: Request, values: Array) -> Callable[[ModelCounts], Measure]:
    metric = replace(request.metric, reads=Reads.FORECAST)
    low, high = float(values.min()), float(values.max())
    if low < 0 or high > 1:
        # Scores on another scale than probabilities show their range themselves.
        metric = replace(metric, range=(low, high), unseen=lambda _, rows: (high - low) / rows)
    return lambda counts: RowMean(counts, Request(metric), values=values.astype(float, copy=False))


def watched_scores(counts: ModelCounts) -> pl.Series:
    """The positive class's score, or where there is no such class each row's highest."""
    sample, model = counts.sample, counts.model
    if model.classes and sample.classes.has_positive and sample.classes.positive in model.classes:
        return sample.rows.get_column(model.score_of(sample.classes.positive))
    return sample.rows.select(pl.max_horizontal(model.scores)).to_series()


def flagged(counts: ModelCounts) -> Array:
    """Whether each row is predicted positive."""
    sample, model = counts.sample, counts.model
    if model.predicts:
        return np.asarray(
            sample.class_codes(model.decision) == sample.classes.position.get(sample.classes.positive, -1)
        )
    if fault := sample.threshold_fault(model):
        raise EvalError(f"{fault}, so selection_rate has no default threshold. Choose one with {OPTION:threshold}.")
    if model.classes:
        return np.asarray(np.array([name == sample.classes.positive for name in model.classes])[sample.decision(model)])
    return sample.decision(model)


class Completeness:
    """How each period's share of labelled rows compares with that of the most complete, as (groups, periods).

    A share that is low but steady, as in an audit, leaves the periods comparable. A drop may be in one class.
    """

    def __init__(self, grid: Grid, known: Array) -> None:
        self.known = known
        self.unlabelled = np.zeros((grid.groups.size, grid.size), bool)
        self._lacking = self.unlabelled * 0.0
        if known.all():
            return
        found = Estimate(mean_measure(LABELLED, known)(grid.counts))
        share, lower, upper = (grid.table(x) for x in (found.value, *found.interval(SURE)[:2]))
        # A period of a single cluster has no interval.
        lower, upper = np.where(np.isnan(lower), share, lower), np.where(np.isnan(upper), share, upper)
        fullest = np.nan_to_num(lower).argmax(axis=1, keepdims=True)
        usual, short = np.take_along_axis(share, fullest, 1), upper < np.take_along_axis(lower, fullest, 1)
        labels = pl.DataFrame({"part": grid.sample.groups.ids, "label": grid.sample.rows["label"]}).filter(known)
        classes = np.bincount(to_array(labels.unique()["part"]), minlength=grid.sample.groups.size)
        self.unlabelled = (short & (share < COMPLETE * usual)) | ((share < 0.5) & (grid.table(classes) < 2))
        # A shortfall too small to show in one period may show in many together. So each period keeps its own, against
        # the mean share, and those of chance cancel out when periods are pooled.
        mass = np.where(self.unlabelled, 0.0, grid.table(found.mass, 0.0))
        mean = np.nansum(share * mass, axis=1, keepdims=True) / mass.sum(axis=1, keepdims=True)
        self._lacking = np.where(mass > 0, mean / share - 1, 0.0)

    def slack(self, grid: Grid, found: Estimate) -> Array | float:
        """How far each period's value would move if the labels that it lacks, or has in excess, were of one class."""
        if not self._lacking.any():
            return 0.0
        sample, parts = found.sample, found.sample.groups
        size = len(sample.classes.values)
        used, ids = compact(parts.ids * size + sample.label_codes, parts.size * size)
        classes, influence = Groups.of(ids, len(used)), found.coarse.rows
        moves = classes.sum(influence if sample.mass is None else influence * sample.mass) / classes.total(sample.mass)
        largest = np.zeros(parts.size)
        np.fmax.at(largest, used // size, np.abs(moves))
        return np.asarray(largest * parts.total(sample.mass) * grid.parts(self._lacking))
