"""Each planted fact is stated, and nothing else is claimed."""

from datetime import date

import numpy as np
import polars as pl
import pytest

from tests.report.planted import EVERYTHING, class_scores, simulate, texts


def claims(frame, score, **options):
    """All the sections' findings by kind, less those that only say that a working model works."""
    report = frame.eval.report(score=score, **options)
    found = [finding for section in report.sections for finding in section.findings]
    plain = ("chance", "majority", "operating_point")
    return {each.kind: each for each in found if each.kind not in plain or each.tone == "warning"}


def test_a_better_model():
    found = claims(simulate(old={"apart": 1.2}, new={"apart": 1.6}), ["old", "new"], **EVERYTHING)
    assert {kind: each.claim for kind, each in found.items()} == {"comparison": "new ranks better than old"}


def test_equal_models():
    frame = simulate(a={"apart": 1.4}, b={"apart": 1.4})
    found = claims(frame, ["a", "b"], costs={"fn": 1, "fp": 1}, **EVERYTHING)
    assert found.keys() == {"comparison", "cost"}
    assert all(each.tone == "neutral" and each.claim.endswith("is not established") for each in found.values())


@pytest.mark.parametrize(
    ("fault", "claim"),
    [
        ({"bias": 1.3}, "m over-predicts by 1.6 times"),
        ({"bias": -0.6}, "m under-predicts by 1.3 times"),
        ({"sharpness": 2}, "m is overconfident"),
    ],
)
def test_a_miscalibrated_model(fault, claim):
    found = claims(simulate(rows=8000, m={"apart": 1.6, **fault}), "m", **EVERYTHING)
    assert found.keys() == {"calibration"}
    assert found["calibration"].claim == claim


def test_a_segment_where_the_order_reverses():
    frame = simulate(rows=8000, old={"apart": 1.3}, new={"apart": pl.when(region="West").then(0.8).otherwise(2.0)})
    found = claims(frame, ["old", "new"], **EVERYTHING)
    assert {kind: each.claim for kind, each in found.items()} == {
        "comparison": "new ranks better than old",
        "reversal": "Where region is West, the order reverses: new is worse than old",
        "segment": "new does worse where region is West",
    }


def test_a_tiny_segment_that_looks_extreme_is_greyed_and_not_claimed():
    frame = simulate(m={"apart": 1.5})
    tiny = frame.head(32).with_columns(region=pl.lit("Isle"), label=pl.Series([1, 1] + [0] * 30, dtype=pl.Int64))
    tiny = tiny.with_columns(m=pl.when(label=1).then(0.001).otherwise("m"))
    frame = pl.concat([frame, tiny])
    assert claims(frame, "m", segments="region") == {}
    worst = frame.eval.report(score="m", segments="region").tables["segments"].row(0, named=True)
    assert (worst["segment"], worst["value"], worst["reliable"]) == ("Isle", 0, False)


