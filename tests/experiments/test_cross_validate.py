import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn import metrics, model_selection
from sklearn.linear_model import LinearRegression, SGDClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from polarseval import Bootstrap632, EvalError, Holdout, KFold, LeaveOneOut, LogisticRegression, Majority, OneR

AB = ["a", "b"]


def pair():
    return {"logit": LogisticRegression(), "rule": OneR()}


class Nearest:
    """1-NN on one feature: the least that a model needs, and quick."""

    def fit(self, X, y):
        assert not hasattr(self, "x")
        self.x, self.y = X.to_numpy()[:, 0], y

    def predict(self, X):
        return self.y[np.abs(X.to_numpy()[:, :1] - self.x).argmin(axis=1)]


@pytest.mark.parametrize("model", [GaussianNB(), make_pipeline(StandardScaler(), SVC())])
@pytest.mark.parametrize(
    "plan",
    [
        model_selection.StratifiedKFold(4),
        model_selection.ShuffleSplit(3, random_state=0),
        model_selection.TimeSeriesSplit(3),
    ],
)
def test_scores_equal_scikit_learns(rows, model, plan):
    scoring = {"accuracy": "accuracy", "f1": "f1", "auc": "roc_auc", "average_precision": "average_precision"}
    want = model_selection.cross_validate(model, rows[AB], rows["y"], cv=plan, scoring=scoring, return_train_score=True)
    run = rows.eval.cross_validate(model, "y", AB, plan=plan)
    for (metric,), found in run.scores(list(scoring)).group_by("metric"):
        assert_allclose(found["test"], want[f"test_{metric}"])
        assert_allclose(found["train"], want[f"train_{metric}"])
    assert_allclose(run.estimate(["accuracy", "auc"])["value"], [want["test_accuracy"].mean(), want["test_auc"].mean()])


def test_class_scores_follow_their_names(three):
    plan, scoring = (
        model_selection.KFold(3),
        {"auc_macro": "roc_auc_ovr", "log_loss": "neg_log_loss", "f1_macro": "f1_macro"},
    )
    want = model_selection.cross_validate(GaussianNB(), three[AB], three["y"].to_numpy(), cv=plan, scoring=scoring)
    run = three.eval.cross_validate({"bayes": GaussianNB(), "svm": SVC()}, "y", plan=plan)
    for metric in scoring:
        assert_allclose(run.scores(metric).filter(model="bayes")["test"], np.abs(want[f"test_{metric}"]))
    assert run.predictions.schema["svm"] == three.schema["y"]
    assert run.compare()["metric"].item() == "accuracy"


@pytest.mark.parametrize("positive", ["go", "stay", None])
def test_margins_point_at_the_positive_class(rows, positive):
    frame = rows.with_columns(pl.col("y").replace_strict({0: "stay", 1: "go"}))
    run = frame.eval.cross_validate(SVC(), "y", AB, plan=KFold(3), positive=positive)
    found = dict(run.estimate().select("metric", "value").rows())
    assert found["auc" if positive else "auc_macro"] > 0.75
    assert "log_loss" not in found


def test_a_class_that_training_lacks_has_no_probability(three):
    frame = three.cast({"y": pl.String}).with_columns(pl.col("y").shift(fill_value="alone"))
    run = frame.eval.cross_validate({"m": Majority()}, "y", plan=KFold(3))
    assert run.predictions.filter(label="alone")["m_score"].item()["alone"] == 0


@pytest.mark.parametrize(
    "plan", [KFold(5), KFold(2, repeats=5), Holdout(), Holdout(repeats=5), LeaveOneOut(), Bootstrap632(10)]
)
def test_shuffled_labels_are_at_chance(plan):
    random, values = np.random.default_rng(0), []
    for _ in range(2 if plan == LeaveOneOut() else 6):
        frame = pl.DataFrame({"x": random.normal(size=300), "y": random.permutation(300) % 2})
        values.append(frame.eval.cross_validate(Nearest(), "y", plan=plan).estimate("accuracy")["value"].item())
    assert np.mean(values) == pytest.approx(0.5, abs=0.05)


