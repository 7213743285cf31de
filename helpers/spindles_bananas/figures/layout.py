"""Create, arrange and style Bokeh plots."""

import math
from collections.abc import Sequence
from typing import Any

import bokeh.plotting
from bokeh.models import Column, Plot, Row, Spacer


def new_figure(x_label: str | None, y_label: str | None, **options: Any) -> Plot:
    """Create a Bokeh figure with labelled axes.

    Parameters
    ----------
    x_label, y_label : str or None
    **options
        Passed to ``bokeh.plotting.figure``.

    Returns
    -------
    bokeh.models.Plot
    """
    return bokeh.plotting.figure(x_axis_label=x_label, y_axis_label=y_label, **options)


def panels(plots: Sequence[Plot], ncols: int = 3, *, min_width: int = 200) -> Column:
    """Arrange plots in rows, which wrap on a narrow screen.

    Parameters
    ----------
    plots : sequence of bokeh.models.Plot
    ncols, min_width : int
        The number of plots in a row, and the minimum width of each in pixels.

    Returns
    -------
    bokeh.models.Column
    """
    rows = []
    for start in range(0, len(plots), ncols):
        row = Row(children=list(plots[start : start + ncols]), sizing_mode="stretch_width")
        row.styles = {"flex-wrap": "wrap"}
        for plot in row.children:
            plot.min_width = min_width
            # Keeps the panels of a short last row as wide as the others
            plot.styles = {"max-width": f"max({100 / ncols}%, calc((520px - 100%) * 999))"}
        rows.append(row)
    return Column(children=rows, sizing_mode="stretch_width")


def arrange_corner_plot(plots: Sequence[Plot]) -> Column:
    """Arrange a corner plot's panels, given in row-major order, in a responsive layout."""
    row_count = math.isqrt(2 * len(plots))
    rows = []
    for i in range(row_count):
        row = list(plots[i * (i + 1) // 2 :][: i + 1])
        for j, plot in enumerate(row):
            # The first column is wider by the width of its axis, so that all frames align
            plot.min_border_left, plot.min_border_right = 62 if j == 0 else 6, 4
            plot.styles = {"flex": f"1 0 {plot.min_border_left}px"}
            plot.xaxis.ticker.desired_num_ticks = 3
        spacers = [
            Spacer(sizing_mode="stretch_width", styles={"flex": "1 0 6px"})
            for _ in range(row_count - i - 1)
        ]
        rows.append(Row(children=[*row, *spacers], sizing_mode="stretch_width"))
    return Column(children=rows)


def apply_style(plot: Plot) -> None:
    """Apply the book's fonts and grid to ``plot``, and stretch it to the page's width."""
    plot.frame_width = None
    plot.width = None
    plot.sizing_mode = "stretch_width"
    if plot.frame_height is None:
        plot.height = 320 if plot.height in (None, 600) else plot.height
    plot.output_backend = "canvas"
    plot.outline_line_color = None
    # With no drag tool, a touch gesture on a figure scrolls the page
    plot.toolbar_location = None
    plot.toolbar.active_drag = None
    plot.toolbar.active_scroll = None
    plot.grid.grid_line_color = "#ececec"
    plot.grid.level = "image"  # beneath the bands
    plot.axis.axis_label_text_font_style = "normal"
    plot.axis.axis_line_color = plot.axis.major_tick_line_color = "#888888"
    plot.axis.minor_tick_line_color = None
    if plot.title:
        plot.title.text_font_size = "13px"
