"""The built-in classifiers: logistic regression, and the baselines that any model must beat."""

from polarseval.models.baselines import Majority, OneR
from polarseval.models.logistic import LogisticRegression

__all__ = ["LogisticRegression", "Majority", "OneR"]
