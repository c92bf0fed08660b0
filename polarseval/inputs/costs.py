"""The `costs` argument as a price for each cell of the confusion matrix."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from polarseval.caching import cached_property
from polarseval.errors import OPTION, EvalError, listing
from polarseval.inputs.classes import Classes
from polarseval.inputs.options import Costs, is_number
from polarseval.numeric.traced import Array

OUTCOMES = {"tp": 0.0, "fp": 1.0, "fn": 1.0, "tn": 0.0}


def by_outcome(costs: Costs | None) -> bool:
    """Whether costs are keyed by outcome ("fn", "fp") rather than by (label, prediction). Refuses malformed ones."""
    if costs is None:
        return False
    if isinstance(costs, Mapping) and all(is_number(cost) and math.isfinite(cost) for cost in costs.values()):
        if all(isinstance(key, tuple) and len(key) == 2 for key in costs):
            return False
        if all(key in OUTCOMES for key in costs):
            return True
    raise EvalError(
        f"{OPTION:costs=}{costs!r} is not understood. Give finite numbers, as "
        + OPTION.either('{"fn": 4, "fp": 1} or {(label, prediction): cost}.', "fn=4 or LABEL:PREDICTION=4.")
    )


def outcome_costs(cells: Mapping[Any, float], positive: Any, negative: Any) -> dict[str, float]:
    """Costs keyed by (label, prediction), as the cost of each of the four outcomes."""
    keys = [(positive, positive), (negative, positive), (positive, negative), (negative, negative)]
    return {outcome: cells.get(key, OUTCOMES[outcome]) for outcome, key in zip(OUTCOMES, keys, strict=True)}


class Prices:
    """Costs checked against the classes. Cells not given cost 0 on the diagonal and 1 elsewhere."""

    def __init__(self, costs: Costs | None, classes: Classes) -> None:
        self.classes = classes
        self.by_outcome = by_outcome(costs)
        self.costs = costs or {}

    @cached_property
    def cells(self) -> dict[tuple[Any, ...], float]:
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
    def outcomes(self) -> dict[str, float]:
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

    def of(self, classes: Sequence[Any], label: Array, prediction: Array) -> Array:
        """The price of each cell, given as positions in `classes`."""
        position = {name: i for i, name in enumerate(classes)}
        cells = dict(self.cells)
        for name in {name for name, _ in self.cells} if None in position else ():
            # An unknown answer costs as much as the dearest error on its row.
            errors = (self.cells.get((name, other), 1.0) for other in classes if other not in (name, None))
            cells[name, None] = max(errors, default=1.0)
        given = {
            position[a] * len(classes) + position[b]: cost
            for (a, b), cost in cells.items()
            if {a, b} <= position.keys()
        }
        keys = np.array([*sorted(given), len(classes) ** 2])
        wanted = label * len(classes) + prediction
        at = keys.searchsorted(wanted)
        prices = np.array([given.get(key, 0.0) for key in keys.tolist()])
        return np.asarray(np.where(keys[at] == wanted, prices[at], label != prediction))
