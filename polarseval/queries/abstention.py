"""Answering only where the model is sure."""

from collections.abc import Callable, Sequence
from typing import Unpack

import numpy as np
import polars as pl

from polarseval.counts.model import ModelCounts, Target
from polarseval.decisions import shapes
from polarseval.decisions.choice import Aim
from polarseval.decisions.picking import Pick
from polarseval.engine.pipeline import run
from polarseval.engine.query import Query
from polarseval.engine.result import ResultRows, each_group, floats
from polarseval.errors import OPTION, EvalError
from polarseval.inference.bands import risk_band
from polarseval.inference.guarantees import as_for_intervals, require_guarantee
from polarseval.inference.thresholds import choose
from polarseval.inputs.columns import FrameT
from polarseval.inputs.options import Column, CurveOptions, RowOptions, Scores, Settings, is_number, unused
from polarseval.inputs.task import Needs, describe
from polarseval.queries.base import Base
from polarseval.queries.keywords import public
from polarseval.queries.targets import BAND

COLUMNS = ("threshold", "coverage", "risk")


class AbstentionOptions(RowOptions, total=False):
    cluster: Column | None


@public
class AbstentionQueries(Base[FrameT]):
    """A row's confidence is the probability of its likeliest class: for a single score p, the larger of p and 1 - p."""

    def risk_coverage(
        self,
        label: Column = "label",
        score: Scores = "score",
        *,
        at: Sequence[float] | None = None,
        max_points: int | None = None,
        **options: Unpack[CurveOptions],
    ) -> FrameT:
        """The error rate of a model that answers only where its likeliest class has at least a given probability.

        Returns
        -------
        DataFrame or LazyFrame
            `threshold` (that probability), `coverage` (the share of rows answered) and `risk` (the share of those
            answers that is wrong). `ci` adds `lower, upper`, a pointwise band for the risk.

        Examples
        --------
        >>> df.eval.risk_coverage(at=[0.9, 0.5]).rows()
        [(0.9, 0.375, 0.0), (0.5, 1.0, 0.25)]
        """
        settings: Settings = self._settings(options, score=score)
        pick = Pick(max_points, at)

        def compute(_: ModelCounts, target: Target) -> ResultRows:
            points = pick(target)
            band = risk_band(points, settings.ci) if settings.ci else {}
            return ResultRows(points.runs, shapes.risk_coverage(points) | band)

        return self._by_confidence(label, settings, [*COLUMNS, *(BAND if settings.ci else ())], compute)

    def abstention(
        self,
        label: Column = "label",
        score: Scores = "score",
        *,
        max_risk: float,
        guarantee: float | None = 0.95,
        **options: Unpack[AbstentionOptions],
    ) -> FrameT:
        """The confidence from which to answer, so that the most rows are answered at an acceptable error rate.

        Parameters
        ----------
        max_risk
            The highest share of wrong answers to accept, such as 0.05.
        guarantee
            How sure it must be that the risk is that low on new rows. None asks it only of these rows.

        Returns
        -------
        DataFrame or LazyFrame
            `threshold, coverage, risk`: a row of `risk_coverage`, or nulls if none qualifies.

        Examples
        --------
        >>> df.eval.abstention(max_risk=0.15, guarantee=None).row(0)
        (0.7, 0.875, 0.142...)
        """
        if not (is_number(max_risk) and 0 <= max_risk <= 1):
            raise EvalError(f"{OPTION:max_risk=}{max_risk!r} is out of range. Give a share from 0 to 1, such as 0.05.")
        # With "right" as the positive class, the risk is 1 - precision and the coverage is the selection rate.
        aim = Aim.of("selection_rate", {"precision": 1 - float(max_risk)}, None)
        require_guarantee(guarantee, aim.floors)

        def compute(counts: ModelCounts, target: Target) -> ResultRows:
            size = counts.sample.groups.size
            if not counts.sample.height:
                return each_group(size, dict.fromkeys(COLUMNS))
            points, best, found = choose(counts, target, aim, guarantee)
            curve = shapes.risk_coverage(points)
            return each_group(size, {name: np.where(found, values[best], np.nan) for name, values in curve.items()})

        settings = as_for_intervals(self._settings(options, score=score), guarantee)
        return self._by_confidence(label, settings, COLUMNS, compute)

    def _by_confidence(
        self,
        label: Column,
        settings: Settings,
        names: Sequence[str],
        compute: Callable[[ModelCounts, Target], ResultRows],
    ) -> FrameT:
        task, rows = describe(self._frame, label, None, settings, Needs.ORDER)
        if task.multilabel:
            raise EvalError("Abstention needs one class a row. Evaluate each class with its own label and score.")
        if settings.positive is not None and all(model.classes for model in task.models) and not settings.shared:
            raise unused("positive", "a single score, since class scores answer with their highest")
        query = Query.per_model(task, floats(*names), lambda counts: [compute(counts, _answers(counts))])
        return run(query, rows)


def _answers(counts: ModelCounts) -> Target:
    """Each row's confidence, against whether its likeliest class is the true one."""
    counts.require_probabilities("abstention")
    target = counts.confidence if counts.model.classes else counts.target()
    scores, right = target.scores if target.scores.dtype.is_float() else target.scores.cast(pl.Float64), target.hits
    if not counts.model.classes:
        flagged = scores >= 0.5
        scores, right = scores.zip_with(flagged, 1 - scores), flagged.to_numpy() == target.hits
    return Target(counts.sample, scores, right, counts.traceable)