def test_632_flatters_one_nearest_neighbour_and_plus_corrects_it():
    random = np.random.default_rng(0)
    frame = pl.DataFrame({"x": random.normal(size=1500), "y": random.permutation(1500) % 2})
    plain, plus = (
        frame.eval.cross_validate(KNeighborsClassifier(1), "y", plan=Bootstrap632(8, plus)).estimate(
            ["accuracy", "auc"]
        )
        for plus in (False, True)
    )
    assert_allclose(plain["value"], 0.632 * 0.5 + 0.368, atol=0.02)
    assert_allclose(plus["value"], 0.5, atol=0.03)


def test_632_plus_is_efron_and_tibshiranis_weighting(rows):
    run = rows.eval.cross_validate(Nearest(), "y", "a", plan=Bootstrap632(10))
    test = run.scores("error_rate")["test"].mean()
    trained = rows["y"][rows.eval.split("y", Bootstrap632(10)).filter(role="train")["row"]].mean()
    chance = rows["y"].mean() * (1 - trained) + (1 - rows["y"].mean()) * trained
    assert run.estimate("error_rate")["value"].item() == pytest.approx(0.632 / (1 - 0.368 * test / chance) * test)


def test_repeats_get_the_corrected_test(rows):
    run = rows.eval.cross_validate(pair(), "y", AB, plan=KFold(5, repeats=3))
    logit, rule = run.scores("accuracy")["test"].to_numpy().reshape(2, 15)
    error = np.sqrt((1 / 15 + 1 / 4) * np.var(logit - rule, ddof=1))
    found = run.compare("accuracy").row(0, named=True)
    assert found["p_value"] == pytest.approx(2 * stats.t.sf(abs(np.mean(logit - rule)) / error, 14))
    assert run.compare("accuracy", test="paired_t")["p_value"].item() == pytest.approx(
        stats.ttest_rel(logit, rule).pvalue
    )


