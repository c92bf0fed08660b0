"""`df.eval.report`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Unpack

from polarseval.inputs.columns import FrameT
from polarseval.inputs.options import Column, Columns, Costs, DecisionOptions, Settings, ValueOptions, Weighting
from polarseval.queries.base import Base
from polarseval.queries.keywords import public

if TYPE_CHECKING:
    from polarseval.report import Report


class ReportOptions(ValueOptions, DecisionOptions, total=False):
    costs: Costs | None
    cluster: Column | None
    ci: float
    seed: int
    beta: float
    weighting: Weighting | None
    fpr_range: Sequence[float] | None
    tpr_range: Sequence[float] | None
    k: int | None


@public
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

        A LazyFrame is read at once.

        Parameters
        ----------
        segments
            Columns to look for weak spots in.
        time
            A column of dates or numbers to follow the models over.
        group
            A column of groups of people to check fairness between.
        metric
            What ranks the models. By default AUC where there are scores.
        title
            The report's heading.
        costs
            The price of each error, as `{"fn": 4, "fp": 1}`, which chooses the recommended threshold.
        seed
            The seed that deals the rows into halves, on which a recommended threshold is judged.

        Returns
        -------
        Report
            Save it as HTML, Markdown or JSON, or read its `findings` and `tables`.

        Examples
        --------
        >>> report = df.eval.report(score=["score", "other"], segments="region")
        >>> report.findings[0].claim
        'A difference in AUC between score and other is not established'
        """
        from polarseval.report.build import build

        own: dict[str, Any] = {"segments": segments, "time": time, "group": group, "metric": metric, "title": title}
        settings = Settings.of(**options)
        return build(self._frame, settings, {"label": label, "prediction": prediction, **options, **own})
