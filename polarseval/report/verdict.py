"""The one answer that a report opens with, with its picture and its table."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

import polars as pl

from polarseval.charts.verdict import leads as draw_leads
from polarseval.metrics.request import request
from polarseval.report import words
from polarseval.report.baseline import baseline
from polarseval.report.contest import Contest, contest
from polarseval.report.context import ReportContext
from polarseval.report.evaluation import reads_decisions, sign
from polarseval.report.evidence import foremost
from polarseval.report.model import Cell, Finding, Picture, Status, Table, Verdict
from polarseval.report.tables import Row, Shown, estimate, table

MOST_CAUTIONS = 2
MOST_DRAWN = 6
_VERBS = {"ranking": "ranks better than", "probability": "gives better probabilities than"}


def verdict(context: ReportContext, comparisons: Table | None, findings: Iterable[Finding]) -> Verdict:
    """`comparisons` is the table of the contest, if there is one."""
    leader, found, threshold = context.best.name, contest(context), context.threshold_of(context.best)
    at = "" if threshold is None or not reads_decisions(context.metric) else f" at {words.at_threshold(threshold)}"
    held_out = context.is_held_out(context.metric)
    if leader in context.unusable:
        claim = f"No threshold{' of any model' * (len(context.models) > 1)} keeps to the limits"
        said = Verdict(leader, None, "single" if len(context.models) == 1 else "undecided", claim, "loosen them")
        return replace(said, target="table-recommended")
    if comparisons is None:
        value = words.measured(context.metric, context.result(context.best, context.metric), context.level)
        said = Verdict(
            leader,
            None,
            "single" if len(context.models) == 1 else "better",
            f"There is no trivial baseline to set {leader} against",
            value,
        )
        said = replace(said, target="row-scorecard-1")
    elif len(context.models) == 1:
        said = _alone(context, found, comparisons, at)
        if found.contenders:
            # The verdict itself says that it does not beat the baseline.
            findings = [each for each in findings if each.kind not in ("majority", "chance")]
    elif len(context.entrants) == 1:
        said = _alone(context, found, comparisons, at)
        said = replace(said, status="better", claim=f"Use {leader}{at}, the only model that keeps to the limits")
    else:
        said = between(found, comparisons, context.level, at, held_out)
    return cautioned(replace(said, threshold=threshold), findings)


def cautioned(said: Verdict, findings: Iterable[Finding]) -> Verdict:
    """With the weightiest warnings that bear on its model."""
    own = (each for each in findings if each.tone == "warning" and each.model in (None, said.model))
    # One for each section, since its findings are often about the same rows.
    firsts = {each.section: each for each in reversed(foremost(own, said.model))}
    return replace(said, cautions=foremost(firsts.values(), said.model)[:MOST_CAUTIONS])


def between(found: Contest, comparisons: Table, level: float, at: str = "", held_out: bool = False) -> Verdict:
    """The verdict on several models. `at` names the leader's threshold."""
    rows = found.leads.to_dicts()
    equal, unsure = ([x for x in rows if x["standing"] == name] for name in ("equivalent", "undecided"))
    row = (equal or unsure or rows)[0]
    leader, rival, figures = row["model_a"], row["model_b"], words.difference(row, level)
    theirs = rival + f" at {rival}'s own best threshold" * held_out
    fairly = f", on rows that chose {'neither' if len(rows) == 1 else 'no threshold'}" * held_out
    if equal:
        others = words.series(x["model_b"] for x in equal)
        claim = f"Use {leader}{at}, though {others} would do as well"
        evidence = f"its lead over {theirs} is within the margin of {words.number(found.margin)} ({figures}){fairly}"
        evidence += (
            f"; a difference from {words.series(x['model_b'] for x in unsure)} is not established" if unsure else ""
        )
        return _told(found, comparisons, row, "equivalent", claim, evidence)
    if unsure:
        if row["lower"] is not None and row["lower"] * row["upper"] > 0:
            # The interval alone would seem to settle it.
            figures += f", but corrected {words.p_equals(row['p_adjusted'])}"
        claim = f"These rows cannot choose between {words.series([leader, *(x['model_b'] for x in unsure)])}"
        evidence = f"a lead of {leader}{at} over {theirs} is not established ({figures}){fairly}{_more_rows(row)}"
        return _told(found, comparisons, row, "undecided", claim, evidence)
    evidence = f"it {_beats(row, theirs, level)}{fairly}" + ", and is further ahead of the others" * (len(rows) > 1)
    return _told(found, comparisons, row, "better", f"Use {leader}{at}", evidence)


