"""Newton's method for a batch of concave log-likelihoods: logistic regressions, one or one a group."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from polarseval.numeric.traced import Floats

MAX_STEPS = 100
# The squared Newton decrement: the coefficients are then within a millionth of a standard error.
TOLERANCE = 1e-12


class Derivatives(NamedTuple):
    """The log-likelihoods (problems), gradients (problems, terms) and information (problems, terms, terms)."""

    likelihood: Floats
    gradient: Floats
    information: Floats


class Solution(NamedTuple):
    coefficients: Floats
    derivatives: Derivatives
    converged: NDArray[np.bool_]


def standardised(information: Floats) -> tuple[Floats, Floats]:
    """The information with 1 on its diagonal, and the factors that made it so."""
    diagonal = np.diagonal(information, axis1=-2, axis2=-1)
    scale = 1 / np.sqrt(np.where(diagonal > 1e-300, diagonal, np.inf))
    factors = scale[..., :, None] * scale[..., None, :]
    return information * factors, factors


def inverse(information: Floats) -> Floats:
    """The pseudo-inverse, standardised so that the units of a term do not decide whether it counts."""
    matrix, factors = standardised(information)
    return np.linalg.pinv(matrix, hermitian=True) * factors


def maximise(derivatives: Callable[[Floats], Derivatives], start: Floats, tolerance: float = TOLERANCE) -> Solution:
    """Climb from `start` (problems, terms), halving any step that loses likelihood."""
    point, here = start, derivatives(start)
    reach = np.ones(len(start))
    for _ in range(MAX_STEPS):
        step = (inverse(here.information) @ here.gradient[..., None])[..., 0]
        converged = (step * here.gradient).sum(axis=1) <= tolerance
        if converged.all():
            return Solution(point + step, here, converged)
        trial = point + reach[:, None] * step
        there = derivatives(trial)
        gained = there.likelihood >= here.likelihood - 1e-12 * np.abs(here.likelihood)
        point = np.where(gained[:, None], trial, point)
        here = Derivatives(*(np.where(gained, new.T, old.T).T for new, old in zip(there, here, strict=True)))
        reach = np.where(gained, 1.0, reach / 2)
    return Solution(point, here, converged)
