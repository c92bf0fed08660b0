"""Results against the number of training rows."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from polarseval.engine.result import floats, texts
from polarseval.errors import EvalError
from polarseval.experiments.dataset import Dataset
from polarseval.experiments.fitting import each, fit_split
from polarseval.experiments.plans import Split
from polarseval.experiments.results import Arguments, Results, require_read, unsupported
from polarseval.inference.intervals import LEVEL
from polarseval.inputs.options import is_number
from polarseval.metrics.request import request

SIZES = (0.1, 0.25, 0.5, 1.0)
SCHEMA = texts("model") | floats("size") | {"rows": pl.Int64()} | texts("metric")
SCHEMA |= floats("train", "test", "lower", "upper")


def learning_curve(
    data: Dataset,
    models: Mapping[str, Any],
    sizes: Sequence[float],
    metric: str,
    jobs: int,
    formula: Arguments,
    whole: Mapping[str, Results] | None = None,
) -> pl.DataFrame:
    """`whole` holds the fits to the whole training parts, where they are already made."""
    asked, shares = request(metric), checked_sizes(sizes)
    require_read(formula, [asked])
    data.require_trainable()

    def fitted(name: str, size: float) -> Results:
        if size == 1 and whole:
            return whole[name]
        splits = [_part(data, split, size) for split in data.splits]
        fits = each(lambda split: fit_split(data, name, models[name], split), splits, jobs, f"{name}, {size:.0%}")
        return Results(data, splits, fits)

    points = []
    for name in models:
        for size in shares:
            results = fitted(name, size)
            if not results.supports(asked):
                raise unsupported([name], [metric])
            rows = round(float(np.mean([len(split.train) for split in results.splits])))
            train, test = results.mean("train", asked, formula), results.held_out(asked, formula, LEVEL)
            points.append((name, size, rows, metric, train, *test))
    return pl.DataFrame(points, SCHEMA, orient="row").fill_nan(None)


def checked_sizes(sizes: Any) -> list[float]:
    listed = list(sizes) if isinstance(sizes, Sequence | np.ndarray | pl.Series) else []
    if not listed or not all(is_number(size) and 0 < size <= 1 for size in listed):
        raise EvalError(f"sizes={sizes!r} is out of range. List shares of the training part, above 0 and up to 1.")
    return sorted({float(size) for size in listed})


def _part(data: Dataset, split: Split, size: float) -> Split:
    """With a share of the training part: the head of a queue in which each class keeps its share from the start."""
    classes = data.labels.codes[split.train]
    order = np.lexsort([data.random(split).random(len(classes)), classes])
    counts = np.bincount(classes)
    within = np.arange(len(classes)) - (counts.cumsum() - counts).repeat(counts)
    queue = order[np.argsort(within / counts.repeat(counts), kind="stable")]
    return split._replace(train=split.train[np.sort(queue[: max(round(size * len(queue)), len(data.labels.values))])])
