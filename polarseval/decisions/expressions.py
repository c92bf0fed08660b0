"""Expressions that apply costs to rows: the cheapest class, and weights for cost-sensitive training."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from copy import copy
from functools import reduce
from operator import add
from typing import Any

import numpy as np
import polars as pl

from polarseval.errors import EvalError, listing
from polarseval.inputs.checks import check_lengths, missing_rows, out_of_range, unsummed
from polarseval.inputs.classes import Classes, ClassRules, class_values
from polarseval.inputs.columns import Named, one_column
from polarseval.inputs.costs import Prices, by_outcome, require_finite, split_costs
from polarseval.inputs.options import Column, Costs, Score, unused
from polarseval.inputs.task import Model, numeric, score_columns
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
        The price of each error, as `{"fn": 4, "fp": 1}` or `{(label, prediction): cost}`. A price may be a column or
        an expression, which gives each row a threshold of its own.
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
    (costs, amounts), classes = split_costs(costs), copy(classes)
    priced, column = _priced(costs), one_column(score, "score")
    if isinstance(score, Mapping) and classes is None:
        classes = sorted(score) if len({isinstance(name, str) for name in score}) == 1 else list(score)
    given = [column, *(one_column(each, "costs") for each in amounts.values())]
    title, *titles = map(_title, given)

    def plan(inputs: Sequence[tuple[pl.Expr, pl.DataType]]) -> pl.Expr:
        dtype = inputs[0][1]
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
        model = Model(title, "prediction")
        columns = score_columns(Named(title, *inputs[0]), model, known.rules, "score")
        if len(model.classes or (False, True)) != len(known.values):
            raise EvalError(
                f"The scores in {title!r} do not match the classes {listing(known.values)}. List theirs in classes=."
            )
        for name, own, found in zip(amounts, titles, inputs[1:], strict=True):
            columns[name] = numeric(Named(own, *found), "cost")
        prices, values = _price_matrices(costs, known, amounts), pl.Series(known.values, dtype=known.rules.dtype)

        def cheapest(batch: pl.Series) -> pl.Series:
            rows = batch.struct.unnest()
            scores = _probabilities(rows, model, title)
            factors = _factors([rows[name] for name in amounts], titles)
            if model.classes:
                favoured = known.position[known.positive] if by_outcome(costs) else None
                ordered = [rows[model.score_of(name)] for name in known.values]
                return values.gather(_cheapest_class(ordered, prices, factors, favoured))
            return values.gather(_cheaper_of_two(scores[0], prices, factors, known.position[known.positive]))

        # polars may run a step that goes row by row before a filter, and the step would then refuse rows that the
        # filter removes. It never does so with one that depends on the number of rows.
        rows = pl.struct(each.expr.alias(name) for name, each in columns.items())
        return pl.when(pl.len() > 0).then(rows).map_batches(cheapest, values.dtype, is_elementwise=True)

    return pl.pipe_with_dtype(given, plan).alias("prediction")


def _cheapest_class(columns: list[pl.Series], prices: Array, factors: list[Any], positive: int | None) -> pl.Series:
    """Costs of one `positive` class against the rest price the others alike, so the likeliest of them is taken."""
    probabilities = np.stack([each.cast(pl.Float64).to_numpy() for each in columns])
    expected = _combined((each.T @ probabilities for each in prices), factors)
    least = expected.min(axis=0)
    tied = expected <= least + ROUNDING * np.abs(expected).max(axis=0)
    best = tied.argmax(axis=0)
    if positive is not None:
        best = np.where(tied[positive], positive, np.where(tied, probabilities, -1).argmax(axis=0))
    return pl.Series(best).scatter(np.isnan(least).nonzero()[0], None)


def _cheaper_of_two(probability: pl.Series, prices: Array, factors: list[Any], positive: int) -> pl.Series:
    """The costs give a threshold, which is compared in the precision of the scores."""
    miss, alarm = (
        _combined(prices[:, label, 1 - label] - prices[:, label, label], factors) for label in (positive, 1 - positive)
    )
    # Flagging is no dearer where probability * (miss + alarm) >= alarm.
    slope, numbers = miss + alarm, probability.cast(pl.Float64).to_numpy()
    limit = np.where(slope == 0, alarm, cut(alarm / np.where(slope == 0, 1, abs(slope)), probability.dtype))
    flagged = pl.Series(numbers * np.sign(slope) >= limit * (1 - ROUNDING * np.sign(limit)))
    chosen = (flagged if positive else ~flagged).cast(pl.get_index_type())
    return chosen.scatter(np.isnan(numbers).nonzero()[0], None)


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
    (named, amounts), classes = split_costs(costs), copy(classes)
    priced = _priced(named)
    given = [one_column(label, "label"), *(one_column(each, "costs") for each in amounts.values())]
    title, *titles = map(_title, given)

    def weights(rows: pl.Series) -> pl.Series:
        labels, *columns = rows.struct.unnest()
        values, codes = encode(nan_as_null(labels))
        known = _classes(values.drop_nulls(), title, classes, positive, priced)
        prices, size = _price_matrices(named, known, amounts), len(known.values)
        extra = (prices.sum(axis=2) - size * prices.diagonal(axis1=1, axis2=2)) / max(size - 1, 1)
        if by_outcome(named):
            hit = np.array([name == known.positive for name in known.values], bool)
            extra = np.stack(
                [x.of_outcome(hit, ~hit) - x.of_outcome(hit, hit) for x in _unit_prices(named, known, amounts)]
            )
            extra[1:] -= extra[0]
        places = [known.position[name] for name in class_values(values.drop_nulls(), title, known.rules)]
        # The last place is for a missing label.
        own = np.column_stack([extra[:, places], np.full(len(extra), np.nan)])
        found = _combined(own[:, codes], _factors(columns, titles))
        if ((found if amounts else extra) < 0).any():
            raise EvalError("costs= makes a wrong prediction cheaper than the right one, so no weights express it.")
        return pl.Series(found, nan_to_null=True)

    rows = pl.struct(each.alias(str(i)) for i, each in enumerate(given))
    return rows.map_batches(weights, return_dtype=pl.Float64).alias("weight")


def _priced(costs: Costs | None) -> list[Any]:
    """The classes that the costs name."""
    return [] if by_outcome(costs) else list(dict.fromkeys(name for key in costs or () for name in key))


def _classes(
    values: pl.Series, title: str, listed: Sequence[Any] | None, positive: Any, more: Sequence[Any] = ()
) -> Classes:
    rules = ClassRules.of({title: values.dtype}, listed, positive)
    found = set(class_values(values, title, rules))
    return Classes(rules, [(title, found)], [rules.convert(name, "costs=") for name in more if len(found) < 2])


def _title(column: pl.Expr) -> str:
    return column.meta.output_name(raise_if_undetermined=False) or "expression"


def _probabilities(rows: pl.DataFrame, model: Model, title: str) -> list[pl.Series]:
    check_lengths(model, rows, title)
    columns = [rows[name] for name in model.scores]
    if any(out_of_range(column) is not None for column in columns):
        raise EvalError(f"Column {title!r} does not hold probabilities within [0, 1]. Convert the scores for decide.")
    complete = pl.DataFrame([nan_as_null(column) for column in columns]).drop_nulls()
    if len(columns) > 1 and (total := unsummed(complete.get_columns())) is not None:
        raise EvalError(f"The class scores in {title!r} sum to {total:g} in a row, not to 1. Divide them by their sum.")
    return columns


def _factors(amounts: Sequence[pl.Series], titles: Sequence[str]) -> list[Any]:
    """What each of `_price_matrices` is multiplied by: 1, and then each column of costs."""
    factors: list[Any] = [1.0]
    for column, title in zip(amounts, titles, strict=True):
        numeric(Named(title, 0, column.dtype), "cost")
        require_finite(numbers := column.cast(pl.Float64), title)
        if missing_rows(numbers) is not None:
            raise EvalError(f"The cost column {title!r} has missing values. Fill them in, or filter those rows out.")
        factors.append(numbers.to_numpy())
    return factors


def _combined(terms: Iterable[Array], factors: Sequence[Any]) -> Array:
    return np.asarray(reduce(add, (term * factor for term, factor in zip(terms, factors, strict=True))))


def _price_matrices(costs: Costs | None, known: Classes, amounts: Collection[str]) -> Array:
    """The matrix of the costs that are numbers, then for each column of costs a matrix that marks its cells."""
    size = len(known.values)
    if size > MAX_CLASSES:
        raise EvalError(
            f"{size:,} classes are past the limit of {MAX_CLASSES:,} for a cost matrix. Is the column an ID?"
        )

    def matrix(prices: Prices) -> Array:
        if not prices.by_outcome:
            return prices.of(known.values, *np.indices((size, size)))
        positive = np.array([name == known.positive for name in known.values], bool)
        return prices.of_outcome(positive[:, None], positive)

    fixed, *others = map(matrix, _unit_prices(costs, known, amounts))
    return np.stack([fixed, *(each - fixed for each in others)])


def _unit_prices(costs: Costs | None, known: Classes, amounts: Collection[str]) -> list[Prices]:
    """The prices with all the columns of costs at 0, and then with each in turn at 1."""
    return [Prices(costs, known, {name: np.array(float(name == one)) for name in amounts}) for one in (None, *amounts)]
