"""`explain_change`: its parts against plain computations, planted changes and bad input."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from polarseval import EvalError

LATE = pl.col("late")


def log(rows=16_000, web=(0.2, 0.7), decay=False, seed=0):
    """The model ranks worse on the web. If it decays, it no longer ranks the later rows of the young in the west."""
    random = np.random.default_rng(seed)
    late, age, region = np.arange(rows) >= rows // 2, random.integers(18, 80, rows), random.choice([*"NSW"], rows)
    on_web = random.random(rows) < np.where(late, web[1], web[0])
    odds = random.normal(size=rows) * np.where(on_web, 0.7, 2.5) - 1
    seen = np.where(decay & late & (region == "W") & (age < 50), -2 - odds, odds)
    columns = {"label": random.random(rows) < expit(odds), "score": expit(seen), "late": late, "age": age}
    return pl.DataFrame(columns | {"channel": np.where(on_web, "web", "shop"), "region": region}).with_row_index("id")


def explain(frame, features=("channel", "region", "age"), **options):
    return frame.eval.explain_change(**{"after": "late", "features": features} | options)


def test_the_mix_is_the_effect_of_reweighting_the_earlier_rows():
    frame = log()
    early, late = frame.filter(~LATE), frame.filter(LATE)
    on_web, share = (early["channel"] == "web").to_numpy(), (late["channel"] == "web").mean()
    weights = np.where(on_web, share / on_web.mean(), (1 - share) / (1 - on_web.mean()))
    a, b, c = (
        roc_auc_score(x["label"], x["score"], sample_weight=w)
        for x, w in ((early, None), (early, weights), (late, None))
    )
    found = explain(frame, "channel")
    assert found["difference"].to_list() == pytest.approx([c - a, b - a, c - b, b - a])
    assert found.select("before", "after").head(3).to_numpy() == pytest.approx(np.array([[a, c], [a, b], [b, c]]))
    assert found["status"].to_list() == ["worse", "worse", "ok", "worse"]
    cause = found.row(3, named=True)
    assert (cause["feature"], cause["rule"]) == ("channel", "\"channel\" = 'web'")
    assert (cause["share_before"], cause["share_after"]) == pytest.approx((on_web.mean(), share))


def test_intervals_are_as_wide_as_the_estimates_vary():
    runs = pl.concat(log(2000, seed=seed).with_columns(run=seed) for seed in range(40))
    found = explain(runs, "channel", metric="brier", by="run")
    spreads = found.group_by("part").agg(ratio=(pl.col("upper") - pl.col("lower")).mean() / 3.92 / pl.std("difference"))
    assert spreads.filter(pl.col("part") != "segment")["ratio"].is_between(0.75, 1.35).all()
    assert found.filter(part="segment").height <= 5


def test_decay_is_located():
    frame = log(decay=True)
    found = explain(frame)
    within, (segment, *_) = found.row(2, named=True), found.filter(part="segment").to_dicts()
    planted, named = (pl.col("region") == "W") & (pl.col("age") < 50), pl.sql_expr(segment["rule"])
    assert frame.filter(planted & named).height > 0.8 * frame.filter(planted | named).height
    assert within["status"] == segment["status"] == "worse"
    assert segment["difference"] == pytest.approx(within["difference"], abs=0.02)
    assert segment["after"] == pytest.approx(roc_auc_score(*frame.filter(LATE & named)["label", "score"]))


def test_a_crossing_whose_columns_keep_their_shares_is_mix():
    frame = log().with_columns(a=pl.col("id") % 2 == 0).with_columns(b=pl.col("a") ^ (pl.col("channel") == "web"))
    assert explain(frame, ["a", "b"])["status"].to_list() == ["worse", "worse", "ok"]


def test_a_new_value_is_mix_and_an_id_explains_nothing():
    frame = log(web=(0, 0.5)).with_columns(name=pl.col("id").cast(pl.String))
    found = explain(frame, ["channel", "id", "name"])
    assert found.select("part", "feature", "status").rows()[1:] == [
        ("mix", None, "worse"),
        ("within", None, "ok"),
        ("feature", "channel", "worse"),
        ("feature", "id", None),
    ]
    assert found["share_after"][2] == pytest.approx((frame.filter(LATE)["channel"] == "shop").mean())
    total, mix, within = explain(frame, ["id", "name"])["difference"][:3]
    assert (mix, within) == (0, total)


def test_copies_in_a_cluster_add_no_evidence():
    frame = log(3000)
    plain, copied = explain(frame, "channel"), explain(pl.concat([frame] * 5), "channel", cluster="id")
    assert_frame_equal(
        copied.select("difference", "lower", "upper"), plain.select("difference", "lower", "upper"), abs_tol=0.003
    )


@pytest.mark.parametrize("metric", ["auc", "f1"])
def test_counts_weights_order_groups_models_and_laziness_change_nothing(metric):
    frame = log(8000, decay=True).with_columns(
        n=1 + pl.col("id") % 2, w=1 + pl.col("id") % 3, other=pl.col("score") ** 2
    )
    options = {"metric": metric, "score": "score", "weight": "w"}
    expected = explain(frame, count="n", **options)
    assert "segment" in expected["part"]
    repeated = frame[np.repeat(np.arange(frame.height), frame["n"])].sample(fraction=1, shuffle=True, seed=1)
    assert_frame_equal(explain(repeated.lazy(), **options | {"weight": pl.col("w") / 7}).collect(), expected)
    both = pl.concat([frame.with_columns(g=0), frame.head(900).with_columns(g=1)])
    found = explain(both, count="n", by="g", **options | {"score": ["other", "score"]})
    assert_frame_equal(found.filter(g=0, model="score").drop("g", "model"), expected)
    assert found.filter(g=1)["difference"].to_list() == [None] * 6


def test_an_undefined_side_gives_nulls():
    found = explain(log(400).with_columns(pl.col("label") & LATE))
    assert found.select("part", "difference", "status").rows() == [(x, None, None) for x in ("total", "mix", "within")]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"after": "age"}, "whether each row belongs"),
        ({"after": pl.col("age") > 0}, "all of the rows"),
        ({"after": pl.when(LATE).then(True)}, "'after' has 50 missing"),
        ({"features": pl.col("age") + 1}, "with_columns"),
        ({"metric": "precision_at_k", "k": 3}, "top places"),
        ({"ci_method": "bootstrap"}, "no option"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(EvalError, match=message):
        explain(log(100), **options)
