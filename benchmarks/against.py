"""Time this checkout beside another, such as the last release, and print this one's time over the other's.

Each checkout runs in a process of its own. They take turns, so that a busy machine slows both alike.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.__main__ import INTERFACES, our_call
from benchmarks.data import VARIANTS
from benchmarks.jobs import JOBS

ROOT = Path(__file__).parent.parent
TURNS = 7
# A quick call is repeated within a turn until it has run this long.
TURN_SECONDS = 0.05


def serve(path):
    """Answer each line [job, interface, rows] with the seconds that it takes, or null if there is no such call."""
    made = None
    for name, interface, rows in map(json.loads, sys.stdin):
        job = JOBS[name]
        if made != (wanted := (job.data or VARIANTS["plain"], min(rows, job.most_rows))):
            made, frame = wanted, wanted[0](wanted[1])
            frame.select(frame.columns[:8]).write_parquet(path)
        call, times = our_call(job, frame, interface, path, {}), []
        while call and sum(times) < TURN_SECONDS:
            start = time.perf_counter()
            call()
            times.append(time.perf_counter() - start)
        print(json.dumps(statistics.median(times) if times else None), flush=True)


def start(checkout, path):
    """The benchmarks are this checkout's on both sides, and the package is the given checkout's."""
    code = f"import sys; sys.path.insert(0, {str(checkout)!r}); import polarseval; sys.path.insert(0, {str(ROOT)!r})"
    code += f"\nfrom benchmarks.against import serve; serve({str(path)!r})"
    return subprocess.Popen([sys.executable, "-c", code], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def ask(worker, *question):
    print(json.dumps(question), file=worker.stdin, flush=True)
    return json.loads(worker.stdout.readline())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--jobs", nargs="+", default=[""], help="parts of job names")
    arguments = parser.parse_args()
    print("| Job |", " | ".join(INTERFACES), "|\n" + "|---" * (len(INTERFACES) + 1) + "|")
    with (
        tempfile.TemporaryDirectory() as folder,
        start(ROOT, Path(folder) / "ours") as ours,
        start(arguments.checkout.resolve(), Path(folder) / "theirs") as theirs,
    ):
        for name in (name for name in JOBS if any(part in name for part in arguments.jobs)):
            cells = []
            for interface in INTERFACES:
                turns = [[ask(side, name, interface, arguments.rows) for side in (ours, theirs)] for _ in range(TURNS)]
                new, old = (None if None in side else statistics.median(side) for side in zip(*turns, strict=True))
                cells.append(f"{new / old:.2f} ({new * 1e3:.3g} ms)" if new else "")
            print("|", name, "|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
