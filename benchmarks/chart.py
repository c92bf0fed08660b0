"""Draw the README's chart from the table that `python -m benchmarks` prints: `... | python -m benchmarks.chart OUT`."""

import sys

import altair as alt
import polars as pl

from benchmarks.summary import read_table


def main():
    table = read_table(sys.stdin).filter(Input="plain", Interface="eager")
    table = table.select(
        job="Job", ratio=pl.col("Ratio").cast(float), text=pl.format("{}x {}", "Ratio", "Fastest peer")
    )
    axis = alt.Axis(values=[1, 2, 5, 10, 20, 50, 100], labelExpr="datum.value + 'x'")
    base = alt.Chart(table).encode(
        x=alt.X(
            "ratio", scale=alt.Scale(type="log", domain=[1, 600]), axis=axis, title="Times as fast as the fastest peer"
        ),
        y=alt.Y(
            "job",
            sort=table.sort("ratio", descending=True)["job"].to_list(),
            title=None,
            axis=alt.Axis(ticks=False, labelPadding=8),
        ),
    )
    chart = base.mark_bar(color="#0072b2", size=12).encode(x2=alt.datum(1)) + base.mark_text(align="left", dx=5).encode(
        text="text"
    )
    chart.properties(width=460, background="white").configure_view(stroke=None).save(sys.argv[1])


if __name__ == "__main__":
    main()
