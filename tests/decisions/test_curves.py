"""Curves, thresholds and cost decisions."""

import numpy as np
import polars as pl
import pytest
from sklearn import metrics as sk
from sklearn.calibration import calibration_curve
from sklearn.isotonic import IsotonicRegression

import polarseval
from polarseval import EvalError
from tests import samples
from tests.samples import CLASS_SCORES, CLASSES, assert_same

FRAME = samples.binary()
Y, P, W = (FRAME[name].to_numpy() for name in ("label", "score", "w"))


def cells(threshold):
    tn, fp, fn, tp = sk.confusion_matrix(Y, threshold <= P, sample_weight=W).ravel()
    return tp, fp, fn, tn


def test_roc():
    expected = np.transpose(sk.roc_curve(Y, P, sample_weight=W, drop_intermediate=False))
    assert FRAME.eval.roc(weight="w")["fpr", "tpr", "threshold"].to_numpy() == pytest.approx(expected)


def test_pr():
    precision, recall, threshold = sk.precision_recall_curve(Y, P, sample_weight=W)
    assert (
        pytest.approx(np.array([threshold, recall[:-1], precision[:-1]]))
        == FRAME.eval.pr(weight="w").to_numpy()[::-1].T
    )


def test_tables_at_every_threshold():
    thresholds = np.unique(P)[::-1]
    tp, fp, fn, tn = np.transpose([cells(threshold) for threshold in thresholds])
    total, odds = W.sum(), thresholds / (1 - thresholds)
    expected = {
        "thresholds": [tp, fp, fn, tn],
        "det": [fp / (fp + tn), fn / (tp + fn)],
        "gains": [(tp + fp) / total, tp / (tp + fn), tp / (tp + fp) / ((tp + fn) / total)],
        "decision_curve": [(tp - fp * odds) / total, (tp + fn - (fp + tn) * odds) / total, 0 * tp],
    }
    for method, columns in expected.items():
        found = getattr(FRAME.eval, method)(weight="w").to_numpy().T[: len(columns) + 1]
        assert found == pytest.approx(np.array([thresholds, *columns])), method


def test_thresholds_come_in_the_order_given():
    at = [0.3, 5, 0.555, -1]
    assert FRAME.eval.thresholds(at=at, weight="w").to_numpy()[:, :5] == pytest.approx(
        np.array([[t, *cells(t)] for t in at])
    )


def test_the_decile_table():
    frame = pl.DataFrame({"label": np.arange(100) % 3 == 0, "score": np.arange(100)})
    assert frame.eval.gains(bins=10)["selection_rate"].to_numpy() == pytest.approx(np.arange(1, 11) / 10)


def test_the_cost_curve_is_the_lowest_cost_line():
    curve, roc = FRAME.eval.cost_curve(weight="w"), FRAME.eval.roc(weight="w")
    x = np.linspace(0, 1, 201)
    lowest = (np.outer(1 - roc["tpr"], x) + np.outer(roc["fpr"], 1 - x)).min(axis=0)
    assert np.interp(x, curve["probability_cost"], curve["normalized_cost"]) == pytest.approx(lowest)


@pytest.mark.parametrize(
    ("binning", "strategy", "digits"),
    [("uniform", "uniform", 12), ("quantile", "quantile", 12), ("quantile", "quantile", 1)],
)
def test_calibration(binning, strategy, digits):
    frame = samples.binary(243, digits=digits)
    expected = calibration_curve(frame["label"], frame["score"], n_bins=7, strategy=strategy)
    assert (
        pytest.approx(np.array(expected))
        == frame.eval.calibration(bins=7, binning=binning)["observed", "mean_score"].to_numpy().T
    )


@pytest.mark.parametrize("dtype", [pl.Float32, pl.Float64])
def test_a_bin_holds_its_upper_edge(dtype):
    frame = pl.DataFrame({"label": [0] * 11, "score": pl.Series(np.arange(11) / 10, dtype=dtype)})
    assert frame.eval.calibration()["count"].to_list() == [2] + [1] * 9


def test_isotonic_calibration():
    blocks = FRAME.eval.calibration(binning="isotonic", weight="w")
    fitted = blocks["observed"].to_numpy()[np.searchsorted(blocks["score_to"], P)]
    assert fitted == pytest.approx(IsotonicRegression().fit_transform(P, Y, sample_weight=W))


def test_class_scores_give_a_curve_for_each_class():
    frame = samples.multiclass()
    each = [frame.eval.roc(score=name, positive=name).select(pl.lit(name).alias("class"), pl.all()) for name in CLASSES]
    assert_same(frame.eval.roc(score=CLASS_SCORES), pl.concat(each))


@pytest.mark.parametrize("most", [4, 50, 1000])
def test_thinning_keeps_real_points_and_the_shape(most):
    frame = samples.binary(30_000, digits=12)
    whole, thin = frame.eval.roc(), frame.eval.roc(max_points=most)
    assert thin.height <= most
    assert thin.join(whole, thin.columns, "anti").is_empty()
    assert thin["fpr", "tpr"][[0, -1]].rows() == [(0, 0), (1, 1)]
    along = [curve["fpr"] + curve["tpr"] for curve in (whole, thin)]
    assert np.abs(np.interp(along[0], along[1], thin["tpr"]) - whole["tpr"].to_numpy()).max() < 2 / most


