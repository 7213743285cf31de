"""Render the page and the methods. Every value is escaped, unless a template marks it as safe."""

import base64
import functools
import importlib.metadata
import platform
import re
from typing import Any

import cmdstanpy
import jinja2
import numpy as np
import polars as pl
from markdown_it import MarkdownIt
from markupsafe import Markup
from matplotlib.figure import Figure

from .._core.paths import get_writable_cache_directory
from ..figures.layers import MAX_POINTS, build_verdict_layers
from ..figures.own import residuals
from ..figures.paper import freeze_layout, get_display_width, render_figure
from ..own import checks, design, formatting, listing, messages, phrases
from ..own.models.families import FAMILIES
from ..own.reading import Table
from ..own.selection import compute_model_weights
from ..own.thresholds import THRESHOLDS
from ..own.verdict import Verdict

_LIBRARIES = ["spindles-bananas", "CmdStanPy", "ArviZ", "NumPy", "SciPy"]


def render_page(verdict: Verdict, figure: Figure, svg: bytes) -> str:
    """Give the contents of ``report.html``, with the main ``figure`` already rendered as ``svg``."""
    environment = _create_environment(verdict, autoescape=True)
    environment.filters["markdown"] = lambda text: Markup(MarkdownIt("js-default").render(text))
    fit = verdict.shown
    residual_figure = freeze_layout(residuals(verdict.table, fit.y_rep, fit.model.extensions))
    images = [(figure, svg), (residual_figure, render_figure(residual_figure, "svg"))]
    return environment.get_template("report.html").render(
        images=[
            (get_display_width(f), f.get_figwidth(), base64.b64encode(image).decode())
            for f, image in images
        ]
    )


def render_methods(verdict: Verdict) -> str:
    """Give the contents of ``methods.md``."""
    environment = _create_environment(verdict, finalize=_escape_value)
    versions = {
        "Python": platform.python_version(),
        "CmdStan": ".".join(map(str, cmdstanpy.cmdstan_version() or ())),
        **{name: importlib.metadata.version(name) for name in _LIBRARIES},
    }
    environment.globals.update(families=FAMILIES, design=design, pl=pl, np=np)
    return environment.get_template("methods.md").render(
        versions=versions, weights=compute_model_weights(verdict.pool or [verdict.shown])
    )


def _rename_columns(table: Table, text: str) -> str:
    """Replace each of the model's columns in ``text`` by what the file calls it."""
    labels = [design.LABEL_PREFIX + name for name in table.labels.columns]
    columns = sorted([*table.names, *labels, "x", "log_x"], key=len, reverse=True)
    pattern = rf"(?<!\w)({'|'.join(map(re.escape, columns))})(?!\w)"
    return re.sub(pattern, lambda m: design.get_column_name(table, m[0].removeprefix("log_")), text)


def _escape_value(value: Any) -> str:
    return value if isinstance(value, Markup) else formatting.escape_markdown(str(value))


def _create_environment(verdict: Verdict, **options: Any) -> jinja2.Environment:
    # Compiling takes 0.2 s. Jinja checks a cached template's source, but not the options.
    cache_directory = get_writable_cache_directory() / "templates" / "-".join(options)
    cache_directory.mkdir(parents=True, exist_ok=True)
    environment = jinja2.Environment(
        bytecode_cache=jinja2.FileSystemBytecodeCache(str(cache_directory)),
        loader=jinja2.PackageLoader(__package__),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        **options,
    )
    environment.filters["and_list"] = lambda items: formatting.format_list(list(items))
    environment.filters["rename_columns"] = functools.partial(_rename_columns, verdict.table)
    environment.filters["number"] = lambda value, digits=3: f"{value:.{digits}g}"
    environment.filters["paragraph"] = lambda text: " ".join(text.split()) + "\n"
    environment.filters["thousands"] = "{:,}".format
    environment.globals.update(
        verdict=verdict,
        table=verdict.table,
        layers=build_verdict_layers(verdict),
        max_points=MAX_POINTS,
        x_name=formatting.get_x_name(verdict.table),
        y_name=formatting.get_y_name(verdict.table),
        formatting=formatting,
        listing=listing,
        messages=messages,
        phrases=phrases,
        thresholds=THRESHOLDS,
        checks={code: checks.CHECKS[code] for code in listing.checks(verdict)["check"]},
    )
    return environment
