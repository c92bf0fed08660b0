"""Rows are touched once, to count: confusion cells, the sweep over scores, and sums of losses."""
