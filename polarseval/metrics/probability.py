"""Metrics of predicted probabilities."""

import numpy as np

from polarseval.counts.bins import BinSums
from polarseval.counts.count import Reading
from polarseval.counts.logit import LogitFit
from polarseval.counts.losses import Forecast
from polarseval.counts.spline import Spline
from polarseval.metrics.declare import REAL, UNBOUNDED, Reads, metric
from polarseval.numeric.traced import Floats

EPSILON = np.finfo(float).eps
CORP = "Dimitriadis, Gneiting and Jordan (2021)"
HALF_NORMAL_MEAN = np.sqrt(2 / np.pi)


def _wrong_guess(loss: Floats, rows: Floats) -> Floats:
    """What a row adds if the model is as sure as this mean loss says, and wrong. An unsure one loses about 1."""
    return np.maximum(-np.log(-np.expm1(-loss)), 1) / rows


@metric(
    Reads.FORECAST,
    "mean of -ln(probability of the true class)",
    "Good (1952)",
    range=UNBOUNDED,
    better="lower",
    unseen=_wrong_guess,
)
def log_loss(f: Forecast) -> Floats:
    """How surprised is the model by what happened?"""
    row = f.truth
    return np.negative(np.log(row.clip(EPSILON, 1 - EPSILON, out=row), out=row), out=row)


@metric(
    Reads.FORECAST,
    "mean of (p - y)²; past two classes, summed over them",
    "Brier (1950)",
    title="Brier score",
    range=(0.0, 2.0),
    better="lower",
)
def brier(f: Forecast) -> Floats:
    """How far are the probabilities from the outcomes?"""
    return f.squared_error / 2 if f.columns == 2 else f.squared_error


@metric(
    Reads.FORECAST,
    "mean of (p - y)² summed over all classes",
    "Brier (1950)",
    range=(0.0, 2.0),
    better="lower",
    unseen=lambda value, rows: 2 / rows,
)
def quadratic_loss(f: Forecast) -> Floats:
    """How far is the vector of probabilities from the true class?"""
    return 2 * f.squared_error if f.columns == 1 else f.squared_error


def _bin_noise(b: BinSums) -> Floats:
    """The standard deviation of each bin's observed - expected, if it is calibrated."""
    return np.sqrt(b.squared_weights * (b.expected / b.mass) * np.abs(1 - b.expected / b.mass))


@metric(
    Reads.BINS,
    "mean over bins, by size, of |observed rate - mean probability|",
    "Naeini, Cooper and Hauskrecht (2015)",
    title="ECE",
    better="lower",
    noise=lambda b: HALF_NORMAL_MEAN * b.sum(_bin_noise(b)) / b.total,
)
def ece(b: BinSums) -> Floats:
    """By how much does a stated probability miss the observed rate, on average?"""
    return b.sum(np.abs(b.observed - b.expected)) / b.total


def _luck_of_the_worst_bin(b: BinSums) -> Floats:
    """The mean of the largest of n normal deviations is at most sqrt(2 ln 2n) of the largest standard deviation."""
    return np.asarray(b.max(_bin_noise(b) / b.mass) * np.sqrt(2 * np.log(2 * b.bins.runs.lengths)))


def _worst_bin_could_be(b: BinSums) -> Floats:
    """A bin without rows could be off by any amount, and another than the worst by as much as its luck hides."""
    return np.where(b.lacks_a_bin, 1.0, mce(b) + _luck_of_the_worst_bin(b))


@metric(
    Reads.BINS,
    "largest |observed rate - mean probability| of a bin",
    "Naeini, Cooper and Hauskrecht (2015)",
    title="MCE",
    better="lower",
    noise=_luck_of_the_worst_bin,
    ceiling=_worst_bin_could_be,
)
def mce(b: BinSums) -> Floats:
    """By how much does a stated probability miss the observed rate, at worst?"""
    return b.max(np.abs(b.observed - b.expected) / b.mass)


@metric(
    Reads.SPLINE,
    "mean of |smooth calibration curve - probability|",
    "Austin and Steyerberg (2019)",
    title="ICI",
    better="lower",
    noise=lambda curve, read: HALF_NORMAL_MEAN * curve.mean_error,
    ceiling=lambda curve, read: curve.gap(read) + curve.moved,
)
def ici(curve: Spline, read: Reading) -> Floats:
    """By how much does a stated probability miss the smooth calibration curve, on average?"""
    return np.maximum(curve.gap(read), 0)


@metric(Reads.FIT, "b in the logistic regression y ~ a + b logit(p)", "Cox (1958)", range=REAL, better=None, target=1.0)
def calibration_slope(fit: LogitFit, read: Reading) -> Floats:
    """Are the probabilities too extreme (below 1) or too timid (above 1)?"""
    return fit.slope(read)


@metric(
    Reads.FIT,
    "a in the logistic regression y ~ a + logit(p)",
    "Van Calster et al. (2016)",
    range=REAL,
    better=None,
    target=0.0,
)
def calibration_intercept(fit: LogitFit, read: Reading) -> Floats:
    """Are the probabilities too high (below 0) or too low (above 0) on the whole?"""
    return fit.intercept(read)


@metric(
    Reads.TOTALS,
    "positives / sum of probabilities",
    "Van Calster et al. (2016)",
    range=UNBOUNDED,
    better=None,
    target=1.0,
    title="observed / expected",
)
def observed_expected(b: BinSums) -> Floats:
    """How many positives are there for each one that the model expects?"""
    return b.sum(b.observed) / b.sum(b.expected)


def _block_noise(b: BinSums) -> Floats:
    """What fitting a rate to each block gains by chance, doubled because the blocks are fitted too."""
    return 2 * b.sum(_bin_noise(b) ** 2 / b.mass) / b.total


@metric(Reads.BLOCKS, "Brier score - that of the isotonic fit", CORP, better="lower", noise=_block_noise)
def miscalibration(b: BinSums) -> Floats:
    """How much of the Brier score would recalibration remove?"""
    return np.maximum(b.sum(b.squared_error) / b.total - _recalibrated(b), 0)


@metric(Reads.BLOCKS, "uncertainty - Brier score of the isotonic fit", CORP, range=(0.0, 0.25), noise=_block_noise)
def discrimination(b: BinSums) -> Floats:
    """How much better than the base rate is the model, once recalibrated?"""
    return np.maximum(uncertainty(b) - _recalibrated(b), 0)


# Its slope is 0 at its peak, where rows still move it.
@metric(Reads.TOTALS, "prevalence * (1 - prevalence)", CORP, range=(0.0, 0.25), better=None, unseen=np.divide)
def uncertainty(b: BinSums) -> Floats:
    """What Brier score does the base rate alone get?"""
    rate = b.sum(b.observed) / b.total
    return rate * (1 - rate)


def _recalibrated(b: BinSums) -> Floats:
    return b.sum(np.where(b.mass > 0, b.observed * (1 - b.observed / b.mass), 0.0)) / b.total
