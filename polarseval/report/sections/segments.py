"""Where the models fail, and where the runner-up beats the leader."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import polars as pl

from polarseval import charts
from polarseval.diagnosis.segments import CROSS
from polarseval.inputs.task import Model
from polarseval.report import spots, words
from polarseval.report.contest import charted, searched
from polarseval.report.context import ReportContext, once
from polarseval.report.evaluation import sign
from polarseval.report.evidence import LEAST_SHARE, at_stake, could_miss, excess, search_alpha
from polarseval.report.model import Block, Cell, Finding, Picture, Table, Text
from polarseval.report.rows import part
from polarseval.report.sections.weak_spots import MOST_TOLD, weak_spots
from polarseval.report.tables import MOST_ROWS, Row, Shown, estimate, table

KEYS = ["column", "segment"]
MOST_DRAWN = 20


def segments(context: ReportContext) -> Iterator[Block | Finding]:
    if not context.crossings:
        return
    models = charted(context)
    results = [_against_rest(context, model) for model in models]
    if results[0]["value"].is_null().all():
        yield Text(f"{words.metric_title(context.followed)} is undefined in every segment.")
        return
    # Weak segments have two of the shares of the error rate: one for the table, and one for the crossings.
    alpha = search_alpha(context.level) / len(models)
    weak = [_weak(context, model, found, alpha) for model, found in zip(models, results, strict=True)]
    named = [row["where"] for row in weak[0] if row["kind"] == "segment"]
    found = results[0].with_columns(worse=_are_worse(context, results[0], alpha))
    found = _with_reversals(context, found, results[1]) if len(models) > 1 else found.with_columns(reversed=False)
    mixed = [row["where"] for row in weak[0] if row["kind"] == "base_rate"]
    found = found.with_columns(class_mix=pl.Series([_place(row) in mixed for row in found[KEYS].to_dicts()]))
    # Among thousands of segments the lowest values are those of the smallest, so the established ones go first.
    telling = found.sort(pl.col("worse") | pl.col("reversed"), "reliable", descending=True, maintain_order=True)
    scope = "" if named else _searched(context, found, alpha)
    listed = _table(context, found, telling, alpha, scope)
    if any(weak):
        yield from weak_spots(context, [row for rows in weak for row in rows])
    yield _picture(context, telling, results[:2])
    yield listed
    yield from _reversal(context, listed)
    if not named:
        claim = f"No weak spot{context.of(context.best)} was found"
        yield Finding("nothing", "neutral", claim, scope, listed.target(), context.best.name)


@once
def _divisions(context: ReportContext) -> dict[str, str]:
    """The title of each column of segment names. A crossing's joins those of its columns."""
    for name in context.keys["segments"]:
        context.rows.divide(name)
    found = {}
    for names in context.crossings:
        found[joined := "+".join(map(part, names))] = CROSS.join(map(context.title, names))
        if len(names) > 1:
            spelt = (pl.col(part(name)).cast(pl.String).fill_null(words.name(None)) for name in names)
            context.rows.derive(joined, pl.concat_str(spelt, separator=CROSS))
    return found


def _against_rest(context: ReportContext, model: Model) -> pl.DataFrame:
    names = [*_divisions(context)]
    # A tally of all the columns at once would have a cell for each combination of their values.
    batches = [names] if spots.can_cross(context) else [[name] for name in names]
    own: dict[str, Any] = {"metric": context.followed, "min_count": 0, "ci": context.level}
    found = pl.concat(
        context.ask("segments", model, rows=_rows(context, model, batch), segments=batch, **own) for batch in batches
    )
    return found.with_columns(
        pl.col("column").replace(_divisions(context)),
        (pl.col("p_adjusted") * len(batches)).clip(0, 1),
        elsewhere=pl.col("value") - pl.col("difference"),
        key="column",
    ).sort(pl.col("value") * sign(context.followed), nulls_last=True, maintain_order=True)


def _rows(context: ReportContext, model: Model, keys: list[str]) -> pl.DataFrame:
    if spots.can_cross(context):
        return spots.rows_with_features(context, model, *_divisions(context))
    return context.rows_of(model, keys=keys)


