import pickle

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy.optimize import linprog
from scipy.special import expit
from sklearn import linear_model
from sklearn.base import clone, is_classifier
from sklearn.datasets import load_breast_cancer
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.preprocessing import PolynomialFeatures

from polarseval import EvalError, LogisticRegression, Majority, OneR


def fit(frame, weights=None, **options):
    return LogisticRegression(**options).fit(frame.drop("y"), frame["y"], weights)


def reference(l2):
    return linear_model.LogisticRegression(C=1 / l2, solver="newton-cg", tol=1e-10, max_iter=500)


def test_the_lecture_exam():
    exam = pl.DataFrame(
        {
            "lectures": [14, 12, 12, 10, 2, 4, 0, 1, 2, 8, 4, 0, 1],
            "grade": [3.0, 3.5, 4.0, 5.0, 4.5, 3.5, 3.0, 4.5, 3.0, 5.0, 3.0, 3.0, 3.5],
            "y": [1, 1, 0, 1, 1, 0, 0, 1, 0, 1, 0, 0, 0],
        }
    )
    assert_allclose(fit(exam).coefficients()["coefficient"], [-11.6403763, 0.24435701, 2.71092225], rtol=1e-7)


@pytest.mark.parametrize("weighted", [False, True])
def test_every_column_matches_statsmodels(rows, weighted):
    frame = rows.with_columns(noise=pl.col("noise") > 0)
    weights = np.random.default_rng(0).integers(0, 4, 300) if weighted else np.ones(300, int)
    x = frame.select(pl.lit(1.0), "a", "b", "noise", q=pl.col("kind") == "q", r=pl.col("kind") == "r").to_numpy()
    want = sm.Logit(frame["y"].to_numpy().repeat(weights), x.repeat(weights, axis=0)).fit(disp=False)
    model = fit(frame, weights if weighted else None)
    table = model.coefficients()
    assert table["term"].to_list() == ["intercept", "a", "b", "noise", "kind=q", "kind=r"]
    columns = [want.params, want.bse, want.tvalues, want.pvalues, np.exp(want.params), *np.exp(want.conf_int().T)]
    assert_allclose(table.drop("term").to_numpy().T, columns, rtol=1e-5)
    assert (model.log_likelihood_, model.aic_) == pytest.approx((want.llf, want.aic))
    assert_allclose(model.predict_proba(frame)[:, 1], want.predict(x))


def test_many_rows_go_through_a_sample_and_blocks():
    random = np.random.default_rng(0)
    x = random.normal(size=(150_000, 4)) * [1, 1, 1, 0]
    x[:12, 3] = 1
    y = random.random(len(x)) < 1 / (1 + np.exp(1 - x[:, 0]))
    want = sm.Logit(y, sm.add_constant(x)).fit(disp=False)
    table = LogisticRegression().fit(x, y).coefficients()
    assert_allclose(table["coefficient"], want.params, atol=1e-7)
    assert_allclose(table["std_error"], want.bse, rtol=1e-4)
    with pytest.raises(EvalError, match="'x3' separate"):
        LogisticRegression().fit(x, y | (x[:, 3] == 1))


def test_units_and_offsets_do_not_matter(rows):
    plain = fit(rows).coefficients()
    moved = fit(rows.with_columns(pl.col("a") * 1e-12, pl.col("b") * 100 + 1.7e9)).coefficients()
    assert_allclose(moved["z"][1:], plain["z"][1:], rtol=1e-6)


@pytest.mark.parametrize(("origin", "degree"), [(2012, 3), (2012, 5), (1.7e9, 2)])
def test_powers_of_a_number_far_from_zero(rows, origin, degree):
    near = rows.select("y", x=(3 * pl.col("a")).round())
    want = sm.Logit(near["y"].to_numpy(), np.vander(near["x"], degree + 1)).fit(disp=False)
    far = near.with_columns(pl.col("x") + origin)
    model = fit(far, degree=degree)
    assert_allclose(model.predict_proba(far)[:, 1], want.predict(), atol=1e-6)
    assert model.coefficients()["z"][-1] == pytest.approx(want.tvalues[0], rel=1e-4)


