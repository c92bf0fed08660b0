"""A calibrator as JSON. docs/calibration.md describes the format."""

import json
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple, get_args

import numpy as np
import polars as pl

from polarseval.decisions.maps import FAR, PARAMETERS, Map, Scale
from polarseval.errors import EvalError
from polarseval.inputs.options import Score

KIND = "polarseval.Calibrator"
# Raise this with any change that an older reader would misread, and keep reading the older formats.
FORMAT = 1
MOST_BYTES = 200_000_000
SUMMARY = {"metric": pl.String, "before": pl.Float64, "after": pl.Float64}


class Reads(NamedTuple):
    """The columns that a calibrator is applied to."""

    score: Score | None  # None if it was an expression, and has been through a file
    classes: list[str] | None  # of class scores, in class order, spelt as the dict or the Struct has them
    by_position: bool  # whether class scores come as an Array or a List
    by: list[str]


def encode(fitted: Map, reads: Reads, summary: pl.DataFrame) -> bytes:
    content = {
        "kind": KIND,
        "format": FORMAT,
        "method": fitted.method,
        "scale": fitted.scale,
        **reads._replace(score=reads.score if _are_names(reads.score) else None)._asdict(),
        "groups": fitted.groups,
        "limits": fitted.limits,
        "parameters": fitted.parameters.to_dict(as_series=False),
        "summary": summary.to_dict(as_series=False),
    }
    lines = [f"  {json.dumps(name)}: {json.dumps(value, allow_nan=False)}" for name, value in content.items()]
    return ("{\n" + ",\n".join(lines) + "\n}\n").encode()


def read(path: Path) -> tuple[Map, Reads, pl.DataFrame]:
    def refusal(fault: str, remedy: str = "Restore it, or calibrate and save again") -> EvalError:
        return EvalError(f"Cannot load {str(path)!r}: {fault}. {remedy}.")

    foreign = refusal("it is not a saved calibrator", "Give a file that Calibrator.save wrote")
    try:
        if path.stat().st_size > MOST_BYTES:
            raise refusal(f"it is past the limit of {MOST_BYTES:,} bytes", "Give a file that Calibrator.save wrote")
        raw = path.read_bytes()
    except OSError as error:
        raise refusal(str(error.strerror), "Check the path") from error
    try:
        content = json.loads(raw)
    except (ValueError, RecursionError) as error:
        raise refusal(f"it is damaged, or not JSON ({error})") from error
    if not isinstance(content, dict) or content.get("kind") != KIND:
        raise foreign
    if type(number := content.get("format")) is int and number > FORMAT:
        raise refusal(f"it has format {number}, and this polarseval reads up to {FORMAT}", "Upgrade polarseval")

    def entry(name: str, is_sound: Callable[[Any], Any]) -> Any:
        if name not in content or not is_sound(content[name]):
            raise refusal(f"it is damaged, since {name!r} is {'not valid' if name in content else 'missing'}")
        return content[name]

    entry("format", lambda x: type(x) is int and x == FORMAT)
    method = entry("method", lambda x: x in [*PARAMETERS])
    scale = entry("scale", lambda x: x in get_args(Scale) and (x != "margin" or method in ("logistic", "isotonic")))
    classes = entry(
        "classes",
        lambda x: method != "temperature" if x is None else method in ("temperature", "none") and x and _distinct(x),
    )
    score = entry("score", lambda x: x is None or (_are_names(x) and (isinstance(x, str) or [*x] == classes)))
    by_position, by = entry("by_position", lambda x: isinstance(x, bool)), entry("by", _distinct)
    groups = entry("groups", lambda x: _are_groups(x, len(by)))
    low, high = entry("limits", lambda x: _each(x, _is_number) and len(x) == 2 and -FAR <= x[0] < x[1] <= FAR)
    parameters = entry("parameters", lambda x: _are_parameters(x, method, len(groups)))
    summary = entry("summary", _is_summary)
    schema = {"group": pl.Int64} | dict.fromkeys(PARAMETERS[method], pl.Float64)
    fitted = Map(method, scale, (float(low), float(high)), groups, _table(parameters, schema))
    return fitted, Reads(score, classes, by_position, by), _table(summary, SUMMARY)


def _table(columns: Mapping[str, list[Any]], schema: Mapping[str, Any]) -> pl.DataFrame:
    return pl.DataFrame([pl.Series(name, columns[name], dtype, strict=False) for name, dtype in schema.items()])


def _each(values: Any, is_sound: Callable[[Any], bool]) -> bool:
    return isinstance(values, list) and all(map(is_sound, values))


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) <= sys.float_info.max


def _distinct(names: Any) -> bool:
    return _each(names, lambda name: isinstance(name, str)) and len(set(names)) == len(names)


def _are_names(score: Any) -> bool:
    return all(isinstance(name, str) for name in (score.values() if isinstance(score, Mapping) else [score]))


def _are_groups(groups: Any, columns: int) -> bool:
    sound = _each(groups, lambda key: _each(key, lambda value: isinstance(value, str | None)) and len(key) == columns)
    return sound and 0 < len(groups) == len(set(map(tuple, groups)))


def _has_columns(table: Any, names: list[str]) -> bool:
    listed = (
        isinstance(table, dict) and table.keys() == set(names) and _each([*table.values()], lambda x: type(x) is list)
    )
    return listed and len(set(map(len, table.values()))) == 1


def _is_summary(table: Any) -> bool:
    if not (_has_columns(table, [*SUMMARY]) and _distinct(table["metric"])):
        return False
    return _each(table["before"] + table["after"], lambda value: value is None or _is_number(value))


def _are_parameters(table: Any, method: str, groups: int) -> bool:
    if not (_has_columns(table, ["group", *PARAMETERS[method]]) and all(_each(x, _is_number) for x in table.values())):
        return False
    if method != "isotonic":
        return table["group"] == [*range(groups)] and all(each > 0 for each in table.get("temperature", ()))
    group, score, probability = (np.array(table[name], float) for name in ("group", *PARAMETERS[method]))
    rises = np.where(np.diff(group) == 0, (score[1:] > score[:-1]) & (np.diff(probability) >= 0), np.diff(group) == 1)
    in_range = (np.abs(score) <= FAR) & (probability >= 0) & (probability <= 1)
    return bool(set(group) == set(range(groups)) and rises.all() and in_range.all())
