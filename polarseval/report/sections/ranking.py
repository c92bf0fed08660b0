"""How well the scores order the rows, whatever the threshold."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import polars as pl

from polarseval import charts
from polarseval.inputs.task import Model
from polarseval.queries import Queries
from polarseval.report.context import ReportContext
from polarseval.report.model import Block, Picture, Text
from polarseval.report.sweeps import as_rows

MOST_CURVES = 4
MOST_CLASSES = 8
CLASS_POINTS = 2000
SIZE: charts.Look = {"width": 350, "height": 290}


def ranking(context: ReportContext) -> Iterator[Block]:
    if not context.scored:
        return
    if context.one_class:
        yield Text("Ranking needs rows of two classes.")
    else:
        yield from _models(context) if context.binary else _classes(context)


def _models(context: ReportContext) -> Iterator[Block]:
    models = context.leaders(MOST_CURVES)
    if len(models) < len(context.models):
        yield Text(f"The best {len(models)} of {len(context.models):,} models are drawn.")
    outlines = {model.name: as_rows(context.sweep(model)) for model in models}
    curves = Queries(pl.concat(rows.with_columns(model=pl.lit(name)) for name, rows in outlines.items()))
    point = None
    if not context.threshold_fault:
        point = context.per_class.filter(context.is_positive("class"), pl.col("model").is_in(list(outlines)))
        cuts = pl.Series("threshold", [context.threshold_of(model) for model in models], pl.Float64)
        point = point.select("model", cuts, "tp", "fp", "fn", "tn")
    look = context.look(models) | SIZE
    roc, pr, gains = (
        context.drawn(query(weight="weight", by="model")) for query in (curves.roc, curves.pr, curves.gains)
    )
    area = context.drawn(context.scorecard.pivot("metric", index="model", values="value"))
    chart = partial(charts.roc, roc, point=point, area=area, **look)
    yield Picture("roc", "ROC curve", chart, "Nearer the top left is better.")
    chart = partial(charts.pr, pr, point=point, area=area, **look)
    yield Picture("pr", "Precision and recall", chart, "The dashed line is guessing. AP is the average precision.")
    chart = partial(charts.gains, gains, point=point, **look)
    yield Picture("gains", "Gains", chart, "What checking the top scores finds.")
    chart = partial(charts.lift, gains, point=point, **look)
    yield Picture("lift", "Lift", chart, "How many times better than picking at random.")
    for i, model in enumerate(context.leaders(2)):
        marked = None if (at := context.threshold_of(model)) is None else pl.DataFrame({"threshold": [at]})
        bins = charts.score_bins(outlines[model.name], weight="weight")
        chart = partial(charts.scores, bins, point=marked, width=350, height=190)
        yield Picture(f"scores_{i + 1}" if i else "scores", f"Scores{context.of(model)} in each class", chart)


def _classes(context: ReportContext) -> Iterator[Block]:
    area = context.per_class.filter(model=context.best.name).select("class", "auc", "average_precision")
    for method, title, draw in (("roc", "ROC curve", charts.roc), ("pr", "Precision and recall", charts.pr)):
        curves, note = weakest_classes(context, context.best, method, max_points=CLASS_POINTS)
        caption = f"Each class against the rest. {note}".strip()
        yield Picture(method, f"{title}{context.of(context.best)}", partial(draw, curves, area=area, **SIZE), caption)


def weakest_classes(context: ReportContext, model: Model, method: str, **own: Any) -> tuple[pl.DataFrame, str]:
    """The curves of as many classes as colours can tell apart, and a note if that is not all."""
    classes = context.per_class.filter(pl.col("auc").is_not_null(), model=model.name)
    kept = classes.filter(pl.col("auc").rank("ordinal") <= MOST_CLASSES)["class"]
    note = f"The {len(kept)} classes of lowest AUC, of {classes.height:,}." * (len(kept) < classes.height)
    return context.of_classes(method, model, kept, **own).drop("model"), note
