"""Every metric against its oracle."""

from itertools import combinations

import numpy as np
import polars as pl
import pytest
from sklearn import metrics as sk
from statsmodels.stats import inter_rater

import polarseval
from tests import oracles, samples
from tests.samples import CLASS_SCORES, CLASSES

weighted = pytest.mark.parametrize("weight", [None, "w"])
CATALOG = {row["metric"]: row for row in polarseval.catalog().to_dicts()}


def value(frame, name, *columns, **options):
    return frame.eval.metrics("label", *columns, metrics=[name], **oracles.options_for(name) | options)["value"].item()


def inputs(name):
    return {"prediction": "prediction"} if name in oracles.ONE_CLASS else {"score": CLASS_SCORES}


def weights(frame, weight):
    return frame[weight].to_numpy() if weight else np.ones(frame.height)


def indicators(column):
    return np.array([[name in row for name in CLASSES] for row in column.to_list()], int)


def test_every_metric_has_an_oracle():
    assert set(CATALOG) == {*oracles.ONE_CLASS, *oracles.MATRIX, *oracles.SCORE, *oracles.CLASS_SCORES, *oracles.SETS}


@weighted
@pytest.mark.parametrize("name", oracles.ONE_CLASS | oracles.MATRIX)
def test_two_classes(name, weight):
    frame = samples.binary()
    expected = (oracles.ONE_CLASS | oracles.MATRIX)[name](
        *frame["label", "prediction"].to_numpy().T, weights(frame, weight)
    )
    assert value(frame, name, "prediction", weight=weight) == pytest.approx(expected)
    assert value(frame, name, score="score", weight=weight) == pytest.approx(expected)
    table = frame.eval.thresholds(at=[0.5], metrics=[name], weight=weight, **oracles.options_for(name))
    assert table[name].item() == pytest.approx(expected)


@weighted
@pytest.mark.parametrize("name", oracles.MATRIX)
def test_several_classes(name, weight):
    frame = samples.multiclass()
    expected = oracles.MATRIX[name](frame["label"].to_numpy(), frame["prediction"].to_numpy(), weights(frame, weight))
    assert value(frame, name, weight=weight) == pytest.approx(expected)
    assert value(frame, name, score=CLASS_SCORES, weight=weight) == pytest.approx(expected)


@weighted
@pytest.mark.parametrize("digits", [1, 2, 12])
@pytest.mark.parametrize("name", oracles.SCORE)
def test_one_score(name, digits, weight):
    frame = samples.binary(digits=digits)
    expected = oracles.SCORE[name](frame["label"].to_numpy(), frame["score"].to_numpy(), weights(frame, weight))
    assert value(frame, name, score="score", weight=weight) == pytest.approx(expected)


@weighted
@pytest.mark.parametrize("name", oracles.CLASS_SCORES)
def test_class_scores(name, weight):
    frame = samples.multiclass()
    expected = oracles.CLASS_SCORES[name](frame["label"].to_numpy(), frame[CLASSES].to_numpy(), weights(frame, weight))
    assert value(frame, name, score=CLASS_SCORES, weight=weight) == pytest.approx(expected)


@weighted
@pytest.mark.parametrize("name", oracles.SETS)
def test_sets(name, weight):
    frame = samples.multilabel()
    expected = oracles.SETS[name](indicators(frame["label"]), indicators(frame["prediction"]), weights(frame, weight))
    as_structs = frame.with_columns(
        pl.struct(**{c: pl.col(role).list.contains(c) for c in CLASSES}).alias(role) for role in ("label", "prediction")
    )
    assert value(frame, name, weight=weight) == pytest.approx(expected)
    assert value(as_structs, name, weight=weight) == pytest.approx(expected)
    assert value(frame, name, score=CLASS_SCORES, weight=weight) == pytest.approx(expected)


@pytest.mark.parametrize("make", [samples.multiclass, samples.multilabel])
@pytest.mark.parametrize(
    ("name", "average"),
    [(name, a) for name, row in CATALOG.items() for a in row["averages"] if a in ("macro", "micro", "weighted")],
)
def test_averages(name, average, make):
    frame = make()
    y, w = indicators(frame["label"]), frame["w"].to_numpy()
    x = (
        indicators(frame["prediction"])
        if name in oracles.ONE_CLASS
        else frame[CLASSES].to_numpy().clip(1e-16, 1 - 2e-16)
    )
    oracle = (oracles.ONE_CLASS | oracles.SCORE)[name]
    if make is samples.multilabel and CATALOG[name]["kind"] == "probability":
        frame, x = frame.with_columns(pl.col(CLASSES).clip(0.01, 0.99)), x.clip(0.01, 0.99)
    if average == "micro":
        expected = oracle(y.ravel(), x.ravel(), w.repeat(4))
    else:
        expected = np.average(
            [oracle(y[:, i], x[:, i], w) for i in range(4)], weights=w @ y if average == "weighted" else None
        )
    assert value(frame, f"{name}_{average}", **inputs(name), weight="w") == pytest.approx(expected)


