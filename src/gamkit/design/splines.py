"""B-spline bases, and the coefficients in which their penalties are diagonal."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from gamkit.arrays import Floats, Integers
from gamkit.design.pieces import Pieces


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
        self._pieces.evaluate(x, strip, first_column + 4 * strip, starts, values)

    def eigenbasis(self, column_sums: Floats | None) -> tuple[Floats, Floats]:
        """Orthonormal B-spline coefficients that diagonalise the penalty, and its eigenvalues, zeros first.

        With `column_sums` they span only functions that sum to zero over the rows. The null space comes from
        theory and the rest from the penalty's root, because its eigenvalues can span many orders of
        magnitude.
        """
        root, known = (
            self._pieces.penalty_root(),
            np.ones((self.size, 1 if self.cyclic or self.degree == 1 else 2)),
        )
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
    def _pieces(self) -> Pieces:
        return Pieces(self._knots, self.degree)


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
