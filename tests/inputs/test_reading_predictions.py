"""Predictions that are easily misread: unknown answers, logits, and the confidence in a predicted class."""

from decimal import Decimal

import numpy as np
import polars as pl
import pytest
from scipy.special import expit, softmax
from sklearn import metrics as sk

from polarseval import EvalError, EvalWarning
from tests import samples
from tests.samples import CLASS_SCORES, CLASSES, assert_same

JUDGED = pl.DataFrame({"label": ["pass", "fail"] * 3, "prediction": ["pass", "fail", "pass", "ERROR", "n/a", "fail"]})


def with_strays(frame):
    row = pl.int_range(pl.len())
    return frame.with_columns(
        prediction=pl.when(row % 20 == 3).then(pl.format("sorry {}", row)).otherwise("prediction")
    )


@pytest.mark.parametrize("dtype", [pl.String, pl.Enum(["pass", "fail"])])
def test_a_failed_answer_is_no_correct_negative(dtype):
    frame = JUDGED.cast({"label": dtype})
    for method in ("accuracy", "specificity", "confusion", "metrics"):
        with pytest.raises(EvalError, match=r"'ERROR', 'n/a'.*unknown=\"wrong\""):
            getattr(frame.eval, method)(positive="pass")
    found = dict(frame.eval.metrics(positive="pass", unknown="wrong").rows())
    expected = {"accuracy": 4 / 6, "recall": 2 / 3, "specificity": 2 / 3, "unknown_rate": 2 / 6}
    assert {name: found[name] for name in expected} == pytest.approx(expected)
    listed = frame.eval.specificity(positive="pass", classes=["pass", "fail", "ERROR", "n/a"])
    assert listed.item() == 1


@pytest.mark.parametrize("ci", [None, 0.9])
def test_an_unknown_answer_is_an_error_everywhere_and_flagged_nowhere(ci):
    frame = with_strays(samples.multiclass())
    y, guess = frame["label"].to_numpy(), frame["prediction"].to_numpy()
    specificity = [np.mean((np.isin(guess, CLASSES) & (guess != name))[y != name]) for name in CLASSES]
    options = {"unknown": "wrong", "ci": ci}
    table = frame.eval.per_class(**options)
    assert table["specificity"].to_list() == pytest.approx(specificity)
    assert frame.eval.specificity(average="macro", **options)["specificity"].item() == pytest.approx(
        np.mean(specificity)
    )
    names = ["specificity", "fpr", "precision", "selection_rate"]
    found = frame.eval.metrics(metrics=names, positive="ant", **options)["value"].to_list()
    assert found == pytest.approx([specificity[0], 1 - specificity[0], table["precision"][0], np.mean(guess == "ant")])


def test_labels_of_one_class_and_models_that_always_fail():
    frame = pl.DataFrame({"label": ["y"] * 4, "prediction": list("nnyy")})
    assert frame.eval.confusion(unknown="wrong").rows() == [("y", "y", 2), ("y", None, 2)]
    assert frame.eval.report(positive="y").tables["per_class"]["recall"].to_list() == [0.5]
    assert pl.DataFrame({"label": [1] * 4, "prediction": [1, -1] * 2}).eval.recall().item() == 0.5
    failed = pl.DataFrame({"label": list("abab"), "prediction": ["timeout", "429", "429", "429"]})
    assert failed.eval.accuracy(classes=["a", "b"], unknown="wrong").item() == 0


def test_a_grade_that_the_label_lacks_keeps_its_place_in_a_comparison():
    frame = pl.DataFrame({"label": [1, 2, 3, 3], "prediction": [1, 2, 4, 3]})
    found = frame.eval.compare(prediction=["label", "prediction"], metric="kappa", weighting="quadratic")
    assert found["difference"].item() == pytest.approx(1 - 0.875)


def test_logits_that_would_all_tie_and_thresholds_that_are_no_probability_are_refused():
    frame = pl.DataFrame({"label": [0, 0, 1, 1], "score": [38.0, 39, 40, 41]})
    with pytest.raises(EvalError, match="lose their order"):
        frame.eval.auc(logits=True)
    with pytest.raises(EvalError, match="is a probability"):
        frame.eval.recall(logits=True, threshold=2)


