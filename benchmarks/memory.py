"""Time and peak memory of whole processes on simulated Parquet files, under a spill budget. Linux only."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks import data
from benchmarks.report import spread

FILE_ROWS = 10_000_000
BUDGET_MB = 500
JOBS = {
    "Label metrics with intervals": "metrics('y', score='p', metrics=['accuracy', 'f1', 'mcc'], ci=0.95).collect()",
    "Exact AUC": "auc('y', 'p').collect()",
    "Default metrics with intervals": "metrics('y', score='p', ci=0.95).collect()",
    "ROC curve of 1,000 points": "roc('y', 'p', max_points=1000).collect()",
    "Report of two models and a segment": "report('y', score=['p', 'q'], segments='g').to_html()",
}
# The process reads its own high-water mark: that of a child starts from its parent's.
SCRIPT = """
import sys, polars as pl, polarseval
pl.scan_parquet(sys.argv[1:]).eval.{}
print(next(line for line in open("/proc/self/status") if line.startswith("VmHWM")).split()[1])
"""


def run(command):
    start = time.perf_counter()
    peak = subprocess.check_output(command, env=os.environ | {"POLARS_OOC_MEMORY_BUDGET_MB": str(BUDGET_MB)})
    return time.perf_counter() - start, int(peak)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", nargs="+", type=int, default=[20_000_000])
    parser.add_argument("--jobs", nargs="+", default=[""], help="parts of job names")
    parser.add_argument("--folder", type=Path, help="keep the files here between runs")
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()
    print("| Job | Rows | Seconds | Peak MB |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        files = [(arguments.folder or Path(scratch)) / f"{i}.parquet" for i in range(max(arguments.rows) // FILE_ROWS)]
        for i, path in enumerate(files):
            if not path.exists():
                data.binary(FILE_ROWS + i).head(FILE_ROWS).select("y", "p", "q", "g").write_parquet(path)
        for name, call in JOBS.items():
            for rows in arguments.rows if any(part in name for part in arguments.jobs) else ():
                command = [sys.executable, "-c", SCRIPT.format(call), *files[: rows // FILE_ROWS]]
                seconds, peaks = zip(*(run(command) for _ in range(arguments.repeats)), strict=True)
                print(f"| {name} | {rows:,} | {spread(seconds)} | {max(peaks) / 1000:,.0f} |", flush=True)


if __name__ == "__main__":
    main()
