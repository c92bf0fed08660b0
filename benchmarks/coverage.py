"""How often default intervals hold the truth, and how often default tests reject a true null. Prints Markdown.

The rows are simulated. A normal margin separates the classes by 1.2 standard deviations (AUC 0.80), and scores are its
calibrated probabilities. Weights are log-normal. Clusters have five rows that share part of their label and margin.
"""

import argparse
from itertools import product

import numpy as np
import polars as pl
from scipy.special import expit, logit, ndtri

import polarseval  # noqa: F401

SEPARATION = 1.2
CLUSTER = 5
DESIGNS = {"plain": {}, "weighted": {"weight": "w"}, "clustered": {"cluster": "c"}}
INTERVALS = [
    "accuracy",
    "precision",
    "recall",
    "specificity",
    "f1",
    "balanced_accuracy",
    "kappa",
    "mcc",
    "auc",
    "average_precision",
    "log_loss",
    "brier",
]
TESTS = ["accuracy", "f1", "mcc", "auc", "average_precision", "log_loss"]
SEGMENTS = ["accuracy", "f1", "auc", "log_loss"]
ROWS_AT_ONCE = 2_000_000
TRUTH_ROWS = 8_000_000


def simulate(rng, rows, runs, positives, design):
    """`runs` data sets of two equally good models, `p` and `q`, with two columns of noise to segment by."""
    size = rows * runs

    def noise(shared):
        own = rng.normal(size=size)
        if design != "clustered":
            return own
        return np.sqrt(shared) * rng.normal(size=size // CLUSTER).repeat(CLUSTER) + np.sqrt(1 - shared) * own

    label, common = noise(0.3) < ndtri(positives), noise(0.3)
    margins = {name: SEPARATION * label + 0.8 * common + 0.6 * noise(0.3) for name in "pq"}
    scores = {name: expit(SEPARATION * (x - SEPARATION / 2) + logit(positives)) for name, x in margins.items()}
    index = np.arange(size)
    return pl.DataFrame(
        {"run": index // rows, "y": label, **scores, "w": rng.lognormal(0, 0.5, size), "c": index % rows // CLUSTER}
        | {"few": rng.integers(0, 3, size), "many": rng.choice(10, size, p=np.arange(1, 11) / 55)}
    )


def scenario(rows, positives, design, runs, parts, intervals):
    """Percentages by name, for one kind of data set."""
    rng = np.random.default_rng([rows, int(positives * 100), list(DESIGNS).index(design)])
    options = {"threshold": 1.5 * positives}
    population = simulate(rng, TRUTH_ROWS, 1, positives, "plain")
    truth = population.eval.metrics("y", score="p", metrics=intervals, **options).select("metric", truth="value")
    options |= {"by": "run", **DESIGNS[design]}
    found = []
    for _ in range(0, runs, batch := min(ROWS_AT_ONCE // rows, runs)):
        frame = simulate(rng, rows, batch, positives, design)
        if "intervals" in parts:
            result = frame.eval.metrics("y", score="p", metrics=intervals, ci=0.95, **options).join(truth, "metric")
            found.append(
                result.select(
                    part=pl.lit("intervals"), metric="metric", hit=pl.col("truth").is_between("lower", "upper")
                )
            )
        for name in TESTS if "tests" in parts else ():
            result = frame.eval.compare("y", score=["p", "q"], metric=name, **options)
            found.append(result.select(part=pl.lit("tests"), metric="metric", hit=pl.col("p_value") < 0.05))
        for name in SEGMENTS if "segments" in parts else ():
            result = frame.eval.segments("y", score="p", segments=["few", "many"], metric=name, **options)
            result = result.group_by("run").agg(hit=(pl.col("p_adjusted") < 0.05).any())
            found.append(result.select(part=pl.lit("segments"), metric=pl.lit(name), hit="hit"))
    shares = pl.concat(found).group_by("part", "metric").agg(100 * pl.col("hit").mean())
    return {(part, name): share for part, name, share in shares.rows()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", nargs="+", type=int, default=[300, 10_000])
    parser.add_argument("--runs", type=int, default=4000, help="data sets of each kind; half as many past 1,000 rows")
    parser.add_argument("--parts", nargs="+", default=["intervals", "tests", "segments"])
    parser.add_argument("--metrics", nargs="+", default=INTERVALS, help="whose intervals to check")
    arguments = parser.parse_args()
    kinds = list(product(arguments.rows, (0.05, 0.3), DESIGNS))
    results = [
        scenario(*kind, arguments.runs // (1 + (kind[0] > 1000)), arguments.parts, arguments.metrics) for kind in kinds
    ]
    for part, names in {"intervals": arguments.metrics, "tests": TESTS, "segments": SEGMENTS}.items():
        if part in arguments.parts:
            print(f"\n| Rows | Positives | Design | {' | '.join(names)} |\n" + "|---" * (3 + len(names)) + "|")
            for (rows, positives, design), shares in zip(kinds, results, strict=True):
                cells = " | ".join(f"{shares[part, name]:.1f}" for name in names)
                print(f"| {rows:,} | {positives:.0%} | {design} | {cells} |")


if __name__ == "__main__":
    main()
