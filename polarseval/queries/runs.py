"""Comparisons of models from their results over folds or data sets."""

from typing import Generic, Literal

import numpy as np
import polars as pl

from polarseval.engine.pipeline import finish
from polarseval.engine.result import Lookup, ResultRows, assemble, each_group, floats, texts
from polarseval.errors import EvalError, listing, require_choice
from polarseval.inference import runs
from polarseval.inference.intervals import LEVEL
from polarseval.inference.paired import holm
from polarseval.inputs.columns import ColumnFinder, FrameT, refuse_objects, select
from polarseval.inputs.options import Column, Columns, Missing, Settings, is_number, unused
from polarseval.inputs.task import numeric
from polarseval.numeric.codes import encode, group_rows
from polarseval.numeric.groups import Groups
from polarseval.numeric.traced import Array
from polarseval.queries.base import Base
from polarseval.queries.comparisons import pairs_of
from polarseval.queries.keywords import public

MAX_MODELS = 1000


@public
class RunQueries(Base[FrameT]):
    """The frame has a row for each model and run. Models come in order of first appearance."""

    def compare_runs(
        self,
        value: Column,
        *,
        model: Column = "model",
        run: Columns = "fold",
        test: Literal["paired_t", "corrected_t", "5x2cv", "wilcoxon", "bayes"],
        alternative: Literal["two-sided", "greater", "less"] = "two-sided",
        test_share: float | None = None,
        rope: float = 0.0,
        baseline: str | None = None,
        ci: float = LEVEL,
        missing: Missing = "error",
    ) -> FrameT:
        """Paired comparison of models from their results in each fold or data set.

        Parameters
        ----------
        value
            The column of results. The frame has a row for each model and run.
        model
            The column that names the models, which come in order of first appearance.
        run
            The column or columns that name each run.
        missing
            "error" refuses a run that a model lacks. "drop" leaves that run out for all.
        test
            "paired_t" and "wilcoxon" are for independent data sets. "corrected_t" (Nadeau and Bengio) and "bayes" are
            for overlapping training sets. "5x2cv" takes ten runs that sort by repeat, then fold.
        alternative
            "greater" or "less" makes the test one-sided.
        test_share
            For "corrected_t" and "bayes": the share of the rows in a test part, 0.1 for ten folds.
        rope
            For "bayes": the largest difference that does not matter.

        Returns
        -------
        DataFrame or LazyFrame
            The columns of `compare`, without `metric` and with `df`. "bayes" adds `p_greater, p_rope, p_less`: the
            probability that the difference lies above, within and below `rope` of 0.

        Examples
        --------
        >>> import polars as pl, polarseval
        >>> aucs = [0.81, 0.79, 0.84, 0.80, 0.83, 0.82, 0.83, 0.84]
        >>> folds = pl.DataFrame({"model": ["old"] * 4 + ["new"] * 4, "fold": [1, 2, 3, 4] * 2, "auc": aucs})
        >>> folds.eval.compare_runs("auc", test="corrected_t", test_share=0.25).select("model_a", "df").row(0)
        ('old', 3.0)
        """
        require_choice("test", test, runs.TESTS)
        require_choice("alternative", alternative, runs.ALTERNATIVES)
        if test in ("corrected_t", "bayes") and not (test_share and is_number(test_share) and 0 < test_share < 1):
            raise EvalError(f'test="{test}" needs test_share=, the share of rows in a test part: 0.1 for ten folds.')
        if not is_number(rope) or rope < 0:
            raise EvalError(
                f"rope={rope!r} is out of range. Give the largest difference that does not matter, 0 or more."
            )
        for option, idle, users in (
            (
                "test_share",
                test_share is not None and test not in ("corrected_t", "bayes"),
                '"corrected_t" and "bayes"',
            ),
            ("rope", rope != 0 and test != "bayes", 'the test "bayes"'),
            ("alternative", alternative != "two-sided" and test == "bayes", "tests that give a p-value"),
            ("ci", ci != LEVEL and test in ("wilcoxon", "5x2cv"), "tests that give an interval"),
        ):
            if idle:
                raise unused(option, users)
        results = _Results(self._frame, value, model, run, ci, missing)
        schema = texts("model_a", "model_b") | floats(
            "difference", "lower", "upper", "statistic", "df", "p_value", "p_adjusted"
        )
        schema |= texts("test") | (floats("p_greater", "p_rope", "p_less") if test == "bayes" else {})

        def compute(rows: pl.DataFrame) -> pl.DataFrame:
            names, table = results.table(rows)
            pairs = pairs_of(names, baseline)
            found = [
                runs.compare_runs(table[:, a], table[:, b], test, alternative, test_share, rope, ci) for a, b in pairs
            ]
            columns = {name: np.array([each[name] for each in found], float) for name in found[0]}
            first, second = (Lookup(names, side) for side in np.transpose(pairs))
            piece = ResultRows(Groups(1, len(pairs)), columns | {"p_adjusted": holm(columns["p_value"][:, None])[:, 0]})
            return assemble([piece.tagged(model_a=first, model_b=second, test=test)], schema)

        return finish(results.rows, compute, schema)

    def rank_models(
        self,
        value: Column,
        *,
        model: Column = "model",
        run: Columns = "dataset",
        higher_is_better: bool = True,
        ci: float = LEVEL,
        missing: Missing = "error",
    ) -> FrameT:
        """Friedman's test over data sets.

        Rank 1 is best. Two models differ if their mean ranks are further apart than Nemenyi's critical difference.

        Parameters
        ----------
        value
            The column of results. The frame has a row for each model and run.
        model
            The column that names the models, which come in order of first appearance.
        run
            The column or columns that name each run.
        missing
            "error" refuses a run that a model lacks. "drop" leaves that run out for all.
        higher_is_better
            False for a loss.

        Returns
        -------
        DataFrame or LazyFrame
            `model, mean_rank, statistic, p_value, critical_difference`.

        Examples
        --------
        >>> import polars as pl, polarseval
        >>> aucs = [0.81, 0.79, 0.84, 0.80, 0.83, 0.82, 0.83, 0.84]
        >>> folds = pl.DataFrame({"model": ["old"] * 4 + ["new"] * 4, "fold": [1, 2, 3, 4] * 2, "auc": aucs})
        >>> folds.eval.rank_models("auc", run="fold").select("model", "mean_rank").rows()
        [('old', 1.75), ('new', 1.25)]
        """
        results = _Results(self._frame, value, model, run, ci, missing)
        schema = texts("model") | floats("mean_rank", "statistic", "p_value", "critical_difference")

        def compute(rows: pl.DataFrame) -> pl.DataFrame:
            names, table = results.table(rows)
            pairs_of(names, None)
            columns = runs.friedman(-table if higher_is_better else table, ci)
            return assemble(
                [each_group(len(names), columns).tagged(model=Lookup(names, np.arange(len(names))))], schema
            )

        return finish(results.rows, compute, schema)


