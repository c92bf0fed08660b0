"""Curves stand where independent arithmetic puts them."""

import numpy as np
import polars as pl
import pytest
from scipy.stats import norm
from sklearn import metrics as sk
from sklearn.calibration import calibration_curve

from polarseval import EvalError, charts
from polarseval.charts.style import COLOURS
from polarseval.charts.thinning import TOLERANCE, visible
from tests.charts.drawing import furthest, layers, paths, rows, specs, texts

SIDE = 300


def pixels(x, y):
    return np.c_[SIDE * np.asarray(x), SIDE * (1 - np.asarray(y))]


@pytest.mark.parametrize("digits", [1, 12])
def test_thinned_curves_stay_within_half_a_pixel(digits):
    frame = rows(40_000).with_columns(score=pl.col("new").round(digits))
    fpr, tpr, _ = sk.roc_curve(frame["label"], frame["score"], drop_intermediate=False)
    precision, recall, _ = sk.precision_recall_curve(frame["label"], frame["score"])
    for chart, exact in (
        (frame.eval.plot.roc(), pixels(fpr, tpr)),
        (frame.eval.plot.pr(), pixels(recall[:-1], precision[:-1])),
    ):
        (line,) = paths(chart, COLOURS[0])
        assert furthest(exact, line) < 0.5
        assert len(line) < 1000


@pytest.mark.parametrize("seed", range(5))
def test_thinning_keeps_the_shape_and_ends_of_any_lines(seed):
    random = np.random.default_rng(seed)
    walk = random.normal(0, 0.3, (3000, 2)).cumsum(axis=0)
    starts = np.isin(np.arange(3000), [0, 1, 3, random.integers(3000)])
    kept = visible(walk[:, 0], [walk[:, 1]], starts)
    assert len(kept) < 2500
    for part in np.split(np.arange(3000), np.flatnonzero(starts)[1:]):
        assert {part[0], part[-1]} <= set(kept)
        assert len(part) == 1 or furthest(walk[part], walk[np.intersect1d(part, kept)]) < 1.25 * TOLERANCE


def test_the_area_under_the_drawn_steps_is_the_average_precision():
    frame = rows().with_columns(score=pl.col("new").round(1))
    chart, expected = frame.eval.plot.pr(), sk.average_precision_score(frame["label"], frame["score"])
    (line,) = paths(chart, COLOURS[0])
    assert np.trapezoid(1 - line[:, 1] / SIDE, line[:, 0] / SIDE) == pytest.approx(expected, abs=1e-3)
    assert f"AP {expected:.3f}." in texts(chart)


def test_the_legend_gives_each_auc_whatever_the_thinning():
    frame = rows()
    shown = texts(frame.eval.plot.roc("label", ["old", "new"], max_points=4))
    assert {f"{name} (AUC {sk.roc_auc_score(frame['label'], frame[name]):.3f})" for name in ("old", "new")} <= {*shown}


def test_operating_points():
    frame = rows()
    tn, fp, fn, tp = sk.confusion_matrix(frame["label"], frame["new"] >= 0.4).ravel()
    recall, fpr, flagged = tp / (tp + fn), fp / (fp + tn), (tp + fp) / frame.height
    expected = {
        "roc": (fpr, recall),
        "pr": (recall, tp / (tp + fp)),
        "det": (norm.ppf(fpr), norm.ppf(1 - recall)),
        "gains": (flagged, recall),
        "lift": (flagged, recall / flagged),
    }
    for name, place in expected.items():
        (dot,) = layers(getattr(frame.eval.plot, name)("label", "new", threshold=0.4), "circle")
        assert dot.select("x", "y").rows() == [pytest.approx(place)]


def test_a_metric_holds_between_one_score_and_the_next():
    frame = pl.DataFrame({"label": [1, 0, 1, 1, 0], "score": [0.9, 0.6, 0.6, 0.3, 0.1]})
    line = layers(frame.eval.plot.thresholds(metrics="recall"), "line")[0].reverse()
    for threshold in (0.2, 0.45, 0.59, 0.61, 0.85):
        expected = sk.recall_score(frame["label"], frame["score"] >= threshold)
        assert np.interp(threshold, line["x"], line["y"]) == pytest.approx(expected)


def test_named_thresholds_are_labelled():
    point = pl.DataFrame({"threshold": [0.5, 0.31, np.inf], "name": ["in use", "recommended", "nobody"]})
    shown = texts(charts.thresholds(rows().eval.thresholds("label", "new"), point=point))
    assert {"in use 0.5", "recommended 0.31"} <= {*shown}
    assert not any("nobody" in text for text in shown)


