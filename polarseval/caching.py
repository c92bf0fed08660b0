"""`cached_property` without a lock.

Before Python 3.12, all instances share one. A step of a plan that holds it while it runs a query would wait for ever on
polars' other threads, which are waiting for the lock.
"""

import functools
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from functools import cached_property as cached_property  # noqa: TID251
else:

    class cached_property(functools.cached_property):  # noqa: TID251
        def __get__(self, instance, owner=None):
            return self if instance is None else vars(instance).setdefault(self.attrname, self.func(instance))
