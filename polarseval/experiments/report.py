"""An experiment's report: the Experiment section, beside the usual sections about the leading model."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, cast

import numpy as np
import polars as pl

from polarseval import charts
from polarseval.errors import EvalError
from polarseval.experiments.cross_validation import CrossValidation
from polarseval.experiments.learning import checked_sizes, learning_curve
from polarseval.experiments.plans import Plan, Split
from polarseval.experiments.training import trained
from polarseval.inference.intervals import LEVEL
from polarseval.metrics.request import request
from polarseval.models.logistic import LogisticRegression
from polarseval.report import Report, words
from polarseval.report.build import build
from polarseval.report.contest import MARGIN, Contest, with_standing
from polarseval.report.evaluation import sign
from polarseval.report.evidence import error
from polarseval.report.model import Block, Cell, Code, Facts, Picture, Section, Text, Verdict
from polarseval.report.questions import require_ranking
from polarseval.report.tables import Shown, looked_up, table
from polarseval.report.verdict import between, cautioned, comparisons_table

ESTIMATES = {
    "mean": "the mean over the splits",
    "pooled": "taken over all held-out rows",
    "0.632": "0.632 of the test result and 0.368 of the training result",
    "0.632+": "Efron and Tibshirani's 0.632+ blend of the test and training results",
}
TESTS = {
    "corrected_t": "Nadeau and Bengio's corrected t test over the splits, which allows for overlapping training parts",
    "mcnemar": "McNemar's exact test on the held-out rows",
    "delong": "DeLong's test on the held-out rows",
}


def experiment_report(run: CrossValidation, metric: str, sizes: Sequence[float], title: str | None) -> Report:
    require_ranking(metric)
    shares = checked_sizes(sizes) if len(sizes) else []
    story = _Story(run, metric)
    parts = [*story.plan(), *story.estimates(), *story.comparison()]
    parts += [story.folds(), *story.learning(shares), *story.regressions()]
    section = Section.of("experiment", parts)
    # The usual findings against chance and the majority take one fitted model as given, so they are left out. The
    # experiment's own allow for the luck of training.
    report = _of_held_out(run, story.best, title).with_section(section, without={"chance", "majority"})
    *sections, method = sorted(report.sections, key=lambda each: each.name != "experiment")
    blocks = [_call(run, metric, shares) if isinstance(block, Code) else block for block in method.blocks]
    subtitle = f"{words.series(run.models)} on {words.plural(len(run.data.rows), 'row')}"
    verdict = story.verdict if len(run.models) > 1 else story.against_baseline(report.tables["scorecard"])
    verdict = cautioned(verdict, [finding for section in sections for finding in section.findings])
    return replace(report, subtitle=subtitle, verdict=verdict, sections=[*sections, replace(method, blocks=blocks)])


def _call(run: CrossValidation, metric: str, sizes: Sequence[float]) -> Code:
    data, settings = run.data, run.data.settings
    plan = replace(cast(Any, data.plan), group=None) if isinstance(data.plan, Plan) else data.plan
    given = data.titles | {"features": data.features.columns, "plan": plan}
    given |= {name: getattr(settings, name) for name in ("costs", "classes", "positive", "missing")}
    lines = "".join(f"    {name}={value!r},\n" for name, value in given.items() if value is not None)
    return Code(f"df.eval.cross_validate(\n    models,\n{lines}).report(metric={metric!r}, sizes={sizes})")


def _of_held_out(run: CrossValidation, model: str, title: str | None) -> Report:
    """Each row counts once, however often the plan tested it."""
    results, label = run.results[model], run.data.labels.classes.title
    rows = results.rows["test"].unique("row", keep="first", maintain_order=True)
    options = results.options(request("cost"), {})
    options["cluster"] = "group" if "group" in rows else None
    if results.scored and not results.single_rows:
        options["score"] = pl.col("score").alias(model)
        options["logits"] = None if results.fits[0].probabilities else False
    columns = {"label": pl.col("label").alias(label), "prediction": pl.col("prediction").alias(model)}
    return build(rows, columns | options | {"title": title or "Experiment"})


class _Story:
    """The parts of the section, in the order in which they are read."""

    def __init__(self, run: CrossValidation, metric: str) -> None:
        self.run, self.metric, self.name = run, metric, words.metric_name(metric)
        self.primary = run.estimate(metric)
        # By the test results alone, as in the paired test: a 0.632 estimate rewards memorising.
        tested = np.array([run.results[model].value(request(metric), {}) for model in self.primary["model"]])
        self.primary = self.primary[np.argsort(-sign(metric) * tested, kind="stable")]
        self.best: str = self.primary["model"][0]
        self.look: charts.Look = {"models": list(run.models)}

    def plan(self) -> Iterator[Block]:
        data = self.run.data
        train, test = (np.mean([len(getattr(split, role)) for split in data.splits]) for role in ("train", "test"))
        seed = f", seed {data.plan.seed}" if hasattr(data.plan, "seed") else ""
        facts = {
            "Plan": Cell(type(data.plan).__name__, words.plural(len(data.splits), "split") + seed),
            "Rows": Cell(words.count(len(data.rows)), f"{words.count(data.dropped)} dropped" * (data.dropped > 0)),
            "A split": Cell(f"{train:,.0f} : {test:,.0f}", "training : test"),
            "Features": Cell(words.count(data.features.width)),
        }
        if data.group is not None:
            facts["Groups"] = Cell(words.count(data.group.n_unique()), f"by {data.group.name}")
        yield Facts(facts)
        which = f"{self.best}, which leads in {self.name}" if len(self.run.models) > 1 else self.best
        yield Text(
            f"The later sections are about {which}. They pool its held-out predictions, one for each row, so their "
            "figures can differ a little from those here."
        )

    def estimates(self) -> Iterator[Block]:
        usual = self.run.estimate().filter(pl.col("metric") != self.metric)
        frame = pl.concat([self.primary, usual])
        columns: dict[str, Shown] = {"Metric": lambda row: words.metric_title(row["metric"])}
        for model in self.run.models:
            columns[f"{model} " if model == "Metric" else model] = looked_up(frame.filter(model=model), "metric")
        note = f"Each value has its {LEVEL:.0%} confidence interval."
        note += f" The {self.name} is {ESTIMATES[self.primary['method'][0]]}."
        shown = frame.unique("metric", maintain_order=True)
        yield table("estimates", "Expected results on new rows", frame, columns, note, shown=shown)
        evidence = words.measured(self.metric, self.primary.row(0, named=True), LEVEL)
        self.verdict = Verdict(
            self.best, None, "single", f"What to expect of {self.best} on new rows", evidence, target="row-estimates-1"
        )

    def against_baseline(self, scorecard: pl.DataFrame) -> Verdict:
        """The verdict on a lone model, if the scorecard has the trivial baseline's value."""
        row = self.primary.row(0, named=True)
        known: Any = scorecard.filter(metric=self.metric)["baseline"].drop_nulls() if "baseline" in scorecard else []
        if not len(known) or row["lower"] is None:
            return self.verdict
        beats = row["lower"] > known[0] if sign(self.metric) > 0 else row["upper"] < known[0]
        claim = f"{self.best} {'beats' if beats else 'is not shown to beat'} the trivial baseline on new rows"
        return replace(self.verdict, claim=claim)

    def folds(self) -> Block:
        chart = charts.folds(self.run.scores(self.metric), metric=self.metric, **self.look)
        caption = "A training result far better than the test result means that the model overfits."
        return Picture("folds", "Each split, training against test", chart, caption)

    def comparison(self) -> Iterator[Block]:
        if self.primary.height < 2:
            return
        found = self.run.compare(self.metric)
        values = dict(self.primary.select("model", "value").rows())
        margin = MARGIN * error(self.metric, values[self.best] or 0)
        own = found.filter((pl.col("model_a") == self.best) | (pl.col("model_b") == self.best))
        leads = pl.from_dicts([_from_side(row, self.best) for row in own.to_dicts()], found.schema)
        leads = with_standing(leads, self.metric, LEVEL, margin, len(self.run.data.rows), values)
        how = TESTS.get(found["test"][0], "A paired test on the held-out rows")
        note = f"{how}. The p-values are corrected for the number of pairs (Holm)."
        note += f" A lead matters if it is over the margin of {words.number(margin)}."
        shown = replace(comparisons_table("paired_tests", leads, note), frame=found)
        self.verdict = between(Contest(leads, margin), shown, LEVEL)
        yield shown

    def learning(self, sizes: Sequence[float]) -> Iterator[Block]:
        run, points = self.run, []
        for name in (name for name in run.models if name in self.primary["model"]):
            faults = []
            for size in sizes:
                try:
                    models = {name: run.models[name]}
                    points.append(learning_curve(run.data, models, [size], self.metric, run.jobs, {}, run.results))
                except EvalError as refusal:
                    faults.append(refusal)
            if faults:
                yield Text(f"The learning curve lacks {words.plural(len(faults), 'point')}. {faults[-1]}")
        if points:
            chart = charts.learning_curve(pl.concat(points), metric=self.metric, **self.look)
            caption = "A test result that is still improving calls for more rows."
            yield Picture("learning_curve", "Learning curve", chart, caption)

    def regressions(self) -> Iterator[Block]:
        data = self.run.data
        for name, model in self.run.models.items():
            if not isinstance(model, LogisticRegression):
                continue
            if model.positive is None and len(data.labels.values) == 2:
                known = data.labels.classes
                model = replace(model, positive=known.positive if known.has_positive else data.labels.values[1])
            try:
                terms = trained(data, model, Split(1, 1, np.arange(len(data.rows)), np.arange(0))).coefficients()
            except EvalError as refusal:
                yield Text(f"The odds ratios of {name} are not computed: {refusal}")
                continue
            of = "each class against the first" if model.positive is None else f"the class {words.name(model.positive)}"
            caption = f"For {of}, per unit of each term, fitted to all rows"
            caption += f" and shrunk towards 1 by l2={model.l2:g}." if model.l2 else "."
            chart = charts.odds_ratios(terms)
            yield Picture(f"odds_ratios_{name}", f"Odds ratios of {name}", chart, caption)


def _from_side(row: dict[str, Any], model: str) -> dict[str, Any]:
    """A comparison with this model as `model_a`."""
    if row["model_a"] == model:
        return row
    opposite = {"difference": "difference", "lower": "upper", "upper": "lower"}
    negated = {name: row[source] and -row[source] for name, source in opposite.items()}
    return row | negated | {"model_a": model, "model_b": row["model_a"]}
