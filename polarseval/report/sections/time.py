"""Whether the model holds up from period to period."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from polarseval import charts
from polarseval.report import words
from polarseval.report.context import ReportContext, sign
from polarseval.report.evidence import is_material, search_alpha
from polarseval.report.grid import round_step
from polarseval.report.model import Block, Finding, Picture, Text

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


def time(context: ReportContext) -> Iterator[Block | Finding]:
    if not context.keys["time"]:
        return
    (column,) = context.keys["time"]
    if not context.span or context.span[0] == context.span[1]:
        yield Text(f"Column {context.title(column)} has fewer than two different times, so there is no trend to show.")
        return
    unit, period = _periods(context, column)
    context.rows.derive("period", period)
    options: dict[str, Any] = {"keys": ["period"], "by": "period", "ci": context.level}
    metrics = list(dict.fromkeys([context.metric, *["prevalence"] * (context.binary and not context.threshold_fault)]))
    found = context.each("metrics", context.leaders(MOST_LINES), metrics=metrics, **options)
    notes = [Text("Rows with no time are left out of this section.")] * found["period"].has_nulls()
    found = found.drop_nulls("period")
    results, name = found.filter(metric=context.metric), words.metric_title(context.metric)
    drift = list(_shift(context, results, unit))
    if not drift:
        yield Text(f"{name}{context.of(context.best)} shows no shift that is both clear and sizeable.")
    yield from notes
    yield from drift
    caption = f"Bands are {100 * context.level:g}% confidence intervals."
    yield Picture("time", f"{name} by {unit}", _chart(context, context.drawn(results), unit), caption)
    if "prevalence" in metrics:
        rates = found.filter(metric="prevalence", model=context.best.name)
        yield from _shift(context, rates, unit)
        yield _levels(context, rates, unit)


def _periods(context: ReportContext, column: str) -> tuple[str, pl.Expr]:
    """The finest round unit that leaves enough rows in each period, and each row's period."""
    (first, last), times = context.span, context.time(column)
    most = min(max(context.size // ROWS_IN_PERIOD, FEWEST_PERIODS), MOST_PERIODS)
    if isinstance(first, float):
        step = max(round_step((last - first) / most), context.task.dtypes[column].is_integer())
        return context.title(column), (times / step + 1e-9).floor() * step
    finest = timedelta(0) if isinstance(first, datetime) else timedelta(days=1)
    every = next(key for key, (_, length) in UNITS.items() if length >= max((last - first) / most, finest))
    unit, length = UNITS[every]
    return unit, times.dt.truncate(every).dt.date() if length.days else times.dt.truncate(every)


def _levels(context: ReportContext, rates: pl.DataFrame, unit: str) -> Picture:
    lines = [rates.select("period", "value", "lower", "upper", model=pl.lit(None, pl.String))]
    for model in context.leaders(MOST_LINES) if context.scored else ():
        if not context.sample.probability_fault(model):
            means = context.ask("calibration", model, keys=["period"], by="period", bins=1).drop_nulls("period")
            lines.append(means.select("period", "model", value="mean_score"))
    title = f"Prevalence{' and mean score' * (len(lines) > 1)} by {unit}"
    caption = "A calibrated model's mean score stays near the observed rate, in grey." * (len(lines) > 1)
    levels = pl.concat(lines, how="diagonal").with_columns(metric=pl.lit("prevalence"))
    return Picture("prevalence", title, _chart(context, levels, unit), caption)


def _chart(context: ReportContext, rows: pl.DataFrame, unit: str) -> partial[charts.Chart]:
    look = context.look(context.leaders(MOST_LINES))
    return partial(charts.over_time, rows, time=words.heading(unit), **look | {"width": 370, "height": 210})


def _shift(context: ReportContext, results: pl.DataFrame, unit: str) -> Iterator[Finding]:
    """Test the likeliest change point, and correct for all that there were to choose from."""
    known = results.filter(model=context.best.name).drop_nulls(["value", "lower"])
    if known.height < 2:
        return
    metric, values = known["metric"][0], known["value"].to_numpy()
    precision = (known["upper"] - known["lower"]).to_numpy() ** -2.0
    before = precision.cumsum()[:-1]
    excess = (precision * (values - np.average(values, weights=precision))).cumsum()[:-1]
    start = known["period"][int(np.argmax(excess**2 / before / (precision.sum() - before))) + 1]
    own: dict[str, Any] = {"keys": ["period"], "metric": metric, "min_count": 0, "ci": context.level}
    sides = context.ask(
        "segments", context.best, segments=pl.col("period") >= start, where=pl.col("period").is_not_null(), **own
    )
    row = sides.filter(segment="True").row(0, named=True)
    if not sides["reliable"].all() or row["p_adjusted"] is None:
        return
    if row["p_adjusted"] * len(before) >= search_alpha(context.level) or not is_material(
        row["difference"], row["value"]
    ):
        return
    evidence = words.with_interval(f"{words.metric_name(metric)} {words.number(row['value'])}", row, context.level)
    evidence += f", against {words.number(row['value'] - row['difference'])} before"
    since = f"{unit} {words.moment(start)}" if isinstance(start, float) else words.moment(start)
    if metric == "prevalence":
        claim = f"Positives have been {'commoner' if row['difference'] > 0 else 'rarer'} since {since}"
        yield Finding("prevalence", "warning", claim, evidence, "time")
    else:
        worse = sign(metric) * row["difference"] < 0
        claim = f"{context.best.name} has done {'worse' if worse else 'better'} since {since}"
        yield Finding("drift", "warning" if worse else "good", claim, evidence, "time")
