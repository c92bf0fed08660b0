"""Matrices, forest plots, and the charts of experiments."""

from datetime import UTC, date, datetime
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl
import pytest
from sklearn import metrics as sk
from sklearn.neighbors import KNeighborsClassifier

import polarseval
from polarseval import charts
from polarseval.charts.numbers import UNDEFINED
from polarseval.charts.style import GREY
from tests.charts.drawing import data_marks, layers, rows, specs, svg, texts


def test_confusion_prints_counts_in_class_order_and_shades_by_row():
    order = ["low", "mid", "high"]
    random = np.random.default_rng(0)
    frame = pl.DataFrame({name: random.choice(order, 9000, p=[0.7, 0.2, 0.1]) for name in ("label", "prediction")})
    chart = frame.cast(pl.Enum(order)).eval.plot.confusion()
    counts = sk.confusion_matrix(frame["label"], frame["prediction"], labels=order)
    assert layers(chart, "rect")[0]["share"].to_numpy() == pytest.approx(
        (counts / counts.sum(1, keepdims=True)).ravel()
    )
    shown = texts(chart)
    assert [text for text in shown if text in order] == order * 2
    assert {f"{count:,}" for count in counts.flat} <= {*shown}


def test_confusion_of_one_class_against_the_rest():
    frame = pl.DataFrame({"label": ["a", "b", "c", "c"], "prediction": ["a", "c", "a", "b"]})
    cells = layers(frame.eval.plot.confusion(positive="a"), "rect")[0].select("label", "prediction", "count").rows()
    assert cells == [("a", "a", 1), ("a", "(the rest)", 0), ("(the rest)", "a", 1), ("(the rest)", "(the rest)", 2)]


