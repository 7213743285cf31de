"""Find where each table in a sheet ends, and select one of the tables."""

import dataclasses
import itertools
import re
from collections.abc import Sequence
from typing import NamedTuple

from . import values
from .sheets import InputError, Sheet, Value, format_value, list_texts, normalize_name

MAX_LISTED_TABLES = 10
MAX_TITLE_LENGTH = 60
REPEATED_HEADER = "the header again"

_PAGINATION = re.compile(
    r"\bpage:? ?\d+(?: ?(?:of|/) ?\d+)?|\bcont(?:inued|'?d)\b|\(cont\.?\)|^- ?\d+ ?-$"
)


class ColumnNames(NamedTuple):
    """The requested columns: the responses, all others, and the predictor among those others."""

    responses: list[str]
    design: list[str]
    predictor: str | None


class _RowClassifier:
    """Classify the rows of one table by the columns of its header."""

    def __init__(self, sheet: Sheet, names: ColumnNames) -> None:
        self.sheet = sheet
        self.responses = [i for name in names.responses for i in sheet.find_columns(name)]
        self.predictor = sheet.find_column(names.predictor) if names.predictor else None
        self.others = [sheet.find_column(name) for name in names.design if name != names.predictor]
        # The first rows show the format of times, as in "Day 2" or "Apr 3, 2024"
        first_rows = itertools.islice(filter(self.has_measurement, sheet.rows), 3)
        self.time_formats = {_mask_words(self.get_time(number)) for number in first_rows}
        self.observations = list(filter(self.is_observation, sheet.rows))
        self.labels = {(i, sheet.get_value(n, i)) for n in self.observations for i in self.others}

    def get_time(self, number: int) -> str:
        if self.predictor is None:
            return ""
        return format_value(self.sheet.get_value(number, self.predictor))

    def has_time(self, number: int) -> bool:
        if re.match(r"[-+−<>]?[.,]?\d", text := self.get_time(number)):
            return True
        return "0" in (time_format := _mask_words(text)) and time_format in self.time_formats

    def has_response(self, number: int) -> bool:
        return bool(list_texts(self.sheet.get_values(number, self.responses)))

    def has_measurement(self, number: int) -> bool:
        return values.has_measurement(self.sheet.get_values(number, self.responses))

    def is_observation(self, number: int) -> bool:
        return self.has_measurement(number) and (self.predictor is None or self.has_time(number))

    def is_data(self, number: int) -> bool:
        """Test whether a row may be an observation, even one with a missing or mistyped value."""
        if self.has_time(number):
            return True
        if self.has_measurement(number) and values.is_missing(self.get_time(number)):
            return True
        return any(
            values.is_missing(value) or (index, value) in self.labels
            for index in self.responses + self.others
            if (value := self.sheet.get_value(number, index)) != ""
        )

    def is_other_header(self, number: int) -> bool:
        """Test whether a row has several names, one of them in a response column."""
        if self.is_data(number) or self.has_measurement(number):
            return False
        return self.has_response(number) and len(list_texts(self.sheet.rows[number])) > 1

    def repeats_column_name(self, number: int) -> bool:
        return not _normalize_row(self.sheet.header).isdisjoint(
            _normalize_row(self.sheet.rows[number])
        )

    def resembles_title(self, number: int) -> bool:
        """Test whether a row above a header is a title, even if it could be data or a comment.

        It is if it differs from a line of this table's title only in its numbers, or if an empty
        row precedes it in a table that is not double-spaced.
        """
        rows, preamble = self.sheet.rows, self.sheet.preamble
        first_row = min(self.observations, default=self.sheet.header_row)
        if number <= first_row or values.is_horizontal_rule(rows[number]):
            return False
        if values.is_comment(rows[number]):
            return any(map(values.is_comment, preamble)) and not self.has_measurement(number)
        template = _mask_numbers(rows[number])
        if template in map(_mask_numbers, preamble):
            return template != _mask_numbers(rows.get(first_row, []))
        return number - 1 not in rows and first_row + 1 in rows


