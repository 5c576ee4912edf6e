"""Checks of a model, each with a plain conclusion and what to do about it."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
from scipy import special

from gamkit.arrays import Floats
from gamkit.data.chunk import Chunk, uniform
from gamkit.design.bordered import NO_TAIL, Bordered
from gamkit.design.design import Block
from gamkit.design.variables import RESPONSE
from gamkit.engine.factor import Factor
from gamkit.engine.passes import prior_weights
from gamkit.formula.syntax import RandomEffect, Smooth
from gamkit.messages import Message, msg
from gamkit.model.core import ModelCore
from gamkit.model.prediction import Predictor

_OVERDISPERSED = 1.2
_CONCURVE = 0.8
_CROWDED = 0.9
_PATTERN_LEVEL = 0.01


@dataclass(frozen=True)
class Check:
    """A row of the Diagnostics sheet. It is not `ok` if the user should act on it."""

    test: str
    term: str | None
    statistic: float | None
    df: float | None
    p_value: float | None
    conclusion: Message
    ok: bool


def model_checks(model: ModelCore) -> list[Check]:
    return [*dispersion(model), *_basis_sizes(model), *_concurvity(model)]


def dispersion(model: ModelCore) -> Iterator[Check]:
    """Single yes-or-no outcomes cannot be overdispersed."""
    if model.family not in ("poisson", "binomial") or model.outcome:
        return
    pearson, df = model.fit.totals.pearson, model.residual_df
    ratio, p_value = pearson / df, float(special.chdtrc(df, pearson))
    ok = ratio < _OVERDISPERSED or p_value > 0.05
    if not ok:
        conclusion = msg(
            "The p-values are too small and the intervals too narrow: the target varies {ratio:.1f} "
            "times as much "
            'as the {family} family allows. Fit again with --family {better} (in Python, family="{better}").',
            ratio=ratio,
            family=model.family,
            better="negbin" if model.family == "poisson" else "quasibinomial",
        )
    elif ratio < 1 / _OVERDISPERSED and p_value > 0.95:
        conclusion = msg(
            "The target varies less than the family assumes, so the intervals are on the cautious side."
        )
    else:
        conclusion = msg("The target varies about as much as the family assumes.")
    yield Check("dispersion", None, ratio, df, p_value, conclusion, ok)


def _smooths(model: ModelCore) -> list[tuple[Block, Smooth]]:
    return [
        (block, block.term)
        for block in model.design.penalised
        if isinstance(block.term, Smooth) and block.size
    ]


def _basis_sizes(model: ModelCore) -> Iterator[Check]:
    patterns = residual_patterns(model)
    for block, term in _smooths(model):
        assert term.k
        ratio, p_value = patterns.get(block.label, (None, None))
        edf = float(model.fit.freedom[model.design.columns[block]].sum())
        asked = model.asked_sizes.get(term.label, term.k)
        # With no pattern left a nearly full basis does no harm, but without the rows that cannot be known.
        crowded = edf > _CROWDED * block.size and p_value is None
        if any(before > after for before, after in zip(asked, term.k, strict=True)):
            ok, conclusion = True, msg("The basis is as large as the data allow.")
        elif crowded or (p_value is not None and p_value < _PATTERN_LEVEL):
            ok = False
            conclusion = msg(
                "The basis of {term} may be too small to follow the data. "
                "Fit again with a larger K, such as k={larger} (--n-splines {larger}).",
                term=block.label,
                larger=2 * max(term.k) if len(term.k) > 1 else max(2 * term.k[0], 20),
            )
        else:
            ok, conclusion = True, msg("The basis is large enough.")
        yield Check(
            "basis_size",
            block.label,
            edf / block.size if ratio is None else ratio,
            block.size,
            p_value,
            conclusion,
            ok,
        )


def residual_patterns(model: ModelCore) -> Mapping[str, tuple[float, float]]:
    """For each one-feature smooth, a statistic and p-value for slow waves left in the residuals along it."""
    chunk = model.sample
    if not isinstance(chunk, Chunk):
        return chunk or {}
    # Shuffled, so that the file's order cannot make a pattern among tied values.
    chunk = chunk[np.argsort(uniform(chunk.rows, 0))]
    family, encoder = model.fit.family, model.design.encoder
    mean = family.link.inverse(Predictor.of(model, errors=False)(chunk)[0])
    residuals = (chunk.numbers(RESPONSE) - mean) * np.sqrt(prior_weights(chunk) / family.variance(mean))
    patterns = {}
    for block, term in _smooths(model):
        if len(term.variables) == 1 and model.deviance_explained < 1 - 1e-9:
            own = encoder.cells(term)(chunk) == block.cell if block.level else slice(None)
            signed = (residuals * np.sign(encoder.products[term](chunk)))[own]
            if len(signed) >= 3 * block.size + 10:
                order = np.argsort(chunk.numbers(str(term.variables[0]))[own], kind="stable")
                patterns[block.label] = _slow_waves(signed[order], block.size)
    return patterns


def _slow_waves(residuals: Floats, size: int) -> tuple[float, float]:
    """An F test of the low frequencies against an AR(1) spectrum fitted to the high ones.

    Autocorrelated noise also has slow waves, but a larger basis is no cure for those.
    """
    n = len(residuals)
    power = np.abs(np.fft.rfft(np.concatenate((residuals, residuals[::-1])))[1:n]) ** 2
    slow = min(max(3 * size, 30), n // 3)
    # Whittle's likelihood, on enough of the high frequencies to pin the correlation down.
    cosines = np.cos(np.pi * np.arange(1, n) / n)
    correlations = np.linspace(0, 0.99, 34)[:, None]
    filters = 1 + correlations**2 - 2 * correlations * cosines
    whitened = filters * power + 1e-300
    losses = np.log(whitened[:, slow:].mean(axis=1)) - np.log(filters[:, slow:]).mean(axis=1)
    # The largest correlation that the data allow, so that doubt about it raises no alarm.
    best = whitened[np.flatnonzero((losses - losses.min()) * (n - slow) / 2 < 0.5)[-1]]
    ratio = float(best[:slow].mean() / best[slow:].mean())
    return ratio, float(special.fdtrc(slow, n - 1 - slow, ratio))


def _concurvity(model: ModelCore) -> Iterator[Check]:
    """The share of each fitted curve that the other fixed terms could have fitted in its place."""
    fit, smooths = model.fit, _smooths(model)
    fixed = [
        block for block in model.design.blocks if block.size and not isinstance(block.term, RandomEffect)
    ]
    if not smooths or len(fixed) < 3:
        return
    columns = np.concatenate([np.arange(model.design.size)[model.design.columns[block]] for block in fixed])
    gram, diagonal = fit.gram.head[np.ix_(columns, columns)], (fit.penalty + fit.floor)[columns]
    covariance = Factor(Bordered(gram, NO_TAIL), diagonal).inverse.head
    for block, _ in smooths:
        at = model.design.columns[block]
        own = np.flatnonzero((columns >= at.start) & (columns < at.stop))
        values, square = fit.coefficients[at], np.ix_(own, own)
        norms = np.sqrt(covariance[square].diagonal())
        shrunk = covariance[own] @ (gram[:, own] @ values)
        unique = (values / norms) @ np.linalg.lstsq(
            covariance[square] / norms / norms[:, None], shrunk / norms
        )[0]
        whole = values @ gram[square] @ values - (gram[0, own] @ values) ** 2 / gram[0, 0]
        share = float(np.clip(1 - unique / whole, 0, 1)) if whole > 0 else 0.0
        if not math.isfinite(share):
            continue
        ok = share < _CONCURVE
        conclusion = msg("The other terms cannot stand in for this one.")
        if not ok:
            conclusion = msg(
                "The other terms can mimic {share:.0%} of {term}, so its shape and p-value are unstable. "
                "Consider leaving out one of the related features.",
                share=share,
                term=block.label,
            )
        yield Check("concurvity", block.label, share, None, None, conclusion, ok)
