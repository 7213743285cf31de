"""Sheets, merged cells, dates and formulas in workbooks."""

import datetime as dt

import pytest
from openpyxl.utils.datetime import CALENDAR_MAC_1904, CALENDAR_WINDOWS_1900
from own.reading.table_files import (
    DATES,
    HEADER,
    ROWS,
    make_csv,
    make_ods,
    make_xlsx,
    replace_cell,
    replace_times,
    replace_xml,
)

FIRST_COUNT_XML = b'<c r="C2" t="n"><v>0</v></c>'


def make_two_sheet_xlsx(state):
    def modify(sheet):
        copy = sheet.parent.copy_worksheet(sheet)
        copy.title, copy["C2"] = "July", 99
        sheet.parent.active, sheet.sheet_state = 1, state

    return make_xlsx(modify=modify)


def test_the_table_is_found_at_any_offset_and_sheet(read_moths, assert_refused):
    def offset_table(sheet):
        sheet.insert_rows(1, 2)
        sheet.insert_cols(1)
        sheet["A1"] = "Moth survey"
        summary = sheet.parent.create_sheet("Summary", 0)
        summary["A1"], summary["D4"] = "Notes", "=1+1"  # where the table has a count of zero

    table = read_moths(make_xlsx(modify=offset_table))
    assert table.frame.rows() == sorted(ROWS) and "sheet 'June'" in repr(table)
    assert_refused(
        make_xlsx(replace_cell(2, -1), modify=offset_table), "Row 7, column 'Moths': '-1'"
    )


def test_an_ods_file_is_read(read_moths):
    assert read_moths(make_ods()).frame.rows() == sorted(ROWS)


def test_only_one_visible_sheet_is_read(read_moths, assert_refused):
    assert read_moths(make_two_sheet_xlsx("hidden")).sheet == "July"
    assert_refused(make_two_sheet_xlsx("hidden"), "no visible sheet 'June'.*'July'", sheet="June")
    assert_refused(make_two_sheet_xlsx("visible"), "'June', 'July'.*sheet=")
    assert read_moths(make_two_sheet_xlsx("visible"), sheet="july").frame["count"].max() == 99
    assert_refused(make_csv(), "not a workbook", sheet="June")


def test_a_merged_label_fills_its_rows_but_a_merged_count_is_one_count(read_moths):
    rows = sorted(ROWS)
    table = read_moths(
        make_xlsx(rows, modify=lambda s: [s.merge_cells(r) for r in ("A2:A8", "A9:A15", "C2:C3")])
    )
    assert table.frame.rows() == [rows[0], *rows[2:]] and table.incomplete == [3]


@pytest.mark.parametrize(
    ("times", "step"),
    [
        (DATES, 1),
        ([dt.datetime(2024, 3, 1) + dt.timedelta(hours=6 * i) for i in range(14)], 0.25),
        ([dt.timedelta(minutes=150 * i) for i in range(14)], 2.5),
        ([dt.time(i // 2, i % 2 * 30) for i in range(14)], 0.5),
    ],
)
def test_dates_durations_and_times_of_day_are_parsed(read_moths, times, step):
    expected = sorted(replace_times(i * step for i in range(14)))
    assert read_moths(make_xlsx(replace_times(times))).frame.rows() == expected


@pytest.mark.parametrize("epoch", [CALENDAR_WINDOWS_1900, CALENDAR_MAC_1904])
@pytest.mark.parametrize(("start", "step"), [(0, 2), (0, 7.5), (24, 24), (0, 200)])
def test_durations_past_24_hours_in_a_clock_format_are_restored(read_moths, epoch, start, step):
    def format_times(sheet):
        sheet.parent.epoch = epoch
        for cell in sheet["B"]:
            cell.number_format = "h:mm"

    hours = [start + i * step for i in range(14)]
    table = read_moths(make_xlsx(replace_times(hour / 24 for hour in hours), modify=format_times))
    assert table.frame.rows() == sorted(replace_times(hours))


def test_dates_that_start_in_1900_stay_dates(read_moths):
    table = read_moths(make_xlsx(replace_times(dt.date(1900 + i, 1, 15) for i in range(14))))
    assert table.origin == dt.datetime(1900, 1, 15)


@pytest.mark.parametrize("result", ["", "<v/>", "<v>0</v>"])
def test_an_uncalculated_formula_is_refused(assert_refused, result):
    cell = f'<c r="C2"><f>2+3</f>{result}</c>'.encode()
    assert_refused(
        replace_xml(make_xlsx(), FIRST_COUNT_XML, [cell]), "Row 2, column 'Moths'.*never calculated"
    )


def test_calculated_or_unused_formulas_are_accepted(read_moths):
    content = make_xlsx([(*row, "=1+1") for row in ROWS], [*HEADER, "Twice"])
    cell = b'<c r="C2"><f>0.1*30</f><v>3.0000000000000004</v></c>'
    assert read_moths(replace_xml(content, FIRST_COUNT_XML, [cell])).frame.rows() == sorted(
        replace_cell(2, 3, row=0)
    )


@pytest.mark.parametrize("cell", ['t="n"><v>NaN</v>', 't="e"><v>#N/A</v>', 't="str"><f>""</f><v/>'])
def test_nan_and_empty_results_are_missing_values(read_moths, cell):
    assert read_moths(
        replace_xml(make_xlsx(), FIRST_COUNT_XML, [f'<c r="C2" {cell}</c>'.encode()])
    ).incomplete == [2]


def test_an_empty_fill_style_is_accepted(read_moths):
    content = replace_xml(make_xlsx(), b"<fill>", [b"<fill/><fill>"], "xl/styles.xml")
    assert read_moths(content).frame.rows() == sorted(ROWS)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lambda: make_xlsx(replace_cell(2, "#DIV/0!")), "Row 5.*'#DIV/0!' is not a number"),
        (lambda: make_xlsx(replace_cell(2, True)), "Row 5.*'TRUE' is not a number"),
        (lambda: replace_xml(make_xlsx(), b'<row r="14"', None), "is damaged"),
        (lambda: make_xlsx()[:2000], "is damaged"),
        (lambda: b"\xd0\xcf\x11\xe0" + bytes(2000), "is damaged"),
    ],
)
def test_an_invalid_workbook_is_refused_with_its_cause(assert_refused, content, message):
    assert_refused(content(), message)
