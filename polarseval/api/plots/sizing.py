"""`width=` and `height=` for every method of `df.eval.plot`: declared for type checkers, and served in one place."""

import inspect
import re
from collections.abc import Callable
from functools import wraps
from typing import Any, TypedDict, TypeVar

from polarseval.charts.sizes import Size, drawn_at, require_length
from polarseval.inputs.options import CurveOptions, MetricOptions

C = TypeVar("C", bound=type)

HELP = """
width
    The width of one panel, in pixels. Axes and legends add to it.
height
    The height of one panel, in pixels."""


class SizeOptions(TypedDict, total=False):
    width: int | None
    height: int | None


class SizedCurveOptions(CurveOptions, SizeOptions, total=False): ...


class SizedMetricOptions(MetricOptions, SizeOptions, total=False): ...


def sized(plots: C) -> C:
    """Serve the two keywords for each public method of a class, inherited ones too. The method never sees them."""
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

    call.__doc__ = re.sub(r"(?=\n\nReturns\n)", HELP, method.__doc__ or "", count=1)
    return call
