"""The worked examples of the two lectures that the project implements (see docs/contributing.md), recomputed."""

import numpy as np
import polars as pl
import pytest


def table(counts, classes):
    return pl.DataFrame({"label": np.repeat(classes, len(classes)), "prediction": classes * len(classes), "n": counts})


@pytest.mark.parametrize(
    ("counts", "expected"),
    [
        ([34, 16, 7, 43], [77 / 100, 34 / 50, 43 / 50, 34 / 41, 68 / 91]),
        ([8, 2, 3, 987], [995 / 1000, 8 / 10, 987 / 990, 8 / 11, 16 / 21]),
        ([0, 10, 0, 990], [99 / 100, 0, 1, None, 0]),
        ([50, 50, 50, 850], [9 / 10, 1 / 2, 85 / 90, 1 / 2, 1 / 2]),
        ([50, 0, 950, 0], [1 / 20, 1, 0, 1 / 20, 2 / 21]),
        ([3, 47, 0, 950], [953 / 1000, 3 / 50, 1, 1, 6 / 53]),
    ],
)
def test_two_classes(counts, expected):
    names = ["accuracy", "recall", "specificity", "precision", "f1"]
    found = table(counts, ["ill", "well"]).eval.metrics(count="n", positive="ill", metrics=names)
    assert found["value"].to_list() == pytest.approx(expected)


@pytest.mark.parametrize(
    ("counts", "expected"),
    [
        ([5, 0, 2, 1, 7, 2, 1, 4, 3], [0.6, 0.593074, 0.596429, 0.594746, 0.390244]),
        ([5, 0, 2, 1, 497, 2, 1, 4, 3], [0.980583, 0.711624, 0.694429, 0.702921, 0.647743]),
        ([113, 0, 15, 3, 125, 0, 6, 0, 122], [0.9375, 0.938913, 0.9375, 0.938206, 0.90625]),
    ],
)
def test_three_classes(counts, expected):
    names = ["f1_micro", "precision_macro", "recall_macro", "f1_macro_harmonic", "kappa"]
    found = table(counts, ["a", "b", "c"]).eval.metrics(count="n", metrics=names)
    assert found["value"].to_list() == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(("rows", "expected"), [(1000, (0.732, 0.767)), (100, (0.691, 0.801))])
def test_the_interval_of_a_success_rate(rows, expected):
    found = table([rows * 3 // 4, rows // 4, 0, 0], [1, 0]).eval.accuracy(count="n", ci=0.8)
    assert found["lower", "upper"].row(0) == pytest.approx(expected, abs=5e-4)


def test_svm_against_logistic_regression_over_ten_folds():
    sizes = np.tile([39] * 4 + [38] * 6, 2)
    errors = np.array([1, 0, 0, 1, 1, 1, 1, 0, 1, 2, 2, 0, 0, 1, 0, 1, 2, 0, 0, 0]) / sizes
    folds = pl.DataFrame({"model": ["svm"] * 10 + ["logistic"] * 10, "fold": [*range(10)] * 2, "error": errors})
    found = folds.eval.compare_runs("error", test="paired_t", alternative="greater")
    assert found["statistic", "df", "p_value"].row(0) == pytest.approx((0.699883, 9, 0.250844), abs=1e-6)
    corrected = folds.eval.compare_runs("error", test="corrected_t", test_share=0.1)
    assert corrected["statistic", "p_value"].row(0) == pytest.approx((0.481692, 0.641521), abs=1e-6)


def test_three_methods_on_three_sets_of_textures():
    errors = {"svm": [5.9, 2.4, 2.3], "logistic": [4.2, 1.6, 3.9], "1R": [21.6, 6.3, 18.0]}
    runs = pl.DataFrame(errors).with_row_index("dataset").unpivot(index="dataset", variable_name="model")
    assert runs.eval.rank_models("value", higher_is_better=False)["p_value"][0] == pytest.approx(0.096972, abs=1e-6)


def test_quadratic_loss():
    rows = pl.DataFrame({"label": list("AABAB"), "A": [0.95, 0.92, 0.2, 0.51, 0.49]})
    found = rows.eval.metrics(score={"A": "A", "B": 1 - pl.col("A")}, metrics="quadratic_loss")
    assert found["value"].item() == pytest.approx(0.21164)
