"""Parse a column of times, by one format that fits all of it."""

import datetime as dt
import itertools
import re
import statistics
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

from . import values
from .sheets import Cell, format_value

_CLOCK = (
    r"(?P<hours>\d{1,6})(?::|(?= ?[ap]m))(?P<minutes>[0-5]\d)?(?::(?P<seconds>[0-5]\d(?:[.,]\d+)?))?"
    r"(?<!:) ?(?P<meridiem>[ap]m)?"
)
_ZONE = (
    r"(?P<zone>[a-z]{1,5})? ?"
    r"(?:(?P<sign>[-+])(?P<offset_hours>[01]?\d):?(?P<offset_minutes>[0-5]\d)?)?"
)
_DAYS_PREFIX = r"(?P<days>\d{1,5})(?:\.| days?,? \+?)(?=(?:[01]?\d|2[0-3]):\d\d:\d\d)"
_DURATION = re.compile(rf"(?P<minus>-)?(?:{_DAYS_PREFIX})?{_CLOCK}")
_CLOCK_FIRST = re.compile(
    rf"(?P<clock>{_CLOCK}(?: ?(?:z|utc|gmt))?(?: ?[-+]\d[\d:]*)?),? (?:on )?(?P<date>.{{6,40}})"
)
_EPOCH_DATE = re.compile(r"190[04]-\d\d-\d\d(?: [\d:.]+)?")
_TIMESTAMP = re.compile(rf"(?P<date>.{{6,40}}?)(?:(?:,? |t| at ){_CLOCK} ?{_ZONE})?")
_COMPACT_DATE = re.compile(r"((?:19|20)\d\d)(0[1-9]|1[0-2])([0-3]\d)")
_WEEKDAY = re.compile(r"\b(mon|tue|wed|thu|fri|sat|sun)[a-z]*")
_MONTHS = "january february march april may june july august september october november december"
_MONTH_ABBREVIATIONS = {name[:length]: name[:3] for name in _MONTHS.split() for length in (3, 4, 9)}
_FIELD_NAMES = {"%Y": "year", "%y": "year", "%m": "month", "%b": "month", "%d": "day"}
_FORMATS = ["%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %m %y", "%m %d %y", "%Y %m", "%m %Y"]
_FORMATS += ["%Y %b %d", "%d %b %Y", "%b %d %Y", "%d %b %y", "%b %d %y", "%Y %b", "%b %Y"]
_FORMAT_SAMPLE_SIZE = 500
_NOT_A_TIME = "is not a number, or a date with its year"


class Times(NamedTuple):
    """Parsed times, their unit, a description of their format, and the earliest date if any."""

    numbers: list[float]
    unit: str
    description: str
    origin: dt.datetime | None = None


def parse_times(column: list[Cell], separator: str) -> Times:
    """Parse numbers, labels such as "Day 2", durations or dates, whichever most cells are."""
    texts = [" ".join(format_value(cell.value).lower().split()) for cell in column]
    if not separator:  # the source is a workbook
        texts = _restore_durations(column, texts)
    is_molar = any(format_value(cell.value).endswith(("pM", "aM")) for cell in column)
    if not is_molar and _matches_majority(_DURATION, texts):
        return Times(_parse_durations(column, texts), "hours", "hours:minutes, counted in hours")
    units = [values.get_unit(cell.value).lower() for cell in column]
    has_unit = 2 * sum(unit not in ("", *_MONTH_ABBREVIATIONS) for unit in units) >= len(units)
    if (has_unit or values.is_numeric(column)) and not _matches_majority(_COMPACT_DATE, texts):
        numbers, unit = values.parse_quantities(column, separator)
        return Times(numbers, unit, f"numbers, each with {unit!r}" if unit else "plain numbers")
    timestamps, field_order = _parse_timestamps(column, texts)
    origin = min(timestamps)
    days = [(timestamp - origin) / dt.timedelta(days=1) for timestamp in timestamps]
    unit = f"days since {origin.isoformat(' ', 'minutes').removesuffix(' 00:00')}"
    return Times(days, unit, f"dates ({field_order}), counted in {unit}", origin)


