"""Features as the terms of a regression. A coding is learnt from the training rows alone."""

import math
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial, reduce
from itertools import combinations_with_replacement
from operator import mul
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from scipy import sparse, special

from polarseval.errors import EvalError
from polarseval.inputs.columns import literal_column
from polarseval.models.labels import require_complete
from polarseval.numeric.blocks import to_array
from polarseval.numeric.codes import encode, is_text
from polarseval.numeric.traced import Array

MAX_PRODUCTS = 5000


class Coding(NamedTuple):
    """One feature, or one product of numbers."""

    terms: list[str]
    # In the training rows: an array for one term, or a sparse (rows, terms) matrix.
    values: Any
    # From the terms' coefficients to their part of the log odds. Every prediction is made through it.
    effect: Callable[[Array], pl.Expr]
    # The numeric features that it is the product of.
    factors: tuple[str, ...] = ()


def code(
    features: pl.DataFrame, weights: Array | None, text: Collection[str], tfidf: bool, ordinal: Collection[str]
) -> list[Coding]:
    """A coding for each feature."""
    codings = []
    for column in features:
        name, dtype = column.name, column.dtype
        if name not in text and column.has_nulls():
            require_complete(column)
        if name in text:
            codings.append(_bag(column, weights, tfidf))
        elif name in ordinal:
            codings.append(_ranks(column))
        elif dtype.is_numeric() or dtype == pl.Boolean:
            values = to_array(column if dtype in (pl.Float32, pl.Float64) else column.cast(pl.Float64))
            effect = partial(_scaled, literal_column(name).cast(pl.Float64))
            codings.append(Coding([name], values, effect, (name,) * dtype.is_numeric()))
        elif is_text(dtype):
            codings.append(_one_hot(column, weights))
        else:
            raise EvalError(f"Feature {name!r} holds {dtype}. Turn it into numbers, Booleans or text.")
    return codings


def products(features: pl.DataFrame, degree: int, origins: Mapping[str, float]) -> list[Coding]:
    """The products of two to `degree` of the features in `origins`, each measured from its origin."""
    if not 0 < (count := math.comb(len(origins) + degree, degree) - len(origins) - 1) <= MAX_PRODUCTS:
        raise EvalError(
            f"degree={degree} makes {count:,} products of {len(origins):,} numeric features, but there must be from 1 "
            f"to {MAX_PRODUCTS:,}. Lower the degree, or change the features."
        )
    moved = {name: literal_column(name).cast(pl.Float64) - origin for name, origin in origins.items()}
    codings = []
    for factors in (each for size in range(2, degree + 1) for each in combinations_with_replacement(origins, size)):
        term = "*".join(name if power == 1 else f"{name}^{power}" for name, power in Counter(factors).items())
        product = reduce(mul, (moved[name] for name in factors))
        values = to_array(features.select(product.alias("product")).to_series())
        codings.append(Coding([term], values, partial(_scaled, product), factors))
    return codings


def multiplied_out(codings: Sequence[Coding], origins: Mapping[str, float]) -> Array:
    """Each term (a column) as a sum of plain terms (the rows), by the binomial theorem: (x - 5)² = x² - 10x + 25."""
    factors = [(), *(coding.factors for coding in codings for _ in coding.terms)]
    plain = np.array([i == 0 or len(each) > 0 for i, each in enumerate(factors)])
    is_product = np.array([len(each) > 1 for each in factors])
    matrix = np.ones((len(factors), len(factors)))
    for name, origin in origins.items():
        powers = np.array([each.count(name) for each in factors])
        matrix *= special.comb(powers, powers[:, None]) * (-origin) ** (powers - powers[:, None]).clip(0)
    return np.where(np.outer(plain, is_product), matrix, np.eye(len(factors)))


def _scaled(value: pl.Expr, coefficients: Array) -> pl.Expr:
    return value * float(coefficients[0])


def _ranks(column: pl.Series) -> Coding:
    if not isinstance(column.dtype, pl.Enum):
        raise EvalError(
            f"The ordinal feature {column.name!r} holds {column.dtype}, which has no levels in order. Cast it to a "
            "pl.Enum of its levels, lowest first, or take it out of ordinal=."
        )
    levels = column.dtype.categories
    rank = literal_column(column.name).cast(pl.String)
    rank = rank.replace_strict(levels, range(len(levels)), default=None, return_dtype=pl.Float64)
    return Coding([column.name], to_array(column.to_physical().cast(pl.Float64)), partial(_scaled, rank))


def _one_hot(column: pl.Series, weights: Array | None) -> Coding:
    """A term for each level but the first."""
    values, codes = encode(column if column.dtype == pl.Enum else column.cast(pl.String))
    levels, totals = values.cast(pl.String), np.bincount(codes, weights)
    matrix = sparse.csr_array((np.ones(len(codes)), codes, np.arange(len(codes) + 1)))
    effect = partial(_level_effect, column.name, levels, totals / totals.sum())
    return Coding((f"{column.name}=" + levels[1:]).to_list(), matrix[:, 1:], effect)


def _level_effect(name: str, levels: pl.Series, shares: Array, coefficients: Array) -> pl.Expr:
    """An unseen level has the mean effect of the training rows."""
    effects, level = np.append(0.0, coefficients), literal_column(name).cast(pl.String)
    known = level.replace_strict(levels, pl.Series(effects), default=float(effects @ shares))
    return pl.when(level.is_not_null()).then(known)


def _words(text: pl.Expr) -> pl.Expr:
    """Runs of two or more letters or digits, in lower case, as in scikit-learn."""
    return text.cast(pl.String).fill_null("").str.to_lowercase().str.extract_all(r"\w\w+")


def _bag(column: pl.Series, weights: Array | None, tfidf: bool) -> Coding:
    """A term for each word: its count, or that times its rarity with each row scaled to length 1."""
    if not is_text(column.dtype):
        raise EvalError(
            f"The text feature {column.name!r} holds {column.dtype}. Cast it to String, or take it out of text=."
        )
    lists = pl.select(_words(pl.lit(column.alias("text")))).to_series()
    lengths = to_array(lists.list.len()).astype(np.intp)
    words, codes = encode(lists.filter(lengths > 0).explode())
    matrix = sparse.csr_array((np.ones(len(codes)), codes, np.append(0, lengths.cumsum())), (len(column), len(words)))
    matrix.sum_duplicates()
    rarity = None
    if tfidf:
        weights = np.ones(len(column)) if weights is None else weights
        rarity = 1 + np.log((1 + weights.sum()) / (1 + weights @ (matrix > 0)))
        matrix.data *= rarity[matrix.indices]
        matrix.data /= np.sqrt(matrix.power(2).sum(axis=1)).repeat(np.diff(matrix.indptr))
    return Coding((f"{column.name}:" + words).to_list(), matrix, partial(_word_effect, column.name, words, rarity))


def _word_effect(name: str, known: pl.Series, rarity: Array | None, coefficients: Array) -> pl.Expr:
    def of(values: Array) -> pl.Expr:
        return pl.element().replace_strict(known, pl.Series(values), default=0.0, return_dtype=pl.Float64)

    words = _words(literal_column(name))
    if rarity is None:
        return words.list.eval(of(coefficients)).list.sum()
    total = words.list.eval(of(coefficients * rarity)).list.sum()
    squares = words.list.eval(pl.element().unique_counts().cast(pl.Float64) ** 2)
    length = (squares * words.list.unique(maintain_order=True).list.eval(of(rarity**2))).list.sum().sqrt()
    return pl.when(length > 0).then(total / length).otherwise(0.0)
