"""Several models: long format, a file for each, and gates on their differences."""

import json
import re
import shlex
from pathlib import Path

import numpy as np
import polars as pl
import pytest

WIDE = "a.csv --label y --score new --score old"
FILES = "new.parquet old.csv --label y --score p --id id"


@pytest.fixture(autouse=True)
def files(run, rows):
    rows.write_csv("a.csv")
    each = {name: rows.with_row_index("id").select("id", "region", "y", "w", p=name) for name in ("old", "new")}
    each["old"].write_csv("old.csv")
    each["new"].reverse().write_parquet("new.parquet")
    pl.concat(part.with_columns(name=pl.lit(name)) for name, part in each.items()).write_csv("long.csv")
    return each


@pytest.mark.parametrize("command", ["metrics", "compare"])
def test_wide_long_and_a_file_for_each_model_agree(run, command):
    options = "--by region --weight w --metric auc,f1 --threshold new=0.3 --threshold old=0.6 --format json"
    expected = [pytest.approx(row) for row in run(f"{command} {WIDE} {options}").rows]
    assert run(f"{command} {FILES} {options}").rows == expected
    assert run(f"{command} long.csv --label y --score p --id id --model name {options}").rows == expected


def test_compare_prints_the_librarys_result(run, rows):
    expected = rows.eval.compare("y", score=["new", "old"], metric="cost", costs={"fn": "w"}, baseline="new")
    line = f"compare {WIDE} --metric cost --cost fn=w --baseline new"
    assert run(f"{line} --format json").rows == [pytest.approx(expected.row(0, named=True))]
    assert f"{expected['difference'].item():.4f}" in run(line).out


def test_models_are_named_after_what_tells_their_files_apart(run, files):
    for name, part in zip(("v1.2", "v1-3"), files.values(), strict=True):
        Path(name).mkdir()
        part[:50].write_parquet(f"{name}/0.parquet")
        part[50:].write_parquet(f"{name}/1.parquet")
    for paths in ("v1.2 v1-3", "v1.2/0.parquet v1-3/0.parquet"):
        line = f"compare {paths} --label y --score p --id id --format json --require v1-3-v1.2:auc>-1"
        assert [run(line).rows[0][key] for key in ("model_a", "model_b")] == ["v1.2", "v1-3"]


def test_files_of_one_model_each_are_not_pooled_silently(run, files):
    files["new"].write_csv("new.csv")
    line = "metrics old.csv new.csv --label y --score p"
    assert "--id COLUMN" in run(line).refusal
    assert run(f"{line} --pool")[::2] == (0, "")
    assert "pooled as one model" in run("metrics old.csv new.parquet --label y --score p").err
    files["new"][:100].write_csv("new.csv")
    assert run(line)[::2] == (0, "")


@pytest.mark.parametrize("command", ["metrics", "compare", "report -o r.json"])
def test_a_gate_on_a_difference(run, rows, command):
    lower = rows.eval.compare("y", score=["old", "new"])["lower"].item()
    assert run(f"{command} {FILES} --require old-new:auc.lower>={lower - 1e-9}").status == 0
    outcome = run(f"{command} {FILES} --require old-new:auc.lower>={lower + 0.01} --require auc>=0.5")
    assert (outcome.status, outcome.err.count("Failed")) == (1, 1)
    assert outcome.err.endswith(f"it is {lower:.5g} (0.01 too low)\n")


def test_an_unchanged_model_passes(run, files):
    files["old"].write_parquet("new.parquet")
    assert run(f"compare {FILES} --require new-old:auc.lower>=-0.005").status == 0
    assert run(f"compare {FILES} --require new-old:auc.lower>0").status == 1


def test_a_gate_that_fails_in_many_places_takes_one_line(run):
    line, *more = run(f"metrics {WIDE} --by region --require brier<0").err.splitlines()
    assert (more, line.count("too high"), line.endswith("and 3 more")) == ([], 3, True)


