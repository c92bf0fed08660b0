"""What default intervals must do for every metric in the catalogue."""

import numpy as np
import polars as pl
import pytest
from scipy.special import expit, softmax

from benchmarks.coverage.designs import KINDS
from benchmarks.coverage.studies import comparisons, intervals
from polarseval.metrics.request import request
from tests.metrics.test_laws import ONE_SCORE, SEVERAL

OPTIONS = {"k": 10, "fpr_range": (0, 0.2), "ci": 0.95}
SCORES = {i: f"class {i}" for i in range(4)}


def cautious(frame, names, score):
    """The value and the limit on the side of worse results, both signed so that higher is better."""
    names = [name for name in names if request(name).metric.better]
    found = frame.eval.metrics(metrics=names, score=score, by=["run", "variant"], **OPTIONS)
    sign = pl.col("metric").replace_strict({name: request(name).metric.sign for name in names})
    limit = pl.when(sign > 0).then("lower").otherwise(-pl.col("upper"))
    found = found.with_columns(value=sign * pl.col("value"), limit=limit, width=pl.col("upper") - pl.col("lower"))
    return found.filter(pl.col("variant") > 0).join(found.filter(variant=0), on=["run", "metric"], suffix="_before")


def frames(variants, run):
    for variant, (label, score) in enumerate(variants):
        scores = {"score": score} if score.ndim == 1 else dict(zip(SCORES.values(), score.T, strict=True))
        yield pl.DataFrame({"label": label, **scores, "run": run, "variant": variant})


def with_a_correct_row(rng, classes):
    """A sample, then the same with one sure and right row of each class."""
    label = np.append(np.arange(5 * classes) % classes, rng.geometric(0.6, int(10 ** rng.uniform(1, 2.6))) % classes)
    margins = rng.normal(size=(len(label), classes)) + rng.uniform(0.5, 6) * np.eye(classes)[label]
    scores = softmax(margins, axis=1)
    variants = [(label, scores)] + [
        (np.append(label, i), np.vstack([scores, np.eye(classes)[i]])) for i in range(classes)
    ]
    return [(label, scores[:, 1] if classes == 2 else scores) for label, scores in variants]


def slack(name):
    """The share of its width by which a limit may still fall."""
    metric, average = request(name)
    if metric.pointwise or metric.noise or (not np.isfinite(metric.range).all() and average):
        # The row can move the best point, or bin, to where the sample is less sure.
        return 0.6
    # It can make a class that is less sure count for more.
    return 0.1 if average or name in ("gwet_ac1", "f1_macro_harmonic") else 0.001


@pytest.mark.parametrize(("classes", "names", "score"), [(2, ONE_SCORE, "score"), (4, SEVERAL, SCORES)], ids=["2", "4"])
def test_one_more_correct_row_lowers_no_cautious_limit(classes, names, score):
    rng = np.random.default_rng(0)
    frame = pl.concat(each for run in range(60) for each in frames(with_a_correct_row(rng, classes), run))
    found = cautious(frame, names, score).filter(pl.col("value") >= pl.col("value_before")).drop_nulls()
    fall = found.group_by("metric").agg(((pl.col("limit_before") - pl.col("limit")) / pl.col("width")).max())
    assert {name: share for name, share in fall.rows() if share > slack(name)} == {}
    assert fall.height > 0.7 * len(names)


@pytest.mark.parametrize("positives", [25, 200, 2000])
def test_a_swapped_pair_barely_moves_a_perfect_samples_limit(positives):
    label = np.arange(5000) < positives
    score = expit(np.linspace(1, 0, 5000) + np.where(label, 8, -9))
    # One positive and one negative lie next to each other, on one side of the threshold.
    score[[positives - 1, positives]] = 0.6, 0.59
    swapped = score.copy()
    swapped[[positives - 1, positives]] = 0.59, 0.6
    found = cautious(pl.concat(frames([(label, score), (label, swapped)], 0)), ONE_SCORE, "score").drop_nulls()
    moved = found.filter(
        (pl.col("limit") - pl.col("limit_before")).abs()
        > 0.2 * pl.col("width_before") + 4 * (pl.col("value") - pl.col("value_before")).abs()
    )
    assert moved["metric", "limit", "limit_before"].rows() == []
    assert {"auc", "average_precision", "ks", "eer", "brier"} <= set(found["metric"])


@pytest.mark.parametrize(("classes", "names", "score"), [(2, ONE_SCORE, "score"), (4, SEVERAL, SCORES)], ids=["2", "4"])
def test_one_error_leaves_a_perfect_samples_interval_of_the_same_order(classes, names, score):
    label = np.arange(400) % classes
    scores = softmax(np.random.default_rng(0).normal(0, 0.1, (400, classes)) + 5 * np.eye(classes)[label], axis=1)
    variants = [(each, scores[:, 1] if classes == 2 else scores) for each in (label, np.append(1, label[1:]))]
    found = cautious(pl.concat(frames(variants, 0)), names, score).drop_nulls()
    assert found.filter(pl.col("width") > 4 * pl.col("width_before"))["metric"].to_list() == []
    assert (
        found.filter(
            pl.col("limit") > pl.col("limit_before") + 0.05 * pl.col("width"), pl.col("value") < pl.col("value_before")
        )["metric"].to_list()
        == []
    )
    assert found.height > 0.7 * len(names)


@pytest.mark.parametrize("kind", KINDS)
def test_intervals_and_tests_hold_on_a_random_design(kind):
    rng = np.random.default_rng(list(KINDS).index(kind))
    design = KINDS[kind](rng, kind, most_rows=400)
    assert np.quantile([cell[2] for cell in intervals(design, rng, 150)], 0.05) > 0.88
    assert max(cell[2] for cell in comparisons(design, rng, 150)) < 0.11
