"""Reverse-mode differentiation of numpy arithmetic.

A metric is a formula over sums of row weights, so its gradient in those sums is its influence function. Tracing the
formula gives every metric a standard error without a second formula to keep in step.
"""

from collections.abc import Callable, Sequence
from itertools import count
from typing import Any, TypeAlias, cast

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import NDArray

# A Traced passes for one of these: formulas cannot tell the two apart.
Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.float64]
Pull: TypeAlias = Callable[[Array], Array]

# For each argument of an operation: (gradient of the result, the result, *arguments) -> gradient of that argument.
_RULES: dict[Any, tuple[Callable[..., Array] | None, ...]] = {
    np.add: (lambda g, *_: g, lambda g, *_: g),
    np.subtract: (lambda g, *_: g, lambda g, *_: -g),
    np.negative: (lambda g, *_: -g,),
    np.multiply: (lambda g, r, a, b: g * b, lambda g, r, a, b: g * a),
    np.divide: (lambda g, r, a, b: g / b, lambda g, r, a, b: -g * r / b),
    np.power: (lambda g, r, a, b: g * b * a ** (b - 1), None),
    np.sqrt: (lambda g, r, a: g / (2 * r),),
    np.log: (lambda g, r, a: g / a,),
    np.absolute: (lambda g, r, a: np.where(a < 0, -g, g),),
    np.minimum: (lambda g, r, a, b: g * (a < b), lambda g, r, a, b: g * (a >= b)),
    np.maximum: (lambda g, r, a, b: g * (a > b), lambda g, r, a, b: g * (a <= b)),
    np.where: (None, lambda g, r, test, a, b: g * test, lambda g, r, test, a, b: g * ~test),
}
_clock = count()


class Traced(NDArrayOperatorsMixin):
    """A one-dimensional array that remembers how it was computed."""

    def __init__(self, value: Array, parents: Sequence[tuple["Traced", Pull]] = ()) -> None:
        self.value = value
        self.parents = parents
        self.time = next(_clock)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *arguments: Any) -> Any:
        return _apply(ufunc, arguments)

    def __array_function__(self, function: Any, types: Any, arguments: Any, keywords: Any) -> Any:
        return _apply(function, arguments) if function is np.where else NotImplemented


def _apply(operation: Callable[..., Array], arguments: Sequence[Any]) -> Any:
    values = [plain(argument) for argument in arguments]
    result = operation(*values)
    if result.dtype == np.bool_:
        return result

    def pull(rule: Any) -> Pull:
        return lambda gradient: rule(gradient, result, *values)

    pairs = zip(arguments, _RULES[operation], strict=True)
    return Traced(result, [(argument, pull(rule)) for argument, rule in pairs if isinstance(argument, Traced)])


def leaf(value: Array) -> Array:
    return cast(Array, Traced(value))


def plain(x: Any) -> Array:
    """The numbers alone: what is computed from them counts as constant."""
    return x.value if isinstance(x, Traced) else x


def linear(x: Any, forward: Pull, backward: Pull) -> Array:
    """Apply a linear map, given with its transpose."""
    return cast(Array, Traced(forward(x.value), [(x, backward)])) if isinstance(x, Traced) else forward(x)


def take(x: Array, index: Array | slice) -> Array:
    """Entries along the last axis. No position may be taken twice."""

    def put(gradient: Array) -> Array:
        whole = np.zeros(plain(x).shape)
        whole[index] = gradient
        return whole

    return linear(x, lambda value: value[..., index], put)


def clip(x: Array, low: float, high: float) -> Array:
    return np.minimum(np.maximum(x, low), high)


def gradients(result: Any, leaves: Sequence[Any]) -> list[Array]:
    """The gradient of the sum of `result` in each leaf. Undefined entries contribute nothing."""
    pending: dict[int, tuple[Traced, Array]] = {result.time: (result, np.isfinite(result.value).astype(float))}
    found = {}
    while pending:
        node, gradient = pending.pop(max(pending))
        if not node.parents:
            found[node.time] = gradient
        for parent, pull in node.parents:
            share = pull(gradient)
            if not np.isfinite(share.sum()):
                share = np.nan_to_num(share, posinf=0, neginf=0)
            if share.shape != parent.value.shape:
                share = share.sum(keepdims=True)
            pending[parent.time] = parent, (pending[parent.time][1] + share if parent.time in pending else share)
    return [found[node.time] if node.time in found else np.zeros(node.value.shape) for node in leaves]
