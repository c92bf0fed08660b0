"""What must be laid out anew to be read on a phone."""

import re
from collections.abc import Mapping

from polarseval.charts.render import Drawing, to_svg
from polarseval.charts.sizes import Size, drawn_at
from polarseval.charts.text import span
from polarseval.report.model import Picture, Table

# In pixels, on a screen 390 wide, as report.css has them.
CHART_ROOM, TABLE_ROOM = 388, 356
SMALLEST_TEXT = 9.6
LETTER, SMALL_LETTER, PADDING, LEAST_FIRST = 7.7, 7.3, 9.6, 62
MOST_LINES = 3
# Second drawings may add this many characters to a page, so that it stays small.
BUDGET = 100_000


def width(svg: str) -> str:
    return svg.partition(' width="')[2].partition('"')[0]


def least_width(svg: str) -> int:
    """How far a drawing can shrink before its smallest text is hard to read."""
    smallest = min(map(float, re.findall(r' font-size="([\d.]+)px"', svg)), default=SMALLEST_TEXT)
    return round(float(width(svg)) * min(SMALLEST_TEXT / smallest, 1))


class NarrowCharts:
    """A second drawing of each chart that would have to scroll. `charts` holds those drawn so far."""

    def __init__(self, drawings: Mapping[str, str]) -> None:
        self._drawings, self._spent = drawings, 0
        self.charts: dict[str, Drawing] = {}

    def draw(self, picture: Picture) -> str | None:
        first = self._drawings[picture.name]
        wide = least_width(first)
        if wide <= CHART_ROOM or self._spent + len(first) > BUDGET or not callable(picture.source):
            return None
        with drawn_at(Size(narrow=True)):
            chart = picture.source()
        svg = to_svg(chart, name=f"{picture.name} on a phone")
        if least_width(svg) >= wide:
            return None
        self.charts[picture.name] = chart
        self._spent += len(svg)
        return svg


def too_wide(table: Table) -> bool:
    """Whether a table would have to scroll, with its words and small print wrapped. A number never wraps."""

    def column(i: int) -> float:
        cells = [row[i] for row in table.rows]
        small = SMALL_LETTER * _longest(_words(table.header[i], *(cell.detail for cell in cells)))
        texts = [cell.text for cell in cells]
        if i < table.labels:
            return max(
                small,
                LETTER * max(_longest(_words(*texts)), _longest(texts) / MOST_LINES),
                LEAST_FIRST if i == 0 else 0,
            )
        return max(small, LETTER * _longest(texts))

    return sum(column(i) + PADDING for i in range(len(table.header))) - PADDING > TABLE_ROOM


def _words(*texts: str) -> list[str]:
    return re.split("[ _]", " ".join(texts))


def _longest(texts: list[str]) -> float:
    """In letters, of which a thin one counts half."""
    return max((span(text) - len(re.findall("[ .,iljtfr-]", text)) / 2 for text in texts), default=0)
