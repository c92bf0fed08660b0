"""ARFF as Weka specifies it, the predictions that Weka prints, and confidence in the predicted class."""

from datetime import date, datetime
from pathlib import Path

import polars as pl
import pytest
from sklearn import metrics as oracle

from polarseval import EvalError
from polarseval.cli.reading import read
from polarseval.cli.reading.read_options import ReadOptions

pytestmark = pytest.mark.usefixtures("run")
TWO = "@attribute y {no, 'a b', NA, yes}\n@attribute p INTEGER"


def arff(attributes, data, **roles):
    Path("a").write_text(f"% a comment\n\n@RELATION 'r 1'\n{attributes}\n@Data % rows\n{data}\n")
    return read([Path("a")], ReadOptions(roles or {"y": "group", "p": "number"})).collect().rows()


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        ("yes,0.9", ("yes", 0.9)),
        ("yes\t 0.9", ("yes", 0.9)),
        ("% it's a comment\n  'a b' , 0.9 % and, another", ("a b", 0.9)),
        ('"a b",?', ("a b", None)),
        ("?,1e-3", (None, 0.001)),
        ("NA,2,{1.0}", ("NA", 2)),
        ("{0 yes, 1 0.9}", ("yes", 0.9)),
        ("{1 0}", ("no", 0)),
        ("{0 'a b'}", ("a b", 0)),
        ("{1 ?}", ("no", None)),
        ("{}", ("no", 0)),
    ],
)
def test_arff_rows(data, expected):
    assert arff(TWO, f"{data}\nno,1") == [expected, ("no", 1)]


def test_arff_escapes_and_relational_attributes():
    attributes = "@attribute bag relational\n@attribute y real\n@end bag\n@attribute\t'y' string % text"
    data = r"""'1\n2', 'it\'s 5\% of C:\\new'""" + "\n'3', '?'\n'4','{'"
    assert arff(attributes, data, y="text") == [(r"it's 5% of C:\new",), ("?",), ("{",)]


@pytest.mark.parametrize(
    ("form", "cell", "expected"),
    [
        ("", "2024-02-01T13:05:00", datetime(2024, 2, 1, 13, 5)),
        ("dd/MM/yyyy", "01/02/2024", date(2024, 2, 1)),
        ("'MM/dd/yy'", "02/01/24", date(2024, 2, 1)),
        ("yyyyMM", "202402", date(2024, 2, 1)),
        ("'EEE, d MMM yyyy h:mm a'", "'Thu, 1 Feb 2024 1:05 PM'", datetime(2024, 2, 1, 13, 5)),
        ("\"yyyy-MM-dd'T'HH:mm:ss.SSSZ\"", "2024-02-01T15:05:00.250+0200", datetime(2024, 2, 1, 13, 5, 0, 250_000)),
    ],
)
def test_arff_dates(form, cell, expected):
    assert arff(f"@attribute t date {form}", f"{cell}\n?", t="time") == [(expected,), (None,)]


def test_arff_weights():
    data = "yes,1, {5}\n{1 2}, {0.5}\nno,3"
    assert arff(TWO, data, p="number", instance_weight="number") == [(1, 5), (2, 0.5), (3, 1)]
    with pytest.raises(EvalError, match=r"Row 7 has a weight.*--weight instance_weight"):
        arff(TWO, data)


@pytest.mark.parametrize(
    ("attributes", "data", "words"),
    [
        (TWO, "yes,1\nno", "Row 8 does not hold 2 values"),
        (TWO, "a b,1", "does not hold 2 values"),
        (TWO, "{0 yes, 1", "does not hold 2 values"),
        (TWO, "{0 yes, 2 1}", "does not hold 2 values"),
        (TWO, "Yes,1", "'y' does not list"),
        (TWO, "yes,high", "not a number"),
        (TWO, "", "no rows"),
        (f"{TWO}\n@atribute q real", "yes,1", "'@atribute'"),
        ("@attribute y date dd/MM/yyyy\n@attribute p real", "01/31/2024,1", "cannot be read as 'dd/MM/yyyy'"),
    ],
)
def test_faulty_arff(attributes, data, words):
    with pytest.raises(EvalError, match=words):
        arff(attributes, data)


