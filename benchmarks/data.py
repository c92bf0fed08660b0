"""Simulated inputs: a plain one, and variations on it that change one thing each."""

import numpy as np
import polars as pl

CLASSES = 10


def binary(rows, positives=0.3):
    rng = np.random.default_rng(rows)
    label = rng.random(rows) < positives
    margin = rng.normal(size=rows) + label - 0.8
    return pl.DataFrame(
        {
            "y": label.astype(np.int64),
            "p": 1 / (1 + np.exp(-margin)),
            "q": 1 / (1 + np.exp(-margin - rng.normal(size=rows) / 2)),
            "w": rng.random(rows) + 0.1,
            "g": rng.integers(0, 100, rows),
            "many": rng.integers(0, max(rows // 100, 1), rows),
        }
    )


def multiclass(rows, classes=CLASSES, scores=False):
    rng = np.random.default_rng(rows)
    label = rng.integers(0, classes, rows)
    frame = pl.DataFrame({"y": label, "d": np.where(rng.random(rows) < 0.7, label, rng.integers(0, classes, rows))})
    if not scores:
        return frame
    odds = np.exp(rng.normal(size=(rows, classes)) + (label[:, None] == np.arange(classes)))
    return frame.with_columns(ps=odds / odds.sum(axis=1, keepdims=True))


def positive(frame):
    """The keyword that names the positive class, where the labels are text."""
    return {"positive": "leave"} if frame["y"].dtype in (pl.String, pl.Categorical) else {}


def _named(frame, dtype):
    return frame.with_columns(pl.col("y").replace_strict({0: "stay", 1: "leave"}).cast(dtype))


def _chunked(frame):
    return pl.concat(frame.iter_slices(max(frame.height // 500, 10)), rechunk=False)


VARIANTS = {
    "plain": binary,
    "0.1% positives": lambda rows: binary(rows, max(0.001, 5 / rows)),
    "50% positives": lambda rows: binary(rows, 0.5),
    "Boolean labels": lambda rows: binary(rows).cast({"y": pl.Boolean}),
    "Float32": lambda rows: binary(rows).cast({"p": pl.Float32}),
    "signed margins": lambda rows: binary(rows).with_columns(p=(pl.col("p") / (1 - pl.col("p"))).log()),
    "1,000 distinct scores": lambda rows: binary(rows).with_columns(p=pl.col("p").round(3).clip(0.001, 0.999)),
    "already sorted": lambda rows: binary(rows).sort("p"),
    "text labels": lambda rows: _named(binary(rows), pl.String),
    "Categorical labels": lambda rows: _named(binary(rows), pl.Categorical),
    "500 chunks": lambda rows: _chunked(binary(rows)),
    "500 unused columns": lambda rows: binary(rows).with_columns(pl.col("w").alias(f"x{i}") for i in range(500)),
    "skewed groups": lambda rows: binary(rows).with_columns(g=(pl.col("w").rank() / rows).pow(8).mul(100).cast(int)),
}
