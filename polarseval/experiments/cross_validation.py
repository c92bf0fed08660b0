"""Several models fitted on the same splits, and the tables that compare them."""

from collections.abc import Sequence
from typing import Any, Literal, Unpack

import polars as pl

from polarseval.caching import cached_property
from polarseval.engine.result import floats, texts
from polarseval.errors import EvalError
from polarseval.experiments.dataset import Dataset
from polarseval.experiments.fitting import each, fit_split, named
from polarseval.experiments.learning import SIZES, learning_curve
from polarseval.experiments.results import Arguments, Results, require_read, unsupported
from polarseval.inference.intervals import LEVEL
from polarseval.inputs.options import FormulaOptions, unused
from polarseval.metrics.request import Request, request, requests
from polarseval.models.labels import require_level
from polarseval.queries import Queries
from polarseval.queries.keywords import public

Metrics = str | Sequence[str] | None
RunTest = Literal["auto", "paired_t", "corrected_t", "5x2cv", "wilcoxon", "bayes"]


@public
class CrossValidation:
    """An `Experiment` without its report, which is built from these tables."""

    def __init__(self, data: Dataset, models: Any, jobs: int) -> None:
        self.data, self.models, self.jobs = data, named(models), jobs
        data.require_trainable()
        tasks = [(name, split) for split in data.splits for name in self.models]
        fits = each(lambda task: fit_split(data, task[0], self.models[task[0]], task[1]), tasks, jobs, "Fitting")
        self.results = {
            name: Results(data, data.splits, fits[i :: len(self.models)]) for i, name in enumerate(self.models)
        }
        self._first = next(iter(self.results.values()))

    def __repr__(self) -> str:
        return f"Experiment({list(self.models)}, {len(self.data.rows):,} rows, {self.data.plan!r})"

    @property
    def predictions(self) -> pl.DataFrame:
        """One held-out prediction for each row that was tested: its first, if there are several.

        Returns
        -------
        DataFrame
            `repeat, fold, row, label`, any `group` and `weight`, and for each model `<name>` (the class) and any
            `<name>_score`. Every method of `df.eval` works on it.

        Examples
        --------
        >>> import polars as pl
        >>> import polarseval
        >>> df = pl.DataFrame({"hours": range(40), "passed": [0, 0, 0, 1] * 5 + [1, 1, 1, 0] * 5})
        >>> models = {"logit": polarseval.LogisticRegression()}
        >>> run = df.eval.cross_validate(models, "passed", ["hours"], plan=polarseval.KFold(4))
        >>> run.predictions.head(2).with_columns(pl.selectors.float().round(2))
        shape: (2, 6)
        ┌────────┬──────┬─────┬───────┬───────┬─────────────┐
        │ repeat ┆ fold ┆ row ┆ label ┆ logit ┆ logit_score │
        │ ---    ┆ ---  ┆ --- ┆ ---   ┆ ---   ┆ ---         │
        │ i32    ┆ i32  ┆ i64 ┆ i64   ┆ i64   ┆ f64         │
        ╞════════╪══════╪═════╪═══════╪═══════╪═════════════╡
        │ 1      ┆ 1    ┆ 0   ┆ 0     ┆ 0     ┆ 0.08        │
        │ 1      ┆ 1    ┆ 7   ┆ 1     ┆ 0     ┆ 0.17        │
        └────────┴──────┴─────┴───────┴───────┴─────────────┘
        """
        return self.all_predictions.unique("row", keep="first", maintain_order=True)

    @property
    def all_predictions(self) -> pl.DataFrame:
        """The held-out predictions of every split, in which a row may recur.

        Returns
        -------
        DataFrame
            The columns of `predictions`.

        Examples
        --------
        >>> import polars as pl
        >>> import polarseval
        >>> df = pl.DataFrame({"hours": range(40), "passed": [0, 0, 0, 1] * 5 + [1, 1, 1, 0] * 5})
        >>> models = {"logit": polarseval.LogisticRegression()}
        >>> run = df.eval.cross_validate(models, "passed", ["hours"], plan=polarseval.KFold(4, repeats=3))
        >>> run.predictions.height, run.all_predictions.height
        (40, 120)
        """
        columns: dict[str, pl.Series] = {}
        for name, results in self.results.items():
            names = {"prediction": name, "score": f"{name}_score"}
            columns |= {names.get(column.name, column.name): column for column in results.rows["test"]}
        return pl.DataFrame(columns)

    @cached_property
    def metric(self) -> str:
        """The default metric of `compare`, `learning_curve` and `report`.

        Returns
        -------
        str
            "cost" if there are costs, else "auc" where it is sound for all models, else "accuracy".

        Examples
        --------
        >>> import polars as pl
        >>> import polarseval
        >>> df = pl.DataFrame({"hours": range(40), "passed": [0, 0, 0, 1] * 5 + [1, 1, 1, 0] * 5})
        >>> models = {"logit": polarseval.LogisticRegression()}
        >>> run = df.eval.cross_validate(models, "passed", ["hours"], plan=polarseval.KFold(4))
        >>> run.metric
        'auc'
        """
        if self.data.settings.costs is not None:
            return "cost"
        scored = all(results.scored for results in self.results.values())
        return "auc" if scored and self.data.labels.classes.has_positive and not self._first.single_rows else "accuracy"

    def scores(self, metrics: Metrics = None, **options: Unpack[FormulaOptions]) -> pl.DataFrame:
        """Each split's results, training beside test.

        Parameters
        ----------
        metrics
            Names from `polarseval.catalog()`. The default is a short list. A metric is left out for a model that
            lacks the scores for it.
        **options
            The options of the metrics' formulas, such as `beta` or `costs`. One that no metric reads is refused.

        Returns
        -------
        DataFrame
            `model, repeat, fold, metric, train, test`.

        Examples
        --------
        >>> import polars as pl
        >>> import polarseval
        >>> df = pl.DataFrame({"hours": range(40), "passed": [0, 0, 0, 1] * 5 + [1, 1, 1, 0] * 5})
        >>> models = {"logit": polarseval.LogisticRegression()}
        >>> run = df.eval.cross_validate(models, "passed", ["hours"], plan=polarseval.KFold(2))
        >>> run.scores("accuracy")
        shape: (2, 6)
        ┌───────┬────────┬──────┬──────────┬───────┬──────┐
        │ model ┆ repeat ┆ fold ┆ metric   ┆ train ┆ test │
        │ ---   ┆ ---    ┆ ---  ┆ ---      ┆ ---   ┆ ---  │
        │ str   ┆ i32    ┆ i32  ┆ str      ┆ f64   ┆ f64  │
        ╞═══════╪════════╪══════╪══════════╪═══════╪══════╡
        │ logit ┆ 1      ┆ 1    ┆ accuracy ┆ 0.8   ┆ 0.65 │
        │ logit ┆ 1      ┆ 2    ┆ accuracy ┆ 0.65  ┆ 0.85 │
        └───────┴────────┴──────┴──────────┴───────┴──────┘
        """
        parts = []
        for model, asked in self._asked(metrics, options):
            train, test = (self.results[model].by_split(role, asked, options) for role in ("train", "test"))
            keys = pl.lit(model).alias("model"), "repeat", "fold", "metric"
            parts.append(test.select(*keys, train=train["value"], test="value"))
        as_given = pl.col("model").cast(pl.Enum(list(self.models)))
        return pl.concat(parts).sort(as_given, "repeat", "fold", maintain_order=True)

    def estimate(
        self, metrics: Metrics = None, *, ci: float = LEVEL, **options: Unpack[FormulaOptions]
    ) -> pl.DataFrame:
        """How would the fitted models do on new rows?

        The interval is that of the held-out rows, widened as far as the model overfits.

        Parameters
        ----------
        metrics
            Names from `polarseval.catalog()`. The default is a short list. A metric is left out for a model that
            lacks the scores for it.
        ci
            The level of the interval.
        **options
            The options of the metrics' formulas, such as `beta` or `costs`. One that no metric reads is refused.

        Returns
        -------
        DataFrame
            `model, metric, value, lower, upper, method`. The method is "mean" (of the splits), "pooled" (over all
            held-out rows, for one split or a metric that small test parts would bias), "0.632" or "0.632+".

        Examples
        --------
        >>> import polars as pl
        >>> import polarseval
        >>> df = pl.DataFrame({"hours": range(40), "passed": [0, 0, 0, 1] * 5 + [1, 1, 1, 0] * 5})
        >>> models = {"logit": polarseval.LogisticRegression(), "majority": polarseval.Majority()}
        >>> run = df.eval.cross_validate(models, "passed", ["hours"], plan=polarseval.KFold(4))
        >>> run.estimate("accuracy").with_columns(pl.selectors.float().round(2))
        shape: (2, 6)
        ┌──────────┬──────────┬───────┬───────┬───────┬────────┐
        │ model    ┆ metric   ┆ value ┆ lower ┆ upper ┆ method │
        │ ---      ┆ ---      ┆ ---   ┆ ---   ┆ ---   ┆ ---    │
        │ str      ┆ str      ┆ f64   ┆ f64   ┆ f64   ┆ str    │
        ╞══════════╪══════════╪═══════╪═══════╪═══════╪════════╡
        │ logit    ┆ accuracy ┆ 0.75  ┆ 0.6   ┆ 0.86  ┆ mean   │
        │ majority ┆ accuracy ┆ 0.5   ┆ 0.35  ┆ 0.65  ┆ mean   │
        └──────────┴──────────┴───────┴───────┴───────┴────────┘
        """
        require_level(ci)
        rows = [
            (model, asked.name, *self.results[model].estimate(asked, options, ci))
            for model, asked in self._asked(metrics, options)
        ]
        schema = texts("model", "metric") | floats("value", "lower", "upper") | texts("method")
        return pl.DataFrame(rows, schema, orient="row").fill_nan(None)

    def compare(
        self,
        metric: str | None = None,
        *,
        test: RunTest = "auto",
        alternative: Literal["two-sided", "greater", "less"] = "two-sided",
        baseline: str | None = None,
        rope: float = 0.0,
        ci: float = LEVEL,
        **options: Unpack[FormulaOptions],
    ) -> pl.DataFrame:
        """Is one model better than another?

        Parameters
        ----------
        metric
            A name from `polarseval.catalog()`. The default is the experiment's `metric`.
        test
            A test of `df.eval.compare_runs`. "auto" is the corrected t test; with one split, folds too small for the
            metric, or a calibration metric, it is that of `df.eval.compare` on the held-out rows.
        alternative
            "greater" or "less" makes the test one-sided.
        baseline
            The model to set the others against. The default is all pairs.
        rope
            For "bayes", the largest difference that does not matter.
        ci
            The level of the interval.
        **options
            The options of the metrics' formulas, such as `beta` or `costs`. One that no metric reads is refused.

        Returns
        -------
        DataFrame
            The columns of `compare_runs`, with `metric`.

        Examples
        --------
        >>> import polars as pl
        >>> import polarseval
        >>> df = pl.DataFrame({"hours": range(40), "passed": [0, 0, 0, 1] * 5 + [1, 1, 1, 0] * 5})
        >>> models = {"logit": polarseval.LogisticRegression(), "majority": polarseval.Majority()}
        >>> run = df.eval.cross_validate(models, "passed", ["hours"], plan=polarseval.KFold(4))
        >>> found = run.compare().select("model_a", "model_b", "difference", "p_value", "test")
        >>> found.with_columns(pl.selectors.float().round(2))
        shape: (1, 5)
        ┌─────────┬──────────┬────────────┬─────────┬─────────────┐
        │ model_a ┆ model_b  ┆ difference ┆ p_value ┆ test        │
        │ ---     ┆ ---      ┆ ---        ┆ ---     ┆ ---         │
        │ str     ┆ str      ┆ f64        ┆ f64     ┆ str         │
        ╞═════════╪══════════╪════════════╪═════════╪═════════════╡
        │ logit   ┆ majority ┆ 0.25       ┆ 0.09    ┆ corrected_t │
        └─────────┴──────────┴────────────┴─────────┴─────────────┘
        """
        require_level(ci)
        asked = request(metric or self.metric)
        models = [model for model, _ in self._asked(asked.name, options)]
        if lacking := [name for name in self.models if name not in models and (len(models) < 2 or name == baseline)]:
            raise unsupported(lacking, [asked.name])
        if test == "5x2cv" and [split.fold for split in self.data.splits] != [1, 2] * 5:
            raise EvalError('test="5x2cv" needs five repeats of two folds. Use plan=KFold(2, repeats=5).')
        folds = pl.concat(self._centred(model, asked, options) for model in models)
        chosen: dict[str, Any] = {"baseline": baseline, "ci": ci}

        # The spread of small test parts says little about a calibration metric, and nothing where it is undefined.
        calibration = asked.metric.reads.family == "probability" and not asked.metric.is_row_mean
        no_spread = len(self.data.splits) == 1 or self._first.single_rows or folds["value"].has_nulls()
        if test == "auto" and self._first.pools(asked) and (calibration or no_spread):
            if rope or alternative != "two-sided":
                raise unused("rope" if rope else "alternative", "a test= of the splits' results, not of held-out rows")
            return self._compare_rows(models, asked, self._first.options(asked, options) | chosen)
        test = "corrected_t" if test == "auto" else test
        chosen |= {"alternative": alternative, "rope": rope}
        if test in ("corrected_t", "bayes"):
            chosen["test_share"] = self.data.test_share
        found = Queries(folds).compare_runs("value", run=["repeat", "fold"], test=test, missing="drop", **chosen)
        return found.insert_column(2, pl.lit(asked.name).alias("metric"))

    def learning_curve(
        self, metric: str | None = None, *, sizes: Sequence[float] = SIZES, **options: Unpack[FormulaOptions]
    ) -> pl.DataFrame:
        """Would more rows help? `df.eval.learning_curve` for these models and splits.

        Parameters
        ----------
        metric
            A name from `polarseval.catalog()`. The default is the experiment's `metric`.
        sizes
            Shares of each training part, above 0 and up to 1.
        **options
            The options of the metrics' formulas, such as `beta` or `costs`. One that no metric reads is refused.

        Returns
        -------
        DataFrame
            `model, size, rows, metric, train, test`, and `lower, upper`: the 95% interval of `test`.

        Examples
        --------
        >>> import polars as pl
        >>> import polarseval
        >>> df = pl.DataFrame({"hours": range(40), "passed": [0, 0, 0, 1] * 5 + [1, 1, 1, 0] * 5})
        >>> models = {"rule": polarseval.OneR(3)}
        >>> run = df.eval.cross_validate(models, "passed", ["hours"], plan=polarseval.KFold(4))
        >>> curve = run.learning_curve("accuracy", sizes=[0.2, 1])
        >>> curve.select("rows", "train", "test").with_columns(pl.selectors.float().round(2))
        shape: (2, 3)
        ┌──────┬───────┬──────┐
        │ rows ┆ train ┆ test │
        │ ---  ┆ ---   ┆ ---  │
        │ i64  ┆ f64   ┆ f64  │
        ╞══════╪═══════╪══════╡
        │ 6    ┆ 0.79  ┆ 0.65 │
        │ 30   ┆ 0.78  ┆ 0.55 │
        └──────┴───────┴──────┘
        """
        return learning_curve(self.data, self.models, sizes, metric or self.metric, self.jobs, options, self.results)

    def _asked(self, metrics: Metrics, options: Arguments) -> list[tuple[str, Request]]:
        """Each model with each metric that it has the scores for."""
        listed = None if metrics is None else requests(metrics)
        pairs = [
            (model, asked)
            for model, results in self.results.items()
            for asked in filter(results.supports, listed or results.default_metrics(options))
        ]
        found = [asked for _, asked in pairs]
        if lacking := [asked.name for asked in listed or () if asked not in found]:
            raise unsupported(list(self.models), lacking)
        require_read(options, found)
        return pairs

    def _centred(self, model: str, asked: Request, options: Arguments) -> pl.DataFrame:
        """The splits' results, moved so that their mean is the estimate: small test parts bias some models more."""
        results, value = self.results[model], pl.col("value")
        if results.pools(asked):
            value += float(results.value(asked, options)) - value.mean()
        return results.by_split("test", asked, options).with_columns(value.fill_nan(None), model=pl.lit(model))

    def _compare_rows(self, models: list[str], asked: Request, options: dict[str, Any]) -> pl.DataFrame:
        rows, role = self.all_predictions, "prediction" if asked.metric.reads.family == "label" else "score"
        if role == "score":
            rows = rows.with_columns(rows[f"{name}_score"].alias(name) for name in models)
        options = {role: models, "cluster": self._first.cluster} | options
        found = Queries(rows).compare("label", metric=asked.name, **options).drop("fixed", "broken", strict=False)
        return found.insert_column(found.columns.index("p_value"), pl.lit(None, pl.Float64).alias("df"))
