"""Minimises one pass's criterion over the log smoothing parameters."""

import math

import numpy as np
from scipy.linalg import lapack

from gamkit.arrays import Floats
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
        held = np.where(gradient < 0, (point.log_lam >= high) | (freedom < _FLAT), point.log_lam <= low)
        if any(held):
            gradient[held] = hessian[held] = hessian[:, held] = 0
            hessian[held, held] = 1
        step = newton_step(gradient, hessian)
        gain = -float(gradient @ step) / 2
        stretched, creeping = _stretched(step, gradient, freedom)
        if gain < 1e-3 * tolerance and not creeping:
            return point, True
        trial = criterion.at(np.minimum(np.maximum(point.log_lam + stretched, low), high))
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


def _stretched(step: Floats, gradient: Floats, freedom: Floats) -> tuple[list[float], bool]:
    """The step within its limit, and whether any term is creeping to or from a straight line.

    Near one the criterion is exponential in log lam, so Newton's steps stay near ±1. Such a term goes
    all the way up at once, or comes down in long steps.
    """
    steps, creeping = [], False
    for size, slope, left in zip(step.tolist(), gradient.tolist(), freedom.tolist(), strict=True):
        if left < _NEARLY_FLAT and not -0.9 < size < 0.6 and size * slope < 0:
            steps.append(math.log(max(left, _FLAT) / _FLAT) + 1 if size > 0 else -_LONGEST_STEP)
            creeping = True
        else:
            steps.append(max(-_LONGEST_STEP, min(size, _LONGEST_STEP)))
    return steps, creeping
