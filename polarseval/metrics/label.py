"""Metrics of predicted classes."""

from collections.abc import Callable

import numpy as np

from polarseval.counts.cells import Matrix
from polarseval.counts.confusion import Margins, Outcomes
from polarseval.inputs.costs import Prices
from polarseval.metrics.declare import REAL, SIGNED, UNBOUNDED, Reads, metric
from polarseval.numeric.traced import Array, Floats, plain

ONE_CLASS, MATRIX = Reads.ONE_CLASS, Reads.MATRIX
Term = Callable[[Outcomes], Array]


def class_mean(table: Margins | Outcomes, values: Term, weights: Term, zero_if_undefined: bool) -> Floats:
    """The weighted mean of a value over the classes."""

    def term(c: Outcomes) -> Floats:
        value, weight = values(c), weights(c)
        skipped = (weight == 0) | ~np.isfinite(plain(value)) if zero_if_undefined else weight == 0
        return np.where(skipped, 0.0, value) * weight

    return table.sum(term) / table.sum(weights)


def occurs(c: Outcomes) -> Array:
    return (c.support + c.fp > 0) & c.is_class


@metric(MATRIX, "correct / all", "Standard", trials=lambda t: t.total, additive=True)
def accuracy(t: Matrix | Outcomes) -> Floats:
    """What share of the predictions is right?"""
    right = t.sum(lambda c: c.tp)
    return right / (right + t.sum(lambda c: c.fn))


@metric(MATRIX, "wrong / all", "Standard", better="lower", trials=lambda t: t.total, additive=True)
def error_rate(t: Matrix | Outcomes) -> Floats:
    """What share of the predictions is wrong (the 0-1 loss)?"""
    wrong = t.sum(lambda c: c.fn)
    return wrong / (wrong + t.sum(lambda c: c.tp))


@metric(
    MATRIX,
    "unknown answers / all",
    "Standard",
    better="lower",
    trials=lambda t: t.total,
    additive=True,
    whole_table=True,
)
def unknown_rate(t: Matrix | Outcomes) -> Floats:
    """What share of the predictions is none of the classes, such as a failed or free-text answer?"""
    return t.unknown / t.total


@metric(MATRIX, "mean recall of the classes in the label", "Brodersen et al. (2010)")
def balanced_accuracy(t: Matrix | Outcomes) -> Floats:
    """How accurate would the model be if all classes were equally common?"""
    mean = class_mean(t, recall, lambda c: c.support > 0, False)
    return np.where(t.sum(lambda c: c.support > 0) > 1, mean, np.nan)


def _best_precision(c: Outcomes) -> Floats:
    """A mean over classes counts an undefined rate as 0, but on more rows it could turn out to be 1."""
    return np.nan_to_num(c.tp / c.predicted, nan=1)


def _best_recall(c: Outcomes) -> Floats:
    return np.nan_to_num(c.tp / c.support, nan=1)


@metric(
    ONE_CLASS,
    "TP / (TP + FP)",
    "Standard",
    trials=lambda c: c.predicted,
    zero_if_undefined=True,
    ceiling=_best_precision,
)
def precision(c: Outcomes) -> Floats:
    """Of the rows flagged, what share is positive?"""
    return c.tp / c.predicted


@metric(
    ONE_CLASS,
    "TP / (TP + FN)",
    "Standard",
    trials=lambda c: c.support,
    zero_if_undefined=True,
    ceiling=_best_recall,
)
def recall(c: Outcomes) -> Floats:
    """Of the positives, what share is found (sensitivity)?"""
    return c.tp / c.support


@metric(ONE_CLASS, "TN / (TN + FP)", "Yerushalmy (1947)", trials=lambda c: c.negatives)
def specificity(c: Outcomes) -> Floats:
    """Of the negatives, what share is left alone?"""
    return c.strict.tn / c.negatives


@metric(ONE_CLASS, "TN / (TN + FN)", "Standard", title="NPV", trials=lambda c: c.tn + c.fn)
def npv(c: Outcomes) -> Floats:
    """Of the rows not flagged, what share is negative?"""
    return c.strict.tn / (c.tn + c.fn)


@metric(
    ONE_CLASS, "FP / (FP + TN)", "Standard", title="false positive rate", better="lower", trials=lambda c: c.negatives
)
def fpr(c: Outcomes) -> Floats:
    """Of the negatives, what share raises a false alarm?"""
    return c.strict.fp / c.negatives


@metric(
    ONE_CLASS, "FN / (FN + TP)", "Standard", title="false negative rate", better="lower", trials=lambda c: c.support
)
def fnr(c: Outcomes) -> Floats:
    """Of the positives, what share is missed?"""
    return c.fn / c.support


@metric(ONE_CLASS, "2 TP / (2 TP + FP + FN)", "van Rijsbergen (1979)", title="F1", zero_if_undefined=True)
def f1(c: Outcomes) -> Floats:
    """How good are precision and recall together?"""
    return fbeta(c, beta=1)


@metric(
    ONE_CLASS,
    "(1 + b²) TP / ((1 + b²) TP + b² FN + FP)",
    "van Rijsbergen (1979)",
    title="F-beta",
    zero_if_undefined=True,
)
def fbeta(c: Outcomes, *, beta: float) -> Floats:
    """How good are precision and recall, when recall matters beta times as much?"""
    found = (1 + beta**2) * c.tp
    return found / (found + beta**2 * c.fn + c.fp)


def _harmonic(t: Margins | Outcomes, *rates: Term) -> Floats:
    p, r = (class_mean(t, rate, occurs, True) for rate in rates)
    return np.where(p + r == 0, 0.0, 2 * p * r / (p + r))


