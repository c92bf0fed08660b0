"""Risk against coverage, the decile table and the band of the decision curve."""

import numpy as np
import polars as pl
import pytest

from polarseval import EvalError
from tests import samples
from tests.samples import CLASS_SCORES, CLASSES, assert_same

FRAME, MANY = samples.binary(600), samples.multiclass(600)
P, SCORES = FRAME["score"].to_numpy(), MANY[CLASSES].to_numpy()


@pytest.mark.parametrize(
    ("frame", "score", "confidence", "wrong"),
    [
        (FRAME, "score", np.maximum(P, 1 - P), (P >= 0.5) != FRAME["label"].to_numpy()),
        (MANY, CLASS_SCORES, SCORES.max(axis=1), (MANY["label"] != MANY["prediction"]).to_numpy()),
    ],
)
def test_the_curve_and_its_best_row_by_brute_force(frame, score, confidence, wrong):
    weight, cuts = frame["w"].to_numpy(), np.unique(confidence)[::-1]
    answered = (confidence >= cuts[:, None]) * weight
    expected = np.c_[cuts, answered.sum(axis=1) / weight.sum(), answered @ wrong / answered.sum(axis=1)]
    assert frame.lazy().eval.risk_coverage(score=score, weight="w").collect().to_numpy() == pytest.approx(expected)
    plain, sure = (frame.eval.abstention(score=score, weight="w", max_risk=0.23, guarantee=x) for x in (None, 0.6))
    assert plain.row(0) == pytest.approx(expected[expected[:, 2] <= 0.23][-1])
    assert sure["coverage"].item() <= plain["coverage"].item()
    assert frame.eval.abstention(score=score, max_risk=0.001).row(0) == (None, None, None)


def test_the_guarantee_of_abstention_holds():
    rng, runs, rows = np.random.default_rng(0), 300, 1000
    score = rng.random(runs * rows)
    frame = pl.DataFrame({"label": rng.random(len(score)) < score, "score": score, "run": np.arange(len(score)) % runs})
    # The risk at threshold t is (1 - t) / 2.
    plain, sure = (frame.eval.abstention(max_risk=0.15, guarantee=x, by="run")["threshold"] for x in (None, 0.9))
    assert (plain < 0.7).mean() > 0.4
    assert (sure < 0.7).mean() < 0.1
    assert sure.fill_null(1).median() < 0.8


@pytest.mark.parametrize(
    ("method", "options"),
    [
        ("risk_coverage", {"ci": 0.9, "cluster": "c"}),
        ("abstention", {"max_risk": 0.35}),
        ("gains", {"bins": 5}),
        ("decision_curve", {"ci": 0.9, "at": [0, 0.2, 0.995, 1], "cluster": "c"}),
    ],
)
def test_groups_models_counts_and_no_rows(method, options):
    def ask(frame, **more):
        return getattr(frame.eval, method)("label", ["score", "other"], weight="w", **options, **more)

    together = ask(FRAME, by="g", count="n").filter(g="x").drop("g")
    assert_same(ask(samples.repeated(FRAME).filter(g="x").reverse().lazy()).collect(), together)
    assert ask(FRAME.clear()).schema == together.schema


def test_each_band_of_the_decile_table_has_its_own_rows():
    table = FRAME.eval.gains(bins=10)
    assert table.schema["positives"] == pl.Int64
    for above, row in zip([np.inf, *table["threshold"]], table.rows(named=True), strict=False):
        own = FRAME.filter(pl.col("score").is_between(row["threshold"], above, "left"))["label"]
        assert (row["count"], row["positives"], row["positive_rate"]) == pytest.approx(
            (len(own), own.sum(), own.mean())
        )


@pytest.mark.parametrize("cluster", [None, "c"])
def test_on_many_rows_the_band_of_net_benefit_is_the_normal_one(cluster):
    frame = samples.binary(20_000).with_columns(c=pl.col("score").rank("ordinal") // 3)
    gain = pl.when(pl.col("score") >= 0.3).then(pl.when(label=1).then(1).otherwise(-3 / 7)).otherwise(0)
    rows = frame.with_row_index().with_columns(gap=(gain - (gain * pl.col("w")).sum() / pl.sum("w")) * pl.col("w"))
    error = np.linalg.norm(rows.group_by(cluster or "index").agg(pl.sum("gap"))["gap"]) / frame["w"].sum()
    found = frame.eval.decision_curve(at=[0.3], weight="w", ci=0.95, cluster=cluster).row(0, named=True)
    sides = found["net_benefit"] - found["lower"], found["upper"] - found["net_benefit"]
    assert sides == pytest.approx([1.96 * error] * 2, rel=0.02)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: FRAME.eval.abstention(max_risk=5), "max_risk=5 is out of range"),
        (lambda: FRAME.eval.abstention(max_risk=0.1, guarantee=None, cluster="c"), "cluster= would change nothing"),
        (lambda: FRAME.eval.risk_coverage(score="w"), "needs probabilities"),
        (lambda: MANY.eval.risk_coverage(score=CLASS_SCORES, positive="cat"), "positive= would change nothing"),
        (lambda: samples.multilabel().eval.risk_coverage(score=CLASS_SCORES), "one class a row"),
        (lambda: FRAME.eval.plot.risk_coverage(guarantee=0.9), "guarantee= would change nothing"),
        (lambda: FRAME.eval.plot.roc(score=["score", "other"], threshold={"score": 0.2}), "none for the model 'other'"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(EvalError, match=message):
        call()


def test_a_confidence_is_not_taken_for_a_threshold_between_the_classes():
    with pytest.raises(EvalError, match="comes from abstention"):
        FRAME.eval.f1(score="score", threshold=FRAME.eval.abstention(max_risk=1))


@pytest.mark.parametrize("options", [{}, {"weight": "w"}, {"cluster": "c"}])
def test_no_answers_have_no_risk_and_no_band(options):
    assert FRAME.eval.risk_coverage(at=[2], ci=0.95, **options).row(0) == (2, 0, None, None, None)


def test_the_charts_guarantee_takes_clusters_without_a_band():
    copies = pl.concat([FRAME.with_row_index()] * 8).eval
    alone, found = (copies.abstention(max_risk=0.2, cluster=each)["threshold"].item() for each in (None, "index"))
    assert found != alone
    assert f"threshold {found:.3g}" in copies.plot.risk_coverage(max_risk=0.2, cluster="index").description
    with pytest.raises(EvalError, match="cluster= would change nothing"):
        copies.plot.risk_coverage(max_risk=0.2, guarantee=None, cluster="index")
