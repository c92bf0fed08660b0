"""The points of a curve: a sweep's steps, thinned or looked up at given thresholds."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from polarseval.caching import cached_property
from polarseval.counts.charges import swept_charges
from polarseval.counts.confusion import Outcomes
from polarseval.counts.ranking.sweep import Sweep
from polarseval.inputs.threshold import cut
from polarseval.numeric.groups import Runs, distinct
from polarseval.numeric.traced import Array


@dataclass
class Points:
    """Thresholds in each group. `steps` is the last step that each flags: -1 for none, and by default every step."""

    sweep: Sweep
    runs: Runs
    steps: Array | None = None
    given: Array | None = None  # thresholds other than the steps' own scores
    origin: bool = False  # each group starts with a further point that flags nobody

    @classmethod
    def every(cls, sweep: Sweep, most: int | None = None, origin: bool = False) -> "Points":
        origin = origin and sweep.size > 0
        if most is None:
            return cls(sweep, Runs(sweep.runs.stops + origin * np.arange(1, sweep.runs.size + 1)), origin=origin)
        return cls.of_steps(sweep, sweep.landmarks(most - origin), origin)

    @classmethod
    def of_steps(cls, sweep: Sweep, steps: Array, origin: bool = False) -> "Points":
        stops = steps.searchsorted(sweep.runs.stops) + origin * np.arange(1, sweep.runs.size + 1)
        return cls(sweep, Runs(stops), steps, origin=origin)

    @classmethod
    def at(cls, sweep: Sweep, thresholds: Sequence[float]) -> "Points":
        given, groups = np.array(thresholds, float), sweep.runs.size
        compared = cut(given, sweep.ranked.scores.dtype)
        levels, level = np.unique(-compared, return_inverse=True)
        first_flagged = sweep.runs.ids * (len(levels) + 1) + levels.searchsorted(-sweep.thresholds)
        flagged = np.bincount(first_flagged, minlength=groups * (len(levels) + 1)).reshape(groups, len(levels) + 1)
        flagged = flagged.cumsum(axis=1)[:, level]
        steps = np.where(flagged > 0, sweep.runs.starts[:, None] + flagged - 1, -1)
        return cls(sweep, Runs(np.arange(1, groups + 1) * len(given)), steps.ravel(), np.tile(given, groups))

    @classmethod
    def quantiles(cls, sweep: Sweep, bins: int) -> "Points":
        """The first threshold to flag each further share 1 / bins of the rows."""
        if not sweep.size:
            return cls.every(sweep)
        steps = sweep.reaching(sweep.own.tp + sweep.own.fp, np.arange(1, bins + 1) / bins, np.arange(sweep.runs.size))
        return cls.of_steps(sweep, distinct(steps))

    def pick(self, values: Array, nobody: float = 0.0) -> Array:
        """A value of each step (along the last axis) at these points, with `nobody` where no row is flagged."""
        if self.given is not None and self.steps is not None:
            return np.where(self.steps >= 0, values[..., self.steps] if self.sweep.size else 0, nobody).astype(float)
        picked = values if self.steps is None else values[..., self.steps]
        if not self.origin:
            return picked.astype(float, copy=False)
        if self.runs.size == 1:
            return np.concatenate([np.full((*picked.shape[:-1], 1), nobody), picked], axis=-1)
        return np.insert(picked.astype(float), self.runs.starts - np.arange(self.runs.size), nobody, axis=-1)

    @cached_property
    def threshold(self) -> Array:
        return self.pick(self.sweep.thresholds, np.inf) if self.given is None else self.given

    @cached_property
    def outcomes(self) -> Outcomes:
        outcomes = self.outcomes_of(*self.sweep.running)
        if self.sweep.ranked.sample.task.cost_columns:
            steps, nobody = swept_charges(self.sweep)
            charged = self.pick(steps, np.nan)
            outcomes.charged = np.where(np.isnan(charged), self.runs.spread(nobody), charged)
        return outcomes

    def outcomes_of(self, tp: Array, fp: Array) -> Outcomes:
        """The confusion counts at these points, from running counts over the steps."""
        totals = (self.runs.spread(self.sweep.runs.last(counts)) for counts in (tp, fp))
        return Flagged(self.pick(tp), self.pick(fp), *totals)


class Flagged(Outcomes):
    """Confusion counts along a curve, where the class totals are known and most formulas need no more."""

    def __init__(self, tp: Array, fp: Array, positives: Array, negatives: Array) -> None:
        self.tp, self.fp = tp, fp
        self.support, self.negatives = positives * 1.0, negatives * 1.0

    @cached_property
    def fn(self) -> Array:  # type: ignore[override]
        return self.support - self.tp

    @cached_property
    def tn(self) -> Array:  # type: ignore[override]
        return self.negatives - self.fp
