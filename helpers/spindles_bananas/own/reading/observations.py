"""Collect the cells of each observation, and list the rows with missing values."""

import itertools
import re
from collections import Counter

from . import values
from .sheets import MAX_ROWS, ROW_LIMIT_MESSAGE, Cell, InputError, Sheet, format_value

_SUMMARY_LABEL = re.compile(
    r"(?:(?:grand |sub)?totals?|sum|means?|averages?|median|sd|std ?dev|results|summary)"
    r"(?: (?:of )?(?P<subject>.+?))?:?",
    re.I,
)


def collect_observations(
    sheet: Sheet, responses: list[int], design: list[int], label_indices: list[int]
) -> tuple[list[list[Cell]], dict[str, list[int]]]:
    """Take one observation from each response cell that has a value in every ``design`` column.

    Returns the column of responses followed by the design's columns, and the incomplete rows by
    reason. In the columns at ``label_indices``, "-" and "Na" are labels and not missing values.
    """
    measured = [n for n in sheet.rows if values.has_measurement(sheet.get_values(n, responses))]
    for index in design:
        _check_filled_down([sheet.get_cell(number, index) for number in measured])
    observations: list[list[Cell]] = []
    incomplete: dict[str, list[int]] = {}
    for number in sheet.rows:
        design_cells = [sheet.get_cell(number, index) for index in design]
        response_cells = [sheet.get_cell(number, index) for index in responses]
        missing = [
            cell
            for index, cell in zip(design, design_cells, strict=True)
            if values.is_missing(cell.value, is_label=index in label_indices)
        ][:1]
        if not missing:
            missing = [cell for cell in response_cells if values.is_missing(cell.value)]
            observations += [[c, *design_cells] for c in response_cells if c not in missing]
        for name in dict.fromkeys(cell.column for cell in missing):
            incomplete.setdefault(f"no value in {name!r}", []).append(number)
        if len(observations) > MAX_ROWS:
            raise InputError(ROW_LIMIT_MESSAGE)
    _check_summary_rows(sheet, {cells[0].row for cells in observations}, responses + design)
    return [list(column) for column in zip(*observations, strict=True)], incomplete


def _check_filled_down(column: list[Cell]) -> None:
    """Refuse a column in which most values are followed by an empty cell."""
    blanks = [b for a, b in itertools.pairwise(column) if a.value != "" and b.value == ""]
    if blanks and 2 * len(blanks) >= sum(cell.value != "" for cell in column):
        raise InputError(
            f"Row {blanks[0].row}, column {blanks[0].column!r} is empty, as if each value were "
            "written once above its repeats. Fill in every row, with NA where it is unknown."
        )


def _check_summary_rows(sheet: Sheet, used_rows: set[int], used_indices: list[int]) -> None:
    """Refuse a label such as "Total" or "Mean of wt" that occurs once, or among numbers.

    An unused row between used ones is checked too, since it may be the title of a summary.
    """
    first_row, last_row = min(used_rows, default=0), max(used_rows, default=-1)
    rows = [number for number in sheet.rows if first_row <= number <= last_row]
    for index in range(max(used_indices) + 1):
        column = [format_value(sheet.get_value(number, index)) for number in rows]
        counts = Counter(column)
        matches = filter(None, map(_SUMMARY_LABEL.fullmatch, counts))
        labels = [match[0] for match in matches if not match["subject"] or counts[match["subject"]]]
        used_values = {format_value(sheet.get_value(number, index)) for number in used_rows}
        other_values = used_values - {"", *labels}
        for label in labels:
            number = rows[column.index(label)]
            is_row_label = index in used_indices or not any(sheet.rows[number][:index])
            is_among_numbers = other_values and all(map(str.isdigit, other_values))
            if (counts[label] == 1 and is_row_label) or is_among_numbers:
                raise InputError(
                    f"Row {number} is labelled {label!r}, and may be a summary "
                    "of other rows. Delete it, or rename it if it is an observation."
                )
