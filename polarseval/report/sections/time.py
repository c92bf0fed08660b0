"""Whether the models hold up from period to period."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import polars as pl

from polarseval import charts
from polarseval.inference.standing import detectable
from polarseval.inputs.task import Model
from polarseval.metrics.request import request
from polarseval.report import spots, words
from polarseval.report.calendar import Calendar
from polarseval.report.contest import searched
from polarseval.report.context import ReportContext
from polarseval.report.evidence import LEAST_SHARE, at_stake, excess, search_alpha
from polarseval.report.model import Block, Cell, Finding, Picture, Table, Text, Tone
from polarseval.report.tables import Row, Shown, estimate, looked_up, table

KINDS = {"outage": "outage", "step": "drift", "trend": "trend"}
VERBS = {"outage": "did", "step": "has done", "trend": "has got steadily"}
UNITS = {"1m": "minute", "1h": "hour", "1d": "day", "1w": "week", "1mo": "month", "1q": "quarter", "1y": "year"}
# These do not change with the mix of classes, unless the model does.
FAIR = (*spots.FAIR, "recall", "specificity", "balanced_accuracy")


def time(context: ReportContext) -> Iterator[Block | Finding]:
    if (calendar := context.calendar) is None:
        return
    if calendar.every is None:
        yield Text(f"Column {context.title(*context.keys['time'])} has a single time, so there is no trend to show.")
        return
    unit = UNITS.get(str(calendar.every), "period")
    if calendar.unlabelled.height:
        yield from _unlabelled(calendar, unit)
    context.rows.derive("period", calendar.period)
    models = [model for model in context.ranked if model in (*searched(context), *context.ranked[:2])]
    found = pl.concat(_monitor(context, calendar, model) for model in models)
    if context.rows_of(context.best, keys=["period"])["period"].has_nulls():
        yield Text("Rows with no time are left out of this section.")
    told = [row for model in searched(context) for row in _episodes(context, model, found.filter(model=model.name))]
    if told:
        yield from _findings(context, told, unit)
    yield from _pictures(context, found, models, unit)
    quiet = not any(row["model"] == context.best.name for row in told)
    scope = _searched(context, found, unit) if quiet else ""
    periods = _periods(context, found, unit, scope)
    yield periods
    if quiet:
        claim = f"No change over time{context.of(context.best).replace(' of', ' in', 1)} was found"
        yield Finding("nothing", "neutral", claim, scope, periods.target(), context.best.name)


def _watched(context: ReportContext, model: Model) -> list[str]:
    """Ranking, calibration and decisions. A change is told by the first of these that shows it."""
    probable = context.binary and context.has_probabilities(model)
    names = [name for name in ("auc", "auc_macro") if name in context.metrics] + ["observed_expected"] * probable
    if not (probable or context.threshold_fault or context.task.multilabel):
        names += ["recall", "specificity"] if context.binary else ["balanced_accuracy"]
    names += [name for name in (context.followed, context.metric) if not request(name).metric.depends_on_size]
    return list(
        dict.fromkeys(
            names + ["prevalence"] * (context.binary and not context.threshold_fault) + ["mean_score"] * probable
        )
    )


def _monitor(context: ReportContext, calendar: Calendar, model: Model) -> pl.DataFrame:
    own: dict[str, Any] = {"time": "period", "every": calendar.every, "missing": "drop", "ci": context.level}
    found = context.ask("monitor", model, keys=["period"], metrics=_watched(context, model), **own)
    # Time has two shares of the report's error rate. What is not established at that level is not marked.
    clear = pl.col("pooled_p") < 2 * search_alpha(context.level) / len(searched(context))
    alone = pl.col("p_adjusted") < 2 * search_alpha(context.level) / len(searched(context))
    status = pl.when(alone | pl.col("status").is_null()).then("status").otherwise(pl.lit("ok"))
    return found.with_columns(
        pl.when(clear).then(pl.col("pattern", "since", "slope", "^pooled.*$")).name.keep(), status=status
    )


def _episodes(context: ReportContext, model: Model, found: pl.DataFrame) -> list[dict[str, Any]]:
    """A model's sizeable episodes, less those that another metric has told of the same periods."""
    ends = pl.col("period").last().alias("until"), pl.col("count").sum(), pl.len().alias("periods")
    each = found.drop_nulls("pattern").group_by("model", "metric", "since", maintain_order=True)
    episodes = each.agg(*ends, pl.col("pattern", "reference", "^pooled.*$").last()).to_dicts()
    order, newest = _watched(context, model), found["period"].max()
    told: list[dict[str, Any]] = []
    # A change in the share of positives explains one in a metric that depends on it, so it goes before those.
    for row in sorted(
        episodes, key=lambda row: (row["metric"] not in FAIR, row["metric"] != "prevalence", order.index(row["metric"]))
    ):
        metric, shift = row["metric"], row["metric"] == "prevalence"
        if metric == "mean_score" or (shift and model is not context.best):
            continue
        more = _odds_shift(row) if shift else excess(metric, row["pooled"], row["reference"])
        spell = row["pooled_status"] == "better" and row["pattern"] == "outage"
        repeats = any(x["metric"] != metric and x["since"] <= row["until"] and row["since"] <= x["until"] for x in told)
        if abs(more) >= LEAST_SHARE and not spell and not (repeats and not shift):
            # A fault that is still there comes first.
            size = (at_stake(more, row["count"] / context.size) + (row["until"] == newest and not shift)) / (
                1.1 + 4 * shift
            )
            told.append(row | {"size": size} | _mix(context, model, row, found))
    return told


