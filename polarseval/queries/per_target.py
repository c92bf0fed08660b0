"""What curves and threshold tables share: a table for each class that is scored, at chosen points."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass

import polars as pl

from polarseval.counts.grids import MAX_CELLS
from polarseval.counts.model import ModelCounts, Target
from polarseval.decisions.points import Points
from polarseval.engine.pipeline import run
from polarseval.engine.query import Query
from polarseval.engine.result import ResultRows
from polarseval.errors import EvalError, require_whole
from polarseval.inputs.columns import FrameT
from polarseval.inputs.costs import OUTCOMES
from polarseval.inputs.options import (
    Column,
    Settings,
    is_number,
    unused,
)
from polarseval.inputs.task import Needs, describe
from polarseval.metrics.declare import Metric

FEWEST_POINTS = 4


def each_target(
    frame: FrameT,
    label: Column,
    settings: Settings,
    names: Sequence[str],
    compute: Callable[[ModelCounts, Target], ResultRows],
    needs: Needs = Needs.ORDER,
    unbounded: Sequence[str] = (),
    metrics: Iterable[Metric] = (),
    uses: Sequence[str] = (),
    thinned: bool = False,
) -> FrameT:
    """A table for the positive class, or with class scores for each class."""
    task, rows = describe(frame, label, None, settings, needs)
    by_class = any(model.classes for model in task.models)
    dtypes = dict.fromkeys((*OUTCOMES, "count"), task.count_dtype) | {"method": pl.String()}
    schema = {"class": task.rules.dtype} if by_class else {}
    schema |= {name: dtypes.get(name, pl.Float64()) for name in names}

    def tables(counts: ModelCounts) -> Iterable[ResultRows]:
        every = counts.model.classes if task.rules.positive is None else None
        for name in every or [counts.sample.classes.positive]:
            yield compute(counts, counts.target(name)).tagged(**{"class": name})

    uses = [*uses, *(option for metric in metrics for option in metric.options)]
    return run(Query.per_model(task, schema, tables, uses=uses, coarse=thinned, unbounded=unbounded), rows)


def require_points(most: int | None) -> None:
    if most is not None:
        require_whole("max_points", most, FEWEST_POINTS, 2**53)


@dataclass
class Pick:
    """Which points of a curve to give: all, at most so many, or those at given thresholds."""

    most: int | None
    origin: bool = False
    at: Sequence[float] | None = None

    def __post_init__(self) -> None:
        require_points(self.most)
        if self.most is not None and self.at is not None:
            raise unused("max_points")
        if self.at is not None and not (
            isinstance(self.at, Collection)
            and getattr(self.at, "ndim", None) != 0
            and len(self.at)
            and all(map(is_number, self.at))
        ):
            raise EvalError(f"at={self.at!r} is not understood. Give a list of thresholds, such as [0.3, 0.5].")

    def __call__(self, target: Target) -> Points:
        if self.at is None:
            return Points.every(target.full, self.most and int(self.most), self.origin)
        require_float_thresholds(target)
        require_room(target, len(self.at), "at")
        return Points.at(target.full, list(self.at))


def quantiles(bins: int, target: Target) -> Points:
    require_room(target, bins, "bins")
    return Points.quantiles(target.full, bins)


def require_room(target: Target, points: int, option: str) -> None:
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


def thins(choose: Callable[[Target], Points]) -> bool:
    return isinstance(choose, Pick) and choose.most is not None and choose.at is None
