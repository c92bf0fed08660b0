"""Agreement among raters."""

from collections.abc import Iterable
from typing import Unpack

import numpy as np
import polars as pl

from polarseval.engine.pipeline import run
from polarseval.engine.query import Query
from polarseval.engine.result import ResultRows, each_group
from polarseval.errors import EvalError
from polarseval.inputs.columns import ColumnFinder, FrameT
from polarseval.inputs.options import AgreementOptions, Columns
from polarseval.inputs.sample import Sample
from polarseval.inputs.task import Needs, Task, describe
from polarseval.metrics.agreement import Ratings, fleiss_kappa, krippendorff_alpha
from polarseval.queries.base import Base
from polarseval.queries.keywords import public


@public
class AgreementQueries(Base[FrameT]):
    def agreement(self, raters: Columns, **options: Unpack[AgreementOptions]) -> FrameT:
        """How far do several raters agree beyond chance? Rows are items and columns are raters.

        Parameters
        ----------
        raters
            Two or more columns of classes.
        missing
            "error" refuses an absent rating. "drop" leaves out the rating, but not its item.

        Returns
        -------
        DataFrame or LazyFrame
            `metric, value` for `fleiss_kappa` and `krippendorff_alpha`.

        Examples
        --------
        >>> df.eval.agreement(["label", "prediction"]).get_column("value").round(3).to_list()
        [0.467, 0.5]
        """
        columns = [column.expr.alias(column.title) for column in ColumnFinder(self._frame).many(raters, "raters")]
        if len(columns) < 2:
            raise EvalError("Agreement needs two or more raters. Give a list of their columns.")
        task: Task
        task, rows = describe(self._frame, columns[0], columns[1:], self._settings(options), Needs.DECISIONS)
        if task.multilabel:
            raise EvalError(
                "Agreement needs one class from each rater for each item, not a list. Compare one class at a time."
            )
        ratings_in: list[str] = ["label", *(model.decision for model in task.models)]
        if options.get("missing") == "drop":
            task.nullable.extend(ratings_in)

        def compute(sample: Sample) -> Iterable[ResultRows]:
            groups, mass = sample.groups, np.ones(sample.height) if sample.mass is None else sample.mass
            ratings = Ratings.of(
                np.stack([sample.ratings(name) for name in ratings_in]), len(sample.classes.values), groups, mass
            )
            alpha = krippendorff_alpha(ratings, groups.sum(mass) / groups.total(sample.moment(0)))
            yield each_group(groups.size, {"metric": "fleiss_kappa", "value": fleiss_kappa(ratings)})
            yield each_group(groups.size, {"metric": "krippendorff_alpha", "value": alpha})

        return run(Query(task, {"metric": pl.String(), "value": pl.Float64()}, compute), rows)
