"""Measure held-out thresholds, guarantees and bands of net benefit on simulated designs that are drawn at random."""

import argparse
from functools import partial
from timeit import repeat

import numpy as np
import polars as pl

from benchmarks.coverage.__main__ import show
from benchmarks.coverage.designs import TWO_CLASS, binary
from benchmarks.coverage.studies import ALPHA, GOALS, LEVEL, held, truth_of

AIMS = GOALS | {"recall at 20% flagged": {"criterion": "recall", "at_most": {"selection_rate": 0.2}}}
SHARES = ["precision", "recall", "npv", "fpr", "selection_rate"]


def on_new_rows(design, metric, thresholds, **options):
    return truth_of(design, "thresholds", score="a", metrics=metric, at=thresholds.to_list(), **options)[metric]


def holding_out(design, rng, sets):
    """How often `compare` tells equally good models apart (beside: at 1%), and `metrics` covers what is to come."""
    rows, roles = design.sample(rng, sets)
    for name, aim in AIMS.items():
        metric, costs = aim.get("criterion", "youden"), {key: aim[key] for key in aim.keys() & {"costs"}}
        judged = rows.eval.held_out("label", ["a", "b"], **aim, **roles)
        judged = judged.filter(pl.all_horizontal(pl.col("a_held_out", "b_held_out").is_not_null()).all().over("set"))
        found = judged.eval.compare("label", ["a_held_out", "b_held_out"], metric=metric, **costs, **roles)
        yield "false alarms", name, *((found["p_value"] < x).fill_null(False).mean() for x in (ALPHA, 0.01))
        halves = judged.select("set", "half", "a_threshold").unique()
        truth = halves.with_columns(truth=on_new_rows(design, metric, halves["a_threshold"], **costs))
        found = judged.eval.metrics("label", "a_held_out", metrics=metric, ci=LEVEL, **costs, **roles)
        found = found.join(truth.group_by("set").agg(pl.col("truth").mean()), on="set")
        yield "coverage", name, found.select(held(pl.col("truth"))).item(), None


def guarantees(design, rng, sets):
    """How often the limits hold in the population, beside the share of the best possible criterion that is kept.

    Finding no threshold breaks no promise, and keeps nothing.
    """
    rows, roles = design.sample(rng, sets)
    # Limits that bind: each metric's value at a threshold that finds 50 to 90% of the positives.
    there = truth_of(
        design, "best_threshold", score="a", criterion="specificity", at_least={"recall": rng.uniform(0.5, 0.9)}
    )
    there = truth_of(design, "thresholds", score="a", metrics=SHARES, at=there["threshold"].to_list()).row(
        0, named=True
    )
    at = {name: there[name] - 1e-9 for name in SHARES} | {"half": there["precision"] / 2}
    aims = {
        "precision": {"criterion": "recall", "at_least": {"precision": at["precision"]}},
        "recall": {"criterion": "specificity", "at_least": {"recall": at["recall"]}},
        "npv": {"criterion": "specificity", "at_least": {"npv": at["npv"]}},
        "fpr": {"criterion": "recall", "at_most": {"fpr": at["fpr"]}},
        "selection_rate": {"criterion": "recall", "at_most": {"selection_rate": at["selection_rate"]}},
        "precision and recall": {"criterion": "f1", "at_least": {"precision": at["half"], "recall": at["recall"]}},
    }
    for name, aim in aims.items():
        best = truth_of(design, "best_threshold", score="a", **aim)["value"].item()
        for guarantee in (None, LEVEL):
            found = rows.eval.best_threshold("label", "a", guarantee=guarantee, ci=LEVEL, **aim, **roles)
            found = found.drop_nulls("threshold")
            later = truth_of(
                design, "thresholds", score="a", metrics=[*SHARES, "f1", "specificity"], at=[*found["threshold"], 0.5]
            )[:-1]
            broken = [pl.col(metric) < x for metric, x in aim.get("at_least", {}).items()]
            broken += [pl.col(metric) > x for metric, x in aim.get("at_most", {}).items()]
            kept = 1 - later.select(pl.any_horizontal(broken).sum()).item() / sets
            yield (
                "guaranteed" if guarantee else "plain",
                name,
                kept,
                later[aim["criterion"]].sum() / sets / best if best else None,
            )
            if not guarantee and name in SHARES and found.height > sets / 2:
                yield (
                    "interval",
                    name,
                    found.select(held(pl.lit(later[name]), f"{name}_lower", f"{name}_upper")).item(),
                    None,
                )


