import numpy as np
import polars as pl
import pytest
from scipy import ndimage
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from polarseval import EvalError, LogisticRegression
from polarseval.experiments import decision_grid


@pytest.fixture
def ring():
    random = np.random.default_rng(0)
    angle, inside = random.uniform(0, 2 * np.pi, 300), np.arange(300) % 2 == 0
    radius = np.where(inside, random.uniform(0, 1, 300), random.uniform(2, 3, 300))
    return pl.DataFrame({"u": radius * np.cos(angle), "v": 5 + radius * np.sin(angle), "label": inside})


@pytest.mark.parametrize(
    "model",
    [
        LogisticRegression(l2=0.1, degree=2),
        GaussianNB(),
        SVC(),
        DecisionTreeClassifier(random_state=0),
        KNeighborsClassifier(3),
    ],
)
def test_the_boundary_closes_around_the_middle_of_a_ring(ring, model):
    grid = decision_grid(ring, model.fit(ring.drop("label"), ring["label"]), resolution=41).grid
    inside = grid["prediction"].to_numpy().reshape(41, 41)
    assert inside[20, 20]
    assert ndimage.label(inside)[1] == 1
    assert inside.sum() == inside[1:-1, 1:-1].sum()


def test_axes_may_be_any_two_features_in_any_order(rows):
    model = LogisticRegression().fit(rows.drop("y"), rows["y"])
    grid, points, *names = decision_grid(rows.lazy(), model, "y", ["b", "a"], resolution=5, probability=True)
    typical = grid.select(b="x", a="y", noise=rows["noise"].sort()[150], kind=pl.lit(rows["kind"].mode()[0]))
    assert names == ["b", "a"]
    assert points["x"].to_list() == rows["b"].to_list()
    assert grid["probability"].to_list() == pytest.approx(model.predict_proba(typical).max(axis=1))


def test_a_model_fitted_on_an_array(ring):
    model = GaussianNB().fit(ring.drop("label").to_numpy(), ring["label"])
    grid = decision_grid(ring, model, "label", ["u", "v"], resolution=9).grid
    assert grid["prediction"].to_list() == model.predict(grid.select("x", "y").to_numpy()).tolist()


def test_refusals(ring):
    with pytest.raises(EvalError, match="Fit it"):
        decision_grid(ring, SVC(), "label", ["u", "v"])
    with pytest.raises(EvalError, match="two of the model's features"):
        decision_grid(ring, SVC(), "label", ["u"])
    with pytest.raises(EvalError, match="predict_proba"):
        decision_grid(ring, SVC(), "label", ["u", "v"], probability=True)
