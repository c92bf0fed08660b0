"""Several files are put together as one model's rows. That would be wrong if each held a model of its own."""

import polars as pl

from polarseval.cli.reading.sources import FILE
from polarseval.cli.terminal import say
from polarseval.errors import EvalError, listing

# Labels that change this often from row to row do not repeat in another file by chance, or by being sorted.
TELLING_CHANGES = 20
_REMEDY = "If each file is a model, match their rows with --id COLUMN. If they are parts of one table, pass --pool."


def question(rows: pl.LazyFrame, label: str) -> None:
    """Refuse files with the same labels row for row, and note those with as many rows of each class."""
    names = [*rows.collect_schema()]
    labels = pl.nth(names.index(label)).hash()
    whole = pl.struct(pl.nth(i) for i, name in enumerate(names) if name != FILE).hash()
    # Sums of hashes, which wrap around, stand for the values without holding them.
    files = rows.group_by(FILE).agg(classes=labels.sum(), contents=whole.sum()).sort(FILE).collect()
    alike = files.filter(pl.col("contents").n_unique().over("classes") > 1)
    if alike.is_empty():
        return
    pair = alike.filter(pl.col("classes") == pl.first("classes")).unique("contents", maintain_order=True)[FILE].head(2)
    first, second = (rows.filter(pl.col(FILE) == name).select(labels).collect().to_series() for name in pair)
    if first.equals(second) and (first != first.shift()).sum() >= TELLING_CHANGES:
        raise EvalError(f"{listing(pair)} have the same labels row for row, as files of one model each do. {_REMEDY}")
    say(f"Note: {listing(pair)} have the same number of rows of each class, and are pooled as one model. {_REMEDY}")
