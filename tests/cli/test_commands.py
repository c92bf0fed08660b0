"""Options, output, gates and exit statuses."""

import csv
import io
import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
from sklearn import metrics as oracle

from polarseval import Eval

BASE = "metrics a.csv --label y --score new"
REPORT = "report a.csv --label y --score old --score new"


@pytest.fixture(autouse=True)
def _sample(run, rows):
    rows.write_csv("a.csv")


def test_models_groups_and_weights(run, rows):
    found = run(f"{BASE} --score old --by region --weight w --metric auc --format json").rows
    assert len(found) == 6
    for row in found:
        part = rows.filter(region=row["region"])
        assert row["value"] == pytest.approx(
            oracle.roc_auc_score(part["y"], part[row["model"]], sample_weight=part["w"])
        )


@pytest.mark.parametrize("costs", ["--cost fn=4 --cost fp=2", "--cost 1:0=4 --cost 0:1=2"])
def test_costs_and_threshold(run, rows, costs):
    _, fp, fn, _ = oracle.confusion_matrix(rows["y"], rows["new"] >= 0.3).ravel()
    found = run(f"{BASE} {costs} --threshold 0.3 --metric cost --format json").rows
    assert found == [{"metric": "cost", "value": pytest.approx((4 * fn + 2 * fp) / rows.height)}]


def test_class_scores_of_two_models(run):
    Path("c.csv").write_text("label,p,q,r\n<=5,.7,.2,.1\nb,.1,.8,.1\nc,.5,.2,.3\nc,.1,.1,.8\n")
    pairs = ["<=5=p", "b=q", "c=r", "<=5=r", "b=q", "c=p"]
    found = run("metrics c.csv --metric accuracy --format json", *(f"--class-score={pair}" for pair in pairs)).rows
    assert [row["value"] for row in found] == [0.75, 0.5]


def test_logits_and_unknown_answers(run):
    Path("l.csv").write_text("label,z,answer\n1,0,1\n0,0,7\n")
    assert run("metrics l.csv --score z --logits --metric brier --format json").rows[0]["value"] == 0.25
    line = "metrics l.csv --prediction answer --unknown wrong --metric unknown_rate --format json"
    assert run(line).rows[0]["value"] == 0.5


def test_default_columns(run):
    Path("d.csv").write_text("Label,Prediction\n1,1\n0,1\n")
    assert run("metrics d.csv --format json").rows[0] == {"metric": "accuracy", "value": 0.5}


@pytest.mark.parametrize(
    ("gate", "status"),
    [("auc>=0.5", 0), ("auc >= .999", 1), ("ks>0.1", 0), ("brier<1e-3", 1), ("new:auc<=1", 0), ("old:auc>1", 1)],
)
def test_gates(run, gate, status):
    outcome = run(f"{BASE} --score old --require", gate)
    assert (outcome.status, gate in outcome.err, "accuracy" in outcome.out) == (status, bool(status), True)


def test_gate_on_the_lower_end(run):
    row = run(f"{BASE} --metric auc --ci 0.95 --format json").rows[0]
    between = (row["lower"] + row["value"]) / 2
    assert run(f"{BASE} --require auc>={between}").status == 0
    assert run(f"{BASE} --require auc.lower>={between}").status == 1


@pytest.mark.parametrize("text", ["label,score\n1,0.4\n1,0.7\n", "label,score\n1,\n0,\n"])
@pytest.mark.parametrize("gate", ["auc>=0", "auc<=1"])
def test_undefined_metric_fails_its_gate(run, text, gate):
    Path("u.csv").write_text(text)
    assert run(f"metrics u.csv --missing drop --require {gate}").status == 1
    assert run(f"metrics u.csv --missing drop --by label --require {gate}").status == 1


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("metrics a.csv --label w --score new --metric f1", "with --positive"),
        ("metrics a.csv --label y --prediction new", "pass it as --score"),
        ("metrics a.csv --label y --score neww", "Did you mean 'new'"),
        ("metrics a.csv --label y", "--score or --prediction"),
        ("metrics nothing*.csv", "no file 'nothing*.csv'"),
        (f"{BASE} --ci 95", "--ci 95.0 is out of range"),
        (f"{BASE} --positive score=", "'score=' in --positive"),
        (f"{BASE} --metric precision_at_k", "needs --k"),
        (f"{BASE} --metric partial_auc", "either --fpr-range or --tpr-range"),
        (f"{BASE} --require auc", "'auc>=0.8'"),
        (f"{BASE} --require aucc>1", "Did you mean 'auc'"),
        (f"{BASE} --require nwe:auc>1", "no model 'nwe'"),
        (f"{BASE} --cost fn=", "fn=4"),
        (f"{BASE} --cost fn=x", "no column 'x'"),
        (f"{BASE} --threshold 0.3 --threshold new=0.2", "one number, or each model"),
        (f"{BASE} --cost fn=1 --cost FN=2", "each once"),
        (f"{BASE} --separator ab", "one character"),
        (f"{BASE} --format xml", "--format"),
        (f"{BASE} --encoding nonsense", "--encoding"),
    ],
)
def test_refusals_name_options(run, line, words):
    assert words in run(line).refusal


def test_text_stays_text(run):
    names = ["\x1b[31mred", "=1+1", "two\nlines", "\u202eback", "日本", "-1"]
    pl.DataFrame({"label": 1, "prediction": 1, "g": names}).write_parquet("t.parquet")
    line = "metrics t.parquet --by g --metric accuracy"
    table = run(line).out.splitlines()
    assert len(table) == 2 + len(names)
    assert all(map(str.isprintable, table))
    assert {row["g"] for row in run(f"{line} --format json").rows} == set(names)
    assert {row["g"] for row in csv.DictReader(io.StringIO(run(f"{line} --format csv").out))} >= {"'=1+1", "-1"}


