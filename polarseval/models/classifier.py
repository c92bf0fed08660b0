"""What the built-in models share: scikit-learn's estimator protocol, without needing scikit-learn."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
import polars as pl

from polarseval.errors import EvalError, require_choice
from polarseval.inputs.columns import ColumnFinder
from polarseval.models.labels import Labels, checked_weights
from polarseval.numeric.traced import Array
from polarseval.queries import Queries


@dataclass(eq=False)
class Classifier(ABC):
    """A model whose fields are its parameters. `X` is a polars frame, or an array whose columns are x0, x1, ..."""

    # A baseline takes missing features, and is not expected to score well.
    _is_baseline = True

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from the rows.

        Parameters
        ----------
        X
            The features: a polars frame, or an array of numbers whose columns are named x0, x1 and so on.
        y
            The class of each row.
        sample_weight
            The weight of each row. A weight of 2 counts as two rows, as in scikit-learn.

        Returns
        -------
        Self
            This model, fitted.

        Examples
        --------
        >>> import polars as pl
        >>> import polarseval
        >>> df = pl.DataFrame({"hours": [1, 2, 3, 4, 5, 6], "passed": [0, 0, 1, 0, 1, 1]})
        >>> model = polarseval.LogisticRegression().fit(df.select("hours"), df["passed"])
        >>> model.classes_.tolist()
        [0, 1]
        """
        features, label = _frame(X), _series(y, "y")
        weights = None if sample_weight is None else checked_weights(_series(sample_weight, "sample_weight"))
        if not features.width:
            raise EvalError("X has no features. Give one or more columns.")
        for name, given in (("y", label), ("sample_weight", weights)):
            if given is not None and len(given) != features.height:
                raise EvalError(f"X has {features.height:,} rows but {name} has {len(given):,}. Give one value a row.")
        if weights is not None and not weights.all():
            kept = weights > 0
            features, label, weights = features.filter(kept), label.filter(kept), weights[kept]
        labels = Labels.of(label, getattr(self, "positive", None))
        self._learn(features, labels, weights)
        self._classes = labels.values.to_numpy()
        # Sorted, whatever the class order: scikit-learn's scorers count on that.
        self.classes_ = np.sort(self._classes)
        self.feature_names_in_ = np.array(features.columns, object)
        self.n_features_in_ = features.width
        return self

    def predict_proba(self, X: Any) -> Array:
        """The probability of each class.

        Parameters
        ----------
        X
            The features: a polars frame, or an array of numbers whose columns are named x0, x1 and so on.

        Returns
        -------
        ndarray
            A row for each row of `X`, and a column for each class in `classes_`.

        Examples
        --------
        >>> import polars as pl
        >>> import polarseval
        >>> df = pl.DataFrame({"hours": [1, 2, 3, 4, 5, 6], "passed": [0, 0, 1, 0, 1, 1]})
        >>> model = polarseval.LogisticRegression().fit(df.select("hours"), df["passed"])
        >>> model.predict_proba(pl.DataFrame({"hours": [2, 5]})).round(2).tolist()
        [[0.86, 0.14], [0.14, 0.86]]
        """
        return self._probabilities(self._features(X))[:, np.argsort(self._classes)]

    def predict(self, X: Any) -> Array:
        """The most probable class; the first in class order on a tie.

        Parameters
        ----------
        X
            The features: a polars frame, or an array of numbers whose columns are named x0, x1 and so on.

        Returns
        -------
        ndarray
            A class for each row.

        Examples
        --------
        >>> import polars as pl
        >>> import polarseval
        >>> df = pl.DataFrame({"hours": [1, 2, 3, 4, 5, 6], "passed": [0, 0, 1, 0, 1, 1]})
        >>> model = polarseval.LogisticRegression().fit(df.select("hours"), df["passed"])
        >>> model.predict(pl.DataFrame({"hours": [2, 5]})).tolist()
        [0, 1]
        """
        best = self._probabilities(self._features(X)).argmax(axis=1)
        return np.asarray(self._classes[best])

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy.

        Parameters
        ----------
        X
            The features: a polars frame, or an array of numbers whose columns are named x0, x1 and so on.
        y
            The class of each row.
        sample_weight
            The weight of each row.

        Returns
        -------
        float
            The share of rows that is predicted right.

        Examples
        --------
        >>> import polars as pl
        >>> import polarseval
        >>> df = pl.DataFrame({"hours": [1, 2, 3, 4, 5, 6], "passed": [0, 0, 1, 0, 1, 1]})
        >>> model = polarseval.Majority().fit(df.select("hours"), df["passed"])
        >>> model.score(df.select("hours"), df["passed"])
        0.5
        """
        rows = pl.DataFrame({"label": _series(y, "y"), "prediction": _series(self.predict(X), "prediction")})
        weight = None if sample_weight is None else pl.lit(_series(sample_weight, "sample_weight"))
        return float(Queries(rows).accuracy(weight=weight).item())

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The model's parameters, for scikit-learn's `clone` and searches.

        Parameters
        ----------
        deep
            Part of scikit-learn's protocol. These models have no nested ones to list.

        Returns
        -------
        dict
            Each parameter's value by name.

        Examples
        --------
        >>> import polars as pl
        >>> import polarseval
        >>> polarseval.OneR().get_params()
        {'min_bucket': 6}
        """
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def set_params(self, **params: Any) -> Self:
        """Change parameters for the next fit.

        Parameters
        ----------
        **params
            The new values by name.

        Returns
        -------
        Self
            This model.

        Examples
        --------
        >>> import polars as pl
        >>> import polarseval
        >>> polarseval.OneR().set_params(min_bucket=3)
        OneR(min_bucket=3)
        """
        for name in params:
            require_choice("parameter", name, list(self.get_params()))
        vars(self).update(params)
        return self

    def __sklearn_tags__(self) -> Any:
        from sklearn import utils  # type: ignore[import-untyped]

        tags = utils.Tags("classifier", utils.TargetTags(required=True), classifier_tags=utils.ClassifierTags())
        tags.classifier_tags.poor_score = tags.input_tags.allow_nan = self._is_baseline
        return tags

    @abstractmethod
    def _learn(self, features: pl.DataFrame, labels: Labels, weights: Array | None) -> None: ...

    @abstractmethod
    def _probabilities(self, features: pl.DataFrame) -> Array:
        """(rows, classes), in class order."""

    def _require_fitted(self) -> None:
        if not hasattr(self, "classes_"):
            raise EvalError(f"This {type(self).__name__} is not fitted. Call fit(X, y) first.")

    def _features(self, X: Any) -> pl.DataFrame:
        self._require_fitted()
        names = self.feature_names_in_.tolist()
        frame = _frame(X, names)
        ColumnFinder(frame).many(names, "a feature")
        return frame


