"""Comparing models from their results over folds or data sets."""

from typing import Any

import numpy as np

from polarseval.errors import EvalError
from polarseval.inference.paired import t_test
from polarseval.numeric.traced import Array

TESTS = ("paired_t", "corrected_t", "5x2cv", "wilcoxon", "bayes")
ALTERNATIVES = ("two-sided", "greater", "less")
# Differences this small beside the results are rounding.
ROUNDING = 1e-13


def compare_runs(
    a: Array, b: Array, test: str, alternative: str, share: float | None, rope: float, level: float
) -> dict[str, Any]:
    """The result columns for one pair of models, from their results in the same runs."""
    from scipy.special import stdtr

    noise = ROUNDING * max(np.abs(a).max(initial=0), np.abs(b).max(initial=0))
    gaps = np.where(np.abs(a - b) <= noise, 0.0, a - b)
    runs = np.float64(len(gaps))
    mean = gaps.sum() / runs
    if test == "wilcoxon":
        return {"difference": mean, **_wilcoxon(gaps, noise, alternative)}
    if test == "5x2cv":
        if len(gaps) != 10:
            raise EvalError(
                f"5x2cv needs 5 repeats of 2 folds, but there are {len(gaps)} runs. Use corrected_t for others."
            )
        centre, error, dof = gaps[0], np.sqrt((np.diff(gaps.reshape(5, 2)) ** 2).mean() / 2), np.float64(5)
    else:
        overlap = share / (1 - share) if share is not None and test != "paired_t" else 0
        centre, error, dof = mean, np.sqrt(((gaps - mean) ** 2).sum() / (runs - 1) * (1 / runs + overlap)), runs - 1
    error = error if error > noise else np.float64("nan")
    one_sided = alternative != "two-sided" and test != "bayes"
    lower, upper, statistic, p_value = t_test(centre, error, dof, 2 * level - 1 if one_sided else level)
    if test == "5x2cv":
        # Its statistic is of the first fold's gap, so it gives no interval for the mean.
        lower = upper = np.nan
    columns = {
        "difference": mean,
        "lower": lower,
        "upper": upper,
        "statistic": statistic,
        "df": dof if runs > 1 else np.nan,
    }
    if test == "bayes":
        below, above = stdtr(dof, (-rope - mean) / error), stdtr(dof, (mean - rope) / error)
        return columns | {
            "p_value": np.nan,
            "p_greater": above,
            "p_rope": np.maximum(1 - above - below, 0),
            "p_less": below,
        }
    if one_sided:
        p_value = stdtr(dof, -statistic if alternative == "greater" else statistic)
        columns["upper" if alternative == "greater" else "lower"] = np.nan
    return columns | {"p_value": 1.0 if runs > 1 and not gaps.any() else p_value}


def _wilcoxon(gaps: Array, noise: float, alternative: Any) -> dict[str, Any]:
    from scipy.stats import wilcoxon

    statistic: Any
    p_value: Any
    statistic, p_value = np.nan, 1.0 if len(gaps) else np.nan
    if gaps.any():
        # Rounded, so that equal differences tie.
        statistic, p_value = wilcoxon(np.round(gaps / (10 * noise)), alternative=alternative)
    return {"lower": np.nan, "upper": np.nan, "statistic": statistic, "df": np.nan, "p_value": p_value}


def friedman(results: Array, level: float) -> dict[str, Any]:
    """Mean ranks, Friedman's test and Nemenyi's critical difference. `results` is (runs, models), lowest best."""
    from scipy.stats import chi2, rankdata, studentized_range

    runs, models = np.float64(results.shape[0]), results.shape[1]
    ranks = rankdata(results, axis=1)
    centred = ranks - (models + 1) / 2
    statistic = (models - 1) * (centred.sum(axis=0) ** 2).sum() / (centred**2).sum() if runs > 1 else np.nan
    critical = studentized_range.ppf(level, models, np.inf) * np.sqrt(models * (models + 1) / (12 * runs))
    return {
        "mean_rank": ranks.sum(axis=0) / runs,
        "statistic": np.full(models, statistic),
        "p_value": np.full(models, 1.0 if runs > 1 and not centred.any() else chi2.sf(statistic, models - 1)),
        "critical_difference": np.full(models, critical),
    }
