"""How a metric is declared: one formula over one kind of count, with its facts beside it."""

import inspect
import math
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from functools import partial
from typing import Any, TypeVar

from polarseval.caching import cached_property
from polarseval.inputs.options import Settings
from polarseval.inputs.task import Needs

F = TypeVar("F", bound=Callable[..., Any])

UNBOUNDED = (0.0, math.inf)
SIGNED = (-1.0, 1.0)
REAL = (-math.inf, math.inf)


class Reads(Enum):
    """What a formula is given: (the family it is listed under, what the rows must supply, the argument)."""

    ONE_CLASS = "label", Needs.DECISIONS, "a Outcomes: tp, fp, fn and tn of one class"
    MATRIX = "label", Needs.DECISIONS, "a Matrix: the whole confusion matrix"
    SET = "multilabel", Needs.DECISIONS, "a Outcomes for each row, counted over the classes; the result is averaged"
    STEPS = "ranking", Needs.ORDER, "Steps: the sweep over one score"
    CLASS_RANKS = "ranking", Needs.VALUES, "a ClassForecast of any scores; the result is averaged over rows"
    FORECAST = "probability", Needs.VALUES, "a Forecast; the result is averaged over rows"
    BINS = "probability", Needs.VALUES, "BinSums, by bins= and binning="
    TOTALS = "probability", Needs.VALUES, "BinSums of a single bin"
    BLOCKS = "probability", Needs.SCORES, "BinSums of the blocks of the isotonic fit"
    FIT = "probability", Needs.VALUES, "a LogitFit and the Reading"
    SPLINE = "probability", Needs.SCORES, "a Spline and the Reading"

    def __init__(self, family: str, needs: Needs, argument: str) -> None:
        self.family = family
        self.needs = needs


@dataclass(frozen=True)
class Metric:
    compute: Callable[..., Any]
    reads: Reads
    formula: str
    source: str
    title: str  # as it reads within a sentence
    range: tuple[float, float] = (0.0, 1.0)
    # "higher", "lower", or None where the best value lies between the ends or there is none.
    better: str | None = "higher"
    # The best value, where it lies between the ends.
    target: float | None = None
    # Of a proportion, its denominator: a sum of the same counts.
    trials: Callable[..., Any] | None = None
    # Whether a class for which it is undefined counts as 0 in a mean over classes.
    zero_if_undefined: bool = False
    # Whether it hangs on one point of a curve, whose slope an interval must take from the neighbourhood.
    pointwise: bool = False
    # Whether it sets negatives against the number of positives, so that one heavy negative can outweigh them.
    mixes_classes: bool = False
    # How far noise alone tends to lift it, from the same counts. Intervals reach that much further down.
    noise: Callable[..., Any] | None = None
    # How high it could be for lack of rows in a class or bin, from the same counts. Intervals reach that much higher.
    ceiling: Callable[..., Any] | None = None
    # How far one more row could move it, where its slope in the counts does not tell: from its value and its rows.
    unseen: Callable[[Any, Any], Any] | None = None
    # Whether a formula of the confusion matrix is a mean over the rows, as a loss is.
    additive: bool = False
    # Whether a formula of the confusion matrix reads the table of all the classes even where one is named positive.
    whole_table: bool = False
    # Whether it reads only each class against the rest, and so is defined for several classes a row too.
    from_margins: bool = False

    @property
    def name(self) -> str:
        return self.compute.__name__

    @property
    def question(self) -> str:
        return " ".join((self.compute.__doc__ or "").split())

    @cached_property
    def parameters(self) -> list[str]:
        """The settings that the formula takes, as keyword-only parameters."""
        parameters = inspect.signature(self.compute).parameters
        return [name for name, parameter in parameters.items() if parameter.kind is parameter.KEYWORD_ONLY]

    @property
    def options(self) -> list[str]:
        """All the settings that change it."""
        return [*self.parameters, *("bins", "binning") * (self.reads is Reads.BINS)]

    def bound(self, settings: Settings) -> Callable[..., Any]:
        return partial(self.compute, **{name: getattr(settings, name) for name in self.parameters})

    @property
    def is_row_mean(self) -> bool:
        return self.additive or self.reads in (Reads.FORECAST, Reads.CLASS_RANKS)

    @property
    def depends_on_size(self) -> bool:
        """Whether rows compete for the top places, so that more of the same rows give another value."""
        return self.reads is Reads.STEPS and "k" in self.options

    @property
    def settles_at_its_ends(self) -> bool:
        """Whether rows move it less and less near an end of its range, as they do a ratio, but not a gap or a point."""
        return not (self.pointwise or self.noise or (self.reads is Reads.TOTALS and self.target is None))

    @property
    def counts_rows(self) -> bool:
        """Whether it counts the rows on each side of a cut, so that it moves a whole row at a time."""
        return self.reads in (Reads.ONE_CLASS, Reads.MATRIX) or self.pointwise or self.name == "ks"

    @property
    def sign(self) -> int:
        """-1 if less is better, else 1."""
        return -1 if self.better == "lower" else 1

    @property
    def averages(self) -> tuple[str, ...]:
        if self.reads is Reads.ONE_CLASS:
            return "macro", "micro", "weighted", "samples"
        if self.reads is Reads.STEPS:
            return ("macro", "micro", "weighted", "samples") + ("ovo", "ovo_weighted") * (self.name == "auc")
        return ("macro", "weighted") if self.reads.family == "probability" and not self.is_row_mean else ()


METRICS: dict[str, Metric] = {}


def metric(reads: Reads, formula: str, source: str, title: str = "", **facts: Any) -> Callable[[F], F]:
    """Declare a metric. The function's name is the metric's, and its docstring the question that it answers."""

    def register(compute: F) -> F:
        METRICS[compute.__name__] = Metric(
            compute, reads, formula, source, title or compute.__name__.replace("_", " "), **facts
        )
        return compute

    return register
