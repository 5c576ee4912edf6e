"""The products that a fit needs, on rows stored as strips.

Strip s of row r is `values[s, r]`, lying at columns `starts[s, r]` onwards. The first `n_wide` strips have
four values; the others have one, and their remaining lanes are never read. Results go into `out`.
"""

from gamkit.arrays import Floats, Integers
from gamkit.design.compiling import INTEGER, array, kernel, subroutine
from gamkit.design.simd import load, multiply, multiply_add, splat, store

_ROWS = (array(2, "int32"), array(3), INTEGER)


@kernel(
    array(1), array(1), array(2), array(3), array(1, "int32"), array(1, "int32", True), array(2, written=True)
)
def evaluate_pieces(
    x: Floats, edges: Floats, spans: Floats, pieces: Floats, first: Integers, starts: Integers, values: Floats
) -> None:
    """Four piecewise polynomials at each x. `edges` is padded with infinities to a power of two."""
    n = len(x)
    for row in range(n):
        starts[row] = 0
    # A binary search, a level at a time over all rows, so that it has no branches and no waiting.
    step = len(edges) // 2
    while step:
        for row in range(n):
            starts[row] += step * (x[row] >= edges[(starts[row] + step - 1) & 0x7FFFFFFF])
        step //= 2
    powers = pieces.shape[1]
    for row in range(n):
        piece = starts[row] & 0x7FFFFFFF
        local = splat((x[row] - spans[piece, 0]) * spans[piece, 1])
        at = 4 * powers * piece
        if powers == 4:
            total = multiply_add(load(pieces, at + 12), local, load(pieces, at + 8))
            total = multiply_add(multiply_add(total, local, load(pieces, at + 4)), local, load(pieces, at))
        else:
            total = splat(0.0)
            for power in range(powers - 1, -1, -1):
                total = multiply_add(total, local, load(pieces, at + 4 * power))
        store(values, 4 * row, total)
        starts[row] = first[piece]


@kernel(*_ROWS, array(1), array(2, written=True), array(1, written=True))
def dot(starts: Integers, values: Floats, n_wide: int, vector: Floats, lanes: Floats, out: Floats) -> None:
    """Xb. `lanes` is zeroed scratch space, four to a row."""
    n_strips, n = starts.shape
    for strip in range(n_wide):
        for row in range(n):
            own = load(values, 4 * (strip * n + row))
            store(lanes, 4 * row, multiply_add(own, load(vector, starts[strip, row]), load(lanes, 4 * row)))
    for row in range(n):
        out[row] = (lanes[row, 0] + lanes[row, 1]) + (lanes[row, 2] + lanes[row, 3])
    for strip in range(n_wide, n_strips):
        for row in range(n):
            out[row] += values[strip, row, 0] * vector[starts[strip, row]]


@kernel(*_ROWS, array(1), array(2, written=True), array(1, written=True))
def transpose_dot(
    starts: Integers, values: Floats, n_wide: int, vector: Floats, lanes: Floats, out: Floats
) -> None:
    """Xᵀv. `lanes` is zeroed scratch space, four to a column, so that no two sums overlap in part."""
    n_strips, n = starts.shape
    for strip in range(n_wide):
        for row in range(n):
            at = 4 * starts[strip, row]
            store(
                lanes,
                at,
                multiply_add(load(values, 4 * (strip * n + row)), splat(vector[row]), load(lanes, at)),
            )
    for strip in range(n_wide, n_strips):
        for row in range(n):
            out[starts[strip, row]] += values[strip, row, 0] * vector[row]
    for column in range(len(lanes) - 3):
        for lane in range(4):
            out[column + lane] += lanes[column, lane]


@subroutine
def _add_blocks(
    starts_a: Integers,
    values_a: Floats,
    starts_b: Integers,
    values_b: Floats,
    weights: Floats,
    origin: int,
    step_a: int,
    table: Floats,
) -> None:
    """Most of a large fit's time.

    Apart, it has the registers to itself; its loads all come before its stores.
    """
    for row in range(len(weights)):
        at = origin + starts_a[row] * step_a + starts_b[row] * 16
        right = multiply(splat(weights[row]), load(values_b, 4 * row))
        first = multiply_add(splat(values_a[row, 0]), right, load(table, at))
        second = multiply_add(splat(values_a[row, 1]), right, load(table, at + 4))
        third = multiply_add(splat(values_a[row, 2]), right, load(table, at + 8))
        fourth = multiply_add(splat(values_a[row, 3]), right, load(table, at + 12))
        store(table, at, first)
        store(table, at + 4, second)
        store(table, at + 8, third)
        store(table, at + 12, fourth)


