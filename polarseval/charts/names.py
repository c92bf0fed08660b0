"""What metrics are called in charts and reports."""

from polarseval.charts.text import heading, spell
from polarseval.errors import EvalError
from polarseval.metrics.request import request


def metric_name(name: str) -> str:
    """A metric, or any other quantity, as it reads within a sentence: `auc_macro` as "macro AUC"."""
    try:
        return request(name).title
    except EvalError:
        return spell(name).replace("_", " ")


def metric_title(name: str) -> str:
    return heading(metric_name(name))
