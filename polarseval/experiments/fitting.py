"""Fitting any models on splits, and reading their predictions."""

import sys
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np
import polars as pl

from polarseval.errors import EvalError, listing, require_whole
from polarseval.experiments.dataset import Dataset
from polarseval.experiments.plans import Split
from polarseval.experiments.training import trained
from polarseval.numeric.traced import Array
from polarseval.progress import track

T = TypeVar("T")
R = TypeVar("R")

KEYS = ("repeat", "fold", "row", "label", "group", "weight")


class Fit(NamedTuple):
    """One model's `prediction`, and any `score`, for the two parts of one split."""

    train: pl.DataFrame
    test: pl.DataFrame
    probabilities: bool


def named(models: Any) -> dict[str, Any]:
    """Copies of the models by name. One model, or a list, is named by class."""
    if not isinstance(models, Mapping):
        listed = models if isinstance(models, list | tuple) else [models]
        models = {(model if isinstance(model, type) else type(model)).__name__: model for model in listed}
        if len(models) < len(listed):
            raise EvalError("Some models are of one class. Name them in a {name: model} dict.")
    if not models:
        raise EvalError("There are no models. Give a {name: model} dict.")
    for name, model in models.items():
        if not isinstance(name, str) or name in KEYS or f"{name}_score" in models:
            raise EvalError(
                f"{name!r} cannot name a model: its columns would clash. Use text other than {listing(KEYS)} "
                "and another model's name with '_score'."
            )
        # A stack of models has no predict until it is fitted, but its class has.
        if isinstance(model, type) or not (hasattr(model, "predict") or hasattr(type(model), "predict")):
            raise EvalError(f"Model {name!r} is {model!r}. Give an instance with fit and predict, such as Majority().")
    return deepcopy(dict(models))


def each(work: Callable[[T], R], tasks: Sequence[T], jobs: int, description: str) -> list[R]:
    """`work` on every task, in order, on `jobs` threads."""
    require_whole("jobs", jobs, 1, 1024)
    if jobs == 1:
        return [work(task) for task in track(tasks, description)]
    # scikit-learn keeps its settings for each thread, so a new thread would start without the caller's.
    sklearn = sys.modules.get("sklearn")
    configure = partial(sklearn.set_config, **sklearn.get_config()) if sklearn else None
    with ThreadPoolExecutor(jobs, initializer=configure) as pool:
        return list(track(pool.map(work, tasks), description, len(tasks)))


def fit_split(data: Dataset, name: str, model: Any, split: Split) -> Fit:
    costs = data.cost_weights
    try:
        fitted = trained(data, model, split, costs)
        train, test = (_predictions(data, fitted, rows) for rows in (split.train, split.test))
    except Exception as error:
        raise EvalError(
            f"Model {name!r} failed in fold {split.fold} of repeat {split.repeat}, "
            f"trained on {len(split.train):,} rows. {type(error).__name__}: {error}"
        ) from error
    return Fit(train, test, hasattr(fitted, "predict_proba"))


def positions(values: Any, classes: pl.Series) -> Array:
    """Where each of a model's classes or predictions stands among the label's classes."""
    values, known = np.asarray(values).ravel(), classes.to_numpy()
    if known.dtype == object:
        found = pl.Series(values.tolist(), strict=False).cast(pl.String)
        at = found.replace_strict(classes.cast(pl.String), range(len(known)), default=-1).to_numpy()
    else:
        order = np.argsort(known)
        at = order[known[order].searchsorted(values).clip(max=len(known) - 1)]
        at[known[at] != values] = -1
    if (at < 0).any():
        raise EvalError(
            f"It predicts {listing(values[at < 0][:3].tolist())}, but the classes are {listing(classes)}. "
            "Give a classifier."
        )
    return np.asarray(at)


def class_scores(model: Any, features: Any, classes: pl.Series) -> Array | None:
    """(rows, classes): probabilities, else margins. A class that training lacked has the lowest possible."""
    probabilities = hasattr(model, "predict_proba")
    if not probabilities and not hasattr(model, "decision_function"):
        return None
    raw = np.asarray(model.predict_proba(features) if probabilities else model.decision_function(features), float)
    if raw.ndim == 1:
        raw = np.column_stack([1 - raw if probabilities else -raw, raw])
    known = positions(getattr(model, "classes_", np.sort(classes.to_numpy())), classes)
    if raw.shape != (len(features), len(known)) or np.isnan(raw).any():
        raise EvalError(
            f"Its scores have the shape {raw.shape} or hold NaN. Give one for each row and class in classes_."
        )
    scores = np.full((len(features), len(classes)), 0.0 if probabilities else -np.inf)
    scores[:, known] = raw
    return scores


def _predictions(data: Dataset, model: Any, rows: Array) -> pl.DataFrame:
    features, (values, _, classes) = data.features[rows], data.labels
    predicted = positions(model.predict(features), values)
    if len(predicted) != len(rows):
        raise EvalError(f"It gives {len(predicted):,} predictions for {len(rows):,} rows. Give one a row.")
    columns = {"prediction": values.gather(predicted)}
    if (scores := class_scores(model, features, values)) is not None:
        if len(values) == 2 and classes.has_positive:
            columns["score"] = pl.Series(scores[:, values.to_list().index(classes.positive)].copy())
        else:
            columns["score"] = pl.DataFrame(scores, [str(name) for name in values], orient="row").to_struct()
    return pl.DataFrame(columns)
