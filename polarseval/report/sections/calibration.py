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
from polarseval.report.tables import Row, Shown, estimate, table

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
    tested = [f"calibration_slope{mean}", *["observed_expected"] * context.binary]
    split = [f"{name}{mean}" for name in SPLIT]
    found = pl.concat(
        [
            context.each("metrics", models, metrics=tested, ci=context.level),
            context.each("metrics", models, metrics=split),
        ],
        how="diagonal",
    )
    results = {(row["model"], row["metric"]): row for row in found.to_dicts()}

    def column(metric: str) -> Shown:
        return lambda row: estimate()(results[row["model"], metric])

    titles = dict(
        zip(
            [*tested, *split],
            ["Slope", *["Observed / expected"] * context.binary, *map(words.heading, SPLIT)],
            strict=True,
        )
    )
    yield table(
        "calibration",
        "Calibration and the parts of the Brier score" + ", averaged over the classes" * (not context.binary),
        found,
        {"Model": "model"} | {title: column(metric) for metric, title in titles.items()},
        "A slope below 1 means probabilities that are too extreme. "
        + "Observed / expected below 1 means that they are too high. " * context.binary
        + "The Brier score is miscalibration less discrimination plus uncertainty"
        + ("." if context.binary or context.task.multilabel else ", summed over the classes."),
        shown=found.select("model").unique(maintain_order=True),
    )
    for model in filter(models.__contains__, context.ranked):
        yield from _faults(context, model, [results[model.name, metric] for metric in tested])


def _diagram(context: ReportContext, models: list[Model]) -> Picture:
    caption = "On the diagonal, a stated probability is the rate observed."
    if context.binary:
        leaders = [model for model in context.ranked if model in models][:MOST_CURVES]
        models = [model for model in models if model in leaders]
        many = min(max(context.size // ROWS_IN_BIN, 3), BINS)
        bins = context.each("calibration", models, binning="quantile", bins=many, ci=context.level)
        chart = partial(charts.calibration, context.drawn(bins), **context.look(models) | SIZE)
        return Picture("calibration", "Reliability", chart, caption)
    model = next(filter(models.__contains__, context.ranked))
    # Most of a class's probabilities are near 0, where bins of equal size would all lie.
    bins = context.ask("calibration", model, bins=BINS // 2, ci=context.level)
    bins, note = weakest_classes(context, model, bins)
    title = "Reliability of each class" + f": {model.name}" * (len(context.models) > 1)
    return Picture("calibration", title, partial(charts.calibration, bins, **SIZE), f"{caption} {note}".strip())


def _faults(context: ReportContext, model: Model, results: list[Row]) -> Iterator[Finding]:
    """One sentence on a model's level, its spread or both, if either is off."""
    claims, evidence = [], []
    for row in reversed(results):
        value = row["value"]
        if row["lower"] is None or row["lower"] <= 1 <= row["upper"] or 1 / TOLERANCE < value < TOLERANCE:
            continue
        if not context.excludes(model, row["metric"], 1):
            continue
        if row["metric"] != "observed_expected":
            claims.append("is overconfident" if value < 1 else "is underconfident")
        else:
            claims.append(f"{'over' if value < 1 else 'under'}-predicts by {max(value, 1 / value):,.1f} times")
        evidence.append(
            words.with_interval(f"{words.metric_name(row['metric'])} {words.number(value)}", row, context.level)
        )
    if claims:
        yield Finding(
            "calibration", "warning", f"{model.name} {' and '.join(claims)}", "; ".join(evidence), "calibration"
        )
