"""The penalised log-likelihood of a logistic regression, with its derivatives.

Coefficients are (outcomes - 1, terms), each row against outcome 0, and flat where a solver sees them.
"""

from dataclasses import dataclass
from itertools import combinations_with_replacement
from typing import Any

import numpy as np

from polarseval.caching import cached_property
from polarseval.models.design import Design
from polarseval.numeric.blocks import map_blocks
from polarseval.numeric.newton import Derivatives
from polarseval.numeric.traced import Array

# The most multiplications for which OpenBLAS starts no threads.
UNTHREADED = 1 << 17


@dataclass
class Likelihood:
    design: Design
    outcomes: Array  # of each row, from 0 to `equations`
    equations: int
    weights: Array | None
    l2: float

    @property
    def size(self) -> int:
        return int(self.equations * self.design.terms)

    def take(self, rows: Array) -> "Likelihood":
        """The same over some rows, with the penalty in proportion but never 0, so that it has a maximum."""
        weights = None if self.weights is None else self.weights[rows]
        l2 = max(self.l2 * len(rows) / self.design.height, 0.01)
        return Likelihood(self.design.take(rows), self.outcomes[rows], self.equations, weights, l2)

    @cached_property
    def coupling(self) -> Array:
        """The penalty between equations. It treats all classes alike, whichever is the reference."""
        return self.l2 * (np.eye(self.equations) - (self.equations > 1) / (self.equations + 1))

    @cached_property
    def penalty_matrix(self) -> Array:
        return np.kron(self.coupling, np.diag(np.arange(self.design.terms) > 0))

    def pull(self, flat: Array) -> Array:
        """The gradient of the penalty, which spares the intercepts."""
        pull: Array = self.coupling @ flat.reshape(self.equations, -1)
        pull[:, 0] = 0
        return pull.ravel()

    def derivatives(self, points: Array) -> Derivatives:
        """For `maximise`, as a batch of one."""
        flat = points[0]
        beta = flat.reshape(self.equations, -1)

        def block(rows: slice) -> tuple[float, Array, Array]:
            x, weights = self.design.block(rows), None if self.weights is None else self.weights[rows]
            if self.equations == 1:
                return _binary(x, beta[0], self.outcomes[rows], weights)
            likelihood, gradient, probabilities = multinomial(x, beta, self.outcomes[rows], weights)
            return likelihood, gradient, _information(x, probabilities, weights)

        blocks = map_blocks(block, self.design.height, self.design.block_rows)
        likelihood, gradient, information = (sum(each) for each in zip(*blocks, strict=True))
        pull = self.pull(flat)
        return Derivatives(
            np.array([likelihood - flat @ pull / 2]), (gradient - pull)[None], (information + self.penalty_matrix)[None]
        )

    def information_in_doubt(self, flat: Array, certain: float) -> Array:
        """The unweighted information, with every probability below `certain` taken as 0."""

        def block(rows: slice) -> Array:
            x = self.design.block(rows)
            probabilities = multinomial(x, flat.reshape(self.equations, -1), self.outcomes[rows], None)[2]
            probabilities[probabilities < certain] = 0
            return _information(x, probabilities / probabilities.sum(axis=0), None)

        return np.asarray(sum(map_blocks(block, self.design.height, self.design.block_rows)))


def multinomial(x: Any, beta: Array, outcomes: Array, weights: Array | None) -> tuple[float, Array, Array]:
    """The log-likelihood, its flat gradient, and the probabilities (outcomes, rows)."""
    logits = np.vstack([np.zeros(len(outcomes)), beta @ x])
    logits -= logits.max(axis=0)
    probabilities = np.exp(logits)
    totals = probabilities.sum(axis=0)
    probabilities /= totals
    own = outcomes, np.arange(len(outcomes))
    likelihoods, residuals = logits[own] - np.log(totals), -probabilities
    residuals[own] += 1
    if weights is not None:
        likelihoods, residuals = likelihoods * weights, residuals * weights
    return likelihoods.sum(), (residuals[1:] @ x.T).ravel(), probabilities


def _information(x: Any, probabilities: Array, weights: Array | None) -> Array:
    fitted = probabilities[1:]
    information = np.empty((len(fitted), x.shape[0]) * 2)
    for a, b in combinations_with_replacement(range(len(fitted)), 2):
        spread = fitted[a] * ((a == b) - fitted[b])
        information[a, :, b] = information[b, :, a] = cross(x * (spread if weights is None else spread * weights), x)
    return information.reshape(len(fitted) * x.shape[0], -1)


def _binary(x: Any, beta: Array, outcomes: Array, weights: Array | None) -> tuple[float, Array, Array]:
    """The same for two outcomes, in a fraction of the arithmetic."""
    signs = 0.5 - outcomes
    # Half the log odds against the row's own outcome. Its exponential also gives the root of p (1 - p).
    half = (beta @ x) * signs
    root = np.exp(np.clip(half, -350, 350))
    total = 1 + root * root
    losses, spread = np.log(total), root / total
    residuals = spread * root * signs
    if weights is not None:
        losses, residuals, spread = losses * weights, residuals * weights, spread * np.sqrt(weights)
    gradient = -2 * (x @ residuals)
    x = np.multiply(x, spread, out=x) if isinstance(x, np.ndarray) else x * spread
    return -losses.sum(), gradient, cross(x, x)


def cross(a: Any, b: Any) -> Array:
    """a @ b.T. A dense one is summed from products that BLAS does on the calling thread.

    BLAS's own threads spin as they wait for each other. On a busy machine, that slows a fit fifty-fold.
    """
    if not isinstance(a, np.ndarray):
        return np.asarray((a @ b.T).toarray())
    terms, rows = a.shape
    step = UNTHREADED // (terms * (terms + 1))
    if not 16 <= step < rows:
        return np.asarray(a @ b.T)
    whole = rows - rows % step
    left, right = (x[:, :whole].reshape(terms, -1, step) for x in (a, b))
    return np.asarray((left.transpose(1, 0, 2) @ right.transpose(1, 2, 0)).sum(axis=0) + a[:, whole:] @ b[:, whole:].T)
