"""Exact order statistics of a long column, found by sorting only the parts of its range that hold them."""

from collections.abc import Sequence

import numpy as np

from gamkit.arrays import Floats, Integers, Mask
from gamkit.compiling import FLOAT, array, kernel, subroutine

_CELLS = 8192
_PROBES = 512
_SHORT = 30_000  # a column that is quicker to sort


def is_worth_tallying(values: Floats) -> bool:
    """Not if the column is short, or if ties or skew would crowd its values into a few cells."""
    if len(values) <= _SHORT:
        return False
    probes = _probes(values)
    return bool(np.median(np.diff(probes)) * _CELLS > probes[-1] - probes[0])


def first_distinct(ordered: Floats, most: int) -> Floats:
    found = np.empty(most)
    return found[: _distinct(ordered, found)]


def _probes(values: Floats) -> Floats:
    return np.sort(values[:: len(values) // _PROBES + 1]) if len(values) else np.zeros(1)


class Tally:
    """Counts on an even grid over the bulk of the values. The end cells take all that lies beyond.

    Indexing it with ranks gives what indexing the sorted values would.
    """

    def __init__(self, values: Floats) -> None:
        self._values, self._range = values, _probes(values)[[0, -1]]
        self._cells, self._counts = self._placed(values)

    def __getitem__(self, ranks: Integers) -> Floats:
        cells = self._counts.cumsum().searchsorted(ranks, "right")
        wanted = np.zeros(_CELLS, bool)
        wanted[cells] = True
        ordered, skipped = self._sorted(wanted)
        return np.asarray(ordered[ranks - skipped[cells]])

    def between(self, spans: Sequence[tuple[float, float]]) -> list[tuple[int, Floats]]:
        """For each span: how many values do not exceed its start, and those strictly inside, in order."""
        bounds: Floats = np.ravel(spans)
        ends = self._placed(bounds)[0].reshape(-1, 2).tolist()
        wanted = np.zeros(_CELLS, bool)
        for first, last in ends:
            wanted[first : last + 1] = True
        ordered, skipped = self._sorted(wanted)
        lows, highs = bounds[::2], bounds[1::2]
        places = zip(ends, ordered.searchsorted(lows, "right"), ordered.searchsorted(highs), strict=True)
        return [(int(skipped[first] + start), ordered[start:stop]) for (first, _), start, stop in places]

    def landmarks(self, size: int) -> tuple[Floats, Integers]:
        """The least value, then the largest in each of `size` stretches of the grid, and their ranks."""
        largest = np.full(_CELLS, -np.inf)
        _largest(self._values, self._cells, largest)
        counts = self._counts.reshape(size, -1).sum(axis=1)
        values = np.append(self._values.min(), largest.reshape(size, -1).max(axis=1))
        ranks, firsts = np.unique(np.append(0, counts.cumsum() - 1), return_index=True)
        return values[firsts], ranks.astype(np.int32)

    def _placed(self, values: Floats) -> tuple[Integers, Integers]:
        cells, counts = np.empty(len(values), np.uint16), np.zeros(_CELLS, np.int64)
        _count(values, self._range[0], self._range[1], cells, counts)
        return cells, counts

    def _sorted(self, wanted: Mask) -> tuple[Floats, Integers]:
        """The values in these cells, and how many others lie before each of them."""
        skipped = np.where(wanted, 0, self._counts).cumsum()
        found = np.empty(len(self._values) - skipped[-1])
        _gather(self._values, self._cells, wanted, found)
        found.sort()
        return found, skipped


@subroutine
def cell_of(x: float, low: float, high: float, count: int) -> int:
    """Its place on an even grid. That never falls as x rises, whatever the rounding; NaN is in the first."""
    place = (x - low) * ((count - 1) / (high - low))
    place = place if place > 0 else 0.0
    return np.int32(place if place < count - 1 else count - 1.0)  # type: ignore[return-value]


@kernel(array(1), FLOAT, FLOAT, array(1, "uint16", True), array(1, "int64", True))
def _count(values: Floats, low: float, high: float, cells: Integers, counts: Integers) -> None:
    for row in range(len(values)):
        cells[row] = cell_of(values[row], low, high, _CELLS)
    for row in range(len(values)):
        counts[cells[row]] += 1


@kernel(array(1), array(1, "uint16"), array(1, written=True))
def _largest(values: Floats, cells: Integers, largest: Floats) -> None:
    for row in range(len(values)):
        largest[cells[row]] = max(largest[cells[row]], values[row])


@kernel(array(1), array(1, "uint16"), array(1, "boolean"), array(1, written=True))
def _gather(values: Floats, cells: Integers, wanted: Mask, found: Floats) -> None:
    count = 0
    for row in range(len(values)):
        if wanted[cells[row]]:
            found[count] = values[row]
            count += 1


@kernel(array(1), array(1, written=True))
def _distinct(ordered: Floats, found: Floats) -> int:
    count = 0
    for row in range(len(ordered)):
        if row == 0 or ordered[row] != ordered[row - 1]:
            found[count] = ordered[row]
            count += 1
            if count == len(found):
                break
    return count
