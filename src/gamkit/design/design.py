"""The model's own coefficients: constraints applied, and every penalty diagonal.

Rows are encoded in "raw" columns, which keep their local support. Constraints and eigenbases are applied
afterwards, to p × p statistics, by one block-diagonal transform.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from itertools import accumulate

import numpy as np

from gamkit.arrays import Floats, Integers, Mask
from gamkit.design.bordered import Bordered
from gamkit.design.encoder import Encoder
from gamkit.design.splines import Basis
from gamkit.formula.syntax import Parametric, RandomEffect, Smooth, Term, plain_name


@dataclass(frozen=True, eq=False)
class Block:
    """The coefficients of the intercept (`term` is None), of a term, or of one `by` level of a smooth."""

    term: Term | None
    basis: Floats | Integers  # a matrix of raw coefficients, or the raw columns that are used as they are
    penalties: Floats  # a diagonal per row
    cell: int = 0  # which `by` level
    level: str | None = None
    aliased: tuple[int, ...] = ()  # coefficients that were removed

    @property
    def size(self) -> int:
        return int(self.basis.shape[-1])

    @property
    def label(self) -> str:
        if self.term is None:
            return "Intercept"
        if isinstance(self.term, Smooth) and self.term.by:
            by = plain_name(self.term.by)
            return (
                f"{self.term.label}:{by}" if self.level is None else f"{self.term.label}:{by}[{self.level}]"
            )
        return self.term.label

    def keeping(self, keep: Mask) -> "Block":
        removed = np.flatnonzero(~keep) if self.basis.ndim == 2 else self.basis[~keep]
        basis, penalties = self.basis[..., keep], self.penalties[:, keep]
        return replace(self, basis=basis, penalties=penalties, aliased=tuple(removed.tolist()))


@dataclass(frozen=True)
class Design:
    encoder: Encoder
    blocks: tuple[Block, ...]  # parametric first, and the largest random effect last

    @classmethod
    def constrained(cls, encoder: Encoder, column_sums: Floats, select: bool) -> "Design":
        terms = sorted(encoder.formula.terms, key=lambda term: _place(term, encoder))
        blocks = [Block(None, np.zeros(1, int), np.zeros((0, 1)))]
        for term in terms:
            if isinstance(term, Smooth):
                blocks += _smooth_blocks(term, encoder, column_sums[encoder.first_column(term) :], select)
            elif isinstance(term, Parametric):
                columns = _contrasts(term, encoder)
                blocks.append(Block(term, columns, np.zeros((0, len(columns)))))
            else:
                size = encoder.cells(term).size
                # In the slope's own units, although its column is scaled.
                blocks.append(
                    Block(term, np.arange(size), np.full((1, size), encoder.products[term].scale ** -2))
                )
        return cls(encoder, tuple(blocks))

    @cached_property
    def columns(self) -> dict[Block, slice]:
        ends = list(accumulate((block.size for block in self.blocks), initial=0))
        return {block: slice(*ends[at : at + 2]) for at, block in enumerate(self.blocks)}

    @cached_property
    def size(self) -> int:
        return sum(block.size for block in self.blocks)

    @cached_property
    def penalised(self) -> list[Block]:
        """Smooths and random effects in formula order, which is the order of the smoothing parameters."""
        terms = [term for term in self.encoder.formula.terms if not isinstance(term, Parametric)]
        return [block for term in terms for block in self.blocks if block.term is term]

    @cached_property
    def penalties(self) -> Floats:
        diagonals = np.zeros((sum(len(block.penalties) for block in self.blocks), self.size))
        row = 0
        for block in self.penalised:
            diagonals[row : row + len(block.penalties), self.columns[block]] = block.penalties
            row += len(block.penalties)
        return diagonals

    @cached_property
    def free(self) -> Integers:
        """The coefficients that no penalty touches."""
        return np.flatnonzero(self.penalties.sum(axis=0) == 0)

    @cached_property
    def transform(self) -> Floats:
        """From the model's coefficients to raw ones, for all but the tail, which needs none."""
        layout = self.encoder.layout
        matrix = np.zeros((layout.n_head, self.size - layout.n_tail))
        for block, columns in list(self.columns.items())[: -1 if layout.n_tail else None]:
            first = self.encoder.first_column(block.term)
            if block.term is None:
                matrix[self.encoder.constant, columns] = 1
            elif block.basis.ndim == 1:
                matrix[first + block.basis.astype(int), np.arange(columns.start, columns.stop)] = 1
            else:
                first += block.cell * len(block.basis)
                matrix[first : first + len(block.basis), columns] = block.basis
        return matrix

    def raw(self, coefficients: Floats) -> Floats:
        p = self.transform.shape[1]
        return np.concatenate((self.transform.dot(coefficients[:p]), coefficients[p:]))

    def reduced(self, raw: Floats) -> Floats:
        """Vectors such as Xᵀv (in the last axis), from raw columns to the model's."""
        p = len(self.transform)
        return np.concatenate((raw[..., :p].dot(self.transform), raw[..., p:]), axis=-1)

    def rounding_scale(self, raw_gram: Bordered) -> Floats:
        """The size of what was added up in each diagonal entry of the transformed matrix."""
        sizes: Floats = np.concatenate((raw_gram.columns.diagonal().dot(self.transform**2), raw_gram.tail))
        return np.abs(sizes)

    def without(self, aliased: Mask) -> "Design":
        blocks = (
            block.keeping(~aliased[columns]) if aliased[columns].any() else block
            for block, columns in self.columns.items()
        )
        return Design(self.encoder, tuple(blocks))


