"""Reports: sections are computed once from the queries, and templates turn them into each format."""

from polarseval.report.document import Report

__all__ = ["Report"]
