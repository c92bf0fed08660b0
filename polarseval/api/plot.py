"""`df.eval.plot`."""

from typing import TYPE_CHECKING

from polarseval.engine.pipeline import Base, FrameT

if TYPE_CHECKING:
    from polarseval.api.plots import Plot


class PlotMethods(Base[FrameT]):
    @property
    def plot(self) -> "Plot[FrameT]":
        """Altair charts: `df.eval.plot.roc(...)` takes the arguments of `df.eval.roc(...)`, and so on.

        >>> type(df.eval.plot.roc()).__name__
        'LayerChart'
        """
        from polarseval.api.plots import Plot

        return Plot(self._frame)
