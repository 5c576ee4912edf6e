"""Parquet files, streamed a partition at a time."""

import glob
import re
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from gamkit.data.chunk import CHUNK_ROWS, Chunk
from gamkit.data.frames import read_frame
from gamkit.data.source import Result, Source, Transform
from gamkit.errors import GamkitError
from gamkit.messages import msg

_PARTITION_CELLS = 12_000_000  # a part of a row group takes nearly as long to read as all of it


def parquet_files(path: Path) -> list[Path]:
    """The file, a folder's files or a pattern's matches, with part-2 before part-10."""
    if path.is_file():
        return [path]
    pattern = f"{glob.escape(str(path))}/**/*.parquet" if path.is_dir() else str(path)
    found = glob.glob(pattern, recursive=True)  # noqa: PTH207  (Path.glob takes no absolute pattern)
    if not found:
        raise GamkitError(msg("No Parquet file was found at {path}.", path=str(path)), "data")
    return [
        Path(name) for name in sorted(found, key=lambda name: re.sub(r"\d+", lambda m: m[0].zfill(20), name))
    ]


@contextmanager
def _reading(file: Path) -> Iterator[pl.LazyFrame]:
    try:
        yield pl.scan_parquet(file, glob=False, hive_partitioning=False)
    except (pl.exceptions.PolarsError, OSError) as error:
        reason = str(error).partition("\n")[0]
        raise GamkitError(
            msg("{path} cannot be read: {reason}", path=str(file), reason=reason), "data"
        ) from None


def empty_frame(file: Path) -> pl.DataFrame:
    with _reading(file) as scan:
        return scan.collect_schema().to_frame()


def head(file: Path, columns: Sequence[str]) -> pl.DataFrame:
    with _reading(file) as scan:
        return scan.select(pl.selectors.by_name(columns)).head(1000).collect()


def read_whole(file: Path) -> pl.DataFrame:
    with _reading(file) as scan:
        return scan.collect()


def row_count(file: Path) -> int:
    with _reading(file) as scan:
        return int(scan.select(pl.len()).collect().item())


def read_slice(file: Path, columns: Sequence[str], start: int, length: int, first_row: int) -> Chunk:
    with _reading(file) as scan:
        frame = scan.select(pl.selectors.by_name(columns)).slice(start, length).collect()
    return read_frame(frame, columns, first_row)[0]


def _require_alike(first: Path, file: Path, columns: Sequence[str]) -> None:
    schemas = [empty_frame(each).schema for each in (first, file)]
    for name in columns:
        kinds = {name in own and (own[name].is_numeric(), own[name].is_temporal()) for own in schemas}
        if len(kinds) > 1:
            message = msg(
                "'{column}' in {path} is missing, or is of another type than in the first file.",
                column=name,
                path=str(file),
            )
            raise GamkitError(message, "data")


def slices(files: Sequence[Path], columns: Sequence[str]) -> list[tuple[Path, Sequence[str], int, int, int]]:
    """The arguments of `read_slice` for each partition."""
    # Narrow files count as 11 columns, which keeps a partition to about a million rows.
    size = CHUNK_ROWS * max(1, _PARTITION_CELLS // (CHUNK_ROWS * max(len(columns), 11)))
    found, before = [], 0
    for file in files:
        _require_alike(files[0], file, columns)
        count = row_count(file)
        found += [(file, columns, start, size, before + start) for start in range(0, max(count, 1), size)]
        before += count
    return found


@dataclass(frozen=True)
class ParquetSource(Source):
    parts: Sequence[tuple[Path, Sequence[str], int, int, int]]
    transforms: tuple[Transform, ...] = ()

    def partitions(self, function: Callable[[Chunk], Result]) -> Iterator[Result]:
        # The next partition is read while this one is worked on.
        with ThreadPoolExecutor(1) as reader:
            coming = reader.submit(self._read, 0)
            for index in range(len(self.parts)):
                chunk = coming.result()
                if index + 1 < len(self.parts):
                    coming = reader.submit(self._read, index + 1)
                yield function(chunk)

    def _read(self, index: int) -> Chunk:
        chunk = read_slice(*self.parts[index])
        for transform in self.transforms:
            chunk = transform(chunk)
        return chunk

    def finer(self) -> "ParquetSource":
        counts = {file: row_count(file) for file in {part[0] for part in self.parts}}
        parts = [
            (file, columns, start + skip, length // 4, first_row + skip)
            for file, columns, start, length, first_row in self.parts
            for skip in range(0, length, length // 4)
            if not skip or start + skip < counts[file]
        ]
        return replace(self, parts=parts)

    def transformed(self, transform: Transform) -> "ParquetSource":
        return replace(self, transforms=(*self.transforms, transform))
