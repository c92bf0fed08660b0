"""`df.eval.report`."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Unpack

from polarseval.inputs.columns import FrameT
from polarseval.inputs.long import LongOptions
from polarseval.inputs.options import Column, Columns, Costs, DecisionOptions, ValueOptions, Weighting
from polarseval.queries.base import Base
from polarseval.queries.keywords import public

if TYPE_CHECKING:
    from polarseval.report import Report


class ReportOptions(ValueOptions, DecisionOptions, LongOptions, total=False):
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
        segments: Columns | Sequence[Columns] | None = None,
        time: Column | None = None,
        group: Column | None = None,
        examples: Columns | None = None,
        metric: str | None = None,
        margin: float | None = None,
        at_least: Mapping[str, float] | None = None,
        at_most: Mapping[str, float] | None = None,
        title: str | None = None,
        **options: Unpack[ReportOptions],
    ) -> "Report":
        """Is this model better, at which threshold, and where does it fail? A verdict, then the evidence.

        A LazyFrame is read at once.

        Parameters
        ----------
        segments
            Columns to look for weak spots in, alone and crossed. A tuple of columns has its crossing in the table too.
        time
            A column of dates or numbers to follow the models over.
        group
            A column of groups of people to check fairness between.
        examples
            Columns to show of the surest errors. Without it, no row is put in the report.
        metric
            What the verdict is about. By default the cost if there are costs, else AUC where there are scores.
        margin
            A lead in that metric of no more than this does not matter. By default it is 1% of the leader's distance
            from the perfect value or from the trivial baseline, whichever is less.
        at_least, at_most
            Limits that a recommended threshold must keep to, such as `{"precision": 0.9}`.
        title
            The report's heading.
        costs
            The price of each error, as `{"fn": 4, "fp": 1}`, which chooses the recommended threshold.
            Unless you give predictions or a threshold, each model is then judged at its own best one.
        seed
            The seed that deals the rows into halves, on which a threshold or a weak spot is judged.

        Returns
        -------
        Report
            Save it as HTML, Markdown or JSON, or read its `verdict`, `findings` and `tables`.

        Examples
        --------
        >>> report = df.eval.report(score=["score", "other"], segments="region")
        >>> report.verdict.status, report.verdict.claim
        ('undecided', 'These rows cannot choose between score and other')
        """
        from polarseval.report.build import build

        own: dict[str, Any] = {"segments": segments, "time": time, "group": group, "metric": metric, "title": title}
        own |= {"examples": examples, "margin": margin, "at_least": at_least, "at_most": at_most}
        return build(self._frame, {"label": label, "prediction": prediction, **options, **own})
