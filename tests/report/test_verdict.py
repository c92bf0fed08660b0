"""The verdict names the right model, at the right threshold, and is no surer than the rows allow."""

import numpy as np
import polars as pl
import pytest
from sklearn import metrics as sk

from tests.report.planted import class_scores, simulate, told, unsupported


def judged(frame, **options):
    report = frame.eval.report(**options)
    assert unsupported(report) == {}
    return report


def bold(report):
    (table,) = [x for section in report.sections for x in section.blocks if getattr(x, "name", "") == "scorecard"]
    cells = ((row[0].text, name, cell) for row in table.rows for name, cell in zip(table.header, row, strict=True))
    return {metric: name for metric, name, cell in cells if cell.strong}


def test_a_better_model_and_the_p_value_of_compare():
    frame = simulate(old={"apart": 1.2}, new={"apart": 1.6})
    report = judged(frame, score=["old", "new"])
    assert (report.verdict.model, report.verdict.threshold, report.verdict.status) == ("new", 0.5, "better")
    assert report.verdict.text.startswith("Use new: it ranks better than old (AUC +0.0")
    expected = frame.eval.compare(score=["old", "new"])["p_adjusted"].item()
    assert report.tables["comparisons"]["p_adjusted"].item() == pytest.approx(expected)
    assert bold(report)["AUC"] == "new"
    right = [(frame[name] >= 0.5) == frame["label"] for name in ("new", "old")]
    assert report.tables["changes"].row(0)[2:] == ((right[0] & ~right[1]).sum(), (right[1] & ~right[0]).sum())


def test_equal_models_are_undecided_and_nothing_is_bold():
    report = judged(simulate(rows=1000, a={"apart": 1.4}, b={"apart": 1.4}), score=["a", "b"])
    assert report.verdict.status == "undecided"
    assert report.tables["comparisons"]["rows_to_decide"].item() > 1000
    assert bold(report) == {}


def test_so_many_rows_as_the_verdict_asks_for_do_decide():
    frame = simulate(rows=400, a={"apart": 1.3}, b={"apart": 1.45})
    needed = frame.eval.report(score=["a", "b"]).tables["comparisons"]["rows_to_decide"].item()
    statuses = [
        frame.with_columns(n=round(share * needed / 400)).eval.report(score=["a", "b"], count="n").verdict.status
        for share in (0.3, 1)
    ]
    assert statuses == ["undecided", "better"]


def test_the_margin_says_which_leads_matter():
    frame = simulate(old={"apart": 1.2}, new={"apart": 1.6}).with_columns(copy="new")
    assert judged(frame, score=["old", "new"], margin=0.2).verdict.status == "equivalent"
    assert judged(frame, score=["new", "copy"]).verdict.status == "equivalent"
    perfect = frame.head(12).with_columns(a=pl.col("label") * 1.0, b=pl.col("label") * 0.9)
    assert judged(perfect, score=["a", "b"]).verdict.status == "undecided"


@pytest.mark.parametrize("miss", [25, "age"])
def test_costs_are_compared_at_each_models_own_threshold(miss):
    # At 0.5 the inflated model is the cheaper.
    frame = simulate(rows=20_000, prevalence=0.02, sound={"apart": 2.2}, inflated={"apart": 1.6, "bias": 3})
    costs = {"fn": miss, "fp": 1}
    report = judged(frame, score=["inflated", "sound"], costs=costs)
    assert (report.verdict.model, report.verdict.status) == ("sound", "better")
    assert report.verdict.threshold == frame.eval.best_threshold("label", "sound", criterion="cost", costs=costs)[0, 0]
    recall = report.tables["scorecard"].filter(model="sound", metric="recall")["value"].item()
    assert recall == pytest.approx(sk.recall_score(frame["label"], frame["sound"] >= report.verdict.threshold))
    assert judged(frame, score=["inflated", "sound"], costs=costs, threshold=0.5).verdict.model == "inflated"


