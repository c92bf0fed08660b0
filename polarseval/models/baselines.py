"""The models that any other must beat."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from polarseval.errors import EvalError, require_whole
from polarseval.models.classifier import Classifier
from polarseval.models.labels import Labels, without_nan
from polarseval.numeric.codes import encode
from polarseval.numeric.traced import Array

# Numbers with more distinct values are cut at this many quantiles first.
MAX_CUTS = 1000
DATES = (pl.Date, pl.Datetime)


@dataclass(eq=False)
class Majority(Classifier):
    """The model that always predicts the commonest class (ZeroR). Its probabilities are the class shares.

    Examples
    --------
    >>> import polars as pl
    >>> import polarseval
    >>> df = pl.DataFrame({"hours": [1, 2, 3, 4], "passed": [0, 1, 1, 1]})
    >>> model = polarseval.Majority().fit(df.select("hours"), df["passed"])
    >>> model.predict_proba(df.head(1)).tolist()
    [[0.25, 0.75]]
    """

    def _learn(self, features: pl.DataFrame, labels: Labels, weights: Array | None) -> None:
        totals = np.bincount(labels.codes, weights)
        self._shares = totals / totals.sum()

    def _probabilities(self, features: pl.DataFrame) -> Array:
        return np.tile(self._shares, (features.height, 1))


class _Rule(NamedTuple):
    """The class totals (branches, classes) in each branch. The last two are for missing and for unseen values."""

    feature: str
    keys: pl.Series  # the values, or where each interval but the first starts
    numeric: bool
    totals: Array
    right: float

    def branches(self, column: pl.Series) -> Array:
        missing = len(self.totals) - 2
        if self.numeric:
            numbers = _numbers(column)
            return np.where(np.isnan(numbers), missing, _numbers(self.keys).searchsorted(numbers, "right"))
        column = without_nan(column)
        found = column.cast(pl.String).replace_strict(self.keys, range(missing), default=missing + 1)
        return np.where(column.is_null(), missing, found.cast(pl.Int64))


@dataclass(eq=False)
class OneR(Classifier):
    """Holte's (1993) rule: for each value of the single best feature, its commonest class.

    Missing is a value like any other; a value not seen in training gets the commonest class overall. A value seen once
    earns its feature no credit, so that an ID does not win.

    Parameters
    ----------
    min_bucket
        Numbers are cut into intervals that hold at least this many rows of their commonest class.

    Attributes
    ----------
    feature_
        The feature that the fitted rule reads.

    Examples
    --------
    >>> import polars as pl
    >>> import polarseval
    >>> df = pl.DataFrame({"hours": [1, 2, 3, 4, 5, 6], "passed": [0, 0, 1, 0, 1, 1]})
    >>> model = polarseval.OneR(2).fit(df.select("hours"), df["passed"])
    >>> model.predict(pl.DataFrame({"hours": [2, 5]})).tolist()
    [0, 1]
    """

    min_bucket: int = 6

    def rule(self) -> pl.DataFrame:
        """The fitted rule.

        Returns
        -------
        DataFrame
            `feature, value, prediction` for each branch. A null value stands for missing ones.

        Examples
        --------
        >>> import polars as pl
        >>> import polarseval
        >>> df = pl.DataFrame({"hours": [1, 2, 3, 4, 5, 6], "passed": [0, 0, 1, 0, 1, 1]})
        >>> model = polarseval.OneR(2).fit(df.select("hours"), df["passed"])
        >>> model.rule()
        shape: (2, 3)
        ┌─────────┬────────┬────────────┐
        │ feature ┆ value  ┆ prediction │
        │ ---     ┆ ---    ┆ ---        │
        │ str     ┆ str    ┆ i64        │
        ╞═════════╪════════╪════════════╡
        │ hours   ┆ < 2.5  ┆ 0          │
        │ hours   ┆ >= 2.5 ┆ 1          │
        └─────────┴────────┴────────────┘
        """
        self._require_fitted()
        feature, keys, numeric, totals, _ = self._rule
        values = keys.to_list()
        if numeric:
            cuts = [f"{cut:.10g}" if isinstance(cut, float) else str(cut) for cut in values]
            values = [*(f"< {cut}" for cut in cuts), f">= {cuts[-1]}" if cuts else "any"]
        seen = totals[:-1].sum(axis=1) > 0
        predictions = self._classes[totals[:-1].argmax(axis=1)].tolist()
        return pl.DataFrame({"feature": feature, "value": [*values, None], "prediction": predictions}).filter(seen)

    def _learn(self, features: pl.DataFrame, labels: Labels, weights: Array | None) -> None:
        require_whole("min_bucket", self.min_bucket, 1, 2**53)
        rules = (self._rule_for(column, labels, weights) for column in features)
        self._rule = max(rules, key=lambda rule: rule.right)
        self.feature_ = self._rule.feature

    def _rule_for(self, column: pl.Series, labels: Labels, weights: Array | None) -> _Rule:
        if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary):
            raise EvalError(f"Feature {column.name!r} holds {column.dtype}. Give single numbers or values.")

        def totals(branches: Array, size: int) -> Array:
            width = len(labels.values)
            return np.bincount(branches * width + labels.codes, weights, size * width).reshape(size, width)

        if column.dtype.is_numeric() or column.dtype.is_temporal():
            numbers = _numbers(column)
            cuts = _candidates(numbers)
            branches = np.where(np.isnan(numbers), len(cuts) + 1, cuts.searchsorted(numbers, "right"))
            fine = totals(branches, len(cuts) + 3)
            starts = _interval_starts(fine[:-2], self.min_bucket)
            table = np.vstack([np.add.reduceat(fine[:-2], starts), fine[-2:]])
            keys = pl.Series(cuts[starts[1:] - 1])
            if column.dtype in DATES:
                keys = keys.ceil().cast(pl.Int64).cast(pl.Datetime("us"))
            return _Rule(column.name, keys, True, table, table.max(axis=1).sum())
        values, codes = encode(without_nan(column))
        keys = values.drop_nulls().cast(pl.String)
        table = totals(codes, len(keys) + 2)
        once = np.bincount(codes, minlength=len(table)) == 1
        right = np.where(once, table[:, np.bincount(labels.codes, weights).argmax()], table.max(axis=1))
        return _Rule(column.name, keys, False, table, right.sum())

    def _probabilities(self, features: pl.DataFrame) -> Array:
        totals = self._rule.totals
        totals = np.where(totals.any(axis=1, keepdims=True), totals, totals.sum(axis=0))
        shares: Array = totals / totals.sum(axis=1, keepdims=True)
        return shares[self._rule.branches(features[self.feature_])]


def _numbers(column: pl.Series) -> Array:
    column = column.cast(pl.Datetime("us")) if column.dtype in DATES else column
    if not (column.dtype.is_numeric() or column.dtype.is_temporal() or column.dtype == pl.Null):
        raise EvalError(f"Feature {column.name!r} holds {column.dtype}, but held numbers in training. Cast it.")
    return column.cast(pl.Float64).to_numpy()


def _candidates(numbers: Array) -> Array:
    """Where an interval may start: halfway between neighbouring values."""
    values = np.unique(numbers[~np.isnan(numbers)])
    with np.errstate(invalid="ignore"):
        middles = values[:-1] / 2 + values[1:] / 2
    cuts = np.where(middles > values[:-1], middles, values[1:])
    return cuts[:: len(cuts) // MAX_CUTS + 1]


def _interval_starts(totals: Array, min_bucket: int) -> Array:
    """Close an interval once a class has `min_bucket` rows and the next value differs; merge those that agree."""
    running = np.vstack([np.zeros(totals.shape[1]), totals.cumsum(axis=0)])
    best, size = totals.argmax(axis=1), len(totals)
    starts = [0]
    while True:
        gathered = running[starts[-1] :] - running[starts[-1]]
        full = gathered.max(axis=1) >= min_bucket
        end = starts[-1] + full.argmax()
        others = np.flatnonzero(best[end:size] != gathered[full.argmax()].argmax())
        if not full.any() or not len(others):
            break
        starts.append(int(end + others[0]))
    winners = np.add.reduceat(totals, starts).argmax(axis=1)
    return np.compress(np.diff(winners, prepend=-1) != 0, starts)
