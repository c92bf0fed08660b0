"""Parsed options as the arguments of a library call, and as the columns to read."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import partial, reduce
from operator import or_
from pathlib import Path
from typing import Any

import polars as pl

from polarseval import Eval
from polarseval.cli import confidence, pairs, reading
from polarseval.cli.gates import Gate
from polarseval.cli.options import READING
from polarseval.cli.reading import pooling, sources
from polarseval.cli.reading.read_options import ReadOptions
from polarseval.cli.terminal import say
from polarseval.errors import EvalError, listing
from polarseval.inference.intervals import LEVEL
from polarseval.inputs.checks import missing_rows
from polarseval.inputs.columns import ColumnFinder
from polarseval.inputs.long import as_columns, is_long
from polarseval.inputs.options import FormulaOptions, MetricOptions, Settings
from polarseval.inputs.task import Needs, default_needs, describe
from polarseval.metrics.request import needs_of, request, requests
from polarseval.queries import SharedQueries

# What each option's columns are read as. A column with several uses is read for the last of them.
_ROLES = dict.fromkeys(["examples", "id", "model", "cluster"], "text")
_ROLES |= {"by": "group", "segments": "group", "group": "group", "time": "time", "weight": "number"}
_ROLES |= {"count": "number", "score": "number", "confidence": "confidence", "label": "class", "prediction": "class"}

# The parameters of particular metrics. One that was given for a gate's metric would be refused by the default list.
_PARAMETERS = FormulaOptions.__optional_keys__ - {"costs"}
_PAIRS: dict[str, Callable[[Sequence[str]], Any]] = {
    "costs": pairs.costs,
    "threshold": pairs.thresholds,
    "at_least": partial(pairs.numbers, option="--at-least"),
    "at_most": partial(pairs.numbers, option="--at-most"),
}


class Call:
    """`keywords` holds only what the user gave, since the library has the defaults and refuses what it cannot use."""

    def __init__(self, options: dict[str, Any]) -> None:
        given = {name: value for name, value in options.items() if value is not None and value != ()}
        if len(given.keys() & {"score", "class_score", "confidence"}) > 1:
            raise EvalError("Give only one of --score, --class-score and --confidence.")
        scored = pairs.class_scores(given.pop("class_score", ()))
        self.models = given.get("score") or [f"model {i + 1}" for i in range(len(scored))] or options["prediction"]
        self.gates = [Gate.parse(text) for text in given.pop("require", ())]
        self.pool = given.pop("pool", False)
        for name, parse in _PAIRS.items():
            if name in given:
                given[name] = parse(given[name])

        priced = [cost for cost in given.get("costs", {}).values() if isinstance(cost, str)]
        roles: dict[str, Any] = {}
        for name, role in _ROLES.items():
            columns = given.get(name, ())
            roles |= dict.fromkeys([columns] if isinstance(columns, str) else columns, role)
        roles |= {column: "number" for each in scored for column in each.values()}
        roles |= {column: "number" for column in priced if roles.get(column) != "class"}
        usual: dict[str, Any] = {} if self.models else {"prediction": "class", "score": "number"}
        classes = [*given.get("classes", ()), *(name for each in scored for name in each)]
        written = {option.name: given.pop(option.name) for option in READING if option.name in given}
        self.options = ReadOptions(usual | roles, usual.keys() - roles, classes, options["positive"], **written)

        self.confidences = given.pop("confidence", ())
        if self.confidences and len(self.confidences) != len(options["prediction"]):
            raise EvalError("--confidence needs the predicted class too. Give one --prediction for each.")
        self.keywords: dict[str, Any] = given
        for name, values in (("prediction", options["prediction"]), ("score", options["score"] or scored)):
            if values:
                self.keywords[name] = list(values) if len(values) > 1 else values[0]

    def read(self, paths: Mapping[Path, Path]) -> pl.LazyFrame:
        """The rows, with a column for each model. `paths` gives the table that each file is a part of."""
        tables, long = [*dict.fromkeys(paths.values())], is_long(self.keywords)
        by_file = long and "model" not in self.keywords
        if by_file and len(tables) < 2:
            raise EvalError("--id matches the rows of several models. Give a file for each, or name them with --model.")
        if self.pool and (by_file or len(tables) < 2):
            raise EvalError("--pool puts several files together as one model's rows, so here it has no use. Drop it.")
        names = sources.model_names(tables) if by_file else {table: str(table) for table in tables}
        rows = reading.read(paths, self.options, [names[table] for table in paths.values()])
        if len(tables) > 1 and not (long or self.pool):
            pooling.question(rows, self.keywords["label"])
        rows = self._with_scores(rows)
        rows = self._widened(rows) if long else rows.drop(sources.FILE)
        if by_file and (empty := [name for name in names.values() if name not in self.models]):
            raise EvalError(f"There is no row with an id for the model {listing(empty)}. Check its file.")
        self.gates = [gate.among(self.models) for gate in self.gates]
        return rows

    def _with_scores(self, rows: pl.LazyFrame) -> pl.LazyFrame:
        """Only the rows show whether a confidence can be made a score."""
        label, positive = self.keywords["label"], self.options.positive or "1"
        paired = dict(zip(self.models, self.confidences, strict=False))
        if scores := [pl.col(model + confidence.SUFFIX).alias(model) for model in paired]:
            self.keywords["score"] = scores if len(scores) > 1 else scores[0]
            if "threshold" in self.keywords:
                del self.keywords["prediction"]  # the score decides anew
        return rows.with_columns(confidence.as_score(rows, label, *pair, positive) for pair in paired.items())

    def _widened(self, rows: pl.LazyFrame) -> pl.LazyFrame:
        """Done once here, since a command may ask several questions."""
        arguments, long = {"model": sources.FILE} | self.keywords, rows.collect()
        wide, self.keywords = as_columns(long, arguments)
        keys = ColumnFinder(long).many([arguments["model"], arguments["id"]], "id")
        if unmatched := _incomplete(long.select(key.expr.alias(str(i)) for i, key in enumerate(keys))):
            say(f"Note: Left out {unmatched:,} of {long.height:,} rows, which have no model or no id.")
        columns = self.keywords.get("score") or self.keywords["prediction"]
        self.models = [column.title for column in ColumnFinder(wide).many(columns, "score")]
        return wide.lazy()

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
        return Eval(rows).metrics(metrics=[*names, *added], **self._fitted(keywords, [*names, *added])).collect()

    def compare(self, rows: pl.LazyFrame, names: Sequence[str]) -> pl.DataFrame:
        """The differences in these metrics and the gates', or else in the default one."""
        for gate in self.gates:
            if gate.lacks_a_pair:
                raise EvalError(
                    f"--require {gate.text!r} bounds the metric itself, so even a useless model would pass. "
                    f"For a difference, name both models: 'NEW-OLD:{gate.text.rpartition(':')[2]}'."
                )
        names = [*names, *(gate.metric for gate in self.gates)]
        return Eval(rows).compare(metric=names or None, **self._fitted(self.keywords, names or ["auc"])).collect()

    def _fitted(self, keywords: Mapping[str, Any], names: Sequence[str]) -> dict[str, Any]:
        """Less a prediction that served only to make a score of its confidence."""
        keywords = dict(keywords)
        if self.confidences and "prediction" in keywords:
            if not (needs := needs_of(requests(names))) & Needs.SCORES:
                raise EvalError("--confidence is for metrics of scores, such as auc. Ask for one, or leave it out.")
            if not needs & Needs.DECISIONS:
                del keywords["prediction"]
        return keywords

    def failures(self, rows: pl.LazyFrame, measured: pl.DataFrame | None = None) -> Iterator[str]:
        """A line for each gate that fails. `measured` has each model's metrics, if the command has worked them out."""
        # The command's own call has refused any option that nothing uses.
        queries, given = SharedQueries(rows), self._only(*MetricOptions.__optional_keys__, "label", "prediction")
        if len(self.models) > 1 and {"score", "prediction"} <= given.keys():
            # The scores name the models, also to a gate that reads only the predictions.
            paired = zip(ColumnFinder(rows).many(given["prediction"], "prediction"), self.models, strict=False)
            given["prediction"] = [column.expr.alias(model) for column, model in paired]
        for gate in self.gates:
            result, own = measured, given.copy()
            if gate.rival is not None:
                own |= self._only("test") | {"ci_method": "auto", "metric": gate.metric, "baseline": gate.rival}
                result = queries.compare(**own).collect()
            elif result is None:
                own.setdefault("ci", None if gate.column == "value" else LEVEL)
                result = queries.metrics(metrics=gate.metric, **own).collect()
            if line := gate.failure(result, self.keywords.get("by", ()), len(self.models) > 1):
                yield line

    def note_dropped(self, rows: pl.LazyFrame, names: Sequence[str] = ()) -> None:
        """Say how many rows --missing drop left out of these metrics, or of a report."""
        if self.keywords.get("missing") != "drop":
            return
        settings = Settings.of(**self._only(*MetricOptions.__optional_keys__ - {"by"}), shared=True)
        label, prediction = self.keywords["label"], self.keywords.get("prediction")
        needs = needs_of(requests(names)) if names else default_needs(rows, prediction, settings)
        used = describe(rows, label, prediction, settings, needs)[1]
        sizes = [(_incomplete(batch), batch.height) for batch in used.collect_batches()]
        if dropped := sum(gaps for gaps, _ in sizes):
            say(f"Note: Left out {dropped:,} of {sum(height for _, height in sizes):,} rows, for missing values.")

    def _only(self, *names: str) -> dict[str, Any]:
        return {name: value for name, value in self.keywords.items() if name in names}

    def for_report(self) -> dict[str, Any]:
        """The keywords less a parameter that only a gate uses, such as the beta of a gated fbeta."""
        gated = {option for gate in self.gates for option in request(gate.metric).metric.options}
        ranking = request(self.keywords.get("metric", "auc")).metric.options
        spare = gated - {*ranking, "costs", "weighting"}  # every report has a use for the last two
        return {name: value for name, value in self.keywords.items() if name not in spare}


def _incomplete(rows: pl.DataFrame) -> int:
    gaps = [gap for column in rows if (gap := missing_rows(column)) is not None]
    return int(reduce(or_, gaps).sum()) if gaps else 0
