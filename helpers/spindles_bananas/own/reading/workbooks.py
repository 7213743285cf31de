"""Find the visible sheet of a workbook that holds the requested columns."""

import pickle
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from . import sheets
from .sheets import InputError, Sheet, Value, choose_header, format_names, format_value
from .unpack import MAX_CPU_SECONDS, MAX_MEMORY_MEGABYTES, Grid


def read_workbook(
    content: bytes, file_name: str, names: Sequence[str], sheet_name: str | None
) -> Sheet:
    """Choose the best header and, if it holds all the ``names``, read the rows around it."""
    grids = _unpack_in_subprocess(content, file_name, sheet_name)
    headers = [choose_header(_list_headers(title, grid[0]), names) for title, grid in grids.items()]
    matches = [sheet for sheet in headers if not sheet.list_missing_names(names)]
    if not matches:
        return choose_header(headers, names)
    if len(matches) > 1:
        titles = format_names(sheet.name or "" for sheet in matches)
        raise InputError(f"Sheets {titles} all hold these columns. Choose one with --sheet.")

    sheet = matches[0]
    rows, merged_ranges, uncalculated = grids[sheet.name or ""]
    for (top, left), (bottom, right) in merged_ranges:
        sheet.merged_ranges.append((top + 1, bottom + 1, left, right))
    for i, j in uncalculated:
        if i < len(rows) and j < len(rows[i]) and not rows[i][j]:
            rows[i][j] = sheets.UNCALCULATED
    for number, row in enumerate(rows, 1):
        if number != sheet.header_row:
            sheet.add_row(number, row)
    return sheet


def fill_merged_cells(sheet: Sheet, response_names: Sequence[str]) -> None:
    """Copy a merged response name to each of its columns, and a merged label to its rows."""
    responses = {sheet.header[sheet.find_columns(name)[0]] for name in response_names}
    for top, bottom, left, right in sorted(sheet.merged_ranges):
        name = sheet.header[left] if left < len(sheet.header) else ""
        if name in responses:  # a merged measurement is one observation, and is not copied
            if top == sheet.header_row:
                for index in range(left, min(right + 1, len(sheet.header))):
                    sheet.header[index] = name
        elif name and top in sheet.rows:
            for number in range(top + 1, bottom + 1):
                if number in sheet.rows:
                    sheet.rows[number][left] = sheet.rows[top][left]


def _list_headers(title: str, rows: list[list[Value]]) -> Iterator[Sheet]:
    for number, row in enumerate(rows[: sheets.MAX_HEADER_ROW], 1):
        yield Sheet([format_value(cell).strip() for cell in row], number, name=title)


def _unpack_in_subprocess(
    content: bytes, file_name: str, sheet_name: str | None
) -> dict[str, Grid]:
    command = [sys.executable, "-P", str(Path(__file__).with_name("unpack.py"))]
    request = pickle.dumps((content, sheet_name, sheets.MAX_CELLS))
    process = subprocess.run(command, input=request, capture_output=True, check=False)
    if process.returncode == 1:  # an uncaught exception, which the workbook did not cause
        raise RuntimeError(process.stderr.decode(errors="replace"))
    if process.returncode:
        raise InputError(
            f"{file_name!r} needs more than the limit of {MAX_MEMORY_MEGABYTES} MB or "
            f"{MAX_CPU_SECONDS} s to open. Delete any stray cells far from the table, or save the "
            "sheet as CSV."
        )
    response = pickle.loads(process.stdout)
    if isinstance(response, str):
        raise InputError(f"{file_name!r} {response}.")
    return response