def _place(term: Term, encoder: Encoder) -> tuple[int, int]:
    if isinstance(term, Parametric):
        return 0, len(term.variables)
    return 1, isinstance(term, RandomEffect) and term == encoder.tail_term


def _contrasts(term: Parametric, encoder: Encoder) -> Integers:
    """The cells that get a column. A factor loses its first level if the term without it is in the model."""
    present = [set(other.variables) for other in encoder.formula.terms if isinstance(other, Parametric)]
    cells = encoder.cells(term)
    kept = np.arange(cells.size).reshape([len(levels) for levels in cells.levels])
    for axis, key in enumerate(cells.keys):
        rest = {variable for variable in term.variables if str(variable) != key}
        if not rest or rest in present:
            kept = np.delete(kept, 0, axis)
    return kept.ravel()


def _smooth_blocks(term: Smooth, encoder: Encoder, column_sums: Floats, select: bool) -> Iterator[Block]:
    margins, by = encoder.bases[term], encoder.cells(term)
    shape, times = [margin.size for margin in margins], encoder.products[term]
    sums = column_sums[: by.size * math.prod(shape)]
    if by.keys:
        sums = sums.reshape(by.size, -1).sum(axis=0)
    if len(margins) == 1:
        basis, eigenvalues = margins[0].eigenbasis(None if times.keys else sums)
        penalties = eigenvalues[None]
    else:
        basis, penalties = _tensor_basis(term, margins, None if times.keys else sums.reshape(shape))
    if select and (free := ~penalties.any(axis=0)).any():
        penalties = np.vstack((penalties, free))
    if times.keys:
        penalties = penalties / times.scale**2  # in the units of a numeric `by` itself
    for cell, level in enumerate(by.names() if by.keys else [None]):
        yield Block(term, basis, penalties, cell, level)


def _tensor_basis(term: Smooth, margins: Sequence[Basis], sums: Floats | None) -> tuple[Floats, Floats]:
    """The product of the margins' eigenbases diagonalises all the penalties Sₐ⊗I, I⊗S_b at once."""
    axes = range(len(margins))
    if term.kind == "ti" and sums is not None:
        parts = [margins[axis].eigenbasis(sums.sum(tuple(set(axes) - {axis}))) for axis in axes]
    else:
        parts = [margin.eigenbasis(None) for margin in margins]
    basis = reduce(np.kron, (vectors for vectors, _ in parts))
    penalties = np.array(
        [grid.ravel() for grid in np.meshgrid(*(values for _, values in parts), indexing="ij")]
    )
    if term.kind == "ti" or sums is None:
        return basis, penalties
    # The first vector is the constant. B-splines add up to one, so subtracting a mean centres the others.
    return (basis - sums.ravel() @ basis / sums.sum())[:, 1:], penalties[:, 1:]
