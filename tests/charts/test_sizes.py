"""`width=` and `height=` on `df.eval.plot`."""

import inspect

import pytest

from polarseval import EvalError, charts
from polarseval.api.plots import Plot
from tests.charts.drawing import PLOTS, rows


def panel(chart):
    spec = charts.to_spec(chart)
    spec = spec["vconcat"][0]["spec"] if "vconcat" in spec else spec
    return spec["width"], spec["height"]


@pytest.mark.parametrize("name", PLOTS)
def test_a_chart_takes_a_size(name):
    assert panel(PLOTS[name](rows(60), "label", ["old", "new"], width=123, height=234)) == (123, 234)


def test_every_method_names_the_keywords_in_its_signature_and_help():
    for name, method in inspect.getmembers(Plot, inspect.isfunction):
        if not name.startswith("_"):
            assert {"width", "height"} <= inspect.signature(method).parameters.keys()
            assert "\nheight\n" in method.__doc__


def test_a_size_is_checked_and_does_not_outlast_its_call():
    plot = rows(60).eval.plot
    with pytest.raises(EvalError, match="width='wide'"):
        plot.roc("label", "new", width="wide")
    with pytest.raises(EvalError, match="Did you mean 'new'"):
        plot.roc("label", "nwe", width=50)
    assert panel(charts.roc(rows(60).eval.roc("label", "new"))) == (300, 300)
