"""Display text, tables, code and drawings, in formats that suit both the site and JupyterLab."""

import html
import inspect
import re
import sys
import textwrap
from collections.abc import Callable
from pathlib import Path
from typing import Any

import polars as pl
import pygments
from IPython.core.getipython import get_ipython
from IPython.display import HTML, Markdown, display
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name

from .paths import ROOT, stan_file

#: Marks an output as part of a figure, for the site builder.
FIGURE_METADATA = {"spindles_bananas": "figure"}
_STATUS_COLORS = {"success": "#009E73", "warning": "#E69F00", "failure": "#D55E00"}


def say(markdown: str) -> None:
    """Display a paragraph, so that prose can quote what the page has computed.

    Parameters
    ----------
    markdown
        The text. It is dedented, and negative numbers get a typographic minus sign.
    """
    display(Markdown(re.sub(r"(?<=[ (])-(?=\d)", "−", textwrap.dedent(markdown).strip())))


def render_box(content: str, *, status: str, kind: str) -> str:
    """Wrap the HTML ``content`` in a box coloured by ``status``, with ``data-sb`` set to ``kind``."""
    color = _STATUS_COLORS[status]
    style = f"border-left:5px solid {color};background:{color}1f;padding:.6em .9em;margin:.4em 0"
    return f'<div class="sb-box tex2jax_ignore" data-sb="{kind}" style="{style};overflow-wrap:anywhere">{content}</div>'


def _render_titled_box(text: str, *, status: str, kind: str) -> str:
    """Render plain ``text`` in a box, with its first line in bold."""
    title, *lines = html.escape(text).splitlines()
    return render_box("<br>".join([f"<strong>{title}</strong>", *lines]), status=status, kind=kind)


def render_diagnosis(diagnosis: Any) -> str:
    """Render a `Diagnosis` as HTML, marking a result that contradicts ``meant_to_fail``."""
    kind = "diagnosis-unexpected" if diagnosis.ok == diagnosis.meant_to_fail else "diagnosis"
    status = "success" if diagnosis.ok else "failure"
    return _render_titled_box(repr(diagnosis), status=status, kind=kind)


def render_verdict(verdict: Any) -> str:
    """Render a `Verdict` as HTML: the answers, then a box with the results of the checks."""
    answers, _, checks = repr(verdict).rpartition("\n\n")
    lines = "".join(f"<p>{html.escape(line)}</p>" for line in answers.splitlines())
    status = {"holds": "success", "approximate": "warning", "withheld": "failure"}[verdict.verdict]
    header = f'<div class="sb-answers tex2jax_ignore" style="overflow-wrap:anywhere">{lines}</div>'
    return header + _render_titled_box(checks, status=status, kind="verdict")


def render_table(table: Any) -> str:
    """Render the description of a `Table` as HTML."""
    description = html.escape(repr(table))
    return f'<p class="tex2jax_ignore" style="overflow-wrap:anywhere">{description}</p>'


def register_html_formatters() -> None:
    """Register the renderers with IPython by type name, so that neither side imports the other."""
    if (shell := get_ipython()) and shell.display_formatter:
        formatter = shell.display_formatter.formatters["text/html"]
        formatter.for_type_by_name("spindles_bananas.diagnostics", "Diagnosis", render_diagnosis)
        formatter.for_type_by_name("spindles_bananas.own.verdict", "Verdict", render_verdict)
        formatter.for_type_by_name("spindles_bananas.own.reading.record", "Table", render_table)


def show_warning(text: str, *, kind: str) -> None:
    """Display ``text`` in a box with its first sentence in bold or, outside IPython, on stderr."""
    if get_ipython() is None:
        print(text, file=sys.stderr)
        return
    first_sentence, separator, remainder = html.escape(text).partition(". ")
    content = f"<strong>{first_sentence}{separator}</strong>{remainder}"
    display(HTML(render_box(content, status="warning", kind=kind)))


def table(frame: pl.DataFrame, digits: int | None = 2) -> None:
    """Display a small table in full, with its strings shown literally.

    Parameters
    ----------
    frame
        The table.
    digits
        The number of decimals, or None for four significant figures.
    """
    pandas_frame = frame.to_pandas().rename(columns=str)
    float_format = "{:.4g}" if digits is None else f"{{:,.{digits}f}}"
    options: dict[str, Any] = {"index": False, "na_rep": "", "float_format": float_format.format}
    content = pandas_frame.to_html(border=0, classes="tex2jax_ignore mathjax_ignore", **options)
    display({"text/html": content, "text/plain": pandas_frame.to_string(**options)}, raw=True)


def show_stan(program: str | Path, *blocks: str, function: str = "") -> None:
    """Display a Stan program from the file that is compiled.

    Parameters
    ----------
    program
        As for `stan_model`.
    *blocks
        Names of blocks, such as ``"model"``, to show instead of the whole program.
    function
        The name of one function to show, from a file of functions.
    """
    source = stan_file(program).read_text("utf-8")
    start_patterns = {block: rf"{block} \{{" for block in blocks}
    if function:
        start_patterns[function] = rf"(//[^\n]*\n)*\w+ {function}\("
    excerpts = []
    for name, start_pattern in start_patterns.items():
        match = re.search(rf"^{start_pattern}.*?^\}}", source, re.MULTILINE | re.DOTALL)
        if not match:
            raise ValueError(f"{program} has no block or function named {name!r}.")
        excerpts.append(match[0])
    _show_code("\n".join(excerpts) or source, "stan")


def show_source(*functions: Callable[..., Any]) -> None:
    """Display Python source code, in the chapter that teaches its idea.

    Parameters
    ----------
    *functions
        The functions to show.
    """
    _show_code("\n\n".join(inspect.getsource(function) for function in functions), "python")


def _show_code(source: str, language: str) -> None:
    # JupyterLab cannot highlight Stan, so it gets HTML, with a background that overrides a dark
    # theme's. The site highlights the plain text in its own theme.
    style = "color:#111;background:#f8f8f8;padding:.6em"
    formatter = HtmlFormatter(noclasses=True, prestyles=style)
    highlighted = pygments.highlight(source, get_lexer_by_name(language), formatter)
    display({"text/html": highlighted, "text/plain": source}, metadata={"code": language}, raw=True)


def show_drawing(name: str) -> None:
    """Display one of the book's drawings.

    Parameters
    ----------
    name
        The file's name, such as ``"spindle.svg"``.
    """
    svg = (ROOT / "book" / "drawings" / name).read_text("utf-8")
    drawing = f'<div class="sb-drawing" style="max-width:680px;background:#fff">{svg}</div>'
    display(HTML(drawing), metadata=FIGURE_METADATA)
