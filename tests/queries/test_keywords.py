"""Each keyword is shown, is used or refused, and is copied at the call."""

import inspect
import pydoc

import polars as pl
import pytest

import polarseval
from polarseval import EvalError
from polarseval.api.plots import Plot
from tests import samples

FRAME = samples.binary()
METHODS = [
    (owner, name)
    for owner in (polarseval.Eval, polarseval.ExprEval, Plot)
    for name, _ in inspect.getmembers(owner, inspect.isfunction)
    if not name.startswith("_")
]
CHANGED = {
    "threshold": 0.3,
    "logits": True,
    "cluster": "c",
    "ci_method": "wald",
    "resamples": 500,
    "seed": 5,
    "beta": 3,
    "costs": {"fn": 9},
    "fpr_range": (0, 0.3),
    "tpr_range": (0.6, 1),
    "k": 7,
    "bins": 3,
    "binning": "quantile",
}
CALLS = {
    "auc": {},
    "accuracy": {"prediction": "prediction"},
    "f1": {"score": "score", "ci": 0.9},
    "kappa": {"ci": 0.9, "ci_method": "bootstrap", "resamples": 40},
    "metrics": {"score": "score"},
    "per_class": {},
    "confusion": {},
    "roc": {},
    "calibration": {"binning": "isotonic"},
    "thresholds": {},
    "best_threshold": {"ci": 0.9},
    "compare": {"score": ["score", "other"], "metric": "log_loss"},
    "segments": {"score": "score", "segments": "g", "metric": "recall"},
}


@pytest.mark.parametrize(("owner", "name"), METHODS, ids=lambda each: getattr(each, "__name__", each))
def test_help_describes_every_keyword(owner, name):
    method = getattr(owner, name)
    text, parameters = inspect.getdoc(method), list(inspect.signature(method).parameters.values())[1:]
    assert all(each.kind != each.VAR_KEYWORD for each in parameters)
    assert [each.name for each in parameters if f"\n{each.name}\n    " not in text] == []
    assert "\nReturns\n" in text
    assert ">>> import polars" in text.partition("\nExamples\n")[2]


def test_help_shows_the_shared_keywords_with_their_defaults():
    assert "by=None, weight=None, count=None, missing='error', ci=None" in pydoc.render_doc(FRAME.eval.auc)


def test_an_unknown_keyword_gets_its_near_matches():
    with pytest.raises(EvalError, match=r"no option 'max_point'\. Did you mean 'max_points'"):
        FRAME.eval.roc(max_point=5)


@pytest.mark.parametrize("option", CHANGED)
@pytest.mark.parametrize("method", CALLS)
def test_an_option_changes_the_result_or_is_refused(method, option):
    call = getattr(FRAME.eval, method)
    try:
        found = call(**CALLS[method] | {option: CHANGED[option]})
    except EvalError as refusal:
        assert option in str(refusal)  # noqa: PT017
    else:
        # The sigmoid keeps the order of the scores, which is all that an AUC sees.
        assert (method, option) == ("auc", "logits") or not found.equals(call(**CALLS[method]))


@pytest.mark.parametrize(
    ("option", "call"),
    [
        ("score", lambda: FRAME.eval.accuracy("label", "prediction", score="score")),
        ("prediction", lambda: FRAME.eval.metrics("label", "prediction", score="score", metrics="auc")),
        ("unknown", lambda: FRAME.eval.f1(score="score", unknown="wrong")),
        ("weighting", lambda: FRAME.eval.metrics(metrics="mcc", weighting="linear")),
        ("max_points", lambda: FRAME.eval.gains(bins=10, max_points=20)),
        ("max_points", lambda: FRAME.eval.thresholds(at=[0.5], max_points=20)),
        ("beta", lambda: FRAME.select(pl.col("label").eval.metric("f1", beta=2))),
        ("k", lambda: FRAME.eval.report(k=5)),
        ("test_share", lambda: FRAME.eval.compare_runs("w", model="g", run="c", test="paired_t", test_share=0.1)),
        ("rope", lambda: FRAME.eval.compare_runs("w", model="g", run="c", test="wilcoxon", rope=0.1)),
        ("threshold", lambda: polarseval.tally(FRAME, score="score", threshold=0.3)),
        ("digits", lambda: polarseval.tally(FRAME, prediction="prediction", digits=3)),
    ],
)
def test_the_refusal_names_what_does_use_the_option(option, call):
    with pytest.raises(EvalError, match=f"{option}= would change nothing in this call. It is for .{{10}}"):
        call()


def test_a_plan_keeps_the_arguments_that_it_was_given():
    costs, at, floors, classes = {"fn": 4}, [0.3], {"recall": 0.9}, [0, 1]

    def plans():
        rows = FRAME.lazy()
        return [
            rows.eval.metrics(metrics="cost", costs=costs, classes=classes),
            rows.eval.thresholds(at=at),
            rows.eval.best_threshold(at_least=floors),
            rows.select(pl.col("label").eval.metric("cost", costs=costs)),
            rows.select(polarseval.decide("score", costs=costs, classes=classes)),
            rows.select(polarseval.cost_weights("label", costs=costs)),
        ]

    expected, made = pl.collect_all(plans()), plans()
    costs["fn"], at[0], floors["recall"], classes[1] = 50, 0.8, 0.1, 7
    for plan, result in zip(made, expected, strict=True):
        samples.assert_same(plan.collect(), result)
