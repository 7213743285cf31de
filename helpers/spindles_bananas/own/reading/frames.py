"""Convert a polars or pandas frame to a sheet.

The frame's own CSV writer formats the cells, so they parse as that file's would, and floats
round-trip exactly.
"""

import csv
import io
import sys
from typing import Any

import polars as pl

from .sheets import InputError, Sheet, check_size


def read_frame(frame: Any) -> Sheet:
    """Convert ``frame`` to a sheet whose first note says how its rows are numbered."""
    pandas = sys.modules.get("pandas")  # a pandas frame implies that pandas is imported
    is_pandas = pandas is not None and isinstance(frame, pandas.DataFrame)
    if not is_pandas and not isinstance(frame, pl.DataFrame):
        raise TypeError(f"file must be a path or a DataFrame, not {type(frame).__name__}.")
    check_size(*frame.shape)
    numbers, note = range(len(frame)), "Rows are numbered by position, from 0."
    if is_pandas:
        if frame.index.dtype.kind in "iu" and frame.index.is_unique and not frame.index.hasnans:
            numbers, note = frame.index.tolist(), "Rows are numbered by the frame's index."
        levels = [name for name in frame.index.names if name is not None and name not in frame]
        frame = frame.reset_index(levels) if levels else frame
        text = frame.to_csv(index=False, header=False, lineterminator="\r\n")
    else:
        text = _write_polars_csv(frame)
    sheet = Sheet(list(map(_format_column_name, frame.columns)), -1, ",", notes=[note])
    try:
        for number, row in zip(numbers, csv.reader(io.StringIO(text, newline="")), strict=False):
            sheet.rows[number] = [cell.strip() for cell in row]
    except csv.Error:
        limit = csv.field_size_limit()
        raise InputError(f"A cell is longer than the limit of {limit:,} characters.") from None
    return sheet


def _write_polars_csv(frame: pl.DataFrame) -> str:
    unsupported = [
        pl.Series(column.name, [None if v is None else str(v) for v in column.to_list()], pl.String)
        for column in frame
        if column.dtype.is_nested() or column.dtype in (pl.Duration, pl.Binary, pl.Object)
    ]
    return frame.with_columns(unsupported).fill_nan(None).write_csv(include_header=False)


def _format_column_name(name: Any) -> str:
    """Format a name of any type, with a space between the levels of a pandas MultiIndex."""
    return " ".join(map(str, name if isinstance(name, tuple) else [name])).strip()
