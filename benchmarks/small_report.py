"""Time a whole process that writes a report of 6,000 rows, beside one that saves a bare Altair bar chart as SVG.

python -m benchmarks.small_report
"""

import sys
import tempfile
from pathlib import Path

from benchmarks.report import OURS, measure, write_rows

BARE = """
import sys, altair as alt, polars as pl
bars = alt.Chart(pl.DataFrame({"a": ["x", "y"], "b": [1, 2]})).mark_bar().encode(x="a", y="b")
bars.save(sys.argv[2], format="svg")
"""
ROWS, REPEATS = 6000, 5


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        write_rows(data := Path(folder, "rows"), ROWS)
        for script in (BARE, OURS):
            measure(sys.executable, script, data, 1)  # compiles the modules
        bare, ours = (measure(sys.executable, script, data, REPEATS)[0] for script in (BARE, OURS))
    print(f"Bar chart {bare:.2f} s, report {ours:.2f} s: {ours / bare:.1f} times as long.")


if __name__ == "__main__":
    main()
