"""The trivial rule that a model has to beat."""

from typing import Any, NamedTuple

import polars as pl

from polarseval.report import words
from polarseval.report.context import ReportContext, once


class Baseline(NamedTuple):
    """Always predicting one class, with the classes' shares as probabilities."""

    commonest: Any
    cheapest: Any
    values: dict[str, float | None]  # the cost is that of the cheapest class, and the rest of the commonest
    least_cost: float | None  # of always being right

    def columns(self, context: ReportContext, metric: str) -> dict[str, Any]:
        """Its `prediction`, and any `score`."""
        sizes = context.class_sizes
        found: dict[str, Any] = {"prediction": pl.lit(self.guess(metric), sizes["class"].dtype)}
        if context.scored and context.binary:
            found["score"] = pl.lit(min(context.prevalence, 1.0))
        elif context.scored:
            found["score"] = pl.struct(pl.lit(x).alias(str(name)) for name, x in sizes.select("class", "share").rows())
        return found

    def guess(self, metric: str) -> Any:
        return self.cheapest if metric == "cost" else self.commonest

    def rule(self, context: ReportContext, metric: str) -> str:
        """As in "always predicting spam"."""
        name = self.guess(metric)
        if context.binary and context.negative is None and name != context.positive:
            return "always predicting the rest"
        spelt = words.name(name) if isinstance(name, str) else f"{context.title('label')} = {name}"
        return f"always predicting {spelt}"


@once
def baseline(context: ReportContext) -> Baseline | None:
    sizes = context.class_sizes
    largest = sizes.sort("weight", descending=True, maintain_order=True)
    classes = largest["class"].to_list()
    if context.binary:
        others = [] if (other := context.sample.classes.unflagged) is None else [other]
        classes = [context.positive, *others] if context.prevalence > 0.5 else [*others, context.positive]
    if context.task.multilabel or not classes:
        return None
    # One row for each class stands in for all the rows, since the predictions are the same in each.
    own: dict[str, Any] = {"weight": "weight", "count": None, "threshold": None}
    label = pl.col("class").alias(context.title("label"))
    costs: list[float | None] = [None] * (len(classes) + 1)
    if "cost" in context.metrics:
        guesses = [*(pl.lit(name, sizes["class"].dtype) for name in classes), pl.col("class")]
        named = [guess.alias(str(i)) for i, guess in enumerate(guesses)]
        costs = context.query("metrics", sizes, label, named, metrics="cost", score=None, **own)["value"].to_list()
    cheapest = min(range(len(classes)), key=lambda i: costs[i] or 0)
    rule = Baseline(classes[0], classes[cheapest], {}, costs[-1])
    found = context.query("metrics", sizes, label, metrics=context.metrics, **own, **rule.columns(context, ""))
    return rule._replace(values=dict(found.rows()) | {"cost": costs[cheapest]})
