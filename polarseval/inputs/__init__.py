"""From arguments and dtypes to a `Task`, and from its rows to a checked `Sample`."""
