"""A run of rows, held as NumPy columns."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from operator import itemgetter
from typing import Literal, TypeAlias

import numpy as np

from gamkit.arrays import Floats, Integers, Mask
from gamkit.compiling import array, kernel
from gamkit.data.threads import ordered_map

Kind: TypeAlias = Literal["number", "date", "datetime", "labels"]

# Small enough for a chunk's encoded rows to stay in cache. Fixed, so that sums never depend on the threads.
CHUNK_ROWS = 16_384
_EPOCH = datetime(1970, 1, 1)


@dataclass(frozen=True)
class Labels:
    """Categories as indices into `names`, with -1 for missing. `ordered` names keep their order as levels."""

    codes: Integers
    names: tuple[str, ...]
    ordered: bool = False

    def __getitem__(self, rows: slice | Integers | Mask) -> "Labels":
        return Labels(self.codes[rows], self.names, self.ordered)

    def __len__(self) -> int:
        return len(self.codes)

    def counts(self) -> Integers:
        return np.bincount(self.codes + 1, minlength=len(self.names) + 1)[1:]

    @classmethod
    def of_numbers(cls, values: Floats) -> "Labels":
        distinct, codes = np.unique(values, return_inverse=True)
        names = tuple(
            repr(value + 0.0).removesuffix(".0") for value in distinct[~np.isnan(distinct)].tolist()
        )
        return cls(np.where(np.isnan(values), -1, codes), names)


# Dates are numbers too: days since 1970. NaN is missing.
Values: TypeAlias = Floats | Labels


@dataclass(frozen=True)
class Chunk:
    columns: dict[str, Values]
    rows: Integers  # each row's place in the whole data, from 0

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, rows: slice | Integers | Mask) -> "Chunk":
        mapper = map if isinstance(rows, slice) or len(rows) <= CHUNK_ROWS else ordered_map
        taken = mapper(itemgetter(rows), self.columns.values())
        return Chunk(dict(zip(self.columns, taken, strict=True)), self.rows[rows])

    def numbers(self, key: str) -> Floats:
        values = self.columns[key]
        assert not isinstance(values, Labels), key
        return values

    def labels(self, key: str) -> Labels:
        values = self.columns[key]
        assert isinstance(values, Labels), key
        return values

    def where(self, keep: Mask) -> "Chunk":
        return self if keep.all() else self[np.flatnonzero(keep)]

    def pieces(self) -> Iterator["Chunk"]:
        if 0 < len(self) <= CHUNK_ROWS:
            yield self
        else:
            yield from (self[start : start + CHUNK_ROWS] for start in range(0, len(self), CHUNK_ROWS))


def missing(values: Values) -> Mask:
    return values.codes < 0 if isinstance(values, Labels) else np.isnan(values)


def joined(chunks: list[Chunk]) -> Chunk:
    columns = {key: _joined([chunk.columns[key] for chunk in chunks]) for key in chunks[0].columns}
    return Chunk(columns, np.concatenate([chunk.rows for chunk in chunks]))


def _joined(parts: list[Values]) -> Values:
    labels = [part for part in parts if isinstance(part, Labels)]
    if not labels:
        return np.concatenate([part for part in parts if not isinstance(part, Labels)])
    index: dict[str, int] = {}
    codes = [
        np.array([*(index.setdefault(name, len(index)) for name in part.names), -1])[part.codes]
        for part in labels
    ]
    return Labels(np.concatenate(codes), tuple(index), labels[0].ordered)


def uniform(rows: Integers, seed: int) -> Floats:
    """A seeded uniform number in (0, 1) for each row, the same however the rows are partitioned."""
    start, draws = np.random.SeedSequence(seed).generate_state(1, np.uint64), np.empty(len(rows))
    _scramble(np.ascontiguousarray(rows, np.int64), start, draws)
    return draws


@kernel(array(1, "int64"), array(1, "uint64"), array(1, written=True))
def _scramble(rows: Integers, start: Integers, draws: Floats) -> None:
    """The SplitMix64 finaliser."""
    for at in range(len(rows)):
        bits = np.uint64(rows[at]) * np.uint64(0x9E3779B97F4A7C15) + start[0]
        bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
        bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
        draws[at] = (np.int64((bits ^ (bits >> np.uint64(31))) >> np.uint64(12)) + 0.5) / 2**52


def to_days(moment: date) -> float:
    if not isinstance(moment, datetime):
        moment = datetime(moment.year, moment.month, moment.day)
    return (moment.replace(tzinfo=None) - _EPOCH) / timedelta(days=1)


def from_days(days: float, kind: Kind) -> float | date:
    if kind == "date":
        return (_EPOCH + timedelta(days=round(days))).date()
    return _EPOCH + timedelta(seconds=round(days * 86_400)) if kind == "datetime" else float(days)
