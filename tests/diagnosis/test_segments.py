"""Segments of the rows against each other, and against a target."""

import numpy as np
import polars as pl
import pytest
from scipy import stats

from polarseval import EvalError
from tests import samples

FRAME = samples.binary()
Y, D, P, Q = (FRAME[name].to_numpy() for name in ("label", "prediction", "score", "other"))
Z = stats.norm.ppf(0.975)
MODELS = {"score": ["score", "other"]}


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


def test_a_ranking_is_set_against_that_within_the_other_segments():
    frame = samples.binary(6000, digits=6).with_columns(band=pl.col("score").rank() // 1201)
    found = frame.eval.segments(score="score", segments="band", metric="auc")
    rarer = np.minimum(found["positives"], found["count"] - found["positives"]).to_numpy()
    elsewhere = [np.average(found["value"], weights=rarer * (np.arange(5) != i)) for i in range(5)]
    assert (found["value"] - found["difference"]).to_numpy() == pytest.approx(elsewhere)
    assert found["difference"].min() < 0 < found["difference"].max()


def test_a_metric_with_a_target_is_set_against_it():
    counts = {"score": [0.01, 0.03, 0.1] * 2, "label": [1, 1, 1, 0, 0, 0], "n": [60, 60, 30, 2940, 1940, 970]}
    frame = pl.DataFrame(counts | {"grade": [*"ABC"] * 2})
    found = frame.eval.segments(score="score", count="n", segments="grade", metric="observed_expected")
    assert found["segment"].to_list() == ["C", "A", "B"]
    assert found["difference"].to_list() == pytest.approx([-0.7, 1, 0])
    assert (found["p_adjusted"] < 0.001).to_list() == [True, True, False]


@pytest.mark.parametrize(("wrong", "rows"), [(8, 100), (0, 400), (45, 1000)])
def test_against_many_rows_a_proportion_gets_the_exact_binomial_test(wrong, rows):
    counts = {"prediction": [0, 1] * 2, "part": [0, 0, 1, 1], "n": [wrong, rows - wrong, 30_000, 970_000]}
    found = pl.DataFrame(counts | {"label": 1}).eval.segments(count="n", segments="part", metric="recall")
    exact = 2 * min(stats.binom.cdf(wrong, rows, 0.03), stats.binom.sf(wrong - 1, rows, 0.03))
    assert np.log(found["p_adjusted"].to_numpy()) == pytest.approx([np.log(exact)] * 2, 0.1)


def test_the_top_k_of_unequal_segments_is_refused():
    with pytest.raises(EvalError, match=r"top places.*by="):
        FRAME.eval.segments(score="score", segments="g", metric="recall_at_k", k=10)


@pytest.mark.parametrize("name", ["mce", "ece", "ks", "average_precision"])
def test_a_small_segment_of_noise_is_not_flagged_for_its_size(name):
    frame = samples.binary(100_000, digits=6).with_row_index()
    options = {"segments": pl.col("index") % 1000 < 100, "by": (pl.col("index") // 1000).alias("run")}
    assert (frame.eval.segments(score="score", metric=name, **options)["p_adjusted"] < 0.05).mean() < 0.08


def test_a_weak_segment_of_few_rows_is_mostly_found():
    rng, index = np.random.default_rng(0), np.arange(200 * 300)
    label, part = index % 2, index % 5
    apart = np.sqrt(2) * stats.norm.ppf(np.where(part == 0, 0.8, 0.95))
    frame = pl.DataFrame({"label": label, "score": rng.normal(size=len(index)) + apart * label, "part": part})
    found = frame.eval.segments(score="score", segments="part", by=pl.int_range(pl.len()).alias("run") // 300)
    assert (found.filter(segment="0")["p_adjusted"] < 0.05).mean() > 0.55


def test_a_few_rows_get_no_test_where_weights_differ():
    frame = FRAME.with_columns(few=pl.int_range(pl.len()) < 8)
    options = {"score": "score", "segments": "few", "metric": "log_loss"}
    assert frame.eval.segments(weight="w", **options)["p_adjusted"].is_null().all()
    assert frame.eval.segments(weight=pl.lit(3.0), **options)["p_adjusted"].is_not_null().all()


def test_a_tuple_is_a_crossing():
    frame = FRAME.with_columns(high=pl.col("w") > pl.col("w").median())
    found = frame.eval.segments(segments=["g", ("g", "high")], metric="accuracy", min_count=1)
    cross = " \N{MULTIPLICATION SIGN} "
    expected = {
        f"{'(missing)' if g is None else g}{cross}{high}": value
        for g, high, value in frame.eval.accuracy(by=["g", "high"]).rows()
    }
    assert dict(found.filter(column=f"g{cross}high")["segment", "value"].rows()) == pytest.approx(expected)
    assert found.filter(column="g").height == frame["g"].n_unique()
    assert frame.eval.segments(segments=("g", "high"), min_count=10**6)["segment"].to_list() == ["(rare values)"]
    assert f"g{cross}high = " in str(frame.eval.plot.segments(segments=["g", ("g", "high")]).to_dict())
