"""Frames long enough to be worked in blocks and threads, in each shape that takes a path of its own."""

import numpy as np
import polars as pl
import pytest
from scipy.stats import ks_2samp
from sklearn import calibration
from sklearn import metrics as sk

from polarseval import EvalError
from polarseval.numeric.blocks import BLOCK
from tests import samples

ROWS = 4 * BLOCK + 1001
SCORE = pl.col("score")


def chunked(frame, rows):
    return pl.concat(frame.iter_slices(rows), rechunk=False)


SHAPES = {
    "plain": lambda frame: frame,
    "a few ties": lambda frame: frame.with_columns(SCORE.round(8)),
    "many ties": lambda frame: frame.with_columns(SCORE.round(5)),
    "one long tie": lambda frame: frame.with_columns(SCORE.clip(0, 0.3)),
    "nearly tied": lambda frame: frame.with_columns(SCORE.round(4) + pl.col("other") * 1e-13),
    "Float32": lambda frame: frame.cast({"score": pl.Float32, "w": pl.Float32, "label": pl.Int8}),
    "rising, tied": lambda frame: chunked(frame.with_columns(SCORE.round(5)).sort("score"), 100_000),
    "falling": lambda frame: frame.sort("score", descending=True).cast({"label": pl.Boolean}),
    "sorted but for one": lambda frame: frame.sort("score").with_columns(SCORE.shift(-1, fill_value=0.9)),
    "long chunks": lambda frame: chunked(frame, 150_001),
    "short chunks": lambda frame: chunked(frame, 1001),
    "positives last": lambda frame: frame.sort("label"),
}


@pytest.fixture(scope="module")
def frame():
    return samples.binary(ROWS, digits=17).with_columns(SCORE * (1 - pl.col("other") / 100), g=pl.col("n") // 3)


@pytest.mark.parametrize("shape", SHAPES)
def test_metrics_match_scikit_learn(frame, shape):
    rows = SHAPES[shape](frame)
    y, p, w = (rows[name].cast(pl.Float64).to_numpy() for name in ("label", "score", "w"))
    fpr, tpr, thresholds = sk.roc_curve(y, p, drop_intermediate=False)
    found = rows.eval.metrics(score="score", metrics=["auc", "ks", "average_precision", "brier", "log_loss"])
    losses = [np.mean((y - p) ** 2), -np.log(np.where(y, p, 1 - p)).mean()]
    expected = [np.trapezoid(tpr, fpr), np.abs(tpr - fpr).max(), sk.average_precision_score(y, p), *losses]
    assert found["value"].to_list() == pytest.approx(expected, 1e-11)
    np.testing.assert_allclose(rows.eval.roc().to_numpy().T, [thresholds, fpr, tpr], 1e-12)
    assert rows.eval.auc(weight="w").item() == pytest.approx(sk.roc_auc_score(y, p, sample_weight=w), 1e-11)
    assert (
        rows.eval.confusion(score="score")["count"].to_list()
        == np.bincount(2 * (y == 1) + (p >= 0.5), None, 4).tolist()
    )
    grouped = rows.eval.metrics(metrics=["ks", "auc"], by="g")["value"].to_list()
    for group, part in enumerate(rows["g"].to_numpy() == np.arange(2)[:, None]):
        ks = ks_2samp(p[part & (y == 1)], p[part & (y == 0)], method="asymp").statistic
        assert grouped[2 * group : 2 * group + 2] == pytest.approx([ks, sk.roc_auc_score(y[part], p[part])], 1e-11)


@pytest.mark.parametrize("dtype", [pl.Float64, pl.Float32])
def test_signed_scores(frame, dtype):
    rows = frame.with_columns((SCORE - 0.4).cast(dtype))
    expected = sk.roc_curve(rows["label"], rows["score"], drop_intermediate=False)
    np.testing.assert_allclose(rows.eval.roc()["fpr", "tpr", "threshold"].to_numpy().T, expected, 1e-12)


def test_calibration_matches_scikit_learn(frame):
    rows = chunked(frame, 150_001)
    found = rows.eval.calibration()["observed", "mean_score"].to_numpy().T
    np.testing.assert_allclose(found, calibration.calibration_curve(rows["label"], rows["score"], n_bins=10), 1e-11)


@pytest.mark.parametrize("classes", [[0, 1], [3, 127], [1, 128], [-1, 1], [0, 256], ["no", "yes"], [0.0, 1.0]], ids=str)
@pytest.mark.parametrize("stray", [False, True])
def test_a_class_that_occurs_once_at_the_end_is_counted(frame, classes, stray):
    rows = frame.select(pl.col("label", "prediction").replace_strict([0, 1], classes), "g")
    if stray:
        rows[-1, "label"] = classes[1] * 2
    for by in ([], ["g"]):
        expected = rows.group_by(*by, "label", "prediction").agg(count=pl.len().cast(int))
        found = rows.eval.confusion(by=by).filter(pl.col("count") > 0)
        assert sorted(found.rows()) == sorted(expected.rows())


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [("label", 2, "positive="), ("score", np.nan, "1 missing"), ("score", -0.1, "outside"), ("w", -1.0, "negative")],
)
def test_a_fault_in_the_last_row_is_refused(frame, name, value, message):
    rows = frame.clone()
    rows[-1, name] = value
    with pytest.raises(EvalError, match=message):
        rows.eval.f1(score="score", weight="w" if name == "w" else None)


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical])
@pytest.mark.parametrize("last", ["é", "once", None])
def test_groups_of_text_come_in_order(frame, dtype, last):
    rows = frame.with_columns(pl.col("n").replace_strict(range(4), ["b", "é", "B", "a"]))
    rows[-1, "n"] = last
    expected = rows.group_by("n").agg(((SCORE - pl.col("label")) ** 2).mean().alias("brier")).sort("n", nulls_last=True)
    samples.assert_same(rows.cast({"n": dtype}).eval.brier(by="n"), expected.cast({"n": dtype}))


@pytest.mark.parametrize("dtype", [pl.Float64, pl.Float32])
@pytest.mark.parametrize(
    ("classes", "positive"),
    [([0, 1], None), ([1, 0], 0), ([False, True], None), ([-1, 1], None), (["stay", "leave"], "leave"), ([3, 9], 9)],
    ids=str,
)
def test_two_classes_are_checked_and_counted_in_one_read(frame, classes, positive, dtype):
    rows = chunked(frame.select(pl.col("label").replace_strict([0, 1], classes), SCORE.cast(dtype)), 150_001)
    y, p = frame["label"].to_numpy(), rows["score"].to_numpy().astype(float)
    found = rows.eval.metrics(metrics=["log_loss", "brier"], positive=positive)["value"].to_list()
    assert found == pytest.approx([-np.log(np.where(y, p, 1 - p)).mean(), np.mean((y - p) ** 2)], 1e-12)
    for each in (rows, rows.rechunk()):
        tenths = each.with_columns(SCORE.round(1)).eval.recall(positive=positive, threshold=0.7).item()
        assert tenths == pytest.approx((p[y == 1] >= 0.65).mean(), 1e-12)
    with pytest.raises(EvalError, match="outside"):
        rows.with_columns(SCORE.shift(-1, fill_value=1.5)).eval.brier(positive=positive)
    if positive is not None and 0 not in classes:
        with pytest.raises(EvalError, match="positive="):
            rows.eval.log_loss()
