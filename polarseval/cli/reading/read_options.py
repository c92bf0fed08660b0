"""Which columns to read, and what the user has said about how the files are written."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

from polarseval.errors import EvalError, listing, unknown

HEADER_ROWS = 100  # how far into a file its header is looked for

Role: TypeAlias = Literal["class", "number", "confidence", "time", "group", "text"]


@dataclass
class ReadOptions:
    roles: dict[str, Role]  # the columns under the names that the user typed, and what each is used for
    optional: Collection[str] = ()  # those of them that a file may lack
    classes: Sequence[str] = ()
    positive: str | None = None
    separator: str | None = None
    escape: str | None = None
    encoding: str | None = None
    decimal: str | None = None
    date_order: str | None = None
    na: Sequence[str] = ()
    sheet: str | None = None
    skip_rows: int | None = None

    def matches(self, header: Sequence[str]) -> int:
        return len({*map(_folded, header)} & {*map(_folded, self.roles)})

    def header_row(self, rows: Sequence[Sequence[str]]) -> int:
        """The first row that names the most columns, else the fullest. Whatever stands above it is a title."""
        return max(range(len(rows)), key=lambda i: (found := self.matches(rows[i]), found or sum(map(bool, rows[i]))))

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
