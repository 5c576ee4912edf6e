"""Rows that can be read again and again. Memory, Parquet and Dask differ only in this class."""

import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial, reduce
from typing import TypeVar

import numpy as np

from gamkit.arrays import Integers, Mask
from gamkit.data.chunk import Chunk, joined, uniform
from gamkit.data.threads import ordered_map

Result = TypeVar("Result")
Transform = Callable[[Chunk], Chunk]

_SAMPLE_SEED = 2**40  # beyond any seed that a user can give, so samples are independent of splits


class Source(ABC):
    @abstractmethod
    def partitions(self, function: Callable[[Chunk], Result]) -> Iterator[Result]:
        """The function's result on each partition, in row order. It runs where the rows are."""

    @abstractmethod
    def transformed(self, transform: Transform) -> "Source":
        """The same rows after `transform`, which may drop some or change the columns."""

    def finer(self) -> "Source":
        """The same rows in smaller partitions, for work that makes several copies of each."""
        return self

    def total(self, function: Callable[[Chunk], Result]) -> Result:
        """The sum of the function over all chunks, added in a fixed order."""
        sums = self.partitions(partial(partition_total, function))
        return added(part for part in sums if part is not None)

    def sample(self, fraction: float) -> "Source":
        """A random share of the rows that is quick to read again, the same whatever the partitioning."""
        return MemorySource(self.collected(fraction))

    def collected(self, fraction: float = 1.0) -> Chunk:
        return joined(list(self.partitions(partial(thinned, fraction))))


@dataclass(frozen=True)
class MemorySource(Source):
    chunk: Chunk

    def partitions(self, function: Callable[[Chunk], Result]) -> Iterator[Result]:
        yield function(self.chunk)

    def transformed(self, transform: Transform) -> "MemorySource":
        return MemorySource(transform(self.chunk))

    def collected(self, fraction: float = 1.0) -> Chunk:
        return thinned(fraction, self.chunk)


def added(parts: Iterable[Result]) -> Result:
    return reduce(operator.add, parts)


def partition_total(function: Callable[[Chunk], Result], partition: Chunk) -> Result | None:
    return added(ordered_map(function, partition.pieces())) if len(partition) else None


def thinned(fraction: float, chunk: Chunk) -> Chunk:
    return chunk if fraction >= 1 else chunk.where(in_sample(fraction, chunk.rows))


def in_sample(fraction: float, rows: Integers) -> Mask:
    return np.ones(len(rows), bool) if fraction >= 1 else uniform(rows, _SAMPLE_SEED) < fraction
