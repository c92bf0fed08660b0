"""pysubgroup's beam search. Install it with `pip install --no-deps pysubgroup`, since it asks for numpy 1."""

import pandas as pd
import pysubgroup as ps


def prepared(frame, features, wrong):
    """pysubgroup has no dates, so it gets their numbers."""
    columns = {name: frame[name].to_physical() if frame[name].dtype.is_temporal() else frame[name] for name in features}
    return pd.DataFrame({name: column.to_numpy() for name, column in columns.items()} | {"wrong": wrong})


def best_rows(table, **selectors):
    """The rows of the top rule of depth 3 or less, by the quality that ranks as a binomial test does."""
    space = ps.create_selectors(table, ignore=["wrong"], **selectors)
    task = ps.SubgroupDiscoveryTask(
        table, ps.BinaryTarget("wrong", True), space, ps.StandardQF(0.5), result_set_size=10, depth=3
    )
    found = ps.BeamSearch().execute(task).to_descriptions()
    return max(found, key=lambda each: each[0])[1].covers(table) if found else None
