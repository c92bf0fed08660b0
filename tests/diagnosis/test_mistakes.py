"""The wrong rows, and the rows that two models decide differently."""

import numpy as np
import polars as pl
import pytest

from polarseval import EvalError
from polarseval.diagnosis import mistakes
from tests import samples

FRAME = samples.binary()
NUMBERED = FRAME.with_row_index("row")


def test_errors_are_the_wrong_rows_surest_first():
    flagged = pl.col("score") >= 0.3
    sure = pl.when(flagged).then("score").otherwise(1 - pl.col("score"))
    wrong = NUMBERED.with_columns(predicted=flagged.cast(FRAME["label"].dtype), confidence=sure)
    wrong = wrong.filter(pl.col("predicted") != pl.col("label")).sort(-pl.col("confidence"), "row")
    expected = wrong.select(*FRAME.columns, "row", "predicted", "confidence")
    assert FRAME.eval.errors(score="score", threshold=0.3).equals(expected)
    assert FRAME.lazy().eval.errors(score="score", threshold=0.3, top=4).collect().equals(expected.head(4))


@pytest.mark.parametrize(
    "options",
    [
        {"score": ["a", "b"], "positive": "a", "by": "g"},
        {"score": "wide", "threshold": 1, "positive": "c", "weight": "w"},
        {"prediction": "guess"},
        {"prediction": "guess", "score": "a", "positive": "a"},
        {"score": {name: name for name in "abc"}, "positive": "b"},
        {"prediction": "guess", "score": {name: name for name in "abc"}, "unknown": "wrong"},
    ],
)
def test_the_top_of_many_batches_is_that_of_all_the_errors(options):
    rng = np.random.default_rng(0)
    frame = pl.DataFrame(rng.dirichlet([1, 1, 1], 300).round(1), schema=[*"abc"]).with_columns(
        label=pl.Series(rng.choice([*"abc"], 300)).cast(pl.Categorical),
        guess=rng.choice([*"abc?"] if "unknown" in options else [*"abc"], 300),
        g=rng.integers(0, 2, 300),
        w=rng.integers(0, 2, 300),
        wide=pl.Series(rng.integers(-9, 9, 300)).scatter(5, None),
    )
    batches = pl.concat(part.lazy() for part in frame.iter_slices(100))
    every = frame.eval.errors(**options, missing="drop")
    expected = every.filter(pl.int_range(pl.len()).over(["g", "model"] if "by" in options else 0) < 3)
    top = batches.eval.errors(**options, missing="drop", top=3)
    assert top.collect().equals(expected)
    assert top.filter(g=1).select("row").collect().equals(expected.filter(g=1).select("row"))


def test_top_keeps_few_rows_until_the_end(monkeypatch):
    judge, seen = mistakes._judge, []
    monkeypatch.setattr(mistakes, "_judge", lambda task, rows: seen.append(len(rows)) or judge(task, rows))
    pl.concat([FRAME] * 100, rechunk=True).eval.errors(score="score", top=2)
    assert sum(seen) < FRAME.height


def test_top_is_for_each_group_and_model():
    found = FRAME.eval.errors(score=["score", "other"], by="g", top=2)
    for (group, model), rows in found.group_by("g", "model"):
        alone = NUMBERED.filter(pl.col("g").eq_missing(group)).eval.errors(score=model, top=2)
        assert rows["row"].to_list() == alone["row_input"].to_list()
    assert found.height == 4 * FRAME["g"].n_unique()


