"""Lazy frames are read once, and those beyond memory are tallied."""

import gc

import polars as pl
import pytest
from polars.io.plugins import register_io_source
from polars.testing import assert_frame_equal

from polarseval import EvalError
from polarseval.engine import snapshot
from polarseval.inputs.sample import Sample
from tests import samples
from tests.report.planted import EVERYTHING, simulate, texts

FRAME = simulate(
    rows=20_000, old={"apart": 1.2, "bias": 0.8}, new={"apart": pl.when(region="West").then(0.7).otherwise(2.0)}
).with_columns(secret=pl.lit("x"), w=pl.row_index() % 3, n=pl.row_index() % 4)
OPTIONS = {"score": ["old", "new"], "costs": {"fn": 4}, "threshold": 0.5, **EVERYTHING}


@pytest.fixture
def beyond_memory(monkeypatch):
    """A plan of a frame's rows that seem too many to hold, and that may be run only once."""
    monkeypatch.setattr(snapshot, "HELD_BYTES", 1000)
    monkeypatch.setattr(snapshot, "BATCH_ROWS", 8000)
    return lambda frame: samples.read_once(frame, 4000)


def test_a_lazy_frame_is_read_once_and_only_its_used_columns():
    reads = []

    def source(columns, predicate, most, batch):
        reads.append(set(columns))
        yield FRAME.select(columns)

    register_io_source(source, schema=FRAME.schema).eval.report(**OPTIONS).to_dict()
    assert reads == [{"label", "old", "new", "region", "age", "sex", "day"}]


@pytest.mark.parametrize(
    ("change", "options"),
    [
        ([], {}),
        ([pl.when(pl.row_index() > 9).then("old").alias("old")], {"missing": "drop", "weight": "w", "count": "n"}),
        # Scores so close together that significant digits cannot tell them apart.
        ([(0.49 + pl.col("old", "new") / 50).cast(pl.Float32).name.keep()], {"threshold": 0.497}),
        ([pl.col("old", "new") > 0.5], {"score": None, "threshold": None, "prediction": ["old", "new"]}),
    ],
    ids=["plain", "weighted", "narrow", "predictions"],
)
def test_tallies_tell_the_same_story(beyond_memory, change, options):
    frame = FRAME.with_columns(change)
    exact, coarse = (rows.eval.report(**OPTIONS | options) for rows in (frame, beyond_memory(frame)))

    assert [each.kind for each in coarse.findings] == [each.kind for each in exact.findings]
    assert coarse.sections[0].blocks[0] == exact.sections[0].blocks[0]
    for name in ("classes", "per_class", "groups", "fairness"):
        assert_frame_equal(coarse.tables[name], exact.tables[name])
    assert_frame_equal(coarse.tables["scorecard"], exact.tables["scorecard"], abs_tol=5e-4)
    assert_frame_equal(
        coarse.tables["comparisons"].drop("statistic"), exact.tables["comparisons"].drop("statistic"), abs_tol=5e-4
    )
    found, expected = (each.tables["segments"].sort("column", "segment") for each in (coarse, exact))
    columns = "segment", "count", "value", "difference", "gap"
    assert_frame_equal(found.select(columns), expected.select(columns), abs_tol=5e-4)
    assert any("merged" in text for text in texts(coarse)) == ("prediction" not in options)
    sliders = [
        [x for section in each.sections for x in section.blocks if x.kind == "slider"] for each in (coarse, exact)
    ]
    for ours, theirs in zip(*(each[0].tracks for each in sliders if each), strict=True):
        found, expected = (
            dict(zip(x["readings"]["threshold"], x["readings"]["fp"], strict=True)) for x in (ours, theirs)
        )
        assert len(shared := found.keys() & expected.keys()) > 20
        assert all(found[at] == expected[at] for at in shared)


def test_thresholds_chosen_beyond_memory_have_exact_counts(beyond_memory):
    options = {"score": ["old", "new"], "costs": {"fn": 4}}
    exact, coarse = (rows.eval.report(**options) for rows in (FRAME, beyond_memory(FRAME)))
    assert (coarse.verdict.model, coarse.verdict.status) == (exact.verdict.model, exact.verdict.status)
    expected = FRAME.eval.per_class(score=["old", "new"], threshold=coarse.tables["recommended"])
    assert_frame_equal(coarse.tables["per_class"].select(expected.columns), expected)
    savings = [each.tables["comparisons"]["saving"][0] for each in (coarse, exact)]
    assert savings[0] == pytest.approx(savings[1], abs=0.02)


@pytest.mark.parametrize("width", [2e-4, 1e-11])
def test_a_segment_with_a_narrow_range_of_scores_has_its_own_auc(beyond_memory, width):
    frame = FRAME.with_columns(new=pl.when(region="West").then(0.3 + width * pl.col("new")).otherwise("new"))
    expected = frame.filter(region="West").eval.auc(score="new").item()
    for rows, tolerance in ((frame, 1e-12), (beyond_memory(frame), 5e-4)):
        found = rows.eval.report(score="new", segments="region").tables["segments"]
        assert found.filter(segment="West")["value"].item() == pytest.approx(expected, abs=tolerance)


def test_a_report_leaves_no_rows_for_the_garbage_collector():
    gc.collect()
    gc.disable()
    try:
        report = FRAME.head(3000).eval.report(**OPTIONS | {"threshold": None})
        assert [each for each in gc.get_objects() if isinstance(each, Sample) and each.height == 3000] == []
    finally:
        gc.enable()
    assert report.charts


def test_streamed_rows_are_checked_too(beyond_memory):
    with pytest.raises(EvalError, match="'new' has 1 missing"):
        beyond_memory(FRAME.with_columns(new=pl.when(pl.row_index() != 19_000).then("new"))).eval.report(**OPTIONS)
