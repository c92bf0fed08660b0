"""Plans and memory."""

import gc
import os
import subprocess
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pytest
from polars.io.plugins import register_io_source

from polarseval import EvalError
from polarseval.counts import cells
from polarseval.engine import snapshot
from polarseval.engine.snapshot import BUDGET
from tests import oracles, samples
from tests.samples import assert_same


def run_python(code, **environment):
    return subprocess.run(
        [sys.executable, "-c", code],
        env=os.environ | environment,
        check=True,
        capture_output=True,
        text=True,
        timeout=120,
    ).stdout


@pytest.mark.parametrize("method", ["auc", "kappa", "roc", "confusion", "log_loss", "best_threshold"])
def test_nothing_is_read_before_collect_and_then_only_what_is_needed(method):
    frame, reads = samples.binary(), []

    def source(columns, predicate, *_):
        reads.append((set(columns), predicate))
        yield frame.filter(predicate).select(columns)

    plan = getattr(register_io_source(source, schema=frame.schema).filter(pl.col("n") > 0).eval, method)()
    assert not reads
    assert_same(plan.collect(), getattr(frame.filter(pl.col("n") > 0).eval, method)())
    ((columns, predicate),) = reads
    assert predicate is not None
    assert len(columns - {"n"}) == 2


def test_what_follows_a_plan_is_not_pushed_into_it():
    frame = samples.binary()

    def after(result):
        return result.filter(pl.col("threshold") < 0.5).head(3).select("tpr")

    assert_same(after(frame.lazy().eval.roc()).collect(), after(frame.eval.roc()))


@pytest.fixture
def scan(tmp_path, monkeypatch):
    """Write a frame in many row groups, and scan it as if memory were short."""
    monkeypatch.setenv(BUDGET, "2")
    monkeypatch.setattr(snapshot, "BATCH_ROWS", 15_000)

    def write(frame):
        frame.write_parquet(tmp_path / "rows.parquet", row_group_size=5000)
        return pl.scan_parquet(tmp_path / "rows.parquet")

    return write


STREAMED = [
    "f1",
    "auc",
    "gini",
    "ks",
    "eer",
    "average_precision",
    "partial_auc",
    "precision_at_k",
    "ndcg",
    "log_loss",
    "brier",
]


@pytest.mark.parametrize("digits", [2, 12])
@pytest.mark.parametrize("options", [{}, {"weight": "w", "count": "n"}], ids=["plain", "weighted"])
def test_streamed_estimates_are_exact(scan, options, digits):
    frame = samples.binary(60_000, digits=digits).with_columns(other=pl.when(pl.col("c") % 9 > 0).then("other"))
    for metrics in (STREAMED, ["log_loss"], None):
        every = {"score": ["score", "other"], "metrics": metrics, "missing": "drop", **options}
        every |= oracles.options_for(metrics or "auc")
        assert_same(scan(frame).eval.metrics(**every).collect(), frame.eval.metrics(**every))


def test_streamed_intervals_and_curves(scan):
    frame = samples.binary(60_000, digits=12)
    options = {"score": "score", "ci": 0.95, "weight": "w"}
    assert_same(scan(frame).eval.metrics(**options).collect(), frame.eval.metrics(**options), 1e-5)
    thin = scan(frame).eval.roc(max_points=200).collect()
    assert 100 < thin.height <= 200
    assert thin.join(frame.eval.roc(), thin.columns, "anti").is_empty()


def test_streaming_refuses_what_it_must(scan):
    frame = samples.binary(40_000, digits=12)
    with pytest.raises(EvalError, match="missing"):
        scan(frame.with_columns(pl.col("score").shift(3))).eval.auc().collect()
    with pytest.raises(EvalError, match="positive="):
        scan(frame.cast({"label": pl.String})).eval.auc().collect()
    with pytest.raises(EvalError, match="outside"):
        scan(frame.with_columns(pl.col("score") * 1.02)).eval.log_loss(ci=0.95).collect()
    assert scan(frame.head(0)).eval.auc().collect().item() is None


