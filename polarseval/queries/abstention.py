"""Answering only where the model is sure."""

from polarseval.inputs.columns import FrameT
from polarseval.queries.base import Base
from polarseval.queries.keywords import public


@public
class AbstentionQueries(Base[FrameT]):
    """Answering only where the model is sure."""
