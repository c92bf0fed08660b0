"""Agreement among raters."""

from collections.abc import Iterable
from functools import partial
from typing import Literal, TypeAlias, Unpack, get_args

import numpy as np
import polars as pl

from polarseval.engine.pipeline import run
from polarseval.engine.query import Query
from polarseval.engine.result import ResultRows, each_group, floats, texts
from polarseval.errors import EvalError, require_choice
from polarseval.inference.agreement import limits
from polarseval.inputs.columns import ColumnFinder, FrameT
from polarseval.inputs.options import AgreementOptions, BandOptions, Columns
from polarseval.inputs.sample import Sample
from polarseval.inputs.task import Needs, Task, describe
from polarseval.metrics.agreement import Ratings, fleiss_kappa, krippendorff_alpha
from polarseval.queries.base import Base
from polarseval.queries.keywords import public

Level: TypeAlias = Literal["nominal", "ordinal", "interval"]


class RatingOptions(AgreementOptions, BandOptions, total=False): ...


@public
class AgreementQueries(Base[FrameT]):
    def agreement(self, raters: Columns, *, level: Level = "nominal", **options: Unpack[RatingOptions]) -> FrameT:
        """How far do several raters agree beyond chance? Rows are items and columns are raters.

        Parameters
        ----------
        raters
            Two or more columns of ratings.
        level
            How far apart two ratings are, for alpha. "nominal" ones are the same or not. "ordinal" ones are as far
            apart as their ranks, and "interval" ones as their numbers. Text needs an order: an Enum, or `classes`.
        missing
            "error" refuses an absent rating. "drop" leaves out the rating, but not its item.

        Returns
        -------
        DataFrame or LazyFrame
            `metric, value, level` for `fleiss_kappa`, which is always nominal, and `krippendorff_alpha`. `ci` adds
            `lower, upper, method`, for these raters on more items.

        Examples
        --------
        >>> df.eval.agreement(["label", "prediction"]).rows()
        [('fleiss_kappa', 0.466..., 'nominal'), ('krippendorff_alpha', 0.5..., 'nominal')]
        """
        require_choice("level", level, get_args(Level))
        found = ColumnFinder(self._frame).many(raters, "raters")
        columns = [column.expr.alias(column.title) for column in found]
        if len(columns) < 2:
            raise EvalError("Agreement needs two or more raters. Give a list of their columns.")
        task: Task
        if level != "nominal" and options.get("classes") is None and all(each.dtype.is_numeric() for each in found):
            # Numbers on a scale may have fractions, which classes may not. So they are read as scores of no label.
            settings = self._settings(options, score=columns)
            task, rows = describe(self._frame, pl.repeat(True, pl.len()), None, settings, Needs.VALUES)
            names = [model.scores[0] for model in task.models]
        else:
            task, rows = describe(self._frame, columns[0], columns[1:], self._settings(options), Needs.DECISIONS)
            names = ["label", *(model.decision for model in task.models)]
        if task.multilabel:
            raise EvalError(
                "Agreement needs one class from each rater for each item, not a list. Compare one class at a time."
            )
        if level != "nominal" and not (task.rules.ordered or task.rules.dtype.to_python() in (bool, int, float)):
            raise EvalError(
                f'level="{level}" needs ordered ratings, but {found[0].title!r} holds {found[0].dtype}. '
                "List them in order in classes=, or cast the columns to an Enum."
            )
        if options.get("missing") == "drop":
            task.nullable.extend(names)

        def compute(sample: Sample) -> Iterable[ResultRows]:
            groups, mass = sample.groups, np.ones(sample.height) if sample.mass is None else sample.mass
            ratings, rating = _ratings(sample, names), groups.sum(mass) / groups.total(sample.moment(0))
            for name, its_level, formula in (
                ("fleiss_kappa", "nominal", partial(fleiss_kappa, ratings)),
                ("krippendorff_alpha", level, partial(krippendorff_alpha, ratings, level=level, rating=rating)),
            ):
                result = {"metric": name, "value": formula(mass), "level": its_level, "method": "gamma"}
                if task.settings.ci:
                    result["lower"], result["upper"] = limits(formula, ratings, sample, task.settings.ci)
                yield each_group(groups.size, result)

        interval = floats("lower", "upper") | texts("method") if task.settings.ci else {}
        return run(Query(task, texts("metric") | floats("value") | interval | texts("level"), compute), rows)


def _ratings(sample: Sample, names: list[str]) -> Ratings:
    """Numbers lie at their values, and other ratings at their positions in the order of the classes."""
    if Needs.DECISIONS in sample.task.needs:
        classes = sample.classes.values
        values = np.array(classes if sample.task.rules.dtype.is_numeric() else range(len(classes)), float)
        return Ratings(np.stack([sample.ratings(name) for name in names]), values, sample.groups)
    numbers = np.stack([sample.numbers(name) for name in names])
    if (endless := np.isinf(numbers).any(axis=1)).any():
        title = sample.task.titles[names[endless.argmax()]]
        raise EvalError(f"Column {title!r} has infinite ratings. Correct them, or make them null.")
    values, codes = np.unique(numbers, return_inverse=True)
    return Ratings(np.where(np.isnan(numbers), -1, codes.reshape(numbers.shape)), values, sample.groups)
