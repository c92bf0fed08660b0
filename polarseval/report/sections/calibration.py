"""Whether the probabilities can be taken at their word."""

from collections.abc import Iterator
from functools import partial

import polars as pl

from polarseval import charts
from polarseval.inputs.task import Model
from polarseval.report import words
from polarseval.report.context import ReportContext
from polarseval.report.model import Block, Finding, Picture, Text
from polarseval.report.sections.ranking import MOST_CURVES, SIZE, weakest_classes
from polarseval.report.tables import looked_up, table

BINS = 10
ROWS_IN_BIN = 25
SPLIT = ("miscalibration", "discrimination", "uncertainty")
# A ratio or slope within this factor of 1 is not worth a sentence.
TOLERANCE = 1.1


def calibration(context: ReportContext) -> Iterator[Block | Finding]:
    if not context.scored:
        return
    faults = {model.name: context.sample.probability_fault(model) for model in context.models}
    models = [model for model in context.models if not faults[model.name]]
    if unfit := [name for name, fault in faults.items() if fault]:
        yield Text(f"The scores of {words.series(unfit)} are not probabilities, so they have no calibration to check.")
    if context.one_class and models:
        yield Text("Calibration needs rows of two classes.")
    if context.one_class or not models:
        return
    yield _diagram(context, models)
    mean = "" if context.binary else "_macro"
    # The heading of each metric that is tested against 1, and of each part of the Brier score.
    tested = {f"calibration_slope{mean}": "Slope"}
    if context.binary:
        tested["observed_expected"] = "Observed / expected"
    split = {f"{name}{mean}": words.heading(name) for name in SPLIT}
    tests = context.each("metrics", models, metrics=list(tested), ci=context.level)
    found = pl.concat([tests, context.each("metrics", models, metrics=list(split))], how="diagonal")
    columns = {title: looked_up(found.filter(metric=metric), "model") for metric, title in (tested | split).items()}
    yield table(
        "calibration",
        "Calibration and the parts of the Brier score" + ", averaged over the classes" * (not context.binary),
        found,
        {"Model": "model", **columns},
        "A slope below 1 means probabilities that are too extreme. "
        + "Observed / expected below 1 means that they are too high. " * context.binary
        + "The Brier score is miscalibration less discrimination plus uncertainty"
        + ("." if context.binary or context.task.multilabel else ", summed over the classes."),
        shown=found.select("model").unique(maintain_order=True),
    )
    for model in context.ranked:
        yield from _faults(context, model, tests.filter(model=model.name))


def _diagram(context: ReportContext, models: list[Model]) -> Picture:
    caption = "On the diagonal, a stated probability is the rate observed."
    leaders = [model for model in context.ranked if model in models][:MOST_CURVES]
    if context.binary:
        models = [model for model in models if model in leaders]
        many = min(max(context.size // ROWS_IN_BIN, 3), BINS)
        bins = context.each("calibration", models, binning="quantile", bins=many, ci=context.level)
        chart = partial(charts.calibration, context.drawn(bins), **context.look(models) | SIZE)
        return Picture("calibration", "Reliability", chart, caption)
    model = leaders[0]
    # Most of a class's probabilities are near 0, where bins of equal size would all lie.
    bins = context.ask("calibration", model, bins=BINS // 2, ci=context.level)
    bins, note = weakest_classes(context, model, bins)
    title = "Reliability of each class" + f": {model.name}" * (len(context.models) > 1)
    return Picture("calibration", title, partial(charts.calibration, bins, **SIZE), f"{caption} {note}".strip())


def _faults(context: ReportContext, model: Model, results: pl.DataFrame) -> Iterator[Finding]:
    """One sentence on a model's level, its spread or both, if either is off."""
    claims, evidence = [], []
    for row in reversed(results.to_dicts()):
        value = row["value"]
        if row["lower"] is None or row["lower"] <= 1 <= row["upper"] or 1 / TOLERANCE < value < TOLERANCE:
            continue
        if not context.excludes(model, row["metric"], 1):
            continue
        if row["metric"] != "observed_expected":
            claims.append("is overconfident" if value < 1 else "is underconfident")
        else:
            claims.append(f"{'over' if value < 1 else 'under'}-predicts by {max(value, 1 / value):,.1f} times")
        evidence.append(context.evidence(row))
    if claims:
        yield Finding("calibration", "warning", f"{model.name} {' and '.join(claims)}", "; ".join(evidence))
