"""What reaches a model's fit."""

import numpy as np
import polars as pl
import pytest
import sklearn
from numpy.testing import assert_allclose
from sklearn import model_selection
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import AdaBoostClassifier, BaggingClassifier, StackingClassifier, VotingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import ExtraTreeClassifier

import polarseval
from polarseval import Bootstrap632, EvalError, Holdout, KFold

AB = ["a", "b"]


def piped(model):
    return make_pipeline(FunctionTransformer(np.asarray), model)


def first_fold(frame, model, **options):
    """The scores of the first 150 rows, by a fit to the rest."""
    run = frame.eval.cross_validate({"m": model}, "y", AB, plan=model_selection.KFold(2), **options)
    return run.predictions["m_score"][:150]


@pytest.fixture
def weighted(rows):
    return rows.with_columns(w=pl.col("y") * 6 + 1.0)


def second_half(frame):
    half = frame[150:]
    return half[AB], half["y"].to_numpy(), (half["w"] / half["w"].mean()).to_numpy()


WRAPPERS = {
    "alone": lambda wrap: wrap(GaussianNB()),
    "boosting": lambda wrap: wrap(AdaBoostClassifier(n_estimators=3, random_state=0)),
    "built in": lambda wrap: wrap(polarseval.LogisticRegression()),
    "search": lambda wrap: GridSearchCV(wrap(GaussianNB()), {}, cv=2),
    "search inside": lambda wrap: wrap(GridSearchCV(GaussianNB(), {}, cv=2)),
    "calibration": lambda wrap: CalibratedClassifierCV(wrap(GaussianNB()), cv=2),
    "voting": lambda wrap: VotingClassifier([("a", wrap(GaussianNB())), ("b", "drop")], voting="soft"),
    "stacking": lambda wrap: StackingClassifier([("a", wrap(GaussianNB()))], cv=2),
}


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_weights_pass_through_wrappers_and_pipelines(weighted, wrapper, routing):
    x, y, weights = second_half(weighted)
    want = WRAPPERS[wrapper](lambda model: model).fit(x, y, sample_weight=weights).predict_proba(weighted[:150][AB])
    with sklearn.config_context(enable_metadata_routing=routing):
        assert_allclose(first_fold(weighted, WRAPPERS[wrapper](piped), weight="w"), want[:, 1])


def test_a_search_over_a_pipeline_chooses_by_weighted_results(weighted):
    """Unweighted, it would choose the priors that favour the commoner class."""
    search = GridSearchCV(piped(GaussianNB()), {"gaussiannb__priors": [[0.7, 0.3], [0.2, 0.8]]})
    want = GaussianNB(priors=[0.2, 0.8]).fit(*second_half(weighted)).predict_proba(weighted[:150][AB])
    assert_allclose(first_fold(weighted, search, weight="w"), want[:, 1])


@pytest.mark.parametrize("jobs", [1, 2])
def test_the_callers_routing_is_followed(weighted, jobs):
    x, y, weights = second_half(weighted)
    with sklearn.config_context(enable_metadata_routing=True):
        steps = (step.set_fit_request(sample_weight=True) for step in (StandardScaler(), LogisticRegression(C=0.01)))
        model = make_pipeline(*steps)
        found = first_fold(weighted, model, weight="w", jobs=jobs)
        assert_allclose(found, model.fit(x, y, sample_weight=weights).predict_proba(weighted[:150][AB])[:, 1])


def test_a_search_gets_a_bootstraps_repeats_as_weights(rows):
    def scores(model):
        return rows.eval.cross_validate({"m": model}, "y", AB, plan=Bootstrap632(2)).all_predictions["m_score"]

    class Strict(GaussianNB):
        def fit(self, X, y, sample_weight=None):
            assert not X.is_duplicated().any()
            return super().fit(X, y, sample_weight)

    assert_allclose(scores(GridSearchCV(Strict(), {}, cv=2)), scores(GaussianNB()), rtol=1e-6)


@pytest.mark.parametrize("options", [{"costs": {"fn": 5, "fp": 1}}, {"plan": Bootstrap632(2)}])
def test_a_search_that_takes_no_weights_is_not_given_a_row_twice(rows, options):
    with pytest.raises(EvalError, match="would leak"):
        rows.eval.cross_validate(GridSearchCV(piped(KNeighborsClassifier()), {}), "y", AB, **options)


@pytest.mark.parametrize("classes", [3, 4])
@pytest.mark.parametrize(
    "model",
    [
        SVC(decision_function_shape="ovo"),
        piped(SVC(decision_function_shape="ovo")),
        GridSearchCV(SVC(), {"decision_function_shape": ["ovo"]}),
        piped(GridSearchCV(SVC(), {"decision_function_shape": ["ovo"]})),
    ],
)
def test_an_svm_gives_margins_of_classes_not_of_pairs(model, classes):
    y = np.arange(120) % classes
    frame = pl.DataFrame(9 * np.eye(classes)[y] + np.random.default_rng(0).normal(size=(120, classes)))
    run = frame.with_columns(label=y).eval.cross_validate(model, plan=Holdout())
    assert run.estimate("auc_macro")["value"].item() == 1


@pytest.mark.parametrize("model", [piped(ExtraTreeClassifier()), BaggingClassifier(n_estimators=2)])
def test_the_plan_seeds_a_model_that_has_no_seed(rows, model):
    first, second = (rows.eval.cross_validate(model, "y", AB, plan=KFold(2)).predictions for _ in range(2))
    assert first.equals(second)


def test_a_models_own_seed_stays(rows):
    model = ExtraTreeClassifier(random_state=3)
    want = sklearn.clone(model).fit(rows[150:][AB], rows["y"][150:]).predict_proba(rows[:150][AB])
    assert_allclose(first_fold(rows, model), want[:, 1])
