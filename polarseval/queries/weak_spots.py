"""The search for where a model fails."""

from collections.abc import Iterable
from typing import Any, Unpack

import polars as pl

from polarseval.diagnosis.part import Part
from polarseval.diagnosis.rules import feature_names, features_of
from polarseval.diagnosis.segments import require_comparable
from polarseval.diagnosis.spots import Spots
from polarseval.engine.result import floats, texts
from polarseval.errors import EvalError, require_whole
from polarseval.inputs.columns import FrameT
from polarseval.inputs.options import Column, Columns, MetricOptions, Settings
from polarseval.inputs.task import Task
from polarseval.metrics.request import Request
from polarseval.queries.base import Base
from polarseval.queries.comparisons import describe_comparison, pairs_of
from polarseval.queries.keywords import public
from polarseval.queries.searches import run_searches

MAX_DEPTH, MAX_TOP = 6, 100


@public
class WeakSpotQueries(Base[FrameT]):
    def weak_spots(
        self,
        label: Column = "label",
        prediction: Columns | None = None,
        *,
        features: Columns,
        metric: str | None = None,
        depth: int = 3,
        top: int = 10,
        baseline: str | None = None,
        **options: Unpack[MetricOptions],
    ) -> FrameT:
        """Where does the model fail? Search crossings of columns for rows on which it is worse than elsewhere.

        Half of the rows suggest rules, and only those that the other half confirms come back, worst first. A metric
        with a target, such as observed / expected, must be both off the target and unlike elsewhere.

        Parameters
        ----------
        features
            The columns that rules may name: text, Booleans, numbers or dates. Null and NaN are a value.
        metric
            A name from `polarseval.catalog()`. By default AUC where there are scores, else balanced accuracy. Unlike
            accuracy, neither depends on how common each class is.
        depth
            The most columns in one rule.
        top
            The most rules for each model.
        baseline
            Look for rows on which each other model is worse than this one.
        ci
            The level of the intervals and of the confirmation: a rule needs `p_adjusted < 1 - ci`. By default 0.95.
        seed
            The seed that deals the rows into halves, and that of the bootstrap.

        Returns
        -------
        DataFrame or LazyFrame
            `rule` (SQL, for `df.filter(pl.sql_expr(rule))`); `count, positives, value` of all its rows; `lower, upper`
            from the confirming half; `elsewhere`; `difference` (value less elsewhere); `p_adjusted` (one-sided, Holm)
            and `description`, the rule in words. With `baseline`, a column of that name has the baseline's value on
            the same rows, and `difference` is from that.

        Examples
        --------
        >>> import polars as pl, polarseval
        >>> df = pl.select(row=pl.int_range(4000)).select(label=pl.col("row") % 2, age=pl.col("row") // 2 % 20 + 20)
        >>> df = df.with_columns(prediction=pl.when(pl.col("age") > 24).then("label").otherwise(0))
        >>> df.eval.weak_spots(features="age").select("rule", "count", "value", "elsewhere").rows()
        [('"age" <= 24', 1000, 0.5, 1.0)]
        """
        require_whole("depth", depth, 1, MAX_DEPTH)
        require_whole("top", top, 1, MAX_TOP)
        names = feature_names(self._frame, features)
        task: Task
        asked, task, rows = describe_search(self._frame, label, prediction, metric, self._with_level(options), names)
        pairs: list[tuple[int, int | None]] = [(i, None) for i in range(len(task.models))]
        if baseline is not None:
            pairs = [*pairs_of([model.name for model in task.models], baseline)]
            task.share_classes()
        if asked.metric.better is None and (asked.metric.target is None or baseline is not None):
            raise EvalError(f"Neither a high nor a low {asked.name} is worse. Choose another metric, such as log_loss.")

        def search(part: Part, columns: list[tuple[str, pl.Series]]) -> Iterable[dict[str, Any]]:
            # More rows can place a cut more finely.
            binned = features_of(part, columns, part.groups.total(part.moment(0))[0] ** 0.5 / 2)
            for at, other in pairs:
                spots = Spots(part, binned, asked, task.models[at], None if other is None else task.models[other])
                yield from (row | {"model": task.models[at].name} for row in spots.confirmed(int(depth), int(top)))

        schema = texts(*["model"] * task.several, "rule") | {"count": pl.Int64(), "positives": pl.Int64()}
        schema |= floats("value", "lower", "upper", "elsewhere", *["baseline"] * (baseline is not None), "difference")
        schema |= floats("p_adjusted") | texts("description")
        return run_searches(task, rows, asked, schema, search)


def describe_search(
    frame: FrameT, label: Column, prediction: Columns | None, metric: str | None, settings: Settings, features: Columns
) -> tuple[Request, Task, FrameT]:
    """As for a comparison, but accuracy is no default: it changes with the mix of classes."""
    asked, task, rows = describe_comparison(frame, label, prediction, metric, settings, features)
    if metric is None and asked.name == "accuracy":
        return describe_search(frame, label, prediction, "balanced_accuracy", settings, features)
    require_comparable(asked)
    return asked, task, rows
