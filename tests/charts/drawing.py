"""Sample rows, a call for every chart, and readers of what was drawn."""

import re
from xml.etree import ElementTree

import numpy as np
import polars as pl

import polarseval
from polarseval import charts

HOSTILE = [
    "</script><script>alert(1)</script>",
    "<!--<script>",
    "a\"b'c|d.e[0]:`f`\\",
    "new\nline\x0b\x00\u2028\uffff",
    "Zażółć gęślą jaźń",
    "中文标签",
    "long" * 50,
    "constructor",
]


def rows(size=400, seed=0):
    random = np.random.default_rng(seed)
    label = random.random(size) < 0.3
    scores = {name: 1 / (1 + np.exp(-random.normal(gap * (label - 0.7)))) for name, gap in (("old", 1), ("new", 2))}
    return pl.DataFrame({"label": label.astype(int), **scores, "region": random.choice(["east", "west"], size)})


def _scored(name, **extra):
    return lambda frame, label, score, **options: getattr(frame.eval.plot, name)(label, score=score, **extra, **options)


CURVES = ("roc", "pr", "det", "gains", "lift", "cost_curve", "decision_curve", "thresholds", "scores")
# Each takes (frame, label, score, **options).
PLOTS = {
    **{name: _scored(name, threshold=0.4) for name in (*CURVES, "confusion")},
    **{name: _scored(name, ci=0.9) for name in ("calibration", "metrics", "per_class", "compare", "leaderboard")},
    "smooth": _scored("calibration", binning="smooth", ci=0.9),
    "risk_coverage": _scored("risk_coverage", max_risk=0.3, ci=0.9),
}


def other_charts(names):
    """The charts that do not fit `PLOTS`, with these names for models, groups, terms, classes and axes."""
    random, models = np.random.default_rng(0), pl.DataFrame({"model": names})
    runs = models.join(pl.DataFrame({"run": [1, 2, 4, 8]}), how="cross", maintain_order="left_right")
    runs = runs.with_columns(value=random.uniform(0.6, 0.9, runs.height))
    banded = runs.with_columns(lower=pl.col("value") - 0.05, upper=pl.col("value") + 0.05)
    points = pl.DataFrame({names[0]: random.random(60), names[1]: random.random(60), "label": (names * 60)[:60]})
    model = polarseval.LogisticRegression(l2=1).fit(points[:, :2], points["label"])
    # In each group, the scores turn round in the west from the sixth day.
    broken = (pl.col("day") >= 5) & (pl.col("region") == "west")
    log = rows(80).with_columns(day=pl.row_index() % 8, n=20).join(pl.DataFrame({"team": names}), how="cross")
    plot = log.with_columns(score=pl.when(broken).then(1 - pl.col("new")).otherwise("new")).eval.plot
    teams = {"by": "team", "count": "n"}
    return {
        "calibrate": plot.calibrate(method="logistic", ci=0.9, **teams),
        "monitor": plot.monitor(time="day", metrics="brier", **teams),
        "explain_change": plot.explain_change(after=pl.col("day") >= 5, features="region", metric="brier", **teams),
        "weak_spots": plot.weak_spots(features=["day", "region"], metric="accuracy", top=1, **teams),
        "rank_models": runs.eval.plot.rank_models("value", run="run"),
        "folds": charts.folds(runs.with_columns(test="value", train=pl.col("value") + 0.05), metric=names[0]),
        "learning_curve": charts.learning_curve(banded.with_columns(rows="run", test="value", train="upper")),
        "over_time": charts.over_time(banded.with_columns(period="run", metric=pl.lit("auc")), time=names[0]),
        "threshold_by_cost": charts.threshold_by_cost(runs.rename({"run": "ratio", "value": "threshold"}), ratio=2),
        "odds_ratios": charts.odds_ratios(
            banded.filter(run=1).rename({"model": "term", "value": "odds_ratio"}).drop("run")
        ),
        "decision_regions": points.eval.plot.decision_regions(model, resolution=20, probability=True),
    }


def specs(chart):
    """The specification of each layer."""
    spec = charts.to_spec(chart)
    return (spec["vconcat"][0]["spec"] if "vconcat" in spec else spec["layer"][0])["layer"]


def layers(chart, mark):
    """The rows of each layer of this kind of mark."""
    spec = charts.to_spec(chart)
    values = spec["datasets"][spec["data"]["name"]]
    kinds = [layer["mark"]["type"] for layer in specs(chart)]
    found = ([row for row in values if row["layer"] == i] for i, kind in enumerate(kinds) if kind == mark)
    return [pl.DataFrame(each, infer_schema_length=None) for each in found]


def svg(chart):
    return ElementTree.fromstring(charts.to_svg(chart))


def texts(chart):
    return ["".join(element.itertext()) for element in svg(chart).iterfind(".//{*}text")]


def data_marks(root):
    return [mark for group in root.iterfind(".//{*}g") if "role-mark" in group.get("class", "") for mark in group]


def paths(chart, colour):
    """The corners, in pixels, of each line of this colour."""
    lines = [mark.get("d") for mark in data_marks(svg(chart)) if mark.get("stroke") == colour and mark.get("d")]
    return [np.array(re.findall(r"[ML]([-\d.e]+),([-\d.e]+)", line), float) for line in lines]


def furthest(points, line):
    """The greatest distance from any of the points to a polyline."""
    nearest = np.full(len(points), np.inf)
    for start, step in zip(line[:-1], np.diff(line, axis=0), strict=True):
        along = np.clip((points - start) @ step / max(step @ step, 1e-12), 0, 1)
        nearest = np.minimum(nearest, np.hypot(*(points - start - along[:, None] * step).T))
    return nearest.max()
