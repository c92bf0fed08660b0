"""The keywords that methods share: declared for type checkers, then checked into `Settings`."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from numbers import Real
from typing import Any, Literal, TypeAlias, TypedDict, get_args

import numpy as np
import polars as pl

from polarseval.caching import Memo
from polarseval.errors import OPTION, EvalError, require_choice, require_whole
from polarseval.inputs.threshold import Thresholds, read_thresholds

Column: TypeAlias = str | pl.Expr
Columns: TypeAlias = Column | Sequence[Column]
Score: TypeAlias = Column | Mapping[Any, Column]
Scores: TypeAlias = Score | Sequence[Score]
Costs: TypeAlias = Mapping[Any, float | Column]
Average: TypeAlias = Literal["binary", "macro", "micro", "weighted", "samples", "ovo", "ovo_weighted"]
Missing: TypeAlias = Literal["error", "drop"]
IntervalMethod: TypeAlias = Literal["auto", "gamma", "wilson", "exact", "delong", "wald", "bootstrap"]
Weighting: TypeAlias = Literal["linear", "quadratic"]
Binning: TypeAlias = Literal["uniform", "quantile", "isotonic", "smooth"]
BinSpec: TypeAlias = int | Sequence[float]  # how many bins, or their edges

MAX_BINS = 1_000_000
MAX_RESAMPLES = 1_000_000


class ValueOptions(TypedDict, total=False):
    """How to read the rows."""

    weight: Column | None
    count: Column | None
    missing: Missing
    classes: Sequence[Any] | None
    positive: Any
    logits: bool | None


class RowOptions(ValueOptions, total=False):
    by: Columns | None


class DecisionOptions(TypedDict, total=False):
    """A score in place of a prediction."""

    score: Scores | None
    threshold: Thresholds | pl.DataFrame | None
    unknown: Literal["wrong"] | None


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
    bins: BinSpec
    binning: Binning


class AgreementOptions(TypedDict, total=False):
    by: Columns | None
    weight: Column | None
    count: Column | None
    missing: Missing
    classes: Sequence[Any] | None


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


class ExperimentOptions(TypedDict, total=False):
    costs: Costs | None
    weight: Column | None
    missing: Missing
    classes: Sequence[Any] | None
    positive: Any


class LearningOptions(ExperimentOptions, FormulaOptions, total=False): ...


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
    threshold: Thresholds | None = None  # 0.5, for probabilities only
    logits: bool | None = None
    unknown: Literal["wrong"] | None = None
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
    bins: int | tuple[float, ...] = 10
    binning: Binning = "uniform"
    # For the many queries behind a report, say, whose options were checked once and of which each uses only some.
    shared: bool = False
    # Where those queries keep the sorted scores of each model, by its name, if they all read the very same rows.
    kept: Memo | None = None

    @classmethod
    def of(cls, **given: Any) -> "Settings":
        """The keywords of a call, with their values checked."""
        # numpy's small integers would overflow in the formulas.
        given |= {name: _plain(given[name]) for name in given.keys() & {*_WHOLE, *_RULES}}
        for name, value in given.items():
            if name in _CHOICES:
                require_choice(name, value, _CHOICES[name])
            elif name == "threshold" and isinstance(value, Mapping | pl.DataFrame | pl.LazyFrame):
                given[name] = read_thresholds(value)
            elif name == "bins" and isinstance(value, Sequence) and not isinstance(value, str):
                given[name] = _edges(value, given.get("binning", "uniform"))
            elif name in _WHOLE and not (name == "k" and value is None):
                require_whole(name, value, *_WHOLE[name])
            elif name in _RULES and (value is not None or name == "beta") and not _RULES[name][0](value):
                raise EvalError(f"{OPTION:{name}=}{value!r} is out of range. Give {_RULES[name][1]}.")
        return cls(**given)

    def refuse_unused(self, used: Collection[str]) -> None:
        """Refuse any option of `USED_BY` that differs from its default but is not among those that the call uses."""
        for name in () if self.shared else sorted(USED_BY.keys() & vars(self).keys() - used):
            value, default = getattr(self, name), getattr(Settings, name)
            if value is not default and (default is None or value != default):
                raise unused(name)


def unused(option: str, users: str = "") -> EvalError:
    users = users or USED_BY[option].format(OPTION=OPTION)
    return EvalError(f"{OPTION:{option}} would change nothing in this call. It is for {users}. Leave it out.")


# The options that not every call uses, with what does use each.
USED_BY = {
    "prediction": "metrics of predicted classes, and this call reads only the scores",
    "score": "metrics of scores, or stands in for a prediction, and this call reads only the prediction",
    "threshold": "a column given as {OPTION:score}, with no prediction beside it (class scores predict their highest)",
    "logits": "scores",
    "unknown": "a column of predictions",
    **dict.fromkeys(["cluster", "ci_method"], "intervals, which {OPTION:ci=0.95} asks for"),
    **dict.fromkeys(
        ["resamples", "seed"], "the bootstrap, which {OPTION:ci_method=bootstrap} or in compare test= asks for"
    ),
    "beta": "the metric fbeta",
    "costs": 'the metric cost, and in best_threshold for criterion="cost"',
    "weighting": "the metric kappa",
    **dict.fromkeys(["fpr_range", "tpr_range"], "the metrics partial_auc and partial_auc_standardized"),
    "k": "the metrics precision_at_k, recall_at_k, ndcg and top_k_accuracy",
    "bins": "uniform or quantile bins, in calibration and the metrics ece and mce",
    "binning": "calibration and the metrics ece and mce",
    "max_points": "thinning a whole curve, not for the points that at= or bins= choose",
}


def is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and not math.isnan(value)


def _plain(value: Any) -> Any:
    if isinstance(value, pl.Series):
        return value.to_list()
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else value


def _edges(bins: Sequence[Any], binning: str) -> tuple[float, ...]:
    in_range = 2 <= len(bins) <= MAX_BINS + 1 and all(is_number(edge) and 0 <= edge <= 1 for edge in bins)
    if not in_range or any(low >= high for low, high in pairwise(bins)):
        raise EvalError(
            f"The edges in {OPTION:bins} must be two or more rising numbers within [0, 1], such as 0, 0.1, 0.5 and 1."
        )
    if binning != "uniform":
        raise EvalError(
            f"{OPTION:bins} lists the edges, which {OPTION:binning=}{binning!r} would choose. Give only one."
        )
    return tuple(map(float, bins))


def _is_range(value: Any) -> bool:
    return (
        isinstance(value, Sequence) and len(value) == 2 and all(map(is_number, value)) and 0 <= value[0] < value[1] <= 1
    )


_CHOICES = {
    "missing": get_args(Missing),
    "ci_method": get_args(IntervalMethod),
    "weighting": (None, *get_args(Weighting)),
    "binning": get_args(Binning),
    "logits": (None, True, False),
    "unknown": (None, "wrong"),
}
_WHOLE = {"resamples": (20, MAX_RESAMPLES), "seed": (0, 2**64), "k": (1, 2**53), "bins": (1, MAX_BINS)}
_RULES: dict[str, tuple[Any, str]] = {
    "threshold": (is_number, "a number, or one for each model or class"),
    "ci": (lambda value: is_number(value) and 0 < value < 1, "a level between 0 and 1, such as 0.95"),
    "beta": (lambda value: is_number(value) and 0 < value < math.inf, "a positive number"),
    "fpr_range": (_is_range, "two rising rates within [0, 1], such as 0 and 0.1"),
    "tpr_range": (_is_range, "two rising rates within [0, 1], such as 0.9 and 1"),
}
