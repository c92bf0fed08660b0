"""Results and messages as text. Whatever came from a file stays text, in a terminal and in a spreadsheet."""

import json
import os
import sys
from collections.abc import Sequence
from typing import Any

import polars as pl

_MEASURED = ("value", "lower", "upper", "difference", "statistic", "p_value", "p_adjusted")


def printable(text: str) -> str:
    """The text on one line, with control characters spelled out."""
    return "".join(each if each.isprintable() else each.encode("unicode_escape").decode() for each in text)


def say(message: str) -> None:
    print(printable(message), file=sys.stderr)


def show(frame: pl.DataFrame, form: str) -> None:
    text = {"table": _table, "json": _json, "csv": _csv}[form](frame)
    watched = sys.stdout.isatty()
    if watched:
        text = "\n".join(map(printable, text.split("\n")))
    try:
        sys.stdout.buffer.write(text.encode(sys.stdout.encoding if watched else "utf-8", "backslashreplace"))
        sys.stdout.buffer.flush()
    except BrokenPipeError:
        # A reader that left early, such as head, must not change the exit status.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def side_by_side(result: pl.DataFrame, by: Sequence[str]) -> pl.DataFrame:
    """The metrics of several models with a column for each, which is easier to compare by eye."""
    cells = [_with_interval(**row) for row in result[:, len(by) :].iter_rows(named=True)]
    models = result.with_columns(value=pl.Series(cells, dtype=pl.String)).partition_by("model", maintain_order=True)
    keys = [models[0][name] for name in (*by, "metric")]
    # Padded, since a model may be named like one of the keys.
    return pl.DataFrame(keys + [each["value"].alias(f" {each['model'][0]}") for each in models])


def _json(frame: pl.DataFrame) -> str:
    return json.dumps(json.loads(frame.write_json()), indent=2) + "\n"


def _csv(frame: pl.DataFrame) -> str:
    """With an apostrophe before any name or cell that a spreadsheet would run as a formula."""
    text = pl.col(pl.String, pl.Categorical, pl.Enum).cast(pl.String)
    formula = text.str.contains(r"^[=+\-@\t\r]") & text.cast(pl.Float64, strict=False).is_null()
    guarded = pl.when(formula).then("'" + text).otherwise(text).name.keep()
    parts = (pl.DataFrame([frame.columns], orient="row"), frame)
    return "".join(part.with_columns(guarded).write_csv(include_header=False) for part in parts)


def _table(frame: pl.DataFrame) -> str:
    from wcwidth import wcswidth

    columns = []
    for column in frame:
        spell = _cell if column.dtype.is_float() and column.name in _MEASURED else _key
        cells = [printable(column.name.strip()), *map(spell, column)]
        widths = list(map(wcswidth, cells))
        widest, right = max(widths), column.dtype.is_numeric()
        pads = [" " * (widest - width) for width in widths]
        cells = [pad + cell if right else cell + pad for cell, pad in zip(cells, pads, strict=True)]
        columns.append([cells[0], "-" * widest, *cells[1:]])
    return "".join("  ".join(row).rstrip() + "\n" for row in zip(*columns, strict=True))


def _with_interval(value: float | None, lower: float | None = None, upper: float | None = None, **_: object) -> str:
    return _cell(value) if lower is None else f"{_cell(value)} [{_cell(lower)}, {_cell(upper)}]"


def _key(value: Any) -> str:
    return "null" if value is None else printable(str(value))


def _cell(value: float | None) -> str:
    if value is None:
        return "null"
    return f"{value:.2e}" if 0 < abs(value) < 0.001 else f"{value:.4f}"
