"""Each planted fact is stated, and nothing else is claimed."""

import re
from datetime import date

import numpy as np
import polars as pl
import pytest
from scipy.stats import norm

from polarseval.report.evidence import KINDS
from tests.report.planted import EVERYTHING, class_scores, simulate, told, unsupported


def claims(frame, score, **options):
    """The weightiest warning of each kind. Every number that the report quotes must be at its link's target."""
    report = frame.eval.report(score=score, **options)
    assert unsupported(report) == {}
    return {each.kind: each for each in sorted(told(report), key=lambda x: x.size) if each.tone == "warning"}


def test_a_sound_model_is_told_what_was_searched_and_what_could_be_missed():
    report = simulate(m={"apart": 1.6}).eval.report(score="m", **EVERYTHING)
    assert [each.kind for each in report.findings] == ["operating_point", "nothing", "nothing"]
    assert "searched 9 segments of region and age and their crossings" in report.findings[1].text
    missed = float(re.search(r"up to (\S+) in AUC", report.findings[1].text)[1])
    # A fault half as large again is found, and one a third of that size is not.
    for size, found in ((1.5, True), (0.33, False)):
        apart = np.sqrt(2) * norm.ppf(norm.cdf(1.6 / np.sqrt(2)) - size * missed)
        frame = simulate(m={"apart": pl.when(region="West").then(apart).otherwise(1.6)})
        assert ("segment" in claims(frame, "m", segments=["region", "age"])) == found


@pytest.mark.parametrize(
    ("fault", "claim"),
    [
        ({"bias": 1.3}, "m over-predicts by 1.6 times"),
        ({"bias": -0.6}, "m under-predicts by 1.3 times"),
        ({"sharpness": 2}, "m is overconfident"),
    ],
)
def test_a_miscalibrated_model(fault, claim):
    frame = simulate(rows=8000, m={"apart": 1.6, **fault})
    found = claims(frame, "m", **EVERYTHING)
    assert found.keys() == {"calibration"}
    assert found["calibration"].claim == claim
    df = frame  # noqa: F841
    before, after = eval(found["calibration"].remedy.splitlines()[-1]).summary().row(0)[1:]
    assert f"from {before:.3f} to {after:.3f}" in found["calibration"].remedy


