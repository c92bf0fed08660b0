"""Classifier evaluation for polars. Importing this package adds `.eval` to frames and expressions."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

import polars as pl

from polarseval.errors import EvalError, EvalWarning

if TYPE_CHECKING:
    from polarseval.api.expression import ExprEval
    from polarseval.api.frame import Eval
    from polarseval.charts import embed
    from polarseval.decisions.calibrator import Calibrator
    from polarseval.decisions.expressions import cost_weights, decide
    from polarseval.engine.remote import tally
    from polarseval.experiments import Bootstrap632, Experiment, Holdout, KFold, LeaveOneOut
    from polarseval.metrics import catalog
    from polarseval.metrics.agreement import kappa_strength
    from polarseval.models import LogisticRegression, Majority, OneR
    from polarseval.report import Report

__version__ = "0.3.0"
__all__ = [
    "Bootstrap632",
    "Calibrator",
    "Eval",
    "EvalError",
    "EvalWarning",
    "Experiment",
    "ExprEval",
    "Holdout",
    "KFold",
    "LeaveOneOut",
    "LogisticRegression",
    "Majority",
    "OneR",
    "Report",
    "catalog",
    "cost_weights",
    "decide",
    "embed",
    "kappa_strength",
    "tally",
]

# Loaded on first use, so that importing polarseval costs next to nothing.
_HOMES = {
    "Calibrator": "decisions.calibrator",
    "Eval": "api.frame",
    "ExprEval": "api.expression",
    "Report": "report",
    "catalog": "metrics",
    "embed": "charts",
    "kappa_strength": "metrics.agreement",
    "tally": "engine.remote",
    **dict.fromkeys(["cost_weights", "decide"], "decisions.expressions"),
    **dict.fromkeys(["Bootstrap632", "Experiment", "Holdout", "KFold", "LeaveOneOut"], "experiments"),
    **dict.fromkeys(["LogisticRegression", "Majority", "OneR"], "models"),
}


def _load(name: str) -> Any:
    if name == "charts":
        return import_module("polarseval.charts")
    if name not in _HOMES:
        raise AttributeError(f"module 'polarseval' has no attribute {name!r}")
    return getattr(import_module(f"polarseval.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__


if not TYPE_CHECKING:
    __getattr__ = _load

    # Plain properties: polars' register_*_namespace caches the namespace on the frame, a cycle that keeps it alive.
    pl.DataFrame.eval = pl.LazyFrame.eval = property(lambda frame: _load("Eval")(frame))
    pl.Expr.eval = property(lambda label: _load("ExprEval")(label))
