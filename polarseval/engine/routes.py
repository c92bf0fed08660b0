"""The routes by which rows reach the counts. All give the same numbers and refusals; they differ in time and memory."""

from collections.abc import Iterable
from dataclasses import replace
from enum import Enum

import numpy as np
import polars as pl

from polarseval.engine.query import Query
from polarseval.engine.snapshot import Source, memory_budget
from polarseval.engine.sums import kinds_of
from polarseval.engine.tally import kind_keys, pre_aggregate
from polarseval.inputs.tally import Tally
from polarseval.inputs.task import Needs, Task
from polarseval.metrics.declare import Reads
from polarseval.numeric.codes import likely_pair

# Fewer rows than this are counted sooner than polars could merge them.
WORTH_MERGING = 200_000
PROBE_ROWS = 2048


class Route(Enum):
    ROWS = "numpy counts the rows as they are"
    TALLY = "polars first merges the rows that the task cannot tell apart, a batch at a time"
    DISK = "the rows go to temporary files, and are tallied and sorted from there"
    SUMS = "an expression has polars add up a few native sums in each group"


def choose_route(query: Query, source: Source | None) -> Route:
    """`source` is None for an expression in groups, whose rows polars holds."""
    task = query.task
    if source is None:
        return Route.SUMS if kinds_of(task, query.metrics[0]) else Route.ROWS
    if not isinstance(source, pl.DataFrame):
        return Route.TALLY if task.needs == Needs.DECISIONS else Route.DISK
    if source.height < WORTH_MERGING or task.multilabel or task.needs == Needs.VALUES or _is_quick(task, source):
        return Route.ROWS
    # Merging pays only if some rows of a small, evenly spaced sample are alike.
    probe = source[np.arange(0, source.height, max(source.height // PROBE_ROWS, 1))]
    return Route.ROWS if probe.select(kind_keys(task)).hash_rows().n_unique() > 0.95 * PROBE_ROWS else Route.TALLY


def takes_batches(query: Query) -> bool:
    """Whether the query has a route for more rows than memory holds."""
    task = query.task
    if task.multilabel or task.needs == Needs.DECISIONS:
        return not task.multilabel
    of_scores = [each for each in query.metrics if each.metric.reads.needs != Needs.DECISIONS]
    return (
        query.coarse
        and memory_budget() is not None
        and not (task.by or "cluster" in task.titles or any(model.classes for model in task.models))
        and all(each.metric.reads in (Reads.STEPS, Reads.FORECAST) and not each.average for each in of_scores)
    )


def tallies(route: Route, query: Query, source: Source) -> Iterable[Tally]:
    """One tally, or from the disk one for each model."""
    if route is Route.ROWS and isinstance(source, pl.DataFrame):
        return [Tally(source)]
    batches = [source] if isinstance(source, pl.DataFrame) else source
    task = query.task
    # A sum of costs needs only their mean. An interval needs each, and so does the dearest error of an unknown answer.
    if task.cost_columns and query.coarse and not (task.settings.ci or task.rules.unknown_is_wrong):
        query = replace(query, task=replace(task, mean_costs=True))
    if route is Route.DISK:
        from polarseval.engine.disk import disk_tallies

        return disk_tallies(query, batches)
    return [pre_aggregate(query.task, batches)]


def _is_quick(task: Task, rows: pl.DataFrame) -> bool:
    """Whether the confusion cells take one pass over columns that are quickly coded, which beats a `group_by`."""
    roles = {name.partition(":")[0] for name in rows.columns} - {"label", "decision", "score"}
    plain = task.needs == Needs.DECISIONS and roles <= (set() if task.settings.ci else {"by", "weight", "count"})
    return plain and all(
        column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Enum) or likely_pair(column) is not None
        for column in rows
    )
