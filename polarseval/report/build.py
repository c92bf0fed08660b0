"""From a frame and the arguments of `df.eval.report` to a Report."""

from collections.abc import Mapping
from typing import Any

from polarseval.errors import EvalError
from polarseval.inputs.columns import Frame
from polarseval.inputs.options import Settings
from polarseval.report import words
from polarseval.report.context import ReportContext
from polarseval.report.document import Report
from polarseval.report.sections import make_sections
from polarseval.report.sections.method import method


def build(frame: Frame, settings: Settings, arguments: Mapping[str, Any]) -> Report:
    title = arguments["title"]
    keys = {role: arguments.get(role) for role in ("segments", "time", "group")}
    if not isinstance(title, str | None):
        raise EvalError(f"title={title!r} is not text. Give a string.")
    context = ReportContext(frame, arguments["label"], arguments["prediction"], keys, arguments.get("metric"), settings)
    sections = make_sections(context)
    models = words.series(context.names) if len(context.models) <= 3 else words.plural(len(context.models), "model")
    rows = words.plural(context.size, "row")
    subtitle = f"An evaluation of {models} on {rows}, by {words.metric_name(context.metric)}"
    title = title or f"Predicting {context.title('label')}"
    return Report(title, subtitle, [*sections, method(context, sections, arguments)])
