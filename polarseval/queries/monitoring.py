"""What changed over time."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from difflib import get_close_matches
from functools import reduce
from operator import or_
from typing import Any, Unpack

import polars as pl

from polarseval.diagnosis.change import PARTS, Change
from polarseval.diagnosis.episodes import PATTERNS, STATUSES
from polarseval.diagnosis.monitor import Monitor
from polarseval.diagnosis.part import Part
from polarseval.diagnosis.periods import Every, divide, period_dtype
from polarseval.diagnosis.rules import feature_names
from polarseval.diagnosis.segments import require_comparable
from polarseval.diagnosis.unlabelled import EXTRA_NEEDS, EXTRAS, LABELLED, PSI
from polarseval.engine.pipeline import run
from polarseval.engine.query import Query
from polarseval.engine.result import Lookup, ResultRows, floats, texts
from polarseval.errors import OPTION, EvalError, unknown
from polarseval.inference.intervals import suits
from polarseval.inputs.columns import ColumnFinder, FrameT, Named
from polarseval.inputs.options import BandOptions, Column, Columns, ConfusionOptions, FormulaOptions, MetricOptions
from polarseval.inputs.sample import Sample
from polarseval.inputs.task import Needs, default_needs, describe
from polarseval.metrics.request import Request, listed, request, requests
from polarseval.numeric.blocks import to_array
from polarseval.queries.base import Base
from polarseval.queries.comparisons import describe_comparison
from polarseval.queries.keywords import public
from polarseval.queries.searches import run_searches

WITHOUT_LABELS = {"psi", "mean_score", "selection_rate"}


class ChangeOptions(ConfusionOptions, BandOptions, FormulaOptions, total=False):
    seed: int


@public
class MonitoringQueries(Base[FrameT]):
    """What changed over time."""

    def monitor(
        self,
        label: Column = "label",
        prediction: Columns | None = None,
        *,
        time: Column,
        every: Every | None = None,
        reference: Column | None = None,
        metrics: str | Sequence[str] | None = None,
        **options: Unpack[MetricOptions],
    ) -> FrameT:
        """Has the model changed? Each period against a reference, with outages, steps and trends told apart.

        If nothing changed, the chance of any alarm, in all of a model's periods and metrics together, is at most
        1 - `ci`. A null label is one that has yet to arrive. A period that lacks a tenth of the labels that others
        have is `unlabelled`, and has no value for a metric that needs them.

        Parameters
        ----------
        time
            A column of dates, datetimes or numbers.
        every
            The length of a period: a polars duration such as "1d", "1w" or "1mo", or a number for a column of numbers.
            By default the finest round one that gives at most about 60 periods of 100 rows or more.
        reference
            A Boolean expression for the rows to compare with. By default the periods that agree with each other, or
            those before a step or at the start of a trend.
        metrics
            Names from `polarseval.catalog()`, "psi" (the population stability index of the scores), "mean_score" and
            "labelled" (the share of rows with a label). These three and "selection_rate" need no label. The default is
            AUC or accuracy, and those of "observed_expected", "psi", "selection_rate" and "labelled" that suit.

        Returns
        -------
        DataFrame or LazyFrame
            `period, metric, count, value, lower, upper, reference, p_adjusted, status` ("ok", "worse", "better",
            "shifted" or "unlabelled"). In the periods of an episode, `pattern` is "outage", "step" or "trend" and
            `since` is its first period. `pooled, pooled_lower, pooled_upper, pooled_p, pooled_status` are of its rows
            together, or for a trend of its last third. `slope` is a trend's change in each period.

        Examples
        --------
        >>> weeks = pl.DataFrame({"week": range(6), "right": [90, 88, 91, 52, 89, 90], "label": 1})
        >>> weeks = weeks.with_columns(prediction=[1, 0], n=pl.concat_list("right", 100 - pl.col("right")))
        >>> found = weeks.explode("prediction", "n").eval.monitor(time="week", count="n", metrics="accuracy")
        >>> found.drop_nulls("pattern").select("period", "value", "reference", "status", "pattern").rows()
        [(3, 0.52, 0.896, 'worse', 'outage')]
        """
        settings, finder = self._with_level(options), ColumnFinder(self._frame)
        times = finder.one(time, "time")
        dtype = period_dtype(times.title, times.dtype, every)
        keys = [replace(times if times.dtype == dtype else times.cast(dtype), title="time")]
        keys += [] if reference is None else [_condition(finder, reference, "reference")]
        if metrics is None:
            asked = [describe_comparison(self._frame, label, prediction, None, settings)[0], LABELLED]
            needs = asked[0].metric.reads.needs | (default_needs(self._frame, prediction, settings) & Needs.SCORES)
        else:
            asked = _watched(metrics, settings.ci_method)
            needs = reduce(or_, (EXTRA_NEEDS.get(each.name, each.metric.reads.needs) for each in asked))
        if isinstance(label, str) and label == "label" and label not in finder.names:
            label = pl.lit(None).alias(label) if {each.name for each in asked} <= WITHOUT_LABELS else label
        task, rows = describe(self._frame, label, prediction, settings, needs or Needs.DECISIONS, keys)
        task.titles[task.segments[0]] = times.title
        task.nullable = task.by + ["label"] * (not task.multilabel)

        def compute(sample: Sample) -> Iterable[ResultRows]:
            if not sample.height:
                return
            chosen = None if reference is None else to_array(sample.rows[task.segments[1]])
            if chosen is not None and not chosen.any():
                raise EvalError(f"{OPTION:reference} holds for none of the rows. Widen it, or leave it out.")
            size = sample.groups.total(sample.moment(0)).sum()
            starts, codes = divide(sample.rows[task.segments[0]], every, size, sample.groups.size)
            watched, periods = (
                _usual(sample, asked[0]) if metrics is None else asked,
                starts.extend_constant(None, 1).to_list(),
            )
            words: dict[str, list[Any]] = {
                "period": periods,
                "since": periods,
                "metric": [each.name for each in watched],
            }
            words |= {"status": [*STATUSES], "pooled_status": [*STATUSES], "pattern": [*PATTERNS]}
            for model in task.models:
                groups, found = Monitor(sample, model, starts, codes, chosen).table(watched)
                named = {name: Lookup(values, found[name]) for name, values in words.items()}
                yield ResultRows(groups, {"model": model.name, **found, **named})

        schema = texts(*["model"] * task.several) | {"period": dtype, "metric": pl.String(), "count": pl.Int64()}
        schema |= floats("value", "lower", "upper", "reference", "p_adjusted") | texts("status", "pattern")
        schema |= {"since": dtype} | floats("pooled", "pooled_lower", "pooled_upper", "pooled_p")
        schema |= texts("pooled_status") | floats("slope")
        return run(Query(task, schema, compute, asked), rows)

    def explain_change(
        self,
        label: Column = "label",
        prediction: Columns | None = None,
        *,
        after: Column,
        features: Columns,
        metric: str | None = None,
        **options: Unpack[ChangeOptions],
    ) -> FrameT:
        """Did the model decay, or did the rows change? Splits a change in a metric into the two.

        The earlier rows are reweighted to the shares that the features have in the later ones. What that does to the
        metric is the `mix`, and the remainder is the change `within` rows that are alike. Values that only the later
        rows have count as mix. A feature that nearly names the side, such as the date, is left out.

        Parameters
        ----------
        after
            A Boolean expression for the later rows. All the others are the earlier ones.
        features
            The columns that describe the rows: names, or a selector.
        seed
            How the rows are dealt into a half that suggests segments and a half that tests them.

        Returns
        -------
        DataFrame or LazyFrame
            `part, rule, difference, lower, upper, p_adjusted, status, before, after, feature, share_before,
            share_after, description`. The parts "total", "mix" and "within" come first. A "feature" is one whose shares
            moved, with the mix that it explains alone (null if it was left out) and the `rule` whose share rose. A
            "segment" is a `rule` whose rows changed more than the others, with what they add to "within".

        Examples
        --------
        >>> df = pl.DataFrame({
        ...     "late": [False] * 4 + [True] * 4,
        ...     "channel": ["shop", "shop", "web", "web"] * 2,
        ...     "prediction": [1, 0] * 4,
        ...     "n": [720, 80, 120, 80, 270, 30, 420, 280],
        ... }).with_columns(label=1)
        >>> found = df.eval.explain_change(after="late", features="channel", count="n")
        >>> found.select("part", pl.col("difference").round(3).abs(), "status").rows()
        [('total', 0.15, 'worse'), ('mix', 0.15, 'worse'), ('within', 0.0, 'ok'), ('feature', 0.15, 'worse')]
        """
        names = feature_names(self._frame, features)
        # Titles must differ, and this one is longer than any feature's.
        side = replace(_condition(ColumnFinder(self._frame), after, "after"), title=f"after {''.join(names)}")
        keys: Any = [side, names]
        asked, task, rows = describe_comparison(self._frame, label, prediction, metric, self._with_level(options), keys)
        require_comparable(asked)
        task.titles[task.segments[0]], task.nullable = "after", task.by + task.segments[1:]

        def search(part: Part, columns: list[tuple[str, pl.Series]]) -> Iterable[dict[str, Any]]:
            later = to_array(columns[0][1])
            if later.all() or not later.any():
                if not task.by:
                    share = "all" if later.any() else "none"
                    raise EvalError(f"{OPTION:after} holds for {share} of the rows. It must part them in two.")
                return [{"model": model.name, "part": name} for model in task.models for name in PARTS]
            change = Change(part, later, columns[1:], asked)
            return [row | {"model": model.name} for model in task.models for row in change.rows(model)]

        schema = texts(*["model"] * task.several, "part", "rule") | floats("difference", "lower", "upper", "p_adjusted")
        schema |= texts("status") | floats("before", "after") | texts("feature") | floats("share_before", "share_after")
        return run_searches(task, rows, asked, schema | texts("description"), search)


def _condition(finder: ColumnFinder, given: Column, role: str) -> Named:
    found = finder.one(given, role)
    if found.dtype != pl.Boolean:
        raise EvalError(
            f"{OPTION:{role}} gives {found.dtype}, but must say whether each row belongs. "
            'Give a condition such as pl.col("date") >= date(2026, 3, 1).'
        )
    return replace(found, title=role)


def _request(name: str) -> Request:
    if str(name) not in EXTRAS and get_close_matches(str(name).lower(), EXTRAS, cutoff=0.9):
        raise unknown("metric", name, EXTRAS)
    return EXTRAS.get(str(name)) or request(name)


def _watched(names: str | Sequence[str], ci_method: str) -> list[Request]:
    asked = [*map(_request, listed(names))]
    for each in asked:
        require_comparable(each)
    if asked and ci_method != "auto" and not any(suits(ci_method, each) for each in asked if each is not PSI):
        raise EvalError(f"{OPTION:ci_method=}{ci_method!r} suits none of these metrics. Leave it out.")
    return list(dict.fromkeys(asked)) or requests([])


def _usual(sample: Sample, primary: Request) -> list[Request]:
    models, binary = sample.task.models, sample.classes.has_positive and not sample.task.multilabel
    if not models[0].scores:
        return [primary, *[request("selection_rate")] * binary, LABELLED]
    calibrated = binary and not any(map(sample.probability_fault, models))
    return [primary, *[request("observed_expected")] * calibrated, PSI, LABELLED]
