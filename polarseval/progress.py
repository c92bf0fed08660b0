"""A progress bar for long work, shown only to a person who is watching, and gone when the work is done."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import closing
from typing import Any, TypeVar

from tqdm import tqdm

T = TypeVar("T")

QUIET_SECONDS = 2


def track(items: Iterable[T], description: str, total: int | None = None) -> Iterator[T]:
    """Yield the items, with a bar on a terminal or in a notebook once the work has proved slow."""
    notebook = (
        all(name in sys.modules for name in ("ipykernel", "IPython.display")) and sys.modules["IPython"].get_ipython()
    )
    if not notebook and not (sys.stderr is not None and sys.stderr.isatty()):
        yield from items
        return
    # Bars within bars share one line: a second line would stay behind, blank.
    options: Any = {"desc": description, "total": total, "delay": QUIET_SECONDS, "leave": False, "position": 0}
    with closing(tqdm(items, file=_NotebookLine() if notebook else sys.stderr, **options)) as bar:
        yield from bar


class _NotebookLine:
    """An output of a cell that can be emptied. Text written to stderr would leave a red band."""

    encoding = "utf-8"
    _shown: Any = None

    def write(self, text: str) -> None:
        line = text.strip()
        content = {"text/plain": line} if line else {}
        if self._shown is not None:
            self._shown.update(content, raw=True)
        elif line:
            self._shown = sys.modules["IPython.display"].display(content, raw=True, display_id=True)

    def flush(self) -> None:
        pass
