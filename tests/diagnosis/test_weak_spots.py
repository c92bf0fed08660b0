"""The search finds what was planted, and nothing where nothing was."""

import numpy as np
import polars as pl
import pytest
from scipy.special import expit

from polarseval import EvalError
from tests import samples

FEATURES = ["it's", "age", "amount"]
SPOT = (pl.col("it's") == 'o"k') & (pl.col("age") <= 40)


def planted(rows=6000, seed=0, spot=SPOT, unlike=1):
    """`old` is calibrated, and equally good everywhere though base rates differ. `score` knows nothing in the spot."""
    rng = np.random.default_rng(seed)
    kinds, amounts = rng.choice(['o"k', "b", "c"], rows), np.where(rng.random(rows) < 0.1, np.nan, rng.random(rows))
    frame = pl.DataFrame({"it's": kinds, "age": rng.integers(20, 60, rows), "amount": amounts})
    base = unlike * (2.0 * (kinds == "b") + (frame["age"].to_numpy() - 40) / 15) - 1.5
    label, noise = rng.random(rows) < expit(base), rng.normal(size=rows)
    inside = frame.select(spot).to_series().to_numpy()
    scores = {
        name: expit(base + 2 * (noise + 2 * (label - 0.5) * kept)) for name, kept in (("old", 1), ("score", ~inside))
    }
    return frame.with_columns(label=label, **scores, n=rng.integers(1, 4, rows), w=rng.integers(1, 4, rows))


FRAME = planted()


def rows_of(frame, rule):
    return frame.with_row_index().filter(pl.sql_expr(rule) if isinstance(rule, str) else rule)


def overlap(frame, rule, truth):
    found, true = (set(rows_of(frame, each)["index"]) for each in (rule, truth))
    return len(found & true) / len(found | true)


@pytest.mark.parametrize("metric", ["auc", "balanced_accuracy", "recall", "log_loss", "calibration_slope"])
def test_the_planted_spot_is_found_and_its_figures_are_its_rows(metric):
    # Recall and log loss do follow the base rate, so here it is the same everywhere.
    frame = planted(12_000, unlike=0)
    row = frame.eval.weak_spots(features=FEATURES, metric=metric).row(0, named=True)
    inside = rows_of(frame, row["rule"])
    assert overlap(frame, row["rule"], SPOT) > 0.8
    assert (row["count"], row["positives"]) == (inside.height, inside["label"].sum())
    assert row["value"] == pytest.approx(inside.eval.metrics(metrics=metric)["value"].item())
    assert row["lower"] < row["value"] < row["upper"]
    if metric != "auc":
        others = frame.filter(~pl.sql_expr(row["rule"]).fill_null(False))
        assert row["elsewhere"] == pytest.approx(others.eval.metrics(metrics=metric)["value"].item())


def test_missing_values_are_a_value_and_two_faults_give_two_rules():
    frame = planted(20_000, spot=SPOT | pl.col("amount").is_nan())
    assert sorted(frame.eval.weak_spots(features=FEATURES)["description"]) == [
        "amount is missing",
        "it's is o\"k and age is at most 40",
    ]
    assert frame.eval.weak_spots(features=FEATURES, top=1).height == 1
    assert not frame.eval.weak_spots(features=FEATURES, depth=1)["rule"].str.contains('" = .* AND "age').any()


@pytest.mark.parametrize("metric", [None, "observed_expected"])
def test_unlike_base_rates_are_no_weak_spot(metric):
    frame = pl.concat(planted(5000, seed).with_columns(run=seed) for seed in range(20))
    assert frame.eval.weak_spots(score="old", features=FEATURES, metric=metric, by="run").height <= 2


