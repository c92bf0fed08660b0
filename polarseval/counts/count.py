"""What every kind of count has in common, and how formulas read them."""

from collections.abc import Callable, Hashable
from typing import Any, NamedTuple, TypeAlias, TypeVar, cast

import numpy as np

from polarseval.caching import cached_property
from polarseval.inputs.sample import Sample
from polarseval.numeric.groups import Groups, Runs
from polarseval.numeric.traced import Array

T = TypeVar("T")


class Members(NamedTuple):
    """Entry i adds the mass of row `rows[i]`, times `factor[i]`, to its bin. By default entries are the rows."""

    bins: Groups
    factor: Array | None = None
    rows: Array | None = None

    def masses(self, mass: Array | None) -> Array | None:
        """What each entry adds, from what each row weighs. None means all ones."""
        if mass is None:
            return self.factor
        mass = mass if self.rows is None else mass[self.rows]
        return mass if self.factor is None else mass * self.factor


class Count:
    """Sums of row masses in bins.

    An estimate needs only `total`. Intervals may also ask which row went where, so `members` is found on demand.
    `moments` is a shortcut to the sums. `owners` gives each bin's group where a row of a group is in just one of its
    bins: the bins can then stand in for the rows. `inflate` corrects the bins' influences for a small sample.
    `unseen` gives the bins' groups, and what a row that the sample lacks would add to each bin.

    None of these may refer to the object that holds the count. That cycle would keep the rows in memory after the call.
    """

    def __init__(
        self,
        sample: Sample,
        members: Callable[[], Members],
        moments: Callable[[int], Array] | None = None,
        owners: Callable[[], Groups] | None = None,
        inflate: Callable[[Array], Array] | None = None,
        unseen: Callable[["Count"], tuple[Runs, Array]] | None = None,
    ) -> None:
        self.sample = sample
        self.owners = owners
        self.inflate = inflate
        self.unseen = unseen
        self._members = members
        self._shortcut = moments
        self._moments: dict[int, Array] = {}

    @cached_property
    def members(self) -> Members:
        return self._members()

    @property
    def total(self) -> Array:
        return self.moment(1)

    def moment(self, power: int) -> Array:
        """The sums with every weight raised to a power."""
        power = power if self.sample.weighted else 1
        if power not in self._moments:
            self._moments[power] = (self._shortcut or self._add_up)(power)
        return self._moments[power]

    def typical(self, pooled: Callable[[Array], Array]) -> Array:
        """The weight of the row that a unit of mass typically belongs to, in sums that `pooled` makes of the bins."""
        return pooled(self.moment(2)) / pooled(self.total)

    def _add_up(self, power: int) -> Array:
        return self.members.bins.total(self.members.masses(self.sample.moment(power)))


def unseen_weight(own: Array, others: Array, alike: Array) -> Array:
    """The weight of a row that a class lacks, from typical weights: of the class, the rest, and the rest's lookalikes.

    Classes are often sampled at different rates, so it is the class's own. But where the others weigh less when they
    look like this class, rows were sampled by their score, and one of this class that looks like the others is heavy.
    """
    return np.where(own > 0, np.fmax(own, np.minimum(own * others / alike, others)), others)


class Reading:
    """One set of values for all the counts: the data's own, a batch of resampled ones, or traced ones."""

    def __init__(self, sums: Callable[[Count], Array] | None = None) -> None:
        self.is_own = sums is None
        self._sums = sums or (lambda count: count.total)
        self.counts: dict[Count, Array] = {}
        self._views: dict[Hashable, Any] = {}

    @classmethod
    def of_power(cls, power: int) -> "Reading":
        """The data's counts with every weight raised to a power."""
        return cls(lambda count: count.moment(power))

    def __getitem__(self, count: Count) -> Array:
        if count not in self.counts:
            self.counts[count] = self._sums(count)
        return self.counts[count]

    def view(self, build: Callable[["Reading"], T]) -> T:
        """`build(self)`, made once however many metrics ask for it."""
        if build not in self._views:
            self._views[build] = build(self)
        return cast(T, self._views[build])


# A value for each group, from any reading.
Statistic: TypeAlias = Callable[[Reading], Array]
