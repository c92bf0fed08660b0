"""Laws that hold for every metric in the catalogue, intervals included, and for every table and curve."""

import numpy as np
import polars as pl
import pytest

import polarseval
from polarseval.counts.ranking import ordering
from polarseval.engine import pipeline
from polarseval.engine.routes import Route
from tests import oracles, samples
from tests.samples import CLASS_SCORES, assert_same

CATALOG = polarseval.catalog().to_dicts()
ONE_SCORE = [row["metric"] for row in CATALOG if row["inputs"] in ("predictions", "scores", "probabilities")]
DECISIONS = [row["metric"] for row in CATALOG if row["inputs"] == "predictions"]


def names(averages, *inputs):
    """The metrics with these averages, and those of these inputs that have none."""
    averaged = [f"{row['metric']}_{average}" for row in CATALOG for average in row["averages"] if average in averages]
    return averaged + [row["metric"] for row in CATALOG if row["inputs"] in inputs and not row["averages"]]


SEVERAL = names(("macro", "micro", "weighted", "ovo", "ovo_weighted"), "predictions", "class scores", "probabilities")
SETS = names(("macro", "micro", "samples"), "sets of classes")
EVERY = {"ci": 0.9, **oracles.OPTIONS}
MODELS = {"score": ["score", "other"]}
CALLS = {
    "one score": (samples.binary, "metrics", {"metrics": ONE_SCORE, **MODELS, **EVERY}),
    "decisions": (samples.binary, "metrics", {"metrics": DECISIONS, **MODELS, "ci": 0.9, "beta": 2}),
    "class scores": (samples.multiclass, "metrics", {"metrics": SEVERAL, "score": CLASS_SCORES, **EVERY}),
    "highest score": (samples.multiclass, "kappa", {"score": CLASS_SCORES, "ci": 0.9}),
    "sets": (samples.multilabel, "metrics", {"metrics": SETS, "score": CLASS_SCORES, **EVERY}),
    "confusion": (samples.multiclass, "confusion", {"normalize": "label"}),
    "per_class": (samples.multiclass, "per_class", {"score": CLASS_SCORES, "ci": 0.9}),
    "per_class of sets": (samples.multilabel, "per_class", {"ci": 0.9}),
    "agreement": (samples.multiclass, "agreement", {"raters": ["label", "prediction"]}),
    "roc": (samples.binary, "roc", {"ci": 0.9, **MODELS}),
    "thinned pr": (samples.multiclass, "pr", {"ci": 0.9, "score": CLASS_SCORES, "max_points": 20}),
    "det": (samples.binary, "det", {}),
    "gains": (samples.binary, "gains", {"bins": 10}),
    "thresholds": (samples.binary, "thresholds", {"at": [0.7, 0.0, 2.0, 0.31]}),
    "best_threshold": (samples.binary, "best_threshold", {"criterion": "f1", "at_least": {"recall": 0.5}}),
    "cost_curve": (samples.binary, "cost_curve", {}),
    "decision_curve": (samples.binary, "decision_curve", {}),
    **{
        binning: (samples.binary, "calibration", {"binning": binning, "ci": 0.9})
        for binning in ("uniform", "quantile", "isotonic", "smooth")
    },
    "top label": (samples.multiclass, "calibration", {"score": CLASS_SCORES, "top_label": True, "bins": [0, 0.4, 1]}),
    **{
        f"compare {name}": (samples.binary, "compare", {"metric": name, **MODELS})
        for name in ("auc", "accuracy", "f1", "log_loss")
    },
    **{
        f"segments {name}": (samples.binary, "segments", {"metric": name, "segments": pl.col("c") % 3, "min_count": 1})
        for name in ("auc", "recall", "brier")
    },
    "fairness": (samples.binary, "fairness", {"group": pl.col("c") % 3}),
}
COUNTS = ["count", "positives", "support", "tp", "fp", "fn", "tn"]


@pytest.fixture(params=CALLS)
def case(request):
    make, method, options = CALLS[request.param]
    return make(), lambda frame, **more: getattr(frame.eval, method)(**options, **more)


def test_every_metric_is_under_the_laws():
    assert {row["metric"] for row in CATALOG} <= {*ONE_SCORE, *SEVERAL, *SETS}


@pytest.mark.parametrize("options", [{}, {"weight": "w", "by": "g"}], ids=["plain", "weighted groups"])
def test_row_order_and_chunks(case, options):
    frame, call = case
    shuffled = pl.concat(frame.sample(fraction=1, shuffle=True, seed=1).iter_slices(50), rechunk=False)
    assert_same(call(shuffled, **options), call(frame, **options))


@pytest.mark.parametrize("options", [{}, {"weight": "w"}], ids=["plain", "weighted"])
def test_count_is_repeated_rows(case, options):
    frame, call = case
    assert_same(call(frame, count="n", **options), call(samples.repeated(frame), **options))


