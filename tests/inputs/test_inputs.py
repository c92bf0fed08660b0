"""What is accepted without fuss, and what is refused, alike on every route."""

from datetime import date, timedelta
from decimal import Decimal

import numpy as np
import polars as pl
import polars.selectors as cs
import pytest
from sklearn import metrics as sk

import polarseval
from polarseval import EvalError
from polarseval.counts.ranking import ordering
from polarseval.engine import snapshot
from tests import oracles, samples
from tests.samples import CLASS_SCORES, CLASSES, assert_same

NAN, INF = float("nan"), float("inf")
BASE = {"label": [1, 0, 1, 0], "prediction": [1, 1, 0, 0], "score": [0.9, 0.6, 0.4, 0.1]}
TEXT = {"label": ["a", "b", "a", "b"], "prediction": ["a", "a", "b", "b"]}
THREE = {"label": [0, 1, 2, 2], "prediction": [0, 1, 1, 2]}
LISTS = {"label": [["a"], ["a", "b"], [], ["b"]], "prediction": [["a"], [], [], ["b"]]}
DECIDED = {"score": "score"}

# (columns, method, options, words that the message must hold)
REFUSALS = [
    ({}, "auc", {"score": "scroe"}, ["'scroe'", "Did you mean 'score'"]),
    ({}, "auc", {"weight": pl.col("nope") * 2}, ["'nope'"]),
    ({}, "auc", {"score": cs.starts_with("z")}, ["matches none"]),
    ({}, "auc", {"score": ["score", "score"]}, ["twice"]),
    ({}, "auc", {"wieght": "score"}, ["'weight'"]),
    ({}, "det", {"ci": 0.95}, ["no option 'ci'"]),
    ({}, "auc", {"ci": 95}, ["0.95"]),
    ({}, "auc", {"missing": "skip"}, ["'drop'"]),
    ({}, "auc", {"by": pl.col("label").alias("auc")}, ["'auc'", "alias"]),
    ({}, "auc", {"ci": 0.9, "ci_method": "wilson"}, ["proportions"]),
    ({}, "f1", {"ci": 0.9, "ci_method": "delong"}, ["auc"]),
    ({}, "metrics", {"metrics": ["acuracy"]}, ["'accuracy'"]),
    ({}, "metrics", {"metrics": ["partial_auc"]}, ["fpr_range"]),
    ({}, "metrics", {"metrics": ["recall_at_k"]}, ["k="]),
    ({}, "metrics", {"metrics": ["auc_macro"]}, ["each class"]),
    ({}, "metrics", {"metrics": ["hamming_loss"]}, ["List"]),
    ({}, "metrics", {"metrics": ["cost"], "costs": {"miss": 4}}, ['"fn"']),
    (TEXT, "metrics", {"metrics": ["cost"], "costs": {("A", "b"): 4}}, ["'A'", "'a', 'b'"]),
    ({}, "accuracy", {"prediction": "prediction", "threshold": 0.3}, ["score="]),
    ({}, "compare", {"score": ["score"]}, ["two or more"]),
    ({"score": ["4", "3", "2", "1"]}, "auc", {}, ["'score'", "String"]),
    ({"score": [0.9, NAN, None, 0.1]}, "auc", {}, ["'score'", "2 missing", '"drop"']),
    ({"score": [0.9, NAN, None, 0.1]}, "recall", DECIDED, ["'score'", "2 missing"]),
    ({"label": [1.0, NAN, 1.0, 0.0]}, "accuracy", {}, ["'label'", "1 missing value "]),
    ({"w": [1.0, None, 1.0, 1.0]}, "accuracy", {"weight": "w"}, ["'w'", "1 missing"]),
    ({"label": [1, None, 1, 0], "n": [1, 50, 1, 1]}, "accuracy", {"count": "n"}, ["50 missing"]),
    ({"w": [1, 1, -2, 1]}, "accuracy", {"weight": "w"}, ["'w'", "negative", "-2"]),
    ({"w": [1.0, 1.0, INF, 1.0]}, "auc", {"weight": "w"}, ["'w'", "infinite"]),
    ({"n": [1.0, 2.5, 1.0, 3.0]}, "accuracy", {"count": "n"}, ["'n'", "2.5", "weight="]),
    ({"score": [0.9, 1.5, 0.4, 0.1]}, "brier", {}, ["'score'", "1.5", "probabilities"]),
    ({"score": [0.9, 0.6, -0.4, 0.1]}, "accuracy", DECIDED, ["'score'", "-0.4", "threshold="]),
    ({"score": [0.9, 7.0, 0.4, 0.1]}, "decision_curve", {}, ["probabilities"]),
    ({"prediction": [0.9, 0.6, 0.4, 0.1]}, "accuracy", {}, ["'prediction'", "score="]),
    ({"prediction": ["1", "0", "1", "0"]}, "accuracy", {}, ["text", "numbers"]),
    ({"prediction": [1, -1, 1, -1]}, "accuracy", {}, ["-1", "classes="]),
    ({"prediction": [5, 6, 5, 6]}, "accuracy", {}, ["no class in common", "5, 6"]),
    ({**TEXT, "prediction": ["a", "A ", "b", "b"]}, "accuracy", {}, ["'A '", "classes="]),
    (TEXT, "recall", {}, ["positive=", "'a', 'b'"]),
    (TEXT, "accuracy", {"positive": "c"}, ["'c'", "'a', 'b'"]),
    (TEXT, "auc", {"positive": 1}, ["String"]),
    (TEXT, "accuracy", {"classes": ["a", "c"]}, ["'b'", "classes="]),
    (TEXT, "kappa", {"weighting": "linear"}, ["ordered", "Enum"]),
    (TEXT, "auc", {"score": {"a": "score"}, "average": "macro"}, ["'b'", "no column"]),
    (TEXT, "log_loss", {"score": {"a": "score", "b": "score"}}, ["sum to"]),
    ({"s": [[0.5, 0.5]] * 4}, "log_loss", {"score": "s"}, ["classes="]),
    ({"s": [[0.5, 0.5]] * 3 + [[1.0]]}, "log_loss", {"score": "s", "classes": [0, 1]}, ["lists of 1"]),
    ({"label": [2, 1, 2, 1]}, "auc", {}, ["positive="]),
    (THREE, "f1", {}, ["macro", "micro", "weighted"]),
    (LISTS, "accuracy", {}, ["subset_accuracy"]),
    (LISTS, "confusion", {}, ["per_class"]),
    ({"n": [2**62] * 4}, "confusion", {"count": "n"}, ["'n'", "2**53", "weight="]),
    ({"score": [2**62 + i for i in range(4)]}, "best_threshold", {}, ["'score'", "digits", "Subtract"]),
    ({"score": [1 + Decimal(i) / 10**20 for i in range(4)]}, "thresholds", {"at": [1]}, ["'score'", "digits"]),
    ({name: values * 25 for name, values in BASE.items()}, "gains", {"bins": 10**6, "by": pl.row_index()}, ["limit"]),
    ({"label": [[1, 0, 1]] * 4, "prediction": [[0, 1, 0]] * 4}, "per_class", {}, ["'label'", "Struct"]),
    ({"new": [0.1, 0.2, 0.3, 0.4]}, "metrics", {"prediction": "new", "metrics": "auc"}, ["'new'", "score="]),
    ({}, "best_threshold", {"costs": {"fn": 4}}, ['criterion="cost"']),
    ({}, "metrics", {"metrics": ["cost"], "costs": np.eye(2)}, ['"fn"']),
    ({}, "metrics", {"metrics": ["fbeta"], "beta": None}, ["beta"]),
    ({}, "metrics", {"metrics": [["auc"]]}, ["no metric"]),
    ({}, "thresholds", {"metrics": None}, ["no metric"]),
    ({}, "auc", {"score": np.zeros(4)}, ["ndarray", "with_columns"]),
    (TEXT, "kappa", {"classes": {"a", "b"}, "weighting": "linear"}, ["in order"]),
    ({"label": [date(2020, 1, 1)] * 4}, "auc", {"positive": "2020-01-01"}, ["Date"]),
    ({**LISTS, "prediction": [["a", None], [], [], []]}, "f1", {"average": "macro"}, ["1 missing"]),
]


