"""A chart as SVG, PNG, or a fragment of another document."""

import hashlib
import re
from typing import Any
from xml.etree import ElementTree

import altair as alt
import vl_convert

FONT = "Helvetica, Arial, 'Liberation Sans', sans-serif"
SVG = "http://www.w3.org/2000/svg"
# Vega's default colours for text and for frames and grids, as opacities of the page's text colour.
INKS = {"#000": 1.0, "black": 1.0, "#ddd": 0.18}


def to_spec(chart: alt.TopLevelMixin) -> dict[str, Any]:
    """The Vega-Lite specification, in the font that its labels are measured in. Embed it with Jinja's `tojson`."""
    spec = chart.to_dict(validate=False)
    spec["config"] = {"font": FONT, **spec.get("config", {})}
    return spec


def to_svg(chart: alt.TopLevelMixin, *, inline: bool = True, name: str = "") -> str:
    """The chart as SVG that shrinks to fit its page. The same chart gives the same text.

    `inline` SVG goes straight into HTML: it has no background and takes the page's text colour, light or dark. With
    `inline=False` it is a file of its own, on white. Ids differ between charts; `name` parts two copies of one chart.
    """
    spec = to_spec(chart)
    if inline:
        spec.setdefault("background", "transparent")
    root = ElementTree.fromstring(vl_convert.vegalite_to_svg(spec))
    ids = {element.attrib["id"]: i for i, element in enumerate(root.iterfind(".//*[@id]"))}
    prefix = "chart-" + hashlib.sha256(repr((name, spec)).encode()).hexdigest()[:10]
    for element in root.iter():
        element.tag = element.tag.removeprefix(f"{{{SVG}}}")
        element.attrib = {key.rpartition("}")[2]: value for key, value in element.items()}
        if "id" in element.attrib:
            element.set("id", f"{prefix}-{ids[element.attrib['id']]}")
        for key in ("fill", "stroke", "clip-path"):
            value = element.get(key, "")
            if (link := re.fullmatch(r"url\(.*#(.+)\)", value)) and link[1] in ids:
                element.set(key, f"url(#{prefix}-{ids[link[1]]})")
            elif inline and value in INKS:
                element.set(key, "currentColor")
                if INKS[value] < 1:
                    element.set(f"{key}-opacity", str(INKS[value]))
    root.attrib |= {"xmlns": SVG, "role": "img", "aria-label": spec.get("description", "Chart")}
    if inline:
        root.set("style", "max-width:100%;height:auto")
    return ElementTree.tostring(root, encoding="unicode")


def to_png(chart: alt.TopLevelMixin, *, scale: float = 2) -> bytes:
    """The chart as PNG, on white, with `scale` pixels for each of the chart's."""
    return vl_convert.vegalite_to_png(to_spec(chart), scale=scale)


def embed(chart: alt.TopLevelMixin, format: str = "html") -> str:
    return to_svg(chart)
