"""`metrics(wide=True)` holds the numbers of the long result."""

import polars as pl
import pytest

from polarseval import EvalError
from tests import samples

FRAME = samples.binary()
MODELS = ["score", "other"]


@pytest.mark.parametrize("by", [[], ["g"], [pl.when(pl.col("score") > 0.5).then(1).alias("^.*$"), "g"]])
@pytest.mark.parametrize("ci", [None, 0.9])
def test_each_model_has_its_columns(by, ci):
    options = {"score": MODELS, "metrics": ["f1", "auc", "brier"], "by": by or None, "ci": ci}
    long, wide = FRAME.eval.metrics(**options), FRAME.eval.metrics(wide=True, **options)
    columns = {"value": "", "lower": "_lower", "upper": "_upper"} if ci else {"value": ""}
    assert wide.columns[len(by) :] == ["metric", *(model + end for model in MODELS for end in columns.values())]
    for model in MODELS:
        own = long.filter(model=model)
        assert [row[: len(by)] for row in wide.rows()] == [row[: len(by)] for row in own.rows()]
        assert wide["metric"].equals(own["metric"])
        assert all(wide[model + end].equals(own[name]) for name, end in columns.items())
    plan = FRAME.lazy().eval.metrics(wide=True, **options)
    assert plan.collect_schema() == wide.schema
    assert plan.collect().equals(wide)


@pytest.mark.parametrize("options", [{}, {"costs": {"fn": 4}}, {"costs": {"fn": 4}, "weighting": "linear"}])
def test_the_default_list_is_shown_whole(options):
    found = FRAME.eval.metrics(score=MODELS, wide=True, **options)
    assert found.height == 10
    assert "\N{HORIZONTAL ELLIPSIS}" not in str(found)
    assert ("cost" in found["metric"], "kappa" in found["metric"]) == ("costs" in options, "weighting" in options)


def test_one_model_names_its_column_too():
    found = FRAME.eval.metrics(score="other", metrics="auc", wide=True)
    assert found.to_dicts() == [{"metric": "auc", "other": FRAME.eval.auc(score="other").item()}]
    assert samples.multiclass().eval.metrics(score=samples.CLASS_SCORES, wide=True).columns == ["metric", "model 1"]


def test_a_plan_reads_no_row():
    FRAME.lazy().map_batches(lambda _: pytest.fail("The plan ran.")).eval.metrics(score=MODELS, wide=True)


def test_long_format_needs_its_rows():
    long = FRAME.with_row_index("id").unpivot(MODELS, index=["id", "label"], variable_name="model")
    options = {"score": "value", "model": "model", "id": "id", "wide": True}
    assert long.eval.metrics(**options).equals(FRAME.eval.metrics(score=sorted(MODELS), wide=True))
    with pytest.raises(EvalError, match="Collect the LazyFrame first"):
        long.lazy().eval.metrics(**options)


@pytest.mark.parametrize("name", ["metric", "g", "score_lower"])
def test_a_name_that_is_taken_is_refused(name):
    with pytest.raises(EvalError, match=f"two columns the name '{name}'"):
        FRAME.eval.metrics(score=["score", pl.col("other").alias(name)], by="g", ci=0.9, wide=True)
