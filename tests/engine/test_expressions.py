"""Expressions give the frame methods' numbers and refusals, in every context."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

from polarseval import EvalError
from polarseval.engine import expressions
from tests import samples
from tests.samples import CLASS_SCORES, CLASSES, assert_same


@pytest.mark.parametrize("engine", ["in-memory", "streaming"])
@pytest.mark.parametrize(
    ("method", "column", "options"),
    [
        ("kappa", "prediction", {}),
        ("f1", "prediction", {"average": "macro"}),
        ("auc", CLASS_SCORES, {"average": "ovo"}),
        ("log_loss", CLASS_SCORES, {"weight": "w"}),
        ("recall", None, {"score": "ant", "positive": "ant", "count": "n"}),
    ],
)
def test_expressions_in_every_context(method, column, options, engine):
    frame = samples.multiclass().with_columns(
        day=pl.lit(date(2026, 1, 1)) + pl.duration(days=pl.int_range(pl.len()) // 20)
    )
    expr = getattr(pl.col("label").eval, method)(column, **options)

    def expected(rows, **more):
        return getattr(rows.eval, method)("label", column, **options, **more)

    def found(plan):
        return plan.collect(engine=engine)

    lazy = frame.lazy()
    assert_same(found(lazy.select(expr)), expected(frame))
    assert_same(
        found(lazy.select("g", expr.over("g"))),
        frame.select("g").join(expected(frame, by="g"), "g", nulls_equal=True, maintain_order="left"),
    )
    assert_same(
        found(lazy.group_by_dynamic("day", every="1w").agg(expr)), expected(frame, by=pl.col("day").dt.truncate("1w"))
    )
    day, value = found(lazy.rolling("day", period="3d").agg(expr)).row(-1)
    assert value == pytest.approx(expected(frame.filter(pl.col("day") > day - timedelta(3))).item())


def test_expressions_give_null_for_an_empty_group_and_refuse_what_frames_do():
    frame = pl.DataFrame({"y": [1, 0, 1, 0], "p": [0.9, 0.1, 0.5, None], "day": [1, 1, 2, 2]})
    windows = frame.rolling("day", period="1i", closed="left").agg(pl.col("y").eval.auc("p"))
    assert windows["auc"].to_list() == [None, None, 1, 1]
    assert frame.head(0).select(pl.col("y").eval.auc("p")).item() is None
    with pytest.raises(EvalError, match="'p' has 1 missing"):
        frame.group_by("day").agg(pl.col("y").eval.auc("p"))


def spelt(negative, positive, dtype):
    return pl.col("label", "prediction").replace_strict({0: negative, 1: positive}).cast(dtype)


def spoilt(name, value):
    return pl.when(pl.int_range(pl.len()) % 50 == 7).then(value).otherwise(name).alias(name)


BINARY = {
    "plain": ([], {}),
    "Boolean": ([spelt(0, 1, pl.Boolean)], {}),
    "Boolean against Int8": ([pl.col("label") == 1, pl.col("prediction").cast(pl.Int8)], {}),
    "Float32": ([spelt(0, 1, pl.Float32), pl.col("score", "w", "n").cast(pl.Float32)], {}),
    "Decimal": ([pl.col("label", "score", "w").cast(pl.Decimal(9, 2))], {}),
    "integer scores": ([(pl.col("score") > 0.4).cast(pl.UInt8)], {}),
    "signs": ([spelt(-1, 1, pl.Int64)], {}),
    "1 and 2": ([spelt(1, 2, pl.UInt8)], {"positive": 2}),
    "1 and 2, no positive": ([spelt(1, 2, pl.UInt8)], {}),
    "0 is positive": ([], {"positive": 0}),
    "a class past the dtype": ([pl.col("label") == 1], {"classes": [0, 1, 2]}),
    "text": ([spelt("no", "yes", pl.String)], {"positive": "yes"}),
    "text, listed": ([spelt("no", "yes", pl.String)], {"positive": "yes", "classes": ["yes", "no"]}),
    "a class not listed": ([spoilt("label", 5)], {"classes": [0, 1]}),
    "Categorical": ([spelt("no", "yes", pl.Categorical)], {"positive": "no", "classes": ["no", "yes", "maybe"]}),
    "Enum": ([spelt("no", "yes", pl.Enum(["yes", "no"]))], {"positive": "yes"}),
    "Enum, no positive": ([spelt("no", "yes", pl.Enum(["yes", "no"]))], {}),
    "dates": ([spelt(0, 1, pl.Date)], {"positive": date(1970, 1, 2), "classes": [date(1970, 1, 2), date(1970, 1, 1)]}),
    "no labels": ([pl.lit(None).alias("label")], {"missing": "drop"}),
    "a third class": ([spoilt("label", 2)], {}),
    "a third class, against the rest": ([spoilt("label", 2)], {"positive": 1}),
    "a fractional label": ([spoilt("label", 0.5)], {}),
    "margins": ([pl.col("score") * 4 - 2], {}),
    "huge weights": ([pl.col("w") * 1e300], {}),
    "tiny weights": ([pl.col("w") * 1e-300], {}),
    "zero weights": ([spoilt("w", 0), spoilt("score", np.inf)], {}),
    "a negative weight": ([spoilt("w", -1)], {}),
    "a negative weight by a gap": ([spoilt("w", -1), spoilt("label", None)], {"missing": "drop"}),
    "only gaps": ([pl.col("label") + None], {"missing": "drop"}),
    "a fractional count": ([spoilt("n", 1.5)], {}),
    "large counts": ([spoilt("n", 2**40)], {}),
    **{
        f"{value} {name}, {missing}": ([spoilt(name, value)], {"missing": missing})
        for name in ("label", "prediction", "score", "w", "n")
        for value in (None, np.nan)
        for missing in ("error", "drop")
    },
}
MULTICLASS = {
    "plain": ([], {}),
    "listed": ([], {"classes": CLASSES[::-1]}),
    "Enum": ([pl.col("label", "prediction").cast(pl.Enum(CLASSES))], {}),
    "against the rest": ([], {"classes": CLASSES, "positive": "bee"}),
    "not summing to 1": ([spoilt("cat", 1.0)], {}),
    "a gap": ([spoilt("cat", np.nan)], {"missing": "drop", "classes": CLASSES}),
    "rounded": ([pl.col(CLASSES).round(1)], {}),
    "only gaps": ([pl.col("cat") + None], {"missing": "drop"}),
    "an unscored class": ([spoilt("label", pl.lit("eel"))], {}),
}


def outcome(call):
    try:
        return call().sort(pl.first(), nulls_last=True)
    except EvalError as refusal:
        return str(refusal)


def assert_like_the_frame(frame, name, options):
    expr = pl.col("label").eval.metric(name, **options).alias("value")
    for by, found in (
        (None, lambda: frame.select(expr)),
        ("g", lambda: frame.lazy().group_by("g").agg(expr).collect()),
    ):
        expected = outcome(lambda by=by: frame.eval.metrics(metrics=name, by=by, **options).drop("metric"))
        if isinstance(expected, str):
            # The streaming engine may hand the groups over in batches, each with its own number of gaps.
            assert outcome(found)[: 14 if by else 30] == expected[: 14 if by else 30]
        else:
            assert_same(outcome(found).drop_nulls("value"), expected.drop_nulls("value"))


@pytest.mark.parametrize("case", BINARY)
def test_two_classes_as_people_hold_them(case):
    changes, options = BINARY[case]
    frame = samples.binary().with_columns(changes)
    for amounts in ({}, {"weight": "w", "count": "n"}):
        for name in ("kappa", "precision", "f1_macro"):
            assert_like_the_frame(frame, name, options | amounts)
        for name in ("mcc", "log_loss", "brier"):
            assert_like_the_frame(frame, name, options | amounts | {"score": "score"})
        assert_like_the_frame(frame, "recall", options | amounts | {"score": "score", "threshold": 0.7})


@pytest.mark.parametrize("case", MULTICLASS)
def test_several_classes_as_people_hold_them(case):
    changes, options = MULTICLASS[case]
    frame = samples.multiclass().with_columns(changes).with_columns(scores=pl.concat_list(CLASSES))
    for name in ("mcc", "f1_weighted", "recall"):
        assert_like_the_frame(frame, name, options)
    for name in ("log_loss", "brier", "quadratic_loss", "accuracy"):
        assert_like_the_frame(frame, name, options | {"score": CLASS_SCORES})
        assert_like_the_frame(frame, name, options | {"score": pl.struct(CLASSES)})
        for scores in ("scores", pl.concat_arr(CLASSES)):
            assert_like_the_frame(frame, name, options | {"score": scores, "classes": CLASSES})


@pytest.mark.parametrize(
    ("frame", "name", "options"),
    [
        (samples.binary(), "precision", {}),
        (samples.binary(), "f1", {"score": "score"}),
        (samples.binary(), "log_loss", {}),
        (samples.multiclass(), "f1_macro", {"classes": CLASSES}),
        (samples.multiclass(), "brier", {"score": CLASS_SCORES}),
    ],
)
def test_polars_adds_up_the_rows_itself(frame, name, options):
    plan = frame.lazy().group_by("g").agg(pl.col("label").eval.metric(name, **options)).explain()
    assert ".sum()" in plan
    assert "implode" not in plan


@pytest.mark.parametrize("name", ["*", "^l.*$"])
def test_a_key_may_have_any_name(name):
    frame = samples.binary().select("label", "score", "n").rename({"n": name})
    assert frame.group_by(pl.nth(2)).agg(pl.col("label").eval.auc()).columns == [name, "auc"]


def test_windows_slide_and_an_expression_without_groups_gathers():
    frame, expr = samples.binary().with_row_index().lazy(), pl.col("label").eval.log_loss()
    assert "implode" in frame.select(expr).explain()
    slid = [frame.rolling("index", period="50i").agg(expr), frame.select(expr.rolling("index", period="50i"))]
    assert all("implode" not in plan.explain() for plan in slid)
    assert_same(*(plan.select("log_loss").collect() for plan in slid))


@pytest.mark.parametrize("engine", ["in-memory", "streaming"])
def test_windows_that_would_fill_memory_are_refused_but_groups_never(engine, monkeypatch):
    frame, expr = samples.binary(60_000).with_row_index().lazy(), pl.col("label").eval.auc()
    for plan in (
        frame.rolling("index", period="10000i").agg(expr),
        frame.select(expr.rolling("index", period="10000i")),
    ):
        with pytest.raises(EvalError, match="overlap"):
            plan.collect(engine=engine)
    monkeypatch.setattr(expressions, "MOST_GATHERED", 10)
    with pytest.raises(EvalError, match="overlap"):
        frame.head(1000).select(expr.alias("a").rolling("index", period="50i")).collect(engine=engine)
    days = frame.with_columns(pl.col("index").cast(pl.Int64) // 6000)
    with pytest.raises(EvalError, match="overlap"):
        days.head(3000).rolling("index", period="1i").agg(expr).collect(engine=engine)
    assert days.group_by_dynamic("index", every="1i", period="2i").agg(expr).collect(engine=engine).height == 10
    assert frame.group_by("g", "n").agg(expr).collect(engine=engine).height == 12
    assert frame.group_by("n").agg(expr).collect(engine=engine).height == 4
    assert frame.select(expr.over("n")).collect(engine=engine).n_unique() == 4


@pytest.mark.parametrize("missing", ["error", "drop"])
def test_a_short_list_of_scores_is_refused(missing):
    frame = pl.DataFrame({"label": [0, 1], "score": [[0.5, 0.5], [1.0]]})
    with pytest.raises(EvalError, match="lists of 1 scores"):
        frame.select(pl.col("label").eval.brier(classes=[0, 1], missing=missing))


@pytest.mark.parametrize("name", ["f1", "log_loss", "kappa"])
def test_empty_windows_and_frames_give_null(name):
    frame, expr = samples.binary(), pl.col("label").eval.metric(name, score="score")
    windows = frame.with_row_index().rolling("index", period="100i", closed="left").agg(expr)
    assert windows[name][0] is None
    assert windows[name][100] == pytest.approx(frame.head(100).eval.metrics(metrics=name)["value"].item())
    assert frame.clear().select(expr).item() is None
    assert frame.clear().group_by("g").agg(expr).is_empty()
    assert frame.clear().with_columns(expr.over("g")).is_empty()


def test_a_fault_in_the_dtypes_is_refused_when_the_plan_is_made():
    with pytest.raises(EvalError, match="'g' holds String, not numbers"):
        samples.binary().select(pl.col("label").eval.auc("g"))


def test_the_default_column_is_prediction_and_else_score():
    frame = samples.binary().with_columns(1 - pl.col("prediction"))
    for rows in (frame, frame.drop("prediction"), frame.drop("score")):
        assert_same(rows.lazy().select(pl.col("label").eval.f1()).collect(), rows.eval.f1())
        assert_same(
            rows.group_by("g").agg(pl.col("label").eval.mcc()).sort("g", nulls_last=True), rows.eval.mcc(by="g")
        )
    with pytest.raises(EvalError, match="no column 'prediction' or 'score'"):
        frame.select("label").select(pl.col("label").eval.f1())


@pytest.mark.parametrize("name", ["brier", "recall"])
@pytest.mark.parametrize("score", [pl.lit(0.6), pl.col("score").mean(), pl.col("score").shift(fill_value=0.5)], ids=str)
def test_a_score_may_be_a_constant_or_computed_within_its_group(name, score):
    frame = samples.binary()
    found = frame.group_by("g").agg(pl.col("label").eval.metric(name, score=score).alias("value"))
    expected = frame.with_columns(score=score.over("g")).eval.metrics(score="score", metrics=name, by="g")
    assert_same(found.sort("g", nulls_last=True), expected.drop("metric"))
    assert frame.clear().select(pl.col("label").eval.metric(name, score=score)).item() is None


@pytest.mark.parametrize("name", ["f1_micro", "hamming_loss", "auc_macro"])
def test_several_classes_a_row(name):
    assert_like_the_frame(samples.multilabel(), name, {"score": pl.struct(CLASSES)})


def test_columns_may_be_filtered():
    frame, kept = samples.binary(), pl.col("score") > 0.85
    expr = pl.col("label").filter(kept).eval.recall(pl.col("prediction").filter(kept))
    assert_same(
        frame.group_by("c").agg(expr).drop_nulls().sort("c"), frame.filter(kept).eval.recall(by="c").drop_nulls()
    )


def test_a_heavy_row_leaves_nothing_behind_in_later_windows():
    frame = pl.DataFrame({"t": range(4), "y": [0] * 4, "q": [0, 0, 0, 1], "w": [1e9, 1e-6, 1e-6, 1e-6]})
    windows = frame.rolling("t", period="3i").agg(pl.col("y").eval.specificity("q", weight="w"))
    assert windows["specificity"][-1] == pytest.approx(2 / 3, 1e-12)


def test_a_rare_positive_class_need_not_be_in_every_batch_of_groups():
    row = pl.int_range(100_000)
    frame = pl.select(g=row % 5000, y=pl.when(row == 0).then(2).otherwise(row // 5000 % 2), q=row // 7 % 2)
    found = frame.lazy().group_by("g").agg(pl.col("y").eval.recall("q", positive=2, classes=[0, 1, 2])).collect()
    assert found.drop_nulls().rows() == [(0, 0.0)]
