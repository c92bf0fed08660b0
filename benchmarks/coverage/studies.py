"""What is measured on one design. Each study yields (what, metric, a share of the data sets, a figure beside it).

A study that draws a design of its own adds that design's name.
"""

import numpy as np
import polars as pl

from benchmarks.coverage.designs import KINDS, TWO_CLASS
from polarseval.metrics.request import request

LEVEL, ALPHA = 0.95, 0.05
SHUFFLES = 119
SEGMENTED = ["accuracy", "precision", "f1", "mcc", "auc", "average_precision", "ks", "log_loss", "ece"]
GOALS = {
    "youden": {},
    "f1": {"criterion": "f1"},
    "cost": {"criterion": "cost", "costs": {"fn": 5, "fp": 1}},
    "precision at 80% recall": {"criterion": "precision", "at_least": {"recall": 0.8}},
}


def read(design, names, models="a"):
    """The model's column and those of the design's options that these metrics use."""
    metrics = [request(name).metric for name in names]
    used = {option for metric in metrics for option in metric.options}
    used |= {"threshold" for metric in metrics if metric.reads.family == "label"}
    role = "prediction" if design.kind == "classes" else "score"
    return {role: models} | {name: value for name, value in design.options.items() if name in used}


def truth_of(design, method, **options):
    weight = {"weight": "weight"} if "weight" in design.population else {}
    return getattr(design.population.eval, method)(**options, **weight)


def held(truth, lower="lower", upper="upper"):
    """Among the data sets that have an interval."""
    return truth.is_between(pl.col(lower) - 1e-9, pl.col(upper) + 1e-9).mean()


def intervals(design, rng, sets):
    """Coverage, beside the median width over that of the middle 95% of the estimates."""
    rows, roles = design.sample(rng, sets)
    options = {"metrics": design.metrics, **read(design, design.metrics)}
    truth = truth_of(design, "metrics", **options).rename({"value": "truth"})
    found = rows.eval.metrics(ci=LEVEL, **options, **roles).join(truth, on="metric").drop_nulls(["value", "truth"])
    value = pl.col("value")
    # The top k of a population is another matter than that of a sample, so the truth is the mean of the samples.
    by_size = pl.col("metric").is_in([name for name in design.metrics if request(name).metric.depends_on_size])
    found = found.with_columns(truth=pl.when(by_size).then(value.mean().over("metric")).otherwise("truth"))
    width = (pl.col("upper") - pl.col("lower")).median() / (value.quantile(0.975) - value.quantile(0.025))
    cells = found.group_by("metric").agg(held(pl.col("truth")), width.alias("width"), given=pl.col("lower").count())
    for metric, coverage, ratio, given in cells.rows():
        if given >= sets / 2:
            yield "intervals", metric, coverage, ratio


def bootstrap(design, rng, sets):
    if design.kind == "plain" and design.rows < 1000:
        rows, roles = design.sample(rng, sets)
        found = rows.eval.auc("label", "a", ci=LEVEL, ci_method="bootstrap", resamples=400, **roles)
        yield "bootstrap", "auc", found.select(held(pl.lit(truth_of(design, "auc", score="a").item()))).item(), None


def comparisons(design, rng, sets):
    rows, roles = design.sample(rng, sets)
    for metric in design.compared:
        found = rows.eval.compare(metric=metric, **read(design, [metric], ["a", "b"]), **roles)
        yield "compare", metric, (found["p_value"] < ALPHA).fill_null(False).mean(), None


def differences(design, rng, sets):
    """Whether the interval of a comparison holds the true difference from a weaker model."""
    design = KINDS[design.kind](rng, design.kind, weaker=rng.uniform(0.05, 0.5))
    rows, roles = design.sample(rng, sets)
    for metric in design.compared:
        options = read(design, [metric], ["a", "b"])
        truth = -truth_of(design, "metrics", metrics=metric, **options)["value"].diff().tail(1)
        found = rows.eval.compare(metric=metric, **options, **roles)
        yield "difference", metric, found.select(held(pl.lit(truth.item(), pl.Float64))).item(), None, design.name


def segments(design, rng, sets):
    """How often any of 11 segments of pure noise is flagged."""
    rows, roles = design.sample(rng, sets)
    for metric in SEGMENTED if design.kind in TWO_CLASS else design.compared:
        found = rows.eval.segments(segments=["few", "many"], metric=metric, **read(design, [metric]), **roles)
        flagged = found.group_by("set").agg((pl.col("p_adjusted") < ALPHA).any())
        yield "segments", metric, flagged["p_adjusted"].mean(), None
    if design.kind in TWO_CLASS:
        # Half of the negatives leave one segment for another, which changes no rate within a class.
        rows = rows.with_columns(few=pl.when(~pl.col("label"), pl.col("many") % 2 == 0, few=0).then(1).otherwise("few"))
        for metric in ("auc", "balanced_accuracy"):
            found = rows.eval.segments(segments="few", metric=metric, **read(design, [metric]), **roles)
            flagged = found.group_by("set").agg((pl.col("p_adjusted") < ALPHA).any())
            yield "segments", f"{metric} at unlike prevalences", flagged["p_adjusted"].mean(), None


