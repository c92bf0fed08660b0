"""The confusion matrix and the table of classes."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, Literal, Unpack

import numpy as np
import polars as pl

from polarseval.counts.cells import Cells
from polarseval.counts.grids import against_rest, class_grid, confusion_grid, require_room
from polarseval.counts.model import ModelCounts
from polarseval.engine.pipeline import finish, run
from polarseval.engine.query import Query
from polarseval.engine.result import Lookup, ResultRows
from polarseval.errors import EvalError, listing, require_choice
from polarseval.inputs.classes import ClassRules
from polarseval.inputs.columns import FrameT
from polarseval.inputs.costs import OUTCOMES
from polarseval.inputs.options import Column, Columns, ConfusionOptions, LabelOptions
from polarseval.inputs.task import Needs, Task, describe
from polarseval.metrics.request import request, warn_of
from polarseval.metrics.statistic import Measure
from polarseval.numeric.groups import Runs
from polarseval.numeric.traced import Array
from polarseval.queries.base import Base
from polarseval.queries.keywords import public
from polarseval.queries.metrics import measured

AXES = {"label": (2,), "prediction": (1,), "all": (1, 2)}
RATES = ("precision", "recall", "specificity", "f1")
AREAS = ("auc", "average_precision")


@public
class TableQueries(Base[FrameT]):
    def confusion(
        self,
        label: Column = "label",
        prediction: Columns | None = None,
        *,
        normalize: Literal["label", "prediction", "all"] | None = None,
        wide: bool = False,
        **options: Unpack[ConfusionOptions],
    ) -> FrameT:
        """Every cell of the confusion matrix, zeros too.

        Parameters
        ----------
        normalize
            Add `share`: of the rows with this "label", of those with this "prediction", or of "all".
        wide
            Give the matrix, with a column for each predicted class. A LazyFrame needs its classes declared.

        Returns
        -------
        DataFrame or LazyFrame
            `label, prediction, count`. Null stands for the rest where `positive` is one of three or more classes,
            and else for unknown answers.

        Examples
        --------
        >>> df.eval.confusion().rows()
        [(0, 0, 4), (0, 1, 1), (1, 0, 1), (1, 1, 2)]
        """
        require_choice("normalize", normalize, (None, *AXES))
        task, rows = describe(self._frame, label, prediction, self._settings(options), Needs.DECISIONS)
        if task.multilabel:
            raise EvalError(
                "Rows with several classes have no confusion matrix. Use per_class for each class's four counts."
            )
        if wide and task.rules.dtype == pl.Boolean and not task.rules.closed:
            task.rules = replace(task.rules, declared=[False, True], of_label=[False, True], closed=True)

        def compute(counts: ModelCounts) -> Iterable[ResultRows]:
            assert isinstance(counts.cells, Cells)
            labels, answers, grid = confusion_grid(counts.cells)
            _, actual, predicted = np.indices(grid.shape).reshape(3, -1)
            columns = {"label": Lookup(labels, actual), "prediction": Lookup(answers, predicted), "count": grid.ravel()}
            if normalize:
                columns["share"] = (grid / grid.sum(axis=AXES[normalize], keepdims=True)).ravel()
            yield ResultRows(_blocks(len(grid), len(labels) * len(answers)), columns)

        columns = {"label": task.rules.dtype, "prediction": task.rules.dtype, "count": task.count_dtype}
        columns |= {"share": pl.Float64()} if normalize else {}
        cells: FrameT = run(Query.per_model(task, columns, compute), rows)
        return _widened(cells, task, "share" if normalize else "count") if wide else cells

    def per_class(
        self, label: Column = "label", prediction: Columns | None = None, **options: Unpack[LabelOptions]
    ) -> FrameT:
        """Each class against the rest.

        Returns
        -------
        DataFrame or LazyFrame
            `class, support, tp, fp, fn, tn, precision, recall, specificity, f1`. Class scores add `auc,
            average_precision`, and `ci` adds `<metric>_lower, <metric>_upper`.

        Examples
        --------
        >>> df.eval.per_class().select("class", "support", "tp").rows()
        [(0, 5, 4), (1, 3, 2)]
        """
        settings = self._settings(options)
        task, rows = describe(self._frame, label, prediction, settings, Needs.DECISIONS)
        if settings.score is not None or not task.models[0].predicts:
            scored = describe(self._frame, label, prediction, settings, Needs.DECISIONS | Needs.ORDER)
            task, rows = scored if all(model.classes for model in scored[0].models) else (task, rows)
        names = RATES + AREAS * (Needs.ORDER in task.needs)
        schema = {"class": task.rules.dtype} | dict.fromkeys(("support", *OUTCOMES), task.count_dtype)
        schema |= {
            name + end: pl.Float64() for name in names for end in (("", "_lower", "_upper") if settings.ci else ("",))
        }
        return run(Query.per_model(task, schema, lambda counts: [_per_class(counts, names)]), rows)


def _blocks(groups: int, length: int) -> Runs:
    return Runs(np.arange(1, groups + 1) * length)


def _per_class(counts: ModelCounts, names: Sequence[str]) -> ResultRows:
    sample, cells = counts.sample, counts.cells
    classes, groups = cells.classes, sample.groups.size
    require_room(sample, len(classes), "A table")
    pair = class_grid(cells, counts.reading)
    columns = {name: getattr(pair, name) * sample.unit for name in ("support", *OUTCOMES)}
    columns["tn"] = pair.strict.tn * sample.unit
    four_cells_suffice = sample.clusters is None and pair.unanswered is None
    tallied = against_rest(cells) if sample.settings.ci and sample.height and four_cells_suffice else None

    if (fault := "auc" in names and sample.ranking_fault(counts.model)) and not sample.settings.shared:
        warn_of([f"Left null: {', '.join(AREAS)}. {fault}."])

    def one_class(name: str, target: Any) -> dict[str, Array]:
        known = target is not None and (name in RATES or (not fault and target in (counts.model.classes or ())))
        return measured(Measure(counts, request(name), target), "", chosen=False) if known else {}

    for name in names:
        if name in RATES and not sample.settings.ci:
            found = {"": request(name).metric.compute(pair)}
        elif name in RATES and tallied:
            found = measured(Measure(tallied, request(name)), "", chosen=False)
        else:
            each = [one_class(name, target) for target in classes]
            found = {
                key: np.ravel([part.get(key, np.full(groups, np.nan)) for part in each], "F")
                for key in ("", "lower", "upper")
            }
        columns |= {f"{name}_{key}" if key else name: values for key, values in found.items()}
    # Neither the rest nor the unknown answers are a class.
    real = np.tile(np.arange(len(classes)), groups) < len(classes) - (None in classes)
    columns = {name: values[real] for name, values in columns.items() if isinstance(values, np.ndarray)}
    size = len(classes) - (None in classes)
    return ResultRows(_blocks(groups, size), {"class": Lookup(classes, np.tile(np.arange(size), groups)), **columns})


def _widened(cells: FrameT, task: Task, value: str) -> FrameT:
    rules: ClassRules = task.rules
    if isinstance(cells, pl.DataFrame) and cells.height:
        classes = cells["prediction"].unique(maintain_order=True).to_list()
    elif rules.closed or rules.dtype == pl.Enum or isinstance(cells, pl.DataFrame):
        classes = [*(rules.of_label if rules.unknown_is_wrong else rules.declared)]
        rest = rules.positive is not None and len(classes) > 2
        classes = [rules.positive, None] if rest else classes + [None] * rules.unknown_is_wrong
    else:
        raise EvalError(
            "wide=True on a LazyFrame needs the classes beforehand. List them in classes=, or collect first."
        )
    schema = cells.collect_schema()
    keys: dict[str, Any] = {name: schema[name] for name in schema.names()[: schema.names().index("prediction")]}
    other = "unknown" if rules.unknown_is_wrong and (rules.positive is None or len(classes) > 2) else "rest"
    names: list[str] = [other if name is None else str(name) for name in classes]
    if len({*names, *keys}) < len(names) + len(keys):
        raise EvalError(f"The classes {listing(names)} cannot all name columns beside {listing(keys)}. Use wide=False.")

    def widen(frame: pl.DataFrame) -> pl.DataFrame:
        step = max(len(names), 1)
        columns = [frame[value].gather_every(step, i).alias(name) for i, name in enumerate(names)]
        return pl.DataFrame(frame.gather_every(step).get_columns()[: len(keys)] + columns)

    return finish(cells, widen, keys | dict.fromkeys(names, schema[value]))
