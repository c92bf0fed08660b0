"""Files as people save them give the clean file's rows, or a message that names the cause."""

import codecs
import gzip
import json
import re
from datetime import date, datetime
from pathlib import Path

import polars as pl
import pytest
import xlsxwriter
from polars.testing import assert_frame_equal

from polarseval import EvalError
from polarseval.cli.reading import read
from polarseval.cli.reading.read_options import ReadOptions
from polarseval.cli.reading.sources import find

ROLES = {"region": "group", "y": "class", "old": "number", "new": "number", "w": "number"}
pytestmark = pytest.mark.usefixtures("run")


def scan(*files, roles=ROLES, **options):
    return read(find(files), ReadOptions(roles, **options))


def assert_same(found, rows):
    assert_frame_equal(found.collect(), rows, check_dtypes=False, check_exact=True)


def column(role, cells, separator=",", **options):
    lines = [f'{i}{separator}"{cell}"\n' for i, cell in enumerate(cells)]
    Path("a.csv").write_text(f"id{separator}x\n{''.join(lines)}", "utf-8")
    return scan("a.csv", roles={"x": role}, **options).collect()["x"].to_list()


def european(text):
    return text.replace(",", ";").replace(".", ",")


SAVED = {
    "semicolons": european,
    "tabs": lambda text: text.replace(",", "\t"),
    "pipes": lambda text: text.replace(",", "|"),
    "spaces": lambda text: text.replace(",", " "),
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "no line end": str.rstrip,
    "padded": lambda text: text.replace(",", " , "),
    "padded quotes": lambda text: re.sub(r"[^,\n]+", r' "\g<0>" ', text),
    "single quotes": lambda text: re.sub(r"[^,\n]+", r"'\g<0>'", text),
    "blank rows": lambda text: "\n" + text.replace("1\n", "1\n\n,,,,\n  \n"),
    "title": lambda text: "Scores of old, new and y, by region\nRun on;1.2.2024\n\n" + european(text),
    "separator line": lambda text: "sep=;\n" + european(text),
    "header case": lambda text: text.replace("region,y,old", "Region, Y ,OLD"),
    "header again": lambda text: text.replace("4\n", "4\nregion,y,old,new,w\n"),
    "trailing separator": lambda text: text.replace("\n", ",\n"),
    "stray quotes": lambda text: text.replace("\n", ',5" disk\n'),
    "line in a cell": lambda text: text.replace("\n", ',"a\n""b"", c"\n'),
    "percentages": lambda text: re.sub(r"0\.\d+", lambda number: f"{float(number[0]):.1%}", text),
    "true and false": lambda text: text.replace(",1,", ",TRUE,").replace(",0,", ",False,"),
    "float labels": lambda text: text.replace(",1,", ",1.0,"),
    "backslashes": lambda text: text.replace("\n", ',"C:\\",10\\\n'),
    "apostrophes": lambda text: text.replace("\n", ",'tis\n"),
    "other separators in cells": lambda text: text.replace("\n", ",a;b;c|d|e\tf;g;h;i\n"),
    "nul": lambda text: text.replace("NA", "NA\0"),
    "bom": lambda text: codecs.BOM_UTF8 + text.encode(),
    "utf-16": lambda text: text.replace(",", "\t").encode("utf-16"),
    "cp1252": lambda text: european(text).encode("cp1252"),
    "gzip": lambda text: gzip.compress(text.encode()),
}


@pytest.mark.parametrize("how", SAVED)
def test_delimited_text(rows, how):
    saved = SAVED[how](rows.write_csv())
    Path("a.csv").write_bytes(saved if isinstance(saved, bytes) else saved.encode())
    assert_same(scan("a.csv"), rows)


