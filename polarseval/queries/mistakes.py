"""The rows that a model gets wrong."""

from typing import Unpack

import polars as pl

from polarseval.diagnosis.mistakes import judged
from polarseval.errors import OPTION, EvalError, require_whole, unknown
from polarseval.inputs.columns import ColumnFinder, Frame, FrameT
from polarseval.inputs.options import Column, Columns, ConfusionOptions, Settings
from polarseval.inputs.task import Needs, Task, default_needs, settle
from polarseval.metrics.request import options_used
from polarseval.queries.base import Base
from polarseval.queries.keywords import public


@public
class MistakeQueries(Base[FrameT]):
    def errors(
        self,
        label: Column = "label",
        prediction: Columns | None = None,
        *,
        top: int | None = None,
        **options: Unpack[ConfusionOptions],
    ) -> FrameT:
        """Which rows does the model get wrong? They come with all their columns, the surest errors first.

        Parameters
        ----------
        top
            Keep only so many rows of each group and model.

        Returns
        -------
        DataFrame or LazyFrame
            The input's columns, then `row` (the position in the input, from 0), `predicted` and `confidence`: the
            probability or class score of the predicted class, for another score its distance beyond the threshold, and
            null without scores. An input column with one of these names gets the suffix "_input".

        Examples
        --------
        >>> df.eval.errors(score="score").select("row", "label", "predicted", "confidence").rows()
        [(1, 0, 1, 0.8), (3, 1, 0, 0.6)]
        """
        if top is not None:
            require_whole("top", top, 1, 2**53)
            top = int(top)
        settings = self._settings(options)
        scored = default_needs(self._frame, prediction, settings) & Needs.VALUES
        task: Task
        task, rows = _judged(self._frame, label, prediction, settings, Needs.DECISIONS | scored, top)
        fields = ("wrong", "predicted", "confidence")
        each = [
            pl.struct((pl.col(f"{name}:{i}").alias(name) for name in fields), place=i, model=pl.lit(model.name))
            for i, model in enumerate(task.models)
        ]
        if len(each) > 1:
            rows = rows.with_columns(each=pl.concat_list(each)).explode("each")
        else:
            rows = rows.with_columns(each=each[0])
        groups = [*task.by, "place"]
        rows = rows.unnest("each").filter("wrong").sort(*groups, -pl.col("confidence"), "row", nulls_last=True)
        if top is not None:
            rows = rows.filter(pl.int_range(pl.len()).over(groups) < top) if task.by or each[1:] else rows.head(top)
        return self._with_input(rows, [*["model"] * task.several, "row", "predicted", "confidence"])

    def changes(
        self,
        label: Column = "label",
        prediction: Columns | None = None,
        *,
        baseline: str | None = None,
        **options: Unpack[ConfusionOptions],
    ) -> FrameT:
        """Which rows does a new model decide differently from an old one? They come with all their columns, in order.

        Parameters
        ----------
        baseline
            The old model of the two. By default it is the first.

        Returns
        -------
        DataFrame or LazyFrame
            The input's columns, then `row` (the position in the input, from 0) and `change`: "fixed" where only the new
            model is right, "broken" where only the old one is, else "still wrong". An input column with one of these
            names gets the suffix "_input".

        Examples
        --------
        >>> df.eval.changes(score=["score", "other"]).select("row", "change").rows()
        [(2, 'broken'), (4, 'broken')]
        """
        task: Task
        task, rows = _judged(self._frame, label, prediction, self._settings(options), Needs.DECISIONS)
        task.share_classes()
        names: list[str] = [model.name for model in task.models]
        if len(names) != 2:
            raise EvalError(f"changes takes two models, not {len(names)}. Give the old one and the new one as a list.")
        if baseline not in (None, *names):
            raise unknown("model", baseline, names)
        old, new = (pl.col(f"wrong:{i}") for i in ((1, 0) if baseline == names[1] else (0, 1)))
        first, second = (pl.col(f"predicted:{i}") for i in range(2))
        # Against a positive class, the other classes are one decision, so two models cannot be wrong in different ways.
        differ = (first != second) & (task.rules.positive is None)
        change = pl.when(old & ~new).then(pl.lit("fixed")).when(new & ~old).then(pl.lit("broken"))
        rows = rows.with_columns(change=change.when(old & differ).then(pl.lit("still wrong")))
        return self._with_input(rows.drop_nulls("change").sort(*task.by, "row", nulls_last=True), ["row", "change"])

    def _with_input(self, rows: pl.LazyFrame, added: list[str]) -> FrameT:
        names = [*ColumnFinder(self._frame).names]
        for name in added:
            free = name
            while free in names:
                free += "_input"
            names = [free if each == name else each for each in names]
        rows = rows.select(*(pl.col(f"input:{i}").alias(name) for i, name in enumerate(names)), *added)
        return rows.collect() if isinstance(self._frame, pl.DataFrame) else rows


def _judged(
    frame: Frame, label: Column, prediction: Columns | None, settings: Settings, needs: Needs, top: int | None = None
) -> tuple[Task, pl.LazyFrame]:
    """The input's columns go by their positions, so that no name of the user's meets one of ours."""
    finder = ColumnFinder(frame)
    task, columns = settle(finder, label, prediction, settings, needs)
    settings.refuse_unused(options_used(task, ()))
    if task.multilabel:
        raise EvalError(
            f"Column {task.titles['label']!r} holds several classes a row, and this call needs one. Pass one "
            f"class's Boolean column as the label, with its prediction or its {OPTION:score}."
        )
    inputs = (pl.nth(i).alias(f"input:{i}") for i in range(len(finder.names)))
    rows = frame.lazy().select(*inputs, **{name: column.expr for name, column in columns.items()})
    return task, judged(task, task.from_logits(rows.with_row_index("row")), top)
