"""Parsed options as the arguments of a library call, and as the columns to read."""

from collections.abc import Sequence
from dataclasses import fields
from typing import Any

import polars as pl

from polarseval.cli.gates import Gate
from polarseval.cli.reading.wishes import Role, Spelling, Wanted
from polarseval.errors import EvalError
from polarseval.inference.intervals import LEVEL
from polarseval.inputs.costs import OUTCOMES


class Call:
    """`keywords` holds only what the user gave, so that defaults are the library's own."""

    def __init__(self, options: dict[str, Any]) -> None:
        given = {name: value for name, value in options.items() if value is not None and value != ()}
        self.spelling = Spelling(
            **{field.name: given.pop(field.name) for field in fields(Spelling) if field.name in given}
        )
        scored = _class_scores(given.pop("class_score", ()))
        if scored and "score" in given:
            raise EvalError("Give either --score or --class-score, not both.")
        scores, predictions = given.pop("score", ()), given.pop("prediction", ())
        models = scores or [f"model {i + 1}" for i in range(len(scored))] or predictions
        self.several = len(models) > 1
        self.gates = [Gate.parse(text, models) for text in given.pop("require", ())]

        # A column with several uses is read for the last of them.
        roles = dict.fromkeys(_columns(given, "cluster"), Role.TEXT)
        roles |= dict.fromkeys(_columns(given, "by", "segments", "group"), Role.GROUP)
        roles |= dict.fromkeys(_columns(given, "time"), Role.TIME)
        roles |= dict.fromkeys([*scores, *(name for each in scored for name in each.values())], Role.NUMBER)
        roles |= dict.fromkeys(_columns(given, "weight", "count"), Role.NUMBER)
        roles |= dict.fromkeys([given["label"], *predictions], Role.CLASS)
        optional = {} if models else {"prediction": Role.CLASS, "score": Role.NUMBER}
        self.wanted = Wanted(
            optional | roles,
            optional=optional.keys() - roles.keys(),
            classes=[*given.get("classes", ()), *(name for each in scored for name in each)],
            positive=given.get("positive"),
        )

        for name, values in (("prediction", predictions), ("score", scores or scored)):
            if values:
                given[name] = list(values) if len(values) > 1 else values[0]
        if "costs" in given:
            given["costs"] = _costs(given["costs"])
        self.keywords = given

    def measure(self, rows: pl.LazyFrame, names: Sequence[str], **keywords: Any) -> pl.DataFrame:
        """These metrics, or the default ones, and with them all that the gates need."""
        from polarseval.api.frame import Eval

        if any(gate.column != "value" for gate in self.gates):
            keywords.setdefault("ci", LEVEL)
        gated = [gate.metric for gate in self.gates]
        if not names:
            result = Eval(rows).metrics(**keywords).collect()
            names = result["metric"].unique(maintain_order=True).to_list()
            if set(gated) <= set(names):
                return result
        return Eval(rows).metrics(metrics=[*names, *gated], **keywords).collect()


def _columns(given: dict[str, Any], *options: str) -> list[str]:
    found = [given[option] for option in options if option in given]
    return [name for each in found for name in ([each] if isinstance(each, str) else each)]


def _class_scores(pairs: Sequence[str]) -> list[dict[str, str]]:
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


def _costs(pairs: Sequence[str]) -> dict[Any, float]:
    costs: dict[Any, float] = {}
    for pair in pairs:
        name, _, number = pair.rpartition("=")
        key = name.strip().lower() if name.strip().lower() in OUTCOMES else tuple(name.split(":"))
        cost = pl.Series([number.strip()]).cast(pl.Float64, strict=False).item()
        if cost is None or (isinstance(key, tuple) and len(key) != 2):
            raise EvalError(f"--cost {pair!r} is not understood. Write one each: fn=4, fp=1 or LABEL:PREDICTION=4.")
        if key in costs:
            raise EvalError(f"--cost gives {name!r} twice. Leave one out.")
        costs[key] = cost
    return costs
