"""Counting where the data lies: one `group_by`, written in narwhals, that Spark, Dask, DuckDB or polars runs."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import narwhals as nw
import polars as pl

from polarseval.engine.coarsening import score_cell
from polarseval.errors import EvalError, listing, require_whole, unknown
from polarseval.inputs.costs import split_costs
from polarseval.inputs.options import Costs, is_number, unused
from polarseval.inputs.threshold import DEFAULT, Thresholds, cut, every_threshold, read_thresholds

Names: TypeAlias = str | Sequence[str]
ScoreNames: TypeAlias = str | Mapping[Any, str] | Sequence[str | Mapping[Any, str]]

LIMIT = 5_000_000
MAX_DIGITS = 9


def tally(
    frame: Any,
    label: str = "label",
    prediction: Names | None = None,
    *,
    score: ScoreNames | None = None,
    by: Names | None = None,
    weight: str | None = None,
    count: str | None = None,
    costs: Costs | None = None,
    digits: int | None = None,
    threshold: Thresholds | Sequence[float] | pl.DataFrame | None = None,
    limit: int = LIMIT,
) -> pl.DataFrame:
    """The distinct rows of the named columns, with their `count`. Pass it to any method with `count="count"`.

    Missing values and weights stay as they are, so results and intervals equal those from the rows.

    Parameters
    ----------
    frame
        A Spark, Dask, DuckDB or polars frame. Only the tally leaves it.
    label, prediction, score, weight
        Column names, as in any method.
    by
        Every other column that is needed later: groups, segments, periods, clusters.
    count
        A column of rows that are already counted.
    costs
        The costs that will be applied. The columns that they name are kept.
    digits
        Merge scores that agree to about this many significant digits, counted from the nearer of 0 and 1. No two
        scores change order, and none crosses 0, 0.5 or 1.
    threshold
        Further thresholds that no merged score may cross: a list, or whatever a method takes as `threshold`.
    limit
        A tally of more rows than this is refused.

    Returns
    -------
    DataFrame
        The named columns and `count`.

    Examples
    --------
    >>> import polars as pl, polarseval
    >>> df = pl.DataFrame({"label": [1, 0, 1, 1, 0, 0, 0, 0], "prediction": [1, 1, 1, 0, 0, 0, 0, 0]})
    >>> counted = polarseval.tally(df, "label", "prediction")
    >>> counted.rows()
    [(0, 0, 4), (0, 1, 1), (1, 0, 1), (1, 1, 2)]
    >>> counted.eval.accuracy(count="count").item()
    0.75
    """
    require_whole("limit", limit, 1, 2**30)
    cuts = _cuts(threshold)
    rows = _lazy(frame)
    schema = rows.collect_schema()
    if prediction is None and score is None:
        prediction = "prediction" if "prediction" in schema or "score" not in schema else None
        score = "score" if "score" in schema else None
    amounts = [*_names(split_costs(costs)[1])]
    names = list(dict.fromkeys(_names([label, prediction, score, by, weight, amounts])))
    _check_names(names, count, schema)
    coarse = []
    if digits is not None:
        require_whole("digits", digits, 1, MAX_DIGITS)
        exact = set(_names([label, prediction, by, weight, amounts]))
        coarse = [name for name in dict.fromkeys(_names(score)) if name not in exact]

    if threshold is not None and digits is None:
        raise unused("threshold", "keeping counts exact where digits= merges scores")
    if digits is not None and not coarse:
        raise unused("digits", "merging the scores that score= names")

    # Plain names, since each engine reads something into dots, backticks or stars.
    inner = {name: f"c{i}" for i, name in enumerate(names)}
    columns = {inner[name]: _column(rows, name, schema.names()) for name in names}
    times = nw.lit(1, nw.Int64) if count is None else _column(rows, count, schema.names())
    rows = rows.select(**columns, count=times)
    keys = {inner[name]: nw.col(inner[name]) for name in names if name not in coarse}
    for name in coarse:
        if not schema[name].is_numeric():
            raise EvalError(
                f"digits= needs scores that are numbers, but {name!r} holds {schema[name]}. Cast it, or give class "
                "scores as a {class: column} dict."
            )
        dtype = getattr(pl, str(schema[name]))() if schema[name].is_float() else pl.Float64()
        keys |= score_cell(inner[name], 10 ** (digits or 0) / 4, cut(cuts, dtype).tolist())

    # A cluster spreads or spills an oversized count. polars would fill memory, so its first rows are tried alone.
    for part in [rows.head(limit + limit // 4), rows] if rows.implementation.is_polars() else [rows]:
        counted = _count(part, keys, [inner[name] for name in coarse], count, limit)
        if counted.height > limit:
            raise _too_many(counted, inner, list(_names(score)), weight, digits, limit)
        if counted["rows"].sum() < limit + limit // 4:
            break
    values = [_middle(inner[name], counted.schema) if name in coarse else pl.col(inner[name]) for name in names]
    counted = counted.select(*values, "count").sort(list(inner.values()), nulls_last=True)
    return counted.rename(dict(zip(inner.values(), names, strict=True)))


def _lazy(frame: Any) -> nw.LazyFrame[Any]:
    wrapped = nw.from_native(frame, pass_through=True)
    if not isinstance(wrapped, nw.DataFrame | nw.LazyFrame):
        raise EvalError(f"tally takes a Spark, Dask, DuckDB or polars frame, not a {type(frame).__name__}.")
    return wrapped.lazy()


def _names(columns: Any) -> Iterator[str]:
    if isinstance(columns, str):
        yield columns
    elif isinstance(columns, Mapping | list | tuple):
        for each in columns.values() if isinstance(columns, Mapping) else columns:
            yield from _names(each)
    elif columns is not None:
        raise EvalError(f"tally takes column names, not a {type(columns).__name__}. Add the column to the frame first.")


def _check_names(names: list[str], count: str | None, schema: nw.Schema) -> None:
    for name in _names([names, count]):
        if name not in schema:
            raise unknown("column", name, schema.names())
    if "count" in names:
        raise EvalError("The tally adds a column 'count', so it cannot keep one of that name. Rename it first.")
    if count is not None and not schema[count].is_numeric():
        raise EvalError(f"The count column {count!r} holds {schema[count]}, not numbers. Cast it to integers.")


def _column(rows: nw.LazyFrame[Any], name: str, known: list[str]) -> nw.Expr:
    if rows.implementation.is_spark_like():
        return nw.col("`" + name.replace("`", "``") + "`")
    return nw.nth(known.index(name))


def _cuts(threshold: Any) -> list[float]:
    if isinstance(threshold, Mapping | pl.DataFrame | pl.LazyFrame):
        threshold = [*every_threshold(read_thresholds(threshold))]
    given = [] if threshold is None else threshold if isinstance(threshold, list | tuple) else [threshold]
    if not all(map(is_number, given)):
        raise EvalError(f"threshold={threshold!r} is not understood. Give a number or a list of numbers.")
    return sorted({DEFAULT, *map(float, given)})


def _count(
    rows: nw.LazyFrame[Any], keys: dict[str, nw.Expr], coarse: list[str], count: str | None, limit: int
) -> pl.DataFrame:
    """At most one row more than the limit."""
    times = nw.col("count").cast(nw.Float64)
    # A sum would hide a count that is negative, fractional or missing.
    whole = nw.when(times.is_between(0, 2**53)).then(times).otherwise(0.0).floor()
    sums = {"count": whole, "faults": nw.when(whole == times).then(0).otherwise(1), "rows": nw.lit(1)}
    ends = {f"{name}_low": nw.col(name).min() for name in coarse}
    ends |= {f"{name}_high": nw.col(name).max() for name in coarse}
    keyed = rows.with_columns(**keys, **{name: term.cast(nw.Int64) for name, term in sums.items()})
    grouped = keyed.group_by(list(keys)).agg(nw.col(list(sums)).sum(), **ends)
    counted: pl.DataFrame = grouped.head(limit + 1).collect("polars").to_native()
    if faults := counted["faults"].sum():
        raise EvalError(
            f"The count column {count!r} is negative, fractional or missing in {faults:,} of the rows. "
            "Correct or filter them, or pass fractional values as weight=."
        )
    return counted.cast(dict.fromkeys(sums, pl.Int64))


def _middle(name: str, schema: pl.Schema) -> pl.Expr:
    """One score for a cell in all its rows: halfway between the lowest and the highest that fell in it."""
    cell = f"{name}_side", f"{name}_step"
    low, high = pl.col(f"{name}_low").min().over(cell), pl.col(f"{name}_high").max().over(cell)
    dtype = schema[f"{name}_low"]
    if dtype.is_float():
        # In Float64, since the difference of two short floats may be rounded or overflow.
        low, high = low.cast(pl.Float64), high.cast(pl.Float64)
    half = (high - low) // 2 if dtype.is_integer() else (high - low) / 2
    return pl.when(low < high).then(low + half).otherwise(low).cast(dtype).alias(name)


def _too_many(
    counted: pl.DataFrame, inner: dict[str, str], scores: list[str], weight: str | None, digits: int | None, limit: int
) -> EvalError:
    """The refusal, with the remedy for the column that has the most values."""
    sizes = {name: counted[key if key in counted else f"{key}_step"].n_unique() for name, key in inner.items()}
    name = max(sizes, key=sizes.__getitem__)
    if name == weight:
        remedy = "Intervals need each distinct weight: round the weights first, to three significant digits say"
    elif name not in scores:
        remedy = "Round or bin that column first, or leave it out"
    elif digits is None:
        remedy = "Pass digits=3 to merge scores that are nearly equal"
    else:
        remedy = f"Pass fewer than digits={digits}, or tally fewer of {listing(inner)} at once"
    return EvalError(
        f"The tally has more than {limit:,} rows, with at least {sizes[name]:,} distinct values of {name!r}. "
        f"{remedy}, or raise limit=."
    )
