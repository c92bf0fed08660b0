"""The keywords that methods share: declared for type checkers, then checked into `Settings`."""

import inspect
import math
import traceback
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, Literal, TypeAlias, TypedDict, get_args

import numpy as np
import polars as pl

from polarseval.errors import EvalError, require_choice, require_whole, unknown

Column: TypeAlias = str | pl.Expr
Columns: TypeAlias = Column | Sequence[Column]
Score: TypeAlias = Column | Mapping[Any, Column]
Scores: TypeAlias = Score | Sequence[Score]
Costs: TypeAlias = Mapping[Any, float]
Average: TypeAlias = Literal["binary", "macro", "micro", "weighted", "samples", "ovo", "ovo_weighted"]
Missing: TypeAlias = Literal["error", "drop"]
IntervalMethod: TypeAlias = Literal["auto", "gamma", "wilson", "exact", "delong", "wald", "bootstrap"]
Weighting: TypeAlias = Literal["linear", "quadratic"]
Binning: TypeAlias = Literal["uniform", "quantile", "isotonic"]

MAX_BINS = 1_000_000
MAX_RESAMPLES = 1_000_000


class ValueOptions(TypedDict, total=False):
    """How to read the rows."""

    weight: Column | None
    count: Column | None
    missing: Missing
    classes: Sequence[Any] | None
    positive: Any


class RowOptions(ValueOptions, total=False):
    by: Columns | None


class DecisionOptions(TypedDict, total=False):
    """A score in place of a prediction."""

    score: Scores | None
    threshold: float | None


class BandOptions(TypedDict, total=False):
    ci: float | None
    cluster: Column | None


class IntervalOptions(BandOptions, total=False):
    ci_method: IntervalMethod
    resamples: int
    seed: int


class FormulaOptions(TypedDict, total=False):
    """Parameters of particular metrics."""

    beta: float
    costs: Costs | None
    weighting: Weighting | None
    fpr_range: Sequence[float] | None
    tpr_range: Sequence[float] | None
    k: int | None
    bins: int
    binning: Binning


class ConfusionOptions(RowOptions, DecisionOptions, total=False): ...


class ScoreOptions(RowOptions, IntervalOptions, total=False): ...


class LabelOptions(ScoreOptions, DecisionOptions, total=False): ...


class MetricOptions(LabelOptions, FormulaOptions, total=False): ...


class CurveOptions(RowOptions, BandOptions, total=False): ...


class ThresholdOptions(RowOptions, FormulaOptions, total=False): ...


class ChoiceOptions(ThresholdOptions, IntervalOptions, total=False): ...


class FairnessOptions(ConfusionOptions, BandOptions, total=False): ...


class ExprLabelOptions(ValueOptions, DecisionOptions, total=False): ...


class ExprMetricOptions(ExprLabelOptions, FormulaOptions, total=False): ...


@dataclass(kw_only=True)
class Settings:
    """Every shared keyword with its default."""

    by: Columns | None = None
    weight: Column | None = None
    count: Column | None = None
    missing: Missing = "error"
    classes: Sequence[Any] | None = None
    positive: Any = None
    score: Scores | None = None
    threshold: float | None = None  # 0.5, for probabilities only
    ci: float | None = None
    ci_method: IntervalMethod = "auto"
    resamples: int = 2000
    seed: int = 0
    cluster: Column | None = None
    beta: float = 1.0
    costs: Costs | None = None
    weighting: Weighting | None = None
    fpr_range: Sequence[float] | None = None
    tpr_range: Sequence[float] | None = None
    k: int | None = None
    bins: int = 10
    binning: Binning = "uniform"

    @classmethod
    def parse(cls, options: Mapping[str, Any], allowed: Any, **own: Any) -> "Settings":
        """Check a method's `**options` against their TypedDict, and add those that it names itself."""
        for name in options.keys() - allowed.__optional_keys__:
            raise unknown("option", name, [*_own_keywords(), *sorted(allowed.__optional_keys__)])
        given = {**options, **own}
        # numpy's small integers would overflow in the formulas.
        given |= {name: _plain(given[name]) for name in given.keys() & {*_WHOLE, *_RULES}}
        for name, value in given.items():
            if name in _CHOICES:
                require_choice(name, value, _CHOICES[name])
            elif name in _WHOLE and not (name == "k" and value is None):
                require_whole(name, value, *_WHOLE[name])
            elif name in _RULES and (value is not None or name == "beta") and not _RULES[name][0](value):
                raise EvalError(f"{name}={value!r} is out of range. Give {_RULES[name][1]}.")
        return cls(**given)


def _own_keywords() -> Sequence[str]:
    """The named parameters of the method that the user called: the outermost one here that takes `**options`."""
    names: Sequence[str] = ()
    for frame, _ in traceback.walk_stack(inspect.currentframe()):
        parameters = inspect.getargs(frame.f_code)
        if frame.f_globals.get("__name__", "").startswith("polarseval.") and parameters.varkw == "options":
            names = [name for name in parameters.args if name != "self"]
    return names


def is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and not math.isnan(value)


def _plain(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else value


def _is_range(value: Any) -> bool:
    return (
        isinstance(value, Sequence) and len(value) == 2 and all(map(is_number, value)) and 0 <= value[0] < value[1] <= 1
    )


_CHOICES = {
    "missing": get_args(Missing),
    "ci_method": get_args(IntervalMethod),
    "weighting": (None, *get_args(Weighting)),
    "binning": get_args(Binning),
}
_WHOLE = {"resamples": (20, MAX_RESAMPLES), "seed": (0, 2**64), "k": (1, 2**53), "bins": (1, MAX_BINS)}
_RULES: dict[str, tuple[Any, str]] = {
    "threshold": (is_number, "a number"),
    "ci": (lambda value: is_number(value) and 0 < value < 1, "a level between 0 and 1, such as 0.95"),
    "beta": (lambda value: is_number(value) and 0 < value < math.inf, "a positive number"),
    "fpr_range": (_is_range, "two rising rates within [0, 1], such as (0, 0.1)"),
    "tpr_range": (_is_range, "two rising rates within [0, 1], such as (0.9, 1)"),
}