def test_products_are_reported_as_those_of_the_plain_features(rows, three):
    frame = three.select(pl.col("a") + 3, rows["kind"], pl.col("b") - 2, "y")
    powers = PolynomialFeatures(3).fit_transform(frame.select("a", "b").to_numpy())
    x = np.column_stack([powers[:, :2], frame["kind"] == "q", frame["kind"] == "r", powers[:, 2:]])
    want = sm.MNLogit(frame["y"].to_physical().to_numpy(), x).fit(disp=False)
    table = fit(frame, degree=3).coefficients()
    assert table["term"][4:9].to_list() == ["b", "a^2", "a*b", "b^2", "a^3"]
    assert_allclose(table["coefficient"], want.params.T.ravel(), rtol=1e-5)
    assert_allclose(table["std_error"], want.bse.T.ravel(), rtol=1e-5)


def test_a_weight_counts_as_rows_in_a_words_rarity():
    frame = pl.DataFrame({"t": ["good film", "good cast", "dull film", "dull plot"], "y": [1, 1, 0, 0]})
    options = {"l2": 1, "text": "t", "tfidf": True}
    weighted, repeated = fit(frame, [4, 1, 1, 2], **options), fit(frame[[0, 0, 0, 0, 1, 2, 3, 3]], **options)
    assert_allclose(weighted.predict_proba(frame), repeated.predict_proba(frame))


def test_an_outlier_on_its_own_side_is_no_separation(rows):
    outlier = rows.head(1).with_columns(a=1e7, y=pl.lit(1, pl.Int64))
    assert_allclose(fit(pl.concat([rows, outlier])).coefficients()["z"], fit(rows).coefficients()["z"], rtol=1e-4)


def test_multinomial_matches_statsmodels(three):
    want = sm.MNLogit(three["y"].to_physical().to_numpy(), sm.add_constant(three.drop("y").to_numpy())).fit(disp=False)
    model = fit(three)
    table = model.coefficients()
    assert table["class"].to_list() == ["mid"] * 3 + ["high"] * 3
    assert_allclose(table["coefficient"], want.params.T.ravel())
    assert_allclose(table["std_error"], want.bse.T.ravel(), rtol=1e-6)
    assert_allclose(three.lazy().select(model.expr()).collect()["score"].struct.unnest(), want.predict())
    assert model.classes_.tolist() == ["high", "low", "mid"]
    assert_allclose(model.predict_proba(three), want.predict()[:, [2, 0, 1]])


def test_positive_sets_one_class_against_the_rest(three):
    alone = fit(three.with_columns(pl.col("y") == "mid"))
    model = fit(three, positive="mid")
    assert_allclose(model.coefficients()["coefficient"], alone.coefficients()["coefficient"])
    assert_allclose(model.predict_proba(three).sum(axis=1), 1)


def test_only_the_sign_needs_a_positive_class(rows):
    frame = rows.with_columns(pl.col("y").replace_strict({0: "stay", 1: "go"}))
    assert_allclose(fit(frame).predict_proba(frame)[:, 0], fit(rows).predict_proba(rows)[:, 1])
    assert_allclose(fit(frame, positive="go").coefficients()["z"], fit(rows).coefficients()["z"])
    with pytest.raises(EvalError, match="positive="):
        fit(frame).coefficients()


@pytest.mark.parametrize("degree", [1, 3])
def test_l2_and_degree_match_scikit_learn(rows, three, degree):
    weights = np.random.default_rng(0).exponential(3, 300)
    for frame in (rows.select("a", "b", "y"), three):
        x = PolynomialFeatures(degree, include_bias=False).fit_transform(frame.drop("y").to_numpy())
        want = reference(5).fit(x, frame["y"].to_numpy(), weights).predict_proba(x)
        assert_allclose(fit(frame, weights, l2=5, degree=degree).predict_proba(frame), want, atol=1e-7)


