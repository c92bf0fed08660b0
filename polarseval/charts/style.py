"""The one visual style. It is set on each channel, since Altair cannot layer a chart that has a `config`.

Text, frames and grids keep Vega's default colours, which `to_svg` and Vega themes can then adapt to a dark page.
"""

import math
from collections.abc import Sequence
from typing import Any

from polarseval.charts import text

Channel = dict[str, Any]
Domain = tuple[float, float]

# Okabe and Ito's colours, with their black and yellow, which vanish on dark and light pages, replaced from Tol's.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#AA4499", "#999933")
GREY = "#8a8a8a"
DASHES = ([1, 0], [6, 3], [2, 2], [8, 3, 2, 3])
SHAPES = ("circle", "square", "triangle-up", "diamond", "triangle-down", "cross", "triangle-right")
LINE_HEIGHT = 13
LETTER = 6.2  # mean width, in pixels
UNIT = (0.0, 1.0)
REFERENCE: Channel = {"color": GREY, "strokeDash": [4, 4], "strokeWidth": 1}
LINES = "split(datum.label, '\\n')"

_LABELS = {"labelFontSize": 11, "labelLimit": 0}
_TITLES = {"titleFontSize": 12, "titleFontWeight": "normal", "titleLimit": 0, "titlePadding": 8}
_AXIS = _LABELS | _TITLES | {"aria": False, "domain": False, "maxExtent": 1000}
HEADER = dict(_LABELS, title=None, labelFontSize=12, labelFontWeight="bold", labelPadding=4, labelExpr=LINES)
# A height in pixels from the top of the plot, not on any axis.
PIXELS: Channel = {"field": "y", "type": "quantitative", "scale": None, "axis": None}


def nominal(field: str, **settings: Any) -> Channel:
    return {"field": field, "type": "nominal", **settings}


def quantitative(field: str, **settings: Any) -> Channel:
    return {"field": field, "type": "quantitative", **settings}


def number(field: str, title: str | None, domain: Domain | None = None, log: bool = False, **axis: Any) -> Channel:
    """A numeric position."""
    scale: Channel = {"domain": list(domain), "nice": False} if domain else {"zero": False, "padding": 6, "nice": False}
    ticks = {"tickCount": 5, "gridOpacity": 0.6, "labelSeparation": 4} | (_log_ticks(domain) if log and domain else {})
    return quantitative(field, scale=scale | ({"type": "log"} if log else {}), axis=_axis(title) | ticks | axis)


def category(field: str, names: Sequence[str], title: str | None = None, **axis: Any) -> Channel:
    """A position for each wrapped label, in the order of `names`."""
    centred = {"expr": f"(1 - length(split(datum.value, '\\n'))) * {LINE_HEIGHT / 2}"}
    lines = {"labelExpr": LINES, "labelLineHeight": LINE_HEIGHT, "labelOffset": centred, "labelPadding": 6}
    scale = {"type": "band", "paddingInner": 0, "paddingOuter": 0} | ({"domain": list(names)} if names else {})
    return nominal(field, sort=None, scale=scale, axis=_axis(title) | lines | {"ticks": False} | axis)


def legend(names: Sequence[str], title: str | None, width: float) -> Channel:
    """A legend under the plot, in as many columns as fit."""
    entries = [text.span(name) * LETTER + 30 for name in names]
    columns = len(names) if sum(entries) <= width + 60 else max(1, int((width + 60) // max(entries)))
    layout = {"orient": "bottom", "columns": columns, "offset": 12, "symbolLimit": 0}
    symbols = {"symbolOpacity": 1, "labelExpr": LINES, "labelBaseline": "middle", "rowPadding": 3}
    return _LABELS | _TITLES | layout | symbols | {"title": title and text.wrap(title, 50), "titlePadding": 4}


def tooltip(titles: dict[str, str]) -> list[Channel]:
    """Fields under titles of our own, since Vega-Lite pastes titles into code. All but `name` are numbers."""
    forms = {"Count": ",.12~r", "Rows": ",.12~r", "Threshold": ",.7~r"}
    return [
        nominal(field, title=title)
        if field == "name"
        else quantitative(field, title=title, format=forms.get(title, ",.4~r"))
        for field, title in titles.items()
    ]


def _axis(title: str | None) -> Channel:
    return _AXIS | {"title": title and text.wrap(title, 50)}


def _log_ticks(domain: Domain) -> Channel:
    """Round ticks for a log axis, where Vega would rule a line at every digit."""
    low, high = map(math.log10, domain)
    steps = (1, 1.2, 1.5, 2, 3, 4, 5, 6, 7, 8, 9) if high - low < 0.7 else (1, 2, 5) if high - low < 3 else (1,)
    every = math.ceil((high - low) / 6) or 1
    powers = [power for power in range(math.floor(low), math.ceil(high) + 1) if power % every == 0]
    ticks = [tick for power in powers for step in steps if domain[0] <= (tick := step * 10.0**power) <= domain[1]]
    label = "format(datum.value, datum.value < 1e-4 || datum.value > 1e7 ? '~e' : ',~r')"
    return {"values": ticks, "tickCount": 50, "labelExpr": label, "labelOverlap": "greedy"} if len(ticks) > 1 else {}
