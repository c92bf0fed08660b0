"""`df.eval.plot`."""

from typing import TYPE_CHECKING

from polarseval.inputs.columns import FrameT
from polarseval.queries.base import Base

if TYPE_CHECKING:
    from polarseval.api.plots import Plot


class PlotMethods(Base[FrameT]):
    @property
    def plot(self) -> "Plot[FrameT]":
        """Altair charts: `df.eval.plot.roc(...)` takes the arguments of `df.eval.roc(...)`, and so on.

        Examples
        --------
        >>> import polars as pl
        >>> import polarseval
        >>> df = pl.DataFrame({"label": [1, 0, 1, 0], "score": [0.9, 0.6, 0.4, 0.2]})
        >>> df.eval.plot.roc().description
        'ROC curve. AUC 0.750.'
        """
        from polarseval.api.plots import Plot

        return Plot(self._frame)
