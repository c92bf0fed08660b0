"""The smooth curve, top-label tables and given edges, and the charts of them."""

import numpy as np
import polars as pl
import pytest
from scipy.special import expit, logit

from benchmarks.smooth import DESIGNS, TRUTHS, coverage
from polarseval import EvalError
from tests import oracles, samples
from tests.samples import CLASS_SCORES, CLASSES, assert_same

BINARY, SEVERAL = samples.binary(2000, digits=6), samples.multiclass(600)


@pytest.mark.parametrize("weight", [None, "w"])
def test_the_smooth_curve_is_statsmodels(weight):
    found = BINARY.eval.calibration(binning="smooth", weight=weight, ci=0.9)
    mass = BINARY["w"].to_numpy() if weight else np.ones(BINARY.height)
    peer = oracles.smooth_curve(BINARY["label"].to_numpy(), BINARY["score"].to_numpy(), mass)
    expected = peer(found["mean_score"].to_numpy())
    np.testing.assert_allclose(found["observed"], expected.predicted, rtol=1e-8)
    assert found["count"].sum() == pytest.approx(mass.sum())
    assert 80 < found.height <= 101
    if not weight:
        widths = np.diff(logit(found["lower", "upper"].to_numpy())) / np.diff(logit(expected.conf_int(alpha=0.1)))
        assert widths.min() == pytest.approx(1)
        assert widths.max() < 1.15


@pytest.mark.parametrize("design", DESIGNS)
def test_the_band_holds_the_true_curve(design):
    assert 0.92 < coverage(np.random.default_rng(0), TRUTHS["bent"], design, 300, 100) < 0.985


def test_copies_of_a_row_in_one_cluster_do_not_narrow_the_band():
    rows = BINARY.with_row_index()
    once, copied = (
        rows.eval.calibration(binning="smooth", ci=0.95, **each)
        for each in ({}, {"count": pl.lit(9), "cluster": "index"})
    )
    np.testing.assert_allclose(copied["upper"] - copied["lower"], once["upper"] - once["lower"], rtol=0.15)


@pytest.mark.parametrize("scores", [[0.3], [0.0, 1.0], [0.0, 0.2, 0.9], [1e-300, 0.1, 0.5, 1.0]])
def test_a_few_distinct_scores_get_their_own_rates(scores):
    rates = np.linspace(0.2, 0.7, len(scores))
    counts = np.rint(1e6 * np.append(rates, 1 - rates))
    frame = pl.DataFrame({"label": np.repeat([1, 0], len(scores)), "score": scores * 2, "n": counts})
    found = frame.eval.calibration(binning="smooth", count="n", ci=0.95)
    np.testing.assert_allclose(found["observed"], rates, atol=1e-5)
    assert (found["upper"] - found["lower"]).is_between(0.001, 0.003).all()
    assert frame.eval.metrics(metrics="ici", count="n")["value"][0] == pytest.approx(
        np.abs(rates - scores).mean(), 1e-4
    )


def test_ici_is_the_true_mean_gap():
    rng = np.random.default_rng(0)
    x = rng.normal(-4, 1.5, 50_000)
    frame = pl.DataFrame({"label": rng.random(len(x)) < expit(x), "score": expit(x + 1)})
    _, value, lower, upper, _ = frame.eval.metrics(metrics="ici", ci=0.95).row(0)
    assert 0.9 * value < lower < np.mean(expit(x + 1) - expit(x)) < upper < 1.1 * value


def test_top_label_is_the_table_of_the_highest_score():
    own = SEVERAL.select(label=pl.col("label") == pl.col("prediction"), score=pl.max_horizontal(CLASSES))
    for binning in ("quantile", "smooth"):
        found = SEVERAL.eval.calibration(score=CLASS_SCORES, top_label=True, binning=binning, ci=0.9)
        assert_same(found, own.eval.calibration(binning=binning, ci=0.9))


@pytest.mark.parametrize("dtype", [pl.Float32, pl.Float64])
@pytest.mark.parametrize("weight", [None, pl.lit(1.0)])
def test_a_bin_between_given_edges_holds_its_upper_one(dtype, weight):
    frame = pl.DataFrame({"label": [0, 1, 0, 1, 1], "score": pl.Series([0.1, 0.3, 0.31, 0.7, 0.9], dtype=dtype)})
    options = {"bins": [0.1, 0.3, 0.7, 0.8, 0.9], "weight": weight}
    found = frame.eval.calibration(**options).select("score_from", "score_to", "count", "observed")
    assert found.rows() == [(0.1, 0.3, 2, 0.5), (0.3, 0.7, 2, 0.5), (0.8, 0.9, 1, 1)]
    gaps = frame.eval.metrics(metrics=["ece", "mce"], **options)["value"]
    assert gaps.to_list() == pytest.approx([(0.6 + 0.01 + 0.1) / 5, 0.3], 1e-6)


def test_even_edges_are_uniform_bins():
    options = {"metrics": ["ece", "mce"], "ci": 0.95, "by": "g"}
    assert_same(BINARY.eval.metrics(bins=np.arange(41) / 40, **options), BINARY.eval.metrics(bins=40, **options))


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: BINARY.eval.calibration(bins=[0, 0.5]), "edges in bins= only from 0 to 0.5"),
        (lambda: BINARY.eval.metrics(metrics="ece", bins=[0.5, 1]), "edges in bins= only from 0.5"),
        (lambda: BINARY.eval.calibration(binning="smooth", bins=5), "bins= would change nothing"),
        (lambda: BINARY.eval.metrics(metrics="mce", binning="smooth"), "the metric ici"),
        (lambda: BINARY.eval.calibration(top_label=True), "It is for class scores"),
        (lambda: SEVERAL.eval.calibration(score=CLASS_SCORES, top_label=True, positive="ant"), "positive="),
        (lambda: BINARY.eval.plot.calibrate(score="label", method="logistic"), "no logistic fit"),
    ],
)
def test_refusals(call, words):
    with pytest.raises(EvalError, match=words):
        call()


def drawn(chart, series):
    return pl.DataFrame([row for row in chart.data["values"] if row.get("series") == series and "x" in row])


def test_the_chart_shows_before_and_after():
    chart = BINARY.eval.plot.calibrate(score=pl.col("score") ** 3, ci=0.95, cluster="c", weight="w")
    before, after = ((drawn(chart, each)["x"] - drawn(chart, each)["y"]).abs().mean() for each in ("Before", "After"))
    assert after < 0.05 < 0.15 < before
    assert "on rows that did not fit it" in chart.description


def test_margins_have_only_an_after_and_class_scores_their_top_label():
    chart = BINARY.eval.plot.calibrate(score=pl.col("score") * 50, bins=[0, 0.3, 1], by="g")
    assert (drawn(chart, "Before").height, drawn(chart, "After")["x"].n_unique()) == (0, 6)
    assert drawn(SEVERAL.eval.plot.calibrate(score=CLASS_SCORES, method="temperature"), "After")["x"].min() > 0.25