@pytest.mark.parametrize("form", ["parquet", "ipc", "ipc_stream", "ndjson", "json", "excel"])
def test_formats_whatever_their_names(rows, form):
    getattr(rows, f"write_{form}")("a[1].xlsx")
    assert_same(scan("a[1].xlsx"), rows)
    Path("a.gz").write_bytes(gzip.compress(Path("a[1].xlsx").read_bytes()))
    assert_same(scan("a.gz"), rows)


def test_several_files_count_once_each(rows):
    rows[:40].write_parquet("1.parquet")
    rows[40:80].select(reversed(rows.columns)).write_csv("2.csv")
    Path("3.csv").write_text(european(rows[80:].write_csv()), "utf-8")
    assert_same(scan("1.parquet", "*.csv", "./2.csv"), rows)


@pytest.mark.parametrize(("value", "narrow"), [(0.7, pl.Float16), ([0.7], pl.List(pl.Float32))])
def test_floats_that_cannot_keep_their_digits_are_not_widened(value, narrow):
    pl.DataFrame({"x": [value]}).cast(narrow).write_parquet("1")
    pl.DataFrame({"x": [value]}).write_parquet("2")
    assert scan("1", roles={"x": "number"}).collect_schema()["x"] == narrow
    with pytest.raises(EvalError, match="in some files"):
        scan("1", "2", roles={"x": "number"})


def test_files_that_disagree_on_a_type(rows):
    rows.cast({"y": pl.Float64}).write_parquet("1")
    rows.cast({"y": pl.String}).write_parquet("2")
    with pytest.raises(EvalError, match="'y' holds Float64 in some files"):
        scan("1", "2")


@pytest.mark.parametrize("form", ["csv", "ndjson", "parquet"])
def test_names_are_never_patterns(form):
    rows = pl.DataFrame({"^a$": ["x", "y"], "*": [0.5, 1.0], "a": 1})
    getattr(rows, f"write_{form}")("a")
    assert scan("a", roles={"^a$": "group", "*": "number"}).collect().rows() == [("x", 0.5), ("y", 1)]


def test_partitioned_folder_stays_a_scan(rows):
    rows.write_parquet("table", partition_by="w")
    Path("table/_temporary").mkdir()
    rows.write_parquet("table/_temporary/0.parquet")
    found = scan("table")
    assert "Parquet SCAN" in found.explain()
    assert_frame_equal(found.collect(), rows, check_row_order=False)


def test_dates_stored_as_text_in_parquet():
    pl.DataFrame({"x": ["01/02/2024", None, "13/02/2024", ""]}).write_parquet("a")
    assert scan("a", roles={"x": "time"}).collect()["x"].to_list() == [
        date(2024, 2, 1),
        None,
        date(2024, 2, 13),
        None,
    ]


def test_json_as_python_writes_it():
    Path("a").write_text(
        '{"y": "NaN", "p": 1}\r\n{"y": "01", "p": NaN}\r\n{"y": 1, "p": -Infinity}\n{"y": 2, "p": 1e-12}'
    )
    found = scan("a", roles={"y": "class", "p": "number"}).collect().fill_nan(None)
    assert found.rows() == [("NaN", 1), ("01", None), ("1", float("-inf")), ("2", 1e-12)]


@pytest.mark.parametrize("write", [json.dumps, lambda rows: "\n".join(map(json.dumps, rows))])
def test_unused_json_fields_may_hold_anything(write):
    extras = [{"a": {"b": 1}}, "x", [1, "a"], {"a": []}, True, 0.5, 10**50]
    Path("a").write_text(write([{"y": i, "extra": extra} for i, extra in enumerate(extras)]))
    assert scan("a", roles={"y": "class"}).collect()["y"].to_list() == list(range(7))


def test_json_keeps_lists_and_objects():
    Path("a").write_text('{"y": [], "p": {"a": 1, "b": 0}}\n{"y": ["a"], "p": {"b": 0.5, "a": 0.5}}\n')
    found = scan("a", roles={"y": "class", "p": "number"}).collect()
    assert found.rows() == [([], {"a": 1, "b": 0}), (["a"], {"a": 0.5, "b": 0.5})]


