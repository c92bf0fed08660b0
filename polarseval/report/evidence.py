"""How strong the evidence for a finding must be, and which findings are told first."""

from collections.abc import Iterable
from typing import Any

from polarseval.report.model import Finding

MOST_FINDINGS = 8
# A report searches for up to ten kinds of trouble that nobody asked about. They share one error rate.
SEARCHES = 10
# With enough rows every difference is significant. One under this share of the metric is not worth a sentence.
LEAST_SHARE = 0.01
# Kinds that are not listed, such as an experiment's, come first.
ORDER = (
    "comparison",
    "cost",
    "chance",
    "majority",
    "reversal",
    "segment",
    "drift",
    "calibration",
    "threshold",
    "fairness",
    "prevalence",
    "class",
    "operating_point",
)


def search_alpha(level: float) -> float:
    return (1 - level) / SEARCHES


def is_material(difference: Any, value: Any) -> Any:
    """For numbers or expressions."""
    return abs(difference) >= LEAST_SHARE * abs(value)


def foremost(findings: Iterable[Finding]) -> list[Finding]:
    """The findings in reading order. Where there are too many, repeats of a kind go first, then mere reassurance."""
    ordered = sorted(findings, key=lambda each: ORDER.index(each.kind) if each.kind in ORDER else -1)
    kinds = [each.kind for each in ordered]

    def dispensable(i: int) -> tuple[bool, bool, int]:
        reassures = kinds[i] in ("chance", "majority", "operating_point") and ordered[i].tone != "warning"
        return kinds[i] in kinds[:i], reassures, i

    return [ordered[i] for i in sorted(sorted(range(len(ordered)), key=dispensable)[:MOST_FINDINGS])]
