"""Minimises one pass's criterion over the log smoothing parameters."""

import math

import numpy as np
from scipy.linalg import lapack

from gamkit.arrays import Floats
from gamkit.compiling import array, kernel
from gamkit.engine.criterion import Criterion, Point

_LONGEST_STEP = 3.0
_FLAT = 1e-6  # degrees of freedom; with fewer left, a penalty is as good as infinite
_NEARLY_FLAT = 0.1
_MOST_STEPS = 200
_WIGGLY = 2.0  # degrees of freedom
_WEAK = 8.0  # squared z per degree of freedom
_STRAIGHTENING = 10.0
_NEARLY_AS_GOOD, _CLEARLY_LOWER = 2.0, 0.2


def newton_step(gradient: Floats, hessian: Floats) -> Floats:
    """Newton's step, made to go downhill by taking each curvature's absolute value."""
    _, step, indefinite = lapack.dposv(hessian, -gradient)
    if not indefinite:
        return np.asarray(step)
    norms = np.sqrt(np.maximum(np.abs(hessian.diagonal()), np.abs(gradient) / 2) + 1e-300)
    curvatures, directions, _ = lapack.dsyev(hessian / norms / norms[:, None])
    return np.asarray(
        -directions @ ((gradient / norms) @ directions / np.maximum(np.abs(curvatures), 1e-3)) / norms
    )


def minimised(criterion: Criterion, start: Point, radius: float, tolerance: float) -> tuple[Point, bool]:
    """The best point within `radius` of the start, and whether the search ended by itself."""
    point, low, high = start, start.log_lam - radius, start.log_lam + radius
    for _ in range(_MOST_STEPS):
        gradient, hessian, freedom = criterion.derivatives(point)
        _hold(gradient, hessian, freedom, point.log_lam, low, high)
        step, goal = newton_step(gradient, hessian), point.log_lam.copy()
        gain, creeping = -float(gradient.dot(step)) / 2, _advance(step, gradient, freedom, low, high, goal)
        if gain < 1e-3 * tolerance and not creeping:
            return point, True
        trial = criterion.at(goal)
        if gain < tolerance and not creeping:
            return trial if trial.value <= point.value + tolerance else point, True
        # Rounding hides the gain of a step along a flat direction.
        slack = 1e-13 * (abs(point.value) + criterion.problem.n_rows)
        if trial.value > point.value + slack:
            step *= min(1.0, _LONGEST_STEP / np.abs(step).max())
            for _ in range(12):
                step /= 2
                trial = criterion.at(np.clip(point.log_lam + step, low, high))
                if trial.value < point.value:
                    break
            else:
                return point, gain < 0.01
        point = trial
    return point, False


def reconsidered(criterion: Criterion, point: Point, tolerance: float) -> Point:
    """The minimum at `point`, or a clearly lower one in which a weakly supported curve is smoother.

    Noise can pass for wiggles and make a second minimum. The search starts again from each such term's
    straight line, if that is nearly as good.
    """
    penalties = criterion.problem.penalties
    shares = np.exp(point.log_lam)[:, None] * penalties / (point.penalty + 1e-300)
    variances = point.factor.inverse.diagonal()
    freedom = shares @ (1 - variances * point.penalty)
    evidence = shares @ (point.coefficients**2 / variances) / point.scale
    for index in np.flatnonzero((freedom > _WIGGLY) & (evidence < _WEAK * freedom)):
        log_lam = point.log_lam.copy()
        log_lam[index] += _STRAIGHTENING
        trial = criterion.at(log_lam)
        if trial.value < point.value + _NEARLY_AS_GOOD:
            found = minimised(criterion, trial, 100.0, tolerance)[0]
            point = found if found.value < point.value - _CLEARLY_LOWER else point
    return point


@kernel(array(1, written=True), array(2, written=True), *[array(1)] * 4)
def _hold(gradient: Floats, hessian: Floats, freedom: Floats, at: Floats, low: Floats, high: Floats) -> None:
    """Takes out of the step those that press on their limits, or towards a line that is straight already."""
    for i in range(len(at)):
        if (at[i] >= high[i] or freedom[i] < _FLAT) if gradient[i] < 0 else at[i] <= low[i]:
            for j in range(len(at)):
                hessian[i, j] = hessian[j, i] = 0
            gradient[i], hessian[i, i] = 0, 1


@kernel(*[array(1)] * 5, array(1, written=True))
def _advance(step: Floats, gradient: Floats, freedom: Floats, low: Floats, high: Floats, at: Floats) -> bool:
    """Moves `at` within its limits, and tells whether any term is creeping to or from a straight line.

    Near one the criterion is exponential in log lam, so Newton's steps stay near ±1. Such a term goes
    all the way up at once, or comes down in long steps.
    """
    creeping = False
    for i in range(len(at)):
        size = max(-_LONGEST_STEP, min(step[i], _LONGEST_STEP))
        if freedom[i] < _NEARLY_FLAT and not -0.9 < size < 0.6 and size * gradient[i] < 0:
            size = math.log(max(freedom[i], _FLAT) / _FLAT) + 1 if size > 0 else -_LONGEST_STEP
            creeping = True
        at[i] = min(max(at[i] + size, low[i]), high[i])
    return creeping
