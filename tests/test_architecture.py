"""Imports point one way."""

import re
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parent.parent / "polarseval"
LAYERS = [
    "caching",
    "errors",
    "files",
    "progress",
    "numeric",
    "inputs",
    "counts",
    "metrics",
    "decisions",
    "inference",
    "diagnosis",
    "engine",
    "queries",
    "charts",
    "report",
    "models",
    "experiments",
    "api",
    "cli",
]


@pytest.mark.parametrize("layer", LAYERS[4:])
def test_a_package_imports_only_those_before_it(layer):
    source = "".join(path.read_text("utf-8") for path in (PACKAGE / layer).rglob("*.py"))
    imported = set(re.findall(r"^\s*from polarseval(?:\.| import )(\w+)", source, re.MULTILINE)) & set(LAYERS)
    assert imported <= set(LAYERS[: LAYERS.index(layer) + 1])


def test_every_package_has_its_place():
    assert {path.parent.name for path in PACKAGE.glob("*/__init__.py")} == set(LAYERS[4:])
