"""The inverse V of XᵀWX plus a diagonal, with a diagonal tail eliminated so that it costs little."""

import math
from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from gamkit.arrays import Floats, Integers
from gamkit.compiling import array, kernel
from gamkit.design.bordered import Bordered


class NotPositiveError(ArithmeticError):
    pass


class Factor:
    """With the tail's diagonal D and C = D⁻¹ · border, V is diag(0, D⁻¹) + [I, -Cᵀ]ᵀ A [I, -Cᵀ],
    where A inverts the Schur complement of D."""

    def __init__(self, gram: Bordered, added: Floats) -> None:
        self._p = p = gram.columns.shape[1]
        self._has_tail = len(added) > p
        head = np.empty((p, p))
        _add_diagonal(gram.columns, added, head)
        self.log_determinant = 0.0
        if self._has_tail:
            self._tail = gram.tail + added[p:]
            if self._tail.min() <= 0:
                raise NotPositiveError
            self._coupling = gram.border / self._tail[:, None]
            head -= gram.border.T @ self._coupling
            self.log_determinant = float(np.log(self._tail).sum())
        self._root, failed = lapack.dpotrf(head.T, lower=True, clean=False, overwrite_a=True)
        self.log_determinant += 2 * _log_diagonal(self._root.T)
        if failed or not math.isfinite(self.log_determinant):
            raise NotPositiveError

    def solve(self, right: Floats) -> Floats:
        """V times a vector, or times each row of a matrix."""
        if not self._has_tail:
            return np.asarray(lapack.dpotrs(self._root, right.T, lower=True)[0].T)
        rest = right[..., self._p :]
        head = lapack.dpotrs(self._root, (right[..., : self._p] - rest @ self._coupling).T, lower=True)[0].T
        return np.concatenate((head, rest / self._tail - head @ self._coupling.T), axis=-1)

    @cached_property
    def inverse(self) -> Bordered:
        """All of V that a row's quadratic form needs."""
        head = lapack.dpotri(self._root, lower=True)[0].T
        _mirror(head)
        if not self._has_tail:
            return Bordered(head, np.zeros(0))
        border = -self._coupling @ head
        return Bordered(
            np.concatenate((head, border)), 1 / self._tail - (border * self._coupling).sum(axis=1)
        )

    def block(self, columns: Integers) -> Floats:
        """V's rows and columns at these places, which lie all in the head or all in the tail."""
        if not len(columns) or columns[0] < self._p:
            return np.asarray(self.inverse.head[np.ix_(columns, columns)])
        levels = columns - self._p
        return np.asarray(
            np.diag(1 / self._tail[levels]) - self.inverse.border[levels] @ self._coupling[levels].T
        )

    def squared(self, diagonals: Floats) -> Floats:
        """For each row d, the diagonal of V diag(d) V."""
        inverse = self.inverse
        squares = inverse.columns * inverse.columns
        if not self._has_tail:
            return np.asarray(diagonals.dot(squares))
        p = self._p
        result = diagonals[:, :p] @ squares.T
        for row in np.flatnonzero(diagonals[:, p:].any(axis=1)):
            weights = diagonals[row, p:]
            middle = self._coupling.T @ (weights[:, None] * self._coupling)
            result[row] += ((inverse.columns @ middle) * inverse.columns).sum(axis=1)
            result[row, p:] += weights * (2 * inverse.tail - 1 / self._tail) / self._tail
        return result


@kernel(array(2), array(1), array(2, written=True))
def _add_diagonal(matrix: Floats, diagonal: Floats, out: Floats) -> None:
    for row in range(len(out)):
        for column in range(len(out)):
            out[row, column] = matrix[row, column]
        out[row, row] += diagonal[row]


@kernel(array(2))
def _log_diagonal(matrix: Floats) -> float:
    total = 0.0
    for row in range(len(matrix)):
        total += math.log(matrix[row, row])
    return total


@kernel(array(2, written=True))
def _mirror(upper: Floats) -> None:
    for row in range(len(upper)):
        for column in range(row):
            upper[row, column] = upper[column, row]
