"""The threshold slider of the interactive page."""

from typing import Any

import polars as pl

from polarseval.inputs.costs import OUTCOMES
from polarseval.inputs.task import Model
from polarseval.report import words
from polarseval.report.context import ReportContext
from polarseval.report.grid import round_grid
from polarseval.report.model import Slider
from polarseval.report.tables import per_thousand, threshold_cell

SLIDER_STEPS = 100


def stops(candidates: pl.Series, marked: list[float | None]) -> list[float]:
    """Round thresholds across the scores, and the marked ones."""
    finite = candidates.filter(candidates.is_finite()).to_list() or [0.0]
    return sorted({*round_grid(min(finite), max(finite), SLIDER_STEPS), *(_shown(x) for x in marked if x is not None)})


def _shown(threshold: float) -> float:
    return float(words.threshold(threshold))


def slider(
    context: ReportContext, tables: dict[str, pl.DataFrame], chosen: dict[str, Any], metrics: list[str]
) -> Slider:
    def track(model: Model) -> dict[str, Any]:
        rows, start = tables[model.name].to_dicts(), chosen[model.name]
        readings = {"threshold": [threshold_cell(row).text for row in rows]}
        readings |= {cell: [words.count(row[cell]) for row in rows] for cell in OUTCOMES}
        readings |= {metric: [words.number(row[metric]) for row in rows] for metric in metrics}
        readings["alerts"] = [per_thousand(row, "tp", "fp") for row in rows]
        at = next((i for i, row in enumerate(rows) if start is not None and row["threshold"] == _shown(start)), 0)
        return {"model": model.name, "start": at, "readings": readings}

    quantities = {metric: words.metric_title(metric) for metric in metrics} | {"alerts": "Alerts per 1,000"}
    classes = words.name(context.positive), "the rest" if context.negative is None else words.name(context.negative)
    return Slider([track(model) for model in context.ranked], quantities, classes)
