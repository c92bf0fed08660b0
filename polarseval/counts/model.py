"""All the counts of one model. Each is made on first use and once: twenty metrics share one sort and one count."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from polarseval.caching import Memo, cached_property
from polarseval.counts.bins import Bins, hull_cuts, quantile_cuts, swept_bins, uniform_bins
from polarseval.counts.cells import Cells
from polarseval.counts.count import Count, Members, Reading
from polarseval.counts.logit import LogitFit
from polarseval.counts.losses import BinaryForecast, ClassForecast, Forecast, floats
from polarseval.counts.ranking import rises
from polarseval.counts.ranking.steps import Formula
from polarseval.counts.ranking.sweep import Ranked, Sweep
from polarseval.counts.sets import Sets
from polarseval.counts.spline import Spline
from polarseval.errors import OPTION, EvalError
from polarseval.inputs.sample import Sample
from polarseval.inputs.task import Model
from polarseval.numeric.traced import Array

# The most that ties at a probability of 1 may take from an AUC or an average precision.
MOST_SATURATED = 1e-3


class Target(Memo):
    """One column of scores against one yes-or-no outcome."""

    def __init__(
        self, sample: Sample, scores: pl.Series, hits: Array, traceable: bool, rows: Array | None = None
    ) -> None:
        super().__init__()
        self.sample = sample
        self.scores = scores
        self.hits = hits
        self.traceable = traceable
        self.rows = rows
        self._values: dict[str, Array] = {}

    @cached_property
    def ranked(self) -> Ranked:
        if self.sample.settings.logits:
            self._refuse_saturation()
        return Ranked(self.sample, self.scores, self.hits, self.rows, self.traceable)

    def _refuse_saturation(self) -> None:
        """Large logits all become a probability of 1. Refuse if enough of both classes tie there to move a metric."""
        certain = self.scores.to_numpy() == 1
        right, wrong = np.count_nonzero(certain & self.hits), np.count_nonzero(certain & ~self.hits)
        if right * wrong > MOST_SATURATED * np.count_nonzero(self.hits) * (right + wrong):
            raise EvalError(
                f"The logits are so large that {right:,} positive and {wrong:,} negative rows all get a probability of "
                f"1, and lose their order. Pass {OPTION:logits=False} to rank them as they are, or scale them down."
            )

    @cached_property
    def full(self) -> Sweep:
        return self.ranked.full()

    @cached_property
    def corners(self) -> Sweep:
        return self.ranked.corners()

    def sweep(self, most: Array | int | None = None) -> Sweep:
        """The sweep for ranking metrics: exact, or joined into fewer steps.

        A number is the most steps that may keep the shape of each group's curves. An array smooths each group's curves
        into so many even steps.
        """
        exact = self.corners
        if most is None:
            return exact
        choose = partial(exact.landmarks, most) if isinstance(most, int) else partial(exact.even_steps, most)
        return self.once((isinstance(most, int), np.asarray(most).tobytes()), lambda: exact.only(choose()))

    def values(self, formulas: Mapping[str, Formula]) -> dict[str, Array]:
        """Ranking formulas on the data itself."""
        if not formulas.keys() <= self._values.keys():
            ordering, mass = self.ranked.ordering, self.ranked.sorted_moment(1)
            found = rises.evaluate(list(formulas.values()), ordering, mass, 1 / self.sample.unit)
            self._values |= zip(formulas, found, strict=True)
        return self._values

    @cached_property
    def support(self) -> Count:
        """The mass of the positives in each group."""
        groups, hits = self.sample.groups, self.hits
        plain = groups.size == 1 and self.sample.mass is None
        quick = (lambda _: np.array([np.count_nonzero(hits)], float)) if plain else None
        return Count(self.sample, lambda: Members(groups, hits), quick)

    @cached_property
    def forecast(self) -> Callable[..., BinaryForecast]:
        """The forecasts of a block of rows, by default of all."""
        hits, probabilities, every = self.hits, floats(self.scores), slice(0, len(self.scores))
        return lambda rows=every: BinaryForecast(hits[rows], probabilities(rows))

    @cached_property
    def hull(self) -> Sweep:
        return self.corners.only(hull_cuts(self.corners))

    def bins(self, binning: str, bins: int | tuple[float, ...]) -> Bins:
        def make() -> Bins:
            if binning == "smooth":
                raise EvalError(f"{OPTION:binning=smooth} has no bins. The mean gap to that curve is the metric ici.")
            if binning == "uniform" or isinstance(bins, tuple):
                return uniform_bins(self.sample, self.forecast, self.scores, bins)
            full = self.full
            return swept_bins(
                full, self.hull if binning == "isotonic" else full.only(quantile_cuts(full, bins)), self.forecast
            )

        return self.once((binning, bins), make)

    @cached_property
    def fit(self) -> LogitFit:
        return LogitFit(self.sample, self.forecast())

    @cached_property
    def spline(self) -> Spline:
        return Spline(self.full)


class ModelCounts(Memo):
    """`traceable` says that intervals will ask which row went where, which is cheaper to learn during the sort."""

    def __init__(self, sample: Sample, model: Model, traceable: bool = False) -> None:
        super().__init__()
        self.sample = sample
        self.model = model
        self.traceable = traceable or "cluster" in sample.task.titles or bool(sample.task.cost_columns)
        self.reading = Reading()
        self._targets = Memo()

    @classmethod
    def of(cls, sample: Sample, model: Model, traceable: bool = False) -> "ModelCounts":
        """For a query's own rows. Where a report asks many queries of the same ones, they share each sort and fit."""
        counts, kept = cls(sample, model, traceable), sample.settings.kept
        if kept is not None and not sample.task.by and not sample.tally.sums:
            counts._targets = kept.once((model.name, sample.clusters is None), Memo)
            counts.traceable = True
        return counts

    @cached_property
    def cells(self) -> Cells | Sets:
        if fault := self.sample.threshold_fault(self.model):
            raise EvalError(
                f"{fault}, so the default threshold of 0.5 has no meaning. Choose one with {OPTION:threshold}."
            )
        if self.sample.task.multilabel:
            return Sets(self.sample, self.model)
        by_highest = self.model.classes and not self.model.predicts
        return Cells(self.sample, self.model, highest=self.highest if by_highest else None)

    @property
    def highest(self) -> Array:
        """The position of each row's highest class score."""
        key = "highest", *(self.model.classes or ())
        return self._targets.once(key, lambda: self.sample.decision(self.model))

    def require_probabilities(self, purpose: str) -> None:
        if fault := self.sample.probability_fault(self.model):
            raise EvalError(
                f"{fault}, but {purpose} needs probabilities. Convert the scores, or use a ranking metric such as auc."
            )

    def target(self, name: Any = None) -> Target:
        """A class, by default the positive one, against the rest."""
        sample, model = self.sample, self.model
        name = sample.classes.positive if name is None else name

        def make() -> Target:
            if fault := sample.ranking_fault(model):
                raise EvalError(f"{fault}.")
            if not model.classes:
                sample.refuse_confidence(model)
            if model.classes and name is not None and name not in model.classes:
                raise EvalError(f"The positive class {name!r} has no column among the class scores. Add one.")
            return Target(sample, sample.rows.get_column(model.score_of(name)), sample.hits(name), self.traceable)

        return self._targets.once(("target", name), make)

    @cached_property
    def stacked(self) -> Target:
        """Every (row, class) pair as a row of its own."""
        parts = [self.target(name) for name in self.model.classes or ()]
        scores = pl.concat(
            [part.scores.alias("score").to_frame() for part in parts], how="vertical_relaxed"
        ).to_series()
        rows = np.tile(np.arange(self.sample.height), len(parts))
        return Target(self.sample, scores, np.concatenate([part.hits for part in parts]), self.traceable, rows)

    @cached_property
    def confidence(self) -> Target:
        """The highest class score, against whether that class is the true one."""
        rows = self.sample.rows.select(
            top=pl.max_horizontal(self.model.scores), choice=self.sample.task.decision(self.model)
        )
        return Target(self.sample, rows["top"], rows["choice"].to_numpy() == self.true_column, self.traceable)

    @cached_property
    def true_column(self) -> Array:
        """The position of each row's label among the class scores."""
        columns = np.zeros(len(self.sample.classes.values), np.intp)
        columns[[self.sample.classes.position[name] for name in self.model.classes or ()]] = range(
            len(self.model.scores)
        )
        return columns[self.sample.label_codes]

    def class_forecast(self) -> Callable[[slice], Forecast]:
        label, columns = self.true_column, [floats(self.sample.rows.get_column(name)) for name in self.model.scores]
        return lambda rows: ClassForecast(label[rows], np.stack([column(rows) for column in columns]))
