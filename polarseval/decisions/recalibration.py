"""Fitting a map from one model's scores to probabilities, in each group."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import polars as pl

from polarseval.counts.logit import LogitFit
from polarseval.counts.model import ModelCounts, Target
from polarseval.counts.odds import finite_limits, log_odds, mean_weights
from polarseval.decisions.maps import FAR, Map, Method, Scale
from polarseval.inputs.sample import Sample
from polarseval.numeric.blocks import BLOCK, Reader, fill, map_threads, slices
from polarseval.numeric.groups import Groups, Runs
from polarseval.numeric.newton import Derivatives, maximise
from polarseval.numeric.traced import Array

# Temperature scaling starts from the fit of about so many rows, which saves most of the steps on all of them.
FIRST_ROWS = 4096


class Fitted(NamedTuple):
    limits: tuple[float, float]
    group: Array
    parameters: dict[str, Array]  # NaN in a group that has no fit


def fit(method: Method, scale: Scale, counts: ModelCounts) -> Map:
    """The map, whose parameters are null in a group that has no fit."""
    with np.errstate(all="ignore"):
        limits, group, parameters = FITS[method](counts, scale)
    keys = counts.sample.keys
    groups = list(zip(*(key.cast(pl.String) for key in keys), strict=True)) if keys else [()]
    return Map(method, scale, limits, groups, pl.DataFrame({"group": group, **parameters}, nan_to_null=True))


def _none(counts: ModelCounts, scale: Scale) -> Fitted:
    return Fitted((-FAR, FAR), np.arange(counts.sample.groups.size), {})


def _logistic(counts: ModelCounts, scale: Scale) -> Fitted:
    target = counts.target()
    read = target.forecast
    x = fill(lambda rows: (log_odds if scale == "probability" else np.asarray)(read(rows).probability), target.scores)
    limits = _clip(x)
    # Scores far from 0, such as credit scores, would leave the intercept and the slope nearly one term.
    middle = np.median(x[:: len(x) // 1000 + 1]) if scale == "margin" else 0.0
    intercept, slope = LogitFit(counts.sample, read(), x - middle if middle else x).line().T
    return Fitted(limits, np.arange(len(slope)), {"intercept": intercept - slope * middle, "slope": slope})


def _isotonic(counts: ModelCounts, scale: Scale) -> Fitted:
    sample, target = counts.sample, counts.target()
    limits = -FAR, FAR
    if scale != "probability":
        limits = _clip(x := target.forecast().probability.copy())
        target = Target(sample, pl.Series(x), target.hits, False)
    # The blocks come from the highest score down.
    hull, scores = target.hull, target.ranked.ordering.scores()
    runs, steps = hull.runs, hull.own
    highest, lowest = scores[np.append(0, hull.cuts[:-1] + 1)], scores[hull.cuts]
    rate = _short_of_certain(steps.pos, steps.neg, runs, mean_weights(sample, target.hits))
    knots = pl.DataFrame({"group": np.tile(runs.ids, 2), "score": np.append(lowest, highest), "p": np.tile(rate, 2)})
    group, score, probability = (each.to_numpy() for each in knots.unique(["group", "score"]).sort("group", "score"))
    return Fitted(limits, group, {"score": score, "probability": probability})


def _short_of_certain(pos: Array, neg: Array, runs: Runs, row: Array) -> Array:
    """The rate of each block, where one of a single class gains half a row of each. `row` is what a row weighs.

    Such a block is at an end. It moves at most half way to its neighbour, so the order of the blocks stays.
    """
    rate, (negative, positive) = pos / (pos + neg), runs.spread(row)
    above, below = np.roll(rate, 1), np.roll(rate, -1)
    above[runs.starts], below[runs.stops - 1] = 1, 0
    rate = np.where(pos == 0, np.minimum(positive / (2 * (neg + positive)), above / 2), rate)
    rate = np.where(neg == 0, 1 - np.minimum(negative / (2 * (pos + negative)), (1 - below) / 2), rate)
    return np.asarray(rate)


def _temperature(counts: ModelCounts, scale: Scale) -> Fitted:
    sample, label = counts.sample, counts.true_column
    gaps = _gaps(sample, counts.model.scores, scale)
    limits = _clip(gaps)
    truth, groups, mass = gaps[label, np.arange(len(label))], sample.groups, sample.mass
    weight = np.ones(len(label)) if mass is None else mass
    # With no wrong row the temperature falls to 0, and with no better than chance it rises without bound.
    exists = (groups.sum(truth < 0) > 0) & (groups.sum((truth - gaps.mean(axis=0)) * weight) > 0)
    weight = weight * groups.spread(exists / groups.sum(weight))
    # At a sharpness of 1, very large logits would leave the likelihood too flat for Newton's steps. The
    # runner-up gives their scale, since the other classes may be masked with such values as -1e30.
    runner_up = (head := gaps[:, :FIRST_ROWS]).max(axis=0, initial=-FAR, where=head < 0)
    start = np.full((groups.size, 1), 1 / max(-np.quantile(runner_up, 0.75), 1))
    if groups.size == 1 and (step := len(label) // FIRST_ROWS) > 1:
        some = np.ascontiguousarray(gaps[:, ::step]), truth[::step], weight[::step] * step
        first = maximise(_softmax_terms(*some, Groups(1, len(some[1]))), start, 1e-6).coefficients
        start = first if np.any(some[1] < 0) and first[0, 0] > 0 else start
    sharpness, _, converged = maximise(_softmax_terms(gaps, truth, weight, groups), start)
    temperature = np.where(exists & converged & (sharpness[:, 0] > 0), 1 / sharpness[:, 0], np.nan)
    return Fitted((limits[0], 0.0), np.arange(groups.size), {"temperature": temperature})


def _gaps(sample: Sample, columns: list[str], scale: Scale) -> Array:
    """Each logit less the highest of its row (classes, rows)."""
    readers = [Reader(sample.rows.get_column(name).cast(pl.Float64)) for name in columns]
    gaps = np.empty((len(columns), sample.height))
    read = np.log if scale == "probability" else np.positive

    def block(rows: slice) -> None:
        part = gaps[:, rows]
        for reader, own in zip(readers, part, strict=True):
            read(reader[rows], out=own)
        part -= (top := part.max(axis=0))
        if not np.isfinite(top).all():
            part[np.isnan(part)] = 0

    map_threads(block, slices(0, sample.height, BLOCK // 8), gaps.size)
    return gaps


def _softmax_terms(gaps: Array, truth: Array, weight: Array, groups: Groups) -> Callable[[Array], Derivatives]:
    """The derivatives in the sharpness, which is 1 / temperature."""

    def derivatives(sharpness: Array) -> Derivatives:
        def block(rows: slice) -> list[Array]:
            part, gap = groups.part(rows), gaps[:, rows]
            own = part.spread(sharpness[:, 0])
            term = gap * own
            total = np.exp(term, out=term).sum(axis=0)
            term *= gap
            mean, square = term.sum(axis=0) / total, np.einsum("kn,kn->n", term, gap) / total
            terms = own * truth[rows] - np.log(total), truth[rows] - mean, square - mean**2
            return [part.sum(each * weight[rows]) for each in terms]

        blocks = slices(0, len(truth), max(BLOCK // len(gaps), groups.size, 64))
        likelihood, gradient, information = np.sum(map_threads(block, blocks, gaps.size), axis=0)
        return Derivatives(likelihood, gradient[:, None], information[:, None, None])

    return derivatives


def _clip(x: Array) -> tuple[float, float]:
    """Make the values finite in place, and give the limits that new values must be clipped to as well."""
    if x.min() > -FAR and x.max() < FAR:
        return -FAR, FAR
    x[np.abs(x) >= FAR] *= np.inf
    low, high = (float(each[0]) for each in finite_limits(x.ravel(), Runs.single(x.size)))
    limits = low if x.min() == -np.inf else -FAR, high if x.max() == np.inf else FAR
    x.clip(*limits, out=x)
    return limits


FITS = {"none": _none, "logistic": _logistic, "isotonic": _isotonic, "temperature": _temperature}