@pytest.mark.parametrize("name", ["=1+1", "@a", "-a,b"])
def test_the_header_stays_text_in_a_spreadsheet(run, rows, name):
    rows.rename({"region": name}).write_csv("a.csv")
    header, first, *_ = csv.reader(io.StringIO(run(f"{BASE} --format csv --by={name}").out))
    assert (header, first[0]) == (["'" + name, "metric", "value"], "Genève")


@pytest.mark.parametrize(
    ("line", "method", "keywords"),
    [
        (BASE, "metrics", [set()]),
        (f"{BASE} --require fbeta>0 --beta 2", "metrics", [set(), {"beta", "metrics"}]),
        (f"{REPORT} -o r.json --seed 1 --ci 0.9 --require auc>0", "metrics", [set()]),
        (f"{REPORT} -o r.json --seed 1 --ci 0.9 --require auc.lower>0", "metrics", [{"ci"}]),
        (f"{REPORT} -o r.json --beta 2 --require fbeta>0", "report", [set()]),
        (f"{REPORT} -o r.json --beta 2 --require fbeta>0 --metric fbeta", "report", [{"beta", "metric"}]),
    ],
)
def test_a_call_gets_only_options_that_were_given_for_it(run, monkeypatch, line, method, keywords):
    calls, real = [], getattr(Eval, method)

    def record(self, *columns, **options):
        if sys._getframe(1).f_globals["__name__"].startswith("polarseval.cli"):
            calls.append(options.keys() - {"label", "score"})
        return real(self, *columns, **options)

    monkeypatch.setattr(Eval, method, record)
    assert (run(line).status, calls) == (0, keywords)


def test_on_a_system_without_time_zones(rows):
    noon = pl.datetime(2024, 1, 31, 12, time_zone="Asia/Tokyo")
    rows.with_columns(day=noon).write_parquet("t.parquet")
    line = [sys.executable, "-m", "polarseval.cli", *shlex.split("metrics t.parquet --label y --score new --by day")]
    environment = os.environ | {"PYTHONTZPATH": ""}
    done = subprocess.run([*line, "--require", "auc>1"], env=environment, capture_output=True, text=True)
    assert done.returncode == 1, done.stderr
    assert all("2024-01-31 12:00:00+09:00" in text for text in (done.stdout, done.stderr))


@pytest.mark.parametrize("name", ["lower", "row", "*", "^a$"])
def test_columns_may_have_any_name(run, rows, name):
    rows.rename({"region": name}).write_csv("a.csv")
    assert all("Genève" in run(f"{BASE} --score old --format {form} --by", name).out for form in ("table", "csv"))


def test_catalog(run):
    assert "auc" in [row["metric"] for row in run("catalog --format json").rows]
    assert all("log_loss" in run(f"catalog --format {form}").out for form in ("table", "csv"))


def test_a_default_metric_that_is_left_out_is_a_note_in_the_words_of_the_command_line(run):
    pl.DataFrame({"label": [1, 0], "score": [3.0, -2.0]}).write_csv("margins.csv")
    outcome = run("metrics margins.csv --threshold 0")
    assert outcome.status == 0
    assert outcome.err.startswith("Note: Left out: log_loss, brier.")
    assert outcome.err.endswith("pass --logits.\n")


def test_report_is_written_even_if_a_gate_fails(run):
    outcome = run(f"{REPORT} --segment region --cost fn=4 --title Churn -o out/r.json --require auc>=1")
    assert outcome.status == 1, outcome.err
    assert "Churn" in json.dumps(json.loads(Path("out/r.json").read_text()))


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "empty"),
        (b"y,old,new\n", "no rows"),
        (b"y,old,new\n1,0.5,0.3\n0,0.", "cut off"),
        (b"y,old\n1,0.5\n", "no column 'new'"),
        (bytes(range(256)) * 4, "not text"),
        (b"PAR1 and no more", "cut off"),
        (b"ARROW1 and no more", "cut off"),
        (b"\x1f\x8b\x08\x00", "cut off"),
        (b"PK\x03\x04 and no more", "workbook"),
        (b'{"y": 1, "old": 0.5, "new": 0.3}\n{"y": 0, "ol', "cut off"),
    ],
)
def test_bad_input_leaves_a_report_intact(run, content, words):
    Path("a.csv").write_bytes(content)
    Path("r.html").write_text("earlier")
    message = run(f"{REPORT} -o r.html").refusal
    assert words in message
    assert "a.csv" in message
    assert Path("r.html").read_text() == "earlier"


def test_output_never_overwrites_an_input(run, rows):
    rows.write_ndjson("in.json")
    before = Path("in.json").read_bytes()
    Path("link.json").hardlink_to("in.json")
    for output in ("in.json", "./link.json"):
        assert "also an input" in run(f"report i*.json --label y --score new -o {output}").refusal
    assert Path("in.json").read_bytes() == before


def test_unwritable_output(run):
    assert "r.json" in run(f"{REPORT} -o a.csv/r.json").refusal
    assert ".html" in run(f"{REPORT} -o r.pdf").refusal


def test_as_a_process_on_standard_input():
    line = [sys.executable, "-X", "importtime", "-m", "polarseval.cli", "metrics", "-", "--require", "accuracy>0.5"]
    done = subprocess.run(line, input="label,score\n1,0.9\n0,0.8\n", capture_output=True, text=True)
    assert (done.returncode, "0.5000" in done.stdout) == (1, True)
    assert not {"altair", "jinja2", "scipy"} & {each.split("|")[-1].strip() for each in done.stderr.splitlines()}