@pytest.mark.parametrize("route", ["eager", "lazy", "scan"])
@pytest.mark.parametrize(("columns", "method", "options", "words"), REFUSALS)
def test_refusals(columns, method, options, words, route, tmp_path):
    frame = pl.DataFrame(BASE | columns)
    frame.write_parquet(tmp_path / "rows.parquet")
    source = {"eager": frame, "lazy": frame.lazy(), "scan": pl.scan_parquet(tmp_path / "rows.parquet")}[route]
    with pytest.raises(EvalError) as error:
        getattr(source.eval, method)(**options).lazy().collect()
    assert all(word in str(error.value) for word in words), error.value


@pytest.mark.parametrize(
    ("label", "prediction"),
    [
        (pl.Boolean, pl.Int64),
        (pl.UInt8, pl.Boolean),
        (pl.Int32, pl.Float64),
        (pl.Float32, pl.UInt64),
        (pl.Int128, pl.Int8),
        (pl.Decimal(3, 1), pl.Int8),
    ],
)
def test_numeric_dtypes_mix(label, prediction):
    frame = samples.binary()
    mixed = frame.cast({"label": label, "prediction": prediction})
    assert_same(mixed.eval.metrics(), frame.eval.metrics())
    assert mixed.eval.confusion().rows() == frame.eval.confusion().rows()


