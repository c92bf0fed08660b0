"""Holding a threshold out: each half of the rows chooses the threshold at which the other half is judged."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import polars as pl

from polarseval.counts.model import ModelCounts
from polarseval.inputs.halves import deal
from polarseval.inputs.sample import Sample
from polarseval.numeric.traced import Array


def hold_out(frame: pl.DataFrame, sample: Sample, choose: Callable[[ModelCounts], Array]) -> pl.DataFrame:
    """The frame's rows with their half, and each model's threshold and prediction.

    The sample's column "row" says where its rows are in the frame. `choose` gives each group's threshold, or NaN.
    """
    task, rows, groups = sample.task, sample.rows, sample.groups.ids
    frame = frame if rows.height == frame.height else frame[rows["row"]]
    count = sample.numbers("count") if "count" in task.titles else None
    kinds = rows.select(name for name in task.titles if name != "count")
    if sample.weighted:
        # Ranks, so that scaling the weights deals the same halves.
        kinds = kinds.with_columns(pl.col("weight").rank("dense"))
    read = {*task.titles.values()}
    others = pl.DataFrame([column for column in frame if column.name not in read and column.dtype != pl.Object])
    first = deal(kinds, count, sample.settings.seed, others=others)
    second = first == 0
    if count is not None:
        parts = np.stack([first, count - first], axis=1)
        at, half = parts.nonzero()
        split, title = pl.Series(parts[at, half]), task.titles["count"]
        frame = frame[at].with_columns(split.cast(frame[title].dtype).alias(title))
        rows, groups, second = rows[at].with_columns(count=split), groups[at], half == 1
    columns = [pl.Series("half", second.view(np.int8))]
    answers = pl.Series([sample.classes.unflagged, sample.classes.positive], dtype=task.rules.dtype)
    places = groups + sample.groups.size * second
    for model, chosen in zip(task.models, _crossed(sample, rows, groups, second, choose), strict=True):
        threshold = pl.Series(f"{model.name}_threshold", chosen.ravel(), nan_to_null=True).gather(places)
        flagged = rows[model.score_of(sample.classes.positive)].cast(pl.Float64) >= threshold
        columns += [threshold, answers.gather(flagged.cast(pl.get_index_type())).alias(f"{model.name}_held_out")]
    return frame.with_columns(columns)


def _crossed(
    sample: Sample, rows: pl.DataFrame, groups: Array, second: Array, choose: Callable[[ModelCounts], Array]
) -> Array:
    """The threshold (models, halves, groups) that the other half chose."""
    # A half may lack a class, which is a class all the same.
    task = replace(sample.task, rules=replace(sample.task.rules, of_label=sample.classes.values))
    size = sample.groups.size
    chosen = np.full((len(task.models), 2, size), np.nan)
    for judged, chooses in enumerate((second, ~second)):
        half = Sample(task, rows.filter(chooses))
        half.classes = sample.classes
        present = np.bincount(groups[chooses], minlength=size) > 0 if size > 1 else slice(None)
        for i, model in enumerate(task.models if half.height else ()):
            chosen[i, judged, present] = choose(ModelCounts(half, model))
    return chosen
