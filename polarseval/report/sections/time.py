"""Whether the models hold up from period to period."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import polars as pl

from polarseval import charts
from polarseval.inputs.task import Model
from polarseval.report import words
from polarseval.report.calendar import Calendar
from polarseval.report.contest import charted, searched
from polarseval.report.context import ReportContext
from polarseval.report.episodes import FAIR, episodes, monitored
from polarseval.report.evidence import LEAST_SHARE, could_miss, search_alpha
from polarseval.report.model import Block, Cell, Finding, Picture, Table, Text, Tone
from polarseval.report.tables import Row, Shown, estimate, looked_up, table

KINDS = {"outage": "outage", "step": "drift", "trend": "trend"}
UNITS = {"1m": "minute", "1h": "hour", "1d": "day", "1w": "week", "1mo": "month", "1q": "quarter", "1y": "year"}
# These do not change with the mix of classes, unless the model does.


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
    models = charted(context)
    found = pl.concat(monitored(context, model, calendar.every) for model in models)
    if context.rows_of(context.best, keys=["period"])["period"].has_nulls():
        yield Text("Rows with no time are left out of this section.")
    told = [row for model in searched(context) for row in episodes(context, model, found.filter(model=model.name))]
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


def _findings(context: ReportContext, rows: list[dict[str, Any]], unit: str) -> Iterator[Block | Finding]:
    frame = pl.from_dicts(rows, infer_schema_length=None).sort("size", descending=True, maintain_order=True)
    columns: dict[str, Shown] = {"Model": "model"} if frame["model"].n_unique() > 1 else {}
    columns["When"] = lambda row: Cell(_when(row, unit), row["pattern"])
    columns["Metric"] = lambda row: words.metric_title(row["metric"])
    labels = len(columns)
    columns |= {"Usual": "reference", "Then": estimate("pooled", "pooled_")}
    if "mix" in frame:
        columns["Due to the mix"] = _due_to_mix
    note = "A trend's figures are those of its first and last thirds." * ("trend" in frame["pattern"])
    shown = table("changes_over_time", "What changed", frame.drop("size"), columns, note, labels=labels, shown=frame)
    yield shown
    mixes = []
    for i, row in enumerate(shown.records):
        mixes.append((row["model"], row["explained_by"]))
        if row["explained_by"] is None or mixes.count(mixes[-1]) == 1:
            yield replace(_finding(context, row, _when(row, unit)), target=shown.anchor(i), size=row["size"])


def _due_to_mix(row: Row) -> Cell:
    if row["mix"] is not None and abs(row["mix"]) < LEAST_SHARE * abs(row["total"]):
        return Cell("little or none")
    return Cell(words.signed(row["mix"]), f"of {words.signed(row['total'])}")


def _finding(context: ReportContext, row: Row, when: str) -> Finding:
    model, metric, name = row["model"], row["metric"], words.metric_name(row["metric"])
    evidence = words.with_interval(f"{name} {words.number(row['pooled'])}", row, context.level, "pooled_")
    evidence += f", against {words.number(row['reference'])} {'otherwise' if row['pattern'] == 'outage' else 'before'}"
    if row["explained_by"] is not None:
        whose = "" if metric == "prevalence" else f" of {model}"
        claim = f"The {name}{whose} changed {when}, but only because the shares of {row['explained_by']} did"
        return Finding("mix", "neutral", claim, evidence, model=model, metric=metric)
    if metric == "prevalence":
        way = "commoner" if row["pooled"] > row["reference"] else "rarer"
        claim = f"Positives {'have been' if row['ongoing'] else 'were'} {way} {when}"
        return Finding("prevalence", "warning", claim, evidence, metric=metric)
    way, steadily = "worse" if row["worse"] else "better", row["pattern"] == "trend"
    did, remedy = f"has got steadily {way}" if steadily else f"has done {way}" if row["ongoing"] else f"did {way}", ""
    if metric == "observed_expected" and row["worse"]:
        way = "under" if row["pooled"] > 1 else "over"
        did = "has " * row["ongoing"] + f"{way}-predicted" + " more and more" * steadily
        remedy = "Calibrate it again on recent rows." * row["ongoing"]
    claim = f"{model} {did} {when}" + f", and now trails {row['overtaken_by']}" * bool(row["overtaken_by"])
    tone: Tone = "warning" if row["worse"] else "good"
    return Finding(KINDS[row["pattern"]], tone, claim, evidence, model=model, metric=metric, remedy=remedy)


def _when(row: Row, unit: str) -> str:
    first, last = words.moment(row["since"]), words.moment(row["until"])
    if first == last:
        return f"in the newest {unit}, that of {first}" if row["ongoing"] else f"in the {unit} of {first}"
    return f"since {first}" if row["ongoing"] else f"in the {unit}s of {first} to {last}"


def _unlabelled(calendar: Calendar, unit: str) -> Iterator[Block | Finding]:
    late = calendar.unlabelled
    first, last = map(words.moment, late["period"].gather([0, -1]))
    several = f"in {words.plural(late.height, unit)} between {first} and {last}"
    when = f"in the {unit} of {first}" if first == last else several
    columns: dict[str, Shown] = {words.heading(unit): lambda row: words.moment(row["period"]), "Rows": "count"}
    columns["Labelled"] = lambda row: words.percent(row["labelled"])
    rows, share = late.select(pl.col("count").sum(), pl.col("labelled").dot("count") / pl.col("count").sum()).row(0)
    evidence = f"{words.plural(rows, 'row')}, of which {words.percent(share)} have one"
    shown = table("unlabelled", "Periods that lack labels", late, columns, f"Labels are missing {when}: {evidence}.")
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
    alpha = search_alpha(context.level) / found.height
    return said + could_miss(own, f"a single {unit}", metric, context.level, alpha)
