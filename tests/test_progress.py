"""A bar shows while the work is slow, and leaves nothing behind."""

import io
import sys
import time
from types import SimpleNamespace

import pytest

from polarseval import progress


@pytest.fixture(autouse=True)
def _impatient(monkeypatch):
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)


def fail_within_two_bars():
    for _ in progress.track(range(2), "Outer"):
        for _ in progress.track(range(2), "Inner"):
            raise KeyboardInterrupt


def test_a_terminal_is_left_as_it_was(monkeypatch):
    screen = type("Terminal", (io.StringIO,), {"isatty": lambda self: True})()
    monkeypatch.setattr(sys, "stderr", screen)
    with pytest.raises(KeyboardInterrupt):
        fail_within_two_bars()
    line = ""
    for part in screen.getvalue().split("\r"):
        line = part + line[len(part) :]
    assert "Inner" in screen.getvalue()
    assert "\n" not in screen.getvalue()
    assert not line.strip()


def test_a_notebook_keeps_no_text(monkeypatch, capsys):
    outputs = []

    def display(content, **_):
        outputs.append(versions := [content])
        return SimpleNamespace(update=lambda content, **_: versions.append(content))

    for name in ("ipykernel", "IPython", "IPython.display"):
        monkeypatch.setitem(sys.modules, name, SimpleNamespace(get_ipython=object, display=display))
    with pytest.raises(KeyboardInterrupt):
        fail_within_two_bars()
    assert [(versions[0]["text/plain"][:5], versions[-1]) for versions in outputs] == [("Outer", {}), ("Inner", {})]
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize("with_bar", [False, True])
def test_work_without_steps_shows_its_time_unless_a_bar_does(monkeypatch, with_bar):
    screen = type("Terminal", (io.StringIO,), {"isatty": lambda self: True})()
    monkeypatch.setattr(sys, "stderr", screen)
    for _ in progress.track([0], "Bar") if with_bar else [0]:
        with progress.clock("Outer"), progress.clock("Inner"):
            for _ in range(10 if with_bar else 1000):
                if "Outer" not in screen.getvalue():
                    time.sleep(0.01)
    assert ("Outer: " in screen.getvalue()) != with_bar
    assert "Inner" not in screen.getvalue()
    assert not screen.getvalue().rstrip("\r").rpartition("\r")[2].strip()
