"""Load a file, a pipe or a data frame as the sheet that holds the requested columns."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .frames import read_frame
from .record import FRAME_NAME
from .sheets import InputError, Sheet, format_names
from .text import read_text
from .workbooks import read_workbook

MAX_BYTES = 20 * 10**6
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def is_file(source: Any) -> bool:
    """Test whether ``source`` is a path, as opposed to a data frame."""
    return isinstance(source, str | os.PathLike)


def get_source_name(source: Any) -> str:
    """Get the name of ``source`` for messages, without its directory."""
    if not is_file(source):
        return FRAME_NAME
    return "standard input" if str(source) in ("-", "/dev/stdin") else Path(source).name


def load_sheet(source: Any, names: Sequence[str], sheet_name: str | None) -> Sheet:
    """Load the rows below the first header that holds all the ``names``."""
    file_name = get_source_name(source)
    location = repr(file_name)
    if not is_file(source):
        sheet, location = read_frame(source), "the data frame"
    elif (content := _read_bytes(source)).startswith(_WORKBOOK_SIGNATURES):
        sheet = read_workbook(content, file_name, names, sheet_name)
        if not sheet_name:
            location = f"the visible sheets of {location}"
    elif sheet_name:
        raise InputError(f"{location} is not a workbook, so it has no sheet {sheet_name!r}.")
    else:
        sheet = read_text(content, file_name, names)
    if missing := " or ".join(map(repr, sheet.list_missing_names(names))):
        raise InputError(
            f"No column {missing} in {location}. Columns found: {format_names(sheet.header, 30)}."
        )
    return sheet


def _read_bytes(file: str | Path) -> bytes:
    path = Path(file).expanduser()
    try:
        if str(file) == "-":
            content = sys.stdin.buffer.read(MAX_BYTES + 1)
        else:
            with path.open("rb") as stream:
                content = stream.read(MAX_BYTES + 1)
    except FileNotFoundError:
        directory = str(path.absolute().parent)
        raise InputError(
            f"There is no file {path.name!r} in the directory {directory!r}."
        ) from None
    except OSError as error:
        raise InputError(f"Cannot read {str(path)!r}: {error.strerror}.") from None
    if len(content) > MAX_BYTES:
        name = get_source_name(file)
        raise InputError(f"{name!r} is larger than the limit of {MAX_BYTES // 10**6} MB.")
    return content
