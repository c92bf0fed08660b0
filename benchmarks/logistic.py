"""Logistic regression on simulated rows, beside its peers: `python -m benchmarks.logistic [--rows N] [--features N]`.

Ours is timed with its standard errors, from a polars frame. Each peer gets its own best input, made beforehand, and
is timed without standard errors unless its name says so. A peer counts only if its coefficients are within ACCURACY
standard errors of a tightly converged statsmodels fit.
"""

import argparse
import sys

import glum
import numpy as np
import polars as pl
import polars_ds as pds
import statsmodels.api as sm
from sklearn.linear_model import LogisticRegression

import polarseval
from benchmarks.timing import timed

TARGET = 2.5
ACCURACY = 0.01
OURS = "polarseval, with errors"


def simulated(rows, features):
    random = np.random.default_rng(0)
    x = random.normal(size=(rows, features))
    logit = x @ random.normal(0, 0.4, features) - 1
    return x, (random.random(rows) < 1 / (1 + np.exp(-logit))).astype(np.int64)


def contenders(x, y):
    """Each gives the coefficients, intercept first, and any standard errors."""
    frame = pl.DataFrame(x, orient="row")
    label, with_ones = pl.Series("y", y), sm.add_constant(x)
    whole = frame.with_columns(label.cast(pl.Float64))

    def ours():
        table = polarseval.LogisticRegression().fit(frame, label).coefficients()
        return table["coefficient"].to_numpy(), table["std_error"].to_numpy()

    def polars_ds():
        fit = pds.logistic_reg(*frame.columns, target="y", add_bias=True, tol=1e-6)
        return np.roll(whole.select(fit).item().to_numpy(), 1), None

    def scikit_learn(solver):
        model = LogisticRegression(C=np.inf, solver=solver, tol=1e-6).fit(x, y)
        return np.append(model.intercept_, model.coef_), None

    def glum_fit():
        model = glum.GeneralizedLinearRegressor(family="binomial", alpha=0).fit(x, y)
        return np.append(model.intercept_, model.coef_), None

    def statsmodels():
        fit = sm.Logit(y, with_ones, check_rank=False).fit(disp=False, tol=1e-10)
        return fit.params, fit.bse

    return {
        "statsmodels, with errors": statsmodels,
        OURS: ours,
        "polars-ds": polars_ds,
        "scikit-learn lbfgs": lambda: scikit_learn("lbfgs"),
        "scikit-learn newton-cholesky": lambda: scikit_learn("newton-cholesky"),
        "glum": glum_fit,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--features", type=int, default=20)
    args = parser.parse_args()
    timings = {name: timed(fit) for name, fit in contenders(*simulated(args.rows, args.features)).items()}
    truth, errors = timings["statsmodels, with errors"].result
    gaps = {name: np.abs((timing.result[0] - truth) / errors).max() for name, timing in timings.items()}
    print("| Fit | Time (ms) | Largest gap (standard errors) |\n|---|--:|--:|")
    for name, timing in sorted(timings.items(), key=lambda each: each[1].seconds):
        print(f"| {name} | {1000 * timing.seconds:,.0f} | {gaps[name]:.0e} |")
    ours = timings.pop(OURS)
    fastest = min((name for name in timings if gaps[name] <= ACCURACY), key=lambda name: timings[name].seconds)
    error_gap = np.abs(ours.result[1] / errors - 1).max()
    print(f"\n{timings[fastest].seconds / ours.seconds:.1f}x {fastest} (target {TARGET}x).")
    print(f"Standard errors differ from those of statsmodels by at most {error_gap:.0e} of their size.")
    return 0 if gaps[OURS] <= ACCURACY and error_gap <= 1e-5 else 1


if __name__ == "__main__":
    sys.exit(main())
