"""From a frame and the arguments of `df.eval.report` to a Report."""

from collections.abc import Mapping
from typing import Any

from polarseval.errors import EvalError
from polarseval.inputs.options import Settings
from polarseval.queries.plan import FrameT
from polarseval.report import words
from polarseval.report.document import Report
from polarseval.report.model import Section
from polarseval.report.sections import make_sections
from polarseval.report.sections.method import method
from polarseval.report.study import Study


def build(frame: FrameT, settings: Settings, arguments: Mapping[str, Any]) -> Report:
    label, prediction, metric, title = (arguments[name] for name in ("label", "prediction", "metric", "title"))
    keys = {role: arguments[role] for role in ("segments", "time", "group")}
    if not isinstance(title, str | None):
        raise EvalError(f"title={title!r} is not text. Give a string.")
    study = Study(frame, label, prediction, keys, metric, settings)
    sections: list[Section] = make_sections(study)
    models = words.series(study.names) if len(study.models) <= 3 else words.plural(len(study.models), "model")
    subtitle = f"An evaluation of {models} on {words.plural(study.size, 'row')}, by {words.metric_name(study.metric)}"
    title = title or f"Predicting {study.title('label')}"
    return Report(title, subtitle, [*sections, method(study, sections, arguments)])
