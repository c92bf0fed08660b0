"""One model's fits over the splits, as metrics. Every number comes from the query methods; undefined is NaN here."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from polarseval.caching import cached_property
from polarseval.errors import EvalError, listing
from polarseval.experiments.dataset import Dataset
from polarseval.experiments.fitting import Fit
from polarseval.experiments.plans import ROLES, Bootstrap632, Split
from polarseval.inference.proportions import normal_quantile
from polarseval.inputs.costs import require_numbers
from polarseval.inputs.options import Settings
from polarseval.metrics.request import LOSS_DEFAULTS, RANKING_DEFAULTS, Request, request, requests
from polarseval.numeric.traced import Array
from polarseval.queries import Queries

# The options of a metric's formula, such as `beta`.
Arguments: TypeAlias = Mapping[str, Any]

# The chance that a row is in a bootstrap sample, rounded as Efron (1983) does.
IN_BAG = 0.632
CHANCE_ROWS = 1_000_000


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

    @cached_property
    def rows(self) -> dict[str, pl.DataFrame]:
        """For "train" and for "test", the rows of those parts with their `prediction` and any `score`."""
        parts = {role: pl.concat([getattr(fit, role) for fit in self.fits], rechunk=True) for role in ROLES}
        return {role: self.data.parts(self.splits, role).hstack(predicted) for role, predicted in parts.items()}

    @cached_property
    def cluster(self) -> str | None:
        """What makes the held-out predictions depend on each other."""
        rows = self.rows["test"]
        return "group" if "group" in rows.columns else "row" if rows["row"].is_duplicated().any() else None

    def supports(self, asked: Request) -> bool:
        family = asked.metric.reads.family
        return self.fits[0].probabilities if family == "probability" else self.scored or family != "ranking"

    def default_metrics(self, formula: Arguments) -> list[Request]:
        """Those of `df.eval.metrics`, whether or not the model has the scores for them."""
        rows, options = self.rows["test"].select(pl.exclude("score")), self.options(request("cost"), formula)
        names = Queries(rows).metrics("label", "prediction", **options)["metric"]
        ranking = [name if "f1" in names else f"{name}_macro" for name in RANKING_DEFAULTS if not self.single_rows]
        return requests([*names, *ranking, *LOSS_DEFAULTS])

    def options(self, asked: Request, formula: Arguments) -> dict[str, Any]:
        """The keywords of a query for this metric, and none that it would not read."""
        given = {"costs": self.data.settings.costs, **formula}
        require_numbers(given["costs"], "An experiment")
        read = {name: given[name] for name in given.keys() & asked.metric.options}
        # Margins are no logits, and are ranked as they are.
        return self.data.options | read | ({"logits": False} if asked.metric.reads.family == "ranking" else {})

    def measure(self, rows: pl.DataFrame, asked: Request, formula: Arguments, **more: Any) -> pl.DataFrame:
        more |= {"prediction": "prediction"} if asked.metric.reads.family == "label" else {"score": "score"}
        return Queries(rows).metrics("label", metrics=asked.name, **self.options(asked, formula) | more)

    def by_split(self, role: str, asked: Request, formula: Arguments) -> pl.DataFrame:
        """`repeat, fold, metric, value`."""
        return self.measure(self.rows[role], asked, formula, by=["repeat", "fold"])

    def mean(self, role: str, asked: Request, formula: Arguments) -> np.float64:
        return _mean(self.by_split(role, asked, formula))

    def pools(self, asked: Request) -> bool:
        """Whether to take the metric over all held-out rows at once, since small test parts would bias a mean."""
        if self.single_rows and _ranks_rows(asked):
            raise EvalError(
                f"{asked.name} needs several rows in a test part: pooled over leave-one-out fits, it is biased. "
                "Use KFold."
            )
        # A test part of any size gives a mean over rows, or over pairs of them, without bias.
        unbiased = (asked.metric.is_row_mean and self.data.weights is None) or asked.metric.name in ("auc", "gini")
        return len(self.splits) == 1 or not (unbiased or _counts_top_rows(asked))

    def value(self, asked: Request, formula: Arguments) -> np.float64:
        """The result on the test parts."""
        if self.pools(asked):
            return _mean(self.measure(self.rows["test"], asked, formula))
        return self.mean("test", asked, formula)

    def held_out(self, asked: Request, formula: Arguments, level: float) -> Array:
        """That result, and the limits of what the fitted models would score on new rows.

        The interval of the held-out rows covers this if the learner is stable (Bayle et al., 2020). But each row also
        trains the models that test the other rows, so that two rows can sway each other's results. That at most
        doubles the variance. For a smooth loss, it also adds at most the square of how far rows sway their own
        results, which is the gap between training and test. The share that is really added cannot be had without more
        fits, so take the middle of that range: a 95% interval then covers 91% at one end and 98% at the other.
        """
        value, whole = self.value(asked, formula), dict(formula)
        if _counts_top_rows(asked) and formula.get("k"):
            whole["k"] *= len(self.splits)
        found = self.measure(self.rows["test"], asked, whole, ci=level, cluster=self.cluster)
        centre, *ends = np.array(found.select("value", "lower", "upper").row(0), float)
        with np.errstate(all="ignore"):
            reach = np.array(ends) - centre
            if len(self.splits) > 1:
                error = np.ptp(reach) / 2 / normal_quantile(level)
                reach *= np.sqrt(1 + np.fmin(1, ((self.mean("train", asked, formula) - value) / error) ** 2) / 2)
            return np.append(value, np.clip(value + reach, *asked.metric.range))

    def estimate(self, asked: Request, formula: Arguments, level: float) -> tuple[Any, ...]:
        """`value, lower, upper, method`."""
        plan, found = self.data.plan, self.held_out(asked, formula, level)
        if not isinstance(plan, Bootstrap632):
            return *found, "pooled" if self.pools(asked) else "mean"
        test, train = found[0], self.mean("train", asked, formula)
        with np.errstate(all="ignore"):
            value = IN_BAG * test + (1 - IN_BAG) * train
            if plan.plus and asked.metric.sign * (fall := self._chance(asked, formula) - train) < 0:
                overfit = np.clip((test - train) / fall, 0, 1)
                value += overfit * fall * (1 - IN_BAG) * IN_BAG * overfit / (1 - (1 - IN_BAG) * overfit)
            return value, *np.clip(found[1:] + value - test, *asked.metric.range), "0.632+" if plan.plus else "0.632"

    def _chance(self, asked: Request, formula: Arguments) -> np.float64:
        """The metric were labels and predictions independent: each training prediction paired with every class."""
        labels, rows = self.data.labels, self.rows["train"]
        totals = np.bincount(labels.codes, self.data.weights)
        rows = rows.sample(min(rows.height, CHANCE_ROWS // len(totals)), seed=0).drop("label")
        pairs = rows.join(pl.DataFrame({"label": labels.values, "share": totals / totals.sum()}), how="cross")
        weight = pl.col("share") * (pl.col("weight") if "weight" in rows.columns else 1)
        by = "repeat" if _counts_top_rows(asked) else None
        return _mean(self.measure(pairs, asked, formula, weight=weight, by=by))


def require_read(formula: Arguments, asked: Sequence[Request]) -> None:
    """Refuse an option that none of the metrics reads."""
    Settings.of(**formula).refuse_unused({name for each in asked for name in each.metric.options})


def unsupported(models: Sequence[str], metrics: Sequence[str]) -> EvalError:
    return EvalError(
        f"{listing(metrics)} needs scores that {listing(models)} cannot give: predict_proba, or for ranking metrics "
        "decision_function. Choose a metric of the predicted classes."
    )


def _mean(found: pl.DataFrame) -> np.float64:
    """Of the values that are defined."""
    return np.float64(found.select(pl.mean("value")).item())


def _ranks_rows(asked: Request) -> bool:
    return asked.metric.reads.family == "ranking" and not asked.metric.is_row_mean


def _counts_top_rows(asked: Request) -> bool:
    """Its `k` counts the rows of one test part."""
    return _ranks_rows(asked) and "k" in asked.metric.options
