"""`decide` against brute force, and `best_threshold` where there is nothing to find."""

import numpy as np
import polars as pl
import pytest

from polarseval import EvalError, decide
from tests import samples
from tests.samples import CLASS_SCORES, CLASSES


def test_costs_of_one_class_leave_the_likeliest_of_the_others():
    frame = samples.multiclass()
    p = frame[CLASSES].to_numpy()
    likeliest = np.where(np.array(CLASSES) == "bee", -1, p).argmax(axis=1)
    expected = np.where(4 * p[:, 1] >= 1 - p[:, 1], "bee", np.array(CLASSES)[likeliest])
    found = frame.select(decide(CLASS_SCORES, costs={"fn": 4, "fp": 1}, positive="bee"))
    assert found["prediction"].to_list() == expected.tolist()


def test_class_scores_must_sum_to_1():
    with pytest.raises(EvalError, match="sum to"):
        samples.multiclass().with_columns(pl.col("ant") / 2).select(decide(CLASS_SCORES))


@pytest.mark.parametrize("engine", ["in-memory", "streaming"])
def test_rows_that_a_filter_or_join_removed_are_not_refused(engine):
    rows = pl.LazyFrame({"id": [1, 2, 3], "p": [0.2, -1.0, 0.9]})
    for kept in (rows.filter(pl.col("p") >= 0), rows.join(pl.LazyFrame({"id": [1, 3]}), "id")):
        assert kept.filter(decide("p")).collect(engine=engine)["id"].to_list() == [3]


@pytest.mark.parametrize("criterion", ["f1", "precision", "jaccard", "cost", "selection_rate"])
def test_a_group_with_no_positive_gets_no_threshold_that_flags(criterion):
    frame = samples.binary().with_columns(label=pl.col("label") * (pl.col("n") > 0))
    found = frame.eval.best_threshold(criterion=criterion, by="n")["threshold"]
    assert found[0] in (None, np.inf)
    assert found[1:].is_finite().all()
