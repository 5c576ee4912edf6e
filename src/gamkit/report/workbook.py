"""Writes tables as a workbook that is ready to read. Numbers keep every digit, and text stays text."""

import math
from collections.abc import Mapping
from datetime import date, datetime
from pathlib import Path
from typing import Any

import polars as pl
import xlsxturbo

_CELL_LENGTH = 32_767  # UTF-16 units
_WIDEST, _WIDEST_VALUE = 70, 48
_FORMATTED_ROWS = 20_000  # in a longer table a column has one format throughout
_HEADER = {"bold": True, "bg_color": "#E8EEF4", "border_bottom": "thin"}


def write_workbook(
    sheets: Mapping[str, pl.DataFrame], path: Path, links: Mapping[str, str] | None = None
) -> None:
    """`links` names, by sheet, a column of paths relative to the workbook."""
    prepared = [_Sheet(table, (links or {}).get(name)).arguments(name) for name, table in sheets.items()]
    with path.open("xb") as file:
        xlsxturbo.dfs_to_xlsx(prepared, file, freeze_panes=True, compression_level=1)


class _Sheet:
    def __init__(self, table: pl.DataFrame, link_column: str | None) -> None:
        self._widths: dict[int, float] = {}
        self._formats: dict[str, Any] = {}
        self._cells: dict[str, Any] = {}
        self._pieces: dict[str, list[str]] = {}
        self._links: list[tuple[str, str, str]] = []
        self._table = pl.DataFrame([self._column(index, column) for index, column in enumerate(table)])
        if link_column:
            letters = _letters(table.get_column_index(link_column))
            self._links = [
                (f"{letters}{row}", f"file:///{path}", path) for row, path in enumerate(table[link_column], 2)
            ]

    def arguments(self, name: str) -> Any:
        options = {
            "column_widths": self._widths,
            "column_formats": self._formats,
            "cells": self._cells,
            "rich_text": self._pieces,
            "hyperlinks": self._links,
        }
        return self._table, name, options

    def _column(self, index: int, column: pl.Series) -> pl.Series:
        """Headers and formats go by position, because the writer reads a * in a column's name as a pattern."""
        letters, heading = _letters(index), column.name
        column = column.alias(letters)
        look: dict[str, Any] = {"align_vertical": "top"}
        mixed, short = column.dtype == pl.Object, len(column) <= _FORMATTED_ROWS
        if mixed or column.dtype == pl.String:
            column, width = self._text(letters, column, look)
            if mixed:
                look["align_horizontal"] = "left"
        elif column.dtype.is_float():
            width = self._numbers(column, look, short)
        else:
            look["align_horizontal"] = "right"
            if column.dtype.is_temporal():
                look["num_format"] = _number_format(column.max())
            width = len(str(column.max())) if column.dtype.is_integer() or column.dtype.is_temporal() else 6
        if mixed or (short and column.dtype.is_float()):
            for row, value in enumerate(column, 2):
                if (own := _number_format(value, mixed)) and own != look.get("num_format"):
                    shown = str(value) if own == "@" else value
                    self._cells[f"{letters}{row}"] = {"value": shown, "format": look | {"num_format": own}}
        side = look.get("align_horizontal", "left")
        title = {"value": self._cell(f"{letters}1", heading), "format": _HEADER | {"align_horizontal": side}}
        if title["value"] is not None:
            self._cells[f"{letters}1"] = title
        self._widths[index] = max(width, min(_width(heading), _WIDEST) + 1, 6) + 2
        self._formats[letters] = look
        return column

    def _numbers(self, column: pl.Series, look: dict[str, Any], short: bool) -> int:
        sizes = column.filter(column.is_finite() & (column != 0)).abs()
        typical: Any = sizes.median() or 1.0
        whole = bool((sizes % 1 == 0).all())
        look |= {
            "align_horizontal": "right",
            "num_format": "0" if whole and not short else _number_format(typical),
        }
        for row in column.is_infinite().fill_null(False).arg_true():
            self._cells[f"{column.name}{row + 2}"] = {"value": str(column[row]), "format": look}
        largest: Any = sizes.max() or 1.0
        return max(len(f"{min(largest, 1e11) if short else largest:.0f}") + 6, 10)

    def _text(self, letters: str, column: pl.Series, look: dict[str, Any]) -> tuple[pl.Series, int]:
        mixed = column.dtype == pl.Object
        distinct = set(column) if mixed else column.unique()
        texts = [value for value in distinct if isinstance(value, str)]
        if any(map(_is_awkward, texts)):
            values = [self._cell(f"{letters}{row}", value) for row, value in enumerate(column, 2)]
            column = pl.Series(letters, values, column.dtype)
        width, widest = max(map(_width, texts), default=0), _WIDEST_VALUE if mixed else _WIDEST
        look["wrap_text"] = width > widest
        return column, min(max(width, 17 if mixed else 0), widest)

    def _cell(self, place: str, value: Any) -> Any:
        if not (isinstance(value, str) and _is_awkward(value)):
            return value
        if len(encoded := value.encode("utf-16-le")) > 2 * _CELL_LENGTH:
            return encoded[: 2 * _CELL_LENGTH - 2].decode("utf-16-le", "ignore") + "…"
        if _looks_rich(value):
            self._pieces[place] = [value[:1], value[1:]]
            return None
        return value


def _looks_rich(text: str) -> bool:
    """The writer would copy such text into the file as XML, so it is written in two pieces."""
    return text.startswith("<r>") and text.endswith("</r>")


def _is_awkward(text: str) -> bool:
    return 2 * len(text) > _CELL_LENGTH or _looks_rich(text)


def _number_format(value: object, mixed: bool = False) -> str | None:
    if isinstance(value, date):
        return "yyyy-mm-dd hh:mm" if isinstance(value, datetime) else "yyyy-mm-dd"
    if not isinstance(value, float) or math.isnan(value):
        return None
    if math.isinf(value):
        return "@"
    if value and not 1e-3 <= abs(value) < 1e11:
        return "0.00E+00"
    return "General" if mixed and round(value, 4) == value else "0.0000"


def _width(text: str) -> int:
    return len(text[:200].encode("gb18030", "replace"))  # Chinese takes two bytes, and two columns


def _letters(index: int) -> str:
    return (_letters(index // 26 - 1) if index >= 26 else "") + chr(ord("A") + index % 26)
