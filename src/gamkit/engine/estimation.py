"""One fit of a bound formula, from the first pass to the last."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from gamkit.arrays import Floats
from gamkit.design.aliasing import aliased_columns
from gamkit.design.bordered import Bordered
from gamkit.design.design import Design
from gamkit.engine.criterion import Criterion, Problem
from gamkit.engine.factor import Factor
from gamkit.engine.families import Family, Gaussian
from gamkit.engine.passes import Passes, Request, null_deviance, reduced
from gamkit.engine.solver import Convergence, Estimate, solve, solve_gaussian, starting_log_lam
from gamkit.engine.stats import Stats, Totals
from gamkit.errors import GamkitError
from gamkit.formula.syntax import RandomEffect
from gamkit.messages import msg

PRIOR = 1e-8  # the precision of coefficients on a standardised link scale: a standard deviation of 10,000
_SAMPLE_PRIOR = 0.05  # a sample may be separated where the whole is not
_SAMPLE_FROM = 40_000
_MEANINGLESS = 5.0  # on a log or logit scale


@dataclass(frozen=True)
class Fit:
    design: Design
    family: Family
    n_rows: int
    origin: float  # a constant part of the intercept
    coefficients: Floats
    lam: Floats
    gram: Bordered  # XᵀWX, with expected weights
    floor: Floats  # added to the penalty: the faint prior, and the rounding error's level
    totals: Totals
    loss: float  # the deviance that was minimised
    null_deviance: float
    total_squares: float  # of the target about its mean
    convergence: Convergence
    separated: tuple[int, ...] = ()  # blocks that the data drive towards infinity

    @cached_property
    def penalty(self) -> Floats:
        return self.lam @ self.design.penalties

    @cached_property
    def factor(self) -> Factor:
        return Factor(self.gram, self.penalty + self.floor)

    @cached_property
    def freedom(self) -> Floats:
        """Each coefficient's effective degrees of freedom."""
        return 1 - self.factor.inverse.diagonal() * (self.penalty + self.floor)


def estimate(passes: Passes, family: Family, n_rows: int, lam: Floats | None, select: bool) -> Fit:
    """`lam` is None for REML, one number for all penalties, or one for each."""
    gaussian = isinstance(family, Gaussian)
    sample = None if gaussian or n_rows < _SAMPLE_FROM else passes.sampled(_sample_size(n_rows) / n_rows)
    design, first = _first_pass(passes, sample, family, select)
    assert first.totals is not None
    penalties = design.penalties
    _require_rows(design, n_rows)
    prior = np.full(design.size, 0.0 if gaussian else PRIOR * min(1, first.gram.columns[0, 0] / n_rows))
    problem = Problem(penalties, prior, n_rows, 1e-26 * abs(first.deviance) + 1e-300)
    log_lam = starting_log_lam(first.gram, penalties, n_rows) if lam is None else _log_of(lam, len(penalties))
    start = Estimate(np.zeros(design.size), log_lam, family)
    choose = lam is None and len(penalties) > 0
    total_squares = first.totals.squared_residual - first.totals.residual**2 / first.totals.weight
    if gaussian:
        point, criterion, convergence = solve_gaussian(problem, partial(passes, design), start, first, choose)
        found, loss = (
            Estimate(point.coefficients, point.log_lam, family),
            max(point.deviance, problem.least_deviance),
        )
        totals, null = (
            replace(first.totals, deviance=loss, pearson=loss, squared_residual=loss),
            total_squares,
        )
    else:
        if sample:
            start = _warm_start(problem, sample, design, start, choose)
        # With more rows the iteration converges faster, so its last step may be longer.
        tolerance = min(max(n_rows / 1000, 1), 1000) * 1e-5
        reusable = None if sample or family.shape else first
        found, convergence = solve(problem, partial(passes, design), start, reusable, choose, tolerance)
        last = passes(design, found.coefficients, found.family, expected=True, describe=True)
        assert last.totals is not None
        criterion = Criterion(problem, last, found.coefficients, found.family)
        criterion.at(found.log_lam)
        totals, loss, null = last.totals, last.deviance, first.deviance
        if family.shape or first.score[0] ** 2 > 1e-12 * first.gram.columns[0, 0] * null:
            null = null_deviance(passes.source, found.family, passes.origin)
    fit = Fit(
        design=design,
        family=found.family,
        n_rows=n_rows,
        origin=passes.origin,
        coefficients=found.coefficients,
        lam=np.exp(found.log_lam) if lam is None else np.resize(lam, len(penalties)),
        gram=criterion.stats.gram,
        floor=prior + criterion.floor,
        totals=totals,
        loss=loss,
        null_deviance=null,
        total_squares=total_squares,
        convergence=convergence,
    )
    return replace(fit, separated=_separated(fit, first.gram)) if totals.certain else fit


