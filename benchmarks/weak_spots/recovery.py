"""Plant faults in simulated rows and see what is found: `python -m benchmarks.weak_spots.recovery [--peer]`.

Each run draws the number of rows, the fault's columns, its share of the rows and its size. A fault is clear if its true
rows, had they been named beforehand, differ from the others by CLEAR standard errors. Prints Markdown.
"""

import argparse

import numpy as np
import polars as pl
from scipy.special import expit

import polarseval  # noqa: F401

CLEAR, OVERLAP = 10, 0.8


def features(rng, rows):
    return pl.DataFrame(
        {
            **{f"kind{i}": rng.choice([*"abcdefgh"][:size], rows) for i, size in enumerate((2, 3, 4, 5, 8))},
            **{f"real{i}": rng.normal(size=rows) for i in range(3)},
            "amount": np.where(rng.random(rows) < 0.1, np.nan, rng.lognormal(5, 1, rows)),
            "age": rng.integers(18, 80, rows),
            "visits": rng.poisson(3, rows),
            "date": np.datetime64("2026-01-01") + rng.integers(0, 365, rows),
        }
    )


def condition(rng, column, share):
    """One value of a kind, or a tail or a range of about this share of the rows."""
    if column.dtype == pl.String:
        return (column == "a").to_numpy()
    numbers = column.to_physical().to_numpy()
    start = rng.choice([0, 1 - share, rng.uniform(0, 1 - share)])
    low, high = np.nanquantile(numbers, [start, min(start + share, 1)])
    return (numbers >= low) & (numbers <= high)


def spot(rng, frame, depth):
    while True:
        share = np.exp(rng.uniform(np.log(0.02), np.log(0.3))) ** (1 / depth)
        names = rng.choice(frame.columns, depth, replace=False)
        inside = np.logical_and.reduce([condition(rng, frame[name], share) for name in names])
        if 0.01 < inside.mean() < 0.35:
            return inside


def flipped(rng, frame, inside):
    """Decisions that are wrong more often in the spot."""
    label = rng.random(frame.height) < rng.uniform(0.2, 0.5)
    wrong = rng.random(frame.height) < rng.uniform(0.03, 0.2) + inside * rng.uniform(0.05, 0.45)
    return {"label": label, "prediction": label ^ wrong}


def blurred(rng, frame, inside):
    """Calibrated scores that keep only some of their signal in the spot.

    The base rate differs by two of the columns. Given those, every row is as easy to rank as any other.
    """
    base = rng.uniform(-2.5, -0.5) + 1.2 * (frame["kind2"] == "b").to_numpy() + 0.6 * frame["real0"].to_numpy()
    label, apart = rng.random(frame.height) < expit(base), rng.uniform(1, 2)
    kept = np.where(inside, rng.uniform(0, 0.6), 1)
    signal = rng.normal(size=frame.height) + kept * apart * (label - 0.5)
    return {"label": label, "score": expit(base + apart * signal)}


def clarity(frame, inside, metric):
    found = frame.eval.metrics(metrics=metric, by=pl.lit(pl.Series("spot", inside)), ci=0.95, ci_method="wald")
    errors = (found["upper"] - found["lower"]).fill_null(1) / 2 / 1.96
    return (found["value"][0] - found["value"][1]) / np.hypot(*errors)


def overlap(found, inside):
    return 0.0 if found is None else (found & inside).sum() / (found | inside).sum()


def run(rng, fault, depth, peer):
    """A depth of 0 plants nothing."""
    frame = features(rng, int(np.exp(rng.uniform(np.log(3000), np.log(100_000)))))
    names, inside = frame.columns, spot(rng, frame, depth) if depth else np.zeros(frame.height, bool)
    frame = frame.with_columns(**fault(rng, frame, inside))
    rules = frame.eval.weak_spots(features=names)["rule"]
    found = {
        "polarseval": frame.select(pl.sql_expr(rules[0]).fill_null(False)).to_numpy()[:, 0] if len(rules) else None
    }
    if peer:
        from benchmarks.weak_spots.peer import best_rows, prepared

        decided = frame["prediction"] if fault is flipped else frame["score"] >= 0.5
        table = prepared(frame, names, (decided != frame["label"]).to_numpy())
        found["pysubgroup"] = best_rows(table, nbins=10, intervals_only=False)
    clear = bool(depth) and clarity(frame, inside, "accuracy" if fault is flipped else "auc") >= CLEAR
    for tool, rows in found.items():
        result = {"any": rows is not None, "overlap": overlap(rows, inside), "rules": len(rules)}
        yield {"fault": fault.__name__, "depth": depth, "tool": tool, "clear": bool(clear), **result}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100, help="for each kind and depth of fault")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--peer", action="store_true", help="run pysubgroup too, on the wrong decisions")
    args = parser.parse_args()
    runs = pl.DataFrame(
        row
        for i, fault in enumerate((flipped, blurred))
        for depth in range(4)
        for number in range(args.runs)
        for row in run(np.random.default_rng([args.seed, i, depth, number]), fault, depth, args.peer)
    )
    recovered = {"runs": pl.len(), "recovered %": 100 * (pl.col("overlap") >= OVERLAP).mean()}
    recovered |= {"median overlap": pl.median("overlap"), "any rule %": 100 * pl.mean("any")}
    planted, noise = runs.filter(pl.col("depth") > 0), runs.filter(depth=0)
    tables = {
        "Clear faults": planted.filter("clear")
        .group_by("fault", "depth", "tool", maintain_order=True)
        .agg(**recovered),
        "All faults": planted.group_by("clear", "tool").agg(**recovered).sort("clear", "tool"),
        "No fault": noise.group_by("fault", "tool", maintain_order=True)
        .agg(**recovered)
        .drop("recovered %", "median overlap"),
    }
    plain = {"tbl_hide_column_data_types": True, "tbl_hide_dataframe_shape": True, "float_precision": 2}
    with pl.Config(tbl_formatting="MARKDOWN", tbl_rows=-1, **plain):
        for title, table in tables.items():
            print(f"\n{title}\n\n{table}")
    ours = planted.filter("clear", tool="polarseval")
    print(f"\npolarseval gives more than one rule for {(ours['rules'] > 1).mean():.0%} of the clear faults.")


if __name__ == "__main__":
    main()
