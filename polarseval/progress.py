"""A progress bar for long work, shown only to a person who is watching, and gone when the work is done."""

import sys
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from typing import Any, TypeVar

from tqdm import tqdm

T = TypeVar("T")

QUIET_SECONDS = 2
TICK_SECONDS = 0.5

_open_bars: dict[int, Any] = {}
_one_clock = threading.Lock()


def track(items: Iterable[T], description: str, total: int | None = None) -> Iterator[T]:
    """Yield the items, with a bar on a terminal or in a notebook once the work has proved slow."""
    if (screen := _screen()) is None:
        yield from items
        return
    with closing(_bar(screen, description, iterable=items, total=total, delay=QUIET_SECONDS)) as bar:
        _open_bars[id(bar)] = bar
        try:
            yield from bar
        finally:
            del _open_bars[id(bar)]


@contextmanager
def clock(description: str) -> Iterator[None]:
    """Show the time taken by slow work that has no steps to count, for as long as no bar shows."""
    if (screen := _screen()) is None or not _one_clock.acquire(blocking=False):
        yield
        return
    start, done = time.monotonic(), threading.Event()

    def tick() -> None:
        if done.wait(QUIET_SECONDS):
            return
        with closing(_bar(screen, "", bar_format="{desc}")) as line:
            while not done.is_set():
                text = "" if _has_shown() else f"{description}: {time.monotonic() - start:.0f} s"
                if text != line.desc:
                    line.set_description_str(text)
                done.wait(TICK_SECONDS)

    (ticker := threading.Thread(target=tick, daemon=True)).start()
    try:
        yield
    finally:
        done.set()
        _one_clock.release()
        ticker.join()


def _screen() -> Any:
    """Where to write, if a person is watching."""
    if all(name in sys.modules for name in ("ipykernel", "IPython.display")) and sys.modules["IPython"].get_ipython():
        return _NotebookLine()
    return sys.stderr if sys.stderr is not None and sys.stderr.isatty() else None


def _bar(screen: Any, description: str, **options: Any) -> Any:
    # Bars within bars share one line: a second line would stay behind, blank.
    return tqdm(file=screen, desc=description, leave=False, position=0, **options)


def _has_shown() -> bool:
    return any(bar.last_print_t >= bar.start_t + bar.delay for bar in [*_open_bars.values()] if not bar.disable)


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
