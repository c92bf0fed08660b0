"""FILE arguments as paths and bytes."""

import glob
import gzip
import os
import re
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from polarseval.errors import EvalError

STANDARD_INPUT = Path("-")
FILE = ":file"  # the column that says which table a row came from
_EXTENSION = re.compile(r"(?i)(?<=.)(\.[a-z][a-z0-9]*)?(\.gz)?$")
_GZIP = b"\x1f\x8b"


def find(arguments: Sequence[str]) -> dict[Path, Path]:
    """Each file once, however many arguments name it, with its table: itself, or the folder that it is a part of."""
    return dict({file.resolve(): (file, table) for each in arguments for file, table in _paths(each)}.values())


def model_names(tables: Iterable[Path]) -> dict[Path, str]:
    """Each table's name less its extension. Where those repeat, the parts of the paths that differ."""
    parts = {table: [*table.absolute().parent.parts, _EXTENSION.sub("", table.absolute().name)] for table in tables}
    names = {table: each[-1] for table, each in parts.items()}
    if len(set(names.values())) < len(names):
        shared = set.intersection(*map(set, parts.values()))
        names = {table: "/".join(part for part in each if part not in shared) for table, each in parts.items()}
    distinct = len(set(names.values())) == len(names) and all(names.values())
    return names if distinct else {table: str(table) for table in parts}


def load(path: Path) -> tuple[bytes, Path | bytes]:
    """The first bytes, which tell the format, and the content: a path that can be scanned, or the unpacked bytes."""
    if path != STANDARD_INPUT and path.is_file():
        with path.open("rb") as file:
            if not (start := file.read(8)).startswith(_GZIP):
                return start, path
    data = sys.stdin.buffer.read() if path == STANDARD_INPUT else path.read_bytes()
    data = gzip.decompress(data) if data.startswith(_GZIP) else data
    return data[:8], data


def protect(paths: Iterable[Path], output: Path) -> None:
    for path in paths:
        with suppress(OSError):
            if os.path.samestat(output.stat(), os.fstat(sys.stdin.fileno()) if path == STANDARD_INPUT else path.stat()):
                raise EvalError(f"The output {str(output)!r} is also an input. Choose another name for --output.")


def _paths(argument: str) -> list[tuple[Path, Path]]:
    named = Path(argument).expanduser()
    if named == STANDARD_INPUT:
        return [(named, named)]
    # Path.glob takes no absolute pattern.
    matches = [named] if named.exists() else map(Path, sorted(glob.glob(str(named), recursive=True)))  # noqa: PTH207
    # A pattern leaves out Spark's mark of a finished job, and Excel's of an open workbook.
    kept = [path for path in matches if path == named or not path.name.startswith(("_SUCCESS", "~$"))]
    if not (found := [(file, path) for path in kept for file in (_parquet_in(path) if path.is_dir() else [path])]):
        fault = "The folder {!r} has no .parquet file" if named.is_dir() else "There is no file {!r}"
        raise EvalError(f"{fault.format(argument)}. Name a file, or a pattern such as 'scores/*.csv'.")
    return found


def _parquet_in(folder: Path) -> list[Path]:
    """The data files of a table, without the hidden and unfinished ones that writers leave beside them."""
    files = (path for path in folder.rglob("*.parquet") if path.is_file())
    return sorted(path for path in files if not any(map(_is_hidden, path.relative_to(folder).parts)))


def _is_hidden(name: str) -> bool:
    return name.startswith((".", "_")) and "=" not in name
