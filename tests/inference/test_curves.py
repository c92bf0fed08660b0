"""Bands of curves, and the limits of a chosen threshold."""

import numpy as np
import polars as pl
import pytest
from scipy import stats
from statsmodels.stats import proportion

from polarseval import EvalError
from tests import samples
from tests.samples import assert_same

FRAME = samples.binary()
Y, D, P, Q = (FRAME[name].to_numpy() for name in ("label", "prediction", "score", "other"))
Z = stats.norm.ppf(0.975)
MODELS = {"score": ["score", "other"]}


def test_bands():
    pr = FRAME.eval.pr(ci=0.95).join(FRAME.eval.thresholds(), "threshold")
    assert (
        pytest.approx(np.array(proportion.proportion_confint(pr["tp"], pr["tp"] + pr["fp"], method="wilson")))
        == pr["lower", "upper"].to_numpy().T
    )
    bins = FRAME.eval.calibration(ci=0.95)
    assert bins["upper"].to_numpy() == pytest.approx(
        proportion.proportion_confint(bins["observed"] * bins["count"], bins["count"], method="wilson")[1]
    )
    roc = FRAME.eval.roc(ci=0.95)
    assert roc.select(
        pl.col("tpr").is_between("lower", "upper").all() & (pl.col("lower") < pl.col("upper")).all()
    ).item()


@pytest.mark.parametrize("options", [{"weight": "w"}, {"weight": "w", "cluster": "c", "by": "g"}], ids=str)
def test_the_band_at_a_threshold_is_the_interval_of_its_metric(options):
    threshold = 0.5
    band = FRAME.eval.pr(ci=0.95, **options).filter(pl.col("threshold") >= threshold)
    band = band.group_by("g", maintain_order=True).last() if "by" in options else band.tail(1)
    expected = FRAME.eval.precision(score="score", ci=0.95, **options)
    assert band["lower", "upper"].to_numpy() == pytest.approx(expected["lower", "upper"].to_numpy(), abs=5e-3)


def test_the_roc_band_covers_the_true_curve():
    rng, runs, rows = np.random.default_rng(0), 300, 400
    label = rng.random(runs * rows) < 0.3
    frame = pl.DataFrame(
        {"run": np.arange(runs * rows) // rows, "label": label, "score": rng.normal(size=runs * rows) + label}
    )
    points = frame.eval.roc(by="run", ci=0.95).filter(pl.col("fpr") >= 0.2).group_by("run").first()
    truth = stats.norm.cdf(1 + stats.norm.ppf(points["fpr"]))
    assert 0.92 < points.select(pl.lit(truth).is_between("lower", "upper").mean()).item() < 0.995


def test_the_interval_of_a_threshold_holds_the_true_one():
    rng = np.random.default_rng(0)
    score = rng.random(20_000)
    frame = pl.DataFrame({"label": rng.random(20_000) < score, "score": score, "g": np.arange(20_000) % 2})
    found = frame.eval.best_threshold(criterion="cost", costs={"fn": 4, "fp": 1}, ci=0.99, by="g")
    for lower, upper, least, most in found["lower", "upper", "value_lower", "value_upper"].rows():
        assert 0.1 < lower < 0.2 < upper < 0.3
        assert 0.35 < least < 0.4 < most < 0.45


@pytest.mark.parametrize(
    ("goal", "truth"),
    [({}, 0.75), ({"criterion": "specificity", "at_least": {"recall": 0.8}}, 1.5 + stats.norm.ppf(0.2))],
)
def test_the_limits_of_a_threshold_hold_with_few_positives(goal, truth):
    rng, label = np.random.default_rng(0), np.arange(300 * 200) % 200 < 15
    frame = pl.DataFrame({"label": label, "score": rng.normal(size=len(label)) + 1.5 * label})
    found = frame.eval.best_threshold(by=pl.int_range(pl.len()).alias("run") // 200, ci=0.95, **goal)
    assert found.select(pl.lit(truth).is_between("lower", "upper").mean()).item() > 0.92
    assert found["upper"].median() < truth + 1.2


@pytest.mark.parametrize("criterion", ["closest", "f1"])
def test_the_limits_of_a_threshold_are_each_groups_own(criterion):
    options = {"criterion": criterion, "at_least": {"recall": 0.5}, "ci": 0.9, "weight": "w", "cluster": "c"}
    together = FRAME.eval.best_threshold(by="g", **options).filter(g="y").drop("g")
    assert together["lower"].item() < together["threshold"].item() <= together["upper"].item()
    assert_same(FRAME.filter(g="y").reverse().eval.best_threshold(**options), together)


def test_the_limits_of_a_threshold_allow_for_few_heavy_rows_with_low_scores():
    rng = np.random.default_rng(0)
    score = rng.integers(1, 10, 60_000) / 10
    frame = pl.DataFrame({"label": rng.random(60_000) < score, "score": score, "w": np.where(score < 0.5, 20, 1)})
    frame = frame.filter(rng.random(60_000) < 1 / frame["w"].to_numpy()).with_columns(run=pl.int_range(pl.len()) // 80)
    found = frame.eval.best_threshold(criterion="cost", costs={"fn": 5, "fp": 1}, weight="w", by="run", ci=0.95)
    assert found.select(pl.lit(0.2).is_between("lower", "upper").mean()).item() > 0.93


def test_a_chosen_threshold_has_no_bootstrap():
    with pytest.raises(EvalError, match="chosen threshold"):
        FRAME.eval.best_threshold(ci=0.95, ci_method="bootstrap")
