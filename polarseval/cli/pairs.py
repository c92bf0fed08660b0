"""Options that are written as NAME=VALUE."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from polarseval.errors import EvalError
from polarseval.inputs.costs import OUTCOMES


def class_scores(pairs: Sequence[str]) -> list[dict[str, str]]:
    """A {class: column} dict for each model. A class that comes again starts the next model."""
    models: list[dict[str, str]] = []
    for pair in pairs:
        # A class such as "<=50K" may hold the sign too.
        name, _, column = pair.rpartition("=")
        if not name or not column:
            raise EvalError(f"--class-score {pair!r} is not understood. Write it as CLASS=COLUMN.")
        if not models or name in models[-1]:
            models.append({})
        models[-1][name] = column
    return models


def costs(pairs: Sequence[str]) -> dict[Any, float | str]:
    """A cost that is no number names a column."""
    found: dict[Any, float | str] = {}
    for name, _, cost in (pair.rpartition("=") for pair in pairs):
        key = name.strip().lower() if name.strip().lower() in OUTCOMES else tuple(name.split(":"))
        if not cost.strip() or key in found or (isinstance(key, tuple) and len(key) != 2):
            raise EvalError(
                f"--cost {name or cost!r} is not understood. Give each once: fn=4, fn=COLUMN or LABEL:PREDICTION=4."
            )
        found[key] = cost if (number := _number(cost)) is None else number
    return found


def thresholds(pairs: Sequence[str]) -> float | dict[str, float]:
    if len(pairs) == 1 and (number := _number(pairs[0])) is not None:
        return number
    return numbers(pairs, "--threshold", "one number, or each model or class once as in new=0.3")


def numbers(pairs: Sequence[str], option: str, form: str = "each metric once, as in precision=0.9") -> dict[str, float]:
    found: dict[str, float] = {}
    for pair in pairs:
        name, _, value = pair.rpartition("=")
        if not name or name in found or (number := _number(value)) is None:
            raise EvalError(f"{option} {pair!r} is not understood. Give {form}.")
        found[name] = number
    return found


def _number(text: str) -> float | None:
    number: float | None = pl.Series([text.strip()]).cast(pl.Float64, strict=False).item()
    return number
