"""Seeded, simulated frames that the tests share."""

import numpy as np
import polars as pl
from polars.io.plugins import register_io_source
from polars.testing import assert_frame_equal

CLASSES = ["ant", "bee", "cat", "dog"]
CLASS_SCORES = {name: name for name in CLASSES}


def _extras(rng, rows):
    return {
        "w": rng.lognormal(0, 0.5, rows),
        "n": rng.integers(0, 4, rows),
        "g": pl.Series([None, "x", "y"]).gather(rng.integers(0, 3, rows)),
        "c": rng.integers(0, max(rows // 4, 1), rows),
    }


def binary(rows=240, seed=0, digits=2):
    """Labels of 0 and 1 with two models' probabilities, rounded so that some tie."""
    rng = np.random.default_rng(seed)
    label = (rng.random(rows) < 0.35).astype(int)
    scores = {name: 1 / (1 + np.exp(0.8 - 1.3 * label - rng.normal(size=rows))) for name in ("score", "other")}
    scores = {name: values.round(digits).clip(0.01, 0.99) for name, values in scores.items()}
    return pl.DataFrame(
        {"label": label, "prediction": (scores["score"] >= 0.5).astype(int), **scores, **_extras(rng, rows)}
    )


def multiclass(rows=240, seed=0):
    rng = np.random.default_rng(seed)
    label = rng.choice(4, rows, p=[0.4, 0.3, 0.2, 0.1])
    odds = np.exp(rng.normal(size=(rows, 4)) + 1.2 * np.eye(4)[label])
    names = np.array(CLASSES)
    scores = dict(zip(CLASSES, (odds / odds.sum(axis=1, keepdims=True)).T, strict=True))
    return pl.DataFrame(
        {"label": names[label], "prediction": names[odds.argmax(axis=1)], **scores, **_extras(rng, rows)}
    )


def multilabel(rows=240, seed=0):
    """Every row has some of the classes and lacks some."""
    rng = np.random.default_rng(seed)
    label = (rng.integers(1, 15, rows)[:, None] >> np.arange(4)) & 1
    scores = (0.3 * label + 0.7 * rng.random((rows, 4))).round(2)
    sets = {
        name: [[c for c, has in zip(CLASSES, row, strict=True) if has] for row in flags]
        for name, flags in (("label", label), ("prediction", scores >= 0.5))
    }
    return pl.DataFrame({**sets, **dict(zip(CLASSES, scores.T, strict=True)), **_extras(rng, rows)})


def repeated(frame):
    """Each row as many times as its `n`."""
    return frame[np.repeat(np.arange(frame.height), frame["n"].to_numpy())]


def read_once(frame, rows):
    """A plan that gives the frame in parts of so many rows, and fails if it is run again."""
    runs = []

    def parts(columns, keep, most, _):
        assert not runs, "the plan ran twice"
        runs.append(True)
        for part in frame[:most].iter_slices(rows):
            yield (part if keep is None else part.filter(keep))[columns or frame.columns]

    return register_io_source(parts, schema=frame.schema)


def assert_same(left, right, tolerance=1e-9):
    assert_frame_equal(left, right, rel_tol=tolerance, abs_tol=1e-11)
