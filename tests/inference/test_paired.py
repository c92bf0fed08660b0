"""Two models on the same rows."""

import numpy as np
import polars as pl
import pytest
from scipy import stats
from sklearn import metrics as sk
from statsmodels.stats import contingency_tables, multitest

from tests import samples
from tests.samples import assert_same

FRAME = samples.binary()
Y, D, P, Q = (FRAME[name].to_numpy() for name in ("label", "prediction", "score", "other"))
Z = stats.norm.ppf(0.975)
MODELS = {"score": ["score", "other"]}


def test_mcnemar():
    right = [(scores >= 0.5) == Y for scores in (P, Q)]
    expected = contingency_tables.mcnemar(sk.confusion_matrix(*right))
    found = FRAME.eval.compare(metric="accuracy", **MODELS)
    assert found["statistic", "p_value", "test"].row(0) == pytest.approx(
        (expected.statistic, expected.pvalue, "mcnemar")
    )
    assert FRAME.eval.compare(metric="accuracy", weight="w", **MODELS)["test"].item() == "wald"


def test_the_paired_test_of_a_loss_is_the_paired_t():
    expected = stats.ttest_rel((P - Y) ** 2, (Q - Y) ** 2)
    for test, tolerance in (("auto", 0.01), ("bootstrap", 0.1)):
        assert FRAME.eval.compare(metric="brier", test=test, **MODELS)["statistic"].item() == pytest.approx(
            expected.statistic, tolerance
        )


def test_pairs_baseline_and_holm():
    frame = FRAME.with_columns(noise=pl.col("w") / 10)
    found = frame.eval.compare(score=["score", "other", "noise"])
    assert found["model_a", "model_b"].rows() == [("score", "other"), ("score", "noise"), ("other", "noise")]
    assert found["p_adjusted"].to_numpy() == pytest.approx(multitest.multipletests(found["p_value"], method="holm")[1])
    assert frame.eval.compare(score=["score", "other", "noise"], baseline="other")["model_a"].to_list() == [
        "score",
        "noise",
    ]


@pytest.mark.parametrize("test", ["auto", "bootstrap"])
@pytest.mark.parametrize("name", ["auc", "accuracy", "f1", "log_loss"])
def test_identical_models(name, test):
    found = FRAME.with_columns(other="score").eval.compare(metric=name, test=test, **MODELS)
    assert found["difference", "p_value"].row(0) == (0, 1)
    assert found["lower"].item() is None or found["lower"].item() < 0


def test_a_difference_with_no_variance_has_no_p_value():
    frame = pl.DataFrame({"label": [1, 1, 0, 0], "score": [1, 1, 0, 0], "other": [0, 0, 1, 1]})
    assert frame.eval.compare(**MODELS)["difference", "p_value"].row(0) == (1, None)


@pytest.mark.parametrize("name", ["auc", "accuracy"])
def test_each_group_gets_the_test_that_it_would_alone_and_names_it(name):
    frame = FRAME.with_columns(few=pl.int_range(pl.len()) < 40).with_columns(w=pl.when("few").then("w").otherwise(2))
    options = {"metric": name, "weight": "w", **MODELS}
    found = frame.eval.compare(by="few", **options)
    assert found["test"].to_list() == ["delong" if name == "auc" else "mcnemar", "wald"]
    for few, test in found["few", "test"].rows():
        assert_same(frame.filter(few=few).eval.compare(test=test, **options), found.filter(few=few).drop("few"))


@pytest.mark.parametrize("seed", range(8))
def test_rounding_of_weights_moves_no_resample(seed):
    rng = np.random.default_rng(seed)
    frame = pl.DataFrame({name: rng.integers(0, 2, 40) for name in ("label", "a", "b")} | {"w": [1, 2, 3, 2] * 10})
    found = [frame.eval.compare("label", ["a", "b"], test="bootstrap", weight=pl.col("w") * x) for x in (0.7, 1)]
    assert_same(*found)
