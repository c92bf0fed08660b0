"""From a frame and the arguments of `df.eval.report` to a Report."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

from polarseval.inputs.columns import Frame
from polarseval.inputs.long import as_columns
from polarseval.inputs.options import Settings
from polarseval.report import words
from polarseval.report.context import ReportContext
from polarseval.report.document import Report
from polarseval.report.model import Table
from polarseval.report.questions import Questions
from polarseval.report.sections import make_sections
from polarseval.report.sections.method import method
from polarseval.report.verdict import verdict


def build(frame: Frame, arguments: Mapping[str, Any]) -> Report:
    frame, given = as_columns(frame, arguments)
    label, prediction = given.pop("label"), given.pop("prediction")
    questions = Questions(**{field.name: given.pop(field.name, None) for field in fields(Questions)})
    context = ReportContext(frame, label, prediction, questions, Settings.of(**given))
    sections = make_sections(context)
    tables = {block.name: block for section in sections for block in section.blocks if isinstance(block, Table)}
    answer = verdict(context, tables.get("comparisons"), [x for section in sections for x in section.findings])
    models = words.series(context.names) if len(context.models) <= 3 else words.plural(len(context.models), "model")
    rows = words.plural(context.size, "row")
    subtitle = f"An evaluation of {models} on {rows}, by {words.metric_name(context.metric)}"
    title = questions.title or f"Predicting {context.title('label')}"
    return Report(title, subtitle, [*sections, method(context, tables, arguments)], answer)
