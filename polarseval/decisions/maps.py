"""Fitted maps from scores to probabilities, as native polars expressions that work a row at a time."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
import polars as pl

from polarseval.numeric.traced import Array

Method: TypeAlias = Literal["logistic", "isotonic", "temperature", "none"]
Scale: TypeAlias = Literal["probability", "logit", "margin"]

# The columns of each method's parameters. An isotonic map has a row for each knot, and the others one for each group.
PARAMETERS = {
    "logistic": ["intercept", "slope"],
    "isotonic": ["score", "probability"],
    "temperature": ["temperature"],
    "none": [],
}
# The limit of a side that had no infinite value. It is finite so that 0 times it is 0.
FAR = 1e100
EPSILON = float(np.finfo(float).eps)


class Map(NamedTuple):
    method: Method
    scale: Scale
    # What the method reads is clipped to these: log odds, scores, or logits less the highest of their row.
    limits: tuple[float, float]
    groups: Sequence[Sequence[str | None]]  # the values of the `by` columns, as text
    parameters: pl.DataFrame  # after `group`, a position among the groups

    def of_score(self, score: pl.Expr, by: Sequence[pl.Expr]) -> pl.Expr:
        """The probability of the positive class."""
        score, group = score.cast(pl.Float64).fill_nan(None), self._group(by)
        if self.method == "isotonic":
            return self._interpolated(score.clip(*self.limits), group)
        if self.scale == "probability":
            score = pl.when(score.is_between(0, 1)).then(score)
            if self.method == "none":
                return score
            score = (score / (1 - score)).log()
        if self.method == "none":
            return _sigmoid(score)
        logit = self._own("intercept", group) + self._own("slope", group) * score.clip(*self.limits)
        return _sigmoid(logit).clip(EPSILON, 1 - EPSILON)

    def of_classes(self, scores: pl.Expr, by: Sequence[pl.Expr]) -> pl.Expr:
        """An Array of class probabilities from an Array of Float64 scores."""
        each = pl.element()
        usable = each.is_between(0, 1) if self.scale == "probability" else each.is_not_nan()
        scores = pl.when(scores.arr.eval(usable.fill_null(False)).arr.all()).then(scores)
        if self.scale == "probability":
            if self.method == "none":
                return scores
            scores = scores.arr.eval(each.log())
        # Infinity less infinity is the gap of a highest logit from itself.
        gaps = scores.arr.eval((each - each.max()).fill_nan(0).clip(*self.limits))
        if self.method == "temperature":
            temperature = self._own("temperature", self._group(by))
            gaps = pl.when(temperature.is_not_null()).then(gaps / temperature)
        return gaps.arr.eval(each.exp()).arr.eval(each / each.sum())

    def _group(self, by: Sequence[pl.Expr]) -> pl.Expr | None:
        """The position of each row's group. It is null for a group that was not fitted."""
        if not by:
            return None
        known = pl.DataFrame(self.groups, {str(i): pl.String for i in range(len(by))}, orient="row")
        keys = known.select(_key([pl.col(name) for name in known.columns])).to_series()
        # An Enum, because `replace_strict` does not stream in polars 2.0.
        return _key(by).cast(pl.Enum(keys), strict=False).to_physical().cast(pl.Int64)

    def _own(self, name: str, group: pl.Expr | None) -> pl.Expr:
        values = self.parameters[name]
        return pl.lit(values[0], pl.Float64) if group is None else _look_up(values, group)

    def _interpolated(self, score: pl.Expr, group: pl.Expr | None) -> pl.Expr:
        """Straight lines between the knots of a group, and level beyond its first and its last."""
        owner, x, y = (column.to_numpy() for column in self.parameters)
        has_next = np.diff(owner, append=-1) == 0
        width, rise = np.where(has_next, np.roll(x, -1) - x, 1), np.where(has_next, np.roll(y, -1) - y, 0)
        # The last knot at or below the score, or else the first.
        if group is None:
            knot = _bin(score, x[1:])
        else:
            # One search serves all the groups, if each has its own stretch of the ranks among all the knots.
            every, is_first = np.unique(x), np.diff(owner, prepend=-1) != 0
            starts = owner * (len(every) + 1) + np.where(is_first, 0, every.searchsorted(x, "right"))
            knot = _bin(group * (len(every) + 1) + _bin(score, every), starts[1:])
        # As a field the knot is searched for once, where polars would repeat a bare expression at each use.
        found, at = pl.struct(score=score, knot=knot), pl.field("knot")
        along = ((pl.field("score") - _look_up(x, at)) / _look_up(width, at)).clip(0, 1)
        return found.struct.with_fields(new=_look_up(y, at) + along * _look_up(rise, at)).struct.field("new")


def _sigmoid(logit: pl.Expr) -> pl.Expr:
    return 1 / (1 + (-logit).exp())


def _key(by: Sequence[pl.Expr]) -> pl.Expr:
    return pl.struct(column.cast(pl.String).alias(str(i)) for i, column in enumerate(by)).struct.json_encode()


def _bin(value: pl.Expr, edges: Array) -> pl.Expr:
    """How many edges are at or below the value. `search_sorted` would make a streaming plan gather all its rows."""
    return value.bin_intervals(pl.Series(edges), labels=False)


def _look_up(values: Array | pl.Series, position: pl.Expr) -> pl.Expr:
    return pl.lit(pl.Series(values).to_list(), pl.List(pl.Float64)).list.get(position)
