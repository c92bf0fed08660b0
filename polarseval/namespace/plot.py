"""`df.eval.plot`."""

from polarseval.queries.plan import Base, FrameT


class PlotMethods(Base[FrameT]): ...
