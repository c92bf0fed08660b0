"""Alpha at each level, and its interval."""

import krippendorff
import numpy as np
import polars as pl
import pytest

from polarseval import EvalError
from tests.samples import assert_same

LEVELS = ["nominal", "ordinal", "interval"]
RATERS = ["a", "b", "c"]


def ratings(items, seed=0, gaps=0.25):
    rng = np.random.default_rng(seed)
    values = np.rint(rng.normal(size=items) + 0.6 * rng.normal(size=(3, items)) + 2).clip(0, 4) ** 2
    values[rng.random(values.shape) < gaps] = np.nan
    return pl.DataFrame(values, RATERS, orient="col").fill_nan(None)


def alpha(frame, **options):
    return frame.eval.agreement(RATERS, missing="drop", **options).filter(metric="krippendorff_alpha")


@pytest.mark.parametrize("level", LEVELS)
def test_alpha_is_that_of_the_krippendorff_package(level):
    frame = ratings(120).with_columns(g=pl.int_range(120) % 3)
    frame = frame if level == "nominal" else frame.with_columns(pl.col(RATERS) / 4 + 1000)
    for g, value, named in alpha(frame, level=level, by="g")["g", "value", "level"].rows():
        expected = krippendorff.alpha(frame.filter(g=g)[RATERS].to_numpy().T, level_of_measurement=level)
        assert (value, named) == (pytest.approx(expected), level)


@pytest.mark.parametrize("level", LEVELS[1:])
def test_text_needs_an_order(level):
    places, words = ratings(60).select(pl.all().sqrt().cast(pl.Int8)), ["none", "low", "some", "high", "all"]
    text = places.select(pl.all().replace_strict(dict(enumerate(words))))
    assert_same(alpha(text, level=level, classes=words), alpha(places, level=level))
    assert_same(alpha(text.cast(pl.Enum(words)), level=level), alpha(places, level=level))
    with pytest.raises(EvalError, match="needs ordered ratings"):
        alpha(text, level=level)


@pytest.mark.parametrize("level", LEVELS)
def test_counts_are_repeats_and_weights_have_no_scale(level):
    frame = ratings(40).with_columns(n=pl.int_range(40) % 3)
    repeated = frame[np.repeat(np.arange(40), frame["n"])].reverse()
    assert_same(alpha(frame, level=level, count="n", ci=0.9), alpha(repeated, level=level, ci=0.9))
    assert_same(*(alpha(frame, level=level, weight=pl.col("n") * x, ci=0.9) for x in (1, 0.01)))


@pytest.mark.parametrize("level", LEVELS)
def test_intervals_cover(level):
    frame = ratings(60 * 400, seed=1).with_columns(set=pl.int_range(pl.len()) // 60)
    truth, found = alpha(frame, level=level)["value"].item(), alpha(frame, level=level, by="set", ci=0.95)
    assert 0.92 < found.select(pl.lit(truth).is_between("lower", "upper").mean()).item() < 0.99


def test_copies_within_a_cluster_add_no_certainty():
    frame = ratings(80).with_row_index()
    once, copies = alpha(frame, ci=0.95), alpha(pl.concat([frame] * 4), ci=0.95, cluster="index")
    assert copies["lower", "upper"].row(0) == pytest.approx(once["lower", "upper"].row(0), abs=0.02)


@pytest.mark.parametrize("level", LEVELS)
def test_perfect_unanimous_and_absent_ratings(level):
    same = pl.DataFrame(dict.fromkeys(RATERS, [1, 2, 3] * 10))
    value, lower, upper = alpha(same, level=level, ci=0.95)["value", "lower", "upper"].row(0)
    assert (value, upper) == pytest.approx((1, 1))
    assert 0.7 < lower < 0.95
    for frame in (same.filter(a=1), same.clear(), same.clear(3)):
        assert alpha(frame, level=level, ci=0.95)["value", "lower"].row(0) == (None, None)
