"""Format the user's names, numbers and commands for messages, tables and figures."""

import itertools
import math
import re
from collections.abc import Sequence
from typing import Any

from .outcomes import format_flag
from .reading import Table
from .reading.commands import Request

_PLAIN_EXPONENTS = range(-4, 7)
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def get_x_name(table: Table) -> str:
    """Get what the file calls its times, doses or x; empty if it has none."""
    return table.names.get(table.outcome.predictor, "")


def get_y_name(table: Table) -> str:
    """Get what the file calls its response, for each trial or unit of exposure."""
    name = table.names[table.outcome.response]
    if "total" in table.names:
        return f"{name} / {table.names['total']}"
    return f"{name} per {table.names['per']}" if "per" in table.names else name


def get_natural_sort_key(label: str) -> list[str]:
    """Get a key that sorts "line 2" before "line 10"."""
    parts = re.split(r"(?<![\d.])(\d+)", label)
    return [part.zfill(20) if part.isdecimal() else part for part in parts]


def get_label_sort_key(label: str, reference: str | None) -> tuple[bool, list[str]]:
    """Get a key that sorts ``reference`` first, and the other labels naturally."""
    return label != reference, get_natural_sort_key(label)


def escape_markdown(text: str) -> str:
    """Escape what Markdown or TeX would interpret, so that the user's text stays text."""
    special = r"[\\`*_\[\]<>|$&~#@^]|(?<=\w):(?=//)|(?<=www)\."
    return re.sub(special, r"\\\g<0>", " ".join(text.split()))


def format_command(table: Table, **changes: Any) -> str:
    """Give the command that analyses the same data, with options changed or, by None, removed."""
    return _build_request(table).format_command(**changes)


def format_suggestion(table: Table, **changes: Any) -> str:
    """Give `format_command`, or the call if the table was read in Python."""
    return _build_request(table).format_suggestion(**changes)


def _build_request(table: Table) -> Request:
    return Request(table.file_name, table.outcome, table.options, table.invocation)


def format_option(table: Table, name: str, value: str = "") -> str:
    """Spell an option as a flag or, if the table was read in Python, as a keyword with ``value``."""
    return format_flag(name) if table.invocation.is_command else f"{name}={value}"


def format_list(items: Sequence[str]) -> str:
    """Join some items as "a, b and c"."""
    *others, last = items or [""]
    return f"{', '.join(others)} and {last}" if others else last


def format_group(table: Table, label: str | None) -> str:
    """Name a group, with its column if the label is a code."""
    return f"{table.names['group']} {label}" if _is_code(label) else label or ""


def format_in_group(table: Table, *labels: str) -> str:
    """Give " in oil" or " where Netted is 1"; empty if there are no ``labels``, or no groups."""
    if not labels or "group" not in table.names:
        return ""
    listed = format_list(sorted(labels, key=get_natural_sort_key))
    if all(map(_is_code, labels)):
        return f" where {table.names['group']} is {listed}"
    return f" in {listed}"


def _is_code(label: str | None) -> bool:
    """Test whether a label, such as 1, Y or no, means nothing without its column."""
    pattern = r"[-+−]?[\d.,]+(e[-+]?\d+)?|.|yes|no|true|false"
    return bool(re.fullmatch(pattern, label or "", re.IGNORECASE))


def format_estimate(answer: dict[str, Any]) -> tuple[str, str]:
    """Give an answer's value and its interval, to two digits of the interval's shorter arm."""
    median, lower, upper = (answer[end] for end in ("median", "lower", "upper"))
    finite = [value for value in (lower, median, upper) if value is not None]
    arm = min((b - a for a, b in itertools.pairwise(finite) if b > a), default=abs(finite[0]) / 3)
    is_wide = len(finite) == 3 and 0 < 5 * finite[0] < finite[2]  # each number then gets two digits

    def format_number(value: float) -> str:
        digits = 1 - math.floor(math.log10((value if is_wide else 3 * arm) or 1))
        rounded = round(value, digits) + 0.0
        exponent = math.floor(math.log10(abs(rounded) or 1))
        if exponent in _PLAIN_EXPONENTS:
            return f"{rounded:,.{max(digits, 0)}f}".replace("-", "−")
        mantissa = f"{rounded / 10**exponent:.{max(digits + exponent, 0)}f}".replace("-", "−")
        return f"{mantissa} × 10{str(exponent).translate(_SUPERSCRIPTS)}"

    if upper is None:
        return f"at least {format_number(lower)}", ""
    if lower is None:
        return f"at most {format_number(upper)}", ""
    if lower == upper:
        return f"{lower:,.10g}".replace("-", "−"), ""
    return format_number(median), f"{format_number(lower)} to {format_number(upper)}"


def format_times(table: Table, answer: dict[str, Any]) -> str:
    """Give the times that an answer is taken over, unless they are the whole file's."""
    if not answer.get("times"):
        return ""
    (first, last), times = answer["times"], table.frame[table.outcome.predictor]
    if (first, last) == (times.min(), times.max()):
        return ""
    return f"{first:,.6g} to {last:,.6g}" if last > first else f"{first:,.6g}"
