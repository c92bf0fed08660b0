"""How decisions and errors differ between groups of people."""

from collections.abc import Iterable
from typing import Any, Unpack

import polars as pl

from polarseval.counts.model import ModelCounts
from polarseval.diagnosis.elsewhere import Partition
from polarseval.diagnosis.fairness import CRITERIA, MAX_GROUPS, MAX_PAIRS, RATES, Disparity, disparities, pairwise
from polarseval.diagnosis.segments import spell
from polarseval.engine.pipeline import run
from polarseval.engine.query import Query
from polarseval.engine.result import Lookup, ResultRows, each_group, floats, texts
from polarseval.errors import EvalError, require_choice
from polarseval.inference.intervals import LEVEL, Estimate
from polarseval.inputs.columns import FrameT
from polarseval.inputs.options import Column, Columns, FairnessOptions
from polarseval.inputs.task import Needs, describe
from polarseval.metrics.request import request
from polarseval.metrics.statistic import Measure
from polarseval.numeric.codes import encode, nan_as_null
from polarseval.queries.base import Base
from polarseval.queries.keywords import public

SIDES = ("highest_rate", "lowest_rate")


@public
class FairnessQueries(Base[FrameT]):
    def fairness(
        self,
        label: Column = "label",
        prediction: Columns | None = None,
        *,
        group: Column,
        pairs: bool = False,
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
        pairs
            True gives the gap in each rate between each pair of groups, in place of the largest gaps. The intervals
            of a rate hold for all its pairs at once.

        Returns
        -------
        DataFrame or LazyFrame
            `metric, value, lower, upper`, and the names of the groups in `highest, lowest`. With `pairs`, the metric
            is the rate, and `highest_rate, lowest_rate` follow.

        Examples
        --------
        >>> df.eval.fairness(group="region").select("metric", "value", "highest").row(0)
        ('demographic_parity_difference', 0.25, 'north')
        """
        require_choice("pairs", pairs, (False, True))
        settings = self._with_level(options)
        task, rows = describe(self._frame, label, prediction, settings, Needs.DECISIONS, [group])
        if len(task.segments) != 1:
            raise EvalError("group takes one column. Join several with pl.concat_str.")
        # Rows of no known group are not a group of people.
        task.nullable = task.by

        def compute(counts: ModelCounts) -> Iterable[ResultRows]:
            sample = counts.sample
            coded = encode(nan_as_null(sample.rows[task.segments[0]]))
            values: pl.Series = coded[0]
            if len(values) > MAX_GROUPS or sample.groups.size * len(values) ** 2 > MAX_PAIRS:
                raise EvalError(
                    f"Column {task.titles[task.segments[0]]!r} has {len(values):,} groups; "
                    f"the limit is {MAX_GROUPS}, and {MAX_PAIRS:,} pairs over all of by=. Bin them, or use segments."
                )
            names: list[str | None] = [*spell(values), None]
            split, level = Partition(sample, coded[1], len(values)), settings.ci or LEVEL
            parts = ModelCounts(split.sample, counts.model)
            rates = {rate: Estimate(Measure(parts, request(rate))) for rate in RATES}

            def named(metric: str, found: Disparity) -> dict[str, Any]:
                ends = {"highest": Lookup(names, found.highest), "lowest": Lookup(names, found.lowest)}
                return {"metric": metric, **found._asdict(), **ends}

            for rate in RATES if pairs else ():
                groups, gaps, both = pairwise(rates[rate], split, level)
                yield ResultRows(groups, named(rate, gaps) | dict(zip(SIDES, both, strict=True)))
            for criterion, used in () if pairs else CRITERIA.items():
                found = disparities([rates[rate] for rate in used], split, level)
                for form, each in zip(("difference", "ratio"), found, strict=True):
                    yield each_group(sample.groups.size, named(f"{criterion}_{form}", each))

        columns = texts("metric") | floats("value", "lower", "upper") | texts("highest", "lowest")
        return run(Query.per_model(task, columns | floats(*SIDES * pairs), compute), rows)
