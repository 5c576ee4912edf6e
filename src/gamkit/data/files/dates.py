"""Dates and clock times written as text, or stored as plain numbers."""

import re
from datetime import date, datetime

import polars as pl

from gamkit.data.files.cells import MONTHS, cleaned, narrowed
from gamkit.data.files.numbers import FEW_LEVELS
from gamkit.data.files.table import DEFAULTS, Reading, column_note, name_cells, refusal
from gamkit.errors import GamkitError
from gamkit.messages import msg
from gamkit.settings import FileSettings

_TIME = (
    r"(?:(?:t|,? |:|\b)(?<half_before>上午|下午)? ?(?<hour>[0-9]{1,2})[:时点](?:(?<minute>[0-9]{1,2})分?)?"
    r"(?::?(?<second>[0-9]{2}(?:[.,][0-9]+)?)秒?)? ?(?<half>am|pm)?"
    r" ?(?:z|utc|gmt)?(?:(?<zone_hours>[+-][0-9]{2}):?(?<zone_minutes>[0-9]{2})?)?)?$"
)
_DAY = "(?<day>[0-9]{1,2})(?:st|nd|rd|th)?"
_YEAR = "(?<year>[0-9]{4}|[0-9]{2})"
_FORMS = (
    r"(?<year>[0-9]{4})[-/.](?<month>[0-9]{1,2}|[a-z]{3})[-/.](?<day>[0-9]{1,2})",
    r"(?<year>[0-9]{4}) ?年 ?(?<month>[0-9]{1,2}) ?月(?: ?(?<day>[0-9]{1,2}) ?[日号]?)?",
    r"(?<first>[0-9]{1,2})[-/.](?<other>[0-9]{1,2})[-/.](?<year>[0-9]{4})",
    r"(?<first>[0-9]{1,2})/(?<other>[0-9]{1,2})/(?<year>[0-9]{2})",
    r"(?<first>[0-9]{2})[-.](?<other>[0-9]{2})[-.](?<year>[0-9]{2})",
    rf"{_DAY}[-/. ]*(?<month>[a-z]{{3,9}})[-/., ]*{_YEAR}",
    rf"(?<month>[a-z]{{3,9}})[-/. ]+{_DAY}[, ]+{_YEAR}",
    r"(?<month>[a-z]{3,9})[-/](?<day>[0-9]{1,2})[-/]" + _YEAR,
    r"(?<year>(?:19|20)[0-9]{2})[-/](?<month>[0-9]{1,2})",
    r"(?<month>[0-9]{1,2}|[a-z]{3,9})[-/ ](?<year>(?:19|20)[0-9]{2})",
)
_FIELDS = ("year", "month", "day", "first", "other")
_HINT = r"(?i)\d[-/.]\d+[-/.]\d|\d ?年|\d{4}[-/]\d|\d[-/]\d{4}|\d[a-z]{3}\d|[a-z]{3}[-/., ]+\d"
_MONTH_NUMBERS = {name[:end]: str(number) for number, name in enumerate(MONTHS, 1) for end in (3, 4, None)}
_CLOCK = r"^(?<hour>[0-9]{1,3}):(?<minute>[0-5][0-9])(?::(?<second>[0-5][0-9](?:\.[0-9]+)?))?$"
_DATE_NAME = re.compile(r"(?<![a-z])date|date(?![a-z])|日期", re.IGNORECASE)
_EXCEL_DAYS_TO_1970 = 25_569


def parse_date(text: str, settings: FileSettings = DEFAULTS) -> date | datetime | None:
    """One typed value. None if it is not a date, or if its day and month could be swapped."""
    try:
        reading = read_dates(cleaned(pl.Series([text])), settings.date_order)
    except GamkitError:
        return None
    value: date | None = reading.values[0] if reading else None
    return value


def as_date_if_whole_days(moments: pl.Series) -> pl.Series:
    days = moments.cast(pl.Date)
    return days if (days.cast(moments.dtype) == moments).all() else moments


