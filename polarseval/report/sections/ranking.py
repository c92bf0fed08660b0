"""How well the scores order the rows, whatever the threshold."""

from collections.abc import Iterator
from functools import partial

import polars as pl

from polarseval import charts
from polarseval.inputs.task import Model
from polarseval.queries import Queries
from polarseval.report.model import Block, Figure, Text
from polarseval.report.study import Study
from polarseval.report.sweeps import as_rows

MOST_CURVES = 8
MOST_CLASSES = 8
CLASS_POINTS = 2000
SIZE: charts.Look = {"width": 370, "height": 290}


def ranking(study: Study) -> Iterator[Block]:
    if not study.scored:
        return
    if study.one_class:
        yield Text("Ranking needs rows of two classes.")
    else:
        yield from _models(study) if study.binary else _classes(study)


def _models(study: Study) -> Iterator[Block]:
    models = study.leaders(MOST_CURVES)
    if len(models) < len(study.models):
        yield Text(f"The best {len(models)} of {len(study.models):,} models are drawn.")
    outlines = {model.name: as_rows(study.sweep(model)) for model in models}
    curves = Queries(pl.concat(rows.with_columns(model=pl.lit(name)) for name, rows in outlines.items()))
    point = None
    if not study.threshold_fault:
        point = study.per_class.filter(study.is_positive("class"), pl.col("model").is_in(list(outlines)))
        point = point.select("model", pl.lit(study.threshold, pl.Float64).alias("threshold"), "tp", "fp", "fn", "tn")
    look = study.look(models) | SIZE
    roc, pr, gains = (
        study.drawn(query(weight="weight", by="model")) for query in (curves.roc, curves.pr, curves.gains)
    )
    area = study.drawn(study.scorecard.pivot("metric", index="model", values="value"))
    chart = partial(charts.roc, roc, point=point, area=area, **look)
    yield Figure("roc", "ROC curve", chart, "Nearer the top left is better.")
    chart = partial(charts.pr, pr, point=point, area=area, **look)
    yield Figure("pr", "Precision and recall", chart, "The dashed line is guessing. AP is the average precision.")
    yield Figure(
        "gains", "Gains", partial(charts.gains, gains, point=point, **look), "What checking the top scores finds."
    )
    yield Figure(
        "lift",
        "Lift",
        partial(charts.lift, gains, point=point, **look),
        "How many times better than picking at random.",
    )
    marked = None if study.threshold is None else pl.DataFrame({"threshold": [study.threshold]})
    for i, model in enumerate(study.leaders(2)):
        chart = partial(
            charts.scores, charts.score_bins(outlines[model.name], weight="weight"), point=marked, width=370, height=190
        )
        yield Figure(f"scores_{i + 1}" if i else "scores", f"Scores{study.of(model)} in each class", chart)


def _classes(study: Study) -> Iterator[Block]:
    area = study.per_class.filter(model=study.best.name).select("class", "auc", "average_precision")
    for method, title, draw in (("roc", "ROC curve", charts.roc), ("pr", "Precision and recall", charts.pr)):
        curves, note = weakest_classes(study, study.best, study.ask(method, study.best, max_points=CLASS_POINTS))
        caption = f"Each class against the rest. {note}".strip()
        yield Figure(method, f"{title}{study.of(study.best)}", partial(draw, curves, area=area, **SIZE), caption)


def weakest_classes(study: Study, model: Model, curves: pl.DataFrame) -> tuple[pl.DataFrame, str]:
    """As many classes' curves as colours can tell apart, and a note if that is not all."""
    classes = study.per_class.filter(pl.col("auc").is_not_null(), model=model.name)
    kept = classes.sort("auc", maintain_order=True).head(MOST_CLASSES)
    note = f"The {kept.height} classes of lowest AUC, of {classes.height:,}." * (kept.height < classes.height)
    return curves.drop("model").join(kept, on="class", how="semi", maintain_order="left"), note
