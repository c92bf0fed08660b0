"""What metrics are called in charts and reports."""

from polarseval.charts.text import heading, spell
from polarseval.errors import EvalError
from polarseval.metrics.request import request

_NAMES = {
    "auc": "AUC",
    "brier": "Brier score",
    "cost": "cost per row",
    "f1_macro_harmonic": "harmonic macro F1",
    "fbeta": "F-beta",
    "fnr": "false negative rate",
    "fpr": "false positive rate",
    "observed_expected": "observed / expected",
    "partial_auc": "partial AUC",
    "hamming_loss": "Hamming loss",
    "gini": "Gini",
    "gwet_ac1": "Gwet's AC1",
    "g_mean": "G-mean",
    "partial_auc_standardized": "standardised partial AUC",
    "lr_positive": "positive likelihood ratio",
    "lr_negative": "negative likelihood ratio",
    "youden": "Youden's J",
    **{name: name.upper() for name in ("ece", "eer", "f1", "ks", "mcc", "mce", "ndcg", "npv")},
}


def metric_name(name: str) -> str:
    """A metric, or any other quantity, as it reads within a sentence: `auc_macro` as "macro AUC"."""
    try:
        metric, average = request(name)
    except EvalError:
        return spell(name).replace("_", " ")
    plain = _NAMES.get(metric.name, metric.name.replace("_", " "))
    return f"{average.replace('ovo', 'one-vs-one').replace('_', ' ')} {plain}" if average else plain


def metric_title(name: str) -> str:
    return heading(metric_name(name))