def select_table(sheet: Sheet, names: ColumnNames, selector: str | None) -> Sheet:
    """Return one table of ``sheet``, with the rows outside it listed in ``excluded``.

    ``selector`` is a table's number, counted from 1, or its title. It may be None if only one
    table holds the requested columns.
    """
    sections = _split_tables(sheet, names)
    tables = [section for section in sections if section.rows] or sections[:1]
    titles = _choose_titles(tables)
    descriptions = [
        f"table {index + 1}, {repr(title) if title else 'untitled'} "
        f"(rows {table.header_row}–{max(table.rows, default=table.header_row)})"
        for index, (table, title) in enumerate(zip(tables, titles, strict=True))
    ]
    index = _find_table_index(titles, descriptions, selector)
    table = tables[index]
    listed = {table.header_row, *table.rows, *itertools.chain(*table.excluded.values())}
    table.exclude_rows({sheet.header_row, *sheet.rows} - listed, "outside the selected table")
    if len(tables) > 1:
        table.notes.append(f"Of {len(tables)} tables, this is {descriptions[index]}.")
    return table


def _split_tables(sheet: Sheet, names: ColumnNames) -> list[Sheet]:
    """Split the rows at each header, and join the pages that only a page break separates."""
    tables: list[Sheet] = []
    trailer: list[int] = []  # the rows between the end of a page and the next header
    stop_row = max(sheet.rows, default=sheet.header_row) + 1
    for start, stop in itertools.pairwise(
        [sheet.header_row, *_find_headers(sheet, names), stop_row]
    ):
        rows = {n: sheet.rows[n] for n in range(start + 1, stop) if n in sheet.rows}
        page = dataclasses.replace(sheet, header_row=start, rows=rows, excluded={})
        if tables:
            page.header = list(map(format_value, sheet.rows[start]))
            page.preamble = [sheet.rows[number] for number in trailer]
        if tables and _is_page_break(tables[-1], page):
            tables[-1].exclude_rows(trailer, "a page heading")
            tables[-1].exclude_rows([start], REPEATED_HEADER)
            page.preamble = tables[-1].preamble
        else:
            if trailer:
                _exclude_trailer(tables[-1], trailer)
            tables.append(dataclasses.replace(page, rows={}))
        trailer = _find_trailer(_RowClassifier(page, names), precedes_header=stop < stop_row)
        tables[-1].rows.update(rows)
    if trailer:
        _exclude_trailer(tables[-1], trailer)
    return tables


def _exclude_trailer(table: Sheet, trailer: list[int]) -> None:
    first_line = _format_line(table.rows[trailer[0]], table.separator)[:MAX_TITLE_LENGTH]
    reason = f"a block below the table, starting with {first_line!r}"
    table.exclude_rows(range(trailer[0], trailer[-1] + 1), reason)


def _find_headers(sheet: Sheet, names: ColumnNames) -> list[int]:
    """Find the rows below the first header that also hold all the requested names."""
    classifier = _RowClassifier(sheet, names)
    observations, index = set(classifier.observations), classifier.responses[0]
    required = _normalize_row(names.responses + names.design)
    return [
        number
        for number, row in sheet.rows.items()
        # A header is classified as an observation if its names are numbers
        if number not in observations
        or format_value(sheet.get_value(number, index)) == sheet.header[index]
        if not values.is_comment(row) or row[0] == sheet.header[0]
        if required <= _normalize_row(row)
    ]


def _is_page_break(table: Sheet, page: Sheet) -> bool:
    """Test whether ``page`` repeats the header of ``table``, under no title or the same one."""
    pairs = itertools.zip_longest(table.header, page.header, fillvalue="")
    if any(normalize_name(first) != normalize_name(second) for first, second in pairs):
        return False
    old_titles, new_titles = _normalize_titles(table), _normalize_titles(page)
    return not new_titles or (
        set(new_titles) <= set(old_titles) and new_titles[-1] == old_titles[-1]
    )


