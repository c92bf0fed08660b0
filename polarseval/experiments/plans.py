"""Ways to divide rows into training and test parts. The same seed gives the same parts."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from polarseval.errors import EvalError, require_choice, require_whole
from polarseval.inputs.options import Column, is_number
from polarseval.numeric.traced import Array

ROLES = ("train", "test")
MAX_SPLITS = 100_000
# Swaps of two groups that are weighed at once.
SWAPS = 1000


class Split(NamedTuple):
    """Row positions. A bootstrap's training part repeats some."""

    repeat: int
    fold: int
    train: Array
    test: Array


class Units(NamedTuple):
    """What a plan deals out: groups, or else single rows."""

    of_row: Array
    size: int
    classes: Array  # of each row, as its rank by rarity
    noun: str

    @classmethod
    def of(cls, classes: Array, groups: Array | None) -> "Units":
        rarity = np.argsort(np.argsort(np.bincount(classes), kind="stable")).astype(np.uint16)[classes]
        of_row = np.arange(len(classes)) if groups is None else groups
        return cls(of_row, int(of_row.max()) + 1, rarity, "rows" if groups is None else "groups")

    def deal(self, parts: Array, stratify: bool, random: np.random.Generator) -> Array:
        """Each row's part. The units are shuffled, lined up by their rarest class, and given the `parts` in turn."""
        classes = self.classes if stratify else np.zeros_like(self.classes)
        rarest = np.full(self.size, classes.max())
        np.minimum.at(rarest, self.of_row, classes)
        queue, dealt = random.permutation(self.size), np.empty(self.size, np.intp)
        dealt[queue[np.argsort(rarest[queue], kind="stable")]] = parts
        if self.size < len(classes):
            self._even_out(dealt, classes, random)
        return dealt[self.of_row]

    def _even_out(self, parts: Array, classes: Array, random: np.random.Generator) -> None:
        """Swap groups between parts for as long as that brings the parts nearer to their share of every class."""
        held = sparse.csr_array((1 / np.bincount(classes)[classes], (self.of_row, classes)))
        members = sparse.csr_array((np.ones(self.size), (parts, np.arange(self.size))))
        surplus = (members @ held).toarray() - np.bincount(parts)[:, None] / self.size
        while True:
            # One group of each pair is drawn by size, since the large ones matter most.
            a, b = random.choice(self.of_row, SWAPS), random.integers(self.size, size=SWAPS)
            moved = (held[b] - held[a]).toarray()
            # Half the change in the sum of squared surpluses.
            changes = (moved * (surplus[parts[a]] - surplus[parts[b]] + moved)).sum(axis=1)
            if changes[best := changes.argmin()] > -1e-12:
                return
            pair = np.array([a[best], b[best]])
            surplus[parts[pair]] += [moved[best], -moved[best]]
            parts[pair] = parts[pair[::-1]]

    def require(self, least: int, plan: object) -> None:
        if self.size < least:
            raise EvalError(
                f"{plan} needs at least {least:,} {self.noun}, but there are {self.size:,}. Use a smaller plan."
            )


class Plan(ABC):
    group: Column | None

    def count(self, units: Units) -> int:
        """How many splits there will be."""
        return math.prod(int(getattr(self, name, 1)) for name in ("folds", "repeats", "resamples"))

    @abstractmethod
    def splits(self, units: Units) -> Iterator[Split]: ...

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if name in _WHOLE:
                require_whole(name, value, *_WHOLE[name])
            elif name in ("stratify", "plus"):
                require_choice(name, value, (True, False))
            elif name == "test_share" and not (is_number(value) and 0 < value < 1):
                raise EvalError(f"test_share={value!r} is out of range. Give a share between 0 and 1, such as 0.25.")


_WHOLE = {"folds": (2, MAX_SPLITS), "repeats": (1, MAX_SPLITS), "resamples": (2, MAX_SPLITS), "seed": (0, 2**64)}


@dataclass(frozen=True)
class KFold(Plan):
    """A plan in which each of several parts is tested once, by a model trained on the others.

    Stratified folds differ by at most one row of each class, or are as alike as the groups allow.

    Parameters
    ----------
    folds
        The number of parts.
    repeats
        How often to do it all, each time with other parts.
    stratify
        Whether each part gets its share of every class.
    group
        A column whose rows stay on one side of every split, such as a patient's ID.
    seed
        Decides the splits, and seeds any model whose `random_state` is None.

    Examples
    --------
    >>> import polars as pl
    >>> import polarseval
    >>> df = pl.DataFrame({"hours": [1, 2, 3, 4, 5, 6], "passed": [0, 0, 1, 0, 1, 1]})
    >>> df.eval.split("passed", polarseval.KFold(3)).filter(role="test")["fold"].to_list()
    [1, 1, 2, 2, 3, 3]
    """

    folds: int = 10
    repeats: int = 1
    stratify: bool = True
    group: Column | None = None
    seed: int = 0

    def splits(self, units: Units) -> Iterator[Split]:
        units.require(self.folds, self)
        random = np.random.default_rng(self.seed)
        for repeat in range(self.repeats):
            folds = units.deal(np.arange(units.size) % self.folds, self.stratify, random)
            yield from (_divide(repeat, fold, folds == fold) for fold in range(self.folds))


