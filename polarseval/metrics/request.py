"""Metric names as users write them, and the default list."""

import warnings
from collections.abc import Iterable, Sequence
from functools import cache, reduce
from operator import or_
from typing import NamedTuple

from polarseval.errors import OPTION, EvalError, EvalWarning, require_choice, unknown
from polarseval.inputs.sample import Sample
from polarseval.inputs.task import Needs, Task
from polarseval.metrics import METRICS
from polarseval.metrics.declare import Metric, Reads

RANKING_DEFAULTS = ["auc", "average_precision"]
LOSS_DEFAULTS = ["log_loss", "brier"]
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
    def title(self) -> str:
        """As it reads within a sentence: "macro AUC"."""
        average = (self.average or "").replace("ovo", "one-vs-one").replace("_", " ")
        return f"{average} {self.metric.title}".strip()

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
        raise EvalError(
            f"{OPTION:metrics} is empty. Name a metric from polarseval.catalog(), or leave it out for the default."
        )
    return found


def needs_of(requests: Sequence[Request]) -> Needs:
    return reduce(or_, (request.metric.reads.needs for request in requests))


def options_used(task: Task, requests: Sequence[Request]) -> set[str]:
    """Which of the options that a call may leave unused are used by these metrics of this task."""
    settings, model = task.settings, task.models[0]
    used = {option for request in requests for option in request.metric.options}
    one_score = not model.predicts and all(each.classes is None for each in task.models)
    uses = {
        "bins": "bins" in used and settings.binning != "isotonic",
        "threshold": task.decided and (one_score or task.multilabel),
        "unknown": model.predicts,
        **dict.fromkeys(["score", "logits"], model.scores),
        **dict.fromkeys(["cluster", "ci_method"], settings.ci),
        **dict.fromkeys(["resamples", "seed"], settings.ci_method == "bootstrap"),
    }
    return {option for option in {*used, *uses} if uses.get(option, True)}


def usual_requests(task: Task, binary: bool = True) -> list[Request]:
    """The default list, before the rows show what they can support."""
    mean = "" if binary else "_macro"
    rates = [f"precision{mean}", f"recall{mean}", *["specificity"] * binary, f"f1{mean}"]
    if task.multilabel:
        names = ["subset_accuracy", "hamming_loss", *rates, "f1_micro", "f1_samples"]
    else:
        names = ["accuracy", "balanced_accuracy", *rates, "kappa", "mcc", *["cost"] * (task.settings.costs is not None)]
    names += ["unknown_rate"] * (task.settings.unknown is not None and not task.multilabel)
    if task.needs & Needs.SCORES:
        names += [name + mean for name in RANKING_DEFAULTS] + LOSS_DEFAULTS * (not task.multilabel)
    return requests(names)


def default_requests(sample: Sample) -> tuple[list[Request], list[str]]:
    """A short, useful list less what the inputs cannot support, and sentences that say what is left out and why."""
    task = sample.task
    single_score = any(model.scores and model.classes is None for model in task.models)
    binary = single_score or task.rules.positive is not None or (sample.classes.has_positive and not task.multilabel)
    kept, notes = usual_requests(task, binary), []
    for families, fault_of, consequence in (
        (
            ("label", "multilabel"),
            sample.threshold_fault,
            f", so there is no default threshold. Give {OPTION:threshold}",
        ),
        (("ranking",), sample.ranking_fault, ""),
        (
            ("probability",),
            sample.probability_fault,
            f", so these are not probabilities. For logits, pass {OPTION:logits=True}",
        ),
    ):
        unfit = [each for each in kept if each.metric.reads.family in families]
        if unfit and (fault := next(filter(None, map(fault_of, task.models)), None)):
            kept = [each for each in kept if each not in unfit]
            notes.append(f"Left out: {', '.join(each.name for each in unfit)}. {fault}{consequence}.")
    return kept, notes


def warn_of(notes: Iterable[str]) -> None:
    for note in notes:
        warnings.warn(note, EvalWarning, stacklevel=2)