@pytest.mark.parametrize(
    ("columns", "options", "expected"),
    [
        ({"label": [-1, 1, 1], "score": [0.1, 0.25, 0.9]}, {}, [(1, -1, 0.75)]),
        ({"label": [*"aab"], "score": [0.1, 0.75, 0.9]}, {"positive": "b"}, [(1, "b", 0.75)]),
        ({"label": [*"abc"], "score": [0.1, 0.25, 0.3]}, {"positive": "b"}, [(1, None, 0.75)]),
        ({"label": [0, 1, 0], "score": [3, -4, -1]}, {"threshold": 1}, [(1, 0, 5.0), (0, 1, 2.0)]),
        ({"label": [True, False], "prediction": [1, 1]}, {}, [(1, 1, None)]),
        ({"label": [*"abc"], "prediction": [*"cab"]}, {"positive": "b"}, [(1, "a", None), (2, "b", None)]),
        ({"label": [*"ab"], "prediction": ["?", "b"]}, {"unknown": "wrong"}, [(0, "?", None)]),
        ({"label": [*"ab"], "score": [{"b": 0.75, "a": 0.25}] * 2}, {}, [(0, "b", 0.75)]),
        (
            {"label": [*"ab"], "prediction": [*"aa"], "score": [{"b": 0.75, "a": 0.25}] * 2},
            {"score": "score", "prediction": "prediction"},
            [(1, "a", 0.25)],
        ),
        (
            {"label": [0, 1, None], "prediction": [1, 0, 1], "w": [0, 2, 1]},
            {"weight": "w", "missing": "drop"},
            [(1, 0, None)],
        ),
        ({"label": [0, 1], "score": [0.0, 5.0]}, {"logits": True}, [(0, 1, 0.5)]),
    ],
)
def test_every_kind_of_input(columns, options, expected):
    frame = pl.DataFrame(columns)
    assert frame.eval.errors(**options).select("row", "predicted", "confidence").rows() == expected
    assert frame.clear().eval.errors(**options).is_empty()


@pytest.mark.parametrize(
    ("columns", "options"),
    [
        ({"label": [0, 1, 1, 1], "score": [0.1, 0.9, 0.9, 7.0]}, {}),
        ({"label": [0, 1, 1, 1], "score": [0.1, 0.9, np.nan, np.nan]}, {}),
        ({"label": [0, 1, 2], "score": [0.1, 0.9, 0.2]}, {}),
        ({"label": ["a", "b"], "score": [0.1, 0.9]}, {}),
        ({"label": ["a", "b", "A"], "prediction": ["a", "b", "A"]}, {}),
        ({"label": [0, 1], "prediction": [0.2, 1.0]}, {}),
        ({"label": [0, 1, 1], "prediction": [0, 1, 1], "n": [1.0, 1.0, 1.5]}, {"count": "n"}),
        ({"label": [0, 1], "prediction": [0, 1]}, {"logits": True}),
    ],
)
def test_the_refusals_are_those_of_accuracy_though_the_odd_row_is_right(columns, options):
    frame = pl.DataFrame(columns)
    with pytest.raises(EvalError) as usual:
        frame.eval.accuracy(**options)
    with pytest.raises(EvalError) as ours:
        frame.lazy().eval.errors(**options).select(pl.len()).collect()
    assert str(ours.value) == str(usual.value)


def test_no_input_column_is_lost_to_a_name():
    frame = pl.DataFrame(
        {"label": [1], "predicted": [0], "row": ["a"], "row_input": ["b"], "^.*$": [2], "input:0": [3]}
    )
    found = frame.eval.errors("label", "predicted")
    assert found.columns[:6] == ["label", "predicted_input", "row_input_input", "row_input", "^.*$", "input:0"]
    assert found.rows() == [(1, 0, "a", "b", 2, 3, 0, 0, None)]


def test_the_plan_runs_once_when_collected():
    runs = []
    plan = FRAME.lazy().map_batches(lambda rows: runs.append(1) or rows).eval.errors(score=["score", "other"])
    assert not runs
    assert plan.collect().schema == plan.collect_schema()
    assert runs == [1]


def test_changes():
    frame = pl.DataFrame({"label": [*"aaaaabc"], "old": [*"abbbabc"], "new": [*"aabcbbc"]})
    found = frame.eval.changes("label", ["old", "new"])
    assert found.rows() == [(*"aba", 1, "fixed"), (*"abc", 3, "still wrong"), (*"aab", 4, "broken")]
    assert frame.eval.changes("label", ["new", "old"], baseline="old").equals(found)
    assert frame.eval.changes("label", ["old", "new"], positive="a")["row"].to_list() == [1, 4]
    with pytest.raises(EvalError, match="two models"):
        frame.eval.changes("label", "old")


def test_changes_are_what_compare_counts():
    found = FRAME.eval.changes(score=["other", "score"])["change"]
    compared = FRAME.eval.compare(score=["score", "other"], metric="accuracy")
    assert ((found == "fixed").sum(), (found == "broken").sum()) == compared["fixed", "broken"].row(0)
