"""Measure how often a guarantee of 0.95 holds, and what it gives up, where the truth is known exactly.

A fifth of the rows are positive, and their normal scores stand 2.5 standard deviations above the negatives' (AUC 0.96).
"""

import argparse

import numpy as np
import polars as pl
from scipy.special import expit, logit, ndtr, ndtri

import polarseval  # noqa: F401
from benchmarks.coverage.__main__ import show

SHARE, GAP, LEVEL = 0.2, 2.5, 0.95
KINDS = ["plain", "tied", "weighted", "down-sampled", "sampled by score", "clustered"]
AIMS = {
    "precision >= 0.8": {"criterion": "recall", "at_least": {"precision": 0.8}},
    "fpr <= 0.05": {"criterion": "recall", "at_most": {"fpr": 0.05}},
    "recall >= 0.8": {"criterion": "precision", "at_least": {"recall": 0.8}},
    "precision >= 0.7, recall >= 0.8": {"criterion": "recall", "at_least": {"precision": 0.7, "recall": 0.8}},
}


def draw(rng, kind, rows, sets):
    size = rows * sets * (3 if kind == "sampled by score" else 1)

    def noise():
        own = rng.normal(size=size)
        return (own + rng.normal(size=size // 5).repeat(5)) / 2**0.5 if kind == "clustered" else own

    label = noise() < ndtri(0.5 if kind == "down-sampled" else SHARE)
    score = noise() + GAP * label
    frame = pl.DataFrame({"label": label, "score": np.floor(score * 4) / 4 if kind == "tied" else score})
    if kind == "weighted":
        frame = frame.with_columns(weight=rng.lognormal(0, 1, size))
    elif kind == "down-sampled":
        frame = frame.with_columns(weight=np.where(label, SHARE, 1 - SHARE))
    elif kind == "sampled by score":
        chance = np.where(score > GAP / 2, 1, 0.2)
        frame = frame.with_columns(weight=1 / chance).filter(rng.random(size) < chance).head(rows * sets)
    elif kind == "clustered":
        frame = frame.with_columns(cluster=np.arange(size) // 5)
    roles = {role: role for role in ("weight", "cluster") if role in frame}
    return frame.with_columns(set=np.arange(rows * sets) // rows), {"by": "set", **roles}


def truth(threshold):
    recall, fpr = ndtr(GAP - threshold), ndtr(-threshold)
    with np.errstate(invalid="ignore"):
        return {"recall": recall, "fpr": fpr, "precision": SHARE * recall / (SHARE * recall + (1 - SHARE) * fpr)}


def choices(frame, roles):
    """For each aim, without and with the guarantee: whether each data set breaks a limit, and its true criterion."""
    for name, aim in AIMS.items():
        for guarantee in (None, LEVEL):
            used = {role: column for role, column in roles.items() if guarantee or role != "cluster"}
            later = truth(frame.eval.best_threshold(guarantee=guarantee, **aim, **used)["threshold"].to_numpy())
            broken = [later[metric] < limit for metric, limit in aim.get("at_least", {}).items()]
            broken += [later[metric] > limit for metric, limit in aim.get("at_most", {}).items()]
            yield f"{aim['criterion']} at {name}", guarantee, np.any(broken, axis=0), later[aim["criterion"]]
    # A single probability, and the same as two class scores. Confidence is the distance from the middle.
    middle, chance = GAP / 2 - logit(SHARE) / GAP, pl.col("chance")
    frame = frame.with_columns(chance=expit(GAP * (frame["score"].to_numpy() - middle)))
    if frame["score"].n_unique() < 100:
        return
    for name, score in (("one score", chance), ("class scores", {False: 1 - chance, True: chance})):
        for guarantee in (None, LEVEL):
            used = {role: column for role, column in roles.items() if guarantee or role != "cluster"}
            found = frame.eval.abstention(score=score, max_risk=0.04, guarantee=guarantee, **used)["threshold"]
            above, below = (truth(middle + side * logit(found.to_numpy()) / GAP) for side in (1, -1))
            wrong = SHARE * (1 - below["recall"]) + (1 - SHARE) * above["fpr"]
            answered = wrong + SHARE * above["recall"] + (1 - SHARE) * (1 - below["fpr"])
            yield f"coverage at risk <= 0.04, {name}", guarantee, wrong > 0.04 * answered, answered


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--rows", type=int, nargs="+", default=[200, 2000, 20_000])
    parser.add_argument("--total", type=int, default=4_000_000, help="simulated rows for each size and kind")
    parser.add_argument("--sets", type=int, default=2000, help="the most data sets for each size and kind")
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=KINDS)
    arguments, cells = parser.parse_args(), []
    for rows in arguments.rows:
        for kind in arguments.kinds:
            rng = np.random.default_rng([arguments.seed, rows, KINDS.index(kind)])
            frame, roles = draw(rng, kind, rows, min(arguments.sets, arguments.total // rows))
            # Finding no threshold breaks no promise, and achieves nothing.
            for aim, guarantee, broken, value in choices(frame, roles):
                cells.append(
                    (aim, rows, kind, bool(guarantee), 100 - 100 * broken.mean(), 100 * np.nan_to_num(value).mean())
                )
    table = pl.DataFrame(cells, ["aim", "rows", "kind", "guarantee", "holds %", "achieved %"], orient="row")
    plain = table.filter(kind="plain").drop("kind").pivot("guarantee", index=["aim", "rows"])
    show("Plain rows, without and with the guarantee", plain.sort("aim", "rows"))
    for figure in ("holds %", "achieved %"):
        wide = table.filter("guarantee").pivot("kind", index=["aim", "rows"], values=figure)
        show(f"With the guarantee: {figure}", wide.sort("aim", "rows"))


if __name__ == "__main__":
    main()