PLAIN = """
=== Predictions on test data ===

 inst#     actual  predicted error {last} (id)
     1       1:up       1:up       {} (7)
     2       1:up 2:way down   +   {} (8)
     3 2:way down 2:way down       {} (9)
     4 2:way down       1:up   +   {} (10)
     5        1:?       1:up       {} (11)

"""
CSV = """inst#,actual,predicted,error,{last},id
1,1:up,1:up,,{},7
2,1:up,2:way down,+,{},8
3,2:way down,2:way down,,{},9
4,2:way down,1:up,+,{},10
5,1:?,1:up,,{},11
"""
COLUMNS = "metrics a --label actual --positive 1:up --metric auc,brier --format json"
EXPECTED = [0.75, pytest.approx((0.1**2 + 0.6**2 + 0.2**2 + 0.7**2) / 4)]


@pytest.mark.parametrize("layout", [PLAIN, CSV, CSV.replace(",", "\t")])
def test_printed_predictions(run, layout):
    Path("a").write_text(layout.format(0.9, 0.6, 0.8, 0.7, 1, last="prediction"))
    line = f"{COLUMNS} --prediction predicted --confidence prediction"
    assert [row["value"] for row in run(f"{line} --missing drop").rows] == EXPECTED
    assert "'actual'" in run(line).refusal
    for wrong in ("metrics a", f"{COLUMNS} --score prediction"):
        assert "--confidence prediction" in run(wrong).refusal


@pytest.mark.parametrize(("layout", "last"), [(PLAIN, "distribution"), (CSV, "distribution,")])
def test_printed_distributions(run, layout, last):
    Path("a").write_text(layout.format("*0.9,0.1", "0.4,*0.6", "0.2,*0.8", "*0.7,0.3", "*1,0", last=last))
    for scores in (
        ["--score=distribution_1"],
        ["--class-score=1:up=distribution_1", "--class-score=2:way down=distribution_2"],
    ):
        assert run(f"{COLUMNS} --missing drop", *scores).rows[0]["value"] == 0.75


@pytest.mark.parametrize(
    ("no", "yes", "positive"),
    [(0, 1, ""), (False, True, ""), (-1.0, 1.0, ""), (True, False, "--positive false"), ("b", "a", "--positive a")],
)
def test_confidence_gives_back_the_score(run, rows, no, yes, positive):
    def named(flag):
        return pl.when(flag).then(pl.lit(yes)).otherwise(pl.lit(no))

    models = pl.col("old", "new")
    sure = pl.when(models >= 0.5).then(models).otherwise(1 - models).name.prefix("sure_")
    rows.select(named(models >= 0.5).name.keep(), sure, label=named(pl.col("y") == 1)).write_parquet("a")
    columns = "--prediction old --prediction new --confidence sure_old --confidence sure_new"
    found = run(f"metrics a {columns} {positive} --metric log_loss --require new:log_loss<9 --format json").rows
    assert {row["model"]: row["value"] for row in found} == pytest.approx(
        {name: oracle.log_loss(rows["y"], rows[name]) for name in ("old", "new")}
    )


def test_confidence_leaves_a_tie_as_predicted_unless_a_threshold_is_given(run):
    Path("a").write_text("label,p,c\n0,0,0.5\n1,1,0.6\n1,1,0.7\n0,0,0.9\n")
    line = "metrics a --prediction p --confidence c --format json"
    assert run(line).rows[0] == {"metric": "accuracy", "value": 1}
    assert run(f"{line} --threshold 0.65").rows[0] == {"metric": "accuracy", "value": 0.75}
    assert "--confidence is for" in run(f"{line} --metric accuracy").refusal
    assert run("report a --prediction p --confidence c -o r.json").status == 0


@pytest.mark.parametrize(
    ("text", "options", "words"),
    [
        ("a,a,0.9\nb,c,0.6", "--prediction p --positive a", "needs two classes"),
        ("a,a,0.9\nb,b,0.6", "--prediction p", "--positive"),
        ("1,1,90\n0,0,60", "--prediction p", "not within 0 and 1"),
        ("1,1,0.9\n0,0,0.2", "--prediction p", "Pass it as --score"),
        ("1,1,0.9\n0,0,0.6", "", "one --prediction for each"),
        ("1,1,0.9\n0,0,0.6", "--prediction p --score c", "only one of"),
    ],
)
def test_confidence_that_gives_no_score(run, text, options, words):
    Path("a").write_text(f"label,p,c\n{text}\n")
    assert words in run(f"metrics a --confidence c --metric auc {options}").refusal
