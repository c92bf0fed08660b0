"""A rule's SQL selects exactly the rows of its bins."""

from decimal import Decimal

import numpy as np
import polars as pl
import pytest

from polarseval import EvalError
from polarseval.diagnosis.rules import Condition, Feature, feature_names, select, spell

RNG = np.random.default_rng(0)
WHOLE = pl.Series(RNG.integers(-300, 300, 400))
REAL = pl.Series(RNG.choice([*RNG.normal(size=200), *[np.nan, np.inf, -np.inf, 0.0, -0.0, 0.7] * 20], 400))
ODD = ["it's", 'a "b"', "\\", "", " OR ", "NULL", "\n", "^a$", "żółć"]
TEXT = pl.Series(RNG.choice(ODD, 400))
COLUMNS = [
    *(REAL.cast(dtype) for dtype in (pl.Float64, pl.Float32, pl.Float16)),
    *(REAL * scale for scale in (1e-300, 1e-7, 1e15, 1e300)),
    REAL * 1e-15 + 1,
    (REAL * 1e-6 + 1).cast(pl.Float32),
    REAL.round(0) / 10,
    WHOLE,
    WHOLE % 3,
    WHOLE + 2**62,
    pl.Series([x + 2**63 for x in WHOLE], dtype=pl.UInt64),
    pl.Series([x * 2**100 for x in WHOLE], dtype=pl.Int128),
    pl.Series([Decimal(f"{x}.{abs(x):022}") for x in WHOLE]),
    WHOLE > 0,
    WHOLE.cast(pl.Date),
    ((WHOLE + 300) * 1_000_000_007).cast(pl.Time),
    *(WHOLE.cast(pl.Duration(unit)) for unit in ("ms", "ns")),
    *(
        (WHOLE * step).cast(pl.Datetime(unit, zone))
        for step in (7, 10**12 + 1)
        for unit, zone in (("us", None), ("ms", None), ("ns", None), ("us", "Europe/Warsaw"))
        if (step, unit) != (10**12 + 1, "ms")
    ),
    *(TEXT.cast(dtype) for dtype in (pl.String, pl.Categorical, pl.Enum(ODD))),
]


@pytest.mark.parametrize("nulls", [False, True])
@pytest.mark.parametrize("column", COLUMNS, ids=lambda column: str(column.dtype)[:12])
def test_the_sql_selects_the_rows_of_the_bins(column, nulls):
    name = ODD[len(str(column.dtype)) % len(ODD)].removesuffix("$")
    frame = pl.DataFrame({name: column.extend_constant(None, 9 * nulls)})
    feature = Feature(name, frame.to_series(), None, 8, 1)
    assert feature.size > 1
    for first in range(feature.size):
        for last in {first, min(first + 2, feature.size - 1), feature.size - 1}:
            rule = [Condition(feature, tuple(range(first, last + 1)))]
            found = frame.select(pl.sql_expr(spell(rule)[0]).fill_null(False)).to_series()
            assert found.to_list() == select(rule).tolist(), spell(rule)


def test_counts_cut_as_repeated_rows_do_and_at_round_numbers():
    column, times = pl.Series(RNG.uniform(0, 1000, 3000)), RNG.integers(1, 4, 3000)
    counted, repeated = (
        Feature("x", column, times * 1.0, 4, 1),
        Feature("x", column[np.repeat(range(3000), times)], None, 4, 1),
    )
    assert np.repeat(counted.codes, times).tolist() == repeated.codes.tolist()
    assert spell([Condition(counted, (0, 1))]) == ('"x" <= 500', "x is at most 500")


@pytest.mark.parametrize("name", ["^a$", "*", "a.b", "A", "", "select"])
def test_a_name_selects_its_own_column_or_is_refused(name):
    frame = pl.DataFrame({"a": [0, 1], name: [1, 0]})
    try:
        feature_names(frame, name)
    except EvalError:
        assert name in ("^a$", "*")  # Some versions of polars read these as patterns.
    else:
        sql, _ = spell([Condition(Feature(name, frame[name], None, 8, 1), (0,))])
        assert frame.filter(pl.sql_expr(sql)).rows() == [(1, 0)]


def test_the_words_leave_no_doubt_where_a_condition_ends():
    town = Feature("town", pl.Series(["Bath", "York, UK", "Zug", None]), None, 8, 1)
    age = Feature("age", pl.Series([10, 20, 30, None]), None, 8, 1)
    words = spell([Condition(town, (0, 1)), Condition(age, (1, 2, 3))])[1]
    assert words == 'town is one of Bath, "York, UK" and age is over 10 (or missing)'


def test_a_rare_code_at_either_end_has_a_bin_of_its_own():
    feature = Feature("x", pl.Series([*np.linspace(0, 1, 5000), *[-999.0, 999.0] * 20]), None, 8, 1)
    assert [spell([Condition(feature, (code,))])[0] for code in (0, feature.size - 1)] == ['"x" = -999', '"x" = 999']


def test_ids_share_one_bin():
    assert Feature("id", pl.int_range(5000, eager=True).cast(pl.String), None, 8, 10).size == 1


@pytest.mark.parametrize(
    ("features", "says"),
    [(pl.col("a") // 2, "with_columns"), ("b", "List"), ([], "from 1 to"), (["a", "a"], "twice in features")],
)
def test_features_that_no_rule_could_name_are_refused(features, says):
    with pytest.raises(EvalError, match=says):
        feature_names(pl.DataFrame({"a": [1], "b": [[1]]}), features)
