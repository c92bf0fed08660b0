import numpy as np
import polars as pl
import pytest
from sklearn import model_selection

from polarseval import Bootstrap632, EvalError, Holdout, KFold, LeaveOneOut


def labelled(frame, plan, **options):
    return frame.eval.split("y", plan, **options).join(frame.with_row_index("row").cast({"row": pl.Int64}), on="row")


@pytest.mark.parametrize("seed", range(12))
def test_stratified_folds_partition_the_rows_and_differ_by_at_most_one_a_class(seed):
    random = np.random.default_rng(seed)
    size, folds = int(random.integers(12, 200)), int(random.integers(2, 11))
    frame = pl.DataFrame({"y": random.choice(4, size, p=random.dirichlet(np.ones(4)))})
    parts = labelled(frame, KFold(folds, repeats=2, seed=seed))
    for _, fold in parts.group_by("repeat", "fold"):
        assert sorted(fold["row"]) == list(range(size))
    for _, tested in parts.filter(role="test").group_by("repeat"):
        assert sorted(tested["row"]) == list(range(size))
        counts = np.zeros((folds, 4))
        np.add.at(counts, (tested["fold"].to_numpy() - 1, tested["y"].to_numpy()), 1)
        assert np.ptp(counts, axis=0).max() <= 1
        assert np.ptp(counts.sum(axis=1)) <= 1


@pytest.mark.parametrize("seed", range(5))
def test_holdout_takes_its_share_of_each_class(rows, seed):
    tested = labelled(rows, Holdout(0.3, seed=seed)).filter(role="test")
    assert tested.height == 90
    assert abs(tested["y"].sum() - 0.3 * rows["y"].sum()) < 1


@pytest.mark.parametrize(
    ("plan", "group"),
    [
        (KFold(5, repeats=2, group="g"), None),
        (KFold(5, stratify=False), "g"),
        (Holdout(repeats=3, group="g"), None),
        (LeaveOneOut(group="g"), None),
        (Bootstrap632(5, group=pl.col("g")), None),
        (model_selection.GroupKFold(4), "g"),
    ],
)
def test_no_group_straddles_a_split(rows, plan, group):
    frame = rows.with_columns(g=np.random.default_rng(1).geometric(0.08, 300).astype(str))
    parts = labelled(frame, plan, group=group)
    assert parts.group_by("repeat", "fold", "g").agg(pl.col("role").n_unique())["role"].max() == 1
    assert parts.group_by("repeat", "fold").agg(pl.col("role").n_unique())["role"].min() == 2


