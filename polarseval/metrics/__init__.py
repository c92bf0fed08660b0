"""The catalogue. Each metric is declared once, as a formula over a count."""

import polars as pl

from polarseval.metrics import label, probability, ranking
from polarseval.metrics.declare import METRICS, Reads

__all__ = ["METRICS", "catalog", "label", "probability", "ranking"]

_INPUTS = {
    "label": "predictions",
    "multilabel": "sets of classes",
    "ranking": "scores",
    "probability": "probabilities",
}


def catalog() -> pl.DataFrame:
    """Every metric, with the question that it answers, its inputs, range, direction, formula and source.

    Returns
    -------
    DataFrame
        A row for each metric.

    Examples
    --------
    >>> import polarseval
    >>> polarseval.catalog().filter(metric="recall").select("inputs", "direction", "formula").row(0)
    ('predictions', 'higher', 'TP / (TP + FN)')
    """
    return pl.DataFrame(
        {
            "metric": m.name,
            "kind": m.reads.family,
            "question": m.question,
            "inputs": "class scores" if m.reads is Reads.CLASS_RANKS else _INPUTS[m.reads.family],
            "options": m.options,
            "averages": list(m.averages),
            "lowest": m.range[0],
            "highest": m.range[1],
            "direction": m.better,
            "formula": m.formula,
            "source": m.source,
        }
        for m in sorted(METRICS.values(), key=lambda m: list(_INPUTS).index(m.reads.family))
    )
