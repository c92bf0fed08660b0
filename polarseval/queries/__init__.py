"""The methods that return frames: each names its inputs and result columns, and hands the work to the engine."""

from typing import Self

from polarseval.caching import Memo
from polarseval.inputs.columns import FrameT
from polarseval.queries.abstention import AbstentionQueries
from polarseval.queries.agreement import AgreementQueries
from polarseval.queries.calibration import CalibrationQueries
from polarseval.queries.comparisons import ComparisonQueries
from polarseval.queries.curves import CurveQueries
from polarseval.queries.fairness import FairnessQueries
from polarseval.queries.metrics import MetricQueries
from polarseval.queries.mistakes import MistakeQueries
from polarseval.queries.monitoring import MonitoringQueries
from polarseval.queries.runs import RunQueries
from polarseval.queries.segments import SegmentQueries
from polarseval.queries.tables import TableQueries
from polarseval.queries.thresholds import ThresholdQueries
from polarseval.queries.weak_spots import WeakSpotQueries


class Queries(
    TableQueries[FrameT],
    MetricQueries[FrameT],
    CurveQueries[FrameT],
    ThresholdQueries[FrameT],
    AbstentionQueries[FrameT],
    CalibrationQueries[FrameT],
    ComparisonQueries[FrameT],
    SegmentQueries[FrameT],
    FairnessQueries[FrameT],
    WeakSpotQueries[FrameT],
    MistakeQueries[FrameT],
    MonitoringQueries[FrameT],
    RunQueries[FrameT],
    AgreementQueries[FrameT],
):
    """Every method of `df.eval` that gives a frame."""


class SharedQueries(Queries[FrameT]):
    """The same for a report, say, which checks its options once and hands them to many queries that each use some."""

    _shares_options = True

    def keeping(self, kept: Memo | None) -> Self:
        """With `Settings.kept`."""
        self._kept = kept
        return self
