"""Numbers, labels and times."""

import datetime as dt

import pytest
from own.reading.table_files import (
    DATES,
    ROWS,
    make_csv,
    replace_cell,
    replace_column,
    replace_times,
)

ROWS_BY_DAY = sorted(replace_times(range(14)))


def make_dated_csv(date_format, days=DATES):
    return make_csv(replace_times(day.strftime(date_format) for day in days))


def make_cycled_times_csv(*times):
    return make_csv(replace_times((times * 14)[:14]))


@pytest.mark.parametrize(
    "date_format",
    [
        *["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d/%m/%y", "%d.%m.%Y", "%d. %m. %Y", "%Y%m%d"],
        *["%d %b %Y", "%d-%b-%y", "%B %d, %Y", "%A %dth of %B %Y", "%a %d/%m/%Y", "%d%b%Y"],
        *["%Y/%m/%d 00:00", "%Y-%m-%dT09:30:00.000Z", "%m/%d/%Y 2:30 PM", "%Y-%m-%d 12:00 CET"],
        *["14:30 %Y-%m-%d", "2:30 PM, %B %d, %Y", "14:30:00 %d.%m.%Y", "09:00 UTC %a %d %b %Y"],
    ],
)
def test_dates_become_days(read_moths, date_format):
    table = read_moths(make_dated_csv(date_format))
    assert table.frame.rows() == ROWS_BY_DAY and table.origin.date() == DATES[0]
    assert "days since 2024-02-25" in table.names["time"] and "holds dates" in repr(table)


@pytest.mark.parametrize(
    ("times", "numbers", "unit"),
    [
        (["Day 0", "day 2", "Day 14"], [0, 2, 14], "day"),
        (["D0", "D7"], [0, 7], "D"),
        (["0", "1 day", "2 days"], [0, 1, 2], "days"),
        (["-1h", "0,5 h", "24 h"], [-1, 0.5, 24], "h"),
        (["1 pM", "3 pM", "12 pM"], [1, 3, 12], "pM"),
        (["0:00:00", "2:30:00", "48:00:36"], [0, 2.5, 48.01], "hours"),
        (["23:30:00", "1.00:00:00", "2.01:30:00"], [23.5, 24, 49.5], "hours"),
        (["0 days 12:00:00", "1 day, 6:00:00"], [12, 30], "hours"),
        (["-1 day, 23:00:00", "-1 days +23:30:00", "0:00:00"], [-1, -0.5, 0], "hours"),
        (["-1.06:00:00", "0:00:00"], [-30, 0], "hours"),
        (["18:00 13/04/2024", "6:00 14/04/2024"], [0, 0.5], "days since 2024-04-13 18:00"),
        (["9:30 am", "12:00 pm", "1 pm"], [9.5, 12, 13], "hours"),
        (["Jan 2024", "Sept 2024"], [0, 244], "days since 2024-01-01"),
        (["Mon 01/04/2024", "Wed 03/04/2024"], [0, 2], "days since 2024-04-01"),
        (["13/06/60", "13/06/90"], [0, 10957], "days since 1960-06-13"),
        (
            ["2024-03-05 12:00 UTC+1", "2024-03-05 17:00Z", "2024-03-05 19:30-03:30"],
            [0, 0.25, 0.5],
            "days since 2024-03-05 11:00",
        ),
    ],
)
def test_times_are_read_and_named_with_their_unit(read_moths, times, numbers, unit):
    table = read_moths(make_cycled_times_csv(*times))
    assert table.frame["time"].unique().sort().to_list() == pytest.approx(numbers)
    assert table.names["time"] == f"Dose (µg) ({unit})"


def test_composed_and_decomposed_accents_are_one_label(read_moths):
    assert read_moths(make_csv(replace_cell(0, "Su\u0308d", row=2))).frame.rows() == sorted(ROWS)


def test_thousands_are_parsed_if_the_decimal_mark_is_unambiguous(read_moths):
    table = read_moths(make_csv(replace_column(2, ["1.200", "1.200.000"] * 7), separator="\t"))
    assert set(table.frame["count"]) == {1200, 1_200_000}


