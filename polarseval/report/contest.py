"""The paired comparisons on which the verdict rests."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from polarseval.inference.standing import rows_to_decide, standing
from polarseval.inputs.task import Model
from polarseval.metrics.request import request
from polarseval.report.baseline import baseline
from polarseval.report.context import ReportContext, once
from polarseval.report.evaluation import reads_decisions, sign
from polarseval.report.evidence import error

BASELINE = "the baseline"
# By default, a lead matters if it is over this share of the way to perfection or back to the baseline.
MARGIN = 0.01
MOST_SEARCHED = 4
# The confidence with which a threshold on the safe side keeps to its limits.
SAFE_SIDE = 0.8


@dataclass
class Contest:
    """`leads` are rows of `compare`, the leader less each rival, nearest first. See `with_standing` for the rest."""

    leads: pl.DataFrame
    margin: float

    @property
    def contenders(self) -> list[str]:
        """The rivals that the leader has not left behind."""
        return self.leads.filter(pl.col("standing") != "behind")["model_b"].to_list()


@once
def contest(context: ReportContext) -> Contest:
    leader, *rivals = context.entrants
    if not rivals:
        return Contest(against_baseline(context), 0.0)
    values = context.values(context.metric)
    margin = _margin(context, values[leader.name]) if context.questions.margin is None else context.questions.margin
    pairs = compared(context, context.metric)
    return Contest(with_standing(pairs, context.metric, context.level, margin, context.size, values), margin)


def searched(context: ReportContext) -> list[Model]:
    """The models that the verdict may recommend, best first. These are searched for faults."""
    names = {context.best.name, *contest(context).contenders}
    return [model for model in context.ranked if model.name in names][:MOST_SEARCHED]


def charted(context: ReportContext) -> list[Model]:
    """Those, and the runner-up even where it is clearly behind."""
    return [model for model in context.ranked if model in (*searched(context), *context.ranked[:2])]


def compared(context: ReportContext, metric: str) -> pl.DataFrame:
    """The leader's rows of `compare`. It was picked by its results, so the correction covers every pair of models."""
    own: dict[str, Any] = {"metric": metric, "ci": context.level}
    if not context.is_held_out(metric):
        return context.comparison(context.entrants, metric).filter(model_a=context.best.name)
    found = context.ask_held_out("compare", context.entrants, **own)
    # That test takes the halves' thresholds as given, and one model's may be the luckier. So the lead must also hold
    # at the thresholds of all the rows, or under limits with the leader alone kept on their safe side.
    if context.questions.limits and all(request(name).metric.trials for name in context.questions.limited):
        safe = context.held_out(SAFE_SIDE).select(context.prediction(context.best, held_out=True)).to_series()
        decisions = [pl.lit(safe), *(context.prediction(model, held_out=True) for model in context.entrants[1:])]
        again = context.query("compare", context.held_out(), "label", decisions, score=None, threshold=None, **own)
    else:
        again = context.comparison(context.entrants, metric)
    agrees = pl.lit(again["difference"]) * pl.col("difference") > 0
    p_value = pl.when(agrees).then(pl.max_horizontal("p_adjusted", pl.lit(again["p_adjusted"]))).otherwise(1.0)
    return found.with_columns(p_adjusted=p_value).filter(model_a=context.best.name)


def with_standing(
    pairs: pl.DataFrame, metric: str, level: float, margin: float, rows: int, values: dict[str, float | None]
) -> pl.DataFrame:
    """Add `rival_value`, whether the lead is `established`, `standing` and `rows_to_decide`.

    Costs that are not negative also get the `saving` as a share of the rival's, with its limits.
    """
    found = []
    for row in pairs.to_dicts():
        gap, lower, upper, p_value = (row[name] for name in ("difference", "lower", "upper", "p_adjusted"))
        lead, theirs = sign(metric) * (gap or 0.0), values.get(row["model_b"])
        clear = lower is not None and (lower > 0 or upper < 0) if p_value is None else p_value < 1 - level
        if gap == 0 and lower is None and theirs is not None and error(metric, theirs) > 0:
            # Models that make the very same mistakes. Two that make none may only have been lucky.
            lower = upper = 0.0
        stands = standing(lead, lower, upper, clear, margin)
        open_ended = stands == "undecided" and lower is not None
        needed = rows_to_decide(rows, lead, lower, upper, level, margin) if open_ended else None
        found.append((theirs, clear, stands, needed))
    schema = {"rival_value": pl.Float64, "established": pl.Boolean, "standing": pl.String, "rows_to_decide": pl.Float64}
    judged = pairs.hstack(pl.DataFrame(found, schema, orient="row"))
    rival = pl.col("rival_value")
    if metric == "cost" and judged.select(((rival > 0) & (rival + pl.col("difference") >= 0)).all()).item():
        ends = {"saving": "difference", "saving_lower": "upper", "saving_upper": "lower"}
        judged = judged.with_columns((-pl.col(x) / rival).clip(None, 1).alias(name) for name, x in ends.items())
    return judged.sort(sign(metric) * pl.col("difference"), nulls_last=True, maintain_order=True)


def _margin(context: ReportContext, value: float | None) -> float:
    if value is None:
        return 0.0
    trivial = baseline(context)
    ends = [trivial.values.get(context.metric)] if trivial else []
    perfect = trivial.least_cost if trivial and context.metric == "cost" else None
    distances = [error(context.metric, value) if perfect is None else abs(value - perfect)]
    return MARGIN * min(distances + [abs(value - end) for end in ends if end is not None])


def _yardstick(context: ReportContext) -> str | None:
    """The metric by which a model has to beat guessing: the verdict's, unless a trivial rule can excel at that."""
    primary = request(context.metric).metric
    if not context.task.multilabel and (primary.is_row_mean or primary.reads.family == "ranking"):
        return context.metric
    usual = ["kappa"] * reads_decisions(context.metric) + ["auc", "auc_macro"]
    return next((name for name in usual if name in context.metrics), None)


@once
def against_baseline(context: ReportContext) -> pl.DataFrame:
    """The leader less the trivial rule, as a row of `Contest.leads`, if there is such a rule."""
    leader, trivial, metric = context.best, baseline(context), _yardstick(context)
    theirs = None if metric is None else trivial.values.get(metric) if trivial else 0.5
    if metric is None or theirs is None or context.one_class:
        return pl.DataFrame(schema={"model_b": pl.String, "standing": pl.String})
    if trivial and request(metric).metric.is_row_mean:
        # The baseline's own value varies with the rows, so the two are paired.
        role = "prediction" if reads_decisions(metric) else "score"
        rows = context.held_out() if context.is_held_out(metric) else context.rows_of(leader)
        ours = context.score(leader) if role == "score" else context.prediction(leader, context.tuned)
        columns: dict[str, Any] = {"score": None, "threshold": None}
        columns[role] = [ours.alias("a"), trivial.columns(context, metric)[role].alias("b")]
        found = context.query("compare", rows, "label", metric=metric, ci=context.level, **columns)
    else:
        own = context.scorecard.filter(model=leader.name, metric=metric)
        found = own.select("metric", difference=pl.col("value") - theirs, lower=pl.col("lower") - theirs)
        found = found.with_columns(upper=own["upper"] - theirs, p_adjusted=pl.lit(None, pl.Float64))
    found = found.with_columns(model_a=pl.lit(leader.name), model_b=pl.lit(BASELINE))
    return with_standing(found, metric, context.level, 0.0, context.size, {BASELINE: theirs})
