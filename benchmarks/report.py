"""Time a whole process that reads Parquet and writes a report, beside skore and Evidently. The data is simulated.

    python -m benchmarks.report [--rows 1000000 10000000] [--skore PYTHON] [--evidently PYTHON]

Each peer needs its own environment: `pip install skore pyarrow`, and `pip install evidently "pandas<3.1" pyarrow`.
They run on the first size. skore reports on one model, and Evidently takes the two as its current and reference data.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from argparse import ArgumentParser
from pathlib import Path

import numpy as np
import polars as pl

PART = 5_000_000
OURS = """
import sys, polars as pl, polarseval
pl.scan_parquet(sys.argv[1]).eval.report(
    "label", score=["old", "new"], segments=["region", "plan"], costs={"fn": 4, "fp": 1}
).save(sys.argv[2])
"""
EVIDENTLY = """
import sys, pandas as pd
from evidently import BinaryClassification, DataDefinition, Dataset, Report
from evidently.presets import ClassificationPreset
rows = pd.read_parquet(sys.argv[1])
definition = DataDefinition(classification=[BinaryClassification(target="label", prediction_probas="score")])
new, old = (
    Dataset.from_pandas(rows[["label", name]].rename(columns={name: "score"}), data_definition=definition)
    for name in ("new", "old")
)
Report([ClassificationPreset()]).run(new, old).save_html(sys.argv[2])
"""
SKORE = """
import sys, numpy as np, pandas as pd, skore
from sklearn.base import BaseEstimator, ClassifierMixin
class Scored(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        self.classes_ = np.array([0, 1])
        return self
    def predict_proba(self, X):
        return np.column_stack([1 - X["new"], X["new"]])
    def predict(self, X):
        return (X["new"].to_numpy() >= 0.5).astype(int)
rows = pd.read_parquet(sys.argv[1], columns=["label", "new"])
report = skore.EstimatorReport(Scored().fit(None, None), X_test=rows[["new"]], y_test=rows["label"], pos_label=1)
with open(sys.argv[2], "w") as page:
    page.write(report.metrics.summarize().frame().to_string())
    for display in (report.metrics.roc, report.metrics.precision_recall, report.metrics.confusion_matrix):
        display().plot().savefig(page, format="svg")
"""
NO_TELEMETRY = {"DO_NOT_TRACK": "1", "EVIDENTLY_DISABLE_TELEMETRY": "1", "MPLBACKEND": "svg"}


def write_rows(folder: Path, rows: int) -> None:
    folder.mkdir()
    for start in range(0, rows, PART):
        rng, size = np.random.default_rng(start), min(PART, rows - start)
        label = rng.random(size) < 0.3
        columns = {"label": label.astype(np.int8)}
        for name, apart in (("old", 1.2), ("new", 1.5)):
            columns[name] = 1 / (1 + np.exp(np.log(7 / 3) - apart * (apart * (label - 0.5) + rng.normal(size=size))))
        for name, values in (("region", 8), ("plan", 3)):
            columns[name] = pl.Series([f"{name} {i}" for i in range(values)]).gather(rng.integers(0, values, size))
        pl.DataFrame(columns).write_parquet(folder / f"{start}.parquet")


def measure(python: str, script: str, data: Path, repeats: int) -> tuple[list[float], float, float]:
    """The seconds of each run, the peak memory in MB, and the size of the HTML in KB."""
    page, seconds, peak = data.with_suffix(".html"), [], 0
    # Both get to keep their compiled modules, as an ordinary install does. A first run, which is not timed, makes them.
    compiled = {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(data.with_name("compiled"))}
    environment = os.environ | NO_TELEMETRY | compiled
    for _ in range(repeats + 1):
        start = time.perf_counter()
        process = subprocess.Popen([python, "-c", script, data, page], env=environment)
        _, process.returncode, usage = os.wait4(process.pid, 0)
        if process.returncode:
            sys.exit(f"The report failed under {python}.")
        seconds.append(time.perf_counter() - start)
        peak = max(peak, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024))
    return seconds[1:], peak / 1e6, page.stat().st_size / 1e3


def spread(seconds: list[float]) -> str:
    return f"{statistics.median(seconds):.2f} ({min(seconds):.2f} to {max(seconds):.2f})"


def main() -> None:
    parser = ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--rows", type=int, nargs="+", default=[1_000_000, 10_000_000])
    for peer in ("skore", "evidently"):
        parser.add_argument(f"--{peer}", metavar="PYTHON", help=f"the Python of an environment that has {peer}")
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    runs = [("polarseval", sys.executable, OURS, rows) for rows in options.rows]
    peers = ("skore", options.skore, SKORE), ("Evidently", options.evidently, EVIDENTLY)
    runs[1:1] = [(*peer, options.rows[0]) for peer in peers if peer[1]]
    print("| Report | Rows | Seconds | Against the first | Peak MB | HTML KB |\n|---|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        first = None
        for name, python, script, rows in runs:
            if not (data := Path(folder, str(rows))).exists():
                write_rows(data, rows)
            seconds, peak, size = measure(python, script, data, options.repeats)
            first = first or statistics.median(seconds)
            ratio = statistics.median(seconds) / first
            print(f"| {name} | {rows:,} | {spread(seconds)} | {ratio:.1f}x | {peak:,.0f} | {size:,.0f} |", flush=True)


if __name__ == "__main__":
    main()