@pytest.mark.parametrize(
    ("options", "merit"),
    [
        ({}, lambda tp, fp, fn, tn: tp / (tp + fn) - fp / (fp + tn)),
        ({"criterion": "closest"}, lambda tp, fp, fn, tn: -np.hypot(fn / (tp + fn), fp / (fp + tn))),
        ({"criterion": "cost", "costs": {"fn": 4, "fp": 1}}, lambda tp, fp, fn, tn: -4 * fn - fp),
        ({"criterion": "cost", "costs": {(0, 1): 1000}}, lambda tp, fp, fn, tn: -fn - 1000 * fp),
        ({"criterion": "recall", "at_least": {"precision": 0.7}}, lambda tp, fp, fn, tn: tp * (tp >= 0.7 * (tp + fp))),
        ({"criterion": "recall", "at_most": {"fpr": 0.1}}, lambda tp, fp, fn, tn: tp * (fp <= 0.1 * (fp + tn))),
    ],
)
def test_best_threshold(options, merit):
    best = max([np.inf, *np.unique(P)[::-1]], key=lambda threshold: round(merit(*cells(threshold)), 9))
    found = FRAME.eval.best_threshold(weight="w", **options)
    assert found["threshold", "tp", "fp", "fn", "tn"].row(0) == pytest.approx((best, *cells(best)))


def test_flagging_nobody_and_finding_nothing():
    frame = pl.DataFrame({"label": [0, 1], "score": [0.9, 0.1]})
    assert frame.eval.best_threshold()["threshold", "tp"].row(0) == (np.inf, 0)
    assert set(frame.eval.best_threshold(at_least={"precision": 0.9}).row(0)) == {None}


def test_decide_for_two_classes():
    frame = pl.DataFrame({"p": [0.19, 0.2, 0.9, None, float("nan")]})

    def decided(**options):
        return frame.select(polarseval.decide("p", **options)).to_series().to_list()

    assert decided(costs={"fn": 4, "fp": 1}) == [False, True, True, None, None]
    assert decided(costs={(1, 0): 4}) == [0, 1, 1, None, None]
    assert decided(costs={"fn": 4}, classes=["ill", "well"], positive="ill") == ["well", "ill", "ill", None, None]
    with pytest.raises(EvalError, match="probabilities"):
        frame.select(polarseval.decide(pl.col("p") * 2))
    with pytest.raises(EvalError, match="classes="):
        decided(positive="ill")


@pytest.mark.parametrize("dtype", [pl.Float32, pl.Float64])
@pytest.mark.parametrize("positive", [0, 1])
def test_decide_for_two_classes_takes_the_least_expected_cost(dtype, positive):
    tenths = np.arange(11)
    frame = pl.DataFrame({"p": tenths / 10}).cast(dtype)
    for tp, fp, fn, tn in np.random.default_rng(0).integers(-3, 8, (60, 4)).tolist():
        costs = {"tp": tp, "fp": fp, "fn": fn, "tn": tn}
        flagged = tenths * tp + (10 - tenths) * fp <= tenths * fn + (10 - tenths) * tn
        found = frame.select(polarseval.decide("p", costs=costs, classes=[0, 1], positive=positive)).to_series()
        assert (found == positive).to_list() == flagged.tolist()


def test_decide_for_class_scores():
    frame, costs = samples.multiclass(), {("dog", "ant"): 9, ("cat", "bee"): 0.2}
    matrix = np.array([[costs.get((a, b), a != b) for b in CLASSES] for a in CLASSES], float)
    expected = [CLASSES[i] for i in (frame[CLASSES].to_numpy() @ matrix).argmin(axis=1)]
    forms = [
        (CLASS_SCORES, None),
        (pl.struct(CLASSES[::-1]), None),
        (pl.concat_arr(CLASSES), CLASSES),
        (pl.concat_list(CLASSES), CLASSES),
    ]
    for score, classes in forms:
        plan = frame.lazy().select(polarseval.decide(score, costs=costs, classes=classes))
        assert plan.collect_schema() == {"prediction": pl.String}
        assert plan.collect().to_series().to_list() == expected


def test_cost_weights_make_the_error_rate_the_cost():
    costs = {"fn": 4, "fp": 1.5}
    frame = FRAME.with_columns(polarseval.cost_weights("label", costs=costs))
    error_rate = frame.eval.metrics(metrics="error_rate", weight="weight")["value"].item()
    assert error_rate * frame["weight"].mean() == pytest.approx(
        frame.eval.metrics(metrics="cost", costs=costs)["value"].item()
    )
    three = pl.DataFrame({"y": ["c", "a", None, "b"]}).select(polarseval.cost_weights("y", costs={("c", "a"): 5}))
    assert three.to_series().to_list() == [3, 1, None, 1]