def test_enums_give_the_order_and_keep_unused_classes():
    order = ["dog", "unused", "cat", "bee", "ant"]
    frame = samples.multiclass()
    expected = sk.confusion_matrix(frame["label"], frame["prediction"], labels=order)
    for other in (pl.Enum(order), pl.Enum(CLASSES), pl.String, pl.Categorical):
        wide = frame.cast({"label": pl.Enum(order), "prediction": other}).eval.confusion(wide=True)
        assert wide.columns == ["label", *order]
        assert (wide.drop("label").to_numpy() == expected).all()


def test_a_wide_matrix_is_lazy_only_with_known_classes():
    frame = samples.multiclass()
    options = {"wide": True, "normalize": "prediction", "by": "g"}
    assert_same(frame.lazy().eval.confusion(classes=CLASSES, **options).collect(), frame.eval.confusion(**options))
    with pytest.raises(EvalError, match="classes="):
        frame.lazy().eval.confusion(**options)


@pytest.mark.parametrize(("normalize", "theirs"), [("label", "true"), ("prediction", "pred"), ("all", "all")])
def test_shares(normalize, theirs):
    frame = samples.multiclass()
    expected = sk.confusion_matrix(frame["label"], frame["prediction"], normalize=theirs, sample_weight=frame["w"])
    assert frame.eval.confusion(normalize=normalize, weight="w")["share"].to_numpy() == pytest.approx(expected.ravel())


@pytest.mark.parametrize("small", [0, ordering.SMALL])
@pytest.mark.parametrize("options", [{}, {"weight": pl.lit(2)}, {"by": pl.lit(1)}], ids=["plain", "weighted", "groups"])
@pytest.mark.parametrize(
    "rising",
    [
        pl.Series([-INF, -1e308, -1.0, -5e-324, 0.0, 5e-324, 1e-17, 1.0, np.nextafter(1, 2), 1e308, INF]),
        pl.Series([-(2**63), -1, 2**53, 2**53 + 1, 2**63 - 1]),
        pl.Series([0, 2**64 - 2, 2**64 - 1], dtype=pl.UInt64),
        pl.Series([-128, 0, 127], dtype=pl.Int8),
        pl.Series([-3.5, 0.1, 0.7], dtype=pl.Float32),
        pl.Series([Decimal("0.1"), Decimal("0.10000000000000000001"), Decimal("0.2")]),
    ],
    ids=lambda series: str(series.dtype),
)
def test_scores_keep_their_order_and_their_ties(rising, options, small, monkeypatch):
    monkeypatch.setattr(ordering, "SMALL", small)
    rng = np.random.default_rng(0)
    rank, label = rng.integers(0, len(rising), 300), rng.integers(0, 2, 300)
    frame = pl.DataFrame({"label": label, "score": rising.gather(rank)})
    assert frame.eval.auc(**options)["auc"].item() == pytest.approx(sk.roc_auc_score(label, rank), 1e-12)
    assert frame.eval.det(**options)["threshold"].to_list() == rising.reverse().cast(pl.Float64).to_list()


@pytest.mark.parametrize("small", [0, ordering.SMALL])
@pytest.mark.parametrize("weight", [None, pl.lit(2)])
def test_signed_zeros_tie_and_opposite_scores_do_not(small, weight, monkeypatch):
    monkeypatch.setattr(ordering, "SMALL", small)
    assert pl.DataFrame({"label": [1, 0], "score": [0.0, -0.0]}).eval.auc(weight=weight).item() == 0.5
    assert pl.DataFrame({"label": [1, 0], "score": [1.0, -1.0]}).eval.auc(weight=weight).item() == 1
    assert pl.DataFrame({"label": [1, 0], "score": [-2.0, -1.0]}).eval.auc(weight=weight).item() == 0


