"""What changed over time in a model's ranking, calibration or decisions, and whether the mix of rows is why."""

from typing import Any

import polars as pl

from polarseval.inputs.task import Model
from polarseval.metrics.request import request
from polarseval.report import spots
from polarseval.report.contest import searched
from polarseval.report.context import ReportContext
from polarseval.report.evaluation import sign
from polarseval.report.evidence import LEAST_SHARE, at_stake, excess, search_alpha
from polarseval.report.tables import Row

# These do not change with the share of positives, unless the model does.
FAIR = (*spots.FAIR, *spots.BY_CLASS)


def watched(context: ReportContext, model: Model) -> list[str]:
    """The metrics to follow. A change is told by the first of them that shows it."""
    probable = context.binary and context.has_probabilities(model)
    names = [name for name in ("auc", "auc_macro") if name in context.metrics] + ["observed_expected"] * probable
    if not (context.threshold_fault or context.task.multilabel):
        # Decisions that come from right probabilities may well change with the share of positives.
        if not (probable and spots.follows_scores(context, model)):
            names += ["recall", "specificity"] if context.binary else ["balanced_accuracy"]
        names += ["prevalence"] * context.binary
    names += [name for name in (context.followed, context.metric) if not request(name).metric.depends_on_size]
    return list(dict.fromkeys(names + ["mean_score"] * probable))


def monitored(context: ReportContext, model: Model, every: Any) -> pl.DataFrame:
    """The result of `monitor`, with only those marks that hold at the report's stricter level."""
    own: dict[str, Any] = {"time": "period", "every": every, "missing": "drop", "ci": context.level}
    found = context.ask("monitor", model, keys=["period"], metrics=watched(context, model), **own)
    # Time has two shares of the error rate.
    alpha = 2 * search_alpha(context.level) / len(searched(context))
    marks = pl.when(pl.col("pooled_p") < alpha).then(pl.col("pattern", "since", "slope", "^pooled.*$")).name.keep()
    status = pl.when((pl.col("p_adjusted") < alpha) | pl.col("status").is_null()).then("status").otherwise(pl.lit("ok"))
    return found.with_columns(marks, status=status)


def episodes(context: ReportContext, model: Model, found: pl.DataFrame) -> list[dict[str, Any]]:
    """A model's sizeable episodes, less those that an earlier metric has told of the same periods."""
    each = found.drop_nulls("pattern").group_by("model", "metric", "since", maintain_order=True)
    rows = each.agg(
        pl.col("period").last().alias("until"),
        pl.col("count").sum(),
        pl.col("pattern", "reference", "pooled", "pooled_lower", "pooled_upper", "pooled_p").last(),
    )
    told: list[dict[str, Any]] = []
    for row in rows.filter(pl.col("metric") != "mean_score").to_dicts():
        shift, worse = row["metric"] == "prevalence", _worsening(row)
        repeats = any(
            x["metric"] != row["metric"] and x["since"] <= row["until"] and row["since"] <= x["until"] for x in told
        )
        ongoing = row["until"] == found["period"].max()
        # A good spell that is over is no news.
        news = worse >= LEAST_SHARE or (worse <= -LEAST_SHARE and ongoing)
        if news and (model is context.best if shift else not repeats):
            # A fault that is still there comes first, and a change in the rows after any in the model.
            size = at_stake(worse, row["count"] / context.size)
            row |= {"worse": worse > 0, "ongoing": ongoing, "size": size / 10 if shift else size + ongoing}
            told.append(row | _mix(context, model, row, found) | {"overtaken_by": _overtaken_by(context, model, row)})
    return told


def _worsening(row: Row) -> float:
    """By what share of the usual error. A change in the share of positives counts by that of the rarer class."""
    metric, now, usual = row["metric"], row["pooled"], row["reference"]
    if metric == "prevalence":
        return float(abs(now - usual) / max(min(usual, 1 - usual), 1e-12))
    # Probabilities that were too high and are now too low have not got better.
    flipped = metric == "observed_expected" and (now - 1) * (usual - 1) < 0 and excess(metric, now, 1) >= LEAST_SHARE
    return excess(metric, now, 1 if flipped else usual)


def _overtaken_by(context: ReportContext, model: Model, episode: Row) -> str | None:
    """The runner-up, if it beats the leader during an episode that is still going on."""
    metric = episode["metric"]
    if not (model is context.best and len(context.models) > 1 and episode["ongoing"] and episode["worse"]):
        return None
    if request(metric).metric.better is None:
        return None
    rows = context.rows_of(*context.ranked[:2], keys=["period"]).filter(pl.col("period") >= episode["since"])
    found = context.ask("compare", *context.ranked[:2], rows=rows, metric=metric, ci=context.level)
    behind = found.filter(sign(metric) * pl.col("difference") < 0, pl.col("p_value") < search_alpha(context.level))
    return context.ranked[1].name if behind.height else None


def _mix(context: ReportContext, model: Model, episode: Row, found: pl.DataFrame) -> dict[str, Any]:
    """How much of an episode the shares of the segments explain, and the column if they explain it all."""
    if not context.keys["segments"] or not spots.can_cross(context):
        return {"explained_by": None}
    periods = found.filter(pl.col("period").is_between(episode["since"], episode["until"]))["period"].unique().sort()
    after = pl.col("period").is_between(periods[len(periods) // 2 if episode["pattern"] == "trend" else 0], periods[-1])
    rows = spots.rows_with_features(context, model, "period").drop_nulls("period")
    own: dict[str, Any] = {"features": [*spots.features(context).values()], "metric": episode["metric"]}
    parts = context.ask("explain_change", model, rows=rows, after=after, ci=context.level, **own)
    total, mix, within = (parts.filter(part=name).row(0, named=True) for name in ("total", "mix", "within"))
    columns = {"mix": mix["difference"], "total": total["difference"], "explained_by": None}
    if None in (mix["p_adjusted"], within["p_adjusted"]):
        return columns
    left = abs(within["difference"])
    decays = within["p_adjusted"] < search_alpha(context.level) and left > LEAST_SHARE * abs(total["difference"])
    features = parts.filter(pl.col("difference") * mix["difference"] > 0, part="feature")["feature"]
    explains = mix["p_adjusted"] < 1 - context.level and abs(mix["difference"]) > left and not decays and len(features)
    return columns | {"explained_by": features[0].strip()} if explains else columns