def net_benefit(design, rng, sets):
    """How often the band of the decision curve holds the true net benefit."""
    rows, roles = design.sample(rng, sets)
    at = [0.05, 0.2, 0.5]
    truth = truth_of(design, "decision_curve", score="a", at=at).select("threshold", truth="net_benefit")
    found = rows.eval.decision_curve("label", "a", at=at, ci=LEVEL, **roles).join(truth, on="threshold")
    for threshold, coverage in found.group_by("threshold").agg(held(pl.col("truth"))).rows():
        yield "net benefit", f"at {threshold}", coverage, None


STUDIES = {study.__name__: study for study in (holding_out, guarantees, net_benefit)}


def speed(rows=1_000_000):
    rng = np.random.default_rng(0)
    chance = rng.random(rows)
    frame = pl.DataFrame({"label": rng.random(rows) < chance, "a": chance, "b": rng.random(rows)})
    sure = {"criterion": "recall", "at_least": {"precision": 0.6}, "guarantee": LEVEL}
    groups = pl.int_range(pl.len()).alias("group") % 20_000
    jobs = {
        "best_threshold, two models": partial(frame.eval.best_threshold, "label", ["a", "b"]),
        "held_out, two models": partial(frame.eval.held_out, "label", ["a", "b"]),
        "a guarantee": partial(frame.eval.best_threshold, "label", "a", **sure),
        "the same with ci, in 20,000 groups": partial(
            frame.eval.best_threshold, "label", "a", ci=LEVEL, by=groups, **sure
        ),
    }
    for name, job in jobs.items():
        print(f"{name}: {1000 * np.median(repeat(job, number=1, repeat=5)):,.0f} ms")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--designs", type=int, default=4, help="of each kind")
    parser.add_argument("--sets", type=int, default=400, help="simulated data sets for each design")
    parser.add_argument("--rows", type=int, default=3000, help="the most rows of a data set")
    parser.add_argument("--kinds", nargs="+", choices=TWO_CLASS, default=TWO_CLASS)
    parser.add_argument("--studies", nargs="+", choices=STUDIES, default=list(STUDIES))
    parser.add_argument("--speed", action="store_true", help="time these methods on 1,000,000 rows instead")
    arguments = parser.parse_args()
    if arguments.speed:
        speed()
        return
    cells = []
    for number in range(arguments.designs):
        for kind in arguments.kinds:
            for study in arguments.studies:
                rng = np.random.default_rng([arguments.seed, number, TWO_CLASS.index(kind)])
                design = binary(rng, kind, arguments.rows)
                cells += [(*cell, kind, design.name) for cell in STUDIES[study](design, rng, arguments.sets)]
    table = pl.DataFrame(cells, ["what", "aim", "share", "beside", "kind", "design"], orient="row")
    table = table.drop_nulls("share").with_columns(pl.col("share", "beside").cast(pl.Float64) * 100)
    share = pl.col("share")
    figures = {"cells": pl.len(), "median %": share.median(), "least": share.min(), "most": share.max()}
    show("By aim", table.group_by("what", "aim").agg(pl.col("beside").median(), **figures).sort("what", "aim"))
    badness = pl.when(what="false alarms").then(-share).otherwise(share)
    show("The worst cells", table.sort("what", badness).group_by("what", maintain_order=True).head(5))


if __name__ == "__main__":
    main()
