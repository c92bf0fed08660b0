"""What holds for every chart."""

import inspect
import json
import operator
import re
import subprocess
import sys
from collections import Counter
from datetime import timedelta
from decimal import Decimal
from functools import reduce

import altair as alt
import numpy as np
import polars as pl
import pytest
from polars.io.plugins import register_io_source

from polarseval import EvalError, charts
from polarseval.api.plots import Plot
from polarseval.charts.style import COLOURS
from tests.charts.drawing import (
    CURVES,
    HOSTILE,
    PLOTS,
    data_marks,
    furthest,
    layers,
    other_charts,
    paths,
    rows,
    specs,
    svg,
    texts,
)

MODELS = ["old", "new"]
every_plot = pytest.mark.parametrize("name", PLOTS)


def assert_sound(chart):
    json.dumps(chart.to_dict(validate=False), allow_nan=False)
    assert "NaN" not in charts.to_svg(chart)


@every_plot
def test_is_valid_the_same_when_lazy_and_embeds_nothing_unasked(name):
    frame = rows().with_columns(secret=pl.lit("hidden"), money=Decimal("1.5"), wait=timedelta(1))
    chart = PLOTS[name](frame, "label", MODELS, by="region")
    assert chart.to_json() == PLOTS[name](frame.lazy(), "label", MODELS, by="region").to_json(validate=False)
    assert "hidden" not in chart.to_json(validate=False)
    assert any("region = east" in text for text in texts(chart))


ONE_RUN = PLOTS | {
    "segments": lambda frame, label, score, **more: frame.eval.plot.segments(
        label, score=score, segments="part", **more
    )
}


@pytest.mark.parametrize("name", ONE_RUN)
@pytest.mark.parametrize("by", [None, "region"])
def test_a_plan_runs_once_and_only_for_the_columns_drawn(name, by):
    runs = []

    def other_rows_each_time(columns, *_):
        runs.append(columns)
        yield frame(len(runs))[columns]

    def frame(seed):
        return rows(seed=seed).with_columns(part=pl.row_index() % 2, unused=0)

    plan = register_io_source(other_rows_each_time, schema=frame(0).schema)
    chart = ONE_RUN[name](plan, "label", MODELS, by=by)
    assert ["unused" in columns for columns in runs] == [False]
    assert charts.to_spec(chart) == charts.to_spec(ONE_RUN[name](frame(1), "label", MODELS, by=by))


def test_the_area_and_the_mark_belong_to_the_curve_of_a_random_expression():
    frame = rows(30)
    chart = frame.eval.plot.roc("label", pl.col("new").shuffle(), threshold=0.4)
    line, dot = layers(chart, "line")[1], layers(chart, "circle")[0]
    assert f"AUC {np.trapezoid(line['y'], line['x']):.3f}." in chart.description
    assert furthest(dot.select("x", "y").to_numpy(), line.select("x", "y").to_numpy()) < 1e-9


def test_rows_beyond_the_memory_budget_give_the_same_chart(tmp_path, monkeypatch):
    frame = rows(60_000).with_columns(pl.col(MODELS).round(2))
    frame.write_parquet(tmp_path / "rows.parquet", row_group_size=5000)
    expected = [charts.to_spec(PLOTS[name](frame, "label", MODELS, by="region")) for name in ("roc", "scores")]
    monkeypatch.setenv("POLARS_OOC_MEMORY_BUDGET_MB", "1")
    plan = pl.scan_parquet(tmp_path / "rows.parquet")
    assert [charts.to_spec(PLOTS[name](plan, "label", MODELS, by="region")) for name in ("roc", "scores")] == expected


def test_bad_arguments_are_refused_before_the_plan_runs():
    plan = rows().lazy().map_batches(lambda _: pytest.fail("The plan ran."))
    for options, message in (({"ci": 95}, "ci=95"), ({"threshold": "high"}, "'high'"), ({"weight": "w"}, "'region'")):
        with pytest.raises(EvalError, match=message):
            plan.eval.plot.roc("label", "new", **options)


def test_with_groups_the_default_columns_are_still_found():
    frame = rows().with_columns(score="new", prediction=(pl.col("old") > 0.5).cast(int))
    found, expected = frame.eval.plot.metrics(by="region"), charts.metrics(frame.eval.metrics(by="region"))
    assert charts.to_spec(found) == charts.to_spec(expected)


