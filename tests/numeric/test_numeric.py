"""Array tools."""

import numpy as np
import polars as pl
import pytest

from polarseval.numeric import blocks, sorting


@pytest.mark.parametrize("with_numpy", [True, False])
@pytest.mark.parametrize("threads", [1, 2, 5])
@pytest.mark.parametrize("arrange", [lambda keys: keys, np.sort, lambda keys: np.sort(keys)[::-1].copy()])
def test_either_sort_sorts(with_numpy, threads, arrange, monkeypatch):
    monkeypatch.setattr(sorting, "numpy_is_faster", lambda: with_numpy)
    monkeypatch.setattr(sorting, "threads_for", lambda length: threads)
    keys = arrange(np.random.default_rng(0).integers(0, 2**64, 50_001, np.uint64) >> 50 << 50)
    expected = sorted(keys.tolist())
    sorting.sort_in_place(keys)
    assert keys.tolist() == expected


def test_blocks_are_read_across_chunks(monkeypatch):
    monkeypatch.setattr(blocks, "SHORT_CHUNK", 1)
    values = np.arange(20)
    reader = blocks.Reader(pl.concat([pl.Series(part) for part in np.split(values, [3, 4, 15])], rechunk=False))
    for start in range(21):
        for stop in range(start, 22):
            assert reader[start:stop].tolist() == values[start:stop].tolist()