class _Results(Generic[FrameT]):
    """Per-run results in long form."""

    def __init__(self, frame: FrameT, value: Column, model: Column, run: Columns, ci: float, missing: Missing) -> None:
        Settings.of(ci=ci, missing=missing)
        finder = ColumnFinder(frame)
        columns = {"value": numeric(finder.one(value, "value"), "value"), "model": finder.one(model, "model")}
        columns |= {f"run:{i}": column for i, column in enumerate(finder.many(run, "run"))}
        self.titles = [column.title for column in columns.values()]
        self.rows: FrameT = select(frame, columns)
        dtypes = [column.dtype for column in columns.values()]
        refuse_objects(columns.values())
        if dtypes[1].is_nested() or dtypes[1] == pl.Duration:
            raise EvalError(f"The model column {self.titles[1]!r} holds {dtypes[1]}. Name the models with text.")
        self.drop = missing == "drop"

    def table(self, rows: pl.DataFrame) -> tuple[list[str], Array]:
        """The models, and their results (runs, models)."""
        value, model, *run = self.titles
        for title, column in zip(self.titles[1:], rows.get_columns()[1:], strict=True):
            if column.has_nulls():
                raise EvalError(
                    f"Column {title!r} has {column.null_count():,} missing values. Fill them in, or filter them out."
                )
        names = rows["model"].cast(pl.String).unique(maintain_order=True)
        if len(names) > MAX_MODELS:
            raise EvalError(f"Column {model!r} names {len(names):,} models; the limit is {MAX_MODELS:,}. Is it an ID?")
        runs = group_rows(rows.get_columns()[2:])[1]
        models = encode(rows["model"].cast(pl.String).cast(pl.Enum(names)))[1]
        if len(np.unique(runs.ids * len(names) + models)) < rows.height:
            raise EvalError(
                f"A model has several rows for one value of {listing(run)}. "
                "Filter to one metric, or list more columns in run=."
            )
        values = rows["value"].cast(pl.Float64).to_numpy()
        given = np.isfinite(values)
        gaps = runs.size - np.bincount(models[given], minlength=len(names))
        if gaps.any() and not self.drop:
            raise EvalError(
                f"Column {value!r} is missing or infinite for {gaps.sum():,} runs "
                f"of {listing(names.filter(gaps > 0))}. "
                'Every model needs every run; pass missing="drop" to leave those runs out.'
            )
        complete = np.bincount(runs.ids[given], minlength=runs.size) == len(names)
        order = np.lexsort((models, runs.ids))
        return names.to_list(), values[order[complete[runs.ids[order]]]].reshape(complete.sum(), len(names))
