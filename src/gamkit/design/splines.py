"""B-spline bases as piecewise polynomials, with their exact penalties."""

import math
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from scipy.linalg import lapack

from gamkit.arrays import Floats, Integers
from gamkit.design import kernels
from gamkit.design.compiling import INTEGER, array, kernel


@dataclass(frozen=True)
class Basis:
    """`breaks` are the distinct knots, both ends included. Beyond them a basis is linear, or repeats."""

    breaks: Floats
    degree: int
    cyclic: bool = False

    @property
    def size(self) -> int:
        """The number of B-splines; a cyclic basis has `degree` of them twice."""
        return len(self.breaks) - 1 + self.degree

    @property
    def n_strips(self) -> int:
        return self.degree // 4 + 1

    def encode(self, x: Floats, strip: int, first_column: int, starts: Integers, values: Floats) -> None:
        if self.cyclic:
            x = self.breaks[0] + (x - self.breaks[0]) % (self.breaks[-1] - self.breaks[0])
        edges, spans, pieces, first = self._tables
        kernels.evaluate_pieces(
            x, edges, spans, pieces[strip], first + (first_column + 4 * strip), starts, values
        )

    def eigenbasis(self, column_sums: Floats | None) -> tuple[Floats, Floats]:
        """Orthonormal B-spline coefficients that diagonalise the penalty, and its eigenvalues, zeros first.

        With `column_sums` they span only functions that sum to zero over the rows. The null space comes from
        theory and the rest from the penalty's root, because its eigenvalues can span many orders of
        magnitude.
        """
        root, known = self._penalty_root(), np.ones((self.size, 1 if self.cyclic or self.degree == 1 else 2))
        if column_sums is not None:
            known[:, 0] = column_sums
        if known.shape[1] == 2:
            # These coefficients make the straight line: the averages of `degree` consecutive knots.
            known[:, 1] = np.convolve(self._knots[1:-1] - self.breaks[0], np.ones(self.degree), "valid")
            known[:, 1] -= known[:, 0] @ known[:, 1] / known[:, 0].sum()
        if self.cyclic:
            wrap = np.eye(len(self.breaks) - 1)[np.arange(self.size) % (len(self.breaks) - 1)]
            root, known = root @ wrap, wrap.T @ known if column_sums is not None else known[: wrap.shape[1]]
        vectors, n_known = _completed(known), known.shape[1]
        singular, right = _singular(root @ vectors[:, n_known:])
        vectors[:, n_known:] = vectors[:, n_known:] @ right
        values = np.zeros(len(vectors))
        values[n_known:] = singular**2
        skip = column_sums is not None
        return (wrap @ vectors if self.cyclic else vectors)[:, skip:], values[skip:]

    @cached_property
    def _knots(self) -> Floats:
        breaks, degree = self.breaks, self.degree
        if self.cyclic:
            return np.asarray(breaks[0] + (breaks[1] - breaks[0]) * np.arange(-degree, len(breaks) + degree))
        return breaks.take(np.arange(-degree, len(breaks) + degree), mode="clip")

    @cached_property
    def _tables(self) -> tuple[Floats, Floats, Floats, Integers]:
        n_pieces = len(self.breaks) + 1
        edges = np.empty(1 << len(self.breaks).bit_length())
        spans, first = np.empty((n_pieces, 2)), np.empty(n_pieces, np.int32)
        pieces = np.zeros((self.n_strips, n_pieces, self.degree + 1, 4))
        _tabulate(
            self._knots,
            self.degree,
            np.empty((2, self.degree + 2, self.degree + 2)),
            edges,
            spans,
            first,
            pieces,
        )
        return edges, spans, pieces, first

    def _penalty_root(self) -> Floats:
        """R with RᵀR = ∫B″B″ᵀ (first derivatives at degree 1)."""
        order = min(2, self.degree)
        _, spans, pieces, _ = self._tables
        monomials = _monomial_root(self.degree, order)
        root = np.zeros(((len(self.breaks) - 1) * len(monomials), self.size))
        _fill_root(pieces, spans, monomials, order, root)
        return root


