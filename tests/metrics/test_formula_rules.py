"""The rules that a metric's formula must keep. A failure says which rule was broken, and why it matters."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from polarseval.counts.count import Reading
from polarseval.counts.model import ModelCounts
from polarseval.counts.ranking import ordering
from polarseval.engine.sums import NativeSums
from polarseval.inputs.options import Settings
from polarseval.inputs.sample import Sample
from polarseval.inputs.task import describe
from polarseval.metrics import METRICS
from polarseval.metrics.declare import Reads
from polarseval.metrics.request import Request
from polarseval.metrics.statistic import Measure
from polarseval.numeric.traced import gradients, leaf, plain
from tests import oracles, samples


def measure(metric):
    frame = {Reads.SET: samples.multilabel, Reads.CLASS_RANKS: samples.multiclass}.get(metric.reads, samples.binary)()
    score = "score" if "score" in frame else samples.CLASS_SCORES
    task, rows = describe(frame, "label", None, Settings(score=score, **oracles.OPTIONS), metric.reads.needs)
    return Measure(ModelCounts(Sample(task, rows), task.models[0]), Request(metric))


def is_differentiable(metric, value):
    """Intervals differentiate a formula, so it may use only the numpy operations in numeric/traced.py."""
    read = Reading(lambda count: leaf(count.total))
    result = measure(metric).statistic()(read)
    found = gradients(result, list(read.counts.values()))
    return np.allclose(plain(result), value) and (metric.name == "unknown_rate" or any(each.any() for each in found))


def takes_resamples(metric, value):
    """The bootstrap adds a first axis of resamples to the counts, so a formula must reduce along the last axis only."""
    found = measure(metric).statistic()(Reading(lambda count: np.stack([count.total] * 3)))
    return found.shape == (3, 1) and np.allclose(found, value)


def runs_in_blocks(metric, value):
    """A long sweep comes in blocks that lack the steps without a positive, so call mean or max on it just once."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ordering, "STRETCH", 30)
        return metric.reads is not Reads.STEPS or np.allclose(measure(metric).value(), value)


def runs_in_polars(metric, value):
    """Expressions add a loss up natively, so it may use only the numpy operations in numeric/symbolic.py."""
    if metric.reads is not Reads.FORECAST:
        return True
    sample = measure(metric).counts.sample
    sums = NativeSums(sample.task, {name: pl.col(name) for name in sample.task.titles}, Request(metric))
    return np.allclose(sample.rows.select(sums.aggregates["loss"]).item() / sample.height, value)


@np.errstate(all="ignore")
def broken_rules(metric):
    value, broken = measure(metric).statistic()(Reading(lambda count: count.total)), []
    for rule in (is_differentiable, takes_resamples, runs_in_blocks, runs_in_polars):
        try:
            broken += [] if rule(metric, value) else [rule.__doc__]
        except Exception as error:
            broken.append(f"{rule.__doc__} ({error!r})")
    return "\n".join(broken)


@pytest.mark.parametrize("name", METRICS)
def test_a_formula_keeps_the_rules(name):
    if broken := broken_rules(METRICS[name]):
        pytest.fail(f"The formula of {name} breaks a rule. {broken}", pytrace=False)


@pytest.mark.parametrize(
    ("like", "formula", "words"),
    [
        ("recall", lambda c: np.tanh(c.tp / c.total), "numeric/traced.py"),
        ("recall", lambda c: c.tp / plain(c.total).sum(), "last axis"),
        ("auc", lambda s: s.mean(s.fpr) + s.max(s.tpr - s.fpr), "just once"),
        ("auc", lambda s: s.max(s.neg / s.negatives * (s.pos == 0)), "without a positive"),
        ("brier", lambda f: np.sin(f.truth), "numeric/symbolic.py"),
    ],
)
def test_a_broken_rule_is_named(like, formula, words):
    assert words in broken_rules(replace(METRICS[like], compute=formula))
