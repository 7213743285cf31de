"""ArviZ's standard plots, laid out for a page of any width."""

from typing import Any

import numpy as np
from bokeh.models import Column, Range1d, Row, Scatter, Text

from . import marks
from .layout import panels


def from_arviz(
    collection: Any,
    x_label: str | None = None,
    y_label: str | None = None,
    *,
    ncols: int = 2,
    height: int = 220,
) -> Column | Row:
    """Convert an ArviZ plot into a figure for `show`, with a legend for coloured chains.

    Parameters
    ----------
    collection : arviz_plots.PlotCollection
        Made with ``backend="bokeh"`` and, for the book's colours, ``color=sb.SERIES``.
    x_label, y_label : str, optional
        These replace ArviZ's labels on every panel.
    ncols, height : int
        The number of panels in a row, and the height of each in pixels.

    Returns
    -------
    bokeh.models.LayoutDOM
    """
    if collection.backend != "bokeh":
        raise ValueError(
            f'collection has the backend {collection.backend!r}. Pass backend="bokeh" to ArviZ.'
        )
    plot_grid = collection.viz["plot"]
    arrays = plot_grid.data_vars.values() if hasattr(plot_grid, "data_vars") else [plot_grid]
    plots = [plot for array in arrays for plot in np.ravel(array.values)]
    for plot in plots:
        plot.height = height
        plot.xaxis.axis_label = x_label or plot.xaxis[0].axis_label
        plot.xaxis.ticker.desired_num_ticks = 4
        if y_label:
            plot.yaxis.axis_label, plot.yaxis.visible = y_label, True
        plot.axis.axis_label_text_font_size = "13px"
        plot.axis.major_label_text_font_size = "11px"
        for renderer in plot.renderers:
            if isinstance(renderer.glyph, Text):
                renderer.glyph.text_font_size = "12px"
    colors = collection.aes.get("color", {}).get("mapping")
    if colors is not None and colors.dims == ("chain",):
        for chain, color in zip(colors.chain.values, colors.values, strict=True):
            marks.key(plots[0], str(color), f"chain {chain}", line=True)
    if "column" in plot_grid.coords:  # a forest plot, whose first panel holds the names of its rows
        plots[0].styles = {"flex": "0 0 130px"}
        # Its axis is transparent but keeps its height, so that the two panels' rows align
        for prefix in ("axis_label_text", "major_label_text", "major_tick_line", "axis_line"):
            setattr(plots[0].xaxis, f"{prefix}_alpha", 0)
        y_values = [
            y for r in plots[1].renderers for y in np.ravel(r.data_source.data.get("y", []))
        ]
        plots[0].y_range = plots[1].y_range = Range1d(min(y_values) - 0.5, max(y_values) + 0.5)
        for renderer in plots[1].renderers:
            if isinstance(renderer.glyph, Scatter):
                renderer.glyph.size = 9
        plots[0].grid.visible = False
        return Row(children=plots)
    return panels(plots, ncols=min(ncols, len(plots)), min_width=260 if ncols < 3 else 200)