def fairness(design, rng, sets):
    """The groups are noise, so each true gap is 0 and each true ratio 1."""
    if design.kind in TWO_CLASS:
        rows, roles = design.sample(rng, sets)
        found = rows.eval.fairness(group="few", **read(design, ["recall"]), **roles).drop_nulls("lower")
        truth = pl.col("metric").str.ends_with("ratio").cast(pl.Float64)
        for metric, coverage, given in found.group_by("metric").agg(held(truth).alias("held"), pl.len()).rows():
            if given >= sets / 2:
                yield "fairness", metric, coverage, None


def thresholds(design, rng, sets):
    """Whether the limits hold the population's best threshold, and the chosen one's result in the population."""
    if design.kind not in TWO_CLASS:
        return
    rows, roles = design.sample(rng, sets)
    for name, goal in GOALS.items():
        best = truth_of(design, "best_threshold", score="a", **goal)["threshold"].item()
        found = rows.eval.best_threshold("label", "a", ci=LEVEL, **goal, **roles).drop_nulls("threshold")
        yield "threshold", name, found.select(held(pl.lit(best))).item(), None
        criterion, costs = goal.get("criterion", "youden"), {key: goal[key] for key in goal.keys() & {"costs"}}
        later = truth_of(design, "thresholds", score="a", metrics=criterion, at=found["threshold"].to_list(), **costs)
        yield (
            "threshold's value",
            name,
            found.select(held(pl.lit(later[criterion]), "value_lower", "value_upper")).item(),
            None,
        )


def power(design, rng, sets):
    """How often a weaker model, or segment, is found, beside how often a permutation test finds it."""
    if design.kind not in ("plain", "classes"):
        return
    design = KINDS[design.kind](rng, design.kind, most_rows=500, weaker=rng.uniform(0.2, 0.5))
    sets = min(sets, 60)
    rows, roles = design.sample(rng, sets)
    copies = rows.join(pl.DataFrame({"copy": range(SHUFFLES + 1)}), how="cross")
    swap = (pl.col("copy") > 0) & pl.lit(pl.Series(rng.random(copies.height) < 0.5))
    for metric in design.compared:
        options = read(design, [metric], ["a", "b"])
        found = rows.eval.compare(metric=metric, **options, **roles)
        # The models' scores differ in scale, which a ranking does not see, so for those it is ranks that are swapped.
        ranks = request(metric).metric.reads.family == "ranking"
        a, b = (pl.col(name).rank().over("set") if ranks else pl.col(name) for name in "ab")
        swapped = copies.with_columns(a=pl.when(swap).then(b).otherwise(a), b=pl.when(swap).then(a).otherwise(b))
        values = swapped.eval.metrics(metrics=metric, by=["set", "copy"], **options)
        yield "power of compare", metric, (found["p_value"] < ALPHA).fill_null(False).mean(), _rejected(values, sets)
    if design.kind == "plain":
        # A third of the rows get the weaker model's scores. Within each class, the shuffles choose that third anew.
        weak = {"a": pl.when(few=0).then("b").otherwise("a"), "weak": pl.col("few") == 0}
        planted = rows.with_columns(**weak)
        every = [planted.with_columns(copy=0)] + [
            planted.with_columns(pl.col("weak").shuffle(i).over("set", "label"), copy=i) for i in range(1, SHUFFLES + 1)
        ]
        for metric in ("auc", "f1"):
            options = read(design, [metric])
            found = planted.eval.segments(segments="weak", metric=metric, min_count=1, **options, **roles)
            values = pl.concat(every).eval.metrics(metrics=metric, by=["set", "copy", "weak"], **options)
            ours = (found.filter(segment="True")["p_adjusted"] < ALPHA).fill_null(False).mean()
            yield "power of segments", metric, ours, _rejected(values, sets)


def _rejected(values, sets):
    """From the two values of each copy of each data set. The first copy is the data itself."""
    gaps = np.diff(values["value"].to_numpy().reshape(sets, SHUFFLES + 1, 2))[..., 0]
    gaps = np.nan_to_num(gaps)
    tail = np.minimum((gaps >= gaps[:, :1] - 1e-12).mean(axis=1), (gaps <= gaps[:, :1] + 1e-12).mean(axis=1))
    return float((2 * tail <= ALPHA).mean())


STUDIES = {
    study.__name__: study
    for study in (intervals, bootstrap, comparisons, differences, segments, fairness, thresholds, power)
}
