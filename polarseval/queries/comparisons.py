"""Comparisons on the same rows: between models, between segments, and between groups of people."""

from collections.abc import Iterable
from itertools import combinations
from typing import Literal, Unpack

import numpy as np

from polarseval.counts.model import ModelCounts
from polarseval.engine.pipeline import run
from polarseval.engine.query import Query
from polarseval.engine.result import Lookup, ResultRows, each_group, floats, texts
from polarseval.errors import EvalError, require_choice, unknown
from polarseval.inference import paired
from polarseval.inference.intervals import LEVEL, Estimate
from polarseval.inputs.columns import FrameT
from polarseval.inputs.options import Column, Columns, MetricOptions, Settings
from polarseval.inputs.sample import Sample
from polarseval.inputs.task import Needs, Task, default_needs, describe
from polarseval.metrics.request import Request, request
from polarseval.metrics.statistic import Measure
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
