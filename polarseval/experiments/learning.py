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
from polarseval.experiments.results import Results
from polarseval.inference.intervals import LEVEL
from polarseval.inputs.options import is_number
from polarseval.metrics.request import request
from polarseval.numeric.traced import Array

SIZES = (0.1, 0.25, 0.5, 1.0)
SCHEMA = (
    texts("model") | floats("size") | {"rows": pl.Int64()} | texts("metric") | floats("train", "test", "lower", "upper")
)


def learning_curve(
    data: Dataset,
    models: Mapping[str, Any],
    sizes: Sequence[float],
    metric: str,
    jobs: int,
    formula: dict[str, Any],
    whole: Mapping[str, Results] | None = None,
) -> pl.DataFrame:
    """`whole` holds the fits to the whole training parts, where they are already made."""
    asked, shares = request(metric), checked_sizes(sizes)
    data.require_trainable()
    queues = [_queue(data, split) for split in data.splits]

    def fitted(name: str, size: float) -> Results:
        if size == 1 and whole:
            return whole[name]
        splits = [
            _part(split, queue, size, len(data.labels.values)) for split, queue in zip(data.splits, queues, strict=True)
        ]
        fits = each(lambda split: fit_split(data, name, models[name], split), splits, jobs, f"{name}, {size:.0%}")
        return Results(data, splits, fits)

    points = []
    for name in models:
        for size in shares:
            results = fitted(name, size)
            if not results.supports(asked):
                raise EvalError(
                    f"Model {name!r} gives no scores for {metric}. Choose a metric of the predicted classes."
                )
            train = results.by_fold("train", [metric], formula)["value"].mean()
            rows = round(float(np.mean([len(split.train) for split in results.splits])))
            points.append((name, size, rows, metric, train, *results.held_out([metric], LEVEL, formula)[metric][:3]))
    return pl.DataFrame(points, SCHEMA, orient="row")


def checked_sizes(sizes: Any) -> list[float]:
    listed = list(sizes) if isinstance(sizes, Sequence | np.ndarray | pl.Series) else []
    if not listed or not all(is_number(size) and 0 < size <= 1 for size in listed):
        raise EvalError(f"sizes={sizes!r} is out of range. List shares of the training part, above 0 and up to 1.")
    return sorted({float(size) for size in listed})


def _queue(data: Dataset, split: Split) -> Array:
    """The training part shuffled so that every head holds each class in proportion, and at least once."""
    random = np.random.default_rng([getattr(data.plan, "seed", 0), split.repeat, split.fold])
    classes = data.labels.codes[split.train]
    order = np.lexsort([random.random(len(classes)), classes])
    counts = np.bincount(classes)
    within = np.arange(len(classes)) - (counts.cumsum() - counts).repeat(counts)
    return order[np.argsort(within / counts.repeat(counts), kind="stable")]


def _part(split: Split, queue: Array, size: float, least: int) -> Split:
    return split._replace(train=split.train[np.sort(queue[: max(round(size * len(queue)), least)])])
