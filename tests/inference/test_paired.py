"""Two models on the same rows."""

import numpy as np
import polars as pl
import pytest
from scipy import stats
from scipy.special import expit
from sklearn import metrics as sk
from statsmodels.stats import contingency_tables, multitest

from polarseval import EvalError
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


def test_several_metrics_are_one_family():
    frame, names = FRAME.with_columns(noise=pl.col("w") / 10), ["auc", "f1", "brier"]
    options = {"score": ["score", "other", "noise"], "baseline": "other"}
    found = frame.eval.compare(metric=names, **options)
    assert found["p_adjusted"].to_numpy() == pytest.approx(multitest.multipletests(found["p_value"], method="holm")[1])
    for name in names:
        alone = frame.eval.compare(metric=name, **options).drop("p_adjusted")
        assert_same(found.filter(metric=name).select(alone.columns), alone)
    assert found["fixed"].is_null().to_list() == [True, False, True] * 2


def test_fixed_rows_are_those_that_only_the_first_model_gets_right():
    a, b = ((scores >= 0.5) == Y for scores in (P, Q))
    expected = ((a & ~b).sum(), (b & ~a).sum())
    for options in ({}, {"weight": "w"}, {"cluster": "c"}):
        assert FRAME.eval.compare(metric="f1", **MODELS, **options)["fixed", "broken"].row(0) == expected
    twice = FRAME.eval.compare(metric="f1", count=pl.col("label") * 0 + 2, **MODELS)
    assert twice["fixed"].item() == 2 * expected[0]
    sets = pl.DataFrame({"label": [["x"], ["x", "y"], ["y"]], "a": [["x"], ["x", "y"], []], "b": [["y"], ["x"], ["y"]]})
    assert sets.eval.compare("label", ["a", "b"], metric="f1_macro")["fixed", "broken"].row(0) == (2, 1)


def contest(gaps, rows, sets=1, seed=0):
    rng = np.random.default_rng(seed)
    label = rng.random(rows * sets) < 0.4
    scores = {f"m{i}": expit(gap * (label - 0.5) + rng.normal(size=len(label))) for i, gap in enumerate(gaps)}
    return pl.DataFrame({"label": label, "set": np.arange(len(label)) // rows, **scores}), list(scores)


@pytest.mark.parametrize(("name", "sign"), [("auc", 1), ("log_loss", -1), ("accuracy", 1)])
def test_the_leaderboard_counts_the_pairs_that_compare_tells_apart(name, sign):
    frame, models = contest([0.2, 2, 1, 2.05, 0.9], 600)
    found = frame.eval.leaderboard(score=models, metric=name)
    own = frame.eval.metrics(score=models, metrics=name, ci=0.95).sort(-sign * pl.col("value"))
    assert_same(found[:, :4], own["model", "value", "lower", "upper"])
    pairs = frame.eval.compare(score=models, metric=name).filter(pl.col("p_adjusted") < 0.05)
    wins = [(a, b) if sign * gap > 0 else (b, a) for a, b, gap in pairs["model_a", "model_b", "difference"].rows()]
    assert 0 < len(wins) < 10
    for place, (model, *ranks) in enumerate(found["model", "rank", "best_rank", "worst_rank"].rows(), 1):
        assert ranks == [place, 1 + sum(b == model for _, b in wins), 5 - sum(a == model for a, _ in wins)]


def test_equal_models_could_each_hold_any_rank():
    frame, models = contest([1] * 8, 150, sets=200)
    found = frame.eval.leaderboard(score=models, by="set")
    held = found.group_by("set").agg(((pl.col("best_rank") == 1) & (pl.col("worst_rank") == 8)).all())
    assert held["best_rank"].mean() >= 0.93


def test_ties_share_a_rank_and_an_undefined_value_has_none():
    frame = pl.DataFrame({"label": [1, 0, 1, 0], "none": [0] * 4, "a": [1, 0, 0, 0], "b": [0, 0, 1, 0]})
    found = frame.eval.leaderboard("label", ["none", "a", "b"], metric="precision")
    assert found["model", "rank", "worst_rank"].rows() == [("a", 1, 2), ("b", 1, 2), ("none", None, None)]
    with pytest.raises(EvalError, match="cannot rank models"):
        frame.eval.leaderboard("label", ["a", "b"], metric="selection_rate")


def test_the_interval_of_two_aucs_near_one_allows_for_the_rows_that_a_sample_lacks():
    frame, models = contest([4.5, 3], 50, sets=600)
    truth = frame.eval.compare(score=models)["difference"].item()
    found = frame.eval.compare(score=models, by="set").drop_nulls("lower")
    assert found.select(pl.lit(truth).is_between("lower", "upper").mean()).item() > 0.93
    assert ((found["lower"] > 0) | (found["upper"] < 0)).equals(found["p_value"] < 0.05)


def test_the_error_of_a_difference_in_eer_is_its_spread():
    frame, models = contest([1.5, 1.5], 500, sets=300)
    found = frame.eval.compare(score=models, metric="eer", by="set")
    error = (found["difference"] / found["statistic"]).fill_nan(None).median()
    assert error == pytest.approx(found["difference"].std(), rel=0.15)
