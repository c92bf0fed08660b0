"""Intervals and tests. SciPy is imported only where one is asked for."""
