"""Time every public method and chart as rows, groups and models grow, and what intervals and extra metrics cost."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import polars as pl

import polarseval
from benchmarks import data
from benchmarks.timing import peak_megabytes, timed

MODELS = {"score": ["p", "q"]}
CALLS = {
    **{
        name: {"score": "p"}
        for name in ("accuracy", "precision", "recall", "specificity", "f1", "kappa", "mcc", "confusion", "per_class")
    },
    **{name: {"score": "p"} for name in ("auc", "average_precision", "log_loss", "brier", "metrics")},
    **{
        name: {"score": "p"}
        for name in (
            "roc",
            "pr",
            "det",
            "gains",
            "thresholds",
            "calibration",
            "cost_curve",
            "decision_curve",
            "best_threshold",
        )
    },
    "compare": MODELS,
    "segments": {"score": "p", "segments": "g"},
    "fairness": {"score": "p", "group": "g"},
}
CHARTS = CALLS | {"lift": {"score": "p"}, "scores": {"score": "p"}}
TWENTY = [
    *("accuracy", "balanced_accuracy", "precision", "recall", "specificity", "npv", "fpr", "fnr", "f1", "jaccard"),
    *("kappa", "mcc", "youden", "g_mean", "auc", "gini", "ks", "average_precision", "log_loss", "brier"),
]


def row(*cells):
    print("|", " | ".join(f"{cell:,.2f}" if isinstance(cell, float) else cell for cell in cells), "|", flush=True)


def header(*cells):
    print()
    row(*cells)
    print("|---" * len(cells) + "|")


def milliseconds(call):
    return timed(call).seconds * 1e3


def calls(frame, path):
    """Every job through every interface, by name."""
    for name, options in CALLS.items():
        yield name, "eager", lambda n=name, o=options: getattr(frame.eval, n)("y", **o)
        yield name, "scan", lambda n=name, o=options: getattr(pl.scan_parquet(path).eval, n)("y", **o).collect()
    for name, options in CHARTS.items():
        if hasattr(frame.eval.plot, name):
            yield name, "chart", lambda n=name, o=options: getattr(frame.eval.plot, n)("y", **o).to_dict()
    decisions = [pl.col("y"), (pl.col("p") >= 0.5).cast(int), (pl.col("q") >= 0.5).cast(int)]
    yield "agreement", "eager", lambda: frame.eval.agreement(decisions)
    yield "decide", "expression", lambda: frame.select(polarseval.decide("p", costs={"fn": 4}))
    yield "cost_weights", "expression", lambda: frame.select(polarseval.cost_weights("y", costs={"fn": 4}))
    yield "tally", "eager", lambda: polarseval.tally(frame, "y", score="p", digits=3)
    yield "report", "eager", lambda: frame.eval.report("y", segments="g", **MODELS).to_html()
    command = [sys.executable, "-m", "polarseval.cli", "metrics", path, "--label", "y", "--score", "p"]
    yield "metrics", "command line", lambda: subprocess.run(command, check=True, capture_output=True)


def by_rows(sizes, path):
    found = {}
    for rows in sizes:
        frame = data.binary(rows)
        frame.write_parquet(path)
        for name, interface, call in calls(frame, path):
            found.setdefault((name, interface), []).append(milliseconds(call))
            if rows == sizes[-1]:
                found[name, interface].append(f"{peak_megabytes(call):.0f}")
    header("Method", "Interface", *(f"ms, {rows:,} rows" for rows in sizes), "MB")
    for key, cells in found.items():
        row(*key, *cells)


def ratios(rows):
    frame, classes = data.binary(rows), data.multiclass(rows // 5, scores=True)

    def metrics(names, source=frame, **options):
        return milliseconds(lambda: source.eval.metrics("y", metrics=names, **{"score": "p"} | options))

    header("Job", "ms", "Against", "ms", "Ratio")

    def compared(job, time, against, base):
        row(job, time, against, base, time / base)

    compared("Twenty metrics", metrics(TWENTY), "the dearest alone", max(metrics(name) for name in TWENTY[-6:]))
    for name in ("recall", "mcc", "auc", "average_precision", "log_loss"):
        compared(f"{name} with an interval", metrics(name, ci=0.95), "the estimate", metrics(name))
    each = {"source": classes, "score": "ps", "classes": range(data.CLASSES)}
    compared(
        "auc_macro with an interval",
        metrics("auc_macro", ci=0.95, **each),
        "the estimate",
        metrics("auc_macro", **each),
    )
    compared(
        "AUC", metrics("auc"), "sorting the scores", milliseconds(lambda: frame.lazy().select("p").sort("p").collect())
    )
    tenth = data.binary(rows // 10)
    compared("AUC", metrics("auc"), "a tenth of the rows", metrics("auc", tenth))
    compared(
        "AUC in groups", metrics("auc", by="many"), "a tenth of the rows and groups", metrics("auc", tenth, by="many")
    )
    models = [(pl.col("p") ** (1 + i / 20)).alias(f"p{i}") for i in range(20)]
    wide, names = tenth.with_columns(models), [f"p{i}" for i in range(20)]
    compared("AUC of 20 models", metrics("auc", wide, score=names), "2 models", metrics("auc", wide, score=names[:2]))

    code = "import time, polars; start = time.perf_counter(); import polarseval; print(time.perf_counter() - start)"
    seconds = min(float(subprocess.check_output([sys.executable, "-c", code])) for _ in range(5))
    print(f"\nimport polarseval after polars: {seconds * 1e3:.1f} ms")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", nargs="+", type=int, default=[1000, 100_000, 10_000_000])
    parser.add_argument("--parts", nargs="+", default=["methods", "ratios"])
    arguments = parser.parse_args()
    if "methods" in arguments.parts:
        with tempfile.TemporaryDirectory() as folder:
            by_rows(arguments.rows, Path(folder) / "rows.parquet")
    if "ratios" in arguments.parts:
        ratios(arguments.rows[-1])


if __name__ == "__main__":
    main()