def test_bands_of_the_score_itself_are_not_all_called_weak():
    frame = simulate(rows=8000, m={"apart": 1.5}).with_columns(band=pl.col("m").rank() // 801)
    report = frame.eval.report(score="m", segments="band")
    assert (report.tables["segments"]["p_adjusted"] < 0.05).sum() == 0
    assert report.tables["segments"]["worse"].sum() == 0


def test_a_segment_that_just_misses_a_finding_is_named_in_its_section():
    frame = simulate(m={"apart": pl.when(region="West").then(1.22).otherwise(1.5)})
    report = frame.eval.report(score="m", segments="region")
    assert 0.005 < report.tables["segments"].filter(segment="West")["p_adjusted"].item() < 0.05
    assert all(each.section != "segments" for each in report.findings)
    assert any(text.endswith("where region is West, but too weak for a finding.") for text in texts(report))


def test_drift_in_the_last_months():
    frame = simulate(rows=8000, m={"apart": pl.when(pl.col("day") >= date(2025, 10, 1)).then(0.9).otherwise(1.7)})
    found = claims(frame, "m", **EVERYTHING)
    assert {kind: each.claim for kind, each in found.items()} == {"drift": "m has done worse since 2025-10-01"}


def test_a_shift_in_prevalence():
    frame = simulate(rows=8000, m={"apart": 1.5}).with_row_index()
    frame = frame.filter((pl.col("day") < date(2025, 7, 1)) | (pl.col("label") == 1) | (pl.col("index") % 2 == 0))
    assert claims(frame, "m", time="day")["prevalence"].claim == "Positives have been commoner since 2025-07-01"


def test_accuracy_no_better_than_the_majority_class():
    frame = simulate(prevalence=0.05, m={"apart": 0.7}).with_columns(
        pl.col("label").replace_strict({0: "stay", 1: "leave"})
    )
    found = claims(frame, "m", positive="leave", **EVERYTHING)
    accuracy = ((frame["m"] >= 0.5) == (frame["label"] == "leave")).mean()
    assert found.keys() == {"majority"}
    assert found["majority"].claim == f"m, with accuracy {accuracy:.3f}, is no better than always predicting stay"


def test_scores_that_point_the_wrong_way():
    frame = simulate(m={"apart": 1.5}).with_columns(m=-pl.col("m"))
    assert "worse than chance" in claims(frame, "m")["chance"].claim


def test_costs_that_call_for_another_threshold():
    report = simulate(rows=8000, m={"apart": 1.5}).eval.report(score="m", costs={"fn": 9, "fp": 1})
    row = report.tables["recommended"].row(0, named=True)
    assert row["lower"] < 0.1 < row["upper"] < 0.2
    assert [each.kind for each in report.findings if each.tone == "warning"] == ["threshold"]


def test_a_threshold_tuned_on_noise_gains_nothing_on_held_out_rows():
    rng = np.random.default_rng(0)
    frames = (pl.DataFrame({"label": np.arange(100) % 2, "score": rng.random(100)}) for _ in range(20))
    rows = pl.concat(frame.eval.report().tables["recommended"] for frame in frames)
    assert rows["value"].mean() > 0.07
    assert abs(rows["held_out"].mean()) < rows["value"].mean() / 2


def test_a_group_with_more_false_alarms():
    frame = simulate(m={"apart": 1.5}).with_columns(flag=pl.col("m") >= pl.when(sex="m").then(0.3).otherwise(0.5))
    (finding,) = [each for each in frame.eval.report("label", "flag", group="sex").findings if each.kind == "fairness"]
    assert finding.claim == "The false positive rate of flag is higher where sex is m than where it is f"


def test_the_surest_gap_is_named_and_not_that_of_a_tiny_group():
    counts = {"group": list("aabbcc"), "flag": [1, 0] * 3, "n": [450, 550, 230, 770, 0, 12]}
    frame = pl.DataFrame(counts).join(pl.DataFrame({"label": [0, 1]}), how="cross")
    report = frame.eval.report("label", "flag", count="n", group="group")
    (finding,) = [each for each in report.findings if each.kind == "fairness"]
    assert finding.claim.endswith("where group is a than where it is b")
    # statsmodels: confint_proportions_2indep(450, 1000, 230, 1000, method="newcomb", alpha=0.05 / 3)
    assert finding.evidence.startswith("0.450 against 0.230: gap 0.220, 95% CI 0.170 to 0.268")
    (rates,) = [x for section in report.sections for x in section.blocks if getattr(x, "name", "") == "groups"]
    assert [row[1].text for row in rates.rows] == ["2,000", "2,000", "24"]


@pytest.mark.parametrize("miss", [1, 9])
def test_the_baseline_cost_is_that_of_the_cheaper_trivial_rule(miss):
    frame = simulate(rows=500, m={"apart": 1.5})
    report = frame.eval.report(score="m", costs={"fn": miss, "fp": 1})
    share = frame["label"].mean()
    found = report.tables["scorecard"].filter(metric="cost")["baseline"].item()
    assert found == pytest.approx(min(miss * share, 1 - share))
    assert [each.section for each in report.findings].count("decision") == 1


@pytest.mark.parametrize("costs", [{("fox", "cat"): 9, ("fox", "dog"): 9}, {("cat", "cat"): 3, ("dog", "fox"): 0.2}])
def test_the_baseline_cost_of_many_classes_is_that_of_the_cheapest_constant(costs):
    frame = pl.DataFrame({"label": ["cat"] * 60 + ["dog"] * 30 + ["fox"] * 10}).with_columns(
        m=pl.col("label").reverse()
    )
    each = {x: np.mean([costs.get((y, x), y != x) for y in frame["label"]]) for x in ("cat", "dog", "fox")}
    report = frame.eval.report("label", "m", costs=costs)
    assert report.tables["scorecard"].filter(metric="cost")["baseline"].item() == pytest.approx(min(each.values()))
    assert min(each.values()) < each["cat"]
    assert f"cheapest constant prediction, {min(each, key=each.get)}." in report.to_markdown()


def test_the_runner_up_is_searched_for_weak_segments_and_miscalibration_too():
    old = {"apart": pl.when(region="East").then(0.4).otherwise(1.4), "bias": 1}
    report = simulate(rows=8000, old=old, new={"apart": 1.8}).eval.report(score=["old", "new"], segments="region")
    warnings = [each.claim for each in report.findings if each.tone == "warning"]
    assert warnings == ["old does worse where region is East", "old over-predicts by 1.6 times"]


def test_predictions_alone_are_tested_against_chance():
    frame = class_scores().with_columns(noise=pl.col("new_class").shuffle(0))
    found = frame.eval.report("label", "new_class").findings
    assert [each.kind for each in found] == ["chance", "majority", "operating_point"]
    assert found[0].claim == "new_class predicts better than chance"
    right = pl.col("label") == pl.col("new_class")
    recall, precision = (frame.group_by(x).agg(share=right.mean())["share"].mean() for x in ("label", "new_class"))
    assert f"finds {recall:.1%} of the rows, and {precision:.1%} of its predictions" in found[2].claim
    noise = frame.eval.report("label", "noise").findings
    assert noise[0].claim == "noise is not shown to predict better than chance"
    assert all(each.tone != "good" for each in noise)


def test_scores_with_no_default_threshold_say_what_the_recommended_one_finds():
    frame = simulate(m={"apart": 1.5}).with_columns(m=(10 * pl.col("m")).round())
    report = frame.eval.report(score="m")
    at = report.tables["recommended"]["threshold"].item()
    recall, precision = (frame.filter(label=1)["m"] >= at).mean(), frame.filter(pl.col("m") >= at)["label"].mean()
    assert len(report.findings) == 3
    assert report.findings[2].claim == (
        f"At threshold {at:g}, m finds {recall:.1%} of the positives, and {precision:.1%} of its alerts are right"
    )


def test_a_weak_class():
    frame = class_scores().with_row_index()
    missed = (pl.col("label") == "fox") & (pl.col("index") % 2 == 0)
    frame = frame.with_columns(m=pl.when(missed).then(pl.lit("dog")).otherwise("new_class"))
    warnings = [each.claim for each in frame.eval.report("label", "m").findings if each.tone == "warning"]
    assert warnings == ["m is weakest on the class fox"]


def test_noise_yields_no_finding_among_many_segments():
    found = []
    for seed in range(5):
        frame = simulate(seed, a={"apart": 1.4}, b={"apart": 1.4}).with_columns(shop=(pl.row_index() % 80).cast(str))
        each = claims(frame, ["a", "b"], **EVERYTHING | {"segments": ["shop", "region"]})
        found += [finding for finding in each.values() if finding.kind != "comparison"]
    assert found == []


def test_at_most_eight_findings_and_every_kind_of_trouble_before_a_repeat():
    models = {f"m{i}": {"apart": 1 + i / 10, "bias": 1} for i in range(9)}
    report = simulate(**models).eval.report(score=list(models), costs={"fn": 20})
    kinds = [each.kind for each in report.findings]
    assert len(kinds) == 8
    assert set(kinds) == {finding.kind for section in report.sections for finding in section.findings}
