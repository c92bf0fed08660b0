"""What the charts of `monitor` and `explain_change` mark."""

from datetime import date, timedelta

import polars as pl

from polarseval import charts
from tests.charts.drawing import HOSTILE, layers, texts

START = date(2026, 1, 5)


def weeks():
    """The fourth week is dead, and the last has no labels."""
    cells = pl.DataFrame({"week": range(8)}).join(pl.DataFrame({"prediction": [0, 1]}), how="cross")
    week, right = pl.col("week"), pl.col("prediction") == 1
    n = pl.when(week == 3).then(500).when(right).then(900).otherwise(100)
    return cells.with_columns(n=n, label=pl.when(week < 7).then(1), date=pl.lit(START) + pl.duration(weeks=week))


def test_faulty_periods_are_marked_and_named():
    chart = weeks().eval.plot.monitor(time="date", count="n", metrics="accuracy")
    (ring,), (dead, unlabelled) = layers(chart, "point"), layers(chart, "rect")
    assert ring.select("name", "y", "status").rows() == [("2026-01-26", 0.5, "worse")]
    for shade, week in ((dead, 3), (unlabelled, 7)):
        middle = (START + timedelta(weeks=week) - date(1970, 1, 1)).days
        assert [shade[end].item() / 86_400_000 for end in ("x", "end")] == [middle - 3.5, middle + 3.5]
    assert layers(chart, "rule")[0]["y"].to_list() == [0.9]
    assert {"outage", "unlabelled"} <= set(texts(chart))


def test_groups_get_panels_and_models_their_own_marks():
    frame = weeks().join(pl.DataFrame({"g": HOSTILE[:2]}), how="cross").with_columns(sound=1)
    chart = frame.eval.plot.monitor(
        prediction=["prediction", "sound"], time="date", count="n", metrics="recall", by="g"
    )
    outages = layers(chart, "rect")[0]
    assert (outages["panel"].n_unique(), outages["series"].to_list()) == (2, ["prediction"] * 2)
    assert charts.to_svg(chart)


def test_the_parts_of_a_change_stand_in_order():
    frame = weeks().drop_nulls().with_columns((pl.col("week") == 3).alias(HOSTILE[0]))
    chart = frame.eval.plot.explain_change(after=pl.col("week") >= 3, features=HOSTILE[0], count="n")
    drawn = pl.concat(layers(chart, "text"))
    assert [name.split()[0] for name in drawn["name"]] == ["Total", "Mix", "\N{HORIZONTAL ELLIPSIS}", "Within"]
    assert [round(float(x.replace("\N{MINUS SIGN}", "-")), 3) for x in drawn["text"]] == [-0.1, -0.1, -0.1, 0]
    assert charts.to_svg(chart)
