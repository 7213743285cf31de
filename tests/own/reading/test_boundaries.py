"""Where a table ends, and how one of several is selected."""

import pytest
from own.reading.table_files import (
    ASCII_ROWS,
    HEADER,
    make_csv,
    make_unquoted_csv,
    make_xlsx,
    replace_cell,
)

import spindles_bananas as sb
from spindles_bananas.own.reading import InputError

SECOND_ROWS = [(plot, dose, moths + 100) for plot, dose, moths in ASCII_ROWS]
SERIALIZERS = pytest.mark.parametrize("serialize", [make_csv, make_xlsx])


@SERIALIZERS
@pytest.mark.parametrize(
    ("above", "between"),
    [
        ([["OD:600"], []], [[], ["GFP:485,528"], []]),
        ([], [["Second reading"]]),
        ([[600], []], [[], [485], []]),
        ([["# OD"]], [["# GFP"]]),
        ([["Plate", 1]], [[], ["Plate", 2]]),
        ([], [[], ["Cont"]]),
        ([["Labels"], ["GFP"], ["OD"]], [[], ["GFP"]]),
        ([["OD"], ["Gain", "auto"]], [[], ["End", "noon"], [], ["GFP"], ["Gain", "auto"]]),
    ],
)
def test_a_header_under_a_new_title_starts_another_table(
    read_moths, assert_refused, serialize, above, between
):
    first, *rest = lines = [*above, HEADER, *ASCII_ROWS, *between, HEADER, *SECOND_ROWS]
    content = serialize(rest, first)
    assert_refused(content, "2 tables.*table 1.*table 2.*table=1")
    for number, expected in [(1, ASCII_ROWS), (2, SECOND_ROWS)]:
        table = read_moths(content, table=number)
        assert table.frame.rows() == sorted(expected) and table.incomplete == []
        listed = [row for rows in table.left_out.values() for row in rows]
        assert {i for i, line in enumerate(lines, 1) if line in ASCII_ROWS + SECOND_ROWS} <= {
            *listed,
            *table.rows,
        }


@pytest.mark.parametrize(
    ("above", "between"),
    [
        ("", "\n485,528\n"),
        ("600\n\n", "\n485,528\n\n"),
        ("600 nm\n", "485 nm\n"),
        ("2024-05-01\n", "2024-05-02\n"),
        ("1,30 C\n", "2,37 C\n"),
    ],
)
def test_a_title_that_resembles_data_starts_another_table(write_file, above, between):
    first, second = ([(t, offset + t) for t in range(12)] for offset in (0, 100))
    path = write_file(above + make_csv(first, ["t", "y"]) + between + make_csv(second, ["t", "y"]))
    with pytest.raises(InputError, match="2 tables"):
        sb.read_curve(path, "t", "y")
    assert sb.read_curve(path, "t", "y", table=1).frame.rows() == first
    assert sb.read_curve(path, "t", "y", table=2).frame.rows() == second


def test_a_page_number_is_not_read_as_a_count(read_moths):
    rows = [row[::2] for row in ASCII_ROWS]
    content = make_csv([*rows[:7], [], ["Page", 2], HEADER[::2], *rows[7:]], HEADER[::2])
    assert read_moths(content, time=None).frame.rows() == sorted(rows)


def test_a_double_spaced_table_continues_after_a_page_break(read_moths):
    content = make_csv([*ASCII_ROWS[:7], HEADER, *ASCII_ROWS[7:]]).replace("\n", "\n\n")
    assert read_moths(content).frame.rows() == sorted(ASCII_ROWS)


def test_a_table_is_selected_by_its_title(read_moths, assert_refused):
    content = (
        "OD:600\n"
        + make_unquoted_csv(ASCII_ROWS)
        + "\nGFP:485,528\n"
        + make_unquoted_csv(SECOND_ROWS)
    )
    assert_refused(
        content, r"table 1, 'OD:600' \(rows 2–16\); table 2, 'GFP:485,528' \(rows 19–33\)"
    )
    assert read_moths(content, table="od:600").frame.rows() == sorted(ASCII_ROWS)
    assert read_moths(content, table="GFP").frame.rows() == sorted(SECOND_ROWS)
    for selector in ["RFP", 0, 3]:
        assert_refused(content, "matches 0 tables.*'OD:600'", table=selector)
    assert_refused(content, "matches 2 tables", table=":")


