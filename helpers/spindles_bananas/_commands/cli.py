"""The ``spindles-bananas`` command."""

import argparse
import signal
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .._report.process import start_worker
from ..own.outcomes import OUTCOMES, Option

_FIGURE_OPTIONS = (
    Option("x_label", "the label of the figure's horizontal axis", "TEXT"),
    Option("y_label", "the label of the figure's vertical axis", "TEXT"),
    Option("log_y", "give the figure a logarithmic vertical axis", None),
)


def _run_build(arguments: argparse.Namespace) -> int:
    from .site.build import build_site

    print(build_site(arguments.output, arguments.only))
    return 0


def _run_notebooks(arguments: argparse.Namespace) -> int:
    from .site import copies

    written, kept = copies.write_copies(
        arguments.directory, with_solutions=arguments.with_solutions
    )
    for path in kept:
        print(f"Left alone, because it exists: {path}")
    print(f"Wrote {len(written)} notebooks to {arguments.directory}")
    return 0


def _run_report(arguments: argparse.Namespace) -> int:
    # The worker starts before the slow imports, so that its imports run concurrently
    with start_worker() as worker:
        from .._report import directory
        from ..own.reading import InputError
        from ..own.reading.commands import to_relative_path
        from ..own.reading.record import Invocation
        from ..own.reading.tables import read_table
        from ..own.validation import validate_design

        keywords = vars(arguments)
        invocation = Invocation(
            to_relative_path(arguments.file),
            to_relative_path(arguments.output),
            tuple((o.name, keywords[o.name]) for o in _FIGURE_OPTIONS if keywords[o.name]),
            is_command=True,
        )
        try:
            table = read_table(arguments.file, OUTCOMES[arguments.outcome], keywords, invocation)
            validate_design(table)
            directory.list_replaceable_files(arguments.output)
            summary, files = worker.analyze(table)
            directory.publish_report(files, arguments.output)
        except InputError as error:
            print(error, file=sys.stderr)
            return 2
    print(summary)
    print(arguments.output / "report.html")
    return 0


def _run_doctor(_: argparse.Namespace) -> int:
    from .doctor import check_installation

    findings = check_installation()
    for ok, text in findings:
        print({True: "ok      ", False: "MISSING ", None: "optional"}[ok], text)
    return int(any(ok is False for ok, _ in findings))


def _run_pdf(arguments: argparse.Namespace) -> int:
    from .site.build import build_site
    from .site.pdf import write_pdf

    print(write_pdf(build_site(arguments.output).parent))
    return 0


def _add_option(parser: argparse.ArgumentParser, option: Option) -> None:
    settings: dict[str, Any] = {"metavar": option.metavar, "required": option.is_required}
    if option.is_list:
        settings |= {"nargs": "+", "action": "extend"}
    if option.metavar is None:
        settings = {"action": "store_true"}
    parser.add_argument(option.flag, help=option.description, **settings)


def _build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="spindles-bananas", description="Bayesian regression with Stan, as a book that runs."
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    build = commands.add_parser("build", help="execute stale chapters and write DIR/html")
    build.add_argument("-o", "--output", type=Path, default=Path("_build"), metavar="DIR")
    build.add_argument(
        "--only", nargs="+", default=[], metavar="CHAPTER", help="such as spindles/curve"
    )
    build.set_defaults(run=_run_build)

    notebooks = commands.add_parser("notebooks", help="write runnable copies of the chapters")
    notebooks.add_argument("directory", type=Path, metavar="DIR")
    notebooks.add_argument("--with-solutions", action="store_true", help="the instructor's copy")
    notebooks.set_defaults(run=_run_notebooks)

    report = commands.add_parser("report", help="run the book's workflow on a file of yours")
    outcomes = report.add_subparsers(required=True, dest="outcome")
    for outcome in OUTCOMES.values():
        command = outcomes.add_parser(
            outcome.name,
            help=outcome.description,
            epilog="Join a name that starts with a hyphen to its option with =, as in "
            "--group=-Leu. An option that takes several columns may be repeated.",
        )
        command.add_argument(
            "file", type=Path, metavar="FILE", help="text, a workbook, or - for a pipe"
        )
        for option in (*outcome.options, *_FIGURE_OPTIONS):
            _add_option(command, option)
        command.add_argument("-o", "--output", type=Path, required=True, metavar="DIR")
        command.set_defaults(run=_run_report)

    pdf = commands.add_parser("pdf", help="build, and then print the book to a PDF in DIR")
    pdf.add_argument("-o", "--output", type=Path, default=Path("_build"), metavar="DIR")
    pdf.set_defaults(run=_run_pdf)

    doctor = commands.add_parser("doctor", help="say what is installed and what is missing")
    doctor.set_defaults(run=_run_doctor)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    arguments = _build_parser().parse_args(argv)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that SIGTERM also cleans up
    try:
        return arguments.run(arguments)
    except (RuntimeError, OSError) as error:
        print(error, file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        return 130