def _separated(fit: Fit, start: Bordered) -> tuple[int, ...]:
    """Blocks whose standard error over the rows, taken at their starting weights, is beyond all meaning."""
    covariance = fit.factor.inverse.head
    return tuple(
        index
        for index, (block, at) in enumerate(fit.design.columns.items())
        if not isinstance(block.term, RandomEffect)
        and np.sum(covariance[at, at] * start.head[at, at]) > _MEANINGLESS**2 * start.head[0, 0]
    )


def _first_pass(passes: Passes, sample: Passes | None, family: Family, select: bool) -> tuple[Design, Stats]:
    """The design, and the statistics of the intercept alone.

    With a sample its XᵀWX will do, because columns that differ there differ in the whole.
    """
    request = Request(family, expected=True, describe=True)
    raw = passes.raw(replace(request, gram=sample is None))
    assert raw.column_sums is not None
    design = Design.constrained(passes.encoder, raw.column_sums, select)
    if sample:
        part = sample.raw(request)
        assert part.column_sums is not None
        raw = replace(raw, gram=part.gram.scaled(raw.column_sums[0] / part.column_sums[0]))
    stats = reduced(design, raw)
    assert stats.rounding_scale is not None
    aliased = aliased_columns(design, stats.gram.head, stats.rounding_scale)
    if not aliased.any():
        return design, stats
    if sample:
        return _first_pass(passes, None, family, select)
    design = design.without(aliased)
    return design, reduced(design, raw)


def _require_rows(design: Design, n_rows: int) -> None:
    unpenalised = int((~design.penalties.any(axis=0)).sum())
    if n_rows <= unpenalised + 1:
        raise too_few_rows(unpenalised + sum(len(block.aliased) for block in design.blocks) + 2, n_rows)


def too_few_rows(needed: int, count: int) -> GamkitError:
    message = msg(
        "This model needs at least {needed:,} complete rows to fit, but has {count:,}. "
        "Use fewer features, or more rows.",
        needed=needed,
        count=count,
    )
    return GamkitError(message, "features")


def _log_of(lam: Floats, count: int) -> Floats:
    if len(lam) not in (1, count):
        message = msg(
            "lam needs one number, or {count} (one for each penalty), not {given}.",
            count=count,
            given=len(lam),
        )
        raise GamkitError(message, "lam")
    return np.log(np.clip(np.resize(lam, count), 1e-200, 1e200))


def _warm_start(problem: Problem, sample: Passes, design: Design, start: Estimate, choose: bool) -> Estimate:
    rough = replace(
        problem, prior=problem.prior * (_SAMPLE_PRIOR / PRIOR), n_rows=_sample_size(problem.n_rows)
    )
    found, _ = solve(rough, partial(sample, design), start, None, choose, 0.5)
    # Not its smoothing parameters: a sample finds a faint curve straight, and a search would stay there.
    return found._replace(log_lam=np.minimum(found.log_lam, start.log_lam))


def _sample_size(n_rows: int) -> int:
    return min(max(n_rows // 16, 8_000), 200_000)