def _find_trailer(classifier: _RowClassifier, precedes_header: bool) -> list[int]:
    """Find the rows after the end of a table."""
    rows, observations = classifier.sheet.rows, classifier.observations
    numbers, end = list(rows), len(rows)
    if precedes_header:
        for index in reversed(range(len(numbers))):
            if classifier.resembles_title(numbers[index]):
                end = index
            elif classifier.is_observation(numbers[index]):
                break
    elif not observations:
        return []
    first_row = min(observations, default=0)
    last_row = max(set(observations).intersection(numbers[:end]), default=0)
    for index, number in enumerate(numbers[:end]):
        is_markup = values.is_comment(rows[number]) or values.is_horizontal_rule(rows[number])
        if number <= first_row or is_markup or classifier.is_data(number):
            continue
        pair = numbers[index : index + 2]
        if _starts_other_table(classifier, pair, last_row):
            return numbers[index:]
        if number > last_row and (precedes_header or _starts_block(classifier, pair)):
            return numbers[index:]
    return numbers[end:]


def _starts_other_table(classifier: _RowClassifier, pair: list[int], last_row: int) -> bool:
    """Test whether a ``pair`` of rows starts a table of other columns."""
    rows, first, second = classifier.sheet.rows, pair[0], pair[-1]
    if classifier.is_other_header(first):
        return first != second and classifier.repeats_column_name(first)
    if len(list_texts(rows[first])) > 1 or not classifier.is_other_header(second):
        return False
    # Without an empty row above them, the two may be notes in the middle of the table
    return first - 1 not in rows or first > last_row or classifier.repeats_column_name(second)


def _starts_block(classifier: _RowClassifier, pair: list[int]) -> bool:
    """Test whether a ``pair`` of rows below the data starts notes or results, and is no typo."""
    previous = classifier.sheet.rows.get(pair[0] - 1)
    if previous and not values.is_horizontal_rule(previous) and not values.is_comment(previous):
        return False
    if classifier.has_measurement(pair[0]):  # a list of results has a new name in each row
        keys = list(map(classifier.get_time, pair))
        return len(set(keys)) == 2 and not re.search(r"\d", keys[0])
    return not (
        len(pair) == 1 and classifier.predictor is None and classifier.has_response(pair[0])
    )


def _choose_titles(tables: list[Sheet]) -> list[str]:
    """For each table, choose the nearest line above it that not all the tables have."""
    preambles = [[_format_line(row, table.separator) for row in table.preamble] for table in tables]
    shared = set(preambles[0]).intersection(*preambles) if len(tables) > 1 else set()
    candidates = [[line for line in lines if line not in shared] for lines in preambles]
    return [lines[-1][:MAX_TITLE_LENGTH] if lines else "" for lines in candidates]


def _find_table_index(titles: list[str], descriptions: list[str], selector: str | None) -> int:
    listed = "; ".join(descriptions[:MAX_LISTED_TABLES])
    if len(titles) > MAX_LISTED_TABLES:
        listed += "; …"
    if selector is None:
        if len(titles) == 1:
            return 0
        raise InputError(
            f"{len(titles)} tables hold these columns: {listed}. Choose one by its number or "
            "title, as in --table 1. If they are one table, delete the titles and headers between."
        )
    if selector.isdecimal() and 1 <= int(selector) <= len(titles):
        return int(selector) - 1
    key = normalize_name(selector)
    matches = [i for i, title in enumerate(titles) if key == normalize_name(title)]
    if not matches and not selector.isdecimal():
        matches = [i for i, title in enumerate(titles) if key in normalize_name(title)]
    if len(matches) != 1:
        raise InputError(f"--table {selector!r} matches {len(matches)} tables. Found: {listed}.")
    return matches[0]


def _normalize_titles(sheet: Sheet) -> list[str]:
    """Normalize the lines above a header, without page numbers or "continued"."""
    lines = [_PAGINATION.sub("", normalize_name(_format_line(row))) for row in sheet.preamble]
    return [line.strip(" #,:;()[].") for line in lines if re.search(r"[^\W_]", line)]


def _normalize_row(row: Sequence[Value]) -> set[str]:
    return set(map(normalize_name, list_texts(row)))


def _format_line(row: Sequence[Value], separator: str = "") -> str:
    return " ".join((separator.strip() or " ").join(list_texts(row)).split())


def _mask_numbers(row: Sequence[Value]) -> str:
    """Join the cells of ``row``, with each number replaced by "0"."""
    return re.sub(r"\d[\d.,]*", "0", _format_line(row))


def _mask_words(text: str) -> str:
    """Replace each word by "a" and each number by "0", and remove spaces."""
    return _mask_numbers([re.sub(r"[^\W\d]+", "a", text)]).replace(" ", "")
