"""Files as people save them give the clean file's rows, or a message that names the cause."""

import codecs
import gzip
import re
from datetime import date, datetime
from pathlib import Path

import polars as pl
import pytest
import xlsxwriter
from polars.testing import assert_frame_equal

from polarseval import EvalError
from polarseval.cli.reading import read
from polarseval.cli.reading.sources import find
from polarseval.cli.reading.wishes import Role, Spelling, Wanted

ROLES = {"region": Role.GROUP, "y": Role.CLASS, "old": Role.NUMBER, "new": Role.NUMBER, "w": Role.NUMBER}
pytestmark = pytest.mark.usefixtures("run")


def scan(*files, roles=ROLES, classes=(), **spelling):
    return read(find(files), Wanted(roles, (), classes, None), Spelling(**spelling))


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


def test_files_that_disagree_on_a_type(rows):
    rows.cast({"y": pl.Float64}).write_parquet("1")
    rows.cast({"y": pl.String}).write_parquet("2")
    with pytest.raises(EvalError, match="'y' holds Float64 in some files"):
        scan("1", "2")


@pytest.mark.parametrize("form", ["csv", "ndjson", "parquet"])
def test_names_are_never_patterns(form):
    rows = pl.DataFrame({"^a$": ["x", "y"], "*": [0.5, 1.0], "a": 1})
    getattr(rows, f"write_{form}")("a")
    assert scan("a", roles={"^a$": Role.GROUP, "*": Role.NUMBER}).collect().rows() == [("x", 0.5), ("y", 1)]


def test_partitioned_folder_stays_a_scan(rows):
    rows.write_parquet("table", partition_by="w")
    Path("table/_temporary").mkdir()
    rows.write_parquet("table/_temporary/0.parquet")
    found = scan("table")
    assert "Parquet SCAN" in found.explain()
    assert_frame_equal(found.collect(), rows, check_row_order=False)


def test_dates_stored_as_text_in_parquet():
    pl.DataFrame({"x": ["01/02/2024", None, "13/02/2024", ""]}).write_parquet("a")
    assert scan("a", roles={"x": Role.TIME}).collect()["x"].to_list() == [
        date(2024, 2, 1),
        None,
        date(2024, 2, 13),
        None,
    ]


def test_json_as_python_writes_it():
    Path("a").write_text(
        '{"y": "NaN", "p": 1}\r\n{"y": "01", "p": NaN}\r\n{"y": 1, "p": -Infinity}\n{"y": 2, "p": 1e-12}'
    )
    found = scan("a", roles={"y": Role.CLASS, "p": Role.NUMBER}).collect().fill_nan(None)
    assert found.rows() == [("NaN", 1), ("01", None), ("1", float("-inf")), ("2", 1e-12)]


def test_spreadsheet_serials():
    assert column(Role.TIME, ["45322.5"], date_order="serial") == [datetime(2024, 1, 31, 12)]


def test_arff():
    header = (
        "% by hand\n@RELATION r\n@attribute y {'a b',NA}\n@attribute t date 'yyyy-MM-dd'\n@attribute p real\n@data\n"
    )
    Path("a.arff").write_text(header + "'a b', 2024-01-31, 0.25\nNA,?,?\n")
    found = scan("a.arff", roles={"y": Role.CLASS, "t": Role.TIME, "p": Role.NUMBER}).collect()
    assert found.rows() == [("a b", date(2024, 1, 31), 0.25), ("NA", None, None)]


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
    region, score = scan("a.csv", roles={"region": Role.GROUP, "old": Role.NUMBER}).collect().row(-1)
    assert (region[:3], len(region), score) == ("Gen", 6, 0.5)


@pytest.mark.parametrize(
    ("role", "cells", "expected"),
    [
        (Role.CLASS, ["01", "1", "2"], None),
        (Role.CLASS, ["NA", "EU", "None", "AS"], None),
        (Role.CLASS, ["None", "Some"], None),
        (Role.CLASS, ["None", "1", "2", "3"], None),
        (Role.CLASS, ["1", "0", "NA", ""], [1, 0, None, None]),
        (Role.CLASS, ["1.000000000000000000e+00", "-1"], [1, -1]),
        (Role.NUMBER, ["NA", "N/A", "#N/A", "7%", "0,5", "-inf"], [None, None, None, 0.07, 0.5, float("-inf")]),
        (Role.NUMBER, ["1,234", "1,234.5"], [1234, 1234.5]),
        (Role.NUMBER, ["1.234", "1.234,5", "2 000"], [1234, 1234.5, 2000]),
        (Role.NUMBER, ["1.234", "2"], [1.234, 2]),
        (Role.NUMBER, [2**60, 2**60 + 1], None),
        (Role.GROUP, ["007", "7"], None),
        (Role.GROUP, ["1.1", "1.10"], None),
        (Role.GROUP, ["10", "9.0", "NA"], [10, 9, None]),
        (Role.TIME, ["2023", "2024"], [2023, 2024]),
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
    assert column(Role.TIME, [cell, "NA"]) == [date(2024, 1, 31), None]


@pytest.mark.parametrize(
    "cell", ["2024-01-31T13:05:00Z", "2024-01-31 08:05-05:00", "1/31/2024 1:05 PM", "Wed, 31 Jan 2024 13:05:00 GMT"]
)
def test_times(cell):
    assert column(Role.TIME, [cell]) == [datetime(2024, 1, 31, 13, 5)]


@pytest.mark.parametrize(
    ("role", "cells", "separator", "named", "remedy", "expected"),
    [
        (Role.TIME, ["01/02/2024"], ",", "--date-order", {"date_order": "mdy"}, [date(2024, 1, 2)]),
        (Role.NUMBER, ["1,234"], ",", "--decimal", {"decimal": ","}, [1.234]),
        (Role.NUMBER, ["1.234"], ";", "--decimal", {"decimal": ","}, [1234]),
        (Role.NUMBER, ["1", "tbd"], ",", "Row 3 .*'tbd'.*--na", {"na": ["tbd"]}, [1, None]),
        (Role.CLASS, ["yes", "no", "NA"], ",", "--na", {"na": ["NA"]}, ["yes", "no", None]),
        (Role.CLASS, ["EU", "AS", "NA"], ",", "--class", {"classes": ["EU", "AS", "NA"]}, ["EU", "AS", "NA"]),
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
    ],
)
def test_misleading_files_are_refused(text, words):
    Path("a.csv").write_text(text)
    with pytest.raises(EvalError, match=words):
        scan("a.csv", roles={"y": Role.CLASS, "p": Role.CLASS})