@subroutine
def _add_strips(
    starts_a: Integers,
    values_a: Floats,
    starts_b: Integers,
    values_b: Floats,
    weights: Floats,
    origin: int,
    step_a: int,
    table: Floats,
) -> None:
    for row in range(len(weights)):
        at = origin + starts_a[row] * step_a + starts_b[row] * 4
        store(
            table,
            at,
            multiply_add(splat(weights[row] * values_a[row, 0]), load(values_b, 4 * row), load(table, at)),
        )


@kernel(*_ROWS, INTEGER, array(2, "int64"), array(1), array(1, written=True), array(2, written=True))
def half_gram(
    starts: Integers,
    values: Floats,
    n_wide: int,
    n_dense: int,
    reach: Integers,
    weights: Floats,
    table: Floats,
    out: Floats,
) -> None:
    """M such that M + Mᵀ is XᵀWX, less the products among the strips from `n_dense` on.

    `reach[s]` is a strip's lowest start and its number of possible starts. A pair of strips is summed in
    `table`, where a row's block is adjacent numbers, and then folded into `out`; a pair with too many
    combinations of starts for that to pay goes straight into `out`.
    """
    n_strips, n = starts.shape
    width = out.shape[1]
    flat = out.reshape(out.size)
    for a in range(n_strips):
        lanes, starts_a, values_a = 4 if a < n_wide else 1, starts[a], values[a]
        for b in range(min(a + 1, n_dense)):
            share, starts_b, values_b = 0.5 if a == b else 1.0, starts[b], values[b]
            if b >= n_wide:
                for row in range(n):
                    out[starts_a[row], starts_b[row]] += (
                        share * weights[row] * values_a[row, 0] * values_b[row, 0]
                    )
                continue
            step_b = 4 * lanes
            step_a = step_b * reach[b, 1]
            size, origin = step_a * reach[a, 1], -reach[a, 0] * step_a - reach[b, 0] * step_b
            if size > min(len(table), step_b * n):
                for row in range(n):
                    at = starts_a[row] * width + starts_b[row]
                    right = multiply(splat(share * weights[row]), load(values_b, 4 * row))
                    for lane in range(lanes):
                        store(flat, at, multiply_add(splat(values_a[row, lane]), right, load(flat, at)))
                        at += width
                continue
            for cell in range(size):
                table[cell] = 0.0
            if lanes == 1:
                _add_strips(starts_a, values_a, starts_b, values_b, weights, origin, step_a, table)
            else:
                _add_blocks(starts_a, values_a, starts_b, values_b, weights, origin, step_a, table)
            for lane in range(lanes):
                for j in range(reach[b, 1]):
                    for i in range(reach[a, 1]):
                        at = (reach[a, 0] + i + lane) * width + reach[b, 0] + j
                        part = load(table, i * step_a + j * step_b + 4 * lane)
                        store(flat, at, multiply_add(part, splat(share), load(flat, at)))


@kernel(*_ROWS, INTEGER, array(2), array(2, written=True), array(1, written=True))
def quadratic_forms(
    starts: Integers, values: Floats, n_wide: int, n_dense: int, matrix: Floats, lanes: Floats, out: Floats
) -> None:
    """Each row's xᵀVx, less the products among the strips from `n_dense` on.

    `lanes` and `out` start at zero.
    """
    n_strips, n = starts.shape
    width = matrix.shape[1]
    for a in range(n_strips):
        starts_a, values_a = starts[a], values[a]
        for b in range(min(a + 1, n_dense)):
            count, starts_b, values_b = 1.0 if a == b else 2.0, starts[b], values[b]
            if b >= n_wide:
                for row in range(n):
                    out[row] += (
                        count * values_a[row, 0] * values_b[row, 0] * matrix[starts_a[row], starts_b[row]]
                    )
                continue
            for row in range(n):
                at = starts_a[row] * width + starts_b[row]
                total = multiply(splat(values_a[row, 0]), load(matrix, at))
                if a < n_wide:
                    total = multiply_add(splat(values_a[row, 1]), load(matrix, at + width), total)
                    total = multiply_add(splat(values_a[row, 2]), load(matrix, at + 2 * width), total)
                    total = multiply_add(splat(values_a[row, 3]), load(matrix, at + 3 * width), total)
                right = multiply(splat(count), load(values_b, 4 * row))
                store(lanes, 4 * row, multiply_add(total, right, load(lanes, 4 * row)))
    for row in range(n):
        out[row] += (lanes[row, 0] + lanes[row, 1]) + (lanes[row, 2] + lanes[row, 3])
