"""A progress bar for long work, shown only to a person who is watching."""

import sys
from collections.abc import Iterable, Iterator
from typing import TypeVar

from tqdm import tqdm

T = TypeVar("T")

QUIET_SECONDS = 2


def track(items: Iterable[T], description: str, total: int | None = None) -> Iterator[T]:
    """Yield the items, with a bar on a terminal or in a notebook once the work has proved slow."""
    watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    yield from tqdm(items, desc=description, total=total, delay=QUIET_SECONDS, leave=False, disable=not watched)
