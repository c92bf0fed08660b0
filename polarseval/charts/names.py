"""What metrics are called in charts and reports."""

from polarseval.charts.text import heading, spell
from polarseval.diagnosis.unlabelled import EXTRAS
from polarseval.errors import EvalError
from polarseval.metrics.request import request


def metric_name(name: str) -> str:
    """A metric, or any other quantity, as it reads within a sentence: `auc_macro` as "macro AUC"."""
    try:
        return (EXTRAS.get(name) or request(name)).title
    except EvalError:
        return spell(name).replace("_", " ")


def metric_title(name: str) -> str:
    return heading(metric_name(name))
