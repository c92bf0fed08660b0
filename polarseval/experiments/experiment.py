"""The result of `cross_validate`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from polarseval.experiments.cross_validation import CrossValidation
from polarseval.experiments.learning import SIZES

if TYPE_CHECKING:
    from polarseval.report import Report


class Experiment(CrossValidation):
    """Several models fitted on the same splits: the result of `df.eval.cross_validate`, which is the way to make one.

    Attributes
    ----------
    predictions, all_predictions
        The held-out predictions: one for each row, or those of every split.
    metric
        The default metric of `compare`, `learning_curve` and `report`.

    Examples
    --------
    >>> import polars as pl
    >>> import polarseval
    >>> df = pl.DataFrame({"hours": range(40), "passed": [0, 0, 0, 1] * 5 + [1, 1, 1, 0] * 5})
    >>> models = {"logit": polarseval.LogisticRegression(), "majority": polarseval.Majority()}
    >>> run = df.eval.cross_validate(models, "passed", ["hours"], plan=polarseval.KFold(4))
    >>> run
    Experiment(['logit', 'majority'], 40 rows, KFold(folds=4, repeats=1, stratify=True, group=None, seed=0))
    """

    def report(
        self, *, metric: str | None = None, sizes: Sequence[float] = SIZES, title: str | None = None
    ) -> "Report":
        """The report: an Experiment section, then the usual sections about the leading model.

        Parameters
        ----------
        metric
            A name from `polarseval.catalog()`. The default is the experiment's `metric`.
        sizes
            The shares of each training part for the learning curve, which refits the models. `[]` leaves it out.
        title
            The heading. The default is "Experiment".

        Returns
        -------
        Report
            Write it to a file with `save`.

        Examples
        --------
        >>> import polars as pl
        >>> import polarseval
        >>> df = pl.DataFrame({"hours": range(40), "passed": [0, 0, 0, 1] * 5 + [1, 1, 1, 0] * 5})
        >>> models = {"logit": polarseval.LogisticRegression(), "majority": polarseval.Majority()}
        >>> run = df.eval.cross_validate(models, "passed", ["hours"], plan=polarseval.KFold(4))
        >>> run.report(metric="accuracy", sizes=[]).tables["estimates"].select("model", "metric", "value").head(2)
        shape: (2, 3)
        ┌──────────┬──────────┬───────┐
        │ model    ┆ metric   ┆ value │
        │ ---      ┆ ---      ┆ ---   │
        │ str      ┆ str      ┆ f64   │
        ╞══════════╪══════════╪═══════╡
        │ logit    ┆ accuracy ┆ 0.75  │
        │ majority ┆ accuracy ┆ 0.5   │
        └──────────┴──────────┴───────┘
        """
        # Imported here, since it loads Altair.
        from polarseval.experiments.report import experiment_report

        return experiment_report(self, metric or self.metric, sizes, title)
