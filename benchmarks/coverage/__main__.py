"""Measure default intervals and tests on simulated study designs that are drawn at random. Prints Markdown.

A cell is one metric in one design, simulated many times. The truth is that of a large population from the same design.
"""

import argparse

import numpy as np
import polars as pl

from benchmarks.coverage.designs import KINDS
from benchmarks.coverage.studies import STUDIES

ALARMS = ["compare", "segments"]


def show(title, table):
    if table.height:
        settings = {
            "tbl_rows": -1,
            "tbl_cols": -1,
            "tbl_width_chars": 200,
            "fmt_str_lengths": 100,
            "float_precision": 1,
        }
        with pl.Config(
            tbl_formatting="MARKDOWN", tbl_hide_column_data_types=True, tbl_hide_dataframe_shape=True, **settings
        ):
            print(f"\n{title}\n\n{table}")


def summarise(cells, worst):
    share, what = 100 * pl.col("share"), pl.col("what")
    power, alarms = what.str.starts_with("power"), what.is_in(ALARMS)
    held = cells.filter(~power, ~alarms)
    figures = {"cells": pl.len(), "median": share.median()}
    low = {f"% under {x}": 100 * (share < x).mean() for x in (90, 80)} | {"worst": share.min()}
    width = (100 * pl.col("beside")).median().alias("width %")
    show("Coverage of 95% intervals", held.group_by("what", maintain_order=True).agg(**figures, **low))
    of_metrics = held.filter(what="intervals")
    show("That of metrics, by design", of_metrics.group_by("kind", maintain_order=True).agg(width, **figures, **low))
    by_metric = held.group_by("what", "metric").agg(width, **figures, **low).sort("% under 90", descending=True)
    show("The metrics that fall short most often", by_metric.filter(pl.col("worst") < 90).head(worst))
    show("The worst cells", held.sort("share").head(worst).select("what", "metric", share.alias("%"), "kind", "design"))
    high = {"% over 9": 100 * (share > 9).mean(), "worst": share.max()}
    show("False alarms at 5%", cells.filter(alarms).group_by("what", maintain_order=True).agg(**figures, **high))
    loudest = cells.filter(alarms).sort("share", descending=True).head(worst)
    show("The worst cells", loudest.select("what", "metric", share.alias("%"), "kind", "design"))
    found = {"cells": pl.len(), "found %": share.mean(), "by permutation %": 100 * pl.col("beside").mean()}
    show("Power", cells.filter(power).group_by("what", "metric", maintain_order=True).agg(**found))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--designs", type=int, default=10, help="of each kind")
    parser.add_argument("--sets", type=int, default=400, help="simulated data sets for each design")
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=list(KINDS))
    parser.add_argument("--studies", nargs="+", choices=STUDIES, default=list(STUDIES))
    parser.add_argument("--worst", type=int, default=10, help="how many of the worst cells to list")
    parser.add_argument("--save", help="a CSV file for every cell")
    arguments = parser.parse_args()
    cells = []
    for number in range(arguments.designs):
        for kind in arguments.kinds:
            for study in arguments.studies:
                # Seeded apart, so that a part of the benchmark repeats the figures of the whole.
                rng = np.random.default_rng([arguments.seed, number, list(KINDS).index(kind)])
                design = KINDS[kind](rng, kind)
                cells += [(kind, *cell, design.name)[:6] for cell in STUDIES[study](design, rng, arguments.sets)]
    schema = {"kind": pl.String, "what": pl.String, "metric": pl.String, "share": pl.Float64, "beside": pl.Float64}
    table = pl.DataFrame(cells, schema | {"design": pl.String}, orient="row").drop_nulls("share")
    if arguments.save:
        table.write_csv(arguments.save)
    summarise(table, arguments.worst)


if __name__ == "__main__":
    main()
