"""Turn a file or a data frame into the `Table` of an outcome."""

import itertools
import math
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from ..outcomes import LINES, MAX_SAMPLE_COLUMNS, Option, Outcome
from . import consistency, factors, sources
from .boundaries import ColumnNames, select_table
from .columns import ColumnParser, get_role, is_label_column
from .commands import Request, spell_error_flags, spell_flags, to_list, to_relative_path
from .layout import exclude_layout_rows
from .observations import collect_observations
from .record import FRAME_NAME, Invocation, Table
from .replicates import assign_replicate_columns
from .sheets import InputError, Sheet, format_names, normalize_name
from .workbooks import fill_merged_cells

if TYPE_CHECKING:
    import pandas as pd

type Source = str | Path | pl.DataFrame | pd.DataFrame

MIN_ROWS = 10
MIN_ROWS_WITHOUT_PREDICTOR = 6
MIN_ROWS_FOR_LINE = 5
MAX_GROUPS = 100


def read_table(
    source: Source, outcome: Outcome, keywords: dict[str, Any], invocation: Invocation | None = None
) -> Table:
    """Read the table of any outcome.

    Parameters
    ----------
    source
        A path, ``"-"`` for standard input, or a polars or pandas frame.
    outcome
        The record whose options say how each column is parsed.
    keywords
        The values of those options, by name. Other keys, and None or empty values, are ignored.
    invocation
        That of the command; None for a call in Python.

    Returns
    -------
    Table
        The usable rows, and the reason for leaving out each of the others.
    """
    with spell_error_flags(invocation):
        return _read_source(source, outcome, _normalize_options(outcome, keywords), invocation)


def _read_source(
    source: Source, outcome: Outcome, options: dict[str, Any], invocation: Invocation | None
) -> Table:
    responses = to_list(options.get(outcome.response, []))
    if not 1 <= len(responses) <= MAX_GROUPS:
        raise InputError(f"Name from 1 to {MAX_GROUPS} columns with --{outcome.response}.")
    if len(responses) > 1 and "group" in options:
        raise InputError(
            f"Give --group or several columns with --{outcome.response}, but not both."
        )
    if len(to_list(options.get("sample", []))) > MAX_SAMPLE_COLUMNS:
        raise InputError(f"Name at most {MAX_SAMPLE_COLUMNS} columns with --sample.")
    if "dose" in options and "time" in options:
        raise InputError("Give --time or --dose, but not both.")
    design = [name for name, _ in _list_design_columns(outcome, options).values()]
    names = ColumnNames(responses, design, options.get("dose", options.get(outcome.predictor)))
    sheet = sources.load_sheet(source, responses + design, options.get("sheet"))
    if invocation is None:
        path = to_relative_path(str(source)) if sources.is_file(source) else ""
        invocation = Invocation(path).redact_paths()
    request = Request(sources.get_source_name(source), outcome, options, invocation)
    if sources.is_file(source):
        sheet = select_table(sheet, names, options.get("table"))
        return _build_table(request, sheet, names)
    if "sheet" in options or "table" in options:
        raise InputError("A data frame is one table, so --sheet and --table do not apply.")
    try:
        return _build_table(request, sheet, names)
    except InputError as error:
        error.add_note(sheet.notes[0])
        raise


def _normalize_options(outcome: Outcome, keywords: dict[str, Any]) -> dict[str, Any]:
    """Keep the options that were given, as flags, values or lists of values."""
    options: dict[str, Any] = {}
    for option in outcome.options:
        value = keywords.get(option.name)
        if option.metavar is None:
            value = True if value else None
        elif option.is_list and isinstance(value, Iterable) and not isinstance(value, str):
            value = [_convert_value(option, item) for item in value]
        elif value is not None:
            value = _convert_value(option, value)
        if value not in (None, "", []):
            options[option.name] = value
        elif option.is_required and not option.is_list:
            raise InputError(f"Name a column with {option.flag}.")
    return options


def _convert_value(option: Option, value: Any) -> Any:
    try:
        converted = option.value_type(value)
    except (TypeError, ValueError):
        converted = math.nan
    if isinstance(converted, float) and not math.isfinite(converted):
        raise InputError(f"{option.flag} takes a number, and was given {value!r}.")
    return converted


def _list_design_columns(
    outcome: Outcome, options: dict[str, Any]
) -> dict[str, tuple[str, Option]]:
    """Give the name and the option of each requested column that is not a response, by its role."""
    columns = {}
    for option in outcome.options:
        if option.column_type and option.name != outcome.response:
            for index, name in enumerate(to_list(options.get(option.name, []))):
                # A column that is given to both --adjust and --linear takes the later option
                columns[get_role(option, name, index)] = name, option
    return columns


