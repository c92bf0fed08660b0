"""Expressions that apply costs to rows: the cheapest class, and weights for cost-sensitive training."""

from collections.abc import Mapping, Sequence
from copy import copy
from typing import Any

import numpy as np
import polars as pl

from polarseval.errors import EvalError, listing
from polarseval.inputs.checks import out_of_range, unsummed
from polarseval.inputs.classes import Classes, ClassRules, class_values
from polarseval.inputs.columns import one_column
from polarseval.inputs.costs import Prices, by_outcome
from polarseval.inputs.options import Column, Costs, Score, unused
from polarseval.inputs.threshold import cut
from polarseval.numeric.codes import encode, nan_as_null
from polarseval.numeric.traced import Array

MAX_CLASSES = 2000
# Costs this close, relative to their size, are tied.
ROUNDING = 1e-12


def decide(
    score: Score, *, costs: Costs | None = None, classes: Sequence[Any] | None = None, positive: Any = None
) -> pl.Expr:
    """The class of least expected cost, from probabilities. Null where one is missing.

    A tie goes to the positive class, or to the first.

    Parameters
    ----------
    score
        The probability of the positive class, or class scores.
    costs
        The price of each error, as `{"fn": 4, "fp": 1}` or `{(label, prediction): cost}`.
    classes
        The classes in order. By default those of the class scores, else those in `costs`, else False and True.
    positive
        The class that a single score, or "fn" and "fp", are about.

    Returns
    -------
    Expr
        The column `prediction`.

    Examples
    --------
    >>> import polars as pl, polarseval
    >>> df = pl.DataFrame({"p": [0.1, 0.3]})
    >>> df.select(polarseval.decide("p", costs={"fn": 4, "fp": 1})).to_series().to_list()
    [False, True]
    """
    costs, classes = copy(costs), copy(classes)
    priced, column = _priced(costs), one_column(score, "score")
    if isinstance(score, Mapping) and classes is None:
        classes = sorted(score) if len({isinstance(name, str) for name in score}) == 1 else list(score)

    title = column.meta.output_name(raise_if_undetermined=False) or "score"

    def plan(scores: pl.Expr, dtype: pl.DataType) -> pl.Expr:
        fields = list(dtype.to_schema()) if isinstance(dtype, pl.Struct) else None
        listed = classes if classes is not None else fields or priced or [False, True]
        try:
            names = pl.Series(listed)
        except TypeError:
            raise EvalError(f"The classes {listed!r} are not understood. Give a list of values of one type.") from None
        if names.dtype == pl.Boolean and isinstance(positive, str):
            raise EvalError(f"decide knows the positive class {positive!r} but not the other. List both in classes=.")
        known = _classes(names, title, None if classes is None else names.to_list(), positive)
        if positive is not None and dtype.is_nested() and not by_outcome(costs):
            raise unused("positive", 'a single score, or costs given as "fn" and "fp"')
        prices, values = _price_matrix(costs, known), pl.Series(known.values, dtype=known.rules.dtype)

        def cheapest(batch: pl.Series) -> pl.Series:
            columns = _class_scores(batch.alias("score"), title, known)
            if dtype.is_nested():
                favoured = known.position[known.positive] if by_outcome(costs) else None
                return values.gather(_cheapest_class(columns, prices, favoured))
            return values.gather(_cheaper_of_two(columns[0], prices, known.position[known.positive]))

        # polars may run a step that goes row by row before a filter, and the step would then refuse rows that the
        # filter removes. It never does so with one that depends on the number of rows.
        return pl.when(pl.len() > 0).then(scores).map_batches(cheapest, values.dtype, is_elementwise=True)

    return column.pipe_with_dtype(plan).alias("prediction")


def _cheapest_class(columns: list[pl.Series], prices: Array, positive: int | None) -> pl.Series:
    """Costs of one `positive` class against the rest price the others alike, so the likeliest of them is taken."""
    probabilities = np.stack([each.cast(pl.Float64).to_numpy() for each in columns])
    expected = prices.T @ probabilities
    least = expected.min(axis=0)
    tied = expected <= least + ROUNDING * np.abs(expected).max(axis=0)
    best = tied.argmax(axis=0)
    if positive is not None:
        best = np.where(tied[positive], positive, np.where(tied, probabilities, -1).argmax(axis=0))
    return pl.Series(best).scatter(np.isnan(least).nonzero()[0], None)


def _cheaper_of_two(probability: pl.Series, prices: Array, positive: int) -> pl.Series:
    """The costs give a threshold, which is compared in the precision of the scores."""
    miss, alarm = (prices[label, 1 - label] - prices[label, label] for label in (positive, 1 - positive))
    # Flagging is no dearer where probability * (miss + alarm) >= alarm.
    slope, numbers = miss + alarm, probability.cast(pl.Float64)
    limit = cut(alarm / abs(slope) if slope else alarm, probability.dtype).item()
    signed = numbers if slope > 0 else numbers * np.sign(slope)
    flagged: pl.Series = signed >= limit - ROUNDING * abs(limit)
    return (flagged if positive else ~flagged).cast(pl.get_index_type()).scatter(numbers.is_nan().arg_true(), None)


