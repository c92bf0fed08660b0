"""What the built-in models share: scikit-learn's estimator protocol, without needing scikit-learn."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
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

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from the rows. A weight of 2 counts as two rows, as in scikit-learn.

        >>> polarseval.Majority().fit(df.select("score"), df["label"]).classes_.tolist()
        [0, 1]
        """
        features, label = _frame(X), _series(y, "y")
        weights = None if sample_weight is None else checked_weights(_series(sample_weight, "sample_weight"))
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
        """The probabilities (rows, classes), in the order of `classes_`.

        >>> polarseval.Majority().fit(df.select("score"), df["label"]).predict_proba(df.head(1)).tolist()
        [[0.625, 0.375]]
        """
        return self._probabilities(self._features(X))[:, np.argsort(self._classes)]

    def predict(self, X: Any) -> Array:
        """The most probable class; the first in class order on a tie.

        >>> polarseval.OneR(1).fit(df.select("score"), df["label"]).predict(df.tail(2)).tolist()
        [0, 0]
        """
        best = self._probabilities(self._features(X)).argmax(axis=1)
        return np.asarray(self._classes[best])

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy.

        >>> polarseval.Majority().fit(df.select("score"), df["label"]).score(df, df["label"])
        0.625
        """
        rows = pl.DataFrame({"label": _series(y, "y"), "prediction": _series(self.predict(X), "prediction")})
        weight = None if sample_weight is None else pl.lit(_series(sample_weight, "sample_weight"))
        return float(Queries(rows).accuracy(weight=weight).item())

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def set_params(self, **params: Any) -> Self:
        for name in params:
            require_choice("parameter", name, list(self.get_params()))
        vars(self).update(params)
        return self

    def __sklearn_tags__(self) -> Any:
        from sklearn import utils  # type: ignore[import-untyped]

        return utils.Tags("classifier", utils.TargetTags(required=True), classifier_tags=utils.ClassifierTags())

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
    if isinstance(X, pl.Series | pl.DataFrame) or hasattr(X, "columns"):
        return X if isinstance(X, pl.DataFrame) else pl.DataFrame(X)
    array = np.asarray(X)
    if array.ndim != 2 or array.dtype.kind not in "biuf" or (names is not None and array.shape[1] != len(names)):
        raise EvalError(
            f"X is a {type(X).__name__} of shape {array.shape} and dtype {array.dtype}. Give a polars frame, or a "
            "dense array of numbers with one column for each feature."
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
