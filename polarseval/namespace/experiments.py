"""Experiments on a frame of features."""

from polarseval.queries.plan import Base, FrameT


class ExperimentMethods(Base[FrameT]): ...
