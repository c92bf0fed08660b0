"""Gaps between groups of people."""

import polars as pl
import pytest
from scipy import stats
from statsmodels.stats import proportion

from tests import samples
from tests.samples import assert_same

FRAME = samples.binary()
Y, D, P, Q = (FRAME[name].to_numpy() for name in ("label", "prediction", "score", "other"))
Z = stats.norm.ppf(0.975)
MODELS = {"score": ["score", "other"]}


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


def test_people_that_a_group_lacks_widen_none_of_its_intervals():
    frame = FRAME.with_columns(people=pl.col("c") % pl.when(g="x").then(2).otherwise(5))
    together = frame.eval.fairness(group="people", by="g").filter(g="x").drop("g")
    assert_same(frame.filter(g="x").eval.fairness(group="people"), together)


def test_each_pair_has_newcombes_interval_at_the_level_for_all_pairs():
    counts = {"group": list("aabbcc"), "prediction": [1, 0] * 3, "n": [450, 550, 230, 770, 0, 12], "label": [0] * 6}
    found = pl.DataFrame(counts).eval.fairness(group="group", count="n", pairs=True).filter(metric="fpr")
    assert found.select("highest", "lowest").rows() == [("a", "b"), ("a", "c"), ("b", "c")]
    expected = proportion.confint_proportions_2indep(450, 1000, 230, 1000, method="newcomb", alpha=0.05 / 3)
    columns = "value", "lower", "upper", "highest_rate", "lowest_rate"
    assert found.select(columns).row(0) == pytest.approx((0.22, *expected, 0.45, 0.23))
