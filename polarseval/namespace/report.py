"""`df.eval.report`."""

from polarseval.queries.plan import Base, FrameT


class ReportMethods(Base[FrameT]): ...
