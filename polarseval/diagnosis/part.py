"""Some of a sample's rows as a sample of their own."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from polarseval.inputs.halves import deal
from polarseval.inputs.sample import Sample
from polarseval.inputs.tally import POWERS, Tally
from polarseval.inputs.task import Model, Needs
from polarseval.numeric.codes import encode
from polarseval.numeric.groups import Groups
from polarseval.numeric.traced import Array


class Part(Sample):
    """One group, without the segment columns. It keeps the whole's classes, and the checks that the whole has passed.

    `keep` flags the rows, or says how many to keep of those that each stands for. `origins` are their places in the
    whole.
    """

    def __init__(self, whole: Sample, keep: Array) -> None:
        self.origins = at = np.flatnonzero(keep)
        self.task, self.settings, self.classes, self.keys = whole.task, whole.settings, whole.classes, []
        self.rows, self.height = whole.rows.drop(whole.task.segments, strict=False)[at], len(at)
        self.groups, self.unit = Groups(1, len(at)), whole.unit
        sums = {}
        if (times := whole.moment(0)) is not None:
            kept = times[at] if keep.dtype == bool else keep[at]
            moments = {power: whole.moment(power) for power in POWERS}
            sums = {power: each[at] / times[at] * kept for power, each in moments.items() if each is not None}
        self.tally = Tally(self.rows, sums, whole.unit)
        self._found, self._probabilities, self._faults = whole._found, set(whole._probabilities), dict(whole._faults)
        self._flags = {name: flags[at] for name, flags in whole._flags.items()}
        coded = {} if whole.task.multilabel else whole._encoded
        self._encoded = {name: each and (each[0], each[1][at]) for name, each in coded.items()}
        self._moments, self._hits = {}, {}

    def refuse_confidence(self, model: Model) -> None:
        """Only all the rows can show that. In a part, the scores may well be all high."""

    def times(self, flags: Array) -> float:
        """How many rows the flagged ones stand for."""
        times = self.moment(0)
        return float(np.count_nonzero(flags) if times is None else times[flags].sum())


def halves(sample: Sample, models: Sequence[Model], codes: Sequence[Array]) -> tuple[Part, Part]:
    """Two halves at random. Rows are told apart by these codes and by what the models' metrics read, and no more."""
    task, rows, keys = sample.task, sample.rows, [*map(pl.Series, codes)]
    for name in ["label", *(model.decision for model in models if model.predicts)]:
        keys.append(rows[name] if task.multilabel else pl.Series(sample.class_codes(name), dtype=pl.UInt32))
    for model in models:
        if task.needs & Needs.SCORES or task.multilabel:
            keys += [rows[name] for name in model.scores]
        elif not model.predicts:
            keys.append(pl.Series(sample.decision(model), dtype=pl.UInt32))
    keys += [rows[name] for name in task.cost_columns]
    if sample.weighted:
        # By their rank, which scaling does not change.
        keys.append(pl.Series(encode(rows["weight"])[1]))
    frame = pl.DataFrame({str(i): key for i, key in enumerate(keys)})
    frame = frame if sample.clusters is None else pl.DataFrame({"cluster": sample.clusters.ids})
    times = sample.moment(0)
    first = deal(frame, times, sample.settings.seed)
    return Part(sample, first), Part(sample, (1 if times is None else times) - first)
