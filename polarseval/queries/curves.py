"""Curves over the thresholds."""

from collections.abc import Sequence
from typing import Unpack

import polars as pl

from polarseval.decisions import shapes
from polarseval.decisions.picking import Pick
from polarseval.errors import EvalError
from polarseval.inference.bands import benefit_band, pr_band, roc_band
from polarseval.inputs.columns import FrameT
from polarseval.inputs.options import (
    Column,
    CurveOptions,
    RowOptions,
    Scores,
)
from polarseval.queries.keywords import public
from polarseval.queries.targets import TargetBase


@public
class CurveQueries(TargetBase[FrameT]):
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
            `threshold, selection_rate, gain, lift`, which are cumulative. `bins` adds each band's own
            `count, positives, positive_rate`.

        Examples
        --------
        >>> df.eval.gains(bins=2).rows()
        [(0.4, 0.5, 1.0, 2.0, 4, 3, 0.75), (0.05, 1.0, 1.0, 1.0, 4, 0, 0.0)]
        """
        settings, pick = self._settings(options, score=score), Pick(max_points, bins=bins)
        columns: list[str] = ["selection_rate", "gain", "lift"]
        if bins is None:
            return self._curve(label, settings, columns, shapes.gains, pick)
        table = self._curve(label, settings, [*columns, "count", "positives", "positive_rate"], shapes.gain_bands, pick)
        return table.with_columns(pl.col("positives").cast(pl.dtype_of("count")))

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
        **options: Unpack[CurveOptions],
    ) -> FrameT:
        """Net benefit beside treating all and treating none.

        The threshold is also the risk at which treating breaks even, so the scores must be probabilities.

        Returns
        -------
        DataFrame or LazyFrame
            `threshold, net_benefit, treat_all, treat_none`. `ci` adds `lower, upper`, a pointwise band for the net
            benefit.

        Examples
        --------
        >>> df.eval.decision_curve(at=[0.5]).row(0)
        (0.5, 0.125, -0.25, 0.0)
        """
        settings, pick = self._settings(options, score=score), Pick(max_points, at)
        if at is not None and not all(0 <= threshold <= 1 for threshold in at):
            raise EvalError(f"at={at!r} leaves [0, 1]. The thresholds of a decision curve are probabilities.")
        columns = ["net_benefit", "treat_all", "treat_none"]
        return self._curve(label, settings, columns, shapes.decision_curve, pick, benefit_band, "a decision curve")
