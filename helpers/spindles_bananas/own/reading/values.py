"""Classify cells, and parse a column of them as numbers or labels."""

import itertools
import math
import re
import statistics
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence

from .sheets import Cell, InputError, Value, format_names, format_value, list_texts, normalize_name

MAX_LABEL_LENGTH = 500
MAX_COUNT = 10**9

_MISSING_MARKERS = {"", "NA", "na", "N/A", "n/a", "N/a", "#N/A", "#n/a"}
_MISSING_NUMBER_MARKERS = {"na", "nan", "null", "-", "–", "—", ".", "?"}
_ERROR = re.compile(r"#N/A|#[A-Z/0]+[!?]", re.I)
_HORIZONTAL_RULE = re.compile(r"[-=_+:]{3,}")
_DITTO = re.compile(r"[\"“”„〃]|''|ditto", re.I)
_CENSORED = re.compile(r"[<>≤≥].*|\d+ ?\+|tn?tc|tmtc|tftc|too (many|numerous).*|bdl|bl?o[dq]", re.I)
_QUANTITY = re.compile(
    r"(?P<prefix>[^\W\d_]+[ _.]?)?(?P<number>[-+−]?[.,]?\d[\d.,]*(?:[eE][-+]?\d+)?)"
    r" ?(?P<suffix>(?:[^\W\d_]|[%°])\D*)?"
)


def _compile_number_pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    integer = rf"[1-9]\d{{0,2}}(?:[{thousands}'’\s]\d{{3}})+|\d+"
    return re.compile(
        rf"[-+−]?(?:(?:{integer})(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d+)?"
    )


_NUMBER_PATTERNS = {".": _compile_number_pattern(".", ","), ",": _compile_number_pattern(",", ".")}


def _parse_by_decimal_mark(value: Value) -> dict[str, float]:
    """Parse ``value`` under each decimal mark that makes it a finite number."""
    if not isinstance(value, str):
        return dict.fromkeys(_NUMBER_PATTERNS, value)
    numbers = {
        mark: float(re.sub(rf"[^-+\deE{mark}]", "", value.replace("−", "-")).replace(",", "."))
        for mark, pattern in _NUMBER_PATTERNS.items()
        if pattern.fullmatch(value)
    }
    return {mark: number for mark, number in numbers.items() if math.isfinite(number)}


def is_missing(value: Value, is_label: bool = False) -> bool:
    """Test whether ``value`` is a missing-value marker. As a label, "-" or "Na" is not."""
    return value in _MISSING_MARKERS or (
        not is_label and str(value).lower() in _MISSING_NUMBER_MARKERS
    )


def is_error(value: Value) -> bool:
    """Test whether ``value`` is a spreadsheet error, such as #DIV/0!."""
    return bool(_ERROR.fullmatch(str(value)))


def is_comment(row: Sequence[Value]) -> bool:
    """Test whether ``row`` starts with a # that is not part of a spreadsheet error."""
    return str(row[0]).startswith("#") and not is_error(row[0])


def is_horizontal_rule(row: Sequence[Value]) -> bool:
    """Test whether ``row`` holds only cells such as ``-----``."""
    return all(map(_HORIZONTAL_RULE.fullmatch, list_texts(row)))


def is_measurement(value: Value) -> bool:
    """Test whether ``value`` is a number, with or without a unit, or is censored."""
    text = format_value(value)
    if (match := _QUANTITY.fullmatch(text)) and not match["prefix"]:
        return True
    return bool(_CENSORED.fullmatch(text) or _parse_by_decimal_mark(value))


def has_measurement(values: Iterable[Value]) -> bool:
    """Test whether any of ``values`` is a measurement."""
    return any(map(is_measurement, values))


def is_fraction(value: Value) -> bool:
    """Test whether ``value`` is a number that is not an integer."""
    return any(number % 1 for number in _parse_by_decimal_mark(value).values())


def is_numeric(column: list[Cell]) -> bool:
    """Test whether at least half of the non-missing values are numbers without a unit."""
    present = [cell.value for cell in column if not is_missing(cell.value)]
    return 2 * sum(bool(_parse_by_decimal_mark(value)) for value in present) >= len(present)


