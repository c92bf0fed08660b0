"""A change in a metric, as what the features' new shares explain and what remains.

The earlier rows are reweighted to the later rows' shares. What that does to the metric is the mix. The rest of the way
to the later rows' value is the change within. Each interval follows how every row moves both the metric and weights.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np
import polars as pl

from polarseval.counts.model import ModelCounts
from polarseval.diagnosis.balance import USUAL_FEATURES, Balance, Term, choose, reweighted
from polarseval.diagnosis.blame import involved_rows, of_rows
from polarseval.diagnosis.elsewhere import Partition
from polarseval.diagnosis.episodes import OK, STATUSES
from polarseval.diagnosis.part import Part, halves
from polarseval.diagnosis.rules import MOST_SHARED, Condition, Feature, features_of, named, select
from polarseval.diagnosis.search import Rule, search
from polarseval.diagnosis.tracks import verdict
from polarseval.inference.influence import cluster_squares, row_squares
from polarseval.inference.intervals import LEVEL, Estimate
from polarseval.inference.odds import ROUNDING, degrees
from polarseval.inference.paired import holm, t_test
from polarseval.inputs.sample import Sample
from polarseval.inputs.task import Model
from polarseval.metrics.request import Request
from polarseval.metrics.statistic import Measure
from polarseval.numeric.traced import Array

PARTS = ("total", "mix", "within")
DEPTH, MOST_SEGMENTS = 2, 5
Row = dict[str, Any]


@dataclass
class Quantity:
    """An estimate, with how far a unit of each row's mass moves it."""

    value: float
    influence: Array
    events: float  # how many independent rows it rests on
    unseen: float = 0.0  # the variance to allow for a kind of row that the sample lacks
    noise: tuple[float, float] = (0.0, 0.0)  # how far chance alone may have lifted it, and lowered it

    def __sub__(self, other: "Quantity") -> "Quantity":
        noise = self.noise[0] + other.noise[1], self.noise[1] + other.noise[0]
        influence, events = self.influence - other.influence, np.minimum(self.events, other.events)
        return Quantity(self.value - other.value, influence, events, self.unseen + other.unseen, noise)

    def tested(self, sample: Sample) -> Row:
        clustered = sample.clusters is not None
        squares = cluster_squares(self.influence, sample)[0] if clustered else row_squares(self.influence, sample)
        dof = degrees(np.asarray(self.events))
        error = np.sqrt(squares[0] * self.events / dof + self.unseen)
        evidence = self.value - np.clip(self.value, -self.noise[1], self.noise[0])
        lower, upper, _, p_value = t_test(evidence, error, dof, sample.settings.ci or LEVEL)
        lower, upper = (x + self.value - evidence for x in (lower - self.noise[0], upper + self.noise[1]))
        return {"difference": self.value, "lower": lower, "upper": upper, "p_adjusted": p_value}


