"""Long format and other kinds of table give what a wide polars frame does."""

import numpy as np
import polars as pl
import pytest

from polarseval import Eval, EvalError
from tests import samples
from tests.samples import assert_same

WIDE = samples.binary().select("label", "g", "w", "c", a="score", b="other", id=pl.int_range(pl.len()))
LONG = WIDE.unpivot(["a", "b"], index=["label", "g", "w", "c", "id"], variable_name="model", value_name="score")
LONG = LONG.sample(fraction=1, shuffle=True, seed=0)
KEYS = {"model": "model", "id": "id"}
ROW = (pl.col("id") == 7) & (pl.col("model") == "b")


@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize(
    ("method", "options"),
    [
        ("metrics", {"by": "g", "weight": pl.col("w") * 2}),
        ("metrics", {"metrics": "f1", "ci": 0.9, "ci_method": "bootstrap", "resamples": 50}),
        ("compare", {"metric": ["auc", "f1"], "cluster": "c", "baseline": "a", "threshold": {"a": 0.3, "b": 0.6}}),
        ("leaderboard", {"count": pl.col("label") + 1, "by": ["g"]}),
    ],
)
def test_long_gives_what_wide_does(method, options, lazy):
    found = getattr((LONG.lazy() if lazy else LONG).eval, method)(**KEYS, **options)
    assert_same(found.lazy().collect(), getattr(WIDE.eval, method)(score=["a", "b"], **options))


def test_models_may_be_named_like_columns_and_keep_an_enums_order():
    names = {"a": "label", "b": "*"}
    long = LONG.with_columns(pl.col("model").replace_strict(names, return_dtype=pl.Enum(["label", "unused", "*"])))
    long = long.with_columns(prediction=pl.col("score") >= 0.3, part=pl.col("id") % 3, id=pl.col("id") // 3)
    found = long.eval.metrics("label", "prediction", score="score", model="model", id=["id", "part"])
    expected = WIDE.eval.metrics(score=["a", "b"], threshold=0.3)
    assert_same(found, expected.with_columns(pl.col("model").replace(names)))


def test_class_scores():
    long = LONG.with_columns(no=1 - pl.col("score"))
    found = long.eval.compare(score={0: "no", 1: "score"}, **KEYS)
    assert found["difference"].item() == pytest.approx(WIDE.eval.compare(score=["a", "b"])["difference"].item())


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (pl.concat([LONG, LONG.filter(ROW)]), "Model 'b' has several rows for id 7"),
        (LONG.filter(~ROW), "Model 'b' has no row for id 7"),
        (LONG.with_columns(pl.col("label") ^ ROW.cast(LONG["label"].dtype)), "'label' differs .* for id 7"),
        (LONG.with_columns(w=pl.col("w") + ROW), "'w' differs between the models for id 7"),
        (LONG.with_columns(id=pl.when(~ROW).then("id")), "'id' has 1 missing value"),
        (LONG.clear(), "names 0 models"),
    ],
)
def test_rows_that_do_not_match_are_refused_when_they_are_read(frame, message):
    plan = frame.lazy().eval.compare(weight="w", **KEYS)
    with pytest.raises(EvalError, match=message):
        plan.collect()


def test_dropping_keeps_the_examples_that_every_model_has():
    found = LONG.filter(~ROW).eval.metrics(missing="drop", **KEYS)
    assert_same(found, WIDE.filter(pl.col("id") != 7).eval.metrics(score=["a", "b"]))


@pytest.mark.parametrize(
    ("options", "message"),
    [({"id": None}, "needs both"), ({"score": ["score", "w"]}, "takes one column"), ({"beta": 2}, "change nothing")],
)
def test_arguments_are_checked_at_the_call(options, message):
    with pytest.raises(EvalError, match=message):
        LONG.lazy().eval.compare(**KEYS | options)


def test_a_chart_takes_long_format():
    charts = LONG.lazy().eval.plot.leaderboard(by="g", **KEYS), WIDE.eval.plot.leaderboard(score=["a", "b"], by="g")
    assert len({tuple(row.get("text") for row in chart.data["values"]) for chart in charts}) == 1


def test_other_tables_are_converted():
    expected = WIDE.eval.metrics(score="a")
    for data in (WIDE.to_pandas(), WIDE.to_arrow(), {name: WIDE[name].to_numpy() for name in ("label", "a")}):
        assert_same(Eval(data).metrics(score="a"), expected)
    matrix = {"label": np.array([0, 1, 2]), "score": np.eye(3)[[0, 1, 1]]}
    assert Eval(matrix).accuracy(classes=[0, 1, 2]).item() == pytest.approx(2 / 3)
    for data in ("scores.csv", None, 3, {"label": [0, 1], "score": [0.5]}):
        with pytest.raises(EvalError, match="a dict of columns"):
            Eval(data)
