"""Time turning long format into columns, checks included, beside polars' own pivot. Prints Markdown."""

import argparse
import statistics
import time

import numpy as np
import polars as pl

from polarseval.inputs.long import as_columns


def long_frame(examples, models, text, shuffled):
    rng = np.random.default_rng(0)
    one = pl.DataFrame({"id": rng.permutation(examples) * 7919, "label": rng.integers(0, 2, examples)})
    one = one.with_columns(id=pl.format("example-{}", "id")) if text else one
    frame = pl.concat(one.with_columns(model=pl.lit(f"model {i}"), score=rng.random(examples)) for i in range(models))
    return frame.sample(fraction=1, shuffle=True, seed=0) if shuffled else frame.rechunk()


def seconds(job):
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--examples", type=int, default=1_000_000)
    parser.add_argument("--models", type=int, default=10)
    parser.add_argument("--runs", type=int, default=5)
    given = parser.parse_args()
    print("| Ids | Rows | polarseval | pivot | Ratio |\n|---|---|--:|--:|--:|")
    for text in (False, True):
        for shuffled in (False, True):
            frame = long_frame(given.examples, given.models, text, shuffled)
            jobs = (
                lambda frame=frame: as_columns(frame, {"label": "label", "model": "model", "id": "id"}),
                lambda frame=frame: frame.pivot("model", index=["id", "label"], values="score"),
            )
            ours, pivot = map(statistics.median, zip(*([*map(seconds, jobs)] for _ in range(given.runs)), strict=True))
            case = f"{'Text' if text else 'Integers'} | {'Shuffled' if shuffled else 'By model'}"
            print(f"| {case} | {ours:.2f} s | {pivot:.2f} s | {ours / pivot:.2f} |")


if __name__ == "__main__":
    main()
