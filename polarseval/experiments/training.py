"""Training a fresh copy of any model. scikit-learn is used only if the caller has loaded it."""

import inspect
import sys
from contextlib import nullcontext, suppress
from copy import deepcopy
from typing import Any

import numpy as np

from polarseval.errors import EvalError
from polarseval.experiments.dataset import Dataset
from polarseval.experiments.plans import Split
from polarseval.numeric.traced import Array


def trained(data: Dataset, model: Any, split: Split, costs: Array | None = None) -> Any:
    """A fresh copy, fitted to the training part under the rows' weights and `costs`."""
    model = model.__sklearn_clone__() if hasattr(model, "__sklearn_clone__") else deepcopy(model)
    random = data.random(split)
    for part in _parts(model):
        if getattr(part, "random_state", 0) is None:
            part.random_state = int(random.integers(2**31))
    _ask_for_class_margins(model)

    rows, factors = split.train, [each for each in (data.weights, costs) if each is not None]
    weights = np.prod([each[rows] for each in factors], axis=0) if factors else None
    # A model with folds of its own, such as a grid search, would test on copies of its training rows.
    has_folds = any(hasattr(part, "cv") for part in _parts(model))
    if has_folds and len(distinct := np.unique(rows)) < len(rows):
        rows, weights = distinct, np.bincount(rows, weights)[distinct]

    options, routed = {}, _routes_weights(model)
    if weights is not None:
        if not weights.any():
            raise EvalError("costs= gives every training row a weight of 0. Give some error a cost.")
        weights = weights * (len(split.train) / weights.sum())
        if (taker := model if routed else _taking_weights(model)) is not None:
            model, options = taker, {"sample_weight": weights}
        elif has_folds:
            raise EvalError(
                "It has folds of its own and takes no sample_weight, so repeated rows would leak between those folds. "
                "Give it a learner that takes sample_weight, or use KFold without weight= and costs=."
            )
        else:
            rows = rows[weights.cumsum().searchsorted(np.arange(len(rows)) + 0.5)]
    sklearn = sys.modules.get("sklearn")
    with sklearn.config_context(enable_metadata_routing=routed) if options and sklearn else nullcontext():
        model.fit(data.features[rows], data.label.gather(rows).to_numpy(), **options)
    # A search may have chosen the shape of the margins too.
    _ask_for_class_margins(model)
    return model


def _parts(model: Any) -> list[Any]:
    """The model and all that is nested in it, with the winner of any search."""
    parts = [model, *(model.get_params().values() if hasattr(model, "get_params") else ())]
    return parts + [each for part in parts if hasattr(part, "best_estimator_") for each in _parts(part.best_estimator_)]


def _ask_for_class_margins(model: Any) -> None:
    """An SVM can give a margin for each pair of classes, which for three classes would pass for class scores."""
    for part in _parts(model):
        if hasattr(part, "decision_function_shape"):
            part.decision_function_shape = "ovr"


def _routes_weights(model: Any) -> bool:
    """Whether the caller has told scikit-learn's metadata routing where the weights go."""
    if (sklearn := sys.modules.get("sklearn")) and sklearn.get_config()["enable_metadata_routing"]:
        with suppress(AttributeError, NotImplementedError):  # The model knows nothing of routing.
            return bool(model.get_metadata_routing().consumes("fit", ["sample_weight"]))
    return False


def _taking_weights(model: Any) -> Any:
    """The model in a form whose `fit` takes `sample_weight` without metadata routing, or None if it has none."""
    if hasattr(model, "named_steps"):
        name, last = model.steps[-1]

        # A search weights its own test folds only by this keyword, which a plain pipeline does not take.
        class WeightedPipeline(type(model)):  # type: ignore[misc]
            def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Any:
                return super().fit(X, y, **{f"{name}__sample_weight": sample_weight})

        last = _taking_weights(last)
        return None if last is None else WeightedPipeline(**model.get_params(deep=False)).set_params(**{name: last})
    takes = "sample_weight" in inspect.signature(model.fit).parameters
    # Voting, stacking, a search and calibration hand the weights on, so each of their members must take them.
    members = getattr(model, "named_estimators", {})
    if hasattr(model, "return_train_score") or (takes and hasattr(model, "cv")):
        members = {"estimator": getattr(model, "estimator", None)}
    if members := {name: _taking_weights(each) for name, each in members.items() if hasattr(each, "fit")}:
        return None if None in members.values() else model.set_params(**members)
    return model if takes else None
