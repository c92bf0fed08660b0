"""The frames that docstring examples use."""

import polars as pl
import pytest

import polarseval


@pytest.fixture(autouse=True)
def _example_frames(doctest_namespace):
    df = pl.DataFrame(
        {
            "label": [1, 0, 1, 1, 0, 0, 0, 0],
            "prediction": [1, 1, 1, 0, 0, 0, 0, 0],
            "score": [0.9, 0.8, 0.7, 0.4, 0.3, 0.2, 0.1, 0.05],
            "other": [0.6, 0.7, 0.3, 0.4, 0.5, 0.1, 0.35, 0.2],
            "region": ["north", "north", "south", "south", "north", "north", "south", "south"],
        }
    )
    folds = pl.DataFrame(
        {
            "model": ["old"] * 4 + ["new"] * 4,
            "fold": [1, 2, 3, 4] * 2,
            "auc": [0.81, 0.79, 0.84, 0.80, 0.83, 0.82, 0.83, 0.84],
        }
    )
    doctest_namespace.update(pl=pl, polarseval=polarseval, df=df, folds=folds)
