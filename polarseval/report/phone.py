"""What must be laid out anew to be read on a phone."""

import re
from collections.abc import Mapping

from polarseval.charts.render import Drawing, to_svg
from polarseval.charts.sizes import Size, drawn_at
from polarseval.report.model import Picture, Table

# In pixels, on a screen 390 wide, as report.css has them.
CHART_ROOM, TABLE_ROOM = 376, 356
SMALLEST_TEXT = 9.6
LETTER, SMALL_LETTER, PADDING, LEAST_LABEL = 7.6, 6.8, 10, 68


def width(svg: str) -> str:
    return svg.partition(' width="')[2].partition('"')[0]


def least_width(svg: str) -> int:
    """How far a drawing can shrink before its smallest text is hard to read."""
    smallest = min(map(float, re.findall(r' font-size="([\d.]+)px"', svg)), default=SMALLEST_TEXT)
    return round(float(width(svg)) * min(SMALLEST_TEXT / smallest, 1))


class NarrowCharts:
    """A second drawing of each chart that would have to scroll. `charts` holds those drawn so far."""

    def __init__(self, drawings: Mapping[str, str]) -> None:
        self._drawings = drawings
        self.charts: dict[str, Drawing] = {}

    def draw(self, picture: Picture) -> str | None:
        wide = least_width(self._drawings[picture.name])
        if wide <= CHART_ROOM or not callable(picture.source):
            return None
        with drawn_at(Size(narrow=True)):
            chart = picture.source()
        svg = to_svg(chart, name=f"{picture.name} on a phone")
        if least_width(svg) >= wide:
            return None
        self.charts[picture.name] = chart
        return svg


def too_wide(table: Table) -> bool:
    """Whether a table would have to scroll, with its words and small print wrapped. A number never wraps."""

    def column(i: int) -> float:
        cells = [row[i] for row in table.rows]
        small = SMALL_LETTER * _longest_word(table.header[i], *(cell.detail for cell in cells))
        if i < table.labels:
            return max(small, LETTER * _longest_word(*(cell.text for cell in cells)), LEAST_LABEL)
        return max([small, *(LETTER * len(cell.text) for cell in cells)])

    return sum(column(i) + PADDING for i in range(len(table.header))) - PADDING > TABLE_ROOM


def _longest_word(*texts: str) -> int:
    return max(len(word) for word in re.split("[ _]", " ".join(texts)))
