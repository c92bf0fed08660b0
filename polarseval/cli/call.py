"""Parsed options as the arguments of a library call, and as the columns to read."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from polarseval import Eval
from polarseval.cli import confidence, reading
from polarseval.cli.gates import Gate
from polarseval.cli.options import READING
from polarseval.cli.reading.read_options import ReadOptions
from polarseval.errors import EvalError
from polarseval.inference.intervals import LEVEL
from polarseval.inputs.costs import OUTCOMES
from polarseval.inputs.options import FormulaOptions
from polarseval.inputs.task import Needs
from polarseval.metrics.request import needs_of, request, requests

# What each option's columns are read as. A column with several uses is read for the last of them.
_ROLES = {"cluster": "text", "by": "group", "segments": "group", "group": "group", "time": "time", "weight": "number"}
_ROLES |= {"count": "number", "score": "number", "confidence": "confidence", "label": "class", "prediction": "class"}

# The parameters of particular metrics. One that was given for a gate's metric would be refused by the default list.
_PARAMETERS = FormulaOptions.__optional_keys__ - {"costs"}


class Call:
    """`keywords` holds only what the user gave, since the library has the defaults and refuses what it cannot use."""

    def __init__(self, options: dict[str, Any]) -> None:
        given = {name: value for name, value in options.items() if value is not None and value != ()}
        if len(given.keys() & {"score", "class_score", "confidence"}) > 1:
            raise EvalError("Give only one of --score, --class-score and --confidence.")
        scored = _class_scores(given.pop("class_score", ()))
        self.models = given.get("score") or [f"model {i + 1}" for i in range(len(scored))] or options["prediction"]
        self.gates = [Gate.parse(text, self.models) for text in given.pop("require", ())]

        roles: dict[str, Any] = {column: "number" for each in scored for column in each.values()}
        for name, role in _ROLES.items():
            columns = given.get(name, ())
            roles |= dict.fromkeys([columns] if isinstance(columns, str) else columns, role)
        usual: dict[str, Any] = {} if self.models else {"prediction": "class", "score": "number"}
        classes = [*given.get("classes", ()), *(name for each in scored for name in each)]
        written = {option.name: given.pop(option.name) for option in READING if option.name in given}
        self.options = ReadOptions(usual | roles, usual.keys() - roles, classes, options["positive"], **written)

        self.confidences = given.pop("confidence", ())
        if self.confidences and len(self.confidences) != len(options["prediction"]):
            raise EvalError("--confidence needs the predicted class too. Give one --prediction for each.")
        self.keywords: dict[str, Any] = given | ({"costs": _costs(given["costs"])} if "costs" in given else {})
        for name, values in (("prediction", options["prediction"]), ("score", options["score"] or scored)):
            if values:
                self.keywords[name] = list(values) if len(values) > 1 else values[0]

    def read(self, paths: Sequence[Path]) -> pl.LazyFrame:
        """The rows. Only they show whether a confidence can be made a score, so that is done here."""
        rows, label, positive = reading.read(paths, self.options), self.keywords["label"], self.options.positive or "1"
        pairs = dict(zip(self.models, self.confidences, strict=False))
        if scores := [pl.col(model + confidence.SUFFIX).alias(model) for model in pairs]:
            self.keywords["score"] = scores if len(scores) > 1 else scores[0]
            if "threshold" in self.keywords:
                del self.keywords["prediction"]  # the score decides anew
        return rows.with_columns(confidence.as_score(rows, label, *pair, positive) for pair in pairs.items())

    def measure(self, rows: pl.LazyFrame, names: Sequence[str], without: Collection[str] = ()) -> pl.DataFrame:
        """These metrics, or the default ones, and with them all that the gates need."""
        keywords = {name: value for name, value in self.keywords.items() if name not in without}
        if any(gate.column != "value" for gate in self.gates):
            keywords.setdefault("ci", LEVEL)
        # A report's --metric comes along, since a parameter may have been given for it.
        added = [gate.metric for gate in self.gates] + [*filter(None, [keywords.pop("metric", None)])]
        if not names:
            plain = {name: value for name, value in keywords.items() if not added or name not in _PARAMETERS}
            usual = Eval(rows).metrics(**plain).collect()
            names = usual["metric"].unique(maintain_order=True).to_list()
            if set(added) <= set(names) and len(plain) == len(keywords):
                return usual
        if self.confidences and "prediction" in keywords:
            if not (needs := needs_of(requests([*names, *added]))) & Needs.SCORES:
                raise EvalError("--confidence is for metrics of scores, such as auc. Ask for one, or leave it out.")
            if not needs & Needs.DECISIONS:
                del keywords["prediction"]  # it served only to make the score
        return Eval(rows).metrics(metrics=[*names, *added], **keywords).collect()

    def for_report(self) -> dict[str, Any]:
        """The keywords less a parameter that only a gate uses, such as the beta of a gated fbeta."""
        gated = {option for gate in self.gates for option in request(gate.metric).metric.options}
        ranking = request(self.keywords.get("metric", "auc")).metric.options
        spare = gated - {*ranking, "costs", "weighting"}  # every report has a use for the last two
        return {name: value for name, value in self.keywords.items() if name not in spare}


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
    for name, _, number in (pair.rpartition("=") for pair in pairs):
        key = name.strip().lower() if name.strip().lower() in OUTCOMES else tuple(name.split(":"))
        cost = pl.Series([number.strip()]).cast(pl.Float64, strict=False).item()
        if cost is None or key in costs or (isinstance(key, tuple) and len(key) != 2):
            raise EvalError(f"--cost {name or number!r} is not understood. Give each once: fn=4 or LABEL:PREDICTION=4.")
        costs[key] = cost
    return costs
