"""Column arguments (names, expressions, selectors, lists) as expressions over one frame."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar, cast

import polars as pl

from polarseval.errors import OPTION, EvalError, listing, unknown

Frame = pl.DataFrame | pl.LazyFrame
FrameT = TypeVar("FrameT", pl.DataFrame, pl.LazyFrame)


@dataclass(slots=True)
class Named:
    """A column under the name that the user knows it by. `source` is its position, unless it is computed."""

    title: str
    source: int | pl.Expr
    dtype: pl.DataType
    field_of: "tuple[Named, int] | None" = None  # the Struct that it is a field of, and its position there

    @property
    def expr(self) -> pl.Expr:
        # By position, because polars reads names such as "^a$" and "*" as patterns.
        return pl.nth(self.source) if isinstance(self.source, int) else self.source

    def cast(self, dtype: pl.DataType) -> "Named":
        return Named(self.title, self.expr.cast(dtype), dtype)

    def fields(self) -> dict[str, "Named"]:
        schema = pl.Schema(cast(pl.Struct, self.dtype).to_schema())
        # Renamed, because polars reads names such as "*" as patterns.
        numbered = self.expr.struct.rename_fields([str(i) for i in range(len(schema))]).struct
        return {
            name: Named(f"{self.title}.{name}", numbered[str(i)], inner, (self, i))
            for i, (name, inner) in enumerate(schema.items())
        }


class ColumnFinder:
    def __init__(self, frame: Frame) -> None:
        self.frame = frame
        # A DataFrame's schema takes long to build when it is wide.
        self._schema = None if isinstance(frame, pl.DataFrame) else frame.collect_schema()
        self.names = frame.columns if self._schema is None else self._schema.names()

    def one(self, column: Any, role: str) -> Named:
        found = self.many(column, role)
        if len(found) != 1:
            raise EvalError(f"{role} takes one column, not {listing(c.title for c in found)}. Name a single column.")
        return found[0]

    def many(self, columns: Any, role: str) -> list[Named]:
        if isinstance(columns, str):
            if columns not in self.names:
                asked = OPTION.either(role, format(OPTION, role))
                raise EvalError(f"{unknown('column', columns, self.names)} (It was asked for as {asked}.)")
            at = self.names.index(columns)
            dtype = (
                cast(pl.DataFrame, self.frame).to_series(at).dtype if self._schema is None else self._schema[columns]
            )
            return [Named(columns, at, dtype)]
        if isinstance(columns, Named):
            return [columns]
        if isinstance(columns, pl.Expr):
            return self._expand(columns, role)
        if isinstance(columns, list | tuple):
            return [found for column in columns for found in self.many(column, role)]
        raise _not_a_column(columns, role)

    def _expand(self, expr: pl.Expr, role: str) -> list[Named]:
        for name in expr.meta.root_names():
            self.many(name, role)
        schema = self.frame.lazy().select(expr).collect_schema()
        titles = schema.names()
        if not titles:
            raise EvalError(f"The selector given as {role} matches none of the columns {listing(self.names)}.")
        if pl.selectors.is_selector(expr):
            return self.many(titles, role)
        if len(titles) == 1:
            return [Named(titles[0], expr, schema[titles[0]])]
        return [Named(title, pl.struct(expr).struct[i], schema[title]) for i, title in enumerate(titles)]


def select(frame: FrameT, columns: Mapping[str, Named]) -> FrameT:
    """The frame of just these columns, under the given internal names."""
    if isinstance(frame, pl.DataFrame):
        positions = {name: column.source for name, column in columns.items() if isinstance(column.source, int)}
        if len(positions) == len(columns):
            return pl.DataFrame([frame.to_series(at).alias(name) for name, at in positions.items()])
    # A Struct is unpacked whole. Taken one by one, each of its fields would cost as much as all of them.
    structs: dict[int, tuple[Named, list[str]]] = {}
    others = {}
    for name, column in columns.items():
        if column.field_of is None:
            others[name] = column.expr
            continue
        whole, at = column.field_of
        if id(whole) not in structs:
            structs[id(whole)] = whole, [f"unused:{name}:{i}" for i in range(len(cast(pl.Struct, whole.dtype).fields))]
        structs[id(whole)][1][at] = name
    packed = {f"struct:{i}": x.expr.struct.rename_fields(names) for i, (x, names) in enumerate(structs.values())}
    rows = frame.select(**others, **packed)
    return rows.unnest(*packed).select(*columns) if packed else rows


def refuse_objects(columns: Iterable[Named]) -> None:
    for column in columns:
        if column.dtype == pl.Object:
            raise EvalError(f"Column {column.title!r} holds Python objects. Convert them to text or numbers.")


def is_several(columns: Any) -> bool:
    """Whether an argument stands for a list of models, even if of one."""
    return isinstance(columns, list | tuple) or (isinstance(columns, pl.Expr) and columns.meta.has_multiple_outputs())


def require_distinct(titles: Sequence[str], role: str) -> None:
    if len(set(titles)) < len(titles):
        repeated = sorted({title for title in titles if titles.count(title) > 1})
        raise EvalError(f"{listing(repeated)} stands twice in {role}. Leave one out, or rename it.")


def literal_column(column: Any) -> pl.Expr:
    """An argument as an expression where there is no frame to look in. A name is never read as a pattern."""
    if not isinstance(column, str):
        return column if isinstance(column, pl.Expr) else pl.lit(column)
    is_pattern = column == "*" or (column.startswith("^") and column.endswith("$"))
    return pl.col(f"^{pl.escape_regex(column)}$" if is_pattern else column)


def one_column(column: Any, role: str) -> pl.Expr:
    """The same for an argument that must be a single column. Class scores in a dict become a Struct."""
    if isinstance(column, Mapping) and column:
        return pl.struct(one_column(each, role).alias(str(name)) for name, each in column.items()).alias(role)
    if is_several(column):
        raise EvalError(f"An expression takes one column as {role}, not {column}. Write one for each model.")
    if not isinstance(column, str | pl.Expr):
        raise _not_a_column(column, role)
    return literal_column(column)


def _not_a_column(value: Any, role: str) -> EvalError:
    return EvalError(
        f"{role} takes a column name or a polars expression, not a {type(value).__name__}. "
        "Give several names as a list, and add values to the frame with .with_columns()."
    )
