"""Every kind of task gets the sections that its inputs allow, with the numbers of an independent oracle."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn import metrics as sk

from polarseval import EvalError
from tests.report.planted import EVERYTHING, class_scores, texts, two_models, unsupported

BINARY = two_models().with_columns(old_class=pl.col("old") > 0.4, new_class=pl.col("new") > 0.4)
FRAMES = {"binary": BINARY, "multiclass": class_scores(), "multilabel": class_scores(multilabel=True)}
COSTS = {"fn": 4, "fp": 1}


def values(report, model):
    return dict(report.tables["scorecard"].filter(model=model).select("metric", "value").rows())


@pytest.mark.parametrize("task", FRAMES)
@pytest.mark.parametrize("given", ["prediction", "score", "both"])
@pytest.mark.parametrize("models", [["new"], ["old", "new"]], ids=["one", "two"])
def test_the_sections_of_each_task(task, given, models):
    prediction = None if given == "score" else [f"{name}_class" for name in models]
    score = None if given == "prediction" else models
    report = FRAMES[task].eval.report("label", prediction, score=score, segments="region", time="age", group="region")
    scored = ["ranking", "decision", "calibration"] * (score is not None)
    expected = ["data", "scorecard", "errors", *scored, "segments", "fairness", "time", "method"]
    assert [section.name for section in report.sections] == expected
    assert not [text for text in texts(report) if text.startswith("Not computed")]
    assert all(table.height for table in report.tables.values())
    assert len(models) == 1 or given == "score" or report.charts
    assert report.findings
    assert (report.verdict.model.startswith("new"), report.verdict.status) == (
        True,
        "better" if len(models) > 1 else "single",
    )
    assert unsupported(report) == {}


def test_weighted_numbers_match_scikit_learn():
    weight = np.random.default_rng(0).uniform(0.2, 3, BINARY.height)
    report = BINARY.with_columns(w=weight).eval.report(score=["old", "new"], weight="w", costs=COSTS, **EVERYTHING)
    label, score = BINARY["label"].to_numpy(), BINARY["new"].to_numpy()
    found = values(report, "new")
    assert found["auc"] == pytest.approx(sk.roc_auc_score(label, score, sample_weight=weight))
    assert found["kappa"] == pytest.approx(
        sk.cohen_kappa_score(label, score >= report.verdict.threshold, sample_weight=weight)
    )
    prevalence = np.average(label, weights=weight)
    baseline = dict(report.tables["scorecard"].select("metric", "baseline").rows())
    assert (baseline["accuracy"], baseline["cost"]) == pytest.approx((1 - prevalence, 4 * prevalence))
    assert baseline["brier"] == pytest.approx(prevalence * (1 - prevalence))
    west = (BINARY["region"] == "West").to_numpy()
    row = report.tables["segments"].filter(segment="West").row(0, named=True)
    new, old = (
        sk.roc_auc_score(label[west], BINARY[x].filter(west), sample_weight=weight[west]) for x in ("new", "old")
    )
    assert (row["value"], row["gap"]) == pytest.approx((new, new - old))


def test_thresholds_for_each_cost_ratio_match_brute_force():
    label, score = BINARY["label"].to_numpy(), BINARY["new"].to_numpy()
    flagged = score >= np.append(score, np.inf)[:, None]
    misses, alarms = (~flagged & (label == 1)).sum(axis=1), (flagged & (label == 0)).sum(axis=1)
    rows = BINARY.eval.report(score="new", costs=COSTS).tables["cost_ratios"]
    assert 4.0 in rows["cost_ratio"]
    for row in rows.to_dicts():
        assert row["value"] * len(label) == pytest.approx((row["cost_ratio"] * misses + alarms).min())
        assert row["tp"] == ((score >= row["threshold"]) & (label == 1)).sum()


def test_a_tally_gives_the_report_of_its_rows():
    rows = BINARY.select("label", pl.col("old", "new").round(1), "region", "sex", month=pl.col("day").dt.month())
    options = {"score": ["old", "new"], "costs": COSTS, "segments": "region", "group": "sex", "time": "month"}
    whole, counted = rows.eval.report(**options), rows.group_by(pl.all()).len().eval.report(count="len", **options)
    assert [(x.claim, x.evidence) for x in whole.findings] == [(x.claim, x.evidence) for x in counted.findings]
    for name, table in whole.tables.items():
        assert_frame_equal(table, counted.tables[name])


def test_copies_of_a_row_in_one_cluster_add_no_certainty():
    rows = BINARY.with_row_index("id")
    once = rows.eval.report(score=["old", "new"], cluster="id", costs=COSTS, **EVERYTHING)
    copied = pl.concat([rows] * 4).eval.report(score=["old", "new"], cluster="id", costs=COSTS, **EVERYTHING)
    for name in ("scorecard", "segments"):
        assert copied.tables[name]["lower"].to_list() == pytest.approx(once.tables[name]["lower"].to_list(), abs=5e-3)
    # The halves are dealt anew, so held-out intervals agree only in their width.
    ours, theirs = (
        each.tables["comparisons"].select(pl.col("upper") - pl.col("lower"))["upper"] for each in (copied, once)
    )
    assert ours.to_list() == pytest.approx(theirs.to_list(), rel=0.15)


def test_missing_rows_are_refused_or_dropped_for_all_models_and_counted():
    frame = BINARY.with_columns(old=pl.when(pl.row_index() >= 7).then("old"))
    with pytest.raises(EvalError, match="'old' has 7 missing"):
        frame.eval.report(score=["old", "new"])
    report = frame.eval.report(score=["old", "new"], missing="drop")
    assert values(report, "new")["auc"] == pytest.approx(sk.roc_auc_score(BINARY["label"][7:], BINARY["new"][7:]))
    assert "7 dropped for a missing value" in report.to_markdown()


@pytest.mark.parametrize("given", [{"score": "new"}, {"prediction": "new_class"}])
def test_one_class_against_the_rest(given):
    frame = FRAMES["multiclass"]
    report = frame.eval.report(positive="fox", group="region", **given)
    expected = sk.recall_score(frame["label"] == "fox", frame["new_class"] == "fox")
    assert values(report, *given.values())["recall"] == pytest.approx(expected)
    assert not [text for text in texts(report) if text.startswith("Not computed")]
    assert "always predicting the rest" in report.to_markdown()


def test_classes_keep_their_order():
    report = FRAMES["multiclass"].eval.report(score="new", classes=["fox", "cat", "dog"])
    assert report.tables["classes"]["class"].to_list() == report.tables["per_class"]["class"].to_list()
    assert report.tables["classes"]["class"].to_list() == ["fox", "cat", "dog"]


def test_margins_say_why_some_sections_are_missing():
    report = BINARY.with_columns(margin=pl.col("new").log()).eval.report(score="margin", **EVERYTHING)
    said = " ".join(texts(report))
    assert "are not probabilities" in said
    assert "Give threshold=" in said
    assert {"roc", "thresholds", "segments", "time"} <= report.charts.keys()


@pytest.mark.parametrize(
    "frame",
    [
        BINARY.filter(label=0),
        BINARY.filter(label=1),
        BINARY.head(1),
        BINARY.head(4),
        BINARY.with_columns(new=0.3, old=0.3),
        BINARY.with_columns(new=pl.col("label") * 1.0, old=pl.col("label") * 1.0),
        BINARY.with_columns(new=pl.when(pl.col("new") > 0.9).then(np.inf).otherwise("new")),
        BINARY.with_columns(pl.when(pl.row_index() % 5 > 0).then(pl.col("region", "age", "day", "sex")).name.keep()),
        BINARY.with_columns(pl.when(False).then(pl.col("region", "age", "day", "sex")).name.keep()),
    ],
    ids=["negatives", "positives", "one row", "four rows", "constant", "perfect", "infinite", "gaps", "empty keys"],
)
def test_degenerate_inputs_still_give_a_report(frame):
    report = frame.eval.report(score=["old", "new"], threshold=0.5, costs=COSTS, **EVERYTHING)
    text = report.to_markdown(images="svg")
    assert len(report.charts) == text.count("![")
    assert unsupported(report) == {}
    assert not {"nan", "None", "NaN"} & set(text.replace("(", " ").replace(")", " ").split())


@pytest.mark.parametrize(
    ("times", "title"),
    [
        (
            pl.lit(datetime(2025, 3, 1)).dt.replace_time_zone("Asia/Tokyo") + timedelta(seconds=20) * pl.row_index(),
            "hour",
        ),
        (pl.col("day"), "month"),
        (pl.row_index() / 7, "period"),
    ],
)
def test_periods_are_round(times, title):
    report = BINARY.with_columns(t=times, n=4).eval.report(score="new", time="t", count="n")
    assert f"AUC by {title}." in report.to_markdown(images="svg")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"segments": "regoin"}, "Did you mean 'region'"),
        ({"segment": "region"}, "Did you mean 'segments'"),
        ({"time": "region"}, "not dates or numbers"),
        ({"metric": "acuracy"}, "Did you mean 'accuracy'"),
        ({"metric": "prevalence"}, "cannot rank models"),
        ({"costs": {"miss": 4}}, "not understood"),
        ({"by": "region"}, "no option 'by'"),
        ({"group": ["sex", "region"]}, "takes one column"),
        ({"margin": 0.01}, "comparing two or more models"),
        ({"margin": -1}, "out of range"),
        ({"at_least": {"auc": 0.9}}, "does not belong to one threshold"),
        ({"at_least": 0.9}, "not understood"),
        ({"title": 3}, "not text"),
    ],
)
def test_bad_arguments_are_refused(options, message):
    with pytest.raises(EvalError, match=message):
        BINARY.eval.report(score="new", **options)


def test_no_rows_are_refused():
    with pytest.raises(EvalError, match="no rows"):
        BINARY.clear().eval.report(score="new")
