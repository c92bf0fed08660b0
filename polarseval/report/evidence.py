"""How strong the evidence for a finding must be, how much it matters, and which findings are told first."""

import math
from collections.abc import Iterable

import polars as pl

from polarseval.inference.standing import detectable
from polarseval.metrics.request import request
from polarseval.report import words
from polarseval.report.model import Finding

MOST_FINDINGS = 8
# A report searches for trouble that nobody asked about. The searches share one error rate, in so many equal parts.
SEARCHES = 10
# With enough rows every difference is significant. One under this share of the error is not worth a sentence.
LEAST_SHARE = 0.1
CHANGES = ("outage", "drift", "trend")
# The kinds of warning.
KINDS = (
    *("chance", "majority", "limit", "threshold", "calibration", "class", "unknown"),
    *("segment", "reversal", "fairness", *CHANGES, "prevalence", "labels"),
)


def search_alpha(level: float) -> float:
    return (1 - level) / SEARCHES


def error(metric: str, value: float) -> float:
    """How far a value is from perfect. Where the range has no good end, the value's own size stands in."""
    found = request(metric).metric
    best = found.range[found.sign > 0]
    return abs(value - best) if math.isfinite(best) else abs(value)


def excess(metric: str, value: float, usual: float) -> float:
    """How much worse than usual a value is, as a share of the usual error.

    For a ratio with a target, it is by what factor, less 1, the value is further off than the usual one.
    """
    found = request(metric).metric
    if found.target is not None:
        if min(value, usual) <= 0:
            return math.copysign(math.inf, usual - value) if value != usual else 0.0
        return math.expm1(abs(math.log(value / found.target)) - abs(math.log(usual / found.target)))
    gap = found.sign * (usual - value)
    return gap / error(metric, usual) if error(metric, usual) else math.copysign(math.inf, gap) if gap else 0.0


def at_stake(more: float, share: float = 1.0) -> float:
    """The part of all the error that is due to a `share` of the rows having `more` of it than usual."""
    return 1 - 1 / (1 + abs(more) * share) if share else 0.0


def could_miss(results: pl.DataFrame, place: str, metric: str, level: float, alpha: float) -> str:
    """The end of a sentence on how large a fault a test at `alpha` could miss, in the typical one of these results."""
    judged = results.drop_nulls("lower").sort(pl.col("upper") - pl.col("lower"))
    if judged.is_empty():
        return ", but all have too few events to judge"
    row = judged.row(judged.height // 2, named=True)
    size = words.number(detectable(row["lower"], row["upper"], level, alpha))
    return f"; in {place}, a loss of up to {size} in {words.metric_name(metric)} could be missed"


def foremost(findings: Iterable[Finding], model: str | None) -> list[Finding]:
    """Warnings first, those about the chosen model before the rest, then by size. Repeats of a kind give way first."""
    ordered = sorted(findings, key=lambda x: (x.tone != "warning", x.model not in (None, model), -x.size))
    kinds = [each.kind for each in ordered]
    kept = sorted(range(len(ordered)), key=lambda i: (ordered[i].tone != "warning", kinds[i] in kinds[:i]))
    return [ordered[i] for i in sorted(kept[:MOST_FINDINGS])]
