"""Finding a regression's coefficients, or the terms for which there are none."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from polarseval.errors import EvalError, listing
from polarseval.models.likelihood import Likelihood
from polarseval.models.wide import maximise_wide
from polarseval.numeric.newton import TOLERANCE, Solution, inverse, maximise, standardised
from polarseval.numeric.traced import Array

# Newton's method holds a square matrix over the coefficients. Past these, a penalised fit does without, and an
# unpenalised one is refused.
MAX_PENALISED = 300
MAX_UNPENALISED = 1000
SAMPLE_ROWS = 1 << 15
# An eigenvalue of the standardised information below this is 0.
SINGULAR = 1e-12
# A fitted probability below this is on its way to 0.
CERTAIN = 1e-7
REMEDY = "Leave those terms out, or set l2 above 0 (l2=1, say)."


class Maximum(NamedTuple):
    """Flat coefficients of the centred terms. Their covariance and effective number come only from Newton's method."""

    coefficients: Array
    likelihood: float
    covariance: Array | None = None
    freedom: float | None = None


def solve(problem: Likelihood, terms: Sequence[str]) -> Maximum:
    """The maximum, for weights whose mean is 1."""
    if problem.l2 and problem.size > MAX_PENALISED:
        if (found := maximise_wide(problem)) is None:
            raise _no_convergence()
        return Maximum(*found)
    if not problem.l2 and problem.size > MAX_UNPENALISED:
        raise EvalError(
            f"The terms {listing(terms[1:])} need {problem.size:,} coefficients; the limit without a penalty is "
            f"{MAX_UNPENALISED:,}. Set l2 above 0 (l2=1, say), or use fewer terms."
        )
    height, start = problem.design.height, np.zeros((1, problem.size))
    sample = problem
    if height > 4 * SAMPLE_ROWS:
        sample = problem.take(np.sort(np.random.default_rng(0).integers(height, size=SAMPLE_ROWS)))
    # Terms that are not collinear in a sample are not collinear in all rows, so the cheap check goes first.
    if not problem.l2 and _collinear(sample, terms) and (named := _collinear(problem, terms)):
        raise EvalError(f"The terms {listing(named)} are constant or collinear, so no estimate is unique. {REMEDY}")
    if sample is not problem:
        start = maximise(sample.derivatives, start, 1.0).coefficients
    # The tolerance is in standard errors. These shrink as rows are added, so a looser one is then just as exact.
    solution = maximise(problem.derivatives, start, min(TOLERANCE * max(height / 1000, 1) ** 2, 1e-6))
    if not problem.l2 and not _is_settled(problem, solution):
        lightest = 1 if problem.weights is None else max(problem.weights.min(), 1e-8)
        solution = maximise(problem.derivatives, solution.coefficients, 1e-10 * lightest)
        if named := _undetermined(problem.information_in_doubt(solution.coefficients[0], CERTAIN), terms):
            raise EvalError(
                f"The terms {listing(named)} separate the classes, wholly or in part, so no estimate is finite. "
                + REMEDY
            )
    if not solution.converged[0]:
        raise _no_convergence()
    flat, covariance = solution.coefficients[0], inverse(solution.derivatives.information)[0]
    likelihood = solution.derivatives.likelihood[0] + flat @ problem.pull(flat) / 2
    return Maximum(flat, likelihood, covariance, problem.size - (covariance * problem.penalty_matrix).sum())


def _collinear(problem: Likelihood, terms: Sequence[str]) -> list[str]:
    binary = replace(problem, outcomes=np.zeros(problem.design.height), equations=1, weights=None, l2=0)
    return _undetermined(binary.derivatives(np.zeros((1, len(terms)))).information[0], terms)


def _undetermined(information: Array, terms: Sequence[str]) -> list[str]:
    """The terms in the null space. The intercept is named only when alone there."""
    values, vectors = np.linalg.eigh(standardised(information)[0])
    loadings = (vectors[:, values < SINGULAR] ** 2).sum(axis=1).reshape(-1, len(terms)).max(axis=0)
    named = np.flatnonzero(loadings > 1e-8)
    return [terms[i] for i in (named[named > 0] if len(named) > 1 else named)]


def _is_settled(problem: Likelihood, solution: Solution) -> bool:
    """Whether the maximum is surely finite. On separable data, a Newton step always moves some logit by 1 or more."""
    _, gradient, information = solution.derivatives
    step = (inverse(information)[0] @ gradient[0]).reshape(problem.equations, -1)
    regular = np.linalg.eigvalsh(standardised(information[0])[0])[0] > 1e-9
    return bool(solution.converged[0] and regular and (np.abs(step) @ problem.design.reach).max() < 0.1)


def _no_convergence() -> EvalError:
    return EvalError("The regression did not converge. Bring the features to like scales, or raise l2.")
