"""Gives each column of a grid its type."""

from collections.abc import Sequence
from functools import cache

import polars as pl

from gamkit.data.files import dates
from gamkit.data.files.categories import missing_note, read_categories, read_levels
from gamkit.data.files.cells import MISSING_AMONG_VALUES, blanked, cleaned
from gamkit.data.files.names import named_columns
from gamkit.data.files.numbers import POINT_OR_THOUSANDS, DecimalClues, evident_marks, read_numbers, spellings
from gamkit.data.files.table import DEFAULTS, Grid, Reading, Table, check_width, column_note, no_data, refusal
from gamkit.errors import GamkitError
from gamkit.messages import msg
from gamkit.settings import FileSettings

_EXACT_INTEGERS = 2**53
_EVIDENCE_ROWS = 1_000


def tidy(frame: pl.DataFrame, settings: FileSettings = DEFAULTS) -> Table:
    """Clean the names and columns of a frame that already has types. Its rows stay as they are."""
    check_width(frame.width)
    return typed_table(Grid(list(frame.columns), frame), settings)


def typed_table(grid: Grid, settings: FileSettings, wanted: Sequence[str] = ()) -> Table:
    columns, notes = named_columns(grid, wanted)
    if not columns or grid.body.is_empty():
        raise no_data()
    clues = DecimalClues(settings.decimal, grid.separator, cache(lambda: _decimal_marks(grid)))
    problems, padded = {}, []
    for position, column in enumerate(columns):
        try:
            is_text = column.dtype == pl.String
            reading = _read_text(column, grid, settings, clues) if is_text else _read_typed(column)
        except GamkitError as problem:
            problems[column.name] = problem.with_traceback(None)
            texts = column if is_text else pl.Series(column.name, dtype=pl.String).clear(len(column))
            reading = Reading(read_categories(texts, grid.quotes_text).values)
        if is_text and reading.values.dtype.is_numeric() and column.str.contains(r"^\s*0[0-9]").any():
            padded.append(column)
        columns[position] = reading.values
        notes += reading.notes
    return Table(pl.DataFrame(columns), (*grid.notes, *notes), problems, padded)


def _read_typed(column: pl.Series) -> Reading:
    dtype = column.dtype
    if isinstance(dtype, pl.Enum | pl.Categorical):
        return read_levels(column)
    if isinstance(dtype, pl.Datetime):
        return Reading(dates.as_date_if_whole_days(column.dt.replace_time_zone(None).dt.cast_time_unit("us")))
    if isinstance(dtype, pl.Time | pl.Duration):
        return dates.in_hours(column.cast(pl.Duration("us")).dt.total_microseconds() / 3.6e9)
    if isinstance(dtype, pl.Boolean | pl.Date):
        return Reading(column)
    if not (dtype.is_numeric() or dtype == pl.Null):
        message = msg(
            "Column '{column}' holds lists or objects, not single values. Leave it out with --features.",
            column=column.name,
        )
        raise refusal(message)
    numbers = column.cast(pl.Float64)
    if dtype.is_integer() and (numbers.abs() >= _EXACT_INTEGERS).any():
        return _codes(column.cast(pl.String))
    return _numbers_or_dates(numbers)


def _read_text(raw: pl.Series, grid: Grid, settings: FileSettings, clues: DecimalClues) -> Reading:
    if reading := _read_plain_numbers(raw):
        return reading
    column = cleaned(raw)
    texts = column.drop_nulls().unique(maintain_order=True)
    markers = texts.filter(texts.str.to_lowercase().is_in(MISSING_AMONG_VALUES)).to_list()
    column = blanked(column, markers)
    if _none_is_a_level(column, markers):
        return read_categories(raw, grid.quotes_text)
    reading = _read_plain_numbers(column) or _read_booleans(column)
    if reading is None and texts.str.contains(r"\d").any():
        if column.str.contains("^[0-9]{15,19}[0-9Xx]$").all():
            return _codes(column)  # identity card numbers may end in X
        reading = dates.read_dates(column, settings.date_order) or dates.read_clock_times(column)
        reading = reading or read_numbers(column, clues)
    if reading is None:
        return read_categories(raw, grid.quotes_text)
    return Reading(reading.values, reading.notes + missing_note(raw, markers))


def _none_is_a_level(column: pl.Series, markers: list[str]) -> bool:
    """None, 1, 2, 3 counts from none; elsewhere among numbers it is Python's missing value."""
    return "none" in map(str.lower, markers) and column.str.contains("^[1-9]$").all()


def _read_plain_numbers(column: pl.Series) -> Reading | None:
    if column.head(20).cast(pl.Float64, strict=False).count() < column.head(20).count():
        return None
    numbers = column.cast(pl.Float64, strict=False)
    if numbers.count() < column.count():
        return None
    pointed = column.filter(column.str.contains(".", literal=True))
    if len(pointed):
        could_be_thousands = all(
            part.str.contains(POINT_OR_THOUSANDS).all() for part in (pointed[:20], pointed)
        )
        return None if could_be_thousands else _numbers_or_dates(numbers)
    too_long = (numbers.abs() >= _EXACT_INTEGERS).any() and column.str.contains("^[0-9]{1,24}$").all()
    if too_long or (column.str.contains("^0[0-9]").any() and numbers.n_unique() < column.n_unique()):
        return _codes(column)
    return _numbers_or_dates(numbers)


def _numbers_or_dates(numbers: pl.Series) -> Reading:
    if numbers.is_nan().any():
        numbers = numbers.fill_nan(None)
    return dates.read_numbered_dates(numbers) or Reading(numbers)


def _codes(column: pl.Series) -> Reading:
    message = msg(
        "Column '{column}' was kept as text: its long numbers or leading zeros look like codes.",
        column=column.name,
    )
    return Reading(column, (column_note("codes", column, message),))


def _read_booleans(column: pl.Series) -> Reading | None:
    if not column.str.contains("(?i)^(?:true|false)$").all():
        return None
    return Reading(column.str.to_lowercase() == "true")


def _decimal_marks(grid: Grid) -> set[str]:
    """The marks that the file's numeric columns show. A number stored as such has no spelling to go by."""
    sample = grid.body.head(_EVIDENCE_ROWS)
    from_text_file = grid.separator is not None
    marks = {"point"} if from_text_file and pl.Float64 in sample.dtypes else set()
    for column in sample.select(pl.col(pl.String)):
        if not column.str.contains(r"\d[.,]\d" if from_text_file else r"\d,\d").any():
            continue
        spelled = spellings(cleaned(column).drop_nulls())
        if 10 * spelled["value"].count() >= 8 * len(spelled):
            marks |= evident_marks(spelled)
    return marks
