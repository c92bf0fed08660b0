import numpy as np
import polars as pl
import pytest

from polarseval import Majority, OneR


def test_majority_follows_the_weights():
    x, y = pl.DataFrame({"x": [1, 2, 3]}), ["b", "a", "a"]
    assert Majority().fit(x, y).predict(x).tolist() == ["a"] * 3
    assert Majority().fit(x, y, [6, 1, 1]).predict_proba(x)[0].tolist() == [0.25, 0.75]


def test_one_r_bins_the_temperatures_of_witten_and_frank():
    x = pl.DataFrame({"temperature": [64, 65, 68, 69, 70, 71, 72, 72, 75, 75, 80, 81, 83, 85]})
    y = list("ynyyynnyyynyyn")
    assert OneR(3).fit(x, y).rule().drop("feature").rows() == [("< 77.5", "y"), (">= 77.5", "n")]


@pytest.mark.parametrize("seed", range(5))
def test_one_r_is_the_best_single_nominal_feature(seed):
    random = np.random.default_rng(seed)
    frame = pl.DataFrame({name: random.choice(list("uvw"), 90) for name in "abcy"})
    right = [frame.group_by(name, "y").len().group_by(name).agg(pl.max("len"))["len"].sum() for name in "abc"]
    assert (OneR().fit(frame.drop("y"), frame["y"]).predict(frame) == frame["y"].to_numpy()).sum() == max(right)


def test_an_id_does_not_win(rows):
    assert OneR().fit(rows.select("a", id=pl.int_range(300).cast(pl.String)), rows["y"]).feature_ == "a"


@pytest.mark.parametrize("values", [["a"] * 3 + [None] * 2, [1.0] * 3 + [np.nan, None], [True] * 3 + [None] * 2])
def test_missing_is_a_value(values):
    x, y = pl.DataFrame({"x": values}), [0, 0, 0, 1, 1]
    model = OneR().fit(x, y)
    assert model.predict(x).tolist() == y
    assert model.rule().row(-1) == ("x", None, 1)


def test_unseen_values_get_the_commonest_class():
    model = OneR().fit(pl.DataFrame({"x": list("aabbb")}), [0, 0, 1, 1, 1])
    assert model.predict(pl.DataFrame({"x": ["a", "z", None]})).tolist() == [0, 1, 1]


def test_dates_are_cut_like_numbers():
    x = pl.select(day=pl.date_range(pl.date(2024, 1, 1), pl.date(2024, 1, 4)))
    model = OneR(2).fit(x, [0, 0, 1, 1])
    assert model.rule()["value"][0] == "< 2024-01-02 12:00:00"
    assert model.predict(x).tolist() == [0, 0, 1, 1]


def test_many_distinct_numbers():
    x = np.random.default_rng(0).normal(size=(50_000, 1))
    assert OneR().fit(x, x[:, 0] > 1).score(x, x[:, 0] > 1) > 0.999
