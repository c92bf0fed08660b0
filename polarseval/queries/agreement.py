"""Agreement among raters."""

from collections.abc import Iterable
from typing import Unpack

import numpy as np
import polars as pl

from polarseval.engine.pipeline import Base, FrameT, run
from polarseval.engine.result import ResultRows, each_group
from polarseval.errors import EvalError
from polarseval.inputs.columns import ColumnFinder
from polarseval.inputs.options import Columns, RowOptions, Settings
from polarseval.inputs.sample import Sample
from polarseval.inputs.task import Model, Needs, describe
from polarseval.metrics.agreement import Ratings, fleiss_kappa, krippendorff_alpha


class AgreementQueries(Base[FrameT]):
    def agreement(self, raters: Columns, **options: Unpack[RowOptions]) -> FrameT:
        """`metric, value` for `fleiss_kappa` and `krippendorff_alpha`. Rows are items and columns are raters.

        Here `missing="drop"` leaves out the absent ratings, not their items.

        >>> df.eval.agreement(["label", "prediction"]).get_column("value").round(3).to_list()
        [0.467, 0.5]
        """
        columns = [column.expr.alias(column.title) for column in ColumnFinder(self._frame).many(raters, "raters")]
        if len(columns) < 2:
            raise EvalError("Agreement needs two or more raters. Give a list of their columns.")
        task, rows = describe(
            self._frame, columns[0], columns[1:], Settings.parse(options, RowOptions), Needs.DECISIONS
        )
        if task.multilabel:
            raise EvalError(
                "Agreement needs one class from each rater for each item, not a list. Compare one class at a time."
            )
        models: list[Model] = task.models
        task.raters = ["label", *(model.decision for model in models)]

        def compute(sample: Sample) -> Iterable[ResultRows]:
            groups, mass = sample.groups, np.ones(sample.height) if sample.mass is None else sample.mass
            ratings = Ratings.of(
                np.stack([sample.ratings(name) for name in task.raters]), len(sample.classes.values), groups, mass
            )
            alpha = krippendorff_alpha(ratings, groups.sum(mass) / groups.total(sample.moment(0)))
            yield each_group(groups.size, {"metric": "fleiss_kappa", "value": fleiss_kappa(ratings)})
            yield each_group(groups.size, {"metric": "krippendorff_alpha", "value": alpha})

        return run(task, rows, {"metric": pl.String(), "value": pl.Float64()}, compute)