@every_plot
def test_hostile_names_are_text(name):
    label, by, *models = HOSTILE[2:] + HOSTILE[:2]
    frame = rows(120)
    columns = {label: frame["label"].replace_strict({0: HOSTILE[0], 1: HOSTILE[3]}), by: [HOSTILE[2], None] * 60}
    frame = pl.DataFrame(columns | {model: frame["new"] ** (1 + i) for i, model in enumerate(models)})
    chart = PLOTS[name](frame, label, models[2:], by=by, positive=HOSTILE[0])
    root = svg(chart)
    shown = "".join("".join(root.itertext()).split())
    assert data_marks(root)
    assert all(each in shown for each in (*HOSTILE[:3], HOSTILE[6], r"new\nline\x0b\x00\u2028\uffff"))
    assert root.find(".//{*}script") is None


def test_other_charts_are_valid_with_hostile_names():
    for chart in other_charts(HOSTILE).values():
        chart.to_dict()
        shown = "".join("".join(svg(chart).itertext()).split())
        assert all(each.replace(" ", "") in shown for each in HOSTILE if each.isprintable())


AWKWARD = {
    "empty": rows().clear(),
    "one row": rows().head(1),
    "one class": rows(40).filter(label=0),
    "constant": rows(40).with_columns(old=0.5, new=0.0),
    "perfect": rows(40).with_columns(old="label", new=pl.col("label") * 1.0),
}


@every_plot
@pytest.mark.parametrize("case", AWKWARD)
def test_awkward_rows(name, case):
    assert_sound(PLOTS[name](AWKWARD[case], "label", MODELS))


@pytest.mark.parametrize("name", [name for name in CURVES if name != "decision_curve"])
@pytest.mark.parametrize("score", [[np.inf, 3, -np.inf, -2], [np.inf, np.inf, -np.inf, -np.inf], [1e308, 0, -1e308, 1]])
def test_extreme_scores(name, score):
    frame = pl.DataFrame({"label": [1, 0, 0, 1], "score": pl.Series(score, dtype=pl.Float64, strict=False)})
    assert_sound(PLOTS[name](frame, "label", "score"))


@pytest.mark.parametrize("by", ["x", "series", "panel", "key", "lower", "model", "class", "name", "^.*$", "f1"])
def test_a_by_column_may_have_any_name(by):
    frame = rows().rename({"region": by})
    for name in ("roc", "thresholds", "scores", "confusion"):
        chart = PLOTS[name](frame, "label", "new", by=by, **{"metrics": "recall"} if name == "thresholds" else {})
        assert "east" in chart.to_json(validate=False)


def test_an_empty_chart_says_why():
    assert "Nothing to draw: there are no rows." in texts(rows().clear().eval.plot.roc("label", "new"))
    assert "Nothing to draw: it needs both classes." in texts(rows().filter(label=1).eval.plot.roc("label", "new"))


def test_a_model_keeps_its_colour():
    curves = rows().eval.roc("label", MODELS)
    together, alone = charts.roc(curves), charts.roc(curves.filter(model="new"), models=MODELS)
    assert np.array_equal(paths(together, COLOURS[1]), paths(alone, COLOURS[1]))
    assert not paths(alone, COLOURS[0])
    for name in ("pr", "det", "calibration", "thresholds", "metrics"):
        encodings = [each["encoding"] for each in specs(PLOTS[name](rows(), "label", MODELS))]
        scales = [each["color"]["scale"] for each in encodings if "color" in each]
        assert {(scale["domain"][1][:3], scale["range"][1]) for scale in scales} == {("new", COLOURS[1])}


def test_twenty_models_all_look_different():
    frame = rows(60).with_columns(**{f"m{i}": pl.col("new") + i * pl.col("old") for i in range(20)})
    marks = data_marks(svg(frame.eval.plot.roc("label", pl.selectors.starts_with("m"))))
    assert (
        len({(mark.get("stroke"), mark.get("stroke-dasharray")) for mark in marks if mark.get("stroke") in COLOURS})
        == 20
    )


def test_a_result_of_over_5000_rows_is_drawn():
    curve = rows(20_000).eval.roc("label", "new")
    assert 10 < layers(charts.roc(curve), "line")[1].height < 1000


