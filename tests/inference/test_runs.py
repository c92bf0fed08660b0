"""Models compared over folds or data sets, against SciPy."""

import numpy as np
import polars as pl
import pytest
from scipy import stats

from polarseval import EvalError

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
