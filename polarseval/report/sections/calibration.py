"""Whether the probabilities can be taken at their word."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import polars as pl

from polarseval import charts
from polarseval.errors import EvalError
from polarseval.inputs.task import Model
from polarseval.report import words
from polarseval.report.call import as_code
from polarseval.report.contest import searched
from polarseval.report.context import ReportContext, once
from polarseval.report.evidence import LEAST_SHARE, at_stake, excess, search_alpha
from polarseval.report.model import Block, Cell, Finding, Picture, Text
from polarseval.report.sections.ranking import MOST_CURVES, SIZE, weakest_classes
from polarseval.report.tables import Row, Shown, estimate, looked_up, table

BINS = 10
ROWS_IN_BIN = 25
SPLIT = ("miscalibration", "discrimination", "uncertainty")
MOST_CLASSES = 30
OPTIONS = ("positive", "classes", "logits", "weight", "count")
# Probabilities that are off by a factor cost far less than as many times the errors would.
SHARE = 0.25


def calibration(context: ReportContext) -> Iterator[Block | Finding]:
    if not context.scored:
        return
    models = [model for model in context.models if context.has_probabilities(model)]
    if unfit := [model.name for model in context.models if model not in models]:
        yield Text(f"The scores of {words.series(unfit)} are not probabilities, so they have no calibration to check.")
    if context.one_class and models:
        yield Text("Calibration needs rows of two classes.")
    if context.one_class or not models:
        return
    yield _diagram(context, models)
    mean = "" if context.binary or _top_label(context) else "_macro"
    # The heading of each metric that is tested against 1, and of each part of the Brier score.
    tested = {f"calibration_slope{mean}": "Slope"} | ({} if mean else {"observed_expected": "Observed / expected"})
    split = {f"{name}{mean}": words.heading(name) for name in SPLIT}
    tests = pl.concat(_ask(context, model, "metrics", metrics=list(tested), ci=context.level) for model in models)
    found = pl.concat(
        [tests, *(_ask(context, model, "metrics", metrics=list(split)) for model in models)], how="diagonal"
    )
    faults = {model.name: _faults(context, model, tests.filter(model=model.name)) for model in models}
    # With many classes, trying the remedy would take longer than all the rest of the report.
    tried = [] if _top_label(context) else searched(context)
    gains = {model.name: _gain(context, model) for model in tried if faults.get(model.name)}
    columns: dict[str, Shown] = {"Model": lambda row: Cell(row["model"], " and ".join(faults[row["model"]]))}
    columns |= {title: looked_up(found.filter(metric=metric), "model") for metric, title in (tested | split).items()}
    if any(gains.values()):
        columns["Log loss, if calibrated"] = lambda row: gains.get(row["model"]) or Cell("")
    whose = ", of the highest probability" if _top_label(context) else ", averaged over the classes" * bool(mean)
    note = "A slope below 1 means probabilities that are too extreme. "
    note += "Observed / expected below 1 means that they are too high. " * (not mean)
    note += "The Brier score is miscalibration less discrimination plus uncertainty"
    note += ", summed over the classes." if mean and not context.task.multilabel else "."
    each = found.select("model").unique(maintain_order=True)
    shown = table(
        "calibration", f"Calibration and the parts of the Brier score{whose}", found, columns, note, shown=each
    )
    yield shown
    if mean and context.best in models:
        yield from _class_levels(context, context.best) if context.class_sizes.height <= MOST_CLASSES else ()
    for name, rows in ((name, rows) for name, rows in faults.items() if rows):
        evidence = "; ".join(words.measured(row["metric"], row, context.level) for row in rows.values())
        worst = max(rows.values(), key=lambda row: excess(row["metric"], row["value"], 1))
        helps = gains.get(name, True) and not (context.task.multilabel or (context.binary and context.best.classes))
        remedy = _remedy(context, name, gains.get(name)) if helps else ""
        size = at_stake(excess(worst["metric"], worst["value"], 1), SHARE)
        yield Finding(
            "calibration",
            "warning",
            f"{name} {' and '.join(rows)}",
            evidence,
            shown.target(model=name),
            name,
            worst["metric"],
            remedy,
            size,
        )


def _class_levels(context: ReportContext, model: Model) -> Iterator[Block | Finding]:
    """The classes whose probabilities are too high or too low throughout, which no slope shows."""
    classes, level = model.classes or [], 1 - search_alpha(context.level) / len(model.classes or [None])

    def measured(names: Iterable[Any], ci: float) -> list[dict[str, Any]]:
        own: dict[str, Any] = {"metrics": "observed_expected", "ci": ci}
        rows = (context.ask("metrics", model, positive=x, **own).row(0, named=True) | {"class": x} for x in names)
        return [row for row in rows if _is_off(row)]

    rows = measured((row["class"] for row in measured(classes, level)), context.level)
    if rows:
        rows.sort(key=lambda row: -excess(row["metric"], row["value"], 1))
        columns: dict[str, Shown] = {"Class": lambda row: Cell(words.name(row["class"]), _level(row["value"]))}
        title = f"Classes whose probabilities{context.of(model)} are off"
        shown = table("class_levels", title, pl.from_dicts(rows), columns | {"Observed / expected": estimate()})
        yield shown
        row = rows[0]
        claim = f"{model.name} {_level(row['value'])} for the class {words.name(row['class'])}"
        evidence = words.measured(row["metric"], row, context.level)
        size = at_stake(excess(row["metric"], row["value"], 1), SHARE)
        yield Finding("calibration", "warning", claim, evidence, shown.anchor(0), model.name, row["metric"], size=size)


def _is_off(row: Row) -> bool:
    clear = row["lower"] is not None and not row["lower"] <= 1 <= row["upper"]
    return clear and excess(row["metric"], row["value"], 1) >= LEAST_SHARE


def _level(ratio: float) -> str:
    return f"{'over' if ratio < 1 else 'under'}-predicts" + (f" by {max(ratio, 1 / ratio):,.1f} times" if ratio else "")


def _top_label(context: ReportContext) -> bool:
    """With many classes each has too few rows to check, so it is the probability of the predicted one that is."""
    return not (context.binary or context.task.multilabel) and context.class_sizes.height > MOST_CLASSES


@once
def _confidences(context: ReportContext, model: Model) -> pl.DataFrame:
    right = context.highest(model) == pl.col("label").cast(context.task.rules.dtype)
    return context.rows_of(model).select(
        pl.selectors.by_name("weight", "count", "cluster", require_all=False),
        label=right,
        score=pl.max_horizontal(model.scores),
    )


def _ask(context: ReportContext, model: Model, method: str, **own: Any) -> pl.DataFrame:
    if not _top_label(context):
        return context.ask(method, model, **own)
    own |= {"classes": None, "positive": None, "score": [pl.col("score").alias(model.name)]} | (
        {"costs": None} if method == "metrics" else {}
    )
    found: pl.DataFrame = context.query(method, _confidences(context, model), "label", **own)
    return found


def _diagram(context: ReportContext, models: list[Model]) -> Picture:
    caption = "On the diagonal, a stated probability is the rate observed."
    leaders = [model for model in context.ranked if model in models][:MOST_CURVES]
    if context.binary or _top_label(context):
        models = [model for model in models if model in leaders]
        many = min(max(context.size // ROWS_IN_BIN, 3), BINS)
        bins = pl.concat(
            _ask(context, x, "calibration", binning="quantile", bins=many, ci=context.level) for x in models
        )
        chart = partial(charts.calibration, context.drawn(bins), **context.look(models) | SIZE)
        return Picture(
            "calibration", "Reliability" + " of the highest probability" * _top_label(context), chart, caption
        )
    model = leaders[0]
    # Most of a class's probabilities are near 0, where bins of equal size would all lie.
    bins, note = weakest_classes(context, model, "calibration", bins=BINS // 2, ci=context.level)
    title = "Reliability of each class" + f": {model.name}" * (len(context.models) > 1)
    return Picture("calibration", title, partial(charts.calibration, bins, **SIZE), f"{caption} {note}".strip())


def _faults(context: ReportContext, model: Model, results: pl.DataFrame) -> dict[str, dict[str, Any]]:
    """What is off in a model's level or spread, in words, with the result that shows it."""
    found, level = {}, 1 - search_alpha(context.level) / len(context.models)
    for row in filter(_is_off, reversed(results.to_dicts())):
        if _is_off(_ask(context, model, "metrics", metrics=row["metric"], ci=level).row(0, named=True)):
            spread = "is overconfident" if row["value"] < 1 else "is underconfident"
            found[_level(row["value"]) if row["metric"] == "observed_expected" else spread] = row
    return found


