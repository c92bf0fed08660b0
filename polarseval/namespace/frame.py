"""`df.eval`: the queries, with charts, reports and experiments."""

from polarseval.namespace.experiments import ExperimentMethods
from polarseval.namespace.plot import PlotMethods
from polarseval.namespace.report import ReportMethods
from polarseval.queries import Queries
from polarseval.queries.plan import FrameT


class Eval(Queries[FrameT], PlotMethods[FrameT], ReportMethods[FrameT], ExperimentMethods[FrameT]):
    """Classifier evaluation of a frame. `Eval(df)` is `df.eval`, in a form that type checkers see.

    A DataFrame gives DataFrames. A LazyFrame gives LazyFrames, and reads no row until they are collected.

    >>> polarseval.Eval(df).accuracy().item()
    0.75
    """
