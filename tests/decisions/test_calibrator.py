"""Calibrators against scikit-learn's, their expressions, and what they claim to gain."""

import gc
import pickle

import numpy as np
import polars as pl
import pytest
from scipy.special import expit, logit, softmax
from sklearn.calibration import _TemperatureScaling
from sklearn.isotonic import IsotonicRegression
from sklearn.linear_model import LogisticRegression

from polarseval import EvalError
from polarseval.counts import logit as logit_counts
from polarseval.decisions import recalibration
from polarseval.inputs.sample import Sample
from tests import samples
from tests.samples import CLASS_SCORES, CLASSES, assert_same

BINARY, SEVERAL = samples.binary(600), samples.multiclass(600)
CASES = {
    "logistic": (BINARY, {"method": "logistic"}),
    "isotonic": (BINARY, {"method": "isotonic"}),
    "auto": (BINARY.with_columns(pl.col("score") ** 3), {}),
    "temperature": (SEVERAL, {"method": "temperature", "score": CLASS_SCORES}),
}
every_method = pytest.mark.parametrize(("frame", "options"), CASES.values(), ids=CASES)
weights = pytest.mark.parametrize("weight", [None, "w"])


def applied(calibrator, scores):
    return pl.DataFrame({"score": scores}).select(calibrator.expr()).to_series()


def simulated(truth, rows=6000, seed=0):
    rng = np.random.default_rng(seed)
    score = expit(rng.normal(0, 1.5, rows))
    return pl.DataFrame({"label": rng.random(rows) < truth(score), "score": score})


@weights
@pytest.mark.parametrize("scale", ["probability", "logit", "margin"])
def test_logistic_is_scikit_learns_regression(weight, scale):
    x = logit(BINARY["score"].to_numpy())
    score = {"probability": expit(x), "logit": 60 * x, "margin": 1e7 + 40 * x}[scale]
    frame = BINARY.with_columns(score=score)
    found = frame.eval.calibrate(method="logistic", weight=weight, logits=scale == "logit")
    peer = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-12)
    peer.fit(x[:, None], frame["label"], weight and frame[weight])
    np.testing.assert_allclose(applied(found, score), peer.predict_proba(x[:, None])[:, 1], rtol=1e-7)


@weights
@pytest.mark.parametrize("seed", range(4))
def test_isotonic_is_scikit_learns_but_never_certain(weight, seed):
    frame = samples.binary(300, seed, digits=seed + 1).with_columns(pl.col("score") * (1 + 9 * (seed % 2)))
    found = frame.eval.calibrate(method="isotonic", weight=weight)
    peer = IsotonicRegression(out_of_bounds="clip").fit(frame["score"], frame["label"], weight and frame[weight])
    new = np.linspace(-1, 11, 3001)
    ours, theirs = applied(found, new).to_numpy(), peer.predict(new)
    unsure = peer.X_thresholds_[(peer.y_thresholds_ > 0) & (peer.y_thresholds_ < 1)]
    inside = (new >= unsure[0]) & (new <= unsure[-1])
    np.testing.assert_allclose(ours[inside], theirs[inside], rtol=1e-12)
    assert 0 < ours[0] <= ours[-1] < 1
    assert (np.diff(ours) >= 0).all()


def test_a_block_of_one_class_gains_half_a_row_of_each():
    frame = pl.DataFrame({"label": [0, 0, 1, 1], "score": [0.1, 0.5, 0.5, 0.9], "n": [99, 4, 16, 1]})
    found = applied(frame.eval.calibrate(method="isotonic", count="n"), [0.1, 0.5, 0.9])
    # At the top, 1.5 / 2 would fall below the neighbour.
    assert found.to_list() == pytest.approx([0.5 / 100, 0.8, 0.9])


@weights
@pytest.mark.parametrize("factor", [None, 1.0, 3000.0])
def test_temperature_is_scikit_learns(weight, factor):
    scores = SEVERAL[CLASSES].to_numpy()
    scores = np.log(scores) * factor + 7 if factor else scores
    frame = SEVERAL.with_columns(pl.DataFrame(scores, CLASSES))
    found = frame.eval.calibrate(score=CLASS_SCORES, method="temperature", weight=weight, logits=bool(factor))
    label = np.searchsorted(CLASSES, frame["label"].to_list())
    peer = _TemperatureScaling().fit(scores, label, weight and frame[weight].to_numpy())
    np.testing.assert_allclose(frame.select(found.expr()).unnest(), peer.predict(scores), rtol=1e-5)


