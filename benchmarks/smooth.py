"""How often the 95% band of the smooth calibration curve holds the true curve: `python -m benchmarks.smooth`.

All rows are simulated. A figure is the share of the curve's points, over all data sets, whose band holds the truth.
"""

import argparse

import numpy as np
import polars as pl
from scipy.special import expit, logit, ndtri

import polarseval

# The true chance at each stated log odds. Only the first three are splines.
TRUTHS = {
    "calibrated": expit,
    "overconfident": lambda x: expit(0.6 * x - 0.3),
    "rare": lambda x: expit(x - 3),
    "bent": lambda x: expit(x + 0.8 * np.tanh(x)),
    "noisy labels": lambda x: 0.05 + 0.8 * expit(x),
}
DESIGNS = ["plain", "weighted", "down-sampled", "clustered"]
SIZES = [200, 2000]


def draw(rng, truth, design, rows, sets):
    size = rows * sets * (4 if design == "down-sampled" else 1)
    x, luck, columns = rng.normal(-0.5, 1.5, size), rng.normal(size=size), {}
    if design == "clustered":
        cluster = columns["cluster"] = np.arange(size) // 8
        luck = np.sqrt(0.6) * luck + np.sqrt(0.4) * rng.normal(size=size)[cluster]
    label = luck < ndtri(truth(x))
    if design == "weighted":
        columns["weight"] = rng.lognormal(0, 0.8, size)
    frame = pl.DataFrame({"label": label, "score": expit(x), "set": np.arange(size) * sets // size, **columns})
    if design == "down-sampled":
        frame = frame.with_columns(weight=np.where(label, 1, 5)).filter(label | (rng.random(size) < 0.2))
    return frame


def coverage(rng, truth, design, rows, sets):
    frame = draw(rng, truth, design, rows, sets)
    roles = {role: role for role in ("weight", "cluster") if role in frame}
    curve = polarseval.Eval(frame).calibration(binning="smooth", ci=0.95, by="set", **roles)
    return pl.Series(truth(logit(curve["mean_score"].to_numpy()))).is_between(curve["lower"], curve["upper"]).mean()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--sets", type=int, default=200)
    arguments = parser.parse_args()
    rng = np.random.default_rng(arguments.seed)
    print(f"| True curve | Rows | {' | '.join(DESIGNS)} |\n|---|--:|{'--:|' * len(DESIGNS)}")
    for name, truth in TRUTHS.items():
        for rows in SIZES:
            shares = (coverage(rng, truth, design, rows, arguments.sets) for design in DESIGNS)
            print(f"| {name} | {rows:,} | {' | '.join(f'{share:.1%}' for share in shares)} |", flush=True)


if __name__ == "__main__":
    main()