@pytest.mark.parametrize(
    ("plan", "metric", "test"),
    [
        (Holdout(), "accuracy", "mcnemar"),
        (Holdout(), None, "wald"),
        (Holdout(group=pl.int_range(pl.len()) // 3), "accuracy", "wald"),
        (KFold(2, repeats=5), None, "corrected_t"),
        (Bootstrap632(4), None, "corrected_t"),
        (LeaveOneOut(), None, "corrected_t"),
        (LeaveOneOut(), "f1", "wald"),
    ],
)
def test_the_test_fits_the_plan(rows, plan, metric, test):
    found = rows.head(60).eval.cross_validate(pair(), "y", AB, plan=plan).compare(metric)
    assert found.select("model_a", "model_b", "test").rows() == [("logit", "rule", test)]
    assert found.columns == "model_a model_b metric difference lower upper statistic df p_value p_adjusted test".split()  # noqa: SIM905


def test_5x2cv_on_request(rows):
    run = rows.eval.cross_validate(pair(), "y", AB, plan=KFold(2, repeats=5))
    gaps = np.subtract(*run.scores("auc")["test"].to_numpy().reshape(2, 5, 2))
    assert run.compare(test="5x2cv")["statistic"].item() == pytest.approx(
        gaps[0, 0] / np.sqrt(gaps.var(axis=1, ddof=1).mean())
    )


def test_leave_one_out_pools_the_rows_but_not_their_ranks(rows):
    run = rows.head(40).eval.cross_validate({"m": GaussianNB()}, "y", AB, plan=LeaveOneOut())
    held = run.predictions
    assert run.estimate("f1")["value"].item() == pytest.approx(metrics.f1_score(held["label"], held["m"]))
    assert "auc" not in run.estimate()["metric"]
    with pytest.raises(EvalError, match="KFold"):
        run.estimate("auc")


@pytest.mark.parametrize("plan", [KFold(3, repeats=2), Holdout(repeats=3), Bootstrap632(3)])
def test_predictions_hold_each_tested_row_once(rows, plan):
    run = rows.eval.cross_validate(pair(), "y", AB, plan=plan)
    tested = rows.eval.split("y", plan).filter(role="test").drop("role")
    assert run.all_predictions.select(tested.columns).equals(tested)
    assert sorted(run.predictions["row"]) == sorted(set(tested["row"]))
    assert run.predictions.join(run.all_predictions, run.predictions.columns, "anti").is_empty()


def test_arguments_are_copied_at_the_call(rows):
    model, costs, classes = LogisticRegression(), {"fn": 5, "fp": 1}, [0, 1]
    run = rows.eval.cross_validate(model, "y", AB, plan=KFold(2), costs=costs, classes=classes)
    before = run.learning_curve(sizes=[0.5])
    model.l2, costs["fn"], classes[0] = 1e6, 50, 7
    assert run.learning_curve(sizes=[0.5]).equals(before)


def test_an_option_goes_to_the_metrics_that_read_it(rows):
    run = rows.eval.cross_validate({"m": OneR()}, "y", AB, plan=KFold(3), costs={"fn": 2, "fp": 1})
    y, predicted = run.predictions["label"], run.predictions["m"]
    want = [metrics.f1_score(y, predicted), metrics.fbeta_score(y, predicted, beta=3)]
    assert_allclose(run.estimate(["f1", "fbeta"], beta=3)["value"], want)


def test_predictions_are_held_out_and_threads_change_nothing(rows):
    model = SGDClassifier(warm_start=True, random_state=0).fit(rows[AB], rows["y"])
    before = model.coef_.copy()
    plan = model_selection.KFold(4)
    run = rows.eval.cross_validate({"m": model, "n": Nearest()}, "y", AB, plan=plan)
    assert_allclose(
        run.predictions["m_score"],
        model_selection.cross_val_predict(model, rows[AB], rows["y"], cv=plan, method="decision_function"),
    )
    assert (model.coef_ == before).all()
    assert run.predictions.equals(rows.lazy().eval.cross_validate(run.models, "y", AB, plan=plan, jobs=3).predictions)
    assert run.predictions.eval.compare("label", ["m", "n"]).height == 1
    assert run.scores("auc")["model"].unique().to_list() == ["m"]


@pytest.mark.parametrize(
    "model", [LogisticRegression(), make_pipeline(StandardScaler(), GaussianNB()), KNeighborsClassifier(25)]
)
def test_costs_change_the_training_part_only(rows, model):
    costs = {"fn": 8, "fp": 1}
    plain, costed = (rows.eval.cross_validate({"m": model}, "y", AB, plan=KFold(3), costs=c) for c in (None, costs))
    assert costed.predictions.select("fold", "row", "label").equals(plain.predictions.select("fold", "row", "label"))
    assert costed.estimate("cost")["value"].item() < 0.7 * plain.estimate("cost", costs=costs)["value"].item()


def test_weights_reach_the_fit_and_the_metrics(rows):
    frame = rows.select(*AB, "y", w=pl.col("noise").abs())
    run = frame.eval.cross_validate({"m": GaussianNB()}, "y", plan=model_selection.KFold(2), weight="w")
    train, test = frame[150:], frame[:150]
    want = GaussianNB().fit(train[AB], train["y"], train["w"].to_numpy()).score(test[AB], test["y"], test["w"])
    assert run.scores("accuracy")["test"][0] == pytest.approx(want)


def test_names_as_text_beat_the_majority():
    """Simulated passengers, of whom only the title tells."""
    random = np.random.default_rng(0)
    title = random.choice(["Mr.", "Mrs.", "Miss."], 400, p=[0.6, 0.2, 0.2])
    names = [f"Family{i // 2}, {each} Given{i % 90}" for i, each in enumerate(title)]
    frame = pl.DataFrame({"name": names, "y": random.random(400) < np.where(title == "Mr.", 0.15, 0.8)})
    models = {"words": LogisticRegression(l2=1, text=["name"], tfidf=True), "majority": Majority()}
    found = frame.eval.cross_validate(models, "y", plan=KFold(5)).compare("accuracy")
    assert found["lower"].item() > 0.05


def test_missing_features_are_the_models_to_handle_or_dropped(rows):
    frame = rows.with_columns(pl.col("a").shift(2))
    assert frame.eval.cross_validate(OneR(), "y", plan=KFold(2)).predictions.height == 300
    assert frame.eval.cross_validate(pair(), "y", plan=KFold(2), missing="drop").predictions["row"].min() == 2
    with pytest.raises(EvalError, match=r"'logit' failed in fold 1 of repeat 1.*'a' has \d missing"):
        frame.eval.cross_validate(pair(), "y", plan=KFold(2), jobs=2)


@pytest.mark.parametrize("features", [None, pl.selectors.numeric()])
def test_the_label_is_never_a_feature(rows, features):
    run = rows.eval.cross_validate(OneR(), (pl.col("y") == 1).alias("hit"), features, plan=KFold(2))
    assert run.estimate("accuracy")["value"].item() < 0.9


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda e: e.cross_validate(OneR(), "y", ["a", "y"]), "hold the label"),
        (lambda e: e.cross_validate(OneR(), "y", []), "no features"),
        (lambda e: e.cross_validate({}, "y"), "no models"),
        (lambda e: e.cross_validate({"m": OneR}, "y"), "an instance"),
        (lambda e: e.cross_validate({"fold": OneR()}, "y"), "clash"),
        (lambda e: e.cross_validate([OneR(), OneR(2)], "y"), "Name them"),
        (lambda e: e.cross_validate(LinearRegression(), "y", AB), "Give a classifier"),
        (lambda e: e.cross_validate(OneR(), "y", cost={}), "Did you mean 'costs'"),
        (lambda e: e.cross_validate(OneR(), "y", plan=Holdout()).compare(), "two or more models"),
        (lambda e: e.cross_validate(SVC(), "y", AB, plan=Holdout()).scores("log_loss"), "predict_proba"),
        (lambda e: e.learning_curve(OneR(), "y", sizes=[10, 100]), "shares"),
        (lambda e: e.learning_curve(OneR(), "y", bins=5), "bins="),
        (lambda e: e.cross_validate(pair(), "y").estimate("f1", beta=2), "beta="),
        (lambda e: e.cross_validate(pair(), "y").estimate(ci=None), "ci=None"),
        (lambda e: e.cross_validate(pair(), "y").scores("auc", costs={"fn": 2}), "costs="),
        (lambda e: e.cross_validate(pair(), "y").compare("auc", fpr_range=(0, 0.1)), "fpr_range="),
        (lambda e: e.cross_validate(pair(), "y").compare(test="5x2cv"), "five repeats of two folds"),
        (lambda e: e.cross_validate(pair(), "y").compare(rope=0.01), "rope="),
        (lambda e: e.cross_validate(pair(), "y").compare(test="bayes", alternative="less"), "alternative="),
        (lambda e: e.cross_validate(pair(), "y").compare(test="wilcoxon", ci=0.9), "ci="),
        (lambda e: e.cross_validate(pair(), "y", plan=Holdout()).compare(rope=0.01), "rope="),
    ],
)
def test_refusals(rows, call, words):
    with pytest.raises(EvalError, match=words):
        call(rows.eval)