@pytest.mark.parametrize("spread", [1, 1e-9])
@pytest.mark.parametrize("middle", [0.3, 10_000])
def test_crowded_scores_keep_their_curve_and_interval(scan, middle, spread):
    frame = samples.binary(40_000, digits=12).with_columns(middle + spread * pl.col("score") / 10)
    assert_same(scan(frame).eval.auc(ci=0.95).collect(), frame.eval.auc(ci=0.95), 1e-5)
    thin = scan(frame).eval.roc(max_points=200).collect()
    assert thin.height > 100
    assert thin.join(frame.eval.roc(), thin.columns, "anti").is_empty()


@pytest.mark.parametrize("budget", ["500MB", "0.5", "0", "-1"])
def test_an_odd_budget_is_refused(monkeypatch, budget):
    monkeypatch.setenv(BUDGET, budget)
    with pytest.raises(EvalError, match="whole number of megabytes"):
        samples.binary().lazy().eval.auc().collect()


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on the size of files")
def test_a_full_temporary_folder_is_named_and_left_clean(tmp_path):
    code = """
import resource, signal, polars as pl, polarseval
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))
rows = pl.select(score=pl.int_range(1_000_000)).lazy().with_columns(label=pl.col("score") > 99)
try:
    rows.eval.auc().collect()
except polarseval.EvalError as error:
    print(error)
"""
    said = run_python(code, TMPDIR=str(tmp_path), **{BUDGET: "1"})
    assert str(tmp_path) in said
    assert "set TMPDIR" in said
    assert not list(tmp_path.glob("polarseval*"))


@pytest.mark.parametrize("threads", ["1", "2"])
def test_plans_that_sort_inside_a_plan_do_not_wait_on_each_other(threads):
    code = """
import polars as pl, polarseval
frame = pl.select(score=pl.int_range(500_000)).with_columns(label=pl.col("score") > 99, g=pl.col("score") % 2)
plans = [frame.lazy().eval.auc(by="g"), frame.lazy().group_by("g").agg(pl.col("label").eval.auc())] * 4
plans += [frame.lazy().filter(g=1).eval.f1(prediction="label", by="g", weight="g").rename({"f1": "auc"})] * 4
results = pl.collect_all(plans, engine="in-memory") + pl.collect_all(plans, engine="streaming")
print({x for result in results for x in result["auc"]})
"""
    assert run_python(code, POLARS_MAX_THREADS=threads).strip() == "{1.0}"


def test_a_frame_and_its_counts_are_freed_without_the_cycle_collector():
    frame = samples.binary()
    gc.collect()
    gc.disable()
    try:
        for _ in range(2):
            frame.eval.metrics(
                metrics=["auc", "kappa", "ece", "miscalibration", "calibration_slope", "log_loss"], ci=0.9
            )
            frame.eval.per_class(ci=0.9)
            frame.eval.roc(ci=0.9)
            frame.eval.best_threshold(ci=0.9)
            frame.eval.compare(score=["score", "other"], by="g")
            frame.eval.segments(score="score", segments="g", weight="w")
            samples.multiclass().eval.metrics(score=samples.CLASS_SCORES, ci=0.9)
            samples.multilabel().eval.metrics(score=samples.CLASS_SCORES, ci=0.9)
        alive = weakref.ref(frame)
        del frame
        assert alive() is None
        assert not [each for each in gc.get_objects() if type(each).__name__ == "Sample"]
    finally:
        gc.enable()


def test_importing_loads_little_and_a_metric_loads_no_more_than_it_needs():
    code = """
import sys, polars as pl, polarseval
heavy = lambda: sorted({"numpy", "scipy", "altair", "jinja2", "sklearn", "click"} & set(sys.modules))
print(heavy())
pl.DataFrame({"label": [0, 1], "score": [0.1, 0.9]}).eval.auc()
print(heavy())
"""
    assert run_python(code).split() == ["[]", "['numpy']"]


def test_two_calls_can_count_at_the_same_time(monkeypatch):
    """polars runs steps on several threads, and a step that waits for another can stop them all."""
    meeting, count = threading.Barrier(2, timeout=20), cells.two_by_two

    def count_together(*flags):
        meeting.wait()
        return count(*flags)

    monkeypatch.setattr(cells, "two_by_two", count_together)
    frame = pl.DataFrame({"label": [0, 1], "prediction": [1, 1]})
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(lambda rows: rows.eval.accuracy().item(), [frame, frame.clone()])) == [0.5, 0.5]
