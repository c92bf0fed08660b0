"""`df.eval`: the queries, with charts, reports and experiments."""

from polarseval.api.experiments import ExperimentMethods
from polarseval.api.plot import PlotMethods
from polarseval.api.report import ReportMethods
from polarseval.inputs.columns import FrameT
from polarseval.queries import Queries


class Eval(Queries[FrameT], PlotMethods[FrameT], ReportMethods[FrameT], ExperimentMethods[FrameT]):
    """Classifier evaluation of a frame. `Eval(df)` is `df.eval`, in a form that type checkers see.

    A DataFrame gives DataFrames. A LazyFrame gives LazyFrames, and reads no row until they are collected.

    >>> import polars as pl, polarseval
    >>> polarseval.Eval(pl.DataFrame({"label": [1, 0, 1, 0], "prediction": [1, 0, 0, 0]})).accuracy().item()
    0.75
    """
