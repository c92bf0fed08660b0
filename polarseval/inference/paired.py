"""Models on the same rows: the test of a pair, and the ranks of many."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from polarseval.counts.count import Members, Statistic
from polarseval.counts.model import ModelCounts
from polarseval.counts.ranking.steps import Steps
from polarseval.counts.sets import Sets
from polarseval.errors import EvalError
from polarseval.inference import bootstrap
from polarseval.inference.influence import Influence, cluster_squares, equal_weights, row_squares
from polarseval.inference.intervals import Estimate, suits
from polarseval.inference.odds import ROUNDING, degrees
from polarseval.inference.proportions import normal_quantile, t_quantile
from polarseval.inputs.sample import Sample
from polarseval.metrics.declare import Reads
from polarseval.metrics.request import request
from polarseval.metrics.statistic import Measure
from polarseval.numeric.traced import Array, plain

TESTS = ("auto", "delong", "mcnemar", "wald", "bootstrap")
# DeLong's test uses the normal distribution, which rejects too often when a class has fewer rows than this.
NORMAL_EVENTS = 30


class Comparison(NamedTuple):
    difference: Array
    lower: Array
    upper: Array
    statistic: Array
    p_value: Array
    test: Array  # the position in TESTS


def compare(first: Estimate, second: Estimate, test: str, level: float) -> Comparison:
    """The test "auto" is chosen for each group by itself, so that a group's result does not depend on the others."""
    asked, sample = first.measure.request, first.sample
    alike = _weighs_alike(sample)
    by_rows = asked.name in ("accuracy", "error_rate") and not sample.task.multilabel
    if test == "mcnemar" and not (by_rows and alike.all()):
        raise EvalError(
            'test="mcnemar" compares accuracy on independent rows of equal weight. '
            'Pass metric="accuracy", or use test="auto".'
        )
    if not suits(test, asked):
        raise EvalError(f'test="delong" compares auc, not {asked.name}. Use test="auto".')
    chosen = np.full(sample.groups.size, TESTS.index("wald" if test == "auto" else test))
    if test == "auto" and by_rows:
        chosen[alike] = TESTS.index("mcnemar")
    elif test == "auto" and suits("delong", asked) and not asked.average:
        chosen[alike & (first.events >= NORMAL_EVENTS - 1e-9)] = TESTS.index("delong")
    found = np.full((4, sample.groups.size), np.nan)
    for code in np.unique(chosen):
        found = np.where(chosen == code, _run(TESTS[code], first, second, level), found)
    lower, upper, statistic, p_value = found
    difference, rounding = first.value - second.value, ROUNDING * np.abs(first.value)
    # Where no row tells the models apart there is no evidence of a difference, and no measure of one either.
    flat = ~(upper - lower > rounding)
    p_value = np.where(flat, np.where(np.abs(difference) <= rounding, 1.0, np.nan), p_value)
    lower, upper, statistic = (np.where(flat, np.nan, x) for x in (lower, upper, statistic))
    return Comparison(difference, lower, upper, statistic, p_value, chosen)


def _run(test: str, first: Estimate, second: Estimate, level: float) -> tuple[Array, Array, Array, Array]:
    """The interval, statistic and two-sided p-value."""
    a, b, sample = first.measure, second.measure, first.sample
    difference = first.value - second.value
    if test == "mcnemar":
        return _mcnemar(a, b, difference, level)
    if test == "bootstrap":
        return _bootstrap(_gap(a, b), difference, sample, level)
    events = np.minimum(first.events, second.events)
    pair = _influence(first), _influence(second)
    gaps, dof = pair[0].rows - pair[1].rows, degrees(events)
    variance = _squares(gaps, sample)
    if first.metric.pointwise and not _is_crossing(first):
        # The smooth curves have the right slopes, but hide how differently the models order the rows near the point.
        variance = np.maximum(variance, _squares(first.influence.rows - second.influence.rows, sample))
    # The influences of a sweep's rows come with this correction for a small sample.
    if sample.clusters is not None or first.metric.reads is not Reads.STEPS:
        variance = variance * events / dof
    alike = _weighs_alike(sample)
    if test == "delong":
        return t_test(difference, np.sqrt(variance), np.where(alike, np.inf, dof), level)
    # The few rows that two models disagree on say little of how many there could be. So add half an unseen row to the
    # credit of each, as Agresti and Min (2005) do for proportions.
    unseen = (_reach(first) ** 2 + _reach(second) ** 2) / 2
    if first.metric.counts_rows:
        return t_test(difference, np.sqrt(variance + unseen), dof, level)
    # Here every row tells the models apart a little, so an unseen one matters only as far as the models differ. To the
    # test it matters only if it may be a heavy one.
    apart = np.nan_to_num(row_squares(gaps, sample) / (pair[0].squares + pair[1].squares).sum(axis=0))
    variance = variance + np.where(alike, 0.0, unseen * apart)
    lower, upper, statistic, p_value = t_test(difference, np.sqrt(variance), dof, level)
    row = np.sqrt(unseen) * apart
    return -_stretched(-lower, -difference, row), _stretched(upper, difference, row), statistic, p_value


