"""polars and pandas frames as sources."""

import datetime as dt
import subprocess
import sys

import pandas as pd
import polars as pl
import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st
from own.reading.table_files import DATES, make_csv

import spindles_bananas as sb
from spindles_bananas.own.reading import InputError
from spindles_bananas.own.reading.record import FRAME_NAME

LIBRARIES = pytest.mark.parametrize("library", [pl, pd])
COUNT_VALUES = list(range(14))
DATETIMES = [dt.datetime(2024, 3, 30, tzinfo=dt.UTC) + dt.timedelta(hours=6 * i) for i in range(14)]
X_COLUMNS = [
    pl.Series(COUNT_VALUES),
    pl.Series([i / 3 for i in range(14)], dtype=pl.Float32),
    pl.Series(DATES),
    pl.Series(DATETIMES).dt.replace_time_zone(None),
    pl.Series(DATETIMES).dt.convert_time_zone("Europe/Berlin"),
    pl.Series([f"Day {i}" for i in range(14)]),
]
GROUP_COLUMNS = [
    pl.Series(["ΔlacZ", 'a "b",\nc'] * 7),
    pl.Series(["wt", "ko"] * 7, dtype=pl.Categorical),
    pl.Series([True, False] * 7),
    pl.Series([1, 2] * 7),
    pl.Series([0.1 + 0.2, 0.3] * 7),
]


@LIBRARIES
@seed(0)
@settings(max_examples=150)
@given(
    x=st.sampled_from(X_COLUMNS),
    group=st.sampled_from(GROUP_COLUMNS),
    y=st.lists(
        st.floats(allow_nan=False, allow_infinity=False), min_size=14, max_size=14, unique=True
    ),
    nulls=st.sets(st.tuples(st.integers(0, 13), st.sampled_from(["x", "y", "group"])), max_size=3),
)
def test_a_frame_equals_its_csv_and_keeps_floats_exact(write_file, library, x, group, y, nulls):
    frame = pl.DataFrame({"id": range(14), "x": x, "y": y, "group": group})
    for index, name in nulls:
        frame = frame.with_columns(pl.when(pl.col("id") != index).then(name).alias(name))
    source = frame if library is pl else frame.to_pandas()
    path = write_file(source.write_csv() if library is pl else source.to_csv(index=False))
    actual, expected = (sb.read_curve(file, "x", "y", "group") for file in (source, path))
    assert actual.frame.equals(expected.frame) and actual.frame.schema == expected.frame.schema
    assert actual.names == expected.names and actual.origin == expected.origin
    assert actual.frame["y"].to_list() == [y[index] for index in actual.rows]
    assert actual.incomplete == sorted({index for index, _ in nulls})
    assert sorted(actual.rows + actual.incomplete) == list(range(14))


@LIBRARIES
@pytest.mark.parametrize("label", ["# note", "-----", "group", "Page 2", "a,b;c|d"])
def test_text_is_never_layout(library, label):
    groups = [label, *["a"] * 6, label, *["b"] * 6]
    table = sb.read_counts(
        file=library.DataFrame({"group": groups, "n": COUNT_VALUES}), count="n", group="group"
    )
    assert table.frame.rows() == sorted(zip(groups, COUNT_VALUES, strict=True))
    assert table.left_out == {} and table.file_name == FRAME_NAME


@LIBRARIES
@pytest.mark.parametrize(("index", "text"), [(0, "per trap"), (7, "n"), (13, "# rain")])
def test_text_among_counts_is_refused_at_its_position(library, index, text):
    counts = [text if i == index else str(i) for i in range(14)]
    with pytest.raises(InputError, match=f"(?s)Row {index}, column 'n'.*Rows are numbered by"):
        sb.read_counts(library.DataFrame({"n": counts}), "n")


@LIBRARIES
def test_nan_and_null_are_missing_in_every_role(library):
    nan = float("nan")
    frame = library.DataFrame(
        {"g": [1.0, nan, None, *[2.0] * 7], "n": [nan, 1.0, None, *[3.0] * 7]}
    )
    table = sb.read_counts(frame, "n", group="g")
    assert table.frame.rows() == [("2.0", 3)] * 7 and table.incomplete == [0, 1, 2]


