"""Finds coefficients, smoothing parameters and shape together. It sees statistics, never rows."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from gamkit.arrays import Floats
from gamkit.design.bordered import Bordered
from gamkit.engine.criterion import Criterion, Point, Problem
from gamkit.engine.factor import NotPositiveError
from gamkit.engine.families import Family
from gamkit.engine.newton import minimised, newton_step
from gamkit.engine.stats import Stats

_MOST_ITERATIONS = 300
_NEAR = 0.3  # a step in the linear predictor, in root mean square, within which the quadratic model holds
_RADIUS = 12.0
_SHAPE_RADIUS = 1.5
_OPENING_STEPS = 2


class Evaluate(Protocol):
    def __call__(
        self, coefficients: Floats, family: Family, covariance: Bordered | None = None, expected: bool = False
    ) -> Stats: ...


class Estimate(NamedTuple):
    coefficients: Floats
    log_lam: Floats
    family: Family


@dataclass(frozen=True)
class Convergence:
    converged: bool
    iterations: int
    criterion: float  # REML, up to a constant


def starting_log_lam(gram: Bordered, penalties: Floats) -> Floats:
    """Where each penalty leaves about a third of its coefficients' freedom."""
    information = np.maximum(gram.diagonal(), 1e-10 * gram.columns[0, 0])
    starts = np.zeros(len(penalties))
    for index, diagonal in enumerate(penalties):
        ratios = np.sort(information[diagonal > 0] / diagonal[diagonal > 0])
        if len(ratios):
            starts[index] = math.log(ratios[2 * len(ratios) // 3])
    return starts


def solve_gaussian(
    problem: Problem, evaluate: Evaluate, start: Estimate, stats: Stats, select: bool
) -> tuple[Point, Criterion, Convergence]:
    """The first pass has everything, unless the fit is so close that its sums have lost the residuals."""
    coefficients, log_lam, family = start
    for iteration in range(1, 4):
        criterion = Criterion(problem, stats, coefficients, family)
        point, converged = criterion.at(log_lam), True
        if select:
            point, converged = minimised(criterion, point, 100.0, 1e-5)
        if point.deviance > 1e-6 * stats.deviance or iteration == 3:
            break
        coefficients, log_lam = point.coefficients, point.log_lam
        stats = evaluate(coefficients, family)
    return point, criterion, Convergence(converged, iteration, point.value)


class _Checked(NamedTuple):
    """A point at which the criterion is known, to within `doubt`."""

    criterion: Criterion
    point: Point
    doubt: float


def solve(
    problem: Problem, evaluate: Evaluate, start: Estimate, stats: Stats | None, select: bool, tolerance: float
) -> tuple[Estimate, Convergence]:
    """Each pass gives a local criterion, whose minimum is where the next pass is made.

    A step in the coefficients is halved until the penalised deviance falls. A step in the smoothing
    parameters or shape is taken back and shortened if the criterion turns out to have risen.
    """
    criterion = Criterion(
        problem, stats or evaluate(start.coefficients, start.family), start.coefficients, start.family
    )
    log_lam, radius = start.log_lam, _RADIUS
    best: _Checked | None = None
    assumed: Point | None = None  # whose covariance the last pass used
    previous_move = np.zeros(len(log_lam) + len(start.family.shape))
    free = select or bool(start.family.shape)
    for iteration in range(1, _MOST_ITERATIONS + 1):
        criterion, point = _factorised(criterion, log_lam, evaluate)
        family, distance = criterion.family, _distance(criterion, point)
        if not free and distance < 1e-4 and point.movement < 1e-6 * max(1, problem.n_rows / 1000):
            return Estimate(point.coefficients, log_lam, family), Convergence(True, iteration, point.value)
        goal = point
        if free and distance < _NEAR:
            staleness = (
                abs(point.factor.log_determinant - assumed.factor.log_determinant) if assumed else math.inf
            )
            doubt = point.movement / point.scale * distance + 1e-11 * (abs(point.value) + problem.n_rows)
            doubt += min(staleness, 1) * math.sqrt(point.movement / point.scale)
            if best and point.value - doubt > best.point.value + best.doubt:
                radius = float(np.abs(previous_move).max()) / 2
                criterion, point, _ = best
            elif assumed:
                best, radius = _Checked(criterion, point, doubt), min(1.5 * radius, _RADIUS)
            goal, family, gain = _proposal(criterion, point, radius, select, tolerance)
            move = np.concatenate(
                (goal.log_lam - point.log_lam, np.subtract(family.shape, criterion.family.shape))
            )
            if gain < tolerance and staleness < 0.05 and point.movement / point.scale < 100 * tolerance:
                found = Estimate(_following(criterion, goal, family), goal.log_lam, family)
                return found, Convergence(True, iteration, goal.value)
            if move @ previous_move < -0.5 * (previous_move @ previous_move):
                radius = min(radius, float(np.abs(move).max())) / 3  # it is swinging to and fro
            if move.any():
                previous_move = move
        elif select and iteration <= _OPENING_STEPS:
            goal = minimised(criterion, point, radius, 0.1)[0]
        log_lam = goal.log_lam
        assumed = goal if free and distance < _NEAR else None
        criterion = _advanced(criterion, goal, family, assumed, evaluate)
    found = Estimate(criterion.coefficients, log_lam, criterion.family)
    return found, Convergence(False, _MOST_ITERATIONS, point.value)


def _factorised(criterion: Criterion, log_lam: Floats, evaluate: Evaluate) -> tuple[Criterion, Point]:
    """Far from the fit some observed weights are negative; expected ones never are."""
    try:
        return criterion, criterion.at(log_lam)
    except NotPositiveError:
        stats = evaluate(criterion.coefficients, criterion.family, expected=True)
        criterion = Criterion(criterion.problem, stats, criterion.coefficients, criterion.family)
        return criterion, criterion.at(log_lam)


def _distance(criterion: Criterion, point: Point) -> float:
    return math.sqrt(abs(point.movement / criterion.stats.gram.columns[0, 0]))


def _proposal(
    criterion: Criterion, point: Point, radius: float, select: bool, tolerance: float
) -> tuple[Point, Family, float]:
    """Where the local criterion is least, and by how much."""
    goal = minimised(criterion, point, radius, max(tolerance, 1e-3))[0] if select else point
    family, gain = criterion.family, point.value - goal.value
    if family.shape:
        gradient, hessian = criterion.shape_derivatives(goal)
        low, high = (np.array(family.shape_bounds) - np.array(family.shape)[:, None]).T
        moving = np.where(gradient < 0, high > 1e-9, low < -1e-9)
        step = np.zeros(len(gradient))
        if moving.any():
            step[moving] = newton_step(gradient[moving], hessian[moving][:, moving])
            step *= min(1.0, min(radius, _SHAPE_RADIUS) / (np.abs(step).max() + 1e-300))
        step = np.clip(step, low, high)
        family, gain = family.with_shape(family.shape + step), gain + abs(float(gradient @ step)) / 2
    return goal, family, gain


def _following(criterion: Criterion, goal: Point, family: Family) -> Floats:
    """The goal's coefficients, moved as the change of shape will move them."""
    if criterion.stats.shape is None or family == criterion.family:
        return goal.coefficients
    change = np.subtract(family.shape, criterion.family.shape)
    return goal.coefficients + goal.factor.solve(change @ criterion.stats.shape.score_slopes)


def _advanced(
    criterion: Criterion, goal: Point, family: Family, assumed: Point | None, evaluate: Evaluate
) -> Criterion:
    """The next pass: at the goal, or as far towards it as lowers the penalised deviance."""
    origin, penalty = criterion.coefficients, goal.penalty + criterion.problem.prior
    before = criterion.stats.deviance + penalty @ origin**2
    limit = (
        before + 1e-9 * (abs(before) + 1)
        if family.shape[: family.n_row_shapes] == criterion.family.shape[: family.n_row_shapes]
        else 1e300
    )
    coefficients = _following(criterion, goal, family)
    for _ in range(40):
        stats = evaluate(coefficients, family, assumed and assumed.factor.inverse)
        if stats.deviance + penalty @ coefficients**2 <= limit:
            break
        coefficients = (origin + coefficients) / 2
    return Criterion(criterion.problem, stats, coefficients, family)
