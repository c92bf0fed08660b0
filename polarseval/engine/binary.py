"""The tally of one score against two classes, checked and counted in a single read from memory."""

from typing import Any

import numpy as np
import polars as pl

from polarseval.counts.cells import two_by_two
from polarseval.counts.losses import BinaryForecast, Losses
from polarseval.inputs.checks import FLOATS, are_probabilities
from polarseval.inputs.task import Task
from polarseval.numeric.blocks import BLOCK, Reader, as_floats, map_blocks, to_array
from polarseval.numeric.codes import as_scores, is_second, largest_unsigned, likely_pair
from polarseval.numeric.traced import Array


def binary_tally(task: Task, rows: pl.DataFrame, losses: Losses) -> pl.DataFrame | None:
    """The four cells, or with `losses` the two classes and each loss's mean. None if any row needs a closer look."""
    model = task.models[0]
    if rows.width != 2 or rows.height <= 4 * BLOCK or model.predicts or model.classes:
        return None
    label, score = rows.get_columns()
    if score.dtype not in FLOATS or label.has_nulls() or score.has_nulls():
        return None
    whole = label.dtype == pl.Int64 and largest_unsigned(label.head(1000).to_numpy()) <= 1
    pair = pl.Series([0, 1]).cast(label.dtype) if whole or label.dtype == pl.Boolean else likely_pair(label)
    if pair is None:
        return None
    positive = 1 if task.rules.positive is None else task.rules.positive
    labels, scores, second = Reader(label) if whole else None, Reader(score), pair[1] == positive
    if losses and not (second or pair[0] == positive):
        return None

    # polars compares faster than numpy, to bits, but takes longer to start on each of many chunks.
    in_numpy = whole and (bool(losses) or score.n_chunks() > 1)
    limit = as_scores(np.array([float(task.threshold)]), score.dtype)[0]

    def count(block: slice) -> Array | None:
        p = scores[block]
        flagged = None if losses else task.flags(p) if in_numpy else score[block] >= limit
        # Losses and the default threshold need probabilities; any other threshold, only numbers.
        clean = are_probabilities(p) if losses or task.settings.threshold is None else not np.isnan(p.max())
        if labels is None:
            actual: Any = is_second(label[block], pair)
        else:
            actual = labels[block].astype(bool) if in_numpy else label[block] == 1
            clean = clean and largest_unsigned(labels[block]) <= 1
        if not clean or actual is None:
            return None
        if not losses:
            return two_by_two(actual, flagged)
        hits = actual if in_numpy else to_array(actual)
        forecast, seconds = BinaryForecast(hits if second else ~hits, as_floats(p)), np.count_nonzero(hits)
        return np.array([len(p) - seconds, seconds, *(loss(forecast).sum() for loss in losses.values())])

    blocks = map_blocks(count, score, 2 * BLOCK if in_numpy else 4 * BLOCK)
    if any(block is None for block in blocks):
        return None
    sums = np.array(blocks).sum(axis=0)
    if losses:
        means = {f"loss:{name}": total / rows.height for name, total in zip(losses, sums[2:], strict=True)}
        tally = {"label": pair, "moment:0": sums[:2], **means}
    else:
        tally = {"label": pair.gather([0, 0, 1, 1]), "moment:0": sums, model.decision: [False, True] * 2}
    found = pl.DataFrame(tally | {score.name: np.zeros(len(tally["label"]))})
    return found if tally["moment:0"].all() else found.filter(tally["moment:0"] > 0)
