"""`width=` and `height=` for every method of `df.eval.plot`."""

import inspect
import re
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar

from polarseval.charts.sizes import Size, drawn_at, require_length

C = TypeVar("C", bound=type)

HELP = """
width
    The width of one panel, in pixels. Axes and legends add to it.
height
    The height of one panel, in pixels."""


def sized(plots: C) -> C:
    """Add the two keywords to each public method of a class, inherited ones too."""
    for name, method in inspect.getmembers(plots, inspect.isfunction):
        if not name.startswith("_"):
            setattr(plots, name, _sized(method))
    return plots


def _sized(method: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(method)
    def call(*arguments: Any, width: int | None = None, height: int | None = None, **keywords: Any) -> Any:
        for name, pixels in (("width", width), ("height", height)):
            if pixels is not None:
                require_length(name, pixels)
        with drawn_at(Size(width, height)):
            return method(*arguments, **keywords)

    added = [inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None) for name in ("width", "height")]
    vars(call)["__signature__"] = inspect.Signature([*inspect.signature(method).parameters.values(), *added])
    call.__doc__ = re.sub(r"(?=\n\nReturns\n)", HELP, method.__doc__ or "", count=1)
    return call
