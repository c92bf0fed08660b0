"""`--require`: conditions on metrics that decide the exit status."""

import operator
import re
from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from polarseval.errors import EvalError, unknown
from polarseval.metrics.request import request

_TESTS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}
_FORM = re.compile(
    r"""\s*(?:(?P<model>.+):)?\s*(?P<metric>\w+?)(?:[._](?P<end>lower|upper))?\s*(?P<test>[<>]=?)
    \s*(?P<bound>[+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?)\s*""",
    re.VERBOSE | re.IGNORECASE,
)
MOST_SHOWN = 3


class Gate(NamedTuple):
    """A bound on the metric of every model, of one `model`, or of that model less a `rival`."""

    text: str
    model: str | None
    metric: str
    column: str
    test: str
    bound: float
    rival: str | None = None

    @classmethod
    def parse(cls, text: str) -> "Gate":
        if not (found := _FORM.fullmatch(text)):
            examples = "'auc>=0.8', 'auc.lower>=0.8', 'MODEL:log_loss<0.5' or 'NEW-OLD:auc.lower>=-0.005'"
            raise EvalError(f"--require {text!r} is not understood. Write it in quotes as {examples}.")
        end, metric = (found["end"] or "value").lower(), request(found["metric"].lower()).name
        return cls(text, found["model"], metric, end, found["test"], float(found["bound"]))

    def among(self, models: Sequence[str]) -> "Gate":
        """With its models looked up. Names may hold hyphens, so only they show where a difference splits."""
        if self.model is None or self.model in models:
            return self
        parts = [(self.model[:i].strip(), self.model[i + 1 :].strip()) for i, x in enumerate(self.model) if x == "-"]
        readings = [(a, b) for a, b in parts if a != b and {a, b} <= set(models)]
        if not readings:
            raise unknown("model", next((b if a in models else a for a, b in parts if a != b), self.model), models)
        if len(readings) > 1:
            raise EvalError(f"--require {self.text!r} could mean several pairs of models. Rename one of them.")
        return self._replace(model=readings[0][0], rival=readings[0][1])

    @property
    def lacks_a_pair(self) -> bool:
        """Whether it looks meant for a difference: as a bound on the metric itself, a useless model would pass it."""
        low, high = request(self.metric).metric.range
        below = self.bound <= low or (self.bound < 0 and high == 1)
        return self.rival is None and self.test[0] == ">" and below

    def failure(self, result: pl.DataFrame, keys: Sequence[str], several: bool) -> str | None:
        """One line on where it fails and by how much, worst first. A value that is undefined or absent fails.

        `result` is that of `metrics`, or for a difference that of `compare` against the rival.
        """
        rows, value = result.filter(metric=self.metric), pl.col(self.column)
        if self.rival is not None:
            rows, several, value = rows.filter(model_a=self.model), False, pl.col("difference")
            if self.column != "value":
                # Models that no row tells apart have no interval. An unchanged model must still pass.
                value = pl.col(self.column).fill_null(pl.when(pl.col("p_value") == 1).then(0.0))
        elif self.model is not None and several:
            rows = rows.filter(model=self.model)
        if rows.is_empty():
            return f"{self.text}: there are no rows to measure"
        failed = rows.filter(~_TESTS[self.test](value, self.bound).fill_null(False))
        failed = failed.sort((value - self.bound).abs(), descending=True, maintain_order=True)
        said = []
        for row, found in zip(failed.head(MOST_SHOWN).to_dicts(), failed.select(value).to_series(), strict=False):
            where = ", ".join(f"{key} {row[key]}" for key in [*keys, *["model"] * several])
            said.append(self._miss(found) + (f" for {where}" if where else ""))
        said += [f"and {failed.height - MOST_SHOWN:,} more"] * (failed.height > MOST_SHOWN)
        return f"{self.text}: it is {'; '.join(said)}" if said else None

    def _miss(self, value: float | None) -> str:
        if value is None:
            return "undefined"
        side = "too low" if self.test[0] == ">" else "too high"
        return f"{value:.5g} ({abs(value - self.bound):.3g} {side})" if value != self.bound else f"exactly {value:g}"