@pytest.mark.parametrize(
    ("score", "dtype", "threshold", "flagged"),
    [
        (0.7, pl.Float32, 0.7, 1),
        (0.7, pl.Float32, np.float64(0.7), 1),
        (2, pl.Int8, 2.5, 0),
        (2, pl.UInt8, -1000, 1),
        (2, pl.Int8, INF, 0),
        (Decimal("0.7"), None, 0.7, 1),
    ],
)
def test_a_threshold_is_compared_in_the_scores_own_terms(score, dtype, threshold, flagged):
    frame = pl.DataFrame({"label": [1], "score": pl.Series([score], dtype=dtype)})
    assert frame.eval.recall(threshold=threshold).item() == flagged
    assert frame.eval.thresholds(at=[threshold])["tp"].item() == flagged


def test_the_forms_of_class_scores_agree():
    frame, backwards = samples.multiclass(), CLASSES[::-1]
    expected = frame.eval.metrics(score=CLASS_SCORES)
    forms = frame.with_columns(
        struct=pl.struct(backwards), array=pl.concat_arr(backwards), list=pl.concat_list(backwards)
    )
    for column, classes in (("struct", None), ("array", backwards), ("list", backwards)):
        assert_same(forms.eval.metrics(score=column, classes=classes), expected)
    numbered = frame.select(
        pl.col("label").replace_strict(CLASSES, [10, 9, 2, 1]),
        s=pl.struct(**{"10": "ant", "9": "bee", "2": "cat", "1": "dog"}),
    )
    assert_same(numbered.eval.metrics(score="s"), expected)


def test_the_first_class_wins_a_tie():
    frame = pl.DataFrame({"label": ["a"], "p": [0.5]})
    assert frame.eval.accuracy(score={"b": "p", "a": "p"}).item() == 1
    assert frame.eval.accuracy(score={"b": "p", "a": "p"}, classes=["b", "a"]).item() == 0


def test_rounding_explains_a_sum_that_is_not_one():
    frame = pl.DataFrame({"label": [0], "p": [[0.01] * 70]})
    assert frame.eval.log_loss(score="p", classes=range(70)).item() == pytest.approx(np.log(100))


def test_dropping_is_for_all_models_alike():
    frame = samples.binary().with_columns(other=pl.when(pl.col("n") > 0).then("other"))
    options = {"score": ["score", "other"]}
    assert_same(frame.eval.metrics(missing="drop", **options), frame.drop_nulls("other").eval.metrics(**options))


def test_any_name_is_a_name():
    frame = samples.binary()
    odd = frame.select("w", "label", "score", "g", y=1 - pl.col("label"))
    odd.columns = ["label", "^y$", "*", "^g$", "y"]
    for source in (odd, odd.lazy()):
        found = source.eval.auc("^y$", "*", weight="label", by="^g$").lazy().collect()
        assert found.rows() == frame.eval.auc(weight="w", by="g").rows()
        wide = source.eval.confusion("^y$", score=["*"], by="^g$", wide=True, classes=[0, 1]).lazy().collect()
        assert wide.drop("model").rows() == frame.eval.confusion(by="g", wide=True).rows()
    expressions = [polarseval.decide("*").sum(), polarseval.cost_weights("^y$", costs={"fn": 2}).sum()]
    assert odd.select(expressions).row(0) == (frame["prediction"].sum(), frame.height + frame["label"].sum())


def test_selectors_and_expressions_stand_for_models():
    frame = samples.binary()
    expected = frame.eval.auc(score=["score", "other"])
    assert_same(frame.eval.auc(score=cs.by_name("score", "other")), expected)
    assert_same(frame.eval.auc(score=pl.col("score", "other").log()), expected)


@pytest.mark.parametrize(
    "key",
    [
        pl.col("c") % 2 == 0,
        pl.col("c").cast(pl.Date),
        pl.col("c") * 10**15 - 7,
        pl.col("c") / 7,
        pl.col("g").cast(pl.Categorical),
        pl.col("g").cast(pl.Enum(["y", "x"])),
    ],
)
def test_groups_come_back_sorted(key):
    frame = samples.binary().with_columns(key=key)
    expected = frame.group_by("key", "n").agg(accuracy=(pl.col("label") == pl.col("prediction")).mean())
    assert_same(frame.eval.accuracy(by=["key", "n"]), expected.sort("key", "n", nulls_last=True))