def _matches_majority(pattern: re.Pattern[str], texts: list[str]) -> bool:
    return 2 * sum(bool(pattern.fullmatch(text)) for text in texts) > len(texts)


def _restore_durations(column: list[Cell], texts: list[str]) -> list[str]:
    """Rewrite the dates that a workbook gives for durations of 24 hours or more in ``h:mm``.

    Such dates lie just after the workbook's epoch, which is the start of 1900 or of 1904.
    """
    dates = [text for text in texts if re.match(r"\d{4}-", text)]
    if not _matches_majority(_EPOCH_DATE, dates):
        return texts
    if min(dates)[5:7] != "01" and not any(map(_DURATION.fullmatch, texts)):
        return texts
    restored = []
    for cell, text in zip(column, texts, strict=True):
        if _EPOCH_DATE.fullmatch(text):
            date, _, clock = text.partition(" ")
            # Spreadsheets count a 29 February 1900, which calamine returns as the 28th
            if date == "1900-02-28":
                raise cell.make_error("may be 59 or 60 days. Format the column as [h]:mm")
            epoch = dt.date(1899, 12, 31 if date < "1900-03" else 30)
            if date.startswith("1904"):
                epoch = dt.date(1904, 1, 1)
            text = f"{(dt.date.fromisoformat(date) - epoch).days}.{clock or '00:00:00'}"
        restored.append(text)
    return restored


def _check_uniform(column: list[Cell], formats: Sequence[Hashable], problem: str) -> None:
    """Refuse the first cell whose entry in ``formats`` differs from the mode."""
    modal_format = statistics.mode(formats)
    for cell, cell_format in zip(column, formats, strict=True):
        if cell_format != modal_format:
            raise cell.make_error(problem)


def _convert_to_hours(clock: re.Match[str]) -> float:
    hours = int(clock["hours"] or 0)
    if clock["meridiem"]:
        hours = hours % 12 + (12 if clock["meridiem"] == "pm" else 0)
    seconds = float((clock["seconds"] or "0").replace(",", "."))
    return (3600 * hours + 60 * int(clock["minutes"] or 0) + seconds) / 3600


def _parse_durations(column: list[Cell], texts: list[str]) -> list[float]:
    hours, has_seconds = [], []
    for cell, text in zip(column, texts, strict=True):
        match = _DURATION.fullmatch(text)
        if not match or (match["meridiem"] and int(match["hours"]) > 12):
            raise cell.make_error("is not hours and minutes, as other rows are")
        has_seconds.append(bool(match["seconds"]))
        sign = -1 if match["minus"] else 1
        clock_sign = 1 if "day" in text else sign  # Python writes -1 h as "-1 day, 23:00:00"
        hours.append(sign * 24 * int(match["days"] or 0) + clock_sign * _convert_to_hours(match))
    # Beside 1:00:00, 30:00 may be minutes and seconds
    problem = "differs from the other rows. Give the seconds in all rows or in none"
    _check_uniform(column, has_seconds, problem)
    # Times of day that pass midnight increase modulo 24 in each series, from above the minimum
    offsets = [(hour - hours[0]) % 24 for hour in hours]
    is_increasing = all(b >= a or b == 0 for a, b in itertools.pairwise(offsets))
    if is_increasing and 0 <= min(hours) < hours[0] and max(hours) < 24:
        problem = "may be on the next day. Add the dates, or give the hours since the start"
        raise column[hours.index(min(hours))].make_error(problem)
    return hours


