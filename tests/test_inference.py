"""Intervals and tests, against statsmodels, SciPy and brute force."""

import numpy as np
import polars as pl
import pytest
from scipy import stats
from sklearn import metrics as sk
from statsmodels.stats import contingency_tables, inter_rater, multitest, proportion

from polarseval import EvalError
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
        "resamples": 200,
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


@pytest.mark.parametrize("name", ["recall", "f1", "log_loss"])
def test_a_segment_is_compared_with_the_rest(name):
    for segment, count, positives, value, difference in FRAME.eval.segments(
        score="score", segments="g", metric=name, weight="w"
    )["segment", "count", "positives", "value", "difference"].rows():
        inside = pl.col("g").eq_missing(segment)
        rest, own = FRAME.eval.metrics(score="score", metrics=name, weight="w", by=inside)["value"]
        assert (count, positives) == FRAME.filter(inside).select(pl.len(), pl.sum("label")).row(0)
        assert (value, difference) == pytest.approx((own, own - rest))


@pytest.mark.parametrize("name", ["auc", "accuracy", "log_loss"])
def test_segments_find_the_planted_one_and_no_other(name):
    frame = (
        samples.binary(20_000, seed=1)
        .with_row_index()
        .with_columns(shop=(pl.col("index") % 40).cast(pl.String), user=pl.col("index").cast(pl.String))
    )
    frame = frame.with_columns(score=pl.when(shop="7").then(pl.col("score").shuffle(0)).otherwise("score"))
    found = frame.eval.segments(score="score", segments=["shop", "w", "user"], metric=name)
    assert (
        found.filter(pl.col("p_adjusted") < 0.05)["column", "segment"].rows()
        == [found["column", "segment"].row(0)]
        == [("shop", "7")]
    )
    assert found.filter(column="w")["count"].to_list() == [4000] * 5
    assert found.filter(column="user")["segment", "count", "difference"].rows() == [("(rare values)", 20_000, None)]


def test_few_events_are_flagged():
    frame = FRAME.with_columns(part=pl.int_range(pl.len()) < 20)
    assert dict(frame.eval.segments(segments="part", min_count=1)["segment", "reliable"].rows()) == {
        "True": False,
        "False": True,
    }


def test_fairness():
    frame = FRAME.drop_nulls("g")
    found = {row[0]: row[1:] for row in frame.eval.fairness(group="g").rows()}
    high, low = (
        frame.filter(label=0)
        .group_by("g")
        .agg(hits=pl.sum("prediction"), n=pl.len())
        .sort(-(pl.col("hits") / pl.col("n")))
        .rows()
    )
    lower, upper = proportion.confint_proportions_2indep(*high[1:], *low[1:], method="newcomb")
    rates = high[1] / high[2], low[1] / low[2]
    assert found["false_positive_rate_difference"] == pytest.approx(
        (rates[0] - rates[1], max(lower, 0), upper, high[0], low[0])
    )
    assert found["false_positive_rate_ratio"][0] == pytest.approx(rates[1] / rates[0])
    assert found["equalized_odds_difference"][0] == max(
        found[f"{name}_difference"][0] for name in ("equal_opportunity", "false_positive_rate")
    )


RESULTS = np.random.default_rng(0).normal(0.8, 0.02, (3, 10)) + np.array([[0.02], [0], [0.01]])
RUNS = pl.DataFrame({"model": np.repeat(["z", "a", "m"], 10), "fold": np.tile(np.arange(10), 3), "v": RESULTS.ravel()})
GAPS = RESULTS[0] - RESULTS[1]


@pytest.mark.parametrize("alternative", ["two-sided", "greater", "less"])
@pytest.mark.parametrize(("test", "oracle"), [("paired_t", stats.ttest_rel), ("wilcoxon", stats.wilcoxon)])
def test_runs(test, oracle, alternative):
    expected = oracle(*RESULTS[:2], alternative=alternative)
    found = RUNS.lazy().eval.compare_runs("v", test=test, alternative=alternative).collect()
    assert found["model_a", "model_b", "statistic", "p_value"].row(0) == pytest.approx(
        ("z", "a", expected.statistic, expected.pvalue)
    )