def test_quotes_escaped_with_backslashes(run):
    Path("a.csv").write_text('label,score,g\n1,0.9,"say \\"a, b\\""\n')
    assert "--escape" in run("metrics a.csv").refusal
    assert run("metrics a.csv --by g --escape --format json").rows[0]["g"] == 'say "a, b"'


@pytest.mark.parametrize("form", ["parquet", "ipc", "csv", "ndjson", "excel"])
@pytest.mark.parametrize(
    ("role", "values", "mark"),
    [
        ("number", pl.Series([0.5, -999.0]), "-999"),
        ("number", pl.Series([1, -999], dtype=pl.Int16), "-999.0"),
        ("class", pl.Series([1.0, -1.0]), "-1"),
        ("class", pl.Series(["a", "none"], dtype=pl.Categorical), "none"),
        ("group", pl.Series([7, 99], dtype=pl.UInt8), "99"),
        ("time", pl.Series([date(2024, 1, 31), date(1970, 1, 1)]), "1970-01-01"),
        ("time", pl.Series([datetime(2024, 1, 31, 12), datetime(1970, 1, 1)]), "1970-01-01"),
    ],
)
def test_na_holds_in_every_type(form, role, values, mark):
    getattr(values.to_frame("x"), f"write_{form}")("a.xlsx")
    assert scan("a.xlsx", roles={"x": role}, na=["other", mark]).collect()["x"].to_list() == [values[0], None]


def test_na_is_compared_in_the_precision_of_the_column():
    pl.DataFrame({"x": [0.5, -99.9]}, {"x": pl.Float32}).write_parquet("a")
    assert scan("a", roles={"x": "number"}, na=["-99.9"]).collect()["x"].to_list() == [0.5, None]


@pytest.mark.parametrize("form", ["parquet", "csv"])
def test_narrow_floats_keep_their_digits_beside_wide_ones(form):
    pl.DataFrame({"x": [0.7]}, {"x": pl.Float32}).write_parquet("1")
    getattr(pl.DataFrame({"x": [0.1]}), f"write_{form}")("2")
    assert scan("1", "2", roles={"x": "number"}).collect()["x"].to_list() == [0.7, 0.1]


