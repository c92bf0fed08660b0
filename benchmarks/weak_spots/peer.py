"""pysubgroup's beam search. Install it with `pip install --no-deps pysubgroup`, since it asks for numpy 1."""

import pandas as pd
import polars as pl
import pysubgroup as ps


def prepared(frame, features, wrong):
    """pysubgroup has no dates, and is far quicker with codes than with text. It tests a few codes for equality."""
    columns = {name: frame[name].rank("dense") if frame[name].dtype == pl.String else frame[name] for name in features}
    columns = {name: column.to_physical() for name, column in columns.items()}
    return pd.DataFrame({name: column.to_numpy() for name, column in columns.items()} | {"wrong": wrong})


def best_rows(table, **selectors):
    """The rows of the top rule of depth 3 or less, by the quality that ranks as a binomial test does."""
    space = ps.create_selectors(table, ignore=["wrong"], **selectors)
    task = ps.SubgroupDiscoveryTask(
        table, ps.BinaryTarget("wrong", True), space, ps.StandardQF(0.5), result_set_size=10, depth=3
    )
    found = ps.BeamSearch().execute(task).to_descriptions()
    return max(found, key=lambda each: each[0])[1].covers(table) if found else None
