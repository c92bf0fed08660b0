"""The stored form of a calibrator. The files in calibrators/ are of format 1: never write them again."""

import json
from pathlib import Path

import polars as pl
import pytest

from polarseval import EvalError
from polarseval.decisions.calibrator import Calibrator
from tests.decisions.test_calibrator import BINARY, every_method
from tests.samples import assert_same

SAVED = Path(__file__).with_name("calibrators")
ROW = pl.DataFrame({"score": 0.455, "g": "x", "ant": 0.4, "bee": 0.3, "cat": 0.2, "dog": 0.1})


@pytest.mark.parametrize(
    ("method", "expected"),
    [
        ("logistic", 1 / (1 + 2.718281828459045**0.5338589611144462 * (0.545 / 0.455) ** 1.042296473549253)),
        ("isotonic", (1 / 11 + 0.6) / 2),
        ("temperature", 1 / sum((p / 0.4) ** (1 / 0.8445302903547297) for p in (0.4, 0.3, 0.2, 0.1))),
        ("none", 1 / (1 + 2.718281828459045**-0.455)),
    ],
)
def test_a_file_of_format_1_still_loads(method, expected):
    found = Calibrator.load(SAVED / f"{method}.json")
    assert found.method == method
    assert ROW.select(found.expr()).unnest().row(0)[0] == pytest.approx(expected, rel=1e-12)


@every_method
@pytest.mark.parametrize("by", [None, "g"])
def test_a_loaded_calibrator_is_the_saved_one(frame, options, by, tmp_path):
    fitted = frame.eval.calibrate(by=by, **options)
    fitted.save(path := tmp_path / "new" / "calibrator.json")
    loaded = Calibrator.load(str(path))
    assert frame.select(loaded.expr()).equals(frame.select(fitted.expr()))
    assert loaded.summary().equals(fitted.summary())
    assert loaded.parameters().equals(fitted.parameters())


def test_a_score_that_was_an_expression_must_be_given_again(tmp_path):
    squared = pl.col("score") ** 2
    fitted = BINARY.eval.calibrate(score=squared, method="logistic")
    fitted.save(tmp_path / "c.json")
    loaded = Calibrator.load(tmp_path / "c.json")
    with pytest.raises(EvalError, match="Pass score="):
        loaded.expr()
    assert_same(BINARY.select(loaded.expr(squared)), BINARY.select(fitted.expr()))


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "not JSON"),
        ((SAVED / "logistic.json").read_bytes()[:-40], "damaged"),
        (b"\x80\x04\x95pickle", "not JSON"),
        (b"[" * 100_000, "not JSON"),
        (b'{"format": 1}', "not a saved calibrator"),
        (b"[1]", "not a saved calibrator"),
        (b'{"kind": "polarseval.Calibrator", "format": 2}', "format 2, .* Upgrade"),
        (None, "Check the path"),
    ],
    ids=range(8),
)
def test_another_file_is_refused(content, words, tmp_path):
    if content is not None:
        (tmp_path / "c.json").write_bytes(content)
    with pytest.raises(EvalError, match=words):
        Calibrator.load(tmp_path / "c.json")


@pytest.mark.parametrize("method", ["logistic", "isotonic", "temperature", "none"])
def test_any_entry_that_is_missing_or_of_the_wrong_kind_is_refused(method, tmp_path):
    sound = json.loads((SAVED / f"{method}.json").read_bytes())
    wrong = [1.5, [{}], {"a": 1}, [[1]], float("nan")]
    changes = [{name: value} for name in sound for value in wrong]
    for name, column in sound["parameters"].items():
        columns = [column[1:], *([value, *column[1:]] for value in (None, "1", float("inf"), 10**400, True))]
        changes += [{"parameters": sound["parameters"] | {name: each}} for each in columns]
    lacking = [{name: value for name, value in sound.items() if name != gone} for gone in sound]
    for content in [sound | change for change in changes] + lacking:
        (tmp_path / "c.json").write_text(json.dumps(content))
        with pytest.raises(EvalError, match="Cannot load"):
            Calibrator.load(tmp_path / "c.json")


@pytest.mark.parametrize(
    ("method", "old", "new"),
    [
        ("isotonic", "0.13, 0.3,", "0.13, 0.03,"),
        ("isotonic", "0.6, 0.6,", "0.6, 0.5,"),
        ("isotonic", "0.9, 0.9]", "0.9, 1.9]"),
        ("isotonic", '["y"]', '["x"]'),
        ("temperature", "[0.84", "[-0.84"),
        ("temperature", '"dog"]', '"cat"]'),
    ],
)
def test_numbers_that_no_fit_gives_are_refused(method, old, new, tmp_path):
    (tmp_path / "c.json").write_text((SAVED / f"{method}.json").read_text().replace(old, new))
    with pytest.raises(EvalError, match="damaged"):
        Calibrator.load(tmp_path / "c.json")


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    def full(path, content):
        path.write_text("{")
        raise OSError(28, "No space left on device")

    (path := tmp_path / "c.json").write_text("old")
    monkeypatch.setattr(Path, "write_bytes", full)
    with pytest.raises(EvalError, match="No space"):
        Calibrator.load(SAVED / "logistic.json").save(path)
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]