def test_a_different_header_starts_another_table(read_moths, assert_refused):
    content = make_unquoted_csv(ASCII_ROWS) + make_unquoted_csv(
        [row[::-1] for row in SECOND_ROWS], HEADER[::-1]
    )
    assert_refused(content, "2 tables")
    assert read_moths(content, table=2).frame.rows() == sorted(SECOND_ROWS)
    assert_refused(
        make_unquoted_csv(ASCII_ROWS, [*HEADER, "T° OD"])
        + make_unquoted_csv(SECOND_ROWS, [*HEADER, "T° GFP"]),
        "2 tables",
    )


def test_a_numbered_title_is_not_read_as_a_count(read_moths, assert_refused):
    header = ["Plot", "Moths"]
    first, second = ([row[::2] for row in rows] for rows in (ASCII_ROWS, SECOND_ROWS))
    content = (
        "Plate,1\n"
        + make_unquoted_csv(first, header)
        + "\nPlate,2\n"
        + make_unquoted_csv(second, header)
    )
    assert_refused(content, "'Plate,1'.*'Plate,2'", time=None)
    assert read_moths(content, time=None, table=1).frame.rows() == sorted(first)


@SERIALIZERS
@pytest.mark.parametrize(
    "between",
    [
        [HEADER],
        [[], ["# rain"], HEADER],
        [[], ["Page 2 of 2"], HEADER],
        [[], ["Moths in June (continued)"], [], HEADER],
        [["b", 20, "NA"], ["b"], HEADER],
        [[], [], ["Second week"], []],
    ],
)
def test_page_breaks_and_subtitles_do_not_end_a_table(read_moths, serialize, between):
    content = serialize([HEADER, *ASCII_ROWS[:7], *between, *ASCII_ROWS[7:]], ["Moths in June"])
    table = read_moths(content)
    assert table.frame.rows() == sorted(ASCII_ROWS)
    listed = [row for rows in table.left_out.values() for row in rows]
    assert sorted(listed) == list(range(10, 10 + len(between)))


def test_units_may_be_repeated_with_the_header(read_moths):
    units = ["", "µg", "per trap"]
    table = read_moths(make_csv([units, *ASCII_ROWS[:7], HEADER, units, *ASCII_ROWS[7:]]))
    assert table.frame.rows() == sorted(ASCII_ROWS) and table.left_out["units"] == [2, 11]


@SERIALIZERS
@pytest.mark.parametrize(
    "block",
    [
        [[], ["Results"], ["Well", "Max slope", "Lag", "R²"], ["A1", 0.05, 3, 0.9]],
        [["Results"], ["Well", "Statistic", "Value"], ["A1", "lag", 3]],
        [[], ["Plot", "Dose (µg)", "Fitted"], ["a", 0, 3], ["b", 1, 4]],
        [[], ["", "Slope", 2], ["", "Lag", 3]],
        [[], ["End time", "", "=NOW()"]],
    ],
)
def test_a_block_below_the_table_is_listed(read_moths, serialize, block):
    table = read_moths(serialize([*ASCII_ROWS, *block]))
    assert table.frame.rows() == sorted(ASCII_ROWS) and table.incomplete == []
    (reason,) = (reason for reason in table.left_out if "a block below the table" in reason)
    assert table.left_out[reason] == [i for i, row in enumerate(block, 16) if row]


def test_a_summary_of_groups_is_not_read_as_counts(read_moths):
    rows = [row[::2] for row in ASCII_ROWS]
    content = make_unquoted_csv(
        [*rows, [], ["Plot", "Total"], ["a", 14], ["b", 14]], ["Plot", "Moths"]
    )
    assert read_moths(content, time=None).frame.rows() == sorted(rows)


@pytest.mark.parametrize("index", [7, 13])
@pytest.mark.parametrize("time", ["Dose (µg)", None])
@pytest.mark.parametrize("plot", ["a", "new"])
def test_a_typo_below_an_empty_row_is_refused(assert_refused, index, time, plot):
    rows = replace_cell(0, plot, index, replace_cell(2, "l2", index, ASCII_ROWS))
    assert_refused(
        make_unquoted_csv([*rows[:index], [], *rows[index:]]), f"Row {index + 3}.*'l2'", time=time
    )


def test_notes_among_the_rows_do_not_end_a_table(assert_refused):
    notes = [["lamp off"], ["note", "lamp", "replaced"]]
    assert_refused(
        make_unquoted_csv([*ASCII_ROWS[:7], *notes, *ASCII_ROWS[7:]]), "Row 10.*'replaced'"
    )


def test_a_mistyped_time_in_the_last_row_is_refused(assert_refused):
    assert_refused(make_unquoted_csv([*ASCII_ROWS, [], ["new", "l4", 3]]), "Row 17.*'l4'")
