"""Charts of what changed over time."""

from polarseval.api.plots.base import PlotBase
from polarseval.inputs.columns import FrameT
from polarseval.queries.keywords import public


@public
class MonitoringPlots(PlotBase[FrameT]):
    """Charts of what changed over time."""
