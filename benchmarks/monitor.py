"""`monitor` beside NannyML, on a simulated year: `python -m benchmarks.monitor --peer PYTHON`.

NannyML needs an environment of its own (`pip install nannyml statsmodels "pandas<3"`), whose interpreter is PYTHON.
Both get their frame in memory, and set four metrics and the scores' distribution by week against the first 13 weeks.
"""

import argparse
import json
import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

import polarseval  # noqa: F401
from benchmarks.timing import Timing, timed
from benchmarks.weak_spots.speed import seconds

PEER = """
import json, sys, time, warnings
import nannyml, pandas

warnings.simplefilter("ignore")
nannyml.disable_usage_logging()
rows = pandas.read_parquet(sys.argv[1]).sort_values("time", ignore_index=True)
reference, later = (rows[rows.reference == side].reset_index(drop=True) for side in (True, False))
weeks = {"timestamp_column_name": "time", "chunk_period": "W"}

def run():
    start = time.perf_counter()
    found = nannyml.PerformanceCalculator(
        ["roc_auc", "f1", "precision", "recall"], y_true="label", y_pred="prediction", y_pred_proba="score",
        problem_type="classification_binary", **weeks,
    ).fit(reference).calculate(later)
    drift = nannyml.UnivariateDriftCalculator(["score"], continuous_methods=["jensen_shannon"], **weeks)
    drift.fit(reference).calculate(later)
    return time.perf_counter() - start, found.to_df()["roc_auc", "value"].tolist()

runs = [run() for _ in range(5)]
print(json.dumps([[seconds for seconds, _ in runs], runs[0][1]]))
"""


def year(rows):
    """In the order of time, as a log is, and with one dead week."""
    random = np.random.default_rng(0)
    elapsed, odds = np.sort(random.integers(0, 364 * 86_400, rows)), random.normal(-1, 1.6, rows)
    score = 1 / (1 + np.exp(-np.where(elapsed // (7 * 86_400) == 30, random.permutation(odds), odds)))
    columns = {"label": (random.logistic(size=rows) < odds) * 1, "score": score, "prediction": (score >= 0.5) * 1}
    time = np.datetime64("2026-01-05", "us") + elapsed.astype("timedelta64[s]")
    return pl.DataFrame(columns | {"time": time, "reference": elapsed < 91 * 86_400})


def ours(frame):
    options = {"time": "time", "every": "1w", "reference": "reference", "score": "score"}
    return frame.eval.monitor("label", "prediction", metrics=["auc", "f1", "precision", "recall", "psi"], **options)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", help="a Python that has NannyML")
    parser.add_argument("--rows", type=int, default=1_000_000)
    args = parser.parse_args()
    frame = year(args.rows)
    ours(frame.gather_every(100))
    own = timed(lambda: ours(frame))
    print(f"polarseval: {seconds(own)} s")
    if args.peer:
        with tempfile.TemporaryDirectory() as folder:
            frame.write_parquet(path := Path(folder, "year.parquet"))
            quiet = os.environ | {"NML_DISABLE_USAGE_LOGGING": "1"}
            printed = subprocess.check_output([args.peer, "-c", PEER, path], env=quiet)
        peer = Timing(*json.loads(printed.splitlines()[-1]))
        np.testing.assert_allclose(own.result.filter(metric="auc")["value"], peer.result, rtol=1e-9)
        print(f"NannyML: {seconds(peer)} s, {peer.seconds / own.seconds:.1f} times as long")


if __name__ == "__main__":
    main()
