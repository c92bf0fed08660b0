"""Metrics of the order of scores. Tied rows share their places evenly."""

from collections.abc import Sequence

import numpy as np

from polarseval.counts.losses import ClassForecast
from polarseval.counts.ranking.steps import Steps
from polarseval.errors import OPTION, EvalError
from polarseval.metrics.declare import REAL, SIGNED, Reads, metric
from polarseval.numeric.traced import Floats, clip, plain

STEPS = Reads.STEPS
Range = Sequence[float] | None

# Ranks whose discounts are added up one by one; the logarithmic integral continues the sum to within rounding.
SUMMED_RANKS = 1 << 20


@metric(
    STEPS,
    "P(a positive outscores a negative), ties counting half",
    "Hanley and McNeil (1982), Hand and Till (2001)",
    title="AUC",
)
def auc(s: Steps) -> Floats:
    """How well do the scores rank positives above negatives?"""
    return 1 - s.mean(2 * s.fp - s.neg) / (2 * s.runs.last(s.fp))


@metric(STEPS, "2 AUC - 1", "Hand and Till (2001)", title="Gini", range=SIGNED)
def gini(s: Steps) -> Floats:
    """How far is the ranking from random (0) towards perfect (1)?"""
    return 2 * auc(s) - 1


def _luck_of_the_maximum(s: Steps) -> Floats:
    """The most that choosing the best threshold adds, which is where none is better than another.

    That is the mean of Kolmogorov's distribution less that of the gap at one threshold. It shrinks as a rate's
    standard error does when the classes part.
    """
    luck = np.sqrt(np.pi / 2) * np.log(2) - 1 / np.sqrt(2 * np.pi)
    return np.asarray(luck * np.sqrt((1 / s.class_sizes).sum(axis=0) * np.maximum(1 - ks(s) ** 2, 0)))


@metric(STEPS, "largest |TPR - FPR| over the thresholds", "Smirnov (1939)", title="KS", noise=_luck_of_the_maximum)
def ks(s: Steps) -> Floats:
    """How far apart are the score distributions of the two classes?"""
    # The gap peaks after a step with positives, and is lowest just before one.
    gap = s.tpr - s.fpr
    return s.max(np.maximum(gap, s.pos / s.positives - s.neg / s.negatives - gap))


@metric(
    STEPS,
    "FPR where it equals FNR on the ROC curve",
    "Martin et al. (1997)",
    title="EER",
    better="lower",
    pointwise=True,
    unseen=lambda value, rows: 1 / rows,
)
def eer(s: Steps) -> Floats:
    """What is the error rate at the threshold where both classes fare alike?"""
    return 1 - s.mean(_share(s.tpr + s.fpr, s.pos / s.positives + s.neg / s.negatives, 1))


@metric(
    STEPS,
    "mean over the positives of the precision at their score",
    "Manning, Raghavan and Schütze (2008)",
    mixes_classes=True,
)
def average_precision(s: Steps) -> Floats:
    """How precise is the model on average as it finds more and more of the positives?"""
    return s.mean(s.tp / np.maximum(s.tp + s.fp, np.finfo(float).tiny))


@metric(
    STEPS,
    "area under the ROC curve within fpr_range, or left of it within tpr_range",
    "McClish (1989)",
    title="partial AUC",
    pointwise=True,
)
def partial_auc(s: Steps, *, fpr_range: Range, tpr_range: Range) -> Floats:
    """How good is the ranking in the part of the ROC curve that will be used?"""
    low, high = _limits(fpr_range, tpr_range)
    width = s.neg / s.negatives
    if fpr_range is None:
        below, within = (_share(s.tpr, s.pos / s.positives, limit) for limit in (low, high))
        return s.mean((within - below) * (1 - s.fpr + width * (1 - (below + within) / 2)))
    below, within = (_share(s.fpr, width, limit) for limit in (low, high))
    middle = (clip(s.fpr - width, low, high) + clip(s.fpr, low, high)) / 2
    return s.mean(below * (high - low) + (within - below) * (high - middle))


