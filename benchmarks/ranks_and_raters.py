"""Measure the leaderboard's ranges of ranks and the intervals of agreement on simulated designs. Prints Markdown."""

import argparse

import numpy as np
import polars as pl
from scipy.special import expit

import polarseval  # noqa: F401
from benchmarks.coverage.__main__ import show
from benchmarks.coverage.designs import log_uniform

POPULATION = 200_000


def leaderboards(rng, sets):
    """How often every model's range holds all the ranks that it could truly have."""
    rows, share, alike = int(log_uniform(rng, 100, 1000)), rng.uniform(0.1, 0.5), rng.uniform(0, 0.8)
    gap, size = rng.uniform(0.5, 3), rows * sets
    for kind, gaps in (("20 equal models", np.full(20, gap)), ("8 unequal models", gap * np.linspace(1, 0.7, 8))):
        label, common = rng.random(size) < share, np.sqrt(alike) * rng.normal(size=size)
        margins = {str(i): common + np.sqrt(1 - alike) * rng.normal(size=size) for i in range(len(gaps))}
        scores = {name: expit(margin + gaps[int(name)] * (label - 0.5)) for name, margin in margins.items()}
        frame = pl.DataFrame({"label": label, "set": np.arange(size) // rows, **scores})
        for metric in ("auc", "accuracy", "f1", "log_loss"):
            found = frame.eval.leaderboard(score=list(scores), metric=metric, by="set")
            true = gaps[found["model"].cast(int)][:, None]
            best, worst = 1 + (gaps > true).sum(axis=1), (gaps >= true).sum(axis=1)
            held = (found["best_rank"].to_numpy() <= best) & (found["worst_rank"].to_numpy() >= worst)
            yield f"Ranks of {kind}", held.reshape(sets, -1).all(axis=1).mean()


def agreements(rng, sets):
    """Raters see an item's value through noise and their own bias, and cut it into grades of unequal shares."""
    items, raters, grades = int(log_uniform(rng, 20, 1000)), rng.choice([2, 3, 5, 8]), rng.choice([2, 3, 5, 10])
    noise, absent, bias = log_uniform(rng, 0.1, 2), rng.choice([0, 0.2]), rng.normal(0, 0.2, (raters, 1))
    cuts, names = np.sort(rng.uniform(-1.5, 1.5, grades - 1)), [str(i) for i in range(raters)]

    def draw(size):
        seen = (rng.normal(size=size) + noise * (bias + rng.normal(size=(raters, size)))) / np.hypot(1, noise)
        given = np.where(rng.random(seen.shape) < absent, np.nan, cuts.searchsorted(seen))
        return pl.DataFrame(given, names, orient="col").with_columns(set=np.arange(size) // items)

    population, frame = draw(POPULATION), draw(items * sets)
    for level in ("nominal", "ordinal", "interval"):
        truth = population.eval.agreement(names, level=level, missing="drop").select("metric", truth="value")
        found = frame.eval.agreement(names, level=level, missing="drop", by="set", ci=0.95).join(truth, on="metric")
        for metric, held in found.group_by("metric").agg(pl.col("truth").is_between("lower", "upper").mean()).rows():
            if level == "nominal" or metric != "fleiss_kappa":
                yield f"{metric}, {level}", held


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--leaderboards", type=int, default=5, help="designs")
    parser.add_argument("--agreements", type=int, default=40, help="designs")
    parser.add_argument("--sets", type=int, default=400, help="simulated data sets for each design")
    given = parser.parse_args()
    studies = [leaderboards] * given.leaderboards + [agreements] * given.agreements
    cells = [
        cell for i, study in enumerate(studies) for cell in study(np.random.default_rng([given.seed, i]), given.sets)
    ]
    share = 100 * pl.col("share")
    figures = {"cells": pl.len(), "median": share.median(), "under 90": (share < 90).sum(), "worst": share.min()}
    table = pl.DataFrame(cells, ["what", "share"], orient="row").group_by("what").agg(**figures)
    show("Coverage at 95%", table.sort("what"))


if __name__ == "__main__":
    main()
