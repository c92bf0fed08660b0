"""Features as the terms of a regression. A coding is learnt from the training rows alone.

Each coding has its `terms`, their `values` in the training rows, and the `effect` of its coefficients as an
expression, through which every prediction is made.
"""

import math
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import combinations_with_replacement
from operator import mul
from typing import Any, Protocol

import numpy as np
import polars as pl
from scipy import sparse

from polarseval.errors import EvalError
from polarseval.inputs.columns import literal_column
from polarseval.models.labels import require_complete
from polarseval.numeric.blocks import to_array
from polarseval.numeric.codes import encode
from polarseval.numeric.traced import Array

MAX_PRODUCTS = 5000
TEXTS = (pl.String, pl.Categorical, pl.Enum)


class Coding(Protocol):
    terms: list[str]

    def effect(self, coefficients: Array) -> pl.Expr: ...


# A coding with its training values: an array for one term, or a sparse (rows, terms) matrix.
Coded = tuple[Coding, Any]


@dataclass
class Number:
    """A number, a Boolean, a rank or a product of numbers."""

    terms: list[str]
    value: pl.Expr

    def effect(self, coefficients: Array) -> pl.Expr:
        return self.value * float(coefficients[0])


@dataclass
class OneHot:
    """A term for each level but the first. An unseen level has the mean effect of the training rows."""

    terms: list[str]
    name: str
    levels: pl.Series
    shares: Array

    def effect(self, coefficients: Array) -> pl.Expr:
        effects, level = np.append(0.0, coefficients), literal_column(self.name).cast(pl.String)
        known = level.replace_strict(self.levels, pl.Series(effects), default=float(effects @ self.shares))
        return pl.when(level.is_not_null()).then(known)


@dataclass
class Words:
    """A term for each word: its count, or that times `rarity` with each row scaled to length 1."""

    terms: list[str]
    name: str
    words: pl.Series
    rarity: Array | None

    def effect(self, coefficients: Array) -> pl.Expr:
        def of(word: pl.Expr, values: Array) -> pl.Expr:
            return word.replace_strict(self.words, pl.Series(values), default=0.0, return_dtype=pl.Float64)

        words, word = _words(literal_column(self.name)), pl.element()
        if self.rarity is None:
            return words.list.eval(of(word, coefficients)).list.sum()
        total = words.list.eval(of(word, coefficients * self.rarity)).list.sum()
        squares = words.list.eval(word.unique_counts().cast(pl.Float64) ** 2)
        rarities = words.list.unique(maintain_order=True).list.eval(of(word, self.rarity**2))
        length = (squares * rarities).list.sum().sqrt()
        return pl.when(length > 0).then(total / length).otherwise(0.0)


def code(
    features: pl.DataFrame,
    weights: Array | None,
    degree: int,
    text: Collection[str],
    tfidf: bool,
    ordinal: Collection[str],
) -> list[Coded]:
    """The features in order, then the products of the numeric ones."""
    coded: list[Coded] = []
    numbers = []
    for column in features:
        name, dtype = column.name, column.dtype
        if name in text:
            coded.append(_bag(column, tfidf))
            continue
        if column.has_nulls():
            require_complete(column)
        if dtype.is_numeric() or dtype == pl.Boolean:
            values = to_array(column if dtype in (pl.Float32, pl.Float64) else column.cast(pl.Float64))
            number = Number([name], literal_column(name).cast(pl.Float64))
            coded.append((number, values))
            numbers += [(number, values)] * dtype.is_numeric()
        elif name in ordinal:
            coded.append(_ranks(column))
        elif dtype in TEXTS:
            coded.append(_one_hot(column, weights))
        else:
            raise EvalError(f"Feature {name!r} holds {dtype}. Turn it into numbers, Booleans or text.")
    return coded + _products(numbers, degree)


def _products(numbers: Sequence[tuple[Number, Array]], degree: int) -> list[Coded]:
    if (count := math.comb(len(numbers) + degree, degree) - len(numbers) - 1) > MAX_PRODUCTS:
        raise EvalError(
            f"degree={degree} makes {count:,} products of {len(numbers):,} features; the limit is {MAX_PRODUCTS:,}. "
            "Lower the degree, or use fewer features."
        )
    products: list[Coded] = []
    for size in range(2, degree + 1):
        for factors in combinations_with_replacement(numbers, size):
            powers = Counter(number.terms[0] for number, _ in factors)
            term = "*".join(name if power == 1 else f"{name}^{power}" for name, power in powers.items())
            product = Number([term], reduce(mul, (number.value for number, _ in factors)))
            with np.errstate(all="ignore"):
                products.append((product, reduce(mul, (values.astype(float, copy=False) for _, values in factors))))
    return products


def _ranks(column: pl.Series) -> Coded:
    if not isinstance(column.dtype, pl.Enum):
        raise EvalError(
            f"The ordinal feature {column.name!r} holds {column.dtype}, which has no order. Cast it to a pl.Enum of "
            "its levels, lowest first."
        )
    levels = column.dtype.categories
    rank = literal_column(column.name).cast(pl.String)
    rank = rank.replace_strict(levels, range(len(levels)), default=None, return_dtype=pl.Float64)
    return Number([column.name], rank), to_array(column.to_physical().cast(pl.Float64))


def _one_hot(column: pl.Series, weights: Array | None) -> Coded:
    values, codes = encode(column if column.dtype == pl.Enum else column.cast(pl.String))
    levels, totals = values.cast(pl.String), np.bincount(codes, weights)
    matrix = sparse.csr_array((np.ones(len(codes)), codes, np.arange(len(codes) + 1)))
    terms = (f"{column.name}=" + levels[1:]).to_list()
    return OneHot(terms, column.name, levels, totals / totals.sum()), matrix[:, 1:]


def _words(text: pl.Expr) -> pl.Expr:
    """Runs of two or more letters or digits, in lower case, as in scikit-learn."""
    return text.cast(pl.String).fill_null("").str.to_lowercase().str.extract_all(r"\w\w+")


def _bag(column: pl.Series, tfidf: bool) -> Coded:
    if column.dtype not in TEXTS:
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
        rarity = 1 + np.log((1 + len(column)) / (1 + np.bincount(matrix.indices, minlength=len(words))))
        matrix.data *= rarity[matrix.indices]
        matrix.data /= np.sqrt(matrix.power(2).sum(axis=1)).repeat(np.diff(matrix.indptr))
    return Words((f"{column.name}:" + words).to_list(), column.name, words, rarity), matrix
