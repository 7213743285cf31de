"""A header and the rows below it, in the form that all sources share."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

MAX_ROWS = 25_000
MAX_CELLS = 5_000_000
MAX_HEADER_ROW = 1000
ROW_LIMIT_MESSAGE = (
    f"The table has more rows than the limit of {MAX_ROWS:,}. "
    "Each value of a wide table counts as a row."
)
#: The value of a formula without a saved result. Like #DIV/0!, it is refused only if it is parsed.
UNCALCULATED = "#UNCALCULATED!"

#: Only a workbook's numbers are floats. All other values are stripped text.
Value = str | float


class InputError(ValueError):
    """The input cannot be used as it is; the message is one line that says why."""


class Cell(NamedTuple):
    """A value, with its row number and column name."""

    row: int
    column: str
    value: Value

    def make_error(self, problem: str) -> InputError:
        """Build the error that names this cell and its ``problem``."""
        if self.value == UNCALCULATED:
            problem = "is a formula that was never calculated. Recalculate and save the workbook"
        text = format_value(self.value)[:40]
        return InputError(f"Row {self.row}, column {self.column!r}: {text!r} {problem}.")


@dataclass
class Sheet:
    """A header, its row number, and the non-empty rows below it by row number.

    Attributes
    ----------
    separator
        The field separator, which is empty for a workbook.
    preamble
        The non-empty rows above the header.
    excluded
        For each reason, the numbers of the rows that were removed from ``rows``.
    merged_ranges
        A workbook's merged ranges: first and last row number, then first and last column index.
    """

    header: list[str]
    header_row: int
    separator: str = ""
    name: str | None = None
    rows: dict[int, list[Value]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    preamble: list[list[Value]] = field(default_factory=list)
    excluded: dict[str, list[int]] = field(default_factory=dict)
    merged_ranges: list[tuple[int, int, int, int]] = field(default_factory=list)

    def add_row(self, number: int, row: Sequence[Value]) -> None:
        """Strip the cells of ``row`` and store it, unless it is empty."""
        if row.count("") == len(row):
            return
        cells = [cell.strip() if isinstance(cell, str) else cell for cell in row]
        if cells.count("") == len(cells):
            return
        if number < self.header_row:
            self.preamble.append(cells)
        else:
            self.rows[number] = cells
        check_size(len(self.rows), len(self.header))

    def exclude_rows(self, numbers: Iterable[int], reason: str) -> None:
        """Remove the rows with these ``numbers``, and list them under ``reason``."""
        for number in sorted(numbers):
            self.rows.pop(number, None)
            self.excluded.setdefault(reason, []).append(number)

    def get_value(self, number: int, index: int) -> Value:
        """Get the value in row ``number`` and column ``index``; empty beyond the row's end."""
        row = self.rows[number]
        return row[index] if index < len(row) else ""

    def get_values(self, number: int, indices: Iterable[int]) -> list[Value]:
        """Get the values of row ``number`` in the columns at ``indices``."""
        return [self.get_value(number, index) for index in indices]

    def get_cell(self, number: int, index: int) -> Cell:
        """Get the cell in row ``number`` and column ``index``."""
        return Cell(number, self.header[index], self.get_value(number, index))

    def list_missing_names(self, names: Sequence[str]) -> list[str]:
        """List the ``names`` that are not in the header."""
        header = set(map(normalize_name, self.header))
        return [name for name in names if normalize_name(name) not in header]

    def find_columns(self, name: str, is_unique: bool = False) -> list[int]:
        """Find the columns called ``name``, by its exact spelling if several differ only in case.

        Raises `InputError` if another name lies between them, or if ``is_unique`` is violated.
        """
        key = normalize_name(name)
        matches = [i for i, text in enumerate(self.header) if normalize_name(text) == key]
        indices = [i for i in matches if self.header[i] == name.strip()] or matches
        is_interleaved = len(set(self.header[indices[0] : indices[-1] + 1]) - {""}) > 1
        if is_interleaved or (is_unique and len(indices) > 1):
            raise InputError(f"More than one column is called {name!r}. Rename all but one.")
        return indices

    def find_column(self, name: str) -> int:
        """Find the only column called ``name``."""
        return self.find_columns(name, is_unique=True)[0]


def check_size(row_count: int, column_count: int) -> None:
    """Refuse a sheet that is over the limit on rows or cells."""
    if row_count > MAX_ROWS + MAX_HEADER_ROW:  # the margin is for rows that are not data
        raise InputError(ROW_LIMIT_MESSAGE)
    if row_count * column_count > MAX_CELLS:
        raise InputError(f"The table has more cells than the limit of {MAX_CELLS:,}.")


def choose_header(candidates: Iterable[Sheet], names: Sequence[str]) -> Sheet:
    """Choose the first candidate that holds all the ``names``, or else the closest match."""
    best, best_score = Sheet([], 0), (-len(names), False, 0)
    for sheet in candidates:
        texts = list_texts(sheet.header)
        # A comment above the header may mention the columns too
        is_uncommented = bool(texts) and not texts[0].startswith("#")
        score = (-len(sheet.list_missing_names(names)), is_uncommented, len(texts))
        if score[:2] == (0, True):
            return sheet
        if score > best_score:
            best, best_score = sheet, score
    return best


def normalize_name(name: str) -> str:
    """Normalize the letter case, whitespace and Unicode form of ``name``."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def format_value(value: Value) -> str:
    """Format ``value`` as a spreadsheet displays it."""
    return value if isinstance(value, str) else f"{value:.15g}"


def list_texts(row: Iterable[Value]) -> list[str]:
    """Format the non-empty values of ``row``."""
    return [format_value(value) for value in row if value != ""]


def format_names(names: Iterable[str], max_count: int = 100) -> str:
    """Quote and join the first ``max_count`` distinct, non-empty ``names``."""
    quoted = [repr(name[:60]) for name in dict.fromkeys(names) if name]
    if len(quoted) > max_count:
        quoted[max_count:] = ["…"]
    return ", ".join(quoted) or "none"
