"""The values of a regression's terms, handed out a block of rows at a time."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from polarseval.caching import cached_property
from polarseval.numeric.traced import Array

# A dense block of this many values stays in the processor's cache.
BLOCK_VALUES = 400_000
# With more sparse terms than this, sparse products beat dense ones.
MAX_DENSE_TERMS = 40


class Design:
    """The intercept, then the `parts`: an array for one term, or a sparse (rows, terms) matrix.

    Arrays are centred, which keeps a feature such as a timestamp apart from the intercept.
    """

    def __init__(self, parts: Sequence[Any], height: int) -> None:
        *starts, self.terms = np.cumsum([1, *(part.shape[1] if part.ndim == 2 else 1 for part in parts)]).tolist()
        # Each part with the position of its first term.
        self.parts, self.height = list(zip(starts, parts, strict=True)), height
        self.arrays = {at: part for at, part in self.parts if part.ndim == 1}
        self.sparse = self.terms - 1 - len(self.arrays) > MAX_DENSE_TERMS
        self.block_rows = max(height, 1) if self.sparse else max(BLOCK_VALUES // self.terms, 4096)
        self.centres = np.zeros(self.terms)
        for at, part in self.arrays.items():
            self.centres[at] = np.sort(part[:: height // 64 + 1])[min(height, 64) // 3]

    @cached_property
    def reach(self) -> Array:
        """The largest size of each term: NaN or infinite if any of its values is."""
        reach = np.ones(self.terms)
        for at, part in self.parts:
            if part.ndim == 2:
                reach[at : at + part.shape[1]] = part.data.max(initial=0)
            else:
                with np.errstate(invalid="ignore"):
                    reach[at] = np.maximum(part.max() - self.centres[at], self.centres[at] - part.min())
        return reach

    def block(self, rows: slice) -> Any:
        """(terms, rows). A dense block is the caller's to overwrite."""
        if self.sparse:
            return self._matrix
        block = np.empty((self.terms, rows.stop - rows.start))
        block[0] = 1
        for at, part in self.parts:
            if part.ndim == 1:
                np.subtract(part[rows], self.centres[at], out=block[at])
            else:
                block[at : at + part.shape[1]] = part[rows].toarray().T
        return block

    def take(self, rows: Array) -> "Design":
        sample = Design([part[rows] for _, part in self.parts], len(rows))
        sample.centres = self.centres
        return sample

    @cached_property
    def _matrix(self) -> Any:
        columns = [x if x.ndim == 2 else sparse.csr_array((x - self.centres[at])[:, None]) for at, x in self.parts]
        return sparse.hstack([sparse.csr_array(np.ones((self.height, 1))), *columns], format="csr").T
