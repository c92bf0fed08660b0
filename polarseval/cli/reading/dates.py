"""Dates as people write them, through polars' parser."""

import polars as pl

ORDERS = ("dmy", "mdy", "ymd")

# With every separator made a space. A four-digit year in front, or a month's name, leaves no doubt.
_CERTAIN = {
    r"^\d{4} \d\d? \d\d?$": "%Y %m %d",
    r"^(19|20)\d{6}$": "%Y%m%d",
    r"^\d{4} \pL+ \d\d?$": "%Y %B %d",
    r"^\d\d? \pL+ \d{4}$": "%d %B %Y",
    r"^\d\d? \pL+ \d\d$": "%d %B %y",
    r"^\pL+ \d\d? \d{4}$": "%B %d %Y",
    r"^\d{4} \d\d$": "%Y %m",
    r"^\d\d? \d{4}$": "%m %Y",
    r"^\pL+ \d{4}$": "%B %Y",
}
_LONG, _SHORT = r"^\d\d? \d\d? \d{4}$", r"^\d\d? \d\d? \d\d$"
_BY_ORDER = {
    "dmy": {_LONG: "%d %m %Y", _SHORT: "%d %m %y"},
    "mdy": {_LONG: "%m %d %Y", _SHORT: "%m %d %y"},
    "ymd": {_SHORT: "%y %m %d"},
}
_PARTS = (
    r"(?i)^(?:(?:mon|tue|wed|thu|fri|sat|sun)\pL*,? )?(?<date>[^:]+?)"
    r"(?:,?[T ]+(?<hour>\d\d?):(?<minute>[0-5]\d)(?::(?<second>[0-5]\d(?:\.\d+)?))? ?(?<half>[ap]m)?"
    r" ?(?:Z|UTC|GMT|(?<sign>[+-])(?<hours>\d\d):?(?<minutes>\d\d)?)?)?$"
)


def as_dates(text: pl.Series, order: str) -> pl.Series:
    """Dates, or datetimes if any has a time of day, and null where a cell is neither. Offsets are taken to UTC."""
    parts = text.str.extract_groups(_PARTS).struct.unnest()
    days = parts["date"].unique().drop_nulls()
    day = parts["date"].replace_strict(days, _days(days, order), default=None, return_dtype=pl.Date)
    if parts["hour"].is_null().all():
        return day.alias(text.name)
    hour, minute, second, hours, minutes = (
        pl.col(name).cast(pl.Float64).fill_null(0) for name in ("hour", "minute", "second", "hours", "minutes")
    )
    half = pl.col("half").str.to_lowercase()
    hour = pl.when(half.is_not_null()).then(hour % 12 + 12 * (half == "pm")).when(hour < 24).then(hour)
    offset = (60 * hours + minutes) * pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
    since = ((60 * (60 * hour + minute - offset) + second) * 1e6).round().cast(pl.Int64).cast(pl.Duration("us"))
    return parts.select(pl.lit(day).cast(pl.Datetime("us")) + since).to_series().alias(text.name)


def _days(text: pl.Series, order: str) -> pl.Series:
    # 2024.10 is a number.
    bare = pl.when(~pl.first().str.contains(r"^\d+[.,]\d+$")).then(pl.first())
    spaced = bare.str.replace(r"(\d)(?:st|nd|rd|th)\b", "$1").str.replace_all(r"[-/.,\s]+", " ").str.strip_chars()
    readings = []
    for shape, form in (_CERTAIN | _BY_ORDER[order]).items():
        cell = pl.when(pl.first().str.contains(shape)).then(pl.first())
        day, code = ("", "") if "%d" in form else (" 1", " %d")
        readings.append((cell + day).str.to_date(form + code, strict=False))
    return text.to_frame().select(spaced).select(pl.coalesce(readings)).to_series()
