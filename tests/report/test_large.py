"""Lazy frames are read once, and those beyond memory are tallied."""

import re

import polars as pl
import pytest
from polars.io.plugins import register_io_source
from polars.testing import assert_frame_equal

from polarseval import EvalError
from polarseval.report import rows
from tests.report.planted import EVERYTHING, simulate, texts

FRAME = simulate(
    rows=20_000, old={"apart": 1.2, "bias": 0.8}, new={"apart": pl.when(region="West").then(0.7).otherwise(2.0)}
).with_columns(secret=pl.lit("x"), w=pl.row_index() % 3, n=pl.row_index() % 4)
OPTIONS = {"score": ["old", "new"], "costs": {"fn": 4}, "resamples": 20, **EVERYTHING}


def test_a_lazy_frame_is_read_once_and_only_its_used_columns():
    reads = []

    def source(columns, predicate, most, batch):
        reads.append(set(columns))
        yield FRAME.select(columns)

    register_io_source(source, schema=FRAME.schema).eval.report(**OPTIONS).to_dict()
    assert reads == [{"label", "old", "new", "region", "age", "sex", "day"}]


@pytest.mark.parametrize("limit", ["MOST_ROWS", "MOST_SEARCHED"])
@pytest.mark.parametrize(
    ("change", "options"),
    [
        ([], {}),
        ([pl.when(pl.row_index() > 9).then("old").alias("old")], {"missing": "drop", "weight": "w", "count": "n"}),
        # Scores so close together that significant digits cannot tell them apart.
        ([(0.49 + pl.col("old", "new") / 50).cast(pl.Float32).name.keep()], {"threshold": 0.497}),
        ([pl.col("old", "new") > 0.5], {"score": None, "prediction": ["old", "new"]}),
    ],
    ids=["plain", "weighted", "narrow", "predictions"],
)
def test_tallies_tell_the_same_story(monkeypatch, tmp_path, limit, change, options):
    frame = FRAME.with_columns(change)
    frame.write_parquet(tmp_path / "rows.parquet")
    exact = frame.eval.report(**OPTIONS | options)
    monkeypatch.setattr(rows, limit, 1000)
    monkeypatch.setattr(rows, "BATCH", 8000)
    coarse = pl.scan_parquet(tmp_path / "rows.parquet").eval.report(**OPTIONS | options)

    assert [each.kind for each in coarse.findings] == [each.kind for each in exact.findings]
    assert coarse.sections[0].blocks[0] == exact.sections[0].blocks[0]
    for name in ("classes", "per_class", "groups", "fairness"):
        assert_frame_equal(coarse.tables[name], exact.tables[name])
    assert_frame_equal(coarse.tables["scorecard"], exact.tables["scorecard"], abs_tol=5e-4)
    found, expected = (each.tables["segments"].sort("column", "segment") for each in (coarse, exact))
    assert_frame_equal(
        found.select("segment", "count", "value"), expected.select("segment", "count", "value"), abs_tol=1e-3
    )
    if "prediction" not in options:
        (note,) = [text for text in texts(coarse) if "coarsened" in text]
        bound = float(re.search(r"at most (\d[\d.e-]*\d)", note)[1])
        errors = (coarse.tables["scorecard"]["value"] - exact.tables["scorecard"]["value"]).abs()
        assert errors[0] <= bound < 0.01


def test_bands_merge_until_a_tally_fits(monkeypatch):
    exact = FRAME.eval.report(**OPTIONS).tables["segments"].sort("segment")
    monkeypatch.setattr(rows, "MOST_ROWS", 1000)
    monkeypatch.setattr(rows, "MOST_CELLS", 9000)
    found = FRAME.lazy().eval.report(**OPTIONS).tables["segments"].sort("segment")
    assert found["gap"].to_list() == pytest.approx(exact["gap"].to_list(), abs=1e-2)


def test_streamed_rows_are_checked_too(monkeypatch):
    monkeypatch.setattr(rows, "MOST_ROWS", 1000)
    with pytest.raises(EvalError, match="'new' has 1 missing"):
        FRAME.with_columns(new=pl.when(pl.row_index() != 19_000).then("new")).lazy().eval.report(**OPTIONS)
