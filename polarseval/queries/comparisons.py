"""Comparisons of models on the same rows."""

from collections.abc import Iterable, Sequence
from functools import partial
from itertools import combinations, product
from typing import Literal, Unpack

import numpy as np
import polars as pl

from polarseval.counts.model import ModelCounts
from polarseval.engine.pipeline import run
from polarseval.engine.query import Query
from polarseval.engine.result import Lookup, ResultRows, each_group, floats, texts
from polarseval.errors import OPTION, EvalError, require_choice, unknown
from polarseval.inference import paired
from polarseval.inference.intervals import LEVEL, Estimate
from polarseval.inputs.columns import FrameT
from polarseval.inputs.long import LongMetricOptions
from polarseval.inputs.options import Column, Columns, Settings
from polarseval.inputs.sample import Sample
from polarseval.inputs.task import Needs, Task, default_needs, describe
from polarseval.metrics.request import Request, needs_of, request, requests
from polarseval.metrics.statistic import Measure
from polarseval.queries.base import Base, long_format
from polarseval.queries.keywords import public

# Every pair is tested, so the time grows with the square of this.
MAX_MODELS = 300
_PLACES = floats("value", "lower", "upper") | dict.fromkeys(["rank", "best_rank", "worst_rank"], pl.Int64())
_NONE = np.array(np.nan)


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

    @long_format
    def compare(
        self,
        label: Column = "label",
        prediction: Columns | None = None,
        *,
        metric: str | Sequence[str] | None = None,
        test: Literal["auto", "delong", "mcnemar", "wald", "bootstrap"] = "auto",
        baseline: str | None = None,
        **options: Unpack[LongMetricOptions],
    ) -> FrameT:
        """Is one model better than another on the same rows?

        Parameters
        ----------
        metric
            A name from `polarseval.catalog()`, or a list of names. By default AUC for scores, else accuracy.
        test
            "auto" is DeLong's test for AUC with 30 rows of each class, McNemar's exact test for accuracy, and else a
            paired t test ("wald").

        Returns
        -------
        DataFrame or LazyFrame
            `model_a, model_b, metric, difference` (a less b), `lower, upper, statistic, p_value, p_adjusted`
            and `test`. The interval is at 95% unless `ci` says otherwise. `p_adjusted` has Holm's correction over all
            the rows of a group: every pair and metric. A label metric adds `fixed`, the number of rows that a gets
            right and b wrong, and `broken`, the reverse.

        Examples
        --------
        >>> df.eval.compare(score=["score", "other"], metric="auc").select("model_a", "model_b", "test").row(0)
        ('score', 'other', 'wald')
        """
        require_choice("test", test, paired.TESTS)
        settings = self._with_level(options)
        asked = requests(_default_metric(self._frame, label, prediction, settings) if metric is None else metric)
        task, rows = describe(self._frame, label, prediction, settings, needs_of(asked))
        names = _contenders(task)
        tests = list(product(pairs_of(names, baseline), asked))
        of_labels = [each for each in asked if each.metric.reads.needs == Needs.DECISIONS]
        if settings.ci_method != "auto":
            raise EvalError(
                f"compare takes its intervals from the test. Choose that with {OPTION:test}, not {OPTION:ci_method}."
            )

        def compute(sample: Sample) -> Iterable[ResultRows]:
            counts = [ModelCounts.of(sample, model, traceable=True) for model in task.models]
            found = {each.name: [Estimate(Measure(model, each, beside=asked)) for model in counts] for each in asked}
            results = [
                paired.compare(found[each.name][a], found[each.name][b], test, settings.ci or LEVEL)
                for (a, b), each in tests
            ]
            adjusted = paired.holm(np.stack([result.p_value for result in results]))
            for ((a, b), each), result, p_adjusted in zip(tests, results, adjusted, strict=True):
                fixed, broken = paired.only_right(counts[a], counts[b]) if each in of_labels else (_NONE, _NONE)
                own = {"p_adjusted": p_adjusted, "test": Lookup(paired.TESTS, result.test)}
                piece = each_group(sample.groups.size, result._asdict() | own)
                yield piece.tagged(model_a=names[a], model_b=names[b], metric=each.name, fixed=fixed, broken=broken)

        schema = (
            texts("model_a", "model_b", "metric")
            | floats("difference", "lower", "upper", "statistic", "p_value", "p_adjusted")
            | texts("test")
            | dict.fromkeys(["fixed", "broken"] if of_labels else [], pl.Int64())
        )
        return run(Query(task, schema, compute, asked, ["resamples", "seed"] * (test == "bootstrap")), rows)

    @long_format
    def leaderboard(
        self,
        label: Column = "label",
        prediction: Columns | None = None,
        *,
        metric: str | None = None,
        **options: Unpack[LongMetricOptions],
    ) -> FrameT:
        """Which of many models is best, and which ranks could each of them truly hold?

        Returns
        -------
        DataFrame or LazyFrame
            `model, value, lower, upper, rank, best_rank, worst_rank`, best first. Tied models share the better rank.
            The ranges of ranks hold for all models together, at 95% unless `ci` says otherwise: a model gives up a
            place only to one that `compare` finds better.

        Examples
        --------
        >>> df.eval.leaderboard(score=["other", "score"]).select("model", "rank", "best_rank", "worst_rank").rows()
        [('score', 1, 1, 2), ('other', 2, 1, 2)]
        """
        settings = self._with_level(options)
        asked, task, rows = describe_comparison(self._frame, label, prediction, metric, settings)
        pairs_of(_contenders(task), None)  # refuses a single model
        if asked.metric.better is None:
            raise EvalError(
                f"Neither a higher nor a lower {asked.name} is better, so it cannot rank models. Choose another metric."
            )
        return run(Query(task, texts("model") | _PLACES, partial(_places, asked), [asked]), rows)


