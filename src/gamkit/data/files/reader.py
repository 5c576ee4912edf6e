"""Opens a data file and hands it to the reader for its kind."""

import io
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl

from gamkit import limits
from gamkit.data.files.columns import typed_table
from gamkit.data.files.delimited import as_utf8, read_delimited
from gamkit.data.files.labelled import read_labelled
from gamkit.data.files.table import DEFAULTS, Grid, Table, check_width, refusal, refusing_damage
from gamkit.data.files.workbook import ZIP_START, Workbook, read_workbook
from gamkit.messages import Note, msg
from gamkit.settings import FileSettings

_TEXT = (".csv", ".tsv", ".txt")
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
SUFFIXES = (*_TEXT, *_WORKBOOKS, ".parquet", ".sav", ".dta")
_WORKBOOK_STARTS = (ZIP_START, b"\xd0\xcf\x11\xe0")


def read_table(path: str | Path, settings: FileSettings = DEFAULTS, wanted: Sequence[str] = ()) -> Table:
    """`wanted` are the columns that the user asked for; they help to find the sheet and the header."""
    suffix, raw = Path(path).suffix.lower(), _contents(Path(path))
    encoding = sheet = None
    if suffix == ".parquet":
        grid = _read_parquet(raw)
    elif suffix in (".sav", ".dta"):
        grid, encoding = read_labelled(raw, suffix == ".dta", settings.encoding)
    elif raw.startswith(_WORKBOOK_STARTS) or suffix not in (*_TEXT, ".xls"):
        grid, sheet = read_workbook(raw, settings, wanted)
    else:  # which includes the tab-separated text that many systems export as .xls
        raw, encoding = as_utf8(raw, settings.encoding)
        grid = read_delimited(raw, wanted)
        if settings.encoding is None and encoding != "utf-8":
            message = msg(
                "The text was read as {encoding}. If it looks garbled, give --encoding utf-8 or gbk.",
                encoding=encoding,
            )
            # Any bytes at all can pass for Windows-1252, so it is the least certain of the guesses.
            grid = replace(grid, notes=(Note("encoding", message, encoding == "cp1252"), *grid.notes))
    del raw
    if settings.sheet is not None and sheet is None:
        message = msg("This file has no sheets, so --sheet was not used.")
        grid = replace(grid, notes=(Note("sheet", message), *grid.notes))
    return replace(typed_table(grid, settings, wanted), encoding=encoding, sheet=sheet)


def sheet_names(path: str | Path) -> list[str]:
    if Path(path).suffix.lower() not in _WORKBOOKS:
        return []
    raw = _contents(Path(path))
    return Workbook(raw).sheets if raw.startswith(_WORKBOOK_STARTS) else []


def _contents(path: Path) -> bytes:
    """Libraries get bytes, never the name: they would take data[1].csv for a pattern."""
    try:
        _check_file(path)
        return path.read_bytes()
    except OSError:
        message = msg(
            "The file '{path}' cannot be opened. Close it in other programs, and check that you may read it.",
            path=str(path),
        )
        raise refusal(message) from None


def _check_file(path: Path) -> None:
    if path.is_dir():
        raise refusal(msg("'{path}' is a folder. Name the data file inside it.", path=str(path)))
    if not path.is_file():
        raise refusal(msg("There is no file '{path}'. Check its name and folder.", path=str(path)))
    if path.suffix.lower() not in SUFFIXES:
        message = msg(
            "'{name}' is not a kind of file that can be read. Save it as one of: {suffixes}.",
            name=path.name,
            suffixes=SUFFIXES,
        )
        raise refusal(message)
    size = path.stat().st_size
    if size == 0:
        raise refusal(msg("The file '{name}' is empty. Save or export it again.", name=path.name))
    if size > limits.FILE_BYTES:
        message = msg(
            "The file is {size} MB, and the limit is {limit} MB. Keep only the columns and rows you need.",
            size=size // 2**20,
            limit=limits.FILE_BYTES // 2**20,
        )
        raise refusal(message)


def _read_parquet(raw: bytes) -> Grid:
    with refusing_damage():
        check_width(len(pl.read_parquet_schema(io.BytesIO(raw))))
        frame = pl.read_parquet(io.BytesIO(raw))
    return Grid(list(frame.columns), frame)
