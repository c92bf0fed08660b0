"""Agreement among several raters, and the names of kappa's bands."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl

from polarseval.inputs.columns import literal_column
from polarseval.inputs.options import Column
from polarseval.numeric.groups import Groups, compact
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


@dataclass
class Ratings:
    """Sums for each group over the items with two or more ratings."""

    items: Floats
    ratings: Floats
    agreeing: Floats  # of an item's pairs of ratings, the share that agree
    agreeing_ratings: Floats  # the same, times the item's number of ratings
    squared_totals: Callable[[bool], Floats]  # of the classes, by item or by rating

    @classmethod
    def of(cls, codes: Array, classes: int, groups: Groups, mass: Floats) -> "Ratings":
        """`codes` is (raters, items), with -1 where there is no rating."""
        given = codes >= 0
        raters = given.sum(axis=0)
        mass = mass * (raters > 1)
        alike = sum(((codes == rater) & given).sum(axis=0) - rated for rater, rated in zip(codes, given, strict=True))
        agreeing = alike / np.maximum(raters * (raters - 1), 1)
        item = given.nonzero()[1]
        used, slot = compact(groups.ids[item] * classes + codes[given], groups.size * classes)

        def squared_totals(by_item: bool) -> Floats:
            totals = np.bincount(slot, (mass / np.maximum(raters, 1) if by_item else mass)[item], len(used))
            return Groups.of(used // classes, groups.size).sum(totals**2)

        sums = [groups.sum(mass * x) for x in (1, raters, agreeing, agreeing * raters)]
        return cls(sums[0], sums[1], sums[2], sums[3], squared_totals)


def fleiss_kappa(r: Ratings) -> Floats:
    """Fleiss (1971). With unequal numbers of ratings, each item counts once (Gwet, 2014)."""
    return 1 - (1 - r.agreeing / r.items) / _unless_unanimous(1 - r.squared_totals(True) / r.items**2)


def krippendorff_alpha(r: Ratings, rating: Floats) -> Floats:
    """For nominal classes (Krippendorff, 2004). `rating` is the mass of one rating."""
    expected = _unless_unanimous(1 - r.squared_totals(False) / r.ratings**2) * r.ratings / (r.ratings - rating)
    return 1 - (1 - r.agreeing_ratings / r.ratings) / expected


def _unless_unanimous(disagreement: Floats) -> Floats:
    return np.where(disagreement > 1e-13, disagreement, np.nan)
