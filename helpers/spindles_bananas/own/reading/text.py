"""Split a text file into rows, by the separator that yields the requested columns."""

import csv
import io
import re
from collections.abc import Iterator, Sequence

from bs4 import UnicodeDammit

from .sheets import MAX_HEADER_ROW, InputError, Sheet, choose_header

MAX_LINES = 1_100_000  # a spreadsheet may save all of its empty rows
MAX_COLUMNS = 50_000
_SEPARATORS = "\t;,|"


def read_text(content: bytes, file_name: str, names: Sequence[str]) -> Sheet:
    """Choose the best header and, if it holds all the ``names``, read the rows around it."""
    lines = _decode_lines(content, file_name)
    sheet = choose_header(_list_headers(lines, _SEPARATORS), names)
    if len(sheet.list_missing_names(names)) == len(names):
        aligned_sheet, aligned_lines = _split_at_whitespace(lines, names)
        if not aligned_sheet.list_missing_names(names) or len(sheet.header) < 2:
            sheet, lines = aligned_sheet, aligned_lines
    if not sheet.list_missing_names(names):
        for number, line in enumerate(lines[: sheet.header_row - 1], 1):
            sheet.add_row(number, [cell.strip('"\n') for cell in line.split(sheet.separator)])
        _add_rows(sheet, lines, max(sheet.find_columns(name)[0] for name in names))
    return sheet


def has_embedded_separator(cell: str, separator: str) -> bool:
    """Test whether ``cell`` holds a separator that is not punctuation, which precedes a space."""
    return bool(re.search(rf"^{re.escape(separator)}|{re.escape(separator)}(?![ \n])", cell))


def make_quote_error(number: int) -> InputError:
    """Build the error for a stray quotation mark in row ``number``."""
    return InputError(
        f"Row {number} has a quotation mark that may be unintended, and would hide the values "
        "after it. Remove the mark."
    )


def _decode_lines(content: bytes, file_name: str) -> list[str]:
    if not content:
        raise InputError(f"{file_name!r} is empty.")
    text = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"]).unicode_markup
    if text is None or "\0" in text:
        raise InputError(f"{file_name!r} is not a CSV, TSV or xlsx file. Save it as one of those.")
    lines: list[str] = []
    for line in io.StringIO(text, newline=None):
        if len(lines) == MAX_LINES:
            raise InputError(f"{file_name!r} has more lines than the limit of {MAX_LINES:,}.")
        if len(line) > MAX_COLUMNS and max(map(line.count, _SEPARATORS)) >= MAX_COLUMNS:
            raise InputError(f"{file_name!r} has more columns than the limit of {MAX_COLUMNS:,}.")
        lines.append(line.rstrip(" \n") + "\n")
    return lines


def _parse_records(lines: Sequence[str], separator: str, strict: bool) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _list_headers(lines: list[str], separators: str) -> Iterator[Sheet]:
    """Restart the parser at each line, so that a quotation mark in a title hides no header."""
    for index, line in enumerate(lines[:MAX_HEADER_ROW]):
        for separator in [item for item in separators if item in line] or separators[0]:
            try:
                cells = next(_parse_records(lines[index : index + 20], separator, strict=False))
            except csv.Error:  # a cell is over the field size limit
                continue
            yield Sheet([cell.strip() for cell in cells[:MAX_COLUMNS]], index + 1, separator)


def _split_at_whitespace(lines: list[str], names: Sequence[str]) -> tuple[Sheet, list[str]]:
    """Split at runs of two or more spaces if all rows get one width, and otherwise at any run."""
    tabbed_lines = [re.sub(r"[ \t]{2,}", "\t", line.lstrip(" \t")) for line in lines]
    sheet = choose_header(_list_headers(tabbed_lines, "\t"), names)
    widths = {line.count("\t") for line in tabbed_lines[sheet.header_row - 1 :] if line.strip()}
    if not sheet.list_missing_names(names) and len(widths) == 1:
        return sheet, tabbed_lines
    spaced_lines = [line.replace("\t", " ") for line in tabbed_lines]
    return choose_header(_list_headers(spaced_lines, " "), names), spaced_lines


def _add_rows(sheet: Sheet, lines: list[str], last_used_index: int) -> None:
    records = _parse_records(lines[sheet.header_row - 1 :], sheet.separator, strict=True)
    number, multiline_rows = sheet.header_row - 1, []
    try:
        for number, cells in enumerate(records, sheet.header_row):
            if number > sheet.header_row:
                if "\n" in "".join(cells):
                    _check_multiline_row(sheet, number, cells, last_used_index)
                    multiline_rows.append(number)
                sheet.add_row(number, cells)
    except csv.Error as error:
        limit = csv.field_size_limit()
        if "field limit" in str(error) and max(map(len, lines)) > limit:
            problem = f"has a cell longer than the limit of {limit:,} characters"
            raise InputError(f"Row {number + 1} {problem}.") from None
        raise make_quote_error(number + 1) from None
    if multiline_rows:
        first_row = multiline_rows[0]
        sheet.notes.append(f"Quotation marks join lines into one row, first in row {first_row}.")
    is_quoted = all(line[0] in '"#\n' for line in lines[sheet.header_row :][:5])
    if _has_row_names(sheet, is_quoted):
        sheet.header.insert(0, "")
        sheet.notes.append("The first value in each row is its name, as R writes tables.")


def _check_multiline_row(sheet: Sheet, number: int, cells: list[str], last_used_index: int) -> None:
    """Refuse a quoted cell with line breaks that may be two stray marks with rows between them."""
    if len(cells) != len(sheet.header) or any(
        has_embedded_separator(cell, sheet.separator) or re.search(r"\d", cell)
        for cell in cells
        if "\n" in cell and cell.count(sheet.separator) >= last_used_index
    ):
        raise make_quote_error(number)


def _has_row_names(sheet: Sheet, is_quoted: bool) -> bool:
    """Test whether every row starts with a unique name, for which the header has no column."""
    rows = [row for row in sheet.rows.values() if not str(row[0]).startswith("#")]
    names = [row[0] for row in rows]
    if {len(row) for row in rows} != {len(sheet.header) + 1} or not any(row[-1] for row in rows):
        return False
    if is_quoted:
        return len(set(names)) == len(names)
    return sheet.separator != "," and names == [str(i + 1) for i in range(len(names))]
