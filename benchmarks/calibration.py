"""Fitting calibrators on simulated rows, beside scikit-learn: `python -m benchmarks.calibration [--scale S]`.

Ours starts from a polars frame and includes its checks. scikit-learn gets arrays that were made beforehand, and the
fastest of its ways counts. The gap is the largest difference between the two calibrators' probabilities.
"""

import argparse

import numpy as np
import polars as pl
from scipy.special import expit, logit, softmax
from sklearn.calibration import _SigmoidCalibration, _TemperatureScaling
from sklearn.isotonic import IsotonicRegression
from sklearn.linear_model import LogisticRegression

import polarseval
from benchmarks.timing import timed

PROBES = 20_000


def one_score(rows):
    """Overconfident, and too high on the whole."""
    random = np.random.default_rng(0)
    truth = random.normal(-1, 1.5, rows)
    label, score = (random.random(rows) < expit(truth)).astype(np.int64), expit(1.6 * truth + 0.8)
    return pl.DataFrame({"label": label, "score": score}), label, score


def isotonic(scale):
    frame, label, score = one_score(int(5_000_000 * scale))
    return frame, {"IsotonicRegression": (lambda: IsotonicRegression().fit(score, label), score)}


def logistic(scale):
    frame, label, score = one_score(int(5_000_000 * scale))
    x = logit(score)
    # CalibratedClassifierCV fits the first of these.
    peers = {"sigmoid calibration": (lambda: _SigmoidCalibration().fit(x, label), x)}
    for solver in ("lbfgs", "newton-cholesky"):
        model = LogisticRegression(C=np.inf, solver=solver)
        peers[f"LogisticRegression, {solver}"] = (lambda model=model: model.fit(x[:, None], label), x[:, None])
    return frame, peers


def temperature(scale):
    random = np.random.default_rng(0)
    truth = random.normal(0, 2.5, (int(100_000 * scale), 100))
    label, score = (truth + random.gumbel(size=truth.shape)).argmax(axis=1), softmax(1.8 * truth, axis=1)
    frame = pl.DataFrame(score, [str(i) for i in range(100)]).select(label=label, score=pl.struct(pl.all()))
    # Its own conversion of probabilities adds 1e-12 to each, so it is given their logarithms.
    logits = np.log(score)
    return frame, {"temperature scaling": (lambda: _TemperatureScaling().fit(logits, label), logits)}


def row(job, target, scale):
    frame, peers = job(scale)
    ours = timed(lambda: polarseval.Eval(frame).calibrate(method=job.__name__))
    timings = {name: timed(fit) for name, (fit, _) in peers.items()}
    name = min(timings, key=lambda name: timings[name].seconds)
    peer, probes = timings[name], peers[name][1][:PROBES]
    theirs = peer.result.predict_proba(probes)[:, 1] if "Logistic" in name else peer.result.predict(probes)
    gap = np.abs(frame.head(PROBES).select(ours.result.expr()).unnest().to_numpy().squeeze() - theirs).max()
    applying = timed(lambda: frame.lazy().select(ours.result.expr()).collect())
    times = " | ".join(f"{1000 * each.seconds:,.0f}" for each in (applying, ours, peer))
    speed = f"{peer.seconds / ours.seconds:.1f}x | {target}x"
    return f"| {job.__name__} | {frame.height:,} | {times} | {name} | {speed} | {gap:.0e} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1.0, help="a factor for the number of rows")
    scale = parser.parse_args().scale
    print("| Method | Rows | Apply (ms) | Fit (ms) | scikit-learn's fit (ms) | Its way | Speed | Target | Gap |")
    print("|---|--:|--:|--:|--:|---|--:|--:|--:|")
    for job, target in ((isotonic, 4), (logistic, 4), (temperature, 2)):
        print(row(job, target, scale), flush=True)


if __name__ == "__main__":
    main()
