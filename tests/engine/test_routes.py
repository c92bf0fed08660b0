"""Every route gives the same numbers and the same refusals, on frames drawn at random with faults in them."""

import re

import numpy as np
import polars as pl
import pytest

from polarseval import EvalError
from polarseval.counts.ranking import ordering
from polarseval.engine import disk, pipeline, routes, snapshot, tally
from polarseval.engine.routes import Route
from tests import oracles, samples

LABEL_METRICS = ["accuracy", "f1", "specificity", "kappa", "mcc", "f1_macro", "cost"]
SCORE_METRICS = ["auc", "average_precision", "ks", "precision_at_k", "log_loss", "brier"]
SPELLINGS = [
    ([0, 1, 2], pl.Int64),
    ([0, 1, 2], pl.Float64),
    ([-1, 1, 0], pl.Int8),
    ([0, 1, 1], pl.Boolean),
    (["no", "yes", "maybe"], pl.String),
    (["no", "yes", "YES"], pl.Categorical("own")),
    (["no", "yes", "maybe"], pl.Enum(["yes", "no", "maybe"])),
]
FAULTS = {
    "label": [None, np.nan],
    "prediction": [None],
    "score": [None, np.nan, -0.5, 1.5, np.inf, 0.5, 0.0],
    "w": [None, np.nan, 0.0, -1.0, np.inf],
    "n": [None, 0.0, 1.5, -1.0],
}


def draw(seed):
    """A frame, and the arguments of `metrics` for one metric of it."""
    rng = np.random.default_rng(seed)

    def pick(choices):
        return choices[rng.integers(len(choices))]

    def now_and_then(name, value):
        return pl.when(pl.Series(rng.random(frame.height) < 0.03)).then(value).otherwise(name).alias(name)

    frame = samples.binary(int(rng.integers(60, 400)), seed, pick([1, 3, 12]))
    frame = frame.with_columns(now_and_then(name, 2) for name in ("label", "prediction") if rng.random() < 0.2)
    names, dtype = pick(SPELLINGS)
    frame = frame.with_columns(
        pl.col("label", "prediction").replace_strict(range(3), names).cast(dtype),
        pl.col("score").cast(pick([pl.Float64, pl.Float32, pl.Float16])),
        pl.col("w") * pick([1, 1, 1e-90, 1e90]),
    )
    for name, values in FAULTS.items():
        if rng.random() < 0.15 and ((value := pick(values)) is None or name != "label" or dtype == pl.Float64):
            frame = frame.with_columns(now_and_then(name, value))
    metric = pick(LABEL_METRICS + SCORE_METRICS)
    options = oracles.options_for(metric, {"k": 20, "costs": {"fn": 3}}) | {"missing": pick(["error", "drop", "drop"])}
    if metric in SCORE_METRICS or rng.random() < 0.5:
        options |= {"score": "score"} | ({"threshold": 0.3} if metric in LABEL_METRICS and rng.random() < 0.5 else {})
    elif rng.random() < 0.3:
        options["unknown"] = "wrong"
    chances = {"weight": ("w", 0.3), "count": ("n", 0.3), "positive": (names[1], 0.7), "classes": (names[:2], 0.2)}
    return frame, metric, options | {name: value for name, (value, chance) in chances.items() if rng.random() < chance}


def outcome(call):
    try:
        return call().lazy().collect()
    except EvalError as refusal:
        return str(refusal).partition("\n")[0]


def assert_same_outcome(found, expected, tolerance=1e-9):
    if isinstance(expected, str) or isinstance(found, str):
        assert str(found) == str(expected)
    else:
        samples.assert_same(found, expected, tolerance)


@pytest.fixture
def small(monkeypatch):
    """Lower each size at which the work is done in another way."""

    def lower():
        monkeypatch.setenv(snapshot.BUDGET, "1")
        monkeypatch.setattr(snapshot, "memory_budget", lambda: 1)
        monkeypatch.setattr(disk, "memory_budget", lambda: 1)
        for module, sizes in (
            (snapshot, {"BATCH_ROWS": 90}),
            (tally, {"PENDING_ROWS": 0}),
            (disk, {"FEWEST_ROWS": 80, "SAMPLED": 10}),
            (routes, {"WORTH_MERGING": 0, "PROBE_ROWS": 50}),
            (ordering, {"SMALL": 0, "STRETCH": 40}),
        ):
            for name, size in sizes.items():
                monkeypatch.setattr(module, name, size)

    return lower


