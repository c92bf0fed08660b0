"""`df.eval.plot`."""

from typing import TYPE_CHECKING

from polarseval.queries.plan import Base, FrameT

if TYPE_CHECKING:
    from polarseval.namespace.plots import Plot


class PlotMethods(Base[FrameT]):
    @property
    def plot(self) -> "Plot[FrameT]":
        """Altair charts: `df.eval.plot.roc(...)` takes the arguments of `df.eval.roc(...)`, and so on.

        >>> type(df.eval.plot.roc()).__name__
        'LayerChart'
        """
        from polarseval.namespace.plots import Plot

        return Plot(self._frame)
