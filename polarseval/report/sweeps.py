"""A few of a score's thresholds, standing in for all the rows."""

import polars as pl


def as_rows(thresholds: pl.DataFrame) -> pl.DataFrame:
    """`score, label, weight` that give the same counts at each of these thresholds, given highest first."""
    steps = thresholds.select("threshold", *(pl.col(name).diff().fill_null(pl.col(name)) for name in ("tp", "fp")))
    return steps.unpivot(index="threshold").select(
        score="threshold", label=pl.col("variable") == "tp", weight=pl.col("value").cast(pl.Float64).clip(0)
    )
