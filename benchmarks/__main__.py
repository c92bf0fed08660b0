"""Time polarseval beside its peers in one run, check that the answers agree, and print the ratios as Markdown."""

import argparse
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import polars as pl

import polarseval
from benchmarks import data
from benchmarks.data import VARIANTS
from benchmarks.jobs import JOBS, Query
from benchmarks.timing import peak_megabytes, timed
from polarseval.numeric import sorting

INTERFACES = ("eager", "lazy", "scan", "expression")
# scikit-learn is slowest by far on large inputs, so past this it runs only on the plain one.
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


def peer_timing(call, frame, label):
    calls = call.calls(frame, label) if isinstance(call, Query) else [lambda: call(frame, label)]
    return min(map(timed, calls), key=lambda timing: timing.seconds)


def on_a_scan(job, seconds, frame, label, path):
    """Each peer's time on the file: it reads the columns first, or where that is faster, scans them itself."""
    used = [c for c in frame.columns if c in (*job.arguments, *map(str, job.options.values()))]
    reading = timed(lambda: pl.read_parquet(path, columns=used)).seconds
    scans = {
        peer: peer_timing(call, pl.scan_parquet(path), label).seconds
        for peer, call in job.peers.items()
        if isinstance(call, Query)
    }
    return {peer: min(own + reading, scans.get(peer, np.inf)) for peer, own in seconds.items()}


def compare(name, job, variant, frame, arguments, path):
    """Rows of the table for one job on one input, and the peers that disagree."""
    positive = data.positive(frame)
    label = pl.col("y") == positive["positive"] if positive else pl.col("y")
    peers = {
        peer: peer_timing(call, frame, label)
        for peer, call in job.peers.items()
        if peer != "scikit-learn" or variant == "plain" or frame.height <= SCIKIT_ROWS
    }
    for interface in arguments.interfaces:
        if not (call := our_call(job, frame, interface, path, positive)):
            continue
        memory, ours = peak_megabytes(call), timed(call)
        seconds = {peer: timing.seconds for peer, timing in peers.items()}
        seconds = on_a_scan(job, seconds, frame, label, path) if interface == "scan" else seconds
        fastest = min(seconds, key=seconds.get)
        mine = numbers(job.answer(ours.result))
        known = np.isfinite(mine)
        differing = [
            peer
            for peer, theirs in peers.items()
            if (answer := numbers(theirs.result)).shape != mine.shape
            or not np.allclose(answer[known], mine[known], job.tolerance)
        ]
        theirs, scikit = seconds[fastest], seconds.get("scikit-learn")
        cells = [
            name,
            variant,
            f"{frame.height:,}",
            interface,
            f"{ours.seconds * 1e3:.2f}",
            f"{memory:.0f}",
            fastest,
            f"{theirs * 1e3:.2f}",
        ]
        cells += [
            f"{theirs / ours.seconds:.1f}",
            f"{job.target:g}",
            f"{scikit / ours.seconds:.1f}" if scikit else "",
        ]
        yield [*cells, "differs from " + ", ".join(differing) if differing else "yes"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", nargs="+", type=int, default=[10_000_000])
    parser.add_argument("--jobs", nargs="+", default=[""], help="job names, or parts of them")
    parser.add_argument(
        "--inputs", nargs="+", default=["plain"], help=f"'all', or parts of: {'; '.join(VARIANTS)}".replace("%", "%%")
    )
    parser.add_argument("--interfaces", nargs="+", default=["eager"], choices=INTERFACES)
    parser.add_argument("--polars-sort", action="store_true", help="as on processors where numpy sorts slowly")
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
        "MB",
        "Fastest peer",
        "Peer ms",
        "Ratio",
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
