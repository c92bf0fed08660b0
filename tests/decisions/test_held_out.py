"""Each half of the rows is judged at the threshold that the other half chose."""

import polars as pl
import pytest

from polarseval import EvalError
from tests import samples

FRAME, MODELS = samples.binary(400), ["score", "other"]
DECIDED = [f"{name}_held_out" for name in MODELS]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"criterion": "cost", "costs": {"fn": 4, "fp": 1}, "weight": "w", "count": "n"},
        {"criterion": "precision", "at_least": {"recall": 0.8}, "by": "g"},
        {"criterion": "cost", "costs": {"fn": "w"}, "at_least": {"recall": 0.5}, "guarantee": 0.9},
    ],
)
def test_each_half_gets_the_best_threshold_of_the_other(options):
    found = FRAME.eval.held_out("label", MODELS, **options)
    samples.assert_same(FRAME.lazy().eval.held_out("label", MODELS, **options).collect(), found)
    keys = ["half", *(["g"] if "by" in options else [])]
    for name in MODELS:
        best = found.eval.best_threshold("label", name, **options | {"by": keys}).with_columns(pl.col("half") ^ 1)
        both = found.join(best, on=keys, nulls_equal=True)
        assert both.height == found.height
        assert both[f"{name}_threshold"].equals(both["threshold"])
        assert both[f"{name}_held_out"].equals((both[name] >= both["threshold"]).cast(pl.Int64))


def test_the_order_of_rows_a_tally_and_the_scale_of_weights_change_nothing():
    def cells(frame, **options):
        found = frame.eval.held_out("label", MODELS, weight="w", **options)
        return found.eval.confusion("label", DECIDED, by="half", **options)

    expected = cells(FRAME, count="n")
    assert expected["count"].sum() == 2 * FRAME["n"].sum()
    samples.assert_same(cells(samples.repeated(FRAME).reverse()), expected)
    samples.assert_same(cells(FRAME.with_columns(pl.col("w") * 3), count="n"), expected)


def test_the_order_of_equal_rows_changes_no_segment():
    frame = FRAME.with_columns(pl.col("score").round(1))
    samples.assert_same(frame.reverse().eval.held_out().reverse(), frame.eval.held_out())


def test_a_cluster_stays_in_one_half():
    found = FRAME.eval.held_out(cluster="c")
    assert found.select("c", "half").n_unique() == FRAME["c"].n_unique()
    assert not found.equals(FRAME.eval.held_out(cluster="c", seed=1))


def test_predictions_are_spelt_as_the_label_is_and_null_without_a_threshold():
    frame = samples.multiclass().with_columns(pl.col("label").cast(pl.Enum(samples.CLASSES)))
    assert set(frame.eval.held_out("label", "cat", positive="cat")["cat_held_out"]) == {"ant", "cat"}
    assert FRAME.eval.held_out(at_least={"recall": 2})["score_held_out"].null_count() == FRAME.height
    assert FRAME.head(1).eval.held_out(by="g")["score_held_out"].to_list() == [None]
    assert FRAME.clear().eval.held_out().is_empty()
    gapped = FRAME.with_columns(score=pl.when(pl.col("n") > 0).then("score"))
    samples.assert_same(gapped.eval.held_out(missing="drop"), gapped.drop_nulls("score").eval.held_out())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: FRAME.with_columns(half=1).eval.held_out(), "adds a column 'half'"),
        (lambda: FRAME.eval.held_out(count=pl.col("n") * 2), "pass its name"),
        (lambda: FRAME.eval.held_out(costs={"fn": 2}), "costs= would change nothing"),
        (lambda: samples.multiclass().eval.held_out(score=samples.CLASS_SCORES), "positive="),
    ],
)
def test_refusals(call, message):
    with pytest.raises(EvalError, match=message):
        call()


def test_a_count_that_is_also_a_weight_is_not_split():
    with pytest.raises(EvalError, match="must serve nothing else"):
        FRAME.eval.held_out(count="n", weight="n")


@pytest.mark.parametrize("method", ["best_threshold", "held_out"])
@pytest.mark.parametrize(
    ("aim", "words"),
    [
        ({"at_most": {"selection_rate": 5}}, "rules nothing out"),
        ({"at_least": {"mcc": -2}}, "rules nothing out"),
        ({"criterion": "prevalence"}, "same at every threshold"),
        ({"at_most": {"unknown_rate": 0.1}, "guarantee": 0.9}, "same at every threshold"),
    ],
)
def test_an_aim_that_no_threshold_affects_is_refused(method, aim, words):
    with pytest.raises(EvalError, match=words):
        getattr(FRAME.eval, method)(**aim)
