"""The search for where a model fails."""

from polarseval.inputs.columns import FrameT
from polarseval.queries.base import Base
from polarseval.queries.keywords import public


@public
class WeakSpotQueries(Base[FrameT]):
    """The search for where a model fails."""