def _odds_shift(row: Row) -> float:
    """A change in the share of positives, as a share of the rarer class."""
    return float(abs(row["pooled"] - row["reference"]) / max(min(row["reference"], 1 - row["reference"]), 1e-12))


def _mix(context: ReportContext, model: Model, episode: Row, found: pl.DataFrame) -> dict[str, Any]:
    """How much of an episode the shares of the segments explain, and the column if they explain it all."""
    if not context.keys["segments"] or not spots.can_cross(context):
        return {"explained_by": None}
    periods = found.filter(pl.col("period").is_between(episode["since"], episode["until"]))["period"].unique().sort()
    after = pl.col("period").is_between(
        periods[len(periods) // 2] if episode["pattern"] == "trend" else periods[0], periods[-1]
    )
    rows = spots.rows_with_features(context, model, "period").drop_nulls("period")
    own: dict[str, Any] = {
        "features": [*spots.features(context).values()],
        "metric": episode["metric"],
        "ci": context.level,
    }
    parts = context.ask("explain_change", model, rows=rows, after=after, **own)
    total, mix, within = (parts.filter(part=name).row(0, named=True) for name in ("total", "mix", "within"))
    columns = {
        "mix": mix["difference"],
        "mix_lower": mix["lower"],
        "mix_upper": mix["upper"],
        "total": total["difference"],
    }
    if None in (mix["p_adjusted"], within["p_adjusted"]):
        return columns | {"explained_by": None}
    left = within["p_adjusted"] < search_alpha(context.level) and abs(within["difference"]) > LEAST_SHARE * abs(
        total["difference"]
    )
    explains = mix["p_adjusted"] < 1 - context.level and abs(mix["difference"]) > abs(within["difference"]) and not left
    features = parts.filter(pl.col("difference") * mix["difference"] > 0, part="feature")["feature"]
    return columns | {"explained_by": features[0].strip() if explains and len(features) else None}


def _findings(context: ReportContext, rows: list[dict[str, Any]], unit: str) -> Iterator[Block | Finding]:
    frame = pl.from_dicts(rows, infer_schema_length=None).sort("size", descending=True, maintain_order=True)
    columns: dict[str, Shown] = {"Model": "model"} if frame["model"].n_unique() > 1 else {}
    columns |= {
        "When": lambda row: Cell(_when(row, unit), row["pattern"]),
        "Metric": lambda row: words.metric_title(row["metric"]),
    }
    labels = len(columns)
    columns |= {"Usual": "reference", "Then": estimate("pooled", "pooled_")}
    if "mix" in frame:
        columns["Due to the mix"] = lambda row: Cell(words.signed(row["mix"]), f"of {words.signed(row['total'])}")
    note = "A trend's figures are those of its first and last thirds." * ("trend" in frame["pattern"])
    shown = table("changes_over_time", "What changed", frame.drop("size"), columns, note, labels=labels, shown=frame)
    yield shown
    mixes = set()
    for i, row in enumerate(shown.records):
        model, metric, when = row["model"], row["metric"], _when(row, unit)
        evidence = words.with_interval(
            f"{words.metric_name(metric)} {words.number(row['pooled'])}", row, context.level, "pooled_"
        )
        evidence += (
            f", against {words.number(row['reference'])} {'otherwise' if row['pattern'] == 'outage' else 'before'}"
        )
        kind, remedy = KINDS[row["pattern"]], ""
        tone: Tone = "good" if row["pooled_status"] == "better" else "warning"
        if row["explained_by"] is not None:
            if (model, row["explained_by"]) in mixes:
                continue
            mixes.add((model, row["explained_by"]))
            whose = "" if metric == "prevalence" else f" of {model}"
            claim = f"The {words.metric_name(metric)}{whose} changed {when}"
            claim += f", but only because the shares of {row['explained_by']} did"
            kind, tone = "mix", "neutral"
        elif metric == "prevalence":
            kind, claim = (
                "prevalence",
                f"Positives were {'commoner' if row['pooled'] > row['reference'] else 'rarer'} {when}",
            )
        else:
            claim = f"{model} {_fault(row)} {when}"
            remedy = "Calibrate it again on recent rows." * (metric == "observed_expected" and tone == "warning")
        yield Finding(
            kind,
            tone,
            claim,
            evidence,
            shown.anchor(i),
            None if metric == "prevalence" else model,
            metric,
            remedy,
            row["size"],
        )


def _fault(row: Row) -> str:
    if row["metric"] == "observed_expected" and row["pooled_status"] != "better":
        return f"{'under' if row['pooled'] > 1 else 'over'}-predicted" + " more and more" * (row["pattern"] == "trend")
    way = "better" if row["pooled_status"] == "better" else "worse"
    return f"{VERBS[row['pattern']]} {way}"


def _when(row: Row, unit: str) -> str:
    first, last = words.moment(row["since"]), words.moment(row["until"])
    if row["pattern"] == "step":
        return f"since {first}"
    return f"in the {unit} of {first}" if first == last else f"in the {unit}s of {first} to {last}"


def _unlabelled(calendar: Calendar, unit: str) -> Iterator[Block | Finding]:
    late = calendar.unlabelled
    when = _when({"since": late["period"][0], "until": late["period"][-1], "pattern": None}, unit)
    columns: dict[str, Shown] = {words.heading(unit): lambda row: words.moment(row["period"]), "Rows": "count"}
    columns["Labelled"] = lambda row: words.percent(row["labelled"])
    rows, share = late.select(pl.col("count").sum(), pl.col("labelled").dot("count") / pl.col("count").sum()).row(0)
    evidence = f"{words.plural(late.height, unit)} of {words.plural(rows, 'row')}, {words.percent(share)} labelled"
    shown = table("unlabelled", "Periods that lack labels", late, columns, f"There are {evidence}, {when}.")
    yield shown
    remedy = "Those rows are left out of every figure, since the first labels to arrive are seldom typical."
    yield Finding(
        "labels",
        "warning",
        f"Labels are missing {when}",
        evidence,
        shown.target(),
        metric="labelled",
        remedy=remedy,
        size=0.3,
    )


def _pictures(context: ReportContext, found: pl.DataFrame, models: list[Model], unit: str) -> Iterator[Picture]:
    def draw(rows: pl.DataFrame) -> partial[charts.Chart]:
        return partial(
            charts.over_time, rows, time=words.heading(unit), **context.look(models) | {"width": 350, "height": 210}
        )

    caption = f"Bands are {100 * context.level:g}% confidence intervals."
    failing = found.drop_nulls("pattern").filter(pl.col("metric").is_in(FAIR))["metric"].unique(maintain_order=True)
    first = context.followed if context.followed in found["metric"] else found["metric"][0]
    for metric in dict.fromkeys([first, *failing]):
        name, rows = "time" if metric == first else f"time_{metric}", context.drawn(found.filter(metric=metric))
        yield Picture(name, f"{words.metric_title(metric)} by {unit}", draw(rows), caption)
    if (rates := found.filter(metric="prevalence", model=context.best.name)).height:
        means = found.filter(metric="mean_score").select("period", "model", "value")
        levels = pl.concat(
            [rates.select("period", "value", "lower", "upper", model=pl.lit(None, pl.String)), means], how="diagonal"
        )
        caption = "A calibrated model's mean score stays near the observed rate, in grey." * (means.height > 0)
        title = f"Prevalence{' and mean score' * (means.height > 0)} by {unit}"
        yield Picture("prevalence", title, draw(levels.with_columns(metric=pl.lit("prevalence"))), caption)


def _periods(context: ReportContext, found: pl.DataFrame, unit: str, scope: str) -> Table:
    own = found.filter(model=context.best.name)
    columns: dict[str, Shown] = {words.heading(unit): lambda row: words.moment(row["period"]), "Rows": "count"}
    for metric in (name for name in own["metric"].unique(maintain_order=True) if name != "mean_score"):
        columns[words.metric_title(metric)] = looked_up(own.filter(metric=metric), "period")
    newest = own.unique("period", maintain_order=True).reverse()
    note = f"The report {scope}." * bool(scope)
    return table(
        "periods",
        f"Each {unit}{context.of(context.best).replace(' of', ' for', 1)}, newest first",
        found,
        columns,
        note,
        shown=newest,
    )


def _searched(context: ReportContext, found: pl.DataFrame, unit: str) -> str:
    """What was searched, and how large a fault could have been missed."""
    metric = found["metric"][0]
    own = found.filter(model=context.best.name, metric=metric)
    said = f"searched {words.plural(own.height, unit)} for outages, steps and trends"
    judged = own.drop_nulls("lower").sort(pl.col("upper") - pl.col("lower"))
    if judged.is_empty():
        return f"{said}, but all have too few events to judge"
    row = judged.row(judged.height // 2, named=True)
    missed = detectable(row["lower"], row["upper"], context.level, search_alpha(context.level) / found.height)
    return f"{said}; {words.could_miss(f'a single {unit}', missed, metric)}"
