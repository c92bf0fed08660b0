"""From the rows to a calibrator: which method, and what it gains on rows that did not fit it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal, TypeAlias, get_args

import numpy as np
import polars as pl

from polarseval.caching import cached_property
from polarseval.counts.model import ModelCounts
from polarseval.decisions.calibrator import Calibrator
from polarseval.decisions.calibrator_file import SUMMARY, Reads
from polarseval.decisions.maps import Map, Method, Scale
from polarseval.decisions.recalibration import fit
from polarseval.errors import OPTION, EvalError, listing, require_choice
from polarseval.inputs.columns import ColumnFinder, Frame, Named, select
from polarseval.inputs.halves import deal
from polarseval.inputs.options import Column, Columns, Settings, ValueOptions
from polarseval.inputs.sample import Sample
from polarseval.inputs.task import Needs, Task, settle
from polarseval.numeric.codes import is_text
from polarseval.numeric.traced import Array
from polarseval.queries.metrics import MetricQueries

Choice: TypeAlias = Literal["auto", "logistic", "isotonic", "temperature"]

NO_FIT = {
    "logistic": "the scores of the two classes do not overlap, or are all equal, or a few lie very far from the rest. "
    'Use method="isotonic"',
    "temperature": "the highest score is always right, or no better than chance, so no temperature is best. "
    "Calibrate on more rows, which the model was not trained on",
}


class CalibrateOptions(ValueOptions, total=False):
    by: Columns | None
    cluster: Column | None
    seed: int


class Recalibration:
    """One model's checked rows. They hold the scores as they came, since large logits would all become 1."""

    def __init__(self, frame: Frame, label: Column, settings: Settings, method: Choice) -> None:
        require_choice("method", method, get_args(Choice))
        task, columns = settle(ColumnFinder(frame), label, None, replace(settings, logits=None), Needs.SCORES)
        _check_arguments(task, columns, method)
        rows = select(frame, columns) if isinstance(frame, pl.DataFrame) else select(frame, columns).collect()
        self.task, self.model, self.choice = task, task.models[0], method
        self.sample = Sample(task, rows)
        self.reads = _reads(frame, task)
        self.scale = self._scale(settings.logits)
        self._require_two_classes()
        self._held_out: dict[Method, pl.Series | None] = {}

    def calibrator(self) -> Calibrator:
        # Where the method was chosen, the held-out rows are calibrated already, so the rows need not be kept.
        return Calibrator(self.fitted(), self.reads, self.summary() if self.choice == "auto" else self.summary)

    def fitted(self) -> Map:
        found = fit(self.method, self.scale, ModelCounts(self.sample, self.model))
        if unfit := found.parameters.filter(pl.any_horizontal(pl.all().is_null()))["group"].to_list():
            raise EvalError(f"There is no {self.method} fit{self._where(unfit[0])}: {NO_FIT[self.method]}.")
        return found

    @cached_property
    def method(self) -> Method:
        if self.choice != "auto":
            return self.choice
        methods: list[Method] = ["temperature"] if self.model.classes else ["logistic", "isotonic"]
        losses = {method: self._judged(method, ["log_loss"])[0] for method in methods}
        known = {method: loss for method, loss in losses.items() if loss is not None}
        if not known:
            raise EvalError(
                f'method="auto" judges on held-out rows, but without them{" in some group" * bool(self.task.by)} there '
                f'is no fit. Calibrate on more rows, or name a method, such as method="{methods[-1]}".'
            )
        if (before := self._judged("none", ["log_loss"])[0]) is not None:
            known = {"none": before, **known}
        # Of losses that differ only by rounding, that of the simpler method wins.
        return next(method for method, loss in known.items() if loss <= min(known.values()) * (1 + 1e-9))

    def summary(self) -> pl.DataFrame:
        names = ["log_loss", "brier", "ece", *["observed_expected"] * (not self.model.classes)]
        columns = [names, self._judged("none", names), self._judged(self.method, names)]
        return pl.DataFrame(columns, SUMMARY, orient="col")

    def held_out(self, method: Method) -> tuple[pl.DataFrame, dict[str, Any]] | None:
        """The rows with their probabilities from a fit of the other three quarters, and the arguments that read them.

        None if some row gets no probability.
        """
        if method not in self._held_out:
            self._held_out[method] = self._crossed(method)
        if (new := self._held_out[method]) is None:
            return None
        rows = pl.concat(own.rows.drop(self.model.scores) for own, _ in self._quarters).with_columns(new=new)
        score = {name: pl.col("new").arr.get(i) for i, name in enumerate(self.model.classes or ())} or "new"
        classes = {"classes": self.task.settings.classes, "positive": self.task.rules.positive}
        return rows, {"score": [score], "count": "count", "weight": "weight" if "weight" in rows else None, **classes}

    def _judged(self, method: Method, metrics: list[str]) -> list[float | None]:
        if (found := self.held_out(method)) is None:
            return [None] * len(metrics)
        return MetricQueries(found[0]).metrics(metrics=metrics, **found[1])["value"].to_list()

    def _crossed(self, method: Method) -> pl.Series | None:
        if self.scale == "margin" if method == "none" else len(self._quarters) < 2:
            return None
        by, scores = [pl.col(name) for name in self.task.by], pl.col(self.model.scores).cast(pl.Float64)
        parts = []
        for own, rest in self._quarters:
            found = fit(method, self.scale, ModelCounts(own if method == "none" else self._part(rest), self.model))
            new = found.of_classes(pl.concat_arr(scores), by) if self.model.classes else found.of_score(scores, by)
            parts.append(own.rows.lazy().select(new).collect().to_series())
        return None if any(part.has_nulls() for part in parts) else pl.concat(parts)

    @cached_property
    def _quarters(self) -> list[tuple[Sample, Array]]:
        """Each quarter that has rows, with the count that each row keeps outside it.

        Between two halves, luck in the deal would often decide the method.
        """
        sample, seed = self.sample, self.task.settings.seed
        # Codes and ranks, so that neither the spelling of the classes nor the scale of the weights changes the deal.
        kinds = sample.rows.drop("count", strict=False)
        kinds = kinds.with_columns(pl.col("^weight$").rank("dense"), label=pl.Series(sample.label_codes))

        def halves(count: Array) -> list[Array]:
            first, present = np.zeros(len(count)), count > 0
            first[present] = deal(kinds.filter(present), count[present], seed)
            return [first, count - first]

        whole = np.ones(sample.height) if (given := sample.moment(0)) is None else given
        return [(self._part(each), whole - each) for half in halves(whole) for each in halves(half) if each.any()]

    def _part(self, count: Array) -> Sample:
        """So many of each row. They may lack a class, and must still know all of them and the positive one."""
        task, classes = self.task, self.sample.classes
        positive = None if self.model.classes else classes.positive
        rules = replace(task.rules, positive=positive, declared=classes.values, of_label=classes.values)
        counted = replace(task, rules=rules, titles=task.titles | {"count": "count"})
        return Sample(counted, self.sample.rows.with_columns(count=pl.Series(count.astype(np.int64))))

    def _scale(self, logits: bool | None) -> Scale:
        if logits:
            return "logit"
        fault = self.sample.probability_fault(self.model)
        if fault and self.model.classes:
            raise EvalError(f"{fault}, so these are not probabilities. For logits, pass {OPTION:logits=True}.")
        return "margin" if fault else "probability"

    def _require_two_classes(self) -> None:
        sample, groups = self.sample, self.sample.groups
        if not sample.height:
            raise EvalError("There are no rows to calibrate on. Check the filters, the weights and the missing values.")
        alone = np.array([len(sample.classes.in_label) < 2])
        if not alone.any():
            kinds = sample.label_codes if self.model.classes else sample.hits(sample.classes.positive)
            some = kinds[: groups.size].copy()  # the class of some row of each group
            if groups.size > 1:
                some[groups.ids] = kinds
            alone = groups.sum(kinds != groups.spread(some)) == 0
        if alone.any():
            raise EvalError(
                f"Column {self.task.titles['label']!r} holds only one class{self._where(int(alone.argmax()))}, so "
                "there is nothing to calibrate on. Give rows of at least two classes."
            )

    def _where(self, group: int) -> str:
        keys = zip(self.reads.by, self.sample.keys, strict=True)
        return " where " * bool(self.reads.by) + " and ".join(f"{name!r} is {key[group]!r}" for name, key in keys)


