"""The `costs` argument as a price for each cell of the confusion matrix: a number, or an amount for each row."""

import math
from collections.abc import Mapping, Sequence
from functools import reduce
from typing import Any

import numpy as np
import polars as pl

from polarseval.caching import cached_property
from polarseval.errors import OPTION, EvalError, listing
from polarseval.inputs.classes import Classes
from polarseval.inputs.columns import Named
from polarseval.inputs.options import Costs, is_number
from polarseval.numeric.traced import Array

OUTCOMES = {"tp": 0.0, "fp": 1.0, "fn": 1.0, "tn": 0.0}


def by_outcome(costs: Costs | None) -> bool:
    """Whether costs are keyed by outcome ("fn", "fp") rather than by (label, prediction). Refuses malformed ones."""
    if costs is None:
        return False
    if isinstance(costs, Mapping) and all(map(_is_cost, costs.values())):
        if all(isinstance(key, tuple) and len(key) == 2 for key in costs):
            return False
        if all(key in OUTCOMES for key in costs):
            return True
    raise EvalError(
        f"{OPTION:costs=}{costs!r} is not understood. Give finite numbers or columns, as "
        + OPTION.either(
            '{"fn": "amount", "fp": 1} or {(label, prediction): cost}.', "fn=4, fn=COLUMN or LABEL:PREDICTION=4."
        )
    )


def _is_cost(cost: Any) -> bool:
    return isinstance(cost, str | pl.Expr | Named) or (is_number(cost) and math.isfinite(cost))


def split_costs(costs: Costs | None) -> tuple[Costs | None, dict[str, Any]]:
    """The costs with an internal name in place of each column, and the columns by those names."""
    by_outcome(costs)
    columns: dict[str, Any] = {}
    names: dict[Any, str] = {}
    named: dict[Any, Any] = {}
    for key, cost in (costs or {}).items():
        if not is_number(cost):
            named[key] = names.setdefault(cost if isinstance(cost, str) else id(cost), f"cost:{len(names)}")
            columns[named[key]] = cost
    return None if costs is None else {**costs, **named}, columns


def require_numbers(costs: Costs | None, user: str) -> None:
    if split_costs(costs)[1]:
        raise EvalError(
            f"{user} takes only numbers in {OPTION:costs}, not columns. Give each error its mean cost, or pass the "
            "predictions with their amounts to metrics or compare."
        )


def require_finite(amounts: pl.Series, title: str) -> None:
    if amounts.is_infinite().any():
        raise EvalError(f"The cost column {title!r} has infinite values. Cap them, or filter those rows out.")


def outcome_costs(cells: Mapping[Any, Any], positive: Any, negative: Any) -> dict[str, Any]:
    """Costs keyed by (label, prediction), as the cost of each of the four outcomes."""
    keys = [(positive, positive), (negative, positive), (positive, negative), (negative, negative)]
    return {outcome: cells.get(key, OUTCOMES[outcome]) for outcome, key in zip(OUTCOMES, keys, strict=True)}


class Prices:
    """Costs checked against the classes. Cells not given cost 0 on the diagonal and 1 elsewhere.

    A cost may name one of `amounts`. Its price is then that array, in step with the cells that are asked about.
    """

    def __init__(self, costs: Costs | None, classes: Classes, amounts: Mapping[str, Array] | None = None) -> None:
        if not amounts:
            require_numbers(costs, "This")
        self.given, self.amounts = costs, amounts or {}
        self.classes = classes
        self.by_outcome = by_outcome(costs)
        self.costs: dict[Any, Any] = {
            key: self.amounts[cost] if isinstance(cost, str) else cost for key, cost in (costs or {}).items()
        }

    def with_amounts(self, amounts: Mapping[str, Array]) -> "Prices":
        return Prices(self.given, self.classes, amounts)

    @cached_property
    def cells(self) -> dict[tuple[Any, ...], Any]:
        convert = self.classes.rules.convert
        cells = {tuple(convert(name, f"{OPTION:costs}") for name in key): cost for key, cost in self.costs.items()}
        known = {*self.classes.values, *(self.classes.pair if self.classes.has_positive else ())}
        if len(self.classes.seen) > 1 and (strange := {name for key in cells for name in key} - known):
            raise EvalError(
                f"{OPTION:costs} names {listing(sorted(strange))}, but the classes are {listing(self.classes.values)}. "
                f"Correct the spelling, or list all the classes in {OPTION:classes}."
            )
        return cells

    @cached_property
    def outcomes(self) -> dict[str, Any]:
        if self.by_outcome or not self.costs:
            return OUTCOMES | dict(self.costs)
        positive = self.classes.positive
        others = {*self.classes.values, *(name for key in self.cells for name in key)} - {positive}
        if len(others) > 1:
            raise EvalError(
                f"One class against the rest has no cell for each of {listing(sorted(others))}. "
                'Give the costs of "fn" and "fp".'
            )
        return outcome_costs(self.cells, positive, next(iter(others), None))

    def of_outcome(self, actual: Array, flagged: Array | bool) -> Array:
        price = self.outcomes
        ifs = (np.where(flagged, price[yes], price[no]) for yes, no in (("tp", "fn"), ("fp", "tn")))
        return np.asarray(np.where(actual, *ifs), float)

    def of(self, classes: Sequence[Any], label: Array, prediction: Array) -> Array:
        """The price of each cell, given as positions in `classes`."""
        position = {name: i for i, name in enumerate(classes)}
        cells = dict(self.cells)
        for name in {name for name, _ in self.cells} if None in position else ():
            # An unknown answer costs as much as the dearest error on its row.
            errors = (self.cells.get((name, other), 1.0) for other in classes if other not in (name, None))
            cells[name, None] = reduce(np.maximum, [*errors] or [1.0])
        given = {
            position[a] * len(classes) + position[b]: cost
            for (a, b), cost in cells.items()
            if {a, b} <= position.keys()
        }
        varying = {key: given.pop(key) for key in [*given] if isinstance(given[key], np.ndarray)}
        keys = np.array([*sorted(given), len(classes) ** 2])
        wanted = label * len(classes) + prediction
        at = keys.searchsorted(wanted)
        prices = np.array([given.get(key, 0.0) for key in keys.tolist()])
        found = np.asarray(np.where(keys[at] == wanted, prices[at], label != prediction))
        for key, amounts in varying.items():
            np.copyto(found, amounts, where=wanted == key)
        return found
