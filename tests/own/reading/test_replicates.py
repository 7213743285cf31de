"""Replicates that stand side by side under one name."""

import pytest
from own.reading.table_files import make_csv, make_xlsx, replace_cell

import spindles_bananas as sb
from spindles_bananas.own.reading import InputError

ROWS = [(dose, *(10 * j + dose for j in range(1, 6))) for dose in range(6)]
BLANK_HEADER = ["Dose", "wt", "", "", "ko", ""]
EXPECTED = sorted(
    (row[0], value, group)
    for row in ROWS
    for value, group in zip(row[1:], ["wt", "wt", "wt", "ko", "ko"], strict=True)
)


@pytest.fixture
def read_groups(write_file):
    return lambda content: sb.read_curve(write_file(content), "Dose", ["wt", "ko"])


def merge_names(sheet):
    sheet.merge_cells("B1:D1")
    sheet.merge_cells("E1:F1")


@pytest.mark.parametrize(
    "serialize",
    [
        lambda: make_csv(ROWS, BLANK_HEADER),
        lambda: make_csv(ROWS, ["Dose", "wt", "wt", "wt", "ko", "ko"]),
        lambda: make_csv([["", "A:Y1", "A:Y2", "A:Y3", "B:Y1", "B:Y2"], *ROWS], BLANK_HEADER),
        lambda: make_csv([["", 1, 2, 3, 1, 2], *ROWS], BLANK_HEADER),
        lambda: make_csv([["", 1, 2, 3, 4, 5], *ROWS], BLANK_HEADER),
        lambda: make_csv(ROWS, ["Dose", "wt", "wt.1", "wt.2", "ko", "ko.1"]),
        lambda: make_xlsx(ROWS, BLANK_HEADER),
        lambda: make_xlsx(ROWS, BLANK_HEADER, merge_names),
    ],
)
def test_every_replicate_is_read(read_groups, serialize):
    table = read_groups(serialize())
    assert table.frame.rows() == EXPECTED and table.incomplete == []
    assert table.names["y"] == "value"
    assert "Columns 2, 3, 4 are replicates of 'wt'" in repr(table)


def test_one_name_takes_only_its_own_replicates(write_file):
    table = sb.read_curve(write_file(make_csv(ROWS, BLANK_HEADER)), "Dose", "ko")
    assert table.frame.rows() == [row[:2] for row in EXPECTED if row[2] == "ko"]
    assert table.names["y"] == "ko"


def test_an_unnamed_first_column_is_refused_unless_it_numbers_the_rows(write_file):
    header = ["", "wt", "", "", "ko", ""]
    assert len(sb.read_counts(write_file(make_csv(ROWS, header)), ["wt", "ko"]).frame) == 30
    with pytest.raises(InputError, match="Column 1 has numbers but no name"):
        sb.read_counts(write_file(make_csv(replace_cell(0, 17, rows=ROWS), header)), ["wt", "ko"])


def test_missing_replicates_are_listed(read_groups):
    table = read_groups(
        make_csv(replace_cell(2, "", 1, replace_cell(3, "NA", 1, ROWS)), BLANK_HEADER)
    )
    assert table.frame.rows() == [row for row in EXPECTED if row[1] not in (21, 31)]
    assert table.left_out == {"no value in 'wt'": [3]}


@pytest.mark.parametrize(
    ("serialize", "message"),
    [
        (
            lambda: make_csv([["", "Mean", "SD", "N", "Mean", "SD"], *ROWS], BLANK_HEADER),
            "'Mean', 'SD', 'N'",
        ),
        (lambda: make_csv(replace_cell(3, "33*", 3, ROWS), BLANK_HEADER), "Row 5, column 'wt'"),
        (
            lambda: make_xlsx(replace_cell(3, "=1+1", 3, ROWS), BLANK_HEADER),
            "Row 5.*never calculated",
        ),
        (lambda: make_csv(ROWS, ["Dose", "wt", "ko", "wt", "ko", ""]), "More than one column"),
        (
            lambda: make_csv(ROWS, ["Dose", "", "wt", "", "ko", ""]),
            "Column 2 has numbers but no name",
        ),
        (
            lambda: make_csv(
                [["µM", *"%%%%%"], ["", "Mean", "SD", "N", "Mean", "SD"], *ROWS], BLANK_HEADER
            ),
            "Row 3 labels",
        ),
    ],
)
def test_ambiguous_replicates_are_refused(read_groups, serialize, message):
    with pytest.raises(InputError, match=message):
        read_groups(serialize())


@pytest.mark.parametrize("cells", [["wilted"], [3.5], ["", 3.5]])
def test_unnamed_notes_and_calculations_are_listed_and_not_read(write_file, cells):
    rows = [(i, i + 1, *(cells if i % 6 == 0 else [])) for i in range(12)]
    table = sb.read_curve(write_file(make_xlsx(rows, ["Dose", "wt"])), "Dose", "wt")
    assert table.frame.rows() == [row[:2] for row in rows]
    assert f"beside 'wt' were not read: {2 + len(cells)}" in repr(table)