@metric(
    MATRIX,
    "harmonic mean of macro precision and macro recall",
    "Sokolova and Lapalme (2009)",
    title="harmonic macro F1",
    ceiling=lambda t: _harmonic(t, _best_precision, _best_recall),
    from_margins=True,
)
def f1_macro_harmonic(t: Margins | Outcomes) -> Floats:
    """How good are macro precision and macro recall together?"""
    return _harmonic(t, precision, recall)


@metric(ONE_CLASS, "TP / (TP + FP + FN)", "Jaccard (1912)", trials=lambda c: c.support + c.fp, zero_if_undefined=True)
def jaccard(c: Outcomes) -> Floats:
    """How far do the flagged rows and the positives overlap?"""
    return c.tp / (c.support + c.fp)


@metric(MATRIX, "1 - observed disagreement / disagreement by chance", "Cohen (1960, 1968)", range=SIGNED)
def kappa(t: Matrix | Outcomes, *, weighting: str | None) -> Floats:
    """How much better than chance do label and prediction agree?"""
    observed, expected = t.disagreement(weighting)
    return 1 - observed / expected


@metric(
    MATRIX,
    "(accuracy - e) / (1 - e); e = sum of p (1 - p) / (classes - 1)",
    "Gwet (2008)",
    title="Gwet's AC1",
    range=SIGNED,
)
def gwet_ac1(t: Matrix | Outcomes) -> Floats:
    """How far beyond chance do label and prediction agree, when one class is so common that kappa misleads?"""
    spread = t.sum(lambda c: (c.support + c.predicted) * (c.negatives + c.fn + c.tn)) / (2 * t.total) ** 2
    chance = spread / (t.sum(occurs) - 1)
    return (accuracy(t) - chance) / (1 - chance)


@metric(
    MATRIX,
    "correlation of label and prediction, both one-hot",
    "Matthews (1975), Gorodkin (2004)",
    title="MCC",
    range=SIGNED,
)
def mcc(t: Matrix | Outcomes) -> Floats:
    """How strongly do label and prediction go together, whatever the class sizes?"""
    labels = t.sum(lambda c: c.support * c.negatives)
    predictions = t.sum(lambda c: c.predicted * (c.fn + c.tn))
    return t.sum(lambda c: c.tp * c.tn - c.fp * c.fn) / np.sqrt(labels * predictions)


@metric(ONE_CLASS, "recall - false positive rate", "Youden (1950)", title="Youden's J", range=SIGNED)
def youden(c: Outcomes) -> Floats:
    """How much likelier is a positive to be flagged than a negative?"""
    return recall(c) - fpr(c)


@metric(
    ONE_CLASS,
    "sqrt(recall * specificity)",
    "Kubat and Matwin (1997)",
    title="G-mean",
    unseen=lambda value, rows: (value == 0) / np.sqrt(rows),
)
def g_mean(c: Outcomes) -> Floats:
    """Does the model do well on both classes at once?"""
    return np.sqrt(recall(c) * specificity(c))


@metric(
    ONE_CLASS,
    "recall / false positive rate",
    "Deeks and Altman (2004)",
    title="positive likelihood ratio",
    range=UNBOUNDED,
)
def lr_positive(c: Outcomes) -> Floats:
    """By what factor does a flag raise the odds of being positive?"""
    return recall(c) / fpr(c)


@metric(
    ONE_CLASS,
    "false negative rate / specificity",
    "Deeks and Altman (2004)",
    title="negative likelihood ratio",
    range=UNBOUNDED,
    better="lower",
)
def lr_negative(c: Outcomes) -> Floats:
    """By what factor does the absence of a flag change the odds of being positive?"""
    return fnr(c) / specificity(c)


@metric(ONE_CLASS, "(TP * TN) / (FP * FN)", "Glas et al. (2003)", range=UNBOUNDED)
def diagnostic_odds_ratio(c: Outcomes) -> Floats:
    """How many times higher are the odds of a flag for a positive than for a negative?"""
    return c.tp * c.strict.tn / (c.strict.fp * c.fn)


@metric(ONE_CLASS, "(TP + FN) / all", "Standard", better=None, trials=lambda c: c.total)
def prevalence(c: Outcomes) -> Floats:
    """What share of the rows is positive?"""
    return c.support / c.total


@metric(ONE_CLASS, "(TP + FP) / all", "Standard", better=None, trials=lambda c: c.total)
def selection_rate(c: Outcomes) -> Floats:
    """What share of the rows is flagged?"""
    return c.predicted / c.total


@metric(
    MATRIX,
    "sum of cost(label, prediction) / all",
    "Elkan (2001)",
    title="cost per row",
    range=REAL,
    better="lower",
    additive=True,
)
def cost(t: Matrix | Outcomes, *, costs: Prices) -> Floats:
    """What do the predictions cost for each row?"""
    return t.charge(costs) / t.total


@metric(Reads.SET, "share of rows with exactly the right set", "Tsoumakas and Katakis (2007)")
def subset_accuracy(row: Outcomes) -> Floats:
    """How often is the whole set of classes right?"""
    return np.where(row.fp + row.fn == 0, 1.0, 0.0)


@metric(
    Reads.SET,
    "wrong (row, class) pairs / all pairs",
    "Schapire and Singer (2000)",
    title="Hamming loss",
    better="lower",
)
def hamming_loss(row: Outcomes) -> Floats:
    """What share of the yes-or-no decisions, one for each row and class, is wrong?"""
    return (row.fp + row.fn) / row.total
