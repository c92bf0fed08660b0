"""Results that are made once: a `Memo`, and `cached_property` without a lock.

Before Python 3.12, all instances share one. A step of a plan that holds it while it runs a query would wait for ever on
polars' other threads, which are waiting for the lock.
"""

import functools
from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING, Any, TypeVar, cast

T = TypeVar("T")

if TYPE_CHECKING:
    from functools import cached_property as cached_property  # noqa: TID251
else:

    class cached_property(functools.cached_property):  # noqa: TID251
        def __get__(self, instance, owner=None):
            return self if instance is None else vars(instance).setdefault(self.attrname, self.func(instance))


class Memo:
    def __init__(self) -> None:
        self._made: dict[Hashable, Any] = {}

    def once(self, key: Hashable, make: Callable[[], T]) -> T:
        return cast(T, self._made[key] if key in self._made else self._made.setdefault(key, make()))