def _are_worse(context: ReportContext, found: pl.DataFrame, alpha: float) -> pl.Series:
    clear = found["reliable"] & (found["p_adjusted"] < alpha)
    return _exceeding(context, clear, found["value"], found["elsewhere"], LEAST_SHARE)


def _exceeding(
    context: ReportContext, clear: pl.Series, values: pl.Series, usual: pl.Series, least: float
) -> pl.Series:
    """Whether each value is clearly worse than usual, and by at least this share of the usual error."""
    rows = zip(clear, values, usual, strict=True)
    return pl.Series([bool(x) and excess(context.followed, *both) >= least for x, *both in rows], dtype=pl.Boolean)


def _place(row: Row) -> str:
    return f"{row['column']} is {words.name(row['segment'])}"


def _inside(row: Row) -> pl.Expr:
    return pl.col(row["key"]).cast(pl.String).eq_missing(row["segment"])


def _weak(context: ReportContext, model: Model, found: pl.DataFrame, alpha: float) -> list[dict[str, Any]]:
    """A model's weak spots: confirmed rules first, since they are the more exact, then segments of the table."""
    listed = found.filter(_are_worse(context, found, alpha)).head(MOST_TOLD).to_dicts()
    whole = [spots.Spot(model, context.followed, _place(row), None, _inside(row), row) for row in listed]
    if not spots.can_cross(context):
        each = (spots.told(context, [spot], context.rows_of(model, keys=[spot.row["key"]])) for spot in whole)
        return [row for rows in each for row in rows]
    rules = [*spots.confirmed(context, model, alpha)] if model in searched(context) else []
    # A rule that is a segment of the table takes its interval, which rests on all the rows.
    same = found.rows_by_key(["count", "value"], named=True, unique=True, include_key=True)
    for rule in (rule for rule in rules if rule.metric == context.followed):
        rule.row = same.get((rule.row["count"], rule.row["value"]), rule.row)
    return spots.told(context, [*rules, *whole], _rows(context, model, []))


def _searched(context: ReportContext, found: pl.DataFrame, alpha: float) -> str:
    """What was searched, and how large a fault could have been missed."""
    crossed = " and their crossings" * (spots.can_cross(context) and len(context.keys["segments"]) > 1)
    said = f"searched {words.plural(found.height, 'segment')} of {words.series(_divisions(context).values())}{crossed}"
    judged = found.filter("reliable").drop_nulls("lower")
    return said + could_miss(judged, "a typical one", context.followed, context.level, alpha / max(judged.height, 1))


def _with_reversals(context: ReportContext, found: pl.DataFrame, rival: pl.DataFrame) -> pl.DataFrame:
    """Add the difference from the runner-up in each segment, with a paired test where the runner-up is ahead."""

    def joined(rows: pl.DataFrame, other: pl.DataFrame) -> pl.DataFrame:
        return rows.join(other, on=["key", "segment"], how="left", nulls_equal=True, maintain_order="left")

    found = joined(found, rival.select("key", "segment", theirs="value")).with_columns(
        gap=pl.col("value") - pl.col("theirs")
    )
    behind = found.filter("reliable", sign(context.followed) * pl.col("gap") < 0)
    tests = [_paired(context, rows) for rows in behind.partition_by("key")]
    numbers = dict.fromkeys(["gap_lower", "gap_upper", "gap_p_adjusted"], pl.Float64)
    found = joined(found, pl.concat(tests) if tests else pl.DataFrame(schema={"key": str, "segment": str} | numbers))
    # The limits are about the gap between the models' own values, since beyond memory a paired tally is the coarser.
    p_value = (pl.col("gap_p_adjusted") * found["reliable"].sum()).clip(0, 1)
    found = found.with_columns(pl.col("gap_lower", "gap_upper") + pl.col("gap"), p_value)
    clear = found["gap_p_adjusted"] < search_alpha(context.level)
    beaten = _exceeding(context, clear, found["value"], found["theirs"], LEAST_SHARE / 2)
    return found.with_columns(reversed=beaten).drop("theirs")