def _places(asked: Request, sample: Sample) -> Iterable[ResultRows]:
    """The first model of each group, then the second, and so on."""
    models = sample.task.models
    level, method = sample.settings.ci or LEVEL, sample.settings.ci_method
    found = [Estimate(Measure(ModelCounts.of(sample, model, traceable=True), asked)) for model in models]
    own = np.array([(each.value, *each.interval(level, method)[:2]) for each in found])
    ranks = paired.rank_ranges(found, level)
    columns = dict(zip(_PLACES, [*own.swapaxes(0, 1), *ranks], strict=True))
    groups = np.arange(sample.groups.size)
    for at in np.argsort(ranks[0], axis=0, kind="stable"):
        placed = {name: values[at, groups] for name, values in columns.items()}
        yield each_group(len(groups), {"model": Lookup([model.name for model in models], at), **placed})


def _contenders(task: Task) -> list[str]:
    """The models' names. They are made to share one list of classes, so that their means are over the same ones."""
    if len(task.models) > MAX_MODELS:
        raise EvalError(
            f"There are {len(task.models):,} models, and the limit of a comparison is {MAX_MODELS}. "
            "Choose the best of them with metrics first."
        )
    task.share_classes()
    return [model.name for model in task.models]


def _default_metric(frame: FrameT, label: Column, prediction: Columns | None, settings: Settings) -> str:
    if not default_needs(frame, prediction, settings) & Needs.SCORES or settings.threshold is not None:
        return "accuracy"
    by_class = describe(frame, label, None, settings, Needs.ORDER)[0].models[0].classes
    return "auc_macro" if by_class and settings.positive is None else "auc"


def describe_comparison(
    frame: FrameT,
    label: Column,
    prediction: Columns | None,
    metric: str | None,
    settings: Settings,
    segments: Columns = (),
) -> tuple[Request, Task, FrameT]:
    """The metric, by default AUC for scores and else accuracy, with the task and its rows."""
    asked: Request = request(_default_metric(frame, label, prediction, settings) if metric is None else metric)
    task, rows = describe(frame, label, prediction, settings, asked.metric.reads.needs, segments)
    return asked, task, rows
