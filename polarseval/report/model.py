"""What a report is made of. All text here is plain: the templates escape it for their format."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Literal, NamedTuple, TypeAlias

import polars as pl

from polarseval.caching import cached_property
from polarseval.charts.render import Drawing
from polarseval.charts.text import heading

Status: TypeAlias = Literal["better", "equivalent", "undecided", "single"]
Tone: TypeAlias = Literal["good", "warning", "neutral"]


@dataclass(frozen=True)
class Finding:
    """One sentence that a test supports. A neutral one describes, or says that something is not established."""

    kind: str
    tone: Tone
    claim: str
    evidence: str
    target: str = ""  # the id of the table row, table or figure that shows its numbers
    model: str | None = None
    metric: str | None = None
    remedy: str = ""
    size: float = field(default=0.0, compare=False)  # how much it matters: about the share of the error at stake
    section: str = ""  # where its evidence is: by default, the section that makes it

    @property
    def text(self) -> str:
        return f"{self.claim} ({self.evidence}). {' '.join(self.remedy.splitlines())}".strip()

    def __str__(self) -> str:
        return self.text


class Cell(NamedTuple):
    text: str
    detail: str = ""  # in small print: an interval, say
    strong: bool = False


@dataclass(frozen=True)
class Text:
    kind: ClassVar[str] = "text"
    text: str


@dataclass(frozen=True)
class Code:
    kind: ClassVar[str] = "code"
    text: str


@dataclass(frozen=True)
class Facts:
    """Named values, side by side."""

    kind: ClassVar[str] = "facts"
    items: dict[str, Cell]


@dataclass(frozen=True)
class Table:
    """The numbers, and the part of them that is shown."""

    kind: ClassVar[str] = "table"
    name: str
    title: str
    frame: pl.DataFrame
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    note: str = ""
    labels: int = 1  # how many leading columns hold words, not numbers
    muted: Sequence[int] = ()
    records: Sequence[Mapping[str, Any]] = ()  # the numbers of the rows that are shown

    def anchor(self, row: int) -> str:
        """The id of a row that is shown."""
        return f"row-{self.name}-{row + 1}"

    def target(self, **values: Any) -> str:
        """The id of the first row shown that has these values, or else of the table."""
        found = (i for i, row in enumerate(self.records) if values and all(row[x] == values[x] for x in values))
        return next(map(self.anchor, found), f"table-{self.name}")


@dataclass(frozen=True)
class Picture:
    """`source` is a chart, or what makes it when it is first needed: JSON and the summary need none."""

    kind: ClassVar[str] = "figure"
    name: str
    title: str
    source: Drawing | Callable[[], Drawing]
    caption: str = ""

    @cached_property
    def chart(self) -> Drawing:
        return self.source() if callable(self.source) else self.source


@dataclass(frozen=True)
class Verdict:
    """Which model to use, at which threshold, and how sure that is."""

    model: str
    threshold: float | None
    status: Status
    claim: str
    evidence: str
    cautions: Sequence[Finding] = ()
    target: str = ""  # as a finding's
    picture: Picture | None = field(default=None, repr=False)

    @property
    def text(self) -> str:
        return " ".join([f"{self.claim}: {self.evidence}.", *(f"Caution: {each.claim}." for each in self.cautions)])

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Slider:
    """What each threshold would do. A track has a `model`, its `readings` at each threshold, and where to `start`."""

    kind: ClassVar[str] = "slider"
    tracks: Sequence[dict[str, Any]]
    quantities: dict[str, str]  # the heading of each reading beside the confusion counts
    classes: tuple[str, str]  # positive, negative


Block: TypeAlias = Text | Code | Facts | Table | Picture | Slider


@dataclass(frozen=True)
class Section:
    name: str
    title: str
    blocks: Sequence[Block]
    findings: Sequence[Finding] = ()

    @classmethod
    def of(cls, name: str, parts: Sequence[Block | Finding]) -> "Section":
        """A section headed by its name, from its blocks and findings in any order."""
        findings = [replace(part, section=part.section or name) for part in parts if isinstance(part, Finding)]
        return cls(name, heading(name), [part for part in parts if not isinstance(part, Finding)], findings)
