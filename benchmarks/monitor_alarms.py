"""How often `monitor` raises an alarm, on simulated years of weeks: `python -m benchmarks.monitor_alarms`.

Steady designs should raise one in at most 5% of runs. Faulty ones should name the planted pattern.
"""

import argparse

import numpy as np
import polars as pl
from scipy.special import expit

import polarseval  # noqa: F401

METRICS = ["auc", "average_precision", "f1", "accuracy", "log_loss", "observed_expected", "ece", "calibration_slope"]
METRICS += ["psi", "mean_score", "selection_rate", "prevalence", "precision", "recall", "mcc", "ks", "brier"]
STEADY = ["plain", "small", "rare", "weights", "down-sampled", "customers", "visits", "growing", "late", "reference"]
# How much of the scores' signal each week keeps, and the pattern that this makes.
FAULTS = {
    "dead week": (lambda week: 1.0 * (week != 30), "outage"),
    "newest week dead": (lambda week: 1.0 * (week != 51), "outage"),
    "small step": (lambda week: 1 - 0.1 * (week >= 30), "step"),
    "slow decline": (lambda week: 1 - 0.2 * week / 52, "trend"),
}


def steady(random, design):
    """A year in which nothing changes, with a short first and last week; and the options that it needs."""
    rows = {"small": 2000, "down-sampled": 100_000}.get(design, 20_000)
    day = 364 * random.random(rows) ** (0.35 if design == "growing" else 1)
    odds = random.normal({"rare": -5.5, "down-sampled": -4}.get(design, -1), 1.6, rows)
    hidden, extra, options = 0, {}, {}
    if design in ("customers", "visits"):
        # Customers of unequal size return all year, and visits come within three weeks of each other.
        who = (2000 * random.random(rows) ** 2).astype(int)
        odds, hidden = 0.7 * odds + random.normal(size=2000)[who], random.normal(size=2000)[who]
        day = day if design == "customers" else 343 * random.random(2000)[who] + 21 * random.random(rows)
        extra, options = {"who": who}, {"cluster": "who"}
    date = np.datetime64("2026-01-04") + (day * 359 / 364).astype(int)
    label = random.random(rows) < expit(odds + hidden)
    frame = pl.DataFrame({"date": date, "label": label, "score": expit(odds), **extra})
    if design == "weights":
        return frame.with_columns(w=random.lognormal(size=rows)), {"weight": "w"}
    if design == "down-sampled":
        kept = frame.with_columns(w=np.where(label, 1, 20)).filter(label | (random.random(rows) < 1 / 20))
        return kept, {"weight": "w"}
    if design == "late":
        arrived = day + random.exponential(np.where(label, 2, 40)) < 364
        return frame.with_columns(label=pl.when(pl.Series(arrived)).then("label")), {}
    return frame, {"reference": pl.col("date") < pl.date(2026, 3, 5)} if design == "reference" else options


def false_alarm(random, design):
    frame, options = steady(random, design)
    metrics = random.choice(METRICS, random.integers(1, 5), replace=False).tolist()
    found = frame.eval.monitor(time="date", every="1w", metrics=metrics, score="score", **options)
    return found.drop_nulls("pattern")["metric"].unique().to_list()


def patterns(random, kept, rows=50_000):
    week, odds = random.integers(0, 52, rows), random.normal(0, 1.6, rows)
    blurred = kept(week) * odds + np.sqrt(1 - kept(week) ** 2) * random.normal(0, 1.6, rows)
    frame = pl.DataFrame({"week": week, "label": random.random(rows) < expit(odds - 1), "score": expit(blurred - 1)})
    return set(frame.eval.monitor(time="week")["pattern"].drop_nulls())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("designs", nargs="*", default=[*STEADY, *FAULTS])
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    random = np.random.default_rng(args.seed)
    for design in args.designs:
        if design in FAULTS:
            kept, pattern = FAULTS[design]
            found = [patterns(random, kept) for _ in range(args.runs)]
            named = np.mean([pattern in each for each in found])
            print(f"{design}: an alarm in {np.mean([*map(bool, found)]):.1%}, called {pattern} in {named:.1%}")
        else:
            found = [false_alarm(random, design) for _ in range(args.runs)]
            blamed = ", ".join(sorted(name for each in found for name in each))
            print(f"steady, {design}: an alarm in {np.mean([*map(bool, found)]):.1%} ({blamed})")


if __name__ == "__main__":
    main()
