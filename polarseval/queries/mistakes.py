"""The rows that a model gets wrong."""

from polarseval.inputs.columns import FrameT
from polarseval.queries.base import Base
from polarseval.queries.keywords import public


@public
class MistakeQueries(Base[FrameT]):
    """The rows that a model gets wrong."""
