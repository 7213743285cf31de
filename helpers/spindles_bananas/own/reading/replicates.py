"""Find the adjacent columns of replicates under one name, as in Prism's layout."""

import itertools
import re
from collections.abc import Sequence

from . import values
from .sheets import InputError, Sheet, Value, format_value

_REPLICATE_SUFFIX = re.compile(r"\d+|\b[A-Z](?=\d|\b)")
_GENERATED_NAME = re.compile(r"(Unnamed: |__UNNAMED__|.*_duplicated_)\d+")


def assign_replicate_columns(sheet: Sheet, names: Sequence[str], design: list[int]) -> list[int]:
    """Return the indices of all columns under ``names``, and write those names in the header.

    ``design`` holds the indices of the other requested columns.
    """
    named = [sheet.find_columns(name) for name in names]
    starts = [indices[0] for indices in named]
    unnamed = {start: _find_unnamed_columns(sheet, start, starts + design) for start in starts}
    # A few numbers beside a column, such as each group's mean, do not make a layout of replicates
    has_replicates = any(len(indices) > 1 for indices in named) or any(
        _count_measurements(sheet, start + 1) > _count_measurements(sheet, start) / 2
        for start in starts
        if start + 1 in unnamed[start]
    )
    if has_replicates:
        _check_left_aligned(sheet, min(starts), design)
    responses = []
    for indices in named:
        name, candidates = sheet.header[indices[0]], unnamed[indices[0]]
        accepted = _filter_replicates(sheet, indices[-1], candidates) if has_replicates else []
        columns = sorted(indices + accepted)
        for index in columns:
            sheet.header[index] = name
        if len(columns) > 1:
            sheet.notes.append(f"Columns {_format_columns(columns)} are replicates of {name!r}.")
        if rejected := [index for index in candidates if index not in accepted]:
            sheet.notes.append(
                f"Unnamed columns beside {name!r} were not read: {_format_columns(rejected)}. "
                "If they are replicates, repeat the name above them."
            )
        responses += columns
    return responses


def is_replicate_header(sheet: Sheet, number: int, responses: list[int], design: list[int]) -> bool:
    """Test whether row ``number`` labels the replicates, as in ``Y1, Y2, Y3`` or ``1, 2, 3``.

    Raises `InputError` if its labels name different quantities, as in ``Mean, SD, N``.
    """
    groups = [
        list(map(format_value, sheet.get_values(number, indices)))
        for _, indices in itertools.groupby(sorted(responses), sheet.header.__getitem__)
    ]
    groups = [labels for labels in groups if len(labels) > 1]
    if not groups or values.has_measurement(sheet.get_values(number, design)):
        return False
    if all(map(_is_numbering, groups)) or _is_numbering(list(itertools.chain(*groups))):
        # Alone, a row of 1, 2 is as likely to be counts
        return not any(sheet.get_values(number, design)) and (bool(design) or len(responses) > 2)
    cells = sheet.get_values(number, responses)
    if values.has_measurement(cells) or all(map(values.is_missing, cells)):
        return False
    for labels in groups:
        if len({_REPLICATE_SUFFIX.sub("", label) for label in labels if label}) > 1:
            raise InputError(
                f"Row {number} labels the columns under one name as {', '.join(map(repr, labels))}, "
                "so they may not be replicates. Give each column a name of its own in one header row."
            )
    return any(len(set(labels) - {""}) > 1 for labels in groups)


def _is_numbering(labels: list[str], first: int = 1) -> bool:
    return labels == [str(first + i) for i in range(len(labels))]


def _find_unnamed_columns(sheet: Sheet, start: int, requested: list[int]) -> list[int]:
    """Find the non-empty columns without a name between ``start`` and the next name.

    What pandas or polars substitutes for a blank or repeated name, such as "wt.1", is no name.
    """
    name, unnamed = sheet.header[start], []
    for index, text in enumerate(sheet.header[start + 1 :], start + 1):
        is_renumbered = text == f"{name}.{index - start}" and not values.is_measurement(name)
        if text == name:
            continue
        if index in requested or (
            text and not is_renumbered and not _GENERATED_NAME.fullmatch(text)
        ):
            break
        if _list_present_values(sheet, index):
            unnamed.append(index)
    return unnamed


def _check_left_aligned(sheet: Sheet, start: int, design: list[int]) -> None:
    """Refuse a name that may be centred above its replicates, as in ``Dose,,wt,,,ko,``."""
    named = [index for index in range(start) if sheet.header[index]]
    if start == 0 or sheet.header[start - 1] or (named and named[-1] not in design):
        return
    texts = list(map(format_value, _list_present_values(sheet, start - 1)))
    is_row_index = start == 1 and (_is_numbering(texts) or _is_numbering(texts, first=0))
    if values.has_measurement(texts) and not is_row_index:
        raise InputError(
            f"Column {start} has numbers but no name, and may belong to {sheet.header[start]!r}. "
            "Name it, or write each name above the first of its replicates."
        )


def _filter_replicates(sheet: Sheet, last_named: int, candidates: list[int]) -> list[int]:
    """Keep the columns of measurements, stopping at an empty column after the header's last name."""
    accepted: list[int] = []
    for index in candidates:
        if index > max([last_named, *accepted]) + 1 and not any(sheet.header[index:]):
            break
        if _count_measurements(sheet, index) >= len(_list_present_values(sheet, index)) / 2:
            accepted.append(index)
    return accepted


def _list_present_values(sheet: Sheet, index: int) -> list[Value]:
    column = (row[index] for row in sheet.rows.values() if index < len(row))
    return [value for value in column if not values.is_missing(value)]


def _count_measurements(sheet: Sheet, index: int) -> int:
    return sum(map(values.is_measurement, _list_present_values(sheet, index)))


def _format_columns(indices: list[int]) -> str:
    return ", ".join(str(index + 1) for index in indices)
