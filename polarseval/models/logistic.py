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
from polarseval.inputs.columns import ColumnFinder, require_distinct
from polarseval.inputs.options import is_number
from polarseval.models.classifier import Classifier
from polarseval.models.coding import code, multiplied_out, products
from polarseval.models.design import Design
from polarseval.models.labels import Labels, require_complete, require_level, without_nan
from polarseval.models.likelihood import Likelihood
from polarseval.models.solver import solve
from polarseval.numeric.traced import Array

# Squares of larger values overflow.
LARGEST = 1e140


@dataclass(eq=False)
class LogisticRegression(Classifier):
    """Logistic regression with standard errors; multinomial for more than two classes.

    Numbers and Booleans enter as they are, and a nominal feature with a term for each level but its first.

    Parameters
    ----------
    l2
        The penalty, which is 1 / C in scikit-learn. Data with no finite or unique estimate needs one.
    degree
        Adds the products of up to this many numeric features.
    text
        The features that enter as counts of their words.
    tfidf
        Whether those words enter as TF-IDF instead.
    ordinal
        The Enum features that enter as 0, 1, 2 and so on.
    positive
        The class whose odds are modelled, against all the others. The default is True or 1, if the classes are
        such.

    Attributes
    ----------
    log_likelihood_, aic_
        Those of the fitted model.

    Examples
    --------
    >>> import polars as pl
    >>> import polarseval
    >>> df = pl.DataFrame({"hours": [1, 2, 3, 4, 5, 6], "passed": [0, 0, 1, 0, 1, 1]})
    >>> model = polarseval.LogisticRegression().fit(df.select("hours"), df["passed"])
    >>> model.predict(pl.DataFrame({"hours": [2, 5]})).tolist(), round(model.aic_, 2)
    ([0, 1], 8.96)
    """

    l2: float = 0
    degree: int = 1
    text: str | Sequence[str] = ()
    tfidf: bool = False
    ordinal: str | Sequence[str] = ()
    positive: Any = None
    _is_baseline = False

    def coefficients(self, ci: float = 0.95) -> pl.DataFrame:
        """The fitted coefficients, with their tests and odds ratios.

        With `l2`, the errors are those of the posterior under the normal prior that the penalty stands for, and null
        past 300 coefficients.

        Parameters
        ----------
        ci
            The level of the odds ratios' Wald intervals.

        Returns
        -------
        DataFrame
            `term, coefficient, std_error, z, p_value, odds_ratio, lower, upper`. A multinomial fit adds `class`: each
            class against the first.

        Examples
        --------
        >>> import polars as pl
        >>> import polarseval
        >>> df = pl.DataFrame({"hours": [1, 2, 3, 4, 5, 6], "passed": [0, 0, 1, 0, 1, 1]})
        >>> model = polarseval.LogisticRegression().fit(df.select("hours"), df["passed"])
        >>> model.coefficients().select("term", "coefficient", "odds_ratio").with_columns(pl.selectors.float().round(2))
        shape: (2, 3)
        ┌───────────┬─────────────┬────────────┐
        │ term      ┆ coefficient ┆ odds_ratio │
        │ ---       ┆ ---         ┆ ---        │
        │ str       ┆ f64         ┆ f64        │
        ╞═══════════╪═════════════╪════════════╡
        │ intercept ┆ -4.25       ┆ 0.01       │
        │ hours     ┆ 1.21        ┆ 3.37       │
        └───────────┴─────────────┴────────────┘
        """
        require_level(ci)
        self._require_positive()
        equations, estimate, error = len(self._beta), pl.col("coefficient"), pl.col("std_error")
        columns = {"coefficient": self._coefficients.ravel(), "std_error": self._errors.ravel()}
        table = pl.DataFrame({"term": self._terms * equations, **columns}, nan_to_null=True)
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
        """The fitted model as a polars expression, with no Python step.

        Returns
        -------
        Expr
            The probability of the positive class, or a Struct of class probabilities. It is null where a feature is.

        Examples
        --------
        >>> import polars as pl
        >>> import polarseval
        >>> df = pl.DataFrame({"hours": [1, 2, 3, 4, 5, 6], "passed": [0, 0, 1, 0, 1, 1]})
        >>> model = polarseval.LogisticRegression().fit(df.select("hours"), df["passed"])
        >>> df.head(2).with_columns(model.expr().round(2))
        shape: (2, 3)
        ┌───────┬────────┬───────┐
        │ hours ┆ passed ┆ score │
        │ ---   ┆ ---    ┆ ---   │
        │ i64   ┆ i64    ┆ f64   │
        ╞═══════╪════════╪═══════╡
        │ 1     ┆ 0      ┆ 0.05  │
        │ 2     ┆ 0      ┆ 0.14  │
        └───────┴────────┴───────┘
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
        require_distinct([*text, *ordinal], "text= and ordinal")
        if self.tfidf and not text:
            raise EvalError("tfidf=True has no words to weight. Name the text features in text=, or leave it out.")
        codings, origins = code(features, weights, text, self.tfidf, ordinal), {}
        if self.degree > 1:
            # Powers of a year are all but collinear; those of its distance from a typical year are not, and fit the
            # same curves. A penalty is on the plain terms, and keeps them apart by itself.
            numbers = [coding for coding in codings if coding.factors]
            origins = {each.terms[0]: 0.0 if self.l2 else float(np.median(each.values)) for each in numbers}
            codings += products(features, self.degree, origins)
        terms = ["intercept", *(term for coding in codings for term in coding.terms)]
        design = Design([coding.values for coding in codings], features.height)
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

        self._effects, self._terms = [(len(coding.terms), coding.effect) for coding in codings], terms
        self._values, self._known, self._outcomes, self._text = labels.values, labels.classes, outcomes, text
        totals = np.bincount(labels.codes, weights)
        self._shares = totals / np.bincount(outcomes, totals)[outcomes]
        # The design centres its terms, which moves only the intercepts.
        centred, intercept = flat.reshape(-1, len(terms)), np.append(1, -design.centres[1:])
        self._beta = np.column_stack([centred @ intercept, centred[:, 1:]])
        self._coefficients, self._errors = self._beta, np.full(centred.shape, np.nan)
        if covariance is not None:
            plain = multiplied_out(codings, origins) @ np.vstack([intercept, np.eye(len(terms))[1:]])
            blocks = np.einsum("aiaj->aij", covariance.reshape(centred.shape * 2)) / unit
            self._coefficients, self._errors = centred @ plain.T, np.sqrt((plain @ blocks * plain).sum(axis=2))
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
            _refuse_values(used, self._text, used.columns)
        return np.asarray(softmax(np.pad(found, ((0, 0), (1, 0))), axis=1)[:, self._outcomes] * self._shares)

    def _logits(self) -> list[pl.Expr]:
        sizes, effects = zip(*self._effects, strict=True)
        logits = []
        for beta in self._beta:
            parts = (effect(part) for effect, part in zip(effects, np.split(beta[1:], np.cumsum(sizes)), strict=False))
            logits.append(pl.sum_horizontal(pl.lit(float(beta[0])), *parts, ignore_nulls=False))
        return logits

    def _require_positive(self) -> None:
        """Predictions need no positive class, but the sign of a coefficient does."""
        self._require_fitted()
        if len(self._beta) == 1:
            _ = self._known.positive


def _refuse_values(features: pl.DataFrame, text: Sequence[str], suspects: Sequence[str]) -> None:
    for column in features:
        if column.name not in text:
            require_complete(column)
    infinite = [each.name for each in features if each.dtype.is_float() and without_nan(each).is_infinite().any()]
    raise EvalError(
        f"There are values in {listing(infinite or suspects)} that are infinite, too large or outside an ordinal "
        "feature's levels. Clip, rescale or replace them."
    )
