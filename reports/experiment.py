"""An SVM, logistic regression and 1R on the Wisconsin breast cancer data that scikit-learn ships: experiment.html."""

from pathlib import Path

import polars as pl
from sklearn.datasets import load_breast_cancer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import polarseval

FEATURES = ["mean radius", "mean texture", "mean smoothness", "mean concavity", "mean symmetry"]


def main():
    cancer = load_breast_cancer()
    tumours = pl.DataFrame(cancer.data, list(cancer.feature_names)).with_columns(
        # In hundredths, so that an odds ratio is for a step that occurs.
        pl.col(FEATURES[2:]) * 100,
        diagnosis=cancer.target_names[cancer.target],
    )
    models = {
        "SVM": make_pipeline(StandardScaler(), SVC()),
        "logistic": polarseval.LogisticRegression(l2=0.1),
        "1R": polarseval.OneR(),
    }
    run = polarseval.Eval(tumours).cross_validate(
        models, "diagnosis", FEATURES, plan=polarseval.KFold(10), positive="malignant"
    )
    report = run.report(metric="accuracy", title="Which classifier finds malignant tumours?")
    report.save(Path(__file__).with_suffix(".html"))


if __name__ == "__main__":
    main()
