"""Whatever engine counts them, results from the tally equal those from the rows."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.metrics import roc_auc_score

from polarseval import EvalError, tally

MODELS = ["old", "new"]


@pytest.fixture(scope="module")
def rows():
    rng = np.random.default_rng(0)
    y = rng.random(4000) < 0.3
    raw = 1 / (1 + np.exp(1 - 2 * y - rng.normal(size=(2, len(y)))))
    return pl.DataFrame(
        {
            "y": y.astype(int),
            "old": raw[0].round(1).clip(0.05, 0.95),
            "new": raw[1].round(1).clip(0.05, 0.95),
            "raw": raw[0],
            "w": rng.choice([0, 0.5, 1, 7], len(y)),
            "region": rng.choice(["north", "NA", None], len(y)).tolist(),
        }
    )


def test_metrics_intervals_and_tests(engine, rows):
    counted = tally(engine(rows), "y", score=MODELS, by="region", weight="w")
    assert counted.columns == ["y", *MODELS, "region", "w", "count"]
    assert counted["count"].sum() == rows.height > 2 * counted.height
    shared = {"score": MODELS, "by": "region", "weight": "w", "ci": 0.95}
    for method, options in [
        ("metrics", {}),
        ("metrics", {"metrics": ["auc", "f1"], "ci_method": "bootstrap", "resamples": 50}),
        ("compare", {"metric": "auc"}),
    ]:
        assert_frame_equal(
            getattr(counted.eval, method)("y", count="count", **shared, **options),
            getattr(rows.eval, method)("y", **shared, **options),
            rel_tol=1e-9,
        )


@pytest.mark.parametrize("digits", [None, 4])
def test_missing_values_and_extremes_keep_their_meaning(engine, digits):
    inf = float("inf")
    rows = pl.DataFrame(
        {
            "y": ["a", "b", None, "a", "b", "a", "b", "a", "b", "a", "b", "a"],
            "p.hat": [0.9, None, 0.4, float("nan"), -inf, inf, 0.0, 1.0, 1e-300, 1 - 1e-15, 1e300, -3.0],
            "the `w`": [1, 2, 3, 4, 5, None, 1, 2, 3, 4, 5, 6],
        }
    )
    counted = tally(engine(rows), "y", score="p.hat", weight="the `w`", digits=digits)
    assert counted["count"].sum() == rows.height
    options = {"weight": "the `w`", "positive": "a"}
    with pytest.raises(EvalError, match="missing value"):
        counted.eval.roc("y", "p.hat", count="count", **options)
    assert_frame_equal(
        counted.eval.roc("y", "p.hat", count="count", missing="drop", **options),
        rows.eval.roc("y", "p.hat", missing="drop", **options),
    )


def test_class_scores_and_predictions(engine):
    rng = np.random.default_rng(1)
    shares = rng.multinomial(10, [0.3, 0.3, 0.4], 600) / 10
    rows = pl.DataFrame(shares, schema=["pa", "pb", "pc"]).with_columns(
        y=rng.choice(["a", "b", "c"], 600), guess=rng.choice(["a", "b", "c"], 600)
    )
    score = {"c": "pc", "a": "pa", "b": "pb"}
    assert_frame_equal(
        tally(engine(rows), "y", "guess", score=score).eval.metrics("y", "guess", score=score, count="count", ci=0.9),
        rows.eval.metrics("y", "guess", score=score, ci=0.9),
    )


def test_limit_and_digits(engine, rows):
    rows = rows.with_columns(rows["raw"].cast(pl.Float32).scatter([0, 1], [0.7, 0.69999]))
    frame = engine(rows)
    with pytest.raises(EvalError, match=r"more than 1,000 rows.*'raw'.*digits="):
        tally(frame, "y", score="raw", limit=1000)
    counted = tally(frame, "y", score="raw", limit=1000, digits=2, threshold=0.7)
    assert_frame_equal(counted, tally(rows, "y", score="raw", digits=2, threshold=0.7))
    for threshold in (0.5, 0.7):
        assert_frame_equal(
            counted.eval.confusion("y", score="raw", threshold=threshold, count="count"),
            rows.eval.confusion("y", score="raw", threshold=threshold),
        )
    roc = counted.eval.roc("y", "raw", count="count")
    bound = (roc["fpr"].diff() * roc["tpr"].diff()).sum() / 2
    error = counted.eval.auc("y", "raw", count="count").item() - roc_auc_score(rows["y"], rows["raw"])
    assert abs(error) <= bound < 0.005


def test_no_rows(engine, rows):
    counted = tally(engine(rows.clear()), "y", score="raw", digits=3)
    assert counted.eval.auc("y", "raw", count="count").item() is None


def test_a_tally_of_a_tally(engine, rows):
    first = tally(rows, "y", score=MODELS)
    assert_frame_equal(tally(engine(first), "y", score="old", count="count"), tally(rows, "y", score="old"))
    odd = pl.DataFrame({"label": 1, "score": 0.5, "n": [2.0, -1, 0.5, None, float("nan"), float("inf"), 0]})
    with pytest.raises(EvalError, match="'n' is negative, fractional or missing in 5 "):
        tally(engine(odd), count="n")


def test_report(engine, rows):
    options = {"score": MODELS, "segments": ["region"], "weight": "w", "costs": {"fn": 4, "fp": 1}}
    counted = tally(engine(rows), "y", score=MODELS, by="region", weight="w")
    found, expected = counted.eval.report("y", count="count", **options), rows.eval.report("y", **options)
    assert [(x.claim, x.evidence) for x in found.findings] == [(x.claim, x.evidence) for x in expected.findings]
    assert found.tables.keys() == expected.tables.keys()
    for name, table in expected.tables.items():
        assert_frame_equal(found.tables[name], table)
