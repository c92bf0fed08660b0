"""From a frame of features to a choice between classifiers: plans, cross-validation and built-in models."""

from polarseval.experiments.baselines import Majority, OneR
from polarseval.experiments.experiment import Experiment
from polarseval.experiments.logistic import LogisticRegression
from polarseval.experiments.plans import Bootstrap632, Holdout, KFold, LeaveOneOut
from polarseval.experiments.regions import decision_grid

__all__ = [
    "Bootstrap632",
    "Experiment",
    "Holdout",
    "KFold",
    "LeaveOneOut",
    "LogisticRegression",
    "Majority",
    "OneR",
    "decision_grid",
]