@pytest.mark.parametrize(
    ("name", "function", "options"),
    [(name, getattr(sk, f"{name}_score"), {"zero_division": 0}) for name in ("precision", "recall", "f1", "jaccard")]
    + [("auc", sk.roc_auc_score, {}), ("average_precision", sk.average_precision_score, {})],
)
def test_mean_over_rows(name, function, options):
    frame = samples.multilabel(80)
    x = indicators(frame["prediction"]) if options else frame[CLASSES].to_numpy()
    expected = function(
        indicators(frame["label"]), x, average="samples", sample_weight=frame["w"].to_numpy(), **options
    )
    assert value(frame, f"{name}_samples", **inputs(name), weight="w") == pytest.approx(expected)


@pytest.mark.parametrize(("ours", "theirs"), [("ovo", "macro"), ("ovo_weighted", "weighted")])
def test_hand_and_till(ours, theirs):
    frame = samples.multiclass()
    expected = sk.roc_auc_score(frame["label"], frame[CLASSES], multi_class="ovo", average=theirs)
    assert frame.eval.auc(score=CLASS_SCORES, average=ours).item() == pytest.approx(expected)


def test_a_macro_mean_counts_an_undefined_precision_as_zero_and_skips_unused_classes():
    frame = pl.DataFrame({"label": ["a", "a", "b"], "prediction": ["a", "c", "a"]})
    assert frame.eval.precision(average="macro", classes=["a", "b", "c", "d"]).item() == pytest.approx(0.5 / 3)


@weighted
@pytest.mark.parametrize("weighting", ["linear", "quadratic"])
def test_weighted_kappa(weighting, weight):
    frame, order = samples.multiclass(), ["cat", "unused", "ant", "dog", "bee"]
    expected = sk.cohen_kappa_score(
        frame["label"], frame["prediction"], labels=order, weights=weighting, sample_weight=weights(frame, weight)
    )
    as_enum = frame.cast({"label": pl.Enum(order), "prediction": pl.Enum(order[::-1])})
    as_numbers = frame.with_columns(pl.col("label", "prediction").replace_strict(order, [10, 20, 30, 40, 50]))
    for each, classes in ((frame, order), (as_enum, None), (as_numbers, None)):
        assert each.eval.kappa(weighting=weighting, classes=classes, weight=weight).item() == pytest.approx(expected)


def test_partial_auc_over_tpr_is_that_over_fpr_with_the_classes_swapped():
    frame = samples.binary(digits=1)
    for name in ("partial_auc", "partial_auc_standardized"):
        swapped = oracles.SCORE[name](1 - frame["label"].to_numpy(), -frame["score"].to_numpy(), np.ones(frame.height))
        assert value(frame, name, score="score", fpr_range=None, tpr_range=(0.6, 0.95)) == pytest.approx(swapped)


def test_ndcg_of_millions_of_rows_continues_the_sum():
    frame = pl.DataFrame({"label": [0, 1], "score": [2, 1], "n": [2_000_000, 1_000_000]})
    discounts = 1 / np.log2(np.arange(3_000_000) + 2)
    assert value(frame, "ndcg", count="n", k=None) == pytest.approx(
        discounts[2_000_000:].sum() / discounts[:1_000_000].sum(), 1e-9
    )


def test_top_k_shares_ties():
    frame = pl.DataFrame({"label": ["a"], "a": [1], "b": [1], "c": [1], "d": [5]})
    assert value(frame, "top_k_accuracy", score={c: c for c in "abcd"}, k=2) == pytest.approx(1 / 3)


def test_calibration_error_of_class_scores_is_that_of_the_top_score():
    frame = samples.multiclass()
    right, top = (frame["label"] == frame["prediction"]).to_numpy() * 1, frame[CLASSES].to_numpy().max(axis=1)
    assert value(frame, "ece", score=CLASS_SCORES) == pytest.approx(oracles.SCORE["ece"](right, top, np.ones(len(top))))


def test_a_slope_needs_overlapping_classes():
    assert value(pl.DataFrame({"label": [0, 0, 1, 1], "score": [0.1, 0.5, 0.5, 0.9]}), "calibration_slope") is None


