"""One model's fits over the splits, as metrics. Every number comes from the query methods."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from polarseval.caching import cached_property
from polarseval.errors import EvalError
from polarseval.experiments.dataset import Dataset
from polarseval.experiments.fitting import Fit
from polarseval.experiments.plans import Bootstrap632, Split
from polarseval.inference.runs import compare_runs
from polarseval.metrics.request import Request, request
from polarseval.numeric.traced import Array
from polarseval.queries import Queries

# The chance that a row is in a bootstrap sample, rounded as Efron (1983) does.
IN_BAG = 0.632
CHANCE_ROWS = 1_000_000


class Estimate(NamedTuple):
    value: float | None
    lower: float | None
    upper: float | None
    method: str | None


@dataclass
class Results:
    data: Dataset
    splits: Sequence[Split]
    fits: Sequence[Fit]

    @property
    def scored(self) -> bool:
        return "score" in self.fits[0].test.columns

    @cached_property
    def single_rows(self) -> bool:
        return all(len(split.test) == 1 for split in self.splits)

    def supports(self, asked: Request) -> bool:
        family = asked.metric.reads.family
        return self.fits[0].probabilities if family == "probability" else self.scored or family != "ranking"

    def rows(self, role: str) -> pl.DataFrame:
        """`repeat, fold, row, label`, any `group` and `weight`, then `prediction` and any `score`."""
        data, parts = self.data, [getattr(split, role) for split in self.splits]
        rows, sizes = np.concatenate(parts), [len(part) for part in parts]
        columns: dict[str, Any] = {
            "repeat": np.array([split.repeat for split in self.splits], np.int32).repeat(sizes),
            "fold": np.array([split.fold for split in self.splits], np.int32).repeat(sizes),
        }
        given = {"row": data.rows, "label": data.label, "group": data.group, "weight": data.weights}
        columns |= {name: column[rows] for name, column in given.items() if column is not None}
        return pl.DataFrame(columns).hstack(pl.concat([getattr(fit, role) for fit in self.fits], rechunk=True))

    def each_row_once(self) -> pl.DataFrame:
        """The first held-out prediction of each row."""
        return self.rows("test").unique("row", keep="first", maintain_order=True)

    def options(self, rows: pl.DataFrame) -> dict[str, Any]:
        settings = self.data.settings
        shared = {"classes": settings.classes, "positive": settings.positive, "costs": settings.costs}
        return shared | {"weight": "weight" if "weight" in rows.columns else None}

    def cluster(self, rows: pl.DataFrame) -> str | None:
        """What makes held-out predictions depend on each other."""
        return "group" if "group" in rows.columns else "row" if rows["row"].is_duplicated().any() else None

    def measure(self, rows: pl.DataFrame, names: Sequence[str] | None, **more: Any) -> pl.DataFrame:
        score = "score" if self.scored else None
        return Queries(rows).metrics("label", "prediction", score=score, metrics=names, **self.options(rows) | more)

    def default_metrics(self) -> list[str]:
        names = self.measure(self.rows("test"), None)["metric"]
        usable = [asked for asked in map(request, names) if self.supports(asked)]
        return [asked.name for asked in usable if not (self.single_rows and asked.metric.reads.family == "ranking")]

    def by_fold(self, role: str, names: Sequence[str], formula: dict[str, Any]) -> pl.DataFrame:
        """`repeat, fold, metric, value`."""
        return self.measure(self.rows(role), names, by=["repeat", "fold"], **formula)

    def pools(self, asked: Request, folds: pl.Series) -> bool:
        """Whether to take the metric over all held-out rows at once, since there is no sound mean of the folds."""
        if len(self.splits) == 1:
            return True
        # A test part of any size estimates a mean over rows without bias.
        if asked.metric.is_row_mean and self.data.weights is None:
            return False
        if asked.metric.reads.family != "ranking":
            return self.single_rows or folds.has_nulls()
        if self.single_rows:
            raise EvalError(
                f"{asked.name} needs several rows in a test part: pooled over leave-one-out fits, it is biased. "
                "Use KFold."
            )
        return False

    def held_out(self, names: Sequence[str], level: float, formula: dict[str, Any]) -> dict[str, Estimate]:
        """The result on the test parts alone."""
        folds, found = self.by_fold("test", names, formula), {}
        once = self._pooled(self.each_row_once(), names, level, formula)
        for name in names:
            values = folds.filter(metric=name)["value"]
            if not self.pools(request(name), values):
                found[name] = self._mean(values.drop_nulls().to_numpy(), level, once[name])
            elif (rows := self.rows("test"))["row"].is_duplicated().any():
                found |= self._pooled(rows, [name], level, formula)
            else:
                found[name] = once[name]
        return {name: _within(request(name), estimate) for name, estimate in found.items()}

    def estimates(self, names: Sequence[str], level: float, formula: dict[str, Any]) -> dict[str, Estimate]:
        plan, found = self.data.plan, self.held_out(names, level, formula)
        if isinstance(plan, Bootstrap632):
            train = dict(self.by_fold("train", names, formula).group_by("metric").agg(pl.mean("value")).rows())
            chance = self._chance(names, formula) if plan.plus else {}
            found = {name: _blended(request(name), found[name], train[name], chance) for name in names}
        return found

    def _pooled(
        self, rows: pl.DataFrame, names: Sequence[str], level: float, formula: dict[str, Any]
    ) -> dict[str, Estimate]:
        found = self.measure(rows, names, ci=level, cluster=self.cluster(rows), **formula)
        return {
            name: Estimate(value, lower, upper, f"pooled, {how}") for name, value, lower, upper, how in found.rows()
        }

    def _mean(self, values: Array, level: float, pooled: Estimate) -> Estimate:
        """With Nadeau and Bengio's interval, since the training parts overlap.

        Stratified folds can agree far better than the rows warrant, so it is at least as wide as that of the rows.
        """
        with np.errstate(all="ignore"):
            found = compare_runs(values, 0 * values, "corrected_t", "two-sided", self.data.test_share, 0, level)
        mean, centre, *ends = np.array([found["difference"], *pooled[:3]], float)
        lower, upper = np.array(ends) + mean - centre
        numbers = mean, np.fmin(found["lower"], lower), np.fmax(found["upper"], upper)
        value, lower, upper = (float(x) if np.isfinite(x) else None for x in numbers)
        return Estimate(value, lower, upper, "mean, corrected_t")

    def _chance(self, names: Sequence[str], formula: dict[str, Any]) -> dict[str, float | None]:
        """The metrics were labels and predictions independent: each training prediction paired with every class."""
        labels, rows = self.data.labels, self.rows("train")
        totals = np.bincount(labels.codes, self.data.weights)
        rows = rows.sample(min(rows.height, CHANCE_ROWS // len(totals)), seed=0).drop("label")
        pairs = rows.join(pl.DataFrame({"label": labels.values, "total": totals}), how="cross")
        pairs = pairs.with_columns(weight=pl.col("total") * (pl.col("weight") if "weight" in rows.columns else 1))
        return dict(self.measure(pairs, names, **formula).rows())


def _blended(asked: Request, test: Estimate, train: float | None, chances: dict[str, float | None]) -> Estimate:
    """The 0.632 estimate, or given the chance levels 0.632+, with the interval of the test result moved along."""
    method = "0.632+" if chances else "0.632"
    if test.value is None or train is None:
        return Estimate(None, None, None, method)
    value, chance = IN_BAG * test.value + (1 - IN_BAG) * train, chances.get(asked.name)
    if chance is not None and (chance < train if asked.metric.better == "higher" else chance > train):
        overfit = min(max((test.value - train) / (chance - train), 0), 1)
        value += overfit * (chance - train) * (1 - IN_BAG) * IN_BAG * overfit / (1 - (1 - IN_BAG) * overfit)
    lower, upper = (None if end is None else end + value - test.value for end in (test.lower, test.upper))
    return _within(asked, Estimate(value, lower, upper, method))


def _within(asked: Request, estimate: Estimate) -> Estimate:
    (least, most), (_, lower, upper, _) = asked.metric.range, estimate
    return estimate._replace(lower=lower and max(lower, least), upper=upper and min(upper, most))
