"""From a frame and the arguments of `df.eval.report` to a Report."""

from collections.abc import Mapping
from typing import Any

from polarseval.errors import EvalError
from polarseval.inputs.columns import FrameT
from polarseval.inputs.options import Settings
from polarseval.report import words
from polarseval.report.context import ReportContext
from polarseval.report.document import Report
from polarseval.report.model import Section
from polarseval.report.sections import make_sections
from polarseval.report.sections.method import method


def build(frame: FrameT, settings: Settings, arguments: Mapping[str, Any]) -> Report:
    label, prediction, metric, title = (arguments[name] for name in ("label", "prediction", "metric", "title"))
    keys = {role: arguments[role] for role in ("segments", "time", "group")}
    if not isinstance(title, str | None):
        raise EvalError(f"title={title!r} is not text. Give a string.")
    context = ReportContext(frame, label, prediction, keys, metric, settings)
    sections: list[Section] = make_sections(context)
    models = words.series(context.names) if len(context.models) <= 3 else words.plural(len(context.models), "model")
    subtitle = (
        f"An evaluation of {models} on {words.plural(context.size, 'row')}, by {words.metric_name(context.metric)}"
    )
    title = title or f"Predicting {context.title('label')}"
    return Report(title, subtitle, [*sections, method(context, sections, arguments)])
