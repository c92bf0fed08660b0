import numpy as np
import polars as pl
import pytest


@pytest.fixture
def rows():
    """Simulated: y depends on a, b and the kind."""
    random = np.random.default_rng(0)
    a, b, noise = random.normal(size=(3, 300))
    kind = random.choice(["p", "q", "r"], 300)
    y = random.random(300) < 1 / (1 + np.exp(0.8 - 1.5 * a + b - (kind == "q")))
    return pl.DataFrame({"a": a, "b": b, "noise": noise, "kind": kind, "y": y.astype(int)})


@pytest.fixture
def three(rows):
    level = pl.col("a") - pl.col("b") + 1.5 * pl.col("noise")
    name = pl.when(level < -1).then(pl.lit("low")).when(level < 1).then(pl.lit("mid")).otherwise(pl.lit("high"))
    return rows.select("a", "b", y=name.cast(pl.Enum(["low", "mid", "high"])))
