"""Settles what a formula means for some data, and binds it to knots, levels and scales."""

import math
import operator
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from gamkit import limits
from gamkit.arrays import Floats
from gamkit.data.chunk import Kind
from gamkit.data.profile import Profile
from gamkit.design.encoder import Encoder
from gamkit.design.splines import Basis
from gamkit.design.terms import Product
from gamkit.design.variables import is_factor
from gamkit.errors import GamkitError
from gamkit.formula.syntax import (
    Factor,
    Formula,
    Parametric,
    RandomEffect,
    Smooth,
    Term,
    plain_name,
    variables_of,
)
from gamkit.messages import msg

_QUARTILES = np.linspace(0, 1, 5)
_TENSOR_SIZE = 5


def resolved(formula: Formula, kinds: Mapping[str, Kind]) -> Formula:
    """Adds a `by` factor's main effect, drops a numeric `by`'s linear term, and makes groups factors."""
    if both := [name for name in formula.outcomes if name in formula.features]:
        raise GamkitError(
            msg("'{column}' cannot be both the target and a feature.", column=both[0]), "features"
        )
    terms: list[Term] = []
    for term in formula.terms:
        if isinstance(term, RandomEffect) and not any(is_factor(part, kinds) for part in term.variables):
            group, *rest = term.variables
            assert not isinstance(group, Factor)
            term = RandomEffect((Factor(group), *rest))
        if isinstance(term, Smooth):
            _check_smooth(term, kinds)
            if term.by and is_factor(term.by, kinds) and Parametric((term.by,)) not in formula.terms:
                terms.append(Parametric((term.by,)))
        terms.append(term)
    varying = [
        term.by for term in terms if isinstance(term, Smooth) and term.by and not is_factor(term.by, kinds)
    ]
    absorbed = [Parametric((variable,)) for variable in varying]
    return replace(formula, terms=tuple(term for term in dict.fromkeys(terms) if term not in absorbed))


def _check_smooth(term: Smooth, kinds: Mapping[str, Kind]) -> None:
    for variable in term.variables:
        if is_factor(variable, kinds):
            message = msg(
                "'{column}' holds text, so it cannot be smoothed. Write it without s(), "
                'or with bs="re" for a random effect.',
                column=plain_name(variable),
            )
            raise GamkitError(message, "formula")
    if term.kind == "ti" and term.by and not is_factor(term.by, kinds):
        raise GamkitError(msg("A numeric by= is not supported in ti(); use te()."), "formula")


def default_sizes(term: Smooth, n_rows: int, degree: int) -> tuple[int, ...]:
    size = _TENSOR_SIZE if len(term.variables) > 1 else 10 if n_rows < 1000 else 20
    return (max(size, degree + 1),) * len(term.variables)


def bind(formula: Formula, profile: Profile, degree: int) -> Encoder:
    """Every smooth must have its k. The result's formula has the k that the data allow."""
    keys = dict.fromkeys(map(str, formula.variables))
    levels = {key: tuple(profile.levels(key)) for key in keys if profile.is_labels(key)}
    terms = [_allowed(term, profile, degree) if isinstance(term, Smooth) else term for term in formula.terms]
    formula = replace(formula, terms=tuple(terms))
    _check_size(formula, levels)
    smooths = [(term, _margins(term)) for term in terms if isinstance(term, Smooth)]
    margins = list({margin: None for term, own in smooths if not term.period for margin in own})
    multipliers = {term: _multipliers(term, levels) for term in terms}
    scaled = list(dict.fromkeys(key for keys in multipliers.values() for key in keys))
    wanted = [(key, _evenly(size - degree + 1)) for key, size in margins] + [
        (key, _QUARTILES) for key in scaled
    ]
    found = profile.quantiles(wanted)
    breaks = {
        margin: _untied(placed, margin[0], profile) for margin, placed in zip(margins, found, strict=False)
    }
    quartiles = dict(zip(scaled, found[len(margins) :], strict=True))
    bases: dict[Term, tuple[Basis, ...]] = {term: _bases(term, own, breaks, degree) for term, own in smooths}
    products = {term: _product(term, keys, quartiles, formula, levels) for term, keys in multipliers.items()}
    return Encoder(formula, levels, bases, products)


