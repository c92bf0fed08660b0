"""`df.eval.report`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Unpack

from polarseval.engine.pipeline import Base, FrameT
from polarseval.inputs.options import Column, Columns, Costs, DecisionOptions, Settings, ValueOptions, Weighting

if TYPE_CHECKING:
    from polarseval.report import Report

# Only the recommended threshold is bootstrapped, and more resamples would take much of a report's time.
RESAMPLES = 500


class ReportOptions(ValueOptions, DecisionOptions, total=False):
    costs: Costs | None
    cluster: Column | None
    ci: float
    resamples: int
    seed: int
    beta: float
    weighting: Weighting | None
    fpr_range: Sequence[float] | None
    tpr_range: Sequence[float] | None
    k: int | None


class ReportMethods(Base[FrameT]):
    def report(
        self,
        label: Column = "label",
        prediction: Columns | None = None,
        *,
        segments: Columns | None = None,
        time: Column | None = None,
        group: Column | None = None,
        metric: str | None = None,
        title: str | None = None,
        **options: Unpack[ReportOptions],
    ) -> "Report":
        """Is this model better, at which threshold, and where does it fail? Findings first, then the evidence.

        `segments` are columns to look for weak spots in, `time` is a column of dates or numbers to follow the model
        over, and `group` one to check fairness between. `metric` ranks the models: by default AUC where there are
        scores. `costs` choose the recommended threshold. A LazyFrame is read at once.

        >>> report = df.eval.report(score=["score", "other"], segments="region")
        >>> report.findings[0].claim
        'A difference in AUC between score and other is not established'
        """
        from polarseval.report.build import build

        own: dict[str, Any] = {"segments": segments, "time": time, "group": group, "metric": metric, "title": title}
        settings = Settings.parse({"resamples": RESAMPLES, **options}, ReportOptions)
        return build(self._frame, settings, {"label": label, "prediction": prediction, **options, **own})