def test_one_heavy_group_does_not_disturb_a_light_one():
    frame = samples.binary()
    uneven = pl.col("w") * pl.when(g="x").then(1e15).otherwise(1)
    assert_same(frame.eval.roc(by="g", weight=uneven), frame.eval.roc(by="g", weight="w"))


def test_rounding_dust_is_not_a_true_negative():
    frame = pl.DataFrame({"label": [0, 1, 2], "prediction": [0, 0, 0], "w": [0.1, 0.2, 0.3]})
    assert frame.eval.mcc(weight="w").item() is None
    assert frame.eval.per_class(weight="w")["tn"][0] == 0


def test_huge_counts_do_not_wrap():
    frame = pl.DataFrame(
        {"label": [0, 0, 1, 1], "prediction": [0, 1, 0, 1], "n": [4 * 10**12, 10**12, 10**12, 4 * 10**12]}
    )
    assert frame.eval.mcc(count="n").item() == pytest.approx(0.6)
    assert frame.eval.auc(score="prediction", count="n").item() == pytest.approx(0.8)


def test_twenty_thousand_classes_need_no_grid():
    label = np.arange(60_000) % 20_000
    frame = pl.DataFrame({"label": label, "prediction": np.where(np.arange(60_000) % 7 == 0, label // 2, label)})
    precision, _, f1, _ = sk.precision_recall_fscore_support(label, frame["prediction"], zero_division=0)
    assert frame.eval.f1(average="macro", ci=0.95)["f1"].item() == pytest.approx(f1.mean())
    assert frame.eval.per_class(ci=0.95)["precision"].to_numpy() == pytest.approx(precision)
    with pytest.raises(EvalError, match="an ID"):
        frame.eval.confusion()


@pytest.mark.parametrize("digits", [2, 12])
@pytest.mark.parametrize("dtype", [pl.Int64, pl.Boolean, pl.String])
def test_a_large_frame(digits, dtype):
    frame = samples.binary(300_000, digits=digits)
    y, p, w = (frame[name].to_numpy() for name in ("label", "score", "w"))
    names = {"metrics": ["auc", "f1", "log_loss"], "positive": "1"}
    for weight in (None, w):
        expected = [
            sk.roc_auc_score(y, p, sample_weight=weight),
            sk.f1_score(y, p >= 0.5, sample_weight=weight),
            sk.log_loss(y, p, sample_weight=weight),
        ]
        found = frame.cast({"label": dtype}).eval.metrics(
            score="score", weight=None if weight is None else "w", **names
        )
        assert found["value"].to_list() == pytest.approx(expected, 1e-10)


def test_work_in_blocks_gives_what_work_in_groups_does():
    frame = pl.concat(samples.binary(400_000, digits=12).iter_slices(70_001), rechunk=False)
    names = ["auc", "ks", "eer", "average_precision", "partial_auc", "precision_at_k", "ndcg", "ece", "brier", "kappa"]
    twice = pl.concat([frame.with_columns(copy=0), frame.with_columns(copy=1)])
    for metrics, weight in ((names, None), (names, "w"), (["f1"], None)):
        options = {"score": "score", "metrics": metrics, "weight": weight}
        options |= oracles.options_for(metrics, {"k": 150_000, "fpr_range": (0.1, 0.7)})
        assert_same(frame.eval.metrics(**options), twice.eval.metrics(by="copy", **options).filter(copy=1).drop("copy"))


@pytest.mark.parametrize("dtype", [pl.Int64, pl.Boolean])
def test_a_million_binary_rows_are_counted_and_checked_in_one_pass(dtype):
    frame = samples.binary(1_100_000, digits=12).select(pl.col("label").cast(dtype), "score")
    expected = sk.confusion_matrix(frame["label"], frame["score"] >= 0.5).ravel().tolist()
    margins = frame.with_columns(pl.col("score") - 0.5)
    assert frame.eval.confusion()["count"].to_list() == expected
    assert margins.eval.confusion(threshold=0)["count"].to_list() == expected
    with pytest.raises(EvalError, match="threshold="):
        margins.eval.f1()
    with pytest.raises(EvalError, match="1 missing"):
        frame.with_columns(pl.col("score").shift(-1, fill_value=NAN)).eval.f1(threshold=0.3)
    with pytest.raises(EvalError, match="positive="):
        frame.with_columns(pl.col("label").cast(pl.Int64).shift(-1, fill_value=2)).eval.f1()


@pytest.mark.parametrize(
    "classes", [(Decimal("1.0"), Decimal("2.0")), (b"no", b"yes"), (timedelta(1), timedelta(2)), (date.min, date.max)]
)
def test_unusual_label_dtypes(classes):
    frame = pl.DataFrame(BASE | {"label": [classes[i] for i in (1, 0, 1, 1)]})
    found = frame.eval.per_class(score="score", positive=classes[1])
    assert found.select("class", "support", "tp").rows() == [(classes[0], 1, 0), (classes[1], 3, 1)]


@pytest.mark.parametrize("dtypes", [(pl.Float32, pl.Float64), (pl.Int8, pl.Float32), (pl.Decimal(4, 2),) * 2])
def test_class_scores_of_any_dtypes(dtypes):
    frame = pl.DataFrame({"label": [0, 1, 1, 1], "a": [1.0, 0.0, 1.0, 0.0], "b": [0.5, 0.5, 1.5, 0.0]})
    assert frame.cast(dict(zip("ab", dtypes, strict=True))).eval.accuracy(score={0: "a", 1: "b"}).item() == 0.75


def test_numpy_options_are_plain_numbers():
    frame, names = samples.binary(), ["fbeta", "ece", "partial_auc"]
    found = frame.eval.metrics(metrics=names, beta=np.uint8(20), bins=np.uint8(255), fpr_range=np.array([0, 0.2]))
    assert_same(found, frame.eval.metrics(metrics=names, beta=20, bins=255, fpr_range=(0, 0.2)))
    assert found["value"][0] == pytest.approx(sk.fbeta_score(frame["label"], frame["prediction"], beta=20))


def test_cell_costs_of_one_class_among_several_a_row():
    found = pl.DataFrame(LISTS).eval.metrics(metrics="cost", positive="a", costs={("a", "b"): 3})
    assert found["value"].item() == 0.75


def test_an_indicator_matrix_goes_in_as_its_refusal_says():
    label, prediction = np.array([[1, 0, 1], [0, 1, 0]]), np.array([[1, 0, 0], [0, 1, 1]])
    frame = pl.DataFrame({"label": label, "prediction": prediction})
    with pytest.raises(EvalError, match="3 flags"):
        frame.eval.metrics()
    flags = frame.select(pl.all().cast(pl.List(pl.Boolean)).list.to_struct(["a", "b", "c"]))
    assert flags.eval.metrics(metrics="hamming_loss")["value"][0] == pytest.approx(sk.hamming_loss(label, prediction))


def test_segments_of_lists_are_named_plainly():
    found = pl.DataFrame(BASE | {"tags": [["a"], ["a"], [], []]}).eval.segments(segments="tags", min_count=1)
    assert sorted(found["segment"]) == ["['a']", "[]"]


def test_objects_are_refused():
    frame = pl.DataFrame(BASE).with_columns(key=pl.Series([object()] * 4, dtype=pl.Object))
    with pytest.raises(EvalError, match="'key' holds Python objects"):
        frame.eval.auc(by="key")


def test_an_expression_takes_one_model():
    with pytest.raises(EvalError, match="one for each model"):
        pl.col("label").eval.auc(pl.col("old", "new"))


@pytest.mark.parametrize("scale", [1e-100, 1e100])
def test_extreme_weights_on_many_rows(scale, tmp_path, monkeypatch):
    frame = pl.DataFrame(BASE | {"w": [1.0, 2.0, 3.0, 4.0]})[np.arange(200_000) % 4]
    options = {"ci": 0.9, "weight": pl.col("w") * scale}
    assert_same(frame.eval.f1(**options), frame.eval.f1(ci=0.9, weight="w"))
    frame.write_parquet(tmp_path / "rows.parquet", row_group_size=50_000)
    monkeypatch.setattr(snapshot, "HELD_BYTES", 0)
    assert_same(pl.scan_parquet(tmp_path / "rows.parquet").eval.f1(**options).collect(), frame.eval.f1(**options))


@pytest.mark.parametrize(
    ("method", "options", "hint"),
    [
        ("metrics", {"metric": "auc"}, "Did you mean 'metrics'"),
        ("f1", {"averge": "macro"}, "Did you mean 'average'"),
        ("roc", {"max_point": 9}, "Did you mean 'max_points'"),
        ("compare", {"metrics": "auc"}, "Did you mean 'metric'"),
        ("metrics", {"metrics": "tpr"}, "is called 'recall'"),
    ],
)
def test_a_slip_gets_the_right_hint(method, options, hint):
    with pytest.raises(EvalError, match=hint):
        getattr(samples.binary().eval, method)(**options)
