"""What to read from the files, and what the user has said of their spelling."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from enum import Enum, auto

from polarseval.errors import EvalError, listing, unknown

HEADER_ROWS = 100


class Role(Enum):
    CLASS = auto()
    NUMBER = auto()
    TIME = auto()
    GROUP = auto()
    TEXT = auto()


@dataclass
class Spelling:
    separator: str | None = None
    encoding: str | None = None
    decimal: str | None = None
    date_order: str | None = None
    na: Sequence[str] = ()
    sheet: str | None = None


@dataclass
class Wanted:
    """The columns under the names that the user typed, and the classes that the options name."""

    roles: dict[str, Role]
    optional: Collection[str]
    classes: Sequence[str]
    positive: str | None

    def matches(self, header: Sequence[str]) -> int:
        return len({*map(_folded, header)} & {*map(_folded, self.roles)})

    def mentions(self, line: str) -> tuple[int, int]:
        """How like the header a line is, before it is split into cells."""
        return self.matches(re.split(r"""[,;\t|"']""", line)), sum(
            _folded(name) in _folded(line) for name in self.roles
        )

    def header_row(self, rows: Sequence[Sequence[str]]) -> int:
        """The first row that names the most columns. Whatever stands above it is a title."""
        marks = [self.matches(row) for row in rows[:HEADER_ROWS]]
        if not any(marks):
            marks = [sum(map(bool, row)) for row in rows[:HEADER_ROWS]]
        return marks.index(max(marks))

    def positions(self, header: Sequence[str]) -> dict[str, int]:
        """Where each column is. Letter case, spaces and underscores matter only to tell two columns apart."""
        found = {}
        for name in self.roles:
            at = [i for i, title in enumerate(header) if title == name]
            at = at or [i for i, title in enumerate(header) if _folded(title) == _folded(name)]
            if len(at) > 1:
                raise EvalError(f"Several columns are named {listing(header[i] for i in at)}. Rename all but one.")
            if at:
                found[name] = at[0]
            elif name not in self.optional:
                raise unknown("column", name, [title[:60] for title in header if title])
        if {"prediction", "score"} <= set(self.optional) - found.keys():
            raise EvalError(f"Name a model's column with --score or --prediction. There are {listing(header, 30)}.")
        return found


def _folded(name: str) -> str:
    return re.sub(r"[\s_]+", "_", unicodedata.normalize("NFKC", name).strip().strip("\ufeff").casefold())
