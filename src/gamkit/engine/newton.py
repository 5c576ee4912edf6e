"""Minimises one pass's criterion over the log smoothing parameters."""

import numpy as np
from scipy.linalg import lapack

from gamkit.arrays import Floats
from gamkit.engine.criterion import Criterion, Point

_LONGEST_STEP = 3.0
_FLAT = 1e-6  # degrees of freedom; with fewer left, a penalty is as good as infinite
_NEARLY_FLAT = 0.1
_MOST_STEPS = 200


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
        if held.all():
            return point, True
        if held.any():
            moving = ~held
            step = np.zeros(len(held))
            step[moving] = newton_step(gradient[moving], hessian[moving][:, moving])
        else:
            step = newton_step(gradient, hessian)
        # Near a straight line the criterion is exponential in log lam, and Newton's steps stay at ±1.
        creeping = (freedom < _NEARLY_FLAT) & (np.abs(step) > 0.9) & (step * gradient < 0)
        last = -float(gradient @ step) / 2 < tolerance and not creeping.any()
        stretched = np.where(creeping, np.copysign(_LONGEST_STEP, step), step)
        stretched = np.minimum(np.maximum(stretched, -_LONGEST_STEP), _LONGEST_STEP)
        trial = criterion.at(np.minimum(np.maximum(point.log_lam + stretched, low), high))
        if last:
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
                return point, -float(gradient @ step) * 2**11 < 0.01
        point = trial
    return point, False
