"""How often the intervals of `explain_change` hold, on simulated rows: `python -m benchmarks.change_coverage`.

The truth is the metric on a million rows of each of three populations: the earlier one, the later mix with the
earlier model, and the later one.
"""

import argparse

import numpy as np
import polars as pl
from scipy.special import expit

import polarseval  # noqa: F401

METRICS = ["auc", "f1", "log_loss", "average_precision", "accuracy", "observed_expected"]
DESIGNS = ["no change", "channel", "age", "crossing", "new value", "weights", "clusters", "small", "decay"]
FEATURES = ["channel", "age", "region", "noise", "id"]


def population(random, rows, design, later, decayed=False):
    """The model ranks worse on the web, on the young and in a new region, and worse still on the young on the web."""
    who = np.arange(rows) // (5 if design == "clusters" else 1)
    moved = later and design not in ("no change", "age", "crossing", "new value")
    age = random.normal(45 - 8 * (later and design == "age"), 12, rows)[who]
    web = random.random(rows)[who] < (0.7 if moved else 0.3)
    if design == "crossing":
        # Each column keeps its shares, but the web's rows become the young ones.
        age = random.choice([25, 60], rows)
        web = random.random(rows) < (np.where(age == 25, 0.85, 0.15) if later else 0.5)
    region = random.choice(["north", "south", "west", "new"][: 3 + (later and design == "new value")], rows)
    signal = 2.2 - 0.7 * web - 0.8 * expit((40 - age) / 5) * (1 + 0.5 * web) - 0.3 * (region == "new")
    odds = signal * random.normal(size=rows) - 1
    hidden = random.normal(size=rows)[who] * (design == "clusters")
    score = np.where(decayed & (region == "west"), random.permutation(odds), odds)
    columns = {"label": random.random(rows) < expit(odds + hidden), "score": expit(score), "later": later}
    columns |= {"channel": np.where(web, "web", "shop"), "age": age, "region": region, "noise": random.random(rows)}
    frame = pl.DataFrame(columns | {"who": 2 * who + later, "w": random.lognormal(0, 0.8, rows)})
    return frame.with_columns(id=pl.col("who").cast(pl.String))


def study(random, design, runs):
    stages = [(False, False), (True, False), (True, design == "decay")]
    values = [population(random, 1_000_000, design, *each).eval.metrics(metrics=METRICS)["value"] for each in stages]
    values[2] = values[2] if design == "decay" else values[1]
    values[0] = values[1] if design == "no change" else values[0]
    options = {"weights": {"weight": "w"}, "clusters": {"cluster": "who"}}.get(design, {})
    results = []
    for run in range(runs):
        sizes = (1500, 300) if design == "small" else (8000, 4000)
        frame = pl.concat(
            population(random, rows, design, *each) for rows, each in zip(sizes, stages[::2], strict=True)
        )
        before, between, after = (each[run % len(METRICS)] for each in values)
        metric = METRICS[run % len(METRICS)]
        found = frame.eval.explain_change(score="score", after="later", features=FEATURES, metric=metric, **options)
        truths = zip(found.iter_rows(named=True), (after - before, between - before, after - between), strict=False)
        covered = {row["part"]: (row["lower"] or 0) <= truth <= (row["upper"] or 0) for row, truth in truths}
        rules = found.filter(part="segment")["rule"]
        results.append(covered | {"any segment": len(rules) > 0, "west first": any("west" in x for x in rules[:1])})
    return pl.DataFrame(results).select(pl.lit(design).alias("design"), (pl.all().mean() * 100).round(1))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("designs", nargs="*", default=DESIGNS)
    parser.add_argument("--runs", type=int, default=120)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    random = np.random.default_rng(args.seed)
    with pl.Config(tbl_formatting="MARKDOWN", tbl_rows=-1):
        print(pl.concat(study(random, design, args.runs) for design in args.designs))


if __name__ == "__main__":
    main()
