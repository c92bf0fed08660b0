"""Threshold tables, and the choice of a threshold."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Unpack

import numpy as np
import polars as pl

from polarseval.counts.model import ModelCounts, Target
from polarseval.decisions.choice import Aim, threshold_metric
from polarseval.decisions.holdout import hold_out
from polarseval.decisions.picking import Pick
from polarseval.engine.pipeline import finish
from polarseval.engine.result import ResultRows, each_group
from polarseval.errors import OPTION, EvalError
from polarseval.inference.guarantees import as_for_intervals, require_guarantee
from polarseval.inference.thresholds import choice_limits, choose
from polarseval.inputs.columns import FrameT
from polarseval.inputs.costs import OUTCOMES
from polarseval.inputs.options import (
    ChoiceOptions,
    Column,
    Scores,
    Settings,
    ThresholdOptions,
)
from polarseval.inputs.sample import Sample
from polarseval.inputs.task import Needs, Task, describe
from polarseval.metrics.declare import Metric
from polarseval.metrics.request import listed, options_used
from polarseval.metrics.statistic import bound
from polarseval.numeric.traced import Array
from polarseval.queries.keywords import public
from polarseval.queries.metrics import INTERVAL
from polarseval.queries.targets import BAND, TargetBase

DEFAULT_METRICS = ("precision", "recall", "specificity", "f1")

CHOICE_RATES = ("precision", "recall", "specificity", "selection_rate")


class HeldOutOptions(ThresholdOptions, total=False):
    cluster: Column | None
    seed: int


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
        guarantee: float | None = None,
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
        guarantee
            The confidence, such as 0.95, with which all the limits must hold on new rows, and not only on these. It
            is for limits on shares of rows: precision, recall, specificity, npv, fpr, selection_rate and the like.

        Returns
        -------
        DataFrame or LazyFrame
            `threshold, value, tp, fp, fn, tn, precision, recall, specificity, selection_rate`. `ci` adds
            intervals: `lower, upper` for the threshold, `value_lower, value_upper` for the criterion on new
            rows, and `<metric>_lower, <metric>_upper` for each limited metric. A limited metric has its column too.

        Examples
        --------
        >>> df.eval.best_threshold(criterion="cost", costs={"fn": 4, "fp": 1}).select("threshold", "value").row(0)
        (0.4, 0.125)
        """
        settings: Settings = self._settings(options, score=score)
        aim: Aim = Aim.of(criterion, at_least, at_most)
        require_guarantee(guarantee, aim.floors)
        if settings.ci_method not in ("auto", "gamma"):
            raise EvalError(f'A chosen threshold has no ci_method="{settings.ci_method}". Use "auto".')
        limited: dict[str, Metric] = {metric.name: metric for metric in aim.metrics[1:]}
        rates: dict[str, Metric] = {name: threshold_metric(name) for name in CHOICE_RATES} | limited
        ends: list[str] = [*INTERVAL, *(f"{name}_{end}" for name in ("value", *limited) for end in BAND)]
        names = ["threshold", "value", *OUTCOMES, *rates, *(ends if settings.ci else [])]

        def compute(counts: ModelCounts, target: Target) -> ResultRows:
            size = counts.sample.groups.size
            if not counts.sample.height:
                return each_group(size, dict.fromkeys(names))
            points, best, found = choose(counts, target, aim, guarantee)
            pair = points.outcomes.map(lambda cells: cells[best])
            columns = {"threshold": points.threshold[best], **_cells(counts, pair)}
            columns |= {name: bound(metric, counts)(pair) for name, metric in {"value": aim.criterion, **rates}.items()}
            if settings.ci:
                columns |= choice_limits(counts, aim, points, best, settings.ci)
            return each_group(
                size, {"method": "gamma"} | {name: np.where(found, x, np.nan) for name, x in columns.items()}
            )

        reading = as_for_intervals(settings, guarantee)
        return self._each_target(label, reading, names, compute, unbounded=BAND, uses=_options_of(aim.metrics))

    def held_out(
        self,
        label: Column = "label",
        score: Scores = "score",
        *,
        criterion: str = "youden",
        at_least: Mapping[str, float] | None = None,
        at_most: Mapping[str, float] | None = None,
        guarantee: float | None = None,
        **options: Unpack[HeldOutOptions],
    ) -> FrameT:
        """The rows, each with the decision of a threshold that other rows chose.

        The rows are dealt into two halves at random. Each half chooses every model's threshold as `best_threshold`
        does, and the other half is judged at it. So `metrics` and `segments` of the result tell what tuned thresholds
        are worth on new rows. A half with more than 16,384 distinct scores chooses among that many.

        `compare` of the result takes the thresholds as given, so a luckier threshold can pass for a better model, most
        of all under a limit. To test the models themselves, compare their scores near the point of use:
        `metric="partial_auc"` with a `tpr_range` or `fpr_range` around it.

        Parameters
        ----------
        criterion, at_least, at_most, guarantee
            As in `best_threshold`.
        seed
            The seed of the deal.

        Returns
        -------
        DataFrame or LazyFrame
            The input's columns, `half` (0 or 1), and for each model `<model>_threshold` and the prediction
            `<model>_held_out`. Both are null where the other half found no threshold. A row with a `count` may be
            split into two. Rows of no weight, and those that `missing="drop"` drops, are left out.

        Examples
        --------
        >>> df.eval.held_out(score=["score", "other"]).columns[-5:]
        ['half', 'score_threshold', 'score_held_out', 'other_threshold', 'other_held_out']
        """
        settings: Settings = self._settings(options, score=score)
        aim: Aim = Aim.of(criterion, at_least, at_most)
        require_guarantee(guarantee, aim.floors)
        task: Task = describe(self._frame, label, None, settings, Needs.ORDER)[0]
        settings.refuse_unused({*options_used(task, ()), *_options_of(aim.metrics), "cluster", "seed"})
        if task.multilabel or (task.rules.positive is None and any(model.classes for model in task.models)):
            raise EvalError(
                "held_out decides between one class and the rest. Give a label of single classes, and with class "
                f"scores name the class with {OPTION:positive}."
            )
        schema: pl.Schema = self._frame.collect_schema()
        added: dict[str, Any] = {"half": pl.Int8}
        for model in task.models:
            added |= {f"{model.name}_threshold": pl.Float64, f"{model.name}_held_out": task.rules.dtype}
        for name in sorted(added.keys() & schema.keys()):
            raise EvalError(f"held_out adds a column {name!r}, which the frame has already. Rename or drop that one.")
        computed = isinstance(settings.count, pl.Expr) and not settings.count.meta.is_column()
        if computed or task.titles.get("count") in [title for role, title in task.titles.items() if role != "count"]:
            raise EvalError(
                "held_out splits the counts in their column, which must serve nothing else. Add it to the frame, and "
                "pass its name."
            )

        def chosen(counts: ModelCounts) -> Array:
            points, best, found = choose(counts, counts.target(), aim, guarantee, thinned=True)
            return np.where(found, points.threshold[best], np.nan)

        def compute(frame: pl.DataFrame) -> pl.DataFrame:
            sample = Sample(task, describe(frame, label, None, settings, Needs.ORDER)[1].with_row_index("row"))
            return hold_out(frame, sample, chosen)

        return finish(self._frame, compute, {**schema, **added})


def _options_of(metrics: Iterable[Metric]) -> list[str]:
    return [option for metric in metrics for option in metric.options]


def _cells(counts: ModelCounts, pair: Any) -> dict[str, Array]:
    unit = counts.sample.unit
    return {name: getattr(pair, name) if unit == 1 else getattr(pair, name) * unit for name in OUTCOMES}
