"""Where a model is weak: in its ranking, its calibration or its decisions, and whether the mix of classes is why."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from math import prod
from typing import Any

import polars as pl

from polarseval.inputs.task import Model
from polarseval.report import words
from polarseval.report.context import ReportContext, once
from polarseval.report.evidence import LEAST_SHARE, at_stake, excess, search_alpha
from polarseval.report.rows import part, row_count

DEPTH = 3
TOP = 3
# Up to so many classes, each one's recall is searched. Past that, only their mean.
MOST_CLASSES = 10
# Beyond memory, the most cells that the crossing of all the segments may have.
MOST_CELLS = 500
# These do not change with the mix of classes, unless the model does.
FAIR = ("auc", "auc_macro", "observed_expected")
BY_CLASS = ("recall", "specificity", "balanced_accuracy")
FIELDS = ("count", "value", "lower", "upper", "elsewhere", "p_adjusted")


@dataclass
class Spot:
    """`row` has `FIELDS`. `of` is the class, if the metric is its recall."""

    model: Model
    metric: str
    where: str
    rule: str | None
    inside: pl.Expr
    row: dict[str, Any]
    of: Any = None

    @property
    def search(self) -> tuple[str, Any]:
        return self.metric, self.of

    @property
    def excess(self) -> float:
        return excess(self.metric, self.row["value"], self.row["elsewhere"])


@once
def features(context: ReportContext) -> dict[str, str]:
    """The title of each column that rules may name, by its internal name."""
    names = context.keys["segments"]
    taken = {name: name for name in (*context.task.titles, "count", "weight", "cluster", "period")}
    titles = words.distinct(taken | {f"{name}:title": context.title(name) for name in names})
    return {part(name) if context.rows.beyond_memory else name: titles[f"{name}:title"] for name in names}


def can_cross(context: ReportContext) -> bool:
    """Whether a tally of all the segment columns at once is small enough."""
    if not context.rows.beyond_memory:
        return True
    enums: Any = context.rows.frame.collect_schema()
    cells: int = prod([len(enums[name].categories) for name in features(context)])
    return cells <= MOST_CELLS


def rows_with_features(context: ReportContext, model: Model, *keys: str) -> pl.DataFrame:
    """Rules name columns by their titles, so the rows get those too."""
    rows = context.rows_of(model, keys=[*dict.fromkeys([*features(context), *keys])])
    return rows.with_columns(pl.col(name).alias(title) for name, title in features(context).items())


@once
def follows_scores(context: ReportContext, model: Model) -> bool:
    """Whether the scores make the decisions. Predictions that come beside them may have faults of their own."""
    if not (context.scored and model.predicts and context.decided_by == "as given"):
        return context.scored
    if context.task.multilabel:
        return False
    if model.classes:
        agrees = (context.highest(model) == pl.col(model.decision).cast(context.task.rules.dtype)).all()
    else:
        score, flagged = pl.col(model.scores[0]), context.is_positive(model.decision)
        agrees = (score.filter(flagged).min() >= score.filter(~flagged).max()).fill_null(True)
    return bool(context.rows_of(model).select(agrees).item())


def searches(context: ReportContext, model: Model) -> list[tuple[str, bool]]:
    """The metrics to search by, and whether to do so within each class."""
    found: list[tuple[str, bool]] = [(name, False) for name in ("auc", "auc_macro") if name in context.metrics]
    found += [("observed_expected", False)] * (context.binary and context.has_probabilities(model))
    if context.task.multilabel:
        return found or [(context.followed, False)]
    if context.threshold_fault:
        return found
    few = context.binary or context.class_sizes.height <= MOST_CLASSES
    return found + [("accuracy", True)] * few + [("balanced_accuracy", False)] * (not context.binary)


def confirmed(context: ReportContext, model: Model, alpha: float) -> Iterator[Spot]:
    """The rules that `weak_spots` confirms. All of a model's searches share the chance `alpha` of a false one."""
    rows, planned = rows_with_features(context, model), searches(context, model)
    own: dict[str, Any] = {"features": [*features(context).values()], "depth": DEPTH, "top": TOP, "ci": context.level}
    label = context.is_positive("label") if context.binary else pl.col("label")
    for metric, by_class in planned:
        found = context.ask(
            "weak_spots", model, rows=rows, metric=metric, by=label.alias("of") if by_class else None, **own
        )
        share = alpha / len(planned) / (1 if not by_class else 2 if context.binary else context.class_sizes.height)
        for row in found.filter(pl.col("p_adjusted") < share).to_dicts():
            # Accuracy among the rows of one class is its recall.
            name = metric if not by_class else "specificity" if context.binary and not row["of"] else "recall"
            of = None if not by_class or context.binary else row["of"]
            yield Spot(model, name, row["description"], row["rule"], pl.sql_expr(row["rule"]), row, of)