def test_rows_left_out_are_counted(run, rows, files):
    rows.with_columns(old=pl.when(pl.int_range(120) >= 7).then("old"), region=None).write_csv("a.csv")
    assert "Left out 7 of 120 rows" in run(f"metrics {WIDE} --by region --missing drop").err
    files["old"][3:].write_csv("old.csv")
    assert "has no row for id '0', '1', '2'" in run(f"compare {FILES}").refusal
    assert "Left out 3 of 120 rows" in run(f"compare {FILES} --missing drop").err


def test_a_model_with_no_rows_cannot_slip_past_a_gate(run, files):
    files["old"].clear().write_csv("old.csv")
    assert "for the model 'old'" in run(f"metrics {FILES} --require auc>=0.5").refusal


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("compare old.csv --label y --score p --id id", "a file for each"),
        ("compare long.csv --label y --score p --model name", "needs both --model"),
        (f"compare {FILES} --pool", "no use"),
        (f"compare {FILES} --require new-odl:auc>0", "no model 'odl'"),
        (f"compare {FILES} --require auc.lower>=-0.005", "'NEW-OLD:auc.lower>=-0.005'"),
        (f"report {FILES} -o r.json --fail-on segmnet", "--fail-on 'segmnet' is not known"),
        (f"report {FILES} -o r.json --at-least precision", "as in precision=0.9"),
    ],
)
def test_refusals(run, line, words):
    assert words in run(line).refusal


def test_a_report_fails_on_a_kind_of_warning(run):
    rng = np.random.default_rng(0)
    label, weak = rng.random((2, 2000)) < 0.5
    score = rng.normal(size=2000) + 3 * label * ~weak
    pl.DataFrame({"label": label, "score": 1 / (1 + np.exp(1 - score)), "weak": weak}).write_parquet("s.parquet")
    line = "report s.parquet --segment weak -o r.json --fail-on"
    assert run(line, "drift").status == 0
    outcome = run(line, "drift,segment")
    assert (outcome.status, outcome.err.count("Failed --fail-on segment: ")) == (1, 1)


def test_a_report_takes_limits_a_margin_and_examples(run):
    options = "--at-least recall=0.5 --at-most selection_rate=0.9 --margin 0.5 --example id --require auc>0.5"
    outcome = run(f"report {FILES} -o r.json {options}")
    assert outcome.status == 0, outcome.err
    assert outcome.err.startswith(json.loads(Path("r.json").read_text("utf-8"))["verdict"]["text"])
    assert options.partition(" --require")[0] in Path("r.json").read_text("utf-8")


def test_the_job_in_the_docs_fails_a_worse_model_and_writes_its_summary(run, rows):
    page = (Path(__file__).parents[2] / "docs" / "command-line.md").read_text("utf-8")
    arguments = shlex.split(re.search(r"- run: >\s+polarseval (.*?)\n +- ", page, re.DOTALL)[1])
    table = rows.with_row_index("customer").select("customer", "region", churned="y", p="old")
    table.write_csv("old.csv")
    for score, status in ((pl.col("p"), 0), (1 - pl.col("p"), 1)):
        table.with_columns(p=score).write_csv("new.csv")
        assert run("", *arguments).status == status
        assert "new" in Path("summary.md").read_text("utf-8")
        Path("summary.md").unlink()


def test_a_gate_knows_models_with_scores_and_predictions_by_one_name(run, files):
    for name, part in files.items():
        part.with_columns(q=pl.col("p") > 0.5).write_csv(f"{name}.csv")
    line = "compare old.csv new.csv --id id --label y --score p --prediction q --metric auc"
    assert run(f"{line} --require new-old:f1>=-1 --require new:f1>0.01").status == 0
    assert "too low" in run(f"{line} --require new-old:f1>=1").err


def test_a_margin_without_its_pair_is_refused_for_a_metric_that_can_be_negative(run):
    assert "name both models" in run(f"compare {FILES} --require mcc.lower>=-0.005").refusal
