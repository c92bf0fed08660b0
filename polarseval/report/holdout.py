"""What a tuned threshold is worth on rows that did not choose it: each half of the rows chooses for the other."""

from typing import Any

import numpy as np
import polars as pl

from polarseval.inputs.task import Model
from polarseval.report.context import ReportContext
from polarseval.report.rows import row_count


def held_out(context: ReportContext, model: Model, criterion: str, candidates: pl.Series) -> dict[str, Any]:
    """`held_out` and its interval, and where there are decisions to beat, the paired `change` with its test."""
    halves = _halves(context, model, candidates.sort())
    own: dict[str, Any] = {"classes": None, "positive": True, "costs": context.prices}
    chosen = context.query("best_threshold", halves, criterion=criterion, score="step", by="half", **own)["threshold"]
    if chosen.count() < 2:
        return {}
    tuned = halves.with_columns(tuned=pl.col("step") >= pl.when("half").then(chosen[0]).otherwise(chosen[1]))
    own |= {"score": None, "threshold": None, "unknown": None, "ci": context.level}
    value = context.query("metrics", tuned, "label", "tuned", metrics=criterion, **own).row(0, named=True)
    found = {"held_out": value["value"], "held_out_lower": value["lower"], "held_out_upper": value["upper"]}
    if "current" not in halves:
        return found
    gain = context.query("compare", tuned, "label", ["tuned", "current"], metric=criterion, **own).row(0, named=True)
    return found | {"change": gain["difference"], **{f"change_{x}": gain[x] for x in ("lower", "upper", "p_value")}}


def _halves(context: ReportContext, model: Model, candidates: pl.Series) -> pl.DataFrame:
    """The rows, counted and then dealt at random, so that neither their order nor a prior tally matters.

    A cluster's rows stay together.
    """
    rows = context.rows_of(model)
    scores = pl.col(model.score_of(context.positive)).cast(pl.Float64)
    keys = {"label": context.is_positive("label"), "step": pl.lit(candidates).search_sorted(scores, "right")}
    keys |= {} if context.threshold_fault else {"current": context.decision(model)}
    keys |= {name: pl.col(name) for name in ("weight", "cluster") if name in context.task.titles}
    units = rows.with_columns(**keys).group_by(*keys).agg(count=row_count(rows)).sort(*keys)
    # With the seed alone, rows of the same rank would go to the same half in every data set.
    rng = np.random.default_rng([context.settings.seed, int(units.filter("label")["step"].cast(pl.Int64).sum())])
    count = units["count"].to_numpy()
    if "cluster" in keys:
        cluster = units["cluster"].rank("dense").to_numpy() - 1
        first = count * (rng.permutation(int(cluster.max()) + 1) % 2)[cluster]
    else:
        first = rng.binomial(count, 0.5)
    return pl.concat([units.with_columns(count=first, half=False), units.with_columns(count=count - first, half=True)])
