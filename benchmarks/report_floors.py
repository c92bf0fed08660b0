"""Time two reports beside their own floors. The data is simulated.

One is a whole process on 6,000 rows, beside a process that saves a bare Altair bar chart as SVG. The other is of 50,000
rows with 1,000 class scores, beside `metrics()` of the same.

python -m benchmarks.report_floors
"""

import sys
import tempfile
from pathlib import Path
from statistics import median
from timeit import repeat

import numpy as np
from scipy.special import softmax

import polarseval
from benchmarks.report import OURS, measure, spread, write_rows

BARE = """
import sys, altair as alt, polars as pl
bars = alt.Chart(pl.DataFrame({"a": ["x", "y"], "b": [1, 2]})).mark_bar().encode(x="a", y="b")
bars.save(sys.argv[2], format="svg")
"""
REPEATS = 5


def show(name, ours, floor):
    print(f"{name}: {spread(ours)} s against {spread(floor)} s, {median(ours) / median(floor):.1f} times", flush=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        write_rows(data := Path(folder, "rows"), 6000)
        show("6,000 rows", *(measure(sys.executable, script, data, REPEATS)[0] for script in (OURS, BARE)))
    rng, rows, classes = np.random.default_rng(0), 50_000, 1000
    label, margins = rng.integers(0, classes, rows), rng.standard_normal((rows, classes), np.float32)
    margins[np.arange(rows), label] += 4
    many = polarseval.Eval({"label": label, "score": softmax(margins, axis=1)})
    calls = (lambda: many.report(classes=range(classes)).to_html()), (lambda: many.metrics(classes=range(classes)))
    show("1,000 classes", *(repeat(call, number=1, repeat=REPEATS) for call in calls))


if __name__ == "__main__":
    main()
