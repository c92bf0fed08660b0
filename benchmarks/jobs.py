"""The jobs: our call, each peer's call for the same answer, and the ratio that we aim for.

A peer's call takes the frame and the label as it needs it (`y`, an expression of 0 and 1), and returns the numbers that
`answer` takes from our result, or a function that works them out after the clock has stopped.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import polarbearings as pb
import polars as pl
import polars_ds as pds
import rapidstats as rs
from sklearn import calibration
from sklearn import metrics as sk

from benchmarks import data

CELLS = ["tn", "fp", "fn", "tp"]
RESAMPLES = 1000
ENGINES = ("in-memory", "streaming")


@dataclass
class Job:
    method: str
    arguments: tuple = ("y", "p")
    options: dict = field(default_factory=dict)
    peers: dict = field(default_factory=dict)
    answer: Callable = lambda result: result[:, -1]
    target: float = 2
    data: Callable | None = None  # by default, any binary variant
    probabilities: bool = False
    most_rows: int = 10**7
    tolerance: float = 1e-6


def columns(frame, y, *others):
    return frame.select(y.alias("y"), *others).get_columns()


def arrays(frame, y, *others):
    return [column.to_numpy() for column in columns(frame, y, *others)]


def flags(frame, y, *others):
    return columns(frame, y.cast(pl.Boolean), *others)


@dataclass
class Query:
    """A peer's lazy query, which is timed on both of polars' engines, and on a scan reads the file itself."""

    plan: Callable
    answer: Callable = lambda result: result[:, -1]

    def calls(self, frame, y):
        plan = partial(self.plan, frame.lazy(), y)
        return [lambda engine=engine: partial(self.answer, plan().collect(engine=engine)) for engine in ENGINES]


def selected(make, **answer):
    return Query(lambda frame, y: frame.select(make(y)), **answer)


def grouped(make, by):
    return Query(lambda frame, y: frame.group_by(by).agg(make(y)).sort(by))


def area(fpr, tpr):
    return abs(np.trapezoid(np.asarray(tpr), np.asarray(fpr)))


def label_peers(name, theirs, scikit):
    return {
        "scikit-learn": lambda f, y: scikit(*arrays(f, y, pl.col("p") >= 0.5)),
        "polarbearings": selected(lambda y: theirs(y, "p")),
        "rapidstats": lambda f, y: getattr(rs.metrics.confusion_matrix(*flags(f, y, pl.col("p") >= 0.5)), name),
    }


def grouped_auc(by):
    peers = {
        "polarbearings": grouped(lambda y: pb.roc_auc(y, "p"), by),
        "polars-ds": grouped(lambda y: pds.query_roc_auc(y, "p"), by),
    }
    # polars-ds answers for a group with one class, and calls its plugin once for each group.
    return Job("auc", options={"by": by}, peers=peers if by == "g" else {"polarbearings": peers["polarbearings"]})


def bootstrap():
    return rs.Bootstrap(RESAMPLES, seed=0)


RESAMPLED = {"ci": 0.95, "ci_method": "bootstrap", "resamples": RESAMPLES}
THRESHOLDED = {"score": "p", "threshold": 0.5}
RATES = {
    "accuracy": "acc",
    "precision": "precision",
    "recall": "tpr",
    "specificity": "tnr",
    "f1": "fbeta",
    "mcc": "mcc",
}

JOBS = {
    "AUC": Job(
        "auc",
        target=3,
        peers={
            "scikit-learn": lambda f, y: sk.roc_auc_score(*arrays(f, y, "p")),
            "rapidstats": lambda f, y: rs.metrics.roc_auc(*flags(f, y, "p")),
            "polarbearings": selected(lambda y: pb.roc_auc(y, "p")),
            "polars-ds": selected(lambda y: pds.query_roc_auc(y, "p")),
        },
    ),
    "average precision": Job(
        "average_precision",
        target=2.5,
        peers={
            "scikit-learn": lambda f, y: sk.average_precision_score(*arrays(f, y, "p")),
            "rapidstats": lambda f, y: rs.metrics.average_precision(*flags(f, y, "p")),
            "polarbearings": selected(lambda y: pb.average_precision(y, "p")),
        },
    ),
    "whole ROC curve": Job(
        "roc",
        target=3,
        answer=lambda result: partial(area, result["fpr"], result["tpr"]),
        peers={
            "scikit-learn": lambda f, y: partial(area, *sk.roc_curve(*arrays(f, y, "p"), drop_intermediate=False)[:2]),
            "polarbearings": Query(
                lambda f, y: pb.roc_curve(f.select(y.alias("y"), "p"), "y", "p"), lambda r: area(*r["fpr", "tpr"])
            ),
        },
    ),
    "weighted AUC": Job(
        "auc",
        options={"weight": "w"},
        peers={
            "scikit-learn": lambda f, y: sk.roc_auc_score(*arrays(f, y, "p"), sample_weight=f["w"].to_numpy()),
            "rapidstats": lambda f, y: rs.metrics.roc_auc(*flags(f, y, "p", "w")),
        },
    ),
    "AUC in 100 groups": grouped_auc("g"),
    "AUC in groups of 100 rows": grouped_auc("many"),
    "binary confusion": Job(
        "confusion",
        ("y",),
        THRESHOLDED,
        target=4,
        answer=lambda result: result["count"].sort(),
        peers={
            "scikit-learn": lambda f, y: np.sort(sk.confusion_matrix(*arrays(f, y, pl.col("p") >= 0.5)), axis=None),
            "polarbearings": selected(
                lambda y: pb.confusion_matrix(y, "p"), answer=lambda result: sorted(map(result.item().get, CELLS))
            ),
        },
    ),
    "accuracy": Job("accuracy", ("y",), THRESHOLDED, label_peers("acc", pb.accuracy, sk.accuracy_score)),
    "F1": Job("f1", ("y",), THRESHOLDED, label_peers("fbeta", pb.f1_score, sk.f1_score)),
    "MCC": Job("mcc", ("y",), THRESHOLDED, label_peers("mcc", pb.matthews_corrcoef, sk.matthews_corrcoef)),
    "F1 in 100 groups": Job(
        "f1", ("y",), THRESHOLDED | {"by": "g"}, {"polarbearings": grouped(lambda y: pb.f1_score(y, "p"), "g")}
    ),
    "log loss in 100 groups": Job(
        "log_loss",
        options={"by": "g"},
        probabilities=True,
        tolerance=1e-4,
        peers={"polarbearings": grouped(lambda y: pb.log_loss(y, "p"), "g")},
    ),
    "log loss": Job(
        "log_loss",
        target=4,
        probabilities=True,
        tolerance=1e-4,
        peers={
            "scikit-learn": lambda f, y: sk.log_loss(*arrays(f, y, "p")),
            "polarbearings": selected(lambda y: pb.log_loss(y, "p")),
            "polars-ds": selected(lambda y: pds.query_log_loss(y, "p")),
        },
    ),
    "Brier score": Job(
        "brier",
        probabilities=True,
        tolerance=1e-4,
        peers={
            "scikit-learn": lambda f, y: sk.brier_score_loss(*arrays(f, y, "p")),
            "polarbearings": selected(lambda y: pb.brier_score(y, "p")),
            "rapidstats": lambda f, y: rs.metrics.brier_loss(*flags(f, y, "p")),
        },
    ),
    "calibration table": Job(
        "calibration",
        probabilities=True,
        tolerance=0.05,  # the peers put a score on an edge in different bins
        peers={
            "scikit-learn": lambda f, y: calibration.calibration_curve(*arrays(f, y, "p"), n_bins=10)[0],
            "polarbearings": Query(
                lambda f, y: pb.calibration_curve(f.select(y.alias("y"), "p"), "y", "p", n_bins=10),
                lambda result: result["prob_true"].drop_nulls(),
            ),
        },
    ),
    "kappa, 10 classes": Job(
        "kappa",
        ("y", "d"),
        target=20,
        data=data.multiclass,
        peers={"scikit-learn": lambda f, y: sk.cohen_kappa_score(*arrays(f, y, "d"))},
    ),
    "macro F1, 1,000 classes": Job(
        "f1",
        ("y", "d"),
        {"average": "macro"},
        data=lambda rows: data.multiclass(rows, 1000),
        peers={"scikit-learn": lambda f, y: sk.f1_score(*arrays(f, y, "d"), average="macro")},
    ),
    "one-vs-rest AUC, 10 classes": Job(
        "auc",
        ("y", "ps"),
        {"average": "macro", "classes": list(range(data.CLASSES))},
        target=4,
        most_rows=2_000_000,
        data=lambda rows: data.multiclass(rows, scores=True),
        peers={
            "scikit-learn": lambda f, y: sk.roc_auc_score(*arrays(f, y, "ps"), multi_class="ovr"),
            "polars-ds": selected(
                lambda y: pds.query_multi_roc_auc(y, pl.col("ps").arr.to_list(), data.CLASSES, "macro")
            ),
        },
    ),
    "bootstrap AUC": Job(
        "auc",
        options=RESAMPLED,
        target=10,
        most_rows=100_000,
        tolerance=0.02,
        answer=lambda result: result.select("lower", "upper").row(0),
        peers={"rapidstats": lambda f, y: bootstrap().roc_auc(*flags(f, y, "p"))[::2]},
    ),
    "bootstrap label metrics": Job(
        "metrics",
        ("y",),
        {**THRESHOLDED, **RESAMPLED, "metrics": list(RATES)},
        target=50,
        most_rows=100_000,
        tolerance=0.1,
        answer=lambda result: result["upper"],
        peers={
            "rapidstats": lambda f, y: [
                getattr(found, name)[2]
                for found in [bootstrap().confusion_matrix(*flags(f, y, pl.col("p") >= 0.5))]
                for name in RATES.values()
            ]
        },
    ),
}
