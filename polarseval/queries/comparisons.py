"""Comparisons on the same rows: between models, between segments, and between groups of people."""

from collections.abc import Iterable, Mapping
from itertools import combinations
from typing import Any, Literal, Unpack

import numpy as np
import polars as pl

from polarseval.counts.model import ModelCounts
from polarseval.diagnosis.elsewhere import Partition
from polarseval.diagnosis.fairness import CRITERIA, MAX_GROUPS, MAX_PAIRS, disparities
from polarseval.diagnosis.segments import Segments, spell
from polarseval.engine.pipeline import run
from polarseval.engine.query import Query
from polarseval.engine.result import Lookup, ResultRows, each_group, floats, texts
from polarseval.errors import EvalError, require_choice, require_whole, unknown
from polarseval.inference import paired
from polarseval.inference.intervals import LEVEL, Estimate
from polarseval.inputs.columns import FrameT
from polarseval.inputs.options import Column, Columns, FairnessOptions, MetricOptions, Settings
from polarseval.inputs.sample import Sample
from polarseval.inputs.task import Needs, Task, default_needs, describe
from polarseval.metrics.request import Request, request
from polarseval.metrics.statistic import Measure
from polarseval.numeric.codes import encode, nan_as_null
from polarseval.queries.base import Base
from polarseval.queries.keywords import public


def pairs_of(names: list[str], baseline: str | None) -> list[tuple[int, int]]:
    """All pairs of models in order, or each against the baseline."""
    if len(names) < 2:
        raise EvalError(f"A comparison needs two or more models, but there is {len(names) or 'none'}. Give several.")
    if baseline is None:
        return list(combinations(range(len(names)), 2))
    if baseline not in names:
        raise unknown("model", baseline, names)
    return [(i, names.index(baseline)) for i, name in enumerate(names) if name != baseline]


