"""The methods that return frames: each names its inputs and result columns, and hands the work to `plan.run`."""

from polarseval.engine.pipeline import FrameT
from polarseval.queries.agreement import AgreementQueries
from polarseval.queries.comparisons import ComparisonQueries
from polarseval.queries.curves import CurveQueries
from polarseval.queries.metrics import MetricQueries
from polarseval.queries.runs import RunQueries
from polarseval.queries.tables import TableQueries


class Queries(
    TableQueries[FrameT],
    MetricQueries[FrameT],
    CurveQueries[FrameT],
    ComparisonQueries[FrameT],
    RunQueries[FrameT],
    AgreementQueries[FrameT],
):
    """Every method of `df.eval` that gives a frame."""