@pytest.mark.parametrize("tfidf", [False, True])
@pytest.mark.parametrize(("vocabulary", "classes"), [(12, 2), (80, 2), (80, 3), (900, 2), (900, 3)])
def test_text_matches_scikit_learn(vocabulary, classes, tfidf):
    random = np.random.default_rng(0)
    texts = [
        ", ".join(f"Żó{word}" for word in random.integers(vocabulary, size=size)) for size in random.poisson(4, 260)
    ]
    frame = pl.DataFrame({"^t$": texts, "y": random.integers(classes, size=260)})
    words = (TfidfVectorizer if tfidf else CountVectorizer)().fit(texts[:200])
    want = reference(1).fit(words.transform(texts[:200]), frame["y"][:200]).predict_proba(words.transform(texts))
    model = LogisticRegression(l2=1, text="^t$", tfidf=tfidf).fit(frame[:200, :1], frame["y"][:200])
    assert_allclose(model.predict_proba(frame), want, atol=1e-5)


def test_many_terms_of_unlike_scales_reach_the_maximum():
    x, y = load_breast_cancer(return_X_y=True)
    x = x[:, :24]
    beta = LogisticRegression(l2=1, degree=2).fit(x, y).coefficients()["coefficient"].to_numpy()
    terms = PolynomialFeatures(2).fit_transform(x)
    assert_allclose((y - expit(terms @ beta)) @ terms, np.append(0, beta[1:]), atol=1e-3)


def test_a_vocabulary_too_large_to_be_dense():
    frame = pl.select(i=pl.int_range(100_000)).select(
        t=pl.format("word{} kind{}", "i", pl.col("i") % 2), y=pl.col("i") % 2
    )
    model = fit(frame, l2=1, text=["t"])
    assert model.coefficients().height == 100_003
    assert model.predict(pl.DataFrame({"t": ["kind1 novel", "kind0"]})).tolist() == [1, 0]
    with pytest.raises(EvalError, match="l2"):
        fit(frame, text=["t"])


def test_ordinal_and_nominal_coding_follow_the_enum(rows):
    frame = rows.with_columns(pl.col("kind").cast(pl.Enum(["r", "unused", "p", "q"])))
    assert fit(frame).coefficients()["term"][-2:].to_list() == ["kind=p", "kind=q"]
    ranked = fit(frame.with_columns(pl.col("kind").to_physical()))
    assert_allclose(
        fit(frame, ordinal=["kind"]).predict_proba(rows),
        ranked.predict_proba(frame.with_columns(pl.col("kind").to_physical())),
    )


def test_named_categories_are_text(rows):
    named = rows.cast({"kind": pl.Categorical(pl.Categories("kinds"))})
    assert fit(named).coefficients().equals(fit(rows).coefficients())


@pytest.mark.parametrize(("weight", "words"), [(-1, "negative"), (np.inf, "infinite"), (np.nan, "1 missing")])
def test_bad_weights_are_refused(rows, weight, words):
    with pytest.raises(EvalError, match=f"'sample_weight' has {words}"):
        fit(rows, np.append(weight, np.ones(299)))


def test_an_unseen_level_has_the_mean_effect(rows):
    frame = rows.select("kind", "y")
    model = fit(frame)
    logit = (model.expr() / (1 - model.expr())).log()
    unseen, missing = pl.LazyFrame({"kind": ["new", None]}).select(logit).collect().to_series()
    assert unseen == pytest.approx(frame.select(logit.mean()).item())
    assert missing is None


@pytest.mark.parametrize("engine", ["in-memory", "streaming"])
def test_expr_is_native_and_equals_predict_proba(rows, engine):
    frame = rows.with_columns(note=pl.format("{}x {}x word", "kind", "y"), a=pl.col("a").cast(pl.Float32))
    model = pickle.loads(pickle.dumps(fit(frame, l2=1, degree=2, text=["note"], tfidf=True)))
    plan = frame.lazy().select(model.expr())
    assert "python" not in plan.explain().lower()
    assert_allclose(plan.collect(engine=engine)["score"], model.predict_proba(frame)[:, 1])