def cost_weights(label: Column, *, costs: Costs, classes: Sequence[Any] | None = None, positive: Any = None) -> pl.Expr:
    """Row weights under which training for accuracy minimises cost: the mean extra cost of getting the class wrong.

    Exact for two classes (Elkan, 2001); for more, it keeps the cost of missing each class but not of each confusion.

    Parameters
    ----------
    label
        The true class.
    costs, classes, positive
        As in `decide`.

    Returns
    -------
    Expr
        The column `weight`.

    Examples
    --------
    >>> import polars as pl, polarseval
    >>> df = pl.DataFrame({"y": [1, 0]})
    >>> df.select(polarseval.cost_weights("y", costs={"fn": 4, "fp": 1})).to_series().to_list()
    [4.0, 1.0]
    """
    costs, classes = copy(costs), copy(classes)
    priced = _priced(costs)

    def weights(labels: pl.Series) -> pl.Series:
        title, labels = labels.name, labels.alias("label")
        values, codes = encode(nan_as_null(labels))
        known = _classes(values.drop_nulls(), title, classes, positive, priced)
        prices = _price_matrix(costs, known)
        extra = (prices.sum(axis=1) - len(prices) * prices.diagonal()) / max(len(prices) - 1, 1)
        if by_outcome(costs):
            price = Prices(costs, known).outcomes
            is_positive = np.array([name == known.positive for name in known.values])
            extra = np.where(is_positive, price["fn"] - price["tp"], price["fp"] - price["tn"])
        if (extra < 0).any():
            raise EvalError("costs= makes a wrong prediction cheaper than the right one, so no weights express it.")
        own = [extra[known.position[name]] for name in class_values(values.drop_nulls(), title, known.rules)]
        return pl.Series([*own, None], dtype=pl.Float64).gather(codes)

    return one_column(label, "label").map_batches(weights, return_dtype=pl.Float64).alias("weight")


def _priced(costs: Costs | None) -> list[Any]:
    """The classes that the costs name."""
    return [] if by_outcome(costs) else list(dict.fromkeys(name for key in costs or () for name in key))


def _classes(
    values: pl.Series, title: str, listed: Sequence[Any] | None, positive: Any, more: Sequence[Any] = ()
) -> Classes:
    rules = ClassRules.of({title: values.dtype}, listed, positive)
    found = set(class_values(values, title, rules))
    return Classes(rules, [(title, found)], [rules.convert(name, "costs=") for name in more if len(found) < 2])


def _class_scores(scores: pl.Series, title: str, known: Classes) -> list[pl.Series]:
    """The probability of each class, in class order, or of the positive one alone."""
    if scores.dtype == pl.Struct:
        named = {known.rules.convert(each.name, "the class scores"): each for each in scores.struct.unnest()}
        columns = [named[name] for name in known.values if name in named] if len(named) == len(known.values) else []
    elif scores.dtype.is_nested():
        lists = scores.cast(pl.List(pl.Float64))
        fits = known.rules.closed and (lists.list.len() == len(known.values)).all()
        columns = [lists.list.get(i, null_on_oob=True) for i in range(len(known.values) * fits)]
    else:
        columns = [scores]
    if (len(columns) if scores.dtype.is_nested() else 2) != len(known.values):
        raise EvalError(
            f"The scores in {title!r} do not match the classes {listing(known.values)}. List theirs in classes=."
        )
    for column in columns:
        if not column.dtype.is_numeric() or out_of_range(column) is not None:
            raise EvalError(
                f"Column {title!r} does not hold probabilities within [0, 1]. Convert the scores for decide."
            )
    complete = pl.DataFrame({str(i): nan_as_null(column) for i, column in enumerate(columns)}).drop_nulls()
    if len(columns) > 1 and (total := unsummed(complete.get_columns())) is not None:
        raise EvalError(f"The class scores in {title!r} sum to {total:g} in a row, not to 1. Divide them by their sum.")
    return columns


def _price_matrix(costs: Costs | None, known: Classes) -> Array:
    size, prices = len(known.values), Prices(costs, known)
    if size > MAX_CLASSES:
        raise EvalError(
            f"{size:,} classes are past the limit of {MAX_CLASSES:,} for a cost matrix. Is the column an ID?"
        )
    if not prices.by_outcome:
        return prices.of(known.values, *np.indices((size, size)))
    positive = np.array([name == known.positive for name in known.values], np.intp)
    price = prices.outcomes
    matrix = np.array([[price["tn"], price["fp"]], [price["fn"], price["tp"]]], float)
    return matrix[positive[:, None], positive]
