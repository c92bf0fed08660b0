"""Time every public method and chart as rows, groups and models grow, and what intervals and extra metrics cost."""

import argparse
import subprocess
import sys
import tempfile
from collections import defaultdict
from contextlib import suppress
from functools import partial
from pathlib import Path
from statistics import median

import polars as pl

import polarseval
from benchmarks import data
from benchmarks.timing import peak_megabytes, timed

INTERFACES = ("Eager", "Lazy", "Scan", "Expression", "Chart", "Command")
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
    return timed(call, budget=0.05).seconds * 1e3


def calls(frame, path, positive):
    """Every job through every interface: its name, the interface and the call."""
    for name, own in CALLS.items():
        options = own | positive
        yield name, "Eager", partial(getattr(frame.eval, name), "y", **options)
        for interface, source in (("Lazy", frame.lazy()), ("Scan", pl.scan_parquet(path))):
            yield name, interface, lambda n=name, o=options, s=source: getattr(s.eval, n)("y", **o).collect()
        if hasattr(polarseval.ExprEval, name):
            yield name, "Expression", frame.lazy().select(getattr(pl.col("y").eval, name)(**options)).collect
    for name, options in CHARTS.items():
        if hasattr(frame.eval.plot, name):
            yield name, "Chart", lambda n=name, o=options: getattr(frame.eval.plot, n)("y", **o, **positive).to_dict()
    yield "agreement", "Eager", lambda: frame.eval.agreement([pl.col("p") >= 0.5, pl.col("q") >= 0.5])
    yield "decide", "Expression", lambda: frame.select(polarseval.decide("p", costs={"fn": 4}))
    yield "cost_weights", "Expression", lambda: frame.select(polarseval.cost_weights("y", costs={"fn": 4}, **positive))
    yield "tally", "Eager", lambda: polarseval.tally(frame, "y", score="p", digits=3)
    for interface, source in (("Eager", frame), ("Scan", pl.scan_parquet(path))):
        yield "report", interface, lambda s=source: s.eval.report("y", segments="g", **MODELS, **positive).to_html()
    shared = [path, "--label", "y", "--score", "p", *(x for name in positive.values() for x in ("--positive", name))]
    report = ["--score", "q", "--segment", "g", "-o", path.with_suffix(".html")]
    for name, more in (("metrics", []), ("report", report)):
        command = [sys.executable, "-m", "polarseval.cli", name, *shared, *more]
        yield name, "Command", partial(subprocess.run, command, check=True, capture_output=True)


def timings(frame, path, interfaces=INTERFACES):
    """Milliseconds by method and interface, less the calls that the input does not suit, such as losses of margins."""
    frame.select(frame.columns[:8]).write_parquet(path)
    found = defaultdict(dict)
    for name, interface, call in calls(frame, path, data.positive(frame)):
        with suppress(polarseval.EvalError):
            if interface in interfaces:
                found[name][interface] = milliseconds(call), call
    return found


def by_rows(sizes, path):
    for rows in sizes:
        found = timings(data.binary(rows), path)
        header(f"ms, {rows:,} rows", *INTERFACES, "MB")
        for name, each in found.items():
            memory = peak_megabytes(next(iter(each.values()))[1])
            row(name, *(each[interface][0] if interface in each else "" for interface in INTERFACES), f"{memory:.0f}")


def by_inputs(rows, path):
    """For each input, the calls that it slows most."""
    plain, *others = (
        {(name, interface): ms for name, each in found.items() for interface, (ms, _) in each.items()}
        for found in (timings(make(rows), path, INTERFACES[:-1]) for make in data.VARIANTS.values())
    )
    header("Input", "Median", "Worst", "Worst call")
    for variant, found in zip([*data.VARIANTS][1:], others, strict=True):
        slower = {key: ms / plain[key] for key, ms in found.items()}
        worst = max(slower, key=slower.get)
        row(variant, median(slower.values()), slower[worst], f"{worst[0]}, {worst[1].lower()}")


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
    parser.add_argument("--parts", nargs="+", default=["methods", "ratios"], choices=["methods", "ratios", "inputs"])
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if "methods" in arguments.parts:
            by_rows(arguments.rows, Path(folder) / "rows.parquet")
        if "inputs" in arguments.parts:
            by_inputs(arguments.rows[-1], Path(folder) / "rows.parquet")
    if "ratios" in arguments.parts:
        ratios(arguments.rows[-1])


if __name__ == "__main__":
    main()
