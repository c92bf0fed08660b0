"""Intervals, against statsmodels, SciPy and brute force."""

import numpy as np
import polars as pl
import pytest
from scipy import stats
from sklearn import metrics as sk
from statsmodels.stats import inter_rater, proportion

from tests import oracles, samples
from tests.samples import CLASS_SCORES, CLASSES, assert_same

FRAME = samples.binary()
Y, D, P, Q = (FRAME[name].to_numpy() for name in ("label", "prediction", "score", "other"))
Z = stats.norm.ppf(0.975)
MODELS = {"score": ["score", "other"]}


def limits(result):
    return result["lower", "upper"].row(0)


def delong_variance(*signed_scores):
    wins = sum(sign * (np.sign(s[Y == 1, None] - s[Y == 0]) + 1) / 2 for sign, s in signed_scores)
    return sum(wins.mean(axis=axis).var(ddof=1) / wins.shape[1 - axis] for axis in (0, 1))


@pytest.mark.parametrize(("ours", "theirs"), [("auto", "wilson"), ("exact", "beta"), ("wald", "normal")])
def test_proportions(ours, theirs):
    expected = proportion.proportion_confint((Y & D).sum(), Y.sum(), 0.1, theirs)
    assert limits(FRAME.eval.recall(ci=0.9, ci_method=ours)) == pytest.approx(expected)
    assert limits(FRAME.eval.recall(ci=0.9, ci_method=ours, weight=pl.lit(7.0))) == pytest.approx(expected)
    assert FRAME.eval.per_class(ci=0.9, ci_method=ours)["recall_lower", "recall_upper"].row(1) == pytest.approx(
        expected
    )


def test_delong():
    half = Z * delong_variance((1, P)) ** 0.5
    assert limits(FRAME.eval.auc(ci=0.95, ci_method="delong")) == pytest.approx(
        sk.roc_auc_score(Y, P) + np.array([-half, half])
    )
    z = (sk.roc_auc_score(Y, P) - sk.roc_auc_score(Y, Q)) / delong_variance((1, P), (-1, Q)) ** 0.5
    assert FRAME.eval.compare(**MODELS)["statistic", "p_value", "test"].row(0) == pytest.approx(
        (z, 2 * stats.norm.sf(abs(z)), "delong")
    )


@pytest.mark.parametrize("weighting", [None, "linear", "quadratic"])
def test_kappa(weighting):
    frame = samples.multiclass()
    expected = inter_rater.cohens_kappa(sk.confusion_matrix(frame["label"], frame["prediction"]), wt=weighting)
    found = frame.eval.kappa(classes=CLASSES, weighting=weighting, ci=0.95, ci_method="wald")
    assert limits(found) == pytest.approx((expected.kappa_low, expected.kappa_upp))


SMOOTH = [
    "f1",
    "mcc",
    "g_mean",
    "lr_positive",
    "log_loss",
    "ece",
    "calibration_slope",
    "calibration_intercept",
    "observed_expected",
    "miscalibration",
    "average_precision",
    "auc",
]


@pytest.mark.parametrize(
    ("make", "name", "score"),
    [(samples.binary, name, "score") for name in SMOOTH]
    + [
        (samples.multiclass, name, CLASS_SCORES)
        for name in ("f1_macro", "auc_weighted", "auc_ovo", "auc_micro", "log_loss")
    ]
    + [(samples.multilabel, name, CLASS_SCORES) for name in ("f1_macro", "jaccard_samples")],
)
def test_the_clustered_standard_error_is_that_of_nudging_each_cluster(make, name, score):
    frame = make(200, seed=3).with_columns(c=pl.col("c") % 25)
    options = {"score": score, "metrics": name}
    nudged = frame.join(pl.DataFrame({"nudged": range(-1, 25)}), how="cross")
    values = nudged.eval.metrics(
        by="nudged", weight=pl.col("w") * (1 + 1e-5 * (pl.col("c") == pl.col("nudged"))), **options
    )["value"].to_numpy()
    error = np.sqrt((((values[1:] - values[0]) / 1e-5) ** 2).sum() * 25 / 24)
    found = frame.eval.metrics(weight="w", cluster="c", ci=0.95, ci_method="wald", **options)
    assert found["upper"].item() - found["value"].item() == pytest.approx(Z * error, 1e-3)


