"""Limits that hold on new rows."""

import numpy as np
import polars as pl
import pytest
from scipy import stats

from polarseval import EvalError
from polarseval.engine import pipeline
from polarseval.engine.routes import Route
from tests import samples
from tests.samples import assert_same

FRAME = samples.binary(900)
BOTH = {"criterion": "f1", "at_least": {"precision": 0.5, "npv": 0.7}, "at_most": {"selection_rate": 0.6}}


def test_a_guaranteed_recall_is_the_first_that_the_binomial_test_passes():
    table = FRAME.eval.thresholds()
    passed = table.filter(stats.binom.sf(table["tp"] - 1, FRAME["label"].sum(), 0.8) <= 0.05)
    found = FRAME.eval.best_threshold(criterion="specificity", at_least={"recall": 0.8}, guarantee=0.95)
    assert found["threshold"].item() == passed["threshold"][0]


@pytest.mark.parametrize("weighted", [False, True])
def test_a_precision_just_under_the_limit_at_every_threshold_is_rarely_passed(weighted):
    rng, runs, rows = np.random.default_rng(0), 400, 600
    size = runs * rows
    frame = pl.DataFrame({"label": rng.random(size) < 0.699, "score": rng.random(size), "w": rng.lognormal(size=size)})
    options = {"criterion": "recall", "at_least": {"precision": 0.7}, "weight": "w" if weighted else None}
    frame = frame.with_columns(run=np.arange(size) // rows)
    assert frame.eval.best_threshold(by="run", **options)["threshold"].count() > 0.8 * runs
    assert frame.eval.best_threshold(by="run", guarantee=0.9, **options)["threshold"].count() < 0.1 * runs


def test_with_many_rows_a_guarantee_gives_up_little():
    rng = np.random.default_rng(0)
    score = rng.random(50_000)
    frame = pl.DataFrame({"label": rng.random(len(score)) < score, "score": score})
    # The precision at threshold t is (1 + t) / 2, and the NPV 1 - t / 2.
    sure = {"criterion": "recall", "at_least": {"precision": 0.9}, "guarantee": 0.99}
    assert 0.8 < frame.eval.best_threshold(**sure)["threshold"].item() < 0.83
    sure |= {"criterion": "specificity", "at_least": {"npv": 0.9}}
    assert 0.17 < frame.eval.best_threshold(**sure)["threshold"].item() < 0.2


@pytest.mark.parametrize("more", [{}, {"weight": "w"}, {"cluster": "c"}], ids=str)
def test_groups_counts_and_the_scale_of_weights(more):
    options = BOTH | more | {"guarantee": 0.8}
    together = FRAME.eval.best_threshold(by="g", count="n", **options)
    assert together["threshold"].count() > 0
    scaled = samples.repeated(FRAME).reverse().with_columns(pl.col("w") * 7)
    alone = [part.lazy().eval.best_threshold(**options) for part in scaled.sort("g", nulls_last=True).partition_by("g")]
    assert_same(pl.concat(alone).collect()["threshold", "value"], together["threshold", "value"])


def test_merging_rows_changes_no_guarantee(monkeypatch):
    def results():
        chosen = FRAME.eval.best_threshold(weight="w", guarantee=0.8, **BOTH)
        return pl.concat([chosen, FRAME.eval.abstention(weight="w", max_risk=0.3)], how="diagonal")

    expected = results()
    monkeypatch.setattr(pipeline, "choose_route", lambda *_: Route.TALLY)
    assert_same(results(), expected)


def test_flagging_nobody_is_sure_to_raise_no_alarm():
    found = FRAME.head(20).eval.best_threshold(criterion="recall", at_most={"fpr": 0.01}, guarantee=0.95)
    assert found["threshold"].item() == np.inf
    assert FRAME.eval.best_threshold(at_least={"recall": 1}, guarantee=0.95)["threshold"].item() is None


def test_each_limited_metric_has_its_interval():
    found = FRAME.eval.best_threshold(**BOTH, ci=0.9).row(0, named=True)
    for name in ("precision", "npv", "selection_rate"):
        expected = FRAME.eval.metrics(score="score", threshold=found["threshold"], metrics=name, ci=0.9)
        assert [found[name + end] for end in ("", "_lower", "_upper")] == pytest.approx(expected.row(0)[1:4], 1e-3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"guarantee": 0.95}, "would change nothing"),
        ({"guarantee": 95, "at_least": {"recall": 0.5}}, "out of range"),
        ({"guarantee": 0.95, "at_least": {"mcc": 0.5}}, "mcc is none"),
    ],
)
def test_refusals(options, message):
    for method in (FRAME.eval.best_threshold, FRAME.eval.held_out):
        with pytest.raises(EvalError, match=message):
            method(**options)