def test_scores_of_0_and_1_alone_have_no_slope_and_extreme_ones_the_right_slope():
    frame = samples.binary(2000).with_columns(pl.col("c") % 10)
    assert frame.eval.metrics(score="prediction", metrics="calibration_slope", by="c")["value"].is_null().all()
    sharp = frame.with_columns(score=1 / (1 + ((1 - pl.col("score")) / pl.col("score")) ** 6))
    assert value(sharp, "calibration_slope") == pytest.approx(value(frame, "calibration_slope") / 6, 1e-4)


def test_k_counts_the_rows_that_the_weights_stand_for():
    frame = samples.binary()
    for name in ("precision_at_k", "recall_at_k", "ndcg"):
        assert value(frame, name, weight="n", k=40) == pytest.approx(value(samples.repeated(frame), name, k=40))


def test_costs_by_cell_and_by_outcome():
    frame, costs = samples.multiclass(), {("dog", "ant"): 7, ("bee", "bee"): -1}
    expected = np.mean([costs.get(row, row[0] != row[1]) for row in frame["label", "prediction"].rows()])
    assert value(frame, "cost", costs=costs) == pytest.approx(expected)
    table = pl.DataFrame({"label": [1, 1, 0, 0], "prediction": [1, 0, 1, 0], "n": [34, 16, 7, 43]})
    for same in ({"fn": 4, "fp": 1}, {(1, 0): 4}):
        assert value(table, "cost", costs=same, count="n") == pytest.approx(0.71)


def test_a_positive_among_several_classes_stands_against_the_rest():
    frame = samples.multiclass()
    collapsed = frame.select(pl.col("label", "prediction") == "bee", score="bee")
    names = ["accuracy", "kappa", "mcc", "f1", "auc", "log_loss", "brier", "ece"]
    found = frame.eval.metrics("label", "prediction", score=CLASS_SCORES, positive="bee", metrics=names)
    samples.assert_same(found, collapsed.eval.metrics(metrics=names))
    assert (
        frame.eval.confusion(positive="bee")["count"].to_list() == collapsed.eval.confusion()["count"].to_list()[::-1]
    )


def test_the_default_list_leaves_out_what_the_inputs_cannot_support():
    margins = samples.binary().select("label", score=pl.col("score") * 10 - 5)
    with pytest.warns(polarseval.EvalWarning) as said:
        assert margins.eval.metrics()["metric"].to_list() == ["auc", "average_precision"]
    assert [str(each.message).split(".")[0][-15:] for each in said] == [" f1, kappa, mcc", "log_loss, brier"]
    with pytest.warns(polarseval.EvalWarning, match="log_loss, brier. .* outside .* logits=True"):
        assert {"f1", "auc"} < set(margins.eval.metrics(threshold=0)["metric"])
    assert {"f1_macro", "auc_macro", "log_loss"} < set(samples.multiclass().eval.metrics(score=CLASS_SCORES)["metric"])
    assert {"hamming_loss", "auc_macro"} < set(samples.multilabel().eval.metrics(score=CLASS_SCORES)["metric"])


def test_agreement():
    ratings = np.random.default_rng(0).integers(0, 2, (40, 4)) + np.arange(40)[:, None] % 3
    frame = pl.DataFrame(ratings, schema=list("abcd"))
    fleiss = inter_rater.fleiss_kappa(inter_rater.aggregate_raters(ratings)[0])
    assert frame.eval.agreement(list("abcd"))["value"][0] == pytest.approx(fleiss)

    gappy = frame.select(pl.when(pl.int_range(40) % (i + 2) > 0).then(name) for i, name in enumerate("abcd"))
    items = [given for row in gappy.rows() if len(given := [x for x in row if x is not None]) > 1]
    pooled = [x for item in items for x in item]
    observed = sum(2 * (a != b) / (len(item) - 1) for item in items for a, b in combinations(item, 2)) / len(pooled)
    alpha = 1 - observed / np.mean([a != b for a, b in combinations(pooled, 2)])
    assert gappy.eval.agreement(list("abcd"), missing="drop")["value"][1] == pytest.approx(alpha)


def test_kappa_strength():
    kappas = pl.DataFrame({"k": [-0.1, 0, 0.2, 0.21, 0.1 + 0.2 + 0.3, 0.8, 0.81, None]})
    bands = ["none", "none", "slight", "fair", "moderate", "substantial", "almost perfect", None]
    assert kappas.select(polarseval.kappa_strength("k")).to_series().to_list() == bands
