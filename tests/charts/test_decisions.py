"""What the charts for choosing a threshold mark, and in which colours."""

import polars as pl
import pytest

from polarseval.charts.style import COLOURS
from tests import samples
from tests.charts.drawing import layers, rows, specs

FRAME, MODELS = rows(), ["old", "new"]


def marked(chart, mark="circle"):
    return next(each for each in layers(chart, mark) if each.height and "threshold" in each)


def test_each_model_is_marked_at_its_own_threshold():
    best = FRAME.eval.best_threshold("label", MODELS)
    for given in (best, dict(best["model", "threshold"].rows())):
        dots = marked(FRAME.eval.plot.roc("label", MODELS, threshold=given))
        assert dots["y"].to_list() == pytest.approx(best["recall"].to_list())
        (lines,) = layers(FRAME.eval.plot.thresholds("label", MODELS, metrics="f1", threshold=given), "rule")
        assert lines["series", "x"].rows() == best["model", "threshold"].rows()


def test_each_class_is_marked_at_its_own_threshold():
    frame, score = samples.multiclass(), samples.CLASS_SCORES
    best = frame.eval.best_threshold(score=score)
    assert marked(frame.eval.plot.pr(score=score, threshold=best))["threshold"].equals(best["threshold"])
    cat = marked(frame.eval.plot.pr(score=score, threshold=best, positive="cat"))
    assert cat["threshold"].item() == best.filter(pl.col("class") == "cat")["threshold"].item()


def test_metrics_do_not_take_the_colours_of_models():
    line = next(layer for layer in specs(FRAME.eval.plot.thresholds("label", "new")) if layer["mark"]["type"] == "line")
    colours = line["encoding"]["color"]["scale"]["range"]
    assert len({*colours} - {*COLOURS}) == 4


def test_the_point_of_abstention_and_the_band_of_net_benefit_are_drawn():
    chosen = FRAME.eval.abstention("label", "new", max_risk=0.2)
    dot = marked(FRAME.eval.plot.risk_coverage("label", "new", max_risk=0.2, ci=0.9))
    assert dot["threshold", "x", "y"].row(0) == chosen.row(0)
    (band,) = layers(FRAME.eval.plot.decision_curve("label", "new", at=[0.1, 0.3], ci=0.9), "area")
    expected = FRAME.eval.decision_curve("label", "new", at=[0.1, 0.3], ci=0.9)
    assert band["lower"].drop_nulls().to_list() == expected["lower"].to_list()
