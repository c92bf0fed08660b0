"""A threshold for each model or class gives what the predictions made with them do."""

import numpy as np
import polars as pl
import pytest

import polarseval
from polarseval import EvalError
from tests import samples

OWN = {"b": 0.7, "a": 0.3}


@pytest.fixture
def frame():
    return samples.binary(300).with_columns(a="score", b=(pl.col("score") ** 2).round(1).cast(pl.Float32))


@pytest.fixture
def tagged():
    rng = np.random.default_rng(1)
    flags = rng.random((200, 3)) < 0.4
    scores = {name: (flags * 0.3 + rng.random((200, 3)) * 0.7) ** power for name, power in (("a", 1), ("b", 3))}
    return pl.DataFrame({"label": [row.nonzero()[0].tolist() for row in flags], **scores})


@pytest.mark.parametrize("method", ["confusion", "per_class", "f1", "compare"])
def test_each_model_has_its_own(frame, method):
    decided = frame.with_columns((pl.col(name) >= at).cast(frame["label"].dtype) for name, at in OWN.items())
    expected = getattr(decided.eval, method)("label", ["a", "b"])
    for rows in (frame, samples.read_once(frame, 40)):
        samples.assert_same(getattr(rows.eval, method)(score=["a", "b"], threshold=OWN).lazy().collect(), expected)


@pytest.mark.parametrize("logits", [None, True])
@pytest.mark.parametrize("goal", [{}, {"criterion": "cost", "costs": {"fn": 0}}])
@pytest.mark.parametrize("score", ["a", ["a", "b"]])
def test_the_best_thresholds_give_their_own_counts(frame, score, goal, logits):
    best = frame.eval.best_threshold(score=score, logits=logits, **goal)
    found = frame.eval.per_class(score=score, threshold=best, logits=logits).filter(pl.col("class") == 1)
    assert found.select("tp", "fp").rows() == best.select("tp", "fp").rows()
    assert best["threshold"].is_infinite().all() == bool(goal)


@pytest.mark.parametrize("score", ["a", ["a", "b"]])
def test_each_class_has_its_own(tagged, score):
    best = tagged.eval.best_threshold(score=score, classes=[0, 1, 2], criterion="f1")
    found = tagged.eval.per_class(score=score, classes=[0, 1, 2], threshold=best)
    assert found.select("tp", "fp").rows() == best.select("tp", "fp").rows()


def test_a_multilabel_mapping_names_classes_or_models(tagged):
    def flagged(threshold):
        found = tagged.eval.per_class(score=["a", "b"], classes=[0, 1, 2], threshold=threshold)
        return (found["tp"] + found["fp"]).to_list()

    assert flagged({2: 0, 0: 0, "1": 2}) == [200, 0, 200] * 2
    assert flagged({"a": 0, "b": 2}) == [200] * 3 + [0] * 3
    assert flagged({"a": 0, "b": {0: 2, 1: 0, 2: 2}}) == [200] * 3 + [0, 200, 0]
    with pytest.raises(EvalError, match="none for the class 2"):
        flagged({0: 0.5, 1: 0.5})
    with pytest.raises(EvalError, match="7, but there is no such class"):
        flagged({0: 0.5, 1: 0.5, 2: 0.5, 7: 0.5})


def test_expressions_and_tallies(frame):
    expected = frame.eval.f1(score="a", threshold=0.3).item()
    expr = pl.col("label").eval.f1(score="a", threshold={"a": 0.3})
    assert frame.with_columns(all=1).group_by("all").agg(expr)["f1"].item() == pytest.approx(expected)
    own = {"a": 0.3141, "b": 0.7}
    counted = polarseval.tally(frame, score=["a", "b"], digits=1, threshold=own)
    given = {"score": ["a", "b"], "threshold": own}
    samples.assert_same(counted.eval.confusion(count="count", **given), frame.eval.confusion(**given))


@pytest.mark.parametrize(
    ("threshold", "message"),
    [
        ({"a": 0.5}, "none for the model 'b'"),
        ({**OWN, "c": 0.5}, "'c', but there is no such model"),
        ({"a": 0.5, "b": np.nan}, "holds nan"),
        ({"a": 0.5, "b": {1: 0.5}}, "single score"),
        ({}, "Give a number"),
        (pl.DataFrame({"model": ["a", "b"], "threshold": [0.5, None]}), "null threshold for 'b'"),
        (pl.DataFrame({"g": [1, 2], "model": "a", "threshold": 0.5}), "several rows for one model"),
        (pl.DataFrame({"cut": [0.5]}), "column 'threshold'"),
        (pl.LazyFrame({"threshold": [0.5]}), "Collect it"),
    ],
)
def test_refusals(frame, threshold, message):
    with pytest.raises(EvalError, match=message):
        frame.lazy().eval.f1(score=["a", "b"], threshold=threshold)


def test_a_mapping_that_decides_nothing_is_refused(frame):
    with pytest.raises(EvalError, match="would change nothing"):
        frame.eval.metrics(score=["a", "b"], metrics="auc", threshold=OWN)
