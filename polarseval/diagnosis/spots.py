"""Weak spots: rules that one half of the rows suggests and the other half confirms."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from polarseval.counts.model import ModelCounts
from polarseval.diagnosis.blame import blame
from polarseval.diagnosis.elsewhere import Partition
from polarseval.diagnosis.part import Part, halves
from polarseval.diagnosis.rules import MOST_SHARED, Condition, Feature, named, select
from polarseval.diagnosis.search import Rule, search
from polarseval.diagnosis.segments import BINS, FEWEST_EVENTS, judge, merit, sizes
from polarseval.inference import paired
from polarseval.inference.intervals import LEVEL, Estimate
from polarseval.inputs.sample import Sample
from polarseval.inputs.task import Model
from polarseval.metrics.declare import Reads
from polarseval.metrics.request import Request
from polarseval.metrics.statistic import Measure
from polarseval.numeric.groups import compact
from polarseval.numeric.traced import Array

# Less than this share is too slight to change what its other rows are like.
SLIGHT = 0.05


class Spots:
    """Of one model, in a sample of one group."""

    def __init__(
        self, sample: Sample, features: list[Feature], asked: Request, model: Model, baseline: Model | None
    ) -> None:
        self.sample, self.features, self.asked, self.model, self.baseline = sample, features, asked, model, baseline
        self.level = sample.settings.ci or LEVEL
        self.models = [model] if baseline is None else [model, baseline]
        self.events = 0.0  # how many rows of the rarer class a half is worth
        self.finding, self.judging = halves(sample, self.models, [feature.codes for feature in features])

    def confirmed(self, depth: int, top: int) -> list[dict[str, Any]]:
        """The result's rows, worst first."""
        metric = self.asked.metric
        if not (self.finding.height and self.judging.height):
            return []
        directions = [-metric.sign] if metric.target is None else [1, -1]
        tried = [(rule, way, p) for way in directions for rule, p in self._candidates(way, depth, top)]
        adjusted = paired.holm(np.nan_to_num([p for *_, p in tried], nan=1.0)[:, None])[:, 0]
        rows = []
        for (rule, direction, _), p in zip(tried, adjusted, strict=True):
            if p < 1 - self.level:
                row = self._describe(rule)
                if direction * row["difference"] > 0 and merit(metric, row["value"]) < merit(metric, row["baseline"]):
                    rows.append(row | {"p_adjusted": p})
        worst = "value" if self.baseline is None else "difference"
        return sorted(rows, key=lambda row: float(merit(metric, row[worst])))[:top]

    def _estimate(self, sample: Sample, model: Model) -> Estimate:
        return Estimate(Measure(ModelCounts(sample, model, traceable=True), self.asked))

    def _candidates(self, direction: int, depth: int, top: int) -> Iterator[tuple[Rule, float]]:
        """Each rule that the search suggests, with its p-value on judging rows that no earlier one holds."""
        found = [self._estimate(self.finding, model) for model in self.models]
        if not all(np.isfinite(each.value[0]) for each in found):
            return
        self.events = float(found[0].row_events[0])
        codes = {feature: feature.codes[self.finding.origins] for feature in self.features}
        rules = list(islice(search(codes, blame(found[0], direction, *found[1:]), depth), top))
        if self.baseline is not None and not rules:
            # Where the loss is spread evenly, the spot is everywhere.
            rules = [()]
        taken, earlier = np.zeros(self.judging.height, bool), list[tuple[Rule, Array]]()
        for rule in rules:
            inside = self._select(rule)[self.judging.origins]
            held = self.judging.times(inside)
            if held and self.judging.times(inside & taken) <= MOST_SHARED * held:
                # An earlier rule that takes some of these rows leaves them narrower in its columns than elsewhere is.
                cutting = [
                    each
                    for other, rows in earlier
                    if self.judging.times(inside & rows) > SLIGHT * held
                    for each in other
                ]
                yield rule, self._test((*rule, *cutting), direction, inside & ~taken, ~taken)
                taken |= inside
                earlier.append((rule, inside))

    def _select(self, rule: Rule) -> Array:
        return select(rule) if rule else np.ones(self.sample.height, bool)

    def _test(self, rule: Rule, direction: int, inside: Array, among: Array) -> float:
        """One-sided, since the search has named the direction."""
        if self.baseline is not None:
            part = Part(self.judging, inside)
            first, second = (self._estimate(part, model) for model in self.models)
            compared = paired.compare(first, second, "auto", self.level)
            return _one_sided(direction * compared.difference[0], compared.p_value[0])
        part = self.judging if among.all() else Part(self.judging, among)
        split = self._split(part, rule, self.judging.origins[among], inside[among])
        # A metric with a target must be both off the target and unlike elsewhere.
        requests = {self.asked, self.asked._replace(metric=replace(self.asked.metric, target=None))}
        judged = [judge(Measure(ModelCounts(part, self.model, traceable=True), each), split) for each in requests]
        return float(np.max([_one_sided(direction * each["difference"][0], each["p_value"][0]) for each in judged]))

    def _split(self, sample: Sample, rule: Rule, origins: Array, inside: Array) -> Partition:
        """The rule's rows as the first part, then the others.

        Pooling unlike rows makes them easier to rank. So for a ranking the others are cut into cells by the rule's own
        columns, none wider than the rule, and it is set against the mean within those.
        """
        metric, cells, size = self.asked.metric, np.zeros(len(origins), np.intp), 1
        if metric.reads is Reads.STEPS and not metric.mixes_classes and rule:
            parts = int(np.clip((self.events / (2 * FEWEST_EVENTS)) ** (1 / len(rule)) + 1e-9, 1, BINS))
            for condition in rule:
                place = _cells_like(condition, parts)
                used, cells = compact(cells * len(place) + place[condition.feature.codes[origins]], size * len(place))
                size = len(used)
        return Partition(sample, np.where(inside, 0, cells + 1), size + 1)

    def _describe(self, rule: Rule) -> dict[str, Any]:
        """The figures are of all the rule's rows. The interval is of the judging ones, which did not choose it."""
        inside = self._select(rule)
        split = self._split(self.sample, rule, np.arange(self.sample.height), inside)
        parts = split.estimate(Measure(ModelCounts(self.sample, self.model), self.asked))
        value, others = parts.value[0], np.isfinite(parts.value[1:])
        weight = parts.mass[1:][others] if len(others) > 1 else np.ones(others.sum())
        elsewhere = yardstick = (parts.value[1:][others] * weight).sum() / weight.sum()
        if self.baseline is not None:
            yardstick = split.estimate(Measure(ModelCounts(self.sample, self.baseline), self.asked)).value[0]
        held_out = self._estimate(Part(self.judging, inside[self.judging.origins]), self.model)
        lower, upper, _ = held_out.interval(self.level, self.sample.settings.ci_method)
        return (
            named(rule, self.features)
            | {name: each[0] for name, each in sizes(split.sample).items()}
            | {"value": value, "lower": np.minimum(lower[0], value), "upper": np.maximum(upper[0], value)}
            | {"elsewhere": elsewhere, "baseline": yardstick, "difference": value - yardstick}
        )


def _cells_like(condition: Condition, parts: int) -> Array:
    """The cell of each bin: each value by itself, or at least so many ranges, in step with the condition's."""
    feature, known = condition.feature, condition.feature.bins.known
    codes = np.arange(feature.size)
    if not feature.ordered:
        return codes
    width = max(min(len(condition.bins), known // parts), 1)
    return np.unique(np.where(codes < known, (codes - condition.bins[0]) // width, known), return_inverse=True)[1]


def _one_sided(gap: float, p_value: float) -> float:
    return float(p_value / 2 if gap > 0 else 1 - p_value / 2)
