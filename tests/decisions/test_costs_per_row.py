"""Costs from a column, against a loop over the rows."""

import numpy as np
import polars as pl
import pytest

import polarseval
from polarseval import EvalError
from tests import samples

FRAUD = {"fn": "amount", "fp": 5, "tp": pl.col("amount") * -0.1}
CELLS = {(0, 1): "amount", (2, 0): pl.col("amount") / 2, (1, 2): 7, (1, 1): -1}


def draw(seed=0, rows=150, classes=2):
    rng = np.random.default_rng(seed)
    label = rng.integers(classes, size=rows)
    chances = rng.dirichlet(np.ones(classes), rows) + 0.4 * np.eye(classes)[label]
    return pl.DataFrame(
        {
            "label": label,
            "prediction": chances.argmax(axis=1),
            "other": rng.integers(classes, size=rows),
            "score": (chances[:, 1] / 1.4).round(1 + seed % 2),
            "chances": chances / 1.4,
            "amount": rng.lognormal(2, 1.5, rows).round(),
            "w": rng.choice([0.5, 1, 3], rows),
            "n": rng.integers(0, 4, rows),
            "g": rng.integers(3, size=rows),
        }
    )


def prices(frame, costs, predictions):
    columns = {key: frame.with_columns(x=cost)["x"].to_list() for key, cost in costs.items()}
    found = []
    for i, (label, prediction) in enumerate(zip(frame["label"], predictions, strict=True)):
        key, wrong = (label, prediction), label != prediction
        if "fn" in costs:
            wrong = (label == 1) != (prediction == 1)
            key = "tf"[wrong] + "np"[prediction == 1]
        found.append(columns[key][i] if key in columns else wrong)
    return np.array(found, float)


def mean_cost(frame, costs, predictions):
    return np.average(prices(frame, costs, list(predictions)), weights=frame["w"] * frame["n"])


@pytest.mark.parametrize(("classes", "costs", "positive"), [(2, FRAUD, None), (3, FRAUD, 1), (3, CELLS, None)])
def test_the_cost_of_predictions(classes, costs, positive):
    frame = draw(classes=classes)
    given = {"costs": costs, "positive": positive, "weight": "w", "count": "n"}
    parts = [frame.filter(g=g) for g in range(3)]
    own, other = ([mean_cost(x, costs, x[name]) for x in parts] for name in ("prediction", "other"))
    found = frame.lazy().eval.metrics("label", "prediction", metrics="cost", by="g", **given).collect()
    assert found["value"].to_list() == pytest.approx(own)
    found = frame.group_by("g").agg(pl.col("label").eval.metric("cost", "prediction", **given)).sort("g")
    assert found["cost"].to_list() == pytest.approx(own)
    found = frame.eval.compare("label", ["prediction", "other"], metric="cost", by="g", **given)
    assert found["difference"].to_list() == pytest.approx(np.subtract(own, other))
    found = frame.eval.segments("label", "prediction", segments="g", metric="cost", **given).sort("segment")
    assert found["value"].to_list() == pytest.approx(own)
    rest = frame.filter(pl.col("g") > 0)
    assert found["difference"][0] == pytest.approx(own[0] - mean_cost(rest, costs, rest["prediction"]))


def test_an_unknown_answer_costs_the_dearest_error_of_its_row():
    frame = pl.DataFrame({"label": [*"aabc"], "prediction": [*"??bc"], "amount": [1, 9, 0, 0]})
    costs = {("a", "b"): "amount", ("a", "c"): 4}
    assert frame.eval.metrics(metrics="cost", costs=costs, unknown="wrong")["value"].item() == (4 + 9) / 4
    found = frame.eval.metrics(metrics="cost", costs={"fp": "amount"}, positive="b", unknown="wrong")
    assert found["value"].item() == (1 + 9) / 4


@pytest.mark.parametrize("seed", range(4))
def test_every_threshold_and_the_best_under_a_limit(seed):
    frame = draw(seed)
    costs = FRAUD if seed < 2 else {(1, 0): "amount", (0, 1): 5}
    given = {"costs": costs, "weight": "w", "count": "n", "by": "g"}
    for picked in ({}, {"at": [2, 0.45, -1]}, {"max_points": 4}):
        table = frame.eval.thresholds(metrics=["cost", "recall"], **given, **picked)
        for g, threshold, cost in table.select("g", "threshold", "cost").rows():
            part = frame.filter(g=g)
            assert cost == pytest.approx(mean_cost(part, costs, (part["score"] >= threshold).cast(int)))
        plain = frame.eval.thresholds(metrics="recall", **given | {"costs": None}, **picked)
        samples.assert_same(table.drop("cost"), plain)
    best = frame.eval.best_threshold(criterion="cost", at_most={"selection_rate": 0.31}, **given)
    for g, threshold, value in best.select("g", "threshold", "value").rows():
        part = frame.filter(pl.col("n") > 0, g=g)
        flags = {at: (part["score"] >= at).cast(int) for at in [np.inf, *part["score"].sort(descending=True)]}
        allowed = [at for at in flags if np.average(flags[at], weights=part["w"] * part["n"]) <= 0.31]
        assert threshold == min(allowed, key=lambda at: round(mean_cost(part, costs, flags[at]), 9))
        assert value == pytest.approx(mean_cost(part, costs, flags[threshold]))


def test_a_huge_amount_that_is_caught_leaves_the_small_ones_exact():
    frame = pl.DataFrame({"label": [1, 1, 0], "score": [0.9, 0.5, 0.1], "amount": [1e18, 3, 0]})
    assert frame.eval.thresholds(metrics="cost", costs={"fn": "amount"})["cost"].to_list() == [1, 0, 1 / 3]


