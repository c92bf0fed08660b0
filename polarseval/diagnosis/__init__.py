"""Where a model fails: segments of the rows, and gaps between groups of people."""
