"""Comparisons on the same rows: between models, between segments, and between groups of people."""

from collections.abc import Iterable
from itertools import combinations
from typing import Literal, Unpack

import numpy as np
import polars as pl

from polarseval.counts.model import ModelCounts
from polarseval.errors import EvalError, require_choice, require_whole, unknown
from polarseval.inference import paired
from polarseval.inference.fairness import CRITERIA, MAX_GROUPS, disparities
from polarseval.inference.intervals import Estimate
from polarseval.inference.segments import Split, against_rest, divide, is_reliable, spell
from polarseval.inputs.options import Column, Columns, FairnessOptions, MetricOptions, Settings
from polarseval.inputs.sample import Sample
from polarseval.inputs.task import Needs, Task, default_needs, describe
from polarseval.metrics.request import Request, request
from polarseval.metrics.statistic import Measure
from polarseval.numeric.codes import encode
from polarseval.numeric.groups import Groups
from polarseval.queries.plan import Base, FrameT, run, run_models
from polarseval.queries.result import Coded, Piece, each_group, floats, texts

LEVEL = 0.95


def pairs_of(names: list[str], baseline: str | None) -> list[tuple[int, int]]:
    """All pairs of models in order, or each against the baseline."""
    if len(names) < 2:
        raise EvalError(f"A comparison needs two or more models, but there is {len(names) or 'none'}. Give several.")
    if baseline is None:
        return list(combinations(range(len(names)), 2))
    if baseline not in names:
        raise unknown("model", baseline, names)
    return [(i, names.index(baseline)) for i, name in enumerate(names) if name != baseline]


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

        Gives `model_a, model_b, metric, difference` (a less b), `lower, upper, statistic, p_value, p_adjusted` (Holm)
        and `test`, for all pairs or for each model against `baseline`. "auto" is DeLong's test for AUC, McNemar's
        exact test for accuracy, and else a paired large-sample test ("wald").

        >>> df.eval.compare(score=["score", "other"], metric="auc").select("model_a", "model_b", "test").row(0)
        ('score', 'other', 'delong')
        """
        require_choice("test", test, paired.TESTS)
        asked, task, rows = _describe(self._frame, label, prediction, metric, options)
        names = [model.name for model in task.models]
        pairs = pairs_of(names, baseline)
        if task.settings.ci_method != "auto":
            raise EvalError("compare takes its intervals from the test. Choose that with test=, not ci_method=.")

        def compute(sample: Sample) -> Iterable[Piece]:
            measures = [Measure(ModelCounts(sample, model, traceable=True), asked) for model in task.models]
            results = [paired.compare(measures[a], measures[b], test, task.settings.ci or LEVEL) for a, b in pairs]
            adjusted = paired.holm(np.stack([result.p_value for result in results]))
            for (a, b), result, p_adjusted in zip(pairs, results, adjusted, strict=True):
                piece = each_group(sample.groups.size, result._asdict())
                yield piece.tagged(model_a=names[a], model_b=names[b], metric=asked.name, p_adjusted=p_adjusted)

        schema = (
            texts("model_a", "model_b", "metric")
            | floats("difference", "lower", "upper", "statistic", "p_value", "p_adjusted")
            | texts("test")
        )
        return run(task, rows, schema, compute)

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
        """Where does the model fail? Each value of each column against the rest of the rows, worst first.

        Gives `column, segment, count, positives, value, lower, upper, difference, p_adjusted` (Holm, over all of a
        model's segments) and `reliable` (at least 10 events). Numbers and dates with over 12 values are cut into
        fifths, and values with under `min_count` rows are pooled.

        >>> df.eval.segments(segments="region", metric="accuracy", min_count=1).select("segment", "value").rows()
        [('north', 0.75), ('south', 0.75)]
        """
        require_whole("min_count", min_count, 0, 2**53)
        asked, task, rows = _describe(self._frame, label, prediction, metric, options, segments)
        if not task.segments:
            raise EvalError("segments= is empty. Name one or more columns to split the rows by.")

        def compute(sample: Sample) -> Iterable[Piece]:
            divided = {task.titles[name]: divide(sample, sample.rows[name], min_count) for name in task.segments}
            splits = [Split(sample, codes, len(names)) for names, codes in divided.values()]
            names = [(title, name) for title, (names, _) in divided.items() for name in names]
            offsets = np.cumsum([0, *(split.size for split in splits)])
            place = np.concatenate([offset + split.segment for offset, split in zip(offsets, splits, strict=False)])
            group = np.concatenate([split.groups.ids for split in splits])
            for model in task.models if sample.height else ():
                whole = Estimate(Measure(ModelCounts(sample, model, traceable=True), asked))
                found = [_segment_columns(whole, split) for split in splits]
                columns = {name: np.concatenate([each[name] for each in found]) for name in found[0]}
                p_values = np.full((len(names), sample.groups.size), np.nan)
                p_values[place, group] = columns.pop("p_value")
                columns["p_adjusted"] = paired.holm(p_values)[place, group]
                order = np.lexsort((columns["value"] * (-1 if asked.metric.better == "lower" else 1), group))
                titles, values = (Coded(each, place[order]) for each in zip(*names, strict=True))
                piece = Piece(
                    Groups.of(group[order], sample.groups.size), {name: x[order] for name, x in columns.items()}
                )
                yield piece.tagged(model=model.name, column=titles, segment=values)

        schema = texts(*["model"] * task.several, "column", "segment") | {"count": pl.Int64(), "positives": pl.Int64()}
        schema |= floats("value", "lower", "upper", "difference", "p_adjusted") | {"reliable": pl.Boolean()}
        return run(task, rows, schema, compute)

    def fairness(
        self,
        label: Column = "label",
        prediction: Columns | None = None,
        *,
        group: Column,
        **options: Unpack[FairnessOptions],
    ) -> FrameT:
        """How far do decisions and errors differ between groups? `metric, value, lower, upper, highest, lowest`.

        Each of `demographic_parity` (selection rate), `equal_opportunity` (recall), `false_positive_rate`,
        `equalized_odds` (the worse of those two) and `predictive_parity` (precision) comes as a `_difference`, highest
        less lowest, and a `_ratio`, lowest over highest. `highest` and `lowest` name those groups.

        >>> df.eval.fairness(group="region").select("metric", "value", "highest").row(0)
        ('demographic_parity_difference', 0.25, 'north')
        """
        settings = Settings.parse({**options, "ci": options.get("ci") or LEVEL}, FairnessOptions)
        task, rows = describe(self._frame, label, prediction, settings, Needs.DECISIONS, [group])
        if len(task.segments) != 1:
            raise EvalError("group takes one column. Join several with pl.concat_str.")

        def compute(counts: ModelCounts) -> Iterable[Piece]:
            sample = counts.sample
            values, codes = encode(sample.rows[task.segments[0]])
            if len(values) > MAX_GROUPS:
                raise EvalError(
                    f"Column {task.titles[task.segments[0]]!r} has {len(values):,} groups; "
                    f"the limit is {MAX_GROUPS}. Bin them, or use segments."
                )
            split, names = Split(sample, codes, len(values)), [*spell(values), None]
            parts = ModelCounts(split.sample, counts.model)
            for criterion, rates in CRITERIA.items():
                found = disparities(
                    [Estimate(Measure(parts, request(rate))) for rate in rates], split, settings.ci or LEVEL
                )
                for form, each in zip(("difference", "ratio"), found, strict=True):
                    ends = {"highest": Coded(names, each.highest), "lowest": Coded(names, each.lowest)}
                    yield each_group(sample.groups.size, {"metric": f"{criterion}_{form}", **each._asdict(), **ends})

        return run_models(
            task, rows, texts("metric") | floats("value", "lower", "upper") | texts("highest", "lowest"), compute
        )


def _describe(
    frame: FrameT,
    label: Column,
    prediction: Columns | None,
    metric: str | None,
    options: MetricOptions,
    segments: Columns = (),
) -> tuple[Request, Task, FrameT]:
    settings: Settings = Settings.parse({**options, "ci": options.get("ci") or LEVEL}, MetricOptions)
    if metric is None:
        metric = "accuracy"
        if default_needs(frame, prediction, settings) & Needs.SCORES and settings.threshold is None:
            by_class = describe(frame, label, None, settings, Needs.ORDER)[0].models[0].classes
            metric = "auc_macro" if by_class and settings.positive is None else "auc"
    asked: Request = request(metric)
    task, rows = describe(frame, label, prediction, settings, asked.metric.reads.needs, segments)
    return asked, task, rows


def _segment_columns(whole: Estimate, split: Split) -> dict[str, np.ndarray]:
    sample, settings = split.sample, whole.sample.settings
    parts = split.estimate(whole.measure)
    lower, upper, _ = parts.interval(settings.ci or LEVEL, settings.ci_method)
    difference, p_value = against_rest(whole, parts, split)
    count, positives = sample.groups.total(sample.moment(0)), np.full(sample.groups.size, np.nan)
    if sample.classes.has_positive:
        hits, rows = sample.hits(sample.classes.positive).to_numpy(), sample.moment(0)
        positives = sample.groups.sum(hits if rows is None else hits * rows)
    return {
        "count": count,
        "positives": positives,
        "value": parts.value,
        "lower": lower,
        "upper": upper,
        "difference": difference,
        "p_value": p_value,
        "reliable": is_reliable(parts),
    }