def _parse_timestamps(column: list[Cell], texts: list[str]) -> tuple[list[dt.datetime], str]:
    """Parse dates with optional times and zones, and describe the order of their fields."""
    dates, clocks, zones = [], [], []
    for cell, text in zip(column, texts, strict=True):
        if match := _CLOCK_FIRST.fullmatch(text):
            text = f"{match['date']} {match['clock']}"
        match = _TIMESTAMP.fullmatch(text)
        if not match or int(match["hours"] or 0) > 24:
            raise cell.make_error(_NOT_A_TIME)
        is_utc = match["sign"] or match["zone"] in ("z", "utc", "gmt")
        zones.append("utc" if is_utc else match["zone"])
        offset = int(match["offset_hours"] or 0) + int(match["offset_minutes"] or 0) / 60
        hours = _convert_to_hours(match) + (offset if match["sign"] == "-" else -offset)
        clocks.append(dt.timedelta(hours=hours))
        dates.append(match["date"])
    _check_uniform(column, zones, "has another time zone than other rows. Give each as in +01:00")
    days, date_format = _infer_date_format(column, dates)
    field_order = ", ".join(_FIELD_NAMES[code] for code in date_format.split())
    if "utc" in zones:
        field_order += "; in UTC"
    return [days[date] + clock for date, clock in zip(dates, clocks, strict=True)], field_order


def _infer_date_format(column: list[Cell], dates: list[str]) -> tuple[dict[str, dt.datetime], str]:
    """Find the only format that fits all ``dates``, and return their values with it."""
    row_counts = Counter(dates)
    sample = dict(row_counts.most_common(_FORMAT_SAMPLE_SIZE))
    is_day_first = all(re.search(r"\d\. ?\d", date) for date in row_counts)
    support = {
        date_format: sum(sample[date] for date in _parse_dates(sample, date_format))
        for date_format in _FORMATS
        if not (is_day_first and "%m %d %" in date_format)
    }
    if not (max_support := max(support.values())):
        raise column[0].make_error(_NOT_A_TIME)
    parses = {f: _parse_dates(row_counts, f) for f in support if support[f] == max_support}
    date_format = max(parses, key=lambda candidate: len(parses[candidate]))
    days = parses[date_format]
    complete_parses = [parse for parse in parses.values() if len(parse) == len(row_counts)]
    for cell, date in zip(column, dates, strict=True):
        if date not in days:
            raise cell.make_error("is not a date in the format of the other rows")
        if any(parse[date] != days[date] for parse in complete_parses):
            raise cell.make_error("may have the day or the month first. Write it as YYYY-MM-DD")
    if "%y" in date_format:
        # 25/02/24 could be in 2025, which is plausible with hyphens or if it shortens the study
        year_first = _parse_dates(days, "%y %b %d" if "%b" in date_format else "%y %m %d")
        is_ambiguous = len(year_first) == len(days) and year_first != days
        has_hyphens = re.search(r"\d-\d", dates[0])
        if is_ambiguous and (has_hyphens or _compute_span(year_first) < _compute_span(days)):
            raise column[0].make_error("may have the year first or last. Write it as YYYY-MM-DD")
        if _compute_span(days).days > 50 * 365:
            raise column[0].make_error("has an ambiguous century. Write it as YYYY-MM-DD")
    return days, date_format


def _compute_span(days: dict[str, dt.datetime]) -> dt.timedelta:
    return max(days.values()) - min(days.values())


def _parse_dates(dates: Iterable[str], date_format: str) -> dict[str, dt.datetime]:
    """Parse those ``dates`` that fit ``date_format``."""
    days = {}
    for date in dates:
        text = re.sub(r"(?<=\d)(st|nd|rd|th)\b|\bof\b", "", _WEEKDAY.sub("", date))
        tokens = re.findall(r"\d+|[^\W\d_]+|[^-\w\s.,/()]", _COMPACT_DATE.sub(r"\1 \2 \3", text))
        text = " ".join(_MONTH_ABBREVIATIONS.get(token, token) for token in tokens)
        try:
            day = dt.datetime.strptime(text, date_format)
        except ValueError:
            continue
        if "%y" in date_format and day.year >= 2050:
            day = day.replace(year=day.year - 100)
        weekday = _WEEKDAY.search(date)
        if 1000 <= day.year < 3000 and (not weekday or weekday[1] == f"{day:%a}".lower()):
            days[date] = day
    return days
