"""The parts of a report as plain JSON values."""

import math
from dataclasses import asdict
from datetime import date
from typing import Any

import polars as pl

from polarseval.report.model import Block, Code, Facts, Finding, Picture, Section, Table, Text, Verdict


def plain_finding(finding: Finding) -> dict[str, Any]:
    return {"text": finding.text, **asdict(finding)}


def plain_verdict(verdict: Verdict) -> dict[str, Any]:
    return {name: _value(getattr(verdict, name)) for name in ("model", "threshold", "status", "text", "target")}


def plain_section(section: Section) -> dict[str, Any]:
    return {
        "name": section.name,
        "title": section.title,
        "findings": [finding.text for finding in section.findings],
        "blocks": [{"kind": block.kind, **fields} for block in section.blocks if (fields := _fields(block))],
    }


def plain_rows(frame: pl.DataFrame) -> list[dict[str, Any]]:
    return [{key: _value(x) for key, x in row.items()} for row in frame.iter_rows(named=True)]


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