@public
class ComparisonQueries(Base[FrameT]):
    """Intervals here are at 95% unless `ci` says otherwise. The default metric is AUC for scores, else accuracy."""

    def compare(
        self,
        label: Column = "label",
        prediction: Columns | None = None,
        *,
        metric: str | None = None,
        test: Literal["auto", "delong", "mcnemar", "wald", "bootstrap"] = "auto",
        baseline: str | None = None,
        **options: Unpack[MetricOptions],
    ) -> FrameT:
        """Is one model better than another on the same rows?

        Parameters
        ----------
        test
            "auto" is DeLong's test for AUC with 30 rows of each class, McNemar's exact test for accuracy, and else a
            paired t test ("wald").

        Returns
        -------
        DataFrame or LazyFrame
            `model_a, model_b, metric, difference` (a less b), `lower, upper, statistic, p_value, p_adjusted` (Holm)
            and `test`. The interval is at 95% unless `ci` says otherwise.

        Examples
        --------
        >>> df.eval.compare(score=["score", "other"], metric="auc").select("model_a", "model_b", "test").row(0)
        ('score', 'other', 'wald')
        """
        require_choice("test", test, paired.TESTS)
        asked, task, rows = describe_comparison(self._frame, label, prediction, metric, self._with_level(options))
        task.share_classes()
        names = [model.name for model in task.models]
        pairs = pairs_of(names, baseline)
        if task.settings.ci_method != "auto":
            raise EvalError("compare takes its intervals from the test. Choose that with test=, not ci_method=.")

        def compute(sample: Sample) -> Iterable[ResultRows]:
            found = [Estimate(Measure(ModelCounts(sample, model, traceable=True), asked)) for model in task.models]
            results = [paired.compare(found[a], found[b], test, task.settings.ci or LEVEL) for a, b in pairs]
            adjusted = paired.holm(np.stack([result.p_value for result in results]))
            for (a, b), result, p_adjusted in zip(pairs, results, adjusted, strict=True):
                piece = each_group(sample.groups.size, result._asdict() | {"test": Lookup(paired.TESTS, result.test)})
                yield piece.tagged(model_a=names[a], model_b=names[b], metric=asked.name, p_adjusted=p_adjusted)

        schema = (
            texts("model_a", "model_b", "metric")
            | floats("difference", "lower", "upper", "statistic", "p_value", "p_adjusted")
            | texts("test")
        )
        return run(Query(task, schema, compute, [asked], ["resamples", "seed"] * (test == "bootstrap")), rows)

    def segments(
        self,
        label: Column = "label",
        prediction: Columns | None = None,
        *,
        segments: Columns,
        metric: str | None = None,
        min_count: int = 30,
        **options: Unpack[MetricOptions],
    ) -> FrameT:
        """Where does the model fail? Each value of each column against the others, worst first.

        Numbers and dates with over 12 values are cut into fifths. A label metric or a loss is set against that of the
        other rows, a metric with a target (observed / expected) against the target, and any other, such as AUC, against
        its mean within the other segments.

        Parameters
        ----------
        segments
            The columns to split the rows by.
        min_count
            Values with fewer rows than this are pooled.

        Returns
        -------
        DataFrame or LazyFrame
            `column, segment, count, positives, value, lower, upper, difference, p_adjusted` (Holm, over all of a
            model's segments) and `reliable` (at least 10 events).

        Examples
        --------
        >>> df.eval.segments(segments="region", metric="accuracy", min_count=1).select("segment", "value").rows()
        [('north', 0.75), ('south', 0.75)]
        """
        require_whole("min_count", min_count, 0, 2**53)
        asked, task, rows = describe_comparison(
            self._frame, label, prediction, metric, self._with_level(options), segments
        )
        if not task.segments:
            raise EvalError("segments= is empty. Name one or more columns to split the rows by.")

        def compute(sample: Sample) -> Iterable[ResultRows]:
            parts = Segments(sample, {task.titles[name]: sample.rows[name] for name in task.segments}, min_count)
            for model in task.models if sample.height else ():
                groups, place, columns = parts.table(Measure(ModelCounts(sample, model, traceable=True), asked))
                names = {"column": Lookup(parts.titles, place), "segment": Lookup(parts.names, place)}
                yield ResultRows(groups, {"model": model.name, **names, **columns})

        schema = texts(*["model"] * task.several, "column", "segment") | {"count": pl.Int64(), "positives": pl.Int64()}
        schema |= floats("value", "lower", "upper", "difference", "p_adjusted") | {"reliable": pl.Boolean()}
        return run(Query(task, schema, compute, [asked]), rows)

    def fairness(
        self,
        label: Column = "label",
        prediction: Columns | None = None,
        *,
        group: Column,
        **options: Unpack[FairnessOptions],
    ) -> FrameT:
        """How far do decisions and errors differ between groups?

        Each of `demographic_parity` (selection rate), `equal_opportunity` (recall), `false_positive_rate`,
        `equalized_odds` (the worse of those two) and `predictive_parity` (precision) comes as a `_difference`, highest
        less lowest, and a `_ratio`, lowest over highest.

        Parameters
        ----------
        group
            The column that names each row's group of people.

        Returns
        -------
        DataFrame or LazyFrame
            `metric, value, lower, upper`, and the names of the groups in `highest, lowest`.

        Examples
        --------
        >>> df.eval.fairness(group="region").select("metric", "value", "highest").row(0)
        ('demographic_parity_difference', 0.25, 'north')
        """
        settings = self._with_level(options)
        task, rows = describe(self._frame, label, prediction, settings, Needs.DECISIONS, [group])
        if len(task.segments) != 1:
            raise EvalError("group takes one column. Join several with pl.concat_str.")
        # Rows of no known group are not a group of people.
        task.nullable = task.by

        def compute(counts: ModelCounts) -> Iterable[ResultRows]:
            sample = counts.sample
            values, codes = encode(nan_as_null(sample.rows[task.segments[0]]))
            if len(values) > MAX_GROUPS or sample.groups.size * len(values) ** 2 > MAX_PAIRS:
                raise EvalError(
                    f"Column {task.titles[task.segments[0]]!r} has {len(values):,} groups; "
                    f"the limit is {MAX_GROUPS}, and {MAX_PAIRS:,} pairs over all of by=. Bin them, or use segments."
                )
            names: list[str | None] = spell(values)
            split = Partition(sample, codes, len(values))
            names.append(None)
            parts = ModelCounts(split.sample, counts.model)
            for criterion, rates in CRITERIA.items():
                found = disparities(
                    [Estimate(Measure(parts, request(rate))) for rate in rates], split, settings.ci or LEVEL
                )
                for form, each in zip(("difference", "ratio"), found, strict=True):
                    ends = {"highest": Lookup(names, each.highest), "lowest": Lookup(names, each.lowest)}
                    yield each_group(sample.groups.size, {"metric": f"{criterion}_{form}", **each._asdict(), **ends})

        columns = texts("metric") | floats("value", "lower", "upper") | texts("highest", "lowest")
        return run(Query.per_model(task, columns, compute), rows)

    def _with_level(self, options: Mapping[str, Any]) -> Settings:
        return self._settings(options, ci=LEVEL if options.get("ci") is None else options["ci"])


def describe_comparison(
    frame: FrameT,
    label: Column,
    prediction: Columns | None,
    metric: str | None,
    settings: Settings,
    segments: Columns = (),
) -> tuple[Request, Task, FrameT]:
    """The metric, by default AUC for scores and else accuracy, with the task and its rows."""
    if metric is None:
        metric = "accuracy"
        if default_needs(frame, prediction, settings) & Needs.SCORES and settings.threshold is None:
            by_class = describe(frame, label, None, settings, Needs.ORDER)[0].models[0].classes
            metric = "auc_macro" if by_class and settings.positive is None else "auc"
    asked: Request = request(metric)
    task, rows = describe(frame, label, prediction, settings, asked.metric.reads.needs, segments)
    return asked, task, rows
