"""Sizes that hold for every chart made within a `with` block, so that no caller on the way has to pass them on."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

from polarseval.errors import require_whole

# The widest plot that fits a phone together with its axis.
PHONE = 340


class Size(NamedTuple):
    """`width` and `height` are those of one panel. A `narrow` chart is laid out for a phone."""

    width: int | None = None
    height: int | None = None
    narrow: bool = False


_CURRENT: ContextVar[Size | None] = ContextVar("size", default=None)


def current_size() -> Size:
    return _CURRENT.get() or Size()


@contextmanager
def drawn_at(size: Size) -> Iterator[None]:
    token = _CURRENT.set(size)
    try:
        yield
    finally:
        _CURRENT.reset(token)


def require_length(name: str, pixels: object) -> None:
    require_whole(name, pixels, 20, 10_000)
