"""What a paired difference settles, and what it would take to settle more."""

import math
from statistics import NormalDist
from typing import Literal

from polarseval.inference.proportions import normal_quantile

Standing = Literal["behind", "equivalent", "undecided"]

# A planned study is given this chance of finding what it looks for.
POWER = NormalDist().inv_cdf(0.8)


def standing(lead: float, lower: float | None, upper: float | None, established: bool, margin: float) -> Standing:
    """Where a rival stands, from the leader's lead over it. A lead of no more than `margin` does not matter."""
    if established and lead > 0:
        return "behind" if lead > margin else "equivalent"
    within = lower is not None and upper is not None and -margin <= lower and upper <= margin
    return "equivalent" if within else "undecided"


def rows_to_decide(rows: int, lead: float, lower: float, upper: float, level: float, margin: float) -> float | None:
    """How many rows would probably show the lead, or show that it is within the margin, if it stays as it is."""
    room = max(abs(lead), margin - abs(lead))
    if not room > 0:
        return None
    needed = rows * max((detectable(lower, upper, level, 1 - level) / room) ** 2, 2)
    # It is a guess from an uncertain lead, so two digits are plenty.
    return round(needed, 1 - math.floor(math.log10(needed))) if needed < math.inf else None


def detectable(lower: float, upper: float, level: float, alpha: float) -> float:
    """The smallest shift that a test at `alpha` would probably find, in a value with this interval."""
    return (upper - lower) / (2 * normal_quantile(level)) * (normal_quantile(1 - alpha) + POWER)
