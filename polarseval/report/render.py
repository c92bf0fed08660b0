"""The templates, with every value escaped for the format that it goes into."""

import base64
import re
import zlib
from collections.abc import Mapping
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any

import jinja2
import vl_convert
from markupsafe import Markup

from polarseval.charts import text
from polarseval.charts.render import Drawing, to_spec
from polarseval.errors import EvalError
from polarseval.report import phone
from polarseval.report.links import Links, anchor


def _environment(extension: str, folder: str | PathLike[str] | None) -> jinja2.Environment:
    built_in = jinja2.PackageLoader("polarseval", "templates")
    loaders = [built_in, jinja2.PrefixLoader({"default": built_in})]
    if folder is not None and not Path(folder).is_dir():
        raise EvalError(f"templates={str(folder)!r} is not a folder. Give the folder that holds your templates.")
    escape = text.markdown_text if extension == "md" else text.clean
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader([*([] if folder is None else [jinja2.FileSystemLoader(folder)]), *loaders]),
        autoescape=extension == "html",
        finalize=lambda value: escape(value) if isinstance(value, str) and not isinstance(value, Markup) else value,
        undefined=jinja2.StrictUndefined,
        optimized=False,  # a template is compiled to run once, so optimising it costs more than it saves
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.policies["json.dumps_kwargs"] = {"allow_nan": False, "separators": (",", ":")}
    environment.filters |= {"clean": text.clean, "markdown_link": text.markdown_link, "code_span": _code_span}
    environment.filters |= {"specs": _specs, "packed": _packed, "anchor": anchor, "remedy": _remedy}
    environment.filters |= {"width": phone.width, "least_width": phone.least_width, "too_wide": phone.too_wide}
    environment.globals["vega"] = _vega
    return environment


def _specs(drawn: Mapping[str, Drawing]) -> dict[str, Any]:
    return {name: to_spec(chart) for name, chart in drawn.items()}


def _remedy(remedy: str) -> tuple[str, str]:
    """Its words, and the call or command on its last line, if it has one."""
    words, _, last = remedy.rpartition("\n")
    return (words, last) if words and re.search(r"\bdf\.|polarseval", last) else (remedy, "")


def _code_span(code: str) -> str:
    """Markdown's inline code, fenced by more backticks than it holds."""
    fence = "`" * (code.count("`") + 1)
    return f"{fence}{text.clean(code)}{fence}" if len(fence) == 1 else f"{fence} {text.clean(code)} {fence}"


def _packed(script: str) -> str:
    """A third of the size, and in an alphabet that cannot end a script."""
    return base64.b64encode(zlib.compress(script.encode())).decode()


@cache
def _vega() -> str:
    return vl_convert.javascript_bundle()  # type: ignore[call-arg]  # its stub lacks the default


def render(template: str, folder: str | PathLike[str] | None, **context: Any) -> str:
    context["places"] = Links(context["report"].sections, context["report"].verdict)
    if "drawings" in context:
        context["narrow"] = phone.NarrowCharts(context["drawings"])
    try:
        return _environment(template.split(".")[1], folder).get_template(template).render(context)
    except jinja2.TemplateError as error:
        raise EvalError(f"A template of {template} failed ({type(error).__name__}: {error}). Correct it.") from error