@pytest.mark.parametrize("name", ["logistic", "temperature"])
def test_starting_from_a_few_rows_changes_no_fit(name, monkeypatch):
    frame, options = CASES[name]
    expected = frame.eval.calibrate(**options).parameters()
    for rows in (3, 60):
        monkeypatch.setattr(logit_counts, "FIRST_ROWS", rows)
        monkeypatch.setattr(recalibration, "FIRST_ROWS", rows)
        assert_same(frame.eval.calibrate(**options).parameters(), expected)


@pytest.mark.parametrize("layout", ["struct", "array", "list"])
def test_class_scores_come_in_any_layout(layout):
    backwards = CLASSES[::-1]
    column = {"struct": pl.struct, "array": pl.concat_arr, "list": pl.concat_list}[layout](backwards)
    frame = SEVERAL.with_columns(score=column)
    found = frame.eval.calibrate(method="temperature", classes=None if layout == "struct" else backwards)
    expected = frame.select(frame.eval.calibrate(score=CLASS_SCORES, method="temperature").expr()).unnest()
    for score in (None, CLASS_SCORES):
        assert_same(frame.select(found.expr(score)).unnest()[CLASSES], expected)


@every_method
def test_order_count_scale_and_laziness_change_nothing(frame, options):
    def result(rows, **more):
        found = rows.eval.calibrate(**options, **more)
        return pl.concat([found.parameters(), found.summary()], how="diagonal")

    expected = result(frame, weight="w", count="n")
    assert_same(result(samples.repeated(frame).reverse().lazy(), weight="w"), expected)
    assert_same(result(frame, weight=pl.col("w") * 1e-200, count="n"), expected)


@pytest.mark.parametrize("name", ["logistic", "isotonic", "temperature"])
def test_by_is_separate_calls_and_a_new_group_is_null(name):
    frame, options = CASES[name]
    found = frame.eval.calibrate(by="g", weight="w", **options)
    for part in frame.partition_by("g"):
        own = part.eval.calibrate(weight="w", **options)
        probe = frame.with_columns(g=pl.lit(part["g"][0], pl.Categorical))
        assert_same(probe.select(found.expr()), probe.select(own.expr()), 1e-7)
    assert frame.with_columns(g=pl.lit("null")).select(found.expr().is_null().all()).item()
    assert found.summary()["after"].null_count() == 0


@every_method
@pytest.mark.parametrize("by", [None, "g"])
def test_the_expression_streams_and_has_no_python_step(frame, options, by):
    new = frame.eval.calibrate(by=by, **options).expr()
    plan = frame.lazy().select(new)
    graph = plan.show_graph(engine="streaming", plan_stage="physical", raw_output=True)
    assert graph.count("fillcolor") == frame.lazy().select("w").show_graph(
        engine="streaming", plan_stage="physical", raw_output=True
    ).count("fillcolor")
    assert "python" not in plan.explain().lower()
    assert_same(plan.collect(engine="streaming"), frame.select(new))
    assert_same(frame.select(new.over("c")), frame.select(new))
    assert frame.clear().select(new).height == 0


@pytest.mark.parametrize("method", ["logistic", "isotonic"])
@pytest.mark.parametrize("logits", [False, True])
def test_extreme_scores_keep_their_order_and_gaps_stay_null(method, logits):
    scores = np.array([0, 1e-300, 0.004, 0.2, 0.5, 0.9, 1 - 1e-16, 1])
    with np.errstate(divide="ignore"):
        frame = BINARY.with_columns(score=((pl.col("score") - 0.1) * 1.5).clip(0, 1))
        frame, scores = (frame.with_columns(score=logit(frame["score"])), logit(scores)) if logits else (frame, scores)
    for rows in (frame, frame.filter(pl.col("score").is_finite(), ~pl.col("score").is_in([0.0, 1.0]))):
        found = applied(rows.eval.calibrate(method=method, logits=logits), [*scores, None, np.nan])
        assert found.tail(2).null_count() == 2
        assert found.head(-2).is_sorted()
        assert 0 < found[0] < 0.2 < 0.6 < found[-3] < 1


