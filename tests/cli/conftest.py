import json
from typing import NamedTuple

import numpy as np
import polars as pl
import pytest

from polarseval.cli import main


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def rows(self):
        assert self.status == 0, self.err
        return json.loads(self.out)

    @property
    def refusal(self):
        """The message of bad input: one line, and nothing else."""
        assert (self.status, self.out, self.err.count("\n")) == (2, "", 1), self.err
        return self.err


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Run a command line in an empty folder. Further arguments are passed whole."""
    monkeypatch.chdir(tmp_path)
    return lambda line, *more: Outcome(main([*line.split(), *more]), *capsys.readouterr())


@pytest.fixture(scope="session")
def rows():
    rng = np.random.default_rng(0)
    y = rng.random(120) < 0.4
    scores = (1 / (1 + np.exp(1 - 2 * y - rng.normal(size=(2, len(y)))))).round(3)
    return pl.DataFrame(
        {
            "region": rng.choice(["Zürich", "Genève", "NA"], len(y)),
            "y": y.astype(int),
            "old": scores[0],
            "new": scores[1],
            "w": rng.integers(1, 5, len(y)),
        }
    )