def _gain(context: ReportContext, model: Model) -> Cell | None:
    """The log loss after `calibrate` and before, on held-out rows, if calibrating helps."""
    rows = context.rows_of(model)
    method = "temperature" if model.classes and not context.binary else "auto"
    try:
        fitted: Any = context.query(
            "calibrate",
            rows,
            "label",
            score=context.score(model),
            method=method,
            cluster="cluster" if "cluster" in rows else None,
        )
        before, after = fitted.summary().filter(metric="log_loss").select("before", "after").row(0)
    except EvalError:
        return None
    return Cell(words.number(after), f"now {words.number(before)}") if after is not None and after < before else None


def _remedy(context: ReportContext, model: str, gain: Cell | None) -> str:
    given = vars(context.settings)
    scores = "score" if given["score"] is None else given["score"]
    if context.task.several:
        one_each = isinstance(scores, list | tuple) and len(scores) == len(context.models)
        scores = scores[context.names.index(model)] if one_each else model
    options = (f", {name}={as_code(given[name])}" for name in OPTIONS if given[name] is not None)
    call = f"df.eval.calibrate({context.title('label')!r}, {as_code(scores)}{''.join(options)})"
    if gain is None:
        return f"To mend that, use\n{call}"
    return f"Calibrating takes its held-out log loss from {gain.detail.removeprefix('now ')} to {gain.text}:\n{call}"
