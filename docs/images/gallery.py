"""Rebuild the pictures of docs/charts.md from simulated data: `python docs/images/gallery.py`."""

from pathlib import Path

import numpy as np
import polars as pl

import polarseval
from polarseval import charts

HERE = Path(__file__).parent
MODELS = ["old", "new"]


def of_predictions(df: pl.DataFrame) -> dict[str, charts.Chart]:
    plot, both = df.eval.plot, ("churned", MODELS)
    month = pl.col("date").dt.truncate("1mo").alias("period")
    old, new = map(pl.col, MODELS)
    blends = [((1 - share) * old + share * new).alias(f"{share:.0%} new") for share in (0.5, 0.8)]
    ratios = [
        df.eval.best_threshold(*both, criterion="cost", costs={"fn": ratio, "fp": 1}).select(
            "model", pl.lit(ratio, pl.Float64).alias("ratio"), "threshold"
        )
        for ratio in (0.5, 1, 2, 4, 8, 16)
    ]
    return {
        "roc": plot.roc(*both, ci=0.95, threshold=0.3),
        "pr": plot.pr(*both, threshold=0.3),
        "det": plot.det(*both),
        "gains": plot.gains(*both),
        "lift": plot.lift(*both),
        "calibration": plot.calibration(*both, ci=0.95),
        "scores": plot.scores("churned", "new", threshold=0.3),
        "thresholds": plot.thresholds("churned", "new", threshold=0.3),
        "cost_curve": plot.cost_curve(*both),
        "decision_curve": plot.decision_curve(*both, ci=0.95),
        "risk_coverage": plot.risk_coverage(*both, max_risk=0.06, ci=0.95),
        "calibrate": plot.calibrate("churned", "old", ci=0.95),
        "smooth": plot.calibration(*both, binning="smooth", ci=0.95),
        "leaderboard": plot.leaderboard("churned", score=[*MODELS, *blends]),
        "confusion": plot.confusion("churned", score="new", normalize="label"),
        "per_class": plot.per_class("churned", score=MODELS, ci=0.95),
        "metrics": plot.metrics(
            "churned", score=MODELS, metrics=["auc", "precision", "recall", "f1", "kappa"], ci=0.95
        ),
        "compare": plot.compare("churned", score=MODELS, metric="auc"),
        "segments": plot.segments("churned", score="new", segments=["region", "plan"]),
        "over_time": charts.over_time(
            df.eval.metrics("churned", score=MODELS, metrics=["auc", "brier"], by=month, ci=0.95)
        ),
        "threshold_by_cost": charts.threshold_by_cost(pl.concat(ratios), ratio=4),
    }


def of_changes() -> dict[str, charts.Chart]:
    """A dead week in February. From April more rows come by the web, and the model fails on the young in the west."""
    random, n = np.random.default_rng(0), 100_000
    day, age, west = random.integers(0, 182, n), random.integers(18, 80, n), random.random(n) < 0.25
    web = random.random(n) < np.where(day >= 91, 0.6, 0.2)
    odds = random.normal(-1, np.where(web, 1, 2))
    broken = (day // 7 == 6) | ((day >= 91) & west & (age <= 40))
    log = pl.DataFrame(
        {
            "date": np.datetime64("2026-01-05") + day,
            "channel": np.where(web, "web", "shop"),
            "region": np.where(west, "west", "east"),
            "age": age,
            "label": random.logistic(size=n) < odds,
            "score": 1 / (1 + np.exp(-np.where(broken, random.permutation(odds), odds))),
        }
    )
    later, features = pl.col("date") >= pl.date(2026, 4, 6), ["channel", "region", "age"]
    return {
        "monitor": log.eval.plot.monitor(time="date", metrics=["auc", "psi"]),
        "explain_change": log.filter(day // 7 != 6).eval.plot.explain_change(after=later, features=features),
        "weak_spots": log.filter(later).eval.plot.weak_spots(features=features),
    }


def of_experiments() -> dict[str, charts.Chart]:
    random = np.random.default_rng(0)
    a, b = random.normal(size=(2, 300))
    inside = a**2 + b**2 + random.normal(0, 0.4, 300) < 1.4
    ring = pl.DataFrame({"a": a, "b": b, "label": np.where(inside, "inside", "outside")})
    models = {"quadratic": polarseval.LogisticRegression(l2=0.1, degree=2, positive="inside"), "1R": polarseval.OneR()}
    fitted = polarseval.LogisticRegression(degree=2, positive="inside").fit(ring.select("a", "b"), ring["label"])
    runs = pl.DataFrame({"model": np.repeat(["forest", "svm", "logit", "1R"], 12), "dataset": np.tile(range(12), 4)})
    runs = runs.with_columns(test=random.normal(np.repeat([0.86, 0.85, 0.83, 0.78], 12), 0.015))
    return {
        "rank_models": runs.eval.plot.rank_models("test"),
        "folds": charts.folds(runs.with_columns(train=pl.col("test") * 0.3 + 0.64), metric="accuracy"),
        "learning_curve": ring.eval.plot.learning_curve(models),
        "decision_regions": ring.eval.plot.decision_regions(fitted, probability=True),
        "odds_ratios": charts.odds_ratios(fitted.coefficients()),
    }


if __name__ == "__main__":
    sample = pl.read_csv(HERE.parents[1] / "reports" / "predictions.csv", try_parse_dates=True)
    for name, chart in (of_predictions(sample) | of_changes() | of_experiments()).items():
        (HERE / f"{name}.svg").write_text(polarseval.embed(chart, "svg"), encoding="utf-8")
