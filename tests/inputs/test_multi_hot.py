"""A flag for each class is read as the list of the flagged classes."""

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import f1_score

from polarseval import EvalError
from tests import samples

RNG = np.random.default_rng(0)
TRUE, SAID, SCORES = RNG.random((80, 3)) < 0.4, RNG.random((80, 3)) < 0.5, RNG.random((80, 3))


def listed(flags, classes):
    return [[name for name, flag in zip(classes, row, strict=True) if flag] for row in flags]


@pytest.mark.parametrize("classes", [["z", "a", "m"], [2, 0, 1], [1000, 5, 7], [0, 1], ["b", "a"], [1], [3, 4]])
@pytest.mark.parametrize("inner", [pl.Boolean, pl.UInt8, pl.Float64])
@pytest.mark.parametrize("outer", [pl.List, pl.Array])
def test_matrices(classes, inner, outer):
    true, said, scores = (each[:, : len(classes)] for each in (TRUE, SAID, SCORES))
    dtype = pl.List(inner) if outer is pl.List else pl.Array(inner, len(classes))
    flags = pl.DataFrame({"label": true, "prediction": said}).cast(dtype).with_columns(score=pl.Series(scores))
    lists = flags.with_columns(label=pl.Series(listed(true, classes)), prediction=pl.Series(listed(said, classes)))
    given = {"prediction": "prediction", "score": "score", "classes": classes}
    expected = lists.eval.per_class(**given)
    assert flags.lazy().eval.per_class(**given).collect().rows() == expected.rows()
    assert flags.with_columns(lists["prediction"]).eval.per_class(**given).rows() == expected.rows()


def test_structs_and_expressions_agree_with_scikit_learn():
    expected = pytest.approx(f1_score(TRUE, SAID, average="macro"))
    true, said = (pl.DataFrame(each * 1, schema=["a", "b", "c"], orient="row") for each in (TRUE, SAID))
    frame = pl.DataFrame({"label": true.to_struct(), "prediction": said["c", "a", "b"].cast(pl.Float32).to_struct()})
    assert frame.eval.f1(average="macro").item() == expected
    frame = pl.DataFrame({"label": TRUE * 1, "prediction": SAID})
    assert frame.select(pl.col("label").eval.f1(average="macro", classes=range(3))).item() == expected


def test_a_report_takes_matrices():
    flags = pl.DataFrame({"label": TRUE * 1, "prediction": SAID * 1})
    lists = pl.DataFrame({"label": listed(TRUE, "abc"), "prediction": listed(SAID, "abc")})
    found, expected = (each.eval.report(classes=[*"abc"]).findings for each in (flags, lists))
    assert str(found) == str(expected)


@pytest.mark.parametrize("gap", [None, np.nan])
def test_a_missing_flag_is_a_missing_row(gap):
    for rows, classes in (([[1.0, gap], [1.0, 0.0]], ["a", "b"]), ([{"a": gap}, {"a": 1.0}], None)):
        frame = pl.DataFrame({"label": rows, "prediction": rows})
        with pytest.raises(EvalError, match="1 missing"):
            frame.eval.metrics(classes=classes)
        samples.assert_same(frame.eval.metrics(classes=classes, missing="drop"), frame[1].eval.metrics(classes=classes))


@pytest.mark.parametrize(
    ("rows", "classes", "message"),
    [
        ([[0, 1, 1], [1, 0, 0]], None, "Name the class of each of its positions"),
        ([[0, 1], [1, 0]], [0, 1], "could list the classes 0, 1, or hold a flag"),
        ([[0, 1, 1], [1, 0]], [0, 1, 2], "lists of 2 flags"),
        ([[0, 1, 1], [1, 0, 0]], ["a", "b"], "lists of 3 flags"),
        ([[0, 1, 1], [2, 0, 0]], [0, 1, 2], "must be 0 or 1, but it holds 2"),
        ([[0.2, 0.8]], ["a", "b"], "Pass scores as score="),
        ([{"a": -1, "b": 1}], None, "holds -1"),
        ([[0, 1]], ["a", "a"], "each class once"),
    ],
)
def test_refusals(rows, classes, message):
    with pytest.raises(EvalError, match=message):
        pl.DataFrame({"label": rows, "prediction": rows}).eval.metrics(classes=classes)


def test_beside_lists_of_0_and_1_only_equal_rows_are_surely_lists():
    frame = pl.DataFrame({"label": [[0], [0, 1]], "all": [[0, 1], [0, 1]], "one_hot": [[1, 0], [0, 1]]})
    assert frame.eval.recall("label", "all", average="micro", classes=[0, 1]).item() == 1
    with pytest.raises(EvalError, match="'one_hot' could list"):
        frame.eval.recall("label", "one_hot", average="micro", classes=[0, 1])
