"""Glyphs and annotations that many figures share."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from bokeh.models import HoverTool, Plot, Span
from numpy.typing import ArrayLike

from .layout import new_figure
from .palette import COLORS

OBSERVED = {"color": COLORS["observed"], "alpha": 0.3, "size": 4, "legend_label": "observed"}


def observed(plot: Plot, x: ArrayLike, y: ArrayLike, **options: Any) -> None:
    """Draw the observed data in the book's style.

    Parameters
    ----------
    plot : bokeh.models.Plot
    x, y, **options
        Passed to ``plot.scatter``.
    """
    plot.scatter(np.asarray(x), np.asarray(y), **(OBSERVED | options))


def band(
    plot: Plot, x: ArrayLike, draws: np.ndarray, color: str, label: str, percent: float = 95
) -> None:
    """Draw the median and a central interval of draws.

    Parameters
    ----------
    plot : bokeh.models.Plot
    x, draws : array_like
        ``draws`` has a column for each element of ``x``.
    color, label : str
    percent : float
        The interval's probability, from 0 to 100.
    """
    lower, median, upper = np.percentile(draws, [50 - percent / 2, 50, 50 + percent / 2], axis=0)
    plot.varea(x, lower, upper, color=color, alpha=0.25, legend_label=label, level="underlay")
    plot.line(x, median, color=color, width=2, legend_label=label)


def guide(plot: Plot, *, x: float | None = None, y: float | None = None) -> None:
    """Draw a dashed reference line across a plot.

    Parameters
    ----------
    plot : bokeh.models.Plot
    x, y : float, optional
        Give ``x`` for a vertical line, or ``y`` for a horizontal one.
    """
    location, dimension = (y, "width") if x is None else (x, "height")
    plot.add_layout(
        Span(location=location, dimension=dimension, line_dash="dashed", line_alpha=0.6)
    )


def forest(
    rows: Mapping[str, Mapping[str, np.ndarray]], colors: Mapping[str, str], label: str
) -> Plot:
    """Plot medians with 95% intervals.

    Parameters
    ----------
    rows, colors : mapping
        The draws ``rows[row][series]`` are plotted in the colour ``colors[series]``.
    label : str
        The x axis's label.

    Returns
    -------
    bokeh.models.Plot
    """
    plot = new_figure(label, None, y_range=list(rows)[::-1])
    plot.height = 80 + len(rows) * (16 + 12 * len(colors))
    for i, (series, color) in enumerate(colors.items()):
        offset = 0.25 * ((len(colors) - 1) / 2 - i)
        y = [(row, offset) for row in rows]
        lower, median, upper = np.array(
            [np.percentile(draws[series], [2.5, 50, 97.5]) for draws in rows.values()]
        ).T
        source = {"y": y, "lower": lower, "median": median, "upper": upper}
        style = {"color": color, "legend_label": series, "source": source}
        plot.segment("lower", "y", "upper", "y", width=2, **style)
        plot.scatter("median", "y", size=7, **style)
    plot.add_tools(
        HoverTool(tooltips=[("median", "@median"), ("95% interval", "@lower to @upper")])
    )
    return plot


def key(plot: Plot, color: str, label: str, *, line: bool = False) -> None:
    """Add a legend entry for a band or line that another library drew without one.

    Parameters
    ----------
    plot : bokeh.models.Plot
    color, label : str
    line : bool
        True for a line, False for a band.
    """
    if line:
        plot.line([], [], color=color, legend_label=label)
    else:
        plot.patch([], [], color=color, alpha=0.4, line_color=None, legend_label=label)
