"""scikit-learn's own checks of an estimator."""

import numpy as np
import pytest
from sklearn.utils.estimator_checks import check_estimator

from polarseval import EvalError, LogisticRegression, Majority, OneR

MODELS = [Majority(), OneR(), LogisticRegression(l2=1)]
X, Y = np.arange(12.0).reshape(6, 2), np.arange(6) % 2
# The checks that want scikit-learn's own class of error, or its wording, each with a call that must be refused.
OTHER_REFUSALS = {
    "check_estimators_unfitted": (lambda model: type(model)().predict(X), "not fitted"),
    "check_n_features_in_after_fitting": (lambda model: model.fit(X, Y).predict(X[:, :1]), "one column for each"),
    "check_complex_data": (lambda model: model.fit(X + 1j, Y), "complex"),
    "check_dtype_object": (lambda model: model.fit(np.full((6, 2), {}), Y), "dtype object"),
    "check_estimators_empty_data_messages": (lambda model: model.fit(X[:, :0], Y), "no features"),
    "check_classifiers_regression_target": (lambda model: model.fit(X, Y / 3), "fractional"),
    "check_supervised_y_2d": (lambda model: model.fit(X, Y[:, None]), "one value a row"),
    "check_fit2d_predict1d": (lambda model: model.fit(X, Y).predict(X[0]), "shape"),
    "check_requires_y_none": (lambda model: model.fit(X, None), "one value a row"),
}


@pytest.mark.filterwarnings("ignore:Estimator .* does not inherit")
@pytest.mark.parametrize("model", MODELS)
def test_all_other_checks_pass(model):
    expected = dict.fromkeys(OTHER_REFUSALS, "It is refused with an EvalError.")
    found = check_estimator(model, expected_failed_checks=expected, on_skip=None)
    assert sum(check["status"] == "passed" for check in found) > 40


@pytest.mark.parametrize("check", OTHER_REFUSALS)
@pytest.mark.parametrize("model", MODELS)
def test_the_exceptions_are_refused_in_our_words(model, check):
    call, words = OTHER_REFUSALS[check]
    with pytest.raises(EvalError, match=words):
        call(model)


def test_an_array_of_number_objects_is_read():
    model = LogisticRegression(l2=1)
    assert (model.fit(X.astype(object), Y).predict_proba(X) == model.fit(X, Y).predict_proba(X)).all()