def test_one_wrong_zero_does_not_decide_the_fit():
    frame = BINARY.select("label", "score")
    slopes = [
        rows.eval.calibrate(method="logistic").parameters()["slope"][0]
        for rows in (frame, frame.vstack(pl.DataFrame({"label": 1, "score": 0.0})))
    ]
    assert slopes[1] == pytest.approx(slopes[0], rel=0.1)


@pytest.mark.parametrize("mask", [-1e9, -1e13, -1e30])
def test_a_mask_among_the_logits_changes_no_fit(mask):
    frame = BINARY.select("label", score=logit(BINARY["score"]))
    plain, masked = (
        rows.eval.calibrate(method="logistic", logits=True).parameters()
        for rows in (frame, frame.vstack(pl.DataFrame({"label": 0, "score": mask})))
    )
    assert_same(masked, plain, 1e-6)
    frame = SEVERAL.with_columns(pl.col(CLASSES).log(), mask=mask)
    plain, masked = (
        frame.eval.calibrate(score=CLASS_SCORES | more, method="temperature", logits=True).parameters()
        for more in ({}, dict.fromkeys("uvwxyz", "mask"))
    )
    assert_same(masked, plain, 1e-6)


@every_method
def test_the_expression_serves_as_a_score(frame, options):
    assert frame.eval.brier(score=frame.eval.calibrate(**options).expr()).columns == ["brier"]


def test_what_is_no_probability_gets_none():
    assert applied(BINARY.eval.calibrate(method="logistic"), [-0.1, 1.5, np.inf]).null_count() == 3


def test_extreme_class_scores():
    frame = SEVERAL.with_columns(pl.col(CLASSES).log())
    new = frame.eval.calibrate(score=CLASS_SCORES, method="temperature", logits=True).expr()
    rows = [[np.inf, 0, 0, 1], [-np.inf, 1e300, 1e300, 0], [None, 0, 0, 0], [np.nan, 0, 0, 0]]
    found = pl.DataFrame(rows, dict.fromkeys(CLASSES, pl.Float64), orient="row").select(new).unnest().rows()
    assert found == [(1, 0, 0, 0), (0, 0.5, 0.5, 0), (None,) * 4, (None,) * 4]
    votes = pl.DataFrame(np.random.default_rng(0).multinomial(4, SEVERAL[CLASSES].to_numpy()) / 4, CLASSES)
    losses = SEVERAL.with_columns(votes).eval.calibrate(score=CLASS_SCORES).summary().row(0)
    assert losses[2] < 1.3 < 3 < losses[1]


@pytest.mark.parametrize(
    ("truth", "method"),
    [
        (lambda p: p, "none"),
        (lambda p: expit(logit(p) / 2 - 1), "logistic"),
        (lambda p: 0.1 + 0.7 * (p > 0.6), "isotonic"),
    ],
)
def test_auto_finds_the_method_that_suits(truth, method):
    frame = simulated(truth)
    found = frame.eval.calibrate()
    assert found.method == method
    assert method != "none" or frame.select(found.expr()).to_series().equals(frame["score"])


def test_auto_finds_the_temperature():
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 2, (4000, 4))
    label = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    frame = pl.DataFrame({"label": label, "score": softmax(3 * logits, axis=1)})
    assert frame.eval.calibrate(classes=range(4)).parameters().item() == pytest.approx(3, rel=0.05)


def test_weights_undo_down_sampling():
    full = simulated(lambda p: p / 20, 100_000)
    kept = full.filter(pl.col("label") | (pl.int_range(pl.len()) % 20 == 0))
    found = kept.eval.calibrate(weight=pl.when("label").then(1).otherwise(20))
    assert full.select(found.expr().mean()).item() == pytest.approx(full["label"].mean(), rel=0.03)


def test_the_summary_is_of_rows_that_did_not_fit():
    noise = simulated(lambda p: 0.5, 60).with_columns(score=0.499 + pl.col("score") / 500)
    found = noise.eval.calibrate(method="isotonic")
    _, before, after = found.summary().row(0)
    assert before == pytest.approx(noise.eval.log_loss().item())
    assert noise.eval.log_loss(score=found.expr()).item() < before < after