class Change:
    """Between the rows where `after` holds and the others, in a sample of one group."""

    def __init__(self, sample: Part, after: Array, columns: Sequence[tuple[str, pl.Series]], asked: Request) -> None:
        self.sample, self.after, self.asked = sample, after, asked
        # Rows in one bin pass as alike, so the bins get finer as the intervals get narrower.
        self.features = features_of(sample, columns, 2 * np.cbrt(min(sample.times(after), sample.times(~after))))
        self.alpha = 1 - (sample.settings.ci or LEVEL)
        self.balance, self._moved, self._apart = choose(sample, after, self.features)

    def rows(self, model: Model) -> list[Row]:
        """The total, the mix and the change within; then the features and segments behind those two."""
        before, after = self._sides(self.sample, model, np.ones(self.sample.height, bool))
        total = after - before
        mix, within = self._split(model, self.balance, total)
        between = before.value + mix.value
        found = [
            self._row("total", before.value, total.tested(self.sample)),
            self._row("mix", before.value, self._mix(mix)),
            self._row("within", between, within.tested(self.sample)) | self._shares(self.balance.matched),
        ]
        if not np.isfinite(within.value):
            return found
        causes = [self._cause(model, each, before.value, total) for each in self._moved[:USUAL_FEATURES]]
        found += sorted(causes, key=lambda row: -np.nan_to_num(abs(row["difference"])))
        found += [{"part": "feature", **self._rise(each)} for each in self._apart]
        metric = self.asked.metric
        follows = found[2]["p_adjusted"] < self.alpha or metric.better is None
        return found + self._segments(model, float(np.sign(within.value)) if follows else -metric.sign)

    def _row(self, part: str, before: float, tested: Row, after: float | None = None) -> Row:
        after = before + tested["difference"] if after is None else after
        merit = np.nan_to_num(verdict(self.asked.metric, np.asarray(after), np.asarray(before)))
        code = int(merit) + 1 if tested["p_adjusted"] < self.alpha else OK if tested["p_adjusted"] >= 0 else -1
        return {"part": part, **tested, "status": STATUSES[code], "before": before, "after": after}

    def _estimate(self, sample: Sample, model: Model, codes: Array) -> tuple[Estimate, Partition]:
        split = Partition(sample, codes.astype(np.intp), 3)
        return Estimate(Measure(ModelCounts(split.sample, model, traceable=True), self.asked)), split

    def _sides(self, sample: Sample, model: Model, among: Array) -> tuple[Quantity, Quantity]:
        """The metric of some earlier rows, and of some later ones."""
        found, split = self._estimate(sample, model, np.where(among, self.after, 2))

        def side(code: int) -> Quantity:
            facts = found.value, found.events, found.reach**2 / 2, found.noise + 0 * found.value
            value, events, unseen, noise = (np.append(x[split.segment == code], np.nan)[0] for x in facts)
            return Quantity(value, np.where(split.codes == code, found.influence.rows, 0.0), events, unseen, (noise, 0))

        return side(0), side(1)

    def _split(self, model: Model, balance: Balance, total: Quantity) -> tuple[Quantity, Quantity]:
        """The mix and the change within. The effect of rows with no counterpart is part of the mix."""
        if not balance.terms:
            return Quantity(total.value * 0, total.influence * 0, total.events), total
        expected, after = self._sides(reweighted(self.sample, balance.ratio), model, balance.matched)
        fit, residuals = balance.explained(np.nan_to_num(expected.influence))
        # Where the weights did not settle, the fit makes up for the gap that they leave.
        expected.value += (fit * balance.mass * np.where(self.after, 1, -balance.ratio)).sum()
        expected.influence = np.where(self.after, fit, residuals * balance.ratio) + 0 * expected.influence
        within = after - expected
        # An unseen later row moves the total and the change within alike. So does an earlier one, but for its weight.
        unseen = abs(np.sqrt(within.unseen) - np.sqrt(total.unseen)) ** 2
        return replace(total - within, unseen=unseen, noise=(expected.noise[0], total.noise[1])), within

    def _mix(self, mix: Quantity, tests: int = 1) -> Row:
        if not mix.influence.any() and abs(mix.value) <= ROUNDING:
            return {"difference": mix.value, "p_adjusted": 1.0}
        tested = mix.tested(self.sample)
        return tested | {"p_adjusted": np.minimum(tested["p_adjusted"] * tests, 1)}

    def _cause(self, model: Model, feature: Feature, before: float, total: Quantity) -> Row:
        """The mix that one feature's shares would explain by themselves."""
        alone = Balance(self.sample, self.after, [Term(feature.codes, feature.size, self.after)])
        tested = self._mix(self._split(model, alone, total)[0], len(self.features))
        return self._row("feature", before, tested) | self._rise(feature)

    def _rise(self, feature: Feature) -> Row:
        """The feature's name, and the value or range whose share rose most."""
        earlier, later = Term(feature.codes, feature.size, self.after).shares(self.balance.mass)
        rises, known = (later - earlier)[: len(feature.bins.lows)].round(12), feature.bins.known
        options = [(code,) for code in np.argsort(-rises, kind="stable")[:1].tolist()]
        if feature.ordered and known > 1:
            cut = int(np.abs(rises[: known - 1].cumsum()).round(12).argmax()) + 1
            options = [tuple(range(cut)), tuple(range(cut, known)), *options]
        bins = max(options, key=lambda bins: rises[list(bins)].sum().round(9), default=None)
        return {"feature": feature.title} | (self._described((Condition(feature, bins),)) if bins else {})

    def _described(self, rule: Rule) -> Row:
        return named(rule, self.features) | self._shares(select(rule))

    def _shares(self, inside: Array) -> Row:
        mass, sides = self.balance.mass, {"share_before": ~self.after, "share_after": self.after}
        return {name: mass[inside & side].sum() / mass[side].sum() for name, side in sides.items()}

    def _segments(self, model: Model, direction: float) -> list[Row]:
        """Rules whose rows changed more than others. One half of the rows suggests them, the other tests."""
        candidates = (each for each in self._candidates(model, direction) if np.isfinite(each[1]["difference"]))
        tried = sorted(candidates, key=lambda each: -abs(each[1]["difference"]))
        adjusted = holm(np.array([np.nan_to_num(row["p_adjusted"], nan=1.0) for _, row in tried])[:, None])[:, 0]
        found, taken, mass = [], np.zeros(self.sample.height, bool), self.balance.mass
        for (rule, row), p_value in zip(tried, adjusted, strict=True):
            inside = select(rule) & self.balance.matched
            if p_value < self.alpha and mass[inside & taken].sum() <= MOST_SHARED * mass[inside].sum():
                sides = self._sides(reweighted(self.sample, self.balance.ratio), model, inside)
                before, after = (each.value for each in sides)
                found.append(self._row("segment", before, row | {"p_adjusted": p_value}, after) | self._described(rule))
                taken |= inside
        return found

    def _candidates(self, model: Model, direction: float) -> Iterator[tuple[Rule, Row]]:
        ratio, after = self.balance.ratio, self.after
        features = [each for each in self.features if each not in self._apart]
        finding, judging = halves(self.sample, [model], [after, *(each.codes for each in features)])
        if not (features and finding.height and judging.height):
            return
        # Midway between the two sides, each row's influence is a loss, whose mean changes as the metric does.
        midway, _ = self._estimate(reweighted(self.sample, ratio), model, ratio == 0)
        loss = np.nan_to_num(midway.influence.rows) * (ratio > 0)
        involved, at = involved_rows(loss), finding.origins
        loss *= 2 * (self.balance.mass * ratio * involved)[after].sum()
        signed = np.where(after, loss, -loss) * direction
        blame = of_rows(reweighted(finding, ratio[at]), signed[at], involved[at], 1.0)
        everywhere = _Losses(self.sample, loss, after, ratio * involved)
        held_out = _Losses(judging, *(x[judging.origins] for x in (loss, after, ratio * involved)))
        taken = np.zeros(self.sample.height, bool)
        for rule in islice(search({each: each.codes[at] for each in features}, blame, DEPTH), MOST_SEGMENTS):
            inside = select(rule)
            # A rule must stand on the rows that no earlier one holds.
            own, others = (held_out.change(x[judging.origins]) for x in (inside & ~taken, ~inside & ~taken))
            tests = [(each.value * direction > 0, each.tested(judging)["p_adjusted"]) for each in (own, own - others)]
            row, value = held_out.part(inside[judging.origins]).tested(judging), everywhere.part(inside).value
            row |= {"lower": np.minimum(row["lower"], value), "upper": np.maximum(row["upper"], value)}
            yield rule, row | {"difference": value, "p_adjusted": np.max([p if way else 1.0 for way, p in tests])}
            taken |= inside