def _build_table(request: Request, sheet: Sheet, names: ColumnNames) -> Table:
    """Locate, collect and parse the requested columns of ``sheet``."""
    outcome, options = request.outcome, request.options
    is_file = request.file_name != FRAME_NAME
    design = list(map(sheet.find_column, names.design))
    fill_merged_cells(sheet, names.responses)
    responses = assign_replicate_columns(sheet, names.responses, design)
    used_indices = responses + design
    if len(set(used_indices)) < len(used_indices):
        raise InputError(
            f"A column is named twice among {format_names(names.responses + names.design)}."
        )
    units = exclude_layout_rows(sheet, responses, design) if is_file else {}

    design_columns = _list_design_columns(outcome, options)
    design_options = [option for _, option in design_columns.values()]
    label_indices = [
        index
        for index, option in zip(design, design_options, strict=True)
        if is_label_column(option, [sheet.get_cell(number, index) for number in sheet.rows])
    ]
    columns, incomplete = collect_observations(sheet, responses, design, label_indices)
    rows = [cell.row for cell in columns[0]] if columns else []
    used_names = format_names(sheet.header[index] for index in used_indices)
    # A row of successes out of a total stands for many trials
    min_rows = (
        MIN_ROWS if names.predictor and "total" not in options else MIN_ROWS_WITHOUT_PREDICTOR
    )
    if options.get("shape") in LINES:
        min_rows = MIN_ROWS_FOR_LINE
    if len(rows) < min_rows:
        raise InputError(
            f"Too few rows: {len(rows)} have values in {used_names}, and {min_rows} are needed."
        )

    parser = ColumnParser(sheet.separator, units, notes=[f"Columns: {used_names}.", *sheet.notes])
    response_option = next(option for option in outcome.options if option.name == outcome.response)
    response_name = columns[0][0].column
    if len(names.responses) > 1:
        response_name = outcome.wide_response_name
        parser.data["group"], parser.names["group"] = [cell.column for cell in columns[0]], "group"
        parser.notes.append("Each measured column is a group, and each of its values is a row.")
    consistency.check_whole_numbers(request, columns[0], sheet.separator)
    parser.add_column(response_option, columns[0], outcome.response, response_name)
    cells = {outcome.response: columns[0]}
    for role, option, column in zip(design_columns, design_options, columns[1:], strict=True):
        name = column[0].column
        role = get_role(option, name) if role.startswith("adjust") else role  # the file's spelling
        parser.add_column(option, column, role, name)
        cells[role] = column
    if "x_log10" in options:
        parser.convert_logarithms("x", cells["x"])
    data = parser.data
    consistency.check_columns(request, cells, data)
    if outcome.default_group:
        data.setdefault("group", [outcome.default_group] * len(rows))
    groups, levels = (sorted(set(data.get(role, []))) for role in ("group", "by"))
    if len(groups) > MAX_GROUPS:
        name = parser.names["group"]
        raise InputError(f"Column {name!r} has {len(groups)} groups; the limit is {MAX_GROUPS}.")
    if len(groups) * len(levels) > MAX_GROUPS:
        raise InputError(
            f"{len(groups)} groups and {len(levels)} levels of {parser.names['by']!r} make more "
            f"than {MAX_GROUPS} combinations, which is the limit."
        )

    frame = pl.DataFrame({role: data[role] for role in [*outcome.columns, *data] if role in data})
    labels = pl.DataFrame()
    if "independent" not in options:
        labels = factors.encode_label_columns(sheet, used_indices, rows)
    sort_keys = [pl.lit(key) for key in (*frame, *labels, pl.Series(rows))]
    order = frame.select(pl.arg_sort_by(sort_keys)).to_series()
    return Table(
        frame[order],
        parser.names,
        request.file_name,
        incomplete=sorted(set(itertools.chain(*incomplete.values()))),
        origin=parser.origin,
        rows=[rows[index] for index in order],
        labels=labels[order] if labels.width else labels,
        reference=_find_reference(options.get("reference"), groups, "group"),
        by_reference=_find_reference(options.get("by_reference"), levels, "level"),
        independent="independent" in options,
        shape=options.get("shape"),
        options=options,
        sheet=sheet.name,
        notes=[spell_flags(note, request.invocation) for note in parser.notes],
        left_out=sheet.excluded | incomplete,
        outcome=outcome,
        invocation=request.invocation,
    )


def _find_reference(label: str | None, labels: list[str], noun: str) -> str | None:
    if label is None:
        return None
    if matches := [other for other in labels if normalize_name(other) == normalize_name(label)]:
        return label if label in matches else matches[0]
    raise InputError(
        f"No {noun} {label!r} to take as the reference. "
        f"{noun.capitalize()}s found: {format_names(labels)}."
    )