def _margins(term: Smooth) -> list[tuple[str, int]]:
    assert term.k
    return list(zip(map(str, term.variables), term.k, strict=True))


def _allowed(term: Smooth, profile: Profile, degree: int) -> Smooth:
    least = 4 if term.period else degree + 1
    assert term.k
    if min(term.k) < least:
        raise GamkitError(msg("{term} needs k of at least {least}.", term=term.label, least=least), "formula")
    # A cyclic basis has one function fewer than knots.
    spare = bool(term.period)
    sizes = tuple([max(min(k, len(profile.smallest(key)) + spare), least) for key, k in _margins(term)])
    return term if sizes == term.k else replace(term, k=sizes)


@cache
def _evenly(count: int) -> Floats:
    return np.linspace(0, 1, count)


def _untied(breaks: Floats, key: str, profile: Profile) -> Floats:
    values = breaks.tolist()
    if values[0] == values[-1]:
        return np.linspace(values[0], values[0] + max(1, abs(values[0])), len(values))
    # Interpolation can leave tied quantiles a rounding error apart.
    if min(map(operator.sub, values[1:], values)) > 1e-12 * (values[-1] - values[0]):
        return breaks
    return np.asarray(np.quantile(profile.distinct(key), _evenly(len(breaks))))


def _bases(
    term: Smooth, margins: Sequence[tuple[str, int]], breaks: Mapping[tuple[str, int], Floats], degree: int
) -> tuple[Basis, ...]:
    if term.period:
        return (Basis(np.linspace(*term.period, margins[0][1]), degree, cyclic=True),)
    return tuple([Basis(breaks[margin], degree) for margin in margins])


def _multipliers(term: Term, levels: Mapping[str, object]) -> tuple[str, ...]:
    variables = variables_of(term)[len(term.variables) :] if isinstance(term, Smooth) else term.variables
    return tuple(key for key in map(str, variables) if key not in levels)


def _product(
    term: Term,
    keys: tuple[str, ...],
    quartiles: Mapping[str, Floats],
    formula: Formula,
    levels: Mapping[str, object],
) -> Product:
    """Standardised, for well-conditioned sums. It is centred only where that leaves the model the same."""
    if not keys:
        return Product()
    medians = [float(quartiles[key][2]) for key in keys]
    spreads = [
        float((q[3] - q[1]) or (q[4] - q[0]) or abs(q[2]) or 1) for q in (quartiles[key] for key in keys)
    ]
    factors = tuple(variable for variable in term.variables if str(variable) in levels)
    spanned = not factors or (len(factors) == 1 and Parametric(factors) in formula.terms)
    centred = isinstance(term, Parametric) and spanned
    if centred and len(keys) == 1:
        return Product(keys, medians[0], spreads[0])
    return Product(keys, math.prod(medians) if centred else 0.0, math.prod(map(math.hypot, medians, spreads)))


def _check_size(formula: Formula, levels: Mapping[str, Sequence[str]]) -> None:
    sizes: dict[Term, int] = {}
    for term in formula.terms:
        cells = math.prod(len(levels[key]) for key in map(str, variables_of(term)) if key in levels)
        limit = limits.RANDOM_EFFECT_LEVELS if isinstance(term, RandomEffect) else limits.LEVELS
        if cells > limit:
            message = msg(
                "{term} has {count:,} levels, and the limit is {limit:,}. Merge levels or leave it out; "
                'up to {most:,} groups can be a random effect, s(group, bs="re").',
                term=term.label,
                count=cells,
                limit=limit,
                most=limits.RANDOM_EFFECT_LEVELS,
            )
            raise GamkitError(message, "formula")
        sizes[term] = cells * math.prod(getattr(term, "k", None) or ())
    tail = max((size for term, size in sizes.items() if isinstance(term, RandomEffect)), default=0)
    count = sum(sizes.values()) - tail + 1
    limit = min(limits.COEFFICIENTS, limits.RANDOM_EFFECT_CELLS // max(tail, 1))
    if count > limit:
        message = msg(
            "The model would have {count:,} coefficients, and the limit is {limit:,}. "
            "Use fewer features, fewer levels or a smaller k.",
            count=count,
            limit=limit,
        )
        raise GamkitError(message, "formula")
