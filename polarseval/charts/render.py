"""A chart as SVG, PNG, or a fragment of another document."""

import base64
import hashlib
import json
import math
import re
from os import PathLike
from threading import Lock
from typing import Any, Literal, TypeAlias
from xml.etree import ElementTree

import altair
import vl_convert

from polarseval.charts import text
from polarseval.errors import EvalError, require_choice

Drawing: TypeAlias = altair.TopLevelMixin

FONT = "Helvetica, Arial, 'Liberation Sans', sans-serif"
SVG = "http://www.w3.org/2000/svg"
XLINK = "http://www.w3.org/1999/xlink"
# Vega's default colours for text and for frames and grids, as opacities of the page's text colour.
INKS = {"#000": 1.0, "black": 1.0, "#ddd": 0.18}
# Pandoc, and so Quarto, reads the text between HTML tags as Markdown. It leaves character references alone.
INERT = {ord(mark): f"&#{ord(mark)};" for mark in "\\`*_[]{}$@~^#|'\"-"}
IDLE = {("font-family", FONT), ("opacity", "1"), ("aria-hidden", "true")}
_SETTINGS = Lock()  # two threads would otherwise restore each other's settings


def to_spec(chart: Drawing) -> dict[str, Any]:
    """Give a chart's Vega-Lite specification, whatever Altair's global theme and data transformer are.

    Parameters
    ----------
    chart
        Any Altair chart.

    Returns
    -------
    dict
        Strict JSON, in the font that the labels are measured in. Put it in a page with Jinja's `tojson`.

    Examples
    --------
    >>> import polars as pl
    >>> import polarseval
    >>> df = pl.DataFrame({"label": [1, 0, 1, 0], "score": [0.9, 0.6, 0.4, 0.2]})
    >>> polarseval.charts.to_spec(df.eval.plot.roc())["description"]
    'ROC curve. AUC 0.750.'
    """
    # Altair applies its global theme and data transformer here. Leaving the block restores the user's.
    with _SETTINGS, altair.theme.enable("default"), altair.data_transformers.enable("default", max_rows=None):
        altair.data_transformers.consolidate_datasets = True
        spec: dict[str, Any] = _plain(chart.to_dict(validate=False))
    return spec | {"config": {"font": FONT, **spec.get("config", {})}}


def to_svg(chart: Drawing, *, inline: bool = True, name: str = "") -> str:
    """Draw a chart as SVG. The same chart gives the same text, and no two charts share an id.

    Parameters
    ----------
    chart
        Any Altair chart.
    inline
        Make it for use straight in HTML, where it shrinks to fit and takes the page's text colour, light or dark.
        `False` makes a file of its own, on white.
    name
        Any text that keeps apart the ids of two copies of one chart.

    Returns
    -------
    str

    Examples
    --------
    >>> import polars as pl
    >>> import polarseval
    >>> df = pl.DataFrame({"label": [1, 0, 1, 0], "score": [0.9, 0.6, 0.4, 0.2]})
    >>> polarseval.charts.to_svg(df.eval.plot.roc())[:4]
    '<svg'
    """
    return ElementTree.tostring(_drawn(chart, inline, name), encoding="unicode")


def to_png(chart: Drawing, *, scale: float = 2) -> bytes:
    """Draw a chart as PNG, on white.

    Parameters
    ----------
    chart
        Any Altair chart.
    scale
        The picture's pixels for each of the chart's. It does not change the size on paper.

    Returns
    -------
    bytes

    Examples
    --------
    >>> import polars as pl
    >>> import polarseval
    >>> df = pl.DataFrame({"label": [1, 0, 1, 0], "score": [0.9, 0.6, 0.4, 0.2]})
    >>> polarseval.charts.to_png(df.eval.plot.roc())[1:4]
    b'PNG'
    """
    # The resolution tells Word and LaTeX the size on paper. vl-convert counts 72 pixels to the inch, and CSS 96.
    return vl_convert.vegalite_to_png(to_spec(chart), scale=72 / 96, ppi=96 * scale)