def test_a_segment_where_the_order_reverses():
    frame = simulate(rows=8000, old={"apart": 1.3}, new={"apart": pl.when(region="West").then(0.8).otherwise(2.0)})
    found = claims(frame, ["old", "new"], **EVERYTHING)
    assert {kind: each.claim for kind, each in found.items()} == {
        "reversal": "new is worse than old where region is West",
        "segment": "new ranks worse where region is West",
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


def test_a_weak_crossing_with_a_cut_point():
    weak = (pl.col("region") == "East") & (pl.col("age") > 70)
    frame = simulate(rows=30_000, m={"apart": pl.when(weak).then(0.4).otherwise(1.8)})
    report = frame.eval.report(score="m", segments=["region", "age", ("region", "sex")])
    rule = pl.sql_expr(report.tables["weak_spots"]["rule"][0])
    assert frame.filter(rule & weak).height > 0.85 * frame.filter(rule | weak).height
    assert [each.kind for each in report.findings if each.tone == "warning"] == ["segment"]
    assert report.tables["segments"].filter(pl.col("column").str.ends_with("sex")).height == 8


@pytest.mark.parametrize(
    ("score", "options", "claim"),
    [
        (pl.col("m") * pl.when(region="South").then(0.3).otherwise(1), {}, "m under-predicts where region is South"),
        (
            pl.col("m") * 100 - pl.when(region="South").then(40).otherwise(0),
            {"threshold": 50},
            "m misses more positives where region is South",
        ),
    ],
    ids=["probabilities", "margins"],
)
def test_scores_that_rank_well_but_are_shifted_in_a_segment(score, options, claim):
    frame = simulate(1, 12_000, m={"apart": 1.6}).with_columns(m=score)
    assert claims(frame, "m", segments=["region", "sex"], **options)["segment"].claim == claim


def test_an_optimal_model_is_not_blamed_for_a_base_rate():
    parts = [simulate(i, 8000, share, m={"apart": 1.3}).with_columns(region=i) for i, share in enumerate((0.04, 0.4))]
    report = pl.concat(parts).eval.report(score="m", segments="region", metric="f1")
    assert {each.tone for each in told(report) if each.section == "segments"} == {"neutral"}
    assert "base_rate" in [each.kind for each in report.findings]
    assert unsupported(report) == {}


@pytest.mark.parametrize(
    ("apart", "kind", "claim"),
    [
        (
            pl.when(pl.col("day") >= date(2025, 10, 6)).then(0.9).otherwise(1.7),
            "drift",
            "has done worse since 2025-10-06",
        ),
        (
            pl.when(pl.col("day").dt.week() == 20).then(0.1).otherwise(1.7),
            "outage",
            "did worse in the week of 2025-05-12",
        ),
        (2 - pl.col("day").dt.ordinal_day() / 365, "trend", "has got steadily worse since"),
    ],
)
def test_a_change_over_time(apart, kind, claim):
    found = claims(simulate(rows=30_000, m={"apart": apart}), "m", **EVERYTHING)
    assert found.keys() == {kind}
    assert found[kind].claim.startswith(f"m {claim}")


MONTH = pl.col("day").dt.month()


def test_a_lasting_drop_after_a_short_good_start():
    found = claims(simulate(1, 12_000, m={"apart": pl.when(MONTH >= 3).then(1).otherwise(2)}), "m", time="day")
    assert found["drift"].claim == "m has done worse since 2025-03-01"


def test_a_fault_that_goes_on_comes_first_and_names_the_model_that_is_now_better():
    new = pl.when(MONTH >= 11).then(0.3).when(region="West").then(1.4).otherwise(2)
    frame = simulate(1, 12_000, old={"apart": 1.3}, new={"apart": new})
    first = frame.eval.report(score=["old", "new"], time="day", segments="region").findings[0]
    assert first.claim == "new has done worse since 2025-11-01, and now trails old"


@pytest.mark.parametrize(("later", "claim"), [(0, "m has done better"), (-0.7, "m has under-predicted")])
def test_a_change_of_calibration_is_judged_against_what_was_before(later, claim):
    frame = simulate(1, 12_000, m={"apart": 1.6})
    odds = pl.col("m") / (1 - pl.col("m")) * pl.when(MONTH >= 9).then(later).otherwise(1.2).exp()
    report = frame.with_columns(m=odds / (1 + odds)).eval.report(score="m", time="day")
    assert [each.claim for each in told(report) if each.section == "time"] == [f"{claim} since 2025-09-01"]


def test_predictions_that_fail_beside_sound_scores():
    parts = [simulate(i, 6000, share, m={"apart": 2}).with_columns(shop=i) for i, share in enumerate((0.2, 0.35))]
    frame, flag = pl.concat(parts), (pl.col("m") > 0.5).cast(int)
    found = claims(frame.with_columns(p=flag * pl.col("shop")), "m", prediction="p", segments="shop")
    assert found["segment"].claim == "m misses more positives where shop is 0"
    assert "drift" in claims(frame.with_columns(p=flag * (MONTH < 10)), "m", prediction="p", time="day")
    assert claims(frame.with_columns(p=flag), "m", prediction="p", segments="shop") == {}


def test_a_different_mix_does_not_excuse_worse_recall_of_both_classes():
    cells = {"shop": [0] * 4 + [1] * 4, "label": [1, 1, 0, 0] * 2, "p": [1, 0, 1, 0] * 2}
    frame = pl.DataFrame(cells).with_columns(n=pl.Series([106, 75, 110, 418, 233, 86, 17, 264]))
    report = frame.eval.report("label", "p", count="n", segments="shop")
    assert [each.kind for each in told(report) if each.section == "segments"] == ["segment"]


def test_one_class_whose_probabilities_are_too_high():
    frame = class_scores(rows=3000)
    odds = frame["new"].struct.unnest().with_columns(pl.col("cat") * 10)
    scores = odds / odds.sum_horizontal()
    found = claims(frame.with_columns(m=scores.to_struct()), "m")
    times = scores["cat"].mean() / (frame["label"] == "cat").mean()
    assert found["calibration"].claim == f"m over-predicts by {times:.1f} times for the class cat"


def test_a_change_of_mix_is_not_decay():
    frame = simulate(rows=30_000, m={"apart": pl.when(sex="f").then(2.2).otherwise(0.8)}).with_row_index()
    frame = frame.filter(((pl.col("day") < date(2025, 7, 1)) == (pl.col("sex") == "f")) | (pl.col("index") % 4 == 0))
    report = frame.eval.report(score="m", time="day", segments=["region", "sex"])
    (finding,) = [each for each in told(report) if each.section == "time"]
    assert (finding.kind, finding.tone) == ("mix", "neutral")
    assert finding.claim.endswith("since 2025-07-01, but only because the shares of sex did")


def test_periods_whose_negatives_lack_labels_stay_out_of_the_totals():
    frame, late = simulate(rows=12_000, m={"apart": 1.5}), pl.col("day") >= date(2025, 11, 1)
    arrived = frame.with_columns(label=pl.when(~late | (pl.col("label") == 1)).then("label"))
    report = arrived.eval.report(score="m", time="day", missing="drop")
    assert [each.kind for each in told(report) if each.tone == "warning"] == ["labels"]
    assert report.tables["classes"]["count"].sum() == frame.filter(~late).height
    assert f"{frame.filter(late).height:,} dropped" in report.to_markdown()
    assert unsupported(report) == {}


def test_a_shift_in_prevalence():
    frame = simulate(rows=8000, m={"apart": 1.5}).with_row_index()
    frame = frame.filter((pl.col("day") < date(2025, 7, 1)) | (pl.col("label") == 1) | (pl.col("index") % 2 == 0))
    assert claims(frame, "m", time="day")["prevalence"].claim == "Positives have been commoner since 2025-07-01"


def test_accuracy_no_better_than_the_majority_class():
    frame = simulate(prevalence=0.05, m={"apart": 0.7}).with_columns(
        pl.col("label").replace_strict({0: "stay", 1: "leave"})
    )
    found = claims(frame, "m", positive="leave", metric="accuracy")
    assert found["majority"].claim == "m is not shown to have a better accuracy than the trivial baseline"
    assert claims(frame, "m", positive="leave") == {}


def test_scores_that_point_the_wrong_way():
    frame = simulate(m={"apart": 1.5}).with_columns(m=-pl.col("m"))
    assert "worse than chance" in claims(frame, "m")["chance"].claim


def test_costs_that_call_for_another_threshold():
    report = simulate(rows=8000, m={"apart": 1.5}).eval.report(score="m", threshold=0.5, costs={"fn": 9, "fp": 1})
    row = report.tables["recommended"].row(0, named=True)
    assert row["lower"] < 0.1 < row["upper"] < 0.2
    assert [each.kind for each in report.findings if each.tone == "warning"] == ["majority", "threshold"]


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


@pytest.mark.parametrize("costs", [{("fox", "cat"): 9, ("fox", "dog"): 9}, {("cat", "cat"): 3, ("dog", "fox"): 0.2}])
def test_the_baseline_cost_of_many_classes_is_that_of_the_cheapest_constant(costs):
    frame = pl.DataFrame({"label": ["cat"] * 60 + ["dog"] * 30 + ["fox"] * 10}).with_columns(
        m=pl.col("label").reverse()
    )
    each = {x: np.mean([costs.get((y, x), y != x) for y in frame["label"]]) for x in ("cat", "dog", "fox")}
    report = frame.eval.report("label", "m", costs=costs)
    assert report.tables["scorecard"].filter(metric="cost")["baseline"].item() == pytest.approx(min(each.values()))
    assert min(each.values()) < each["cat"]
    assert f"cheapest constant, always predicting {min(each, key=each.get)}." in report.to_markdown()


def test_the_runner_up_is_searched_for_weak_segments_and_miscalibration_too():
    old = {"apart": pl.when(region="East").then(0.4).otherwise(1.4), "bias": 1}
    report = simulate(rows=8000, old=old, new={"apart": 1.8}).eval.report(score=["old", "new"], segments="region")
    warnings = [each.claim for each in report.findings if each.tone == "warning"]
    assert sorted(warnings) == ["old over-predicts by 1.6 times", "old ranks worse where region is East"]


def test_predictions_alone_are_tested_against_chance():
    frame = class_scores().with_columns(noise=pl.col("new_class").shuffle(0))
    found = frame.eval.report("label", "new_class").findings
    assert [each.kind for each in found] == ["operating_point"]
    right = pl.col("label") == pl.col("new_class")
    recall, precision = (frame.group_by(x).agg(share=right.mean())["share"].mean() for x in ("label", "new_class"))
    assert f"finds {recall:.1%} of the rows, and {precision:.1%} of its predictions" in found[0].claim
    noise = frame.eval.report("label", "noise").findings
    assert noise[0].claim == "noise is not shown to predict better than chance"
    assert all(each.tone != "good" for each in noise)


def test_scores_with_no_default_threshold_get_a_recommended_one():
    report = simulate(m={"apart": 1.5}).with_columns(m=(10 * pl.col("m")).round()).eval.report(score="m")
    at = report.tables["recommended"]["threshold"].item()
    assert [each.claim for each in report.findings] == [f"m does best at threshold {at:g}"]


def test_unknown_answers_are_quoted_only_if_they_recur():
    frame = class_scores().with_row_index()
    strays = pl.when(pl.col("index") < 12).then(pl.lit("No idea")).when(index=12).then(pl.lit("Jo's secret"))
    report = frame.with_columns(m=strays.otherwise("new_class")).eval.report("label", "m")
    (finding,) = [each for each in report.findings if each.kind == "unknown"]
    assert finding.evidence == '13 rows, most often "No idea"'
    assert "secret" not in str(report.to_dict())


def test_a_weak_class():
    frame = class_scores().with_row_index()
    missed = (pl.col("label") == "fox") & (pl.col("index") % 2 == 0)
    frame = frame.with_columns(m=pl.when(missed).then(pl.lit("dog")).otherwise("new_class"))
    warnings = [each.claim for each in frame.eval.report("label", "m").findings if each.tone == "warning"]
    assert warnings == ["m is weakest on the class fox"]


def test_noise_yields_no_finding_among_many_segments():
    found = []
    for seed in range(5, 8):
        frame = simulate(seed, a={"apart": 1.4}, b={"apart": 1.4}).with_columns(shop=(pl.row_index() % 80).cast(str))
        each = claims(frame, ["a", "b"], **EVERYTHING | {"segments": ["shop", "region"]})
        found += each.values()
    assert found == []


def test_at_most_eight_findings_with_warnings_first_and_the_leaders_before_the_rest():
    models = {f"m{i}": {"apart": 1 + i / 5, "bias": 1} for i in range(9)}
    report = simulate(rows=2000, **models).eval.report(score=list(models))
    assert [each.tone for each in report.findings] == ["warning"] * 8
    assert report.findings[0].model == report.verdict.model == "m8"
    assert {each.kind for each in told(report) if each.tone == "warning"} <= set(KINDS)
