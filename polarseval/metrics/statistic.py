"""Join a metric's formula to a model's counts, averaging over classes where asked."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from polarseval.counts.cells import Cells
from polarseval.counts.charges import mean_charge
from polarseval.counts.confusion import Margins, Outcomes
from polarseval.counts.count import Count, Members, Reading, Statistic
from polarseval.counts.losses import mean_of
from polarseval.counts.model import ModelCounts, Target
from polarseval.counts.sets import Sets
from polarseval.errors import OPTION, EvalError
from polarseval.inputs.sample import Sample
from polarseval.inputs.task import needs_class_scores
from polarseval.metrics.declare import Metric, Reads
from polarseval.metrics.label import class_mean, occurs
from polarseval.metrics.request import Request
from polarseval.numeric.blocks import BLOCK
from polarseval.numeric.groups import Groups
from polarseval.numeric.traced import Array, plain


def bound(metric: Metric, counts: ModelCounts) -> Callable[..., Array]:
    """The formula with its options filled in, and any costs checked against the classes."""
    formula = metric.bound(counts.sample.settings)
    return partial(formula, costs=counts.sample.prices) if "costs" in metric.options else formula


@dataclass
class Measure:
    """One metric of one model. `target` replaces the positive class, or its scores.

    `beside` lists the other metrics of the call, so that all those of a sweep can share one pass over it.
    """

    counts: ModelCounts
    request: Request
    target: Any = None
    beside: Sequence[Request] = ()

    @property
    def metric(self) -> Metric:
        return self.request.metric

    @property
    def reads_amounts(self) -> bool:
        """Whether it adds up costs that differ from row to row, and so needs more than the counts."""
        return "costs" in self.metric.options and bool(self.counts.sample.task.cost_columns)

    def value(self) -> Array:
        statistic, exact = self.statistic(), self.counts.sample.tally.exact.get(self.request.name)
        return statistic(self.counts.reading) if exact is None else exact

    def statistic(
        self, most_steps: Array | int | None = None, formula: Callable[..., Array] | None = None
    ) -> Statistic:
        """The metric, or another formula over the same counts. `most_steps` coarsens sweeps."""
        if formula is None and self.reads_amounts:
            return self.counts.once((self.request, self.target), self._of_amounts)
        plainly = formula is None and most_steps is None
        formula = formula or bound(self.metric, self.counts)
        reads = self.metric.reads
        if reads.family == "probability":
            self.counts.require_probabilities(self.metric.name)
        if self.request.average == "samples" or reads is Reads.SET:
            self._require(self.counts.sample.task.multilabel, "needs several classes a row: a List or Struct label")
        if reads in (Reads.ONE_CLASS, Reads.MATRIX, Reads.SET):
            return self._of_decisions(formula)
        if reads in (Reads.FORECAST, Reads.CLASS_RANKS):
            # An estimate and its interval share the rows' losses.
            make = partial(self._of_losses, formula)
            return self.counts.once(self.request, make) if plainly else make()
        return self._of_scores(formula, most_steps, plainly)

    def _require(self, condition: object, otherwise: str) -> None:
        if not condition:
            raise EvalError(f"{self.request.name} {otherwise}.")

    def _of_decisions(self, formula: Callable[..., Array]) -> Statistic:
        counts, metric, average = self.counts, self.metric, self.request.average
        cells, sample = counts.cells, counts.sample
        if isinstance(cells, Sets):
            if metric.reads is Reads.SET or average == "samples":
                values = formula(cells.rows)
                return _mean_of_defined(sample, np.nan_to_num(values) if metric.zero_if_undefined else values)
            self._require(
                average or metric.from_margins or sample.task.rules.positive is not None or self.target is not None,
                "is not defined for several classes a row. Use subset_accuracy, hamming_loss, or an average such as "
                "f1_macro, f1_micro or f1_samples",
            )
            if metric.from_margins:
                return lambda read: formula(read.view(cells.matrix))
        if average == "micro":
            return lambda read: formula(_pooled(read.view(cells.matrix)))
        if average:
            weights = occurs if average == "macro" else lambda c: c.support
            return lambda read: class_mean(read.view(cells.matrix), formula, weights, metric.zero_if_undefined)
        if self.target is not None:
            return lambda read: formula(cells.outcomes(read, self.target))
        if metric.reads is Reads.ONE_CLASS:
            return lambda read: formula(read.view(cells.outcomes))
        if self._against_rest(cells):
            return lambda read: formula(read.view(cells.outcomes).strict)
        return lambda read: formula(read.view(cells.matrix))

    def _of_amounts(self) -> Statistic:
        """The cost, where it differs from row to row."""
        cells = self.counts.cells
        if isinstance(cells, Sets):
            raise EvalError(
                f"A column in {OPTION:costs} prices one decision a row, but these rows have several classes. "
                "Give numbers, or evaluate one class as a Boolean label."
            )
        if self.target is None and not self._against_rest(cells):
            return mean_charge(cells)
        actual, flagged = cells.sides(self.target)
        # An unknown answer is an error on its row.
        return mean_charge(cells, (actual, flagged | (cells.unknown & ~actual & cells.has_unknown)))

    def _against_rest(self, cells: Cells | Sets) -> bool:
        """Whether a metric of the whole table is to see the positive class and the rest."""
        sample = self.counts.sample
        if isinstance(cells, Sets):
            return True
        if "costs" in self.metric.options and sample.settings.costs:
            return sample.prices.by_outcome or cells.has_rest
        return cells.against_rest and not self.metric.whole_table

    def _of_losses(self, formula: Callable[..., Array]) -> Statistic:
        counts, sample = self.counts, self.counts.sample
        positive, classes = sample.task.rules.positive, counts.model.classes
        ranks = self.metric.reads is Reads.CLASS_RANKS
        self._require(classes or not ranks, needs_class_scores())
        self._require(
            not sample.task.multilabel or (positive is not None and not ranks),
            "is not defined for several classes a row. Use an averaged auc or average_precision",
        )
        by_class = classes and (positive is None or ranks)
        forecast = counts.class_forecast() if by_class else counts.target().forecast
        return mean_of(sample, lambda rows: formula(forecast(rows)), max(2 * BLOCK // len(counts.model.scores), 8192))

    def _of_scores(self, formula: Callable[..., Array], most_steps: Array | int | None, plainly: bool) -> Statistic:
        counts, average, reads = self.counts, self.request.average, self.metric.reads
        sample, settings = counts.sample, counts.sample.settings

        def on_sweep(target: Target, read: Reading) -> Array:
            if plainly and read.is_own and sample.height:
                metrics = [each.metric for each in self.beside or [self.request] if each.metric.reads is reads]
                swept = {metric.name: bound(metric, counts) for metric in metrics}
                return target.values(swept)[self.metric.name]
            return formula(read.view(target.sweep(most_steps).steps))

        def of(target: Target) -> Statistic:
            if reads in (Reads.FIT, Reads.SPLINE):
                return partial(formula, target.fit if reads is Reads.FIT else target.spline)
            if reads is Reads.STEPS:
                return partial(on_sweep, target)
            binning = {Reads.TOTALS: ("uniform", 1), Reads.BLOCKS: ("isotonic", 0)}
            bins = target.bins(*binning.get(reads, (settings.binning, settings.bins)))
            return lambda read: formula(bins.sums(read))

        if isinstance(self.target, Target):
            return of(self.target)
        if not average:
            by_default = self.target is None and sample.task.rules.positive is None and not sample.task.multilabel
            if by_default and reads is Reads.BINS and counts.model.classes and not sample.classes.has_positive:
                return of(counts.confidence)
            return of(counts.target(self.target))
        self._require(counts.model.classes, needs_class_scores())
        if average == "micro":
            return of(counts.stacked)
        if average == "samples":
            return self._within_rows(formula)
        present = [name for name in counts.model.classes or () if name in sample.classes.in_label]
        targets = [counts.target(name) for name in present]
        if not targets:
            return lambda read: np.full(sample.groups.size, np.nan)
        if average.startswith("ovo"):
            self._require(not sample.task.multilabel, "is not defined for several classes a row. Use auc_macro")
            return _one_against_one(counts, targets, formula, weighted=average == "ovo_weighted")
        return _class_mean([(of(target), target.support) for target in targets], weighted=average == "weighted")

    def _within_rows(self, formula: Callable[..., Array]) -> Statistic:
        """The mean over rows of the metric of each row's own classes."""
        sample, stacked = self.counts.sample, self.counts.stacked
        rows = np.tile(np.arange(sample.height), len(self.counts.model.scores))
        pairs = sample.unweighted(Groups.of(rows, sample.height))
        within = Target(pairs, stacked.scores, stacked.hits, False)
        return _mean_of_defined(sample, formula(within.sweep().own) if sample.height else rows * 1.0)


