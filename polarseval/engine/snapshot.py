"""One run of a plan. A second run may keep other rows, as after `sample` or `unique`, so no result rests on two."""

import os
import shutil
import tempfile
import weakref
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import polars as pl
from polars.io.plugins import register_io_source

from polarseval.errors import EvalError
from polarseval.inputs.columns import Frame
from polarseval.progress import track

BUDGET = "POLARS_OOC_MEMORY_BUDGET_MB"
# How much of a plan's output is held before the rest is taken in batches, if there is no budget.
HELD_BYTES = 256_000_000
BATCH_ROWS = 1_000_000

# All the rows at once, or batches of them that can be read just once.
Source = pl.DataFrame | Iterator[pl.DataFrame]


def memory_budget() -> int | None:
    """In bytes, if the user has given polars one."""
    given = os.environ.get(BUDGET, "")
    if given and not (given.isdecimal() and int(given)):
        raise EvalError(f"{BUDGET}={given!r} is not understood. Give a whole number of megabytes, such as 500.")
    return int(given) * 1_000_000 if given else None


def run_once(frame: Frame) -> Source:
    """The rows as one frame if they are few, or already in memory, and else in batches."""
    if isinstance(frame, pl.DataFrame):
        return frame
    budget = memory_budget()
    room = HELD_BYTES if budget is None else budget // 8
    held, parts = deque[pl.DataFrame](), iter(frame.collect_batches())
    for part in parts:
        # polars hands over a frame that it holds as one part, however long.
        if room < 0:
            rest = _batches(chain((held.popleft() for _ in range(len(held))), [part], parts))
            return track(rest, "Reading rows, about a million at a time")
        held.append(part)
        room -= int(part.estimated_size())
    return pl.concat(held) if held else pl.DataFrame(schema=frame.collect_schema())


def _batches(parts: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    batch, rows = [], 0
    for part in parts:
        batch.append(part)
        rows += part.height
        if rows >= BATCH_ROWS:
            yield pl.concat(batch)
            batch, rows = [], 0
    if batch:
        yield pl.concat(batch)


@dataclass
class Batches:
    """The rows of a snapshot, to go through as often as needed."""

    frame: Frame

    def __iter__(self) -> Iterator[pl.DataFrame]:
        return _batches(chain([pl.DataFrame(schema=self.frame.collect_schema())], self.frame.lazy().collect_batches()))


def snapshot(frame: Frame) -> Frame:
    """The rows of one run, to read as often as needed: in memory if they are few, and else from temporary files."""
    source = run_once(frame)
    return source if isinstance(source, pl.DataFrame) else BatchFiles(source).lazy(frame.collect_schema())


class BatchFiles:
    """Frames in a temporary folder, which goes when this object does."""

    def __init__(self, batches: Iterable[pl.DataFrame] = ()) -> None:
        self.paths: list[Path] = []
        self._folder = Path(tempfile.mkdtemp(prefix="polarseval-"))
        self._remove = weakref.finalize(self, shutil.rmtree, self._folder, ignore_errors=True)
        for batch in batches:
            self.write(batch)

    def write(self, batch: pl.DataFrame) -> Path:
        self.paths.append(path := self._folder / str(len(self.paths)))
        try:
            batch.write_ipc(path)
        except OSError as error:
            self._remove()
            raise EvalError(
                f"The rows are too many for memory, and could not be written to {str(self._folder.parent)!r} "
                f"({error}). Free some space there, or set TMPDIR to a folder with more."
            ) from error
        return path

    def __iter__(self) -> Iterator[pl.DataFrame]:
        return map(read_batch, track(self.paths, "Going through the rows"))

    def lazy(self, schema: pl.Schema) -> pl.LazyFrame:
        def read(columns: list[str] | None, keep: pl.Expr | None, most: int | None, _: Any) -> Iterator[pl.DataFrame]:
            for batch in self:
                if most is not None:
                    batch, most = batch.head(most), max(most - batch.height, 0)
                batch = batch if keep is None else batch.filter(keep)
                yield batch if columns is None else batch[columns]

        return register_io_source(read, schema=schema)


def read_batch(path: Path) -> pl.DataFrame:
    # From an open file, since polars reads a path as a pattern.
    with path.open("rb") as file:
        return pl.read_ipc(file)
