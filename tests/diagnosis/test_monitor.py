"""`monitor`: its numbers against plain computations, planted faults, steady years and bad input."""

from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy.special import expit
from scipy.stats import chi2_contingency
from sklearn.metrics import roc_auc_score

from polarseval import EvalError
from polarseval.diagnosis.stability import chi_squared

WEEK = pl.col("week")
ALL = ["auc", "f1", "observed_expected", "psi", "mean_score", "selection_rate", "labelled"]


def log(kept=lambda week: 1.0, shift=lambda week: 0.0, rows=26_000, seed=0, base=-1.0):
    """Half a year, whose scores keep so much of the signal in each week, and are shifted by so much in log odds."""
    random = np.random.default_rng(seed)
    week, odds = random.integers(0, 26, rows), random.normal(0, 1.6, rows)
    seen = kept(week) * odds + np.sqrt(1 - kept(week) ** 2) * random.normal(0, 1.6, rows) + shift(week)
    columns = {"week": week, "label": random.random(rows) < expit(odds + base), "score": expit(seen + base)}
    return pl.DataFrame(columns | {"g": random.integers(0, 2, rows), "u": random.random(rows)})


def watch(frame, metrics="auc", **options):
    return frame.eval.monitor(**{"time": "week", "metrics": metrics} | options)


def episodes(found):
    told = found.drop_nulls("pattern").group_by("pattern", "since", "pooled_status", maintain_order=True)
    return told.agg(pl.max("period")).select("pattern", "since", "period", "pooled_status").rows()


@pytest.mark.parametrize(
    ("kept", "told"),
    [
        (lambda week: 1.0, []),
        (lambda week: 1.0 * (week != 9), [("outage", 9, 9, "worse")]),
        (lambda week: 1.0 * (week != 0), [("outage", 0, 0, "worse")]),
        (lambda week: 1.0 * ((week >= 4) & (week < 25)), [("outage", 0, 3, "worse"), ("outage", 25, 25, "worse")]),
        (lambda week: 1.0 - 0.5 * (week >= 5), [("step", 5, 25, "worse")]),
        (lambda week: 1.0 - 0.5 * (week < 14), [("step", 14, 25, "better")]),
        (
            lambda week: 1.0 - 0.4 * (week >= 9) - 0.6 * (week == 25),
            [("step", 9, 24, "worse"), ("outage", 25, 25, "worse")],
        ),
        (lambda week: 1.0 - week / 40, [("trend", 0, 25, "worse")]),
        (lambda week: (1.0 - week / 40) * (week != 12), [("trend", 0, 25, "worse"), ("outage", 12, 12, "worse")]),
    ],
)
def test_patterns_are_told_apart(kept, told):
    assert episodes(watch(log(kept))) == told


def test_a_step_too_small_for_any_period_is_found_and_measured():
    frame = log(lambda week: 1 - 0.07 * (week >= 13), seed=5)
    found = watch(frame)
    step = found.filter(pattern="step")
    assert set(found["status"]) == {"ok"}
    assert step["pooled_p"][0] < 0.05
    for column, rows in (("pooled", step["since"][0] <= WEEK), ("reference", step["since"][0] > WEEK)):
        assert step[column][0] == pytest.approx(roc_auc_score(*frame.filter(rows)["label", "score"]))


def test_a_trend_has_the_slope_of_its_line_across_a_gap():
    found = watch(log(lambda week: 1 - week / 40).filter(~WEEK.is_between(10, 15)))
    assert found["slope"][0] == pytest.approx(np.polyfit(found["period"], found["value"], 1)[0], rel=0.03)


def test_values_and_intervals_are_those_of_metrics():
    frame, names = log(rows=3000), ["auc", "f1", "selection_rate", "log_loss"]
    expected = frame.eval.metrics(metrics=names, by="week", ci=0.9).select(
        WEEK.alias("period"), "metric", "value", "lower", "upper"
    )
    assert_frame_equal(watch(frame, names, ci=0.9).select(expected.columns), expected)


def test_psi_and_mean_score_need_no_label():
    frame = log(shift=lambda week: 0.6 * (week == 20)).drop("label").head(20_000)
    frame = frame.with_columns(old=WEEK < 8).filter(~pl.col("old") | (pl.col("old").cum_sum() <= 5000))
    found = watch(frame, ["psi", "mean_score"], reference="old").filter(period=20)
    old, new = frame.filter("old")["score"], frame.filter(week=20)["score"]
    edges = [0, *np.quantile(old, np.arange(1, 10) / 10, method="higher"), 1]
    p, q = (np.histogram(x, edges)[0] / len(x) for x in (new, old))
    assert found["value"].to_list() == pytest.approx([((p - q) * np.log(p / q)).sum(), new.mean()], rel=0.01)
    assert found["reference"].to_list() == pytest.approx([0, old.mean()])
    assert found["status"].to_list() == ["shifted", "shifted"]


