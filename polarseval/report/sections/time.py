"""Whether the model holds up from period to period."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from polarseval import charts
from polarseval.report import words
from polarseval.report.evidence import is_material, search_alpha
from polarseval.report.grid import round_step
from polarseval.report.model import Block, Figure, Finding, Text
from polarseval.report.study import Study, sign

MOST_PERIODS, FEWEST_PERIODS = 26, 4
ROWS_IN_PERIOD = 100
MOST_LINES = 4
UNITS = {
    "1m": ("minute", timedelta(minutes=1)),
    "10m": ("ten minutes", timedelta(minutes=10)),
    "1h": ("hour", timedelta(hours=1)),
    "6h": ("six hours", timedelta(hours=6)),
    "1d": ("day", timedelta(days=1)),
    "1w": ("week", timedelta(weeks=1)),
    "1mo": ("month", timedelta(days=30)),
    "1q": ("quarter", timedelta(days=91)),
    "1y": ("year", timedelta(days=365)),
    "10y": ("decade", timedelta(days=3652)),
    "100y": ("century", timedelta.max),
}


def time(study: Study) -> Iterator[Block | Finding]:
    if not study.keys["time"]:
        return
    (column,) = study.keys["time"]
    if not study.span or study.span[0] == study.span[1]:
        yield Text(f"Column {study.title(column)} has fewer than two different times, so there is no trend to show.")
        return
    unit, period = _periods(study, column)
    study.rows.derive("period", period)
    options: dict[str, Any] = {"keys": ["period"], "by": "period", "ci": study.level}
    metrics = list(dict.fromkeys([study.metric, *["prevalence"] * (study.binary and not study.threshold_fault)]))
    found = study.each("metrics", study.leaders(MOST_LINES), metrics=metrics, **options)
    notes = [Text("Rows with no time are left out of this section.")] * found["period"].has_nulls()
    found = found.drop_nulls("period")
    results, name = found.filter(metric=study.metric), words.metric_title(study.metric)
    drift = list(_shift(study, results, unit))
    if not drift:
        yield Text(f"{name}{study.of(study.best)} shows no shift that is both clear and sizeable.")
    yield from notes
    yield from drift
    caption = f"Bands are {100 * study.level:g}% confidence intervals."
    yield Figure("time", f"{name} by {unit}", _chart(study, study.drawn(results), unit), caption)
    if "prevalence" in metrics:
        rates = found.filter(metric="prevalence", model=study.best.name)
        yield from _shift(study, rates, unit)
        yield _levels(study, rates, unit)


def _periods(study: Study, column: str) -> tuple[str, pl.Expr]:
    """The finest round unit that leaves enough rows in each period, and each row's period."""
    (first, last), times = study.span, study.time(column)
    most = min(max(study.size // ROWS_IN_PERIOD, FEWEST_PERIODS), MOST_PERIODS)
    if isinstance(first, float):
        step = max(round_step((last - first) / most), study.task.dtypes[column].is_integer())
        return study.title(column), (times / step + 1e-9).floor() * step
    finest = timedelta(0) if isinstance(first, datetime) else timedelta(days=1)
    every = next(key for key, (_, length) in UNITS.items() if length >= max((last - first) / most, finest))
    unit, length = UNITS[every]
    return unit, times.dt.truncate(every).dt.date() if length.days else times.dt.truncate(every)


def _levels(study: Study, rates: pl.DataFrame, unit: str) -> Figure:
    lines = [rates.select("period", "value", "lower", "upper", model=pl.lit(None, pl.String))]
    for model in study.leaders(MOST_LINES) if study.scored else ():
        if not study.sample.probability_fault(model):
            means = study.ask("calibration", model, keys=["period"], by="period", bins=1).drop_nulls("period")
            lines.append(means.select("period", "model", value="mean_score"))
    title = f"Prevalence{' and mean score' * (len(lines) > 1)} by {unit}"
    caption = "A calibrated model's mean score stays near the observed rate, in grey." * (len(lines) > 1)
    levels = pl.concat(lines, how="diagonal").with_columns(metric=pl.lit("prevalence"))
    return Figure("prevalence", title, _chart(study, levels, unit), caption)


def _chart(study: Study, rows: pl.DataFrame, unit: str) -> partial[charts.Chart]:
    look = study.look(study.leaders(MOST_LINES))
    return partial(charts.over_time, rows, time=words.heading(unit), **look | {"width": 370, "height": 210})


def _shift(study: Study, results: pl.DataFrame, unit: str) -> Iterator[Finding]:
    """Test the likeliest change point, and correct for all that there were to choose from."""
    known = results.filter(model=study.best.name).drop_nulls(["value", "lower"])
    if known.height < 2:
        return
    metric, values = known["metric"][0], known["value"].to_numpy()
    precision = (known["upper"] - known["lower"]).to_numpy() ** -2.0
    before = precision.cumsum()[:-1]
    excess = (precision * (values - np.average(values, weights=precision))).cumsum()[:-1]
    start = known["period"][int(np.argmax(excess**2 / before / (precision.sum() - before))) + 1]
    own: dict[str, Any] = {"keys": ["period"], "metric": metric, "min_count": 0, "ci": study.level}
    sides = study.ask(
        "segments", study.best, segments=pl.col("period") >= start, where=pl.col("period").is_not_null(), **own
    )
    row = sides.filter(segment="True").row(0, named=True)
    if not sides["reliable"].all() or row["p_adjusted"] is None:
        return
    # Holm has already doubled the p-value, for the two sides of what is one test.
    if row["p_adjusted"] / 2 * len(before) >= search_alpha(study.level) or not is_material(
        row["difference"], row["value"]
    ):
        return
    evidence = words.with_interval(f"{words.metric_name(metric)} {words.number(row['value'])}", row, study.level)
    evidence += f", against {words.number(row['value'] - row['difference'])} before"
    since = f"{unit} {words.moment(start)}" if isinstance(start, float) else words.moment(start)
    if metric == "prevalence":
        claim = f"Positives have been {'commoner' if row['difference'] > 0 else 'rarer'} since {since}"
        yield Finding("prevalence", "warning", claim, evidence, "time")
    else:
        worse = sign(metric) * row["difference"] < 0
        claim = f"{study.best.name} has done {'worse' if worse else 'better'} since {since}"
        yield Finding("drift", "warning" if worse else "good", claim, evidence, "time")