def _stretched(upper: Array, difference: Array, row: Array) -> Array:
    """An upper limit that allows for a larger difference having a larger variance, as Wilson's does for a count.

    A sample that lacks the weaker model's few bad rows understates both. The limit gains up to an unseen row where it
    is further from 0 than the estimate. It never crosses 0, so the interval still agrees with the test.
    """
    square = (upper - difference) ** 2 + row * (difference - np.abs(difference))
    return np.where(upper > np.abs(difference), difference + row / 2 + np.sqrt(square + row**2 / 4), upper)


def _is_crossing(estimate: Estimate) -> bool:
    """Whether the metric is the EER of a sweep, whose slope has a formula of its own here."""
    return estimate.metric.name == "eer" and estimate.measure.request.average != "samples"


def _reach(estimate: Estimate) -> Array:
    slopes = _influence(estimate).reach if _is_crossing(estimate) else None
    return estimate.reach if slopes is None else slopes.max(axis=0)


def _influence(estimate: Estimate) -> Influence:
    """Row by row, as a difference needs it: a smoothed curve would blur which rows two models disagree on."""
    measure = estimate.measure
    if not _is_crossing(estimate):
        return estimate.coarse if estimate.metric.pointwise else estimate.exact
    return measure.counts.once(
        ("paired", measure.request),
        lambda: Influence(measure.statistic(bootstrap.STEPS, _errors_at_the_crossing), estimate.sample),
    )


def _errors_at_the_crossing(s: Steps) -> Array:
    """A formula with the slope of the EER: a mean of the two error rates at its threshold, which is held still.

    The weights follow the ROC curve's direction. A single step is level or upright, which would put all the weight on
    one class, so the direction is taken over the stretch where the crossing could lie: two standard errors each way.
    """
    pos, neg = plain(s.pos / s.positives), plain(s.neg / s.negatives)

    def before(point: Array | float) -> Array:
        """The share of each step that comes before TPR + FPR reaches this point."""
        return np.asarray(np.nan_to_num((point - plain(s.tpr + s.fpr)) / (pos + neg) + 1).clip(0, 1))

    flagged, rows = before(1), replace(s, pos=plain(s.pos), neg=plain(s.neg)).class_sizes.min(axis=0)
    rate = s.runs.sum(neg * flagged)
    reach = s.runs.spread(2 * np.sqrt((rate * (1 - rate) + 1 / rows) / rows))
    near = before(1 + reach) - before(1 - reach)
    weight = s.runs.sum(neg * near) / s.runs.sum((pos + neg) * near)
    errors: Array = weight * s.mean(1 - flagged) + (1 - weight) * s.runs.sum(s.neg / s.negatives * flagged)
    return errors


def _squares(influence: Array, sample: Sample) -> Array:
    return row_squares(influence, sample) if sample.clusters is None else cluster_squares(influence, sample)[0]


def t_test(difference: Any, error: Any, dof: Any, level: float) -> tuple[Any, Any, Any, Any]:
    """The interval, statistic and two-sided p-value, of numbers or of arrays."""
    from scipy.special import stdtr

    half, statistic = t_quantile(level, dof) * error, difference / error
    return difference - half, difference + half, statistic, 2 * stdtr(dof, -np.abs(statistic))


def holm(p_values: Array) -> Array:
    """Holm's correction down each column, over its defined p-values."""
    order = np.argsort(p_values, axis=0)
    remaining = np.isfinite(p_values).sum(axis=0) - np.arange(len(p_values))[:, None]
    adjusted = np.empty_like(p_values)
    stepped = np.maximum.accumulate(np.take_along_axis(p_values, order, 0) * remaining, axis=0)
    np.put_along_axis(adjusted, order, np.minimum(stepped, 1), 0)
    return adjusted


