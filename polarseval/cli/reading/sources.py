"""FILE arguments as sources of bytes."""

import glob
import gzip
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from polarseval.caching import cached_property
from polarseval.errors import EvalError

_SIGNATURES = {
    b"PAR1": "Parquet",
    b"ARROW1": "Arrow",
    b"\xff\xff\xff\xff": "Arrow stream",
    b"PK\x03\x04": "a workbook",
    b"\xd0\xcf\x11\xe0": "a workbook",
}


class Source:
    """A file, a pipe or standard input. Its format shows in its first bytes, whatever its name."""

    def __init__(self, path: Path | None) -> None:
        self.path = path
        self.name = "standard input" if path is None else str(path)

    @cached_property
    def content(self) -> Path | bytes:
        """The path of a file that can be scanned where it lies, else the bytes, unpacked."""
        if self.path and self.path.is_file() and not _start(self.path).startswith(b"\x1f\x8b"):
            return self.path
        data = self.path.read_bytes() if self.path else sys.stdin.buffer.read()
        return gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data

    @property
    def kind(self) -> str:
        start = _start(self.content)
        return next((kind for signature, kind in _SIGNATURES.items() if start.startswith(signature)), "text")

    def take(self) -> bytes:
        """All the bytes, which the source then no longer holds."""
        content = self.content
        del self.content
        return content.read_bytes() if isinstance(content, Path) else content


def find(arguments: Sequence[str]) -> list[Source]:
    """Each file once, however many arguments name it."""
    paths = [path for argument in arguments for path in _paths(argument)]
    return [Source(path) for path in {path and path.resolve(): path for path in paths}.values()]


def protect(sources: Sequence[Source], output: Path) -> None:
    for source in sources:
        with suppress(OSError):
            if os.path.samestat(output.stat(), source.path.stat() if source.path else os.fstat(sys.stdin.fileno())):
                raise EvalError(f"The output {str(output)!r} is also an input. Choose another name for --output.")


def _paths(argument: str) -> list[Path | None]:
    if argument == "-":
        return [None]
    named = Path(argument).expanduser()
    # Path.glob takes no absolute pattern.
    matches = [named] if named.exists() else map(Path, sorted(glob.glob(str(named), recursive=True)))  # noqa: PTH207
    found: list[Path | None] = []
    for path in matches:
        found += _parquet_in(path) if path.is_dir() else [] if path != named and _is_marker(path.name) else [path]
    if not found:
        fault = "The folder {!r} has no .parquet file" if named.is_dir() else "There is no file {!r}"
        raise EvalError(f"{fault.format(argument)}. Name a file, or a pattern such as 'scores/*.csv'.")
    return found


def _parquet_in(folder: Path) -> list[Path]:
    """The data files of a table, without the hidden and unfinished ones that writers leave beside them."""
    files = (path for path in folder.rglob("*.parquet") if path.is_file())
    return sorted(path for path in files if not any(map(_is_hidden, path.relative_to(folder).parts)))


def _is_hidden(name: str) -> bool:
    return name.startswith((".", "_")) and "=" not in name


def _is_marker(name: str) -> bool:
    """Spark's mark of a finished job, or Excel's of an open workbook."""
    return name == "_SUCCESS" or name.startswith("~$")


def _start(content: Path | bytes) -> bytes:
    if isinstance(content, bytes):
        return content[:8]
    with content.open("rb") as file:
        return file.read(8)