def _mean_of_defined(sample: Sample, values: Array) -> Statistic:
    """The mean of a value for each row, over the rows that have one."""
    defined = np.isfinite(values)
    if defined.all():
        return mean_of(sample, values.__getitem__)
    top, bottom = (mean_of(sample, each.__getitem__) for each in (np.where(defined, values, 0.0), defined * 1.0))
    return lambda read: top(read) / bottom(read)


def _pooled(table: Margins) -> Outcomes:
    """An unknown answer is a false positive, though no class has it for a true negative."""
    c, total = table.classes, table.runs.sum
    unanswered = None if c.unanswered is None else total(c.unanswered * occurs(c))
    return Outcomes(total(c.tp), total(c.fp), total(c.fn), total(c.tn * occurs(c)), unanswered=unanswered)


def _class_mean(parts: list[tuple[Statistic, Count]], weighted: bool) -> Statistic:
    """The mean over the classes that occur in each group's labels."""

    def mean(read: Reading) -> Array:
        weights = [read[support] if weighted else read[support] > 0 for _, support in parts]
        terms = (
            np.where(weight > 0, part(read), 0.0) * weight for (part, _), weight in zip(parts, weights, strict=True)
        )
        return np.divide(sum(terms), sum(weights))

    return mean


def _one_against_one(
    counts: ModelCounts, targets: list[Target], formula: Callable[..., Array], weighted: bool
) -> Statistic:
    """Hand and Till's mean over pairs of classes.

    A class's mean AUC against each other class is one AUC with the other classes' rows reweighted to equal mass, or to
    the mass of their pair. So it takes a sort for each class, not for each pair.
    """
    sample, groups = counts.sample, counts.sample.groups
    size = len(sample.classes.values)
    classes = Groups.of(groups.ids * size + sample.label_codes, groups.size * size)
    rows = Count(sample, lambda: Members(Groups.of(np.arange(sample.height), sample.height)))

    def mean(read: Reading) -> Array:
        mass = read[rows]
        support = classes.spread(classes.sum(mass))
        share = np.where(plain(mass) > 0, mass / support, 0.0)
        top, bottom = [], []
        for target in targets:
            hits, sweep = target.hits, target.sweep()
            own = groups.sum(mass * hits)
            balanced = share * (support + groups.spread(own)) if weighted else share
            weight = groups.sum(balanced * ~hits) * (own > 0)
            area = formula(sweep.rows.steps(sweep.count.members.bins.sum(balanced)))
            top.append(np.where(weight > 0, area, 0.0) * weight)
            bottom.append(weight)
        return np.divide(sum(top), sum(bottom))

    return mean