def test_refuses_exactly_the_data_that_a_linear_program_separates():
    verdicts = []
    for seed in range(120):
        random = np.random.default_rng(seed)
        x = random.integers(-2, 3, (random.integers(8, 25), 3)) if seed % 2 else random.normal(size=(14, 3))
        y = x[:, 0] + random.normal(size=len(x)) > 0
        if len(set(y)) < 2:
            continue
        signed = sm.add_constant(x) * np.where(y, 1, -1)[:, None]
        separable = linprog(-signed.sum(axis=0), -signed, np.zeros(len(x)), bounds=(-1, 1)).fun < -1e-7
        verdicts.append(separable)
        if separable:
            with pytest.raises(EvalError, match="l2"):
                LogisticRegression().fit(x, y)
        assert LogisticRegression(l2=0.1 * separable).fit(x, y).coefficients()["std_error"].is_finite().all()
    assert 20 < sum(verdicts) < 100


@pytest.mark.parametrize(
    ("change", "options", "words"),
    [
        ({"c": pl.col("a") - 2 * pl.col("b")}, {}, "'a', 'b', 'c' are constant or collinear.*l2"),
        ({"c": 0.1}, {}, "terms 'c' are constant"),
        ({"y": pl.col("y") * (pl.col("kind") != "r")}, {}, "terms 'kind=r' separate.*l2"),
        ({"y": pl.col("y") * (pl.col("kind") != "p")}, {}, "'kind=q', 'kind=r' separate"),
        ({"y": pl.when(kind="r").then(2).otherwise("y")}, {}, "'kind=r'.* separate"),
        ({"y": 1}, {}, "one class"),
        ({"a": pl.col("a").shift()}, {}, "'a' has 1 missing"),
        ({"a": pl.col("a").shift(fill_value=np.nan)}, {}, "'a' has 1 missing"),
        ({"a": pl.col("a").shift(fill_value=np.inf)}, {}, "'a' that are infinite"),
        ({"a": pl.date(2020, 1, 1)}, {}, "'a' holds Date"),
        ({}, {"ordinal": ["kind"]}, "pl.Enum"),
        ({}, {"text": ["knid"]}, "Did you mean 'kind'"),
        ({}, {"ordinal": ["a"]}, "pl.Enum"),
        ({}, {"ordinal": "kind", "text": "kind"}, "stands twice"),
        ({}, {"tfidf": True}, "text="),
        ({name: pl.col(name) > 0 for name in ("a", "b", "noise")}, {"degree": 2}, "0 products"),
        ({"a": pl.col("a").shift(fill_value=np.inf)}, {"degree": 2}, "'a' that are infinite"),
        ({"a": pl.col("a").shift(fill_value=np.nan)}, {"degree": 2}, "'a' has 1 missing"),
        ({}, {"l2": -1}, "l2=-1"),
        ({}, {"degree": 0}, "degree=0"),
    ],
)
def test_refusals(rows, change, options, words):
    with pytest.raises(EvalError, match=words):
        fit(rows.with_columns(**change), **options)


def test_refusals_at_prediction(rows):
    with pytest.raises(EvalError, match="not fitted"):
        LogisticRegression().predict(rows)
    with pytest.raises(EvalError, match="no column 'b'"):
        fit(rows).predict(rows.drop("b"))
    with pytest.raises(EvalError, match="'b' has 1 missing"):
        fit(rows).predict(rows.with_columns(pl.col("b").shift()))


@pytest.mark.parametrize("model", [Majority(), OneR(3), LogisticRegression(l2=1, text=["kind"])])
def test_clones_in_scikit_learn(rows, model):
    copy = clone(model.fit(rows.drop("y"), rows["y"]))
    assert is_classifier(copy)
    assert copy.get_params() == model.get_params()
    assert not hasattr(copy, "classes_")
    assert cross_val_score(copy, rows.drop("y"), rows["y"], error_score="raise").mean() > 0.55


@pytest.mark.parametrize("convert", [pl.DataFrame.clone, pl.DataFrame.to_numpy])
def test_scores_as_scikit_learn_inside_its_tools(rows, convert):
    x, y = convert(rows.select("a", "b")), np.where(rows["y"], "go", "stay")
    for scoring in (None, "roc_auc", "neg_log_loss"):
        ours, theirs = (cross_val_score(m, x, y, scoring=scoring) for m in (LogisticRegression(l2=2), reference(2)))
        assert_allclose(ours, theirs, rtol=1e-6)
    assert GridSearchCV(LogisticRegression(), {"l2": [1e6, 1]}).fit(x, y).best_params_ == {"l2": 1}