def embed(
    chart: Drawing,
    format: Literal["html", "svg", "markdown"] = "html",
    *,
    alt: str | None = None,
    caption: str | None = None,
    link: str | PathLike[str] | None = None,
) -> str:
    """Give a chart as text for another document, with no script.

    Parameters
    ----------
    chart
        Any Altair chart.
    format
        "html" is a `<figure>` that takes the page's text colour, "svg" is a file's content, on white, and "markdown" is
        an image.
    alt
        A description for those who cannot see the chart. The default is the chart's own.
    caption
        Plain text to stand under the chart, in HTML or Markdown.
    link
        For Markdown, where you saved the chart: a URL as a string, which is kept as given, or a file as a `Path`.
        Without it the image holds its own PNG, which GitHub does not show.

    Returns
    -------
    str

    Examples
    --------
    >>> import polars as pl
    >>> import polarseval
    >>> df = pl.DataFrame({"label": [1, 0, 1, 0], "score": [0.9, 0.6, 0.4, 0.2]})
    >>> polarseval.embed(df.eval.plot.roc())[:12]
    '<figure><svg'
    >>> polarseval.embed(df.eval.plot.roc(), "markdown", alt="ROC curve", link="images/roc.svg")
    '![ROC curve](images/roc.svg)'
    """
    require_choice("format", format, ("html", "svg", "markdown"))
    if not isinstance(chart, altair.TopLevelMixin):
        raise EvalError(f"embed takes an Altair chart, not a {type(chart).__name__}. Make one with df.eval.plot.")
    if link is not None and format != "markdown":
        raise EvalError(f'link= has no use with format="{format}", which holds the chart itself. Leave it out.')
    if alt is not None:
        chart = chart.properties(description=alt)
    if format == "svg":
        if caption is not None:
            raise EvalError("An SVG file has no caption. Use chart.properties(title=...), or another format.")
        return to_svg(chart, inline=False)
    if format == "html":
        figure = ElementTree.Element("figure")
        figure.append(_drawn(chart, inline=True, name=caption or ""))
        if caption is not None:
            ElementTree.SubElement(figure, "figcaption").text = text.clean(caption)
        html = ElementTree.tostring(figure, encoding="unicode", short_empty_elements=False)
        return re.sub(r">[^<]+", lambda words: words[0].translate(INERT), html)
    target = png_uri(to_png(chart)) if link is None else text.markdown_link(text.url(link))
    image = f"![{text.markdown_text(_description(to_spec(chart)))}]({target})"
    return image if caption is None else f"{image}\n\n{text.markdown_text(caption)}"


def png_uri(content: bytes) -> str:
    return f"data:image/png;base64,{base64.b64encode(content).decode()}"


def _drawn(chart: Drawing, inline: bool, name: str) -> ElementTree.Element:
    spec = to_spec(chart)
    if inline:
        spec["config"].setdefault("background", "transparent")
    written = json.dumps(spec)
    root = ElementTree.fromstring(vl_convert.vegalite_to_svg(written))
    # Vega numbers clip paths and gradients by what the process has drawn before, so two files can share an id.
    prefix = "chart-" + hashlib.sha256(f"{name!r}{written}".encode()).hexdigest()[:10]
    ids = {element.attrib["id"]: f"{prefix}-{i}" for i, element in enumerate(root.iterfind(".//*[@id]"))}
    for element in root.iter():
        element.tag = element.tag.removeprefix(f"{{{SVG}}}")
        element.attrib = {key.replace(f"{{{XLINK}}}", "xlink:"): value for key, value in element.items()}
        _shorten(element)
        if "id" in element.attrib:
            element.set("id", ids[element.attrib["id"]])
        for key in ("fill", "stroke", "clip-path"):
            value = element.get(key, "")
            if (url := re.fullmatch(r"url\(.*#(.+)\)", value)) and url[1] in ids:
                element.set(key, f"url(#{ids[url[1]]})")
            elif inline and value in INKS:
                element.set(key, "currentColor")
                if INKS[value] < 1:
                    element.set(f"{key}-opacity", f"{INKS[value] * float(element.get(f'{key}-opacity', 1)):.3g}")
    root.attrib |= {"xmlns": SVG, "xmlns:xlink": XLINK, "role": "img", "aria-label": _description(spec)}
    root.set("font-family", FONT)
    if inline:
        root.set("style", "max-width:100%;height:auto")
    return root


def _shorten(element: ElementTree.Element) -> None:
    """Leave out what changes no pixel, which is a quarter of Vega's text. The font is named once, on the root."""
    element.attrib = {key: value for key, value in element.items() if (key, value) not in IDLE}
    if "transform" in element.attrib:
        element.set("transform", re.sub(r"\d+\.\d{4,}", lambda x: f"{float(x[0]):.6g}", element.attrib["transform"]))
    element[:] = [child for child in element if not _is_blank(child)]


def _is_blank(element: ElementTree.Element) -> bool:
    """Vega gives each group a background and a foreground, painted or not."""
    return element.get("class") in ("background", "foreground") and not {"fill", "stroke"} & {*element.keys()}


def _description(spec: dict[str, Any]) -> str:
    return text.clean(spec.get("description", "Chart"))


def _plain(value: Any) -> Any:
    """Strict JSON that cannot abort the export, whatever a user has added to the chart."""
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, str) and not value.isprintable():
        return "\n".join(map(text.clean, value.replace(text.DEFUSED, "<").split("\n")))
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_plain(item) for item in value]
    return value