def read_dates(column: pl.Series, order: str | None) -> Reading | None:
    """None unless most cells are dates; an error if the others are not, or the day could be the month."""
    texts = column.drop_nulls().unique(maintain_order=True)
    if texts.is_empty() or 2 * texts.head(1000).str.contains(_HINT).sum() < min(len(texts), 1000):
        return None
    if texts.str.contains(r"^[12][0-9]{3}-[0-9]{2}-[0-9]{2}(?: [0-9:]{8})?$").all():
        has_time = len(texts[0]) > len("2024-01-05")
        iso = column.str.to_datetime("%F %T" if has_time else "%F", time_unit="us", strict=False)
        if iso.null_count() == column.null_count():
            return Reading(as_date_if_whole_days(iso))
    parts = _parts(texts)
    both = parts.select(
        "text",
        "first",
        dmy=_moment(parts, day="first", month="other"),
        mdy=_moment(parts, day="other", month="first"),
    )
    dates = both.filter(pl.col("dmy").is_not_null() | pl.col("mdy").is_not_null())
    # Seasons such as 2011-12, 2012-13 start out as valid months.
    if 2 * len(dates) < len(texts) or (len(dates) < len(texts) and _are_seasons(texts)):
        return None
    chosen = order or ("dmy" if dates["dmy"].count() >= dates["mdy"].count() else "mdy")
    if len(strays := both.filter(pl.col(chosen).is_null())["text"]):
        message = msg(
            "Column '{column}' holds dates such as '{example}', but also {cells}. "
            "Write those cells like the others or leave them empty.",
            column=column.name,
            example=next(iter(both.drop_nulls(chosen)["text"]), "2024-01-31"),
            cells=name_cells(column, strays),
        )
        raise refusal(message)
    if order is None:
        _check_year_is_last(column, parts, both[chosen])
    _check_order(column, both, settled=order is not None)
    moments = column.replace_strict(both["text"], both[chosen], return_dtype=pl.Datetime("us"))
    values = as_date_if_whole_days(moments)
    if both["first"].count() == 0:
        return Reading(values)
    example = both.drop_nulls("first").row(0, named=True)
    message = msg(
        "In column '{column}', '{text}' was read as the date {date}.",
        column=column.name,
        text=example["text"],
        date=example[chosen].date().isoformat(),
    )
    return Reading(values, (column_note("date_order", column, message),))


def _are_seasons(texts: pl.Series) -> bool:
    found = [re.fullmatch(r"(\d{4})[-/](\d\d)", text) for text in texts]
    return all(match and (int(match[1]) + 1) % 100 == int(match[2]) for match in found)


def _parts(texts: pl.Series) -> pl.DataFrame:
    """A row of date fields for each text, from the first form that it fits."""
    left = pl.DataFrame({"text": texts, "plain": narrowed(texts).str.to_lowercase()}).with_row_index()
    found = [pl.DataFrame(schema=dict.fromkeys(_FIELDS, pl.String))]
    for form in _FORMS:
        fields = left.hstack(left["plain"].str.extract_groups(f"^{form}{_TIME}").struct.unnest())
        found.append(fields.drop_nulls("year"))
        left = left.filter(fields["year"].is_null())
        if left.is_empty():
            break
    return pl.concat([*found, left], how="diagonal").sort("index")


def _moment(parts: pl.DataFrame, day: str, month: str) -> pl.Expr:
    def number(name: str) -> pl.Expr:
        return pl.col(name).str.replace(",", ".").cast(pl.Float64).fill_null(0)

    century = pl.when(pl.col("year").str.len_chars() == 2).then(
        pl.when(number("year") < 50).then(pl.lit("20")).otherwise(pl.lit("19"))
    )
    midnight = pl.concat_str(
        century.fill_null("") + pl.col("year"),
        pl.coalesce(pl.col("month").replace(_MONTH_NUMBERS), month),
        pl.coalesce("day", day, pl.lit("1")),
        separator="-",
    ).str.to_datetime("%Y-%m-%d", time_unit="us", strict=False)
    half = pl.coalesce("half", "half_before")
    afternoon = half.is_in(["pm", "下午"]).cast(pl.Float64)
    hour = pl.when(half.is_null()).then(number("hour")).otherwise(number("hour") % 12 + 12 * afternoon)
    seconds = 3600 * hour + 60 * number("minute") + number("second")
    # One time zone throughout keeps its clock; several are only comparable in UTC.
    if parts.select("zone_hours", "zone_minutes", "year").drop_nulls("year").drop("year").n_unique() > 1:
        seconds -= 3600 * number("zone_hours") + 60 * number("zone_minutes") * number("zone_hours").sign()
    valid = (hour <= 24) & (number("minute") < 60) & (number("second") <= 60)
    return pl.when(valid).then(midnight + pl.duration(microseconds=(seconds * 1e6).round().cast(pl.Int64)))


