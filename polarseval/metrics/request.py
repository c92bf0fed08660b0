"""Metric names as users write them, and the default list."""

from collections.abc import Iterable, Sequence
from functools import cache, reduce
from operator import or_
from typing import NamedTuple

from polarseval.errors import EvalError, require_choice, unknown
from polarseval.inputs.sample import Sample
from polarseval.inputs.task import Needs
from polarseval.metrics import METRICS
from polarseval.metrics.declare import Metric, Reads

RANKING_DEFAULTS = ["auc", "average_precision"]
LOSS_DEFAULTS = ["log_loss", "brier"]
SCORE_DEFAULTS = RANKING_DEFAULTS + LOSS_DEFAULTS
SYNONYMS = {
    **dict.fromkeys(["sensitivity", "tpr"], "recall"),
    "tnr": "specificity",
    "ppv": "precision",
    **dict.fromkeys(["roc_auc", "auroc"], "auc"),
    **dict.fromkeys(["pr_auc", "auprc", "ap"], "average_precision"),
}


class Request(NamedTuple):
    """A metric, for the positive class or the whole table, or averaged over the classes."""

    metric: Metric
    average: str | None = None

    @property
    def name(self) -> str:
        return f"{self.metric.name}_{self.average}" if self.average else self.metric.name

    @property
    def fits_a_threshold(self) -> bool:
        """Whether the four counts at a threshold determine it."""
        return not self.average and self.metric.reads in (Reads.ONE_CLASS, Reads.MATRIX)


@cache
def _by_name() -> dict[str, Request]:
    requests = [Request(metric, average) for metric in METRICS.values() for average in (None, *metric.averages)]
    return {request.name: request for request in requests}


def request(name: str, average: str = "binary") -> Request:
    known = _by_name()
    if not isinstance(name, str) or name not in known:
        # The nearest spelling of "tpr" is "fpr", which is another metric.
        meant = SYNONYMS.get(str(name).lower())
        raise EvalError(f"The metric {name!r} is called {meant!r} here.") if meant else unknown("metric", name, known)
    if average == "binary":
        return known[name]
    require_choice("average", average, ("binary", *known[name].metric.averages))
    return Request(known[name].metric, average)


def listed(names: str | Iterable[str]) -> Iterable[str]:
    return [names] if isinstance(names, str) or not isinstance(names, Iterable) else names


def requests(names: str | Iterable[str]) -> list[Request]:
    found = list(dict.fromkeys(map(request, listed(names))))
    if not found:
        raise EvalError("metrics= is empty. Name a metric from polarseval.catalog(), or leave it out for the default.")
    return found


def needs_of(requests: Sequence[Request]) -> Needs:
    return reduce(or_, (request.metric.reads.needs for request in requests))


def default_requests(sample: Sample) -> list[Request]:
    """A short, useful list, less what the inputs cannot support."""
    task, classes = sample.task, sample.classes
    single_score = any(model.scores and model.classes is None for model in task.models)
    binary = single_score or task.rules.positive is not None or (classes.has_positive and not task.multilabel)
    mean = "" if binary else "_macro"
    names = []
    if Needs.DECISIONS in task.needs and not any(sample.threshold_fault(model) for model in task.models):
        rates = [f"precision{mean}", f"recall{mean}", *["specificity"] * binary, f"f1{mean}"]
        if task.multilabel:
            names += ["subset_accuracy", "hamming_loss", *rates, "f1_micro", "f1_samples"]
        else:
            names += ["accuracy", "balanced_accuracy", *rates, "kappa", "mcc"]
        names += ["cost"] * (task.settings.costs is not None and not task.multilabel)
    if task.needs & Needs.SCORES:
        names += [name + mean for name in RANKING_DEFAULTS]
        if not task.multilabel and not any(sample.probability_fault(model) for model in task.models):
            names += LOSS_DEFAULTS
    return requests(names)
