"""Ways to divide rows into training and test parts. The same seed gives the same parts."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from polarseval.errors import EvalError, require_choice, require_whole
from polarseval.inputs.options import Column, is_number
from polarseval.numeric.traced import Array

MAX_SPLITS = 100_000


class Split(NamedTuple):
    """Row positions. A bootstrap's training part repeats some."""

    repeat: int
    fold: int
    train: Array
    test: Array


class Units(NamedTuple):
    """What a plan deals out: groups, or else single rows."""

    of_row: Array
    sizes: Array
    strata: Array  # the rarest class in each, as its rank by rarity
    noun: str

    @classmethod
    def of(cls, classes: Array, groups: Array | None) -> "Units":
        rarity = np.argsort(np.argsort(np.bincount(classes), kind="stable")).astype(np.uint16)[classes]
        if groups is None:
            return cls(np.arange(len(classes)), np.ones(len(classes), np.intp), rarity, "rows")
        sizes = np.bincount(groups)
        strata = np.full(len(sizes), rarity.max())
        np.minimum.at(strata, groups, rarity)
        return cls(groups, sizes, strata, "groups")

    def places(self, stratify: bool, random: np.random.Generator) -> Array:
        """Each row's place in a shuffled queue of the units, in which those of like class and size stand together."""
        count = len(self.sizes)
        queue = random.permutation(count)
        if self.sizes.min() < self.sizes.max():
            queue = np.argsort(-self.sizes * random.uniform(0.5, 1, count))
        if stratify:
            queue = queue[np.argsort(self.strata[queue], kind="stable")]
        places = np.empty(count, np.intp)
        places[queue] = np.arange(count)
        return places[self.of_row]

    def require(self, least: int, plan: object) -> None:
        if len(self.sizes) < least:
            raise EvalError(
                f"{plan} needs at least {least:,} {self.noun}, but there are {len(self.sizes):,}. Use a smaller plan."
            )


class Plan(ABC):
    group: Column | None

    @abstractmethod
    def count(self, units: Units) -> int:
        """How many splits there will be."""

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
    """Each of `folds` parts is tested once a repeat. Stratified folds differ by at most one row of each class.

    The rows of a `group` stay together; folds are then alike as far as the groups allow.

    >>> df.eval.split("label", polarseval.KFold(4)).filter(role="test")["fold"].to_list()
    [1, 1, 2, 2, 3, 3, 4, 4]
    """

    folds: int = 10
    repeats: int = 1
    stratify: bool = True
    group: Column | None = None
    seed: int = 0

    def count(self, units: Units) -> int:
        return self.folds * self.repeats

    def splits(self, units: Units) -> Iterator[Split]:
        units.require(self.folds, self)
        random = np.random.default_rng(self.seed)
        for repeat in range(self.repeats):
            folds = units.places(self.stratify, random) % self.folds
            yield from (_divide(repeat, fold, folds == fold) for fold in range(self.folds))


@dataclass(frozen=True)
class Holdout(Plan):
    """One test part of `test_share` of the rows (or groups), drawn anew for each repeat.

    >>> df.eval.split("label", polarseval.Holdout(0.25)).filter(role="test").height
    2
    """

    test_share: float = 1 / 3
    repeats: int = 1
    stratify: bool = True
    group: Column | None = None
    seed: int = 0

    def count(self, units: Units) -> int:
        return self.repeats

    def splits(self, units: Units) -> Iterator[Split]:
        units.require(2, self)
        random, count = np.random.default_rng(self.seed), len(units.sizes)
        tested = min(max(round(count * self.test_share), 1), count - 1)
        for repeat in range(self.repeats):
            # Evenly spaced along the queue, so that each class gives its share.
            places = units.places(self.stratify, random)
            yield _divide(repeat, 0, (places * tested + random.integers(count)) % count < tested)


@dataclass(frozen=True)
class LeaveOneOut(Plan):
    """Each row (or group) is tested once, by a model trained on all the others.

    >>> df.eval.split("label", polarseval.LeaveOneOut(group="region"))["fold"].max()
    2
    """

    group: Column | None = None

    def count(self, units: Units) -> int:
        return len(units.sizes)

    def splits(self, units: Units) -> Iterator[Split]:
        units.require(2, self)
        yield from (_divide(0, fold, units.of_row == fold) for fold in range(len(units.sizes)))


@dataclass(frozen=True)
class Bootstrap632(Plan):
    """Train on rows (or groups) drawn with replacement, and test on those left out.

    The estimate is 0.632 of the test result and 0.368 of the training result, which flatters a model that memorises.
    `plus=True` is Efron and Tibshirani's (1997) 0.632+, which trusts the training result less the more it overfits.

    >>> df.eval.split("label", polarseval.Bootstrap632(5)).filter(role="train").height
    40
    """

    resamples: int = 100
    plus: bool = False
    group: Column | None = None
    seed: int = 0

    def count(self, units: Units) -> int:
        return self.resamples

    def splits(self, units: Units) -> Iterator[Split]:
        units.require(2, self)
        random, count = np.random.default_rng(self.seed), len(units.sizes)
        for repeat in range(self.resamples):
            draws: Array = np.ones(count)
            while draws.all():
                draws = np.bincount(random.integers(count, size=count), minlength=count)
            times = draws[units.of_row]
            yield Split(repeat + 1, 1, np.arange(len(times)).repeat(times), np.flatnonzero(times == 0))


def _divide(repeat: int, fold: int, tested: Array) -> Split:
    return Split(repeat + 1, fold + 1, np.flatnonzero(~tested), np.flatnonzero(tested))
