"""SPSS and Stata files, whose value labels turn codes into categories."""

import io
from collections import Counter
from collections.abc import Mapping
from typing import Any

import polars as pl

from gamkit.data.files.table import EXAMPLES, Grid, Reading, check_width, column_note, refusing_damage
from gamkit.messages import msg


def read_labelled(raw: bytes, is_stata: bool, encoding: str | None) -> tuple[Grid, str | None]:
    """Values that the file declares as missing arrive as null."""
    import pyreadstat

    read = pyreadstat.read_dta if is_stata else pyreadstat.read_sav
    with refusing_damage():
        frame, about = read(io.BytesIO(raw), output_format="polars", encoding=encoding)
    check_width(frame.width)
    readings = [_with_labels(column, about.variable_value_labels.get(column.name, {})) for column in frame]
    body = pl.DataFrame([reading.values for reading in readings])
    notes = tuple(note for reading in readings for note in reading.notes)
    return Grid(list(body.columns), body, notes), encoding or about.file_encoding


def _with_labels(column: pl.Series, labels: Mapping[Any, str]) -> Reading:
    if not labels:
        return Reading(column)
    codes = [code for code in column.drop_nulls().unique().sort() if code != ""]
    labelled = [code for code in codes if labels.get(code, "").strip()]
    if not labelled:
        return Reading(column)
    if len(labelled) < len(codes) and column.dtype != pl.String:
        message = msg(
            "Column '{column}' has labels for only some values ({labels}), so it was read as numbers. "
            "If any of them means missing, declare it so in the file.",
            column=column.name,
            labels=[f"{code:g} = {labels[code]}" for code in labelled[:EXAMPLES]],
        )
        return Reading(column, (column_note("partly_labelled", column, message, important=True),))
    names = [labels.get(code, "").strip() or code for code in codes]
    uses = Counter(name.casefold() for name in names)
    levels = [
        name if uses[name.casefold()] == 1 else f"{name} ({str(code).removesuffix('.0')})"
        for code, name in zip(codes, names, strict=True)
    ]
    message = msg("Column '{column}' was read as categories, named by its value labels.", column=column.name)
    values = column.replace_strict(codes, levels, default=None, return_dtype=pl.Enum(levels))
    return Reading(values, (column_note("value_labels", column, message),))
