"""`--require`: conditions on metrics that decide the exit status."""

import operator
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import polars as pl

from polarseval.errors import EvalError, unknown

_TESTS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}
_FORM = re.compile(
    r"""\s*(?:(?P<model>.+):)?\s*(?P<metric>\w+?)(?:[._](?P<end>lower|upper))?\s*(?P<test>[<>]=?)
    \s*(?P<bound>[+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?)\s*""",
    re.VERBOSE | re.IGNORECASE,
)
MOST_SHOWN = 20


class Gate(NamedTuple):
    text: str
    model: str | None
    metric: str
    column: str
    test: str
    bound: float

    @classmethod
    def parse(cls, text: str, models: Sequence[str]) -> "Gate":
        if not (found := _FORM.fullmatch(text)):
            examples = "'auc>=0.8', 'auc.lower>=0.8' or 'MODEL:log_loss<0.5'"
            raise EvalError(f"--require {text!r} is not understood. Write it in quotes as {examples}.")
        if found["model"] is not None and found["model"] not in models:
            raise unknown("model", found["model"], models)
        end = (found["end"] or "value").lower()
        return cls(text, found["model"], found["metric"].lower(), end, found["test"], float(found["bound"]))

    def failures(self, result: pl.DataFrame, keys: Sequence[str], several: bool) -> Iterator[str]:
        """A line for each model and group that fails. A value that is undefined or absent fails."""
        rows = result.filter(metric=self.metric)
        if self.model is not None and several:
            rows = rows.filter(model=self.model)
        if rows.is_empty():
            yield f"{self.text}: there are no rows to measure"
        failed = rows.filter(~_TESTS[self.test](pl.col(self.column), self.bound).fill_null(False))
        for row in failed.head(MOST_SHOWN).iter_rows(named=True):
            where = ", ".join(f"{key} {row[key]}" for key in [*keys, *["model"] * several])
            value = "undefined" if row[self.column] is None else row[self.column]
            yield f"{self.text}: it is {value}" + (f" for {where}" if where else "")
        if failed.height > MOST_SHOWN:
            yield f"{self.text}: and {failed.height - MOST_SHOWN:,} more"
