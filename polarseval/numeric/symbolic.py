"""numpy arithmetic on rows, recorded as a polars expression, so that a formula written once also runs natively."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.lib.mixins import NDArrayOperatorsMixin

_OPERATIONS: dict[Any, Callable[..., pl.Expr]] = {
    np.add: operator.add,
    np.subtract: operator.sub,
    np.multiply: operator.mul,
    np.divide: operator.truediv,
    np.power: operator.pow,
    np.negative: operator.neg,
    np.invert: operator.invert,
    np.absolute: pl.Expr.abs,
    np.square: lambda x: x.pow(2),
    np.sqrt: pl.Expr.sqrt,
    np.log: pl.Expr.log,
    np.exp: pl.Expr.exp,
    np.minimum: pl.min_horizontal,
    np.maximum: pl.max_horizontal,
    np.less: operator.lt,
    np.less_equal: operator.le,
    np.greater: operator.gt,
    np.greater_equal: operator.ge,
    np.where: lambda test, a, b: pl.when(test).then(a).otherwise(b),
}


class Symbolic(NDArrayOperatorsMixin):
    """A value for each row. `out=` is passed over, so formulas must use what an operation returns."""

    def __init__(self, expr: pl.Expr) -> None:
        self.expr = expr

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *arguments: Any, out: Any = None) -> Any:
        return _apply(ufunc, arguments)

    def __array_function__(self, function: Any, types: Any, arguments: Any, keywords: Any) -> Any:
        return _apply(function, arguments)

    def clip(self, low: float, high: float, out: Any = None) -> "Symbolic":
        return Symbolic(self.expr.clip(low, high))


def _apply(operation: Any, arguments: Sequence[Any]) -> "Symbolic":
    return Symbolic(_OPERATIONS[operation](*(x.expr if isinstance(x, Symbolic) else pl.lit(x) for x in arguments)))
