"""Experiments on a frame of features. They compute at once, also on a LazyFrame."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Unpack

import polars as pl

from polarseval.inputs.columns import FrameT
from polarseval.inputs.options import Column, Columns, ExperimentOptions, LearningOptions, Missing, Settings
from polarseval.queries.base import Base
from polarseval.queries.keywords import public

if TYPE_CHECKING:
    from polarseval.experiments import Experiment


@public
class ExperimentMethods(Base[FrameT]):
    """`plan` is `KFold` (the default: ten stratified folds), `Holdout`, `LeaveOneOut`, `Bootstrap632` or a scikit-learn
    splitter. `group` names a column whose rows stay on one side of every split."""

    def split(
        self, label: Column = "label", plan: Any = None, *, group: Column | None = None, missing: Missing = "error"
    ) -> pl.DataFrame:
        """The training and test parts of a plan.

        Parameters
        ----------
        missing
            A missing label or group is an error; "drop" leaves those rows out.

        Returns
        -------
        DataFrame
            `repeat, fold, row, role`. `row` is the position in the frame, and `role` is "train" or "test".

        Examples
        --------
        >>> import polars as pl
        >>> import polarseval
        >>> df = pl.DataFrame({"passed": [0, 0, 1, 1]})
        >>> df.eval.split("passed", polarseval.KFold(2)).filter(fold=1)
        shape: (4, 4)
        ┌────────┬──────┬─────┬───────┐
        │ repeat ┆ fold ┆ row ┆ role  │
        │ ---    ┆ ---  ┆ --- ┆ ---   │
        │ i32    ┆ i32  ┆ i64 ┆ str   │
        ╞════════╪══════╪═════╪═══════╡
        │ 1      ┆ 1    ┆ 1   ┆ train │
        │ 1      ┆ 1    ┆ 3   ┆ train │
        │ 1      ┆ 1    ┆ 0   ┆ test  │
        │ 1      ┆ 1    ┆ 2   ┆ test  │
        └────────┴──────┴─────┴───────┘
        """
        from polarseval.experiments.dataset import Dataset

        return Dataset(self._frame, label, [], plan, group, Settings.of(missing=missing)).table()

    def cross_validate(
        self,
        models: Any,
        label: Column = "label",
        features: Columns | None = None,
        *,
        plan: Any = None,
        group: Column | None = None,
        jobs: int = 1,
        **options: Unpack[ExperimentOptions],
    ) -> "Experiment":
        """Fit a fresh copy of each model on each split of the rows.

        `weight` and `costs` also weight the training rows, or resample them for a model that takes no weights.

        Returns
        -------
        Experiment
            The held-out predictions, with methods that estimate, compare and report.

        Examples
        --------
        >>> import polars as pl
        >>> import polarseval
        >>> df = pl.DataFrame({"hours": range(40), "passed": [0, 0, 0, 1] * 5 + [1, 1, 1, 0] * 5})
        >>> models = {"logit": polarseval.LogisticRegression(), "majority": polarseval.Majority()}
        >>> run = df.eval.cross_validate(models, "passed", ["hours"], plan=polarseval.KFold(4))
        >>> run.estimate("accuracy").select("model", "value")
        shape: (2, 2)
        ┌──────────┬───────┐
        │ model    ┆ value │
        │ ---      ┆ ---   │
        │ str      ┆ f64   │
        ╞══════════╪═══════╡
        │ logit    ┆ 0.75  │
        │ majority ┆ 0.5   │
        └──────────┴───────┘
        """
        from polarseval.experiments import Experiment
        from polarseval.experiments.dataset import Dataset

        settings = Settings.of(**options)
        return Experiment(Dataset(self._frame, label, features, plan, group, settings), models, jobs)

    def learning_curve(
        self,
        models: Any,
        label: Column = "label",
        features: Columns | None = None,
        *,
        plan: Any = None,
        sizes: Sequence[float] = (0.1, 0.25, 0.5, 1.0),
        metric: str = "accuracy",
        group: Column | None = None,
        jobs: int = 1,
        **options: Unpack[LearningOptions],
    ) -> pl.DataFrame:
        """Would more rows help? The results of models that are trained on a part of the rows.

        The samples are nested and stratified. The test parts stay whole.

        Parameters
        ----------
        sizes
            Shares of each training part, above 0 and up to 1.
        metric
            A name from `polarseval.catalog()`.

        Returns
        -------
        DataFrame
            `model, size, rows, metric, train, test`, and `lower, upper`: the 95% interval of `test`.

        Examples
        --------
        >>> import polars as pl
        >>> import polarseval
        >>> df = pl.DataFrame({"hours": range(40), "passed": [0, 0, 0, 1] * 5 + [1, 1, 1, 0] * 5})
        >>> curve = df.eval.learning_curve(polarseval.OneR(3), "passed", plan=polarseval.KFold(4), sizes=[0.2, 1])
        >>> curve.select("size", "rows", "train", "test").with_columns(pl.selectors.float().round(2))
        shape: (2, 4)
        ┌──────┬──────┬───────┬──────┐
        │ size ┆ rows ┆ train ┆ test │
        │ ---  ┆ ---  ┆ ---   ┆ ---  │
        │ f64  ┆ i64  ┆ f64   ┆ f64  │
        ╞══════╪══════╪═══════╪══════╡
        │ 0.2  ┆ 6    ┆ 0.79  ┆ 0.65 │
        │ 1.0  ┆ 30   ┆ 0.78  ┆ 0.55 │
        └──────┴──────┴───────┴──────┘
        """
        from polarseval.experiments.dataset import Dataset
        from polarseval.experiments.fitting import named
        from polarseval.experiments.learning import learning_curve

        data = Dataset(self._frame, label, features, plan, group, Settings.of(**options))
        formula = {name: value for name, value in options.items() if name not in ExperimentOptions.__optional_keys__}
        return learning_curve(data, named(models), sizes, metric, jobs, formula)
