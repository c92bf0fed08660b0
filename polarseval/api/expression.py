"""`pl.col(label).eval`: metrics as aggregating expressions."""

from collections.abc import Mapping
from typing import Any, Unpack

import polars as pl

from polarseval.engine.expressions import EITHER, aggregate
from polarseval.errors import EvalError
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
from polarseval.queries.keywords import public


@public
class ExprEval:
    """Metrics of a label expression, for `select`, `agg`, `over`, `group_by_dynamic` and `rolling`.

    >>> import polars as pl, polarseval
    >>> df = pl.DataFrame({"y": [1, 0, 1, 0], "p": [0.9, 0.2, 0.4, 0.6], "region": ["N", "N", "S", "S"]})
    >>> df.group_by("region").agg(pl.col("y").eval.auc("p")).sort("region").rows()
    [('N', 1.0), ('S', 0.0)]
    """

    def __init__(self, label: pl.Expr) -> None:
        self._label = label

    def metric(self, name: str, column: Score | None = None, **options: Unpack[ExprMetricOptions]) -> pl.Expr:
        """Any metric of the catalogue.

        Parameters
        ----------
        name
            A name from `polarseval.catalog()`, with any average as a suffix.
        column
            The prediction for a label metric, and the score for the others.

        Returns
        -------
        Expr
            One number for each group.

        Examples
        --------
        >>> df.select(pl.col("label").eval.metric("fbeta", score="score", beta=2)).item()
        0.666...
        """
        return self._aggregate(name, "binary", column, options)

    def accuracy(self, prediction: Column | None = None, **options: Unpack[ExprLabelOptions]) -> pl.Expr:
        """The share of predictions that is right.

        Returns
        -------
        Expr
            One number for each group.

        Examples
        --------
        >>> df.select(pl.col("label").eval.accuracy("prediction")).item()
        0.75
        """
        return self._aggregate("accuracy", "binary", prediction, options)

    def precision(
        self, prediction: Column | None = None, *, average: Average = "binary", **options: Unpack[ExprLabelOptions]
    ) -> pl.Expr:
        """Of the rows flagged, the share that is positive.

        Returns
        -------
        Expr
            One number for each group.

        Examples
        --------
        >>> df.select(pl.col("label").eval.precision("prediction")).item()
        0.666...
        """
        return self._aggregate("precision", average, prediction, options)

    def recall(
        self, prediction: Column | None = None, *, average: Average = "binary", **options: Unpack[ExprLabelOptions]
    ) -> pl.Expr:
        """Of the positives, the share that is found.

        Returns
        -------
        Expr
            One number for each group.

        Examples
        --------
        >>> df.select(pl.col("label").eval.recall("prediction")).item()
        0.666...
        """
        return self._aggregate("recall", average, prediction, options)

    def specificity(
        self, prediction: Column | None = None, *, average: Average = "binary", **options: Unpack[ExprLabelOptions]
    ) -> pl.Expr:
        """Of the negatives, the share that is left alone.

        Returns
        -------
        Expr
            One number for each group.

        Examples
        --------
        >>> df.select(pl.col("label").eval.specificity("prediction")).item()
        0.8
        """
        return self._aggregate("specificity", average, prediction, options)

    def f1(
        self, prediction: Column | None = None, *, average: Average = "binary", **options: Unpack[ExprLabelOptions]
    ) -> pl.Expr:
        """The harmonic mean of precision and recall.

        Returns
        -------
        Expr
            One number for each group.

        Examples
        --------
        >>> df.select(pl.col("label").eval.f1("prediction")).item()
        0.666...
        """
        return self._aggregate("f1", average, prediction, options)

    def kappa(
        self,
        prediction: Column | None = None,
        *,
        weighting: Weighting | None = None,
        **options: Unpack[ExprLabelOptions],
    ) -> pl.Expr:
        """Cohen's kappa.

        Returns
        -------
        Expr
            One number for each group.

        Examples
        --------
        >>> df.select(pl.col("label").eval.kappa("prediction")).item()
        0.466...
        """
        return self._aggregate("kappa", "binary", prediction, options, weighting=weighting)

    def mcc(self, prediction: Column | None = None, **options: Unpack[ExprLabelOptions]) -> pl.Expr:
        """Matthews' correlation.

        Returns
        -------
        Expr
            One number for each group.

        Examples
        --------
        >>> df.select(pl.col("label").eval.mcc("prediction")).item()
        0.466...
        """
        return self._aggregate("mcc", "binary", prediction, options)

    def auc(self, score: Score = "score", *, average: Average = "binary", **options: Unpack[ValueOptions]) -> pl.Expr:
        """The area under the ROC curve.

        Returns
        -------
        Expr
            One number for each group.

        Examples
        --------
        >>> df.select(pl.col("label").eval.auc("score")).item()
        0.866...
        """
        return self._aggregate("auc", average, score, options)

    def average_precision(
        self, score: Score = "score", *, average: Average = "binary", **options: Unpack[ValueOptions]
    ) -> pl.Expr:
        """The area under the precision-recall curve.

        Returns
        -------
        Expr
            One number for each group.

        Examples
        --------
        >>> df.select(pl.col("label").eval.average_precision("score")).item()
        0.805...
        """
        return self._aggregate("average_precision", average, score, options)

    def log_loss(self, score: Score = "score", **options: Unpack[ValueOptions]) -> pl.Expr:
        """The mean of -ln(probability of the true class).

        Returns
        -------
        Expr
            One number for each group.

        Examples
        --------
        >>> df.select(pl.col("label").eval.log_loss("score")).item()
        0.465...
        """
        return self._aggregate("log_loss", "binary", score, options)

    def brier(self, score: Score = "score", **options: Unpack[ValueOptions]) -> pl.Expr:
        """The mean squared error of the probabilities.

        Returns
        -------
        Expr
            One number for each group.

        Examples
        --------
        >>> df.select(pl.col("label").eval.brier("score")).item()
        0.1...
        """
        return self._aggregate("brier", "binary", score, options)

    def _aggregate(self, name: str, average: str, column: Any, options: Mapping[str, Any], **own: Any) -> pl.Expr:
        asked = request(name, average)
        settings = Settings.of(**options, **own)
        if column is not None and settings.score is not None:
            raise EvalError(f"{name} was given both a column and score=. Give one of them.")
        scored = settings.score is not None or isinstance(column, Mapping)
        scored |= Needs.DECISIONS not in asked.metric.reads.needs or (column is None and settings.threshold is not None)
        role, default = ("score", "score") if scored else ("prediction", EITHER)
        named = next(each for each in (column, settings.score, default) if each is not None)
        given = {"label": self._label, role: named, "weight": settings.weight, "count": settings.count}
        return aggregate(name, asked, {role: each for role, each in given.items() if each is not None}, settings)