@LIBRARIES
def test_durations_become_hours(library):
    hours = [-1.5 + 7.25 * i for i in range(13)]
    durations = [*(dt.timedelta(hours=hour) for hour in hours), None]
    table = sb.read_counts(library.DataFrame({"t": durations, "n": COUNT_VALUES}), "n", "t")
    assert table.frame["time"].to_list() == hours and table.incomplete == [13]


@LIBRARIES
def test_unused_columns_may_have_any_type(library):
    columns = {"list": [[1, 2]] * 14, "struct": [{"a": 1}] * 14, "bytes": [b"\xff"] * 14}
    table = sb.read_counts(library.DataFrame(columns | {"n": COUNT_VALUES}), "n")
    assert table.frame["count"].to_list() == COUNT_VALUES


@LIBRARIES
@pytest.mark.parametrize("header", [["t", "wt", "", "ko", ""], ["t", "wt", "wt", "ko", "ko"]])
def test_replicates_are_read_after_a_library_renames_them(write_file, library, header):
    path = write_file(make_csv([(t, t + 1, t + 2, t + 3, t + 4) for t in range(6)], header))
    table = sb.read_curve(library.read_csv(path), "t", ["wt", "ko"])
    assert len(table.frame) == 24
    assert table.frame.equals(sb.read_curve(path, "t", ["wt", "ko"]).frame)


def test_a_named_index_is_a_column_and_names_need_not_be_strings():
    frame = pd.DataFrame({0: COUNT_VALUES, 2.5: COUNT_VALUES}, pd.Index(DATES, name="date"))
    table = sb.read_counts(frame, frame.columns, "date")
    assert table.frame.rows() == [(group, i, i) for group in ("0.0", "2.5") for i in range(14)]
    assert sb.read_counts(pd.DataFrame(COUNT_VALUES), 0).frame["count"].to_list() == COUNT_VALUES


def test_multiindex_levels_are_columns_and_multiindex_names_are_joined():
    index = pd.MultiIndex.from_product([["a", "b"], range(7)], names=["plot", "day"])
    frame = pd.DataFrame({("moths", "night"): COUNT_VALUES}, index)
    table = sb.read_counts(frame, "moths night", "day", "plot")
    assert table.frame.rows() == [("ab"[i // 7], i % 7, i) for i in range(14)]


def test_rows_are_numbered_by_position_if_the_index_has_duplicates():
    table = sb.read_counts(pd.DataFrame({"n": COUNT_VALUES}, index=[5, 6] * 7), "n")
    assert table.rows == COUNT_VALUES and "by position, from 0" in repr(table)


def test_an_integer_index_numbers_the_rows():
    frame = pd.DataFrame({"n": pd.array([*range(12), None, -1], "Int64")})[::-1]
    with pytest.raises(InputError, match="Row 13, column 'n': '-1' is negative"):
        sb.read_counts(frame, "n")
    table = sb.read_counts(frame[1:9], "n")
    assert table.rows == table.frame["count"].to_list() and table.incomplete == [12]


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        (COUNT_VALUES, {"group": "g"}, "No column 'g' in the data frame. Columns found: 'n'"),
        (COUNT_VALUES, {"sheet": "June"}, "do not apply"),
        ([], {}, "Too few rows: 0"),
        ([1] * 30_000, {}, "limit of 25,000"),
        (["a" * 200_000], {}, "longer than the limit"),
        ([float("inf")] * 6, {}, "'inf' is not a number"),
    ],
)
def test_an_unusable_frame_is_refused_with_its_cause(values, options, message):
    with pytest.raises(InputError, match=message):
        sb.read_counts(pl.DataFrame({"n": values}), "n", **options)


def test_another_type_of_source_is_a_type_error():
    with pytest.raises(TypeError, match="not LazyFrame"):
        sb.read_counts(pl.LazyFrame({"n": COUNT_VALUES}), "n")


def test_a_polars_frame_does_not_import_pandas():
    script = (
        "import sys, polars as pl, spindles_bananas as sb;"
        "sb.read_counts(pl.DataFrame({'n': range(9)}), 'n');"
        "print('pandas' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"
