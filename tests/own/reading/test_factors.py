"""Which columns are read as labels."""

import polars as pl
import pytest
from own.reading.table_files import make_csv

import spindles_bananas as sb
from spindles_bananas.own.reading import InputError


@pytest.fixture
def read_column(write_file):
    def read_values(column, **options):
        rows = [(i % 7, i // 4, value) for i, value in enumerate(column)]
        return sb.read_counts(write_file(make_csv(rows, ["n", "dish", "z"])), "n", **options)

    return read_values


@pytest.mark.parametrize(
    ("column", "dtype"),
    [
        ([1, 2, 3] * 4, pl.String),
        ([1] * 4 + [2] * 4 + [3, 4], pl.String),
        ([1] * 4 + [2] * 3 + [3, 4, 5], pl.Float64),
        (list(range(100)) * 2, pl.String),
        (list(range(101)) * 2, pl.Float64),
        ([i / 2 for i in range(10)] * 2, pl.String),
        ([i / 2 for i in range(11)] * 2, pl.Float64),
    ],
)
def test_recurring_numbers_are_labels(read_column, column, dtype):
    table = read_column(column, adjust="z")
    assert table.frame["adjust: z"].dtype == dtype
    assert sorted(table.frame["adjust: z"].cast(pl.Float64)) == sorted(column)
    assert ("give it to linear=" if dtype == pl.String else "put a letter") in repr(table)


def test_numbered_and_lettered_batches_give_the_same_frame(read_column):
    numbered = read_column([1, 2, "3.0", 3] * 3, adjust="z").frame
    lettered = read_column(["b1", "b2", "b3", "b3"] * 3, adjust="z").frame
    assert lettered.equals(numbered.with_columns(("b" + pl.col("adjust: z")).alias("adjust: z")))


@pytest.mark.parametrize("labels", [["1.1", "1.10"], ["1000000000000001", "1000000000000002"]])
def test_batches_with_equal_or_nearly_equal_numbers_stay_distinct(read_column, labels):
    assert set(read_column(labels * 4, adjust="z").frame["adjust: z"]) == set(labels)


@pytest.mark.parametrize(("period", "dtype"), [(6, pl.Float64), (3, pl.String)])
def test_a_property_of_samples_is_counted_once_per_sample(read_column, period, dtype):
    table = read_column([i // 4 % period for i in range(24)], adjust="z", sample="dish")
    assert table.frame["adjust: z"].dtype == dtype


def test_sample_labels_may_restart_in_each_group(write_file):
    rows = [("ab"[i // 12], i // 3 % 4, 20 + i // 3, i) for i in range(24)]
    path = write_file(make_csv(rows, ["diet", "mouse", "weight", "n"]))
    table = sb.read_counts(path, "n", group="diet", sample="mouse", adjust="weight")
    assert table.frame["adjust: weight"].dtype == pl.Float64


def test_a_row_of_a_wide_table_is_one_unit(write_file):
    path = write_file(make_csv([(20 + i, i, i + 1) for i in range(8)], ["temperature", "a", "b"]))
    table = sb.read_counts(path, ["a", "b"], adjust="temperature")
    assert table.frame["adjust: temperature"].dtype == pl.Float64


def test_linear_columns_stay_numbers(read_column):
    for options in [{}, {"adjust": "z"}]:
        table = read_column([1, 2, 3] * 4, linear="z", **options)
        assert sorted(table.frame["adjust: z"]) == [1.0] * 4 + [2.0] * 4 + [3.0] * 4
    with pytest.raises(InputError, match="'b1' is not a number"):
        read_column(["b1", "b2"] * 4, linear="z")


@pytest.mark.parametrize(("pair_count", "is_kept"), [(19, True), (10, True), (9, False)])
def test_an_unused_column_is_kept_if_half_its_rows_share_a_value(read_column, pair_count, is_kept):
    column = [f"d{i // 2}" if i < 2 * pair_count else f"single{i}" for i in range(39)]
    assert ("z" in read_column(column).labels.columns) == is_kept
