"""The reader's options on the command line."""

import shlex

from own.reading.table_files import make_csv

import spindles_bananas as sb
from spindles_bananas._commands import cli
from spindles_bananas.own.formatting import format_command


def test_a_repeated_option_adds_its_columns():
    for outcome, option, required in [("curve", "y", ["--x", "t"]), ("counts", "count", [])]:
        argv = ["report", outcome, "a.csv", *required, f"--{option}", "a", "b", f"--{option}=-Leu"]
        arguments = cli._build_parser().parse_args([*argv, "-o", "report"])
        assert getattr(arguments, option) == ["a", "b", "-Leu"]


def test_a_printed_command_parses_to_the_same_options(write_file):
    rows = [(i, i + 1, i % 2, i % 3) for i in range(8)]
    path = write_file(make_csv(rows, ["full medium", "-Leu", "batch", "-log p"]))
    table = sb.read_counts(
        path,
        ["full medium", "-Leu"],
        adjust=["batch"],
        linear=["-log p"],
        reference="-Leu",
        table=1,
    )
    arguments = cli._build_parser().parse_args(shlex.split(format_command(table))[1:])
    assert {name: getattr(arguments, name) for name in table.options} == table.options
    assert set(table.frame["group"]) == {"full medium", "-Leu"}