def parse_numbers(column: list[Cell], separator: str, is_count: bool = False) -> list[float]:
    """Parse numbers that all use a decimal point, or all a decimal comma."""
    parses = [_parse_by_decimal_mark(cell.value) for cell in column]
    unambiguous_marks = [next(iter(parse)) for parse in parses if len(parse) == 1]
    mark = statistics.mode(unambiguous_marks or ["," if separator == ";" else "."])
    for cell, parse in zip(column, parses, strict=True):
        if not parse and _CENSORED.fullmatch(str(cell.value)):
            raise cell.make_error(
                "is beyond what could be measured. Leaving such rows out would bias the result, "
                "and these models cannot use a bound"
            )
        if not parse:
            raise cell.make_error("is not a number")
        if mark not in parse:
            raise cell.make_error("has a different decimal mark from the other rows")
    if not unambiguous_marks:
        # No program that writes decimals puts 500 beside 1.000
        has_integer = any(re.fullmatch(r"[1-9]\d*", format_value(cell.value)) for cell in column)
        for cell, parse in zip(column, parses, strict=True):
            text = str(cell.value)
            is_padded = has_integer and text.endswith("0")
            is_ambiguous = mark not in text or is_padded or (is_count and separator != ",")
            if parse["."] != parse[","] and is_ambiguous:
                advice = "Save the numbers without thousands marks, and not with three decimals"
                raise cell.make_error(f"may be a decimal or thousands. {advice}")
    return [parse[mark] + 0.0 for parse in parses]  # adding zero turns -0 into 0


def parse_counts(column: list[Cell], separator: str) -> list[int]:
    """Parse non-negative integers, of which at least one is positive."""
    numbers = parse_numbers(column, separator, is_count=True)
    counts = [float(format_value(number)) for number in numbers]  # drops a formula's rounding error
    for cell, count in zip(column, counts, strict=True):
        if count < 0:
            raise cell.make_error("is negative, so it is not a count")
        if not count.is_integer():
            raise cell.make_error("is not a whole number, so it is not a count")
        if count > MAX_COUNT:
            raise cell.make_error(f"is over the limit of {MAX_COUNT:,}")
    if not any(counts):
        names = format_names(cell.column for cell in column)
        raise InputError(f"Every count in column {names} is zero; there is nothing to fit.")
    return list(map(int, counts))


def get_unit(value: Value) -> str:
    """Get the word before a number or the unit after it, as in "Day 2" or "24 h"."""
    match = _QUANTITY.fullmatch(format_value(value))
    if not match or (match["prefix"] and match["suffix"]):
        return ""
    return match["suffix"] or (match["prefix"] or "").rstrip(" _.")


def parse_quantities(column: list[Cell], separator: str) -> tuple[list[float], str]:
    """Parse numbers, and the one unit that the column may have. Zero needs no unit."""
    units = [get_unit(cell.value) for cell in column]
    # "Day" and "days" are one unit, but "mM" and "mm" are two
    stems = [u.lower().removesuffix("s") if len(u) > 2 and u.isalpha() else u for u in units]
    is_nonzero = [_parse_by_decimal_mark(cell.value).get(".") != 0 for cell in column]
    modal_stem = statistics.mode(list(itertools.compress(stems, is_nonzero)) or [""])
    if not modal_stem:
        return parse_numbers(column, separator), ""
    unit = max(unit for unit, stem in zip(units, stems, strict=True) if stem == modal_stem)
    unitless_cells = []
    for cell, stem, needs_unit in zip(column, stems, is_nonzero, strict=True):
        match = _QUANTITY.fullmatch(format_value(cell.value))
        if match and needs_unit and stem != modal_stem:
            raise cell.make_error(f"lacks the {unit!r} of other rows. Use one unit throughout")
        if re.match(r"[^\W\d_]+-", str(cell.value)):
            raise cell.make_error("may hold a hyphen or a minus sign. Write the number alone")
        unitless_cells.append(cell._replace(value=match["number"]) if match else cell)
    return parse_numbers(unitless_cells, separator), unit


def parse_labels(column: list[Cell]) -> list[str]:
    """Parse labels, which must differ in more than case, Unicode form or final punctuation."""
    texts = [" ".join(format_value(cell.value).split()) for cell in column]
    labels = [unicodedata.normalize("NFC", text) for text in texts]
    keys = {label: normalize_name(label).rstrip(".,;") for label in labels}
    modal_spellings = {keys[label]: label for label, _ in reversed(Counter(labels).most_common())}
    for cell, label in zip(column, labels, strict=True):
        if _DITTO.fullmatch(label) or is_error(label):
            raise cell.make_error("is a placeholder for a label. Write the label itself")
        if len(label) > MAX_LABEL_LENGTH:
            raise cell.make_error(f"is over the limit of {MAX_LABEL_LENGTH} characters for a label")
        if (spelling := modal_spellings[keys[label]]) != label:
            raise cell.make_error(
                f"differs from {spelling!r} only in case, letter form or a final stop. "
                "Spell them alike if they are one group, or rename one if they are two"
            )
    return labels
