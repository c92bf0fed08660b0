"""Long format, with a row for each model and example, turned into a column for each model."""

from collections.abc import Callable, Mapping
from typing import Any, TypedDict

import numpy as np
import polars as pl

from polarseval.errors import OPTION, EvalError, listing
from polarseval.inputs.checks import missing_values
from polarseval.inputs.columns import ColumnFinder, Frame, Named, is_several, one_column, refuse_objects, select
from polarseval.inputs.options import Column, Columns, MetricOptions
from polarseval.inputs.threshold import DEFAULT
from polarseval.numeric.codes import encode, nan_as_null
from polarseval.numeric.groups import compact
from polarseval.numeric.traced import Array

# The arguments whose columns describe an example, and so must be the same in every model's row of it.
OF_EXAMPLE = ("label", "by", "weight", "count", "cluster", "segments", "time", "group", "examples", "costs")
OF_MODEL = ("score", "prediction")
MAX_MODELS = 1000
SHOWN = 3

Arguments = Mapping[str, Any]


class LongOptions(TypedDict, total=False):
    model: Column | None
    id: Columns | None


class LongMetricOptions(MetricOptions, LongOptions, total=False): ...


def is_long(arguments: Arguments) -> bool:
    return arguments.get("model") is not None or arguments.get("id") is not None


def as_columns(frame: Frame, arguments: Arguments) -> tuple[Frame, dict[str, Any]]:
    """The frame and the arguments of the same call in wide format. A long LazyFrame is read now."""
    if not is_long(arguments):
        return frame, {name: value for name, value in arguments.items() if name not in ("model", "id")}
    long = LongFormat(frame, arguments)
    return long.widen(long.rows.lazy().collect())


