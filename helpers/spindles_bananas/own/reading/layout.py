"""Exclude the rows of a file's table that are not data, and refuse rows that are misaligned."""

import itertools
import re

from . import values
from .boundaries import REPEATED_HEADER
from .replicates import is_replicate_header
from .sheets import InputError, Sheet, format_value, list_texts
from .text import has_embedded_separator, make_quote_error


def exclude_layout_rows(sheet: Sheet, responses: list[int], design: list[int]) -> dict[str, str]:
    """Exclude empty rows, comments, rules and subheaders, and return the units by column name.

    ``responses`` and ``design`` hold the indices of the response and the other requested columns.
    """
    non_empty = {*sheet.rows, *itertools.chain(*sheet.excluded.values())}
    all_rows = range(sheet.header_row + 1, max(non_empty, default=0))
    sheet.exclude_rows([number for number in all_rows if number not in non_empty], "empty")
    sheet.exclude_rows(_find_comments(sheet, responses), "a comment")
    rules = [number for number, row in sheet.rows.items() if values.is_horizontal_rule(row)]
    sheet.exclude_rows(rules, "a ruled line")
    _check_row_widths(sheet, responses + design)

    units: dict[str, str] = {}
    for number in list(sheet.rows)[:2]:
        if is_replicate_header(sheet, number, responses, design):
            sheet.exclude_rows(_find_copies(sheet, number), "labels of replicates")
        elif not units and (units := _parse_units(sheet, number, responses, design)):
            sheet.exclude_rows(_find_copies(sheet, number), "units")
        else:
            break
    return units


def _find_copies(sheet: Sheet, number: int) -> set[int]:
    """Find the subheader in row ``number``, and its copies below repeated headers."""
    headers = [sheet.header_row, *sheet.excluded.get(REPEATED_HEADER, [])]
    candidates = [header + number - sheet.header_row for header in headers]
    return {row for row in candidates if sheet.rows.get(row) == sheet.rows[number]}


def _find_comments(sheet: Sheet, responses: list[int]) -> set[int]:
    """Find the rows that start with #, unless every label in the first column starts so."""
    marked = {number for number, row in sheet.rows.items() if values.is_comment(row)}
    if not marked:
        return marked
    measured = {n for n in sheet.rows if values.has_measurement(sheet.get_values(n, responses))}
    labels = {format_value(sheet.rows[number][0]) for number in measured - marked}
    if not labels:
        return {number for number in marked - measured if not any(sheet.rows[number][1:])}
    is_numbered = all(label[:1].isdigit() for label in labels)
    for number in sorted(marked & measured):
        # A commented-out observation starts with "# ", followed by a value like the others
        text = str(sheet.rows[number][0])
        if not text.startswith("# ") or not (is_numbered or text[2:] in labels):
            problem = "may be a label or a comment. Delete the row, or remove the #"
            raise sheet.get_cell(number, 0).make_error(problem)
    return marked


def _check_row_widths(sheet: Sheet, used_indices: list[int]) -> None:
    """Refuse a row whose values may have shifted into the wrong columns."""
    width, separator = len(sheet.header), sheet.separator
    is_ragged = len(set(map(len, sheet.rows.values()))) > 1
    # An extra separator may shift a value only as far as an unused last column that was empty
    overflow_index = width - 1 if is_ragged and width - 1 not in used_indices else width
    for number, row in sheet.rows.items():
        if separator == " " and len(row) != width:
            raise InputError(
                f"Row {number} has {len(row)} values between spaces, and the header has {width} "
                "names. Write NA in empty cells, and put labels that hold spaces in quotation marks."
            )
        if len(row) > width and any(row[overflow_index:]):
            hint = "Is a decimal comma being read as a separator, or does a column lack a name?"
            hint = hint if separator == "," else "Does a column lack a name?"
            raise InputError(f"Row {number} has more values than the header has names. {hint}")
        is_short = any(sheet.header[len(row) :])
        if is_short and any(has_embedded_separator(text, separator) for text in list_texts(row)):
            raise make_quote_error(number)


def _parse_units(
    sheet: Sheet, number: int, responses: list[int], design: list[int]
) -> dict[str, str]:
    """Parse row ``number`` as units, if it has words for responses and no value like the data's."""
    texts = {i: format_value(sheet.get_value(number, i)) for i in responses + design}
    texts = {index: text for index, text in texts.items() if not values.is_missing(text)}
    has_word = any(re.search(r"[^\W\d]|[%°#]", texts.get(index, "")) for index in responses)
    if not has_word or any(values.is_measurement(t) or values.is_error(t) for t in texts.values()):
        return {}
    for row in sheet.rows.keys() - _find_copies(sheet, number):
        if any(sheet.get_value(row, index) == text for index, text in texts.items()):
            return {}
    return {sheet.header[index]: text.strip("()[]") for index, text in texts.items()}