def _check_arguments(task: Task, columns: Mapping[str, Named], method: Choice) -> None:
    if len(task.models) > 1:
        names = listing(model.name for model in task.models)
        raise EvalError(f"A calibrator is for one model, not for {names}. Call calibrate once for each.")
    if task.multilabel:
        raise EvalError(
            f"{task.titles['label']!r} holds several classes a row. Calibrate each class by itself, with its own "
            "score and a label that says whether the row has it."
        )
    if not task.models[0].classes and method == "temperature":
        raise EvalError('method="temperature" is for class scores. For one score, use method="logistic".')
    if task.models[0].classes and (method in ("logistic", "isotonic") or task.rules.positive is not None):
        raise EvalError(
            'Class scores are calibrated together, by method="temperature". To calibrate one class by another method, '
            f"pass only its column as {OPTION:score}, and the class as {OPTION:positive}."
        )
    for column in (columns[name] for name in task.by):
        if not _is_stored(column):
            raise EvalError("A calibrator must find its groups in new rows, so by= takes names. Add the column first.")
        if not (is_text(column.dtype) or column.dtype.is_integer() or column.dtype in (pl.Boolean, pl.Date)):
            raise EvalError(
                f"The by column {column.title!r} holds {column.dtype}, which a calibrator cannot match safely in new "
                "rows. Cast it to text, integers or dates."
            )


def _is_stored(column: Named) -> bool:
    """Whether it is a column of the frame as it stands, so that its name finds it in new rows."""
    return isinstance(column.source, int) or column.source.meta.is_column_selection()


def _reads(frame: Frame, task: Task) -> Reads:
    """The user's columns, by name wherever they have one, since a file can keep only names."""
    finder, model, by = ColumnFinder(frame), task.models[0], [task.titles[name] for name in task.by]
    score: Any = task.settings.score
    while isinstance(score, list | tuple):
        (score,) = score

    def source(given: Column) -> Column:
        found = finder.one(given, "score")
        return found.title if _is_stored(found) else found.expr

    if not model.classes:
        return Reads(source(score), None, False, by)
    dtype = None if isinstance(score, Mapping) else finder.one(score, "score").dtype
    given = score if dtype is None else dtype.to_schema() if isinstance(dtype, pl.Struct) else model.classes
    spelt = {task.rules.convert(name, "the class scores"): name for name in given}
    names = [spelt[name] for name in model.classes]
    if dtype is None:
        return Reads({str(name): source(score[name]) for name in names}, [*map(str, names)], False, by)
    return Reads(source(score), [*map(str, names)], not isinstance(dtype, pl.Struct), by)
