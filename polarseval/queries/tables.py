"""The confusion matrix and the table of classes."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Literal, Unpack

import numpy as np
import polars as pl

from polarseval.counts.cells import Cells
from polarseval.counts.grids import against_rest, class_grid, confusion_grid, require_room
from polarseval.counts.model import ModelCounts
from polarseval.engine.pipeline import Base, FrameT, finish, run_models
from polarseval.engine.result import Lookup, ResultRows
from polarseval.errors import EvalError, listing, require_choice
from polarseval.inputs.costs import OUTCOMES
from polarseval.inputs.options import Column, Columns, ConfusionOptions, LabelOptions, Settings
from polarseval.inputs.task import Needs, Task, describe
from polarseval.metrics.request import request
from polarseval.metrics.statistic import Measure
from polarseval.numeric.groups import Runs
from polarseval.numeric.traced import Array
from polarseval.queries.metrics import measured

AXES = {"label": (2,), "prediction": (1,), "all": (1, 2)}
RATES = ("precision", "recall", "specificity", "f1")
AREAS = ("auc", "average_precision")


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
        """Every cell of the confusion matrix, zeros too: `label, prediction, count`.

        `normalize` adds `share`: of the label's rows, the prediction's, or all. `wide=True` gives the matrix, with a
        column for each predicted class. With `positive` among three or more classes, null stands for the rest.

        >>> df.eval.confusion().rows()
        [(0, 0, 4), (0, 1, 1), (1, 0, 1), (1, 1, 2)]
        """
        require_choice("normalize", normalize, (None, *AXES))
        task, rows = describe(
            self._frame, label, prediction, Settings.parse(options, ConfusionOptions), Needs.DECISIONS
        )
        if task.multilabel:
            raise EvalError(
                "Rows with several classes have no confusion matrix. Use per_class for each class's four counts."
            )
        if wide and task.rules.dtype == pl.Boolean and not task.rules.closed:
            task.rules = replace(task.rules, declared=[False, True], closed=True)

        def compute(counts: ModelCounts) -> Iterable[ResultRows]:
            assert isinstance(counts.cells, Cells)
            classes, grid = confusion_grid(counts.cells)
            _, actual, predicted = np.indices(grid.shape).reshape(3, -1)
            columns = {
                "label": Lookup(classes, actual),
                "prediction": Lookup(classes, predicted),
                "count": grid.ravel(),
            }
            if normalize:
                columns["share"] = (grid / grid.sum(axis=AXES[normalize], keepdims=True)).ravel()
            yield ResultRows(_blocks(len(grid), len(classes) ** 2), columns)

        schema = {"label": task.rules.dtype, "prediction": task.rules.dtype, "count": task.count_dtype}
        cells: FrameT = run_models(task, rows, schema | ({"share": pl.Float64()} if normalize else {}), compute)
        return _widened(cells, task, "share" if normalize else "count") if wide else cells

    def per_class(
        self, label: Column = "label", prediction: Columns | None = None, **options: Unpack[LabelOptions]
    ) -> FrameT:
        """Each class against the rest: `class, support, tp, fp, fn, tn, precision, recall, specificity, f1`.

        Class scores add `auc, average_precision`, and `ci` adds `<metric>_lower, <metric>_upper`.

        >>> df.eval.per_class().select("class", "support", "tp").rows()
        [(0, 5, 4), (1, 3, 2)]
        """
        settings = Settings.parse(options, LabelOptions)
        task, rows = describe(self._frame, label, prediction, settings, Needs.DECISIONS)
        if settings.score is not None or not task.models[0].predicts:
            scored = describe(self._frame, label, prediction, settings, Needs.DECISIONS | Needs.ORDER)
            task, rows = scored if all(model.classes for model in scored[0].models) else (task, rows)
        names = RATES + AREAS * (Needs.ORDER in task.needs)
        schema = {"class": task.rules.dtype} | dict.fromkeys(("support", *OUTCOMES), task.count_dtype)
        schema |= {
            name + end: pl.Float64() for name in names for end in (("", "_lower", "_upper") if settings.ci else ("",))
        }
        return run_models(task, rows, schema, lambda counts: [_per_class(counts, names)])


def _blocks(groups: int, length: int) -> Runs:
    return Runs(np.arange(1, groups + 1) * length)


def _per_class(counts: ModelCounts, names: Iterable[str]) -> ResultRows:
    sample, cells = counts.sample, counts.cells
    classes, groups = cells.classes, sample.groups.size
    require_room(sample, len(classes), "A table")
    pair = class_grid(cells, counts.reading)
    columns = {name: getattr(pair, name) * sample.unit for name in ("support", *OUTCOMES)}
    tallied = against_rest(cells) if sample.settings.ci and sample.clusters is None and sample.height else None

    def one_class(name: str, target: Any) -> dict[str, Array]:
        known = target is not None and (name in RATES or target in (counts.model.classes or ()))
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
    # "The rest" is not a class.
    real = np.tile(np.arange(len(classes)), groups) < len(classes) - (None in classes)
    columns = {name: values[real] for name, values in columns.items() if isinstance(values, np.ndarray)}
    size = len(classes) - (None in classes)
    return ResultRows(_blocks(groups, size), {"class": Lookup(classes, np.tile(np.arange(size), groups)), **columns})


def _widened(cells: FrameT, task: Task, value: str) -> FrameT:
    rules = task.rules
    if isinstance(cells, pl.DataFrame) and cells.height:
        classes = cells["prediction"].unique(maintain_order=True).to_list()
    elif rules.closed or rules.dtype == pl.Enum or isinstance(cells, pl.DataFrame):
        classes = [rules.positive, None] if rules.positive is not None and len(rules.declared) > 2 else rules.declared
    else:
        raise EvalError(
            "wide=True on a LazyFrame needs the classes beforehand. List them in classes=, or collect first."
        )
    schema = cells.collect_schema()
    keys: dict[str, Any] = {name: schema[name] for name in schema.names()[: schema.names().index("prediction")]}
    names: list[str] = ["rest" if name is None else str(name) for name in classes]
    if len({*names, *keys}) < len(names) + len(keys):
        raise EvalError(f"The classes {listing(names)} cannot all name columns beside {listing(keys)}. Use wide=False.")

    def widen(frame: pl.DataFrame) -> pl.DataFrame:
        step = max(len(names), 1)
        columns = [frame[value].gather_every(step, i).alias(name) for i, name in enumerate(names)]
        return pl.DataFrame(frame.gather_every(step).get_columns()[: len(keys)] + columns)

    return finish(cells, widen, keys | dict.fromkeys(names, schema[value]))
