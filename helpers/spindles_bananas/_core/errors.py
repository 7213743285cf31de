"""Abbreviate a notebook's tracebacks for errors in a Stan program, its data or an input file."""

import re
import traceback
from types import TracebackType
from typing import Any

from IPython.core.getipython import get_ipython

from .paths import PACKAGE

_MAX_MESSAGE_LINES = 8
_CMDSTANPY_FILE_LIST = re.compile(r"^Command and output files:.*?(?=^Consider|\Z)", re.M | re.S)


def register_exception_handler() -> None:
    """Make IPython omit the traceback of errors whose message is sufficient."""
    if shell := get_ipython():
        shell.set_custom_exc((ValueError, TypeError, RuntimeError, OSError), _show_exception)


def _show_exception(
    shell: Any, error_type: type, error: Exception, trace: TracebackType, **_: Any
) -> None:
    if message := _summarize_error(error, trace):
        frame = traceback.extract_tb(trace, limit=2)[-1]  # the first frame is IPython's
        lines = [f"{error_type.__name__}: {message}", "", f"From line {frame.lineno}: {frame.line}"]
        vars(error)["_render_traceback_"] = lambda: [*lines, "Run %tb for the full traceback."]
    shell.showtraceback((error_type, error, trace))
    vars(error).pop("_render_traceback_", None)


def _summarize_error(error: Exception, trace: TracebackType) -> str | None:
    """Return a short message for an error from this package, CmdStanPy or a missing file."""
    modules = [frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_tb(trace)]
    if any(module.startswith("cmdstanpy.") for module in modules):
        # Remove the lines that every chain repeats, and truncate a C++ compiler's output
        all_lines = _CMDSTANPY_FILE_LIST.sub("", str(error)).splitlines()
        lines = list(dict.fromkeys(filter(None, map(str.strip, all_lines))))
        if len(lines) > _MAX_MESSAGE_LINES:
            lines[_MAX_MESSAGE_LINES - 2 : -1] = ["…"]
        return "\n".join(lines)
    if isinstance(error, FileNotFoundError) or type(error).__module__.startswith(PACKAGE.name):
        return str(error)
    return None
