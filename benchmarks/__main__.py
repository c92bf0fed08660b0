"""Time polarseval beside its peers in one run, check that the answers agree, and print the ratios as Markdown.

A time is the median of at least five runs. A ratio's range sets each side's slowest run against the other's fastest.
"""

import argparse
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import polarseval
from benchmarks import data
from benchmarks.data import VARIANTS
from benchmarks.jobs import JOBS, Query
from benchmarks.timing import fastest, peak_megabytes, race, span, timed
from polarseval.numeric import sorting

INTERFACES = ("eager", "lazy", "scan", "expression")
SCIKIT = ("scikit-learn", 0)
# scikit-learn is slowest by far on large inputs, so past this it runs only if asked for, or as the only peer.
SCIKIT_ROWS = 100_000


def our_call(job, frame, interface, path, positive):
    options = job.options | positive
    if interface == "expression":
        if not hasattr(polarseval.ExprEval, job.method) or "ci" in options:
            return None
        by = options.pop("by", None)
        expr = getattr(pl.col(job.arguments[0]).eval, job.method)(*job.arguments[1:], **options)
        return (frame.lazy().group_by(by).agg(expr).sort(by) if by else frame.lazy().select(expr)).collect
    if interface == "eager":
        return lambda: getattr(frame.eval, job.method)(*job.arguments, **options)
    source = pl.scan_parquet(path) if interface == "scan" else frame.lazy()
    return lambda: getattr(source.eval, job.method)(*job.arguments, **options).collect()


def numbers(answer):
    return np.asarray(answer() if callable(answer) else answer, float).ravel()


def peer_calls(peers, frame, label):
    """Each way to call each peer, by its name and a number."""
    return {
        (peer, i): each
        for peer, call in peers.items()
        for i, each in enumerate(call.calls(frame, label) if isinstance(call, Query) else [partial(call, frame, label)])
    }


def on_a_scan(job, timings, frame, label, path):
    """The peers' times on the file: they read the columns first, or scan them themselves."""
    used = [c for c in frame.columns if c in (*job.arguments, *map(str, job.options.values()))]
    reading = timed(lambda: pl.read_parquet(path, columns=used))
    found = {way: timing.after(reading) for way, timing in timings.items()}
    queries = {peer: call for peer, call in job.peers.items() if isinstance(call, Query)}
    scans = race(peer_calls(queries, pl.scan_parquet(path), label)) if queries else {}
    return found | {(*way, "scan"): timing for way, timing in scans.items()}


def compare(name, job, variant, frame, arguments, path):
    """Rows of the table for one job on one input."""
    positive = data.positive(frame)
    label = pl.col("y") == positive["positive"] if positive else pl.col("y")
    with_scikit = arguments.scikit_learn or frame.height <= SCIKIT_ROWS or len(job.peers) == 1
    entrants = {peer: call for peer, call in job.peers.items() if peer != SCIKIT[0] or with_scikit}
    peers = race(peer_calls(entrants, frame, label), [SCIKIT])
    for interface in arguments.interfaces:
        if not (call := our_call(job, frame, interface, path, positive)):
            continue
        memory, ours = peak_megabytes(call), timed(call)
        timings = on_a_scan(job, peers, frame, label, path) if interface == "scan" else peers
        theirs = timings[winner := fastest(timings)]
        mine = numbers(job.answer(ours.result))
        known = np.isfinite(mine)
        differing = {
            way[0]
            for way, timing in peers.items()
            if (answer := numbers(timing.result)).shape != mine.shape
            or not np.allclose(answer[known], mine[known], job.tolerance)
        }
        yield [
            name,
            variant,
            f"{frame.height:,}",
            interface,
            *milliseconds(ours),
            f"{memory:.0f}",
            winner[0],
            *milliseconds(theirs),
            f"{theirs.seconds / ours.seconds:.1f}",
            span(min(theirs.times) / max(ours.times), max(theirs.times) / min(ours.times)),
            f"{job.target:g}",
            f"{timings[SCIKIT].seconds / ours.seconds:.1f}" if SCIKIT in timings else "",
            "differs from " + ", ".join(sorted(differing)) if differing else "yes",
        ]


def milliseconds(timing):
    return f"{timing.seconds * 1e3:.2f}", span(min(timing.times) * 1e3, max(timing.times) * 1e3)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", nargs="+", type=int, default=[10_000_000])
    parser.add_argument("--jobs", nargs="+", default=[""], help="job names, or parts of them")
    parser.add_argument(
        "--inputs", nargs="+", default=["plain"], help=f"'all', or parts of: {'; '.join(VARIANTS)}".replace("%", "%%")
    )
    parser.add_argument("--interfaces", nargs="+", default=["eager"], choices=INTERFACES)
    parser.add_argument("--polars-sort", action="store_true", help="as on processors where numpy sorts slowly")
    parser.add_argument("--scikit-learn", action="store_true", help="time it on large inputs too")
    arguments = parser.parse_args()
    if arguments.polars_sort:
        sorting.numpy_is_faster = lambda: False
    warnings.simplefilter("ignore")
    header = [
        "Job",
        "Input",
        "Rows",
        "Interface",
        "ms",
        "ms range",
        "MB",
        "Fastest peer",
        "Peer ms",
        "Peer range",
        "Ratio",
        "Ratio range",
        "Target",
        "To scikit-learn",
        "Agrees",
    ]
    print("|", " | ".join(header), "|\n" + "|---" * len(header) + "|")
    agreed = True
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "rows.parquet"
        for rows in arguments.rows:
            for variant in (v for v in VARIANTS if any(part in v or part == "all" for part in arguments.inputs)):
                made = None
                for name, job in JOBS.items():
                    unfit = (job.data and variant != "plain") or (job.probabilities and variant == "signed margins")
                    if unfit or not any(name == x if x in JOBS else x in name for x in arguments.jobs):
                        continue
                    if made != (wanted := (job.data or VARIANTS[variant], min(rows, job.most_rows))):
                        made, frame = wanted, wanted[0](wanted[1])
                        if "scan" in arguments.interfaces:
                            frame.select(frame.columns[:8]).write_parquet(path)
                    for cells in compare(name, job, variant, frame, arguments, path):
                        print("|", " | ".join(cells), "|", flush=True)
                        agreed &= cells[-1] == "yes"
    return 0 if agreed else 1


if __name__ == "__main__":
    sys.exit(main())
