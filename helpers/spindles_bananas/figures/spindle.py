"""Figures of the spindle data."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl
import scipy.stats
from bokeh.models import ColumnDataSource, HoverTool, NumeralTickFormatter, Plot

from ..stan_data import spindle_data
from . import marks, palette
from .layout import new_figure

DIAMETER, LENGTH = "droplet diameter (µm)", "spindle length (µm)"
#: The book's colours and labels, with those of the curves that are fitted only to the spindles.
COLORS = palette.COLORS | {
    "free": palette.SERIES[2],
    "power": palette.SERIES[3],
    "limit": palette.COLORS["trouble"],
}
LABELS = palette.LABELS | {
    "free": "free exponent",
    "power": "power law",
    "limit": "length = diameter",
}


def spindle_plot(df: pl.DataFrame, top: float = 50) -> Plot:
    """Plot spindle length against droplet diameter.

    Parameters
    ----------
    df : polars.DataFrame
    top : float
        The upper limit of the y axis (µm).

    Returns
    -------
    bokeh.models.Plot
    """
    data = spindle_data(df)
    plot = new_figure(DIAMETER, LENGTH, x_range=(0, 250), y_range=(0, top))
    marks.observed(plot, data["d"], data["ell"])
    return plot


def candidates_plot(means: np.ndarray, sigma: float, length: float) -> Plot:
    """Plot a normal density about each candidate mean, and mark its value at one length.

    Parameters
    ----------
    means : numpy.ndarray
    sigma, length : float
        The standard deviation and the observed length (µm).

    Returns
    -------
    bokeh.models.Plot
    """
    plot = new_figure(LENGTH, "density (per µm)", height=260)
    x = np.linspace(means[0] - 3 * sigma, means[-1] + 3 * sigma, 200)
    for mean, color in zip(means, palette.SERIES, strict=False):
        density = scipy.stats.norm(mean, sigma).pdf
        plot.line(x, density(x), color=color, width=2, legend_label=f"μ = {mean} µm")
        plot.scatter([length], [density(length)], color=color, size=10, line_color="black")
    marks.guide(plot, x=length)
    return plot


def bayes_plot(
    mu: np.ndarray,
    prior: np.ndarray,
    likelihood: np.ndarray,
    posterior: np.ndarray,
    lengths: np.ndarray,
) -> Plot:
    """Plot the three curves of Bayes's theorem, each scaled to a maximum of 1.

    Parameters
    ----------
    mu, prior, likelihood, posterior : numpy.ndarray
        A grid of means, and the three curves on it.
    lengths : numpy.ndarray
        The observations, drawn beneath the curves.

    Returns
    -------
    bokeh.models.Plot
    """
    curves = {"prior": prior, "likelihood": likelihood, "y": posterior}
    scaled = {name: curve / curve.max() for name, curve in curves.items()}
    source = ColumnDataSource({"x": mu} | scaled, name="model")
    plot = new_figure(
        "mean length μ (µm)", "relative height", height=190, x_range=(0, 60), y_range=(-0.16, 1.05)
    )
    plot.yaxis.ticker = [0, 0.5, 1]
    line_style = {"source": source, "width": 2}
    plot.line("x", "prior", color=COLORS["prior"], legend_label="prior", **line_style)
    plot.line(
        "x", "likelihood", color="black", line_dash=[5, 3], legend_label="likelihood", **line_style
    )
    plot.varea(
        "x", 0, "y", source=source, color=COLORS["constant"], alpha=0.45, legend_label="posterior"
    )
    observed = ColumnDataSource({"x": lengths}, name="lengths")
    plot.scatter("x", -0.08, source=observed, **(marks.OBSERVED | {"size": 6}))
    plot.add_tools(
        HoverTool(renderers=plot.renderers[-1:], tooltips=[(LENGTH, "@x{0.0}")], limit=3)
    )
    return plot


def shapes_plot(
    df: pl.DataFrame,
    x: np.ndarray,
    bands: Mapping[str, np.ndarray],
    lines: Mapping[str, np.ndarray],
    **options: Any,
) -> Plot:
    """Plot curves over the spindle data.

    Parameters
    ----------
    df : polars.DataFrame
    x : numpy.ndarray
        The diameters at which the curves are evaluated.
    bands, lines : mapping
        For some keys of ``COLORS``: draws, plotted as bands, and single curves, plotted dashed.
    **options
        Passed to ``bokeh.plotting.figure``.

    Returns
    -------
    bokeh.models.Plot
    """
    data = spindle_data(df)
    plot = new_figure(DIAMETER, LENGTH, x_range=(x[0], x[-1]), height=360, **options)
    if options.get("x_axis_type") == "log":
        plot.xaxis.ticker = [25, 50, 100, 200, 500, 1000]
        plot.xaxis.formatter = NumeralTickFormatter(format="0")
    marks.observed(plot, data["d"], data["ell"], alpha=0.2)
    for name, draws in bands.items():
        marks.band(plot, x, draws, COLORS[name], LABELS[name])
    for name, y in lines.items():
        plot.line(x, y, color=COLORS[name], width=2, line_dash="dashed", legend_label=LABELS[name])
    return plot