def test_names_are_never_patterns(rows):
    odd = rows.rename({"a": "^a$", "kind": "*", "y": "^y$"})
    found = [frame.eval.cross_validate(pair(), frame.columns[-1], plan=KFold(2)).predictions for frame in (rows, odd)]
    assert found[0].equals(found[1])


def test_learning_curve_grows_nested_stratified_samples(rows):
    seen = []

    class Spy(Nearest):
        def fit(self, X, y):
            seen.append((set(X["a"]), y.mean()))
            super().fit(X, y)

    curve = rows.eval.learning_curve(Spy(), "y", "a", plan=Holdout(), sizes=[1, 0.1, 0.5])
    assert curve.select("rows", "train").rows() == [(20, 1), (100, 1), (200, 1)]
    assert seen[0][0] < seen[1][0] < seen[2][0]
    assert all(abs(share - rows["y"].mean()) <= 1 / len(values) for values, share in seen)


def test_learning_curve_ends_at_the_cross_validated_result(rows):
    model, plan = LogisticRegression(l2=1, degree=3), KFold(4)
    curve = rows.eval.learning_curve(model, "y", plan=plan, sizes=[0.1, 1], metric="log_loss")
    run = rows.eval.cross_validate(model, "y", plan=plan)
    assert curve["test"][1] == pytest.approx(run.estimate("log_loss")["value"].item())
    assert curve["train"][0] < curve["train"][1] < curve["test"][1] < curve["test"][0]
    assert curve.equals(run.learning_curve("log_loss", sizes=[0.1, 1]))


def test_needs_no_scikit_learn():
    program = """
import sys
sys.modules["sklearn"] = None
import polars as pl, polarseval as pe
df = pl.DataFrame({"x": range(20), "label": [0, 1] * 10})
print(df.eval.cross_validate([pe.LogisticRegression(), pe.OneR(), pe.Majority()], plan=pe.KFold(2)).compare().height)
"""
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "3\n"