def test_charts_can_be_layered_joined_restyled_and_saved(tmp_path):
    before = alt.theme.active, alt.data_transformers.active
    roc, matrix = rows().eval.plot.roc("label", "new"), rows().eval.plot.confusion(score=MODELS)
    own = alt.Chart(pl.DataFrame({"a": [0.5], "b": [0.2]})).mark_text(text="mine").encode(x="a", y="b")
    for chart in (roc + own, own + roc, (roc + own) | matrix):
        chart.to_dict()
        assert {"mine", "True positive rate"} <= {*texts(chart)}
    assert "Ours" in texts(roc.properties(title="Ours", width=200).configure_axis(grid=False).interactive())
    assert "Ours" in texts(matrix.properties(title="Ours").configure_axis(grid=False))
    for suffix, start in (("svg", b"<svg"), ("png", b"\x89PNG"), ("pdf", b"%PDF")):
        roc.save(tmp_path / f"roc.{suffix}")
        assert (tmp_path / f"roc.{suffix}").read_bytes().startswith(start)
    assert (alt.theme.active, alt.data_transformers.active) == before


def appearance(*drawn):
    """How often each kind of mark occurs in the data and the legends, by all but its place."""
    keys = ("fill", "stroke", "stroke-dasharray", "d")
    groups = [group for chart in drawn for group in svg(chart).iterfind(".//{*}g")]
    marks = [mark for each in groups if re.search("role-(mark|legend-symbol)", each.get("class", "")) for mark in each]
    return Counter(tuple(re.sub(r"url\(.*", "", mark.get(key, "")) for key in keys) for mark in marks)


@pytest.mark.parametrize("join", [operator.or_, operator.and_, alt.hconcat])
@pytest.mark.parametrize("by", [None, "region"])
def test_joined_charts_look_as_they_do_alone(join, by):
    frame = rows()
    own = alt.Chart(pl.DataFrame({"a": ["x", "y"]})).mark_point().encode(x="a", color="a", shape="a")
    drawn = [PLOTS[name](frame, "label", MODELS, by=by) for name in ("roc", "decision_curve", "calibration", "metrics")]
    drawn += [PLOTS[name](frame[:99], "label", "new", by=by) for name in ("scores", "confusion", "calibration")]
    assert appearance(reduce(join, [own, *drawn])) == appearance(own, *drawn)
    assert appearance(join(drawn[1], drawn[0])) == appearance(*drawn[:2])


def test_joined_forest_plots_keep_their_rows():
    plot = rows().with_columns(third=pl.col("new") ** 2).eval.plot
    drawn = [plot.metrics(score=models) for models in (MODELS, [*MODELS, "third"])]
    places = [[mark.get("transform") for mark in data_marks(svg(chart))] for chart in (*drawn, drawn[0] | drawn[1])]
    assert places[2] == places[0] + places[1]


def test_plots_take_the_arguments_of_their_methods():
    namespace = type(rows().eval)
    for name, plot in inspect.getmembers(Plot, inspect.isfunction):
        if hasattr(namespace, name) and not name.startswith("_"):
            own, theirs = (inspect.signature(each).parameters for each in (plot, getattr(namespace, name)))
            assert all(
                own[key].default == each.default for key, each in theirs.items() if key not in ("wide", "bins")
            ), name


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda: rows().eval.plot.roc("label", "nwe"), "Did you mean 'new'"),
        (lambda: rows().eval.plot.roc("label", "new", threshold="high"), "threshold='high'"),
        (lambda: rows().eval.plot.confusion(score="new", wide=True), "no option 'wide'"),
        (lambda: rows().eval.plot.scores("label", "new", bins=1), "bins=1"),
        (lambda: rows().eval.plot.thresholds("label", "new", metrics=[]), "no metric"),
        (lambda: charts.confusion(rows().eval.confusion(score="new"), normalize="all"), "needs the column 'share'"),
        (lambda: charts.confusion(rows().eval.confusion(score=MODELS), models=MODELS), "models= has no use"),
        (lambda: charts.threshold_by_cost(pl.DataFrame({"ratio": 1, "threshold": 0.5}), ratio=0), "ratio=0"),
        (lambda: charts.roc(rows()), "needs the columns 'threshold', 'fpr', 'tpr'"),
        (lambda: charts.roc(rows().lazy().eval.roc("label", "new")), "Collect it"),
        (lambda: charts.roc(rows().eval.roc("label", "new"), widht=9), "Did you mean 'width'"),
    ],
)
def test_refusals(draw, message):
    with pytest.raises(EvalError, match=message):
        draw()


def test_metrics_alone_do_not_load_altair():
    code = (
        "import sys, polars, polarseval; polars.DataFrame({'label': [0, 1], 'score': [0, 1]}).eval.auc();"
        "print('altair' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "False\n"