@pytest.mark.parametrize("method", ["auto", "bootstrap"])
def test_copies_within_a_cluster_add_nothing(method):
    once = FRAME.with_row_index("row")
    options = {
        "cluster": "row",
        "ci": 0.95,
        "ci_method": method,
        **({"resamples": 200} if method == "bootstrap" else {}),
        "metrics": ["recall", "log_loss"],
        "score": "score",
    }
    assert_same(pl.concat([once] * 5).eval.metrics(**options), once.eval.metrics(**options), 1e-4)


@pytest.mark.parametrize("name", ["f1", "auc", "average_precision", "log_loss"])
def test_the_bootstrap_of_counts_is_that_of_rows(name):
    oracle, x = (oracles.ONE_CLASS[name], D) if name in oracles.ONE_CLASS else (oracles.SCORE[name], P)
    draws = np.random.default_rng(1).multinomial(len(Y), np.full(len(Y), 1 / len(Y)), 300)
    error = np.std([oracle(Y, x, times) for times in draws])
    lower, upper = limits(FRAME.eval.metrics(metrics=name, ci=0.95, ci_method="bootstrap"))
    # The unseen row widens it a little.
    assert 0.9 < (upper - lower) / (2 * Z * error) < 1.3


def test_a_seed_fixes_the_bootstrap():
    options = {
        "metrics": ["f1", "auc", "log_loss", "ece"],
        "ci": 0.95,
        "ci_method": "bootstrap",
        "resamples": 100,
        "weight": "w",
    }
    expected = samples.repeated(FRAME).eval.metrics(**options)
    assert_same(FRAME.reverse().lazy().eval.metrics(count="n", **options).collect(), expected)
    assert not FRAME.eval.metrics(count="n", seed=1, **options).equals(expected)


def test_a_coarse_bootstrap_of_many_scores_agrees_with_delong():
    frame = samples.binary(50_000, digits=12)
    assert limits(frame.eval.auc(ci=0.95, ci_method="bootstrap")) == pytest.approx(
        limits(frame.eval.auc(ci=0.95, ci_method="delong")), abs=5e-4
    )


@pytest.mark.parametrize("method", ["auto", "wald", "bootstrap"])
@pytest.mark.parametrize(
    "columns",
    [
        {"label": [1, 0, 0, 0], "score": [0.6, 0.2, 0.4, 0.8]},
        {"label": [1, 1, 0, 0] * 5, "score": [1.0, 1.0, 0.0, 0.0] * 5},
        {"label": [1, 0] * 5, "score": [0.3] * 10},
    ],
)
def test_degenerate_input_never_gives_a_zero_width(columns, method):
    result = pl.DataFrame(columns).eval.metrics(ci=0.95, ci_method=method)
    assert (result["upper"] - result["lower"]).fill_null(1).min() > 1e-6


