"""Where the two best models fail, and where the runner-up beats the best."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from polarseval import charts
from polarseval.inference.paired import holm
from polarseval.inputs.task import Model
from polarseval.report import words
from polarseval.report.context import ReportContext, sign
from polarseval.report.evidence import is_material, search_alpha
from polarseval.report.model import Block, Cell, Finding, Picture, Text
from polarseval.report.tables import MOST_ROWS, Row, Shown, estimate, table

KEYS = ["column", "segment"]
MOST_DRAWN = 20


def segments(context: ReportContext) -> Iterator[Block | Finding]:
    if not context.keys["segments"]:
        return
    for name in context.keys["segments"]:
        context.rows.divide(name)
    strict = _below_the_rest(context, search_alpha(context.level)).fill_null(False)
    results = [_against_rest(context, model).with_columns(worse=strict) for model in context.ranked[:2]]
    found = results[0]
    if found["value"].is_null().all():
        yield Text(f"{words.metric_title(context.metric)} is undefined in every segment.")
        return
    found = _with_reversals(context, found) if len(context.models) > 1 else found.with_columns(reversed=False)
    # Among thousands of segments the lowest values are those of the smallest, so the established ones go first.
    telling = found.sort(pl.col("worse") | pl.col("reversed"), "reliable", descending=True, maintain_order=True)
    eventful = (found["worse"] | found["reversed"]).any()
    if not eventful:
        said = f"In no segment is {context.best.name} shown to be sizeably worse than elsewhere."
        if (near := found.filter(_below_the_rest(context, 1 - context.level), ~strict)).height:
            said += f" There are signs of it where {_place(near)}, but too weak for a finding."
        yield Text(said)
    yield from _reversal(context, found.filter("reversed"))
    for result in results:
        yield from _weakness(context, result.filter("worse"))

    drawn = telling.head(MOST_DRAWN).select(*KEYS, "model", "reversed")
    rows = drawn.select(KEYS).join(pl.concat(results), on=KEYS, nulls_equal=True, maintain_order="left_right")
    rows = rows.join(drawn, on=[*KEYS, "model"], how="left", nulls_equal=True, maintain_order="left")
    overall = context.scorecard.filter(metric=context.metric)
    whose = f" for {context.best.name}" * (len(results) > 1)
    yield Picture(
        "segments",
        f"{words.metric_title(context.metric)} by segment, worst{whose} first",
        partial(
            charts.segments,
            context.drawn(rows.select(*results[0].columns, "reversed")),
            metric=context.metric,
            overall=overall,
            sort=False,
            **context.look(context.ranked[:2]) | {"width": 320},
        ),
        f"{drawn.height} of {found.height:,} segments: those with a verdict, then the worst with enough events. "
        * (found.height > drawn.height)
        + f"Lines are {100 * context.level:g}% confidence intervals.",
    )
    verdicts = eventful or not telling["reliable"].head(MOST_ROWS).all()
    columns: dict[str, Shown] = {
        "Segment": lambda row: f"{row['column']} = {words.name(row['segment'])}",
        **({"Verdict": _verdict} if verdicts else {}),
        "Rows": "count",
        words.metric_title(context.metric): estimate(),
        "Against the rest": lambda row: Cell(words.signed(row["difference"]), _tested(row["p_adjusted"])),
    }
    if len(context.models) > 1:
        columns[f"Against {context.ranked[1].name}"] = lambda row: Cell(
            words.signed(row["gap"]), _tested(row["gap_p_adjusted"])
        )
    note = "p-values are corrected for the number of segments, and a verdict needs one under "
    note += f"{search_alpha(context.level):.2g}."
    note += " Grey segments have too few events to judge." * (not telling["reliable"].head(MOST_ROWS).all())
    title = f"Segments{context.of(context.best)}"
    yield table(
        "segments",
        title,
        found,
        columns,
        note,
        labels=1 + verdicts,
        shown=telling,
        muted=lambda row: not row["reliable"],
    )


def _against_rest(context: ReportContext, model: Model) -> pl.DataFrame:
    names = context.keys["segments"]
    # A tally of all the columns at once would have a cell for each combination of their values.
    batches = [[name] for name in names] if context.rows.beyond_memory else [names]
    own: dict[str, Any] = {"metric": context.metric, "min_count": 0, "ci": context.level}
    found = pl.concat(context.ask("segments", model, keys=batch, segments=batch, **own) for batch in batches)
    return found.with_columns(
        pl.col("column").replace(context.task.titles), (pl.col("p_adjusted") * len(batches)).clip(0, 1)
    ).sort(pl.col("value") * sign(context.metric), nulls_last=True, maintain_order=True)


def _below_the_rest(context: ReportContext, alpha: float) -> pl.Expr:
    difference = pl.col("difference")
    clear = pl.col("reliable") & (pl.col("p_adjusted") < alpha)
    sizeable: pl.Expr = is_material(difference, pl.col("value"))
    return clear & sizeable & (sign(context.metric) * difference < 0)


def _with_reversals(context: ReportContext, found: pl.DataFrame) -> pl.DataFrame:
    """Add the paired difference from the runner-up within each segment."""
    gaps = pl.concat(
        # DeLong's normal tail is too thin for the small segments among many.
        context.ask(
            "compare", *context.ranked[:2], keys=[name], by=name, metric=context.metric, test="wald", ci=context.level
        ).select(
            column=pl.lit(context.title(name)),
            segment=pl.col(name).cast(pl.String),
            gap="difference",
            gap_lower="lower",
            gap_upper="upper",
            gap_p_adjusted="p_value",
        )
        for name in context.keys["segments"]
    )
    found = found.join(gaps, on=KEYS, how="left", nulls_equal=True, maintain_order="left")
    p_values = np.where(found["reliable"], found["gap_p_adjusted"], np.nan)
    found = found.with_columns(gap_p_adjusted=pl.Series(holm(p_values[:, None])[:, 0], nan_to_null=True))
    beaten = (
        is_material(pl.col("gap"), pl.col("value"))
        & (pl.col("gap_p_adjusted") < search_alpha(context.level))
        & (sign(context.metric) * pl.col("gap") < 0)
    )
    return found.with_columns(reversed=beaten.fill_null(False))


def _tested(p: float | None) -> str:
    return "" if p is None else words.p_equals(p)


def _verdict(row: Row) -> Cell:
    said = ["worse"] * row["worse"] + ["order reverses"] * row["reversed"]
    return Cell(", ".join(said), strong=True) if said else Cell("" if row["reliable"] else "too few events")


def _place(rows: pl.DataFrame) -> str:
    where = f"{rows['column'][0]} is {words.name(rows['segment'][0])}"
    return where + f", and in {words.plural(rows.height - 1, 'more segment')}" * (rows.height > 1)


def _reversal(context: ReportContext, rows: pl.DataFrame) -> Iterator[Finding]:
    for row in rows.head(1).to_dicts():
        gap = {"lower": row["gap_lower"], "upper": row["gap_upper"]}
        evidence = words.with_interval(
            f"{words.metric_name(context.metric)} {words.signed(row['gap'])}", gap, context.level
        )
        claim = f"Where {_place(rows)}, the order reverses: {context.best.name} is worse than {context.ranked[1].name}"
        yield Finding("reversal", "warning", claim, evidence, "segments")


def _weakness(context: ReportContext, rows: pl.DataFrame) -> Iterator[Finding]:
    for row in rows.head(1).to_dicts():
        evidence = words.with_interval(
            f"{words.metric_name(context.metric)} {words.number(row['value'])}", row, context.level
        )
        evidence += f", against {words.number(row['value'] - row['difference'])} elsewhere"
        yield Finding("segment", "warning", f"{row['model']} does worse where {_place(rows)}", evidence, "segments")