def test_copies_of_a_row_in_one_cluster_are_held_out_together():
    noise = simulated(lambda p: 0.5, 30).with_columns(score=0.499 + pl.col("score") / 500, n=50).with_row_index()
    apart, together = (
        noise.eval.calibrate(method="isotonic", count="n", cluster=cluster).summary().row(0)
        for cluster in (None, "index")
    )
    assert apart[2] < apart[1] < together[2]


def test_margins_have_no_before():
    summary = BINARY.eval.calibrate(score=pl.col("score") * 8 - 3).summary()
    assert summary.null_count().row(0) == (0, 4, 0)


def test_rows_are_kept_only_until_the_summary():
    def held():
        gc.collect()
        return sum(type(each) is Sample for each in gc.get_objects())

    before = held()
    found = BINARY.eval.calibrate(method="logistic")
    assert held() == before + 1
    assert len(pickle.dumps(found)) < 3000
    chosen = BINARY.eval.calibrate()
    assert held() == before
    assert_same(pickle.loads(pickle.dumps(chosen)).summary(), chosen.summary())


def test_classes_are_never_patterns():
    names = dict(zip(CLASSES, ["*", "^b.*$", "bb", ""], strict=True))
    scores = pl.Series(SEVERAL[CLASSES].to_struct()).struct.rename_fields([*names.values()])
    frame = SEVERAL.select(pl.col("label").replace(names), score=scores)
    expected = SEVERAL.select(SEVERAL.eval.calibrate(score=CLASS_SCORES, method="temperature").expr()).item(0, 0)
    found = frame.select(frame.eval.calibrate(method="temperature").expr()).item(0, 0)
    assert found == pytest.approx({names[name]: value for name, value in expected.items()})


def test_another_positive_class_and_a_literal_name():
    frame = SEVERAL.select("label", pl.col("cat").alias("^a$"))
    found = frame.eval.calibrate("label", "^a$", "logistic", positive="cat")
    assert frame.select(found.expr().mean()).item() == pytest.approx((frame["label"] == "cat").mean())
    assert found.summary()["after"].null_count() == 0


@pytest.mark.parametrize(
    ("frame", "options", "words"),
    [
        (BINARY.filter(label=1), {}, "only one class, so"),
        (BINARY.filter(label=0), {"method": "isotonic"}, "only one class, so"),
        (BINARY, {"weight": "label"}, "only one class, so"),
        (BINARY.with_columns(g=pl.col("score") > 0.85), {"by": ["g", "label"]}, "where 'g' is False and 'label' is 0"),
        (SEVERAL.filter(label="ant"), {"score": CLASS_SCORES}, "only one class"),
        (BINARY.clear(), {}, "no rows"),
        (
            BINARY.with_columns(label=pl.row_index() % 2, g=pl.row_index() // 2),
            {"by": "g"},
            "in some group there is no fit",
        ),
        (BINARY, {"score": "label", "method": "logistic"}, "do not overlap"),
        (SEVERAL, {"label": "prediction", "score": CLASS_SCORES, "method": "temperature"}, "always right"),
        (BINARY, {"score": ["score", "other"]}, "once for each"),
        (BINARY, {"method": "temperature"}, "for class scores"),
        (BINARY, {"method": "platt"}, "Choose from"),
        (BINARY, {"by": pl.col("c") % 2}, "takes names"),
        (BINARY, {"by": "w"}, "cannot match safely"),
        (BINARY, {"ci": 0.95}, "no option 'ci'"),
        (BINARY, {"score": pl.col("score").shift()}, "1 missing value"),
        (SEVERAL, {"score": CLASS_SCORES, "method": "isotonic"}, "calibrated together"),
        (SEVERAL.with_columns(pl.col(CLASSES).log()), {"score": CLASS_SCORES}, "logits=True"),
        (samples.multilabel(), {"score": CLASS_SCORES}, "each class by itself"),
    ],
)
def test_refusals(frame, options, words):
    with pytest.raises(EvalError, match=words):
        frame.eval.calibrate(**options)


def test_an_expression_that_only_selects_a_column_is_kept_as_its_name():
    frame = samples.binary(400)
    selected = frame.eval.calibrate("label", pl.nth(frame.columns.index("score")), "logistic", by=pl.col("g"))
    named = frame.eval.calibrate(method="logistic", by="g")
    assert_same(frame.select("g", "score").select(selected.expr()), frame.select(named.expr()))
