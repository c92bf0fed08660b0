"""From the splits' predictions to an estimate and its interval."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import expit
from sklearn import metrics
from sklearn.calibration import calibration_curve
from sklearn.neighbors import KNeighborsClassifier

from polarseval import Bootstrap632, Holdout, KFold, LogisticRegression, Majority


class Echo:
    """Learns nothing: its feature is its probability."""

    def fit(self, X, y):
        pass

    def predict_proba(self, X):
        return np.column_stack([1 - X["p"], X["p"]])

    def predict(self, X):
        return (X["p"] >= 0.5).to_numpy()


@pytest.fixture
def calibrated():
    random = np.random.default_rng(0)
    p = expit(random.normal(-0.5, 1, 400))
    return pl.DataFrame({"p": p, "label": random.random(400) < p})


def limits(frame):
    return np.array(frame.select("lower", "upper").row(0))


@pytest.mark.parametrize("repeats", [1, 2])
def test_small_folds_bias_no_metric(calibrated, repeats):
    p, y = calibrated["p"].to_numpy(), calibrated["label"].to_numpy()
    gaps = np.abs(np.subtract(*calibration_curve(y, p, n_bins=10)))
    sizes = np.unique((p * 10).astype(int), return_counts=True)[1]
    want = {
        "ece": np.average(gaps, weights=sizes),
        "mce": gaps.max(),
        "observed_expected": y.sum() / p.sum(),
        "ks": stats.ks_2samp(p[y], p[~y]).statistic,
        "average_precision": metrics.average_precision_score(y, p),
        "f1": metrics.f1_score(y, p >= 0.5),
        "mcc": metrics.matthews_corrcoef(y, p >= 0.5),
    }
    run = calibrated.eval.cross_validate(Echo(), plan=KFold(40, repeats))
    found = run.estimate(list(want))
    assert_allclose(found["value"], list(want.values()))
    assert set(found["method"]) == {"pooled"}
    assert run.learning_curve("ece", sizes=[0.5])["test"].item() == pytest.approx(want["ece"])


@pytest.mark.parametrize("metric", ["average_precision", "ks"])
def test_small_folds_do_not_let_noise_beat_the_majority(calibrated, metric):
    noise = calibrated.with_columns(pl.col("p").shuffle(0))
    run = noise.eval.cross_validate([Echo(), Majority()], plan=KFold(40))
    found = run.compare(metric)
    assert found["difference"].item() == pytest.approx(np.subtract(*run.estimate(metric)["value"]))
    assert found["p_value"].item() > 0.05


def test_calibration_is_compared_on_the_held_out_rows(calibrated):
    run = calibrated.eval.cross_validate({"a": Echo(), "b": Majority()}, plan=KFold(20))
    want = run.predictions.eval.compare(score=["a_score", "b_score"], metric="ece")
    assert_allclose(limits(run.compare("ece")), limits(want))


def test_k_counts_the_rows_of_a_test_part(calibrated):
    run = calibrated.eval.cross_validate({"m": Echo()}, plan=KFold(10))
    top = run.predictions.group_by("fold").agg(pl.col("label").top_k_by("m_score", 8).sum() / pl.sum("label"))
    found = run.estimate("recall_at_k", k=8)
    assert found["value"].item() == pytest.approx(top["label"].mean())
    whole = calibrated.eval.metrics(score="p", metrics="recall_at_k", k=80, ci=0.95)
    assert 1 <= np.ptp(limits(found)) / np.ptp(limits(whole)) < 1.23


def test_a_model_that_learns_nothing_has_the_interval_of_its_rows(calibrated):
    right = ((calibrated["p"] >= 0.5) == calibrated["label"]).sum()
    want = tuple(stats.binomtest(right, 400).proportion_ci(0.9, method="wilson"))
    once, often = (
        calibrated.eval.cross_validate(Echo(), plan=KFold(10, repeats)).estimate("accuracy", ci=0.9)
        for repeats in (1, 5)
    )
    assert_allclose(limits(once), want)
    assert_allclose(limits(often), want, atol=0.003)


@pytest.mark.parametrize(("plan", "factor"), [(KFold(10), np.sqrt(1.5)), (Holdout(), 1)])
def test_memorising_adds_half_the_variance_where_test_rows_also_train(calibrated, plan, factor):
    run = calibrated.eval.cross_validate({"m": KNeighborsClassifier(1)}, plan=plan)
    right = run.predictions["label"] == run.predictions["m"]
    wilson = np.array(stats.binomtest(right.sum(), len(right)).proportion_ci(method="wilson"))
    assert_allclose(limits(run.estimate("accuracy")), right.mean() + factor * (wilson - right.mean()))


def test_slight_overfitting_adds_half_its_square_to_the_variance(calibrated):
    run = calibrated.eval.cross_validate({"m": LogisticRegression(degree=3)}, plan=KFold(10))
    gap = run.scores("brier").select(pl.mean("test") - pl.mean("train")).item()
    rows = np.ptp(limits(run.predictions.eval.brier("label", "m_score", ci=0.95))) / 3.92
    assert 0.1 * rows < gap < rows
    assert np.ptp(limits(run.estimate("brier"))) / 3.92 == pytest.approx(np.sqrt(rows**2 + gap**2 / 2), rel=1e-4)


def test_copies_of_a_row_in_one_group_do_not_narrow_the_interval(calibrated):
    copies = pl.concat([calibrated.with_row_index("id")] * 5)
    grouped = copies.eval.cross_validate(Echo(), plan=KFold(group="id")).estimate("accuracy")
    assert_allclose(limits(grouped), limits(calibrated.eval.accuracy(score="p", ci=0.95)), atol=0.003)


@pytest.mark.parametrize(
    ("plan", "methods"),
    [
        (KFold(3), ["mean", "mean", "pooled"]),
        (Holdout(), ["pooled"] * 3),
        (Bootstrap632(3), ["0.632+"] * 3),
        (Bootstrap632(3, plus=False), ["0.632"] * 3),
    ],
)
def test_the_method_has_a_plain_name(calibrated, plan, methods):
    run = calibrated.eval.cross_validate(Echo(), plan=plan)
    assert run.estimate(["accuracy", "auc", "f1"])["method"].to_list() == methods


def test_an_undefined_estimate_is_null(calibrated):
    run = calibrated.eval.cross_validate(Majority(), plan=Bootstrap632(3))
    assert run.estimate("precision").select("value", "lower", "upper").row(0) == (None, None, None)
