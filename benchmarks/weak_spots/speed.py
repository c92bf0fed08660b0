"""Time `weak_spots` on simulated rows: `python -m benchmarks.weak_spots.speed [--scaling]`.

The columns have five to ten values each (Int8), or are floats. One fault of depth 3 is planted. Ours is timed with
its tests and intervals, from a polars frame. pysubgroup gets a pandas frame made beforehand, and tests nothing.
Times are medians of five runs, with their ranges. With --scaling, ours alone is run on more rows and columns.
"""

import argparse
import sys

import numpy as np
import polars as pl
from scipy.special import expit

import polarseval  # noqa: F401
from benchmarks.timing import peak_megabytes, span, timed

TARGET = 4


def simulated(rows, columns, floats=False):
    rng = np.random.default_rng(0)
    values = [
        rng.random(rows, np.float32) * 10 if floats else rng.integers(0, 5 + i % 6, rows, np.int8)
        for i in range(columns)
    ]
    spot, label = (values[0] < 2) & (values[1] < 3) & (values[2] >= 4), rng.random(rows) < 0.3
    score = expit(2 * (rng.normal(size=rows) + np.where(spot, 0.5, 2) * (label - 0.5)))
    frame = pl.DataFrame({f"x{i}": column for i, column in enumerate(values)})
    return frame.with_columns(label=label, score=score, prediction=score >= 0.5), frame.columns


def seconds(timing):
    return f"{timing.seconds:.2f} ({span(min(timing.times), max(timing.times))})"


def beside_peer():
    from benchmarks.weak_spots.peer import best_rows, prepared

    print("| Columns | Metric | polarseval (s) | pysubgroup (s) | Ratio |\n|---|---|--:|--:|--:|")
    ratios = []
    for floats in (False, True):
        frame, names = simulated(1_000_000, 20, floats)
        table = prepared(frame, names, (frame["label"] != frame["prediction"]).to_numpy())
        peer = timed(lambda table=table: best_rows(table))
        for metric in ("accuracy", "auc"):
            ours = timed(lambda f=frame, n=names, m=metric: f.eval.weak_spots(features=n, metric=m))
            ratios.append(peer.seconds / ours.seconds)
            kind = "Float32" if floats else "Int8"
            print(f"| {kind} | {metric} | {seconds(ours)} | {seconds(peer)} | {ratios[-1]:.1f}x |", flush=True)
    print(f"\nThe target is {TARGET}x.")
    return int(min(ratios) < TARGET)


def scaling():
    print("| Rows | Columns | Time (s) | Further memory (MB) |\n|--:|--:|--:|--:|")
    for rows, columns in ((1_000_000, 20), (1_000_000, 200), (10_000_000, 20)):
        frame, names = simulated(rows, columns)

        def search(frame=frame, names=names):
            return frame.eval.weak_spots(features=names)

        memory = peak_megabytes(search)
        print(f"| {rows:,} | {columns} | {seconds(timed(search))} | {memory:,.0f} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scaling", action="store_true")
    sys.exit(scaling() if parser.parse_args().scaling else beside_peer())
