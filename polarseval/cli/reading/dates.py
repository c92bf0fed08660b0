"""Dates as people write them, through polars' parser."""

import re

import polars as pl

# Forms are written with a space for every separator. Only those in ORDERS can leave day and month in doubt.
ORDERS = {"dmy": ["%d %m %Y", "%d %m %y"], "mdy": ["%m %d %Y", "%m %d %y"], "ymd": ["%y %m %d"]}
_CERTAIN = ["%Y %m %d", "%Y%m%d", "%Y %B %d", "%d %B %Y", "%d %B %y", "%B %d %Y", "%Y %m", "%m %Y", "%B %Y"]
_CLOCKS = [clock + zone for clock in ("%T%.f", "%R", "%I:%M:%S%.f%p", "%I:%M%p") for zone in ("", "%#z")]
_PARTS = r"(?i)^(?:(?:mon|tue|wed|thu|fri|sat|sun)\pL*,? )?(?<day>[^:]+?)(?:,?[T ]+(?<clock>\d\d?:.*?) ?(?:UTC|GMT)?)?$"
# polars alone would take 24 for a year of four digits, so each form is tried only on cells of its shape.
_SHAPES = {"%Y%m%d": r"(19|20)\d{6}", "%Y": r"\d{4}", "%y": r"\d\d", "%m": r"\d\d?", "%d": r"\d\d?", "%B": r"\pL+"}


def as_dates(text: pl.Series, order: str) -> pl.Series:
    """Dates, or datetimes if any has a time of day, and null where a cell is neither. Offsets are taken to UTC."""
    day, clock = text.str.extract_groups(_PARTS).struct.unnest()
    days = day.unique().drop_nulls()
    dates = day.replace_strict(days, _days(days, order), default=None, return_dtype=pl.Date)
    if clock.is_null().all():
        return dates.alias(text.name)
    stamps = dates.cast(pl.String) + " " + clock.fill_null("0:00").str.replace_all(" ", "")
    readings = (pl.first().str.to_datetime(f"%F {form}", strict=False).dt.replace_time_zone(None) for form in _CLOCKS)
    return stamps.to_frame().select(pl.coalesce(readings)).to_series().alias(text.name)


def _days(text: pl.Series, order: str) -> pl.Series:
    cell, forms = pl.first(), _CERTAIN + ORDERS[order]
    bare = pl.when(~cell.str.contains(r"^\d+[.,]\d+$")).then(cell)  # 2024.10 is a number
    spaced = bare.str.replace(r"(\d)(?:st|nd|rd|th)\b", "$1").str.replace_all(r"[-/.,\s]+", " ").str.strip_chars()
    shapes = {form: re.sub("|".join(_SHAPES), lambda code: _SHAPES[code[0]], form) for form in forms}
    fitting = {form: cell.str.extract(f"^{shape}$", 0) for form, shape in shapes.items()}
    # A month without a day is its first.
    dated = ((cells, form) if "%d" in form else (cells + " 1", form + " %d") for form, cells in fitting.items())
    readings = (cells.str.to_date(form, strict=False) for cells, form in dated)
    return text.to_frame().select(spaced).select(pl.coalesce(readings)).to_series()