@pytest.mark.parametrize("classes", [2, 3])
def test_a_constant_column_has_the_interval_of_its_number(classes):
    frame = draw(classes=classes)
    found, expected = (frame.eval.metrics(metrics="cost", costs={(1, 0): x}, ci=0.9, by="g") for x in (pl.lit(9), 9))
    samples.assert_same(found, expected, 1e-6)


@pytest.mark.parametrize("method", ["auto", "bootstrap"])
def test_intervals_ignore_order_tallies_and_the_scale_of_weights(method):
    frame, given = draw(), {"metrics": "cost", "costs": FRAUD, "ci": 0.9, "ci_method": method, "weight": "w"}
    repeated = frame[np.repeat(np.arange(frame.height), frame["n"])].reverse().with_columns(pl.col("w") * 8)
    expected = frame.eval.metrics("label", "prediction", count="n", **given)
    samples.assert_same(repeated.eval.metrics("label", "prediction", **given), expected, 1e-7)
    counted = polarseval.tally(repeated, "label", "prediction", weight="w", costs={"fn": "amount"})
    samples.assert_same(counted.eval.metrics(count="count", **given), expected, 1e-7)


def test_the_variance_is_that_of_the_rows_prices():
    frame = draw()
    each = prices(frame, FRAUD, frame["prediction"])
    found = frame.eval.metrics(metrics="cost", costs=FRAUD, ci=0.95, ci_method="wald")
    assert found["upper"].item() == pytest.approx(each.mean() + 1.959964 * each.std() / len(each) ** 0.5)


@pytest.mark.parametrize(("classes", "costs"), [(2, FRAUD), (3, CELLS)])
def test_decide_and_cost_weights(classes, costs):
    frame = draw(classes=classes).with_columns(score=pl.col("chances").arr.get(1))
    table = np.array(
        [
            [prices(frame.with_columns(label=a), costs, [b] * frame.height) for b in range(classes)]
            for a in range(classes)
        ]
    )
    expected = np.einsum("na,abn->bn", frame["chances"].to_numpy(), table).argmin(axis=0)
    for score in ["chances", "score"][: 4 - classes]:
        found = frame.select(polarseval.decide(score, costs=costs, classes=range(classes)))
        assert found.to_series().to_list() == expected.tolist()
    label, rows = frame["label"].to_numpy(), np.arange(frame.height)
    extra = (table[label, :, rows].sum(axis=1) - classes * table[label, label, rows]) / (classes - 1)
    assert frame.select(polarseval.cost_weights("label", costs=costs)).to_series().to_list() == pytest.approx(extra)


def test_a_chart_reads_the_amounts():
    frame = draw()
    charts = [frame.lazy().eval.plot.thresholds(metrics="cost", costs={"fn": x}).to_json() for x in (pl.lit(3), 3)]
    assert charts[0] == charts[1] != frame.eval.plot.thresholds(metrics="cost", costs={"fn": "amount"}).to_json()


@pytest.mark.parametrize(
    ("amount", "message"),
    [(None, "'amount' has .*missing"), (np.nan, "'amount' has .*missing"), (-np.inf, "infinite"), ("1", "not numbers")],
)
def test_bad_amounts(amount, message):
    frame = pl.DataFrame({"label": [0, 1], "score": [0.2, 0.4]}).with_columns(amount=pl.lit(amount))
    for call in (
        lambda: frame.eval.metrics(costs={"fn": "amount"}),
        lambda: frame.eval.best_threshold(criterion="cost", costs={"fn": "amount"}),
        lambda: frame.group_by("score").agg(pl.col("label").eval.metric("cost", score="score", costs={"fn": "amount"})),
        lambda: frame.select(polarseval.decide("score", costs={"fn": "amount"})),
        lambda: frame.select(polarseval.cost_weights("label", costs={"fn": "amount"})),
    ):
        with pytest.raises(EvalError, match=message):
            call()


def test_dropped_rows_and_empty_frames():
    frame = pl.DataFrame({"label": [1, 1], "score": [0.2, 0.4], "amount": [None, 6]})
    given = {"metrics": "cost", "costs": {"fn": "amount"}, "missing": "drop"}
    assert frame.eval.metrics(**given)["value"].item() == 6
    assert frame.head(1).eval.metrics(**given, ci=0.9)["value"].item() is None
    assert frame.head(1).eval.thresholds(**given).is_empty()
    assert frame.head(1).eval.thresholds(**given, at=[0.5])["cost"].item() is None


def test_the_limits_of_a_threshold_follow_the_amounts():
    frame = draw(1, 1500)
    found, expected, spread = (
        frame.eval.best_threshold(criterion="cost", costs={"fn": x, "fp": 9}, ci=0.95)
        for x in (pl.lit(20), 20, pl.col("amount") * 20 / pl.col("amount").mean())
    )
    samples.assert_same(found, expected, 1e-2)
    for low, high in (("lower", "upper"), ("value_lower", "value_upper")):
        assert (spread[high] - spread[low]).item() > (found[high] - found[low]).item()


def test_experiments_and_multilabel_rows_refuse_a_column():
    with pytest.raises(EvalError, match="takes only numbers"):
        draw().eval.cross_validate(polarseval.Majority(), "label", ["score"], costs=FRAUD)
    frame = pl.DataFrame({"label": [["a"], ["b"]], "prediction": [["a"], []], "amount": 1})
    with pytest.raises(EvalError, match="several classes"):
        frame.eval.metrics(metrics="cost", positive="b", costs=FRAUD)