def test_past_30_classes_the_worst_are_shown_with_all_their_rows():
    label = np.arange(1000) % 100
    frame = pl.DataFrame({"label": label, "prediction": np.where(label >= 70, np.arange(1000) // 10, label)})
    matrix, table = frame.eval.plot.confusion(), frame.eval.plot.per_class()
    totals = layers(matrix, "rect")[0].group_by("label").agg(pl.col("count", "share").sum())
    assert {row[0]: row[1:] for row in totals.rows()} == {str(i): pytest.approx((10, 1)) for i in range(70, 100)}
    assert "The 30 classes of lowest recall, of 100." in texts(matrix)
    assert {*layers(table, "point")[0]["name"]} == {str(i) for i in range(70, 100)}


def test_past_30_classes_each_row_names_what_it_is_taken_for():
    # The weak classes, 90 and up, are taken only for strong ones.
    mistakes = {0: 50, 40: 9, 50: 20, 60: 5, 70: 2, 80: 1}
    cells = [(k, k - shift, count) for k in range(90, 120) for shift, count in mistakes.items()]
    frame = pl.DataFrame(cells + [(k, k, 9) for k in range(90)], ["label", "prediction", "n"], orient="row")
    row = layers(frame.eval.plot.confusion(count="n"), "text")[0].filter(label="100")
    assert dict(row.select("rank", "text").rows()) == {
        "Itself": "50",
        "Most often": "20 as 50",
        "Second": "9 as 60",
        "Third": "5 as 40",
        "Less often": "3 as 2 others",
    }


def test_labels_that_look_alike_stay_apart():
    names = ["a\x0b", "a\\x0b", "x" * 150 + "1" + "x" * 150, "x" * 150 + "2" + "x" * 150]
    frame = pl.DataFrame({"label": names, "prediction": names})
    assert layers(frame.eval.plot.confusion(classes=names), "rect")[0]["label"].n_unique() == 4


@pytest.mark.parametrize(("metric", "sign"), [("auc", 1), ("brier", -1)])
def test_segments_stand_worst_first_with_small_ones_greyed(metric, sign):
    frame = rows(2000).with_columns(part=pl.int_range(2000).sqrt().cast(pl.Int64).floordiv(3).cast(pl.String))
    found = frame.eval.segments(score="new", segments="part", metric=metric, min_count=1)
    chart = frame.eval.plot.segments(score="new", segments="part", metric=metric, min_count=1)
    worst_first = found.sort(pl.col("value") * sign, nulls_last=True, maintain_order=True)["segment"]
    assert [text for text in texts(chart) if text.startswith("part")] == [f"part = {name}" for name in worst_first]
    grey = [mark for mark in data_marks(svg(chart)) if mark.get("fill") == GREY]
    assert len(grey) == found.filter(~pl.col("reliable")).drop_nulls("value").height > 0


def test_among_thousands_of_segments_noise_does_not_crowd_out_a_real_one():
    frame = rows(8000).with_columns(id=(pl.int_range(8000) % 2000).cast(pl.String))
    frame = frame.with_columns(score=pl.when(region="west").then("old").otherwise("new"))
    found = frame.eval.segments(segments=["id", "region"], min_count=1).with_columns(
        reversed=pl.col("segment") == "west"
    )
    chart = charts.segments(found)
    shown = texts(chart)
    assert "region = west" in shown
    assert sum(text.endswith("p < 0.001, reversed") for text in shown) == 1
    assert "2,002" in chart.description


def test_a_large_metric_gets_an_axis_of_its_own():
    plot = rows().eval.plot
    apart = plot.metrics(score="new", metrics=["recall", "diagnostic_odds_ratio"]).to_dict()
    assert apart["vconcat"][0]["resolve"]["scale"] == {"x": "independent"}
    assert "vconcat" not in plot.metrics(score="new", metrics=["recall", "auc"]).to_dict()


def test_an_undefined_metric_says_so():
    assert UNDEFINED in texts(rows().filter(label=0).eval.plot.metrics(score="new", metrics=["auc", "brier"]))


def test_bars_join_exactly_the_models_that_do_not_differ():
    ranks = pl.DataFrame({"model": [*"edcba"], "mean_rank": [5.0, 3.4, 2.6, 2, 1.2]})
    chart = charts.rank_models(ranks.with_columns(critical_difference=1.5, p_value=0.01))
    assert layers(chart, "rule")[-1].select("x", "x2").rows() == [(1.2, 2.6), (2, 3.4)]
    assert [text for text in texts(chart) if text in {*"abcde"}] == [*"abcde"]


def test_odds_ratios_leave_out_the_intercept_and_survive_extremes():
    terms = {
        "term": ["intercept", "a", "b"],
        "odds_ratio": [9.0, 0.5, 1e200],
        "lower": [1, 0.0, 1],
        "upper": [20, 2, np.inf],
    }
    chart = charts.odds_ratios(pl.DataFrame(terms, strict=False))
    assert layers(chart, "point")[0]["name"].to_list() == ["a", "b"]
    assert "NaN" not in charts.to_svg(chart)


def test_folds_show_the_mean_of_all_folds():
    chart = charts.folds(pl.DataFrame({"model": "m", "train": [1.0] * 4, "test": [1.0, 1, 1, 0]}))
    assert [layer["value"].item() for layer in layers(chart, "tick")] == [1, 0.75]


@pytest.mark.parametrize("start", [date(2025, 3, 1), datetime(2025, 3, 1, tzinfo=ZoneInfo("Asia/Tokyo"))])
def test_periods_keep_their_wall_clock_time(start):
    chart = charts.over_time(pl.DataFrame({"metric": "auc", "period": [start], "value": 0.8}))
    assert layers(chart, "line")[0]["x"].item() == datetime(2025, 3, 1, tzinfo=UTC).timestamp() * 1000
    assert specs(chart)[0]["encoding"]["x"]["scale"]["type"] == "utc"


def test_learning_curve_draws_the_experiments_numbers():
    arguments, plan = (polarseval.OneR(), "label", "new"), polarseval.KFold(3)
    expected = rows().eval.learning_curve(*arguments, plan=plan)
    dots = layers(rows().eval.plot.learning_curve(*arguments, plan=plan), "circle")[0]
    assert dots.select("x", "y").rows() == expected.select("rows", "test").rows()


def test_the_boundary_of_two_neighbours_is_their_bisector():
    frame = pl.DataFrame({"a": [0.0, 2], "b": [0.0, 1], "label": ["near", "far"]})
    model = KNeighborsClassifier(1).fit(frame.select("a", "b").to_numpy(), frame["label"].to_numpy())
    edge = layers(frame.eval.plot.decision_regions(model, "label", ["a", "b"]), "line")[0].drop_nulls()
    assert (2 * edge["x"] + edge["y"] - 2.5).abs().max() < 0.02
    assert edge["y"].min() < 0 < 1 < edge["y"].max()


def test_the_corner_of_a_step_has_the_tooltip_of_a_real_threshold():
    frame = pl.DataFrame({"label": [1, 0, 1, 0, 1], "score": [5, 4, 3, 2, 1]})
    chart = frame.eval.plot.pr()
    tips = next(layer for layer in specs(chart) if layer["mark"]["type"] == "line")["encoding"]["tooltip"]
    said = layers(chart, "line")[0].select(tip["field"] for tip in tips)
    assert {*said.rows()} <= {*frame.eval.pr().select("threshold", "recall", "precision").rows()}