def test_shares_of_equal_sides_get_pearsons_test():
    a, b = np.array([30.0, 50, 20]), np.array([45.0, 25, 30])
    expected = chi2_contingency([a, b])
    assert chi_squared(np.r_[100, a, a], np.r_[100, b, b]) == pytest.approx((expected.dof, expected.statistic))


@pytest.mark.parametrize(("before", "after", "status"), [(0, 0.6, "worse"), (0, -0.6, "worse"), (0.6, 0, "better")])
def test_a_metric_with_a_target_is_worse_further_from_it(before, after, status):
    frame = log(shift=lambda week: np.where(week < 24, before, after))
    assert episodes(watch(frame, "observed_expected")) == [("outage", 24, 25, status)]


def test_a_reference_may_cut_through_periods():
    frame, reference = log(lambda week: 1 - 0.5 * (week >= 4)), WEEK + pl.col("u") < 3.5
    found = watch(frame, reference=reference)
    assert found["reference"][0] == pytest.approx(roc_auc_score(*frame.filter(reference)["label", "score"]))
    assert found["status"].to_list() == ["ok"] * 4 + ["worse"] * 22
    assert episodes(found) == [("step", 4, 25, "worse")]


def test_late_negatives_raise_no_alarm_even_where_few_are_missing():
    # A million rows a week, of which the later weeks lack ever more negatives.
    cells = pl.DataFrame({"label": [True, True, False, False], "score": [0.8, 0.2] * 2, "n": [80, 20, 100, 800]})
    cells = cells.join(pl.DataFrame({"week": range(12)}), how="cross")
    late = pl.when(~pl.col("label")).then(pl.col("n") * 2 ** (WEEK - 2).clip(0)).otherwise(0) * (WEEK > 2)
    frame = pl.concat(
        [cells.with_columns(n=1000 * pl.col("n") - late), cells.with_columns(label=None, n=late)],
        how="vertical_relaxed",
    )
    found = watch(frame, [*ALL, "precision", "prevalence"], count="n")
    assert episodes(found) == []
    assert found.filter(metric="precision")["status"].to_list() == ["ok"] * 9 + ["unlabelled"] * 3
    newest = found.filter(period=11).drop_nulls("value")
    assert newest["metric"].to_list() == ["psi", "mean_score", "selection_rate", "labelled"]
    assert episodes(watch(frame.drop_nulls().filter(WEEK < 9), "precision", count="n"))


def test_a_shortfall_that_no_single_period_shows_raises_no_alarm():
    cells = pl.DataFrame({"label": [True, True, False, False, None], "score": [0.8, 0.2, 0.8, 0.2, 0.5]})
    weeks = [[120, 30, 30, 120, 2700]] * 20 + [[120, 30, 20, 80, 2750]] * 20
    frame = pl.concat(cells.with_columns(week=week, n=pl.Series(n)) for week, n in enumerate(weeks))
    found = watch(frame, ["precision", "prevalence"], count="n")
    assert episodes(found) == []
    assert set(found["status"]) == {"ok"}


def test_times_in_the_wrong_unit_are_refused():
    with pytest.raises(EvalError, match="years outside"):
        log(rows=50).eval.monitor(time=(WEEK + 1_700_000).mul(10).cast(pl.Date))


def test_an_outage_of_most_periods_is_one_episode():
    assert episodes(watch(log(lambda week: 1.0 * ((week < 4) | (week > 20))))) == [("outage", 4, 20, "worse")]


def test_a_steady_audit_is_compared_and_a_few_gaps_hide_no_outage():
    frame = log(lambda week: 1.0 * (week != 9))
    for labelled in (pl.col("u") < 0.3, (pl.col("u") < 0.95) | (WEEK != 9)):
        assert episodes(watch(frame.with_columns(label=pl.when(labelled).then("label")))) == [("outage", 9, 9, "worse")]
    for labelled in (pl.col("label"), pl.lit(False)):
        assert set(watch(frame.with_columns(label=pl.when(labelled).then("label")))["status"]) == {"unlabelled"}


