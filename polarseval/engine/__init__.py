"""From a frame to a result: the choice of a route, pre-aggregation, spilling, and tallies on other engines."""
