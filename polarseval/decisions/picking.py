"""Which points of a curve a call asks for."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import polars as pl

from polarseval.counts.grids import MAX_CELLS
from polarseval.counts.model import Target
from polarseval.decisions.points import Points
from polarseval.decisions.shapes import hull_points
from polarseval.errors import EvalError, require_whole
from polarseval.inputs.options import MAX_BINS, is_number, unused

FEWEST_POINTS = 4


@dataclass
class Pick:
    """All the points, at most so many, those at given thresholds, or those that end `bins` equal shares of the rows."""

    most: int | None
    at: Sequence[float] | None = None
    bins: int | None = None
    origin: bool = False  # start with the point that flags nobody
    hull: bool = False  # only the corners of the ROC curve's convex hull

    def __post_init__(self) -> None:
        if self.bins is not None:
            require_whole("bins", self.bins, 1, MAX_BINS)
        listed = isinstance(self.at, Collection) and getattr(self.at, "ndim", None) != 0 and len(self.at)
        if self.at is not None and not (listed and all(map(is_number, self.at))):
            raise EvalError(f"at={self.at!r} is not understood. Give a list of thresholds, such as [0.3, 0.5].")
        if self.most is not None:
            require_whole("max_points", self.most, FEWEST_POINTS, 2**53)
            self.most = int(self.most)
            if self.at is not None or self.bins is not None:
                raise unused("max_points")

    @property
    def thins(self) -> bool:
        return self.most is not None and not self.hull

    def __call__(self, target: Target) -> Points:
        if self.bins is not None:
            _require_room(target, int(self.bins), "bins")
            return Points.quantiles(target.full, int(self.bins))
        if self.at is not None:
            require_float_thresholds(target)
            _require_room(target, len(self.at), "at")
            return Points.at(target.full, list(self.at))
        return hull_points(target.hull, self.most) if self.hull else Points.every(target.full, self.most, self.origin)


def _require_room(target: Target, points: int, option: str) -> None:
    if points * (groups := target.sample.groups.size) > MAX_CELLS:
        raise EvalError(
            f"{option}= asks for {points:,} points in each of {groups:,} groups; the limit is {MAX_CELLS:,} in all. "
            "Ask for fewer, or use fewer groups."
        )


def require_float_thresholds(target: Target) -> None:
    """Thresholds are Float64, so one could not be placed between scores that have more digits."""
    scores = target.scores
    if scores.dtype.is_integer():
        rounded = not scores.cast(pl.Float64).abs().lt(2**53).all()
    else:
        rounded = scores.dtype.is_decimal() and (scores.round_sig_figs(15) != scores).any()
    if rounded:
        raise EvalError(
            f"The scores in {target.sample.task.titles[scores.name]!r} have more digits than a Float64 threshold "
            "holds. Subtract their minimum, or cast them to Float64 to accept the rounding."
        )