@metric(
    STEPS,
    "partial AUC rescaled: 0.5 is random, 1 perfect",
    "McClish (1989)",
    title="standardised partial AUC",
    range=(REAL[0], 1.0),
    pointwise=True,
)
def partial_auc_standardized(s: Steps, *, fpr_range: Range, tpr_range: Range) -> Floats:
    """How good is that part of the ROC curve, on the scale of the whole AUC?"""
    low, high = _limits(fpr_range, tpr_range)
    wedge = (high**2 - low**2) / 2
    random = high - low - wedge if fpr_range is None else wedge
    return (1 + (partial_auc(s, fpr_range=fpr_range, tpr_range=tpr_range) - random) / (high - low - random)) / 2


@metric(STEPS, "positives among the k highest scores / k", "Manning, Raghavan and Schütze (2008)", pointwise=True)
def precision_at_k(s: Steps, *, k: int | None) -> Floats:
    """If only the top k rows can be followed up, what share of them is positive?"""
    positives, negatives = s.runs.last(s.tp), s.runs.last(s.fp)
    found = np.where(positives > 0, recall_at_k(s, k=k), 0.0) * positives
    return found / np.minimum(_required(k) * s.row, positives + negatives)


@metric(
    STEPS, "positives among the k highest scores / positives", "Manning, Raghavan and Schütze (2008)", pointwise=True
)
def recall_at_k(s: Steps, *, k: int | None) -> Floats:
    """What share of the positives is among the top k rows?"""
    return s.mean(_share(s.tp + s.fp, s.pos + s.neg, _required(k) * s.row))


@metric(
    STEPS,
    "sum over positives of 1 / log2(rank + 1), over its best value",
    "Järvelin and Kekäläinen (2002)",
    title="NDCG",
    pointwise=True,
)
def ndcg(s: Steps, *, k: int | None) -> Floats:
    """How near the top are the positives, the first ranks (up to k, if given) counting most?"""
    last, size, top = (s.tp + s.fp) / s.row, (s.pos + s.neg) / s.row, k or np.inf
    discount = (_discounted(clip(last, 0, top)) - _discounted(clip(last - size, 0, top))) / size
    positives = s.runs.last(s.tp) / s.row
    return s.mean(np.where(size > 0, discount, 0.0)) * positives / _discounted(clip(positives, 0, top))


@metric(Reads.CLASS_RANKS, "share of rows whose class is among the k highest scores", "Russakovsky et al. (2015)")
def top_k_accuracy(f: ClassForecast, *, k: int | None) -> Floats:
    """How often is the true class among the model's k best guesses?"""
    return _share((f.scores >= f.truth).sum(axis=0), (f.scores == f.truth).sum(axis=0), _required(k))


def _share(end: Floats, size: Floats, limit: float | Floats) -> Floats:
    """How much of the stretch of this size up to `end` lies below the limit."""
    return np.where(size == 0, (end <= limit) * 1.0, clip(1 - (end - limit) / size, 0, 1))


def _discounted(ranks: Floats) -> Floats:
    """The sum of 1 / log2(rank + 1) up to each rank, linear between whole ones."""
    # The slope changes at each whole rank, so rounding must not decide on which side an interval reads it.
    whole = np.nan_to_num(plain(ranks) + 1e-9) // 1
    last = int(min(whole.max(initial=0), SUMMED_RANKS))
    table = np.concatenate([[0], (1 / np.log2(np.arange(2, last + 2))).cumsum()])
    sums: Floats = table[np.minimum(whole, last).astype(np.intp)]
    if (far := whole > last).any():
        from scipy.special import expi

        sums[far] += np.log(2) * (expi(np.log(whole[far] + 1.5)) - expi(np.log(last + 1.5)))
    rest: Floats = (ranks - whole) / np.log2(whole + 2)
    return rest + sums


def _limits(fpr_range: Range, tpr_range: Range) -> Sequence[float]:
    limits = fpr_range or tpr_range
    if limits is None or (fpr_range and tpr_range):
        raise EvalError(
            f"A partial AUC needs the two ends of one range: either {OPTION:fpr_range} or {OPTION:tpr_range}."
        )
    return limits


def _required(k: int | None) -> int:
    if k is None:
        raise EvalError(f"This metric needs {OPTION:k}, the number of top places that count.")
    return k