@dataclass
class _Losses:
    """A loss for each row, under the weights that balance the two sides."""

    sample: Sample
    loss: Array
    after: Array
    ratio: Array

    def _mean(self, values: Array, among: Array) -> Quantity:
        mass, weight = self.sample.mass, self.ratio * among
        masses = weight if mass is None else weight * mass
        value, share = (masses * values).sum() / masses.sum(), weight / masses.sum()
        squares = cluster_squares(share, self.sample)[0] if self.sample.clusters else row_squares(share, self.sample)
        return Quantity(value, share * (values - value), 1 / squares[0])

    def change(self, inside: Array) -> Quantity:
        """Of the mean loss of these rows."""
        sides = [self._mean(self.loss, inside & side) for side in (self.after, ~self.after)]
        # A few rows may lack the rare large losses, so allow for half a one on each side.
        largest = np.abs(self.loss).max()
        return replace(sides[0] - sides[1], unseen=sum((largest / each.events) ** 2 / 2 for each in sides))

    def part(self, inside: Array) -> Quantity:
        """What their change adds to that of the whole."""
        change, share = self.change(inside), self._mean(inside * 1.0, self.after)
        influence = share.value * change.influence + change.value * share.influence
        return Quantity(share.value * change.value, influence, change.events, share.value**2 * change.unseen)