@pytest.mark.parametrize("scale", [1e-3, 1e-200, 1e150])
def test_the_scale_of_weights_changes_no_rate(case, scale):
    frame, call = case
    scaled, plain = (call(frame, weight=pl.col("w") * factor).drop(COUNTS, strict=False) for factor in (scale, 1))
    # Ranks count the rows that the weights stand for.
    kept = ~pl.col("metric").str.contains("_at_k|ndcg") if "metric" in plain else True
    assert_same(scaled.filter(kept), plain.filter(kept), 1e-7)


def test_rows_of_zero_weight_are_absent(case):
    frame, call = case
    weight = pl.col("w") * pl.col("n")
    assert_same(call(frame, weight=weight), call(frame.filter(pl.col("n") > 0), weight=weight))


@pytest.mark.parametrize("options", [{}, {"weight": "w"}], ids=["plain", "weighted"])
def test_by_is_separate_calls(case, options):
    frame, call = case
    parts = [
        call(frame.filter(pl.col("g").eq_missing(key)), **options).select(pl.lit(key, pl.String).alias("g"), pl.all())
        for key in ("x", "y", None)
    ]
    assert_same(call(frame, by="g", **options), pl.concat(parts), 1e-6)


@pytest.mark.parametrize("engine", ["in-memory", "streaming"])
def test_lazy_is_eager(case, engine, tmp_path):
    frame, call = case
    frame.write_parquet(tmp_path / "rows.parquet")
    options = {"by": "g", "weight": "w", "count": "n"}
    expected = call(frame, **options)
    for source in (frame.lazy(), pl.scan_parquet(tmp_path / "rows.parquet")):
        plan = call(source, **options)
        assert plan.collect_schema() == expected.schema
        assert_same(plan.collect(engine=engine), expected)


@pytest.mark.parametrize("options", [{}, {"weight": "w"}, {"by": "g"}], ids=["plain", "weighted", "groups"])
def test_the_routes_for_large_inputs_agree(case, options, monkeypatch):
    frame, call = case
    expected = call(frame, **options)
    monkeypatch.setattr(ordering, "SMALL", 0)
    monkeypatch.setattr(ordering, "STRETCH", 50)
    assert_same(call(frame, **options), expected)
    monkeypatch.setattr(pipeline, "choose_route", lambda query, _: Route.ROWS if query.task.multilabel else Route.TALLY)
    assert_same(call(frame, **options), expected)


@pytest.mark.parametrize("options", [{}, {"by": "g"}, {"weight": "w"}], ids=["plain", "groups", "weighted"])
@pytest.mark.parametrize("rows", [0, 1, 3])
def test_too_few_rows_give_null_never_nan(case, rows, options):
    frame, call = case
    result = call(frame.head(rows), **options)
    assert result.schema == call(frame, **options).schema
    assert np.isfinite(result.select(pl.col(pl.Float64).exclude("threshold").fill_null(0)).to_numpy()).all()
    if rows == 0 and "value" in result.columns:
        assert result["value"].is_null().all()


@pytest.mark.parametrize(
    ("negative", "positive", "dtype"),
    [
        (False, True, pl.Boolean),
        (-1, 1, pl.Int8),
        (0, 1, pl.Float32),
        (7, 3, pl.UInt64),
        ("b", "a", pl.String),
        ("a", "b", pl.Categorical),
        ("a", "b", pl.Enum(["b", "a"])),
    ],
)
def test_relabelling(negative, positive, dtype):
    frame = samples.binary()
    renamed = frame.with_columns(pl.col("label", "prediction").replace_strict({0: negative, 1: positive}).cast(dtype))
    for prediction in (None, "prediction"):
        options = {"prediction": prediction, "score": "score", "metrics": ONE_SCORE, **EVERY}
        assert_same(renamed.eval.metrics(positive=positive, **options), frame.eval.metrics(**options))


@pytest.mark.parametrize("options", [{}, {"cluster": "c"}, {"ci_method": "bootstrap", "resamples": 100}], ids=str)
@pytest.mark.parametrize("name", ["one score", "class scores", "sets"])
def test_values_lie_within_their_intervals_and_ranges(name, options):
    make, _, call = CALLS[name]
    result = make().eval.metrics(**call, **options)
    assert result["value"].null_count() == 0
    assert result["lower"].null_count() <= 0.1 * result.height
    for metric, value, lower, upper in result.drop_nulls()["metric", "value", "lower", "upper"].rows():
        facts = max((row for row in CATALOG if metric.startswith(row["metric"])), key=lambda row: len(row["metric"]))
        assert facts["lowest"] <= lower <= value <= upper <= facts["highest"], metric
        assert lower < upper


@pytest.mark.parametrize("name", ONE_SCORE)
def test_expressions_give_the_frame_methods_numbers(name):
    frame, options = samples.binary(), {"score": "score", "weight": "w", **oracles.options_for(name)}
    found = (
        frame.group_by("g").agg(pl.col("label").eval.metric(name, **options).alias("value")).sort("g", nulls_last=True)
    )
    assert_same(found, frame.eval.metrics(metrics=name, by="g", **options).drop("metric"))