def test_clusters_that_span_periods_raise_no_alarm():
    visits = log(rows=600).join(pl.DataFrame({"day": range(30)}), how="cross").with_columns(WEEK + pl.col("day") // 10)
    assert episodes(watch(visits, ALL))
    assert episodes(watch(visits, ALL, cluster="u")) == []


def test_steady_runs_seldom_raise_an_alarm():
    runs = log(rows=200_000, base=-2.5).with_columns(run=(pl.col("u") * 100).floor())
    alarms = watch(runs, ["auc", "recall", "psi"], by="run", every=1, ci=0.8).drop_nulls("pattern")["run"].n_unique()
    assert 0 < alarms <= 20


def test_counts_weights_order_groups_models_and_laziness_change_nothing():
    frame = log(lambda week: 1 - 0.8 * (week > 20), rows=4000).with_columns(
        n=1 + pl.col("g"), w=0.5 + pl.col("u"), other=1 - pl.col("score"), label=pl.when(WEEK != 3).then("label")
    )
    expected = watch(frame, ALL, weight="w", count="n", every=2)
    assert episodes(expected)
    repeated = frame[np.repeat(np.arange(frame.height), frame["n"])].sample(fraction=1, shuffle=True, seed=1)
    assert_frame_equal(watch(repeated.lazy(), ALL, weight=pl.col("w") * 7, every=2).collect(), expected)
    both = pl.concat([frame.with_columns(g=0), frame.head(900).with_columns(WEEK + 4, g=1)])
    found = watch(both, ALL, weight="w", count="n", every=2, by="g", score=["other", "score"])
    assert_frame_equal(found.filter(g=0, model="score").drop("g", "model"), expected)


WARSAW = ZoneInfo("Europe/Warsaw")


@pytest.mark.parametrize(
    ("times", "every", "starts"),
    [
        ([date(2026, 1, 4), date(2026, 1, 5), date(2026, 1, 11)], "1w", [date(2025, 12, 29), date(2026, 1, 5)]),
        ([date(2026, 1, 1), date(2026, 2, 1)], None, [date(2026, 1, 1), date(2026, 2, 1)]),
        (
            [datetime(2026, 3, 29, 23, 30, tzinfo=WARSAW), datetime(2026, 3, 30, 0, 30, tzinfo=WARSAW)],
            timedelta(days=1),
            [datetime(2026, 3, 29, tzinfo=WARSAW), datetime(2026, 3, 30, tzinfo=WARSAW)],
        ),
        ([0.3, 0.39, -0.05], 0.1, [-0.1, 0.3]),
        ([-1, 0, 9, 10], 10, [-10, 0, 10]),
        ([7], None, [7]),
    ],
)
def test_periods(times, every, starts):
    found = watch(pl.DataFrame({"week": times, "label": 1, "prediction": 1}), "accuracy", every=every)
    assert found["period"].to_list() == starts


def test_defaults():
    frame = log().with_columns(week=pl.datetime(2026, 1, 5) + pl.duration(hours=(WEEK + pl.col("u")) * 168))
    found = watch(frame, None)
    assert found["period"].unique().sort().diff().drop_nulls().to_list() == [timedelta(weeks=1)] * 25
    assert found["metric"][:4].to_list() == ["auc", "observed_expected", "psi", "labelled"]
    decided = frame.select("week", "label", prediction=pl.col("score") > 0.5)
    assert watch(decided, None)["metric"][:3].to_list() == ["accuracy", "selection_rate", "labelled"]
    assert_frame_equal(watch(frame.clear(), None), found.clear())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"time": WEEK.cast(pl.String)}, "parse text"),
        ({"time": pl.when(WEEK > 0).then(WEEK)}, "'week' has .* missing"),
        ({"time": 1 / WEEK}, "infinite"),
        ({"every": "1w"}, "positive whole number"),
        ({"time": WEEK.cast(pl.Date), "every": "1h"}, "whole days"),
        ({"time": WEEK.cast(pl.Datetime), "every": "1mo1d"}, "a duration such as"),
        ({"time": "u", "every": 1e-9}, "the limit is 5,000"),
        ({"reference": "week"}, "whether each row belongs"),
        ({"reference": WEEK < 0}, "none of the rows"),
        ({"metrics": "precision_at_k", "k": 5}, "top places"),
        ({"metrics": []}, "is empty"),
        ({"metrics": "labeled"}, "Did you mean 'labelled'"),
        ({"threshold": 0.3}, "would change nothing"),
        ({"ci_method": "wilson"}, "suits none"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(EvalError, match=message):
        watch(log(rows=6000), **options)
