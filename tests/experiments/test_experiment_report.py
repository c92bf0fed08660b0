import polars as pl
import pytest
from sklearn.svm import SVC

from polarseval import Bootstrap632, Holdout, KFold, LeaveOneOut, LogisticRegression, Majority, OneR


def test_the_report_tells_the_experiments_own_results(rows):
    models = {"majority": Majority(), "<b>logit": LogisticRegression()}
    run = rows.eval.cross_validate(models, "y", plan=KFold(3, repeats=2))
    report = run.report(sizes=[0.5, 1])
    assert report.tables["paired_tests"].equals(run.compare())
    assert {"folds", "learning_curve", "odds_ratios_<b>logit"} <= set(report.charts)
    assert report.verdict.text.startswith("Use <b>logit: it ranks better than majority (AUC +0.3")
    assert report.tables["classes"]["count"].sum() == rows.height
    assert "<b>logit" not in report.to_html()


def test_the_printed_call_gives_the_same_report(rows):
    models, frame = [OneR(), Majority()], rows.with_columns(g=pl.int_range(300) // 3)
    report = frame.eval.cross_validate(models, "y", plan=KFold(3, group="g", seed=5)).report(sizes=[])
    again = eval(report.sections[-1].blocks[-1].text, {"df": frame, "models": models, "KFold": KFold})
    assert again.tables["estimates"].equals(report.tables["estimates"])


def test_noise_finds_no_winner(rows):
    run = rows.eval.cross_validate([LogisticRegression(), OneR()], "y", "noise", plan=KFold(5))
    assert run.report(sizes=[]).verdict.status == "undecided"


def test_a_lone_model_is_set_against_the_baseline(rows):
    claims = [
        rows.eval.cross_validate({"m": x}, "y", plan=KFold(3)).report(sizes=[]).verdict.claim
        for x in (LogisticRegression(), Majority())
    ]
    assert claims == [f"m {verb} the trivial baseline on new rows" for verb in ("beats", "is not shown to beat")]


def test_a_size_that_cannot_be_fitted_is_told_and_the_rest_drawn(rows):
    report = rows.eval.cross_validate(LogisticRegression(), "y", plan=KFold(3)).report(sizes=[0.02, 1])
    assert "learning_curve" in report.charts
    assert "lacks 1 point" in report.to_html()


@pytest.mark.parametrize(
    ("plan", "options"),
    [
        (Holdout(), {}),
        (LeaveOneOut(), {}),
        (Bootstrap632(4), {"costs": {"fn": 3}}),
        (KFold(3, group=pl.int_range(pl.len()) // 2), {}),
    ],
)
def test_every_plan_reports(rows, plan, options):
    run = rows.head(40).eval.cross_validate([SVC(), LogisticRegression(l2=1)], "y", ["a", "b"], plan=plan, **options)
    assert run.report(sizes=[1]).tables["paired_tests"]["metric"].item() == run.metric


def test_margins_of_several_classes_are_ranked(three):
    run = three.eval.cross_validate(SVC(), "y", plan=KFold(3))
    assert run.estimate().filter(metric="auc_macro")["value"].item() > 0.7
    assert "auc_macro" in run.report(sizes=[]).tables["scorecard"]["metric"]


def test_several_classes_report(three):
    report = three.eval.cross_validate([LogisticRegression(), Majority()], "y", plan=KFold(3)).report(sizes=[])
    assert (report.verdict.model, report.verdict.status) == ("LogisticRegression", "better")