def _frame(X: Any, names: Sequence[str] | None = None) -> pl.DataFrame:
    if isinstance(X, pl.LazyFrame):
        return X.collect()
    if isinstance(X, pl.Series) or hasattr(X, "columns"):
        return pl.DataFrame(X)
    array = np.asarray(X)
    with suppress(TypeError, ValueError):  # What holds more than numbers is refused below.
        array = array.astype(float) if array.dtype == object else array
    if array.ndim != 2 or array.dtype.kind not in "biuf" or (names is not None and array.shape[1] != len(names)):
        raise EvalError(
            f"X is a {type(X).__name__} of shape {array.shape} and dtype {array.dtype}. Give a polars frame, or an "
            "array of numbers (not a sparse one) with one column for each feature."
        )
    return pl.DataFrame(array, schema=names or [f"x{i}" for i in range(array.shape[1])], orient="row")


def _series(values: Any, name: str) -> pl.Series:
    if isinstance(values, pl.DataFrame) and values.width == 1:
        return values.to_series()
    if isinstance(values, pl.Series):
        return values if values.name else values.alias(name)
    array = np.asarray(values)
    if array.ndim != 1:
        raise EvalError(f"{name} has the shape {array.shape}. Give one value a row, such as df['column'].")
    return pl.Series(name, array.tolist() if array.dtype == object else array)
