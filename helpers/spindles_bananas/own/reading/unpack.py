"""Unpack a workbook's visible sheets, in a subprocess.

Calamine allocates the bounding rectangle of a sheet's cells, and aborts the process if that fails.
In the caller's process, one cell far from the table could therefore kill a notebook's kernel.
"""

import contextlib
import datetime as dt
import gc
import io
import math
import os
import pickle
import re
import sys
import zipfile
from typing import Any
from xml.etree import ElementTree

MAX_UNPACKED_MEGABYTES = 150
MAX_MEMORY_MEGABYTES = 700
MAX_CPU_SECONDS = 30

CellIndex = tuple[int, int]
#: A sheet's rows, the corners of its merged ranges, and its uncalculated formulas, indexed from 0
Grid = tuple[list[list[str | float]], list[tuple[CellIndex, CellIndex]], list[CellIndex]]

_FORMULA = re.compile(
    rb'<c r="([A-Z]+)(\d+)"([^<>]*)>\s*<f\b[^<>]*(?:/>|>[^<]*</f>)\s*(<v ?/>|<v>0?</v>|)\s*</c>'
)


def _unpack_sheets(content: bytes, sheet_name: str | None, max_cells: int) -> dict[str, Grid] | str:
    """Return the visible sheets by name, or the reason for a refusal."""
    import python_calamine as calamine

    archive = zipfile.ZipFile(io.BytesIO(content)) if content.startswith(b"PK") else None
    part_sizes = {part.filename: part.file_size for part in archive.infolist()} if archive else {}
    if sum(part_sizes.values()) > MAX_UNPACKED_MEGABYTES * 10**6:
        return f"unpacks to more than the limit of {MAX_UNPACKED_MEGABYTES} MB"
    is_xlsx, is_ods = "xl/workbook.xml" in part_sizes, "content.xml" in part_sizes
    book = calamine.load_workbook(io.BytesIO(content))
    visible = [
        sheet.name
        for sheet in book.sheets_metadata
        if sheet.visible == calamine.SheetVisibleEnum.Visible
        and sheet.typ == calamine.SheetTypeEnum.WorkSheet
    ]
    selected = [
        title
        for title in visible
        if not sheet_name or title.strip().lower() == sheet_name.strip().lower()
    ]
    if sheet_name and not selected:
        return f"has no visible sheet {sheet_name!r}. Sheets found: {', '.join(map(repr, visible))}"
    grids: dict[str, Grid] = {}
    cell_count = 0
    for title in selected:
        formulas = _find_uncalculated_formulas(archive, title) if archive and is_xlsx else []
        sheet = book.get_sheet_by_name(title, load_merged_cells=not is_ods)
        bottom, right = sheet.end or (0, 0)
        cell_count += (bottom + 1) * (right + 1)
        if cell_count > max_cells:
            return (
                f"has more cells than the limit of {max_cells:,}: sheet {title!r} reaches row "
                f"{bottom + 1:,} and column {right + 1:,}. Delete any stray cells, or use --sheet"
            )
        rows: list[list[Any]] = sheet.to_python(skip_empty_area=False, preserve_errors=True)
        for row in rows:
            row[:] = [cell if type(cell) is str else _convert_cell(cell) for cell in row]
        grids[title] = rows, [] if is_ods else sheet.merged_cell_ranges, formulas
    return grids


def _find_uncalculated_formulas(archive: zipfile.ZipFile, title: str) -> list[CellIndex]:
    """Find the formulas that a program wrote without a result.

    Calamine returns these as empty cells, or as the placeholder 0 that some programs write.
    """
    book = archive.read("xl/workbook.xml")
    sheets = {sheet.get("name"): sheet for sheet in ElementTree.XML(book).findall(".//{*}sheet")}
    sheet_id = next(value for key, value in sheets[title].items() if key.endswith("}id"))
    relations = ElementTree.XML(archive.read("xl/_rels/workbook.xml.rels"))
    target = next(item.attrib["Target"] for item in relations if item.get("Id") == sheet_id)
    xml = archive.read(target[1:] if target.startswith("/") else f"xl/{target}")
    indices = []
    for letters, row, attributes, value in _FORMULA.findall(xml) if b"<f" in xml else []:
        is_placeholder = value == b"<v>0</v>" and b'fullCalcOnLoad="1"' in book
        if is_placeholder or not value or (b"0" not in value and b't="str"' not in attributes):
            column = sum((letter - 64) * 26**i for i, letter in enumerate(letters[::-1]))
            indices.append((int(row) - 1, column - 1))
    return indices


def _convert_cell(cell: Any) -> str | float:
    """Convert a finite number to float, and any other value to text."""
    if type(cell) in (float, int) and math.isfinite(cell):
        return float(cell)
    if isinstance(cell, dt.timedelta):
        minutes, seconds = divmod(round(abs(cell.total_seconds()), 3), 60)
        clock = f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}".removesuffix(".000")
        return f"-{clock}" if cell.days < 0 else clock
    return str(cell).upper() if isinstance(cell, bool) else str(getattr(cell, "value", cell))


def _main() -> None:
    gc.disable()  # there are no reference cycles, and collection doubles the run time
    limits = {"CORE": 0, "CPU": MAX_CPU_SECONDS, "AS": MAX_MEMORY_MEGABYTES * 10**6}
    for name, limit in limits.items():
        with contextlib.suppress(ImportError, ValueError):  # only Linux supports every limit
            import resource

            resource.setrlimit(getattr(resource, f"RLIMIT_{name}"), (limit, limit))
    try:
        response = pickle.dumps(_unpack_sheets(*pickle.load(sys.stdin.buffer)))
    except ImportError:
        raise
    except BaseException as error:  # a panic in calamine is not an Exception
        if isinstance(error, MemoryError) or "limit exceeded" in str(error):
            os._exit(2)
        message = "is damaged, or is not a workbook. Open it in a spreadsheet and save it again"
        is_encrypted = type(error).__name__ == "PasswordError"
        response = pickle.dumps(
            "has a password. Save a copy without it" if is_encrypted else message
        )
    sys.stdout.buffer.write(response)


if __name__ == "__main__":
    _main()
