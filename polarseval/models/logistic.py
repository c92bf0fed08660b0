"""Logistic regression by maximum likelihood."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from scipy.special import ndtr, softmax

from polarseval.errors import EvalError, listing, require_whole
from polarseval.inference.proportions import normal_quantile
from polarseval.inputs.columns import ColumnFinder
from polarseval.inputs.options import Settings, is_number
from polarseval.models.classifier import Classifier
from polarseval.models.coding import code
from polarseval.models.design import Design
from polarseval.models.labels import Labels, require_complete, without_nan
from polarseval.models.likelihood import Likelihood
from polarseval.models.solver import solve
from polarseval.numeric.traced import Array

# Squares of larger values overflow.
LARGEST = 1e140


@dataclass(eq=False)
class LogisticRegression(Classifier):
    """Logistic regression with standard errors; multinomial for more than two classes.

    Numbers and Booleans enter as they are, and text one-hot without its first level. `ordinal` names Enums to enter
    as 0, 1, 2, ..., and `text` columns to enter as word counts, or with `tfidf` as TF-IDF. `degree` adds the products
    of the numbers. `l2` is the penalty, 1 / C in scikit-learn. Data with no finite or unique estimate needs one.

    >>> model = polarseval.LogisticRegression().fit(df.select("other"), df["label"])
    >>> model.coefficients().select("term", pl.col("coefficient").round(2)).rows()
    [('intercept', -1.24), ('other', 1.82)]
    """

    l2: float = 0
    degree: int = 1
    text: str | Sequence[str] = ()
    tfidf: bool = False
    ordinal: str | Sequence[str] = ()
    positive: Any = None

    def coefficients(self, ci: float = 0.95) -> pl.DataFrame:
        """`term, coefficient, std_error, z, p_value, odds_ratio`, and the odds ratio's Wald interval `lower, upper`.

        A multinomial fit adds `class`: each class against the first. With `l2`, the errors are those of the posterior
        under the normal prior that the penalty stands for, and null past 300 coefficients.

        >>> model = polarseval.LogisticRegression().fit(df.select("region"), df["label"])
        >>> model.coefficients().select("term", pl.col("odds_ratio").round(6)).row(1)
        ('region=south', 3.0)
        """
        Settings.of(ci=ci)
        self._require_positive()
        equations, estimate, error = len(self._beta), pl.col("coefficient"), pl.col("std_error")
        table = pl.DataFrame(
            {"term": self._terms * equations, "coefficient": self._beta.ravel(), "std_error": self._errors.ravel()},
            nan_to_null=True,
        )
        z = (table["coefficient"] / table["std_error"]).alias("z")
        table = table.with_columns(
            z,
            p_value=pl.Series(2 * ndtr(-z.abs().to_numpy()), nan_to_null=True),
            odds_ratio=estimate.exp(),
            lower=(estimate - normal_quantile(ci) * error).exp(),
            upper=(estimate + normal_quantile(ci) * error).exp(),
        )
        if equations > 1:
            table.insert_column(0, self._values[np.arange(1, equations + 1).repeat(len(self._terms))].alias("class"))
        return table

    def expr(self) -> pl.Expr:
        """The probability of the positive class, or a Struct of class probabilities. Null where a feature is.

        >>> model = polarseval.LogisticRegression().fit(df.select("region"), df["label"])
        >>> df.lazy().select(model.expr().round(6)).collect()["score"].head(3).to_list()
        [0.25, 0.25, 0.5]
        """
        self._require_positive()
        logits = [logit.fill_nan(None) for logit in self._logits()]
        if len(logits) == 1:
            return (1 / (1 + (-logits[0]).exp())).alias("score")
        names = [str(name) for name in self._values]
        scores = pl.struct(logit.alias(f"{i}") for i, logit in enumerate([pl.lit(0.0), *logits]))
        fields = [pl.field(f"{i}") for i in range(len(names))]
        scores = scores.struct.with_fields((field - pl.max_horizontal(fields)).exp() for field in fields)
        scores = scores.struct.with_fields(field / pl.sum_horizontal(fields, ignore_nulls=False) for field in fields)
        return scores.struct.rename_fields(names).alias("score")

    def _learn(self, features: pl.DataFrame, labels: Labels, weights: Array | None) -> None:
        if not is_number(self.l2) or not 0 <= self.l2 < math.inf:
            raise EvalError(f"l2={self.l2!r} is out of range. Give a finite number, 0 or more.")
        require_whole("degree", self.degree, 1, 20)
        labels.require_several()
        finder = ColumnFinder(features)
        text = [column.title for column in finder.many(self.text, "text")]
        ordinal = [column.title for column in finder.many(self.ordinal, "ordinal")]
        coded = code(features, weights, self.degree, text, self.tfidf, ordinal)
        terms = ["intercept", *(term for coding, _ in coded for term in coding.terms)]
        design = Design([values for _, values in coded], features.height)
        if len(wild := np.flatnonzero(~(design.reach < LARGEST))):
            _refuse_values(features, text, [terms[i] for i in wild])

        # Given a positive class, all others are one outcome, whose probability they share as they did in training.
        outcomes = np.arange(len(labels.values))
        if labels.classes.has_positive:
            outcomes = np.array([name == labels.classes.positive for name in labels.values], np.intp)
        rows = labels.codes if (outcomes == np.arange(len(outcomes))).all() else outcomes[labels.codes]
        unit = 1.0 if weights is None else weights.mean()
        problem = Likelihood(design, rows, outcomes.max(), None if weights is None else weights / unit, self.l2 / unit)
        flat, likelihood, covariance, freedom = solve(problem, terms)

        self._codings, self._terms = [coding for coding, _ in coded], terms
        self._values, self._known, self._outcomes = labels.values, labels.classes, outcomes
        totals = np.bincount(labels.codes, weights)
        self._shares = totals / np.bincount(outcomes, totals)[outcomes]
        self._beta, self._errors = _uncentred(flat, None if covariance is None else covariance / unit, design.centres)
        self.log_likelihood_ = float(likelihood * unit)
        self.aic_ = None if freedom is None else float(2 * freedom - 2 * self.log_likelihood_)

    def _probabilities(self, features: pl.DataFrame) -> Array:
        try:
            logits = features.with_columns(logit.alias(f"\0{i}") for i, logit in enumerate(self._logits()))
        except pl.exceptions.InvalidOperationError as error:
            raise EvalError(f"A feature has another dtype than in training. Cast it. {error}") from error
        found = logits[:, features.width :].to_numpy()
        if not np.isfinite(found).all():
            used = features[self.feature_names_in_.tolist()]
            _refuse_values(used, [column.title for column in ColumnFinder(used).many(self.text, "text")], used.columns)
        return np.asarray(softmax(np.pad(found, ((0, 0), (1, 0))), axis=1)[:, self._outcomes] * self._shares)

    def _logits(self) -> list[pl.Expr]:
        edges = np.cumsum([1, *(len(coding.terms) for coding in self._codings)])
        return [
            pl.sum_horizontal(
                pl.lit(float(beta[0])),
                *(coding.effect(beta[a:b]) for coding, a, b in zip(self._codings, edges, edges[1:], strict=False)),
                ignore_nulls=False,
            )
            for beta in self._beta
        ]

    def _require_positive(self) -> None:
        """Predictions need no positive class, but the sign of a coefficient does."""
        self._require_fitted()
        if len(self._beta) == 1:
            _ = self._known.positive


def _uncentred(flat: Array, covariance: Array | None, centres: Array) -> tuple[Array, Array]:
    """The coefficients and standard errors (equations, terms) of the terms as given. Only the intercepts move."""
    beta, shift = flat.reshape(-1, len(centres)).copy(), np.append(1, -centres[1:])
    beta[:, 0] = beta @ shift
    if covariance is None:
        return beta, np.full(beta.shape, np.nan)
    variances = covariance.diagonal().reshape(beta.shape).copy()
    variances[:, 0] = np.einsum("i,aiaj,j->a", shift, covariance.reshape(beta.shape * 2), shift)
    return beta, np.sqrt(variances)


def _refuse_values(features: pl.DataFrame, text: Sequence[str], suspects: Sequence[str]) -> None:
    for column in features:
        if column.name not in text:
            require_complete(column)
    infinite = [
        column.name for column in features if column.dtype.is_float() and without_nan(column).is_infinite().any()
    ]
    raise EvalError(
        f"There are values in {listing(infinite or suspects)} that are infinite, too large or outside an ordinal "
        "feature's levels. Clip, rescale or replace them."
    )
