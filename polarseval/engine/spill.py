"""The sweep of more rows than memory holds, by way of the disk.

polars can spill a sort by itself, but with the sweep's running sums behind it, memory goes far past the budget.
"""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

# Scores sampled for each range, to place its limits.
SAMPLED = 1000


def sorted_sums(rows: pl.LazyFrame, height: int, size: int) -> Iterator[pl.DataFrame]:
    """The sums of the other columns at each distinct `score`, highest first, in blocks from about `size` rows each."""
    ranges = -(-height // size)
    if ranges <= 1:
        yield _summed(rows)
        return
    sample = rows.select("score").gather_every(max(size // SAMPLED, 1)).collect().to_series().sort()
    step = max(len(sample) // ranges, 1)
    limits = sample.gather_every(step, step).unique(maintain_order=True)
    with TemporaryDirectory(prefix="polarseval-") as name:
        folder = Path(name)
        for number, batch in enumerate(rows.collect_batches(chunk_size=size)):
            # Equal scores fall in the same range, however many they are.
            keyed = batch.with_columns(range=limits.search_sorted(batch["score"]))
            for (at,), part in keyed.partition_by("range", as_dict=True, include_key=False).items():
                (folder / str(at)).mkdir(exist_ok=True)
                part.write_ipc(folder / str(at) / str(number))
        for files in sorted(folder.iterdir(), key=lambda path: -int(path.name)):
            yield _summed(pl.scan_ipc(sorted(files.iterdir()), glob=False))


def _summed(rows: pl.LazyFrame) -> pl.DataFrame:
    return rows.group_by("score").sum().sort("score", descending=True).collect()
