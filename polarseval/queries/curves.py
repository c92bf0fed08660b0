"""Curves, threshold tables and the choice of a threshold."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Unpack

import numpy as np
import polars as pl

from polarseval.counts.model import ModelCounts, Target
from polarseval.decisions import shapes
from polarseval.decisions.choice import CLOSEST, Goal, limits, threshold_metric
from polarseval.decisions.picking import Pick, require_float_thresholds
from polarseval.decisions.points import Points
from polarseval.engine.pipeline import run
from polarseval.engine.query import Query
from polarseval.engine.result import ResultRows, each_group
from polarseval.errors import EvalError
from polarseval.inference.bands import calibration_band, pr_band, roc_band
from polarseval.inference.thresholds import choice_limits
from polarseval.inputs.columns import FrameT
from polarseval.inputs.costs import OUTCOMES
from polarseval.inputs.options import (
    Binning,
    ChoiceOptions,
    Column,
    CurveOptions,
    RowOptions,
    Scores,
    Settings,
    ThresholdOptions,
)
from polarseval.inputs.task import Needs, describe
from polarseval.metrics.declare import Metric
from polarseval.metrics.request import listed
from polarseval.metrics.statistic import bound
from polarseval.numeric.traced import Array
from polarseval.queries.base import Base
from polarseval.queries.keywords import public
from polarseval.queries.metrics import INTERVAL

BAND = ("lower", "upper")
DEFAULT_METRICS = ("precision", "recall", "specificity", "f1")
CHOICE_RATES = ("precision", "recall", "specificity", "selection_rate")


@public
class CurveQueries(Base[FrameT]):
    """A row is the result of predicting positive where `score >= threshold`. Class scores give a curve a class."""

    def roc(
        self,
        label: Column = "label",
        score: Scores = "score",
        *,
        max_points: int | None = None,
        **options: Unpack[CurveOptions],
    ) -> FrameT:
        """The ROC curve, from (inf, 0, 0) down through each distinct score.

        Returns
        -------
        DataFrame or LazyFrame
            `threshold, fpr, tpr`. `ci` adds `lower, upper`, a pointwise band for `tpr`.

        Examples
        --------
        >>> df.eval.roc().head(3).rows()
        [(inf, 0.0, 0.0), (0.9, 0.0, 0.333...), (0.8, 0.2, 0.333...)]
        """
        settings = self._settings(options, score=score)
        return self._curve(label, settings, ["fpr", "tpr"], shapes.roc, Pick(max_points, origin=True), roc_band)

    def pr(
        self,
        label: Column = "label",
        score: Scores = "score",
        *,
        max_points: int | None = None,
        **options: Unpack[CurveOptions],
    ) -> FrameT:
        """The precision-recall curve.

        Returns
        -------
        DataFrame or LazyFrame
            `threshold, recall, precision`. `ci` adds `lower, upper`, a pointwise band for the precision.

        Examples
        --------
        >>> df.eval.pr().row(1)
        (0.8, 0.333..., 0.5)
        """
        settings = self._settings(options, score=score)
        return self._curve(label, settings, ["recall", "precision"], shapes.pr, Pick(max_points), pr_band)

    def det(
        self,
        label: Column = "label",
        score: Scores = "score",
        *,
        max_points: int | None = None,
        **options: Unpack[RowOptions],
    ) -> FrameT:
        """The detection error trade-off.

        Returns
        -------
        DataFrame or LazyFrame
            `threshold, fpr, fnr`.

        Examples
        --------
        >>> df.eval.det().row(1)
        (0.8, 0.2, 0.666...)
        """
        return self._curve(label, self._settings(options, score=score), ["fpr", "fnr"], shapes.det, Pick(max_points))

    def gains(
        self,
        label: Column = "label",
        score: Scores = "score",
        *,
        bins: int | None = None,
        max_points: int | None = None,
        **options: Unpack[RowOptions],
    ) -> FrameT:
        """Cumulative gains and lift.

        Parameters
        ----------
        bins
            10 gives the decile table: the first threshold to flag each further tenth of the rows.

        Returns
        -------
        DataFrame or LazyFrame
            `threshold, selection_rate, gain, lift`.

        Examples
        --------
        >>> df.eval.gains(bins=2).rows()
        [(0.4, 0.5, 1.0, 2.0), (0.05, 1.0, 1.0, 1.0)]
        """
        settings, pick = self._settings(options, score=score), Pick(max_points, bins=bins)
        return self._curve(label, settings, ["selection_rate", "gain", "lift"], shapes.gains, pick)

    def cost_curve(
        self,
        label: Column = "label",
        score: Scores = "score",
        *,
        max_points: int | None = None,
        **options: Unpack[RowOptions],
    ) -> FrameT:
        """Drummond and Holte's cost curve.

        The rows are the corners of the lowest expected cost; each threshold is best from its corner to the next.

        Returns
        -------
        DataFrame or LazyFrame
            `threshold, probability_cost, normalized_cost`.

        Examples
        --------
        >>> df.eval.cost_curve().get_column("normalized_cost").max()
        0.153...
        """
        settings, pick = self._settings(options, score=score), Pick(max_points, hull=True)
        return self._curve(label, settings, ["probability_cost", "normalized_cost"], shapes.cost_curve, pick)

    def decision_curve(
        self,
        label: Column = "label",
        score: Scores = "score",
        *,
        at: Sequence[float] | None = None,
        max_points: int | None = None,
        **options: Unpack[RowOptions],
    ) -> FrameT:
        """Net benefit beside treating all and treating none.

        The threshold is also the risk at which treating breaks even, so the scores must be probabilities.

        Returns
        -------
        DataFrame or LazyFrame
            `threshold, net_benefit, treat_all, treat_none`.

        Examples
        --------
        >>> df.eval.decision_curve(at=[0.5]).row(0)
        (0.5, 0.125, -0.25, 0.0)
        """
        settings, pick = self._settings(options, score=score), Pick(max_points, at)
        if at is not None and not all(0 <= threshold <= 1 for threshold in at):
            raise EvalError(f"at={at!r} leaves [0, 1]. The thresholds of a decision curve are probabilities.")
        columns = ["net_benefit", "treat_all", "treat_none"]
        return self._curve(label, settings, columns, shapes.decision_curve, pick, purpose="a decision curve")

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

    def calibration(
        self,
        label: Column = "label",
        score: Scores = "score",
        *,
        bins: int = 10,
        binning: Binning = "uniform",
        **options: Unpack[CurveOptions],
    ) -> FrameT:
        """The reliability table: how often rows of each stated probability are positive.

        Returns
        -------
        DataFrame or LazyFrame
            `score_from, score_to, count, mean_score, observed` for each bin that has rows. A bin holds its upper
            edge. `ci` adds `lower, upper` for the observed rate.

        Examples
        --------
        >>> df.eval.calibration(bins=2).select("score_to", "count", "observed").rows()
        [(0.5, 5, 0.2), (1.0, 3, 0.666...)]
        """
        settings: Settings = self._settings(options, score=score, bins=bins, binning=binning)

        def compute(counts: ModelCounts, target: Target) -> ResultRows:
            counts.require_probabilities("calibration")
            found = target.bins(binning, bins)
            sums = found.sums(counts.reading)
            columns = dict(zip(("score_from", "score_to"), found.edges(), strict=True))
            columns |= {
                "count": sums.mass * counts.sample.unit,
                "mean_score": sums.expected / sums.mass,
                "observed": sums.observed / sums.mass,
            }
            return ResultRows(found.runs, columns | (calibration_band(found, settings.ci) if settings.ci else {}))

        names = ["score_from", "score_to", "count", "mean_score", "observed", *(BAND if settings.ci else ())]
        needs: Needs = Needs.VALUES if binning == "uniform" else Needs.SCORES
        uses: list[str] = ["binning"] if binning == "isotonic" else ["binning", "bins"]
        return self._each_target(label, settings, names, compute, needs, uses=uses)

    def _curve(
        self,
        label: Column,
        settings: Settings,
        columns: Sequence[str],
        shape: Callable[[Points], shapes.Curve],
        pick: Pick,
        band: Callable[[Points, float], shapes.Curve] | None = None,
        purpose: str | None = None,
    ) -> FrameT:
        def compute(counts: ModelCounts, target: Target) -> ResultRows:
            if purpose:
                counts.require_probabilities(purpose)
            points = pick(target)
            return ResultRows(points.runs, shape(points) | (band(points, settings.ci) if band and settings.ci else {}))

        names = ["threshold", *columns, *(BAND if settings.ci else ())]
        return self._each_target(label, settings, names, compute, coarse=pick.thins)

    def _each_target(
        self,
        label: Column,
        settings: Settings,
        names: Sequence[str],
        compute: Callable[[ModelCounts, Target], ResultRows],
        needs: Needs = Needs.ORDER,
        **facts: Any,
    ) -> FrameT:
        """A table for the positive class, or with class scores for each class. `facts` are the query's."""
        task, rows = describe(self._frame, label, None, settings, needs)
        dtypes = dict.fromkeys((*OUTCOMES, "count"), task.count_dtype) | {"method": pl.String()}
        columns = {"class": task.rules.dtype} if any(model.classes for model in task.models) else {}
        columns |= {name: dtypes.get(name, pl.Float64()) for name in names}

        def tables(counts: ModelCounts) -> Iterable[ResultRows]:
            every = counts.model.classes if task.rules.positive is None else None
            for name in every or [counts.sample.classes.positive]:
                yield compute(counts, counts.target(name)).tagged(**{"class": name})

        return run(Query.per_model(task, columns, tables, **facts), rows)


def _options_of(metrics: Iterable[Metric]) -> list[str]:
    return [option for metric in metrics for option in metric.options]


def _cells(counts: ModelCounts, pair: Any) -> dict[str, Array]:
    unit = counts.sample.unit
    return {name: getattr(pair, name) if unit == 1 else getattr(pair, name) * unit for name in OUTCOMES}
