"""Rows that may each stand for many."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import polars as pl

from polarseval.inputs.task import Model
from polarseval.numeric.traced import Array

# The powers of the weights whose sums intervals need.
POWERS = (0, 1, 2)


@dataclass(frozen=True)
class Tally:
    """A task's rows, in which those that the task cannot tell apart may have been merged into one.

    Where a merged column had several values, `rows` keeps the lowest if that is negative and else the highest. So the
    usual checks still see any value that they would refuse. Merged costs are their mean, unless one would be refused.
    """

    rows: pl.DataFrame
    # For each power, the sum of (weight / unit) ** power over the merged rows. Empty if no rows were merged.
    sums: Mapping[int, Array] = field(default_factory=dict)
    unit: float = 1.0
    # Where nearly equal scores were merged too: the one model whose scores these are, and the value of each of its
    # metrics on the scores as they were.
    model: Model | None = None
    exact: Mapping[str, Array] = field(default_factory=dict)

    def filter(self, keep: pl.Series) -> "Tally":
        sums = {power: sums[keep.to_numpy()] for power, sums in self.sums.items()}
        return replace(self, rows=self.rows.filter(keep), sums=sums)

    def times(self) -> pl.Series:
        """How many of the user's rows each row stands for. One whose count is missing stands for itself."""
        if self.sums:
            return pl.Series(self.sums[0])
        count = self.rows.get_column("count", default=None)
        count = pl.ones(self.rows.height, eager=True) if count is None else count
        return count.cast(pl.Float64).fill_nan(None).fill_null(1)
