"""Newton's method for many coefficients: each step by conjugate gradients, from products with the (sparse) terms."""

from typing import Any

import numpy as np

from polarseval.models.likelihood import Likelihood, cross, multinomial
from polarseval.numeric.newton import MAX_STEPS, standardised
from polarseval.numeric.traced import Array

MAX_PRODUCTS = 100  # of conjugate gradients, in one Newton step
# Stop once the squared Newton decrement, twice the gain that a step promises, is below this.
TOLERANCE = 1e-10
# The most values in the preconditioner's blocks.
MAX_BLOCK_VALUES = 10_000_000


def maximise_wide(problem: Likelihood) -> tuple[Array, float] | None:
    """The flat coefficients of a penalised fit and their log-likelihood, or None if they do not converge."""
    x = problem.design.block(slice(0, problem.design.height))

    def at(flat: Array) -> tuple[float, Array, Array]:
        beta, pull = flat.reshape(problem.equations, -1), problem.pull(flat)
        likelihood, gradient, probabilities = multinomial(x, beta, problem.outcomes, problem.weights)
        return likelihood - flat @ pull / 2, gradient - pull, probabilities[1:]

    point = np.zeros(problem.size)
    likelihood, gradient, fitted = at(point)
    for _ in range(MAX_STEPS):
        step = _step(problem, x, gradient, fitted)
        if step @ gradient <= TOLERANCE:
            return point + step, likelihood + float(point @ problem.pull(point)) / 2
        while not (there := at(point + step))[0] >= likelihood - 1e-12 * abs(likelihood):
            if not np.isfinite(step := step / 2).all():
                return None
        point, (likelihood, gradient, fitted) = point + step, there
    return None


def _step(problem: Likelihood, x: Any, gradient: Array, fitted: Array) -> Array:
    """Numeric terms may be nearly collinear, so they are preconditioned together; words and levels each alone."""
    from scipy.sparse.linalg import LinearOperator, cg

    design, weights = problem.design, 1 if problem.weights is None else problem.weights
    spreads, penalty = fitted * (1 - fitted) * weights, problem.coupling[0, 0]
    diagonal = spreads @ (x * x).T + penalty
    together = [0, *design.arrays] if problem.equations * len(design.arrays) ** 2 <= MAX_BLOCK_VALUES else [0]
    numbers = x[together].toarray() if design.sparse else x[together]
    ridge = penalty * np.diag(np.array(together) > 0)
    blocks, factors = standardised(np.stack([cross(numbers * spread, numbers) + ridge for spread in spreads]))
    blocks = np.linalg.inv(blocks + 1e-13 * np.eye(len(together))) * factors

    def precondition(flat: Array) -> Array:
        residual = flat.reshape(diagonal.shape)
        scaled = residual / diagonal
        scaled[:, together] = (blocks @ residual[:, together, None])[..., 0]
        return np.ravel(scaled)

    def curvature(flat: Array) -> Array:
        change = fitted * (flat.reshape(diagonal.shape) @ x)
        change -= fitted * change.sum(axis=0)
        return np.ravel((change * weights) @ x.T) + problem.pull(flat)

    shape = (problem.size, problem.size)
    information, guess = (LinearOperator(shape, each, dtype=float) for each in (curvature, precondition))
    return np.asarray(cg(information, gradient, rtol=0.01, maxiter=MAX_PRODUCTS, M=guess)[0])
