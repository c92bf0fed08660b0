"""Costs from a column: how often their intervals hold on simulated heavy-tailed amounts, and how long they take.

Run `python -m benchmarks.costs [coverage|unequal|speed] [seed]`.
"""

import statistics
import sys
import timeit
from collections.abc import Callable

import numpy as np
import polars as pl

import polarseval

STUDIES = 300
COSTS = {"fn": "amount", "fp": 5}
# Each kind of amount, with a mean of 100.
AMOUNTS: dict[str, Callable[[np.random.Generator, int], np.ndarray]] = {
    "exponential": lambda rng, n: rng.exponential(100, n),
    "lognormal 1": lambda rng, n: 100 * rng.lognormal(-0.5, 1, n),
    "lognormal 2": lambda rng, n: 100 * rng.lognormal(-2, 2, n),
    "Pareto 1.5": lambda rng, n: 100 / 3 * (1 + rng.pareto(1.5, n)),
}


def simulate(rng: np.random.Generator, amounts: str, rows: int, studies: int = 1) -> pl.DataFrame:
    """A tenth are positive, and score 1.5 standard deviations higher under both of two equal models."""
    size = rows * studies
    label = rng.random(size) < 0.1
    shared = 1.5 * label + 0.8 * rng.normal(size=size)
    scores = {name: shared + 0.6 * rng.normal(size=size) for name in ("score", "other")}
    keys = {"study": np.arange(size) // rows, "part": rng.random(size) < 0.2}
    return pl.DataFrame({"label": label, "amount": AMOUNTS[amounts](rng, size), **scores, **keys})


def true_cost(threshold: np.ndarray | float) -> np.ndarray:
    from scipy.special import ndtr

    return np.asarray(0.1 * 100 * ndtr(threshold - 1.5) + 0.9 * 5 * ndtr(-threshold))


def held(found: pl.DataFrame, truth: np.ndarray | float, prefix: str = "") -> float:
    return float(np.mean((found[f"{prefix}lower"].to_numpy() <= truth) & (truth <= found[f"{prefix}upper"].to_numpy())))


def coverage(seed: int) -> None:
    rng, grid, lines = np.random.default_rng(seed), np.linspace(-3, 3, 6001), []
    for amounts in AMOUNTS:
        for rows in (200, 2000):
            frame = simulate(rng, amounts, rows, STUDIES)
            each, given = polarseval.Eval(frame), {"costs": COSTS, "by": "study", "ci": 0.95}
            line = {"amounts": amounts, "rows": rows}
            for method, more in {"auto": {}, "wald": {}, "bootstrap": {"resamples": 200}}.items():
                if method != "bootstrap" or rows == 200:
                    found = each.metrics(metrics="cost", threshold=1, ci_method=method, **given, **more)
                    line[method] = held(found, true_cost(1))
            best = each.best_threshold(criterion="cost", **given)
            line["threshold"] = held(best, grid[true_cost(grid).argmin()])
            line["its cost"] = held(best, true_cost(best["threshold"].to_numpy()), "value_")
            line["compare"] = held(each.compare(score=["score", "other"], metric="cost", threshold=1, **given), 0)
            parts = each.segments(segments="part", metric="cost", threshold=1, **given)
            line["segments"] = 1 - (parts["p_adjusted"] < 0.05).sum() / parts.height
            lines.append(line)
    with pl.Config(tbl_cols=-1, tbl_width_chars=120, float_precision=3, tbl_hide_column_data_types=True):
        print(f"The share of {STUDIES} studies in which a 95% interval holds, or a 5% test raises no false alarm")
        print(pl.DataFrame(lines))


def unequal(seed: int) -> None:
    """Two models whose costs truly differ, since one flags from a higher score and so misses more of the amounts."""
    rng, cuts, lines = np.random.default_rng(seed), {"score": -0.5, "other": 1.0}, []
    truth = true_cost(cuts["score"]) - true_cost(cuts["other"])
    for amounts in AMOUNTS:
        each, line = polarseval.Eval(simulate(rng, amounts, 500, STUDIES)), {"amounts": amounts}
        for test, more in {"auto": {}, "bootstrap": {"resamples": 200}}.items():
            given = {"metric": "cost", "costs": COSTS, "threshold": cuts, "by": "study", "test": test, **more}
            line[test] = held(each.compare(score=[*cuts], **given), truth)
        lines.append(line)
    with pl.Config(float_precision=3, tbl_hide_column_data_types=True):
        print(f"The share of {STUDIES} studies of 500 rows in which the 95% interval of the difference holds")
        print(pl.DataFrame(lines))


def speed(seed: int) -> None:
    from sklearn.metrics import confusion_matrix_at_thresholds

    frame = simulate(np.random.default_rng(seed), "lognormal 1", 2_000_000)
    label, score, amount = (frame[name].to_numpy() for name in ("label", "score", "amount"))

    def peer() -> float:
        _, alarms, missed, _, thresholds = confusion_matrix_at_thresholds(
            label, score, sample_weight=np.where(label, amount, 5)
        )
        return float(thresholds[(alarms + missed).argmin()])

    def ours() -> float:
        return float(polarseval.Eval(frame).best_threshold(criterion="cost", costs=COSTS)["threshold"].item())

    assert ours() == peer()
    own, other = (statistics.median(timeit.repeat(job, number=1, repeat=5)) for job in (ours, peer))
    print(
        f"The cheapest threshold of 2M rows: {own * 1e3:.0f} ms, scikit-learn {other * 1e3:.0f} ms, {other / own:.1f}x"
    )


if __name__ == "__main__":
    study, seed = [*sys.argv[1:], *["speed", "0"][len(sys.argv) - 1 :]]
    {"coverage": coverage, "unequal": unequal, "speed": speed}[study](int(seed))
