"""A few of a score's thresholds, standing in for all the rows."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from polarseval.numeric.codes import as_scores
from polarseval.numeric.traced import Array

BANDS = 500


def as_rows(thresholds: pl.DataFrame) -> pl.DataFrame:
    """`score, label, weight` that give the same counts at each of these thresholds, which must fall."""
    steps = thresholds.select("threshold", *(pl.col(name).diff().fill_null(pl.col(name)) for name in ("tp", "fp")))
    return steps.unpivot(index="threshold").select(
        score="threshold", label=pl.col("variable") == "tp", weight=pl.col("value").cast(pl.Float64).clip(0)
    )


@dataclass
class Bands:
    """Runs of neighbouring scores, evenly spaced along the ROC curve, so that the scores' scale does not matter."""

    edges: Array  # the lowest score of each band
    means: Array
    decisive: int  # the band that starts at the threshold
    dtype: pl.DataType

    @classmethod
    def of(cls, sweep: pl.DataFrame, threshold: float, dtype: pl.DataType) -> "Bands":
        dtype = dtype if dtype.is_float() else pl.Float64()
        threshold = as_scores(np.array([float(threshold)]), dtype).item()
        scores = sweep["threshold"].to_numpy()
        edges = np.unique([*scores[:: len(scores) // BANDS + 1], scores[-1], threshold, -np.inf])
        rows = as_rows(sweep).filter(pl.col("weight") > 0)
        score, weight = rows["score"].to_numpy(), rows["weight"].to_numpy()
        band = edges.searchsorted(score, "right") - 1
        means = np.bincount(band, score * weight, len(edges)) / np.bincount(band, weight, len(edges))
        # Rounding must not carry a mean out of its band, and an empty band needs a value too.
        highest = np.maximum(edges, scores[-1] if scores[-1] < threshold else -np.inf)
        np.maximum.at(highest, band, score)
        return cls(edges, np.fmax(np.fmin(means, highest), edges), int(edges.searchsorted(threshold)), dtype)

    def numbers(self, score: str) -> pl.Expr:
        """The band of each row."""
        edges = pl.Series(self.edges[1:])
        search = lambda scores: edges.search_sorted(scores.cast(pl.Float64), "right").cast(pl.Int16)  # noqa: E731
        return pl.col(score).map_batches(search, pl.Int16, is_elementwise=True)

    def merged(self, numbers: pl.Expr, width: int) -> pl.Expr:
        """The middle one of each `width` bands, none of which reach across the threshold."""
        first = (numbers - self.decisive) // width * width + self.decisive
        return (first + width // 2).clip(0, len(self.edges) - 1)

    def scores(self, numbers: pl.Series) -> pl.Series:
        return pl.Series(numbers.name, self.means).cast(self.dtype).gather(numbers)