@pytest.mark.parametrize("seed", range(200))
def test_frames_by_every_route(seed, small, monkeypatch):
    frame, metric, options = draw(seed)
    options |= {"metrics": metric} | ({"ci": 0.9} if seed % 3 == 0 and metric in LABEL_METRICS else {})
    expected = outcome(lambda: frame.eval.metrics(**options))
    small()
    assert_same_outcome(outcome(lambda: frame.eval.metrics(**options)), expected)
    taken, choose = [], pipeline.choose_route
    monkeypatch.setattr(pipeline, "choose_route", lambda *given: taken.append(choose(*given)) or taken[-1])
    assert_same_outcome(outcome(lambda: samples.read_once(frame, 25).eval.metrics(**options)), expected)
    assert taken in ([Route.TALLY if metric in LABEL_METRICS else Route.DISK], [])
    monkeypatch.setattr(pipeline, "choose_route", lambda *_: Route.TALLY)
    assert_same_outcome(outcome(lambda: frame.eval.metrics(**options)), expected)


@pytest.mark.parametrize("seed", range(200))
def test_expressions_by_every_route(seed):
    frame, metric, options = draw(seed)
    expr = pl.col("label").eval.metric(metric, **options).alias("value")
    expected = outcome(lambda: frame.eval.metrics(metrics=metric, **options).select("value"))
    assert_same_outcome(outcome(lambda: frame.select(expr)), expected)
    # One group, so that the streaming engine cannot hand the groups over in batches.
    grouped = outcome(lambda: frame.with_columns(all=1).lazy().group_by("all").agg(expr).select("value"))
    if isinstance(expected, str):
        # Native sums keep only a group's first odd row, so a refusal may quote other values.
        grouped, expected = (re.sub(r"(such as|holds) .*", "", str(each)) for each in (grouped, expected))
    assert_same_outcome(grouped, expected)


def test_the_draws_give_both_numbers_and_refusals():
    found = [
        outcome(lambda case=case: case[0].eval.metrics(metrics=case[1], **case[2])) for case in map(draw, range(200))
    ]
    assert 60 < sum(isinstance(each, str) for each in found) < 140


def test_tiny_weights_after_batches_of_none(small):
    frame = samples.binary(400).with_columns(pl.col("w") * 1e-200 * (pl.row_index() > 200))
    expected = frame.eval.metrics(metrics=["auc", "f1"], weight="w")
    small()
    samples.assert_same(
        samples.read_once(frame, 25).eval.metrics(metrics=["auc", "f1"], weight="w").collect(), expected
    )


def test_dropped_labels_stay_dropped_in_a_long_frame():
    frame = pl.DataFrame({"label": np.where(np.arange(600_000) % 3, 1.0, np.nan), "score": 0.9})
    assert frame.eval.brier(missing="drop").item() == pytest.approx(0.01)
    assert frame.eval.confusion(missing="drop")["count"].sum() == 400_000


@pytest.mark.parametrize("seed", range(30))
def test_costs_and_thresholds_of_their_own_by_every_route(seed, small, monkeypatch):
    frame, _, drawn = draw(seed)
    amount = pl.Series(np.random.default_rng(seed).lognormal(0, 2, frame.height).round(seed % 2) - 1)
    amount = amount.scatter(7, [0.0, 0.0, None, np.nan, np.inf, -np.inf, 0.0][seed % 7])
    frame = frame.with_columns(amount=amount, other=pl.col("score") ** 2)
    options = {name: drawn[name] for name in drawn.keys() & {"weight", "count", "positive", "missing"}}
    options |= {"score": ["score", "other"], "costs": {"fn": "amount", "tp": pl.col("amount") / 3}}
    on_disk = seed % 4 == 0
    own = {"threshold": {"score": 0.6, "other": 0.2}, "metrics": ["cost", "f1"] + ["auc"] * on_disk}
    own |= {"ci": 0.9} if seed % 4 == 1 else {}
    expected = outcome(lambda: frame.eval.metrics(**options, **own))
    small()
    assert_same_outcome(outcome(lambda: samples.read_once(frame, 25).eval.metrics(**options, **own)), expected)
    monkeypatch.setattr(pipeline, "choose_route", lambda *_: Route.TALLY)
    assert_same_outcome(outcome(lambda: frame.eval.metrics(**options, **own)), expected)


def test_a_tally_for_a_cost_does_not_grow_with_the_amounts(small, monkeypatch):
    frame, heights, check = samples.binary(400).with_columns(amount=pl.row_index()), [], pipeline.Sample
    small()
    monkeypatch.setattr(pipeline, "Sample", lambda task, rows: heights.append(rows.rows.height) or check(task, rows))
    samples.read_once(frame, 25).eval.metrics(metrics="cost", costs={"fn": "amount"}, weight="w").collect()
    assert heights == [4]
