"""A report as plain JSON values."""

import math
from dataclasses import asdict
from datetime import date
from typing import TYPE_CHECKING, Any

from polarseval.report.model import Block, Code, Facts, Picture, Table, Text

if TYPE_CHECKING:
    from polarseval.report.document import Report


def plain_report(report: "Report") -> dict[str, Any]:
    return {
        "title": report.title,
        "subtitle": report.subtitle,
        "findings": [{"text": finding.text, **asdict(finding)} for finding in report.findings],
        "sections": [
            {
                "name": section.name,
                "title": section.title,
                "findings": [finding.text for finding in section.findings],
                "blocks": [{"kind": block.kind, **fields} for block in section.blocks if (fields := _fields(block))],
            }
            for section in report.sections
        ],
        "tables": {
            name: [{key: _value(x) for key, x in row.items()} for row in frame.iter_rows(named=True)]
            for name, frame in report.tables.items()
        },
    }


def _fields(block: Block) -> dict[str, Any]:
    if isinstance(block, Table | Picture):
        return {"name": block.name, "title": block.title}
    if isinstance(block, Facts):
        return {"items": {name: {"text": x.text, "detail": x.detail} for name, x in block.items.items()}}
    return {"text": block.text} if isinstance(block, Text | Code) else {}


def _value(value: Any) -> Any:
    """JSON has no infinity, and a threshold may be one: it is spelled "inf"."""
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    if isinstance(value, str | int | float | None):
        return value
    return value.isoformat() if isinstance(value, date) else str(value)