@pytest.mark.parametrize("name", ["det", "thresholds", "scores", "decision_curve"])
def test_a_threshold_that_cannot_be_marked_is_noted(name):
    draw = getattr(rows().eval.plot, name)
    assert "outside the plot" in draw("label", "new", threshold=5).description
    assert "outside the plot" not in draw("label", "new", threshold=0.4).description


def test_net_benefit_between_the_scores():
    frame = rows().with_columns(score=pl.col("new").round(1))
    line = layers(frame.eval.plot.decision_curve(), "line")[0].filter(series="model")
    for risk in (0.15, 0.35, 0.55):
        _, fp, _, tp = sk.confusion_matrix(frame["label"], frame["score"] >= risk, normalize="all").ravel()
        assert np.interp(risk, line["x"], line["y"]) == pytest.approx(tp - fp * risk / (1 - risk), abs=1e-3)


def test_calibration_zooms_to_rare_events():
    random = np.random.default_rng(0)
    score = random.uniform(0, 0.04, 20_000)
    frame = pl.DataFrame({"label": random.random(len(score)) < score, "score": score})
    chart = frame.eval.plot.calibration(binning="quantile", bins=5)
    observed, predicted = calibration_curve(frame["label"], score, n_bins=5, strategy="quantile")
    assert layers(chart, "circle")[0].select("x", "y").to_numpy() == pytest.approx(np.c_[predicted, observed], abs=1e-3)
    assert specs(chart)[0]["encoding"]["x"]["scale"]["domain"][1] < 0.06


def test_score_bins_of_weighted_margins_match_numpy():
    random = np.random.default_rng(1)
    frame = rows().with_columns(score=random.normal(0, 30, 400), w=random.random(400), n=random.integers(0, 4, 400))
    bins = charts.score_bins(frame.lazy(), weight="w", count="n", by="region", bins=12)
    for (region,), found in bins.group_by("region"):
        edges = [-np.inf, *found["score_from"][1:], np.inf]
        for label, column in enumerate(["negatives", "positives"]):
            part = frame.filter(region=region, label=label)
            expected = np.histogram(part["score"], edges, weights=part["w"] * part["n"])[0]
            assert found[column].to_numpy() == pytest.approx(expected)


def test_score_bins_runs_its_plan_once():
    runs = []
    charts.score_bins(rows().lazy().map_batches(lambda frame: runs.append(frame) or frame), "label", "new")
    assert len(runs) == 1


def test_outliers_fall_in_the_outer_bins_and_the_chart_says_so():
    frame = rows(5000).with_columns(score="new")
    frame[0, "score"], frame[1, "score"], frame[2, "score"] = np.inf, -np.inf, 1e9
    bins = charts.score_bins(frame)
    assert bins["positives"].sum() + bins["negatives"].sum() == 5000
    assert (bins["score_from"][0], bins["score_to"][-1]) == (-np.inf, np.inf)
    assert 0.9 < bins["score_from"][-1] < 1.2
    assert "outer bins" in charts.scores(bins).description
    assert "outer bins" not in rows().eval.plot.scores("label", "new").description


def test_whole_scores_get_a_bin_each():
    bins = charts.score_bins(pl.DataFrame({"label": [0, 0, 1, 1], "score": [1, 3, 3, 4]}))
    assert bins.rows() == [(0.5, 1.5, 0, 1), (1.5, 2.5, 0, 0), (2.5, 3.5, 1, 1), (3.5, 4.5, 1, 0)]


def test_many_classes_show_the_worst():
    random = np.random.default_rng(0)
    label = np.arange(1400) % 35
    scores = {f"c{i}": random.normal((label == i) * (9 if i < 5 else 0.5)) for i in range(35)}
    frame = pl.DataFrame({"label": label, **scores})
    chart = frame.eval.plot.roc(score=dict(enumerate(scores)), logits=False)
    shown = {int(panel.split()[2]) for panel in layers(chart, "line")[1]["panel"]}
    assert shown == set(range(5, 35))
    assert "The 30 worst of 35 classes." in chart.description


def test_a_group_of_one_class_is_named_and_spares_the_rest():
    frame = rows().filter((pl.col("region") == "east") | (pl.col("label") == 0))
    chart = frame.eval.plot.roc("label", "new", by="region")
    assert "Not drawn for region = west" in chart.description
    assert len(paths(chart, COLOURS[0])) == 1


def test_too_many_panels_are_refused():
    with pytest.raises(EvalError, match="'old' would make 400 panels"):
        rows().eval.plot.decision_curve("label", "new", by="old")
