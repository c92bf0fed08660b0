"""The threshold slider of the interactive page."""

import math
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl

from polarseval.inputs.costs import OUTCOMES
from polarseval.inputs.task import Model
from polarseval.numeric.traced import Array
from polarseval.report import words
from polarseval.report.context import ReportContext
from polarseval.report.model import Slider
from polarseval.report.tables import Row, per_thousand, threshold_cell

SLIDER_STEPS = 240
# Within this share of the recommended number of alerts, steps are at their smallest.
NEAR = 0.2


def slider_stops(sweep: pl.DataFrame, marked: list[float | None]) -> list[float]:
    """Thresholds that each flag other rows than the next, and the marked ones, of which the first is recommended.

    `sweep` has the counts at a model's thresholds, highest first.
    """
    sweep = sweep.filter(pl.col("threshold").is_finite())
    scores = sweep["threshold"].cast(pl.Float64).to_numpy()
    if len(scores) > SLIDER_STEPS:
        way = _way(sweep, marked[0])
        scores = scores[np.unique(np.searchsorted(way, np.linspace(way[0], way[-1], SLIDER_STEPS)))]
    # A score is rounded down for reading, unless that would also flag the next stop's rows.
    pairs = pairwise([*scores.tolist(), -math.inf])
    rounded = [_shown(score) if _shown(score) > lower else score for score, lower in pairs]
    return sorted({*rounded, *(_shown(x) for x in marked if x is not None)}) or [0.0]


def _way(sweep: pl.DataFrame, recommended: float | None) -> Array:
    """How far along the slider each threshold lies.

    Four measures have equal shares of it: the positives found, the rows flagged, the order of magnitude of the rows
    flagged, and that of their difference from the recommended number. So steps are smallest near there.
    """
    found, flagged = (each.cast(pl.Float64).to_numpy() for each in (sweep["tp"], sweep["tp"] + sweep["fp"]))
    flagged = flagged / (flagged[-1] or 1)
    least = flagged.min(where=flagged > 0, initial=1)
    start = math.inf if recommended is None else recommended
    aim = flagged.max(where=sweep["threshold"].to_numpy() >= start, initial=least)
    measures = found, flagged, np.log(flagged + least), np.arcsinh((flagged - aim) / (NEAR * aim))
    way: Array = np.sum([each / (np.ptp(each) or 1) for each in measures], axis=0)
    return way


def _shown(threshold: float) -> float:
    return float(words.threshold(threshold))


def slider(
    context: ReportContext, tables: dict[str, pl.DataFrame], chosen: dict[str, Any], metrics: list[str]
) -> Slider:
    def track(model: Model) -> dict[str, Any]:
        start = None if chosen[model.name] is None else _shown(chosen[model.name])
        rows = _distinct(tables[model.name], start).to_dicts()
        readings = {"threshold": [_spelt(row) for row in rows]}
        readings |= {cell: [words.count(row[cell]) for row in rows] for cell in OUTCOMES}
        readings |= {metric: [words.number(row[metric]) for row in rows] for metric in metrics}
        readings["alerts"] = [per_thousand(row, "tp", "fp") for row in rows]
        at = next((i for i, row in enumerate(rows) if row["threshold"] == start), 0)
        return {"model": model.name, "start": at, "readings": readings}

    quantities = {metric: words.metric_title(metric) for metric in metrics} | {"alerts": "Alerts per 1,000"}
    classes = words.name(context.positive), "the rest" if context.negative is None else words.name(context.negative)
    return Slider([track(model) for model in context.ranked], quantities, classes)


def _distinct(table: pl.DataFrame, start: float | None) -> pl.DataFrame:
    """One row for each set of counts, so that every step changes them. The row at `start` is kept."""
    preferred = table.sort(pl.col("threshold").eq_missing(start), "threshold")
    return preferred.unique(["tp", "fp"], keep="last").sort("threshold")


def _spelt(row: Row) -> str:
    """With all its digits, if a stop could not be rounded."""
    return threshold_cell(row).text if _shown(row["threshold"]) == row["threshold"] else repr(row["threshold"])
