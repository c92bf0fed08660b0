"""How a model does in parts of the rows."""

from collections.abc import Iterable
from typing import Unpack

import polars as pl

from polarseval.counts.model import ModelCounts
from polarseval.diagnosis.elsewhere import Partition
from polarseval.diagnosis.fairness import CRITERIA, MAX_GROUPS, MAX_PAIRS, disparities
from polarseval.diagnosis.segments import Segments, spell
from polarseval.engine.pipeline import run
from polarseval.engine.query import Query
from polarseval.engine.result import Lookup, ResultRows, each_group, floats, texts
from polarseval.errors import EvalError, require_whole
from polarseval.inference.intervals import LEVEL, Estimate
from polarseval.inputs.columns import FrameT
from polarseval.inputs.options import Column, Columns, FairnessOptions, MetricOptions
from polarseval.inputs.sample import Sample
from polarseval.inputs.task import Needs, describe
from polarseval.metrics.request import request
from polarseval.metrics.statistic import Measure
from polarseval.numeric.codes import encode, nan_as_null
from polarseval.queries.base import Base
from polarseval.queries.comparisons import describe_comparison
from polarseval.queries.keywords import public


@public
class SegmentQueries(Base[FrameT]):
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
