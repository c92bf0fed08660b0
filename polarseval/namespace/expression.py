"""`pl.col(label).eval`: metrics as aggregating expressions.

polars gathers each group's values, and all groups then go through the frame methods together, in one call. So the
numbers and refusals are theirs, and no Python runs for each group.
"""

from collections.abc import Mapping
from typing import Any, Unpack

import numpy as np
import polars as pl

from polarseval.errors import EvalError
from polarseval.inputs.columns import one_column
from polarseval.inputs.options import (
    Average,
    Column,
    ExprLabelOptions,
    ExprMetricOptions,
    Score,
    Settings,
    ValueOptions,
    Weighting,
)
from polarseval.inputs.task import Needs
from polarseval.metrics.request import request
from polarseval.queries import Queries


class ExprEval:
    """Metrics of a label expression, for `select`, `agg`, `over`, `group_by_dynamic` and `rolling`.

    >>> df.group_by("region").agg(pl.col("label").eval.auc("other")).sort("region").rows()
    [('north', 0.666...), ('south', 0.75)]
    """

    def __init__(self, label: pl.Expr) -> None:
        self._label = label

    def metric(self, name: str, column: Score | None = None, **options: Unpack[ExprMetricOptions]) -> pl.Expr:
        """Any metric of the catalogue. `column` is the prediction for a label metric, and the score for the others.

        >>> df.select(pl.col("label").eval.metric("fbeta", score="score", beta=2)).item()
        0.666...
        """
        return self._aggregate(name, "binary", column, options, ExprMetricOptions)

    def accuracy(self, prediction: Column | None = None, **options: Unpack[ExprLabelOptions]) -> pl.Expr:
        """The share of predictions that is right.

        >>> df.select(pl.col("label").eval.accuracy("prediction")).item()
        0.75
        """
        return self._aggregate("accuracy", "binary", prediction, options, ExprLabelOptions)

    def precision(
        self, prediction: Column | None = None, *, average: Average = "binary", **options: Unpack[ExprLabelOptions]
    ) -> pl.Expr:
        """Of the rows flagged, the share that is positive.

        >>> df.select(pl.col("label").eval.precision("prediction")).item()
        0.666...
        """
        return self._aggregate("precision", average, prediction, options, ExprLabelOptions)

    def recall(
        self, prediction: Column | None = None, *, average: Average = "binary", **options: Unpack[ExprLabelOptions]
    ) -> pl.Expr:
        """Of the positives, the share that is found.

        >>> df.select(pl.col("label").eval.recall("prediction")).item()
        0.666...
        """
        return self._aggregate("recall", average, prediction, options, ExprLabelOptions)

    def specificity(
        self, prediction: Column | None = None, *, average: Average = "binary", **options: Unpack[ExprLabelOptions]
    ) -> pl.Expr:
        """Of the negatives, the share that is left alone.

        >>> df.select(pl.col("label").eval.specificity("prediction")).item()
        0.8
        """
        return self._aggregate("specificity", average, prediction, options, ExprLabelOptions)

    def f1(
        self, prediction: Column | None = None, *, average: Average = "binary", **options: Unpack[ExprLabelOptions]
    ) -> pl.Expr:
        """The harmonic mean of precision and recall.

        >>> df.select(pl.col("label").eval.f1("prediction")).item()
        0.666...
        """
        return self._aggregate("f1", average, prediction, options, ExprLabelOptions)

    def kappa(
        self,
        prediction: Column | None = None,
        *,
        weighting: Weighting | None = None,
        **options: Unpack[ExprLabelOptions],
    ) -> pl.Expr:
        """Cohen's kappa.

        >>> df.select(pl.col("label").eval.kappa("prediction")).item()
        0.466...
        """
        return self._aggregate("kappa", "binary", prediction, options, ExprLabelOptions, weighting=weighting)

    def mcc(self, prediction: Column | None = None, **options: Unpack[ExprLabelOptions]) -> pl.Expr:
        """Matthews' correlation.

        >>> df.select(pl.col("label").eval.mcc("prediction")).item()
        0.466...
        """
        return self._aggregate("mcc", "binary", prediction, options, ExprLabelOptions)

    def auc(self, score: Score = "score", *, average: Average = "binary", **options: Unpack[ValueOptions]) -> pl.Expr:
        """The area under the ROC curve.

        >>> df.select(pl.col("label").eval.auc("score")).item()
        0.866...
        """
        return self._aggregate("auc", average, score, options, ValueOptions)

    def average_precision(
        self, score: Score = "score", *, average: Average = "binary", **options: Unpack[ValueOptions]
    ) -> pl.Expr:
        """The area under the precision-recall curve.

        >>> df.select(pl.col("label").eval.average_precision("score")).item()
        0.805...
        """
        return self._aggregate("average_precision", average, score, options, ValueOptions)

    def log_loss(self, score: Score = "score", **options: Unpack[ValueOptions]) -> pl.Expr:
        """The mean of -ln(probability of the true class).

        >>> df.select(pl.col("label").eval.log_loss("score")).item()
        0.465...
        """
        return self._aggregate("log_loss", "binary", score, options, ValueOptions)

    def brier(self, score: Score = "score", **options: Unpack[ValueOptions]) -> pl.Expr:
        """The mean squared error of the probabilities.

        >>> df.select(pl.col("label").eval.brier("score")).item()
        0.1...
        """
        return self._aggregate("brier", "binary", score, options, ValueOptions)

    def _aggregate(
        self, name: str, average: str, column: Any, options: Mapping[str, Any], allowed: Any, **own: Any
    ) -> pl.Expr:
        asked = request(name, average)
        Settings.parse(options, allowed, **own)
        keywords = {**options, **own}
        role = (
            "prediction" if Needs.DECISIONS in asked.metric.reads.needs and not isinstance(column, Mapping) else "score"
        )
        if column is not None and keywords.get("score") is not None:
            raise EvalError(f"{name} was given both a column and score=. Give one of them.")
        if column is not None or keywords.get("score") is None:
            role = "score" if column is None and keywords.get("threshold") is not None else role
            keywords[role] = role if column is None else column
        roles = [each for each in ("prediction", "score", "weight", "count") if keywords.get(each) is not None]
        columns = {"label": one_column(self._label, "label")} | {
            each: one_column(keywords.pop(each), each) for each in roles
        }
        titles = {
            each: column.meta.output_name(raise_if_undetermined=False) or each for each, column in columns.items()
        }

        def evaluate(lists: pl.Series) -> pl.Series:
            lengths = lists.list.len().fill_null(0).to_numpy()
            rows = lists.explode(empty_as_null=False, keep_nulls=False).struct.unnest()
            by = "group" if len(lists) > 1 else None
            if by:
                rows = rows.with_columns(group=np.repeat(np.arange(len(lists), dtype=np.uint32), lengths))
            named: dict[str, Any] = {each: pl.col(each).alias(title) for each, title in titles.items()}
            found = Queries(rows).metrics(metrics=asked.name, by=by, **named, **keywords)
            values = np.full(len(lists), np.nan)
            values[found[by].to_numpy() if by else slice(None)] = found["value"].to_numpy()
            return pl.Series(values, nan_to_null=True)

        return (
            pl.struct(column.alias(role) for role, column in columns.items())
            .implode()
            .map_batches(evaluate, return_dtype=pl.Float64, is_elementwise=True)
            .alias(name)
        )
