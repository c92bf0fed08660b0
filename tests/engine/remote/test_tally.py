"""What `digits` keeps, and the refusals. These need no cluster."""

import numpy as np
import polars as pl
import pytest

from polarseval import EvalError, tally
from tests import samples


@pytest.mark.parametrize("digits", [1, 3])
@pytest.mark.parametrize("dtype", [pl.Float64, pl.Float32, pl.Int64, pl.Decimal(20, 6)], ids=str)
def test_digits_keep_order_tails_and_sides(digits, dtype):
    rng = np.random.default_rng(digits)
    tail = 10 ** rng.uniform(-12, 0, 500)
    scores = np.concatenate([tail, 1 - tail, rng.random(500), rng.normal(0, 300, 500), [0, 0.3, 0.5, 1]])
    rows = pl.DataFrame({"label": 1, "score": pl.Series(scores).cast(dtype)}).with_row_index()
    coarse = tally(rows, score="score", by="index", digits=digits, threshold=[0.3, 40]).sort("index")["score"]
    assert coarse.dtype == dtype
    before, after = (each.cast(pl.Float64).to_numpy() for each in (rows["score"], coarse))
    assert (np.diff(after[before.argsort()]) >= 0).all()
    assert len(set(after)) < len(set(before))
    for cut in (0, 0.3, 0.5, 1, 40):
        edge = np.float32(cut) if dtype == pl.Float32 else cut
        assert ((after >= edge) == (before >= edge)).all()
    inside = (before > 0) & (before < 1)
    size = np.where(inside, np.minimum(before, 1 - before), abs(before))
    storage = 1 if dtype.is_integer() else 1e-6 if dtype.is_decimal() else 2e-7 * before.clip(0, 1)
    assert (abs(after - before) <= 2.5 * 10.0**-digits * size + storage).all()


def test_every_row_is_counted_past_the_probe():
    rows = pl.LazyFrame({"label": [0, 1] * 50, "prediction": [0] * 99 + [1]})
    assert tally(rows, limit=4).rows() == [(0, 0, 50), (1, 0, 49), (1, 1, 1)]


def test_names_are_literal():
    rows = pl.DataFrame({"^a$": [1, 1], "*": [0.5, 0.5], "c0": "x", "a": 0})
    assert tally(rows, "^a$", score="*", by="c0", digits=2).to_dicts() == [{"^a$": 1, "*": 0.5, "c0": "x", "count": 2}]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"weight": "x", "limit": 5}, "round the weights"),
        ({"by": "x", "limit": 5}, "bin that column"),
        ({"score": "x", "digits": 5, "limit": 5}, "fewer than digits=5"),
        ({"score": "lable"}, "Did you mean 'label'"),
        ({"score": pl.col("x")}, "column names"),
        ({"score": "text", "digits": 3}, "numbers"),
        ({"by": "count"}, "Rename"),
        ({"digits": 0}, "digits=0"),
        ({"threshold": "high"}, "threshold="),
    ],
)
def test_refusals(options, words):
    rows = pl.DataFrame({"label": 1, "prediction": 1, "x": np.linspace(0, 1, 20), "text": "a", "count": 1})
    with pytest.raises(EvalError, match=words):
        tally(rows, **options)


@pytest.mark.parametrize("dtype", [pl.Float16, pl.Float32])
@pytest.mark.parametrize("threshold", [0.1, 0.3, 0.7])
def test_short_floats_keep_their_side_of_a_threshold(dtype, threshold):
    frame = samples.binary(5000, digits=4).with_columns(pl.col("score").round(3).cast(dtype))
    coarse = tally(frame, score="score", digits=1, threshold=threshold)
    assert coarse.eval.confusion(threshold=threshold, count="count").equals(frame.eval.confusion(threshold=threshold))
