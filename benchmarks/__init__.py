"""Timings beside other libraries. See docs/performance.md."""
