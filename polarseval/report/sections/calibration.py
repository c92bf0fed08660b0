"""Whether the probabilities can be taken at their word."""

from collections.abc import Iterator
from functools import partial

import polars as pl

from polarseval import charts
from polarseval.inputs.task import Model
from polarseval.report import words
from polarseval.report.model import Block, Figure, Finding, Text
from polarseval.report.sections.ranking import MOST_CURVES, SIZE, weakest_classes
from polarseval.report.study import Study
from polarseval.report.tables import Row, Shown, estimate, table

BINS = 10
ROWS_IN_BIN = 25
SPLIT = ("miscalibration", "discrimination", "uncertainty")
# A ratio or slope within this factor of 1 is not worth a sentence.
TOLERANCE = 1.1


def calibration(study: Study) -> Iterator[Block | Finding]:
    if not study.scored:
        return
    faults = {model.name: study.sample.probability_fault(model) for model in study.models}
    models = [model for model in study.models if not faults[model.name]]
    if unfit := [name for name, fault in faults.items() if fault]:
        yield Text(f"The scores of {words.series(unfit)} are not probabilities, so they have no calibration to check.")
    if study.one_class and models:
        yield Text("Calibration needs rows of two classes.")
    if study.one_class or not models:
        return
    yield _diagram(study, models)
    mean = "" if study.binary else "_macro"
    tested = [f"calibration_slope{mean}", *["observed_expected"] * study.binary]
    split = [f"{name}{mean}" for name in SPLIT]
    found = pl.concat(
        [study.each("metrics", models, metrics=tested, ci=study.level), study.each("metrics", models, metrics=split)],
        how="diagonal",
    )
    results = {(row["model"], row["metric"]): row for row in found.to_dicts()}

    def column(metric: str) -> Shown:
        return lambda row: estimate()(results[row["model"], metric])

    titles = dict(
        zip(
            [*tested, *split],
            ["Slope", *["Observed / expected"] * study.binary, *map(words.heading, SPLIT)],
            strict=True,
        )
    )
    yield table(
        "calibration",
        "Calibration and the parts of the Brier score" + ", averaged over the classes" * (not study.binary),
        found,
        {"Model": "model"} | {title: column(metric) for metric, title in titles.items()},
        "A slope below 1 means probabilities that are too extreme. "
        + "Observed / expected below 1 means that they are too high. " * study.binary
        + "The Brier score is miscalibration less discrimination plus uncertainty"
        + ("." if study.binary or study.task.multilabel else ", summed over the classes."),
        shown=found.select("model").unique(maintain_order=True),
    )
    for model in filter(models.__contains__, study.ranked):
        yield from _faults(study, model, [results[model.name, metric] for metric in tested])


def _diagram(study: Study, models: list[Model]) -> Figure:
    caption = "On the diagonal, a stated probability is the rate observed."
    if study.binary:
        leaders = [model for model in study.ranked if model in models][:MOST_CURVES]
        models = [model for model in models if model in leaders]
        many = min(max(study.size // ROWS_IN_BIN, 3), BINS)
        bins = study.each("calibration", models, rough=True, binning="quantile", bins=many, ci=study.level)
        chart = partial(charts.calibration, study.drawn(bins), **study.look(models) | SIZE)
        return Figure("calibration", "Reliability", chart, caption)
    model = next(filter(models.__contains__, study.ranked))
    # Most of a class's probabilities are near 0, where bins of equal size would all lie.
    bins = study.ask("calibration", model, bins=BINS // 2, ci=study.level)
    bins, note = weakest_classes(study, model, bins)
    title = "Reliability of each class" + f": {model.name}" * (len(study.models) > 1)
    return Figure("calibration", title, partial(charts.calibration, bins, **SIZE), f"{caption} {note}".strip())


def _faults(study: Study, model: Model, results: list[Row]) -> Iterator[Finding]:
    """One sentence on a model's level, its spread or both, if either is off."""
    claims, evidence = [], []
    for row in reversed(results):
        value = row["value"]
        if row["lower"] is None or row["lower"] <= 1 <= row["upper"] or 1 / TOLERANCE < value < TOLERANCE:
            continue
        if not study.excludes(model, row["metric"], 1):
            continue
        if row["metric"] != "observed_expected":
            claims.append("is overconfident" if value < 1 else "is underconfident")
        else:
            claims.append(f"{'over' if value < 1 else 'under'}-predicts by {max(value, 1 / value):,.1f} times")
        evidence.append(
            words.with_interval(f"{words.metric_name(row['metric'])} {words.number(value)}", row, study.level)
        )
    if claims:
        yield Finding(
            "calibration", "warning", f"{model.name} {' and '.join(claims)}", "; ".join(evidence), "calibration"
        )