class LongFormat:
    """The columns that a call in long format reads, settled from the schema alone. `rows` has just those."""

    def __init__(self, frame: Frame, arguments: Arguments) -> None:
        if arguments.get("model") is None or arguments.get("id") in ([], ()) or arguments.get("id") is None:
            raise EvalError(
                f"Long format needs both {OPTION:model}, the column that names the model, and {OPTION:id}, which "
                "matches the models' rows of one example. Give both."
            )
        finder = ColumnFinder(frame)
        self._arguments = {name: value for name, value in arguments.items() if name not in ("model", "id")}
        self._columns = {"model": finder.one(arguments["model"], "model")}
        self._columns |= {f"id:{i}": column for i, column in enumerate(finder.many(arguments["id"], "id"))}
        self._ids = [*self._columns][1:]
        self._outputs = _outputs(finder, arguments)
        self._columns |= self._outputs

        def keep(given: Column, role: str) -> Any:
            names = [f"{role}:{len(self._columns) + i}" for i in range(len(finder.many(given, role)))]
            self._columns |= zip(names, finder.many(given, role), strict=True)
            return names if is_several(given) else names[0]

        self._shared = {role: _each_column(arguments[role], role, keep) for role in OF_EXAMPLE if role in arguments}
        refuse_objects(self._columns.values())
        self.rows: Frame = select(frame, self._columns)  # type: ignore[type-var]

    def widen(self, rows: pl.DataFrame) -> tuple[pl.DataFrame, dict[str, Any]]:
        """A row for each example, and the arguments that read them. Models are in sorted order, or an Enum's."""
        for name in ("model", *self._ids):
            if (gaps := nan_as_null(rows[name]).is_null()).any():
                if self._arguments.get("missing") != "drop":
                    raise missing_values(self._columns[name].title, int(gaps.sum()))
                rows = rows.filter(~gaps)
        values, models = encode(rows["model"])
        names = [str(value) for value in values]
        if not 0 < len(names) <= MAX_MODELS:
            raise EvalError(
                f"Column {self._columns['model'].title!r} names {len(names):,} models, but there must be 1 to "
                f"{MAX_MODELS:,}. Check that there are rows, and that {OPTION:model} and {OPTION:id} are not swapped."
            )
        examples, first = _number_examples(rows[self._ids])
        return self._arranged(rows, names, self._places(rows, names, models, examples, first), first, examples)

    def outline(self) -> tuple[pl.DataFrame, dict[str, Any]]:
        """The same with no rows and two stand-in models, less the arguments' mentions of the real ones."""
        none = np.zeros((2, 0), np.intp)
        empty, arguments = self._arranged(pl.DataFrame(schema=self.rows.collect_schema()), ["a", "b"], none, *none)
        arguments.pop("baseline", None)
        if isinstance(arguments.get("threshold"), Mapping | pl.DataFrame):
            arguments["threshold"] = DEFAULT
        return empty, arguments

    def _places(self, rows: pl.DataFrame, names: list[str], models: Array, examples: Array, first: Array) -> Array:
        """The row of each (model, example), or -1 where there is none."""
        if len(names) * len(first) > 10 * rows.height + 1_000_000:
            raise EvalError(
                f"The {len(names):,} models have few examples in common: {rows.height:,} rows hold {len(first):,} "
                f"ids. Give as {OPTION:id} what is the same in every model's row of an example."
            )
        places = np.full((len(names), len(first)), -1)
        cells = models * len(first) + examples
        places.put(cells, np.arange(rows.height))
        absent = places < 0
        if places.size - np.count_nonzero(absent) < rows.height:
            repeats = np.flatnonzero(places.take(cells) != np.arange(rows.height))
            model = models[repeats].min()
            raise EvalError(
                f"Model {names[model]!r} has several rows for {self._some(rows, repeats[models[repeats] == model])}. "
                f"Remove the repeats, or add to {OPTION:id} the column that tells them apart."
            )
        if absent.any() and self._arguments.get("missing") != "drop":
            model = absent.any(axis=1).argmax()
            raise EvalError(
                f"Model {names[model]!r} has no row for {self._some(rows, first[absent[model]])}. Add them, or pass "
                f"{OPTION:missing=drop} to use only the examples that every model has."
            )
        return places

    def _arranged(
        self, rows: pl.DataFrame, names: list[str], places: Array, first: Array, examples: Array
    ) -> tuple[pl.DataFrame, dict[str, Any]]:
        wide: dict[str, pl.Series] = {}

        def add(title: str, column: pl.Series) -> Column:
            """Under its own name if that is free, so that the call reads as if the frame had been wide."""
            name = title
            while name in wide and not wide[name].equals(column, check_dtypes=True):
                name += "'"
            wide[name] = column
            return title if name == title else one_column(name, "").alias(title)

        def shared(name: Column, _: str) -> Column:
            column, title = rows[str(name)], self._columns[str(name)].title
            once = column.gather(first)
            if (differs := once.gather(examples).ne_missing(column)).any():
                raise EvalError(
                    f"Column {title!r} differs between the models for {self._some(rows, differs.arg_true())}. "
                    f"An example has one value there: correct it, or check that {OPTION:id} names the same examples."
                )
            return add(title, once)

        arguments = self._arguments | {role: _each_column(each, role, shared) for role, each in self._shared.items()}
        indices = [pl.Series(each).set(pl.Series(each < 0), None) for each in places]
        for role in self._outputs:
            # Beside scores, it is those that name the models.
            suffix = " (prediction)" * (role == "prediction" and "score" in self._outputs)
            arguments[role] = [
                add(name + suffix, rows[role].gather(at)) for name, at in zip(names, indices, strict=True)
            ]
        return pl.DataFrame(wide), arguments

    def _some(self, rows: pl.DataFrame, at: Array | pl.Series) -> str:
        """The first few ids of these rows."""
        ids = rows[self._ids][at].unique().sort(self._ids)
        titles = ", ".join(self._columns[name].title for name in self._ids)
        shown = listing(ids.head(SHOWN).rows() if ids.width > 1 else ids.head(SHOWN).to_series())
        return f"{titles} {shown}" + f" and {ids.height - SHOWN:,} more" * (ids.height > SHOWN)


def _outputs(finder: ColumnFinder, arguments: Arguments) -> dict[str, Named]:
    """The one column of scores, of predictions, or of each. Class scores in a dict become a Struct."""
    given = {role: arguments[role] for role in OF_MODEL if arguments.get(role) is not None}
    if not given:
        given = {role: role for role in OF_MODEL if role in finder.names}
        if len(given) != 1:
            raise EvalError(
                f"In long format, name the models' column with {OPTION:score}, {OPTION:prediction} or both."
            )
    if isinstance(given.get("score"), Mapping):
        given["score"] = one_column(given["score"], "score")
    return {role: finder.one(column, f"In long format, {role}") for role, column in given.items()}


def _each_column(given: Any, role: str, change: Callable[[Column, str], Any]) -> Any:
    """An argument of the same shape, with each of its columns changed. Anything else, such as a fixed cost, stays."""
    if isinstance(given, Mapping):
        return {key: _each_column(each, role, change) for key, each in given.items()}
    if isinstance(given, list | tuple):
        return type(given)(_each_column(each, role, change) for each in given)
    return change(given, role) if isinstance(given, str | pl.Expr) else given


def _number_examples(ids: pl.DataFrame) -> tuple[Array, Array]:
    """The example of each row, and the first row of each example."""
    firsts = ids.with_row_index().select(pl.col("index").first().over(ids.columns)).to_series()
    first, examples = compact(firsts.to_numpy(), ids.height)
    return examples, first