APRIL_DATES = [dt.date(2024, 4, 1 + i) for i in range(14)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (make_csv(replace_cell(2, -2)), "Row 5, column 'Moths': '-2' is negative"),
        (make_csv(replace_cell(2, 2.5)), "Row 5, column 'Moths': '2.5' is not a whole"),
        (make_csv(replace_cell(2, "many")), "Row 5, column 'Moths': 'many' is not a number"),
        (make_csv(replace_cell(2, "TNTC", row=0)), "Row 2.*would bias"),
        (make_csv(replace_cell(2, ">300")), "Row 5.*would bias"),
        (make_csv(replace_cell(2, 10**10)), "Row 5.*limit"),
        (make_csv(replace_cell(1, "inf")), r"Row 5, column 'Dose \(µg\)': 'inf' is not a number"),
        (make_csv(replace_cell(2, "1,200")), "Row 5.*decimal or thousands"),
        (make_csv(replace_cell(2, "1.000"), separator=";"), "Row 5.*decimal or thousands"),
        (
            make_csv(replace_column(2, ["5.000"] * 14), separator="\t"),
            "Row 2.*decimal or thousands",
        ),
        (make_cycled_times_csv("500", "1.000"), "Row 3.*decimal or thousands"),
        (make_csv(replace_cell(1, "0,75")), "Row 5.*different decimal mark"),
        (make_csv(replace_cell(0, "süd")), "Row 5.*only in case"),
        (make_csv(replace_cell(0, "Süd.")), "Row 5.*final stop"),
        (make_cycled_times_csv("01/04/2024", "02/04/2024"), "Row 2.*day or the month first"),
        (make_cycled_times_csv("13/04/2024", "04/14/2024"), "Row 3.*format of the other rows"),
        (make_cycled_times_csv("2024-04-13", "14/04/2024"), "Row 3.*format of the other rows"),
        (make_cycled_times_csv("2024-02-28", "2024-02-30"), "Row 3.*format of the other rows"),
        (make_dated_csv("%y-%m-%d", APRIL_DATES), "Row 2.*year first or last"),
        (make_dated_csv("%y/%m/%d", APRIL_DATES), "Row 2.*year first or last"),
        (make_cycled_times_csv("13/06/45", "13/06/55"), "Row 2.*century"),
        (make_cycled_times_csv("1 Jan", "2 Jan"), "Row 2.*with its year"),
        (make_dated_csv("%Y-%m-%d 14-30"), "Row 2.*not a number, or a date"),
        (
            make_cycled_times_csv("2024-03-05 12:00 CET", "2024-04-05 12:00 CEST"),
            "Row 3.*time zone",
        ),
        (make_cycled_times_csv("1 h", "2 h", "30 min"), "Row 4.*one unit"),
        (make_cycled_times_csv("1 mM", "2 mM", "3 mm"), "Row 4.*one unit"),
        (make_cycled_times_csv("Day-1", "Day-2"), "Row 2.*hyphen or a minus"),
        (make_cycled_times_csv("22:00", "23:00", "00:00", "01:00"), "Row 4.*next day"),
        (make_cycled_times_csv("30:00", "1:00:00"), "Row 3.*seconds"),
    ],
)
def test_an_ambiguous_value_is_refused_with_its_cause(assert_refused, content, message):
    assert_refused(content, message)


@pytest.mark.parametrize("index", [0, 1, 13])
@pytest.mark.parametrize(
    ("column", "template", "outlier"),
    [
        (0, "north", "North"),
        (1, "{}.5", "0,5"),
        (1, "{}:00:00", "30:00"),
        (1, "{}:00:00", "1.25:00:00"),
        (1, "{} h", "30 min"),
        (1, "2024-04-{}", "30/04/2024"),
        (1, "202404{}", "2024043"),
        (1, "2024-04-{} 12:00 CET", "2024-04-30 12:00 CEST"),
    ],
)
def test_a_mixed_column_is_refused_at_its_outlier(assert_refused, column, template, outlier, index):
    rows = replace_column(column, [template.format(10 + i) for i in range(14)])
    assert_refused(
        make_csv(replace_cell(column, outlier, index, rows)), f"Row {index + 2},.*'{outlier}'"
    )


@pytest.mark.parametrize(
    ("label", "encoding"),
    [
        *((label, "utf-8") for label in ["ΔlacZ", "TNF-α", "Ws×Col", "37 °C", "对照"]),
        *((label, "cp1252") for label in ["Œ–½ ±µ", "Ws×Col", "çà‰"]),
        ("ΔlacZ", "utf-8-sig"),
        ("ΔlacZ", "utf-16"),
    ],
)
def test_labels_are_decoded_as_typed(read_moths, label, encoding):
    rows = replace_column(0, [label, "wt"] * 7)
    content = make_csv(rows, ["Plot", "t", "Moths"]).encode(encoding)
    assert read_moths(content, time="t").frame.rows() == sorted(rows)