def _gap(a: Measure, b: Measure) -> Statistic:
    first, second = a.statistic(bootstrap.STEPS), b.statistic(bootstrap.STEPS)
    return lambda read: first(read) - second(read)


def _weighs_alike(sample: Sample) -> Array:
    """Whether a group's rows are independent and of equal weight."""
    return equal_weights(sample) & (sample.clusters is None)


def _bootstrap(gap: Statistic, difference: Array, sample: Sample, level: float) -> tuple[Array, Array, Array, Array]:
    coarse, values = bootstrap.replicates(gap, sample)
    values = values + (difference - coarse)
    lower, upper = bootstrap.percentiles(values, level)
    defined = np.isfinite(values)
    mean = np.where(defined, values, 0).sum(axis=0) / defined.sum(axis=0)
    error = np.sqrt(np.where(defined, (values - mean) ** 2, 0).sum(axis=0) / (defined.sum(axis=0) - 1))
    # A resample in which the models tie counts on both sides, however it was rounded.
    tie = 1e-10 * error
    beyond = np.minimum((values <= tie).sum(axis=0), (values >= -tie).sum(axis=0))
    return lower, upper, difference / error, np.minimum(2 * (beyond + 1) / (defined.sum(axis=0) + 1), 1)


def _mcnemar(a: Measure, b: Measure, difference: Array, level: float) -> tuple[Array, Array, Array, Array]:
    """The exact test on the rows that just one model gets right, with Bonett and Price's (2012) interval."""
    from scipy.special import betainc

    sample = a.counts.sample
    rows, (only_a, only_b) = sample.groups.total(sample.moment(0)), only_right(a.counts, b.counts)
    fewer, more = np.minimum(only_a, only_b), np.maximum(only_a, only_b)
    p_value = np.where(more == fewer, 1.0, np.minimum(2 * betainc(more, fewer + 1, 0.5), 1))
    centre = np.sign(difference) * (more - fewer) / (rows + 2)
    half = normal_quantile(level) * np.sqrt(((more + fewer + 2) / (rows + 2) - centre**2) / (rows + 2))
    results = (np.maximum(centre - half, -1), np.minimum(centre + half, 1), fewer, p_value)
    lower, upper, statistic, p_value = (np.where(rows > 0, x, np.nan) for x in results)
    return lower, upper, statistic, p_value


def only_right(a: ModelCounts, b: ModelCounts) -> tuple[Array, Array]:
    """How many rows of each group only the first model gets right, and how many only the second."""
    groups, times = a.sample.groups, a.sample.moment(0)
    first, second = a.once("right", lambda: right_rows(a)), b.once("right", lambda: right_rows(b))
    only_a, only_b = (groups.total(Members(groups, flags).masses(times)) for flags in (first > second, second > first))
    return only_a, only_b


def right_rows(counts: ModelCounts) -> Array:
    """Whether the model gets each row right: such a row lies in a cell that adds to the right predictions."""
    if isinstance(counts.cells, Sets) and counts.sample.task.rules.positive is None:
        return np.asarray(counts.cells.rows.fp + counts.cells.rows.fn == 0)
    right = Measure(counts, request("accuracy")).statistic(formula=lambda table: table.sum(lambda c: c.tp))
    return Influence(right, counts.sample).rows > 0


def rank_ranges(models: Sequence[Estimate], level: float) -> tuple[Array, Array, Array]:
    """Each model's rank, and the best and the worst that it could truly hold, as (models, groups).

    A model gives up a place only to one that beats it after Holm's correction over all pairs. So the ranges all hold
    unless some pair is ordered wrongly, and the correction bounds the chance of that.
    """
    merit = np.stack([model.metric.sign * model.value for model in models])
    a, b = np.triu_indices(len(models), 1)
    p_values = np.stack([compare(first, second, "auto", level).p_value for first, second in combinations(models, 2)])
    apart = np.zeros((len(models), *merit.shape), bool)
    apart[a, b] = apart[b, a] = holm(p_values) < 1 - level
    # Entry [i, j] says whether model i is ahead of model j. Values that differ by rounding alone are tied.
    ahead, defined = merit[:, None] - merit > ROUNDING * np.abs(merit), np.isfinite(merit)
    ahead &= defined[:, None]
    beats = ahead & apart
    ranks = 1 + ahead.sum(axis=0), 1 + beats.sum(axis=0), defined.sum(axis=0) - beats.sum(axis=1)
    rank, best, worst = (np.where(defined, each, np.nan) for each in ranks)
    return rank, best, worst