def _check_year_is_last(column: pl.Series, parts: pl.DataFrame, moments: pl.Series) -> None:
    """24/1/5 to 24/1/28 is one month of 2024 rather than the same day in 24 years."""
    if parts["first"].has_nulls() or (parts["year"].str.len_chars() > 2).any():
        return
    swapped = parts.with_columns(year=pl.col("first").str.zfill(2), first="year")
    year_first = swapped.select(_moment(swapped, day="first", month="other")).to_series()
    spans = [dates.dt.epoch("d").sort().diff().sum() for dates in (year_first, moments)]
    if not year_first.has_nulls() and spans[0] < spans[1]:
        message = msg(
            "In column '{column}', {cells} could have the year first or last. "
            "Write the years with four digits.",
            column=column.name,
            cells=name_cells(column, parts["text"].head(1))[0],
        )
        raise refusal(message)


def _check_order(column: pl.Series, both: pl.DataFrame, settled: bool) -> None:
    doubtful = both.filter(pl.col("dmy") != pl.col("mdy"))["text"]
    if not settled and len(doubtful) and both["dmy"].count() == both["mdy"].count():
        message = msg(
            "In column '{column}', {cells} could have the day or the month first. "
            "Give --date-order dmy or --date-order mdy.",
            column=column.name,
            cells=name_cells(column, doubtful.head(1))[0],
        )
        raise GamkitError(message, "date_order")
    # Excel in another locale converts the dates that it can, the wrong way round, and leaves the rest.
    converted, left = both.filter(pl.col("first").is_null()), both.drop_nulls("first")
    if len(converted) > 2 and len(left) and doubtful.is_empty() and (converted["dmy"].dt.day() <= 12).all():
        message = msg(
            "Column '{column}' mixes dates such as '{converted}' and '{left}', so a spreadsheet may have "
            "swapped day and month in some. Check them and write all as year-month-day.",
            column=column.name,
            converted=converted["text"][0],
            left=left["text"][0],
        )
        raise refusal(message)


def read_clock_times(column: pl.Series) -> Reading | None:
    """Times of day as hours. A few values such as 1:10 and 1:20 are ratios, and stay categories."""
    texts = column.drop_nulls().unique()
    if texts.is_empty() or not texts.str.contains(_CLOCK).all():
        return None
    if len(texts) <= FEW_LEVELS and not texts.str.contains("^0[0-9]|:00|:.*:").any():
        return None
    hour, minute, second = column.str.extract_groups(_CLOCK).struct.unnest().cast(pl.Float64)
    return in_hours((hour + minute / 60 + second.fill_null(0) / 3600).alias(column.name))


def in_hours(hours: pl.Series) -> Reading:
    message = msg("The times in column '{column}' were read as hours: 8:30 is 8.5.", column=hours.name)
    return Reading(hours, (column_note("hours", hours, message),))


def read_numbered_dates(numbers: pl.Series) -> Reading | None:
    """20240105, and Excel's day numbers in a column that is named as a date."""
    first = numbers[0] if numbers[0] is not None else next(iter(numbers.drop_nulls()), 0)
    if 19_000_101 <= first <= 21_001_231 and numbers.is_between(19_000_101, 21_001_231).all():
        dates = numbers.cast(pl.Int64).cast(pl.String).str.to_date("%Y%m%d", strict=False)
        if dates.count() < numbers.count() or (numbers != numbers.round()).any():
            return None
    elif _DATE_NAME.search(numbers.name) and first and numbers.is_between(30_000, 60_000).all():
        seconds = ((numbers - _EXCEL_DAYS_TO_1970) * 86_400).round().cast(pl.Int64)
        dates = as_date_if_whole_days((seconds * 1_000_000).cast(pl.Datetime("us")))
    else:
        return None
    message = msg(
        "In column '{column}', '{text}' was read as the date {date}.",
        column=numbers.name,
        text=f"{first:.15g}",
        date=str(dates.drop_nulls()[0]),
    )
    return Reading(dates, (column_note("numbered_dates", numbers, message, important=True),))