def _paired(context: ReportContext, segments: pl.DataFrame) -> pl.DataFrame:
    """For some segments of one column, how far the limits lie from the two best models' difference, and its p-value."""
    key, models = segments["key"][0], context.ranked[:2]
    name = pl.col(key).cast(pl.String).alias("segment")
    rows = context.rows_of(*models, keys=[key]).filter(name.is_in(segments["segment"].implode(), nulls_equal=True))
    # DeLong's normal tail is too thin for the small segments among many.
    found = context.ask("compare", *models, rows=rows, by=name, metric=context.followed, test="wald", ci=context.level)
    limits = (pl.col("lower", "upper") - pl.col("difference")).name.prefix("gap_")
    return found.select(pl.lit(key).alias("key"), "segment", limits, gap_p_adjusted="p_value")


def _picture(context: ReportContext, telling: pl.DataFrame, results: list[pl.DataFrame]) -> Picture:
    drawn = telling.head(MOST_DRAWN).select(*KEYS, "model", "reversed")
    rows = drawn.select(KEYS).join(pl.concat(results), on=KEYS, nulls_equal=True, maintain_order="left_right")
    rows = rows.join(drawn, on=[*KEYS, "model"], how="left", nulls_equal=True, maintain_order="left")
    whose = f" for {context.best.name}" * (len(results) > 1)
    chart = partial(
        charts.segments,
        context.drawn(rows.select(*results[0].columns, "reversed")),
        metric=context.followed,
        overall=context.scorecard.filter(metric=context.followed),
        sort=False,
        **context.look(context.ranked[:2]) | {"width": 320},
    )
    caption = (
        f"{drawn.height} of {telling.height:,} segments: those with a verdict, then the worst with enough events. "
    )
    caption = caption * (telling.height > drawn.height) + f"Lines are {100 * context.level:g}% confidence intervals."
    return Picture("segments", f"{words.metric_title(context.followed)} by segment, worst{whose} first", chart, caption)


def _table(context: ReportContext, found: pl.DataFrame, telling: pl.DataFrame, alpha: float, searched: str) -> Table:
    greyed = not telling["reliable"].head(MOST_ROWS).all()
    verdicts = greyed or (found["worse"] | found["reversed"]).any()
    columns: dict[str, Shown] = {
        "Segment": lambda row: f"{row['column']} = {words.name(row['segment'])}",
        **({"Verdict": _verdict} if verdicts else {}),
        "Rows": "count",
        words.metric_title(context.followed): estimate(),
        "Against the rest": lambda row: Cell(words.signed(row["difference"]), _tested(row["p_adjusted"])),
    }
    if len(context.models) > 1:
        columns[f"Against {context.ranked[1].name}"] = estimate("gap", "gap_", words.signed)
    note = f"p-values are corrected for the number of segments, and a verdict needs one under {alpha:.2g}."
    note += " A difference between models has an interval where the leader trails." * (len(context.models) > 1)
    note += " Grey segments have too few events to judge." * greyed + f" The report {searched}." * bool(searched)
    title, frame = f"Segments{context.of(context.best)}", found.drop("key", "elsewhere")
    return table(
        "segments",
        title,
        frame,
        columns,
        note,
        labels=1 + verdicts,
        shown=telling,
        muted=lambda row: not row["reliable"],
    )


def _tested(p: float | None) -> str:
    return "" if p is None else words.p_equals(p)


def _verdict(row: Row) -> Cell:
    said = ["worse" + ", by the mix of classes" * row["class_mix"]] * row["worse"] + ["order reverses"] * row[
        "reversed"
    ]
    return Cell(", ".join(said), strong=True) if said else Cell("" if row["reliable"] else "too few events")


def _reversal(context: ReportContext, listed: Table) -> Iterator[Finding]:
    rows, metric, best = [row for row in listed.records if row["reversed"]], context.followed, context.best.name
    for row in sorted(rows, key=lambda row: -abs(row["gap"]) * row["count"])[:1]:
        evidence = words.with_interval(
            f"{words.metric_name(metric)} {words.signed(row['gap'])}", row, context.level, "gap_"
        )
        claim = f"{best} is worse than {context.ranked[1].name} where {_place(row)}" + ", among other segments" * (
            len(rows) > 1
        )
        # It bears on the choice between the models, so it goes before the same rows' weakness.
        size = 0.5 + at_stake(excess(metric, row["value"], row["value"] - row["gap"]), row["count"] / context.size) / 2
        yield Finding(
            "reversal", "warning", claim, evidence, listed.target(**{x: row[x] for x in KEYS}), best, metric, size=size
        )
