"""How a model does in parts of the rows."""

from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias, Unpack

import polars as pl

from polarseval.counts.model import ModelCounts
from polarseval.diagnosis.segments import CROSS, Segments
from polarseval.engine.pipeline import run
from polarseval.engine.query import Query
from polarseval.engine.result import Lookup, ResultRows, floats, texts
from polarseval.errors import EvalError, require_whole
from polarseval.inputs.columns import ColumnFinder, FrameT, Named, require_distinct
from polarseval.inputs.options import Column, Columns, MetricOptions
from polarseval.inputs.sample import Sample
from polarseval.metrics.statistic import Measure
from polarseval.queries.base import Base
from polarseval.queries.comparisons import describe_comparison
from polarseval.queries.keywords import public

Splits: TypeAlias = Column | Sequence[Column | tuple[Column, ...]]


@public
class SegmentQueries(Base[FrameT]):
    def segments(
        self,
        label: Column = "label",
        prediction: Columns | None = None,
        *,
        segments: Splits,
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
            The columns to split the rows by. A tuple of columns is their crossing: `["age", ("region", "device")]` has
            a segment for each band of age, and one for each pair of a region and a device.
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
        columns, crossings = _crossings(ColumnFinder(self._frame), segments)
        settings = self._with_level(options)
        asked, task, rows = describe_comparison(self._frame, label, prediction, metric, settings, columns)

        def compute(sample: Sample) -> Iterable[ResultRows]:
            split = {title: [sample.rows[task.segments[at]] for at in places] for title, places in crossings.items()}
            parts = Segments(sample, split, min_count)
            for model in task.models if sample.height else ():
                groups, place, columns = parts.table(Measure(ModelCounts.of(sample, model, traceable=True), asked))
                names = {"column": Lookup(parts.titles, place), "segment": Lookup(parts.names, place)}
                yield ResultRows(groups, {"model": model.name, **names, **columns})

        schema = texts(*["model"] * task.several, "column", "segment") | {"count": pl.Int64(), "positives": pl.Int64()}
        schema |= floats("value", "lower", "upper", "difference", "p_adjusted") | {"reliable": pl.Boolean()}
        return run(Query(task, schema, compute, [asked]), rows)


def _crossings(finder: ColumnFinder, segments: Splits) -> tuple[Any, dict[str, list[int]]]:
    """The distinct columns, and for each column or crossing its title and the places of its own among them."""
    splits: list[list[Named]] = []
    for item in segments if isinstance(segments, list) else [segments]:
        found = [] if item is None else finder.many(item, "segments")
        splits += [found] if isinstance(item, tuple) else [[each] for each in found]
    if not splits or not all(splits):
        raise EvalError("segments= is empty, or has an empty tuple. Name one or more columns to split the rows by.")
    titles = [CROSS.join(each.title for each in split) for split in splits]
    require_distinct(titles, "segments")
    columns: dict[str, Named] = {}
    for split in splits:
        require_distinct([each.title for each in split], "a crossing")
        for each in split:
            if not columns.setdefault(each.title, each).expr.meta.eq(each.expr):
                raise EvalError(
                    f"Two different columns in segments are named {each.title!r}. Rename one with .alias()."
                )
    places = [[[*columns].index(each.title) for each in split] for split in splits]
    return [*columns.values()], dict(zip(titles, places, strict=True))
