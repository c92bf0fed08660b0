"""Experiments on a frame of features. They compute at once, also on a LazyFrame."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Unpack

import polars as pl

from polarseval.inputs.columns import FrameT
from polarseval.inputs.options import Column, Columns, Missing, Settings
from polarseval.queries.base import Base

if TYPE_CHECKING:
    from polarseval.experiments import Experiment
    from polarseval.experiments.dataset import ExperimentOptions, LearningOptions


class ExperimentMethods(Base[FrameT]):
    """`plan` is `KFold` (the default: ten stratified folds), `Holdout`, `LeaveOneOut`, `Bootstrap632` or a scikit-learn
    splitter. `group` names a column whose rows stay on one side of every split."""

    def split(
        self, label: Column = "label", plan: Any = None, *, group: Column | None = None, missing: Missing = "error"
    ) -> pl.DataFrame:
        """The parts of a plan: `repeat, fold, row, role`. `row` is the position in the frame, `role` "train" or "test".

        >>> df.eval.split("label", polarseval.LeaveOneOut()).filter(fold=3, role="test").row(0)
        (1, 3, 2, 'test')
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
        **options: "Unpack[ExperimentOptions]",
    ) -> "Experiment":
        """Fit a fresh copy of each model in a `{name: model}` dict on each split, `jobs` at a time.

        A model has scikit-learn's `fit` and `predict`, and is given the `features` (by default all other columns) as
        a polars frame. `costs` reweights the training parts, or resamples them for a model that takes no weights.

        >>> run = df.eval.cross_validate({"rule": polarseval.OneR(2)}, "label", ["score"], plan=polarseval.KFold(2))
        >>> run.estimate("accuracy").columns
        ['model', 'metric', 'value', 'lower', 'upper', 'method']
        """
        from polarseval.experiments import Experiment
        from polarseval.experiments.dataset import Dataset, ExperimentOptions

        settings = Settings.parse(options, ExperimentOptions)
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
        **options: "Unpack[LearningOptions]",
    ) -> pl.DataFrame:
        """Would more rows help? `model, size, rows, metric, train, test`, and the 95% interval of `test`.

        Each size is a share of every training part: nested, stratified samples. The test parts stay whole.

        >>> plan = polarseval.KFold(2)
        >>> curve = df.eval.learning_curve(polarseval.OneR(1), "label", "score", plan=plan, sizes=[0.5, 1])
        >>> curve.select("size", "rows").rows()
        [(0.5, 2), (1.0, 4)]
        """
        from polarseval.experiments.dataset import Dataset, ExperimentOptions, LearningOptions
        from polarseval.experiments.fitting import named
        from polarseval.experiments.learning import learning_curve

        data = Dataset(self._frame, label, features, plan, group, Settings.parse(options, LearningOptions))
        formula = {name: value for name, value in options.items() if name not in ExperimentOptions.__optional_keys__}
        return learning_curve(data, named(models), sizes, metric, jobs, formula)
