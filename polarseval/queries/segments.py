"""How a model does in parts of the rows."""

from collections.abc import Iterable
from typing import Unpack

import polars as pl

from polarseval.counts.model import ModelCounts
from polarseval.diagnosis.segments import Segments
from polarseval.engine.pipeline import run
from polarseval.engine.query import Query
from polarseval.engine.result import Lookup, ResultRows, floats, texts
from polarseval.errors import EvalError, require_whole
from polarseval.inputs.columns import FrameT
from polarseval.inputs.options import Column, Columns, MetricOptions
from polarseval.inputs.sample import Sample
from polarseval.metrics.statistic import Measure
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
