"""How often the interval of `run.estimate` holds the truth: `python -m benchmarks.cross_validation [--seed N]`.

Every run draws its own design and simulated rows. The truth is the mean result of the fitted models on fresh rows.
Beside it stand the interval of the held-out rows alone, and Nadeau and Bengio's interval of the folds.
"""

import argparse

import numpy as np
import polars as pl
from scipy import stats
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

import polarseval

FRESH_ROWS = 40_000
LEARNERS = {
    "logistic": lambda: polarseval.LogisticRegression(l2=1),
    "15 neighbours": lambda: KNeighborsClassifier(15),
    "1 neighbour": lambda: KNeighborsClassifier(1),
    "full tree": lambda: DecisionTreeClassifier(random_state=0),
}
METRICS = ["accuracy", "f1", "mcc", "auc", "average_precision", "brier"]
CHOICES = {
    "learner": list(LEARNERS),
    "rows": [100, 300, 1000],
    "features": [2, 5, 12],
    "prevalence": [0.15, 0.3, 0.5],
    "signal": [0.0, 0.8, 1.6, 2.5],  # standard deviations between the classes
    "folds": [3, 5, 10, 20],
    "repeats": [1, 1, 3],
}


def simulate(random, rows, design):
    label = random.random(rows) < design["prevalence"]
    x = random.normal(size=(rows, design["features"]))
    x[:, :2] += design["signal"] / np.sqrt(2) * label[:, None]
    return x, label


def trial(random):
    """A row for each metric of one drawn design."""
    design = {name: values[random.integers(len(values))] for name, values in CHOICES.items()}
    splits, fresh = design["folds"] * design["repeats"], []

    class Watched:
        """The learner, which also scores some fresh rows after each fit."""

        def fit(self, X, y):
            self.model = LEARNERS[design["learner"]]().fit(X.to_numpy(), y)
            x, label = simulate(random, FRESH_ROWS // splits, design)
            score = self.model.predict_proba(x)[:, 1]
            fresh.append(pl.DataFrame({"fit": len(fresh), "label": label, "prediction": score > 0.5, "score": score}))

        def predict_proba(self, X):
            return self.model.predict_proba(X.to_numpy())

        def predict(self, X):
            return self.predict_proba(X)[:, 1] > 0.5

    x, label = simulate(random, design["rows"], design)
    plan = polarseval.KFold(design["folds"], design["repeats"])
    run = pl.DataFrame(x).with_columns(label=label).eval.cross_validate({"m": Watched()}, plan=plan)
    truths = pl.concat(fresh).eval.metrics("label", "prediction", score="score", metrics=METRICS, by="fit")
    alone = run.predictions.eval.metrics("label", "m", score="m_score", metrics=METRICS, ci=0.95)
    # Nadeau and Bengio's half width, in standard deviations of the folds' results.
    reach = stats.t.ppf(0.975, splits - 1) * np.sqrt(1 / splits + 1 / (design["folds"] - 1))
    mean, half = pl.mean("test"), reach * pl.std("test")
    folds = run.scores(METRICS).group_by("metric").agg(lower=mean - half, upper=mean + half)
    intervals = {"estimate": run.estimate(METRICS), "rows alone": alone, "Nadeau and Bengio": folds}
    found = pl.concat(x.select("metric", "lower", "upper", interval=pl.lit(name)) for name, x in intervals.items())
    found = found.join(truths.group_by("metric").agg(truth=pl.mean("value")), "metric", maintain_order="left")
    return found.with_columns(**{name: pl.lit(value) for name, value in design.items()})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    random = np.random.default_rng(args.seed)
    found = pl.concat(trial(random) for _ in range(args.runs)).drop_nulls()
    covered = 100 * pl.col("truth").is_between("lower", "upper").mean()
    width = (pl.col("upper") - pl.col("lower")).mean()
    with pl.Config(tbl_formatting="MARKDOWN", tbl_rows=-1, float_precision=3):
        print(found.group_by("interval", maintain_order=True).agg(pl.len(), covered=covered, width=width))
        ours = found.filter(interval="estimate").unpivot(["metric", *CHOICES], index=["truth", "lower", "upper"])
        print(ours.group_by("variable", "value").agg(pl.len(), covered=covered, width=width).sort("variable", "value"))


if __name__ == "__main__":
    main()
