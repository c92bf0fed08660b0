"""Confusion counts of multilabel rows, where label and prediction are sets of classes."""

from typing import Any

import numpy as np
import polars as pl

from polarseval.caching import cached_property
from polarseval.counts.confusion import Margins, Outcomes
from polarseval.counts.count import Count, Members, Reading
from polarseval.errors import EvalError
from polarseval.inputs.sample import Sample
from polarseval.inputs.task import Model
from polarseval.numeric.groups import Groups, Runs
from polarseval.numeric.traced import Array, take

MAX_SLOTS = 50_000_000


class Sets:
    """The (row, class) pairs that one model gets right, adds wrongly, and misses."""

    def __init__(self, sample: Sample, model: Model) -> None:
        self.sample = sample
        self.classes = sample.classes.answers
        self.size = max(len(self.classes), 1)
        if sample.groups.size * self.size > MAX_SLOTS:
            raise EvalError(
                f"{self.size:,} classes in {sample.groups.size:,} groups pass the limit of {MAX_SLOTS:,}. "
                "Use fewer groups."
            )
        if model.predicts:
            rows, codes = sample.members(model.decision)
        else:
            rows, columns = sample.rows.select(map(sample.task.reaches, model.scores)).to_numpy().nonzero()
            codes = np.array([sample.classes.position[name] for name in model.classes or ()])[columns]
        label_rows, label_codes = sample.members("label")
        # Sorted together, a pair that is in both stands as two neighbours: prediction (even), then label (odd).
        keys = np.concatenate([(rows * self.size + codes) * 2, (label_rows * self.size + label_codes) * 2 + 1])
        keys = pl.Series(keys, dtype=pl.Int64).sort().to_numpy()
        keys = keys[np.diff(keys, prepend=-1) != 0]
        pairs, labelled = keys >> 1, (keys & 1) == 1
        repeats, repeated = np.diff(pairs, prepend=-1) == 0, np.diff(pairs, append=-1) == 0
        self._pairs = [pairs[repeats], pairs[~labelled & ~repeated], pairs[labelled & ~repeats]]
        self.slots = np.arange(sample.groups.size * self.size)
        self.runs = Runs(np.arange(1, sample.groups.size + 1) * self.size)
        self.total = Count(sample, lambda: Members(sample.groups))
        self.counts = [self._count(*np.divmod(pairs, self.size)) for pairs in self._pairs]

    def _count(self, rows: Array, codes: Array) -> Count:
        slots = Groups.of(self.sample.groups.ids[rows] * self.size + codes, len(self.slots))
        runs, total = self.runs, self.total
        return Count(
            self.sample,
            lambda: Members(slots, rows=rows),
            unseen=lambda _: (runs, runs.spread(total.typical(lambda sums: sums))),
        )

    @cached_property
    def rows(self) -> Outcomes:
        """The four counts of each row, over the classes."""
        tp, fp, fn = (
            np.bincount(pairs // self.size, minlength=self.sample.height).astype(float) for pairs in self._pairs
        )
        return Outcomes(tp, fp, fn, np.maximum(len(self.sample.classes.values) - tp - fp - fn, 0))

    def matrix(self, read: Reading) -> Margins:
        runs = self.runs
        tp, fp, fn = (read[count] for count in self.counts)
        total = runs.spread(read[self.total])
        tn = total - (tp + fp + fn)
        # Sums of the same weights in another order differ by rounding, which is not a true negative.
        is_class = self.slots % self.size < len(self.sample.classes.values)
        return Margins(Outcomes(tp, fp, fn, np.where(tn > 1e-13 * total, tn, 0.0), is_class), runs, read[self.total])

    def outcomes(self, read: Reading, name: Any = None) -> Outcomes:
        at = self.sample.classes.position[self.sample.classes.positive if name is None else name]
        return read.view(self.matrix).classes.map(lambda counts: take(counts, slice(at, None, self.size)))