def test_limits_constrain_the_thresholds():
    frame = simulate(old={"apart": 1.0}, new={"apart": 1.8})
    report = judged(frame, score=["old", "new"], at_most={"selection_rate": 0.1})
    assert (report.verdict.model, report.verdict.status) == ("new", "better")
    assert 0.09 < (frame["new"] >= report.verdict.threshold).mean() <= 0.1
    report = judged(frame, score="old", at_least={"precision": 0.99, "recall": 0.9})
    assert (report.verdict.claim, report.verdict.threshold) == ("No threshold keeps to the limits", None)


def test_a_model_that_cannot_keep_to_the_limits_does_not_win_by_flagging_nobody():
    frame, limits = simulate(1, old={"apart": 1}, new={"apart": 1.6}), {"recall": 0.8, "precision": 0.55}
    verdict = judged(frame, score=["old", "new"], at_least=limits, costs={"fn": 1, "fp": 2}).verdict
    assert (verdict.model, verdict.status) == ("new", "better")
    assert verdict.claim.endswith("the only model that keeps to the limits")
    verdict = judged(frame, score=["old", "new"], at_least={"recall": 0.95}, threshold=0.5).verdict
    assert "Caution: The present decisions of new break the limit of recall at least 0.95." in verdict.text


def test_a_rate_that_flagging_everyone_would_perfect_chooses_no_threshold():
    report = judged(simulate(m={"apart": 1.5}), score="m", metric="recall")
    assert 0.2 < report.tables["recommended"]["threshold"].item() < 0.4
    assert report.verdict.cautions == []


def test_class_scores_with_costs_predict_the_cheapest_class():
    frame, costs = class_scores(), {("fox", "cat"): 9, ("fox", "dog"): 9}
    report = judged(frame, score=["old", "new"], costs=costs)
    prices = np.array([[0, 1, 1], [1, 0, 1], [9, 9, 0]])
    chosen = (frame["new"].struct.unnest().to_numpy() @ prices).argmin(axis=1)
    expected = prices[frame["label"].rank("dense").to_numpy() - 1, chosen].mean()
    assert report.tables["scorecard"].filter(model="new", metric="cost")["value"].item() == pytest.approx(expected)


@pytest.mark.parametrize(("apart", "words"), [(1.5, "beats"), (0.01, "is not shown to beat")])
def test_a_lone_model_is_set_against_the_baseline(apart, words):
    verdict = judged(simulate(rows=1000, m={"apart": apart}), score="m").verdict
    assert (verdict.status, verdict.claim) == ("single", f"m {words} the trivial baseline")


def test_many_models_get_a_leaderboard_and_every_contender_is_searched():
    west = pl.when(region="West").then(0.3).otherwise(2.1)
    models = {"a": {"apart": 0.5}, "b": {"apart": 1.82}, "c": {"apart": west}, "d": {"apart": 1.82}}
    frame = simulate(rows=3000, **models)
    report = judged(frame, score=list(models), segments="region", margin=0.03)
    assert report.tables["leaderboard"].equals(frame.eval.leaderboard(score=list(models)))
    assert [each.model for each in told(report) if each.kind == "segment"] == ["c"]


def test_examples_are_the_surest_errors_with_only_the_columns_asked_for():
    frame = simulate(m={"apart": 1.5}).with_row_index("id")
    found = judged(frame, score="m", examples=["id", "label"]).tables["examples"]
    surest = frame.sort((pl.col("m") - pl.col("label")).abs(), descending=True).head(10)
    assert found["id"].to_list() == surest["id"].to_list()
    assert "region" not in found.columns


def test_long_format_gives_the_same_report():
    wide = simulate(rows=600, old={"apart": 1.0}, new={"apart": 1.8}).with_row_index("id")
    long = wide.unpivot(["old", "new"], index=["id", "label", "region"], value_name="score")
    ours, theirs = (
        long.eval.report(model="variable", id="id", segments="region"),
        wide.eval.report(score=["old", "new"], segments="region"),
    )
    assert (ours.verdict.text, ours.findings) == (theirs.verdict.text, theirs.findings)