def test_confusion_shows_unknown_answers_as_null():
    found = JUDGED.eval.confusion(unknown="wrong")
    assert found.filter(pl.col("prediction").is_null()).rows() == [("fail", None, 1), ("pass", None, 1)]
    for frame in (JUDGED, JUDGED.lazy()):
        wide = frame.eval.confusion(unknown="wrong", wide=True, classes=["pass", "fail"]).lazy().collect()
        assert wide.to_dicts()[0] == {"label": "pass", "pass": 2, "fail": 0, "unknown": 1}


@pytest.mark.parametrize("classes", [None, CLASSES])
def test_unknown_answers_are_no_class_in_a_mean(classes):
    frame = with_strays(samples.multiclass())
    y, guess = frame["label"], frame["prediction"]
    options = {"unknown": "wrong", "classes": classes}
    for name in ("precision", "recall", "f1"):
        oracle = getattr(sk, f"{name}_score")
        found = getattr(frame.eval, name)(average="macro", **options).item()
        assert found == pytest.approx(oracle(y, guess, labels=CLASSES, average="macro"))
        assert frame.eval.per_class(**options)[name].to_list() == pytest.approx(
            oracle(y, guess, labels=CLASSES, average=None)
        )
    assert frame.eval.kappa(**options).item() == pytest.approx(sk.cohen_kappa_score(y, guess))
    assert frame.eval.f1(average="micro", **options).item() == pytest.approx(sk.accuracy_score(y, guess))
    assert frame.eval.f1(average="macro").item() == pytest.approx(sk.f1_score(y, guess, average="macro"))
    assert frame.eval.metrics(metrics="unknown_rate")["value"].item() == 0.05


def test_comparisons_and_reports_average_over_the_same_classes():
    frame = with_strays(samples.multiclass(600).with_columns(poor="prediction", prediction="label"))
    gap = frame.eval.f1(prediction=["prediction", "poor"], average="macro", unknown="wrong")["f1"].diff()[1]
    assert gap < -0.3
    assert frame.eval.compare(prediction=["poor", "prediction"], metric="f1_macro")[
        "difference"
    ].item() == pytest.approx(gap)
    report = frame.eval.report(prediction=["prediction", "poor"], metric="f1_macro")
    assert report.tables["comparisons"]["difference"].item() == pytest.approx(-gap)
    assert report.tables["classes"]["class"].to_list() == CLASSES
    assert "Answers that are none of the classes" in report.to_html()
    assert "sorry" not in report.to_html()
    assert "(unknown)" in report.charts["confusion"].to_json()


def test_an_unknown_answer_costs_as_much_as_the_dearest_error():
    costs = {("pass", "fail"): 7, ("fail", "pass"): 3}
    assert JUDGED.eval.metrics(metrics="cost", costs=costs, unknown="wrong")["value"].item() == pytest.approx(10 / 6)


def test_an_unknown_answer_that_is_nearly_a_class_is_refused():
    with pytest.raises(EvalError, match="letter case"):
        JUDGED.with_columns(pl.col("prediction").replace("n/a", "Pass")).eval.accuracy(unknown="wrong")
    assert (
        JUDGED.with_columns(pl.col("prediction").replace("n/a", "error")).eval.accuracy(unknown="wrong").item() == 4 / 6
    )


def test_declared_classes_allow_a_batch_that_is_all_wrong_or_lacks_the_positive():
    frame = pl.DataFrame({"label": [3, 4], "prediction": [7, 9]})
    assert frame.eval.accuracy(classes=range(10)).item() == 0
    assert frame.eval.recall(classes=range(10), positive=5).item() is None
    with pytest.raises(EvalError, match="no class in common"):
        frame.eval.accuracy()