def test_a_perfect_model_is_still_uncertain():
    lower, upper = limits(pl.DataFrame({"label": [1, 0] * 10, "score": [1, 0] * 10}).eval.auc(ci=0.95))
    assert 0.6 < lower < 0.9
    assert upper == 1


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("kappa", [0.98, 0.01, 0.008, 0.002]),
        ("mcc", [0.98, 0.01, 0.008, 0.002]),
        ("cost", [0.949, 0.001, 0.0005, 0.0495]),
    ],
)
def test_intervals_cover_where_a_cell_is_often_empty(name, cells):
    table = pl.DataFrame({"label": [0, 0, 1, 1], "prediction": [0, 1, 0, 1], "w": cells})
    options = {"metrics": name} | ({"costs": {"fn": 10, "fp": 1}} if name == "cost" else {})
    truth = table.eval.metrics(weight="w", **options)["value"].item()
    counts = np.random.default_rng(0).multinomial(1000, cells, 1000).ravel()
    runs = pl.concat([table] * 1000).with_columns(n=counts, run=np.arange(4000) // 4)
    found = runs.eval.metrics(count="n", by="run", ci=0.95, **options)
    assert found.select(pl.lit(truth).is_between("lower", "upper").mean()).item() > 0.94


def test_a_method_that_a_result_names_gives_that_result():
    for options in ({}, {"weight": "w"}, {"cluster": "c"}):
        found = FRAME.eval.metrics(score="score", ci=0.95, **options)
        assert set(found["method"]) == {"wilson", "gamma"}
        for (method,), rows in found.group_by("method"):
            again = FRAME.eval.metrics(
                score="score", metrics=rows["metric"].to_list(), ci=0.95, ci_method=method, **options
            )
            assert_same(again, rows)


@pytest.mark.parametrize(("hits", "misses"), [(40, 0), (30, 1), (12, 9), (3, 200), (5000, 4000)])
def test_the_gamma_interval_of_plain_counts_is_the_beta_with_half_a_row(hits, misses):
    frame = pl.DataFrame({"label": [1, 1], "prediction": [1, 0], "n": [hits, misses]})
    lower, upper = limits(frame.eval.recall(count="n", ci=0.95, ci_method="gamma"))
    expected = stats.beta.ppf(0.025, hits, misses + 0.5), stats.beta.ppf(0.975, hits + 0.5, misses) if misses else 1
    assert (lower, upper) == pytest.approx(expected, abs=0.02 * (upper - lower))


def test_an_unseen_false_alarm_weighs_as_the_negatives_do():
    frame = pl.DataFrame({"label": [1, 1, 0], "prediction": [1, 0, 0], "n": [60, 140, 200], "w": [1, 1, 99]})
    lower = frame.eval.precision(count="n", weight="w", ci=0.95)["lower"].item()
    assert lower == pytest.approx(60 / (60 + 99 * Z**2))
    # No miss would be heavy, so the recall is that of 200 plain rows.
    expected = proportion.proportion_confint(60, 200, method="wilson")
    assert limits(frame.eval.recall(count="n", weight="w", ci=0.95)) == pytest.approx(expected)


def test_an_unseen_miss_is_heavy_where_unflagged_rows_were_sampled_thinly():
    frame = pl.DataFrame({"label": [1, 0, 0], "prediction": [1, 1, 0], "n": [60, 30, 100], "w": [1, 1, 50]})
    assert frame.eval.recall(count="n", weight="w", ci=0.95)["lower"].item() < 0.3


@pytest.mark.parametrize("events", [0, 1, 5, 40])
def test_observed_over_expected_lies_within_the_exact_poisson_limits(events):
    frame = pl.DataFrame({"label": np.arange(15_000) < events, "score": 0.001})
    upper = frame.eval.metrics(score="score", metrics="observed_expected", ci=0.95)["upper"].item()
    assert upper * 15 == pytest.approx(stats.gamma.ppf(0.975, events + 0.5), 0.03)


def test_a_class_that_is_never_predicted_could_have_any_precision():
    frame = pl.DataFrame({"label": [0, 1, 2], "prediction": [0, 1, 1], "n": [500, 500, 5]})
    assert frame.eval.precision(count="n", average="macro", ci=0.95)["upper"].item() > 0.99


def test_errors_that_may_come_a_cluster_at_a_time():
    frame = pl.DataFrame({"label": [0, 1] * 10, "prediction": [0, 1] * 10, "patient": range(20), "n": 1000})
    assert 0.75 < frame.eval.accuracy(count="n", cluster="patient", ci=0.95)["lower"].item() < 0.85


@pytest.mark.parametrize("name", ["kappa", "f1_macro", "balanced_accuracy"])
def test_many_classes_need_no_more_width_than_the_normal_interval(name):
    rng = np.random.default_rng(0)
    label = rng.integers(0, 100, 5000)
    frame = pl.DataFrame(
        {"label": label, "prediction": np.where(rng.random(5000) < 0.9, label, rng.permutation(label))}
    )
    ours, normal = (np.ptp(limits(frame.eval.metrics(metrics=name, ci=0.95, ci_method=x))) for x in ("auto", "wald"))
    assert 1 < ours / normal < 1.1
