"""Several models fitted on the same splits."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, Unpack

import polars as pl

from polarseval.caching import cached_property
from polarseval.engine.result import floats, texts
from polarseval.errors import EvalError, listing
from polarseval.experiments.dataset import Dataset
from polarseval.experiments.fitting import each, fit_split, named
from polarseval.experiments.learning import SIZES, learning_curve
from polarseval.experiments.results import Results
from polarseval.inference.intervals import LEVEL
from polarseval.inputs.options import FormulaOptions, Settings
from polarseval.metrics.request import request, requests
from polarseval.queries import Queries
from polarseval.queries.comparisons import pairs_of

if TYPE_CHECKING:
    from polarseval.report import Report

Metrics = str | Sequence[str] | None
RunTest = Literal["auto", "paired_t", "corrected_t", "5x2cv", "wilcoxon", "bayes"]


class Experiment:
    """The result of `cross_validate`. A metric that a model lacks the scores for is left out for that model."""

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

    @cached_property
    def predictions(self) -> pl.DataFrame:
        """The held-out rows: `repeat, fold, row, label`, and for each model `<name>` and any `<name>_score`.

        Where a plan tests a row more than once, give intervals and tests `cluster="row"`.

        >>> run = df.eval.cross_validate({"rule": polarseval.OneR(2)}, "label", "score", plan=polarseval.KFold(2))
        >>> run.predictions.columns
        ['repeat', 'fold', 'row', 'label', 'rule', 'rule_score']
        """
        columns: dict[str, pl.Series] = {}
        for name, results in self.results.items():
            names = {"prediction": name, "score": f"{name}_score"}
            columns |= {names.get(column.name, column.name): column for column in results.rows("test")}
        return pl.DataFrame(columns)

    def scores(self, metrics: Metrics = None, **options: Unpack[FormulaOptions]) -> pl.DataFrame:
        """Each split's results, training beside test: `model, repeat, fold, metric, train, test`.

        >>> run = df.eval.cross_validate(polarseval.Majority(), "label", "score", plan=polarseval.KFold(2))
        >>> run.scores("accuracy").select("fold", "train", "test").rows()
        [(1, 0.75, 0.5), (2, 0.5, 0.75)]
        """
        parts = []
        for model, names in self._metrics(metrics, options).items():
            train, test = (self.results[model].by_fold(role, names, dict(options)) for role in ("train", "test"))
            keys = pl.lit(model).alias("model"), "repeat", "fold", "metric"
            parts.append(test.select(*keys, train=train["value"], test="value"))
        return pl.concat(parts)

    def estimate(
        self, metrics: Metrics = None, *, ci: float = LEVEL, **options: Unpack[FormulaOptions]
    ) -> pl.DataFrame:
        """How each model would do on new rows: `model, metric, value, lower, upper, method`.

        The mean over the splits, with Nadeau and Bengio's interval but never less than the rows allow; for
        `Bootstrap632`, blended with the training result. The held-out rows are pooled instead where there is one
        split, or folds too small for the metric.

        >>> run = df.eval.cross_validate(polarseval.Majority(), "label", "score", plan=polarseval.LeaveOneOut())
        >>> run.estimate("accuracy").select("value", "method").row(0)
        (0.625, 'mean, corrected_t')
        """
        Settings.of(ci=ci)
        rows = [
            (model, name, *estimate)
            for model, names in self._metrics(metrics, options).items()
            for name, estimate in self.results[model].estimates(names, ci or LEVEL, dict(options)).items()
        ]
        schema = texts("model", "metric") | floats("value", "lower", "upper") | texts("method")
        return pl.DataFrame(rows, schema, orient="row")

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
        """Is one model better? The columns of `compare_runs`, with `metric`, from the test results.

        "auto" is the corrected t test. With one split, or folds too small for the metric, it is the test of
        `df.eval.compare` on the held-out rows.

        >>> models = {"rule": polarseval.OneR(1), "majority": polarseval.Majority()}
        >>> run = df.eval.cross_validate(models, "label", "score", plan=polarseval.KFold(3))
        >>> run.compare().select("model_a", "model_b", "metric", "test").row(0)
        ('rule', 'majority', 'auc', 'corrected_t')
        """
        asked = request(metric or self.metric)
        models = list(self._metrics(asked.name, options))
        if lacking := [name for name in self.models if name not in models and (len(models) < 2 or name == baseline)]:
            raise _unsupported(lacking, [asked.name])
        pairs_of(models, baseline)
        folds = pl.concat(
            self.results[name].by_fold("test", [asked.name], dict(options)).with_columns(model=pl.lit(name))
            for name in models
        )
        if test == "auto" and self._first.pools(asked, folds["value"]):
            if alternative != "two-sided":
                raise EvalError("The test on held-out rows is two-sided. Leave out alternative=, or use KFold.")
            return self._compare_rows(models, asked.name, baseline, ci, options)
        found = Queries(folds).compare_runs(
            "value",
            run=["repeat", "fold"],
            test="corrected_t" if test == "auto" else test,
            alternative=alternative,
            test_share=self.data.test_share,
            rope=rope,
            baseline=baseline,
            ci=ci,
            missing="drop",
        )
        return found.insert_column(2, pl.lit(asked.name).alias("metric"))

    def learning_curve(
        self, metric: str | None = None, *, sizes: Sequence[float] = SIZES, **options: Unpack[FormulaOptions]
    ) -> pl.DataFrame:
        """The frame of `df.eval.learning_curve` for these models and splits, by default in the metric of `compare`.

        >>> run = df.eval.cross_validate(polarseval.Majority(), "label", "score", plan=polarseval.KFold(2))
        >>> run.learning_curve(sizes=[0.5, 1.0])["rows"].to_list()
        [2, 4]
        """
        Settings.parse(options, FormulaOptions)
        return learning_curve(
            self.data, self.models, sizes, metric or self.metric, self.jobs, dict(options), self.results
        )

    def report(
        self, *, metric: str | None = None, sizes: Sequence[float] = SIZES, title: str | None = None
    ) -> "Report":
        """The report, with the Experiment section. Its learning curve refits the models; `sizes=[]` leaves it out.

        >>> run = df.eval.cross_validate(polarseval.OneR(1), "label", "score", plan=polarseval.KFold(2))
        >>> run.report(sizes=[]).tables["estimates"]["model"][0]
        'OneR'
        """
        from polarseval.experiments.report import experiment_report

        return experiment_report(self, metric or self.metric, sizes, title)

    @cached_property
    def metric(self) -> str:
        """The default for comparisons: cost if there are costs, else AUC where it is sound for all, else accuracy."""
        if self.data.settings.costs is not None:
            return "cost"
        scored = all(results.scored for results in self.results.values())
        return "auc" if scored and self.data.labels.classes.has_positive and not self._first.single_rows else "accuracy"

    def _metrics(self, metrics: Metrics, options: Mapping[str, Any]) -> dict[str, list[str]]:
        """The metrics of each model that has any."""
        Settings.parse(options, FormulaOptions)
        if metrics is None:
            return {model: results.default_metrics() for model, results in self.results.items()}
        asked = requests(metrics)
        found = {model: [r.name for r in asked if results.supports(r)] for model, results in self.results.items()}
        if lacking := [r.name for r in asked if not any(r.name in names for names in found.values())]:
            raise _unsupported(list(self.models), lacking)
        return {model: names for model, names in found.items() if names}

    def _compare_rows(
        self, models: list[str], metric: str, baseline: str | None, ci: float, options: Mapping[str, Any]
    ) -> pl.DataFrame:
        rows = self.predictions
        shared: dict[str, Any] = self._first.options(rows) | {"cluster": self._first.cluster(rows), "ci": ci, **options}
        if request(metric).metric.reads.family == "label":
            found = Queries(rows).compare("label", models, metric=metric, baseline=baseline, **shared)
        else:
            rows = rows.with_columns(rows[f"{name}_score"].alias(name) for name in models)
            found = Queries(rows).compare("label", score=models, metric=metric, baseline=baseline, **shared)
        return found.insert_column(found.columns.index("p_value"), pl.lit(None, pl.Float64).alias("df"))


def _unsupported(models: Sequence[str], metrics: Sequence[str]) -> EvalError:
    return EvalError(
        f"{listing(metrics)} needs scores that {listing(models)} cannot give: predict_proba, or for ranking metrics "
        "decision_function. Choose a metric of the predicted classes."
    )