def _singular(matrix: Floats) -> tuple[Floats, Floats]:
    """Singular values and right vectors.

    The slower Jacobi method keeps the small ones of a very skewed feature.
    """
    _, values, vectors, failed = lapack.dgesvd(matrix, full_matrices=False)
    if not failed and values[-1] > 1e-6 * values[0]:
        return values, vectors.T
    values, _, vectors, scaling, _, _ = lapack.dgejsv(matrix, joba=2, jobu=3, jobr=0, jobp=0)
    return values * (scaling[0] / scaling[1]), vectors


def _completed(columns: Floats) -> Floats:
    """An orthogonal matrix whose leading columns span the given ones, in order."""
    square = np.zeros((len(columns), len(columns)), order="F")
    square[:, : columns.shape[1]], reflectors, _, _ = lapack.dgeqrf(columns)
    return np.asarray(lapack.dorgqr(square, reflectors)[0])


@cache
def _monomial_root(degree: int, order: int) -> Floats:
    """L such that |Lc|² is the integral over (0, 1) of the squared derivative of the polynomial c."""
    nodes, weights = np.polynomial.legendre.leggauss(degree - order + 1)
    powers = np.arange(degree + 1)
    factors = np.array([math.perm(power, order) for power in powers])
    return np.asarray(
        np.sqrt(weights / 2)[:, None] * factors * ((nodes[:, None] + 1) / 2) ** (powers - order)
    )


@kernel(array(4), array(2), array(2), INTEGER, array(2, written=True))
def _fill_root(pieces: Floats, spans: Floats, monomials: Floats, order: int, root: Floats) -> None:
    n_nodes, n_powers = monomials.shape
    for interval in range(len(spans) - 2):
        units = spans[interval + 1, 1] ** (order - 0.5)
        for node in range(n_nodes):
            for spline in range(n_powers):
                for power in range(n_powers):
                    term = monomials[node, power] * pieces[spline // 4, interval + 1, power, spline % 4]
                    root[interval * n_nodes + node, interval + spline] += units * term


@kernel(
    array(1),
    INTEGER,
    array(3, written=True),
    array(1, written=True),
    array(2, written=True),
    array(1, "int32", True),
    array(4, written=True),
)
def _tabulate(
    knots: Floats, degree: int, work: Floats, edges: Floats, spans: Floats, first: Integers, pieces: Floats
) -> None:
    """The Cox–de Boor recursion on polynomial coefficients, in each interval's own coordinate from 0 to 1.

    The first and the last piece are the tangents at the two ends.
    """
    n_intervals = len(knots) - 2 * degree - 1
    for index in range(len(edges)):
        edges[index] = knots[degree + index] if index <= n_intervals else np.inf
    for piece in range(n_intervals + 2):
        interval = min(max(piece - 1, 0), n_intervals - 1)
        at = interval + degree
        left, width = knots[at], knots[at + 1] - knots[at]
        for level in range(degree + 1):
            now, before = level % 2, 1 - level % 2
            for spline in range(degree + 2):
                for power in range(degree + 2):
                    work[now, spline, power] = 1.0 if level + spline + power == 0 else 0.0
            for spline in range(level):
                low, high = knots[at - level + 1 + spline], knots[at + 1 + spline]
                for power in range(level):
                    part = work[before, spline, power] / (high - low)
                    work[now, spline, power] += part * (high - left)
                    work[now, spline, power + 1] -= part * width
                    work[now, spline + 1, power] += part * (left - low)
                    work[now, spline + 1, power + 1] += part * width
        first[piece] = interval
        spans[piece, 0], spans[piece, 1] = knots[at + (piece > n_intervals)], 1 / width
        for spline in range(degree + 1):
            for power in range(degree + 1):
                coefficient = work[degree % 2, spline, power]
                if piece > n_intervals:
                    pieces[spline // 4, piece, 0, spline % 4] += coefficient
                    pieces[spline // 4, piece, 1, spline % 4] += coefficient * power
                elif piece > 0 or power < 2:
                    pieces[spline // 4, piece, power, spline % 4] = coefficient
