"""Importing polarseval adds `.eval`, which every test uses."""

import polarseval  # noqa: F401
