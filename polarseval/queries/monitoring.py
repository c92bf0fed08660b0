"""What changed over time."""

from polarseval.inputs.columns import FrameT
from polarseval.queries.base import Base
from polarseval.queries.keywords import public


@public
class MonitoringQueries(Base[FrameT]):
    """What changed over time."""
