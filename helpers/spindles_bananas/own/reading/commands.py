"""Spell a request for a report as a command, or as a call in Python."""

import contextlib
import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from ..._core.paths import ROOT
from ..outcomes import Outcome, format_flag
from .record import FRAME_NAME, Invocation
from .sheets import InputError

_EXAMPLES = ROOT / "book" / "examples"
#: Matches a user's quoted text first, so that it stays as it is; or else a flag, with any number.
_QUOTE_OR_FLAG = re.compile(r"""(?<!\w)(['"])(?:\\.|[^\\])*?\1|(?<!\S)--([a-z][\w-]*)(?: (\d+))?""")


class Request(NamedTuple):
    """A source, the outcome that it is read as, the reader's keywords, and how they were given."""

    file_name: str
    outcome: Outcome
    options: dict[str, Any]
    invocation: Invocation

    def format_suggestion(self, outcome: Outcome | None = None, **changes: Any) -> str:
        """Give a changed request in the form in which this one was made: a command, or a call."""
        if self.invocation.is_command:
            return self.format_command(outcome, **changes)
        return self._format_call(outcome or self.outcome, changes)

    def format_command(self, outcome: Outcome | None = None, **changes: Any) -> str:
        """Give the command, or for a frame the call, with options changed or, by None, removed.

        For another ``outcome``, the options that it lacks are left out.
        """
        outcome = outcome or self.outcome
        if self.file_name == FRAME_NAME:
            return self._format_call(outcome, changes)
        arguments = ["spindles-bananas", "report", outcome.name, _protect_path(self._get_path())]
        options = self._merge_options(outcome, changes) | dict(self.invocation.figure_options)
        for name, value in options.items():
            flag, values = format_flag(name), list(map(str, to_list(value)))
            if value is True:
                arguments.append(flag)
            elif any(item.startswith("-") for item in values):
                arguments += [f"{flag}={item}" for item in values]
            else:
                arguments += [flag, *values]
        return shlex.join([*arguments, "-o", _protect_path(self.invocation.output_directory)])

    def _format_call(self, outcome: Outcome, changes: dict[str, Any]) -> str:
        source = "frame" if self.file_name == FRAME_NAME else repr(self._get_path())
        if os.path.realpath(self._get_path()) == os.path.realpath(_EXAMPLES / self.file_name):
            source = f"sb.example_file({self.file_name!r})"
        options = self._merge_options(outcome, changes)
        keywords = ", ".join(f"{name}={value!r}" for name, value in options.items())
        return f"sb.analyze(sb.read_{outcome.name}({source}, {keywords}))"

    def _merge_options(self, outcome: Outcome, changes: dict[str, Any]) -> dict[str, Any]:
        given, names = self.options | changes, [option.name for option in outcome.options]
        return {name: given[name] for name in names if given.get(name) is not None}

    def _get_path(self) -> str:
        return "-" if self.file_name == "standard input" else self.invocation.path or self.file_name


def spell_flags(message: str, invocation: Invocation | None) -> str:
    """Respell a message's flags as keywords, such as ``table=1``, unless the command was run."""

    def format_keyword(match: re.Match[str]) -> str:
        quote, flag, value = match.groups("")
        return match[0] if quote else f"{flag.replace('-', '_')}={value}"

    if invocation and invocation.is_command:
        return message
    return _QUOTE_OR_FLAG.sub(format_keyword, message)


@contextlib.contextmanager
def spell_error_flags(invocation: Invocation | None) -> Iterator[None]:
    """Apply `spell_flags` to the message of any `InputError`."""
    try:
        yield
    except InputError as error:
        error.args = (spell_flags(str(error), invocation),)
        raise


def _protect_path(path: str) -> str:
    """Keep a path from being parsed as an option."""
    return f"./{path}" if path.startswith("-") and path != "-" else path


def to_relative_path(path: str | Path) -> str:
    """Give a path relative to the working directory, unless they share only the root."""
    path = Path(path)
    if path.is_absolute() and path.parts[:2] == Path.cwd().parts[:2]:
        return os.path.relpath(path)
    return str(path)


def to_list(value: Any) -> list[Any]:
    """Give the values of an option that may hold one or several."""
    return value if isinstance(value, list) else [value]
