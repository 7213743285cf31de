"""Layouts of text files, and what becomes of each row."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from own.reading.table_files import (
    ASCII_ROWS,
    HEADER,
    ROWS,
    make_csv,
    make_unquoted_csv,
    replace_cell,
    replace_column,
)

import spindles_bananas as sb
from spindles_bananas.own.reading import InputError

HEADER_WITH_NOTE = [*HEADER, "Note"]


def append_notes(notes):
    return [(*row, notes.get(i, "ok")) for i, row in enumerate(ASCII_ROWS)]


@given(
    dialect=st.sampled_from(
        [(",", "."), (";", ","), (";", "."), ("\t", "."), ("\t", ","), (",", ","), ("|", ".")]
    ),
    line_ending=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    above=st.lists(
        st.sampled_from(["", "Moths by plot, 2024", '# a,"note; with, marks', '"Moths', "#", ";;"]),
        max_size=3,
    ),
    below=st.sampled_from(["", "\n\n", "# the end\n"]),
    transform_name=st.sampled_from([str, str.upper, str.lower, " {} ".format]),
    rows=st.permutations(ROWS),
    count_type=st.sampled_from([int, float]),
)
def test_every_dialect_and_encoding_gives_the_same_frame(
    read_moths, dialect, line_ending, encoding, above, below, transform_name, rows, count_type
):
    header = [transform_name(name).replace("Μ", "µ") for name in HEADER]
    lines = make_csv([(a, b, count_type(c)) for a, b, c in rows], header, *dialect).splitlines()
    content = "\n".join([*above, *lines[:5], "", *lines[5:], below]).replace("\n", line_ending)
    table = read_moths(content.encode(encoding))
    assert table.frame.rows() == sorted(ROWS) and table.incomplete == []


_UNUSUAL_CELLS = [
    "",
    "NA",
    "Na",
    "-",
    "?",
    "#",
    "#3",
    "# 3",
    "#N/A",
    '"',
    '"a',
    'a"',
    '5"',
    "Total",
    "7",
]
_NON_DATA_LINES = ["", " ", "# a note", "# a, b", "Second week", '"late', "-----"]


@settings(max_examples=300)
@given(
    order=st.permutations(range(5)),
    separator=st.sampled_from(",;\t"),
    cells=st.dictionaries(
        st.tuples(st.integers(0, 13), st.integers(0, 4)),
        st.sampled_from(_UNUSUAL_CELLS),
        max_size=4,
    ),
    dittos=st.sets(st.tuples(st.integers(0, 13), st.sampled_from([3, 4])), max_size=2),
    extra_lines=st.dictionaries(st.integers(0, 13), st.sampled_from(_NON_DATA_LINES), max_size=2),
    serialize=st.sampled_from([make_unquoted_csv, make_csv]),
)
def test_every_line_is_used_as_written_or_listed_or_refused(
    read_moths, order, separator, cells, dittos, extra_lines, serialize
):
    cells = cells | dict.fromkeys(dittos, '"')
    rows = [
        [cells.get((i, j), str(cell)) for j, cell in enumerate([*row, "ok", f"p{i}"])]
        for i, row in enumerate(ASCII_ROWS)
    ]
    header, *body = ([row[j] for j in order] for row in [[*HEADER_WITH_NOTE, "Plant"], *rows])
    first, *rest = serialize(body, header, separator).splitlines()
    lines = [(first, None)]
    for i, pair in enumerate(zip(rest, rows, strict=True)):
        lines += [pair, (extra_lines[i], None)] if i in extra_lines else [pair]
    content = "\n".join(line for line, _ in lines).rstrip(" \n")
    try:
        table = read_moths(content)
    except InputError as error:
        assert (cells or extra_lines) and "\n" not in str(error)
        assert str(error).startswith(("Row ", "Too few rows"))
        return
    listed = [row for rows in table.left_out.values() for row in rows]
    if "join lines" in repr(table):  # a note's quotation mark and a ditto mark made a valid cell
        assert '"late' in extra_lines.values() and len(table.rows + listed) >= len(rows)
        return
    assert sorted(table.rows + listed) == list(range(2, content.count("\n") + 2))
    for number, actual in zip(table.rows, table.frame.rows(), strict=True):
        plot, dose, moths, *_ = lines[number - 1][1]
        assert actual == (plot, float(dose), int(moths))
    for number in listed:
        line, row = lines[number - 1]
        assert row is None or line[0] == "#" or set(row[:3]) & {"", "NA", "Na", "-", "?", "#N/A"}


@settings(max_examples=300)
@given(
    widths=st.tuples(st.integers(1, 3), st.integers(1, 3)),
    header_style=st.sampled_from(["blank", "repeated"]),
    separator=st.sampled_from(",;\t"),
    cells=st.dictionaries(
        st.tuples(st.integers(0, 11), st.integers(0, 6)),
        st.sampled_from(["", "NA", "-", "x7", "oops"]),
        max_size=3,
    ),
    extra_lines=st.dictionaries(
        st.integers(0, 10), st.sampled_from(["", "# a note", "Week two", "header"]), max_size=2
    ),
    trailer=st.sampled_from([[], [[], ["Results"], ["Well", "Slope"], ["A1", 0.5]]]),
)
def test_every_value_under_a_name_is_used_or_listed_or_refused(
    write_file, widths, header_style, separator, cells, extra_lines, trailer
):
    groups = ["wt"] * widths[0] + ["ko"] * widths[1]
    header = ["t", *groups]
    if header_style == "blank":
        header = [name if header.index(name) == j else "" for j, name in enumerate(header)]
    lines, expected, missing, has_typo = [], [], set(), False
    for i in range(12):
        row = [cells.get((i, j), 100 * j + i) for j in range(len(header))]
        lines.append(row)
        number = len(lines) + 1
        has_typo |= not {"x7", "oops"}.isdisjoint(row)
        for group, value in zip(groups, row[1:], strict=True):
            if isinstance(row[0], int) and isinstance(value, int):
                expected.append((number, group, row[0], value))
            else:
                missing.add(number)
        if i in extra_lines:
            lines.append(header if extra_lines[i] == "header" else [extra_lines[i]])
    path = write_file(make_unquoted_csv(lines + trailer, header, separator))
    try:
        table = sb.read_counts(path, ["wt", "ko"], "t")
    except InputError as error:
        # A single row between an empty row and a header may be the next table's title
        has_isolated_row = any(
            extra_lines.get(i - 1) == "" and line == "header" for i, line in extra_lines.items()
        )
        assert (
            has_typo
            or (cells and "written once" in str(error))
            or (has_isolated_row and "2 tables" in str(error))
        )
        return
    actual = [(number, *row) for number, row in zip(table.rows, table.frame.rows(), strict=True)]
    assert sorted(actual) == sorted(expected)
    listed = {number for numbers in table.left_out.values() for number in numbers}
    assert missing <= listed
    assert listed.union(table.rows) == set(range(2, len(lines + trailer) + 2))


@pytest.mark.parametrize(("column", "value"), [(0, ""), (1, "NA"), (2, " "), (2, "#N/A"), (2, "-")])
def test_missing_values_are_counted_and_reported(read_moths, column, value):
    table = read_moths(make_csv(replace_cell(column, value)))
    assert table.incomplete == [5] and len(table.frame) == 13
    assert f"Left out row 5: no value in {HEADER[column]!r}" in repr(table)


def test_non_data_rows_are_listed_with_their_reason(read_moths):
    rows = [
        ["-", "[d]", "per trap"],
        *ASCII_ROWS[:7],
        [],
        HEADER,
        ["# rain"],
        ["# a", 3, 9],
        *ASCII_ROWS[7:],
    ]
    table = read_moths(make_unquoted_csv(rows))
    assert table.frame.rows() == sorted(ASCII_ROWS) and table.incomplete == []
    assert table.left_out == {
        "units": [2],
        "empty": [10],
        "the header again": [11],
        "a comment": [12, 13],
    }
    assert "Left out rows 12–13: a comment." in repr(table)
    assert table.names == {"group": "Plot", "time": "Dose (µg) (d)", "count": "Moths (per trap)"}


@pytest.mark.parametrize(
    "labels",
    [["#1", "#2"], ["# 1", "# 2"], ["+", "-"], ["None", "01"], ["total", "nuclear"], ["Na", "K"]],
)
def test_labels_that_resemble_comments_or_missing_values_are_kept(read_moths, labels):
    rows = replace_column(0, labels * 7)
    assert read_moths(make_csv(rows)).frame.rows() == sorted(rows)


def test_a_hash_may_start_a_column_name_or_every_label(read_moths):
    rows = [(f"#{i}", *row, ["", "wilted"][i % 2]) for i, row in enumerate(ASCII_ROWS)]
    assert read_moths(
        make_unquoted_csv(rows, ["# plant", *HEADER_WITH_NOTE])
    ).frame.rows() == sorted(ASCII_ROWS)
    content = make_unquoted_csv([row[::-1] for row in ASCII_ROWS], ["# moths", *HEADER[1::-1]])
    assert read_moths(content, count="# moths").frame.rows() == sorted(ASCII_ROWS)
    assert read_moths(
        make_unquoted_csv([], ["# columns", *HEADER]) + make_unquoted_csv(ASCII_ROWS)
    ).frame.rows() == sorted(ASCII_ROWS)


def test_quoted_cells_may_hold_line_breaks(read_moths):
    content = make_csv(
        append_notes({2: "wilted,\nthen 3 died"}), ["Plot", "Dose\n(µg)", "Moths", "Note"]
    )
    table = read_moths(content)
    assert table.frame.rows() == sorted(ASCII_ROWS) and "first in row 4" in repr(table)


@pytest.mark.parametrize("separator", [" ", "\t", ","])
def test_row_names_from_r_are_skipped(read_moths, separator):
    rows = [(f'"{i + 1}"', f'"{a}"', b, c) for i, (a, b, c) in enumerate(ROWS)]
    table = read_moths(make_unquoted_csv(rows, [f'"{name}"' for name in HEADER], separator))
    assert table.frame.rows() == sorted(ROWS) and "as R writes" in repr(table)


def test_space_aligned_columns_are_split(read_moths):
    lines = [f"{a:>12}  {b:<12}{c:>6}\n" for a, b, c in [HEADER, ["---"] * 3, *ROWS]]
    assert read_moths("Moths in June\n" + "".join(lines)).frame.rows() == sorted(ROWS)
    r_output = make_unquoted_csv(
        [(i + 1, *row) for i, row in enumerate(ASCII_ROWS)], ["", "Plot", "t", "Moths"], " "
    )
    assert read_moths(r_output, time="t").frame.rows() == sorted(ASCII_ROWS)


def test_an_empty_space_separated_cell_is_refused(assert_refused):
    content = make_unquoted_csv(
        replace_cell(1, "", rows=append_notes({3: 8})), ["Plot", "t", "Moths", "Note"], "   "
    )
    assert_refused(content, "Row 5 has 3 values between spaces", time="t")


def test_decimal_commas_are_not_parsed_as_row_names(assert_refused):
    content = make_unquoted_csv([(i + 1, f"{i},5") for i in range(14)], ['"t"', '"Moths"'])
    assert_refused(content, "Row 2 has more values", time="t", group=None)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (make_csv([*ROWS, ("Total", 22.75, 28)]), "Row 16 is labelled 'Total'"),
        (
            make_unquoted_csv(
                [(1 + i % 3 if i % 4 else "Mean", *r) for i, r in enumerate(ASCII_ROWS)],
                ["n", *HEADER],
            ),
            "Row 2 is labelled 'Mean'",
        ),
        (make_csv([*ROWS, [], ("Mean of Süd", 1.5, 2)]), "Row 17 is labelled 'Mean of Süd'"),
        (
            make_csv([*ROWS, [], ["Totals"], ("Süd", 9, 14), ("Nord, alt", 9, 14)]),
            "Row 17 is labelled 'Totals'",
        ),
        (make_csv(replace_cell(0, "#Süd")), "Row 5.*label or a comment"),
        (make_csv(replace_column(0, ["# 1", "control"] * 7)), "Row 2.*label or a comment"),
        (
            make_csv(replace_column(1, [v for i in range(7) for v in (i, "")])),
            "Row 3.*written once",
        ),
        (make_csv(replace_column(0, ["a", *[""] * 12, "b"])), "Row 3, column 'Plot'.*written once"),
        (make_csv().replace("0.75", "0,75"), "Row 5 has more values"),
        (
            make_unquoted_csv(replace_cell(1, "3,5", rows=append_notes({3: ""})), HEADER_WITH_NOTE),
            "Row 5 has more values",
        ),
        (make_csv(replace_cell(0, "X")).replace("X", '"X'), "Row 5 has a quotation mark"),
        (
            make_unquoted_csv(append_notes({3: '"', 9: '"'}), HEADER_WITH_NOTE),
            "Row 5 has a quotation mark",
        ),
        (
            make_unquoted_csv(append_notes({3: '"tall', 4: '5"'}), HEADER_WITH_NOTE),
            "Row 5 has a quotation mark",
        ),
        (
            make_unquoted_csv(
                replace_cell(
                    0,
                    '"a',
                    row=0,
                    rows=replace_cell(2, '"', 0, [(*r[:2], "ok", r[2]) for r in ASCII_ROWS]),
                ),
                [*HEADER[:2], "Note", "Moths"],
            ),
            "Row 2 has a quotation mark",
        ),
        (make_csv(replace_cell(0, '"')), "Row 5.*placeholder for a label"),
        (make_csv(replace_cell(2, "lawn", row=0)), "Row 2.*not a number"),
        (
            "Title\n" + make_csv(header=["Plot", "Dose (µg)", "Flies"]),
            r"No column 'Moths'.*'Plot', 'Dose \(µg\)', 'Flies'",
        ),
        (make_csv(header=["a", "b", "c"], separator=";"), "Columns found: 'a', 'b', 'c'"),
        (make_csv(header=["Moths", *HEADER]), "More than one column"),
        ("", "is empty"),
        ("\n", "Columns found: none"),
        (bytes(range(256)), "not a CSV"),
    ],
)
def test_an_ambiguous_layout_is_refused_with_its_cause(assert_refused, content, message):
    assert_refused(content, message)