@dataclass(frozen=True)
class Holdout(Plan):
    """A plan with one test part, drawn anew for each repeat.

    Parameters
    ----------
    test_share
        The share of the rows, or of the groups, that is tested.
    repeats
        How many test parts to draw.
    stratify
        Whether each part gets its share of every class.
    group
        A column whose rows stay on one side of every split, such as a patient's ID.
    seed
        Decides the splits, and seeds any model whose `random_state` is None.

    Examples
    --------
    >>> import polars as pl
    >>> import polarseval
    >>> df = pl.DataFrame({"hours": [1, 2, 3, 4, 5, 6], "passed": [0, 0, 1, 0, 1, 1]})
    >>> df.eval.split("passed", polarseval.Holdout()).filter(role="test")
    shape: (2, 4)
    ┌────────┬──────┬─────┬──────┐
    │ repeat ┆ fold ┆ row ┆ role │
    │ ---    ┆ ---  ┆ --- ┆ ---  │
    │ i32    ┆ i32  ┆ i64 ┆ str  │
    ╞════════╪══════╪═════╪══════╡
    │ 1      ┆ 1    ┆ 0   ┆ test │
    │ 1      ┆ 1    ┆ 5   ┆ test │
    └────────┴──────┴─────┴──────┘
    """

    test_share: float = 1 / 3
    repeats: int = 1
    stratify: bool = True
    group: Column | None = None
    seed: int = 0

    def splits(self, units: Units) -> Iterator[Split]:
        units.require(2, self)
        random, count = np.random.default_rng(self.seed), units.size
        tested = min(max(round(count * self.test_share), 1), count - 1)
        for repeat in range(self.repeats):
            # Evenly spaced along the queue, so that each class gives its share.
            parts = (np.arange(count) * tested + random.integers(count)) % count < tested
            yield _divide(repeat, 0, units.deal(parts, self.stratify, random) == 1)


@dataclass(frozen=True)
class LeaveOneOut(Plan):
    """A plan in which each row, or each group, is tested by a model trained on all the others.

    Parameters
    ----------
    group
        A column whose rows stay on one side of every split, such as a patient's ID.

    Examples
    --------
    >>> import polars as pl
    >>> import polarseval
    >>> df = pl.DataFrame({"site": ["a", "a", "b", "b", "c", "c"], "passed": [0, 0, 1, 0, 1, 1]})
    >>> df.eval.split("passed", polarseval.LeaveOneOut(group="site")).filter(fold=3, role="test")
    shape: (2, 4)
    ┌────────┬──────┬─────┬──────┐
    │ repeat ┆ fold ┆ row ┆ role │
    │ ---    ┆ ---  ┆ --- ┆ ---  │
    │ i32    ┆ i32  ┆ i64 ┆ str  │
    ╞════════╪══════╪═════╪══════╡
    │ 1      ┆ 3    ┆ 4   ┆ test │
    │ 1      ┆ 3    ┆ 5   ┆ test │
    └────────┴──────┴─────┴──────┘
    """

    group: Column | None = None

    def count(self, units: Units) -> int:
        return units.size

    def splits(self, units: Units) -> Iterator[Split]:
        units.require(2, self)
        yield from (_divide(0, fold, units.of_row == fold) for fold in range(units.size))


@dataclass(frozen=True)
class Bootstrap632(Plan):
    """A plan that trains on rows, or groups, drawn with replacement, and tests on those left out.

    Parameters
    ----------
    resamples
        The number of draws.
    plus
        Whether the estimate is Efron and Tibshirani's (1997) 0.632+, which trusts the training result less the
        more the model overfits. If not, it is always 0.632 of the test result and 0.368 of the training result.
    group
        A column whose rows stay on one side of every split, such as a patient's ID.
    seed
        Decides the splits, and seeds any model whose `random_state` is None.

    Examples
    --------
    >>> import polars as pl
    >>> import polarseval
    >>> df = pl.DataFrame({"hours": [1, 2, 3, 4, 5, 6], "passed": [0, 0, 1, 0, 1, 1]})
    >>> df.eval.split("passed", polarseval.Bootstrap632(2)).filter(repeat=1, role="train")["row"].to_list()
    [0, 1, 1, 3, 3, 5]
    """

    resamples: int = 100
    plus: bool = True
    group: Column | None = None
    seed: int = 0

    def splits(self, units: Units) -> Iterator[Split]:
        units.require(2, self)
        random, count = np.random.default_rng(self.seed), units.size
        for repeat in range(self.resamples):
            draws: Array = np.ones(count)
            while draws.all():
                draws = np.bincount(random.integers(count, size=count), minlength=count)
            times = draws[units.of_row]
            yield Split(repeat + 1, 1, np.arange(len(times)).repeat(times), np.flatnonzero(times == 0))


def _divide(repeat: int, fold: int, tested: Array) -> Split:
    return Split(repeat + 1, fold + 1, np.flatnonzero(~tested), np.flatnonzero(tested))
