"""Agreement among several raters, and the names of kappa's bands."""

import numpy as np
import polars as pl

from polarseval.inputs.columns import literal_column
from polarseval.inputs.options import Column
from polarseval.numeric.groups import Groups, Runs, compact
from polarseval.numeric.traced import Array, Floats

BANDS = {"none": 0.0, "slight": 0.2, "fair": 0.4, "moderate": 0.6, "substantial": 0.8, "almost perfect": np.inf}


def kappa_strength(kappa: Column | float) -> pl.Expr:
    """Landis and Koch's name for a kappa, as an ordered Enum.

    Up to 0 none, to 0.2 slight, to 0.4 fair, to 0.6 moderate, to 0.8 substantial, above that almost perfect.

    Parameters
    ----------
    kappa
        A column of kappas, or a number.

    Returns
    -------
    Expr
        The column `strength`.

    Examples
    --------
    >>> import polars as pl, polarseval
    >>> pl.DataFrame({"kappa": [0.2, 0.65]}).select(polarseval.kappa_strength("kappa")).to_series().to_list()
    ['slight', 'substantial']
    """
    # A kappa of exactly 0.6 may be computed as 0.6000000000000001.
    value = literal_column(kappa).cast(pl.Float64).fill_nan(None) - 1e-12
    names = pl.Enum(list(BANDS))
    return pl.coalesce(pl.when(value <= top).then(pl.lit(name, names)) for name, top in BANDS.items()).alias("strength")


class Ratings:
    """The ratings of the items that have two or more. Each formula takes the items' masses, so it can be traced.

    `codes` is (raters, items): the position of each rating among the `values`, or -1 where there is none.
    """

    def __init__(self, codes: Array, values: Floats, groups: Groups) -> None:
        given = codes >= 0
        given &= given.sum(axis=0) > 1
        self.groups, self.raters = groups, given.sum(axis=0)
        self.counted: Array = self.raters > 0
        self.item = Groups.of(given.nonzero()[1], groups.length)
        # A slot is one value in one group.
        size, code = max(len(values), 1), codes[given]
        used, slot = compact(groups.ids[self.item.ids] * size + code, groups.size * size)
        self.slot, self.values = Groups.of(slot, len(used)), values[used % size]
        self.owner = Groups.of(used // size, groups.size)
        alike = sum(((codes == rater) & rated).sum(axis=0) - rated for rater, rated in zip(codes, given, strict=True))
        # Of an item's pairs of ratings, the share that differ.
        self.differing = 1 - alike / np.maximum(self.raters * (self.raters - 1), 1)

    def shares(self, mass: Floats) -> Floats:
        """Each slot's share of its group's ratings, where a rating has its item's mass."""
        totals = self.slot.sum(self.item.spread(mass) * np.ones(self.item.length))
        return totals / self.owner.spread(self.owner.sum(totals))

    def differ_by_chance(self, mass: Floats) -> Floats:
        """The chance that two ratings drawn at random differ. Undefined if all are the same."""
        return np.where(self.owner.lengths > 1, 1 - self.owner.sum(self.shares(mass) ** 2), np.nan)

    def mean(self, of_items: Floats, mass: Floats) -> Floats:
        return self.groups.sum(of_items * mass) / self.groups.sum(mass)


def fleiss_kappa(r: Ratings, mass: Floats) -> Floats:
    """Fleiss (1971). With unequal numbers of ratings, each item counts once (Gwet, 2014)."""
    return 1 - r.mean(r.differing, mass * r.counted) / r.differ_by_chance(mass / np.maximum(r.raters, 1))


def krippendorff_alpha(r: Ratings, mass: Floats, level: str, rating: Floats) -> Floats:
    """One less the disagreement within items over that among all ratings (Krippendorff, 2004).

    `rating` is the mass of one rating, which is never paired with itself.
    """
    within, among = r.differing, r.differ_by_chance(mass)
    if level != "nominal":
        shares = r.shares(mass)
        # The ordinal distance is the interval distance between mean ranks.
        places = r.values if level == "interval" else Runs.single(r.slot.size).running(shares) - shares / 2
        places = places - r.owner.spread(r.owner.sum(places * shares))
        each = r.slot.spread(places) * np.ones(r.slot.length)
        gaps = each - r.item.spread(r.item.sum(each) / np.maximum(r.raters, 1))
        within = r.item.sum(gaps**2) / np.maximum(r.raters - 1, 1)
        among = np.where(r.owner.lengths > 1, r.owner.sum(places**2 * shares), np.nan)
    return 1 - r.mean(within, mass * r.raters) / among * (1 - rating / r.groups.sum(mass * r.raters))