def test_a_spot_is_off_the_target_in_either_direction_and_more_than_elsewhere():
    frame, odds = planted(20_000), pl.col("old") / (1 - pl.col("old"))

    def found(factor):
        shifted = frame.with_columns(score=odds * factor / (1 + odds * factor))
        return shifted.eval.weak_spots(features=FEATURES, metric="observed_expected")

    for factor in (0.2, 5.0):
        assert found(pl.when(pl.col("it's") == "c").then(factor).otherwise(1))["description"][0].startswith("it's is c")
    assert (
        frame.with_columns(score=pl.col("old") / 2)
        .eval.weak_spots(features=FEATURES, metric="observed_expected")
        .is_empty()
    )


def test_against_a_baseline():
    options = {"score": ["old", "score"], "features": FEATURES}
    row = FRAME.eval.weak_spots(baseline="old", **options).row(0, named=True)
    assert row["model"] == "score"
    assert overlap(FRAME, row["rule"], SPOT) > 0.8
    assert row["difference"] == pytest.approx(row["value"] - rows_of(FRAME, row["rule"]).eval.auc(score="old").item())
    assert FRAME.eval.weak_spots(baseline="score", **options).is_empty()
    even = FRAME.with_columns(old="label", new=pl.col("label") ^ (pl.col("n") == 1))
    found = even.eval.weak_spots("label", ["old", "new"], features=FEATURES, metric="accuracy", baseline="old")
    assert found["rule", "count"].rows() == [("TRUE", FRAME.height)]


@pytest.mark.parametrize("options", [{}, {"metric": "accuracy"}, {"metric": "recall", "weight": "w"}, {"cluster": "c"}])
def test_order_counts_laziness_and_the_scale_of_weights_change_nothing(options):
    frame = FRAME.with_columns(c=pl.int_range(pl.len()) // 3)
    expected = frame.eval.weak_spots(features=FEATURES, count="n", **options)
    repeated = frame[np.repeat(np.arange(frame.height), frame["n"])].sample(fraction=1, shuffle=True, seed=0)
    assert expected.height
    for rows in (repeated, repeated.with_columns(pl.col("w") * 0.37).lazy()):
        samples.assert_same(rows.eval.weak_spots(features=FEATURES, **options).lazy().collect(), expected)


def test_each_group_and_model_is_searched_as_if_alone():
    frame = planted(12_000).with_columns(part=pl.col("n") > 1)
    found = frame.eval.weak_spots(score=["old", "score"], features=FEATURES, by="part")
    alone = frame.filter("part").eval.weak_spots(features=FEATURES)
    assert alone.height
    samples.assert_same(found.filter("part", model="score").drop("part", "model"), alone)


def test_copies_within_clusters_confirm_nothing():
    rng = np.random.default_rng(0)
    frame = pl.DataFrame({"label": 1, "prediction": rng.random(3000) < 0.7, "x": rng.random(3000), "n": 50})
    frame = frame.with_row_index("patient").with_columns(run=pl.col("patient") // 150)
    options = {"features": "x", "count": "n", "by": "run", "metric": "accuracy"}
    assert frame.eval.weak_spots(**options)["run"].n_unique() > 15
    assert frame.eval.weak_spots(cluster="patient", **options)["run"].n_unique() <= 2


@pytest.mark.parametrize("rows", [0, 1, 2, 5])
@pytest.mark.parametrize("metric", ["auc", "f1", "observed_expected"])
def test_a_few_rows_give_no_spot(rows, metric):
    assert FRAME.head(rows).eval.weak_spots(features=FEATURES, metric=metric).is_empty()


@pytest.mark.parametrize(
    ("options", "says"),
    [
        ({"metric": "prevalence"}, "Neither"),
        ({"metric": "recall_at_k", "k": 5}, "top places"),
        ({"depth": 0}, "depth"),
        ({"baseline": "old"}, "two or more"),
        ({"by": pl.int_range(pl.len())}, "limit is 1,000"),
        ({"resamples": 100}, "would change nothing"),
    ],
)
def test_refusals(options, says):
    with pytest.raises(EvalError, match=says):
        FRAME.eval.weak_spots(features=FEATURES, **options)