def test_grouped_folds_share_out_a_rare_class():
    frame = pl.DataFrame({"g": np.arange(200) // 4, "y": (np.arange(200) < 20) & (np.arange(200) % 4 == 0)})
    tested = labelled(frame, KFold(5, group="g")).filter(role="test")
    assert tested.group_by("fold").agg(pl.sum("y"), pl.len()).drop("fold").unique().rows() == [(1, 40)]


def sites(seed, classes):
    """Simulated: 60 sites of unlike sizes, each with its own mix of the classes."""
    random = np.random.default_rng(seed)
    site = np.arange(60).repeat(random.integers(3, 40, 60))
    mixes = random.dirichlet(np.full(classes, 0.7), 60)
    return pl.DataFrame({"g": site, "y": (random.random((len(site), 1)) > mixes.cumsum(axis=1)[site]).sum(axis=1)})


@pytest.mark.parametrize("classes", [2, 4])
def test_grouped_folds_are_as_even_as_scikit_learns(classes):
    def unevenness(frame, plan):
        counts = labelled(frame, plan, group="g").filter(role="test").group_by("fold", "y").len()
        return counts.select((pl.col("len") / pl.col("len").mean().over("y")).std()).item()

    frames = [sites(seed, classes) for seed in range(5)]
    plans = KFold(5), model_selection.StratifiedGroupKFold()
    ours, theirs = ([unevenness(frame, plan) for frame in frames] for plan in plans)
    assert np.mean(ours) <= np.mean(theirs)


@pytest.mark.parametrize("seed", range(3))
def test_a_grouped_holdout_takes_its_share_of_groups_and_of_each_class(seed):
    frame = sites(seed, 3)
    parts = labelled(frame, Holdout(0.25, repeats=2, group="g", seed=seed))
    shares = parts.group_by("repeat", "y").agg((pl.col("role") == "test").mean())["role"]
    assert shares.to_list() == pytest.approx([0.25] * 6, abs=0.02)
    first, second = (set(parts.filter(role="test", repeat=repeat)["g"]) for repeat in (1, 2))
    assert len(first) == len(second) == 15 > 1.5 * len(first & second)


def test_unstratified_grouped_folds_are_of_like_size():
    sizes = sites(0, 2).eval.split("y", KFold(5, stratify=False, group="g")).filter(role="test")["fold"].value_counts()
    assert sizes["count"].max() - sizes["count"].min() <= 2


def test_a_bootstrap_sample_holds_632_of_the_rows(rows):
    parts = rows.eval.split("y", Bootstrap632(200))
    drawn = parts.filter(role="train").group_by("repeat").agg(pl.len(), pl.col("row").n_unique())
    assert set(drawn["len"]) == {300}
    assert drawn["row"].mean() / 300 == pytest.approx(0.632, abs=0.005)
    assert drawn["row"].sum() + parts.filter(role="test").height == 200 * 300


@pytest.mark.parametrize("plan", [KFold, Holdout, Bootstrap632])
def test_the_seed_decides_the_splits(rows, plan):
    assert rows.eval.split("y", plan(seed=3)).equals(rows.lazy().eval.split("y", plan(seed=3)))
    assert not rows.eval.split("y", plan(seed=3)).equals(rows.eval.split("y", plan(seed=4)))


def test_a_splitter_keeps_its_own_splits_and_repeats(rows):
    plan = model_selection.RepeatedStratifiedKFold(n_splits=3, n_repeats=2, random_state=0)
    tested = rows.eval.split("y", plan).filter(role="test").group_by("repeat", "fold", maintain_order=True).agg("row")
    assert tested["row"].to_list() == [test.tolist() for _, test in plan.split(np.zeros(300), rows["y"])]
    assert tested["repeat"].to_list() == [1, 1, 1, 2, 2, 2]


def test_rows_keep_their_positions_when_some_are_dropped():
    frame = pl.DataFrame({"y": [1, None, 0, 1, None, 0]})
    assert set(frame.eval.split("y", KFold(2), missing="drop")["row"]) == {0, 2, 3, 5}
    with pytest.raises(EvalError, match="'y' has 2 missing"):
        frame.eval.split("y", KFold(2))


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda rows: KFold(1), "folds=1"),
        (lambda rows: Holdout(30), "test_share"),
        (lambda rows: KFold(5, stratify="y"), "stratify"),
        (lambda rows: rows.eval.split("y", 10), "not a plan"),
        (lambda rows: rows.eval.split("y", KFold), "not a plan"),
        (lambda rows: rows.eval.split("y", KFold(5, group="kind")), "at least 5 groups"),
        (lambda rows: rows.eval.split("a"), "fractional"),
        (lambda rows: rows.clear().eval.split("y"), "no rows"),
        (lambda rows: rows.eval.split("y", model_selection.GroupKFold(2)), "group="),
        (lambda rows: pl.concat([rows] * 100).eval.split("y", LeaveOneOut()), "past the limit"),
    ],
)
def test_refusals(rows, call, words):
    with pytest.raises(EvalError, match=words):
        call(rows)


@pytest.mark.filterwarnings("ignore:The groups parameter")
def test_a_splitter_that_ignores_the_groups_is_refused(rows):
    with pytest.raises(EvalError, match="groups in both"):
        rows.eval.split("y", model_selection.KFold(3), group="kind")
