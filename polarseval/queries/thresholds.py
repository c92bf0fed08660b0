"""Threshold tables, and the choice of a threshold."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Unpack

import numpy as np

from polarseval.counts.model import ModelCounts, Target
from polarseval.decisions.choice import CLOSEST, Goal, limits, threshold_metric
from polarseval.decisions.picking import Pick, require_float_thresholds
from polarseval.decisions.points import Points
from polarseval.engine.result import ResultRows, each_group
from polarseval.errors import EvalError
from polarseval.inference.thresholds import choice_limits
from polarseval.inputs.columns import FrameT
from polarseval.inputs.costs import OUTCOMES
from polarseval.inputs.options import (
    ChoiceOptions,
    Column,
    Scores,
    Settings,
    ThresholdOptions,
)
from polarseval.metrics.declare import Metric
from polarseval.metrics.request import listed
from polarseval.metrics.statistic import bound
from polarseval.numeric.traced import Array
from polarseval.queries.keywords import public
from polarseval.queries.metrics import INTERVAL
from polarseval.queries.targets import BAND, TargetBase

DEFAULT_METRICS = ("precision", "recall", "specificity", "f1")

CHOICE_RATES = ("precision", "recall", "specificity", "selection_rate")


@public
class ThresholdQueries(TargetBase[FrameT]):
    def thresholds(
        self,
        label: Column = "label",
        score: Scores = "score",
        *,
        metrics: str | Sequence[str] = DEFAULT_METRICS,
        at: Sequence[float] | None = None,
        max_points: int | None = None,
        **options: Unpack[ThresholdOptions],
    ) -> FrameT:
        """The confusion counts and label metrics at each threshold.

        Parameters
        ----------
        metrics
            Label metrics with no average.

        Returns
        -------
        DataFrame or LazyFrame
            `threshold, tp, fp, fn, tn`, and a column for each metric.

        Examples
        --------
        >>> df.eval.thresholds(at=[0.4], metrics=["recall"]).row(0)
        (0.4, 3, 1, 0, 4, 1.0)
        """
        asked: dict[str, Metric] = {name: threshold_metric(name) for name in listed(metrics)}
        settings, pick = self._settings(options, score=score), Pick(max_points, at)

        def compute(counts: ModelCounts, target: Target) -> ResultRows:
            points = pick(target)
            values = {name: bound(metric, counts)(points.outcomes) for name, metric in asked.items()}
            return ResultRows(points.runs, {"threshold": points.threshold, **_cells(counts, points.outcomes), **values})

        names, uses = ["threshold", *OUTCOMES, *asked], _options_of(asked.values())
        return self._each_target(label, settings, names, compute, uses=uses, coarse=pick.thins)

    def best_threshold(
        self,
        label: Column = "label",
        score: Scores = "score",
        *,
        criterion: str = "youden",
        at_least: Mapping[str, float] | None = None,
        at_most: Mapping[str, float] | None = None,
        **options: Unpack[ChoiceOptions],
    ) -> FrameT:
        """The threshold that is best by a criterion.

        Flagging nobody (inf) is a candidate, the highest threshold wins a tie, and all is null if none qualifies.

        Parameters
        ----------
        criterion
            Any label metric, "cost" among them, or "closest" to the corner of ROC space.
        at_least, at_most
            Limits on label metrics, such as `{"precision": 0.9}`.

        Returns
        -------
        DataFrame or LazyFrame
            `threshold, value, tp, fp, fn, tn, precision, recall, specificity, selection_rate`. `ci` adds
            intervals: `lower, upper` for the threshold, and `value_lower, value_upper` for the criterion on new
            data.

        Examples
        --------
        >>> df.eval.best_threshold(criterion="cost", costs={"fn": 4, "fp": 1}).select("threshold", "value").row(0)
        (0.4, 0.125)
        """
        settings: Settings = self._settings(options, score=score)
        metric = CLOSEST if criterion == "closest" else threshold_metric(criterion)
        if settings.ci_method not in ("auto", "gamma"):
            raise EvalError(f'A chosen threshold has no ci_method="{settings.ci_method}". Use "auto".')
        floors: list[tuple[Metric, int, float]] = [
            (m, sign, limit)
            for sign, given in ((1, limits(at_least, "at_least")), (-1, limits(at_most, "at_most")))
            for m, limit in given.items()
        ]
        names = [
            "threshold",
            "value",
            *OUTCOMES,
            *CHOICE_RATES,
            *([*INTERVAL, "value_lower", "value_upper"] if settings.ci else []),
        ]

        def compute(counts: ModelCounts, target: Target) -> ResultRows:
            size = counts.sample.groups.size
            if not counts.sample.height:
                return each_group(size, dict.fromkeys(names))
            goal = Goal(
                bound(metric, counts),
                metric.sign,
                [(bound(m, counts), sign, limit) for m, sign, limit in floors],
            )
            require_float_thresholds(target)
            points = Points.every(target.full, origin=True)
            best, found = goal.best(points, points.outcomes)
            pair = points.outcomes.map(lambda cells: cells[best])
            columns = {"threshold": points.threshold[best], "value": goal.formula(pair), **_cells(counts, pair)}
            columns |= {name: threshold_metric(name).compute(pair) for name in CHOICE_RATES}
            if settings.ci:
                columns |= choice_limits(counts, goal, [metric, *(m for m, _, _ in floors)], points, best, settings.ci)
            return each_group(
                size, {"method": "gamma"} | {name: np.where(found, x, np.nan) for name, x in columns.items()}
            )

        formulas: list[Metric] = [metric, *(each for each, _, _ in floors)]
        return self._each_target(label, settings, names, compute, unbounded=BAND, uses=_options_of(formulas))


def _options_of(metrics: Iterable[Metric]) -> list[str]:
    return [option for metric in metrics for option in metric.options]


def _cells(counts: ModelCounts, pair: Any) -> dict[str, Array]:
    unit = counts.sample.unit
    return {name: getattr(pair, name) if unit == 1 else getattr(pair, name) * unit for name in OUTCOMES}