def _alone(context: ReportContext, found: Contest, comparisons: Table, at: str) -> Verdict:
    row, trivial = found.leads.row(0, named=True), baseline(context)
    ranks = request(row["metric"]).metric.reads.family == "ranking"
    guesses = "giving every row the same probabilities" if not reads_decisions(row["metric"]) else ""
    rule = "chance" if ranks or trivial is None else guesses or trivial.rule(context, row["metric"])
    subject, figures = words.sentence(row["model_a"]) + at, words.difference(row, context.level)
    fairly = ", on rows that did not choose the threshold" * context.is_held_out(row["metric"])
    if row["standing"] == "behind":
        claim, evidence = f"{subject} beats the trivial baseline", f"it {_beats(row, rule, context.level)}{fairly}"
    elif row["established"]:
        claim, evidence = f"{subject} is worse than the trivial baseline", f"it trails {rule} ({figures}){fairly}"
    else:
        claim = f"{subject} is not shown to beat the trivial baseline"
        evidence = f"a lead over {rule} is not established ({figures}){fairly}"
    return _told(found, comparisons, row, "single", claim, evidence)


def _beats(row: Row, rival: str, level: float) -> str:
    metric = row["metric"]
    if row.get("saving") is not None:
        limits = words.with_interval("", row, level, "saving_", words.percent).removeprefix(", ")
        return f"costs {words.percent(row['saving'])} less than {rival}" + f" ({limits})" * bool(limits)
    verb = {"cost": "costs less than", "accuracy": "is more accurate than"}.get(metric)
    verb = verb or _VERBS.get(request(metric).metric.reads.family, f"has a better {words.metric_name(metric)} than")
    return f"{verb} {rival} ({words.difference(row, level)})"


def _more_rows(row: Row) -> str:
    if row["rows_to_decide"] is None:
        return ". The rows do not show how many more would decide"
    return f". About {words.count(row['rows_to_decide'])} rows would decide a lead of that size"


def _told(found: Contest, comparisons: Table, row: Row, status: Status, claim: str, evidence: str) -> Verdict:
    target = comparisons.target(model_a=row["model_a"], model_b=row["model_b"], metric=row["metric"])
    return Verdict(row["model_a"], None, status, claim, evidence, target=target, picture=_picture(found, row))


def _picture(found: Contest, row: Row) -> Picture | None:
    """The leader's lead over its nearest rivals, with better always to the right."""
    leads, metric, margin = found.leads.head(MOST_DRAWN).drop_nulls("difference"), row["metric"], found.margin
    ends = ("difference", "lower", "upper") if sign(metric) > 0 else ("difference", "upper", "lower")
    columns = [sign(metric) * pl.col(name) for name in ends]
    title = f"{'Gain' if sign(metric) > 0 else 'Reduction'} in {words.metric_name(metric)}"
    if shares := "saving" in leads:
        columns = [pl.col("saving"), pl.col("saving_lower"), pl.col("saving_upper")]
        margin = margin / row["rival_value"]
    drawn = leads.select(
        rival="against " + pl.col("model_b"), **dict(zip(("value", "lower", "upper"), columns, strict=True))
    )
    chart = partial(draw_leads, drawn, title, margin, shares)
    return Picture("verdict", f"The lead of {row['model_a']}", chart) if leads.height else None


def comparisons_table(name: str, frame: pl.DataFrame, note: str) -> Table:
    """Rows of `Contest.leads`, with every number that the verdict may quote."""

    def outcome(row: Row) -> Cell:
        if row["standing"] == "undecided" and not row["established"]:
            needed = row["rows_to_decide"]
            return Cell("not established", "" if needed is None else f"needs about {words.count(needed)} rows")
        if row["standing"] == "equivalent":
            return Cell("either", "within the margin")
        return Cell(row["model_a" if sign(row["metric"]) * row["difference"] > 0 else "model_b"], strong=True)

    def saving(row: Row) -> Cell:
        return Cell("") if row["saving"] is None else estimate("saving", "saving_", words.percent)(row)

    columns: dict[str, Shown] = {
        "Models": lambda row: f"{row['model_a']} minus {row['model_b']}",
        "Metric": lambda row: words.metric_title(row["metric"]),
        "Better": outcome,
        "Difference": estimate("difference", form=words.signed),
    }
    columns |= {"Saving": saving} if "saving" in frame else {}
    columns |= {"Corrected p": lambda row: words.p_value(row["p_adjusted"])} if frame["p_adjusted"].count() else {}
    return table(name, "Paired differences", frame, columns, note, labels=3)