@pytest.mark.parametrize("error", ["#REF!", "#DIV/0!", "#N/A"])
def test_spreadsheet_errors_do_not_vanish(error):
    with xlsxwriter.Workbook("a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["y", "a", None, "b"])
        sheet.write_formula(2, 0, "=1/0", None, error)
    if error != "#N/A":
        with pytest.raises(EvalError, match=rf"Row 3 .*{error}.*--na"):
            scan("a.xlsx", roles={"y": "class"})
    found = scan("a.xlsx", roles={"y": "class"}, na=["#REF!", "#DIV/0!"])
    assert found.collect()["y"].to_list() == ["a", None, "b"]


@pytest.mark.parametrize("roles", [{"y": "class", "s": "number"}, {"y": "class", "p": "class"}])
@pytest.mark.parametrize(
    "extra",
    ["discrete,discrete,continuous\nclass,meta,\n", "no yes,no yes,c\nclass,,\n", "(yes/no),(yes/no),0-1\n", "-,a,%\n"],
)
def test_further_header_rows(roles, extra):
    Path("a.csv").write_text(f"title\ny,p,s\n{extra}" + "yes,no,0.5\nno,no,0.1\n" * 2)
    count = extra.count("\n")
    with pytest.raises(EvalError, match=f"--skip-rows {count} "):
        scan("a.csv", roles=roles)
    assert scan("a.csv", roles=roles, skip_rows=count).collect()["y"].to_list() == ["yes", "no"] * 2
    assert scan("a.csv", roles={"s": "text"}, skip_rows=0).collect().height == 4 + count


@pytest.mark.parametrize("first", ["rare,rare,0.9", "NA,,NA", "a,rare,"])
def test_an_unusual_first_row_is_data(first):
    Path("a.csv").write_text(f"y,p,s\n{first}\n" + "a,b,0.5\nb,c,0.1\nc,c,0.1\n" * 2)
    assert scan("a.csv", roles={"y": "class", "p": "class", "s": "number"}).collect().height == 7


def test_spreadsheet_serials():
    assert column("time", ["45322.5"], date_order="serial") == [datetime(2024, 1, 31, 12)]


def test_workbook_with_title_merged_cells_and_sheets():
    with xlsxwriter.Workbook("a.xlsx") as book:
        book.add_worksheet("Notes").write(0, 0, "y is the truth")
        for name in ("May", "June"):
            sheet = book.add_worksheet(name)
            sheet.write(0, 0, "Scores")
            for i, row in enumerate([("region", "y", "old"), (None, "01", 1e-12), (None, 1, 0.123456789012345)]):
                sheet.write_row(2 + i, 1, row)
            sheet.merge_range(3, 1, 4, 1, name)
    roles = dict(list(ROLES.items())[:3])
    with pytest.raises(EvalError, match=r"'May', 'June'.*--sheet"):
        scan("a.xlsx", roles=roles)
    found = scan("a.xlsx", roles=roles, sheet="June").collect()
    assert found.rows() == [("June", "01", 1e-12), ("June", "1", 0.123456789012345)]


def test_what_comes_late_in_a_file_counts():
    Path("a.csv").write_bytes(b"region,old\n" + b"north,1\n" * 40_000 + "Genève,0.5\n".encode("cp1252"))
    region, score = scan("a.csv", roles={"region": "group", "old": "number"}).collect().row(-1)
    assert (region[:3], len(region), score) == ("Gen", 6, 0.5)


@pytest.mark.parametrize(
    ("role", "cells", "expected"),
    [
        ("class", ["01", "1", "2"], None),
        ("class", ["NA", "EU", "None", "AS"], None),
        ("class", ["None", "Some"], None),
        ("class", ["None", "1", "2", "3"], None),
        ("class", ["1", "0", "NA", ""], [1, 0, None, None]),
        ("class", ["1.000000000000000000e+00", "-1"], [1, -1]),
        ("number", ["NA", "N/A", "#N/A", "7%", "0,5", "-inf"], [None, None, None, 0.07, 0.5, float("-inf")]),
        ("number", ["1,234", "1,234.5"], [1234, 1234.5]),
        ("number", ["1.234", "1.234,5", "2 000"], [1234, 1234.5, 2000]),
        ("number", ["1.234", "2"], [1.234, 2]),
        ("number", [2**60, 2**60 + 1], None),
        ("group", ["007", "7"], None),
        ("group", ["1.1", "1.10"], None),
        ("group", ["10", "9.0", "NA"], [10, 9, None]),
        ("time", ["2023", "2024"], [2023, 2024]),
        ("time", ["2024-03", "Apr 2024", "5/2024"], [date(2024, month, 1) for month in (3, 4, 5)]),
        ("class", ["['a', 'b, c']", "[]", "['a' 'd']", "NA"], [["a", "b, c"], [], ["a", "d"], None]),
        ("class", ["{'a'}", "set()", "('a',)", "[np.str_('b')]"], [["a"], [], ["a"], ["b"]]),
        ("class", ["[0, 2]", "[1]", "[ 3 10]", "[np.int64(4)]"], [[0, 2], [1], [3, 10], [4]]),
        ("class", ["[0,5]", "(5,10]"], None),
        ("class", ["[CLS]", "[SEP]"], None),
        ("class", ["(1)", "(2)"], None),
        ("number", ["[0.1, 0.9]", "[1.e-05 1.\n 0. ]"], [[0.1, 0.9], [1e-5, 1, 0]]),
        ("number", ["1,234,567", "1,234"], [1234567, 1234]),
    ],
)
def test_cells(role, cells, expected):
    assert column(role, cells) == (expected or cells)


@pytest.mark.parametrize(
    "cell",
    [
        "2024-01-31",
        "2024/1/31",
        "31.01.2024",
        "1/31/2024",
        "20240131",
        "31 Jan 2024",
        "31-JAN-24",
        "January 31st, 2024",
    ],
)
def test_dates(cell):
    assert column("time", [cell, "NA"]) == [date(2024, 1, 31), None]


@pytest.mark.parametrize(
    "cell", ["2024-01-31T13:05:00Z", "2024-01-31 08:05-05:00", "1/31/2024 1:05 PM", "Wed, 31 Jan 2024 13:05:00 GMT"]
)
def test_times(cell):
    assert column("time", [cell]) == [datetime(2024, 1, 31, 13, 5)]


@pytest.mark.parametrize(
    ("role", "cells", "separator", "named", "remedy", "expected"),
    [
        ("time", ["01/02/2024"], ",", "--date-order", {"date_order": "mdy"}, [date(2024, 1, 2)]),
        ("number", ["1,234"], ",", "--decimal", {"decimal": ","}, [1.234]),
        ("number", ["1.234"], ";", "--decimal", {"decimal": ","}, [1234]),
        ("number", ["1", "tbd"], ",", "Row 3 .*'tbd'.*--na", {"na": ["tbd"]}, [1, None]),
        ("class", ["yes", "no", "NA"], ",", "--na", {"na": ["NA"]}, ["yes", "no", None]),
        ("class", ["EU", "AS", "NA"], ",", "--class", {"classes": ["EU", "AS", "NA"]}, ["EU", "AS", "NA"]),
    ],
)
def test_ambiguity_names_its_option(role, cells, separator, named, remedy, expected):
    with pytest.raises(EvalError, match=named):
        column(role, cells, separator)
    assert column(role, cells, separator, **remedy) == expected


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("y,p\n1,0,5\n0,0,25\n", "Row 2 has more cells"),
        ("y,p\n1,1\n0,0,,1\n", "Row 3 has more cells"),
        ('y,p,note\n1,1,"open\n0,0,x\n1,0,"y\n0,1,z\n', "quote"),
        ("y,p,p\n1,1,0\n", "Several columns"),
        ("id,y,p\n1,1,1\n2,1,1\nTotal,2,2\n", "Row 4 holds totals"),
        ("y,p\n01,1\n10,10\n", "leading zeros"),
        ("y,p,note\n1,1,a\n0,1\n0,0,b\n", "Row 3 has only 2 of the header's 3"),
        ('y,p,note\n1,1,"a,\nb"\n0,1\n', "Row 3 has only 2"),
        ("y p error n \n1 0 + 5 \n1 1   7 \n", "Row 3 has only 3"),
        ("y,p\n1,1\n0,0\n(2 rows)\n", "Row 4 has only 1"),
        ("y,p\na,a\n#REF!,#REF!\n", "Row 3 .*'#REF!'.*spreadsheet's error"),
        ("y;p\na;a\nb;#WERT!\n", "spreadsheet's error"),
        ("y,p\n['a'],a\n['b'],b\n", "Write every label and prediction so"),
        ("y,p\n[0 1 1],[1 1 0]\n[1 0 0],[1 0 0]\n", "holds flags"),
        ('{"y": [1, 0, 1], "p": [1, 1, 0]}', "one object of whole columns"),
        ('{"y": {"0": 1, "1": 0}, "p": {"0": 1, "1": 1}}', "one object of whole columns"),
        ('// scores\n{"y": 1, "p": 1}', "not JSON"),
        ('[{"y": 1, "p": 1}, [1, 0]]', "one object a row"),
    ],
)
def test_misleading_files_are_refused(text, words):
    Path("a.csv").write_text(text)
    with pytest.raises(EvalError, match=words):
        scan("a.csv", roles={"y": "class", "p": "class"})