def test_runs_that_overlap():
    error = GAPS.std(ddof=1) * np.sqrt(1 / 10 + 1 / 9)
    assert RUNS.eval.compare_runs("v", test="corrected_t", test_share=0.1)["statistic"][0] == pytest.approx(
        GAPS.mean() / error
    )
    posterior = stats.t(9, GAPS.mean(), error)
    bayes = RUNS.eval.compare_runs("v", test="bayes", test_share=0.1, rope=0.01)
    assert bayes["p_greater", "p_less"].row(0) == pytest.approx((posterior.sf(0.01), posterior.cdf(-0.01)))
    t = GAPS[0] / np.sqrt(GAPS.reshape(5, 2).var(axis=1, ddof=1).mean())
    assert RUNS.eval.compare_runs("v", test="5x2cv")["lower", "upper"].row(0) == (None, None)
    assert RUNS.eval.compare_runs("v", test="5x2cv")["statistic", "p_value"].row(0) == pytest.approx(
        (t, 2 * stats.t.sf(abs(t), 5))
    )


@pytest.mark.parametrize(("shift", "p_value"), [(0, 1), (0.1, None)])
def test_runs_with_no_variance(shift, p_value):
    frame = pl.DataFrame(
        {"model": ["a"] * 10 + ["b"] * 10, "fold": [*range(10)] * 2, "v": [*RESULTS[0], *RESULTS[0] + shift]}
    )
    assert frame.eval.compare_runs("v", test="paired_t")["lower", "p_value"].row(0) == (None, p_value)


def test_runs_must_pair_up():
    with pytest.raises(EvalError, match="every run"):
        RUNS.slice(1).eval.compare_runs("v", test="paired_t")
    with pytest.raises(EvalError, match="several rows"):
        pl.concat([RUNS, RUNS]).eval.compare_runs("v", test="paired_t")
    with pytest.raises(EvalError, match="test_share"):
        RUNS.eval.compare_runs("v", test="corrected_t")
    assert RUNS.slice(1).eval.compare_runs("v", test="paired_t", missing="drop")["df"][0] == 8


def test_friedman_and_nemenyi():
    found = RUNS.with_columns(pl.col("v").round(2)).eval.rank_models("v", run="fold")
    assert found["statistic", "p_value"].row(0) == pytest.approx(tuple(stats.friedmanchisquare(*RESULTS.round(2))))
    assert found["mean_rank"].to_numpy() == pytest.approx(stats.rankdata(-RESULTS.round(2), axis=0).mean(axis=1))
    assert found["critical_difference"][0] == pytest.approx(2.343 * np.sqrt(3 * 4 / 60), 1e-3)


@pytest.mark.parametrize("seed", range(8))
def test_rounding_of_weights_moves_no_interval_or_test(seed):
    rng = np.random.default_rng(seed)
    columns = {name: rng.integers(0, 2, 40) for name in ("label", "a", "b")}
    frame = pl.DataFrame(columns | {"score": rng.random(40), "w": rng.permutation([1, 2, 3, 2] * 10)})
    for method, options in (
        (frame.eval.metrics, {"metrics": "ndcg", "ci": 0.9}),
        (frame.eval.compare, {"prediction": ["a", "b"], "test": "bootstrap"}),
    ):
        samples.assert_same(method(weight=pl.col("w") * 0.7, **options), method(weight="w", **options))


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
    options = {"metrics": name, "costs": {"fn": 10, "fp": 1}}
    truth = table.eval.metrics(weight="w", **options)["value"].item()
    counts = np.random.default_rng(0).multinomial(1000, cells, 1000).ravel()
    runs = pl.concat([table] * 1000).with_columns(n=counts, run=np.arange(4000) // 4)
    found = runs.eval.metrics(count="n", by="run", ci=0.95, **options)
    assert found.select(pl.lit(truth).is_between("lower", "upper").mean()).item() > 0.94