def told(context: ReportContext, spots: list[Spot], rows: pl.DataFrame) -> list[dict[str, Any]]:
    """The spots that are sizeable and that no other accounts for, each with its `kind` and `size`.

    A weak ranking or calibration accounts for weak decisions. And where a few rows miss more positives, all the others
    seem to raise more false alarms, so the search that found the largest gap in the fewest rows goes first.
    """
    spots = [spot for spot in spots if spot.excess >= LEAST_SHARE]

    def size(*parts: Spot) -> int:
        return int(rows.lazy().filter(_within(parts)).select(row_count(rows)).collect().item())

    def stands_out(spot: Spot, beside: list[Spot]) -> bool:
        return not beside or _is_weak(context, spot, rows.filter(~_within(beside)).with_columns(inside=_within([spot])))

    def rivals(spot: Spot) -> list[Spot]:
        """The spots so far that could account for this one."""
        linked = spot.metric in FAIR or follows_scores(context, spot.model)
        return [other for other in kept if linked or other.metric not in FAIR]

    def place(spot: Spot) -> tuple[bool, float]:
        found = [each for each in spots if each.search == spot.search]
        return spot.metric not in FAIR, size(*found) / max(abs(x.row["value"] - x.row["elsewhere"]) for x in found)

    kept: list[Spot] = []
    mixed: list[Spot] = []
    for spot in sorted(spots, key=place):
        if stands_out(spot, rivals(spot)):
            (mixed if _is_class_mix(context, spot, rows.with_columns(inside=_within([spot]))) else kept).append(spot)
    # A later spot may account for an earlier one.
    for spot in [spot for spot in kept if spot.metric not in FAIR]:
        if not stands_out(spot, [other for other in rivals(spot) if other.search != spot.search]):
            kept = [other for other in kept if other is not spot]
    return [
        {"model": spot.model.name, "kind": kind, "metric": spot.metric, "class": spot.of, "where": spot.where}
        | {"rule": spot.rule, **{name: spot.row[name] for name in FIELDS}}
        | {"count": count, "size": at_stake(spot.excess, count / context.size)}
        for kind, each in (("segment", kept), ("base_rate", mixed))
        for spot, count in zip(each, map(size, each), strict=True)
    ]


def _within(spots: Iterable[Spot]) -> pl.Expr:
    return pl.any_horizontal(spot.inside.fill_null(False) for spot in spots)


def _is_weak(context: ReportContext, spot: Spot, rows: pl.DataFrame) -> bool:
    """Whether a spot stands out among these rows too. Their column `inside` marks it."""
    own: dict[str, Any] = {"metric": spot.metric, "min_count": 0, "ci": context.level}
    own |= {} if spot.of is None else {"positive": spot.of}
    found = context.ask("segments", spot.model, rows=rows, segments="inside", **own)
    clear = found.filter(pl.col("p_adjusted") < search_alpha(context.level), segment="True").drop_nulls("difference")
    # The difference is from the metric's target if it has one, and else from the other rows.
    pairs = clear.select("value", usual=pl.col("value") - pl.col("difference")).rows()
    return any(excess(spot.metric, *pair) >= LEAST_SHARE for pair in pairs)


def _is_class_mix(context: ReportContext, spot: Spot, rows: pl.DataFrame) -> bool:
    """Whether a sound model would look as weak here, because the classes are mixed differently."""
    # Right probabilities find less of a class where it is rare. Without them, a low recall has no such excuse.
    probable = context.has_probabilities(spot.model) and follows_scores(context, spot.model)
    if spot.metric in FAIR or context.task.multilabel or (spot.metric in BY_CLASS and not probable):
        return False
    # For each class, the share of its rows that lie in the spot, against that of the other classes.
    own: dict[str, Any] = dict.fromkeys(["score", "threshold", "positive", "classes", "costs", "unknown"])
    own |= {"metric": "prevalence", "min_count": 0, "ci": context.level}
    label = context.is_positive("label") if context.binary else pl.col("label")
    shares = context.query("segments", rows, "inside", "inside", segments=label.cast(pl.String), **own)
    rarer = shares.filter(
        pl.col("p_adjusted") < 1 - context.level, pl.col("difference") <= -LEAST_SHARE * pl.col("value")
    )
    weak = {"recall": "true", "specificity": "false"}.get(spot.metric) if context.binary else spot.of
    if rarer.is_empty() or (weak is not None and str(weak) not in rarer["segment"]):
        return False
    if not probable:
        # Balanced accuracy is what is left once the classes have equal shares.
        return bool(context.threshold_fault) or not _is_weak(context, replace(spot, metric="balanced_accuracy"), rows)
    if spot.of is None:
        return True
    # Of several classes no search was for calibration, so ask whether this one is under-predicted here.
    level: dict[str, Any] = {"metrics": "observed_expected", "positive": spot.of, "by": "inside", "ci": context.level}
    found = context.ask("metrics", spot.model, rows=rows, **level)
    return not (found.height == 2 and (found["lower"][1] or 0) > max(found["value"][0] or 0, 1) * (1 + LEAST_SHARE))
