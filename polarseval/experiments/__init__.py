"""From a frame of features to a choice between classifiers: plans and cross-validation."""

from polarseval.experiments.experiment import Experiment
from polarseval.experiments.plans import Bootstrap632, Holdout, KFold, LeaveOneOut
from polarseval.experiments.regions import decision_grid

__all__ = ["Bootstrap632", "Experiment", "Holdout", "KFold", "LeaveOneOut", "decision_grid"]
