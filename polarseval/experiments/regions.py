"""A fitted model's predictions over the plane of two features."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl

from polarseval.errors import EvalError, listing, require_whole
from polarseval.inputs.columns import ColumnFinder, Frame, require_distinct, select
from polarseval.inputs.options import Column, Columns
from polarseval.inputs.task import numeric
from polarseval.models.labels import without_nan
from polarseval.numeric.traced import Array

MARGIN = 0.06


class Regions(NamedTuple):
    """The arguments of `charts.decision_regions`."""

    grid: pl.DataFrame  # x, y, prediction, and any probability of that class
    points: pl.DataFrame  # x, y, label
    x: str
    y: str


def decision_grid(
    frame: Frame,
    model: Any,
    label: Column = "label",
    features: Columns | None = None,
    *,
    resolution: int = 200,
    probability: bool = False,
) -> Regions:
    """What a fitted model predicts around the rows. Its other features are held at their median or commonest value.

    `features` are the two axes, by default those that the model was fitted on.
    """
    require_whole("resolution", resolution, 2, 1000)
    if isinstance(model, type) or not hasattr(model, "predict"):
        raise EvalError(f"{model!r} is not a fitted model. Give one with a predict method.")
    if probability and not hasattr(model, "predict_proba"):
        raise EvalError(f"{type(model).__name__} has no predict_proba to shade by. Leave out probability=True.")
    finder, fitted_on = ColumnFinder(frame), [str(name) for name in getattr(model, "feature_names_in_", ())]
    axes = [numeric(each, "feature") for each in finder.many(fitted_on if features is None else features, "features")]
    names = [axis.title for axis in axes]
    require_distinct(names, "features")
    if len(axes) != 2 or (fitted_on and not set(names) <= set(fitted_on)):
        raise EvalError(
            f"features= must name two of the model's features for the axes, not {listing(names) or 'none'}."
        )
    others = {f"other:{name}": finder.one(name, "a feature") for name in fitted_on if name not in names}
    rows = select(frame.lazy(), {"x": axes[0], "y": axes[1], "label": finder.one(label, "label")} | others).collect()
    points = rows.select(pl.col("x", "y").cast(pl.Float64), "label").drop_nulls()
    points = points.filter(pl.col("x").is_finite(), pl.col("y").is_finite())
    if points.is_empty():
        raise EvalError(f"No row has a label and finite values of {listing(names)}. Check the filters.")

    xs, ys = np.meshgrid(*(_ticks(points[axis].to_numpy(), resolution) for axis in "xy"))
    grid = pl.DataFrame({"x": xs.ravel(), "y": ys.ravel()})
    columns = dict(zip(names, grid, strict=True))
    columns |= {column.title: _typical(rows[name]).new_from_index(0, grid.height) for name, column in others.items()}
    plane = pl.DataFrame({name: columns[name] for name in fitted_on or names})
    # scikit-learn warns if a model that was fitted on an array is given names.
    given = plane.to_numpy() if hasattr(model, "n_features_in_") and not fitted_on else plane
    try:
        predicted = pl.Series("prediction", np.asarray(model.predict(given)).ravel().tolist())
        grid = grid.with_columns(predicted.cast(points["label"].dtype))
        if probability:
            grid = grid.with_columns(probability=np.asarray(model.predict_proba(given)).max(axis=1))
    except Exception as error:
        raise EvalError(
            f"{type(model).__name__} cannot predict the label from {listing(plane.columns)}. Fit it on those columns "
            f"first. {type(error).__name__}: {error}"
        ) from error
    return Regions(grid, points, *names)


def _ticks(values: Array, resolution: int) -> Array:
    low, high = values.min(), values.max()
    margin = MARGIN * (high - low or abs(high) or 1)
    return np.asarray(np.linspace(low - margin, high + margin, resolution))


def _typical(column: pl.Series) -> pl.Series:
    values = without_nan(column).drop_nulls()
    if values.is_empty():
        return column.head(1)
    return values.sort()[len(values) // 2 :].head(1) if values.dtype.is_numeric() else values.mode().sort().head(1)