def test_logits_give_what_their_probabilities_do():
    rng = np.random.default_rng(0)
    frame = samples.multiclass()
    logits = np.log(frame[CLASSES].to_numpy()) + 400 * rng.normal(size=(frame.height, 1))
    raw = frame.with_columns(pl.DataFrame(logits, CLASSES))
    expected = frame.with_columns(pl.DataFrame(softmax(logits, axis=1), CLASSES)).eval.metrics(score=CLASS_SCORES)
    for rows in (raw, raw.lazy()):
        assert_same(rows.eval.metrics(score=CLASS_SCORES, logits=True).lazy().collect(), expected)
    losses = raw.group_by("n").agg(pl.col("label").eval.log_loss(CLASS_SCORES, logits=True)).sort("n")
    assert_same(losses, frame.eval.log_loss(score=CLASS_SCORES, by="n"))
    margins = samples.binary().with_columns(pl.col("score") * 8 - 4)
    squashed = margins.with_columns(score=expit(margins["score"].to_numpy()))
    assert_same(margins.eval.metrics(score="score", logits=True), squashed.eval.metrics(score="score"))


def test_infinite_logits_are_certain_and_missing_ones_missing():
    frame = pl.DataFrame({"label": ["a", "b", "b"], "a": [np.inf, -np.inf, None], "b": [3.0, 1.0, 2.0]})
    options = {"score": {"a": "a", "b": "b"}, "logits": True}
    assert frame.eval.brier(missing="drop", **options).item() == 0
    for rows in (frame, frame.fill_null(np.nan)):
        with pytest.raises(EvalError, match="1 missing"):
            rows.eval.brier(**options)


def test_class_scores_that_may_be_logits_are_not_ranked_unasked():
    raw = samples.multiclass().with_columns(pl.col(CLASSES).log())
    for call in (lambda: raw.eval.auc(score=CLASS_SCORES, average="macro"), lambda: raw.eval.roc(score=CLASS_SCORES)):
        with pytest.raises(EvalError, match="logits=True"):
            call()
    assert_same(
        raw.eval.roc(score=CLASS_SCORES, logits=False).drop("threshold"),
        samples.multiclass().eval.roc(score=CLASS_SCORES).drop("threshold"),
    )
    with pytest.warns(EvalWarning, match="logits=True"):
        assert "auc_macro" not in raw.eval.metrics(score=CLASS_SCORES)["metric"]
    with pytest.warns(EvalWarning, match="logits=True"):
        assert raw.eval.per_class(score=CLASS_SCORES)["auc"].is_null().all()
    assert "Left out: auc\\_macro" in raw.eval.report(score=CLASS_SCORES).to_markdown().replace(
        "auc_macro", "auc\\_macro"
    )
    assert "auc_macro" in raw.eval.report(score=CLASS_SCORES, logits=True).tables["scorecard"]["metric"]


def test_confidence_in_the_prediction_is_no_score():
    frame = samples.binary().with_columns(sure=pl.max_horizontal("score", 1 - pl.col("score")))
    for call in (frame.eval.metrics, frame.eval.report):
        with pytest.raises(EvalError, match="1 - confidence"):
            call("label", "prediction", score="sure")
    high = frame.with_columns(0.5 + pl.col("score") / 2)
    assert dict(high.eval.metrics("label", "prediction", score="score").rows())["auc"] == frame.eval.auc().item()


def test_categories_with_a_name():
    plain = samples.multiclass()
    named = plain.cast(dict.fromkeys(["label", "prediction", "g"], pl.Categorical("own")))
    options = {"prediction": "prediction", "score": "bee", "positive": "bee", "by": "g"}
    assert_same(named.eval.metrics(**options).cast({"g": pl.String}), plain.eval.metrics(**options))


@pytest.mark.parametrize("threshold", [0.5, 1e-5, 3e-21])
def test_decimals_meet_a_threshold_exactly(threshold):
    tiny = Decimal("1e-25")
    frame = pl.DataFrame({"label": [1, 1, 0], "score": [Decimal(str(threshold)) + tiny * i for i in (1, 0, -1)]})
    assert frame.eval.accuracy(threshold=threshold).item() == 1


def test_fairness_has_no_group_of_the_rows_without_one():
    frame = samples.binary()
    with pytest.raises(EvalError, match=r"'g' has \d+ missing"):
        frame.eval.fairness(group="g")
    assert_same(frame.eval.fairness(group="g", missing="drop"), frame.drop_nulls("g").eval.fairness(group="g"))
    assert_same(*(rows.eval.report(group="g").tables["fairness"] for rows in (frame, frame.drop_nulls("g"))))
